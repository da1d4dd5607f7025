package versions

import (
	"linkonce/internal/arch/instr"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxxname"
)

// sum returns an instruction's base and index, without its displacement.
func (f *flow) sum(step *facts.Step, s *state) value {
	base, index := s.registers[step.Base], s.registers[step.Index]
	switch {
	case step.Fixed || step.Flags&instr.FromPC != 0:
		return nil
	case step.Base == instr.None:
		base = value{{kind: number}}
	}
	if step.Index == instr.None {
		return base
	}
	if by, is := index.only(number); is {
		return base.plus(by << step.Shift)
	} else if by, is := base.only(number); is && step.Shift == 0 {
		return index.plus(by)
	}
	return nil
}

func (f *flow) compute(step *facts.Step, s *state) {
	var result, second value
	switch step.Op {
	case instr.Add:
		result = f.sum(step, s).plus(step.Imm)
	case instr.And, instr.Or: // an enum keeps its tag in the spare bits of a reference
		if result = s.registers[step.Base]; !result.are(content) {
			result = nil
		}
	case instr.Select:
		result, _ = s.registers[step.Base].join(s.registers[step.Index])
	case instr.Load, instr.Store:
		result, second = f.access(step, s)
	case instr.Repeat:
		f.lost = true
	}
	if step.To != nil && routines[step.To.Name] != nil { // a merged function is given what it calls
		result = value{{kind: callee, routine: routines[step.To.Name]}}
	}
	if s.forget(step.Clobbers); step.Op != instr.Store && step.Op != instr.Other {
		s.set(step.Reg, result)
		s.set(step.Reg2, second)
	}
}

// access does a load or a store, and returns what a load gives.
func (f *flow) access(step *facts.Step, s *state) (first, second value) {
	at := f.sum(step, s)
	moved := at.plus(step.Imm)
	if step.Flags&instr.PostIndex == 0 {
		at = moved
	}
	size := int64(step.Size)
	f.touch(at, size, step.Op == instr.Load)
	if step.Flags&instr.Pair != 0 {
		size /= 2
	}
	switch {
	case step.Flags&instr.Pushed != 0:
		f.lost = true
	case step.Op == instr.Load:
		first, second = f.load(at, s), f.load(at.plus(size), s)
		if offset, is := at.only(pointer); is && at[0].argument >= f.values && size == fieldOffsetSize {
			f.lastField = max(f.lastField, offset+int64(step.Size))
		}
	case at == nil:
		f.lost = true
	default:
		if store(at, size, s.registers[step.Reg], s); step.Flags&instr.Pair != 0 {
			store(at.plus(size), size, s.registers[step.Reg2], s)
		}
	}
	if step.Flags&(instr.PreIndex|instr.PostIndex) != 0 {
		s.set(step.Base, moved)
	}
	return first, second
}

// touch records an access. An optimizer widens a load as far as the end of its word.
func (f *flow) touch(at value, size int64, mayBeWidened bool) {
	for _, o := range at {
		if o.kind == pointer && o.argument < f.values {
			end := o.offset + size
			if mayBeWidened {
				end = (end-1)&^(f.word-1) + 1
			}
			f.least = max(f.least, end)
		}
	}
}

func (f *flow) load(at value, s *state) value {
	if slot, is := at.only(onStack); is {
		if beyond := slot - f.arch.ReturnAddressSize; f.values == 0 && beyond >= 0 { // an argument
			return value{{kind: content, offset: int64(len(f.arch.Arguments))*f.word + beyond}}
		}
		return s.stack[slot]
	}
	return at.each(func(o origin) (origin, bool) {
		switch o.kind {
		case pointer:
			o.kind = content
		case content, fetched:
			o.kind = fetched
		default:
			return o, false
		}
		return o, true
	})
}

func store(at value, size int64, v value, s *state) {
	for _, o := range at {
		if o.kind != onStack {
			continue
		}
		for slot := o.offset &^ 3; slot < o.offset+size; slot += 4 {
			delete(s.stack, slot)
		}
		if v != nil && len(at) == 1 && size >= 4 {
			s.stack[o.offset] = v
		}
	}
}

// destination returns where an indirect call or jump leads.
func (f *flow) destination(step *facts.Step, s *state) value {
	if step.Size == 0 {
		return f.sum(step, s)
	}
	return f.load(f.sum(step, s).plus(step.Imm), s)
}

// call returns the state after a callee, for which pushed bytes go onto the stack.
func (f *flow) call(step *facts.Step, s *state, pushed int64) *state {
	var to value
	if step.To == nil {
		to = f.destination(step, s)
	} else if known := routines[step.To.Name]; known != nil {
		to = value{{kind: callee, routine: known}}
	} else if step.To.Here && !cxxname.IsMangled(step.To.Name) {
		if function, found := f.bodies[f.active[0]].FunctionAt(step.To.Addr); found {
			s.set(f.arch.Stack, s.registers[f.arch.Stack].plus(-pushed))
			if s = f.run(function, s); s != nil {
				s.set(f.arch.Stack, s.registers[f.arch.Stack].plus(pushed))
			}
			return s
		}
	}
	operand := s.registers[f.arch.Arguments[0]]
	switch {
	case len(to) == 1 && to[0].kind == callee:
		operand = f.perform(to[0].routine, s)
	case to.are(fetched) && to[0].argument < f.values: // a witness of the type in an existential
		f.count(operand, pointer)
	default:
		f.asks, operand = true, nil
	}
	s.forget(f.arch.Scratch)
	s.set(f.arch.Result, operand)
	return s
}

// perform returns the operand, as each routine that returns anything does.
func (f *flow) perform(r *routine, s *state) value {
	operand := s.registers[f.arch.Arguments[0]]
	if r.operand != instr.None {
		operand = s.registers[r.operand]
	}
	switch r.does {
	case countsValue:
		f.count(operand, content)
	case countsAddress:
		f.count(operand, pointer)
	case copiesBytes:
		size, known := s.registers[f.arch.Arguments[2]].only(number)
		f.touch(operand, size, false)
		if f.lost = f.lost || !known || operand == nil; operand.are(onStack) {
			f.lost = true
			clear(s.stack)
		}
	}
	return operand
}

// count records the references that an operand stands for.
func (f *flow) count(operand value, as originKind) {
	f.lost = f.lost || operand == nil
	for _, o := range operand {
		if o.kind == as && o.argument < max(f.values, 1) && o.offset >= 0 {
			f.references = append(f.references, o.offset)
			f.least = max(f.least, o.offset+f.word)
		} else if o.kind != number {
			f.lost = true
		}
	}
}
