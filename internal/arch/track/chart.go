package track

import (
	"math/bits"
	"slices"

	"linkonce/internal/arch/instr"
	"linkonce/internal/object"
)

// Chart is the control flow of a C or C++ function, reduced to what it does with pointers. Each argument, and the
// result of each call, is a base of its own. A path starts at the first step, and goes on with the next.
type Chart struct {
	Steps []Step
	Calls []Call
	// Saves has the offsets, from the stack pointer at the entry, at which the caller's registers are kept.
	Saves       []int64
	NullTests   uint16 // has a bit for each argument that it tests for null
	Unoptimized bool
	Partial     bool // it has more stack slots or calls than can be told apart
}

// StepKind says what a step does.
type StepKind uint8

// The kinds of step. No path goes on after Throw, Abort or Stop.
const (
	Touch StepKind = iota + 1 // accesses Size bytes at At
	Tag                       // stores the fixed address Holds at At
	Pass                      // makes the call that Index names
	Fork                      // may go to the step that Index names
	Exit                      // may return At, or go where it cannot be followed
	Throw                     // leaves by a way that the program may expect
	Abort                     // ends the program for a fault
	Stop                      // ends the steps of a block
)

// Step is one event on a path. A large program has millions, so the kinds share their fields.
type Step struct {
	At    Value
	PC    uint64 // see Holds too
	Size  uint32 // see Index too
	Kind  StepKind
	Write bool
	// Zero says, of a Fork that tests the pointer At, when it is taken.
	Zero instr.Zero
	// Refuses says that where At is null, the function only returns an error code.
	Refuses bool
}

// Holds returns the address that a Tag stores.
func (s *Step) Holds() Value { return Value(s.PC) }

// Index returns that of the call of a Pass, or of the step that a Fork may go to.
func (s *Step) Index() int32 { return int32(s.Size) }

// MaxArguments counts the registers in which C passes pointers. The last is for the address of a result.
const MaxArguments = 9

// Call is a call, or a tail call, that may be given an object or is to a library function.
type Call struct {
	PC           uint64
	Target       uint64 // 0 where it is not known
	Named        *Named // nil for one of the image's own functions
	Arguments    [MaxArguments]Value
	Result       Value
	Stack, Frame Value
}

// Name returns that of an import or a library function, or "".
func (c *Call) Name() string {
	if c.Named == nil {
		return ""
	}
	return c.Named.Name
}

// IsLibrary reports whether the callee is known by name alone.
func (c *Call) IsLibrary() bool { return c.Named != nil && c.Named.IsLibrary }

// Argument returns the base that a function gets as an argument.
func Argument(index int) Value { return newValue(OwnKind, uint64(index)) }

// Argument returns the index of the argument that a value points into.
func (v Value) Argument() (int, bool) { return v.id(), v.Kind() == OwnKind && v.id() < MaxArguments }

// Charter is the calling convention of C. It serves one goroutine.
type Charter struct {
	*Analyzer
	atlas     *Atlas
	arguments [MaxArguments]instr.Reg

	*draft
	entry      uint64
	everyCall  bool
	saved      instr.Mask
	spills     bool                // the function is not optimized
	homes      [MaxArguments]Value // and keeps its arguments in these slots
	tested     Value               // what the flags compare with zero
	nullTests  uint16
	stopped    bool // the latest call does not return
	namesLoads bool // a word that is read through an argument is a base of its own
	observer   *observer
	unwinder   object.Unwinder
	partial    bool
	farCalls   map[uint64]uint64 // the identity of the result, for each call that is far from the entry
}

// NewCharter returns a charter that keeps its charts in an atlas, or each by itself if that is nil.
func (im *Image) NewCharter(atlas *Atlas) *Charter {
	const mostCalleeBits = 8 // a check has a charter for each library, and most calls go to stubs and neighbours
	c := &Charter{atlas: atlas}
	c.Analyzer = im.newAnalyzer(1 << min(bits.Len(uint(len(im.starts))), mostCalleeBits))
	c.ends, c.charter = c, c
	for i := copy(c.arguments[:], im.Arch.Arguments); i < MaxArguments; i++ {
		c.arguments[i] = instr.None
	}
	c.arguments[MaxArguments-1] = im.Arch.Indirect
	return c
}

// Chart follows the function at an address, or returns nil if that is beyond the bounds. Arguments that are given,
// and not Unknown, replace the first bases, and then all calls are listed.
func (c *Charter) Chart(entry uint64, given ...Value) *Chart {
	defer c.release()
	if !c.settle(entry, given) {
		return nil
	}
	return c.joinBlocks()
}

// Unwinding is Chart with the paths that exceptions take. Those join the code that merely follows a call which never
// returns, and so show which values it cannot count on. They cost a search for each call.
func (c *Charter) Unwinding(entry uint64) *Chart {
	c.unwinder, _ = c.image.File.Details.(object.Unwinder)
	defer func() { c.unwinder = nil }()
	return c.Chart(entry)
}

