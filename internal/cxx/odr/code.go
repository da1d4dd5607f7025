package odr

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/isa"
	"linkonce/internal/arch/listing"
	abi "linkonce/internal/arch/target"
	"linkonce/internal/cxx/cxxinfo"
)

// constant finds a number or a string in which bodies differ that are otherwise the same.
func (c *bodyComparison) constant() *Difference {
	a, b := c.sides[0], c.sides[1]
	if !c.sameLevel {
		return nil
	}
	var best *Difference
	for _, found := range differentConstants(a, b) {
		at := a.LineAt(a.steps[found.step].Addr)
		cause, excused := c.causeAt(0, at)
		if excused || cause.Name == "" && c.dependsOnFile(at) {
			return nil
		}
		if best == nil || best.Switch.Name == "" && cause.Name != "" {
			best = &Difference{Certainty: c.surely(cause.Name != ""), At: at, Switch: cause, Layout: found.isOffset}
			for side, value := range found.values {
				best.Does[side] = found.verb() + value
			}
			c.soften(best, false)
		}
	}
	if best != nil && best.Switch.Name == "" && !c.sameOptions && !c.unrecorded {
		return nil // an option can choose another number, too
	}
	return best
}

// code finds bodies that use the same things, and differ where one compiler has no freedom: unoptimized, or in a
// function that depends on nothing else.
func (c *bodyComparison) code() *Difference {
	a, b := c.sides[0], c.sides[1]
	alone := len(a.uses)+len(b.uses) == 0
	if !c.sameOptions && !c.unrecorded || !c.unoptimized && !alone || sameSteps(a, b) || !sameUses(a, b) ||
		a.hidesAddresses() || b.hidesAddresses() || len(a.steps) == 0 || len(b.steps) == 0 {
		return nil
	}
	d := &Difference{Certainty: c.surely(false)}
	for _, line := range differingLines(a, b) {
		at := line.Line
		cause, excused := c.causeAt(0, at)
		if excused || cause.Name == "" && c.dependsOnFile(at) {
			return nil
		}
		if cause.Name == "" && (c.sameOptions || c.unoptimized) {
			cause = c.guessAt(at)
		}
		if d.At.Number == 0 || d.Switch.Name == "" && cause.Name != "" {
			d.At, d.Switch = at, cause
			for side, only := range line.only {
				if d.Does[side] = "has less code"; len(only) > 0 {
					d.Does[side] = "has `" + only[0] + "`"
				}
			}
		}
	}
	if d.At.Number == 0 {
		return nil
	}
	switch c.soften(d, false); {
	// What a compiler tracks for cleaning up depends on which callees it knows cannot throw.
	case d.Switch.Name == "" &&
		slices.ContainsFunc(slices.Concat(a.uses, b.uses), func(u use) bool { return isCleanup(u.name) }):
		return nil
	case c.sameOptions:
	case c.showsOtherOptions() || d.Switch.Name == "" && !c.unoptimized:
		return nil
	case d.Switch.Name == "":
		d.Certainty = Unsettled
	}
	return d
}

// showsOtherOptions reports whether the code itself suggests other options: it starts differently, uses other
// extensions, or has branches, which each level of optimization treats in its own way.
func (c *bodyComparison) showsOtherOptions() bool {
	a, b := c.sides[0], c.sides[1]
	usage := func(each *body) isa.Usage { return abi.Of(each.File).Extensions(each.File.Bytes(each.Symbol)) }
	if usage(a).Uses != usage(b).Uses {
		return true
	}
	if c.unoptimized {
		return a.steps[0].Op != b.steps[0].Op
	}
	return slices.ContainsFunc(slices.Concat(a.steps, b.steps), func(s listing.Step) bool { return s.Op == instr.Branch })
}

// lineCode is the instructions of one line that another body lacks there.
type lineCode struct {
	cxxinfo.Line
	only [2][]string
}

// differingLines returns, in order, the lines for which two bodies have other instructions.
func differingLines(a, b *body) (lines []lineCode) {
	type key struct {
		line  int
		shape string
	}
	type encoding struct {
		bytes     string
		hasTarget bool
	}
	shapes := map[encoding]string{} // the bodies have most instructions in common, and disassembling is slow
	shapeOf := func(each *body, step *listing.Step) string {
		encoded := encoding{string(step.Bytes), step.Target != nil}
		if _, known := shapes[encoded]; !known {
			shapes[encoded] = each.shapeOf(step)
		}
		return shapes[encoded]
	}
	surplus := map[key]int{}
	for side, each := range []*body{a, b} {
		for i := range each.steps {
			surplus[key{each.LineAt(each.steps[i].Addr).Number, shapeOf(each, &each.steps[i])}] += 1 - 2*side
		}
	}
	byNumber := map[int]*lineCode{}
	for side, each := range []*body{a, b} {
		for i := range each.steps {
			step := &each.steps[i]
			at := each.LineAt(step.Addr)
			shape := shapeOf(each, step)
			if at.Number == 0 || shape == "" || surplus[key{at.Number, shape}]*(1-2*side) <= 0 {
				continue
			}
			byNumber[at.Number] = cmp.Or(byNumber[at.Number], &lineCode{Line: at})
			line := byNumber[at.Number]
			line.only[side] = append(line.only[side], each.arch().Text(step.Bytes, 0))
		}
	}
	for _, number := range slices.Sorted(maps.Keys(byNumber)) {
		lines = append(lines, *byNumber[number])
	}
	return lines
}

// shapeOf returns what an instruction computes, or "" if it only moves a value about. Even unoptimized, one compiler
// chooses other registers and places in the frame from one file to the next.
func (b *body) shapeOf(step *listing.Step) string {
	arch := b.arch()
	inFrame := step.Base == arch.Stack || step.Base == arch.Frame || step.Reg == arch.Stack
	mnemonic, operands, _ := strings.Cut(arch.Text(step.Bytes, 0), " ")
	if inFrame {
		operands = address.ReplaceAllString(operands, "")
	}
	numbers := number.FindAllString(operands, -1)
	isMove := moves.MatchString(mnemonic) && len(numbers) == 0 && (inFrame || !strings.Contains(operands, "["))
	switch {
	case isMove, inFrame && step.Op == instr.Add, step.Op == instr.Jump, strings.Contains(mnemonic, "nop"):
		return ""
	case step.Target != nil || step.Transfers() || step.Flags&instr.FromPC != 0:
		return mnemonic
	}
	return mnemonic + " " + strings.Join(numbers, " ")
}

var (
	address = regexp.MustCompile(`\[.*`)
	moves   = regexp.MustCompile(`^(v?mov(aps|ups|s[sd])?|fmov|ldu?r|stu?r|ldp|stp|push|pop)$`)
)
