package track

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"sync"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/target"
	"linkonce/internal/object"
)

// Image is the code of a linked binary. It is safe for concurrent use.
type Image struct {
	File     *object.File
	Target   *target.Target
	Arch     *instr.Arch
	code     []codeSection
	hull     span     // around all code
	writable span     // around all variables
	pointers span     // around all that may hold addresses
	end      uint64   // of all that is loaded
	starts   []uint64 // of functions, in order
	// startsBefore counts the starts before each stretch of the hull, which leaves a search only a few.
	startsBefore []uint32
	stretchBits  int
	// StartsMissing is set for ELF, whose unwind tables leave out the functions that have no stack frame.
	StartsMissing bool
	library       map[uint64]string       // library functions where they are linked in, and an object's imports
	names         func() []*object.Symbol // of the starts
	isLibrary     func(name string) bool
	named         namedCallees
}

type span struct{ start, end uint64 }

func (s span) contains(addr uint64) bool { return addr-s.start < s.end-s.start }

func (s *span) include(section *object.Section) {
	if *s == (span{}) {
		s.start = section.Addr
	}
	s.start, s.end = min(s.start, section.Addr), max(s.end, section.Addr+section.Size)
}

type codeSection struct {
	span
	bytes []byte
	stubs bool
}

// NewImage indexes the functions of a linked binary, or of the result of object.File.Resolved.
// The functions that isLibrary picks are known by name, and not followed.
func NewImage(file *object.File, isLibrary func(name string) bool) *Image {
	im := newImage(file)
	im.isLibrary, im.named.at = isLibrary, map[uint64]*Named{}
	im.readSymbols()
	im.names = sync.OnceValue(im.nameStarts)
	return im
}

func newImage(file *object.File) *Image {
	im := &Image{File: file, Target: target.Of(file), starts: file.FunctionStarts(), library: map[uint64]string{}}
	im.Arch = im.Target.Decoder()
	for i := range file.Sections {
		s := &file.Sections[i]
		if s.Is(object.Loaded) {
			im.end = max(im.end, s.Addr+s.Size)
		}
		if s.Is(object.Writable) {
			im.writable.include(s)
		}
		if s.Is(object.Pointers) {
			im.pointers.include(s)
		}
		if s.Is(object.Code) && s.Is(object.Loaded) && len(file.Contents(i)) > 0 && s.Addr+s.Size > s.Addr {
			im.code = append(im.code, codeSection{span{s.Addr, s.Addr + s.Size}, file.Contents(i), s.Is(object.Stubs)})
		}
	}
	slices.SortFunc(im.code, func(a, b codeSection) int { return cmp.Compare(a.start, b.start) })
	if len(im.code) > 0 {
		im.hull = span{im.code[0].start, im.code[len(im.code)-1].end}
	}
	if file.Kind == object.Relocatable {
		im.starts = nil // an object's unwind tables are not relocated, and its symbols are complete
	}
	im.StartsMissing = !file.Traits().CompleteStarts || len(im.starts) == 0
	return im
}

func (im *Image) readSymbols() {
	file := im.File
	im.indexStarts()
	var more []uint64
	for i := range file.Symbols {
		if s := &file.Symbols[i]; s.Section == object.Undefined && file.Kind == object.Relocatable {
			im.library[s.Addr] = s.Name
		} else if file.IsCode(s) && !s.Is(object.Label) {
			if im.StartsMissing && !im.StartsFunction(s.Addr) {
				more = append(more, s.Addr)
			}
			if im.isLibrary(s.Name) {
				im.library[s.Addr] = s.Name
			}
		}
	}
	if len(more) > 0 {
		im.starts = append(im.starts, more...)
		slices.Sort(im.starts)
		im.starts = slices.Compact(im.starts)
		im.indexStarts()
	}
}

func (im *Image) indexStarts() {
	const startsInStretch = 2 // on average, at least
	size := im.hull.end - im.hull.start
	im.stretchBits = bits.Len64(size / uint64(len(im.starts)/startsInStretch+1))
	im.startsBefore = make([]uint32, size>>im.stretchBits+2)
	count := 0
	for stretch := range im.startsBefore {
		for count < len(im.starts) &&
			(im.starts[count] < im.hull.start || im.stretchOf(im.starts[count]) < uint64(stretch)) {
			count++
		}
		im.startsBefore[stretch] = uint32(count)
	}
}

