package detect_test

import (
	"slices"
	"strings"
	"testing"

	"linkonce/detect"
	"linkonce/internal/testutil"
)

// writeTwoFiles writes a program whose files disagree about a struct, a variable and a function if one gets -DOTHER.
func writeTwoFiles(s testutil.Scratch, extension string) {
	s.Write("point.h", `struct Point {
#ifdef OTHER
  int id; float x;
#else
  float x; int id;
#endif
};
int id_of(struct Point *);
#ifdef OTHER
extern long total;
#else
extern int total;
#endif
`)
	s.Write("one"+extension, `#include "point.h"
__typeof__(total) total;
static int own(struct Point *p) { return p->id; }
int id_of(struct Point *p) { return own(p); }
`)
	s.Write("two"+extension, `#include "point.h"
int main(int n, char **v) { struct Point p; p.id = n - 1; p.x = 1; total = n; return id_of(&p) + total; }
`)
}

func TestABinaryAloneIsComparedWithItself(t *testing.T) {
	const layout, variable = "type-layout-mismatch error Point", "declaration-mismatch error total"
	apart := []string{"objcopy --only-keep-debug app app.debug", "objcopy -S --add-gnu-debuglink=app.debug app"}
	for name, c := range map[string]struct {
		compiler, extension string
		then                []string
		want                []string
	}{
		"GCC":          {"g++", ".cpp", nil, []string{variable, layout}},
		"C":            {"gcc", ".c", nil, []string{variable, layout}},
		"Clang":        {"clang++-19", ".cpp", nil, []string{layout}},
		"a debug file": {"gcc", ".c", apart, []string{variable, layout}},
		"dwz":          {"g++ -include string", ".cpp", []string{"dwz app"}, []string{variable, layout}},
		"GCC's LTO":    {"gcc -flto -O1 -fno-inline -fno-ipa-sra", ".c", nil, []string{layout}},
		"ThinLTO":      {"clang++-19 -flto=thin -fuse-ld=lld", ".cpp", nil, []string{layout}},
	} {
		t.Run(name, func(t *testing.T) {
			s := testutil.Enter(t)
			writeTwoFiles(s, c.extension)
			for other, want := range map[string][]string{"-DOTHER": c.want, "-DSAME": nil} {
				s.Run(c.compiler + " -w -g -c one" + c.extension + " " + other)
				s.Run(c.compiler + " -w -g one.o two" + c.extension + " -o app")
				for _, command := range append(c.then, "rm one.o") {
					s.Run(command)
				}
				report := scanPaths(t, "app")
				got := verdicts(report)
				if slices.ContainsFunc(want, func(each string) bool { return !slices.Contains(got, each) }) ||
					want == nil && got != nil {
					t.Errorf("%s: got %q, want %q", other, got, want)
				}
				for _, f := range report.Findings {
					if !strings.Contains(f.Message, "app(one"+c.extension+")") {
						t.Errorf("no compilation is named in:\n%s", f.Message)
					}
				}
			}
		})
	}
}

func TestStaticFunctionsOfOneNameDoNotJoinCompilations(t *testing.T) {
	s := testutil.Enter(t)
	for name, members := range map[string]string{"one": "int a, b;", "two": "long b, a;"} {
		s.Write(name+".c", "struct S {"+members+"};\nstatic int get(struct S *s) { return s->a; }\n"+
			"int "+name+"(void) { struct S s = {0}; return get(&s); }\n")
	}
	s.Run("gcc -g -fPIC -shared one.c two.c -o libboth.so")
	if got := verdicts(scanPaths(t, "libboth.so")); got != nil {
		t.Error(got)
	}
}

func blindTo(report *detect.Report, words string) bool {
	return slices.ContainsFunc(report.Coverage.Blind, func(b detect.Blind) bool {
		return strings.Contains(b.Reason, words)
	})
}

func TestMergedTypesAreSaid(t *testing.T) {
	s := testutil.Enter(t)
	s.Write("s.h", "struct S { int a; int one(); int two(); };\n")
	s.Write("unit.cpp", "#include \"s.h\"\nint S::NAME() { return a; }\n")
	for flags, merged := range map[string]bool{"-flto": true, "": false} {
		s.Run("clang++-19 -g -fPIC -c unit.cpp -DNAME=one -o one.o " + flags)
		s.Run("clang++-19 -g -fPIC -shared -fuse-ld=lld unit.cpp -DNAME=two one.o -o libs.so " + flags)
		s.Run("rm one.o")
		if report := scanPaths(t, "libs.so"); blindTo(report, "keep one C++ type") != merged {
			t.Errorf("%q: %+v", flags, report.Coverage.Blind)
		}
	}
}

