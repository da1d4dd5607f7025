package rules

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/finding"
	"linkonce/internal/run"
	"linkonce/internal/testutil"
)

// A prebuiltCase is a library and its client. The library is built with NEW, and has no debug information.
type prebuiltCase struct {
	name, extension         string
	header, library, client string
	want                    string // the rule and the name of the one finding, or "" for none
	flag                    string // for the client
	onlyX86                 bool
}

const changed = "#ifdef NEW\n#define IF(now, before) now\n#else\n#define IF(now, before) before\n#endif\n"

var prebuiltCases = []prebuiltCase{
	{
		name: "a number where a pointer was", extension: "cpp", want: "type-layout-mismatch Cursor",
		header:  "struct Cursor { void seek(int); IF(int at; char *text;, char *text; int at;) };",
		library: "void Cursor::seek(int to) { at = to; }",
		client:  "int main() { Cursor c = {}; c.seek(1); return c.at; }",
	},
	{
		name: "a pointer where numbers were", extension: "cpp", want: "type-layout-mismatch Cursor",
		header:  "struct Cursor { char first(); IF(char *text; int a; int b;, int a; int b; char *text;) };",
		library: "char Cursor::first() { return text[0]; }",
		client:  "int main() { Cursor c = {}; return c.first(); }",
	},
	{
		name: "a member that is built elsewhere", extension: "cpp", want: "type-layout-mismatch Car",
		header: "struct Engine { Engine(); char *name; }; struct Wheel { char *maker; };\n" +
			"struct Car { Car(); long id; IF(Engine e; Wheel w;, Wheel w; Engine e;) };",
		library: "void *last; __attribute__((noinline, weak)) Engine::Engine() { last = this; }\nCar::Car() {}",
		client:  "int main() { Car c; return !c.w.maker; }",
	},
	{
		name: "a member that is never built", extension: "cpp", want: "type-layout-mismatch Bag",
		header:  "#include <vector>\nstruct Bag { Bag(); IF(, long room[3];) std::vector<int> items; };",
		library: "Bag::Bag() {}",
		client:  "int main() { Bag b; return b.items.size(); }",
	},
	{
		name: "a struct of C", extension: "c", want: "type-layout-mismatch span",
		header: "struct span { IF(int a; char *b; int c; char *d;, char *b; int a; char *d; int c;) };\n" +
			"void set(struct span *, int);",
		library: "void set(struct span *s, int n) { s->a = n; s->c = n + 1; }",
		client:  "int main(void) { struct span s; set(&s, 1); return s.a; }",
	},
	{
		name: "reserved members that came into use", extension: "cpp",
		header:  "struct Options { void set(int); long first; IF(int level; int mode;, long reserved1;) };",
		library: "void Options::set(int to) { mode = to; }",
		client:  "int main() { Options o = {}; o.set(1); return o.first; }",
	},
	{
		name: "storage that the library keeps its own class in", extension: "cpp",
		header:  "struct Lock { void take(int); long room[2]; void *more; unsigned long bits; };",
		library: "void Lock::take(int by) { int *own = (int *)this; own[1] = by; own[4] = by; own[7] = by; }",
		client:  "int main() { Lock l = {}; l.take(1); return l.bits; }",
	},
	{
		name: "a method that returns a class", extension: "cpp",
		header: "struct Pair { ~Pair() {} int a; char b; }; struct Large { int a; char b[40]; };\n" +
			"struct Source { Pair pair(); Large large(); char *text; };",
		library: "Pair Source::pair() { return {1, *text}; }\n" +
			"Large Source::large() { Large l; l.a = *text; return l; }",
		client: "int main() { Source s = {}; return s.pair().a + s.large().a; }",
	},
	{
		name: "a block of another size than is freed", extension: "cpp", want: "type-layout-mismatch Document",
		header:  "struct Document { Document(); virtual ~Document(); IF(, long more[3];) long id; };",
		library: "Document::Document() : id(1) {}\nDocument::~Document() {}",
		client:  "void *kept; int main() { kept = new Document; }", onlyX86: true,
	},
	{
		name: "a block for a class that starts with the library's", extension: "cpp",
		header:  "struct Document { Document(); virtual ~Document(); long id; };",
		library: "Document::Document() : id(1) {}\nDocument::~Document() {}",
		client:  "struct Page { Document d; long more[3]; }; void *kept; int main() { kept = new Page; }",
	},
	{
		name: "a virtual function in another slot", extension: "cpp", want: "vtable-mismatch Port",
		flag: "-femit-class-debug-always",
		header: "struct Port { IF(virtual int peek() = 0;,) virtual int get() = 0; virtual int put() = 0; };\n" +
			"Port *open();",
		library: "struct Serial : Port { int peek(); int get(); int put(); };\nPort *open() { return new Serial; }\n" +
			"int Serial::peek() { return 1; } int Serial::get() { return 2; } int Serial::put() { return 3; }",
		client: "int main() { return open()->get(); }",
	},
	{
		name: "another slot, in a class that is only declared", extension: "cpp", want: "vtable-mismatch Port",
		header: "struct Port { Port(); virtual ~Port(); IF(virtual int peek();,) virtual int get(); " +
			"virtual int get(int); };",
		library: "Port::Port() {}\nPort::~Port() {}\nint Port::peek() { return 1; }\nint Port::get() { return 2; }\n" +
			"int Port::get(int) { return 2; }",
		client: "int main() { return Port().get(); }",
	},
	{
		name: "one more parameter", extension: "c", want: "declaration-mismatch add",
		header:  "int add(int a IF(COMMA int *sum,));",
		library: "int add(int a, int *sum) { return *sum += a; }",
		client:  "int main(void) { return add(1 IF(COMMA 0,)); }",
	},
	{
		name: "a wider parameter", extension: "c", want: "declaration-mismatch limit",
		header:  "int limit(IF(long, int) size);",
		library: "int limit(long size) { return size > 100; }",
		client:  "int main(void) { return limit(-1); }",
	},
	{
		name: "a result that is gone", extension: "c", want: "declaration-mismatch reset", onlyX86: true,
		header:  "IF(void, int) reset(int *);",
		library: "void reset(int *count) { *count = 0; }",
		client:  "int main(void) { int n; IF(reset(&n), n = reset(&n) + 1); return n; }",
	},
	{
		name: "a result that nobody wants, and a variadic function", extension: "c",
		header: "#include <stdarg.h>\nint reset(int *); int say(const char *, ...);\n" +
			"int vprintf(const char *, va_list);",
		library: "int reset(int *count) { *count = 0; }\n" +
			"int say(const char *text, ...) { va_list rest; va_start(rest, text); return vprintf(text, rest); }",
		client: `int main(void) { int n; reset(&n); return say("") + n; }`,
	},
}

