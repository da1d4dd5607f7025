package ctext

import (
	"slices"
	"strings"
	"testing"

	"linkonce/internal/source"
)

func TestNestingFromSource(t *testing.T) {
	for text, want := range map[string]Nesting{
		"struct Spec {};":              Outermost,
		"auto f() { struct Spec {}; }": InFunction,
		"auto f(int a,\n       int b) -> auto {\n  {}\n  struct Spec {};":         InFunction,
		"auto f()\r\n{\r\n\tchar c = '}';\r\n\tstruct Spec {};":                   InFunction,
		"auto f = [] {\n  struct Spec {};":                                        InFunction,
		"void f() {}\n#if A\n  struct Spec {};":                                   NestingUnknown,
		"#if defined(A)\nextern \"C\" { // (c)\n#endif\n  struct Spec {};":        NestingUnknown,
		"void f(); extern \"C\" {\n  struct Spec {};":                             NestingUnknown,
		"auto s = f(\"{\"); // f() {\n  struct Spec {};":                          NestingUnknown,
		"#if A\nint f() {\n#else\nlong f() {\n#endif\n}\n  struct Spec {};":       NestingUnknown,
		"auto f() {" + strings.Repeat("\n  g();", 20_000) + "\n  struct Spec {};": InFunction,
		"auto Specify() { struct Spec {}; }":                                      InFunction,
		"auto f() {\n  DEFINE(Spec)":                                              NestingUnknown,
	} {
		lines := strings.Split(text, "\n")
		line := 1 + slices.IndexFunc(lines, func(text string) bool { return strings.Contains(text, "Spec") })
		file := Text{source.Text{Lines: lines}}
		if got := file.nesting(line, "Spec", file.openBlocks); got != want {
			t.Errorf("%.80q: got %d, want %d", text, got, want)
		}
	}
}
