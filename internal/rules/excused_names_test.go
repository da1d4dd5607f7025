package rules

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/run"
	"linkonce/internal/testutil"
)

// wantExcuses scans, and requires that each of some excuses was used.
func wantExcuses(t *testing.T, options run.Options, want ...string) {
	t.Helper()
	got, err := run.With(t.Context(), options, func(r *run.Run) *[]string {
		var names []string
		for _, s := range slices.Concat(r.Subjects, r.Programs) {
			for _, applied := range Excused(s) {
				names = append(names, applied.Excuse.Name)
			}
		}
		return &names
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range want {
		if !slices.Contains(*got, name) {
			t.Errorf("%s is not among the excuses %q", name, slices.Compact(*got))
		}
	}
}

// excuseCases has, by excuse, a test in which it applies.
func excuseCases(t *testing.T) map[string]func(*testing.T) {
	cases := map[string]func(*testing.T){}
	addSwiftCases(cases)
	scripts, _ := filepath.Glob(testutil.Path("..", "src", "programs", "*.sh"))
	directive := regexp.MustCompile(`(?m)^# excuses ?(.*): (.*)`)
	builds := regexp.MustCompile(`(?m)^# builds: (\w+-\S+|libcxx)`)
	for _, script := range scripts {
		text := testutil.Scratch{TB: t}.Read(script)
		found := directive.FindStringSubmatch(text)
		if found == nil {
			continue
		}
		build := found[1]
		if named := builds.FindStringSubmatch(text); build == "" && named != nil {
			build = named[1]
		}
		for name := range strings.FieldsSeq(found[2]) {
			cases[name] = func(t *testing.T) {
				testutil.Enter(t).BuildProgram(script, cmp.Or(build, "gcc-O0"), "")
				plugins, _ := filepath.Glob("plugins")
				wantExcuses(t, run.Options{Paths: []string{"app"}, Plugins: plugins}, name)
			}
		}
	}
	const library = " libcalls.a=calls,v2/start,v2/level"
	for name, inputs := range map[string]string{
		"named-as-double":   "main libmocks.a=maps,quiet/start" + library,
		"serves-tests":      "main libsupport.a=maps,tests/start" + library,
		"stand-in":          "main maps quiet/start" + library,
		"maybe-one-version": "main libmaps.a=maps,v2/start,v2/level=-O2" + library,
		"unreached":         "direct libnew.a=v2/start,v2/level libmaps.a=maps,v1/start",
		"dropped-default":   "quiet/idle weak libcalls.a=v2/start",
		"toolchain-library": "main libmaps.a=maps,v1/start libgcc.a=calls,v2/start,v2/level,reserved",
	} {
		cases[name] = func(t *testing.T) {
			tools := staticToolchains()["GNU ld"]
			tools.link += " -Wl,--gc-sections"
			tools.build(testutil.Enter(t), "-g", inputs)
			wantExcuses(t, linkedApp, name)
		}
	}
	for _, name := range []string{"load-method", "own-method"} {
		cases[name] = func(t *testing.T) {
			b := objcBuild{testutil.Enter(t, "../src/objc"), "arm64", "ld64.lld-19"}
			b.link("app", b.compile("main", "main.o"), b.compile("Base", "Base.o"),
				b.category("Patch", "first", "1"), b.category("Pay", "digest", "2"))
			wantExcuses(t, run.Options{Paths: []string{"app"}}, name)
		}
	}
	cases["among-system"] = func(t *testing.T) {
		s := testutil.Enter(t)
		s.BuildProgram(testutil.Path("..", "src", "programs", "namesakes.sh"), "gcc-O0", "")
		for library, runtime := range map[string]string{"libsound.so": "libgomp.so.1", "libpicture.so": "libitm.so.1"} {
			s.Move(library, runtime)
			s.Must(os.Symlink(runtime, library))
		}
		wantExcuses(t, run.Options{Paths: []string{"app"}}, "among-system")
	}
	return cases
}
