package odr

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/listing"
	"linkonce/internal/cxx/macro"
)

// callee finds something that only one side uses.
func (c *bodyComparison) callee() *Difference {
	var best *Difference
	for side, only := range c.only {
		for _, u := range only {
			if isAssertion(u.name) || u.by != "" && !isOwn(u.by) || !c.canBeMissed(side, u) {
				continue
			}
			cause, excused := c.causeAt(side, u.at)
			if excused || !c.isMissed(side, u, cause) || c.mayFollowLanguage(side, u, cause) ||
				isUnreadable(u.name) || involvesUnnamed(u.name) && !c.like ||
				c.sides[1-side].hides(u.name, c.sides[side]) {
				continue
			}
			isSure := cause.Name != "" && (c.sides[side].isOrdinary(u) || strings.HasPrefix(cause.Through, "#"))
			d := &Difference{
				Certainty: c.surely(isSure), Names: []string{u.name}, At: u.at, Side: side, Switch: cause,
				shared: "uses " + qualifiedName(u.name),
			}
			d.Does[side], d.Does[1-side] = u.String(), "does not"
			sameLine := func(v use) bool { return v.by == u.by && v.at.Number == u.at.Number }
			if i := slices.IndexFunc(c.only[1-side], sameLine); i >= 0 {
				d.Does[1-side] = c.only[1-side][i].String() + " instead"
				d.Names = append(d.Names, c.only[1-side][i].name)
			}
			if c.soften(d, checking.MatchString(qualifiedName(u.name))); best == nil || d.isClearerThan(best) {
				best = d
			}
		}
	}
	return best
}

// isClearerThan prefers a name that somebody wrote, and is the same whichever side is first.
func (d *Difference) isClearerThan(other *Difference) bool {
	if d.Certainty != other.Certainty {
		return d.Certainty > other.Certainty
	}
	if own := isOwn(d.Names[0]); own != isOwn(other.Names[0]) {
		return own
	}
	return cmp.Or(cmp.Compare(d.At.Number, other.At.Number), cmp.Compare(d.Names[0], other.Names[0])) < 0
}

// soften makes a note of a project's own assertions, and of exceptions or a sanitizer on one side.
// A switch is for assertions if NDEBUG is in its name, or if assert is on in only one of the two files too.
func (c *bodyComparison) soften(d *Difference, checks bool) {
	asserts := func(b *body) bool {
		imports := c.importsOf(b.File)
		return imports["__assert_fail"] || imports["__assert_rtn"] || imports["__assert2"]
	}
	name := strings.ReplaceAll(d.Switch.Name, "NO_DEBUG", "NDEBUG")
	followsAssert := strings.Contains(name, "NDEBUG") ||
		(name == "" || strings.Contains(name, "DEBUG")) && asserts(c.sides[d.Side]) && !asserts(c.sides[1-d.Side])
	statement := c.textOf(c.sides[d.Side].File, d.At.Source).statement(d.At.Number)
	checks = checks || strings.Contains(strings.ToLower(statement), "assert")
	if followsAssert && name != "" {
		d.Certainty = min(d.Certainty, Likely)
		checks = checks || checking.MatchString(d.Switch.Through) && d.Switch.Through[0] != '#' || c.isOthers()
	}
	if checks && followsAssert {
		d.Certainty = Checking
		d.shared = "assert"
	} else if name != "" && d.Switch.Kind == macro.Runtime {
		d.Certainty = Checking
		d.shared = name
	}
}

// canBeMissed is the quick test before the source is read: whether even the clearest cause would do.
func (c *bodyComparison) canBeMissed(side int, u use) bool {
	has, lacks := c.sides[side], c.sides[1-side]
	return (c.isMissed(side, u, macro.Switch{Name: "any"}) || c.recordsMacros(has.File) &&
		c.recordsMacros(lacks.File)) &&
		!lacks.usesUnknown()
}

