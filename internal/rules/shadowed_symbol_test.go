package rules

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/finding"
	"linkonce/internal/object"
	"linkonce/internal/run"
	"linkonce/internal/testutil"
)

// staticToolchain builds C into archives, and links those.
type staticToolchain struct {
	compile, archive, link string
	compiled               map[string]string // the contents of objects by their command, since cases share most
}

func staticToolchains() map[string]staticToolchain {
	const clang, archive = "clang-19 -ffreestanding -fno-stack-protector -target ", "llvm-ar-19 rcs --format=darwin"
	apple := " -platform_version macos 15.0 15.0 " + testutil.Path("..", "src", "libSystem.tbd")
	ld64 := cmp.Or(os.Getenv("LINKONCE_LD64"), "ld64")
	compiled := map[string]string{}
	return map[string]staticToolchain{
		"GNU ld":   {"gcc", "ar rcs", "gcc -fuse-ld=bfd", compiled},
		"lld":      {"clang-19", "ar rcs", "clang-19 -fuse-ld=lld", compiled},
		"ld64.lld": {clang + "x86_64-apple-macos15", archive, "ld64.lld-19 -arch x86_64" + apple, compiled},
		"ld64":     {clang + "arm64-apple-macos15", archive, ld64 + " -arch arm64" + apple, compiled},
	}
}

// build makes "app" of inputs such as "main", "libx.a=a,b" and "libx.a=a,b=-O2", from fixtures/src/archives.
func (tools staticToolchain) build(s testutil.Scratch, flags, inputs string) (listed []string) {
	s.Helper()
	for input := range strings.FieldsSeq(inputs) {
		parts := strings.Split(input, "=")
		if len(parts) == 1 {
			parts = append(parts, input)
		}
		var objects []string
		for name := range strings.SplitSeq(parts[1], ",") {
			made := filepath.Base(name) + ".o"
			if name == input {
				made = "own-" + made
			}
			source := testutil.Path("..", "src", "archives", name+".c")
			command := strings.Join(append([]string{tools.compile, flags}, parts[2:]...), " ")
			if tools.compiled[command+source] == "" {
				s.Run(command, "-c", source, "-o", made)
				tools.compiled[command+source] = s.Read(made)
			}
			s.Write(made, tools.compiled[command+source])
			objects = append(objects, made)
		}
		if strings.HasSuffix(parts[0], ".a") {
			s.Must(os.MkdirAll(filepath.Dir(parts[0]), 0o755))
			s.Run(tools.archive, append(parts[:1:1], objects...)...)
			objects = parts[:1]
		}
		listed = append(listed, objects...)
	}
	tools.relink(s, listed)
	return listed
}

func (tools staticToolchain) relink(s testutil.Scratch, inputs []string) {
	s.Helper()
	s.Run(tools.link+" -o app", inputs...)
	s.Write("app.objects", strings.Join(inputs, "\n"))
}

// findingsOf runs every rule, and returns the findings of one.
func findingsOf(t *testing.T, rule *run.Rule, options run.Options) []finding.Finding {
	t.Helper()
	report, err := run.With(t.Context(), options, func(r *run.Run) *finding.Report { return r.Check(All) })
	if err != nil {
		t.Fatal(err)
	}
	if len(report.Problems) > 0 {
		t.Fatal(report.Problems)
	}
	return slices.DeleteFunc(report.Findings, func(f finding.Finding) bool { return f.Rule != rule.ID })
}

var linkedApp = run.Options{Paths: []string{"app"}, ObjectLists: []string{"app.objects"}}

const twoSDKs = "main libmaps.a=maps,v1/start libcalls.a=calls,v2/start,v2/level"

