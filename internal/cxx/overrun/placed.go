package overrun

import (
	"cmp"
	"slices"

	"linkonce/internal/arch/track"
	"linkonce/internal/cxxname"
	"linkonce/internal/object"
)

// checkArguments checks the objects on the stack, in variables and in other objects that a call is given.
func (c *checker) checkArguments(f *Function, at int32, call *track.Call, callee *Function) {
	for i, v := range &call.Arguments {
		addr, fixed := v.Address()
		placed := v.Kind() == track.StackKind || fixed && holdsVariables(f.File, addr)
		// Any other pointer can be to a member, which only the call of its constructor shows.
		if !placed && (i > 0 || v.Kind() != track.OwnKind || !callee.mayConstruct) || c.staysInside(callee, i) {
			continue
		}
		o, overrun := c.checkArgument(f, call, i, callee)
		if overrun && c.isCertain(f, at, i, &o) && c.isGiven(f, call, i) {
			c.addOverrun(o)
		}
	}
}

// checkArgument finds the room and the reach of one argument, and reports whether the reach is the greater.
func (c *checker) checkArgument(f *Function, call *track.Call, argument int, callee *Function) (Object, bool) {
	o := Object{In: f, PC: call.PC}
	from := func(q question) bool {
		q.argument = uint8(argument)
		reach := c.reachOf(callee, c.about(q, call, callee)).reach
		if reach != nil {
			o.Reach = &Reach{End: reach.End, In: f, PC: call.PC, Next: reach, Argument: argument}
		}
		return reach != nil
	}
	v := call.Arguments[argument]
	if v.Kind() != track.OwnKind && !from(question{whole: true}) {
		return o, false
	}
	if addr, fixed := v.Address(); fixed {
		o.inVariable(addr)
	} else if v.Kind() == track.StackKind {
		o.inFrame(v)
	}
	// The types of the standard library do not change under their names, so no DWARF is read for them.
	if v.Kind() == track.StackKind && !cxxname.InStandard(callee.Name()) {
		c.declaredOnStack(&o, call, v, callee)
		c.declaredResult(&o, call, callee)
	}
	if o.Size > 0 && o.Overrun() {
		return o, true
	}
	return o, argument == 0 && callee.mayConstruct && from(question{}) && c.declaredMember(&o, call, callee)
}

// holdsVariables leaves out the sections that a linker strings together from pieces, to be read as one array.
func holdsVariables(file *object.File, addr uint64) bool {
	section := file.SectionAt(addr)
	if section < 0 {
		return false
	}
	switch file.Sections[section].Name {
	case ".data", ".bss", ".data.rel.ro", "__data", "__bss", "__common":
		return true
	}
	return false
}

// inVariable takes the room of a variable from its symbol.
func (o *Object) inVariable(addr uint64) {
	names := o.In.names
	for symbol := range names.At(addr) {
		if size := names.Extent(symbol); size > uint64(o.Size) && size < track.MaxOffset {
			o.Storage, o.Name = Global, symbol.Name
			o.Size, o.Exact = uint32(size), symbol.Size > 0
		}
	}
}

// inFrame takes the room up to the registers that the function saved, or to its return address. A cold part that is
// charted by itself leads back into its function, whose frame it knows nothing of.
func (o *Object) inFrame(v track.Value) {
	if !v.InFrame() || !o.In.holds(o.PC) {
		return
	}
	var end int64
	for _, saved := range o.In.chart.Saves {
		if saved > v.Offset() {
			end = min(end, saved)
		}
	}
	o.Storage, o.Size = Stack, uint32(min(end-v.Offset(), track.MaxOffset))
}

// isGiven rules out an argument that has its value only on a path from a call that never returns.
func (c *checker) isGiven(f *Function, call *track.Call, argument int) bool {
	if c.unwinding == nil {
		c.unwinding = cmp.Or(f.charter.Unwinding(f.Entry), &track.Chart{})
	}
	return slices.ContainsFunc(c.unwinding.Calls, func(same track.Call) bool {
		return same.PC == call.PC && same.Arguments[argument] == call.Arguments[argument]
	})
}

// isCertain rules out a call that is made only once a test has shown the object to be of a larger kind. A constructor
// starts an object, and so does the first call that is given the address.
func (c *checker) isCertain(f *Function, at int32, argument int, o *Object) bool {
	if argument == 0 && cxxname.IsConstructor(o.Reach.Next.In.Name()) {
		return true
	}
	v := f.chart.Calls[f.chart.Steps[at].Index()].Arguments[argument]
	first := slices.IndexFunc(f.chart.Steps, func(step track.Step) bool {
		return step.Kind == track.Pass && slices.Contains(f.chart.Calls[step.Index()].Arguments[:], v)
	})
	if o.Storage == Global {
		first = 0 // it is older than the function, which may have read its tag
	}
	return c.reachFrom(f, int32(first), v).end() > o.Size
}
