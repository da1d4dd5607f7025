package overrun

import (
	"slices"

	"linkonce/internal/arch/track"
	"linkonce/internal/cxxname"
)

// outward finds the functions of a library from which a pointer can get to another image. It starts with those that
// name an import, and goes on to the callers of each that hands on one of its own arguments.
type outward struct {
	*checker
	callers         *callers
	queued, checked []bool // by function
	heard           []int  // likewise: the latest news for which it was queued
	news            int    // counts the times that a function was found to hand on more, from 1
	pending         int    // how many are queued
}

// checkOutward checks only those functions.
func (c *checker) checkOutward() {
	count := len(c.image.Starts())
	o := &outward{checker: c, queued: make([]bool, count), checked: make([]bool, count), heard: make([]int, count)}
	o.news, c.handed = 1, make([]uint16, count)
	defer func() { c.handed = nil }()
	var seeds []int
	o.callers = findCallers(c.image, nil, o.leadAt, func(index int) {
		if !o.queued[index] {
			seeds = append(seeds, index)
		}
		o.queue(index, o.news)
	})
	for order := o.callers.after(seeds); o.pending > 0; { // only a recursion needs another round
		for _, index := range order {
			if o.queued[index] {
				c.makeRoom(mostCharted)
				o.visit(index)
			}
		}
	}
}

func (o *outward) leadAt(addr uint64) lead {
	name, header := o.image.ImportAt(addr), int64(o.code.tableHeader())
	if cxxname.KindOf(name) == cxxname.Table {
		return lead{matters: o.isDeletedAway(track.Fetched(addr, uint64(header)))}
	} else if f := o.imported(o.code, name); f != nil && f.Code == o.code {
		return lead{home: f.Entry}
	} else if f != nil {
		return lead{matters: f.mayConstruct || o.handedBy(f) != 0}
	}
	table := track.Number(int64(addr))
	return lead{matters: o.isDeletedAway(table) || o.isDeletedAway(table.Plus(header))}
}

func (o *outward) isDeletedAway(table track.Value) bool {
	deleted := o.deletedBy(o.code, table)
	return deleted != nil && deleted.In.Code != o.code
}

// handedBy returns the arguments of a callee through which code of another image may reach into an object.
func (o *outward) handedBy(f *Function) uint16 {
	if f.Code != o.code {
		return o.reached(f)
	} else if i := f.IndexOf(f.Entry); i >= 0 {
		return o.handed[i]
	}
	return 0
}

// staysInside reports whether a callee is known to hand one of its arguments to no other image, where only that counts.
func (c *checker) staysInside(callee *Function, argument int) bool {
	if c.handed == nil || callee.Code != c.code {
		return false
	}
	i := callee.IndexOf(callee.Entry)
	return i < 0 || c.handed[i]>>argument&1 == 0
}

// reached returns the arguments that a function goes into, where the most is known of them.
func (o *outward) reached(f *Function) uint16 {
	if !f.reachedKnown && f.NearCode(f.Entry) && o.isCharted(f) {
		f.reached, f.reachedKnown = 0, true
		for i := range uint8(track.MaxArguments) {
			q := question{argument: i, whole: true, building: true, present: f.chart.NullTests}
			if o.reachOf(f, q).reach != nil {
				f.reached |= 1 << i
			}
		}
	}
	return f.reached
}

// visit goes on to the callers of a function, if it hands on more than was known. What jumps to it has its code in
// its own chart, and so hears all that it has heard.
func (o *outward) visit(index int) {
	f := o.code.function(o.image.Starts()[index])
	before := o.handed[index]
	if o.queued[index], o.pending = false, o.pending-1; o.isFollowed(f) {
		known := len(o.Allocations)
		if o.checkFunction(f); o.checked[index] {
			o.Allocations = o.Allocations[:known]
		}
		o.handed[index] |= o.handsOn(f)
	}
	o.checked[index] = true
	grew, news := o.handed[index] != before, o.heard[index]
	if grew {
		o.news++
		news = o.news
	}
	for caller, jumps := range o.callers.of(index) {
		if grew || jumps || f.charter.IsOutlined(f.Entry) {
			o.queue(caller, news)
		}
	}
	if grew && slices.ContainsFunc(f.chart.Calls, func(call track.Call) bool { return call.Target == f.Entry }) {
		o.queue(index, news) // callers has no edge for that
	}
}

func (o *outward) queue(index, news int) {
	if o.heard[index] >= news {
		return
	}
	if o.heard[index] = news; !o.queued[index] {
		o.queued[index], o.pending = true, o.pending+1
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
		case step.Kind == track.Tag && o.isDeletedAway(step.Holds()):
			note(step.At)
		case step.Kind == track.Pass:
			call := &f.chart.Calls[step.Index()]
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
