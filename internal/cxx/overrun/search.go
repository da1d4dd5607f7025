package overrun

import (
	"slices"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/track"
)

// search looks in a chart for the path that goes least far into an object. It passes every step that stays within
// its level, which is how far it has had to go so far. A step that goes further waits. Only when no path can go on
// does the level rise to the lowest waiting step. So the level at the first exit is one that every path reaches.
type search struct {
	*checker
	f *Function
	question
	root    track.Value
	aliases []alias

	level   *Reach
	seen    []bool
	open    []int32
	waiting []waiting
	uses    map[track.Value]int // if it is set, the search ends with the last use of the object
	unseen  int                 // how many of those are still to come

	// ifEndless is the level at which the first path came to an end or met another, in case none returns.
	ifEndless *Reach
	met       bool
}

// alias is a base that lies at a known offset in the object.
type alias struct {
	base   track.Value
	offset int64
}

type waiting struct {
	step   int32
	reach  *Reach
	throws bool
}

// reachFrom returns how far the paths from a step go into an object that the function itself has made room for.
// A long function can have thousands of those, so each search ends with the last use of its own.
func (c *checker) reachFrom(f *Function, from int32, root track.Value) *Reach {
	if c.uses == nil {
		c.uses = countUses(f.chart)
	}
	return c.search(f, from, root, question{whole: true}, c.uses).reach
}

// search returns how far the paths from a step go into the object at root.
func (c *checker) search(f *Function, from int32, root track.Value, q question, uses map[track.Value]int) answer {
	for len(c.searches) <= c.depth { // a callee's search is always one deeper
		c.searches = append(c.searches, new(search))
	}
	s := c.searches[c.depth]
	*s = search{
		checker: c, f: f, question: q, root: root, uses: uses, aliases: s.aliases[:0], waiting: s.waiting[:0],
		seen: append(s.seen[:0], make([]bool, len(f.chart.Steps))...), open: append(s.open[:0], from),
	}
	if root.Kind() == track.OwnKind {
		s.addAlias(root, 0)
	}
	for {
		for len(s.open) > 0 {
			next := s.open[len(s.open)-1]
			s.open = s.open[:len(s.open)-1]
			if end := s.follow(next); end != 0 {
				return answer{reach: s.level, throws: end == track.Throw}
			}
		}
		if len(s.waiting) == 0 {
			return answer{reach: s.ifEndless}
		}
		if s.rise() {
			return answer{reach: s.level, throws: true}
		}
	}
}

// rise lets the lowest waiting step pass, and reports whether it throws.
func (s *search) rise() bool {
	lowest := 0
	for i := range s.waiting {
		if s.waiting[i].reach.End < s.waiting[lowest].reach.End {
			lowest = i
		}
	}
	w := s.waiting[lowest]
	s.waiting = slices.Delete(s.waiting, lowest, lowest+1)
	s.level = w.reach
	s.open = append(s.open, w.step+1)
	return w.throws
}

// follow goes along one path until it has to wait. It returns Exit or Throw if the search is over, and else 0.
func (s *search) follow(at int32) track.StepKind {
	for ; !s.seen[at]; at++ {
		if s.uses != nil && s.unseen == 0 && len(s.aliases) > 0 && len(s.waiting) == 0 && !s.met {
			return track.Exit
		}
		s.seen[at] = true
		var w waiting
		switch step := &s.f.chart.Steps[at]; step.Kind {
		case track.Exit:
			return track.Exit
		case track.Throw:
			if !s.building {
				return track.Throw
			}
			fallthrough
		case track.Abort:
			s.meet()
			return 0
		case track.Stop:
			return 0
		case track.Fork:
			tested := s.isNotNull(step)
			if !tested || step.Zero != instr.IfZero {
				s.open = append(s.open, step.Index())
			}
			if tested && step.Zero == instr.IfNotZero {
				return 0
			}
		case track.Touch:
			w.reach = s.touch(step)
		case track.Tag:
			w.reach = s.tag(step)
		case track.Pass:
			w.reach, w.throws = s.pass(&s.f.chart.Calls[step.Index()])
		}
		if w.step = at; w.reach.end() > s.level.end() {
			s.waiting = append(s.waiting, w)
			return 0
		}
		if w.throws {
			return track.Throw
		}
	}
	s.meet()
	return 0
}

// isNotNull reports whether what a branch tests can be taken not to be null. The object is not, and nor is an argument
// without which the function only fails, unless the caller means it to.
func (s *search) isNotNull(fork *track.Step) bool {
	if _, ours := s.offsetOf(fork.At); ours {
		return true
	}
	tested := fork.At.Nulls()
	return tested != 0 &&
		(tested&^s.present&^s.root.Nulls() == 0 || fork.Refuses && tested&s.absent == 0)
}

