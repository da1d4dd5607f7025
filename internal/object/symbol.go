package object

import (
	"iter"
	"math/bits"

	"github.com/zeebo/xxh3"

	"linkonce/internal/memory"
)

// Binding says whether a symbol takes part in linking, and how.
type Binding uint8

// The bindings. Weak covers all link-once forms: weak definitions, COMDAT members and GNU unique symbols.
const (
	Local Binding = iota
	Global
	Weak
)

// SymbolFlags refine a binding.
type SymbolFlags uint8

// The flags of a symbol.
const (
	Hidden   SymbolFlags = 1 << iota // not exported from the image
	AutoHide                         // Mach-O: may be hidden if no copy needs it exported
	Label                            // marks a place, and starts no function or variable
	Demoted                          // was external until a linker made it local
	Retained                         // Mach-O: no linker may dead-strip it
	Resolver                         // ELF: the loader calls it to choose the function that has its name
	Data                             // ELF: it has the type of a variable, and is not thread-local
)

// Values of Symbol.Section for symbols that are in none.
const (
	Undefined int32 = -1 - iota
	Common
	Absolute
)

// Symbol is a name in a file.
type Symbol struct {
	Name    string // without Mach-O's leading underscore
	Addr    uint64 // for a common symbol, its alignment
	Size    uint64 // as stated; Mach-O states it only for common symbols, so see File.Extent
	Section int32
	Binding Binding
	Flags   SymbolFlags
}

// Is reports whether the symbol has any of the flags.
func (s *Symbol) Is(flags SymbolFlags) bool { return s.Flags&flags != 0 }

// Defined reports whether the symbol is in a section.
func (s *Symbol) Defined() bool { return s.Section >= 0 }

// LinkOnce reports whether a linker would merge the symbol with others of its name.
func (s *Symbol) LinkOnce() bool { return s.Binding == Weak && s.Defined() || s.Section == Common }

// IsCode reports whether the symbol is in a section of instructions.
func (f *File) IsCode(s *Symbol) bool { return s.Defined() && f.Sections[s.Section].Is(Code) }

// Alignment returns the alignment that the symbol has by its section's and by its offset there.
func (f *File) Alignment(s *Symbol) uint64 {
	if !s.Defined() {
		return max(s.Addr, 1)
	}
	section := &f.Sections[s.Section]
	return 1 << min(int(section.AlignLog2), bits.TrailingZeros64(s.Addr-section.Addr))
}

// Extent returns the symbol's size: the stated one, else the distance to the next symbol, padding included.
func (f *File) Extent(s *Symbol) uint64 {
	if !s.Defined() {
		return s.Size
	}
	section := &f.Sections[s.Section]
	if !section.Contains(s.Addr) {
		return 0
	}
	room := section.Addr + section.Size - s.Addr
	if s.Size > 0 {
		return min(s.Size, room)
	}
	if after := f.firstAfter(s.Addr); after < len(f.byAddress) {
		return min(f.byAddress[after].addr-s.Addr, room)
	}
	return room
}

// Bytes returns the symbol's extent in the file, or nil where it has none, as in a zero-fill section.
func (f *File) Bytes(s *Symbol) []byte {
	if !s.Defined() {
		return nil
	}
	data, _ := Slice(f.Contents(int(s.Section)), s.Addr-f.Sections[s.Section].Addr, f.Extent(s))
	return data
}

// Named yields the definitions of a name. Local names can repeat.
func (f *File) Named(name string) iter.Seq[*Symbol] {
	return func(yield func(*Symbol) bool) {
		f.IndexNames()
		for link := *f.nameSlot(name, xxh3.HashString(name)) & f.linkMask(); link != 0; link = f.sameName[link-1] {
			if !yield(&f.Symbols[link-1]) {
				return
			}
		}
	}
}

// NameWith returns the defined name whose Key has a hash, or "".
func (f *File) NameWith(hash uint64) string {
	f.IndexNames()
	for at := hash; ; at++ {
		slot := f.byName[at&uint64(len(f.byName)-1)]
		if slot == 0 {
			return ""
		}
		if name := f.Symbols[slot&f.linkMask()-1].Name; xxh3.HashString(name) == hash {
			return name
		}
	}
}

// IndexNames does now what the first call of Named would, while other callers would have to wait.
func (f *File) IndexNames() { f.namesOnce.Do(f.indexNames) }

// linkMask covers the symbol index in a slot. The bits above it come from the name's hash, so that a probe
// rarely has to fetch another symbol's name.
func (f *File) linkMask() uint32 { return uint32(len(f.byName)/2 - 1) }

// nameSlot probes the table of names. A Go map of millions of names costs more than the whole scan may.
func (f *File) nameSlot(name string, hash uint64) *uint32 {
	links, last := f.linkMask(), uint64(len(f.byName)-1)
	for at := hash & last; ; at = (at + 1) & last {
		slot := &f.byName[at]
		if *slot == 0 || (*slot^uint32(hash>>32))&^links == 0 && f.Symbols[*slot&links-1].Name == name {
			return slot
		}
	}
}

func (f *File) indexNames() {
	f.byName = memory.Table[uint32](2 << bits.Len(uint(len(f.Symbols))))
	f.sameName = memory.Table[uint32](len(f.Symbols))
	links := f.linkMask()
	// Hashing a batch before entering it lets the processor wait for many slots at once.
	var hashes [256]uint64
	for end := len(f.Symbols); end > 0; end -= len(hashes) {
		start := max(end-len(hashes), 0)
		for i := start; i < end; i++ {
			hashes[i-start] = xxh3.HashString(f.Symbols[i].Name)
		}
		for i := end - 1; i >= start; i-- {
			if s, hash := &f.Symbols[i], hashes[i-start]; s.Section != Undefined && !s.Is(Label) {
				slot := f.nameSlot(s.Name, hash)
				f.sameName[i] = *slot & links
				*slot = uint32(hash>>32)&^links | uint32(i+1)
			}
		}
	}
}
