package load

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/testutil"
)

const (
	shopTarget  = "Build/Intermediates.noindex/Shop.build/Release/Shop.build"
	shopObjects = shopTarget + "/Objects-normal/arm64-apple-macos"
	shopApp     = "Build/Products/Release/Shop.app/Shop"
)

// shopBuild lays out an app that has a vendor's library, which neither its list nor its debug map names.
func shopBuild(t *testing.T, library string) (s testutil.Scratch, root string) {
	s = testutil.Enter(t)
	root, _ = filepath.Abs(".")
	s.Write(shopObjects+"/Shop.o", fixture(t, vendor, "Shop.o"))
	s.Write(shopObjects+"/Shop.LinkFileList", root+"/"+shopObjects+"/Shop.o\n")
	s.Write(shopApp, fixture(t, vendor, "split"))
	s.Write(library, fixture(t, vendor, "libAttest.a"))
	return s, root + "/"
}

func TestVendorLibraryFromTheLinkersRecords(t *testing.T) {
	const library = "Vendor/Attest.framework/Attest"
	s, root := shopBuild(t, library)
	alone := shopApp + ": " + root + shopObjects + "/Shop.o"
	whole := alone + " " + root + library + "(Attest.o)"
	expect(t, "Build", alone)

	const dependencies = shopObjects + "/Shop_dependency_info.dat"
	s.Write(dependencies, "\x00ld64\x00\x10"+root+library+"\x00\x10"+root+shopObjects+"/Shop.o\x00"+
		"\x10/Xcode/MacOSX.sdk/usr/lib/libSystem.tbd\x00\x10/Xcode/Default.xctoolchain/libclang_rt.osx.a\x00"+
		"\x11/usr/lib/libswiftCore.a\x00\x40"+root+shopApp+"\x00")
	expect(t, "Build", whole)
	expect(t, shopApp, whole)
	expect(t, "--no-discover --objects="+dependencies+" "+shopApp, whole)
	s.Move(library, "elsewhere")
	if got := gone(open(t, "Build")); !slices.Equal(got, []string{root + library}) {
		t.Errorf("gone: %v", got)
	}
	s.Move("elsewhere", library)
	s.Write(dependencies, "\x00ld64\x00\x77")
	expect(t, "Build", alone, "problem "+dependencies+": …")
	s.Must(os.Remove(dependencies))

	s.Write(shopTarget+"/Shop-LinkMap-normal-arm64-apple-macos.txt", "# Path: Shop\n# Arch: arm64\n# Object files:\n"+
		"[  0] linker synthesized\n[  1] "+root+shopObjects+"/Shop.o\n[  2] "+root+library+"[arm64][2](Attest.o)\n"+
		"[  3] /Xcode/MacOSX.sdk/usr/lib/libSystem.tbd\n# Sections:\n\x00\xff")
	expect(t, "Build", whole)
}

func TestLibrariesAmongTheProducts(t *testing.T) {
	const products = "Build/Products/Release/"
	s, root := shopBuild(t, products+"libAttest.a")
	own := shopApp + ": " + root + shopObjects + "/Shop.o "
	expect(t, shopApp, own+products+"libAttest.a(Attest.o)")

	member := open(t, products+"libAttest.a").Links[0].Objects[0]
	s.Write(products+"Attest.objlib/attest.o", string(member.Data))
	s.Write(products+"Attest.objlib/args.resp", "attest.o")
	s.Must(os.Remove(products + "libAttest.a"))
	expect(t, "Build", own+products+"Attest.objlib/attest.o")
	for _, spelling := range []string{"@%/args.resp", "%"} {
		s.Write("command", "ld -o Shop "+strings.ReplaceAll(spelling, "%", products+"Attest.objlib"))
		expect(t, "--objects=command", "-: attest.o")
	}
}

// TestPrelinkedObjectsOfTheNewerLinker rewrites a debug map as that linker does, and the version with it.
func TestPrelinkedObjectsOfTheNewerLinker(t *testing.T) {
	s := testutil.Enter(t, sleep)
	data := []byte(s.Read("split-prelinked"))
	const sourceStab, oldVersion, newVersion = "\x64\x01\x00\x00", "\x03\x00\x00\x00\x00\x06\xbc\x03",
		"\x03\x00\x00\x00\x00\x06\xbc\x04"
	for at := 0; at+16 <= len(data); at += 4 {
		if string(data[at+4:at+8]) == sourceStab {
			clear(data[at+5 : at+16])
		}
	}
	s.Write("split-prelinked", strings.Replace(string(data), oldVersion, newVersion, 1))
	if marks := open(t, "split-prelinked").Links[0].Binary.Prelinks(); slices.Max(marks) != 0 {
		t.Fatalf("the marks are still there: %v", marks)
	}
	expect(t, "split-prelinked", "split-prelinked: Main.o Prelinked.o +inner", "Prelinked.o: Pacer.o Second.o")
	expect(t, "split", "split: Pacer.o Second.o Main.o")
}

func TestRecordsOfRealLinkers(t *testing.T) {
	for _, linker := range []string{"ld64.lld-19", cmp.Or(os.Getenv("LINKONCE_LD64"), "LINKONCE_LD64")} {
		s := testutil.Enter(t, vendor)
		s.Write("libSystem.tbd", s.Read(testutil.Path("../src/libSystem.tbd")))
		s.Run(linker + machOFlags + " Shop.o -L. -lAttest -o app -dependency_info record -map map")
		for _, record := range []string{"record", "map"} {
			set := open(t, "--no-discover", "app", "--objects="+record)
			if got := outline(set); len(got) != 1 || !strings.HasSuffix(got[0], "libAttest.a(Attest.o)") {
				t.Errorf("the %s of %s gives %v", record, linker, got)
			}
		}
	}
}