func TestShadowedSymbols(t *testing.T) {
	const all, described = "-g -O0, -g0 -O2", "-g -O0, -g -O2"
	toolchains := staticToolchains()
	for _, c := range []struct{ name, inputs, builds, want string }{
		{"half of each version", twoSDKs, all, "error pack_start"},
		{"a word inside a name", "main libshimmer.a=maps,v1/start libcalls.a=calls,v2/start,v2/level", "-g",
			"error pack_start"},
		{"named like the C library", "main libm.a=maps,v1/start libgcc.a=calls,v2/start,v2/level", "-g",
			"error pack_start"},
		{"one version in both", "main libmaps.a=maps,v2/start,v2/level libcalls.a=calls,v2/start,v2/level", all, ""},
		{"one version, built twice", "main libmaps.a=maps,v2/start,v2/level=-O0 libcalls.a=calls,v2/start,v2/level=-O2",
			"-g, -g0", "note pack_*"},
		{"two releases of an archive", "direct old/libpack.a=v1/start new/libpack.a=v2/start,v2/level", described,
			"error pack_start"},
		{"old sources in the program", "main maps v1/start libcalls.a=calls,v2/start,v2/level", described,
			"error pack_start"},
		{"all of another version", "main libmaps.a=maps,v1/whole libcalls.a=calls,v2/whole", all, "error pack_level"},
		{"a function for a variable", "main maps variable libcalls.a=calls,v2/start,v2/level", all, "error pack_start"},
		{"a double", "main maps quiet/start libcalls.a=calls,v2/start,v2/level", all, "note pack_start"},
		{"a double in an archive", "main maps libquiet.a=quiet/start libcalls.a=calls,v2/start,v2/level", all,
			"note pack_start"},
		{"a double with helpers", "main libmocks.a=maps,quiet/start libcalls.a=calls,v2/start,v2/level", all,
			"note pack_start"},
		{"a double among tests", "main libsupport.a=maps,tests/start libcalls.a=calls,v2/start,v2/level", described,
			"note pack_start"},
		{"a double beside assertions",
			"main libsupport.a=maps,quiet/start,quiet/expect libcalls.a=calls,v2/start,v2/level", all,
			"note pack_start"},
		{"an archive that is not needed", "direct libnew.a=v2/start,v2/level libmaps.a=maps,v1/start", all, ""},
	} {
		for linker, tools := range toolchains {
			if strings.Contains(linker, "lld") && c.inputs != twoSDKs {
				continue
			}
			for flags := range strings.SplitSeq(c.builds, ", ") {
				t.Run(fmt.Sprintf("%s/%s/%s", c.name, linker, flags), func(t *testing.T) {
					tools.build(testutil.Enter(t), flags, c.inputs)
					var got, messages []string
					for _, f := range findingsOf(t, shadowedSymbol, linkedApp) {
						got = append(got, string(f.Level)+" "+f.Name)
						messages = append(messages, f.Message)
					}
					if same, _ := filepath.Match(c.want, strings.Join(got, "/")); !same {
						t.Errorf("got %q, want %q\n%s", got, c.want, strings.Join(messages, "\n"))
					}
				})
			}
		}
	}
}

func TestMembersThatLoseToADynamicLibrary(t *testing.T) {
	for version, want := range map[string]int{"v1": 1, "v2": 0} {
		s := testutil.Enter(t)
		tools := staticToolchains()["GNU ld"]
		tools.build(s, "-g", "main maps libcalls.a=calls,v2/start,v2/level")
		s.Run("gcc -g -O2 -fPIC -shared -o libpack.so", testutil.Path("..", "src", "archives", version, "start.c"))
		tools.link += " -Wl,-rpath,$ORIGIN"
		tools.relink(s, []string{"own-main.o", "own-maps.o", "./libpack.so", "libcalls.a"})
		fails := exec.Command("./app").Run() != nil
		found := findingsOf(t, shadowedSymbol, linkedApp)
		if len(found) != want || fails != (want == 1) || want == 1 && found[0].Level != finding.Error {
			t.Errorf("%s: fails is %t, and the findings are %+v", version, fails, found)
		}
	}
}

