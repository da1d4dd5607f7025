package debuginfo

import (
	"cmp"
	"slices"
	"sort"

	"linkonce/internal/dwarf/die"
)

// spans finds the last of some owners of code that holds an address. Their ranges may nest and overlap.
type spans []span

type span struct {
	die.Range
	owner int
	reach uint64 // the highest end of this span and of those before it
}

func spansOf[T any](owners []T, rangesOf func(T) []die.Range) (all spans) {
	for i, owner := range owners {
		for _, r := range rangesOf(owner) {
			all = append(all, span{Range: r, owner: i})
		}
	}
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.Low, b.Low) })
	var reach uint64
	for i := range all {
		reach = max(reach, all[i].High)
		all[i].reach = reach
	}
	return all
}

// lastHolding returns the index of the owner, or -1.
func (all spans) lastHolding(addr uint64) int {
	last := -1
	after := sort.Search(len(all), func(i int) bool { return all[i].Low > addr })
	for i := after - 1; i >= 0 && all[i].reach > addr; i-- {
		if all[i].High > addr {
			last = max(last, all[i].owner)
		}
	}
	return last
}
