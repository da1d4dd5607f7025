package load

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/finding"
	"linkonce/internal/testutil"
)

func fixture(t testing.TB, folder, name string) string {
	return string(testutil.Bytes(t, folder, name))
}

// gone returns the skipped files that fail a strict run.
func gone(set *Set) (files []string) {
	for _, skip := range skipped(set) {
		if skip.Effect() == finding.FailsStrict {
			files = append(files, skip.File)
		}
	}
	return files
}

func TestLibrariesAndObjectsBesideAnImage(t *testing.T) {
	s := testutil.Enter(t)
	pacer, second := fixture(t, sleepELF, "Pacer.o"), fixture(t, sleepELF, "Second.o")
	s.Write("v/Tool", fixture(t, "silent-swift6.0-x86_64-linux", "silent"))
	s.Write("v/libPacer.a", archiveOf("Pacer.o", fixture(t, sleep, "Pacer.o"), "Second.o",
		fixture(t, sleep, "Second.o")))
	s.Write("v/copy/Pacer.o", fixture(t, sleep, "Pacer.o"))
	s.Write("v/loose/Pacer.o", pacer)
	s.Write("v/loose/Second.o", second)
	s.Write("v/mixed/a.o", fixture(t, vendor, "Shop.o"))
	s.Write("v/mixed/b.o", fixture(t, vendor, "Shop.o"))
	expect(t, "v", "v/Tool:", "-: v/libPacer.a(Pacer.o) v/libPacer.a(Second.o)", "-: v/loose/Pacer.o v/loose/Second.o",
		"skipped v/mixed/a.o: in none of the links that were found, and the objects beside it are of several…",
		"skipped v/mixed/b.o: in none…")
}

func TestObjectsAreFoundByContent(t *testing.T) {
	s := testutil.Enter(t)
	for _, name := range []string{"reversed", "Main.o", "Pacer.o", "Second.o"} {
		s.Write("out/"+name, fixture(t, sleepELF, name))
		s.Write("out/elsewhere/"+name+".o", fixture(t, sleepELF, "Pacer.o"))
	}
	expect(t, "out", "out/reversed: out/Main.o out/Second.o out/Pacer.o")
	expect(t, "out --no-discover", "out/reversed:")
}

// writeXCFramework gives each slice, named platform-variant, a library of one object.
func writeXCFramework(s testutil.Scratch, bundle, object string, slices ...string) {
	index := "<plist><dict><key>AvailableLibraries</key><array>"
	for i, slice := range slices {
		platform, variant, _ := strings.Cut(slice, "-")
		s.Write(fmt.Sprintf("%s/%d/lib.a", bundle, i), archiveOf(object, fixture(s, sleep, object)))
		index += fmt.Sprintf("<dict><key>LibraryIdentifier</key><string>%d</string>"+
			"<key>LibraryPath</key><string>lib.a</string><key>SupportedPlatform</key><string>%s</string>"+
			"<key>SupportedPlatformVariant</key><string>%s</string></dict>", i, platform, variant)
	}
	s.Write(bundle+"/Info.plist", index+"</array></dict></plist>")
}

func TestXCFrameworksMeetSliceBySlice(t *testing.T) {
	s := testutil.Enter(t)
	writeXCFramework(s, "A.xcframework", "Pacer.o", "ios", "ios-simulator")
	writeXCFramework(s, "B.xcframework", "Second.o", "macos", "ios")
	want := []string{
		"-: A.xcframework/0/lib.a(Pacer.o) B.xcframework/1/lib.a(Second.o)",
		"-: A.xcframework/1/lib.a(Pacer.o)", "-: B.xcframework/0/lib.a(Second.o)",
	}
	expect(t, "A.xcframework B.xcframework", want...)
	expect(t, ".", want...)
	writeXCFramework(s, "debug/A.xcframework", "Pacer-fixed.o", "ios")
	expect(t, ".", append(want, "-: debug/A.xcframework/0/lib.a(Pacer-fixed.o)")...)
	s.Must(os.RemoveAll("B.xcframework/0"))
	if got := gone(open(t, "B.xcframework")); !slices.Equal(got, []string{"B.xcframework/0/lib.a"}) {
		t.Errorf("gone: %v", got)
	}
}

func TestLibraryOnlyPackage(t *testing.T) {
	s := testutil.Enter(t)
	const release = ".build/x86_64/release/"
	s.Write(release+"Pacer.build/Pacer.o", fixture(t, sleepELF, "Pacer.o"))
	s.Write(release+"Second.build/Second.o", fixture(t, sleepELF, "Second.o"))
	expect(t, ".build", "-: "+release+"Pacer.build/Pacer.o "+release+"Second.build/Second.o")

	// A program that uses one module leaves the other to be checked with what it needs.
	s.Write(release+"App.build/Main.o", fixture(t, sleepELF, "Main.o"))
	s.Write(release+"App.product/Objects.LinkFileList", "../App.build/Main.o\n../Pacer.build/Pacer.o\n")
	s.Write(release+"App", fixture(t, sleepELF, "reversed"))
	expect(t, ".build", release+"App: "+release+"App.build/Main.o "+release+"Pacer.build/Pacer.o",
		"-: "+release+"Second.build/Second.o "+release+"Pacer.build/Pacer.o")
}

