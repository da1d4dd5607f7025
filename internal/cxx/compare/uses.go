package compare

import (
	"cmp"
	"slices"
	"strings"

	"linkonce/internal/arch/instr"
	"linkonce/internal/cxx/ctext"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxxname"
	"linkonce/internal/symname"
)

// lacking returns the uses that another body has nowhere, although it has the code of the function that makes them.
func lacking(has, other Side) (only []facts.Use) {
	for _, u := range has.Uses {
		if (u.By == "" || other.Inlines(u.By)) && !other.Has(u.Name) {
			only = append(only, u)
		}
	}
	return only
}

// deliberate leaves out the uses that a compiler adds or drops by itself.
func deliberate(uses []facts.Use) []facts.Use {
	return slices.DeleteFunc(slices.Clone(uses), func(u facts.Use) bool { return isIncidental(u.Name) })
}

const throw = "__cxa_throw"

// isIncidental reports whether a compiler adds or drops a use by itself, whatever the source says.
func isIncidental(symbol string) bool {
	switch name := cxxname.Parse(symbol); name.Kind {
	case cxxname.Plain: // its own run-time library has the reserved names
		return (strings.HasPrefix(symbol, "_") || strings.HasPrefix(symbol, "OUTLINED_FUNCTION_")) && symbol != throw &&
			!slices.Contains(facts.AssertHandlers, symbol)
	case cxxname.Entity:
		return isCleanup(symbol)
	}
	return true
}

var cleanups = []string{
	"_Unwind_Resume", "__cxa_begin_catch", "__cxa_end_catch", "__cxa_call_unexpected", "__cxa_call_terminate",
	"__cxa_free_exception", "__cxa_rethrow", "__cxa_guard_abort", "__cxa_end_cleanup", "__clang_call_terminate",
}

// isCleanup reports whether a function runs when an exception passes. Whether its call is there depends on what a
// compiler knew of the other callees. Compilers also swap one destructor or operator delete for another.
func isCleanup(symbol string) bool {
	name := cxxname.Parse(symbol)
	return name.Role == cxxname.Destructor || name.Role == cxxname.Delete && name.IsLibrary() ||
		name.Origin == cxxname.Standard && name.Last() == "terminate" || slices.Contains(cleanups, symbol)
}

// isUsers reports whether a name is C++ that somebody wrote outside the standard library. A compiler knows what the
// library's functions do, C's included, and calls one for another.
func isUsers(symbol string) bool { return cxxname.Parse(symbol).IsUsers() }

func describe(u facts.Use) string {
	switch {
	case u.Name == throw:
		return "throws an exception"
	case u.IsCall:
		return "calls " + symname.Readable(u.Name)
	}
	return "uses " + symname.Readable(u.Name)
}

// loneUse finds something that only one side uses.
func (c *bodyComparison) loneUse() (best BodyVerdict) {
	for side, only := range c.only {
		for _, u := range only {
			d := c.judgeUse(side, u)
			best = best.or(d, d.isClearerThan(best))
		}
	}
	return best
}

// isClearerThan prefers a name that somebody wrote, and is the same whichever side is first.
func (d BodyVerdict) isClearerThan(other BodyVerdict) bool {
	if d.Weight() != other.Weight() || !d.IsDifferent() {
		return d.Weight() > other.Weight()
	}
	rank := func(name string) int {
		switch {
		case isUsers(name):
			return 0
		case name == throw:
			return 2
		}
		return 1
	}
	return cmp.Or(cmp.Compare(rank(d.Names[0]), rank(other.Names[0])), cmp.Compare(d.At.Number, other.At.Number),
		cmp.Compare(d.Names[0], other.Names[0])) < 0
}

// useExcuses are the reasons why one side may have a use to itself, whatever its line depends on.
var useExcuses = []struct {
	*excuse.Excuse
	applies func(c *bodyComparison, has, lacks Side, u facts.Use) bool
}{
	{excuse.CompilersCall, func(_ *bodyComparison, _, _ Side, u facts.Use) bool { return isIncidental(u.Name) }},
	{excuse.Library, func(_ *bodyComparison, _, _ Side, u facts.Use) bool { return u.By != "" && !isUsers(u.By) }},
	{excuse.GuessedOverride, func(_ *bodyComparison, has, _ Side, u facts.Use) bool { return isGuessed(has, u) }},
	{excuse.Closure, func(c *bodyComparison, _, _ Side, u facts.Use) bool {
		name := cxxname.Parse(u.Name).Signature()
		return name.Unnamed && (!c.like || slices.ContainsFunc(name.Mentions, func(m cxxname.Mention) bool {
			return strings.HasPrefix(m.Identifier, "$_")
		}))
	}},
	{excuse.OtherSymbol, func(_ *bodyComparison, has, lacks Side, u facts.Use) bool {
		spelling := cxxname.Parse(u.Name).Signature()
		return spelling.Unreadable || has.Compiler.Name != lacks.Compiler.Name &&
			slices.ContainsFunc(lacks.Uses, func(v facts.Use) bool {
				return !has.Has(v.Name) && cxxname.Parse(v.Name).Signature().Spelling == spelling.Spelling
			})
	}},
	{excuse.MovedCall, (*bodyComparison).isMoved},
}