func TestAClassThatOneSideOnlyDeclaresIsCounted(t *testing.T) {
	s := testutil.Enter(t)
	s.Write("s.h", "struct S { S(); virtual void key(); int a; };\n")
	s.Write("owner.cpp", "#include \"s.h\"\nS::S() {}\nvoid S::key() {}\n")
	s.Write("client.cpp", "#include \"s.h\"\nint get(S *s) { return s->a; }\n")
	for compiler, flag := range map[string]string{"g++": "-femit-class-debug-always",
		"clang++-19": "-fstandalone-debug"} {
		for flags, counted := range map[string]bool{"": true, flag: false} {
			s.Run(compiler + " -g -c owner.cpp client.cpp " + flags)
			if report := scanPaths(t, "owner.o", "client.o"); blindTo(report, flag) != counted {
				t.Errorf("%s %s: %+v", compiler, flags, report.Coverage.Blind)
			}
		}
	}
}

func TestASpecializationThatTheClientNeverSaw(t *testing.T) {
	s := testutil.Enter(t)
	s.Write("scale.h", "template <class T> T scale(T n) { return n * 2; }\nint other();\n"+
		"#ifdef SEEN\ntemplate <> long scale(long);\n#endif\n")
	s.Write("scale.cpp", "#include \"scale.h\"\ntemplate <> long scale(long n) { return n * 7 + 1; }\n")
	s.Write("other.cpp", "#include \"scale.h\"\ntemplate int scale(int);\nint other() { return 0; }\n")
	s.Write("main.cpp", "#include \"scale.h\"\n"+
		"int main(int n, char **) { return scale<long>(n) + scale(n) + other(); }\n")
	s.Run("g++ -g -fPIC -c scale.cpp other.cpp")
	s.Run("g++ -shared scale.o other.o -o libdebug.so")
	s.Run("g++ -shared -s scale.cpp other.cpp -fPIC -O2 -o libstripped.so")
	s.Run("ar rcs libscale.a scale.o other.o")
	s.Run("rm scale.o other.o")
	for _, library := range []string{"./libdebug.so", "./libstripped.so", "libscale.a"} {
		for _, flags := range []string{"-O0", "-O2", "-O0 -DSEEN", "-O2 -DSEEN"} {
			s.Run("g++ -g -c main.cpp " + flags)
			s.Run("g++ main.o -o app " + library)
			got := slices.DeleteFunc(verdicts(scanPaths(t, "app", "main.o", library)), func(v string) bool {
				return strings.Contains(v, " note ")
			})
			if seen := strings.HasSuffix(flags, "SEEN"); seen != (len(got) == 0) || len(got) > 1 ||
				!seen && !strings.HasSuffix(got[0], " long scale<long>(long)") {
				t.Errorf("%s %s: %q", library, flags, got)
			}
		}
	}
}

func TestCXXMayIncludeACHeaderInANamespace(t *testing.T) {
	s := testutil.Enter(t)
	s.Write("api.h", "struct Image { int rows; };\nint rows_of(struct Image *, va_list);\n")
	s.Write("api.c", "#include <stdarg.h>\n#include \"api.h\"\n"+
		"int rows_of(struct Image *i, va_list more) { return i->rows; }\n")
	s.Write("client.cpp", "#include <stdarg.h>\nnamespace lib { extern \"C\" {\n#include \"api.h\"\n} }\n"+
		"int get(va_list more) { lib::Image i{}; return lib::rows_of(&i, more); }\n")
	s.Run("gcc -g -O1 -c api.c client.cpp")
	if got := verdicts(scanPaths(t, "api.o", "client.o")); got != nil {
		t.Error(got)
	}
}

func TestAnInstanceThatLTOMadeStrongIsNoSpecialization(t *testing.T) {
	s := testutil.Enter(t)
	s.Write("scale.h", "template <class T> T scale(T n) { return n * 2; }\n")
	s.Write("scale.cpp", "#include \"scale.h\"\ntemplate long scale(long);\n")
	s.Write("main.cpp", "#include \"scale.h\"\nint main(int n, char **) { return scale<long>(n); }\n")
	s.Run("g++ -O2 -fPIC -fno-weak -shared -s scale.cpp -o libscale.so") // which has the same effect
	s.Run("g++ -g main.cpp -Wl,--no-as-needed ./libscale.so -o app")
	if got := verdicts(scanPaths(t, "app", "libscale.so")); got != nil {
		t.Error(got)
	}
}
