package detect_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"linkonce/detect"
	"linkonce/internal/arch/target"
	"linkonce/internal/testutil"
)

// programBuilds has the toolchains that fixtures/src/programs/kit knows, with their formats.
var programBuilds = []struct{ name, format string }{
	{"gcc-O0", "elf"}, {"gcc-O2", "elf"}, {"gcc-fixed", "elf"}, {"clang-O0", "elf"}, {"clang-O2", "elf"},
	{"libcxx", "elf"}, {"macos-arm64", "macho"}, {"macos-x86", "macho"},
}

const linuxBuilds = 6

// programCase is a script that builds ./app, with directives in its comments.
type programCase struct{ path, text string }

func (c programCase) directive(name string) string {
	if m := regexp.MustCompile(`(?m)^# ` + name + `: (.*)`).FindStringSubmatch(c.text); m != nil {
		return m[1]
	}
	return ""
}

// TestPrograms builds each faulty program as it is and with each fix that the finding offers, and scans it. Those for
// Linux are run too, and must fail exactly when there is a warning or an error.
// The cases take turns among the toolchains of each format; LINKONCE_ALL_PROGRAMS=1 gives it all of them.
func TestPrograms(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the programs are built for Linux")
	}
	paths, _ := filepath.Glob(testutil.Path("..", "src", "programs", "*.sh"))
	for turn, path := range paths {
		c := programCase{path, testutil.Scratch{TB: t}.Read(path)}
		for i, build := range programBuilds {
			wanted := strings.Fields(c.directive("builds"))
			named := slices.Contains(wanted, build.name) || c.directive("expect "+build.name) != ""
			due := i == turn%linuxBuilds || i == linuxBuilds+turn%2 || os.Getenv("LINKONCE_ALL_PROGRAMS") != ""
			if !named && (!due || len(wanted) > 0 && !slices.Contains(wanted, build.format)) {
				continue
			}
			expect := c.directive(fmt.Sprintf("expect(?: %s| %s)?", build.name, build.format))
			name := strings.TrimSuffix(filepath.Base(path), ".sh") + "/" + build.name
			t.Run(name, func(t *testing.T) { c.check(t, build.name, "", expect) })
			for fix := range strings.FieldsSeq(c.directive("fixes")) {
				if expect != "" {
					t.Run(name+"/"+fix, func(t *testing.T) { c.check(t, build.name, fix, "") })
				}
			}
		}
	}
}

// TestCommittedPrograms needs no tool. Each folder is named for its case and its toolchain.
func TestCommittedPrograms(t *testing.T) {
	for folder, expect := range map[string]string{
		"static-twice-gcc-O2":      "error double-initialization 2 variables are constructed and destroyed",
		"static-twice-macos-arm64": "warning duplicate-state 2 variables of libpool.a",
		"uncaught-macos-x86":       "warning duplicate-typeinfo the class ParseError",
		"removed-macos-arm64":      "error missing-symbol codec_reset(bool)",
		"older-version-gcc-O2":     "error missing-symbol has it in the version CODEC_1",
		"size-clang-O2":            "error interposed-symbol weights has 256 bytes",
	} {
		t.Run(folder, func(t *testing.T) {
			testutil.Enter(t, "programs/"+folder)
			expectOfApp(t, detect.Options{Paths: []string{"app"}}, expect)
		})
	}
}

func (c programCase) check(t *testing.T, build, fix, expect string) {
	testutil.Enter(t).BuildProgram(c.path, build, fix)
	faulty := expect != "" && !strings.HasPrefix(expect, "note")
	if !strings.HasPrefix(build, "macos") && (exec.Command("./app").Run() != nil) != faulty {
		t.Errorf("the program does not behave as the case says: faulty is %v", faulty)
	}
	options := detect.Options{Paths: []string{"app"}}
	if plugin, ok := strings.CutPrefix(c.directive("scan"), "--plugin "); ok {
		options.Plugins = []string{plugin}
	}
	if skipped := expectOfApp(t, options, expect).Coverage.Skipped; len(skipped) > 0 {
		t.Error(skipped)
	}
}

