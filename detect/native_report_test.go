package detect_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linkonce/detect"
	"linkonce/internal/testutil"
)

func nativeFinding(t *testing.T, built, name string, paths ...string) detect.Finding {
	t.Helper()
	report := scanNative(t, nativeCase(t, testutil.Path(built)), paths...)
	i := slices.IndexFunc(report.Findings, func(f detect.Finding) bool { return f.Name == name })
	if i < 0 {
		t.Fatalf("%s: no finding for %s in %q", built, name, verdicts(report))
	}
	return report.Findings[i]
}

func TestNativeMessagesGiveTheEvidence(t *testing.T) {
	for _, c := range []struct {
		built, name, file string
		line              int
		want              []string
	}{
		{"cxx-mixed/debug-field", "Node", "unit.cpp", 2, []string{
			">    4  int value |    8  long int origin\n", "the code from two.o runs against the wrong one",
			"origin depends on `#ifndef NDEBUG`",
		}},
		{"cxx-wide/debug-field", "Node", "unit.cpp", 2, []string{"only one.o was built with -DNDEBUG"}},
		{"cxx-gcc/short-enums", "Mode", "unit.cpp", 2,
			[]string{"> size 4 | size 1", "differ too: Switch", "only two.o was built with -fshort-enums"}},
		{"cxx-gcc/passing", "Token", "unit.cpp", 2,
			[]string{"> passed by value | passed by reference", "they share redeem(Token)"}},
		{"cxx-mixed/root-type", "Id", "unit.cpp", 5,
			[]string{"differ too: Admin, Slot<Id>, User", "the code from one.o runs"}},
		{"cxx-mixed/layout-kinds", "geo::Box<char>", "unit.cpp", 20, []string{"template: geo::Box<int>"}},
		{"cxx-mixed/layout-kinds", "Bits", "unit.cpp", 7,
			[]string{">  0.0  unsigned int low:3  |  0.0  unsigned int low:4"}},
		{"cxx-mixed/swapped-virtuals", "vtable for Port", "unit.cpp", 12,
			[]string{">   16  Port::send(int) ", "holds the copy from one.o"}},
		{"cxx-mixed/storage-values", "title", "unit.cpp", 7,
			[]string{`starts as "left" in one.o`, `starts as "right" in two.o`}},
		{"cxx-mixed/storage-values", "step", "unit.cpp", 9,
			[]string{"starts as down(int) in two.o", "holds the copy from one.o"}},
		{"cxx-mixed/storage-values", "next()::id", "unit.cpp", 6, []string{"starts as 1 in one.o"}},
		{"cxx-macos/storage-sizes", "recent", "unit.cpp", 2, []string{"12 bytes in one.o", "160 bytes in two.o"}},
		{"cxx-mixed/twin-classes", "Listener::notify()", "two.cpp", 3,
			[]string{"defined at one.cpp:4 in one.o", "holds the copy from one.o"}},
		{"cxx-mixed/avx-loses", "scale(double)", "unit.cpp", 2,
			[]string{"from one.o, which is safe", "two.o was built with -mavx2"}},
	} {
		t.Run(c.built+" "+c.name, func(t *testing.T) {
			paths := []string{"one.o", "two.o"}
			if _, err := os.Stat(testutil.Path(c.built, "linked")); err == nil {
				paths = append(paths, "linked")
			}
			f := nativeFinding(t, c.built, c.name, paths...)
			for _, want := range append(c.want, "\nfix: ") {
				if !strings.Contains(f.Message, want) {
					t.Errorf("no %q in:\n%s", want, f.Message)
				}
			}
			if want := (detect.Location{File: c.file, Line: c.line}); f.Location == nil || *f.Location != want {
				t.Errorf("at %v, want %v", f.Location, want)
			}
		})
	}
}

