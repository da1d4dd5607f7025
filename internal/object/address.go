package object

import (
	"iter"
	"math"
	"sort"

	"linkonce/internal/memory"
)

// Covering returns the function or variable whose extent holds an address, or nil. Of aliases it gives the first.
func (f *File) Covering(addr uint64) *Symbol {
	start, found := f.lastStart(addr)
	if !found {
		return nil
	}
	for s := range f.At(start) {
		if addr-s.Addr < f.Extent(s) {
			return s
		}
	}
	return nil
}

// lastStart returns the highest address of a function or variable that is not above another.
func (f *File) lastStart(addr uint64) (start uint64, found bool) {
	if f.isSeldomSearched() {
		for i := range f.Symbols {
			if s := &f.Symbols[i]; s.Addr-start <= addr-start && f.hasPlace(s) {
				start, found = s.Addr, true
			}
		}
	} else if after := f.firstAfter(addr); after > 0 {
		start, found = f.byAddress[after-1].addr, true
	}
	return start, found
}

// At yields the functions and variables that start at an address.
func (f *File) At(addr uint64) iter.Seq[*Symbol] {
	return func(yield func(*Symbol) bool) {
		if f.isSeldomSearched() {
			for i := range f.Symbols {
				if s := &f.Symbols[i]; s.Addr == addr && f.hasPlace(s) && !yield(s) {
					return
				}
			}
			return
		}
		first := f.firstAfter(addr - 1)
		if addr == 0 {
			first = 0
		}
		for _, entry := range f.byAddress[first:] {
			if entry.addr != addr || !yield(&f.Symbols[entry.index]) {
				return
			}
		}
	}
}

// isSeldomSearched counts a search. Most files get so few that going through the symbols is quicker than indexing.
func (f *File) isSeldomSearched() bool {
	const few = 12
	return f.searches.Load() < few && f.searches.Add(1) <= few
}

func (f *File) hasPlace(s *Symbol) bool {
	return s.Defined() && !s.Is(Label) && f.Sections[s.Section].Is(Loaded)
}

func (f *File) firstAfter(addr uint64) int {
	f.addressesOnce.Do(f.indexAddresses)
	return sort.Search(len(f.byAddress), func(i int) bool { return f.byAddress[i].addr > addr })
}

func (f *File) indexAddresses() {
	entries := memory.Table[ranked](len(f.Symbols))[:0]
	for i := range f.Symbols {
		if s := &f.Symbols[i]; f.hasPlace(s) {
			entries = append(entries, ranked{s.Addr, i})
		}
	}
	sortRanked(entries)
	f.byAddress = entries
	f.searches.Store(math.MaxInt16)
}