func TestDamageThatWasOnlyDiscovered(t *testing.T) {
	s := testutil.Enter(t)
	app := fixture(t, sleep, "split-stripped")
	s.Write("out/cut", app[:999])
	s.Write("out/cut.a", fixture(t, sleep, "libSecond.a")[:999])
	s.Write("out/cut.zip", zipOf(t, "app", app)[:999])
	skips := []string{"skipped out/cut.zip: a damaged…", "skipped out/cut: damaged…", "skipped out/cut.a: damaged…"}
	expect(t, "out", append(skips, "problem out: nothing to scan: out/cut.zip was skipped…")...)
	s.Write("out/app", app)
	expect(t, "out", append([]string{"out/app:"}, skips...)...)
	if got := gone(open(t, "out")); got != nil {
		t.Errorf("gone: %v", got)
	}
	expect(t, "out/cut out/cut.zip", "problem out/cut.zip: a damaged…", "problem out/cut: damaged at offset…")
}

func TestFoldersThatAreNotEntered(t *testing.T) {
	s := testutil.Enter(t)
	for _, path := range []string{"app", "checkouts/a", ".build/checkouts/b", ".build/plugins/c",
		"meson-private/sanitycheckc.exe"} {
		s.Write("out/"+path, fixture(t, sleep, "split-stripped"))
	}
	s.Write("out/sdk.dmg", "")
	expect(t, "out", "out/app:", "skipped out/checkouts: a folder of this name is taken to hold sources…",
		"skipped out/sdk.dmg: a package or binary of a kind that is not read")
}

func TestInputsThatAreNamedAndNotThere(t *testing.T) {
	s := testutil.Enter(t, sleep)
	s.Write("command", "ld -arch arm64 -L. Pacer.o Second.o Main.o -lSystem -lc++ -lvendor -o split")
	expect(t, "split --objects=command", "split: Pacer.o Second.o Main.o", "skipped libvendor: a link command names…")
	s.Write("intel.a", archiveOf("Pacer.o", fixture(t, sleepIntel, "Pacer.o")))
	expect(t, "Main.o intel.a", "-: Main.o", "skipped intel.a: it is for another architecture than the objects")
	s.Write("split", strings.Replace(s.Read("split"), "\x00Pacer.o\x00", "\x00x/lto.o\x00", 1))
	expect(t, "split", "split: Second.o Main.o", "skipped x/lto.o: no such file: the linker compiled it from bitcode…",
		"skipped split: it was made of LTO bitcode, which its debug information does not describe")
}

func TestObjectsOfAStepThatIsNoLinkCommand(t *testing.T) {
	s := testutil.Enter(t)
	s.Write("build.ninja", "rule link\n command = ./link.sh\nbuild app: link Main.o\n")
	s.Write("app", fixture(t, sleepELF, "reversed"))
	s.Write("Main.o", fixture(t, sleepELF, "Main.o"))
	expect(t, ".", "app: Main.o")
}

// zipOf takes names and contents in turn. Contents that start with "->" make a symbolic link.
func zipOf(t testing.TB, files ...string) string {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for file := range slices.Chunk(files, 2) {
		header := &zip.FileHeader{Name: file[0], Method: zip.Deflate}
		contents, isLink := strings.CutPrefix(file[1], "->")
		if isLink {
			header.SetMode(os.ModeSymlink | 0o777)
		}
		to, err := archive.CreateHeader(header)
		testutil.Scratch{TB: t}.Must(err)
		_, _ = to.Write([]byte(contents))
	}
	testutil.Scratch{TB: t}.Must(archive.Close())
	return data.String()
}

func TestZipFiles(t *testing.T) {
	s := testutil.Enter(t)
	s.Must(os.Mkdir("tmp", 0o755))
	temporary, _ := filepath.Abs("tmp")
	t.Setenv("TMPDIR", temporary)
	app := fixture(t, sleep, "split-stripped")
	s.Write("dist/Demo.ipa", zipOf(t, "Payload/Demo.app/Demo", app, "Payload/Demo.app/icon", "not code"))
	const inside = "dist/Demo.ipa/Payload/Demo.app/Demo:"
	s.Write("dist/notes.zip", zipOf(t, "notes", "text"))
	expect(t, "dist/Demo.ipa", inside)
	expect(t, "dist", inside)
	expect(t, "dist/notes.zip", "problem dist/notes.zip: nothing to scan…")
	s.Write("artifact", zipOf(t, "a/Demo.ipa", s.Read("dist/Demo.ipa"), `lib\x.a`, fixture(t, vendor, "libAttest.a")))
	expect(t, "artifact", "artifact/a/Demo.ipa/Payload/Demo.app/Demo:", "-: artifact/lib/x.a(Attest.o)")
	s.Write("build.zip", zipOf(t, "b/App", fixture(t, sleepELF, "reversed"), "b/App.build/Main.o",
		fixture(t, sleepELF, "Main.o"), "b/App.product/Objects.LinkFileList", "/ci/b/App.build/Main.o\n"))
	expect(t, "build.zip", "build.zip/b/App: build.zip/b/App.build/Main.o")

	s.Must(os.RemoveAll("tmp"))
	s.Must(os.Mkdir("tmp", 0o755))
	s.Write("odd.apk", zipOf(t, "../../out", app, "up", "->../..", "up/x", app, "up/x", app))
	expect(t, "odd.apk", "odd.apk/up/x:", "problem odd.apk/out: could not be unpacked: its path leads out of the zip",
		"problem odd.apk/up/x: could not be unpacked: the zip has a second file of this name")
	set := open(t, "odd.apk")
	private := filepath.Dir(filepath.Dir(filepath.Dir(set.Links[0].Binary.Path)))
	if info, err := os.Stat(private); err != nil || info.Mode().Perm() != 0o700 || filepath.Dir(private) != temporary {
		t.Errorf("%s is not a private folder: %v", private, err)
	}
	set.Close()
	left, _ := filepath.Glob("tmp/*")
	if len(left) != 1 || left[0] == "tmp/"+filepath.Base(private) { // expect's is still open
		t.Errorf("left: %v", left)
	}
}
