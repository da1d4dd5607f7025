package rules

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/cxx/excuse"
	"linkonce/internal/finding"
	"linkonce/internal/run"
	"linkonce/internal/testutil"
)

// twoBuilds is a source that is compiled twice, the first time with -DONE, and whose copies differ harmlessly.
type twoBuilds struct {
	source   string
	one, two string        // the commands; by default g++
	worst    finding.Level // that may be reported; by default nothing may
}

// either writes the two arms of a conditional on ONE.
func either(one, two string) string { return "\n#ifdef ONE\n" + one + "\n#else\n" + two + "\n#endif\n" }

const (
	inC     = "gcc -xc"
	keepF   = "\nauto NAME = f;"
	sharedS = "\nint use(struct S *);" + "\n#ifdef ONE\nint use(struct S *s) { return !s; }\n#else\n" +
		"int call(struct S *s) { return use(s); }\n#endif\n"
)

var pairCases = map[*excuse.Excuse]twoBuilds{
	excuse.PrivateType: {source: "template <class T> struct Box { T value; };\nstatic auto make() { struct Local {" +
		either("int a;", "long a;") + "}; return Box<Local>{}; }\nint NAME() { return make().value.a; }",
		one: "clang++-19", two: "clang++-19"},
	excuse.OtherArguments: {source: "template <auto V> struct Box { decltype(V) value; };" +
		either("Box<1> one;", "Box<1L> two;")},
	excuse.Specialized: {source: "template <int N> struct Pixel;\n" +
		"#define PIXEL(n, ...) template <> struct Pixel<n> { char __VA_ARGS__; };\n" +
		"PIXEL(1, red, blue) PIXEL(2, blue, red)" + either("Pixel<1> one;", "Pixel<2> two;")},
	excuse.Attached: {source: either(`struct [[gnu::abi_tag("v1")]] S { int a; int get() { return a; } };`,
		`struct [[gnu::abi_tag("v2")]] S { long a; int get() { return a; } };`) + "int NAME(S s) { return s.get(); }"},
	excuse.Namesake: {source: either("struct S { int a, b; } one;", "struct S { long a, b; } two;"), one: inC,
		two: inC},
	excuse.SystemStruct: {source: "#include <sys/stat.h>\nint NAME(struct stat *s) { return s->st_size; }",
		one: "g++ -U_GNU_SOURCE -std=c++17", two: "g++"},
	excuse.RenamedMember:   {source: either("struct S { int old; } one;", "struct S { int next; } two;")},
	excuse.AddedEnumerator: {source: either("enum E { A, B } one;", "enum E { A, B, C } two;")},
	excuse.ReservedSpace: {source: either("struct S { int a; int room[3]; };", "struct S { int a, b; int room[2]; };") +
		sharedS, one: inC, two: inC},
	excuse.HiddenTail: {source: either("struct S { int a; long hidden; };", "struct S { int a; };") + sharedS,
		one: inC, two: inC, worst: finding.Note},
	excuse.VoidPointer: {source: either("int *shared;", "extern void *shared; void *get(void) { return shared; }"),
		one: inC, two: inC},
	excuse.Handle: {source: either("struct A { int a; } *shared;",
		"extern struct B *shared; void *get(void) { return shared; }"), one: inC, two: inC},
	excuse.EnumAsInteger: {source: either("enum E { A } shared;",
		"extern unsigned shared; int get(void) { return shared; }"),
		one: inC, two: inC},
	excuse.NoPrototype: {source: either("int f(int a) { return a; }", "int f(); int call(void) { return f(1); }"),
		one: inC, two: "gcc -xc -std=gnu17 -O1"},
	excuse.NoBound: {source: either("int shared[4];", "extern int shared[]; int get(void) { return shared[1]; }"),
		one: inC, two: inC},
	excuse.AddressOnly: {source: either("long shared;", "extern char shared[]; void *get(void) { return shared; }"),
		one: inC, two: inC},

	excuse.Library: {source: "#include <vector>\nvoid NAME(std::vector<int> &v) { v.push_back(1); }", two: "g++ -O1"},
	excuse.Closure: {source: "inline int f(int n) { return [n] { return n; }(); }\ntemplate <class F> struct Job {" +
		either("", "virtual void more() {}") + "virtual void run() {} };\n" +
		"inline void *make() { auto l = [] {}; return new Job<decltype(l)>; }\nauto NAME = make;",
		worst: finding.Error},
	excuse.EmptySlot: {source: "struct S { virtual void f() {} };\nvoid *NAME() { return new S; }",
		two: "g++ -fno-rtti"},
	excuse.StartUp: {source: either("constexpr", "inline") + "int five() { return 5; }\ninline int value = five();\n" +
		"int *NAME = &value;"},
	excuse.OtherSymbol: {source: "struct B { virtual ~B(); };\nstruct S : B {};\nvoid *NAME() { return new S; }",
		two: "clang++-19 -O1"},
	excuse.CompilersText: {source: "inline const char *f() { return __FILE__; }" + keepF,
		two: "g++ -fmacro-prefix-map=unit=other/unit"},
	excuse.OtherOptimization: {source: "inline int g(int n, int by) { return n << by; }\nauto NAME = g;",
		one: "g++ -O2 -mbmi2", two: "g++ -mbmi2 -fno-inline -mno-bmi2 -mbmi"},

	excuse.SystemHeader: {source: either(`#line 5 "/usr/include/one.h"`, `#line 9 "/usr/include/two.h"`) +
		"inline int f() { return 1; }" + keepF},
	excuse.OneHeader: {source: "#line 5 HEADER\ninline int f() { return 1; }" + keepF,
		one: `g++ -DHEADER="here/f.h"`, two: `g++ -DHEADER="there/f.h"`},
	excuse.Pasted: {source: "#define DEFINE(name) inline int name() { return __LINE__ * 2; }" +
		either("DEFINE(f)", "DEFINE(f)") + keepF, worst: finding.Note},
	excuse.AlikeSoFar: {source: either("inline int f(int a) { return a; }", "inline int f(int b) { return b; }") +
		keepF,
		worst: finding.Note},
	excuse.OtherRegisters: {source: "struct S { virtual void g() {} };\nvoid *NAME() { return new S; }\n" +
		"extern int table[4];\ninline int f() { return table[2]; }\nnamespace in { auto NAME = f; }", two: "g++ -fPIC"},
	excuse.CompilersCall: {source: "struct S { ~S(); };\nvoid g()" + either("noexcept;", ";") +
		"inline void f() { S s; g(); }" + keepF},
	excuse.GuessedOverride: {source: "struct B { virtual int width() = 0;" +
		"virtual int area() { return 2 * width(); } virtual ~B() {} };" +
		either("struct A final : B { int a; int width() override { return a; } }; B *one() { return new A; }",
			"struct C final : B { int c; int width() override { return c; } }; B *two() { return new C; }"),
		one: "g++ -O2", two: "g++ -O2"},
	excuse.MovedCall: {source: "void out();\n" +
		either("__attribute__((always_inline, nodebug))", "__attribute__((noinline))") +
		"inline void g() { out(); }\ninline int f() { g(); return 1; }" + keepF,
		one: "clang++-19 -O1", two: "clang++-19 -O1"},
	excuse.CompilerSwitch: {source: "void g(); void h();\ninline void f() {\n" +
		"#if __cplusplus > 201703\ng();\n#else\nh();\n" +
		"#endif\n}" + keepF, one: "g++ -std=c++17", two: "g++ -std=c++20"},
	excuse.LanguageVersion: {source: "struct S { S(); S(const S &); };\ninline S f() { return S(); }" + keepF,
		one: "clang++-19 -std=c++14 -fno-elide-constructors", two: "clang++-19 -std=c++17"},
	excuse.PerFile: {source: either("int skipped = __COUNTER__;", "") + "inline int f() { return __COUNTER__ + 7; }" +
		keepF},
	excuse.Distances: {source: either("#define SPARE 8", "#define SPARE 12") +
		"static int a[SPARE], b[SPARE], c[SPARE];\n" +
		"inline int f(int i) { return ++a[i] + ++b[i] + ++c[i]; }" + keepF,
		one: "aarch64-linux-gnu-g++ -O2", two: "aarch64-linux-gnu-g++ -O2"},
	excuse.Reordered: {source: "#define SET(a, b) __asm__(\"addl $\" #a \", %eax; addl $\" #b \", %eax\")" +
		either("#define BOTH SET(1, 2)", "#define BOTH SET(2, 1)") + "inline void f() { BOTH; }" + keepF,
		one: "g++ -O2", two: "g++ -O2"},
	excuse.Assertion: {source: "[[noreturn]] void give_up(const char *);\nbool valid(int);" +
		either("#define ENSURE(c) ((c) ? (void)0 : give_up(__FILE__))", "#define ENSURE(c)") +
		"inline int f(int n) {\nENSURE(valid(n));\nreturn n;\n}" + keepF, worst: finding.Note},
	excuse.RuntimeOption: {source: "void g();\ninline void f() {\n#ifdef __cpp_exceptions\ng();\n#endif\n}" + keepF,
		two: "g++ -fno-exceptions", worst: finding.Note},
	excuse.Consequence: {source: "struct S {" + either("int a, b;", "int b, a;") +
		"};\ninline int f(S *s) { return s->a; }" +
		keepF, worst: finding.Error},
}