func (im *Image) stretchOf(addr uint64) uint64 { return (addr - im.hull.start) >> im.stretchBits }

// searchStarts returns the index of the first start at or after an address, and whether it is at it.
func (im *Image) searchStarts(addr uint64) (int, bool) {
	if !im.hull.contains(addr) {
		return slices.BinarySearch(im.starts, addr)
	}
	stretch := im.stretchOf(addr)
	before := im.startsBefore[stretch]
	i, found := slices.BinarySearch(im.starts[before:im.startsBefore[stretch+1]], addr)
	return int(before) + i, found
}

// NearCode is a quick test that passes every code address.
func (im *Image) NearCode(addr uint64) bool { return im.hull.contains(addr) }

func (im *Image) sectionAt(addr uint64) *codeSection {
	low, high := 0, len(im.code)
	for low < high {
		if middle := (low + high) / 2; im.code[middle].end > addr {
			high = middle
		} else {
			low = middle + 1
		}
	}
	if low < len(im.code) && im.code[low].contains(addr) {
		return &im.code[low]
	}
	return nil
}

// IsStub reports whether an address is among the jumps to imports.
func (im *Image) IsStub(addr uint64) bool {
	section := im.sectionAt(addr)
	return section != nil && section.stubs
}

// codeAt returns the instructions from an address to the end of its section.
func (im *Image) codeAt(addr uint64) []byte {
	if section := im.sectionAt(addr); section != nil {
		return section.bytes[addr-section.start:]
	}
	return nil
}

// functionAt returns the extent of the function around an address. It is empty outside the code.
func (im *Image) functionAt(addr uint64) span {
	section := im.sectionAt(addr)
	if section == nil {
		return span{}
	}
	function := section.span
	after, _ := im.searchStarts(addr + 1)
	if after > 0 {
		function.start = max(function.start, im.starts[after-1])
	}
	if after < len(im.starts) {
		function.end = min(function.end, im.starts[after])
	}
	return function
}

// StartsFunction reports whether a function is known to start at an address.
func (im *Image) StartsFunction(addr uint64) bool {
	_, found := im.searchStarts(addr)
	return found
}

// Text disassembles the instruction at an address.
func (im *Image) Text(pc uint64) string { return im.Arch.Text(im.codeAt(pc), pc) }

// Describe says in words what an access does.
func (im *Image) Describe(access Access) string {
	verb, actor := "reads", "`"+im.Text(access.PC)+"`"
	if access.Write {
		verb = "writes"
	}
	if access.Callee != "" {
		actor = "The call to " + access.Callee
	}
	unit := "bytes"
	if access.Size == 1 {
		unit = "byte"
	}
	return fmt.Sprintf("%s at %#x %s %d %s at offset %#x", actor, access.PC, verb, access.Size, unit, access.Offset)
}

// Starts returns the known entries of functions, in order.
func (im *Image) Starts() []uint64 { return im.starts }

// SymbolOf returns the first symbol at one of the Starts, or nil.
func (im *Image) SymbolOf(index int) *object.Symbol { return im.names()[index] }

func (im *Image) nameStarts() []*object.Symbol {
	names := make([]*object.Symbol, len(im.starts))
	for i := range slices.Backward(im.File.Symbols) {
		if s := &im.File.Symbols[i]; s.Defined() && !s.Is(object.Label) && im.NearCode(s.Addr) {
			if at, found := im.searchStarts(s.Addr); found {
				names[at] = s
			}
		}
	}
	return names
}

// IndexOf returns the index among Starts of the function around an address, or -1 before the first.
func (im *Image) IndexOf(addr uint64) int {
	after, _ := im.searchStarts(addr + 1)
	return after - 1
}

// Function returns the extent of the function around an address, which is empty outside the code.
func (im *Image) Function(addr uint64) (start, end uint64) {
	function := im.functionAt(addr)
	return function.start, function.end
}

// couldBeAddress reports whether a value is an address, or a number that is one in code with a fixed place.
func (im *Image) couldBeAddress(v Value) bool {
	addr, known := v.Address()
	return known && (v.id() != 0 || im.File.Kind == object.Executable && addr >= im.hull.start)
}
