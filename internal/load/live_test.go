package load

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/testutil"
)

const machOFlags = " -arch arm64 -platform_version macos 15.0 15.0 -undefined dynamic_lookup libSystem.tbd"

// TestRealLinkers checks both sides of staleness: no linker's work looks like an edit, and every edit is seen.
func TestRealLinkers(t *testing.T) {
	const (
		intel    = "clang-19 -target x86_64-linux-gnu "
		arm      = "clang-19 -target aarch64-linux-gnu "
		apple    = "clang-19 -target arm64-apple-macos15 "
		hidden   = " -fno-plt -fvisibility=hidden"
		sections = " -ffunction-sections"
		static   = " -e main --unresolved-symbols=ignore-all"
		errata   = " --fix-cortex-a53-843419 --fix-cortex-a53-835769"
	)
	for name, c := range map[string]struct{ compile, link string }{
		"GNU ld":            {"g++ -O0 -fPIC", "g++ -fuse-ld=bfd -no-pie"},
		"GNU ld, collected": {"g++ -O2 -fPIC" + hidden + sections, "g++ -fuse-ld=bfd -Wl,--gc-sections"},
		"GNU ld, large":     {"g++ -O1 -fPIC -mcmodel=large", "g++ -fuse-ld=bfd"},
		"GNU ld, arm64":     {arm + "-O2 -fPIC", "aarch64-linux-gnu-ld.bfd" + errata + static},
		"gold":              {"g++ -O2 -fPIC" + sections, "g++ -fuse-ld=gold -Wl,--gc-sections,--icf=all"},
		"lld":               {intel + "-O2 -fPIC" + sections, "ld.lld-19 --gc-sections --icf=all" + static},
		"lld, arm64":        {arm + "-O2 -fPIC" + sections, "ld.lld-19 --gc-sections --icf=all -pie" + static},
		"mold": {
			"g++ -O2 -fPIC -mtls-dialect=gnu2" + sections, "g++ -fuse-ld=mold -Wl,--gc-sections,--icf=all",
		},
		"GNU ld, Thumb":  {"arm-linux-gnueabihf-g++ -O2 -fPIC", "arm-linux-gnueabihf-g++"},
		"GNU ld, ARM":    {"arm-linux-gnueabihf-g++ -O2 -marm -fPIC -mtls-dialect=gnu2", "arm-linux-gnueabihf-g++"},
		"GNU ld, i386":   {"i686-linux-gnu-g++ -O2 -fPIC -fno-plt", "i686-linux-gnu-g++"},
		"GNU ld, RISC-V": {"riscv64-linux-gnu-g++ -O2 -fno-pie -falign-loops=8", "riscv64-linux-gnu-g++ -no-pie"},
		"lld, Thumb":     {"clang-19 -target thumbv7m-none-eabi -O2" + sections, "ld.lld-19 --gc-sections" + static},
		"lld, i386":      {"clang-19 -target i686-linux-gnu -O2 -fPIC", "ld.lld-19" + static},
		"lld, RISC-V":    {"clang-19 -target riscv32-unknown-elf -O2", "ld.lld-19 --relax-gp" + static},
		"ld64.lld, watch": {
			"clang-19 -target arm64_32-apple-watchos10 -O2",
			"ld64.lld-19 -arch arm64_32 -platform_version watchos 10.0 10.0 -undefined dynamic_lookup",
		},
		"ld64.lld":           {apple + "-O2", "ld64.lld-19 -dead_strip --icf=all" + machOFlags},
		"ld64":               {apple + "-O2", "$LINKONCE_LD64 -dead_strip" + machOFlags},
		"ld64, not exported": {apple + "-O0", "$LINKONCE_LD64 -dead_strip -exported_symbol _main" + machOFlags},
	} {
		t.Run(name, func(t *testing.T) {
			if strings.HasPrefix(c.link, "$") && os.Getenv("LINKONCE_LD64") == "" {
				t.Skip("LINKONCE_LD64 is not set; see fixtures/README.md")
			}
			s := compileAll(t, c.compile)
			s.Run(os.ExpandEnv(c.link) + " main.o work.o dead.o lib.a -o app")
			s.Run("llvm-strip-19 app -o bare")
			expect(t, "app main.o work.o dead.o lib.a", "app: main.o work.o dead.o lib.a(needed.o)")
			expect(t, "bare main.o work.o dead.o lib.a", "bare: main.o work.o dead.o lib.a(needed.o)")
			for _, edit := range []string{"-DEXTERNAL=1003", "-DPRIVATE=2003"} {
				s.Run(c.compile + " -c work.cpp " + edit)
				expect(t, "app main.o work.o", "app: main.o", "problem work.o: stale…")
			}
			s.Run(c.compile + " -c spare.cpp -o needed.o -DNAME=needed -DSEED=303")
			s.Run("llvm-ar-19 r lib.a needed.o")
			expect(t, "app main.o lib.a", "app: main.o", "problem lib.a(needed.o): stale…")
		})
	}
}

