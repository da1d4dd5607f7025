package rules

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/run"
	"linkonce/internal/testutil"
)

func enterLinux(t *testing.T) testutil.Scratch {
	if runtime.GOOS != "linux" {
		t.Skip("the programs are built for Linux")
	}
	return testutil.Enter(t)
}

func overrunNames(t *testing.T, paths ...string) (names []string) {
	report := scanForOverruns(t, ".", paths...)
	if len(report.Coverage.Blind) > 0 {
		t.Errorf("not all was followed: %+v", report.Coverage.Blind)
	}
	for _, f := range report.Findings {
		names = append(names, f.Name)
	}
	return slices.Sorted(slices.Values(names))
}

func TestOverrunsDoNotDependOnTheSizeOrOrderOfALink(t *testing.T) {
	want := expectedOverruns(t, "gcc-O0-static")
	source := testutil.Path("..", "src", "overrun")
	for _, compiler := range []string{"g++ -O0", "clang++-19 -O0 -stdlib=libc++", "clang++-19 -O2"} {
		t.Run(compiler, func(t *testing.T) {
			s := enterLinux(t)
			s.Write("other.cpp", `void other() { asm(".skip 1200000, 0"); }`)
			compile := compiler + " -w -std=c++17 -fsized-deallocation -DHOSTED -c"
			s.Run(compile, source+"/library.cpp", "-DLARGE", "-O2")
			s.Run(compile, "-g", source+"/client.cpp", "other.cpp")
			s.Run("ar rcs crt.a client.o")
			for _, order := range []string{"client.o library.o other.o", "other.o library.o crt.a"} {
				s.Run(compiler + " -o app " + order)
				if got := overrunNames(t, strings.Fields("app "+order)...); !slices.Equal(got, want) {
					t.Errorf("%s: missed %q, and did not expect %q", order, without(want, got), without(got, want))
				}
			}
		})
	}
}

const recursiveParser = `struct parser { long depth, last[24]; };
void list(struct parser *);
void value(struct parser *p) { p->last[23] = 0; if (p->depth--) list(p); }
void list(struct parser *p) { value(p); }
`

// Whichever of two functions that call each other is met first, the other is known in full afterwards.
func TestRecursionHidesNoOverrunInAnyOrder(t *testing.T) {
	s := enterLinux(t)
	s.Write("parser.c", recursiveParser)
	s.Write("enough.c", "void *malloc(unsigned long), value(void *);\nvoid enough(void) { value(malloc(200)); }")
	s.Write("small.c", "void *malloc(unsigned long), list(void *);\nint main(void) { list(malloc(8)); }")
	s.Run("gcc -c parser.c enough.c small.c")
	for _, order := range []string{"enough.o small.o", "small.o enough.o"} {
		s.Run("gcc -o app parser.o " + order)
		if got := overrunNames(t, "app"); !slices.Equal(got, []string{"list"}) {
			t.Errorf("%s: got %q", order, got)
		}
	}
}

func TestAnOverrunIsFoundAtTheEndOfALongChainOfCalls(t *testing.T) {
	const calls = 300
	s := enterLinux(t)
	source := "void *malloc(unsigned long);\nvoid f0(long *p) { p[9] = 0; }\n"
	for i := range calls {
		source += fmt.Sprintf("void f%d(long *p) { f%d(p); }\n", i+1, i)
	}
	s.Write("chain.c", source+fmt.Sprintf("int main(void) { f%d(malloc(8)); }", calls))
	s.Run("gcc chain.c -o app")
	if got := overrunNames(t, "app"); len(got) != 1 {
		t.Errorf("got %q", got)
	}
}

// The write is in the standard library, so it shows only where the link is followed with its program.
func TestALinkIsFollowedAsFarAmongManyProgramsAsBesideOne(t *testing.T) {
	s := enterLinux(t)
	s.Write("make.cpp", "void init(char *); char *make() { char *p = new char[16]; init(p); return p; }")
	s.Write("init.cpp", "#include <locale>\nvoid init(char *p) { new (p + 32) std::locale; }")
	s.Write("main.cpp", "char *make(); int main() { make(); }")
	s.Write("idle.cpp", "int main() {}")
	s.Run("mkdir shared static")
	s.Run("g++ -O1 -fPIC -c make.cpp init.cpp main.cpp idle.cpp")
	s.Run("g++ -shared -o shared/libparts.so make.o init.o")
	s.Run("g++ -o shared/app main.o -Lshared -lparts -Wl,-rpath,$ORIGIN")
	s.Run("g++ -o static/app main.o make.o init.o")
	s.Run("g++ -o idle idle.o")
	for _, count := range []int{0, 20} {
		for i := range count {
			s.Run(fmt.Sprint("cp idle shared/test", i))
			s.Run(fmt.Sprint("cp idle static/test", i))
		}
		for _, paths := range []string{"shared", "static main.o make.o init.o"} {
			report, err := run.Scan(t.Context(), run.Options{Paths: strings.Fields(paths)}, []*run.Rule{objectOverrun})
			if err != nil || len(report.Findings) != 1 || report.Findings[0].Name != "init(char*)" {
				t.Errorf("%s with %d more programs: got %v, %v", paths, count, report.Findings, err)
			}
		}
	}
}

func TestAFunctionWithThousandsOfVariablesIsFollowed(t *testing.T) {
	s := enterLinux(t)
	var source strings.Builder
	source.WriteString("void *malloc(unsigned long);\nvoid fill(long *p) { p[4] = 0; }\nint main(void) {\n")
	for i := range 5000 {
		fmt.Fprintf(&source, "long v%d = (long)&main;\n", i)
	}
	s.Write("main.c", source.String()+"long *p = malloc(16); fill(p); }\n")
	s.Run("gcc -O0 -o app main.c")
	if got := overrunNames(t, "app"); !slices.Equal(got, []string{"fill"}) {
		t.Errorf("got %q", got)
	}
}
