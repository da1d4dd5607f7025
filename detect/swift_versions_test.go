package detect

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func (w workshop) module(name, source, flags string) {
	w.Helper()
	w.Write(name+".swift", source)
	w.compile(name, name, flags)
}

// wantFinding requires one finding above a note, which says some things, or none if there is no rule.
func (w workshop) wantFinding(rule string, level Level, paths string, says ...string) {
	w.Helper()
	found := scanSound(w.TB.(*testing.T), Options{Paths: strings.Fields(paths)}).Findings
	if rule == "" && len(found) == 0 {
		return
	} else if rule != "" && level == Error { // other rules may see the harm too
		found = slices.DeleteFunc(found, func(f Finding) bool { return f.Rule != rule })
	}
	if len(found) != 1 || found[0].Rule != rule || found[0].Level != level {
		w.Fatalf("%s: want one %s of %q, got %+v", paths, level, rule, found)
	}
	for _, words := range says {
		if !strings.Contains(found[0].Message, words) {
			w.Errorf("%s: %q is not in: %s", paths, words, found[0].Message)
		}
	}
}

func onBothSystems(t *testing.T, test func(workshop)) {
	for _, macOS := range []bool{false, true} {
		t.Run(fmt.Sprint("macOS=", macOS), func(t *testing.T) { test(enterWorkshop(t, macOS)) })
	}
}

func shapeWith(more string) string {
	return "public struct Shape { " + more + ` public var a = "a", b = ["b"], c = "c"; public init() {} }`
}

const (
	addedFields = "public var added = [1], more = 2;"
	shapeClient = "import Domain\npublic struct Page { var shape = Shape(), number = 1 }\n" +
		`public func run() { var s = Shape(); s.a = "x"; print(s, Page()) }`
)

func calling(modules ...string) (source string) {
	for _, module := range modules {
		source += "import " + module + "\n"
	}
	return source + "@main struct Main { static func main() { " + strings.Join(modules, ".run(); ") + ".run() } }"
}

func TestAStaleClientIsNamedAndRebuildingItMendsTheLink(t *testing.T) {
	onBothSystems(t, func(w workshop) {
		w.module("Domain", shapeWith(""), "")
		w.module("Old", shapeClient, "")
		w.module("Domain", shapeWith(addedFields), "")
		w.module("New", shapeClient, "")
		w.module("App", calling("New", "Old"), "")
		for _, inputs := range []string{"App.o Domain.o New.o Old.o", "App.o Old.o New.o Domain.o"} {
			w.linkAs("app", "", inputs)
			w.wantFinding("swift-layout-mismatch", Error, "app "+inputs, "Shape has two layouts",
				"rebuild Old.o against")
		}
		if !w.macOS && w.runs() {
			w.Error("the stale program runs")
		}
		w.module("Old", shapeClient, "-O")
		w.linkAs("app", "", "App.o Old.o New.o Domain.o")
		w.wantFinding("", "", "app App.o Old.o New.o Domain.o")
		if !w.macOS && !w.runs() {
			w.Error("the rebuilt program fails")
		}
	})
}

func TestAStaleClientInAnotherImage(t *testing.T) {
	onBothSystems(t, func(w workshop) {
		for flags, rule := range map[string]string{"": "swift-layout-mismatch", "-enable-library-evolution": ""} {
			w.module("Domain", shapeWith(""), flags)
			w.module("Old", shapeClient, "")
			w.module("App", calling("Old"), "")
			w.module("Domain", shapeWith(addedFields), flags)
			w.linkAs("app", "", "App.o Old.o "+w.linkLibrary("Domain.o"))
			w.wantFinding(rule, Error, "app App.o Old.o", "rebuild Old.o against the Domain that is in", "libX.")
			w.shell("llvm-strip-19 -x -S app libX.*")
			w.wantFinding(rule, Error, "app", "rebuild app against", "as a field of Old.Page")
		}
	})
}

func TestAnEnumWhoseCasesWereReordered(t *testing.T) {
	const client = "import Domain\npublic func run() { let t = token(); print([t, t]) }"
	enum := func(cases string) string {
		return "public enum Token { case " + cases + ` }; public func token() -> Token { .word("x") }`
	}
	onBothSystems(t, func(w workshop) {
		w.module("Domain", enum("number(Int), flag(Bool), word(String)"), "")
		w.module("Old", client, "")
		w.wantFinding("", "", "Domain.o Old.o")
		w.module("Domain", enum("word(String), number(Int), flag(Bool)"), "")
		level := map[bool]Level{true: Warning, false: Error}[w.macOS] // on x86-64 only a constant differs
		w.wantFinding("swift-layout-mismatch", level, "Domain.o Old.o", "rebuild Old.o")
	})
}

