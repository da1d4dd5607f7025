package load

import (
	"os"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/finding"
	"linkonce/internal/testutil"
)

// expectBuild is expect for builds whose paths hold hashes, and whose objects come in any order. It compares the
// base names of each link's objects.
func expectBuild(t *testing.T, path string, want ...string) {
	t.Helper()
	set := open(t, path)
	got := outline(set)
	for i, made := range set.Links {
		names := make([]string, len(made.Objects))
		for j, file := range made.Objects {
			names[j] = baseName(file.Name)
			if strings.HasSuffix(file.Name, ")") {
				names[j] = "(" + names[j] + ")"
			}
		}
		slices.Sort(names)
		binary, _, _ := strings.Cut(got[i], ":")
		got[i] = binary + ": " + strings.Join(names, " ")
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s gives\n  %s\nwant\n  %s", path, strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

const madeApp = "app: (limits.o) (shape.o) app.o start.o"

func TestLiveMake(t *testing.T) {
	s := testutil.Enter(t, "../src/builds")
	for _, flags := range []string{
		"-fuse-ld=bfd -Wl,--gc-sections", "-fuse-ld=gold", "-fuse-ld=mold", "-Wl,-x", "-Wl,-S", "",
	} {
		s.Must(os.RemoveAll("app"))
		s.Run("make -f Plain.mk", "LDFLAGS="+flags)
		expectBuild(t, ".", madeApp, "tool: tool.o")
	}
	expectBuild(t, "app", madeApp)

	// Another build of each source, with the same code, is not the link's and is not stale.
	s.Must(os.Mkdir("a", 0o755))
	for _, name := range []string{"app", "start", "tool"} {
		s.Run("g++ -g -DCHECKED -fPIC -c " + name + ".cpp -o a/" + name + ".o")
	}
	expect(t, "app", "app: app.o start.o libshape.a(shape.o) libshape.a(limits.o)")
	s.Must(os.RemoveAll("a"))

	s.Run("g++ -g -O2 -c app.cpp")
	s.Must(os.Remove("start.o"))
	set := open(t, ".")
	expect(t, ".", "app: libshape.a(shape.o) libshape.a(limits.o)", "tool: tool.o",
		"skipped app.o: stale or from another build…",
		"skipped start.cpp: app has code from this source, but no object…")
	if slices.ContainsFunc(skipped(set), func(s finding.Gap) bool { return s.Effect() != finding.FailsStrict }) {
		t.Errorf("not all are gone: %v", skipped(set))
	}
}

func TestLiveMakeWithFatLTO(t *testing.T) {
	s := testutil.Enter(t, "../src/builds")
	s.Run("make -f Plain.mk LDFLAGS=-flto", "CXXFLAGS=-g -O2 -flto -ffat-lto-objects")
	expectBuild(t, ".", madeApp, "tool: tool.o")
}

func TestLiveMakeStripped(t *testing.T) {
	s := testutil.Enter(t, "../src/builds")
	s.Run("make -f Plain.mk LDFLAGS=-s")
	expectBuild(t, ".", "app: (limits.o) (shape.o) app.o", "tool: tool.o",
		"skipped start.o: no binary shows that it was linked from this object, as from those beside it")
}

func TestLiveLibtool(t *testing.T) {
	s := testutil.Enter(t, "../src/builds")
	s.Run("libtoolize -q")
	s.Run("autoreconf -i")
	s.Run("./configure -q")
	s.Run("make")
	expectBuild(t, ".",
		".libs/libshape.so.0.0.0: libshape_la-limits.o libshape_la-shape.o libshape_la-unused.o",
		"app: (libshape_la-limits.o) (libshape_la-shape.o) app.o start.o", "tool: tool.o")
}

func TestLiveMeson(t *testing.T) {
	s := testutil.Enter(t, "../src/builds")
	s.Run("meson setup out")
	s.Run("ninja -C out")
	expectBuild(t, "out", "out/app: (limits.cpp.o) (shape.cpp.o) app.cpp.o start.cpp.o", "out/tool: tool.cpp.o")
}

func TestLiveCargo(t *testing.T) {
	s := testutil.Enter(t, "../src/builds")
	s.Run("cargo build --offline --target-dir target")
	const want = "target/debug/shapes: (app.o) (limits.o) (shape.o)"
	expectBuild(t, "target", want)
	expectBuild(t, "target/debug/shapes", want)
}

func TestLiveLibraryOnlyPackage(t *testing.T) {
	s := testutil.Enter(t)
	s.Write("Package.swift", `// swift-tools-version:5.9
import PackageDescription
let package = Package(name: "P", targets: [.target(name: "Pacer"), .target(name: "Second", dependencies: ["Pacer"])])
`)
	for _, name := range []string{"Pacer", "Second"} {
		s.Write("Sources/"+name+"/"+name+".swift", s.Read(testutil.Path("../src/sleep", name+".swift")))
	}
	s.Run(os.Getenv("LINKONCE_SWIFT") + " swift build -c release")
	expectBuild(t, ".build", "-: Pacer.swift.o Second.swift.o")
	expectBuild(t, ".build/release", "-: Pacer.swift.o Second.swift.o")
}

func TestLinkerScriptOfTheSystem(t *testing.T) {
	s := testutil.Enter(t)
	s.Write("main.c", "double cbrt(double);\nint main(int count) { return cbrt(count); }\n")
	s.Run("gcc -fno-builtin -c main.c")
	s.Write("command", "gcc -static main.o -lm -o app")
	s.Run(s.Read("command"))
	got := strings.Join(outline(open(t, "app", "--objects=command")), "\n")
	if !strings.Contains(got, "(s_cbrt.o)") || strings.Contains(got, "\n") {
		t.Error(got)
	}
}

func TestAStrippedProgramIsFoundInAnArchiveHoweverManyOthersLieBesideIt(t *testing.T) {
	s := testutil.Enter(t, "../src/builds")
	s.Run("make -f Plain.mk LDFLAGS=-s")
	s.Run("ar rc libtool.a tool.o")
	s.Write("spare.c", "int spare;\n")
	s.Run("gcc -c spare.c")
	s.Run("ar qc libspare.a", slices.Repeat([]string{"spare.o"}, 600)...)
	s.Run("mkdir out")
	s.Run("mv tool libtool.a libspare.a out")
	if made := open(t, "out").Links[0]; len(made.Objects) != 1 || made.Objects[0].Name != "out/libtool.a(tool.o)" {
		t.Errorf("the program has %d objects", len(made.Objects))
	}
}
