package macho

import (
	"slices"

	"github.com/blacktop/go-macho/types"

	"linkonce/internal/object"
)

const (
	relocSize            = 8
	authenticatedPointer = 11 // ARM64_RELOC_AUTHENTICATED_POINTER
)

// rawReloc is the second word of a relocation_info.
type rawReloc uint32

func (w rawReloc) index() uint32  { return uint32(w) & 0xffffff }
func (w rawReloc) size() uint8    { return 1 << (w >> 25 & 3) }
func (w rawReloc) external() bool { return w>>27&1 != 0 }
func (w rawReloc) kind() uint8    { return uint8(w >> 28) }

var arm64Forms = [16]Reloc{
	types.ARM64_RELOC_UNSIGNED:            {Kind: object.Address},
	types.ARM64_RELOC_BRANCH26:            {Kind: object.Branch},
	types.ARM64_RELOC_PAGE21:              {Kind: object.Page},
	types.ARM64_RELOC_PAGEOFF12:           {Kind: object.PageOffset},
	types.ARM64_RELOC_GOT_LOAD_PAGE21:     {Kind: object.Page, Indirect: true},
	types.ARM64_RELOC_GOT_LOAD_PAGEOFF12:  {Kind: object.PageOffset, Indirect: true},
	types.ARM64_RELOC_POINTER_TO_GOT:      {Indirect: true},
	types.ARM64_RELOC_TLVP_LOAD_PAGE21:    {Kind: object.Page, Indirect: true},
	types.ARM64_RELOC_TLVP_LOAD_PAGEOFF12: {Kind: object.PageOffset, Indirect: true},
	authenticatedPointer:                  {Kind: object.Address},
}

var amd64Forms = [16]Reloc{
	types.X86_64_RELOC_UNSIGNED: {Kind: object.Address},
	types.X86_64_RELOC_SIGNED:   {Kind: object.Relative, Bias: 4},
	types.X86_64_RELOC_BRANCH:   {Kind: object.Relative, Bias: 4, Before: 1}, // a DTrace probe becomes nops
	types.X86_64_RELOC_GOT_LOAD: {Kind: object.Relative, Bias: 4, Indirect: true, Before: 2},
	types.X86_64_RELOC_GOT:      {Kind: object.Relative, Bias: 4, Indirect: true},
	types.X86_64_RELOC_SIGNED_1: {Kind: object.Relative, Bias: 5},
	types.X86_64_RELOC_SIGNED_2: {Kind: object.Relative, Bias: 6},
	types.X86_64_RELOC_SIGNED_4: {Kind: object.Relative, Bias: 8},
	types.X86_64_RELOC_TLV:      {Kind: object.Relative, Bias: 4, Indirect: true, Before: 2},
}

// AppendRelocs implements object.Details.
func (r *reader) AppendRelocs(to []Reloc, section int) ([]Reloc, error) {
	f := r.file
	offset, count := r.headers[section].relocsOffset(), r.headers[section].relocsCount()
	if count == 0 {
		return to, nil
	}
	table, err := f.Table("a relocation table", offset, count, relocSize)
	if err != nil {
		return nil, err
	}
	arm, forms, subtractor := f.Arch.IsARM(), &amd64Forms, uint8(types.X86_64_RELOC_SUBTRACTOR)
	if arm {
		forms, subtractor = &arm64Forms, uint8(types.ARM64_RELOC_SUBTRACTOR)
	}
	to = slices.Grow(to, int(count))
	contents, base := f.Contents(section), f.Sections[section].Addr
	var prefix rawReloc // an ADDEND or SUBTRACTOR entry, which qualifies the next one
	for at := 0; at < len(table); at += relocSize {
		info := rawReloc(le.Uint32(table[at+4:]))
		if info.kind() == subtractor || arm && info.kind() == uint8(types.ARM64_RELOC_ADDEND) {
			prefix = info
			continue
		}
		to = append(to, forms[info.kind()])
		reloc := &to[len(to)-1]
		reloc.Offset = word(table, at)
		reloc.Size = info.size()
		field, inside := object.Slice(contents, reloc.Offset, uint64(reloc.Size))
		symbol, known := r.symbolOf(info)
		reloc.Symbol = symbol
		if inside && (reloc.Kind == object.Address || reloc.Kind == object.Relative) {
			reloc.Addend = storedAddend(field, info, reloc, base)
		}
		switch {
		case prefix == 0:
		case prefix.kind() == subtractor:
			known = known && r.subtract(reloc, prefix, section)
		default:
			reloc.Addend = int64(int32(prefix.index()<<8) >> 8)
		}
		if !inside || !known {
			return nil, f.Damaged(offset+uint64(at), "a relocation's place or symbol is out of range")
		}
		prefix = 0
	}
	return to, nil
}

func (r *reader) symbolOf(info rawReloc) (int32, bool) {
	if !info.external() {
		return object.NoSymbol, true
	}
	index := int32(info.index())
	if int(index) < len(r.symbolOfEntry) {
		index = r.symbolOfEntry[index]
	}
	return index, int(index) < len(r.file.Symbols)
}

// storedAddend reads the addend that Mach-O keeps in the field itself.
func storedAddend(field []byte, info rawReloc, reloc *Reloc, base uint64) int64 {
	var stored int64
	switch {
	case len(field) == 8 && info.kind() != authenticatedPointer:
		stored = int64(le.Uint64(field))
	case len(field) >= 4:
		stored = int64(int32(le.Uint32(field)))
	}
	switch {
	case reloc.Kind != object.Relative:
		return stored
	case info.external():
		return stored + int64(reloc.Bias) - 4
	default:
		return stored + int64(base+reloc.Offset) + int64(reloc.Bias)
	}
}

// subtract restates "target - symbol" as relative to the field, which is what it means in a relative pointer.
func (r *reader) subtract(reloc *Reloc, subtractor rawReloc, section int) bool {
	index, ok := r.symbolOf(subtractor)
	reloc.Kind = object.Difference
	reloc.Addend += int64(r.file.Sections[section].Addr + reloc.Offset)
	if ok && index != object.NoSymbol {
		from := &r.file.Symbols[index]
		reloc.Addend -= int64(from.Addr)
		if int(from.Section) == section {
			reloc.Kind = object.Relative
		}
	}
	return ok
}