func (c twoBuilds) check(t *testing.T, want *excuse.Excuse) {
	s := testutil.Enter(t)
	s.Write("unit.cpp", c.source+"\n")
	s.Run(cmp.Or(c.one, "g++") + " -g -w -c unit.cpp -DONE -DNAME=first -o one.o")
	s.Run(cmp.Or(c.two, "g++") + " -g -w -c unit.cpp -DNAME=second -o two.o")
	for _, paths := range [][]string{{"one.o", "two.o"}, {"two.o", "one.o"}} {
		options := run.Options{Paths: paths}
		wantExcuses(t, options, want.Name)
		report, err := run.With(t.Context(), options, func(r *run.Run) *finding.Report { return r.Check(All) })
		s.Must(err)
		levels := []finding.Level{"", finding.Note, finding.Warning, finding.Error}
		for _, f := range report.Findings {
			if slices.Index(levels, f.Level) > slices.Index(levels, c.worst) {
				t.Errorf("%s: %s %s: %s", strings.Join(paths, " "), f.Level, f.Rule, f.Message)
			}
		}
	}
}

func TestEachExcuseApplies(t *testing.T) {
	cases := excuseCases(t)
	for by, c := range pairCases {
		cases[by.Name] = func(t *testing.T) { c.check(t, by) }
	}
	for _, each := range excuse.All {
		if cases[each.Name] == nil {
			t.Errorf("%s has no test", each.Name)
			continue
		}
		t.Run(each.Name, cases[each.Name])
	}
}
