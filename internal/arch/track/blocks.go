package track

import (
	"slices"
	"sort"
)

// block is a run of instructions from a jump target to the next one, or to an exit.
type block struct {
	addr, end uint64 // end is where the next starts
	function  span
	ranTo     uint64 // where its last run stopped
	index     int32  // in graph.made
	rank      int32  // in graph.ran, counted from 1
	awaited   int32  // the edges to it that have not brought a state yet, or -1 if they were not counted

	reached, dirty bool
	isData         bool // it only marks where a jump table starts
	runsOn         bool // into the next, by no step of the chart
	isLoop         bool // it branches back to its own start

	// What its last run found. Earlier runs saw only some of the paths to it.
	steps, calls extent // only while charting
	found        Usage
	accesses     []Access // only while tracing

	in State
}

// extent is a part of a list.
type extent struct{ from, to int32 }

// graph is the blocks of one function, and the order in which they run. It reuses its memory for the next.
//
// A block runs again whenever a path weakens its state, and so then do those after it. So it waits, where it can, for
// all the edges to it. Compilers put rare paths at the end, from where they jump back.
type graph struct {
	blocks []*block // in order of address
	made   []*block // the spare capacity holds blocks for reuse
	ran    []*block // in order of first run

	ready    []*block
	waiting  []*block // the lowest address is last
	anyDirty bool
	decoded
}

func (g *graph) reset() {
	g.blocks, g.made, g.ran, g.ready, g.waiting = g.blocks[:0], g.made[:0], g.ran[:0], g.ready[:0], g.waiting[:0]
	g.anyDirty, g.insts, g.instAt = false, g.insts[:0], g.instAt[:0]
}

// search returns the index of the first block at or after an address, and whether it is at it.
func (g *graph) search(addr uint64) (int, bool) {
	if count := len(g.blocks); count > 0 && g.blocks[count-1].addr < addr { // most jumps lead forward
		return count, false
	}
	low := sort.Search(len(g.blocks), func(i int) bool { return g.blocks[i].addr >= addr })
	return low, low < len(g.blocks) && g.blocks[low].addr == addr
}

// blockFor returns the block at an address, which it may have to make.
func (a *Analyzer) blockFor(addr uint64) *block {
	if i := a.instIndex(addr); i >= 0 && a.blockAt[i] > 0 {
		return a.made[a.blockAt[i]-1]
	}
	i, exists := a.search(addr)
	if exists {
		return a.blocks[i]
	}
	function := a.function
	if !function.contains(addr) {
		function = a.image.functionAt(addr)
	}
	// A backward jump can split a block that already ran past this address.
	if i > 0 && a.blocks[i-1].function == function && a.blocks[i-1].ranTo > addr {
		a.markDirty(a.blocks[i-1])
	}
	return a.insertBlock(i, addr, function)
}

func (g *graph) insertBlock(at int, addr uint64, function span) *block {
	index := len(g.made)
	if g.made = slices.Grow(g.made, 1)[:index+1]; g.made[index] == nil {
		g.made[index] = new(block)
	}
	b := g.made[index]
	b.addr, b.end, b.function, b.ranTo = addr, function.end, function, 0
	b.index, b.rank, b.awaited = int32(index), 0, -1
	b.reached, b.dirty, b.isData, b.isLoop = false, false, false, false
	if at > 0 {
		g.blocks[at-1].end = min(g.blocks[at-1].end, addr)
	}
	if at < len(g.blocks) {
		b.end = min(b.end, g.blocks[at].addr)
	}
	if g.blocks = append(g.blocks, b); at < len(g.blocks)-1 {
		copy(g.blocks[at+1:], g.blocks[at:])
		g.blocks[at] = b
	}
	if i := g.instIndex(addr); i >= 0 {
		g.blockAt[i] = int32(index + 1)
	}
	return b
}

// carry takes a state to an address, and has the block there run if it learns from that.
func (a *Analyzer) carry(addr uint64, from *State) *block {
	b := a.blockFor(addr)
	isNew := !b.reached
	if isNew {
		b.reached, a.budget = true, a.budget-len(from.slots)/2
		b.in.copyFrom(from)
	} else if a.budget -= len(from.slots) / 8; a.merge(&b.in, from) {
		a.markDirty(b)
	}
	if len(a.blocks) > maxBlocks {
		a.budget = 0
	}
	if b.rank > 0 {
		return b
	}
	if a.isFirstRun && b.awaited > 0 {
		b.awaited--
	}
	if b.awaited == 0 || b.awaited < 0 && len(a.insts) > 0 {
		a.ready = append(a.ready, b)
	} else if isNew {
		a.wait(b)
	}
	return b
}

func (g *graph) wait(b *block) {
	for last := len(g.waiting) - 1; last >= 0 && g.waiting[last].rank > 0; last-- {
		g.waiting = g.waiting[:last]
	}
	at := sort.Search(len(g.waiting), func(i int) bool { return g.waiting[i].addr < b.addr })
	g.waiting = slices.Insert(g.waiting, at, b)
}

func (g *graph) markDirty(b *block) {
	if b.rank > 0 {
		b.dirty, g.anyDirty = true, true
	}
}

// takeFresh returns the last block of a list that has not run, or nil.
func takeFresh(list *[]*block) *block {
	for len(*list) > 0 {
		b := (*list)[len(*list)-1]
		if *list = (*list)[:len(*list)-1]; b.rank == 0 {
			return b
		}
	}
	return nil
}

// runAll runs the blocks until their states are settled, or the budget is spent.
func (a *Analyzer) runAll() {
	for a.budget > 0 {
		b := takeFresh(&a.ready)
		if b == nil {
			b = takeFresh(&a.waiting)
		}
		if a.isFirstRun = b != nil; a.isFirstRun {
			a.ran = append(a.ran, b)
			b.rank = int32(len(a.ran))
			a.run(b)
			continue
		}
		if !a.anyDirty {
			return
		}
		a.anyDirty = false
		for _, b := range a.ran {
			if a.budget--; b.dirty && a.budget > 0 {
				a.run(b)
			}
		}
	}
}
