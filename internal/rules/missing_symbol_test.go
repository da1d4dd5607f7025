package rules

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/finding"
	"linkonce/internal/run"
	"linkonce/internal/testutil"
)

func TestWhoElseCouldGiveAName(t *testing.T) {
	s := testutil.Enter(t)
	s.NeedLinuxCompilers()
	build := func(output, source, flags string) {
		s.Write("source.c", source)
		s.Run("gcc -fPIC source.c -Wl,--no-as-needed,--allow-shlib-undefined,-rpath,$ORIGIN -L. -o",
			strings.Fields(output+" "+flags)...)
	}
	const main = "int main(void) { return 0; }"
	build("libgone.so", "int gone;", "-shared")
	build("libneedy.so", "int shop_total(void); int needy(void) { return shop_total(); }", "-shared")
	build("libgiver.so", "int shop_total(void) { return 0; }", "-shared")
	build("underlinked", main, "-lneedy")
	build("partial", main, "-lneedy -lgone")
	build("host", "int shop_total(void) { return 0; }"+main, "")
	build("open-host", "int shop_total(void) { return 0; }"+main, "-rdynamic")
	build("other-host", main, "")
	s.Must(os.Remove("libgone.so"))
	for _, c := range []struct{ executable, plugins, want string }{
		{"underlinked", "", "error link libneedy.so against the library"},
		{"partial", "", ""},
		{"host", "libneedy.so", "error -rdynamic"},
		{"open-host", "libneedy.so", ""},
		{"other-host", "libneedy.so", "warning may be meant for another host"},
		{"other-host", "libgiver.so libneedy.so", ""},
		{"libneedy.so", "", ""},
	} {
		options := run.Options{Paths: []string{c.executable}, Plugins: strings.Fields(c.plugins)}
		found := findingsOf(t, missingSymbol, options)
		level, says, _ := strings.Cut(c.want, " ")
		if len(found) != min(len(level), 1) ||
			level != "" && (string(found[0].Level) != level || !strings.Contains(found[0].Message, says)) {
			t.Errorf("%s with %q: want %q, got %+v", c.executable, c.plugins, c.want, found)
		}
	}
}

func TestARuntimeThatIsTooOld(t *testing.T) {
	s := testutil.Enter(t)
	s.NeedLinuxCompilers()
	s.Write("math.c", "int newer(void) { return 0; }")
	s.Write("main.c", "int newer(void); int main(void) { return newer(); }")
	library := func(path, version string) {
		s.Write("versions", version+" { global: *; };")
		s.Write(path, "")
		s.Run("gcc -shared -fPIC math.c -Wl,-soname,libm.so.6,--version-script=versions -o " + path)
	}
	library("new/libm.so.6", "GLIBC_9.9")
	library("root/usr/lib/libm.so.6", "GLIBC_2.2.5")
	s.Run("gcc main.c new/libm.so.6 -o app")
	for sysroot, want := range map[string]finding.Level{"": finding.Warning, "root": finding.Error} {
		found := findingsOf(t, missingSymbol, run.Options{Paths: []string{"app"}, Sysroot: sysroot})
		if len(found) != 1 || found[0].Level != want || !slices.Contains(found[0].Names, "GLIBC_9.9") {
			t.Errorf("with the sysroot %q, want one %s: %+v", sysroot, want, found)
		}
	}
}

// LINKONCE_PROGRAMS has patterns for other programs than these few, such as all of a system.
func TestMissingNamesAreThoseOfLdd(t *testing.T) {
	s := testutil.Enter(t)
	s.BuildProgram(testutil.Path("..", "src", "programs", "removed.sh"), "gcc-O0", "")
	paths := []string{"./app", "/bin/sh"}
	for pattern := range strings.FieldsSeq(os.Getenv("LINKONCE_PROGRAMS")) {
		more, _ := filepath.Glob(pattern)
		paths = append(paths, more...)
	}
	complaint := regexp.MustCompile("undefined symbol: ([^\\s,]+)|: version `([^']+)' not found")
	var programs, faulty, names int
	for _, path := range paths {
		if info, err := os.Lstat(path); path != "/bin/sh" && (err != nil || !info.Mode().IsRegular()) {
			continue
		}
		printed, err := exec.CommandContext(t.Context(), "ldd", "-r", path).CombinedOutput()
		if err != nil || strings.Contains(string(printed), "=> not found") {
			continue
		}
		var got, want []string
		for _, m := range complaint.FindAllStringSubmatch(string(printed), -1) {
			want = append(want, m[1]+m[2])
		}
		report, err := run.With(t.Context(), run.Options{Paths: []string{path}}, func(r *run.Run) *finding.Report {
			return r.Check([]*run.Rule{missingSymbol})
		})
		if s.Must(err); len(report.Coverage.Programs) == 0 {
			continue
		}
		for _, f := range report.Findings {
			got = append(got, f.Names...)
		}
		slices.Sort(got)
		slices.Sort(want)
		if got, want = slices.Compact(got), slices.Compact(want); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, and ldd has %q", path, got, want)
		}
		programs, faulty, names = programs+1, faulty+min(len(want), 1), names+len(want)
	}
	if t.Logf("%d programs, of which %d miss %d names or versions", programs, faulty, names); faulty == 0 {
		t.Error("ldd found nothing missing")
	}
}
