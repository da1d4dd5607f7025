package track

import "linkonce/internal/arch/instr"

// maxHops bounds how many straight tails one run follows, so that a cycle of them ends.
const maxHops = 8

// run interprets the block at an index from its entry state.
func (a *Analyzer) run(index int) {
	b := a.blocks[index]
	b.dirty = false
	b.found, b.accesses = Usage{}, b.accesses[:0]
	b.steps, b.calls = b.steps[:0], b.calls[:0]
	if b.isData {
		return
	}
	a.current = b
	a.function, a.limit = b.function, b.function.end
	if index+1 < len(a.blocks) {
		a.limit = min(a.limit, a.blocks[index+1].addr)
	}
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
	s, in := &a.state, &a.insts[0]
	code := a.image.codeAt(pc)
	if a.charter != nil {
		a.charter.tested = Unknown
	}
	if len(code) == 0 {
		a.Partial(notCode)
		return 0, false
	}
	for ; pc < a.limit; a.budget-- {
		a.arch.Decode(code, pc, in)
		a.Instructions++
		length := in.Len
		if a.charter != nil {
			a.charter.before(s, in, pc)
		}
		if in.Op > instr.Unknown && in.Op < instr.Branch {
			a.step(s, in, pc)
		} else {
			switch a.noteRunTo(pc); in.Op {
			case instr.Branch:
				a.branch(uint64(in.Imm), pc)
			case instr.Call:
				if a.call(s, a.destination(s, in, pc), pc, 0); a.charter != nil && a.charter.stopped {
					return 0, false
				}
			case instr.Jump:
				return a.jump(a.destination(s, in, pc), pc)
			case instr.Unknown:
				if a.charter != nil && length > 0 {
					a.charter.skip(s)
					break
				}
				a.Partial(notUnderstood)
				return 0, false
			default:
				a.ends.Ended(s)
				return 0, false
			}
		}
		pc, code = pc+uint64(length), code[length:]
	}
	// Code runs off the end of a function only after a call that does not return.
	if pc < a.function.end {
		if a.charter != nil {
			a.charter.enterLoop(pc)
		}
		a.flow(pc, s)
	} else {
		a.chart(Step{Kind: Throw})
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
		if !a.charter.branch(target, pc) {
			return
		}
	} else if !a.function.contains(target) && a.exits(target, pc) {
		return
	}
	a.reach(target, pc)
}

// reach takes the state of the instruction at pc to another place, while the run goes on.
func (a *Analyzer) reach(target, pc uint64) {
	if a.carry(target, &a.state); target > pc {
		a.limit = min(a.limit, target)
	}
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