// settle runs a function until its states are known, and reports whether that was within the bounds.
func (c *Charter) settle(entry uint64, given []Value) bool {
	c.borrow()
	c.entry, c.everyCall = entry, len(given) > 0
	c.saved, c.partial, c.farCalls, c.nullTests = 0, false, nil, 0
	c.spills, c.homes = c.arch.LooksUnoptimized(c.image.codeAt(entry)), [MaxArguments]Value{}
	s := c.Entry(c.arch.Result, unsetResult)
	for i, r := range c.arguments {
		if s.set(r, Argument(i)); i < len(given) && given[i] != Unknown {
			s.set(r, given[i])
		}
	}
	for saved := c.arch.Saved; saved != 0; saved &= saved - 1 {
		r := bits.TrailingZeros32(uint32(saved))
		s.Regs[r] = newValue(ForeignKind, uint64(r))
	}
	c.runFunction(entry, s)
	return c.budget > 0
}

// IsOutlined reports whether the code at an address is run as a part of its callers.
func (c *Charter) IsOutlined(addr uint64) bool { return c.calleeAt(addr).outlined }

// End returns how far from its base a Touch surely goes. A compiler may widen a read, and drop the extra bytes.
func (s *Step) End() int64 {
	if s.Write {
		return s.At.Offset() + int64(s.Size)
	}
	return s.At.Offset() + 1
}

// branch charts a conditional jump.
func (c *Charter) branch(target, pc uint64) {
	if !c.function.contains(target) &&
		(c.calleeAt(target).name != "" || c.Leaves(&c.state, target) && !c.neverReturns(target)) {
		c.chart(Step{Kind: Exit})
		return
	}
	step, to := c.fork(target, pc+uint64(c.running[0].Len)), c.reach(target, pc)
	if target >= c.current.addr && target < pc && c.running[0].Zero == instr.IfNotZero && !to.isLoop {
		c.foundLoop(to)
	}
	step.Size = uint32(to.index)
	c.chart(step)
}

// runOn goes from the end of a block into the next.
func (c *Charter) runOn(pc uint64, afterCall bool) {
	if c.noteRunTo(pc - 1); afterCall && c.instructionAt(pc).Op == instr.Trap {
		c.trapped(true)
		return
	}
	if c.blockFor(pc).isLoop {
		c.enterLoop(pc)
	}
	c.flow(pc, &c.state)
}

// instructionAt returns one that is not being run. The next call overwrites it.
func (c *Charter) instructionAt(pc uint64) *instr.Inst {
	if i := c.instIndex(pc); i >= 0 {
		c.running[1] = c.insts[i]
	} else {
		c.arch.Decode(c.image.codeAt(pc), pc, &c.running[1])
	}
	return &c.running[1]
}

// neverReturns reports whether some code runs straight to a call that ends its path. GCC moves such code into a cold
// part, and jumps there even from a function without a frame.
func (c *Charter) neverReturns(pc uint64) bool {
	for end := c.image.functionAt(pc).end; pc < end; {
		in := c.instructionAt(pc)
		switch pc += uint64(in.Len); {
		case in.Op == instr.Call && in.Direct() && c.calleeAt(uint64(in.Imm)).ending != 0:
			return true
		case in.Op == instr.Unknown || in.Op >= instr.Branch && in.Op != instr.Call:
			return in.Op == instr.Trap
		}
	}
	return false
}

func (c *Charter) put(s *State, addr Value, size int64, v Value) {
	s.escape(v)
	switch v.Kind() {
	case ForeignKind:
		// A prologue stores by the stack or frame pointer. Code like setjmp stores the same registers in an object.
		r, in := instr.Reg(v.id()).Bit(), &c.running[0]
		inPrologue := in.Op == instr.Store && (in.Base == c.arch.Stack || in.Base == c.arch.Frame)
		if v != unsetResult && c.saved&r == 0 && inPrologue && addr.InFrame() {
			c.saved |= r
			c.saves = append(c.saves, addr.Offset())
		}
		v = Unknown
	case OwnKind:
		if i := v.id(); c.spills && i < MaxArguments && v == Argument(i) && c.homes[i] == Unknown {
			c.homes[i] = addr
		}
	case constantKind, fetchedKind:
		if addr.Kind() == OwnKind && (v.id() != 0 || c.image.couldBeAddress(v)) {
			c.chart(Step{Kind: Tag, At: addr, PC: uint64(v)})
		}
	case choiceKind, nullsKind, tableEntryKind, tableTargetKind:
		v = Unknown
	}
	// Other memory can change under another name.
	if addr.Kind() == StackKind {
		s.Write(addr, size, v)
		c.partial = c.partial || len(s.slots) == maxSlots
	}
}