func TestTwoVersionsOfAModule(t *testing.T) {
	const vendor = "import Core\npublic func run() { _ = read(make()) }\n" +
		"public func read(_ a: Account) -> Int { a.balance }"
	core := func(declaration, more string) string {
		return "public " + declaration + " Account { " + more + " public var balance: Int; public func close() {}\n" +
			"init() { balance = 1 } }\npublic func make() -> Account { Account() }"
	}
	onBothSystems(t, func(w workshop) {
		archive := func(name, members string) {
			format := map[bool]string{true: "darwin", false: "gnu"}[w.macOS]
			w.shell("rm -f " + name + " && llvm-ar-19 rcs --format=" + format + " " + name + " " + members)
		}
		for _, c := range []struct {
			declaration, more, flags string
			level                    Level
		}{
			{"final class", "", "", ""},
			{"final class", "public var id = 7;", "", Error},
			{"class", "public func open() {};", "", Error},
			{"struct", "public let id = 7;", "", Warning}, // nothing shows that it has no library evolution
			{"struct", "public let id = 7;", "-enable-library-evolution", ""},
		} {
			w.module("Core", core(c.declaration, ""), "-O "+c.flags)
			w.module("Vendor", vendor, "-O")
			archive("libVendor.a", "Core.o Vendor.o")
			w.module("Core", core(c.declaration, c.more), c.flags)
			w.module("App", "import Core\n"+strings.Replace(calling("Vendor"), "Vendor.run()", "_ = make(); run()", 1),
				"")
			archive("libCore.a", "Core.o")
			w.linkAs("app", "", "App.o libCore.a libVendor.a")
			found := scanSound(w.TB.(*testing.T),
				Options{Paths: strings.Fields("app App.o libCore.a libVendor.a")}).Findings
			if c.level != "" { // the vendor's own code may be shown to be stale too
				found = slices.DeleteFunc(found, func(f Finding) bool { return f.Rule == "swift-layout-mismatch" })
			}
			if len(found) != min(len(c.level), 1) || c.level != "" && (found[0].Level != c.level ||
				!strings.Contains(found[0].Message, "two versions of the Swift module Core")) {
				w.Errorf("%+v: got %+v", c, found)
			}
		}
		w.module("Core", core("final class", ""), "-O")
		w.module("Vendor", vendor, "-O")
		archive("libVendor.a", "Core.o Vendor.o")
		w.module("Core", core("final class", "public var id = 7;"), "")
		w.module("App", "import Core\n"+strings.Replace(calling("Vendor"), "Vendor.run()", "_ = make(); run()", 1), "")
		archive("libCore.a", "Core.o")
		w.linkAs("app", "", "App.o libVendor.a libCore.a")
		w.wantFinding("shadowed-symbol", Warning, "app App.o libVendor.a libCore.a", "replaces the one in libCore.a")
		w.linkAs("app", "", "App.o "+w.linkLibrary("Core.o")+" -L. -lVendor")
		w.wantFinding("shadowed-symbol", Error, "app App.o libVendor.a", "libX.", "replaces the one in libVendor.a")
	})
}

func TestTheConformanceThatIsNamedIsTheOneThatRuns(t *testing.T) {
	w := enterWorkshop(t, false)
	w.module("Core", "public struct Money { public init() {} }", "")
	w.linkAs("libCore.so", "-emit-library", "Core.o")
	for _, name := range []string{"Euro", "Dollar"} {
		w.module(name, "import Core\npublic func run() { print(Money()) }\n"+
			`extension Money: CustomStringConvertible { public var description: String { "`+name+`" } }`, "")
		w.linkAs("lib"+name+".so", "-emit-library", name+".o -lCore")
	}
	w.module("App", calling("Euro", "Dollar"), "")
	for _, inputs := range []string{
		"Euro.o Dollar.o Core.o", "Dollar.o Euro.o Core.o", "-lEuro -lDollar -lCore", "-lDollar -lEuro -lCore",
		"Euro.o -lDollar -lCore",
	} {
		w.linkAs("app", "-Xlinker -s", "App.o "+inputs)
		output, err := w.inSwift("./app")
		w.Must(err)
		w.wantFinding("conformance-conflict", Warning, "app", "the modules Dollar, Euro each conform Core.Money",
			"the runtime takes that of "+strings.Fields(output)[0])
	}
}
