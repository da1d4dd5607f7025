package track

import (
	"slices"

	"linkonce/internal/arch/instr"
)

// enterLoop charts the last round of a loop that steps a pointer up to an end, as one that fills an array does. At
// the head the pointer is no longer known, so two rounds are run from the state before it, and the rest follow.
func (c *Charter) enterLoop(head uint64) {
	if !slices.Contains(c.loops, head) {
		return
	}
	before := len(c.current.steps)
	c.spare.copyFrom(&c.state)
	left, counted := c.round(head)
	between := len(c.current.steps)
	thenLeft, countedAgain := c.round(head)
	first, second := c.current.steps[before:between], c.current.steps[between:]
	c.current.steps = c.current.steps[:before]
	stride := left - thenLeft
	if !counted || !countedAgain || len(first) != len(second) || stride == 0 || left%stride != 0 ||
		uint64(left/stride) >= MaxOffset {
		return
	}
	for i, step := range first {
		if moved := int64(second[i].At - step.At); step.Kind == Touch && uint64(moved) < MaxOffset {
			step.At = step.At.Plus(moved * (left / stride))
			c.chart(step)
		}
	}
}

// round runs a loop once on the spare state, and returns the distance between the pointers that it compares.
func (c *Charter) round(head uint64) (distance int64, counted bool) {
	s, in := &c.spare, &c.insts[1]
	pc := head
	for pc < c.function.end {
		c.arch.Decode(c.image.codeAt(pc), pc, in)
		switch {
		case in.Op == instr.Branch:
			return distance, counted && uint64(in.Imm) == head && in.Zero == instr.IfNotZero && in.Base == instr.None
		case in.Op == instr.Unknown || in.Op > instr.Branch || in.Op == instr.Multiply:
			return 0, false
		case in.Zero == instr.Compares:
			x, y := s.Regs[in.Base], s.Regs[in.Index]
			distance, counted = x.Offset()-y.Offset(), x.Kind() == OwnKind && x.Region() == y.Region()
		case in.Zero != instr.KeepsFlags:
			counted = false
		}
		c.step(s, in, pc)
		pc += uint64(in.Len)
	}
	return 0, false
}
