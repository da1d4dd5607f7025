package track

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"sort"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/listing"
	"linkonce/internal/arch/target"
	"linkonce/internal/object"
)

// UnnamedImport stands for a target that the loader binds, where the binary does not say to what.
const UnnamedImport = "an import"

// Image is the code of a linked binary. It is safe for concurrent use.
type Image struct {
	File   *object.File
	Target *target.Target
	Arch   *instr.Arch
	code   []codeSection
	hull   span     // around all code
	starts []uint64 // of functions, in order
	// startsBefore counts the starts before each stretch of the hull, which leaves a search only a few.
	startsBefore []uint32
	stretchBits  int
	// StartsMissing is set for ELF, whose unwind tables leave out the functions that have no stack frame.
	StartsMissing bool
	library       map[uint64]string // library functions where they are linked in, and an object's imports
}

type span struct{ start, end uint64 }

func (s span) contains(addr uint64) bool { return addr-s.start < s.end-s.start }

type codeSection struct {
	span
	bytes []byte
	stubs bool
}

// NewImage indexes the functions of a linked binary, or of the result of object.File.Resolved.
// The functions that isLibrary picks are known by name, and not followed.
func NewImage(file *object.File, isLibrary func(name string) bool) *Image {
	im := newImage(file)
	im.readSymbols(isLibrary)
	return im
}

func newImage(file *object.File) *Image {
	im := &Image{File: file, Target: target.Of(file), starts: file.FunctionStarts(), library: map[uint64]string{}}
	im.Arch = im.Target.Decoder()
	for i := range file.Sections {
		s := &file.Sections[i]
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

func (im *Image) readSymbols(isLibrary func(name string) bool) {
	file := im.File
	for i := range file.Symbols {
		if s := &file.Symbols[i]; s.Section == object.Undefined && file.Kind == object.Relocatable {
			im.library[s.Addr] = s.Name
		} else if file.IsCode(s) && !s.Is(object.Label) {
			if im.StartsMissing {
				im.starts = append(im.starts, s.Addr)
			}
			if isLibrary(s.Name) {
				im.library[s.Addr] = s.Name
			}
		}
	}
	if im.StartsMissing {
		slices.Sort(im.starts)
		im.starts = slices.Compact(im.starts)
	}
	im.indexStarts()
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
	low := sort.Search(len(im.code), func(i int) bool { return im.code[i].end > addr })
	if low < len(im.code) && im.code[low].contains(addr) {
		return &im.code[low]
	}
	return nil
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

// importAt names the function that a stub leads to, or whose address is in a slot.
func (im *Image) importAt(addr uint64) string {
	if im.File.Kind == object.Relocatable {
		return cmp.Or(im.library[addr], UnnamedImport)
	}
	to := listing.TargetAt(im.File, addr)
	if !to.Here {
		return cmp.Or(to.Name, UnnamedImport)
	}
	return cmp.Or(im.library[to.Addr], UnnamedImport)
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
