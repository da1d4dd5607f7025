package object

import (
	"iter"
	"slices"
	"sort"
	"strings"
)

// SectionFlags describe a section's contents.
type SectionFlags uint16

// The flags of a section.
const (
	Loaded      SectionFlags = 1 << iota // occupies addresses
	Code                                 // holds instructions
	ZeroFill                             // has no bytes in the file
	ThreadLocal                          // is the initial image of thread-local variables
	Writable
	Compressed
	Literals // holds strings or constants that the linker merges by value
	Grouped  // belongs to an ELF COMDAT group

	// These are set in linked images.
	Mutable  // the program can change it, and not only the loader
	Pointers // may hold addresses
	Slots    // holds only the addresses through which code reaches what the loader binds
	Stubs    // holds only the jumps through those
)

// Section is a run of bytes in a file. Readers check that it lies inside the file.
type Section struct {
	Name      string // DWARF sections have their ELF names, such as ".debug_info", in every format
	Addr      uint64
	Size      uint64
	Offset    uint64
	AlignLog2 uint8
	Flags     SectionFlags
}

// Is reports whether the section has any of the flags.
func (s *Section) Is(flags SectionFlags) bool { return s.Flags&flags != 0 }

// Contains reports whether an address lies in the section.
func (s *Section) Contains(addr uint64) bool { return addr-s.Addr < s.Size }

// Contents returns a section's bytes as stored, or nil for a zero-fill section.
func (f *File) Contents(section int) []byte {
	s := &f.Sections[section]
	if s.Is(ZeroFill) {
		return nil
	}
	data, _ := Slice(f.Data, s.Offset, s.Size)
	return data
}

// SectionNamed returns the index of the first section of that name, or -1.
func (f *File) SectionNamed(name string) int {
	filter := f.sectionFilter.Load()
	if filter == 0 {
		for i := range f.Sections {
			filter |= filterBit(f.Sections[i].Name)
		}
		f.sectionFilter.Store(filter)
	}
	// Rules ask very many files, and files of very many sections, for some that they lack.
	if filter&filterBit(name) == 0 {
		return -1
	}
	return slices.IndexFunc(f.Sections, func(s Section) bool { return s.Name == name })
}

// filterBit keeps the names of ELF, with their dot, apart from those of Mach-O. It leaves long ones unread.
func filterBit(name string) uint64 {
	const long = 31
	if len(name) >= long || strings.HasPrefix(name, ".") {
		return 1 << min(len(name), long)
	}
	return 1 << (32 + len(name))
}

// SectionAt returns the index of the loaded section that holds an address, or -1.
func (f *File) SectionAt(addr uint64) int {
	f.sectionsOnce.Do(f.orderSections)
	order := f.sectionOrder
	after := sort.Search(len(order), func(i int) bool { return f.Sections[order[i]].Addr > addr })
	if after > 0 && f.Sections[order[after-1]].Contains(addr) {
		return int(order[after-1])
	}
	return -1
}

// Holds reports whether an address lies in a section with any of some flags.
func (f *File) Holds(addr uint64, flags SectionFlags) bool {
	section := f.SectionAt(addr)
	return section >= 0 && f.Sections[section].Is(flags)
}

// SectionNear is SectionAt for an address that is probably in a symbol's section, which saves the search.
func (f *File) SectionNear(s *Symbol, addr uint64) int {
	if f.Kind == Relocatable && s.Defined() {
		if section := &f.Sections[s.Section]; section.Is(Loaded) && section.Contains(addr) {
			return int(s.Section)
		}
	}
	return f.SectionAt(addr)
}

// TargetSection returns the SectionAt the address that a relocation refers to.
func (f *File) TargetSection(r Reloc) int {
	addr, _ := f.TargetAddr(r)
	if r.Symbol == NoSymbol {
		return f.SectionAt(addr)
	}
	return f.SectionNear(&f.Symbols[r.Symbol], addr)
}

func (f *File) orderSections() {
	for i := range f.Sections {
		s := &f.Sections[i]
		// In a linked ELF image, .tbss shares its addresses with the sections after it.
		overlaid := f.Traits().ThreadZerosShare && f.Kind != Relocatable && s.Is(ThreadLocal) && s.Is(ZeroFill)
		if s.Is(Loaded) && s.Size > 0 && !overlaid {
			f.sectionOrder = append(f.sectionOrder, int32(i))
		}
	}
	SortByAddress(f.sectionOrder, func(i int32) uint64 { return f.Sections[i].Addr })
}

// From returns the bytes from an address to the end of its section, or nil.
func (f *File) From(addr uint64) []byte { return f.FromIn(f.SectionAt(addr), addr) }

// FromIn is From for an address whose SectionAt is known.
func (f *File) FromIn(section int, addr uint64) []byte {
	if section < 0 || f.Sections[section].Is(ZeroFill) {
		return nil
	}
	return f.Contents(section)[addr-f.Sections[section].Addr:]
}

// Slots yields each place of some sections where an image can have a pointer.
func (f *File) Slots(in SectionFlags, pointerSize uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		room := uint64(len(f.Data)) // sections may overlap
		for i := range f.Sections {
			s := &f.Sections[i]
			if !s.Is(Pointers) || !s.Is(in) || s.Is(ZeroFill) || s.Size > room {
				continue
			}
			room -= s.Size
			for offset := -s.Addr % pointerSize; offset+pointerSize <= s.Size; offset += pointerSize {
				if !yield(s.Addr + offset) {
					return
				}
			}
		}
	}
}
