package overrun

import (
	"iter"
	"slices"

	"linkonce/internal/arch/track"
	"linkonce/internal/object"
)

// callers says which functions of an image may lead to each, by their indexes. It comes from a quick look at the
// code, so it has some edges too many, and none too few.
type callers struct {
	latest []int32 // by function: the latest of its edges, counted from 1
	edges  []edge
}

type edge struct {
	caller, next int32
	jumps        bool
}

// lead is what an address in a stub or in data stands for.
type lead struct {
	matters bool
	home    uint64 // the image's own function, or 0
}

// findCallers looks at the functions that are not skipped, and calls meet for each that names an address which matters.
func findCallers(image *track.Image, skipped []bool, leadAt func(addr uint64) lead, meet func(function int)) *callers {
	starts := image.Starts()
	all, leads := &callers{latest: make([]int32, len(starts))}, map[uint64]lead{}
	for from, entry := range starts {
		if skipped != nil && skipped[from] || !image.NearCode(entry) || image.IsStub(entry) {
			continue
		}
		image.Targets(entry, func(to uint64, jumps bool) {
			inCode := image.NearCode(to)
			if inCode && image.IsStub(to) || !inCode && image.HoldsPointers(to, object.Pointers) {
				l, known := leads[to]
				if !known {
					l = leadAt(to)
					leads[to] = l
				}
				if to, jumps = l.home, false; l.matters {
					meet(from)
				}
			}
			// Only a cold part and its function enter one another in the middle, and no short jump does.
			const short = 1 << 7
			if !image.NearCode(to) {
				return
			}
			if callee := image.IndexOf(to); callee >= 0 && (starts[callee] == to ||
				jumps && callee != from && (to+short < entry || callee > from && to > starts[from+1]+short)) {
				all.add(int32(from), callee, jumps)
			}
		})
	}
	return all
}

func (all *callers) add(caller int32, callee int, jumps bool) {
	last := all.latest[callee]
	if last == 0 || all.edges[last-1].caller != caller || all.edges[last-1].jumps != jumps {
		all.edges = append(all.edges, edge{caller, last, jumps})
		all.latest[callee] = int32(len(all.edges))
	}
}

// of yields each caller of a function, and whether it jumps there.
func (all *callers) of(callee int) iter.Seq2[int, bool] {
	return func(yield func(int, bool) bool) {
		for at := all.latest[callee]; at != 0 && yield(int(all.edges[at-1].caller), all.edges[at-1].jumps); {
			at = all.edges[at-1].next
		}
	}
}

// after returns some functions and all that lead to them, each after its callees unless they are in a recursion.
func (all *callers) after(callees []int) (order []int) {
	seen, untried := make([]bool, len(all.latest)), slices.Clone(all.latest)
	var path []int // a chain of calls can be too long for the stack
	enter := func(function int) {
		if !seen[function] {
			seen[function], path = true, append(path, function)
		}
	}
	for _, callee := range slices.Backward(callees) {
		for enter(callee); len(path) > 0; {
			if last := path[len(path)-1]; untried[last] == 0 {
				order, path = append(order, last), path[:len(path)-1]
			} else {
				next := all.edges[untried[last]-1]
				untried[last] = next.next
				enter(int(next.caller))
			}
		}
	}
	slices.Reverse(order)
	return order
}
