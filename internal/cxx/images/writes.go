package images

import (
	"slices"

	"linkonce/internal/arch/instr"
	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxxname"
	"linkonce/internal/object"
)

func (f *facts) decode(pc uint64, in *instr.Inst) bool {
	f.arch.Decode(f.file.From(pc), pc, in)
	return in.Len != 0 && f.is(pc, object.Code)
}

// staysInFunction tells a branch or a jump from a tail call.
func (f *facts) staysInFunction(in *instr.Inst) bool {
	return in.Direct() && !f.code().StartsFunction(uint64(in.Imm)) && !f.is(uint64(in.Imm), object.Stubs)
}

// successors returns where control goes after an instruction, within its function.
func (f *facts) successors(pc uint64, in *instr.Inst) (next []uint64) {
	if after := pc + uint64(in.Len); (in.Op <= instr.Branch || in.Op == instr.Call) && !f.code().StartsFunction(after) {
		next = append(next, after)
	}
	if in.Op == instr.Branch || in.Op == instr.Jump && f.staysInFunction(in) {
		next = append(next, uint64(in.Imm))
	}
	return next
}

// point is an instruction that the address of a variable reaches.
type point struct {
	pc       uint64
	inCallee bool
}

// writeSearch follows the address of a variable along every path, to learn whether the variable is changed.
// That is Possible where the address gets out of sight, and Proven at a write that is no part of its construction.
type writeSearch struct {
	*facts
	guardUses []uint64
	found     compare.Certainty
	held      map[point]instr.Mask // the registers with the address; the stack pointer stands for spills
	spills    map[[2]uint64]bool   // by function and offset
	queue     []point
}

// changes stops when it has found enough. With indirect, the variable is a pointer, and what it points to counts.
func (i *Instance) changes(mentions, fetches []uint64, indirect bool, enough compare.Certainty) compare.Certainty {
	s := &writeSearch{facts: i.facts, held: map[point]instr.Mask{}, spills: map[[2]uint64]bool{}}
	for _, guard := range i.guards() {
		s.guardUses, _ = i.mentionsOf(i.spanOf(guard))
	}
	var in instr.Inst
	for n, pc := range slices.Concat(mentions, fetches) {
		switch {
		case !s.decode(pc, &in):
		case in.Op == instr.Store || in.Op == instr.Repeat:
			s.write(pc)
		case in.Op != instr.Load || indirect || n >= len(mentions):
			s.reach(point{pc: pc + uint64(in.Len)}, in.Reg.Bit())
		}
	}
	for ; len(s.queue) > 0 && s.found < enough; s.queue = s.queue[1:] {
		if at := s.queue[0]; s.decode(at.pc, &in) {
			held := s.step(at, &in, s.held[at])
			for _, pc := range s.successors(at.pc, &in) {
				s.reach(point{pc, at.inCallee}, held)
			}
		}
	}
	return s.found
}

func (s *writeSearch) reach(at point, held instr.Mask) {
	if held&^s.held[at] != 0 {
		s.held[at] |= held
		s.queue = append(s.queue, at)
	}
}

// step returns the registers that hold the address after an instruction.
func (s *writeSearch) step(at point, in *instr.Inst, held instr.Mask) instr.Mask {
	spilled := s.arch.Stack.Bit()
	has := func(registers instr.Mask) bool { return held&registers&^spilled != 0 }
	function := s.holder(at.pc)
	spill := [2]uint64{function.start, uint64(in.Imm)}
	onStack := !has(in.Base.Bit()) && (in.Base == s.arch.Stack || in.Base == s.arch.Frame)
	switch {
	case in.Op == instr.Store || in.Op == instr.Repeat:
		stored := has(in.Reg.Bit() | in.Reg2.Bit())
		if in.Op == instr.Store && has(in.Base.Bit()|in.Index.Bit()) || in.Op == instr.Repeat && stored {
			s.write(at.pc)
		} else if s.escape(stored); onStack {
			if s.spills[spill] = stored; stored {
				held |= spilled
			}
		}
		return held &^ (in.Clobbers &^ spilled)
	case in.Op == instr.Call || in.Op == instr.Jump && !s.staysInFunction(in):
		if s.escape(has(s.arch.Passed)); has(s.arch.Passed) && !s.constructs(at.pc) {
			s.call(at, in, held&s.arch.Passed)
		}
		return held &^ s.arch.Scratch
	case in.Op == instr.Return && has(s.arch.Result.Bit()):
		if s.escape(true); !at.inCallee {
			s.returnTo(function)
		}
	}
	derived := has(in.Base.Bit() | in.Index.Bit())
	if in.Op == instr.Load {
		derived = onStack && s.spills[spill]
	}
	if held &^= (in.Clobbers | in.Reg.Bit() | in.Reg2.Bit()) &^ spilled; derived {
		held |= in.Reg.Bit()
	}
	return held
}

func (s *writeSearch) escape(does bool) {
	if does {
		s.found = max(s.found, compare.Possible)
	}
}

func (s *writeSearch) write(pc uint64) {
	if s.escape(true); !s.constructs(pc) {
		s.found = compare.Proven
	}
}

func (s *writeSearch) call(at point, in *instr.Inst, passed instr.Mask) {
	name, addr := s.callee(in, uint64(in.Imm))
	switch callee := cxxname.Parse(name).Signature(); {
	case callee.ConstMethod:
	case callee.MutatingMethod && !at.inCallee && passed&s.arch.Arguments[0].Bit() != 0:
		s.found = compare.Proven
	default:
		s.reach(point{addr, true}, passed)
	}
}

// returnTo goes on after each call of a function that returns the address.
func (s *writeSearch) returnTo(function span) {
	var in instr.Inst
	calls, fetches := s.mentionsOf(span{function.start, function.start + 1})
	for _, pc := range fetches {
		if s.is(pc, object.Stubs) {
			throughStub, _ := s.mentionsOf(s.holder(pc))
			calls = append(calls, throughStub...)
		}
	}
	for _, pc := range slices.Concat(calls, fetches) {
		if s.decode(pc, &in) && in.Op == instr.Call {
			s.reach(point{pc: pc + uint64(in.Len)}, s.arch.Result.Bit())
		}
	}
}

// constructs reports whether an instruction is part of the variable's construction: it leads to where the guard is
// set, or it is in a constructor that the optimizer has cloned for this variable.
func (s *writeSearch) constructs(start uint64) bool {
	if name := s.symbolAt(s.holder(start).start).Name; cxxname.Bare(name) != name &&
		cxxname.Parse(name).Role == cxxname.Constructor {
		return true
	}
	var in instr.Inst
	seen := map[uint64]bool{}
	for queue := []uint64{start}; len(queue) > 0; queue = queue[1:] {
		pc := queue[0]
		if seen[pc] || !s.decode(pc, &in) {
			continue
		}
		seen[pc] = true
		var name string
		if in.Op == instr.Call || in.Op == instr.Jump {
			name, _ = s.callee(&in, uint64(in.Imm))
		}
		if name == "__cxa_guard_release" || name == "__cxa_guard_abort" ||
			in.Op == instr.Store && slices.Contains(s.guardUses, pc) {
			return true
		} else if name != "__cxa_guard_acquire" {
			queue = append(queue, s.successors(pc, &in)...)
		}
	}
	return false
}