func compileAll(t *testing.T, compile string) testutil.Scratch {
	s := testutil.Enter(t, "../src/linkers")
	s.Write("libSystem.tbd", s.Read(testutil.Path("../src/libSystem.tbd")))
	s.Run(compile + " -c main.cpp work.cpp")
	for name, seed := range map[string]string{"needed": "301", "unused": "502", "dead": "703"} {
		s.Run(compile + " -c spare.cpp -o " + name + ".o -DNAME=" + name + " -DSEED=" + seed)
	}
	s.Run("llvm-ar-19 rcs lib.a unused.o needed.o")
	return s
}

func TestEditIsSeenInStrippedBinary(t *testing.T) {
	for compile, link := range map[string]string{
		"riscv64-linux-gnu-g++ -O0": "riscv64-linux-gnu-g++", "arm-linux-gnueabihf-g++ -O0": "arm-linux-gnueabihf-g++",
		"g++ -O0": "g++", "clang-19 -target arm64-apple-macos15 -O0": "ld64.lld-19 -exported_symbol _main" + machOFlags,
	} {
		s := compileAll(t, compile)
		s.Run(link + " main.o work.o needed.o unused.o -o app")
		s.Run("llvm-strip-19 app")
		expect(t, "app main.o work.o lib.a", "app: main.o work.o lib.a(unused.o) lib.a(needed.o)")
		s.Run(compile + " -c work.cpp -DEXTERNAL=1003")
		expect(t, "app main.o work.o", "app: main.o", "problem work.o: stale…")
	}
}

func TestLinkTimeOptimization(t *testing.T) {
	const thin = "clang-19 -O2 -flto=thin"
	const apple = "clang-19 -target arm64-apple-macos15 -O2 -flto"
	const advice = ": LTO bitcode, which holds no machine code yet; "
	for name, c := range map[string]struct{ compile, link, objects, advice string }{
		"GCC":      {"g++ -O2 -flto", "g++ -O2 -flto", "", "compile with -ffat-lto-objects…"},
		"GCC, fat": {"g++ -O2 -flto -ffat-lto-objects", "g++ -O2 -flto", " main.o work.o needed.o", ""},
		"lld, fat": {
			"clang-19 -O2 -flto -ffat-lto-objects", "clang-19 -flto -ffat-lto-objects -fuse-ld=lld",
			" main.o work.o needed.o", "",
		},
		"lld": {
			thin, thin + " -fuse-ld=lld -Wl,--lto-obj-path=lto.o", " lto.o lto.o1 lto.o2 lto.o3",
			"to keep the code, link with -Wl,--lto-obj-path=FILE…",
		},
		"ld64.lld": {
			apple, "ld64.lld-19 -object_path_lto lto.o" + machOFlags, " lto.o/0.arm64.lto.o",
			"to keep the code, link with -Wl,-object_path_lto,FILE…",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := compileAll(t, c.compile)
			s.Write("command", c.link+" main.o work.o needed.o -o app")
			s.Run(s.Read("command"))
			want := []string{"app:" + c.objects}
			if c.advice != "" {
				for _, name := range []string{"main.o", "work.o", "needed.o"} {
					want = append(want, "skipped "+name+advice+c.advice)
				}
			}
			expect(t, "app --objects=command", want...)
		})
	}
}

func TestMemberThatAnUnlistedObjectReplaced(t *testing.T) {
	s := compileAll(t, "g++ -O1")
	s.Write("own.cpp", "int needed(int x) { return x + 4; }\n")
	s.Run("g++ main.o work.o own.cpp lib.a -o app")
	expect(t, "app main.o work.o lib.a", "app: main.o work.o", "skipped lib.a(needed.o): stale or never loaded…")
}

func TestAddedFunctionInAKeptSection(t *testing.T) {
	s := compileAll(t, "g++ -O1")
	s.Run("g++ main.o work.o needed.o -o app")
	s.Write("work.cpp", s.Read("work.cpp")+"int added(int x) { return x * 77 + 5; }\n")
	s.Run("g++ -O1 -c work.cpp")
	expect(t, "app main.o work.o", "app: main.o",
		"problem work.o: stale or from another build: app lacks its function _Z5addedi…")
}

func TestDuplicatesThatTheLinkerAllowed(t *testing.T) {
	s := compileAll(t, "g++ -O1")
	s.Write("twice.cpp", "int needed(int x) { return x + 4; }\nint alone(int x) { return x * 9; }\n")
	s.Run("g++ -O1 -c twice.cpp")
	s.Run("g++ -Wl,-z,muldefs main.o work.o needed.o twice.o -o app")
	expect(t, "app main.o work.o needed.o twice.o", "app: main.o work.o needed.o twice.o")
}

