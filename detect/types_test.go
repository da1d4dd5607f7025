package detect_test

import (
	"slices"
	"strings"
	"testing"

	"linkonce/detect"
	"linkonce/internal/testutil"
)

func TestTypeAndDeclarationMessagesGiveTheEvidence(t *testing.T) {
	for _, c := range []struct {
		built, name string
		line        int
		want        []string
	}{
		{"cxx-mixed/c-structs", "options", 9, []string{">    0  int trace |    0  int depth", "they share depth"}},
		{"cxx-mixed/c-structs", "allocated_tail", 14, []string{"only if its side allocates or copies one"}},
		{"cxx-mixed/declared-rooms", "Base", 12, []string{"> size 32", "at most 8 bytes", "| in Derived"}},
		{"cxx-mixed/declared-rooms", "Shrunk", 11, []string{"> size 8", "with 29 to 32 bytes", "| in Holder"}},
		{"cxx-mixed/declared-rooms", "Global", 13, []string{"with 8 bytes", "in the variable global"}},
		{"cxx-mixed/packed-library", "std::_Node", 6, []string{"packed too: std::optional<long>", "only for one.o"}},
		{"cxx-mixed/string-abi", "Settings", 15, []string{"one.o against libstdc++ with _GLIBCXX_USE_CXX11_ABI=0"}},
		{"cxx-mixed/vector-alignment", "Pose", 7, []string{"> aligned to 32", "| aligned to 16"}},
		{"cxx-mixed/inherited-table", "vtable for Sink", 30,
			[]string{">    1  Sink::flush() |    1  FileSink::write()"}},
		{"cxx-mixed/c-declarations", "add", 2, []string{"two.o as int add(int)\n", "one.o as int add(int, int)\n"}},
		{"cxx-mixed/c-externs", "title", 2, []string{"as char *title\n", "as char title[23]\n", "it is an array"}},
		{"cxx-macos/c-externs", "enabled", 3, []string{"at disable+0x8: str wzr, [x8]", "a size of 1, not 4"}},
		{"cxx-reversed/c-too-few-arguments", "clamp", 2, []string{"takes 3 integers or pointers", "passes 2"}},
	} {
		t.Run(c.built+" "+c.name, func(t *testing.T) {
			f := nativeFinding(t, c.built, c.name, "one.o", "two.o")
			for _, want := range append(c.want, "\nfix: ") {
				if !strings.Contains(f.Message, want) {
					t.Errorf("no %q in:\n%s", want, f.Message)
				}
			}
			if f.Location == nil || f.Location.Line != c.line {
				t.Errorf("at %v, want line %d", f.Location, c.line)
			}
		})
	}
}

func TestEachGapNamesTheFlagThatClosesIt(t *testing.T) {
	for _, c := range []struct{ built, rule, flag string }{
		{"cxx-mixed/legal-rooms", "type-layout-mismatch", "-fstandalone-debug -grecord-command-line"},
		{"cxx-mixed/inherited-table", "type-layout-mismatch", "-femit-class-debug-always"},
		{"cxx-mixed/string-abi", "type-layout-mismatch", "-g"},
		{"cxx-mixed/c-prebuilt-extern", "declaration-mismatch", "-g"},
		{"cxx-reversed/legal-c-declarations", "declaration-mismatch", "-Og"},
	} {
		blind := scanNative(t, nativeCase(t, testutil.Path(c.built)), "one.o", "two.o").Coverage.Blind
		if !slices.ContainsFunc(blind, func(b detect.Blind) bool {
			return b.Rule == c.rule && b.Objects == 1 && strings.HasSuffix(b.Reason, "compile with "+c.flag)
		}) {
			t.Errorf("%s: no advice of %s in %+v", c.built, c.flag, blind)
		}
	}
}
