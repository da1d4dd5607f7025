package cxxname

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func describe(n *Name) string {
	words := []string{n.Qualified()}
	for word, set := range map[string]bool{
		"constructor": n.Role == Constructor, "destructor": n.Role == Destructor, "comparison": n.Role == Comparison,
		"conversion": n.Role == Conversion, "table": n.Kind == Table, "guard": n.Kind == Guard, "local": n.Local,
		"library": n.IsLibrary(), "internal": n.Internal, "template": n.Template, "own": n.OwnTemplate,
		"closure": n.InClosure, "copying": n.Signature().Copying, "unreadable": n.Signature().Unreadable,
		"module=" + n.Module: n.Module != "",
	} {
		if set {
			words = append(words, word)
		}
	}
	slices.Sort(words[1:])
	return strings.Join(words, " ")
}

func TestParse(t *testing.T) {
	for symbol, want := range map[string]string{
		"main":                           "main",
		"_Z9":                            "_Z9 unreadable",
		"_ZN3SQL5queryEv":                "SQL::query",
		"_ZN3SQLL5queryEv":               "SQL::query internal",
		"_ZN12_GLOBAL__N_14stepEv":       "(anonymous namespace)::step internal",
		"_ZZL4stepvE5count":              "step::count internal local",
		"_ZN2C12C2C1ERKS0_":              "C1::C2::C2 constructor copying",
		"_ZN2C12C2Ev":                    "C1::C2",
		"_ZN3BoxIiED2Ev":                 "Box::~Box destructor template",
		"_ZN3Box3getIiEET_v":             "Box::get own template",
		"_ZNK3BoxeqERKS_":                "Box::operator== comparison",
		"_ZNK3BoxcviEv":                  "Box::operator int conversion",
		"_ZTVN2ui6WidgetE":               "ui::Widget table",
		"_ZGVZ3getvE4only":               "get::only guard local",
		"_ZNSt6vectorIiSaIiEE5clearEv":   "std::vector::clear library template",
		"_ZN9__gnu_cxx4sizeEv":           "__gnu_cxx::size library",
		"_Znwm":                          "operator new library",
		"_Z4nameB5cxx11v":                "name",
		"_Z4stepi.isra.0":                "step",
		"_ZNKW3gfx5State3getEv":          "State::get module=gfx",
		"_ZZ3runvENKUlvE_clEv":           "run::{lambda()#1}::operator() closure local",
		"_ZZ3runvENK3$_0clEv":            "run::$_0::operator() closure local",
		"_ZNSt3__16vectorIiE4sizeB2v1Ev": "std::__1::vector::size library template",
	} {
		if got := describe(Parse(symbol)); got != want {
			t.Errorf("%s: got %q, want %q", symbol, got, want)
		}
	}
}

func TestSignature(t *testing.T) {
	s := Parse("_ZN2ui4drawEPKNS_5ShapeB2v2ER5Point").Signature()
	shape, _ := s.Mention("Shape")
	point, _ := s.Mention("Point")
	if got := fmt.Sprint(s.Parameters, shape, point); got != "[ui::Shape Point] {Shape v2 false} {Point  true}" {
		t.Error(got)
	}
}

func TestSameEntity(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"_ZN4LeafC1Ei", "_ZN4LeafC2Ei"}: true, {"_ZN4LeafC1Ei", "_ZN4LeafC1El"}: false,
		{"_Z4namev", "_Z4nameB5cxx11v"}: true, {"_ZN4LeafD2Ev", "_ZN4BaseD2Ev"}: true, {"read", "write"}: false,
	} {
		if SameEntity(pair[0], pair[1]) != want {
			t.Errorf("%v: want %v", pair, want)
		}
	}
}

func TestAs(t *testing.T) {
	got := []string{As(TypeInfo, "_ZTV4Leaf"), As(Guard, "count"), As(Guard, "_ZZ3getvE4only")}
	if want := []string{"_ZTI4Leaf", "_ZGV5count", "_ZGVZ3getvE4only"}; !slices.Equal(got, want) {
		t.Error(got)
	}
}

// A quick test may only rule out what the tree would.
func TestQuickTestsAgreeWithTheTree(t *testing.T) {
	for _, symbol := range []string{
		"main", "_ZN3SQL5queryEv", "_ZN2C12C2C1ERKS0_", "_ZN3BoxIiED2Ev", "_ZN3Box3getIiEET_v", "_ZN1BCI11AEi",
		"_ZN4ItemD0Ev", "_ZN3BoxC2B2v1Ev", "_Z4stepIlEvT_", "_ZNSt6vectorIiSaIiEE5clearEv", "_Z3use3BoxIiE",
	} {
		name := Parse(symbol)
		hasVariants := name.Role == Constructor || name.Role == Destructor
		if hasVariants && !MayHaveVariants(symbol) || IsPlainlyTemplate(symbol) && !name.Template ||
			name.Template && name.IsUsers() && !MayBeTemplate(symbol) ||
			InStandard(symbol) != (name.Origin == Standard) {
			t.Errorf("%s: %s", symbol, describe(name))
		}
	}
	if !IsPlainlyTemplate("_ZN3BoxIiED2Ev") || MayHaveVariants("_ZN3SQL5queryEv") || MayBeTemplate("_Z4stepi") {
		t.Error("nothing is ruled out")
	}
}
