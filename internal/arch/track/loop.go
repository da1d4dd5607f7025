package track

import "linkonce/internal/arch/instr"

// foundLoop marks a block that branches back to its own start, and has the one that runs into it run again.
func (c *Charter) foundLoop(head *block) {
	head.isLoop = true
	if i, _ := c.search(head.addr); i > 0 {
		c.markDirty(c.blocks[i-1])
	}
}

// enterLoop charts the last round of a loop that steps a pointer up to an end, as one that fills an array does. At
// the head the pointer is no longer known, so two rounds are run from the state before it, and the rest follow.
func (c *Charter) enterLoop(head uint64) {
	before, touches := len(c.steps), c.touches
	c.spare.copyFrom(&c.state)
	c.touches = everyTouch
	left, counted := c.round(head)
	between := len(c.steps)
	thenLeft, countedAgain := c.round(head)
	first, second := c.steps[before:between], c.steps[between:]
	c.steps, c.touches = c.steps[:before], touches
	stride := left - thenLeft
	if !counted || !countedAgain || len(first) != len(second) || stride == 0 || left%stride != 0 ||
		uint64(left/stride) >= MaxOffset {
		return
	}
	for i, step := range first {
		if moved := int64(second[i].At - step.At); step.Kind == Touch && uint64(moved) < MaxOffset {
			step.At = step.At.Plus(moved * (left / stride))
			c.touch(step)
		}
	}
}

// round runs a loop once on the spare state, and returns the distance between the pointers that it compares.
func (c *Charter) round(head uint64) (distance int64, counted bool) {
	s, pc := &c.spare, head
	for pc < c.function.end {
		in := c.instructionAt(pc)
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
