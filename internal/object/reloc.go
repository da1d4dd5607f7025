package object

import (
	"cmp"
	"slices"
	"sort"
	"sync"
)

// RelocKind says how a field encodes its target.
type RelocKind uint8

// The kinds of relocation.
const (
	OtherReloc RelocKind = iota // a form that only needs masking, such as a thread-local offset
	Address                     // the field is the target
	Relative                    // the field is the target, less the field's address and Bias
	Difference                  // as Relative in value, but between two places that need not be related
	Branch                      // a call or a jump whose distance is some bits of the instruction
	Page                        // arm64 adrp
	PageOffset                  // the arm64 add, load or store that completes a Page
)

// NoSymbol is the Symbol of a relocation whose Addend is the target's address.
const NoSymbol int32 = -1

// Reloc is a field that the linker fills in.
type Reloc struct {
	Offset   uint64 // of the field in its section
	Addend   int64  // from the symbol to the target, without the bias of PC-relative code
	Symbol   int32  // checked index into File.Symbols, or NoSymbol
	Kind     RelocKind
	Size     uint8
	Bias     uint8
	Indirect bool // reaches the target through a GOT or thread-local slot
	// Before and After count the bytes around the field that a linker may rewrite when it relaxes the access.
	Before, After uint8
	// Shrinks says that a linker may drop the field, or pairs of its bytes, and move up the code after it.
	Shrinks bool
}

// Relocs returns a section's relocations in order of offset, and keeps them for later calls.
func (f *File) Relocs(section int) ([]Reloc, error) {
	read, ok := f.relocs.Load(section)
	if !ok {
		once := sync.OnceValues(func() ([]Reloc, error) { return f.ReadRelocs(nil, section) })
		read, _ = f.relocs.LoadOrStore(section, once)
	}
	return read.(func() ([]Reloc, error))()
}

// ReadRelocs is Relocs for a single pass over many sections: it reuses buffer and keeps nothing.
func (f *File) ReadRelocs(buffer []Reloc, section int) ([]Reloc, error) {
	relocs, err := f.AppendRelocs(buffer[:0], section)
	if err != nil {
		return nil, err
	}
	if len(relocs) > 1 && relocs[0].Offset > relocs[len(relocs)-1].Offset {
		slices.Reverse(relocs) // Mach-O assemblers write them backwards
	}
	for i := 1; i < len(relocs); i++ {
		if relocs[i-1].Offset > relocs[i].Offset {
			slices.SortStableFunc(relocs, func(a, b Reloc) int { return cmp.Compare(a.Offset, b.Offset) })
			break
		}
	}
	return relocs, nil
}

// RelocsOf returns the relocations inside a symbol's extent.
func (f *File) RelocsOf(s *Symbol) ([]Reloc, error) {
	if !s.Defined() {
		return nil, nil
	}
	relocs, err := f.Relocs(int(s.Section))
	return Within(relocs, s.Addr-f.Sections[s.Section].Addr, f.Extent(s)), err
}

// Within cuts ordered relocations down to those that start in a range of offsets.
func Within(relocs []Reloc, offset, size uint64) []Reloc {
	relocs = relocs[sort.Search(len(relocs), func(i int) bool { return relocs[i].Offset >= offset }):]
	return relocs[:sort.Search(len(relocs), func(i int) bool { return relocs[i].Offset-offset >= size })]
}

// TargetAddr returns the address that a relocation refers to, if that is in this file.
func (f *File) TargetAddr(r Reloc) (uint64, bool) {
	if r.Symbol == NoSymbol {
		return uint64(r.Addend), true
	}
	s := &f.Symbols[r.Symbol]
	return s.Addr + uint64(r.Addend), s.Defined()
}

// Target returns the symbol that a relocation refers to and the offset into it, seeing through section-relative
// forms. For an unnamed place, such as a string literal, the symbol is nil and the offset is an address.
func (f *File) Target(r Reloc) (*Symbol, int64) {
	if r.Symbol != NoSymbol && !f.Symbols[r.Symbol].Is(Label) {
		return &f.Symbols[r.Symbol], r.Addend
	}
	addr, _ := f.TargetAddr(r)
	if s := f.Covering(addr); s != nil {
		return s, int64(addr - s.Addr)
	}
	return nil, int64(addr)
}
