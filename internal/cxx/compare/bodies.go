package compare

import (
	"cmp"
	"slices"

	"linkonce/internal/arch/target"
	"linkonce/internal/cxx/ctext"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxxname"
)

// Side is a body with the units that have a copy like it. What a unit knew counts only if it holds for all of them,
// so that the verdict does not depend on which comes first.
type Side struct {
	*facts.Body
	Holders []*facts.Unit
}

func (s Side) inAll(holds func(*facts.Unit) bool) bool {
	return holds(s.Unit) && !slices.ContainsFunc(s.Holders, func(u *facts.Unit) bool { return !holds(u) })
}

func (s Side) couldInline(name string) bool {
	return s.inAll(func(u *facts.Unit) bool { return u.CouldInline(name) })
}

func (s Side) imports(name string) bool {
	return s.inAll(func(u *facts.Unit) bool { return u.Imports(name) })
}

// Context is what the comparison of copies from one line can ask beyond the two of them.
type Context struct {
	Texts *ctext.Reader
	// Callee returns the definition that a unit's call reaches, or nil.
	Callee func(from *facts.Unit, name string) *facts.Body
}

// BodyVerdict is what tells two functions apart.
type BodyVerdict struct {
	Verdict
	Does     [2]string // what each side does, as a clause
	Names    []string  // the functions and variables that only one side uses
	At       facts.Line
	Side     int    // the one that At is from
	Overload bool   // one call leads to two functions
	Layout   bool   // the difference is in an offset
	Class    string // the name of a class that each side defines for itself
	Switch   ctext.Switch
	Cause    string // what other functions can have in common with this one, or ""
}

// What keeps a comparison from an answer.
const (
	builtDifferently = "copies of a function that an optimizer or another compiler made unlike; " +
		"a build with one compiler at -O0 compares them"
	unrecordedOptions = "copies of a function differ, and Clang records its options only with -grecord-command-line"
	unreadableCode    = "copies of a function with code that is not decoded, or whose callees were stripped"
)

// bodyComparison is two bodies, with how alike their compilers were.
type bodyComparison struct {
	Context
	sides   [2]Side
	only    [2][]facts.Use     // what each side uses, and the other does not
	reached [2]map[string]bool // what each side uses through its pieces, once that is asked

	like        bool // one compiler, and both optimized or neither
	sameOptions bool // and all else that makes code is recorded as the same
	unrecorded  bool // or else it is not recorded
	sameLevel   bool // the level of optimization is the same, or not recorded
	unoptimized bool // neither is optimized
}

func newBodyComparison(a, b Side, with Context) *bodyComparison {
	c := &bodyComparison{Context: with, sides: [2]Side{a, b}}
	c.like = a.Compiler.Like(b.Compiler)
	c.sameOptions = a.Compiler.SameOptions(b.Compiler)
	c.unrecorded = c.like && (len(a.Compiler.Flags) == 0 || len(b.Compiler.Flags) == 0)
	c.unoptimized = !a.Compiler.Optimized && !b.Compiler.Optimized
	c.sameLevel = c.like && (c.unoptimized || c.unrecorded || a.Compiler.Level == b.Compiler.Level)
	return c
}

// Bodies compares two functions of one name.
//
// Where both come from one line of source, only a macro, an overload or a specialization can part them, and the
// compiler is the likelier cause. So the evidence must be something that no compiler does by itself. Functions from
// two places, or without the lines of their code, are compared with the private functions that they call.
func Bodies(a, b Side, with Context) BodyVerdict {
	c := newBodyComparison(a, b, with)
	if !OnOneLine(a.Written, b.Written) || len(a.Rows) == 0 || len(b.Rows) == 0 {
		return c.rivals()
	}
	if d, settled := c.withoutLines(); settled {
		return d
	}
	if target.Of(a.File).Code == nil { // the calls of neither are known
		return BodyVerdict{Verdict: Unsettled(target.NoDecoder)}
	}
	c.only = [2][]facts.Use{lacking(a, b), lacking(b, a)}
	searches := []func() BodyVerdict{c.overload, c.twinFunction, c.loneUse, c.arm, c.constant, c.operations}
	if cxxname.Parse(a.Symbol.Name).IsLibrary() {
		searches = append(searches[:2], func() BodyVerdict { return BodyVerdict{Verdict: Excused(excuse.Library)} })
	}
	var worst BodyVerdict
	for _, search := range searches {
		d := search()
		worst = worst.or(d, d.Weight() > worst.Weight())
		if worst.Certainty > Possible { // an assertion must not hide something worse
			break
		}
	}
	// If both sides would print the same, the difference lies in how they were read.
	if worst.IsDifferent() && worst.Does[0] == worst.Does[1] {
		return BodyVerdict{Verdict: Unsettled(builtDifferently)}
	}
	return worst
}

// or returns one of two verdicts on parts of a function. Where that is unknown, the other's excuse still holds.
func (d BodyVerdict) or(other BodyVerdict, takeOther bool) BodyVerdict {
	if takeOther {
		d, other = other, d
	}
	if d.Outcome == Unknown {
		d.Excuse = cmp.Or(d.Excuse, other.Excuse)
	}
	return d
}

