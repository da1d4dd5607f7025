package macho

import (
	"strings"

	"github.com/blacktop/go-macho/types"

	"linkonce/internal/memory"
	"linkonce/internal/object"
)

type symtab struct {
	entries, names []byte
	objectStabs    []int   // the N_OSO entries
	symbolOfEntry  []int32 // set where stabs make the two numberings differ and relocations need them
}

func (r *reader) readSymbols() (err error) {
	f, c := r.file, r.command(types.LC_SYMTAB)
	if c.data == nil {
		return nil
	}
	if len(c.data) < 24 {
		return f.Damaged(c.offset, "the symbol table command is too short")
	}
	offset := word(c.data, 8)
	if r.entries, err = f.Table("the symbol table", offset, word(c.data, 12), uint64(r.nlistSize())); err != nil {
		return err
	}
	if r.names, err = f.Table("the string table", word(c.data, 16), 1, word(c.data, 20)); err != nil {
		return err
	}
	if commandsEnd := r.headerSize() + word(f.Data, 20); commandsEnd < word(c.data, 16) {
		f.Bulk = f.Data[commandsEnd:word(c.data, 16)]
	}
	count, budget := r.findStabs(), object.NameBudgetOf(f.Data)
	f.Symbols = memory.Table[Symbol](count)
	if f.Kind == object.Relocatable && count < len(r.entries)/r.nlistSize() {
		r.symbolOfEntry = make([]int32, len(r.entries)/r.nlistSize())
	}
	for at, next := 0, 0; at < len(r.entries); at += r.nlistSize() {
		entry := r.entries[at : at+r.nlistSize()]
		if r.symbolOfEntry != nil {
			r.symbolOfEntry[at/r.nlistSize()] = int32(next)
		}
		if types.NType(entry[4])&types.N_STAB != 0 {
			continue
		}
		if next == count || !r.decode(entry, &f.Symbols[next]) || !budget.Spend(f.Symbols[next].Name) {
			return f.Damaged(offset+uint64(at), "a symbol's name or section is out of range")
		}
		next++
	}
	return nil
}

// findStabs notes where the debug map's objects start, and returns the number of real symbols.
func (r *reader) findStabs() (symbols int) {
	for at := 0; at < len(r.entries); at += r.nlistSize() {
		switch kind := types.NType(r.entries[at+4]); {
		case kind&types.N_STAB == 0:
			symbols++
		case kind == types.N_OSO:
			r.objectStabs = append(r.objectStabs, at)
		}
	}
	return symbols
}

// decode fills in a blank symbol. A copy of one that was just written would stall the processor.
func (r *reader) decode(entry []byte, s *Symbol) bool {
	kind, desc := types.NType(entry[4]), types.NDescType(le.Uint16(entry[6:]))
	name, ok := object.CString(r.names, word(entry, 0))
	s.Name, s.Addr, s.Section = plainName(name), r.addressAt(entry, 8), object.Undefined
	if kind&types.N_PEXT != 0 {
		s.Flags = object.Hidden | object.Demoted
	}
	if kind&types.N_EXT != 0 {
		s.Binding = object.Global
		s.Flags &^= object.Demoted
	}
	switch kind & types.N_TYPE {
	case types.N_SECT:
		s.Section = int32(entry[5]) - 1
		ok = ok && s.Section >= 0 && int(s.Section) < len(r.file.Sections)
		// ld -r leaves the weak bit on the copies that it makes local, and those compete with nothing.
		if desc&types.WEAK_DEF != 0 && s.Binding == object.Global {
			s.Binding = object.Weak
			if desc&types.WEAK_REF != 0 {
				s.Flags |= object.AutoHide
			}
		}
		if desc&types.NO_DEAD_STRIP != 0 && r.file.Kind == object.Relocatable {
			s.Flags |= object.Retained
		}
		if s.Binding == object.Local && (desc&types.ALT_ENTRY != 0 || strings.HasPrefix(name, "ltmp")) {
			s.Flags |= object.Label
		}
	case types.N_ABS:
		s.Section = object.Absolute
	case types.N_UNDF:
		if s.Addr != 0 && r.file.Kind == object.Relocatable {
			s.Section = object.Common
			s.Size = s.Addr
			s.Addr = 1 << (desc >> 8 & 15)
		}
	}
	return ok
}

func plainName(name string) string { return strings.TrimPrefix(name, "_") }

// nameOfEntry returns the name of the entry at a byte offset in the symbol table.
func (r *reader) nameOfEntry(at int) string {
	name, _ := object.CString(r.names, word(r.entries, at))
	return name
}

// DebugMap implements object.Details.
func (r *reader) DebugMap() []DebugObject {
	objects := make([]DebugObject, len(r.objectStabs))
	for i, at := range r.objectStabs {
		objects[i].Path = r.nameOfEntry(at)
		objects[i].Symbols = func() []DebugSymbol { return r.stabsAfter(at) }
	}
	return objects
}

func (r *reader) stabsAfter(objectStab int) (symbols []DebugSymbol) {
	for at := objectStab + r.nlistSize(); at < len(r.entries); at += r.nlistSize() {
		switch kind := types.NType(r.entries[at+4]); {
		case kind == types.N_OSO || kind&types.N_STAB == 0:
			return symbols
		case kind == types.N_FUN || kind == types.N_GSYM || kind == types.N_STSYM:
			// A second N_FUN, without a name, gives the function's size.
			if name := r.nameOfEntry(at); name != "" {
				symbols = append(symbols, DebugSymbol{Name: plainName(name), Addr: r.addressAt(r.entries, at+8)})
			}
		}
	}
	return symbols
}

// Prelinks implements object.Details. ld64 gives the N_SO of an object that it loads no address, but moves one
// that it copies from a prelinked object to that object's place.
func (r *reader) Prelinks() []uint64 {
	marks := make([]uint64, len(r.objectStabs))
	for i, at := range r.objectStabs {
		if before := r.entries[max(at-r.nlistSize(), 0):]; types.NType(before[4]) == types.N_SO && before[5] != 0 {
			marks[i] = r.addressAt(before, 8) + 1
		}
	}
	return marks
}
