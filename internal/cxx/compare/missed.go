package compare

import (
	"slices"

	"linkonce/internal/cxx/ctext"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxxname"
)

// isMissed reports whether the other side would have had a use, had its source made it.
func (c *bodyComparison) isMissed(side int, u facts.Use, cause ctext.Switch) bool {
	has, lacks := c.sides[side], c.sides[1-side]
	explained, deliberate := cause.Name != "", isUsers(u.Name) || u.Name == throw
	switch {
	// The value of a constant is known only where it is defined.
	// An executable at a fixed address refers to things by plain numbers.
	case !u.IsCall && (lacks.couldInline(u.Name) || lacks.File.Linked()) && !explained:
		return false
	case c.sameOptions && c.unoptimized:
		return true
	case c.like && c.unoptimized:
		return explained || c.unrecorded && deliberate && u.IsCall
	case c.isRecorded(cause):
		return !lacks.Compiler.Optimized || has.IsOrdinary(u)
	case !lacks.Compiler.Optimized:
		return explained && deliberate && has.IsOrdinary(u) && !lacks.imports(u.Name)
	// An optimizer drops a call when it can prove something, which it can on one side only by inlining more there.
	case !c.sameLevel || !c.inlinedAlike():
		return false
	case has.IsOrdinary(u):
		return explained || c.sameOptions && isUsers(u.Name) && !c.knowsMore(side)
	}
	return explained && isUsers(u.Name) && u.IsCall && len(has.Steps) != len(lacks.Steps)
}

// inlinedAlike reports whether no function is inlined on one side and called on the other.
func (c *bodyComparison) inlinedAlike() bool {
	for side, b := range c.sides {
		other := c.sides[1-side]
		for _, u := range b.Uses {
			if u.Inlined && other.Calls(u.Name) && !b.Calls(u.Name) {
				return false
			}
		}
	}
	return true
}

// knowsMore reports whether the other side's file defines something that this side only refers to.
func (c *bodyComparison) knowsMore(side int) bool {
	has, other := c.sides[side], c.sides[1-side]
	return slices.ContainsFunc(has.Uses, func(u facts.Use) bool {
		return !u.Inlined && !isIncidental(u.Name) && has.imports(u.Name) && other.couldInline(u.Name)
	})
}

// mayFollowLanguage reports whether another version of the language can do without a call: by eliding a copy, by
// rewriting a comparison, by evaluating it while compiling, or because the library then has another overload.
func (c *bodyComparison) mayFollowLanguage(side int, u facts.Use, cause ctext.Switch) bool {
	b, name := c.sides[side], cxxname.Parse(u.Name)
	if b.Compiler.SameLanguage(c.sides[1-side].Compiler) || cause.IsConditional() && cause.Distance == 0 ||
		!u.IsCall || name.Kind == cxxname.Plain {
		return false
	}
	isRival := func(v facts.Use) bool {
		other := cxxname.Parse(v.Name)
		return v.At.Number == u.At.Number && (name.IsLibrary() && other.IsLibrary() || other.Last() == name.Last())
	}
	if cause.Name == "" && isSystem(b.Written.Source) || name.Signature().Copying || name.Role == cxxname.Comparison ||
		slices.Equal(name.Owner(), []string{"std", "allocator"}) ||
		slices.ContainsFunc(deliberate(c.only[1-side]), isRival) {
		return true
	}
	if b.IsOrdinary(u) {
		return false
	}
	d := b.Unit.Written(u.Name)
	if d == nil || name.IsLibrary() {
		return true
	}
	text := c.Texts.Text(b.File, d.Source)
	return text.Path == "" || text.Says(int(d.Line), "constexpr", "consteval") || c.isForSomeLanguages(b, u)
}

// isForSomeLanguages reports whether a callee is defined only for some versions of the language.
func (c *bodyComparison) isForSomeLanguages(b Side, u facts.Use) bool {
	d := b.Unit.Written(u.Name)
	if d == nil {
		return false
	}
	text := c.Texts.Text(b.File, d.Source)
	conditions := ctext.Around(ctext.Arms(text.Lines, 1), int(d.Line))
	return slices.ContainsFunc(c.Texts.ScopeOf(text).Trace("", conditions),
		func(s ctext.Switch) bool { return s.Kind == ctext.Language })
}

// overload finds a call that leads each side to another function of one name.
func (c *bodyComparison) overload() (best BodyVerdict) {
	for _, x := range c.only[0] {
		for _, y := range c.only[1] {
			if x.By != y.By || x.At.Number != y.At.Number || x.At.Number == 0 || !c.areRivals(x, y) {
				continue
			}
			d := BodyVerdict{Verdict: Excused(excuse.CompilerSwitch)}
			if cause, excused := c.causeAt(0, x.At); !excused {
				d = BodyVerdict{
					Verdict: c.surely(c.sides[0].IsOrdinary(x) || c.sides[1].IsOrdinary(y)),
					Does:    [2]string{describe(x), describe(y)}, Names: []string{x.Name, y.Name}, At: x.At,
					Overload: !cause.IsConditional(), Switch: cause,
					Cause: "calls " + min(x.Name, y.Name) + " or " + max(x.Name, y.Name),
				}
			}
			if d.Precedes(best) {
				best = d
			}
		}
	}
	return best
}

// areRivals reports whether two calls are of different functions of one name, and neither side has merely lost one.
func (c *bodyComparison) areRivals(x, y facts.Use) bool {
	a, b := c.sides[0], c.sides[1]
	ours, theirs := cxxname.Parse(x.Name), cxxname.Parse(y.Name)
	lacksSurely := func(has, lacks Side, u facts.Use) bool {
		return !lacks.Compiler.Optimized || has.IsOrdinary(u) && !lacks.couldInline(u.Name)
	}
	switch {
	case !x.IsCall || !y.IsCall || ours.Kind != cxxname.Entity || theirs.Kind != cxxname.Entity,
		ours.Last() != theirs.Last() || !ours.IsUsers() && !theirs.IsUsers() || cxxname.SameEntity(x.Name, y.Name):
		return false
	// Headers give each compiler other inline functions, to work around its faults.
	case a.Compiler.Name != b.Compiler.Name && !a.IsOrdinary(x) && !b.IsOrdinary(y):
		return false
	case !lacksSurely(a, b, x) && !lacksSurely(b, a, y) && (!c.like || b.couldInline(x.Name) || a.couldInline(y.Name)):
		return false
	case !allowsOverload(c.excuseFor(0, x)) || !allowsOverload(c.excuseFor(1, y)):
		return false
	case a.Compiler.SameLanguage(b.Compiler):
		return true
	case ours.Signature().Copying || theirs.Signature().Copying,
		ours.Role == cxxname.Comparison && (ours.IsLibrary() || theirs.IsLibrary()),
		c.isForSomeLanguages(a, x) || c.isForSomeLanguages(b, y):
		return false
	// One function, or one template, can take other types of the library's under another version.
	case slices.Equal(ours.Scopes, theirs.Scopes) && ours.OwnTemplate == theirs.OwnTemplate:
		return !ours.Signature().HasStandard && !theirs.Signature().HasStandard && (c.like || !ours.Template)
	}
	return true
}

// allowsOverload reports whether a call with some excuse can still be one of two overloads. The library's own code
// calls the user's, as std::sort does operator<.
func allowsOverload(by *excuse.Excuse) bool { return by == nil || by == excuse.Library }
