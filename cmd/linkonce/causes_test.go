package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"linkonce/detect"
)

var entryLine = regexp.MustCompile(`(?m)^\S.*: (error|warning|note): `)

// causes checks that a failing scan has some findings under fewer root causes, with an entry for each cause.
func (b build) causes(want int, arguments string, texts ...string) string {
	b.Helper()
	var report detect.Report
	b.Must(json.Unmarshal([]byte(invoke(b.t, "", strings.Fields("scan --format json "+arguments)...).stdout), &report))
	roots, faults := map[string]bool{}, map[string]bool{}
	for _, f := range report.Findings {
		roots[f.RootCause], faults[f.Fingerprint] = true, true
	}
	text := b.scan(statusFindings, arguments, texts...)
	if entries := len(entryLine.FindAllString(text, -1)); len(roots) != want || entries != want || len(faults) <= want {
		b.Errorf("%d findings with %d root causes in %d entries, want %d:\n%s", len(faults), len(roots), entries, want,
			text)
	}
	if all := b.scan(statusFindings, arguments+" --all"); len(entryLine.FindAllString(all, -1)) != len(faults) {
		b.Errorf("--all does not list %d findings:\n%s", len(faults), all)
	}
	return text
}

func (b build) lacks(text string, unwanted ...string) {
	b.Helper()
	for _, each := range unwanted {
		if strings.Contains(text, each) {
			b.Errorf("the report says %q:\n%s", each, text)
		}
	}
}

// tree writes a header with a class, a struct and a variable, and two files that use them all.
func (b build) tree(header, more, slots string) {
	b.Write(header, fmt.Sprintf("struct Node {\n%s\nvirtual int kind() { return 1; }\nint id = 0;\n"+
		"int get() { return id; }\n};\nstruct Leaf {\nint slots[%s];\n};\ninline Leaf spare;\n"+
		"int use(Node &, Leaf &);\n", more, slots))
	b.Write("tree.cpp", "#include \"tree.h\"\n"+
		"int use(Node &n, Leaf &l) { Node m; return n.get() + m.kind() + l.slots[0] + spare.slots[0]; }\n")
	b.Write("main.cpp", "#include \"tree.h\"\nint main() { Node n; Leaf l{}; return use(n, l) + spare.slots[0]; }\n")
}

const grown = "long pad[4];\nvirtual int extra() { return 9; }"

func TestTwoVersionsOfAHeaderAreOneCause(t *testing.T) {
	b := newBuild(t)
	b.tree("old/tree.h", "", "4")
	b.tree("new/tree.h", grown, "8")
	b.runAll("g++ -g -fshort-wchar -Inew -c tree.cpp", "g++ -g -Iold -c main.cpp", "g++ main.o tree.o -o app")
	text := b.causes(1, ".", "two versions of tree.h: tree.o has new/tree.h, and main.o has old/tree.h",
		"\n    fix: build everything against one", "worst consequence: the type", "the same cause also gives")
	b.lacks(text, "-fshort-wchar")
	for format, entry := range map[string]string{"markdown": "### 1.", "junit": "<failure", "github": "::error"} {
		if got := b.scan(statusFindings, ". --format "+format); strings.Count(got, entry) != 1 ||
			strings.Contains(got, "### 2.") {
			t.Errorf("%s has not one entry:\n%s", format, got)
		}
	}
}

func TestAStaleObjectIsOneCause(t *testing.T) {
	b := newBuild(t)
	b.tree("tree.h", "", "4")
	b.Run("clang++-19 -std=c++17 -g -grecord-command-line -DUNRELATED -c main.cpp")
	b.tree("tree.h", grown, "8")
	b.runAll("clang++-19 -std=c++17 -g -grecord-command-line -c tree.cpp", "clang++-19 main.o tree.o -o app")
	b.lacks(b.causes(1, ".", "two versions of tree.h", "fix: rebuild "), "UNRELATED")
}

func TestEachMacroIsOneCause(t *testing.T) {
	b := newBuild(t)
	b.tree("tree.h", "#ifdef WIDE\n"+grown+"\n#endif", "SLOTS")
	b.runAll("g++ -g3 -DWIDE -DSLOTS=8 -DUNRELATED -c tree.cpp", "g++ -g3 -DSLOTS=4 -c main.cpp",
		"g++ main.o tree.o -o app")
	b.lacks(b.causes(2, ".", "the macro WIDE is not the same", "the macro SLOTS is not the same"), "UNRELATED")
}

func TestOneFlagIsOneCause(t *testing.T) {
	b := newBuild(t)
	b.Write("mode.h", "enum Mode { on };\n")
	b.Write("shade.h", "enum Shade { dark };\nint use(Mode *, Shade *);\n")
	const includes = "#include \"mode.h\"\n#include \"shade.h\"\n"
	b.Write("one.cpp", includes+"int use(Mode *m, Shade *s) { return *m + *s; }\n")
	b.Write("two.cpp", includes+"int main() { Mode m = on; Shade s = dark; return use(&m, &s); }\n")
	b.runAll("g++ -g -c one.cpp", "g++ -g -fshort-enums -fshort-wchar -c two.cpp")
	b.lacks(b.causes(1, "one.o two.o", "the flag -fshort-enums is not the same"), "-fshort-wchar")
}

func TestTwoPairsOfNamesakesAreTwoCauses(t *testing.T) {
	b := newBuild(t)
	for name, pad := range map[string]string{"one": "1", "two": "2"} {
		var classes string
		for _, class := range []string{"Helper", "Cache"} {
			classes += fmt.Sprintf("struct %s {\nint pad[%s];\nint get() { return %[2]s; }\n};\n", class, pad)
		}
		b.Write(name+".cpp", classes+"int "+name+"() { return Helper().get() + Cache().get(); }\n")
		b.Run("g++ -g -c " + name + ".cpp")
	}
	b.causes(2, "one.o two.o", "each define their own Helper", "each define their own Cache")
}