func alarmsOf(t *testing.T, options run.Options) (alarms []string) {
	report, err := run.Scan(t.Context(), options, All)
	if err != nil || len(report.Problems) > 0 {
		t.Fatal(err, report)
	}
	for _, f := range report.Findings {
		if f.Level != finding.Note {
			alarms = append(alarms, f.Rule+" "+f.Name)
		}
	}
	return alarms
}

func TestClientsAreComparedWithTheCodeOfAPrebuiltLibrary(t *testing.T) {
	for _, c := range prebuiltCases {
		for _, compilers := range [][2]string{
			{"gcc", "g++"}, {"clang-19", "g++"}, {"aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++"},
		} {
			if c.onlyX86 && compilers[1] != "g++" {
				continue
			}
			t.Run(c.name+" by "+compilers[0], func(t *testing.T) { checkPrebuilt(t, c, compilers[0], compilers[1]) })
		}
	}
}

func checkPrebuilt(t *testing.T, c prebuiltCase, vendor, driver string) {
	s := enterLinux(t)
	header := changed + "#define COMMA ,\n#ifdef __cplusplus\n#include <new>\n#endif\n" + c.header + "\n"
	library, client := "library."+c.extension, "client."+c.extension
	s.Write(library, header+c.library)
	s.Write(client, header+c.client)
	s.Run(vendor + " -w -O2 -fPIC -DNEW -c " + library)
	s.Run(driver + " -shared -s library.o -o libvendor.so")
	for _, macro := range []string{"-UNEW", "-DNEW"} {
		s.Run(strings.Replace(driver, "g++", "gcc", 1) + " -w -g -O2 -c " + macro + " " + client + " " + c.flag)
		want := slices.DeleteFunc([]string{c.want}, func(want string) bool { return want == "" || macro == "-DNEW" })
		for _, with := range []string{"libvendor.so", "library.o"} {
			if with == "library.o" && vendor != "gcc" {
				continue
			}
			s.Run(driver + " -Wl,-rpath,$ORIGIN -o app client.o " + with)
			if got := alarmsOf(t, run.Options{Paths: []string{"app", "client.o", with}}); !slices.Equal(got, want) {
				t.Errorf("%s, with %s: got %q, want %q", macro, with, got, want)
			}
		}
	}
}