// A name that only a later archive asks for comes from that archive with GNU ld, and from the first with the others.
// The copies are alike, so only the model of each linker can tell.
func TestMembersAreThoseThatTheLinkerTraces(t *testing.T) {
	for linker, want := range map[string]string{
		"GNU ld": "libcalls.a", "lld": "libmaps.a", "ld64": "libmaps.a", "ld64.lld": "libmaps.a",
	} {
		t.Run(linker, func(t *testing.T) {
			s := testutil.Enter(t)
			tools := staticToolchains()[linker]
			inputs := tools.build(s, "-O1", "main libmaps.a=maps,v2/start,v2/level libcalls.a=calls,v2/start,v2/level")
			mapFlag := map[bool]string{true: "-Wl,-Map,app.map", false: "-map app.map"}[tools.archive == "ar rcs"]
			s.Run(tools.link+" -o app "+mapFlag, inputs...)
			if !strings.Contains(s.Read("app.map"), want+"(level.o)") {
				t.Fatalf("the linker did not take level.o from %s", want)
			}
			loaded, err := run.With(t.Context(), linkedApp, func(r *run.Run) *string {
				return new(fileNames(slices.DeleteFunc(slices.Clone(r.Subjects[0].Link.Objects),
					func(f *object.File) bool {
						return !strings.Contains(f.Name, "level")
					})))
			})
			if s.Must(err); *loaded != want+"(level.o)" {
				t.Errorf("loaded %s, want it from %s", *loaded, want)
			}
		})
	}
}

// The command in the advice is run as it is printed. Only the ELF programs can be run too.
func TestPrelinkingMendsMixedVersions(t *testing.T) {
	for _, linker := range []string{"GNU ld", "lld", "ld64"} {
		t.Run(linker, func(t *testing.T) {
			s := testutil.Enter(t)
			tools := staticToolchains()[linker]
			inputs := tools.build(s, "-g", twoSDKs)
			runs := func() bool { return exec.Command("./app").Run() == nil }
			found := findingsOf(t, shadowedSymbol, linkedApp)
			if len(found) != 1 || runs() {
				t.Fatalf("the program is not faulty: %v", found)
			}
			_, command, _ := strings.Cut(found[0].Text.Fixes[1], "after: ")
			s.Write("API", "calls\n")
			if linker == "ld64" {
				s.Write("API", "_calls\n")
				command = strings.Fields(tools.link)[0] + strings.TrimPrefix(command, "ld")
			}
			s.Run("sh -c", command)
			tools.relink(s, append(inputs[:2], "private.o"))
			if found := findingsOf(t, shadowedSymbol, linkedApp); len(found) > 0 || linker != "ld64" && !runs() {
				t.Errorf("the program is still faulty: %v", found)
			}
		})
	}
}

func TestTwoReleasesAreToldByTheirSymbolsUnderAnyName(t *testing.T) {
	s := testutil.Enter(t)
	s.Write("start.c", "int pack_start(void) { return LEVEL; }\nint pack_end(void) { return LEVEL + 1; }\n")
	s.Write("level.c", "int pack_level(void) { return 2; }\n")
	s.Write("main.c", "int pack_start(void), pack_level(void);\n"+
		"int main(void) { return pack_start() - pack_level(); }\n")
	s.Run("gcc -O2 -c start.c -DLEVEL=1 -o first.o")
	s.Run("gcc -O2 -c start.c level.c main.c -DLEVEL=2")
	for _, names := range [][2]string{{"libpack-1.a", "libpack-2.a"}, {"libone.a", "libother.a"}} {
		s.Run("ar rcs " + names[0] + " first.o")
		s.Run("ar rcs " + names[1] + " start.o level.o")
		options := run.Options{Paths: []string{"main.o", names[0], names[1]}}
		report, err := run.With(t.Context(), options, func(r *run.Run) *finding.Report { return r.Check(All) })
		if s.Must(err); len(report.Findings) != 1 || report.Findings[0].Level != finding.Error {
			t.Errorf("%s: %+v", names, report.Findings)
		}
	}
}
