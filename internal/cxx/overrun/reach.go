package overrun

import (
	"slices"

	"linkonce/internal/arch/track"
	"linkonce/internal/cxxname"
)

// Reach is how far some code goes into an object on every path, with a step that shows it.
type Reach struct {
	End uint32 // the least size that the object must have
	In  *Function
	PC  uint64
	// Offset is that of the access, or that of the pointer which a call hands on.
	Offset int64
	// Next is the reach of the callee, counted from that pointer. Without one, this step is the access.
	Next     *Reach
	Argument int
	Size     uint32
	Write    bool
	Library  string // the function that makes the access, if the step is a call to one
	ByTable  bool   // the step gives the object a virtual table, and Next is its destructor
}

// Last returns the step that makes the access, and the offset of that in the object.
func (r *Reach) Last() (last *Reach, offset int64) {
	for last = r; last.Next != nil; last = last.Next {
		offset += last.Offset
	}
	return last, offset + last.Offset
}

// Access returns the last step as an access at an offset.
func (r *Reach) Access(offset int64) track.Access {
	return track.Access{PC: r.PC, Offset: uint32(offset), Size: r.Size, Write: r.Write, Callee: r.Library}
}

// Deletes reports whether the step gives a size to operator delete.
func (r *Reach) Deletes() bool { return track.IsSizedDelete(r.Library) }

func (r *Reach) end() uint32 {
	if r == nil {
		return 0
	}
	return r.End
}

// question is what is asked of a function about one of its pointers.
type question struct {
	argument uint8
	whole    bool // the pointer is to the start of an object, which is no part of another
	// building says that the object is being constructed. Its size cannot depend on whether that throws.
	building bool
	shallow  bool // callees are not followed
	// These have a bit for each argument that the function tests, and that the caller shows not to be null, or to be.
	present, absent uint16
}

// about returns the question with what a call shows of the callee's other arguments.
func (c *checker) about(q question, call *track.Call, callee *Function) question {
	if !c.isCharted(callee) {
		return q
	}
	for i, v := range &call.Arguments {
		addr, constant := v.Address()
		switch tested := callee.chart.NullTests & (1 << i); {
		case constant && addr == 0:
			q.absent |= tested
		case constant || v.Kind() == track.StackKind:
			q.present |= tested
		}
	}
	return q
}

type answer struct {
	reach  *Reach
	throws bool // some path ends in a throw, and was counted
}

// knownReach is the answer to a question, as far as it is known.
type knownReach struct {
	question
	answer
	round         int // in which it was last worked out
	open, settled bool
	next          *knownReach // of the same function
}

// round is one attempt at a question with all those that it leads to. A recursive call gets the answer of the round
// before, and at first none. Rounds repeat until no answer grows, so it does not matter which function is asked first.
type round struct {
	number         int
	asked          []*knownReach
	recursed, grew bool
}

// These bounds are far above what real code needs.
const (
	maxDepth  = 1 << 12 // of a chain of calls
	maxRounds = 1 << 8
)

// reachOf says how far a function goes through an argument.
func (c *checker) reachOf(f *Function, q question) answer {
	if c.depth > 0 {
		return c.attempt(f, q)
	}
	for rounds := 1; ; rounds++ {
		c.round = round{number: c.round.number + 1, asked: c.round.asked[:0]}
		found := c.attempt(f, q)
		if unsettled := c.round.recursed && c.round.grew; unsettled && rounds < maxRounds {
			continue
		} else if unsettled {
			c.gap(tooDeep)
		}
		for _, known := range c.round.asked {
			known.settled = true
		}
		return found
	}
}

// attempt works an answer out once in each round.
func (c *checker) attempt(f *Function, q question) answer {
	known := f.reaches
	for known != nil && known.question != q {
		known = known.next
	}
	if known == nil {
		known = &knownReach{question: q, next: f.reaches}
		f.reaches, c.answered = known, append(c.answered, f)
	}
	if known.settled || known.round == c.round.number || !c.enter(f) {
		c.round.recursed = c.round.recursed || known.open
		return known.answer
	}
	known.round, known.open = c.round.number, true
	c.round.asked = append(c.round.asked, known)
	found := c.search(f, 0, track.Argument(int(q.argument)), q, nil)
	if found.throws && !q.building && q.argument == 0 && cxxname.IsConstructor(f.Name()) {
		q.building = true
		found = c.attempt(f, q)
	}
	c.depth--
	c.round.grew = c.round.grew || found.reach.end() > known.reach.end()
	known.answer, known.open = found, false
	return found
}

// enter goes one call deeper, if it can.
func (c *checker) enter(f *Function) bool {
	if c.depth == maxDepth {
		c.gap(tooDeep)
	}
	if c.depth == maxDepth || !c.isCharted(f) {
		return false
	}
	c.depth++
	return true
}

// returnsOf says which argument, plus a constant, a function returns. Unoptimized code passes an object through many
// such functions, and on Apple's arm64 each constructor is one.
func (c *checker) returnsOf(f *Function) track.Value {
	if f.returnsKnown || !c.enter(f) {
		return f.returns
	}
	f.returnsKnown, c.answered = true, append(c.answered, f)
	defer func() { c.depth-- }()
	var common track.Value
	for i := range f.chart.Steps {
		if step := &f.chart.Steps[i]; step.Kind == track.Exit {
			v := c.origin(f, step.At)
			if v == track.Unknown || common != track.Unknown && v != common {
				return track.Unknown
			}
			common = v
		}
	}
	f.returns = common
	return common
}

// origin follows a pointer back through the calls that returned it, to an argument of the function.
func (c *checker) origin(f *Function, v track.Value) track.Value {
	for range len(f.chart.Calls) + 1 {
		if _, isArgument := v.Argument(); isArgument {
			return v
		}
		i := slices.IndexFunc(f.chart.Calls, func(call track.Call) bool { return call.Result == v.Region() })
		if v.Kind() != track.OwnKind || i < 0 || !slices.ContainsFunc(f.chart.Calls[i].Arguments[:], isOwn) {
			break
		}
		v = c.resultOf(f, &f.chart.Calls[i]).Plus(v.Offset())
	}
	return track.Unknown
}

func isOwn(v track.Value) bool { return v.Kind() == track.OwnKind }

// resultOf says what a call returns, in terms of what the caller passed.
func (c *checker) resultOf(f *Function, call *track.Call) track.Value {
	switch call.Name() {
	case "memset", "memcpy", "memmove", "__memset_chk", "__memcpy_chk", "__memmove_chk":
		return call.Arguments[0]
	}
	var returns track.Value
	callee := c.callee(f.Code, call)
	if callee != nil {
		returns = c.returnsOf(callee)
	}
	if index, known := returns.Argument(); known {
		return call.Arguments[index].Plus(returns.Offset())
	}
	if f.Target.ConstructorsReturnThis &&
		(cxxname.IsConstructor(call.Name()) || callee != nil && cxxname.IsConstructor(callee.Name())) {
		return call.Arguments[0]
	}
	return track.Unknown
}