func TestClientsAreComparedWithTheCodeOfAPrebuiltDylib(t *testing.T) {
	for _, c := range prebuiltCases {
		for _, arch := range []string{"arm64", "x86_64"} {
			if !c.onlyX86 || arch != "arm64" {
				t.Run(c.name+" on "+arch, func(t *testing.T) { checkPrebuiltDylib(t, c, arch) })
			}
		}
	}
}

func checkPrebuiltDylib(t *testing.T, c prebuiltCase, arch string) {
	s := testutil.Enter(t)
	// There is no SDK, so this stands for the C++ library.
	s.Write("vector", "namespace std { template <class T> struct vector {\n"+
		"T *first = nullptr, *last = nullptr; long size() { return last - first; } }; }\n")
	header := changed + "#define COMMA ,\n" + c.header + "\n"
	library, client := "library."+c.extension, "client."+c.extension
	s.Write(library, header+c.library)
	s.Write(client, header+c.client)
	compile := "clang-19 -target " + arch + "-apple-macos15 -nostdlibinc -I. -fno-stack-protector -w -O2 -c "
	link := "ld64.lld-19 -arch " + arch + " -platform_version macos 15.0 15.0 -undefined dynamic_lookup " +
		testutil.Path("..", "src", "libSystem.tbd")
	s.Run(compile + "-DNEW " + library)
	s.Run(link + " -dylib -x -install_name @loader_path/libvendor.dylib library.o -o libvendor.dylib")
	for _, macro := range []string{"-UNEW", "-DNEW"} {
		s.Run(compile + "-g -fno-eliminate-unused-debug-types " + macro + " " + client) // for a temporary's class
		want := slices.DeleteFunc([]string{c.want}, func(want string) bool { return want == "" || macro == "-DNEW" })
		for _, with := range []string{"libvendor.dylib", "library.o"} {
			s.Run(link + " -o app client.o " + with)
			if got := alarmsOf(t, run.Options{Paths: []string{"app", "client.o", with}}); !slices.Equal(got, want) {
				t.Errorf("%s, with %s: got %q, want %q", macro, with, got, want)
			}
		}
	}
}

func TestSlotsThatABaseShiftedAreReportedOnlyForTheBase(t *testing.T) {
	const header = changed + "struct Base { IF(virtual void added() {},) virtual int id() { return 1; } };\n" +
		"struct Port : Base { Port(); virtual int get(); virtual int put(); };\n"
	s := enterLinux(t)
	s.Write("library.cpp", header+"Port::Port() {}\nint Port::get() { return 2; }\nint Port::put() { return 3; }\n")
	s.Write("client.cpp", header+"int main() { Base b; return b.id() + Port().get(); }\n")
	s.Run("g++ -g -c -DNEW library.cpp")
	s.Run("g++ -g -c client.cpp")
	got := alarmsOf(t, run.Options{Paths: []string{"client.o", "library.o"}})
	if !slices.Equal(got, []string{"vtable-mismatch vtable for Base"}) {
		t.Errorf("got %q", got)
	}
}

func TestCallsWithoutAPrototypeAreComparedWithTheirFunction(t *testing.T) {
	s := enterLinux(t)
	s.Write("library.c", "double half(int n) { return n / 2.0; }\nint add(int a, int *sum) { return *sum += a; }\n"+
		"int fine(int a) { return a; }")
	s.Write("client.c", "int half(int), add(int), fine(int);\n"+
		"int main(void) { return (half(4) == 2) + add(1) + fine(2); }")
	s.Run("clang-19 -g -c client.c")
	for _, flags := range []string{"-g", "-O2 -s"} {
		s.Run("gcc -fPIC -shared library.c -o libvendor.so " + flags)
		s.Run("gcc -Wl,-rpath,$ORIGIN client.o libvendor.so -o app")
		got := alarmsOf(t, run.Options{Paths: []string{"app", "client.o", "libvendor.so"}})
		if slices.Sort(got); !slices.Equal(got, []string{"declaration-mismatch add", "declaration-mismatch half"}) {
			t.Errorf("%s: got %q", flags, got)
		}
	}
}

