package compare

import (
	"fmt"
	"slices"

	"linkonce/internal/cxx/ctext"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
)

// armsAround returns the arms of conditionals that hold a line of one side, outermost first.
// One for which both sides have code is no cause, and is left out.
func (c *bodyComparison) armsAround(side int, at facts.Line) []ctext.Arm {
	b := c.sides[side]
	text := c.Texts.Text(b.File, at.Source)
	if text.Path == "" || at.Number == 0 {
		return nil
	}
	return slices.DeleteFunc(text.Arms(functionAround(b, at)), func(arm ctext.Arm) bool {
		return !arm.Holds(at.Number) ||
			firstLineIn(c.sides[0], at, arm).Number != 0 && firstLineIn(c.sides[1], at, arm).Number != 0
	})
}

// switchesAt returns the macros that a line of one side depends on, nearest first.
func (c *bodyComparison) switchesAt(side int, at facts.Line) []ctext.Switch {
	text := c.Texts.Text(c.sides[side].File, at.Source)
	if text.Path == "" || at.Number == 0 {
		return nil
	}
	return c.Texts.ScopeOf(text).Trace(text.Statement(at.Number), ctext.Around(c.armsAround(side, at), at.Number))
}

// functionAround returns the line on which the function starts, inlined or not, that a line of a body is in.
func functionAround(b Side, at facts.Line) (start int) {
	consider := func(written facts.Line) {
		if written.Number <= at.Number && haveOneBase(written.Source, at.Source) {
			start = max(start, written.Number)
		}
	}
	consider(facts.Line{Source: b.Written.Source, Number: int(b.Written.Line)})
	for _, instance := range b.Inlined {
		consider(instance.Written)
	}
	return start
}

// firstLineIn returns the first line of an arm of a function that the body has code for.
func firstLineIn(b Side, function facts.Line, arm ctext.Arm) (first facts.Line) {
	consider := func(line facts.Line) {
		if arm.Holds(line.Number) && (first.Number == 0 || line.Number < first.Number) &&
			haveOneBase(line.Source, function.Source) {
			first = line
		}
	}
	for _, row := range b.Rows {
		consider(facts.Line{Source: row.Source, Number: row.Line})
	}
	for _, instance := range b.Inlined {
		consider(instance.Call)
	}
	return first
}

// causeAt returns the option that a line depends on, if the source is there and shows one. The line is excused if it
// depends as closely on the compiler or the language, and those may differ: headers vary with them compatibly.
func (c *bodyComparison) causeAt(side int, at facts.Line) (cause ctext.Switch, excused bool) {
	a, b := c.sides[0].Compiler, c.sides[1].Compiler
	switches := c.switchesAt(side, at)
	if i := slices.IndexFunc(switches, c.isRecorded); i >= 0 {
		return switches[i], false
	}
	for _, s := range switches {
		varies := s.Kind == ctext.Language && !a.SameLanguage(b) || s.Kind == ctext.Compiler && a.Name != b.Name ||
			s.Name == "__OPTIMIZE__" && !c.like
		switch {
		case cause.Name != "" && s.Distance > cause.Distance:
			return cause, false
		case varies:
			return ctext.Switch{}, true
		case s.Kind <= ctext.Runtime && (cause.Name == "" || c.isLikelier(s, cause)):
			cause = s
		}
	}
	return cause, false
}

// causeOfNumber is causeAt for a line that has other numbers or operations. Those also come from __COUNTER__ and the
// like.
func (c *bodyComparison) causeOfNumber(at facts.Line) (ctext.Switch, *excuse.Excuse) {
	cause, excused := c.causeAt(0, at)
	switch {
	case excused:
		return cause, excuse.CompilerSwitch
	case cause.Name != "":
	case isSystem(at.Source):
		return cause, excuse.Library
	case slices.ContainsFunc(c.switchesAt(0, at), func(s ctext.Switch) bool { return s.Kind == ctext.PerFile }):
		return cause, excuse.PerFile
	}
	return cause, nil
}

// isLikelier picks among switches that are equally near. One for the processor shows in recorded flags or in the code.
func (c *bodyComparison) isLikelier(s, than ctext.Switch) bool {
	return s.Name == "NDEBUG" || than.Name != "NDEBUG" && s.Name[0] == '_' && s.Kind == ctext.Option &&
		!slices.Equal(TargetFlags(c.sides[0].Compiler), TargetFlags(c.sides[1].Compiler))
}

// isRecorded reports whether debug information says that the two sides had different values for a macro.
func (c *bodyComparison) isRecorded(s ctext.Switch) bool {
	a, b := c.sides[0].Settings(), c.sides[1].Settings()
	return s.Name != "" && s.Kind == ctext.Option && a.Macros && b.Macros &&
		!slices.Equal(a.Macro(s.Name), b.Macro(s.Name))
}

// arm finds a conditional in the source of which the two sides have different parts.
func (c *bodyComparison) arm() (best BodyVerdict) {
	a, b := c.sides[0], c.sides[1]
	functions := []facts.Line{{Source: a.Written.Source, Number: int(a.Written.Line)}}
	for _, instance := range a.Inlined {
		if isUsers(instance.Name) && b.Inlines(instance.Name) && !slices.Contains(functions, instance.Written) {
			functions = append(functions, instance.Written)
		}
	}
	for _, function := range functions {
		arms := c.Texts.Text(a.File, function.Source).Arms(function.Number)
		for _, arm := range arms {
			for side := range c.sides {
				if d := c.onlyIn(side, function, arm, arms); d.Precedes(best) {
					best = d
				}
			}
		}
	}
	return best
}

// onlyIn returns a difference if one side has code from an arm, and the other side surely left that out.
func (c *bodyComparison) onlyIn(side int, function facts.Line, arm ctext.Arm, arms []ctext.Arm) BodyVerdict {
	has, lacks := c.sides[side], c.sides[1-side]
	at := firstLineIn(has, function, arm)
	if at.Number == 0 || firstLineIn(lacks, function, arm).Number != 0 {
		return BodyVerdict{}
	}
	d := BodyVerdict{Verdict: c.surely(true), At: at, Side: side}
	d.Does[side], d.Does[1-side] = fmt.Sprint("has the code of line ", at.Number), "does not"
	var otherArm bool
	for _, other := range arms {
		if line := firstLineIn(lacks, function, other).Number; other.Opens == arm.Opens && line != 0 {
			d.Does[1-side] = fmt.Sprint("has that of line ", line, " instead")
			otherArm = true
		}
	}
	leftOut := c.sameLevel && len(has.Steps) > len(lacks.Steps) &&
		(c.unoptimized || c.inlinedAlike() && !c.knowsMore(side))
	cause, excused := c.causeAt(side, at)
	if excused {
		return BodyVerdict{Verdict: Excused(excuse.CompilerSwitch)}
	}
	if d.Switch = cause; cause.Name == "" || !otherArm && !leftOut {
		return BodyVerdict{}
	}
	c.soften(&d, c.isInCheck(side, at, cause))
	return d
}