func TestTwoVersionsOfALibraryInTwoImagesAreOneCause(t *testing.T) {
	b := newBuild(t)
	for version, more := range map[string]string{"v1": "", "v2": "long more;\n"} {
		b.Write(version+"/doc.h",
			"namespace doc {\nstruct Page {\n"+more+"int size;\nint get();\n};\nint count();\n}\n")
		b.Write(version+"/doc.cpp", "#include \"doc.h\"\n"+strings.Repeat("\n", len(more))+
			"int doc::Page::get() { return size; }\nint doc::count() { static int n; return ++n; }\n")
	}
	const calls = "{ doc::Page p{}; return p.get() + doc::count()"
	b.Write("plug.cpp", "#include \"doc.h\"\nint plug() "+calls+"; }\n")
	b.Write("main.cpp", "#include \"doc.h\"\nint plug();\nint main() "+calls+" + plug(); }\n")
	b.runAll("g++ -g -fPIC -shared -Iv2 plug.cpp v2/doc.cpp -o libplug.so",
		"g++ -g -Iv1 main.cpp v1/doc.cpp -L. -lplug -Wl,-rpath,$ORIGIN -o app")
	b.causes(1, "app", "v1/doc.h", "v2/doc.h")
	b.scan(statusFindings, "app --format markdown", "| [`v", "```mermaid", `["libplug.so"]`)
}

func TestAnAlertInADependencyGoesToTheUsersOwnFile(t *testing.T) {
	b := newBuild(t).pair()
	b.Move("point.h", "Pods/Geo/point.h")
	b.Move("one.c", "Pods/Geo/one.c")
	b.runAll("gcc -g -DOTHER -c Pods/Geo/one.c", "gcc -g -IPods/Geo -c two.c")
	b.scan(statusFindings, "one.o two.o", "Pods/Geo/point.h:1: error", "your own objects that use it: two.o\n")
	b.scan(statusFindings, "one.o two.o --format github", "::error file=two.c,", "defined at Pods/Geo/point.h:1")
}

func TestTheSummaryOfACleanRunIsShort(t *testing.T) {
	b := newBuild(t).pair()
	b.runAll("gcc -g -c one.c two.c", "gcc one.o two.o -o app")
	if got, want := b.scan(statusClean, "--strict ."), "Checked 1 link (app): 2 objects.\nNo findings.\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	b.runAll("gcc -c one.c two.c", "gcc one.o two.o -o app")
	if got := b.scan(statusClean, ".", "one.o and 1 more", "compile with -g"); strings.Count(got, "\n") != 3 {
		t.Errorf("got %q", got)
	}
	b.scan(statusClean, ". --format json", `"not_checked"`, `"two.o"`)
}

func TestASwiftProgramHearsNothingOfCompilerFlags(t *testing.T) {
	b := newBuild(t, "sleep-swift6.0-x86_64-linux")
	b.lacks(b.scan(statusClean, "reversed --all --no-discover"), "compile with")
}

func TestNoAdviceForAFlagThatWasPassed(t *testing.T) {
	b := newBuild(t)
	b.Write("widget.h", "struct Widget { Widget(); int size(); struct Impl; Impl *impl; };\n")
	b.Write("widget.cpp", "#include \"widget.h\"\nstruct Widget::Impl { int n; int get() { return n; } };\n"+
		"Widget::Widget() : impl(new Impl) {}\nint Widget::size() { return impl->get(); }\n")
	b.Write("main.cpp", "#include \"widget.h\"\nint main() { Widget w; return w.size(); }\n")
	b.Run("clang++-19 -g -c widget.cpp main.cpp")
	b.scan(statusClean, "widget.o main.o --all", "-fstandalone-debug")
	for _, command := range []string{"clang++-19 -fstandalone-debug", "g++ -femit-class-debug-always"} {
		b.Run(command + " -g -c widget.cpp main.cpp")
		b.lacks(b.scan(statusClean, "widget.o main.o --all"), strings.Fields(command)[1])
	}
}

func TestTheClassOfATemporaryIsCountedWhereClangLeavesItOut(t *testing.T) {
	const widget = "struct Widget { Widget(); int size(); int n; };\n"
	const flags = "-fstandalone-debug -fno-eliminate-unused-debug-types"
	b := newBuild(t)
	b.Write("widget.cpp", widget+"Widget::Widget() : n(1) {}\nint Widget::size() { return n; }\n")
	b.Write("main.cpp", widget+"int main() { return Widget().size(); }\n")
	b.Run("clang++-19 -g -c widget.cpp main.cpp")
	b.scan(statusClean, "widget.o main.o --all", flags)
	b.Run("clang++-19 -g -c widget.cpp main.cpp " + flags)
	b.lacks(b.scan(statusClean, "widget.o main.o --all"), "Not checked")
}

func TestMarkdownLinksToTheCommitOfACIJob(t *testing.T) {
	b := newBuild(t, sleepFolder)
	t.Setenv("GITHUB_SERVER_URL", "")
	t.Setenv("CI_PROJECT_URL", "https://gitlab.example/shop")
	t.Setenv("CI_COMMIT_SHA", "abc")
	b.scan(statusFindings, "split --format markdown", "](https://gitlab.example/shop/-/blob/abc/Pacer.swift#L5)")
	t.Setenv("GITHUB_SERVER_URL", "https://github.example")
	t.Setenv("GITHUB_REPOSITORY", "acme/shop")
	t.Setenv("GITHUB_SHA", "def")
	b.scan(statusFindings, "split --format markdown", "](https://github.example/acme/shop/blob/def/Pacer.swift#L5)")
}
