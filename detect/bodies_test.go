package detect_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"linkonce/detect"
	"linkonce/internal/testutil"
)

func TestBodyMessagesGiveTheEvidence(t *testing.T) {
	for _, c := range []struct {
		built, name string
		want        []string
	}{
		{"cxx-gcc/body-macros", "room(int)", []string{
			"in one.o it calls complain(char const*), at unit.cpp:21\nin two.o it does not",
			"the same goes for Range::Range(int)\n", "`REQUIRE` in the code that differs depends on the macro CAREFUL",
		}},
		{"cxx-aarch64/body-macros", "fits(int)",
			[]string{"constant 32", "constant 16", "values for the macro CAPACITY"}},
		{"cxx-gcc/body-macros", "close(double)", []string{"constant 0.001", "constant 0.37"}},
		{"cxx-gcc/body-macros", "flavour()", []string{`constant "careful"`, `constant "quick"`}},
		{"cxx-gcc/body-macros", "advance(int*)", []string{"the code of line 32", "is under `#ifdef CAREFUL`"}},
		{"cxx-gcc/body-optimized", "allocate(unsigned long)", []string{"calls take_aligned(unsigned long)"}},
		{"cxx-gcc/body-optimized", "blend(int, int)", []string{"line 26", "has that of line 28 instead"}},
		{"cxx-mixed/body-overload", "void trace<Colour>(Log&, Colour const&)",
			[]string{"calls show(Log&, Colour const&)", "calls void show<Colour>(", "the same overloads"}},
		{"cxx-macos/twin-functors", "int best<Order>(int const*, int const*)",
			[]string{"the Order of unit.cpp:9", "the Order of unit.cpp:11"}},
	} {
		t.Run(c.built+" "+c.name, func(t *testing.T) {
			f := nativeFinding(t, c.built, c.name, "one.o", "two.o")
			for _, want := range append(c.want, "\nfix: ") {
				if !strings.Contains(f.Message, want) {
					t.Errorf("no %q in:\n%s", want, f.Message)
				}
			}
		})
	}
}

func TestBodiesKeepTheirFingerprintsWithoutTheSource(t *testing.T) {
	fingerprints := func(report *detect.Report) (all []string) {
		for _, f := range report.Findings {
			all = append(all, f.Fingerprint)
		}
		return slices.Sorted(slices.Values(all))
	}
	folder := nativeCase(t, testutil.Path("cxx-gcc", "body-macros"))
	with := fingerprints(scanNative(t, folder, "one.o", "two.o"))
	if err := os.Remove("unit.cpp"); err != nil {
		t.Fatal(err)
	}
	if without := fingerprints(scanNative(t, folder, "one.o", "two.o")); len(with) != 5 ||
		!slices.Equal(with, without) {
		t.Errorf("%v with it, and %v without", with, without)
	}
}

func TestUnexplainedCodeAsksForClangsOptions(t *testing.T) {
	s := testutil.Enter(t)
	s.Write("unit.cpp", "inline int step(int n) { return n by 2; }\nint NAME(int n) { return step(n); }\n")
	for flags, settled := range map[string]bool{"-g": false, "-g -grecord-command-line": true} {
		s.Run("clang++-19 -c unit.cpp -DNAME=one -Dby=+ -o one.o " + flags)
		s.Run("clang++-19 -c unit.cpp -DNAME=two -Dby=/ -o two.o " + flags)
		report := scanPaths(t, "one.o", "two.o")
		asks := slices.ContainsFunc(report.Coverage.Blind, func(b detect.Blind) bool {
			return strings.Contains(b.Reason, "-grecord-command-line")
		})
		if found := len(report.Findings) == 1 &&
			strings.Contains(report.Findings[0].Message, "-Dby=/"); found != settled ||
			asks == settled {
			t.Errorf("%s: %+v, %+v", flags, report.Findings, report.Coverage.Blind)
		}
	}
}

// linkLibraries makes a library of each of a case's objects, and a program that loads both.
func linkLibraries(s testutil.Scratch, linker, library, program string) {
	s.Run(linker + " one.o -o libone " + strings.ReplaceAll(library, "NAME", "libone"))
	s.Run(linker + " two.o -o libtwo " + strings.ReplaceAll(library, "NAME", "libtwo"))
	s.Run(linker + " ./libone ./libtwo -o app " + program)
}

func TestFunctionsAndVariablesBetweenImages(t *testing.T) {
	const ld64 = "ld64.lld-19 -arch arm64 -platform_version macos 15.0 15.0 -undefined dynamic_lookup"
	elf := func(s testutil.Scratch) {
		linkLibraries(s, "ld.lld-19", "-shared -soname NAME",
			"-pie -e one -rpath $ORIGIN --allow-shlib-undefined -dynamic-linker /lib/ld.so")
	}
	macho := func(s testutil.Scratch) {
		s.Write("main.c", "int main() { return 0; }")
		s.Run("clang-19 -target arm64-apple-macos15 -c main.c")
		linkLibraries(s, ld64, "-dylib -install_name @loader_path/NAME", "main.o")
	}
	for _, c := range []struct {
		built string
		link  func(testutil.Scratch)
		then  []string // for each library
	}{
		{"cxx-gcc/body-macros", elf, nil},
		{"cxx-aarch64/body-macros", elf, nil},
		{"cxx-gcc/body-optimized", elf, []string{
			"objcopy --only-keep-debug NAME NAME.debug", "objcopy -g --add-gnu-debuglink=NAME.debug NAME",
		}},
		{"cxx-mixed/twin-classes", elf, nil},
		{"cxx-gcc/legal-bodies", elf, nil},
		{"cxx-mixed/storage-sizes", elf, []string{"strip NAME"}},
		{"cxx-mixed/storage-values", elf, []string{"strip NAME"}},
		{"cxx-mixed/legal-data", elf, []string{"strip NAME"}},
		{"cxx-macos/body-macros", macho, nil},
		{"cxx-macos/body-macros", macho, []string{"dsymutil-19 NAME", "llvm-strip-19 -S NAME"}},
		{"cxx-macos/storage-sizes", macho, nil},
		{"cxx-macos/legal-data", macho, []string{"llvm-strip-19 -x NAME"}},
	} {
		t.Run(c.built+" "+strings.Join(c.then, ", "), func(t *testing.T) {
			s := testutil.Scratch{TB: t}
			t.Chdir(nativeCase(t, testutil.Path(c.built)))
			c.link(s)
			for _, command := range c.then {
				s.Run(strings.ReplaceAll(command, "NAME", "libone"))
				s.Run(strings.ReplaceAll(command, "NAME", "libtwo"))
			}
			report := scanPaths(t, "app")
			// The libraries are linked without a runtime, and without what the case only declares.
			report.Findings = slices.DeleteFunc(report.Findings, func(f detect.Finding) bool {
				return f.Rule == "missing-symbol"
			})
			_, name, _ := strings.Cut(c.built, "/")
			if got, want := verdicts(report), expectations(t, name, true); !slices.Equal(got, want) {
				t.Errorf("got %q\nwant %q", got, want)
			}
			for _, f := range report.Findings {
				if f.Binary != "app" || !strings.Contains(f.Message, "the loader binds") || f.Copies[0].Image == "" {
					t.Errorf("%+v", f)
				}
			}
		})
	}
}
