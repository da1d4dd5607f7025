package macho

import (
	"github.com/blacktop/go-macho/pkg/fixupchains"
	"github.com/blacktop/go-macho/types"

	"linkonce/internal/object"
)

const fixupsHeaderSize = 28

// fixups describes the chained fixups of an image. Without them, a slot holds its plain address.
type fixups struct {
	pointerFormat fixupchains.DCPtrKind
	importFormat  fixupchains.ImportFormat
	imports       []byte
	importNames   []byte
	dysymtab      []byte
	boundSlots
}

// PointerAt implements object.Details.
func (r *reader) PointerAt(addr uint64) Pointer {
	slot := r.file.From(addr)
	if len(slot) < r.pointerSize {
		return Pointer{}
	}
	r.once.Do(r.readFixups)
	pointer := r.decodePointer(r.addressAt(slot, 0))
	if pointer.Symbol == "" {
		pointer.Symbol = r.indirectSymbol(addr)
	}
	// A slot that opcodes bind holds nothing, or its addend.
	if pointer.Symbol == "" && r.pointerFormat == 0 && r.file.SectionAt(pointer.Addr) < 0 && r.boundAt(addr) != "" {
		pointer = Pointer{Symbol: r.boundAt(addr)}
	}
	pointer.Symbol = plainName(pointer.Symbol)
	return pointer
}

func (r *reader) readFixups() {
	r.fixups = &fixups{dysymtab: r.command(types.LC_DYSYMTAB).data}
	data := r.linkEdit(types.LC_DYLD_CHAINED_FIXUPS)
	from := func(offset uint64) []byte { return data[min(offset, uint64(len(data))):] }
	if len(data) < fixupsHeaderSize {
		return
	}
	r.imports = from(word(data, 8))
	r.importNames = from(word(data, 12))
	r.importFormat = fixupchains.ImportFormat(le.Uint32(data[20:]))
	startsAt := word(data, 4)
	starts := from(startsAt)
	for i := 4; i+4 <= len(starts) && uint32(i/4) <= le.Uint32(starts); i += 4 {
		offset := word(starts, i)
		if segment := from(startsAt + offset); offset != 0 && len(segment) >= 8 {
			r.pointerFormat = fixupchains.DCPtrKind(le.Uint16(segment[6:]))
			return
		}
	}
}

func (r *reader) decodePointer(raw uint64) Pointer {
	format := r.pointerFormat
	generic := format == fixupchains.DYLD_CHAINED_PTR_64 || format == fixupchains.DYLD_CHAINED_PTR_64_OFFSET
	// Before chained fixups, arm64e had chains of the same form that bind opcodes start.
	threaded := format == 0 && r.file.Arch == object.ARM64E
	base := r.base
	if format == fixupchains.DYLD_CHAINED_PTR_64 || format == fixupchains.DYLD_CHAINED_PTR_ARM64E || threaded {
		base = 0
	}
	switch {
	case format == 0 && !threaded || raw == 0:
		return Pointer{Addr: raw &^ (1 << 63), Tagged: raw>>63 != 0}
	case format == fixupchains.DYLD_CHAINED_PTR_32 && fixupchains.Generic32IsBind(uint32(raw)):
		return r.imported(fixupchains.DyldChainedPtr32Bind{Pointer: uint32(raw)}.Ordinal())
	case format == fixupchains.DYLD_CHAINED_PTR_32:
		return Pointer{Addr: fixupchains.DyldChainedPtr32Rebase{Pointer: uint32(raw)}.Target()}
	case generic && fixupchains.Generic64IsBind(raw):
		return r.imported(fixupchains.DyldChainedPtr64Bind{Pointer: raw}.Ordinal())
	case generic:
		rebase := fixupchains.DyldChainedPtr64Rebase{Pointer: raw}
		return Pointer{Addr: base + rebase.Target(), Tagged: rebase.High8() >= 0x80}
	case fixupchains.DcpArm64eIsBind(raw):
		return r.imported(fixupchains.DyldChainedPtrArm64eBind24{Pointer: raw}.Ordinal())
	case fixupchains.DcpArm64eIsAuth(raw):
		return Pointer{Addr: r.base + fixupchains.DyldChainedPtrArm64eAuthRebase{Pointer: raw}.Target()}
	default:
		rebase := fixupchains.DyldChainedPtrArm64eRebase{Pointer: raw}
		return Pointer{Addr: base + rebase.Target(), Tagged: rebase.High8() >= 0x80}
	}
}

func (r *reader) imported(ordinal uint64) Pointer {
	_, name, _ := r.chainedImport(ordinal)
	return Pointer{Symbol: name}
}

// indirectSymbol names a slot of the GOT or of the lazy pointers, which works in stripped images too.
func (r *reader) indirectSymbol(addr uint64) string {
	section := r.file.SectionAt(addr)
	header := r.headers[section]
	kind := header.flags() & types.SectionType
	if kind != types.NonLazySymbolPointers && kind != types.LazySymbolPointers || len(r.dysymtab) < 64 {
		return ""
	}
	index := header.firstIndirect() + (addr-r.file.Sections[section].Addr)/uint64(r.pointerSize)
	entry, ok := object.Slice(r.file.Data, word(r.dysymtab, 56)+4*index, 4)
	if !ok || word(entry, 0) >= uint64(len(r.entries)/r.nlistSize()) {
		return ""
	}
	return r.nameOfEntry(int(le.Uint32(entry)) * r.nlistSize())
}