func TestRivalsWithoutDebugInformationAreComparedByTheirCode(t *testing.T) {
	const say = "#include <stdarg.h>\nint vprintf(const char *, va_list);\n"
	for _, c := range []struct {
		name, ours, theirs string
		alarm              bool
	}{
		{"another width", "long f(long n) { return n > 9 ? n : 0; }", "long f(int n) { return n > 9 ? 1 : 7; }", true},
		{"another result", "int f() { return 1; }", "int f() { return 2; }", true},
		{"another constant", "int f(int n) { return n ^ 77; }", "int f(int n) { return n ^ 78; }", true},
		{
			"other named parameters", say + "int f(char *t, ...) { va_list r; va_start(r, t); return vprintf(t, r); }",
			say + "int f(long a, char *t, ...) { va_list r; va_start(r, t); return vprintf(t, r); }", true,
		},
		{"alike", "int f(int n) { return n > 9; }", "int f(int n) { volatile int m = n; return m > 9; }", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := enterLinux(t)
			s.Write("ours.c", c.ours+"\nvoid *use(void) { return f; }")
			s.Write("theirs.c", c.theirs)
			s.Write("main.c", "void *use(void);\nint main(void) { return !use(); }")
			s.Run("gcc -O2 -s -fPIC -shared ours.c -o libours.so")
			s.Run("gcc -O2 -s -fPIC -shared theirs.c -o libtheirs.so")
			s.Run("gcc main.c -Wl,-rpath,$ORIGIN,--no-as-needed libtheirs.so libours.so -o app")
			got := alarmsOf(t, run.Options{Paths: []string{"app"}})
			if slices.Contains(got, "interposed-symbol f") != c.alarm {
				t.Errorf("got %q", got)
			}
		})
	}
}

// Clang describes a class only beside its constructor, but a client's inline destructor shows where the members are.
func TestAnInlineDestructorIsComparedWithTheLibrarysLayout(t *testing.T) {
	for members, want := range map[string]int{
		"std::string text; long id;": 0, "long id; std::string text;": 1, "long room[5]; std::string text; long id;": 1,
	} {
		s := enterLinux(t)
		const class = "#include <string>\nstruct Row { explicit Row(int); %s }; Row first();\n"
		s.Write("library.cpp", fmt.Sprintf(class, "std::string text; long id;")+
			"Row::Row(int) {}\nRow first() { return Row(1); }\nint count(Row &r) { return r.id; }")
		s.Write("client.cpp", fmt.Sprintf(class, members)+"int main() { Row(2); }")
		s.Run("clang++-19 -g -w -c library.cpp client.cpp")
		if got := alarmsOf(t, run.Options{Paths: []string{"client.o", "library.o"}}); len(got) != want {
			t.Errorf("%s: got %q", members, got)
		}
	}
}

// No compiler records the slot of a destructor, so only the table shows that it has moved.
func TestAVirtualFunctionInTheSlotOfTheDestructor(t *testing.T) {
	const before, after = "IF(, virtual int added() { return 1; }) virtual ~Pool();",
		"virtual ~Pool(); IF(, virtual int added() { return 1; })"
	for _, compiler := range []string{"g++ -femit-class-debug-always", "clang++-19 -fstandalone-debug"} {
		for members, want := range map[string]string{before: "error ~Pool", after: ""} {
			s := enterLinux(t)
			header := changed + "struct Pool { Pool(); " + members + " }; extern int pools;\n"
			s.Write("library.cpp", header+"int pools; Pool::Pool() { pools++; } Pool::~Pool() { pools--; }")
			s.Write("client.cpp", header+"int main() { Pool *p = new Pool; delete p; return pools; }")
			s.Run(compiler + " -g -c client.cpp")
			for _, flags := range []string{"-g", "-g -O2", "-O2"} {
				s.Run(compiler + " -fPIC -DNEW -c library.cpp " + flags)
				s.Run("g++ -shared library.o -o libpool.so")
				s.Run("g++ -Wl,-rpath,$ORIGIN client.o libpool.so -o app")
				wantOne(t, vtableMismatch, "client.o library.o", want)
				wantOne(t, vtableMismatch, "app client.o libpool.so", want)
			}
		}
	}
}

// By default the client's debug information only declares the class, with the slots of the functions that it has.
func TestTheSlotOfTheDestructorInAClassThatIsOnlyDeclared(t *testing.T) {
	const header = changed + `struct Pool { Pool(); IF(, virtual) int size() { return 1; } virtual ~Pool(); };
extern int pools;
`
	for _, compiler := range []string{"g++", "clang++-19"} {
		s := enterLinux(t)
		s.Write("library.cpp", header+"int pools; Pool::Pool() { pools++; } Pool::~Pool() { pools--; }")
		s.Write("client.cpp", header+"int main() { Pool *p = new Pool; return p->size() + p->Pool::size(); }")
		s.Run(compiler + " -g -c client.cpp")
		for flags, want := range map[string]string{"-O2 -DNEW": "error ~Pool", "-O2": ""} {
			s.Run(compiler + " -c library.cpp " + flags)
			wantOne(t, vtableMismatch, "client.o library.o", want)
		}
	}
}
