package track

import (
	"math/bits"

	"linkonce/internal/arch/instr"
)

const (
	// maxStraight is longer than any sequence that the machine outliner has been seen to extract.
	maxStraight = 256
	// maxDepth bounds outlined functions that call outlined functions.
	maxDepth = 6
	// throughSlot marks the address of a slot that holds a callee, as against that of the callee.
	throughSlot = 1 << 63
)

// callee is what is known of the code at an address, whoever calls it.
type callee struct {
	name    string   // if it is a stub for an import, or a library function that is linked in
	named   *Named   // likewise
	buffers []Buffer // what is known of it by that name
	// reach is the furthest access through each pointer argument, once a caller has needed it.
	reach    []reach
	straight bool     // it has neither a branch nor a stack frame, so it may be outlined code
	outlined bool     // it is straight, and uses registers that no function may use without saving them
	ending   StepKind // Throw or Abort, if it is known not to return
}

var unknownCallee callee

// calleeCache holds the latest callees by address. Calls go to stubs and to neighbours, so it can be small.
// Its length is a power of two.
type calleeCache []cachedCallee

type cachedCallee struct {
	addr uint64
	callee
}

func (a *Analyzer) calleeAt(addr uint64) *callee {
	if a.charter != nil && !a.image.Target.Outlines && addr&throughSlot == 0 && !a.image.isNamed(addr) {
		return &unknownCallee
	}
	entry := &a.callees[(addr>>2^addr>>14)&uint64(len(a.callees)-1)]
	if entry.addr != addr {
		entry.addr, entry.callee = addr, a.classify(addr)
	}
	return &entry.callee
}

func (a *Analyzer) classify(addr uint64) callee {
	if addr&throughSlot != 0 || a.image.isNamed(addr) {
		named := a.image.namedAt(addr &^ throughSlot)
		c := callee{name: named.Name, named: named}
		if a.charter != nil {
			c.ending = named.ending
		} else if c.buffers = a.Library[c.name]; c.buffers == nil {
			c.buffers = cLibrary[c.name]
		}
		return c
	}
	var (
		in     = &a.classified
		saved  bool // the frame pointer
		habits registerUse
	)
	code, function := a.image.codeAt(addr), a.image.functionAt(addr)
	for count := 0; count < maxStraight && addr < function.end; count++ {
		a.arch.Decode(code, addr, in)
		habits.note(in, a.arch)
		switch in.Op {
		case instr.Unknown, instr.Branch, instr.Trap:
			return callee{}
		case instr.Jump:
			if in.Direct() && function.contains(uint64(in.Imm)) {
				return callee{}
			}
			fallthrough
		case instr.Return:
			return callee{straight: true, outlined: habits.borrows}
		case instr.Store:
			saved = saved || in.Reg == a.arch.Frame
		case instr.Add:
			if saved && in.Reg == a.arch.Frame && in.Base == a.arch.Stack {
				return callee{}
			}
		}
		addr, code = addr+uint64(in.Len), code[in.Len:]
	}
	return callee{}
}

// registerUse tells outlined code from a function, which saves a register before it uses it, and has its own frame.
type registerUse struct {
	own     instr.Mask
	borrows bool
}

func (u *registerUse) note(in *instr.Inst, arch *instr.Arch) {
	if in.Base == arch.Stack && in.Imm < 0 && (in.Reg == arch.Stack || in.Flags&instr.PreIndex != 0) {
		u.own |= arch.Stack.Bit()
	}
	if in.Op == instr.Store && in.Base == arch.Stack {
		u.own |= in.Reg.Bit() | in.Reg2.Bit()
	}
	used := in.Reg.Bit() | in.Reg2.Bit() | in.Base.Bit() | in.Index.Bit() | in.Clobbers
	u.borrows = u.borrows || used&^arch.Scratch&^u.own != 0
}

