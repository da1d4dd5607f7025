package die

import (
	"cmp"
	"math"
	"slices"

	"linkonce/internal/object"
)

// Range is the addresses from Low up to High.
type Range struct{ Low, High uint64 }

// Holding returns the index of the range that holds an address, or -1.
func Holding(ranges []Range, addr uint64) int {
	return slices.IndexFunc(ranges, func(r Range) bool { return r.Low <= addr && addr < r.High })
}

// Code returns the ranges of an entry's code that the file holds.
func (e *Entry) Code() (ranges []Range) {
	u := e.Unit
	switch low, _ := e.Value(LowPC); {
	case e.Has(highPC):
		ranges = []Range{{low, low + e.CodeSize()}}
	case e.Has(Ranges):
		if class, list := e.get(Ranges); u.version < 5 {
			ranges = u.readOldRanges(list)
		} else {
			ranges = u.readRanges(list, class == listIndex)
		}
	}
	return slices.DeleteFunc(ranges, func(r Range) bool { return r.Low >= r.High || !u.isCode(r.Low) })
}

// CodeSize returns the size of an entry's code, or 0 if that is in several ranges.
func (e *Entry) CodeSize() uint64 {
	high, ok := e.Value(highPC)
	if ok && e.Uint(highPC) != high { // it is an address, and not a length
		low, _ := e.Value(LowPC)
		return high - low
	}
	return high
}

// isCode tells live code from what a linker discarded, whose DWARF stays behind at address 0, 1 or -1.
// Firmware has code at the first two, but that is its table of vectors or its start, which no rule needs.
func (u *Unit) isCode(addr uint64) bool {
	file := u.outer().data.file
	section := file.SectionAt(addr)
	return section >= 0 && file.Sections[section].Is(object.Code) && (addr > 1 || file.Kind == object.Relocatable)
}

func (u *Unit) readOldRanges(offset uint64) (ranges []Range) {
	size := int(u.addressSize)
	base, _ := u.outer().Root.Value(LowPC)
	if u.skeleton != nil {
		offset += u.skeleton.Root.Uint(rangesBase)
	}
	for c := cursorAt(u.outer().data.section(debugRanges), offset); ; {
		switch low, high := c.fixed(size), c.fixed(size); {
		case low == 0 && high == 0:
			return ranges
		case low == math.MaxUint64>>(64-8*size):
			base = high
		default:
			ranges = append(ranges, Range{base + low, base + high})
		}
	}
}

func (u *Unit) readRanges(at uint64, isIndex bool) (ranges []Range) {
	const baseIndex, indexes, indexLength, offsets, baseAddress, addresses, addressLength = 1, 2, 3, 4, 5, 6, 7
	lists, size := u.data.section(debugRnglists), int(u.addressSize)
	table := u.Root.Uint(rangesBase)
	if u.skeleton != nil {
		table = 2*uint64(u.offsetSize) + 4 // just after the header
	}
	if isIndex {
		c := cursorAt(lists, table+at*uint64(u.offsetSize))
		at = table + c.fixed(int(u.offsetSize))
	}
	c := cursorAt(lists, at)
	indexed := func() uint64 {
		addr, _ := u.address(c.uleb())
		return addr
	}
	for base, _ := u.outer().Root.Value(LowPC); ; {
		switch c.fixed(1) {
		case baseIndex:
			base = indexed()
		case baseAddress:
			base = c.fixed(size)
		case indexes:
			ranges = append(ranges, Range{indexed(), indexed()})
		case addresses:
			ranges = append(ranges, Range{c.fixed(size), c.fixed(size)})
		case offsets:
			ranges = append(ranges, Range{base + c.uleb(), base + c.uleb()})
		case indexLength:
			low := indexed()
			ranges = append(ranges, Range{low, low + c.uleb()})
		case addressLength:
			low := c.fixed(size)
			ranges = append(ranges, Range{low, low + c.uleb()})
		default:
			return ranges
		}
	}
}

// Joined sorts ranges, and makes one of those that touch.
func Joined(ranges []Range) (joined []Range) {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Low, b.Low) })
	for _, r := range ranges {
		if last := len(joined) - 1; last >= 0 && r.Low <= joined[last].High {
			joined[last].High = max(joined[last].High, r.High)
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}
