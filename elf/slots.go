package elf

import (
	"bytes"
	"cmp"
	"debug/elf"
	"sort"

	"linkonce/internal/arch/target"
	"linkonce/internal/object"
)

// The types of section that debug/elf does not name.
const (
	relativeBitmaps        elf.SectionType = 19 // SHT_RELR
	androidRel             elf.SectionType = 0x60000001
	androidRela            elf.SectionType = 0x60000002
	androidRelativeBitmaps elf.SectionType = 0x6fffff00
)

// dynamicRelocs is one of the tables of relocations that the loader applies.
type dynamicRelocs struct {
	relocTable
	section *Section
}

func (r *reader) dynamicRelocs() ([]dynamicRelocs, error) {
	r.dynamicOnce.Do(func() { r.dynamic, r.dynamicErr = r.readDynamicRelocs() })
	return r.dynamic, r.dynamicErr
}

func (r *reader) readDynamicRelocs() (tables []dynamicRelocs, err error) {
	f := r.file
	room := len(f.Data) // sections may overlap
	for section := range f.Sections {
		s, kind := &f.Sections[section], r.header(section).kind()
		var table relocTable
		var filled int // bytes of the file that the table stands for
		switch {
		case !s.Is(object.Loaded):
			continue
		case kind == elf.SHT_REL || kind == elf.SHT_RELA:
			table = r.relocTable(section, kind == elf.SHT_REL)
			filled = len(table.entries)
		case kind == androidRel || kind == androidRela:
			var ok bool
			if table, ok = r.unpack(f.Contents(section), kind == androidRel, room/r.word); !ok {
				return nil, f.Damaged(s.Offset, "the packed relocations are cut short or impossible")
			}
			filled = table.count() * r.word
		default:
			continue
		}
		if room -= filled; room < 0 {
			return nil, f.Damaged(s.Offset, "the sections of dynamic relocations overlap")
		}
		tables = append(tables, dynamicRelocs{table, s})
	}
	return tables, nil
}

// The flags of a group of Android's packed relocations. What a group shares is stated once, before its members.
const (
	sharesInfo = 1 << iota
	sharesStep
	sharesAddend
	hasAddends
)

// unpack turns Android's packed relocations into a plain table of at most some entries.
func (r *reader) unpack(packed []byte, inField bool, most int) (table relocTable, ok bool) {
	stream, ok := bytes.CutPrefix(packed, []byte("APS2"))
	in := numbers{Reader: bytes.NewReader(stream)}
	table = relocTable{word: r.word, stride: 3 * r.word, inField: inField}
	left, offset := in.signed(), in.signed()
	var info, addend int64
	for ok = ok && left <= int64(most); ok && left > 0; ok = ok && !in.failed {
		count, flags := in.signed(), in.signed()
		if ok = count >= 0 && count <= left; !ok {
			break
		}
		left -= count
		var step int64
		readWhere := func(shared bool) {
			if flags&sharesStep != 0 == shared {
				step = in.signed()
			}
			if flags&sharesInfo != 0 == shared {
				info = in.signed()
			}
			if flags&hasAddends == 0 {
				addend = 0
			} else if flags&sharesAddend != 0 == shared {
				addend += in.signed()
			}
		}
		for readWhere(true); count > 0 && !in.failed; count-- {
			readWhere(false)
			offset += step
			for _, value := range [...]int64{offset, info, addend} {
				table.entries = le.AppendUint64(table.entries, uint64(value))[:len(table.entries)+r.word]
			}
		}
	}
	return table, ok && !in.failed && left == 0
}

// slotIndex finds the dynamic relocation of a slot.
type slotIndex struct {
	ordered                      relocTable // the run, in order of address, with which linkers start their table
	others                       map[uint64]relocPlace
	tables                       []dynamicRelocs
	dynamicSymbols, dynamicNames []byte
	// complete says that those are all the addresses in the image: it can move, and has no bitmaps of addresses.
	complete bool
}

type relocPlace struct{ table, index int32 }

// indexSlots leaves the long ordered run where it is, since a map of that costs more than a scan may.
func (r *reader) indexSlots() {
	f, symbols := r.file, r.sectionOfKind(elf.SHT_DYNSYM)
	tables, err := r.dynamicRelocs() // Linkage reports the damage
	r.slots = &slotIndex{
		others: map[uint64]relocPlace{}, tables: tables,
		dynamicSymbols: f.Contents(symbols), dynamicNames: r.linkedContents(symbols),
		complete: elf.Type(le.Uint16(f.Data[16:])) == elf.ET_DYN && err == nil &&
			r.sectionOfKind(relativeBitmaps)+r.sectionOfKind(androidRelativeBitmaps) == 0,
	}
	for i, table := range tables {
		next := 0
		if r.slots.ordered.count() == 0 && table.count() > 0 {
			for next = 1; next < table.count() && table.at(next).offset > table.at(next-1).offset; {
				next++
			}
			r.slots.ordered = table.relocTable
			r.slots.ordered.entries = table.entries[:next*table.stride]
		}
		for ; next < table.count(); next++ {
			r.slots.others[table.at(next).offset] = relocPlace{int32(i), int32(next)}
		}
	}
}

func (x *slotIndex) find(addr uint64) (rawReloc, bool) {
	if at, found := x.others[addr]; found {
		return x.tables[at.table].at(int(at.index)), true
	}
	i, found := sort.Find(x.ordered.count(), func(i int) int { return cmp.Compare(addr, x.ordered.at(i).offset) })
	if !found {
		return rawReloc{}, false
	}
	return x.ordered.at(i), true
}

// PointerAt implements object.Details.
func (r *reader) PointerAt(addr uint64) Pointer {
	r.slotsOnce.Do(r.indexSlots)
	raw, relocated := r.slots.find(addr)
	pointer := Pointer{Addr: uint64(raw.addend)}
	// The slot of a call starts with the address of a stub, which is no addend.
	if !relocated || raw.inField && r.abi.FormOf(raw.kind).Use != target.ByCall {
		if slot := r.file.From(addr); len(slot) >= r.word {
			pointer.Addr = r.wordAt(slot, 0)
			pointer.Number = !relocated && r.slots.complete && pointer.Addr != 0
		}
	}
	size := uint64(r.symbolSize())
	if entry, ok := object.Slice(r.slots.dynamicSymbols, uint64(raw.symbol)*size, size); ok && raw.symbol != 0 {
		symbol := r.rawSymbol(entry)
		pointer.Symbol, _ = object.CString(r.slots.dynamicNames, uint64(symbol.name))
		if pointer.Addr += symbol.value; symbol.section == elf.SHN_UNDEF {
			pointer.Addr = 0
		}
	}
	if r.word == 4 {
		pointer.Addr = uint64(uint32(pointer.Addr))
	}
	if r.abi.ModeBit && pointer.Addr&1 != 0 && !pointer.Number && r.startsCode(pointer.Addr-1) {
		pointer.Addr--
	}
	return pointer
}

// startsCode reports whether an even address is in code, and the next starts no constant. Firmware keeps both in one
// section.
func (r *reader) startsCode(addr uint64) bool {
	for range r.file.At(addr + 1) {
		return false
	}
	section := r.file.SectionAt(addr)
	return section >= 0 && r.file.Sections[section].Is(object.Code)
}
