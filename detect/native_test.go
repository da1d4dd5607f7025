package detect_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linkonce/detect"
	"linkonce/internal/arch/target"
	"linkonce/internal/testutil"
)

var nativeSources = testutil.Path("..", "src", "cxx")

// nativeCase lays out a built case beside its sources, as a build leaves them.
func nativeCase(t *testing.T, built string) string {
	t.Helper()
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS(built)); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(folder, os.DirFS(filepath.Join(nativeSources, filepath.Base(built)))); err != nil &&
		!os.IsExist(err) {
		t.Fatal(err)
	}
	return folder
}

func scanNative(t *testing.T, folder string, names ...string) *detect.Report {
	t.Helper()
	t.Chdir(folder)
	report, err := detect.Scan(t.Context(), detect.Options{Paths: names, NoDiscover: true, SourceRoot: folder})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func firstSource(t *testing.T, name string) string {
	t.Helper()
	sources, _ := filepath.Glob(filepath.Join(nativeSources, name, "*.c*"))
	text, err := os.ReadFile(sources[0])
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// expectations reads the "// expect:" lines of a case, as "RULE LEVEL NAME".
// A level after a slash, which may be "none", is the one without the binary.
func expectations(t *testing.T, name string, withBinary bool) (want []string) {
	t.Helper()
	for line := range strings.Lines(firstSource(t, name)) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(line), "// expect: "); ok {
			words := strings.SplitN(rest, " ", 3)
			level, alone, _ := strings.Cut(words[1], "/")
			if !withBinary {
				level = cmp.Or(alone, level)
			}
			if level != "none" {
				want = append(want, words[0]+" "+level+" "+words[2])
			}
		}
	}
	slices.Sort(want)
	return want
}

// withoutDebugInfo leaves the findings that need none.
func withoutDebugInfo(want []string) []string {
	return slices.DeleteFunc(want, func(finding string) bool {
		return strings.HasPrefix(finding, "type-layout-") || strings.HasPrefix(finding, "definition-")
	})
}

func verdicts(report *detect.Report) (got []string) {
	for _, f := range report.Findings {
		got = append(got, fmt.Sprintf("%s %s %s", f.Rule, f.Level, f.Name))
	}
	slices.Sort(got)
	return got
}

// lacksOnlyWhatNeedsCode reports whether a scan without a decoder has found what is wanted, perhaps at a lower level,
// but for the findings of rules that say what they could not check.
func lacksOnlyWhatNeedsCode(report *detect.Report, got, want []string) bool {
	unchecked := blindRules(report, target.NoDecoder)
	if len(unchecked) == 0 && !slices.ContainsFunc(report.Findings, func(f detect.Finding) bool {
		return strings.Contains(f.Message, target.NoDecoder)
	}) {
		return false
	}
	unchecked = append(unchecked, blindRules(report, "no prototypes")...)
	for _, each := range want {
		forms := []string{each}
		if strings.HasPrefix(each, "definition-") || strings.HasSuffix(each, "allocated_tail") { // its code proves it
			forms = append(forms, strings.NewReplacer(" error ", " warning ", " warning ", " note ").Replace(each))
		}
		count := len(got)
		got = slices.DeleteFunc(slices.Clone(got), func(found string) bool { return slices.Contains(forms, found) })
		if rule, _, _ := strings.Cut(each, " "); len(got) == count && !slices.Contains(unchecked, rule) {
			return false
		}
	}
	return len(got) == 0
}

// isExpectedGap reports whether a gap is one that compilers leave by default, a stated limit on effort,
// or one that the case asks for.
func isExpectedGap(t *testing.T, name, reason string) bool {
	forPrebuilt := strings.Contains(reason, "no debug information") || strings.Contains(reason, "which was not given")
	return strings.Contains(reason, "only declares") || strings.Contains(reason, "no prototypes") ||
		strings.HasPrefix(reason, "copies of a function") || reason == target.NoDecoder ||
		forPrebuilt && strings.Contains(firstSource(t, name), " -g0")
}

// checkNativeCases wants exactly the expected findings from each built case, with its binary and without.
func checkNativeCases(t *testing.T, root string) {
	built, _ := filepath.Glob(filepath.Join(root, "cxx-*", "*"))
	if len(built) == 0 {
		t.Fatal("no cases in ", root)
	}
	for _, each := range built {
		t.Run(each[len(root)+1:], func(t *testing.T) {
			folder := nativeCase(t, each)
			for _, paths := range [][]string{{"one.o", "two.o"}, {"linked", "one.o", "two.o"}} {
				if _, err := os.Stat(filepath.Join(folder, paths[0])); err != nil {
					continue
				}
				report := scanNative(t, folder, paths...)
				want, bare := expectations(t, filepath.Base(each), len(paths) == 3),
					strings.HasSuffix(filepath.Dir(each), "bare")
				if bare {
					want = withoutDebugInfo(want)
				}
				got := verdicts(report)
				if !slices.Equal(got, want) && !lacksOnlyWhatNeedsCode(report, got, want) {
					t.Errorf("scan %v:\n got %q\nwant %q", paths, got, want)
				}
				unexpected := slices.ContainsFunc(report.Coverage.Blind, func(b detect.Blind) bool {
					return !bare && !isExpectedGap(t, filepath.Base(each), b.Reason)
				})
				if len(report.Problems)+len(report.Coverage.Skipped) > 0 || unexpected {
					t.Errorf("scan %v left something out: %v %+v", paths, report.Problems, report.Coverage)
				}
			}
		})
	}
}

func TestNativeCases(t *testing.T) { checkNativeCases(t, testutil.Path()) }

func TestNativeCasesFromEveryToolchain(t *testing.T) {
	root := os.Getenv("LINKONCE_CXX_CASES")
	if root == "" && os.Getenv("CI") == "" {
		t.Skip("takes a minute: set CI, or LINKONCE_CXX_CASES to a folder from fixtures/build-cxx --all")
	}
	if root == "" {
		for _, tool := range []string{"python3", "g++", "clang-19", "ld.lld-19", "ld.gold"} {
			if _, err := exec.LookPath(tool); err != nil {
				t.Skip("needs ", tool)
			}
		}
		root = t.TempDir()
		if output, err := exec.CommandContext(t.Context(), testutil.Path("..", "build-cxx"), "--all",
			root).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	checkNativeCases(t, root)
}
