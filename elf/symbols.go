package elf

import (
	"debug/elf"
	"strings"

	"linkonce/internal/memory"
	"linkonce/internal/object"
)

const bindGNUUnique = elf.STB_LOOS

// rawSymbol is an entry of a table of symbols.
type rawSymbol struct {
	name        uint32
	info, other uint8
	section     elf.SectionIndex
	value, size uint64
}

func (r *reader) rawSymbol(entry []byte) rawSymbol {
	if r.word == 4 {
		return rawSymbol{le.Uint32(entry), entry[12], entry[13], elf.SectionIndex(le.Uint16(entry[14:])),
			uint64(le.Uint32(entry[4:])), uint64(le.Uint32(entry[8:]))}
	}
	return rawSymbol{le.Uint32(entry), entry[4], entry[5], elf.SectionIndex(le.Uint16(entry[6:])),
		le.Uint64(entry[8:]), le.Uint64(entry[16:])}
}

func (s *rawSymbol) kind() elf.SymType { return elf.ST_TYPE(s.info) }

// symbolTable is a section of symbols, with what it takes to decode them.
type symbolTable struct {
	*reader
	offset                       uint64
	entries, names, largeIndexes []byte
	threadLocalBase              uint64
	budget                       object.NameBudget
}

func (r *reader) symbolTable(section int) symbolTable {
	f := r.file
	t := symbolTable{
		reader: r, offset: f.Sections[section].Offset, entries: f.Contents(section), names: r.linkedContents(section),
		threadLocalBase: r.threadLocalBase(), budget: object.NameBudgetOf(f.Data),
	}
	if len(f.Sections) >= int(elf.SHN_LORESERVE) {
		t.largeIndexes = f.Contents(r.sectionOfKind(elf.SHT_SYMTAB_SHNDX))
	}
	return t
}

func (t *symbolTable) count() int { return len(t.entries) / t.symbolSize() }

// decode fills in a symbol, and returns its entry.
func (t *symbolTable) decode(i int, s *Symbol) (rawSymbol, error) {
	f, entry := t.file, t.rawSymbol(t.entries[i*t.symbolSize():])
	name, named := object.CString(t.names, uint64(entry.name))
	section, placed := t.symbolSection(entry.section, t.largeIndexes, i)
	if !named || !placed || !t.budget.Spend(name) {
		return entry, f.Damaged(t.offset+uint64(i*t.symbolSize()), "a symbol's name or section is out of range")
	}
	*s = Symbol{Name: name, Addr: entry.value, Size: entry.size, Section: section}
	t.classify(s, &entry)
	if t.abi.ModeBit && (entry.kind() == elf.STT_FUNC || entry.kind() == elf.STT_GNU_IFUNC) {
		s.Addr &^= 1
	}
	switch {
	case !s.Defined():
	case f.Kind == object.Relocatable:
		s.Addr += f.Sections[section].Addr
	case entry.kind() == elf.STT_TLS:
		s.Addr += t.threadLocalBase
	}
	return entry, nil
}

func (r *reader) readSymbols() error {
	section := r.sectionOfKind(elf.SHT_SYMTAB)
	if section == 0 {
		section = r.sectionOfKind(elf.SHT_DYNSYM)
	}
	r.symbols = section
	table := r.symbolTable(section)
	r.file.Symbols = memory.Table[Symbol](table.count())
	// GNU ld lists the symbols that it made local last, under a file without a name. It also gives no name to the
	// files of link-time optimization, which come earlier and hold what was static all along.
	demoted := len(r.file.Symbols)
	for i := range r.file.Symbols {
		s := &r.file.Symbols[i]
		s.Size = 0 // a fresh page that is read first, as a test for nil does, costs a second fault
		entry, err := table.decode(i, s)
		if err != nil {
			return err
		}
		if s.Binding == object.Weak { // where thread-locals are emulated, as on Android, this is all that holds one
			s.Name = strings.TrimPrefix(s.Name, "__emutls_t.")
		}
		if entry.kind() == elf.STT_FILE {
			if demoted = len(r.file.Symbols); s.Name == "" && r.file.Kind != object.Relocatable {
				demoted = i + 1
			}
		}
	}
	for i := demoted; i < len(r.file.Symbols) && r.file.Symbols[i].Binding == object.Local; i++ {
		r.file.Symbols[i].Flags |= object.Demoted
	}
	return nil
}

func (r *reader) symbolSection(index elf.SectionIndex, largeIndexes []byte, symbol int) (int32, bool) {
	section := uint64(index)
	switch {
	case index == elf.SHN_UNDEF:
		return object.Undefined, true
	case index == elf.SHN_COMMON:
		return object.Common, true
	case index == elf.SHN_XINDEX:
		entry, ok := object.Slice(largeIndexes, 4*uint64(symbol), 4)
		if !ok {
			return 0, false
		}
		section = uint64(le.Uint32(entry))
	case index >= elf.SHN_LORESERVE:
		return object.Absolute, true
	}
	return int32(section), section < uint64(len(r.file.Sections))
}

func (r *reader) classify(s *Symbol, entry *rawSymbol) {
	switch bind := elf.ST_BIND(entry.info); {
	case bind == elf.STB_LOCAL:
		// Untyped locals are assembler labels, such as arm64's $x and $d.
		if kind := entry.kind(); kind == elf.STT_SECTION || kind == elf.STT_FILE || kind == elf.STT_NOTYPE {
			s.Flags |= object.Label
		}
	case bind == elf.STB_WEAK || bind == bindGNUUnique || s.Defined() && r.file.Sections[s.Section].Is(object.Grouped):
		s.Binding = object.Weak
	default:
		s.Binding = object.Global
	}
	if elf.ST_TYPE(entry.info) == elf.STT_GNU_IFUNC {
		s.Flags |= object.Resolver
	}
	if kind := entry.kind(); kind == elf.STT_OBJECT || kind == elf.STT_COMMON {
		s.Flags |= object.Data
	}
	if visibility := elf.ST_VISIBILITY(entry.other); visibility == elf.STV_HIDDEN || visibility == elf.STV_INTERNAL {
		s.Flags |= object.Hidden
	}
}

// threadLocalBase returns the address from which a linked image counts its thread-local symbols.
func (r *reader) threadLocalBase() uint64 {
	if r.file.Kind != object.Relocatable {
		for i := range r.file.Sections {
			if s := &r.file.Sections[i]; s.Is(object.ThreadLocal) {
				return s.Addr
			}
		}
	}
	return 0
}
