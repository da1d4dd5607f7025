package facts

import (
	"encoding/binary"
	"slices"

	"linkonce/internal/arch/target"
	"linkonce/internal/cxxname"
	"linkonce/internal/object"
)

// Words returns where each word of the data leads, or nil for a number. There are none for a relative table.
func (d *Data) Words() []*Referent {
	word := target.Of(d.File).PointerSize
	words := make([]*Referent, uint64(len(d.Bytes))/word)
	for _, p := range d.Pointers {
		if p.Size != word || p.At/word >= uint64(len(words)) {
			return nil
		}
		words[p.At/word] = p.To
	}
	return words
}

// Slots returns the functions of a class's own virtual table, without those of its further bases that follow it.
// There are none where that part cannot be told.
func (d *Data) Slots() []*Referent {
	const header = 2 // an offset and the type information; more come first where there are virtual bases
	isData := func(r *Referent) bool { return r != nil && !r.IsCode }
	slots := d.Words()
	if len(slots) <= header || !isData(slots[header-1]) {
		return nil
	}
	slots = slots[header:]
	end := slices.IndexFunc(slots, func(r *Referent) bool { return r == nil || isData(r) })
	if end >= 0 && d.Symbol.Size == 0 { // padding follows it, or in a stripped image other tables
		return slots[:end]
	}
	if next := slices.IndexFunc(slots, isData); next > 0 {
		return slots[:next-1]
	}
	return slots
}

// Derivation is a table whose class starts with a base that another unit defines.
type Derivation struct {
	Table Copy
	Base  string // its type information
	Slots []*Referent
}

type derivations struct {
	found []Derivation
	err   error
}

var derived object.Memo[derivations]

// Derivations returns the unit's tables that go on from another unit's.
func (u *Unit) Derivations() ([]Derivation, error) {
	known := derived.Get(u.File, func() (all derivations) {
		bases := u.Symbols().Bases
		for i := 0; i < len(u.File.Symbols) && len(bases) > 0 && all.err == nil; i++ {
			info := &u.File.Symbols[i]
			if !info.Defined() || u.File.IsCode(info) || cxxname.KindOf(info.Name) != cxxname.TypeInfo ||
				!mayReferTo(u.File, info, bases) {
				continue
			}
			var base string
			if base, all.err = (Copy{u, info}).firstBase(); !slices.Contains(bases, base) {
				continue
			}
			for symbol := range u.File.Named(cxxname.As(cxxname.Table, info.Name)) { // it need not be exported
				var table *Data
				table, all.err = Copy{u, symbol}.Data()
				all.found = append(all.found, Derivation{table.Copy, base, table.Slots()})
				break
			}
		}
		return all
	})
	return known.found, known.err
}

// mayReferTo is the quick test that most type information fails: template instances have a section each, and nearly
// all derive from classes of their own file.
func mayReferTo(file *object.File, symbol *object.Symbol, names []string) bool {
	if file.Linked() || !file.Sections[symbol.Section].Is(object.Grouped) {
		return true
	}
	relocs, err := file.ReadRelocs(nil, int(symbol.Section))
	return err != nil || slices.ContainsFunc(relocs, func(r object.Reloc) bool {
		return r.Symbol != object.NoSymbol && slices.Contains(names, file.Symbols[r.Symbol].Name)
	})
}

// firstBase reads from type information that of the base at the start of its class, or returns "".
func (c Copy) firstBase() (string, error) {
	info, err := c.Data()
	words, word := info.Words(), target.Of(c.File).PointerSize
	if len(words) == 0 || words[0] == nil {
		return "", err
	}
	at := 2 // after the kind and the name
	switch cxxname.Parse(words[0].Name).Last() {
	case "__si_class_type_info":
	case "__vmi_class_type_info":
		// the other bits of a base's word are its offset, and whether it is virtual
		const flagsAndCount, isPublic = 8, 2
		at += int(flagsAndCount / word)
		if at+1 >= len(words) || binary.LittleEndian.Uint32(info.Bytes[uint64(at+1)*word:])&^isPublic != 0 {
			return "", err
		}
	default:
		return "", err
	}
	if at >= len(words) || words[at] == nil {
		return "", err
	}
	return cxxname.Bare(words[at].Name), err
}
