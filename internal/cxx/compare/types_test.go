package compare

import (
	"fmt"
	"strings"
	"testing"

	"linkonce/internal/arch/target"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/object"
)

var (
	intType    = &facts.Type{Kind: facts.Signed, Size: 4, Count: 1, Text: "int"}
	longType   = &facts.Type{Kind: facts.Signed, Size: 8, Count: 1, Text: "long"}
	floatType  = &facts.Type{Kind: facts.Floating, Size: 4, Count: 1, Text: "float"}
	unsigned   = &facts.Type{Kind: facts.Unsigned, Size: 4, Count: 1, Text: "unsigned"}
	voidType   = &facts.Type{Kind: facts.Void, Count: 1, Text: "void"}
	unreadable = &facts.Type{Count: 1, Text: "?"}
)

func pointerTo(t *facts.Type) *facts.Type {
	return &facts.Type{Kind: facts.Pointer, Size: 8, Count: 1, Pointee: t}
}

// record lays out members, given as names and types, one after another.
func record(members ...any) *facts.Type {
	t := &facts.Type{Kind: facts.Record, Count: 1}
	for i := 0; i < len(members); i += 2 {
		of := members[i+1].(*facts.Type)
		t.Members = append(t.Members, facts.Member{Slot: facts.Slot{Name: members[i].(string), Offset: 8 * t.Size},
			Type: of})
		t.Size += of.Size
	}
	return t
}

func show(v Verdict) string {
	switch {
	case v.Outcome == Unknown:
		return "unknown"
	case v.IsDifferent():
		return [...]string{Possible: "possible", Likely: "likely", Proven: "proven"}[v.Certainty]
	case v.Excuse != nil:
		return v.Excuse.Name
	}
	return "same"
}

func TestLayouts(t *testing.T) {
	ab, ba := record("a", intType, "b", intType), record("b", intType, "a", intType)
	for name, c := range map[string]struct {
		a, b       *facts.Type
		inCXX, inC string
	}{
		"equal":                {ab, record("a", intType, "b", intType), "same", "same"},
		"swapped":              {ab, ba, "proven", "proven"},
		"swapped when unnamed": {record("at", ab), record("at", ba), "proven", "proven"},
		"swapped in anonymous": {record("", ab), record("", ba), "proven", "proven"},
		"renamed":              {ab, record("a", intType, "c", intType), "renamed-member", "renamed-member"},
		"a float for an int":   {ab, record("a", intType, "b", floatType), "proven", "proven"},
		"another sign":         {ab, record("a", intType, "b", unsigned), "proven", "reserved-space"},
		"longer":               {ab, record("a", intType, "b", longType), "proven", "proven"},
		"void pointer": {record("p", pointerTo(intType)), record("p", pointerTo(voidType)), "void-pointer",
			"void-pointer"},
		"unreadable": {record("p", pointerTo(intType)), record("p", pointerTo(unreadable)), "unknown",
			"unknown"},
	} {
		for _, sides := range [][2]*facts.Type{{c.a, c.b}, {c.b, c.a}} {
			a, b := &facts.Layout{Type: *sides[0]}, &facts.Layout{Type: *sides[1]}
			got := fmt.Sprint(show(Layouts(a, b, false).Verdict), " ", show(Layouts(a, b, true).Verdict))
			if want := c.inCXX + " " + c.inC; got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	}
}

func TestVirtuals(t *testing.T) {
	class := func(bySlot ...string) *facts.Layout {
		l := &facts.Layout{}
		for i, symbol := range bySlot {
			if name, _, _ := strings.Cut(symbol, "("); symbol != "" {
				slot := facts.Slot{Role: facts.Virtual, Name: name, Symbol: symbol, Offset: uint64(i)}
				l.Members = append(l.Members, facts.Member{Slot: slot})
			}
		}
		return l
	}
	for name, c := range map[string]struct {
		a, b *facts.Layout
		want string
	}{
		"one more at the end":          {class("f()"), class("f()", "g()"), "same"},
		"one more before a destructor": {class("", "", "f()"), class("g()", "", "", "f()"), "proven"},
		"swapped overloads":            {class("f(int)", "f(long)"), class("f(long)", "f(int)"), "proven"},
		"an overload that is left out": {class("f(int)", "f(long)"), class("", "f(long)"), "same"},
	} {
		for _, d := range []LayoutVerdict{Layouts(c.a, c.b, false), Layouts(c.b, c.a, false)} {
			if got := show(d.Verdict); got != c.want {
				t.Errorf("%s: got %s, want %s", name, got, c.want)
			}
		}
	}
}

func TestADifferenceIsFoundAtAnyDepth(t *testing.T) {
	a, b := intType, longType
	for range 50 {
		a, b = pointerTo(a), pointerTo(b)
	}
	if v := new(typeComparison).types(a, b); show(v) != "likely" {
		t.Error(show(v))
	}
}

func TestACycleOfTypesEnds(t *testing.T) {
	list := func() *facts.Type {
		node := record("next", pointerTo(nil))
		node.Members[0].Type.Pointee = node
		return node
	}
	if v := new(typeComparison).types(list(), list()); show(v) != "same" {
		t.Error(show(v))
	}
}

func TestSignatures(t *testing.T) {
	function := func(result *facts.Type, parameters ...*facts.Type) *facts.Signature {
		return &facts.Signature{IsFunction: true, Prototyped: true, Type: result, Parameters: parameters}
	}
	method, static := function(intType), function(intType)
	method.Receiver, static.Receiver = facts.TakesThis, facts.TakesNone
	large := record("a", longType, "b", longType, "c", longType)
	for name, c := range map[string]struct {
		declared, defined *facts.Signature
		want              string
	}{
		"equal":                 {function(intType, longType), function(intType, longType), "same"},
		"a narrower parameter":  {function(intType, intType), function(intType, longType), "proven"},
		"another sign":          {function(intType, intType), function(intType, unsigned), "likely"},
		"too few":               {function(intType), function(intType, intType), "proven"},
		"void for a number":     {function(voidType), function(intType), "likely"},
		"void for a struct":     {function(voidType), function(large), "proven"},
		"absent is not void":    {function(unreadable), function(large), "unknown"},
		"it has become static":  {method, static, "proven"},
		"absent is not static":  {function(intType), method, "same"},
		"a variable is no code": {function(intType), &facts.Signature{Type: intType}, "proven"},
	} {
		if got := show(Signatures(c.declared, c.defined, target.For(object.AMD64, object.ELF))); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