func TestSeparateELFDebugFile(t *testing.T) {
	for _, id := range []string{"sha1", "none"} {
		s := compileAll(t, "g++ -g")
		s.Run("g++ -g -fdebug-prefix-map=/=elsewhere/ -c main.cpp work.cpp") // so that no objects are looked for
		s.Run("g++ -c spare.cpp -o needed.o -DNAME=needed -DSEED=301")
		s.Run("g++ main.o work.o needed.o -o app -Wl,--build-id=" + id)
		s.Run("g++ main.o work.o needed.o dead.o -o other -Wl,--build-id=" + id)
		s.Run("objcopy --only-keep-debug app app.dbg")
		s.Run("objcopy --strip-all --add-gnu-debuglink=app.dbg app")
		expect(t, "app", "app with app.dbg:")
		s.Run("g++ -c work.cpp -DPRIVATE=2003")
		expect(t, "app work.o", "app with app.dbg:", "problem work.o: stale…")
		s.Move("app.dbg", "app.debug")
		expect(t, "app", "app with app.debug:")
		s.Run("objcopy --only-keep-debug other app.debug")
		expect(t, "app", "app:", "skipped app.debug: not the debug file of this build of app")
	}
}

func TestDSYM(t *testing.T) {
	s := testutil.Enter(t, sleep)
	const app, dwarf = "out/A.app/Contents/MacOS/split", "/Contents/Resources/DWARF/split"
	s.Run("dsymutil-19 split -o out/A.app.dSYM")
	s.Move("split-stripped", app)
	expect(t, "out", app+" with out/A.app.dSYM"+dwarf+":")
	s.Move("out/A.app.dSYM", "symbols")
	expect(t, app+" symbols", app+" with symbols"+dwarf+":")
	expect(t, "--no-discover reversed symbols", "reversed:",
		"problem symbols"+dwarf+": holds only debug information…")
}

func TestLiveCMake(t *testing.T) {
	for name, options := range map[string][]string{
		"Make": {"-GUnix Makefiles"}, "Ninja": {"-GNinja"},
		"Make with response files": {
			"-GUnix Makefiles", "-DCMAKE_CXX_USE_RESPONSE_FILE_FOR_OBJECTS=1",
			"-DCMAKE_CXX_USE_RESPONSE_FILE_FOR_LIBRARIES=1",
		},
		"Ninja with response files": {"-GNinja", "-DCMAKE_NINJA_FORCE_RESPONSE_FILE=1"},
	} {
		t.Run(name, func(t *testing.T) {
			s := testutil.Enter(t, "../src")
			s.Run("cmake -S cmake -DCMAKE_CXX_COMPILER_WORKS=1", append(options, "-Bfirst place")...)
			s.Run("cmake --build", "first place")
			s.Move("first place", "build")
			set := open(t, "build")
			var got []string
			for _, link := range set.Links {
				got = append(got, link.Binary.Name)
				for _, file := range link.Objects {
					got = append(got, filepath.Base(file.Name))
				}
				slices.Sort(got[len(got)-len(link.Objects):])
			}
			const want = "build/bin/app libparts.a(spare.cpp.o) libparts.a(work.cpp.o) main.cpp.o " +
				"build/parts/libplugin.so.1.2 spare.cpp.o"
			if strings.Join(got, " ") != want || len(outline(set)) != 2 {
				t.Fatal(strings.Join(outline(set), "\n"))
			}
			expect(t, "build/bin/app", outline(set)[0])
		})
	}
}

func TestLiveSwiftPM(t *testing.T) {
	s := testutil.Enter(t)
	for to, from := range map[string]string{
		"Package.swift": "swiftpm/Package.swift", "Sources/Pacer/Pacer.swift": "sleep/Pacer.swift",
		"Sources/Tidy/main.swift": "swiftpm/main.swift",
		"Sources/App/Entry.swift": "sleep/Main.swift", "Sources/App/Second.swift": "sleep/Second.swift",
	} {
		s.Write(to, s.Read(testutil.Path("../src", from)))
	}
	s.Write("Tests/PacerTests/PacerTests.swift", "import Pacer\nimport XCTest\n\n"+
		"final class PacerTests: XCTestCase { func testPause() async throws { try await Pacer<Int>().pause() } }\n")
	s.Run(os.Getenv("LINKONCE_SWIFT") + " swift build --build-tests")
	set := open(t, ".build")
	users := 0
	got := strings.Join(outline(set), "\n")
	for i, link := range set.Links {
		name := filepath.Base(link.Binary.Name)
		if link.Binary.Linked() && strings.Contains(outline(set)[i], "/Pacer.") {
			if users++; name == "Tidy" {
				t.Errorf("Tidy was given the library's objects:\n%s", got)
			}
		}
	}
	if users != 2 || len(set.Links) < 3 || len(problems(set))+len(skippedInputs(set)) > 0 {
		t.Fatal(got)
	}
}