// Quickly settles what it can of two copies from one line without their outlines, which take long to read.
func Quickly(a, b Side, with Context) (BodyVerdict, bool) {
	return newBodyComparison(a, b, with).withoutLines()
}

// OnOneLine reports whether two functions are written at the same line of files of one name.
func OnOneLine(a, b *facts.Definition) bool {
	return a != nil && b != nil && a.Line == b.Line && haveOneBase(a.Source, b.Source)
}

func (c *bodyComparison) withoutLines() (BodyVerdict, bool) {
	a, b := c.sides[0], c.sides[1]
	if d := c.twinClass(); d.IsDifferent() {
		return d, true
	}
	if cxxname.Parse(a.Symbol.Name).IsLibrary() {
		// Only where it calls the user's code can it have been led to another overload.
		callsOwn := func(only []facts.Use) bool {
			return slices.ContainsFunc(only, func(u facts.Use) bool { return isUsers(u.Name) })
		}
		ours, theirs := deliberate(lacking(a, b)), deliberate(lacking(b, a))
		matters := c.like && len(ours) > 0 && len(theirs) > 0 && (callsOwn(ours) || callsOwn(theirs))
		return BodyVerdict{Verdict: Excused(excuse.Library)}, !matters
	}
	found := align(a.Body, b.Body)
	return BodyVerdict{Verdict: found.Verdict}, found.aligned && !found.IsDifferent() && len(found.constants) == 0
}

// surely is Proven where nothing but the source can have made a difference.
func (c *bodyComparison) surely(explained bool) Verdict {
	if c.like && c.unoptimized && (c.sameOptions || explained) {
		return Differs(Proven, "")
	}
	return Differs(Likely, "")
}

// rivals compares two functions that are not known to come from one line.
func (c *bodyComparison) rivals() (d BodyVerdict) {
	queue := [][2]*facts.Body{{c.sides[0].Body, c.sides[1].Body}}
	seen := map[[2]uint64]bool{{queue[0][0].Symbol.Addr, queue[0][1].Symbol.Addr}: true}
	for i := 0; i < len(queue) && d.Certainty != Proven; i++ {
		a, b := queue[i][0], queue[i][1]
		found := align(a, b)
		if next := c.judgeRivals(a, b, found); next.Weight() > d.Weight() {
			d = next
		}
		for _, callees := range found.private {
			x, isOurs := a.FunctionAt(callees[0])
			y, isTheirs := b.FunctionAt(callees[1])
			if isOurs && isTheirs && !seen[callees] {
				seen[callees] = true
				ours, errA := x.Body(nil)
				theirs, errB := y.Body(nil)
				if cmp.Or(errA, errB) != nil {
					return BodyVerdict{Verdict: Unsettled(unreadableCode)}
				}
				queue = append(queue, [2]*facts.Body{ours, theirs})
			}
		}
	}
	return d
}

func (c *bodyComparison) judgeRivals(a, b *facts.Body, found alignment) (d BodyVerdict) {
	x, y := a.Compiler, b.Compiler
	unlike := x.Name != "" && y.Name != "" && x.Name != y.Name || x.Optimized != y.Optimized ||
		a.Mark() != "" && b.Mark() != "" && a.Mark() != b.Mark()
	switch {
	case len(found.constants) > 0: // which no option of a compiler causes
		d.Verdict, d.Does, d.Layout = Differs(Proven, ""), found.constants[0].does(), found.constants[0].isOffset
	case found.aligned && !found.IsDifferent():
		d.Verdict = found.Verdict
	case target.Of(a.File).Code == nil:
		d.Verdict = Unsettled(target.NoDecoder)
	case hasUndecoded(a) || hasUndecoded(b):
		d.Verdict = Unsettled(unreadableCode)
	case !found.aligned && sameUses(a, b) && len(surplus(a, b, false)) == 0:
		d.Verdict = Excused(excuse.OtherRegisters)
	case !found.aligned && (reachesOtherwise(a, b) || hasDistances(a) || hasDistances(b)) && !callsAnother(a, b):
		d.Verdict = Unsettled(builtDifferently)
	case c.sameOptions && x.IsGCC() && (c.unoptimized || found.aligned): // only GCC records them all
		d.Verdict = Differs(Proven, "")
	case found.aligned || c.like && c.unoptimized || c.sameOptions:
		d.Verdict = Differs(Likely, "")
	case unlike:
		d.Verdict = Unsettled(builtDifferently)
	default:
		d.Verdict = Differs(Possible, "")
	}
	return d
}

// Precedes orders verdicts by their weight, and differences of one weight by what they are, whichever side is first.
func (d BodyVerdict) Precedes(other BodyVerdict) bool {
	return cmp.Or(cmp.Compare(other.Weight(), d.Weight()), cmp.Compare(d.At.Number, other.At.Number),
		cmp.Compare(d.Cause, other.Cause)) < 0
}

// callsAnother reports whether one of two functions makes a call that the other does not.
func callsAnother(a, b *facts.Body) bool {
	only := slices.Concat(lacking(Side{Body: a}, Side{Body: b}), lacking(Side{Body: b}, Side{Body: a}))
	return slices.ContainsFunc(deliberate(only), func(u facts.Use) bool { return u.IsCall })
}
