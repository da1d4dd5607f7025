package compare

import (
	"fmt"
	"testing"

	"linkonce/internal/arch/listing"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/object"
)

func named(name string, aliases ...string) *facts.Referent {
	return &facts.Referent{Target: listing.Target{Name: name}, Aliases: aliases, Exact: true, IsCode: true}
}

// table has a word for each referent, of which nil is zero.
func table(words ...*facts.Referent) *facts.Data {
	size := uint64(8 * len(words))
	d := &facts.Data{Bytes: make([]byte, size), Size: facts.Size{Min: size, Max: size}}
	d.Symbol = &object.Symbol{Name: "_ZTV1S"}
	for i, to := range words {
		if to != nil {
			d.Pointers = append(d.Pointers, facts.Reference{At: uint64(8 * i), Size: 8, To: to})
		}
	}
	return d
}

func TestData(t *testing.T) {
	f, g, private := named("_ZN1S1fEv"), named("_ZN1S1gEv"), &facts.Referent{}
	text := func(s string) *facts.Referent { return &facts.Referent{Text: s, IsText: true} }
	for name, c := range map[string]struct {
		a, b *facts.Data
		want string
	}{
		"equal":          {table(f, g), table(f, g), "same 16"},
		"swapped":        {table(nil, f, g), table(nil, g, f), "proven 8"},
		"longer":         {table(f), table(f, g), "proven 8"},
		"emptied":        {table(f, g), table(nil, g), "empty-slot 16"},
		"an alias":       {table(f), table(named(g.Name, f.Name)), "other-symbol 8"},
		"no name":        {table(f), table(private), "same 8"},
		"another string": {table(text("one")), table(text("two")), "proven 0"},
		"__TIME__":       {table(text("at 09:15:01: hello")), table(text("at 09:15:02: hello")), "compilers-text 8"},
		"an address":     {table(text("02:00:11:22:33:44")), table(text("02:00:11:22:33:45")), "proven 0"},
		"__FILE__":       {table(text("a/s.h")), table(text("../a/s.h")), "compilers-text 8"},
	} {
		for _, d := range []DataVerdict{Data(c.a, c.b), Data(c.b, c.a)} {
			if got := fmt.Sprint(show(d.Verdict), " ", d.Offset); got != c.want {
				t.Errorf("%s: got %s, want %s", name, got, c.want)
			}
		}
	}
}

func TestMisplaced(t *testing.T) {
	base := []*facts.Referent{named("_ZN1B1fEv"), named("_ZN1B1gEv")}
	for want, derived := range map[int][]*facts.Referent{
		-1: {named("_ZN1D1fEv"), base[1], named("_ZN1D1hEv")},
		0:  {named("_ZN1D1gEv"), base[0]},
		1:  {base[0]},
	} {
		if got := Misplaced(base, derived, true); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}
