package track

import "linkonce/internal/arch/instr"

// A value of nullsKind sums up tests of arguments for null. Its identity has a bit for each. Like a pointer it is zero
// if any of them is null or, where it is inverted, if none is.
const inverted Value = 1

func nulls(arguments uint16) Value { return newValue(nullsKind, uint64(arguments)) }

// Nulls returns the arguments of which one is null where a tested value is zero, with a bit for each.
func (v Value) Nulls() uint16 {
	if i, isArgument := v.Argument(); isArgument && v.Offset() == 0 {
		return 1 << i
	}
	if v.Kind() == nullsKind && v.Offset() == 0 {
		return uint16(v.id())
	}
	return 0
}

// invert returns the value that is zero where another is not, or Unknown.
func (v Value) invert() Value {
	switch {
	case v.Nulls() != 0:
		return nulls(v.Nulls()) + inverted
	case v.Kind() == nullsKind:
		return v - inverted
	}
	return Unknown
}

// both returns the value that is zero where either of two is, or Unknown.
func both(x, y Value) Value {
	if x.Nulls() == 0 || y.Nulls() == 0 {
		return Unknown
	}
	return nulls(x.Nulls() | y.Nulls())
}

// noteFlags follows what the flags compare with zero. Compilers join the tests of several pointers into one branch.
func (c *Charter) noteFlags(s *State, in *instr.Inst) {
	x, y := s.Regs[in.Base], s.Regs[in.Index]
	write := func(v Value) {
		if in.Clobbers == in.Base.Bit() {
			s.Regs[in.Base], in.Clobbers = v, 0
		}
	}
	switch in.Zero {
	case instr.Compares:
		// Two places in one object differ as surely as that is not null. GCC asks this before a loop over an array.
		if c.tested = Unknown; x.Kind() == OwnKind && x.Region() == y.Region() && x != y {
			c.tested = x
		}
	case instr.Tests, instr.IfZero, instr.IfNotZero:
		if in.Op == instr.Load {
			c.tested = s.Read(c.sum(s, in))
		} else if in.Base != instr.None {
			c.tested = x
		}
	case instr.AlsoTests:
		c.tested = both(c.tested, x)
	case instr.SetsIfZero:
		write(c.tested.invert())
	case instr.SetsIfNotZero:
		write(c.tested.invert().invert())
	case instr.Ands, instr.Ors:
		if c.tested = Unknown; x.Kind() == nullsKind && y.Kind() == nullsKind {
			if c.tested = both(x, y); in.Zero == instr.Ors {
				c.tested = both(x.invert(), y.invert()).invert()
			}
		}
		write(c.tested)
	default:
		c.tested = Unknown
	}
}

// fork returns the step for a conditional jump, which the code at next follows.
func (c *Charter) fork(target, next uint64) Step {
	step := Step{Kind: Fork, At: c.tested, Zero: c.running[0].Zero}
	if step.Zero != instr.IfZero && step.Zero != instr.IfNotZero {
		return Step{Kind: Fork}
	}
	if step.At.Kind() == nullsKind && step.At.Nulls() == 0 {
		step.At, step.Zero = step.At.invert(), instr.IfZero+instr.IfNotZero-step.Zero
	}
	if step.At.Nulls() != 0 {
		if c.nullTests |= step.At.Nulls(); step.Zero == instr.IfNotZero {
			target = next
		}
		step.Refuses = c.returnsError(target)
	}
	return step
}

// returnsError reports whether the code at an address does nothing but return a number other than zero.
func (c *Charter) returnsError(pc uint64) bool {
	s := &c.spare
	s.copyFrom(&c.state)
	for range maxStraight {
		in := c.instructionAt(pc)
		switch {
		case in.Op == instr.Return:
			return s.Regs[c.arch.Result].Region() == zero && s.Regs[c.arch.Result] != zero
		case in.Op == instr.Jump && in.Direct():
			pc = uint64(in.Imm)
			continue
		case in.Op == instr.Unknown, in.Op > instr.Load, in.Op == instr.Load && s.Regs[in.Base].Kind() == OwnKind,
			in.Flags&instr.Pushed != 0:
			return false
		}
		c.step(s, in, pc)
		pc += uint64(in.Len)
	}
	return false
}
