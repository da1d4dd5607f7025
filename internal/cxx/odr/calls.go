package odr

import (
	"slices"

	"linkonce/internal/arch/target"
	"linkonce/internal/arch/track"
	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/cxxname"
)

// compareWithPrebuilt finds the C functions whose code does not fit their declaration.
func compareWithPrebuilt(s *meet.Scope, n *Notes) []*DeclarationConflict {
	functions := filtered(expectations(s, n), func(e expectation) bool {
		return e.Signature != nil && !cxxname.IsMangled(e.Signature.Symbol)
	})
	all := search(s.Pool, functions, func(e expectation, n *Notes) *DeclarationConflict {
		c := &DeclarationConflict{Definition: e.function, Users: []*facts.Unit{e.user}, Declared: e.Signature}
		c.Verdict = compare.WithInterface(e.Expected, e.function)
		// Old C code leaves out the return of a function whose result nobody wants.
		if kind := e.Signature.Type.Kind; !c.IsDifferent() && kind > facts.Function && kind < facts.Record &&
			kind != facts.Floating && compare.WithResult(e.function, nil).IsDifferent() && usesResult(s, n, e) {
			c.Verdict = compare.WithResult(e.function, nil)
		}
		if !c.IsDifferent() {
			return nil
		}
		return c
	})
	n.add(all.Notes)
	return all.Found
}

func usesResult(s *meet.Scope, n *Notes, e expectation) bool {
	return slices.ContainsFunc(s.Objects(e.user), func(u *facts.Unit) bool {
		uses, err := u.ImportUses()
		use := uses[e.function.Symbol.Name]
		return !n.failed(err) && use != nil && use.Result.Function != nil
	})
}

// compareCalls finds the calls that do not fit their C function, in objects that describe no declaration of it.
func compareCalls(s *meet.Scope, n *Notes) []*DeclarationConflict {
	if len(filtered(s.All(), func(u *facts.Unit) bool { return !u.IsRuntime })) < 2 {
		return nil
	}
	return searchAll(s.Pool, n, s.Units, func(user *facts.Unit, n *Notes) (found []*DeclarationConflict) {
		for _, caller := range filtered(s.Objects(user), hidesPrototypes) {
			uses, err := caller.ImportUses()
			n.failed(err)
			for name, use := range uses {
				if c := compareCall(s, n, user, name, use); c != nil {
					c.Users = []*facts.Unit{caller}
					found = append(found, c)
				}
			}
		}
		return found
	})
}

func compareCall(s *meet.Scope, n *Notes, user *facts.Unit, name string, use *track.ImportUse) *DeclarationConflict {
	definer := s.Definer(user, name)
	decoded := target.Of(user.File).Code != nil
	if decoded && use.Call.Function == nil || definer == nil || definer == user || definer.IsRuntime ||
		definer.Definition(name) == nil {
		return nil
	}
	c := &DeclarationConflict{Definition: facts.Copy{Unit: definer, Symbol: definer.Definition(name)}, Site: &use.Call}
	if !c.Definition.IsCode() || !c.Definition.IsStrong() { // a weak default may be replaced
		return nil
	}
	if !decoded {
		n.blind(target.NoDecoder, user)
		return nil
	}
	said := definer.Defined(name)
	if c.Verdict = compare.WithCall(use.Arguments, c.Definition, said); !c.IsDifferent() && use.Result.Function != nil {
		c.Verdict, c.Site = compare.WithResult(c.Definition, said), &use.Result
	}
	if !c.IsDifferent() {
		return nil
	}
	c.Defined = signatureOf(s, said)
	return c
}

// CodeDifference compares the code of a function with that of the one that is used in its place, and with its own
// declaration. The evidence can follow the function's name.
func CodeDifference(s *meet.Scope, lost, kept facts.Copy) compare.Verdict {
	if said := lost.Defined(lost.Symbol.Name); said != nil && said.IsFunction && !cxxname.IsMangled(lost.Symbol.Name) {
		expected, _ := facts.Expectations.Read(s.Pool, []facts.Spot{said.Spot}, s.Texts.Nesting) // damage is reported
		if expected[0] != nil && expected[0].Signature != nil {
			if v := compare.WithInterface(expected[0], kept); v.IsDifferent() {
				v.Why = "is " + expected[0].Signature.String() + " in " + lost.Name +
					", but in " + kept.Name + " " + v.Why
				return v
			}
		}
	}
	v := compare.Interfaces(lost.Interface(), kept.Interface())
	if v.IsDifferent() {
		v.Why += " definitions, in " + lost.Name + " and " + kept.Name
	} else if !lost.IsCode() || !kept.IsCode() || lost.IsRuntime || kept.IsRuntime {
		return v
	} else if c, _ := Rivals(s, kept, lost); c.Certainty == compare.Proven && c.Ours != "" { // damage is reported
		v = compare.Differs(compare.Proven,
			"computes with other constants or offsets in "+kept.Name+" than in "+lost.Name).
			Lowered(compare.Likely, excuse.SameInterface)
	}
	return v
}
