package rules

import (
	"os"
	"strings"
	"testing"
)

// Clang describes Stack<char> only in the library, which constructs it, and Stack<long> only in the client.
func TestATemplateIsComparedAcrossItsInstances(t *testing.T) {
	header := func(fields string) string {
		return "template <class T>\nstruct Stack\n{\nStack() : size(1) {}\nint count() { return size; }\nT *items;\n" +
			fields + "\n};\nStack<char> *shared();\n"
	}
	s := enterLinux(t)
	s.Write("v2/stack.h", header("int size;\nint room = 9;"))
	s.Write("library.cpp", "#include <stack.h>\n"+
		"Stack<char> *shared() { auto s = new Stack<char>; s->count(); return s; }")
	s.Write("client.cpp", "#include <stack.h>\nint main() { Stack<long> own; return shared()->count() != 1; }")
	s.Run("clang++-19 -g -fPIC -Iv2 -c library.cpp")
	s.Run("clang++-19 -shared library.o -o libstack.so")
	for _, c := range []struct{ fields, want string }{
		{"int size;\nint room = 9;", ""},
		{"int size;\nint capacity = 9;", ""},
		{"int room = 9;\nint size;", "warning they share Stack<char>::count()"},
		{"int first = 0, size;\nint room = 9;", "warning the layouts are of Stack<"},
	} {
		s.Write("v1/stack.h", header(c.fields))
		s.Run("clang++-19 -g -Iv1 -c client.cpp")
		s.Run("clang++-19 -Wl,-rpath,$ORIGIN client.o libstack.so -o app")
		if runs("./app") != (c.want == "") {
			t.Errorf("%q: the program does not behave as the case says", c.fields)
		}
		for _, paths := range []string{"client.o library.o", "library.o client.o", "app libstack.so"} {
			if f := wantOne(t, typeLayoutMismatch, paths, c.want); c.want != "" && f.Name != "Stack" {
				t.Errorf("%q: got %s", c.fields, f.Name)
			}
		}
	}
	s.Write("apart.cpp", "#include <stack.h>\nStack<long> own;")
	s.Run("clang++-19 -g -Iv1 -c apart.cpp")
	wantOne(t, typeLayoutMismatch, "apart.o library.o", "note no function or variable")
	s.Must(os.RemoveAll("v1"))
	s.Must(os.RemoveAll("v2"))
	wantOne(t, typeLayoutMismatch, "client.o library.o", "")
	if got := reasonsOf(t, "client.o library.o"); !strings.Contains(got, "two versions of a template") {
		t.Errorf("without the sources, got %q", got)
	}
}

func TestSpecializationsMayHaveOtherFields(t *testing.T) {
	const primary = "template <class T> struct Box { int a, b; };"
	const partial = "template <class T> struct Box<T *> { int b, a; };"
	const stamped = "#ifndef TYPE\ntemplate <class T> struct Box;\n" +
		"#define TYPE int\n#include \"box.h\"\n#define TYPE int *\n#define MORE\n#include \"box.h\"\n" +
		"#else\ntemplate <> struct Box\n<TYPE> {\n#ifdef MORE\nint more;\n#endif\nint a;\n};\n#endif\n"
	for _, header := range []string{
		primary + "\n" + partial, primary + partial, stamped,
		primary + "\n" + partial + "\n#define BOTH(T) extern template struct Box<T>; " +
			"extern template struct Box<T *>;\nBOTH(int)",
	} {
		for _, compiler := range []string{"g++", "clang++-19"} {
			s := enterLinux(t)
			s.Write("box.h", header+"\n")
			s.Write("one.cpp", "#include \"box.h\"\nBox<int> one;")
			s.Write("two.cpp", "#include \"box.h\"\nBox<int *> two;")
			s.Run(compiler + " -g -w -c one.cpp two.cpp")
			wantOne(t, typeLayoutMismatch, "one.o two.o", "")
		}
	}
}
