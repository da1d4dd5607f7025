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
	s, in := &a.state, &a.running[0]
	var ahead []instr.Inst
	var code []byte
	if i := a.instIndex(pc); i >= 0 {
		ahead = a.insts[i:]
	} else if code = a.image.codeAt(pc); len(code) == 0 {
		a.Partial(notCode)
		return 0, false
	}
	c := a.charter
	if c != nil {
		c.tested = Unknown
	}
	var afterCall bool
	in.Op = instr.Other
	for ; pc < a.limit; a.budget-- {
		if afterCall = in.Op == instr.Call; len(ahead) > 0 {
			*in, ahead = ahead[0], ahead[1:]
		} else {
			a.arch.Decode(code, pc, in)
			code = code[in.Len:]
		}
		a.Instructions++
		length := in.Len
		if c != nil {
			if c.observer != nil {
				c.observer.see(s, in, pc)
			}
			if in.Zero > instr.KeepsFlags {
				c.noteFlags(s, in)
			} else if in.Zero == 0 {
				c.tested = Unknown
			}
		}
		if in.Op > instr.Unknown && in.Op < instr.Branch {
			a.step(s, in, pc)
		} else {
			switch a.noteRunTo(pc); in.Op {
			case instr.Branch:
				a.branch(uint64(in.Imm), pc)
			case instr.Call:
				if a.call(s, a.destination(s, in, pc), pc, 0); c != nil && c.stopped {
					return 0, false
				}
			case instr.Jump:
				return a.jump(a.destination(s, in, pc), pc)
			case instr.Unknown:
				if c != nil && length > 0 {
					c.skip(s)
					break
				}
				a.Partial(notUnderstood)
				return 0, false
			default:
				if c != nil && in.Op == instr.Trap {
					c.trapped(afterCall)
				} else {
					a.ends.Ended(s)
				}
				return 0, false
			}
		}
		pc += uint64(length)
	}
	switch {
	case pc >= a.function.end: // code runs off the end of a function only after a call that does not return
		a.chart(Step{Kind: Throw})
	case c != nil:
		c.runOn(pc)
	default:
		a.flow(pc, s)
	}
	return 0, false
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
