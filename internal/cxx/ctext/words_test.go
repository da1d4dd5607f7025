package ctext

import (
	"strings"
	"testing"

	"linkonce/internal/source"
)

func textOf(code string) Text { return Text{source.Text{Lines: strings.Split(code, "\n")}} }

func TestOnlyAWholeNameNamesAFile(t *testing.T) {
	for _, c := range []struct {
		path string
		yes  []string
		no   []string
	}{
		{"/src/a.h", []string{"a.h", "../lib/a.h", `lib\a.h`, "a.h:12: n > 0", "failed in a.h.", "data.h, a.h(3)"},
			[]string{"data.h", "a.hpp", "a.h.in", "my-a.h", "éa.h", "b.a.h", "a.h++", ""}},
		{"my file.h", []string{"src/my file.h:3"}, []string{"my file.h.in", "file.h"}},
		{"", nil, []string{"a . b", ""}},
	} {
		for i, text := range append(c.yes, c.no...) {
			if got := NamesFile(text, c.path); got != (i < len(c.yes)) {
				t.Errorf("%q in %q: got %t", c.path, text, got)
			}
		}
	}
}

func TestAMacroThatEndsLikeAFunctionStillPastesIt(t *testing.T) {
	for code, want := range map[string]bool{
		"DEFINE_size(int)": true, "DEFINE(size)": true, "API(int) size (void) {": false, "size() {": false,
	} {
		if got := textOf(code).IsPasted(1, "size"); got != want {
			t.Errorf("%s: got %t", code, got)
		}
	}
}

func TestAStatementAndABodyMayBeOfAnyLength(t *testing.T) {
	if !Uses(textOf("CHECK("+strings.Repeat("a,\n", 500)+"LAST);\nNEXT").Statement(1), "LAST") {
		t.Error("the statement is cut short")
	}
	if got := textOf("int f() {"+strings.Repeat("\n", 200_000)+"last; }").LineOf(1, "last"); got != 200_001 {
		t.Errorf("the body is cut short: got line %d", got)
	}
}
