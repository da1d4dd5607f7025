// Package metadata follows the pointers in Swift's records, in objects and in linked images alike.
package metadata

import (
	"encoding/binary"
	"strings"

	"github.com/blacktop/go-macho/types/swift"

	"linkonce/internal/arch/target"
	"linkonce/internal/object"
)

// Nowhere is an address that no file has. In an object, 0 is an address like any other.
const Nowhere = 1 << 62

// MaxName is far longer than any real name.
const MaxName = 4096

// Reader follows the pointers of an object by its relocations, and those of an image by their values.
type Reader struct {
	File *object.File
	Err  error // the first damage that was met
}

// Ref is where a pointer leads: to an address in the file, to a name, or to both.
type Ref struct {
	Addr   uint64 // or Nowhere
	Symbol string
}

// Null is the Ref of a pointer that leads nowhere.
var Null = Ref{Addr: Nowhere}

// PointerSize is that of the file's target.
func (r *Reader) PointerSize() uint64 { return target.Of(r.File).PointerSize }

// Damaged records what is wrong with the record at an address.
func (r *Reader) Damaged(addr uint64, cause string) {
	var offset uint64
	if i := r.File.SectionAt(addr); i >= 0 {
		offset = r.File.Sections[i].Offset + addr - r.File.Sections[i].Addr
	}
	if r.Err == nil {
		r.Err = r.File.Damaged(offset, "%s", cause)
	}
}

// Bytes returns nil unless the file has all of them.
func (r *Reader) Bytes(addr uint64, size int) []byte {
	if data := r.File.From(addr); len(data) >= size {
		return data[:size]
	}
	return nil
}

// Word reads 32 bits, or gives 0.
func (r *Reader) Word(addr uint64) uint32 {
	if data := r.Bytes(addr, 4); data != nil {
		return binary.LittleEndian.Uint32(data)
	}
	return 0
}

// Flags reads the start of a context descriptor.
func (r *Reader) Flags(descriptor uint64) swift.ContextDescriptorFlags {
	return swift.ContextDescriptorFlags(r.Word(descriptor))
}

// Text reads a C string.
func (r *Reader) Text(addr uint64) string {
	data := r.File.From(addr)
	text, _ := object.CString(data[:min(len(data), MaxName)], 0)
	return text
}

func (r *Reader) relocation(field uint64) (to Ref, viaSlot, found bool) {
	if r.File.Linked() {
		return Null, false, false
	}
	section := r.File.SectionAt(field)
	if section < 0 {
		return Null, false, false
	}
	relocs, err := r.File.Relocs(section)
	if r.Err == nil {
		r.Err = err
	}
	if relocs = object.Within(relocs, field-r.File.Sections[section].Addr, 1); len(relocs) == 0 {
		return Null, false, false
	}
	if relocs[0].Symbol != object.NoSymbol {
		to.Symbol = r.File.Symbols[relocs[0].Symbol].Name
	}
	if to.Addr, found = r.File.TargetAddr(relocs[0]); !found {
		to.Addr = Nowhere
	} else if relocs[0].Indirect && to.Symbol != "" { // the addend is a flag on the slot's address
		to.Addr = r.File.Symbols[relocs[0].Symbol].Addr
	}
	return to, relocs[0].Indirect, true
}

// Pointer reads an absolute pointer.
func (r *Reader) Pointer(field uint64) Ref {
	if !r.File.Linked() {
		to, _, _ := r.relocation(field)
		return to
	}
	pointer := r.File.PointerAt(field)
	if pointer.Addr == 0 {
		pointer.Addr = Nowhere
	}
	return Ref{pointer.Addr, pointer.Symbol}
}

// Direct reads a relative pointer of 32 bits.
func (r *Reader) Direct(field uint64) Ref {
	if to, _, found := r.relocation(field); found {
		return to
	}
	if offset := int32(r.Word(field)); offset != 0 {
		return Ref{Addr: field + uint64(offset)}
	}
	return Null
}

// Relative is Direct for what must be in the file.
func (r *Reader) Relative(field uint64) uint64 { return r.Direct(field).Addr }

// Indirect reads a relative pointer to a slot, and gives what that holds.
func (r *Reader) Indirect(field uint64) Ref {
	if to, viaSlot, _ := r.relocation(field); viaSlot {
		return to
	}
	return r.Pointer(r.Relative(field) &^ 3)
}

// Follow reads a relative pointer to a descriptor, whose lowest bit says that it leads to a slot.
func (r *Reader) Follow(field uint64) Ref {
	to := r.Direct(field)
	if _, viaSlot, _ := r.relocation(field); viaSlot || to.Addr&1 != 0 {
		return r.Indirect(field)
	}
	to.Addr &^= 3
	return to
}

// The first byte of a mangled name in metadata can start a pointer to a descriptor, or to a slot that holds one.
const directReference, indirectReference, referenceSize = 1, 2, 5

// Reference returns the descriptor that a mangled name starts with, and the text after it. Without one it is Null.
func (r *Reader) Reference(mangled uint64) (descriptor Ref, rest string) {
	switch data := r.Bytes(mangled, referenceSize); {
	case data != nil && data[0] == directReference:
		return r.Direct(mangled + 1), r.Text(mangled + referenceSize)
	case data != nil && data[0] == indirectReference:
		return r.Indirect(mangled + 1), r.Text(mangled + referenceSize)
	}
	return Null, r.Text(mangled)
}

// IsPlain reports whether some of a mangled name has no pointer in it.
func IsPlain(mangled string) bool {
	return !strings.ContainsFunc(mangled, func(c rune) bool { return c < ' ' })
}

// Name returns the symbol that ends in a suffix and that a pointer leads to, or "".
func (r *Reader) Name(to Ref, suffix string) string {
	if strings.HasSuffix(to.Symbol, suffix) && to.Addr == Nowhere {
		return to.Symbol
	}
	for symbol := range r.File.At(to.Addr) {
		if strings.HasSuffix(symbol.Name, suffix) {
			return symbol.Name
		}
	}
	return ""
}

// Records returns the addresses of the relative pointers in the sections of some names, in the order of the file.
func (r *Reader) Records(sections ...string) (fields []uint64) {
	for _, name := range sections {
		first := r.File.SectionNamed(name)
		for i := first; first >= 0 && i < len(r.File.Sections); i++ { // an ELF object has one for each record
			if r.File.Sections[i].Name == name {
				for at := 0; at+4 <= len(r.File.Contents(i)); at += 4 {
					fields = append(fields, r.File.Sections[i].Addr+uint64(at))
				}
			}
		}
	}
	return fields
}