// call applies a call. Outlined code follows no convention, and may hold our own accesses, so it is run in place.
func (a *Analyzer) call(s *State, to Value, pc uint64, depth int) {
	if a.charter != nil {
		a.charter.callTo(s, to, pc, depth)
		return
	}
	c := &unknownCallee
	pointers, inner := s.pointers(a.arch.Passed)
	switch to.Kind() {
	case fetchedKind:
		c = a.calleeAt(uint64(to.Offset()) | throughSlot)
	case constantKind:
		target := uint64(to.Offset())
		c = a.calleeAt(target)
		switch {
		case c.name != "":
		case c.straight && depth < maxDepth:
			a.runInPlace(s, target, depth)
			return
		case c.straight:
			s.destroy(^instr.Mask(0))
			a.Partial(TooLarge)
		case s != &a.spare && inner:
			for _, reach := range a.reachOf(c, target) {
				a.use(s.Regs[reach.argument].Plus(int64(reach.Offset)), int64(reach.Size), reach.Access)
			}
			c = &unknownCallee // its entry in the cache may be another's by now
		}
	}
	a.useArguments(s, c, pc)
	for ; pointers != 0; pointers &= pointers - 1 {
		// The callee may change a variable that it gets by address.
		addr := s.Regs[bits.TrailingZeros32(uint32(pointers))]
		if held := s.Read(addr); held != Own && held != Unknown {
			s.Write(addr, s.word, Unknown)
		}
	}
	a.noteLatest(s, pc, 0)
	s.destroyScratch(a.arch.Scratch)
	a.convention.Called(s, c.name, pc)
}

func (a *Analyzer) noteLatest(s *State, pc, target uint64) {
	a.Latest.PC, a.Latest.Target = pc, target
	a.Latest.FirstArgument = s.Regs[a.arch.Arguments[0]]
}

// reach is an access that a callee makes through an argument. Its offset counts from that pointer.
type reach struct {
	argument instr.Reg
	Access
}

// reachOf finds what a callee does with its pointer arguments before its first branch, which it always does.
// Each argument points into a band of its own in a made-up base.
func (a *Analyzer) reachOf(c *callee, addr uint64) []reach {
	if c.reach != nil {
		return c.reach
	}
	const band = MaxOffset / 64
	a.Entry(a.arch.Result, Unknown)
	for passed := a.arch.Passed; passed != 0; passed &= passed - 1 {
		r := bits.TrailingZeros32(uint32(passed))
		a.spare.Regs[r] = Own.Plus(int64(2*r+1) * band)
	}
	// The answer is kept, so it must not depend on the caller's depth or budget, nor use those up.
	defer func(current *block, tracing bool, budget int, insts [maxDepth + 2]instr.Inst) {
		a.current, a.tracing, a.budget, a.running = current, tracing, budget, insts
	}(a.current, a.tracing, a.budget, a.running)
	a.current = &a.looked
	a.tracing = true
	a.budget = 4 * maxStraight
	a.looked.accesses = a.looked.accesses[:0]
	a.runInPlace(&a.spare, addr, 0)
	var furthest [instr.None]Usage
	for _, access := range a.looked.accesses {
		if r := access.Offset / band; r%2 == 1 {
			access.Offset %= band
			furthest[r/2].note(access)
		}
	}
	found := []reach{}
	for r := range furthest {
		if access := furthest[r].Furthest; access.Size != 0 {
			found = append(found, reach{instr.Reg(r), access})
		}
	}
	a.calleeAt(addr).reach = found // c may be another's entry by now
	return found
}

// runInPlace interprets a callee up to its return or its first branch.
func (a *Analyzer) runInPlace(s *State, pc uint64, depth int) {
	in := &a.running[depth+1]
	stack := &s.Regs[a.arch.Stack]
	*stack = stack.Plus(-a.arch.ReturnAddressSize)
	code, end := a.image.codeAt(pc), a.image.functionAt(pc).end
	for count := 0; count < maxStraight && pc < end && a.budget > 0; count++ {
		a.arch.Decode(code, pc, in)
		a.budget--
		switch in.Op {
		case instr.Unknown, instr.Branch, instr.Trap:
			return
		case instr.Return:
			*stack = stack.Plus(a.arch.ReturnAddressSize)
			return
		case instr.Jump:
			to := a.destination(s, in, pc)
			*stack = stack.Plus(a.arch.ReturnAddressSize)
			a.call(s, to, pc, depth+1)
			return
		case instr.Call:
			a.call(s, a.destination(s, in, pc), pc, depth+1)
		default:
			a.step(s, in, pc)
		}
		pc, code = pc+uint64(in.Len), code[in.Len:]
	}
}