func (c *bodyComparison) excuseFor(side int, u facts.Use) *excuse.Excuse {
	for _, each := range useExcuses {
		if each.applies(c, c.sides[side], c.sides[1-side], u) {
			return each.Excuse
		}
	}
	return nil
}

// isGuessed reports whether optimized code takes a method's address and also calls through a pointer.
func isGuessed(b Side, u facts.Use) bool {
	return b.Compiler.Optimized && len(cxxname.Parse(u.Name).Owner()) > 0 &&
		slices.ContainsFunc(b.Uses, func(v facts.Use) bool { return v.Name == u.Name && !v.IsCall }) &&
		slices.ContainsFunc(b.Steps, func(s facts.Step) bool {
			return (s.Op == instr.Call || s.Op == instr.Jump) && !s.Direct() && s.To == nil
		})
}

// isMoved reports whether optimized code has a use after all: in a piece that was split off, or in a callee that
// the other side has inlined without a trace.
func (c *bodyComparison) isMoved(has, lacks Side, u facts.Use) bool {
	side := slices.IndexFunc(c.sides[:], func(s Side) bool { return s.Body == lacks.Body })
	if c.reached[side] == nil {
		c.reached[side] = map[string]bool{}
		seen := map[uint64]bool{}
		for queue := []*facts.Body{lacks.Body}; len(queue) > 0; queue = queue[1:] {
			for _, step := range queue[0].Steps {
				to, name := step.To, step.To.SourceName()
				c.reached[side][facts.Entity(name)] = true
				if name == "" || !to.Here || !to.IsCode || seen[to.Addr] {
					continue
				}
				isPiece := name != to.Name || strings.HasPrefix(name, "OUTLINED_FUNCTION_")
				if callee, found := lacks.FunctionAt(to.Addr); found &&
					(isPiece || has.Compiler.Optimized && !has.Has(name)) {
					seen[to.Addr] = true
					if body, err := callee.Body(nil); err == nil { // damage shows where it is compared
						queue = append(queue, body)
					}
				}
			}
		}
	}
	return c.reached[side][facts.Entity(u.Name)]
}

func (c *bodyComparison) judgeUse(side int, u facts.Use) BodyVerdict {
	has, lacks := c.sides[side], c.sides[1-side]
	if slices.Contains(facts.AssertHandlers, u.Name) && (u.By == "" || isUsers(u.By)) {
		return c.judgeAssert(side, u)
	}
	if by := c.excuseFor(side, u); by != nil {
		return BodyVerdict{Verdict: Excused(by)}
	}
	// The quick test, before any source is read: whether even the clearest cause would do.
	canBeMissed := c.isMissed(side, u, ctext.Switch{Name: "any"}) || has.Settings().Macros && lacks.Settings().Macros
	if !canBeMissed {
		return BodyVerdict{Verdict: Unsettled(builtDifferently)}
	}
	cause, excused := c.causeAt(side, u.At)
	switch {
	case lacks.IsUnreadable():
		return BodyVerdict{Verdict: Unsettled(unreadableCode)}
	case excused:
		return BodyVerdict{Verdict: Excused(excuse.CompilerSwitch)}
	case c.mayFollowLanguage(side, u, cause):
		return BodyVerdict{Verdict: Excused(excuse.LanguageVersion)}
	case !c.isMissed(side, u, cause):
		return BodyVerdict{Verdict: Unsettled(builtDifferently)}
	}
	isSure := cause.Name != "" && (has.IsOrdinary(u) || cause.IsConditional())
	d := BodyVerdict{Verdict: c.surely(isSure), Names: []string{u.Name}, At: u.At, Side: side, Switch: cause}
	if u.Name != throw {
		d.Cause = "uses " + cxxname.Parse(u.Name).Qualified()
	}
	d.Does[side], d.Does[1-side] = describe(u), "does not"
	for _, v := range deliberate(c.only[1-side]) {
		if v.By == u.By && v.At.Number == u.At.Number && len(d.Names) == 1 {
			d.Does[1-side] = describe(v) + " instead"
			d.Names = append(d.Names, v.Name)
		}
	}
	c.soften(&d, c.isInCheck(side, u.At, cause))
	return d
}

