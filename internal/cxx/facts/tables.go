package facts

import (
	"cmp"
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
			var base *object.Symbol
			if base, all.err = (Copy{u, info}).firstBase(); base == nil || !slices.Contains(bases, base.Name) {
				continue
			}
			for symbol := range u.File.Named(cxxname.As(cxxname.Table, info.Name)) { // it need not be exported
				var table *Data
				table, all.err = Copy{u, symbol}.Data()
				all.found = append(all.found, Derivation{table.Copy, base.Name, table.Slots()})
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
	if word := target.Of(file).PointerSize; file.Linked() {
		// The first base follows the kind and the name, or else those and eight bytes of flags.
		return slices.ContainsFunc([]uint64{2 * word, 2*word + 8}, func(at uint64) bool {
			base := file.PointerAt(symbol.Addr + at)
			return slices.Contains(names, base.Symbol) || base.Symbol == "" && file.Kind == object.Executable &&
				slices.Contains(names, file.PointerAt(base.Addr).Symbol) // the loader copies it there
		})
	} else if !file.Sections[symbol.Section].Is(object.Grouped) {
		return true
	}
	relocs, err := file.ReadRelocs(nil, int(symbol.Section))
	return err != nil || slices.ContainsFunc(relocs, func(r object.Reloc) bool {
		return r.Symbol != object.NoSymbol && slices.Contains(names, file.Symbols[r.Symbol].Name)
	})
}

// firstBase reads from type information that of the base at the start of its class, or returns nil.
func (c Copy) firstBase() (*object.Symbol, error) {
	info, err := c.Data()
	words, word := info.Words(), target.Of(c.File).PointerSize
	if len(words) == 0 || words[0] == nil {
		return nil, err
	}
	at := 2 // after the kind and the name
	switch cxxname.Parse(words[0].Name).Last() {
	case "__si_class_type_info":
	case "__vmi_class_type_info":
		// the other bits of a base's word are its offset, and whether it is virtual
		const flagsAndCount, isPublic = 8, 2
		at += int(flagsAndCount / word)
		if at+1 >= len(words) || binary.LittleEndian.Uint32(info.Bytes[uint64(at+1)*word:])&^isPublic != 0 {
			return nil, err
		}
	default:
		return nil, err
	}
	if at >= len(words) || words[at] == nil {
		return nil, err
	}
	return c.typeInfoAt(words[at]), err
}

// typeInfoAt returns the symbol of some type information, which may be undefined, or nil. Where a hidden one was
// stripped, the name of its class is still in it.
func (u *Unit) typeInfoAt(to *Referent) *object.Symbol {
	name := cxxname.Bare(to.Name)
	if to.Offset != 0 || name == "" {
		if !to.Here || !u.File.Linked() {
			return nil
		}
		text, _ := object.CString(u.File.From(u.File.PointerAt(to.Addr+target.Of(u.File).PointerSize).Addr), 0)
		if !cxxname.IsClassName(text) || u.File.SectionAt(to.Addr) < 0 {
			return nil
		}
		name := cxxname.OfType(cxxname.TypeInfo, text)
		return &object.Symbol{Name: name, Addr: to.Addr, Section: int32(u.File.SectionAt(to.Addr))}
	}
	return u.symbolFor(name)
}

func (u *Unit) symbolFor(name string) *object.Symbol {
	return cmp.Or(u.Definition(name), &object.Symbol{Name: name, Section: object.Undefined})
}