// meet notes the level at which the first path ends without an exit.
func (s *search) meet() {
	if !s.met {
		s.met, s.ifEndless = true, s.level
	}
}

// offsetOf says where in the object a value points. Of one on the stack or at a fixed address, only the start is
// known to belong to it.
func (s *search) offsetOf(v track.Value) (int64, bool) {
	for _, a := range s.aliases {
		if v.Region() == a.base {
			return a.offset + v.Offset(), true
		}
	}
	return 0, v == s.root
}

func (s *search) addAlias(base track.Value, offset int64) {
	s.aliases = append(s.aliases, alias{base, offset})
	s.unseen += s.uses[base]
}

// countUses counts the steps that use each base.
func countUses(chart *track.Chart) map[track.Value]int {
	uses := map[track.Value]int{}
	for i := range chart.Steps {
		if step := &chart.Steps[i]; step.Kind == track.Touch || step.Kind == track.Tag {
			uses[step.At.Region()]++
		}
	}
	for i := range chart.Calls {
		for _, v := range &chart.Calls[i].Arguments {
			if v.Kind() == track.OwnKind {
				uses[v.Region()]++
			}
		}
	}
	return uses
}

// use is offsetOf for a step that is counted.
func (s *search) use(v track.Value) (int64, bool) {
	offset, ours := s.offsetOf(v)
	if ours && v.Kind() == track.OwnKind {
		s.unseen--
	}
	return offset, ours
}

// above returns a step of the function, if it goes further than the level.
func (s *search) above(end int64, r Reach) *Reach {
	if end <= int64(s.level.end()) || end >= track.MaxOffset {
		return nil
	}
	found := r
	found.End, found.In = uint32(end), s.f
	return &found
}

func (s *search) touch(step *track.Step) *Reach {
	offset, ours := s.use(step.At)
	if !ours {
		return nil
	}
	end := offset - step.At.Offset() + step.End()
	return s.above(end, Reach{PC: step.PC, Offset: offset, Size: step.Size, Write: step.Write})
}

// tag takes the size that the destructor in a virtual table gives back. Of a base class that says nothing, because
// the size includes the virtual bases, which lie elsewhere in a derived object.
func (s *search) tag(step *track.Step) *Reach {
	if offset, ours := s.use(step.At); !ours || offset != 0 || !s.whole {
		return nil
	}
	deleted := s.deletedBy(s.f.Code, step.Holds())
	return s.above(int64(deleted.end()), Reach{PC: s.f.Entry, Next: deleted, ByTable: true})
}

// pass says how far a call goes into the object, and notes when it returns a pointer into it.
func (s *search) pass(call *track.Call) (furthest *Reach, throws bool) {
	handed := false
	for i, v := range &call.Arguments {
		if offset, ours := s.use(v); ours {
			handed = true
			reach, throwing := s.through(call, i, offset)
			if throws = throws || throwing; reach.end() > furthest.end() {
				furthest = reach
			}
		}
	}
	if handed && call.Result != track.Unknown && (s.uses == nil || s.uses[call.Result] > 0) {
		if offset, ours := s.offsetOf(s.resultOf(s.f, call)); ours {
			s.addAlias(call.Result, offset)
		}
	}
	return furthest, throws
}

// through says how far a call goes through one argument, which points to an offset in the object.
func (s *search) through(call *track.Call, argument int, offset int64) (reach *Reach, throws bool) {
	step := Reach{PC: call.PC, Offset: offset, Argument: argument}
	if size, write, known := libraryUse(call, argument); known {
		if track.IsSizedDelete(call.Name()) && offset != 0 {
			return nil, false
		}
		step.Size, step.Write, step.Library = size, write, call.Name()
		return s.above(offset+int64(size), step), false
	}
	callee := s.callee(s.f.Code, call)
	if callee == nil || s.shallow {
		return nil, false
	}
	found := s.reachOf(callee, s.about(question{
		argument: uint8(argument), whole: s.whole && offset == 0, building: s.building,
	}, call, callee))
	if step.Next = found.reach; found.reach == nil {
		return nil, found.throws
	}
	return s.above(offset+int64(found.reach.End), step), found.throws
}

// libraryUse returns the constant number of bytes that a library function uses at an argument.
func libraryUse(call *track.Call, argument int) (size uint32, write, known bool) {
	if !call.IsLibrary() {
		return 0, false, false
	}
	if track.IsSizedDelete(call.Name()) && argument == 0 {
		size, known = call.Arguments[1].Size()
	}
	for _, buffer := range track.Buffers(call.Name()) {
		if buffer.Argument == argument {
			size, known = call.Arguments[buffer.SizeArgument].Size()
			write = buffer.Write
		}
	}
	return size, write, known && size > 0
}
