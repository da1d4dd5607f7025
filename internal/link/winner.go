package link

import (
	"cmp"
	"slices"

	"linkonce/internal/link/match"
	"linkonce/internal/object"
)

// Winner says which copies the binary's definition of a name can be.
type Winner struct {
	Symbol     *object.Symbol // in the binary; nil if there is no binary, or it was stripped or dead-stripped
	Candidates []Copy         // one where the evidence is clear, several where copies cannot be told apart
}

// Winner works out from the binary, never from link order, which copy of a group it holds.
func (l *Link) Winner(group *Group) (Winner, error) {
	var winner Winner
	if l.Binary == nil {
		return winner, nil
	}
	for symbol := range l.Binary.Named(group.Name) {
		if !symbol.Defined() {
			continue
		}
		candidates, err := l.Matching(group.Copies, l.Binary, symbol)
		if err != nil {
			return Winner{}, err
		}
		// A name that repeats also has private definitions, which were never merged; the external one is the group's.
		if len(winner.Candidates) == 0 || len(candidates) > 0 && symbol.Binding != object.Local {
			winner = Winner{symbol, candidates}
		}
	}
	return winner, nil
}

// Matching returns the copies that a definition in a file can be: by its bytes, and then as Likeliest says.
// Where the file is stripped, the caller makes up the definition from an address.
func (l *Link) Matching(copies []Copy, file *object.File, linked *object.Symbol) ([]Copy, error) {
	var candidates []Copy
	for _, c := range copies {
		same, err := Holds(file, linked, c)
		if err != nil {
			return nil, err
		}
		if same {
			candidates = append(candidates, c)
		}
	}
	return l.Likeliest(candidates, linked.Addr), nil
}

// Likeliest narrows, in place, copies whose bytes all fit the definition at an address.
func (l *Link) Likeliest(copies []Copy, addr uint64) []Copy {
	// No linker prefers a link-once copy to a strong definition.
	copies = narrow(copies, func(c Copy) bool { return c.Symbol.Binding == object.Global && !c.Symbol.LinkOnce() })
	// Of common symbols every linker takes the largest, although ld64's debug map credits the first.
	if len(copies) > 1 && !slices.ContainsFunc(copies, func(c Copy) bool { return c.Symbol.Defined() }) {
		largest := slices.MaxFunc(copies, func(a, b Copy) int { return cmp.Compare(a.Symbol.Size, b.Symbol.Size) })
		copies = narrow(copies, func(c Copy) bool { return c.Symbol.Size == largest.Symbol.Size })
	}
	if len(copies) > 1 && l.Binary != nil {
		copies = narrow(copies, func(c Copy) bool { return l.supplied(c, addr) })
	}
	return copies
}

// Holds reports whether a definition in a linked file has the bytes of a copy.
func Holds(file *object.File, linked *object.Symbol, c Copy) (bool, error) {
	if c.File.IsCode(c.Symbol) {
		placed, err := match.Place(file, linked.Addr, c.File, c.Symbol)
		return placed != nil, err
	}
	if linked.Size != 0 && c.Symbol.Size != 0 && linked.Size != c.Symbol.Size {
		return false, nil
	}
	data := file.From(linked.Addr)
	if c.File.Bytes(c.Symbol) == nil {
		initial := data[:min(uint64(len(data)), c.Symbol.Size)]
		return !slices.ContainsFunc(initial, func(b byte) bool { return b != 0 }), nil
	}
	relocs, err := c.File.Relocs(int(c.Symbol.Section))
	return err == nil && match.PieceOf(c.File, c.Symbol, relocs).Matches(data, linked.Addr), err
}

// narrow keeps the copies that pass a test, unless none does.
func narrow(copies []Copy, keep func(Copy) bool) []Copy {
	if !slices.ContainsFunc(copies, keep) {
		return copies
	}
	return slices.DeleteFunc(copies, func(c Copy) bool { return !keep(c) })
}