// isMissed reports whether the other side would have had a use, had its source made it.
func (c *bodyComparison) isMissed(side int, u use, cause macro.Switch) bool {
	has, lacks := c.sides[side], c.sides[1-side]
	explained := cause.Name != ""
	switch {
	// The value of a constant is known only where it is defined.
	// An executable at a fixed address refers to things by plain numbers.
	case !u.isCall && (c.couldInline(lacks.File, u.name) || lacks.File.Linked()) && !explained:
		return false
	case c.sameOptions && c.unoptimized:
		return true
	case c.like && c.unoptimized:
		return explained || c.unrecorded && isOwn(u.name) && u.isCall
	case c.isRecorded(cause):
		return !lacks.Compiler.Optimized || has.isOrdinary(u)
	case !lacks.Compiler.Optimized:
		return explained && isOwn(u.name) && has.isOrdinary(u) && !c.importsOf(lacks.File)[u.name]
	// An optimizer drops a call when it can prove something, which it can on one side only by inlining more there.
	case !c.sameLevel || !c.inlinedAlike():
		return false
	case has.isOrdinary(u):
		return explained || c.sameOptions && isOwn(u.name) && !c.knowsMore(side)
	}
	return explained && isOwn(u.name) && u.isCall && len(has.steps) != len(lacks.steps)
}

// mayFollowLanguage reports whether another version of the language can do without a call: by eliding a copy, by
// rewriting a comparison, by evaluating it while compiling, or because the library then has another overload.
func (c *bodyComparison) mayFollowLanguage(side int, u use, cause macro.Switch) bool {
	b := c.sides[side]
	if b.Compiler.SameLanguage(c.sides[1-side].Compiler) || strings.HasPrefix(cause.Through, "#") &&
		cause.Distance == 0 ||
		!u.isCall || !strings.HasPrefix(u.name, "_Z") {
		return false
	}
	isRival := func(v use) bool {
		return v.at.Number == u.at.Number &&
			(!isOwn(u.name) && isImplementations(v.name) || lastName(v.name) == lastName(u.name))
	}
	if cause.Name == "" && c.isOthers() || isCopying(u.name) || comparisonOperator.MatchString(lastName(u.name)) ||
		strings.HasPrefix(u.name, "_ZNSa") || slices.ContainsFunc(c.only[1-side], isRival) {
		return true
	}
	if b.isOrdinary(u) {
		return false
	}
	d := c.definitionNamed(b.File, u.name)
	if d == nil || !isOwn(u.name) {
		return true
	}
	text := c.textOf(b.File, d.Source)
	return text.Path == "" || constantEvaluated.MatchString(text.heading(int(d.Line))) || c.isForSomeLanguages(b, u)
}

var (
	comparisonOperator = regexp.MustCompile(`^operator ?([=!<>]=|<=>|<|>)$`)
	constantEvaluated  = regexp.MustCompile(`(?i)const(expr|eval)`)
)

// usesUnknown reports whether a body calls something that has lost its name.
func (b *body) usesUnknown() bool {
	return slices.ContainsFunc(b.steps, func(s listing.Step) bool {
		return s.Op == instr.Unknown || s.Transfers() && s.Target != nil && s.Target.Name == "" && b.File.Linked()
	})
}

// inlinedAlike reports whether no function is inlined on one side and called on the other.
func (c *bodyComparison) inlinedAlike() bool {
	for side, b := range c.sides {
		other := c.sides[1-side]
		for _, u := range b.uses {
			isCalled := func(v use) bool { return v.name == u.name && !v.inlined }
			if u.inlined && !slices.ContainsFunc(b.uses, isCalled) && slices.ContainsFunc(other.uses, isCalled) {
				return false
			}
		}
	}
	return true
}

// knowsMore reports whether the other side's file defines something that this side only refers to.
func (c *bodyComparison) knowsMore(side int) bool {
	has, other := c.sides[side], c.sides[1-side]
	return slices.ContainsFunc(has.uses, func(u use) bool {
		return !u.inlined && !isIncidental(u.name) && c.importsOf(has.File)[u.name] && c.couldInline(other.File, u.name)
	})
}