// expectOfApp requires no finding, or just one with the level, rule and text in expect.
func expectOfApp(t *testing.T, options detect.Options, expect string) *detect.Report {
	report, err := detect.Scan(t.Context(), options)
	if err != nil || len(report.Problems) > 0 {
		t.Fatal(err, report)
	}
	want := strings.SplitN(expect+"  ", " ", 3)
	var got []string
	for _, f := range report.Findings {
		got = append(got, fmt.Sprintf("%s %s %s", f.Level, f.Rule, f.Message))
		if f.Binary != "app" || len(f.Copies) < 2 || f.Copies[0].Image == f.Copies[1].Image {
			t.Errorf("the finding is about %s, with the copies %+v", f.Binary, f.Copies)
		}
	}
	matches := len(got) == 1 && strings.HasPrefix(got[0], want[0]+" "+want[1]) &&
		strings.Contains(got[0], strings.TrimSpace(want[2]))
	if t.Log(strings.Join(got, "\n")); expect == "" && len(got) > 0 || expect != "" && !matches {
		t.Errorf("want only %q", expect)
	}
	return report
}

// TestProgramsOfOtherProcessors is TestPrograms with cross compilers and an emulator. A finding may be missing only
// if its rule says that it lacks a decoder. The cases take turns; LINKONCE_ALL_PROGRAMS=1 gives each all processors.
func TestProgramsOfOtherProcessors(t *testing.T) {
	paths, _ := filepath.Glob(testutil.Path("..", "src", "programs", "*.sh"))
	for turn, path := range paths {
		c := programCase{path, testutil.Scratch{TB: t}.Read(path)}
		for i, processor := range [][2]string{
			{"arm-linux-gnueabihf", "qemu-arm"}, {"i686-linux-gnu", "qemu-i386"}, {"riscv64-linux-gnu", "qemu-riscv64"},
		} {
			builds := c.directive("builds")
			if i != turn%3 && os.Getenv("LINKONCE_ALL_PROGRAMS") == "" || builds != "" && builds != "elf" {
				continue
			}
			t.Run(strings.TrimSuffix(filepath.Base(path), ".sh")+"/"+processor[0], func(t *testing.T) {
				expect := c.directive("expect(?: elf)?")
				c.checkEmulated(t, processor[0], processor[1], "", expect)
				if fix, _, _ := strings.Cut(c.directive("fixes"), " "); fix != "" && expect != "" {
					c.checkEmulated(t, processor[0], processor[1], fix, "")
				}
			})
		}
	}
}

func (c programCase) checkEmulated(t *testing.T, triple, emulator, fix, expect string) {
	s := testutil.Enter(t)
	s.Run(emulator + " --version")
	s.Run(triple + "-g++ --version")
	s.BuildProgram(c.path, triple, fix)
	options := detect.Options{Paths: []string{"app"}, Sysroot: "/usr/" + triple}
	faulty := expect != "" && !strings.HasPrefix(expect, "note")
	if err := exec.Command(emulator, "-L", options.Sysroot, "./app").Run(); (err != nil) != faulty {
		t.Errorf("with the fix %q, faulty is %v, and the program ends with %v", fix, faulty, err)
	}
	if plugin, ok := strings.CutPrefix(c.directive("scan"), "--plugin "); ok {
		options.Plugins = []string{plugin}
	}
	report, err := detect.Scan(t.Context(), options)
	s.Must(err)
	_, rule, _ := strings.Cut(expect, " ")
	rule, _, _ = strings.Cut(rule, " ")
	if slices.Contains(blindRules(report, target.NoDecoder), rule) &&
		!slices.ContainsFunc(report.Findings, func(f detect.Finding) bool { return f.Rule == rule }) {
		t.Log("it needs a decoder")
		return
	}
	if skipped := expectOfApp(t, options, expect).Coverage.Skipped; len(skipped) > 0 {
		t.Error(skipped)
	}
}

func TestACrossBuiltProgramAsksForItsSysroot(t *testing.T) {
	s := testutil.Enter(t)
	s.Run("riscv64-linux-gnu-gcc --version")
	s.Write("main.c", "int main(void) { return 0; }")
	s.Run("riscv64-linux-gnu-gcc main.c -o app -Wl,-rpath,/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu")
	report, err := detect.Scan(t.Context(), detect.Options{Paths: []string{"app"}})
	s.Must(err)
	if got := fmt.Sprint(report.Coverage.Skipped, report.Problems); strings.Contains(got, "another architecture") {
		t.Error(got)
	}
}