// judgeAssert finds assert on one side only. An optimizer may also have proved that it holds.
func (c *bodyComparison) judgeAssert(side int, u facts.Use) BodyVerdict {
	lacks := c.sides[1-side]
	if lacks.Compiler.Optimized && (!c.like || lacks.Asserts()) {
		return BodyVerdict{Verdict: Unsettled(builtDifferently)}
	}
	d := BodyVerdict{Verdict: Differs(Proven, "").Lowered(Possible, excuse.Assertion), At: u.At, Side: side}
	d.Names, d.Cause = []string{u.Name}, "assert"
	d.Does[side], d.Does[1-side] = "has its assertions", "has none"
	return d
}

// check is how surely a line belongs to an assertion.
type check uint8

const (
	noCheck   check = iota
	stops           // it calls something that does not return, or is told its line, which a feature may do too
	asserting       // it calls something that is told its line, and is not seen to return
)

// isInCheck looks for the assertion that a line is part of: on the line itself, or in the same arm of a conditional.
// Where the source shows no cause, any assertion that only this side has may be it.
func (c *bodyComparison) isInCheck(side int, at facts.Line, cause ctext.Switch) (found check) {
	has := c.sides[side]
	arm := ctext.Arm{First: at.Number, Last: at.Number}
	for _, each := range c.armsAround(side, at) {
		arm = each
	}
	// A caller can catch an exception, so one that is thrown is part of what the function does.
	throws := slices.ContainsFunc(c.only[side], func(u facts.Use) bool {
		return u.Name == throw && arm.Holds(u.At.Number)
	})
	for _, u := range c.only[side] {
		isAssert := slices.Contains(facts.AssertHandlers, u.Name)
		switch {
		case !u.IsCall || isIncidental(u.Name) && !u.Stops ||
			!arm.Holds(u.At.Number) && (cause.Name != "" || !isAssert):
		case isAssert:
			return asserting
		default:
			returns, known := c.returns(has, u)
			toldItsLine := tellsItsLine(has, u.At)
			if toldItsLine && !returns && !throws {
				return asserting
			} else if toldItsLine || known && !returns {
				found = stops
			}
		}
	}
	return found
}

var stoppers = []string{"abort", "exit", "_exit", "_Exit", "quick_exit", throw}

// returns says whether a call comes back, where that is known.
func (c *bodyComparison) returns(from Side, u facts.Use) (returns, known bool) {
	if u.Stops || slices.Contains(stoppers, u.Name) {
		return false, true
	}
	if callee := c.Callee(from.Unit, u.Name); callee != nil {
		return !callee.NeverReturns(), true
	}
	return false, false
}

// tellsItsLine reports whether the code of a line has the name of its own file as a string.
func tellsItsLine(b Side, at facts.Line) bool {
	return slices.ContainsFunc(b.Steps, func(s facts.Step) bool {
		return s.To != nil && s.To.IsText && namesFile(s.To.Text, at.Source) &&
			(b.Compiler.Optimized || b.LineAt(s.Addr).Number == at.Number)
	})
}

// soften makes a note of a project's own assertions, and of exceptions or a sanitizer on one side.
func (c *bodyComparison) soften(d *BodyVerdict, kind check) {
	followsAssert := d.Switch.Name == "NDEBUG" ||
		d.Switch.Name == "" && c.sides[d.Side].Asserts() && !c.sides[1-d.Side].Asserts()
	switch {
	case kind == asserting || followsAssert && (kind == stops ||
		d.Switch.Name != "" && isSystem(c.sides[0].Written.Source)):
		d.Verdict, d.Cause = d.Lowered(Possible, excuse.Assertion), "assert"
	case d.Switch.Name == "NDEBUG": // which is meant to leave the result alone
		d.Verdict = d.Lowered(Likely, excuse.Assertion)
	case d.Switch.Name != "" && d.Switch.Kind == ctext.Runtime:
		d.Verdict, d.Cause = d.Lowered(Possible, excuse.RuntimeOption), d.Switch.Name
	}
}