func (c *Charter) callTo(s *State, to Value, pc uint64, depth int) {
	called, target := &unknownCallee, uint64(0)
	if slot, _, fetched := to.Fetched(); fetched {
		called = c.calleeAt(slot | throughSlot)
	} else if addr, known := to.Address(); known {
		called, target = c.calleeAt(addr), addr
	}
	if c.stopped = false; called.outlined && depth < maxDepth {
		c.runInPlace(s, target, depth)
		return
	}
	// Outlined code has many callers, so its address cannot name a result.
	c.call(s, called, target, pc, depth == 0)
}

func (c *Charter) call(s *State, called *callee, target, pc uint64, followResult bool) {
	c.calls = slices.Grow(c.calls, 1)
	call := &c.calls[:len(c.calls)+1][len(c.calls)]
	call.PC, call.Target, call.Named, call.Result = pc, target, called.named, Unknown
	call.Stack, call.Frame = s.Regs[c.arch.Stack], s.Regs[c.arch.Frame]
	var hasAddress, hasObject bool
	call.Arguments = [MaxArguments]Value{}
	for i, r := range &c.arguments {
		v := s.Regs[r]
		if v == Unknown || r == instr.None {
			continue
		}
		if call.Arguments[i] = v; v.isPointer() {
			s.escape(v)
			hasObject = true
		} else if c.image.couldBeAddress(v) {
			hasAddress, hasObject = true, hasObject || c.image.writable.contains(uint64(v.Offset()))
		}
	}
	isKnown := called.named != nil || target != 0
	// A result may be an object whose constructor follows, even where the call itself needs no record.
	if (called.named != nil || isKnown && (hasObject || hasAddress) || c.everyCall || c.namesLoads) && followResult {
		call.Result = c.resultAt(pc)
	}
	if c.observer != nil {
		c.observer.called(call, called.ending)
	}
	if isKnown && hasObject || call.IsLibrary() || c.everyCall {
		c.chart(Step{Kind: Pass, Size: uint32(len(c.calls))})
		c.calls, c.budget = c.calls[:len(c.calls)+1], c.budget-callSteps
	}
	if c.stopped = called.ending != 0; c.stopped {
		c.chart(Step{Kind: called.ending})
	}
	c.forgetEscaped(s)
	s.destroyScratch(c.arch.Scratch)
	if c.unwinder != nil {
		if pad := c.unwinder.LandingPad(c.function.start, pc); pad != 0 {
			c.reach(pad, pc)
		}
	}
	s.Regs[c.arch.Result] = call.Result
}

// resultAt returns the base that a call gives. Its identity is the distance from the entry, where that fits.
func (c *Charter) resultAt(pc uint64) Value {
	const near = 1 << (idBits - 1)
	if pc-c.entry < near-MaxArguments {
		return newValue(OwnKind, pc-c.entry+MaxArguments)
	}
	if c.farCalls == nil {
		c.farCalls = map[uint64]uint64{}
	}
	if c.farCalls[pc] == 0 {
		c.farCalls[pc] = near + uint64(len(c.farCalls))
	}
	if len(c.farCalls) >= near {
		c.partial = true
		return Unknown
	}
	return newValue(OwnKind, c.farCalls[pc])
}

// skip passes an instruction that is not understood, which may have changed any register or slot.
func (c *Charter) skip(s *State) {
	c.chart(Step{Kind: Exit})
	s.destroy(^(c.arch.Stack.Bit() | c.arch.Frame.Bit()))
	s.slots = s.slots[:0]
}

// forgetEscaped drops the slots that a callee can change. An object has no known end, so that is all from its start.
func (c *Charter) forgetEscaped(s *State) {
	if s.escaped == Unknown {
		return
	}
	kept := s.slots[:s.find(s.escaped)]
	for _, known := range s.slots[len(kept):] {
		if known.addr != s.escaped && slices.Contains(c.homes[:], known.addr) && !c.isPassed(s, known.addr) {
			kept = append(kept, known)
		}
	}
	s.slots = kept
}

func (c *Charter) isPassed(s *State, addr Value) bool {
	return slices.ContainsFunc(c.arguments[:], func(r instr.Reg) bool { return s.Regs[r] == addr })
}

// Leaves implements Convention. A jump with the frame still standing goes to a cold part of the same function.
// Where a cold part is charted by itself, a tail call has taken down more than was put up since its entry.
func (c *Charter) Leaves(s *State, target uint64) bool {
	stack := s.Regs[c.arch.Stack]
	return !c.function.contains(target) && c.image.StartsFunction(target) &&
		(stack == Unknown || stack.Region() == EntryStack && stack >= EntryStack)
}

// Ended implements Convention.
func (c *Charter) Ended(s *State) { c.chart(Step{Kind: Exit, At: s.Regs[c.arch.Result]}) }

// trapped ends a path. A trap after a call only marks that the callee does not return.
func (c *Charter) trapped(afterCall bool) {
	if afterCall {
		c.chart(Step{Kind: Throw})
	} else {
		c.chart(Step{Kind: Abort})
	}
}