func TestTheBinaryAndNotTheOrderSaysWhichCopyIsKept(t *testing.T) {
	f := nativeFinding(t, "cxx-mixed/table-size", "slots", "linked", "two.o", "one.o")
	for _, c := range f.Copies {
		if want := map[string]uint64{"one.o": 16, "two.o": 256}[c.Object]; c.Size != want ||
			c.Kept != (c.Object == "one.o") {
			t.Errorf("got %+v", c)
		}
	}
	if alone := nativeFinding(t, "cxx-mixed/table-size", "slots", "one.o", "two.o"); len(f.Copies) != 2 ||
		alone.Fingerprint != f.Fingerprint ||
		slices.ContainsFunc(alone.Copies, func(c detect.Copy) bool { return c.Kept }) {
		t.Errorf("got %+v, and without the binary %+v", f, alone)
	}
}

func blindRules(report *detect.Report, reason string) (rules []string) {
	for _, blind := range report.Coverage.Blind {
		if strings.Contains(blind.Reason, reason) {
			rules = append(rules, blind.Rule)
		}
	}
	return rules
}

var debugRules = []string{"declaration-mismatch", "definition-mismatch", "type-layout-mismatch"}

func TestRulesSayThatTheyAreBlindWithoutDebugInformation(t *testing.T) {
	report := scanNative(t, testutil.Path("cxx-bare", "extra-virtual"), "one.o", "two.o")
	if got := blindRules(report, "no debug information"); !slices.Equal(got, debugRules) || len(report.Findings) != 1 {
		t.Errorf("blind: %v, findings: %q", got, verdicts(report))
	}
}

func TestEveryRuleIsBlindToABinaryAlone(t *testing.T) {
	if got := blindRules(scanNative(t, testutil.Path("cxx-mixed", "debug-field"), "linked"),
		"needs the objects"); len(got) != 6 {
		t.Errorf("got %v", got)
	}
}

func TestASplitFileFromAnotherBuildIsNotRead(t *testing.T) {
	folder := nativeCase(t, testutil.Path("cxx-split", "debug-field"))
	if err := os.Rename(filepath.Join(folder, "two.dwo"), filepath.Join(folder, "one.dwo")); err != nil {
		t.Fatal(err)
	}
	report := scanNative(t, folder, "one.o", "two.o")
	said := fmt.Sprint(report.Coverage.Skipped)
	if !strings.Contains(said, "one.dwo it is from another build") || !strings.Contains(said, "two.dwo no such file") ||
		len(report.Findings)+len(report.Problems) != 0 {
		t.Errorf("skipped: %s, problems: %q, findings: %q", said, report.Problems, verdicts(report))
	}
}

func TestDamagedDebugInformationIsAProblemThatNamesTheFile(t *testing.T) {
	folder, file := nativeCase(t, testutil.Path("cxx-mixed", "debug-field")),
		testutil.File(t, "cxx-mixed", "debug-field", "two.o")
	file.Contents(file.SectionNamed(".debug_info"))[3] = 0x7f
	if err := os.WriteFile(filepath.Join(folder, "two.o"), file.Data, 0o600); err != nil {
		t.Fatal(err)
	}
	if report := scanNative(t, folder, "one.o", "two.o"); len(report.Problems) != 1 ||
		!strings.HasPrefix(report.Problems[0], "two.o: damaged") ||
		!strings.Contains(report.Problems[0], "debug information") {
		t.Errorf("got %q", report.Problems)
	}
}

// Without the sources, namesakes are told apart by Clang's digests, and a header by two paths is left alone.
func TestDefinitionsWithoutTheSources(t *testing.T) {
	for built, want := range map[string]int{"cxx-macos/namesake-headers": 1, "cxx-mixed/legal-two-paths": 0,
		"cxx-mixed/twin-classes": 1} {
		if got := verdicts(scanNative(t, testutil.Path(built), "one.o", "two.o")); len(got) != want {
			t.Errorf("%s: got %q", built, got)
		}
	}
}
