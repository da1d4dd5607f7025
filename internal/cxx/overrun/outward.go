package overrun

import (
	"cmp"
	"slices"

	"linkonce/internal/arch/track"
	"linkonce/internal/cxxname"
	"linkonce/internal/object"
)

// outward finds the functions of a library from which a pointer can get to another image. It starts with those that
// name an import, and goes on to the callers of each that hands on one of its own arguments.
type outward struct {
	*checker
	leads           map[uint64]lead
	callers         []int32 // by function: the latest of its edges, counted from 1
	edges           []edge
	queued, checked []bool   // by function
	handed          []uint16 // likewise: a bit for each argument that it hands on
	pending         []int
}

// lead is what an address in a stub or in data stands for.
type lead struct {
	away bool
	home uint64 // the image's own function
}

type edge struct {
	caller, next int32
	jumps        bool
}

// checkOutward checks only those functions.
func (c *checker) checkOutward() {
	starts := c.image.Starts()
	o := &outward{
		checker: c, leads: map[uint64]lead{},
		callers: make([]int32, len(starts)),
		queued:  make([]bool, len(starts)), checked: make([]bool, len(starts)), handed: make([]uint16, len(starts)),
	}
	for i, entry := range starts {
		if c.image.NearCode(entry) && !c.image.IsStub(entry) {
			c.image.Targets(entry, func(to uint64, jumps bool) { o.addEdge(i, to, jumps) })
		}
	}
	for ; len(o.pending) > 0; o.pending = o.pending[1:] {
		c.makeRoom()
		o.visit(o.pending[0])
	}
	slices.SortStableFunc(c.Allocations, func(a, b Allocation) int { return cmp.Compare(a.Entry, b.Entry) })
}

func (o *outward) addEdge(from int, to uint64, jumps bool) {
	if o.image.IsStub(to) || !o.image.NearCode(to) && o.image.Holds(to, object.Pointers) {
		l, known := o.leads[to]
		if !known {
			l = o.leadAt(to)
			o.leads[to] = l
		}
		if to, jumps = l.home, false; l.away {
			o.queue(from)
		}
	}
	if !o.image.NearCode(to) {
		return
	}
	// Only a cold part is entered in its middle, and that lies far from its function.
	const near = 1 << 8
	starts := o.image.Starts()
	if callee := o.image.IndexOf(to); callee >= 0 &&
		(starts[callee] == to || jumps && callee != from && (to < starts[from]-near || callee > from+near/4)) {
		if last := o.callers[callee]; last != 0 && o.edges[last-1] == (edge{int32(from), o.edges[last-1].next, jumps}) {
			return
		}
		o.edges = append(o.edges, edge{int32(from), o.callers[callee], jumps})
		o.callers[callee] = int32(len(o.edges))
	}
}

func (o *outward) leadAt(addr uint64) lead {
	name, header := o.image.ImportAt(addr), int64(o.code.tableHeader())
	if cxxname.KindOf(name) == cxxname.Table {
		return lead{away: o.isDeletedAway(track.Fetched(addr, uint64(header)))}
	} else if f := o.imported(o.code, name); f != nil && f.Code == o.code {
		return lead{home: f.Entry}
	} else if f != nil {
		return lead{away: f.mayConstruct || o.handedBy(f) != 0}
	}
	table := track.Number(int64(addr))
	return lead{away: o.isDeletedAway(table) || o.isDeletedAway(table.Plus(header))}
}

func (o *outward) isDeletedAway(table track.Value) bool {
	deleted := o.deletedBy(o.code, table)
	return deleted != nil && deleted.In.Code != o.code
}

// handedBy returns the arguments of a callee through which code of another image may reach into an object.
func (o *outward) handedBy(f *Function) uint16 {
	if f.Code != o.code {
		return o.reached(f, 1<<track.MaxArguments-1)
	} else if i := f.IndexOf(f.Entry); i >= 0 {
		return o.handed[i]
	}
	return 0
}

// reached returns those of some arguments that a function goes into, where the most is known of them.
func (o *outward) reached(f *Function, arguments uint16) (reached uint16) {
	if !f.NearCode(f.Entry) || !o.isCharted(f) {
		return 0
	}
	for i := range uint8(track.MaxArguments) {
		q := question{argument: i, whole: true, building: true, present: f.chart.NullTests}
		if arguments>>i&1 != 0 && o.reachOf(f, q).reach != nil {
			reached |= 1 << i
		}
	}
	return reached
}

// visit goes on to the callers of a function, if it hands on more than was known. What jumps to it may be the same
// function, so that is always followed.
func (o *outward) visit(index int) {
	f := o.code.function(o.image.Starts()[index])
	before := o.handed[index]
	if o.queued[index] = false; o.isFollowed(f) {
		if !o.checked[index] {
			o.checkFunction(f)
		}
		o.handed[index] |= o.reached(f, o.handsOn(f)&^before)
	}
	called := o.handed[index] != before
	o.checked[index] = true
	for at := o.callers[index]; at != 0; at = o.edges[at-1].next {
		e := o.edges[at-1]
		if called || !o.checked[e.caller] && (e.jumps || f.charter.IsOutlined(f.Entry)) {
			o.queue(int(e.caller))
		}
	}
}

func (o *outward) queue(index int) {
	if !o.queued[index] {
		o.queued[index], o.pending = true, append(o.pending, index)
	}
}

// handsOn returns the arguments that a function gives to another image on any path.
func (o *outward) handsOn(f *Function) (handed uint16) {
	note := func(v track.Value) {
		if i, isArgument := o.origin(f, v).Argument(); isArgument {
			handed |= 1 << i
		}
	}
	for i := range f.chart.Steps {
		switch step := &f.chart.Steps[i]; {
		case step.Kind == track.Tag && o.isDeletedAway(step.Holds):
			note(step.At)
		case step.Kind == track.Pass:
			call := &f.chart.Calls[step.Index]
			if callee := o.callee(f.Code, call); callee != nil {
				for argument, taken := 0, o.handedBy(callee); taken>>argument != 0; argument++ {
					if taken>>argument&1 != 0 {
						note(call.Arguments[argument])
					}
				}
			}
		}
	}
	return handed
}
