package object

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"
)

// ranked is an item's address, and where the item was.
type ranked struct {
	addr  uint64
	index int
}

var rankings = sync.Pool{New: func() any { return new([]ranked) }}

// SortByAddress is a stable sort. For the many symbols of a C++ object, going by digits is several times faster
// than comparing.
func SortByAddress[T any](items []T, addressOf func(T) uint64) {
	const few = 128
	if len(items) < few {
		slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(addressOf(a), addressOf(b)) })
		return
	}
	scratch := borrow(len(items))
	defer rankings.Put(scratch)
	order := *scratch
	for i, item := range items {
		order[i] = ranked{addressOf(item), i}
	}
	if !sortRanked(order) {
		return
	}
	for start := range items { // each cycle of the permutation is turned once
		first, to := items[start], start
		for order[to].index != start {
			from := order[to].index
			items[to] = items[from]
			order[to].index = to
			to = from
		}
		items[to] = first
		order[to].index = to
	}
}

func borrow(length int) *[]ranked {
	scratch := rankings.Get().(*[]ranked)
	*scratch = slices.Grow((*scratch)[:0], length)[:length]
	return scratch
}

// sortRanked is a stable sort, and reports whether anything moved.
func sortRanked(order []ranked) (moved bool) {
	var differing uint64
	for i := 1; i < len(order); i++ {
		differing |= order[i].addr ^ order[0].addr
		moved = moved || order[i-1].addr > order[i].addr
	}
	if !moved {
		return false
	}
	scratch := borrow(len(order))
	defer rankings.Put(scratch)
	from, to := order, *scratch
	// A digit has about as many values as there are items.
	width := min(max(bits.Len(uint(len(order)))-1, digitBits/2), digitBits)
	for shift := bits.TrailingZeros64(differing); shift < bits.Len64(differing); shift += width {
		sortByDigit(to, from, shift, 1<<width-1)
		from, to = to, from
	}
	copy(order, from)
	return true
}

const digitBits = 11

func sortByDigit(to, from []ranked, shift int, mask uint64) {
	var all [1 << digitBits]int32
	places := all[:mask+1]
	for _, each := range from {
		places[each.addr>>shift&mask]++
	}
	var next int32
	for digit, count := range places {
		places[digit] = next
		next += count
	}
	for _, each := range from {
		digit := each.addr >> shift & mask
		to[places[digit]] = each
		places[digit]++
	}
}
