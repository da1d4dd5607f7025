package track

import "linkonce/internal/arch/instr"

// maxHops bounds how many straight tails one run follows, so that a cycle of them ends.
const maxHops = 8

// run interprets a block from its entry state.
func (a *Analyzer) run(b *block) {
	b.dirty, a.current = false, b
	b.found, b.accesses = Usage{}, b.accesses[:0]
	if a.charter != nil {
		a.charter.startBlock(b)
		defer a.charter.endBlock(b)
	}
	if b.isData {
		return
	}
	a.function, a.limit = b.function, b.end
	a.state.copyFrom(&b.in)
	b.ranTo = b.addr
	target, leaves := a.runFrom(b.addr)
	// Paths share outlined tails, each with a state of its own, so those are run in place and not merged.
	for hops := 0; leaves; hops++ {
		if hops == maxHops || !a.calleeAt(target).straight {
			a.flow(target, &a.state)
			return
		}
		a.function = a.image.functionAt(target)
		a.limit = a.function.end
		target, leaves = a.runFrom(target)
	}
}

// runFrom interprets from pc to the limit or a jump. It returns the target of a jump into another function.
func (a *Analyzer) runFrom(pc uint64) (target uint64, leaves bool) {
	s, in, c := &a.state, &a.running[0], a.charter
	start, code := pc, a.image.codeAt(pc)
	if len(code) == 0 {
		a.Partial(notCode)
		return 0, false
	}
	var afterCall uint64
	for pc < a.limit {
		if c != nil {
			pc = c.runStraight(code[pc-start:], pc)
		} else {
			pc = a.runStraight(code[pc-start:], pc)
		}
		if pc >= a.limit {
			break
		}
		next := pc + uint64(in.Len)
		switch a.noteRunTo(pc); {
		case in.Op == instr.Branch:
			a.branch(uint64(in.Imm), pc)
		case in.Op == instr.Call:
			if a.call(s, a.destination(s, in, pc), pc, 0); c != nil && c.stopped {
				return 0, false
			}
			afterCall = next
		case in.Op == instr.Jump:
			return a.jump(a.destination(s, in, pc), pc)
		case in.Op == instr.Unknown && c != nil && next > pc:
			c.skip(s)
		case in.Op == instr.Unknown:
			a.Partial(notUnderstood)
			return 0, false
		case in.Op == instr.Trap && c != nil:
			c.trapped(pc == afterCall)
			return 0, false
		default:
			a.ends.Ended(s)
			return 0, false
		}
		pc = next
	}
	switch {
	case pc >= a.function.end: // code runs off the end of a function only after a call that does not return
		a.chart(Step{Kind: Throw})
	case c != nil:
		c.runOn(pc, pc == afterCall)
	default:
		a.flow(pc, s)
	}
	return 0, false
}

// isPlain reports whether an instruction is understood, and transfers no control.
func isPlain(in *instr.Inst) bool { return in.Op > instr.Unknown && in.Op < instr.Branch }

// runStraight applies plain instructions up to the limit, and returns where it stops. Any other is left in running.
func (a *Analyzer) runStraight(code []byte, start uint64) uint64 {
	pc := start
	for in := &a.running[0]; pc < a.limit; pc += uint64(in.Len) {
		a.budget--
		if a.arch.Decode(code[pc-start:], pc, in); !isPlain(in) {
			break
		}
		a.step(&a.state, in, pc)
	}
	return pc
}

// runStraight also takes instructions that were read ahead, and sees each one before its effect.
func (c *Charter) runStraight(code []byte, start uint64) uint64 {
	pc, next := start, c.instIndex(start)
	for in := &c.running[0]; pc < c.limit; pc += uint64(in.Len) {
		if c.budget--; next >= 0 {
			*in = c.insts[next]
			next++
		} else {
			c.arch.Decode(code[pc-start:], pc, in)
		}
		if c.observer != nil {
			c.observer.see(&c.state, in, pc)
		}
		if in.Zero > instr.KeepsFlags {
			c.noteFlags(&c.state, in)
		} else if in.Zero == 0 {
			c.tested = Unknown
		}
		if !isPlain(in) {
			break
		}
		c.step(&c.state, in, pc)
	}
	return pc
}

func (a *Analyzer) noteRunTo(pc uint64) {
	if a.function == a.current.function {
		a.current.ranTo = pc + 1
	}
}

// destination returns where a jump or call goes.
func (a *Analyzer) destination(s *State, in *instr.Inst, pc uint64) Value {
	if in.Size != 0 {
		return a.contents(s, a.address(s, in, pc))
	}
	return a.sum(s, in)
}

func (a *Analyzer) branch(target, pc uint64) {
	if a.charter != nil {
		a.charter.branch(target, pc)
	} else if a.function.contains(target) || !a.exits(target, pc) {
		a.reach(target, pc)
	}
}

// reach takes the state of the instruction at pc to another place, while the run goes on.
func (a *Analyzer) reach(target, pc uint64) *block {
	if target > pc {
		a.limit = min(a.limit, target)
	}
	return a.carry(target, &a.state)
}

func (a *Analyzer) jump(to Value, pc uint64) (target uint64, leaves bool) {
	s := &a.state
	switch to.Kind() {
	case constantKind:
		target = uint64(to.Offset())
		if a.function.contains(target) && !a.ends.Leaves(&a.state, target) {
			a.flow(target, s)
			return 0, false
		}
		return target, !a.exits(target, pc)
	case choiceKind:
		for _, target := range a.choices[to.id()] {
			a.branch(target, pc)
		}
	case tableTargetKind:
		a.chart(Step{Kind: Exit}) // not every target may be found
		a.jumpThroughTable()
	case fetchedKind:
		a.tailCall(a.calleeAt(uint64(to.Offset())|throughSlot), 0, pc)
	case returnKind:
		a.current.found.Resumed = true
	default:
		if s.Regs[a.arch.Frame].Kind() == StackKind {
			a.Partial(unresolvedJump) // the stack frame still stands, so this is no tail call
		}
		a.tailCall(&unknownCallee, 0, pc)
	}
	return 0, false
}

// exits handles a jump that is a tail call. It returns false for code that goes on with our base: an outlined tail,
// or a body that the compiler or linker merged with ours.
func (a *Analyzer) exits(target, pc uint64) bool {
	c := a.calleeAt(target)
	if c.name == "" && !a.ends.Leaves(&a.state, target) {
		return false
	}
	a.tailCall(c, target, pc)
	return true
}

func (a *Analyzer) tailCall(c *callee, target, pc uint64) {
	if a.charter != nil {
		a.charter.call(&a.state, c, target, pc, true)
		a.charter.Ended(&a.state)
		return
	}
	a.useArguments(&a.state, c, pc)
	a.noteLatest(&a.state, pc, target)
	a.convention.TailCalled(&a.state, c.name)
}
