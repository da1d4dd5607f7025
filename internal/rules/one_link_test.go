package rules

import (
	"os/exec"
	"strings"
	"testing"

	"linkonce/internal/finding"
	"linkonce/internal/run"
	"linkonce/internal/testutil"
)

// wantOne requires a finding with a level and a text, as in "warning never loaded", or none for "".
func wantOne(t *testing.T, rule *run.Rule, paths, want string) finding.Finding {
	t.Helper()
	found := findingsOf(t, rule, run.Options{Paths: strings.Fields(paths)})
	level, says, _ := strings.Cut(want, " ")
	if len(found) != min(len(level), 1) ||
		level != "" && (string(found[0].Level) != level || !strings.Contains(found[0].Message, says)) {
		t.Fatalf("want %q, got %+v", want, found)
	}
	return append(found, finding.Finding{})[0]
}

func runs(program string) bool { return exec.Command(program).Run() == nil }

func TestACallThatLeadsToAVariable(t *testing.T) {
	for _, compiler := range []string{
		"gcc -O0", "gcc -O2 -fno-plt", "clang-19 -O2 -fno-pic", "clang-19 -O2 -target aarch64-linux-gnu",
		"clang-19 -target x86_64-apple-macos15", "clang-19 -O2 -target arm64-apple-macos15",
	} {
		t.Run(compiler, func(t *testing.T) {
			s := testutil.Enter(t)
			compile := func(name, source string) {
				s.Write(name+".c", source)
				s.Run(compiler, "-c", name+".c")
			}
			compile("caller", "int send(int); int greet(void) { return send(1); }")
			compile("through", "extern int (*send)(int); int greet(void) { return send(1); }")
			compile("variable", "int (*send)(int);")
			compile("private", "static int send; int next(void) { return send++; }")
			wantOne(t, declarationMismatch, "caller.o variable.o",
				"error called as a function in caller.o, as by greet")
			wantOne(t, declarationMismatch, "through.o variable.o", "")
			wantOne(t, declarationMismatch, "caller.o private.o", "")
			if !strings.Contains(compiler, "apple") { // a linker script can place such a section among the code
				compile("assembly", `__asm__(".section .fast, \"aw\"\n.globl send\nsend: ret");`)
				wantOne(t, declarationMismatch, "caller.o assembly.o", "")
			}
		})
	}
}

func TestAnOverrideThatIsNeverLoaded(t *testing.T) {
	for linker, tools := range staticToolchains() {
		t.Run(linker, func(t *testing.T) {
			s := testutil.Enter(t)
			compile := func(name, source string) {
				s.Write(name, source)
				s.Run(tools.compile, "-g", "-c", name)
			}
			compile("main.c", "__attribute__((weak)) int rate(void) { return 8; }\n"+
				"int main(void) { return rate() != 72; }")
			compile("board.c", "int rate(void) { return 72; }")
			compile("alike.c", "int rate(void) { return 8; }")
			compile("client.cpp", "inline int size() { return 1; } int client() { return size(); }")
			compile("other.cpp", "int size() { return 2; }")
			s.Run(tools.archive + " libboard.a board.o")
			s.Run(tools.archive + " libalike.a alike.o other.o")

			tools.relink(s, []string{"main.o", "client.o", "libalike.a"})
			wantOne(t, ignoredOverride, "app main.o client.o libalike.a", "")
			tools.relink(s, []string{"main.o", "libboard.a"})
			f := wantOne(t, ignoredOverride, "app main.o libboard.a", "warning libboard.a(board.o) overrides rate")
			wantOne(t, shadowedSymbol, "app main.o libboard.a", "")
			s.Run("llvm-strip-19 app")
			wantOne(t, ignoredOverride, "app main.o libboard.a", "warning overrides rate")

			_, whole, _ := strings.Cut(f.Text.Fixes[1], "with ")
			onLinux := !strings.Contains(linker, "ld64")
			if !onLinux { // the linker is run without a compiler's driver
				whole = strings.ReplaceAll(strings.TrimPrefix(whole, "-Wl,"), ",", " ")
			}
			for _, fixed := range []string{"board.o libboard.a", whole} {
				s.Run(tools.link + " -o app main.o " + fixed)
				if onLinux && !runs("./app") {
					t.Errorf("%s does not mend the program", fixed)
				}
			}
			wantOne(t, ignoredOverride, "app main.o libboard.a", "")
			s.Run("llvm-strip-19 app")
			wantOne(t, ignoredOverride, "app main.o libboard.a", "")
		})
	}
}

func TestASingletonInEachFile(t *testing.T) {
	const holder, held = "struct Holder { int level; };", "{ static Holder it; return it; }"
	const byType, byFunction = "warning its type has no linkage", "warning the function that holds it is static"
	for _, c := range []struct{ name, compilers, header, want string }{
		{"an unnamed type", "g++", "namespace {" + holder +
			"} inline int &get() { static Holder it; return it.level; }\n" +
			"#define LEVEL get()", byType},
		{"a named type", "g++", "namespace a {" + holder +
			"} inline int &get() { static a::Holder it; return it.level; }\n" +
			"#define LEVEL get()", ""},
		{"a static function", "g++ clang++-19", holder + "static Holder &get() " + held, byFunction},
		{"an unnamed namespace", "g++ clang++-19", holder + "namespace { Holder &get() " + held + "}", byFunction},
		{"an inline function", "g++ clang++-19", holder + "inline Holder &get() " + held, ""},
		{"a pointer", "g++", holder + "static Holder *get() { static Holder *it = new Holder{}; return it; }\n" +
			"#define LEVEL get()->level", byFunction},
		{"C", "gcc clang-19", holder + "static struct Holder *get(void) { static struct Holder it; return &it; }\n" +
			"#define LEVEL get()->level", byFunction},
		{"a counter for each file", "g++ gcc", "static int next(void) { static int n; return n++; }\n" +
			"static int level;\n#define LEVEL (next(), &level)[0]", "silent"},
		{"a buffer for each file", "g++ gcc", "static char *text(void) { static char it[8]; return it; }\n" +
			"#define LEVEL text()[0]", "silent"},
	} {
		for compiler := range strings.FieldsSeq(c.compilers) {
			for _, level := range []string{"-O0", "-O2"} {
				if strings.HasPrefix(compiler, "clang") && level == "-O2" && c.want != "" {
					continue // it describes nothing of a function that it has inlined everywhere
				}
				t.Run(c.name+"/"+compiler+level, func(t *testing.T) {
					s := testutil.Enter(t)
					s.NeedLinuxCompilers()
					s.Write("it.h", c.header+"\n#ifndef LEVEL\n#define LEVEL get().level\n#endif\n")
					s.Write("one.c", "#include \"it.h\"\nint raise_level(void) { return ++LEVEL; }")
					s.Write("two.c", "#include \"it.h\"\nint raise_level(void);\n"+
						"int main(void) { ++LEVEL; return raise_level() != 2; }")
					s.Run(compiler + " -w -g " + level + " -c one.c two.c")
					s.Run(compiler + " one.o two.o -o app")
					if level == "-O2" && runs("./app") != (c.want == "") {
						t.Error("the program does not behave as the case says")
					}
					wantOne(t, duplicateState, "app one.o two.o", strings.TrimPrefix(c.want, "silent"))
				})
			}
		}
	}
}
