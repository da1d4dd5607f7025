package odr

import (
	"fmt"
	"slices"
	"strings"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/cxxname"
)

// crossing is a C++ symbol between a unit of one library mode and a unit that has only the opposite.
type crossing struct {
	name         string
	unit, other  *facts.Unit
	otherDefines bool
}

// modesOf returns how a unit was built against the standard library.
func modesOf(s *meet.Scope, u *facts.Unit) facts.Modes {
	if s.Compared() == nil { // one unit's debug information is not worth reading for this
		return u.Symbols().Modes
	}
	return u.Symbols().Modes | u.Debug().Modes
}

// opposedModes returns the modes that some unit has, and that another rules out.
func opposedModes(s *meet.Scope) (opposed []facts.Modes) {
	var all facts.Modes
	for _, u := range s.All() {
		all |= modesOf(s, u)
	}
	for mode := facts.OldStrings; mode <= facts.LibCXX; mode <<= 1 {
		if all&mode != 0 && all&mode.Against() != 0 {
			opposed = append(opposed, mode)
		}
	}
	return opposed
}

func crossings(s *meet.Scope, mode facts.Modes) (found []crossing) {
	own := filtered(s.Units, func(u *facts.Unit) bool { return modesOf(s, u)&mode != 0 })
	opposite := map[string][]crossing{}
	for _, u := range s.All() {
		if modes := modesOf(s, u); len(own) == 0 || modes&mode != 0 || modes&mode.Against() == 0 {
			continue
		}
		for name, defined := range u.Names() {
			if cxxname.IsMangled(name) && !cxxname.InStandard(name) {
				opposite[name] = append(opposite[name], crossing{name: name, other: u, otherDefines: defined})
			}
		}
	}
	for _, u := range own {
		for name, defined := range u.Names() {
			for _, c := range opposite[name] {
				if c.unit = u; (defined || c.otherDefines) && cxxname.Parse(name).IsUsers() &&
					s.Reaches(u, c.other, name) {
					found = append(found, c)
				}
			}
		}
	}
	return found
}

// compareModes adds the classes that hold a string or container in one unit, and that a unit built against
// another standard library implements or constructs. That unit needs no debug information.
func (s *typeSearch) compareModes(conflicts map[uint64]*TypeConflict) {
	for _, mode := range opposedModes(s.Scope) {
		byUnit := groupBy(crossings(s.Scope, mode), func(c crossing) *facts.Unit { return c.unit })
		dependents := make([][]*TypeVariant, len(byUnit))
		s.Pool.Each(len(byUnit), func(_, i int) {
			for _, d := range facts.Dependents.Of(byUnit[i][0].unit) {
				if known := conflicts[d.Key]; d.Modes&mode != 0 && (known == nil || known.Fault == compare.InMode) {
					dependents[i] = append(dependents[i],
						&TypeVariant{Units: []*facts.Unit{byUnit[i][0].unit}, ref: d.TypeRef})
				}
			}
		})
		s.decode(slices.Concat(dependents...))
		for i, ofOneUnit := range byUnit {
			for _, c := range ofOneUnit {
				for _, v := range dependents[i] {
					found := s.modeConflict(v, c, mode)
					if known := conflicts[v.ref.Key]; found != nil && (known == nil || found.precedes(known)) {
						conflicts[v.ref.Key] = found
					}
				}
			}
		}
	}
}

func (s *typeSearch) modeConflict(v *TypeVariant, c crossing, mode facts.Modes) *TypeConflict {
	if v.Layout == nil || v.IsPrivate() {
		return nil
	}
	d, name := compare.At(compare.InMode, nil, nil), cxxname.Parse(c.name)
	switch isMember := v.ref.Key == facts.OwnerKey(c.name); {
	case isMember && name.Role == cxxname.Constructor:
	case isMember && c.otherDefines:
		d.Verdict = compare.Differs(compare.Likely,
			"no constructor is seen to cross, so one side may never touch the members")
	case c.otherDefines && slices.Contains(name.Signature().Parameters, v.Text):
		d.Verdict = compare.Differs(compare.Likely, "that function may only pass the address on")
	default:
		return nil
	}
	if c.other.Debug().Describes(v.ref.Key) { // then the two layouts were compared
		return nil
	}
	for _, m := range facts.Stored(v.Members) {
		if d.Left == nil && strings.HasPrefix(m.Type.Text, "std::") {
			d.Left = m
		}
	}
	opposite := modesOf(s.Scope, c.other) & mode.Against()
	return &TypeConflict{
		Variants: []*TypeVariant{v, undescribed(v, c.other, "not described, but built against",
			opposite.String())},
		LayoutVerdict: d, Shared: c.name,
		cause: fmt.Sprintf("%s was built against %s, and %s against %s", c.unit.Name, mode, c.other.Name, opposite),
	}
}

// compareResultModes finds the functions that return a standard container to a unit in which _GLIBCXX_DEBUG gives
// that another layout. A result is no part of a symbol, and the caller needs no debug information.
func compareResultModes(s *meet.Scope, n *Notes) (found []*DeclarationConflict) {
	const both = facts.CheckedContainers | facts.PlainContainers
	opposed := opposedModes(s)
	for _, mode := range filtered(opposed, func(m facts.Modes) bool {
		return m&both != 0 &&
			slices.Contains(opposed, both&^m)
	}) {
		opposite := both &^ mode
		var calls []*DeclarationConflict
		var spots []facts.Spot
		for _, c := range crossings(s, mode) {
			callee := facts.Copy{Unit: c.other, Symbol: c.other.Definition(c.name)}
			if callee.Symbol != nil && callee.IsCode() && callee.Written() != nil && modesOf(s, c.unit)&opposite == 0 &&
				c.unit.Definition(c.name) == nil {
				calls = append(calls, &DeclarationConflict{Definition: callee, Users: []*facts.Unit{c.unit}})
				spots = append(spots, callee.Written().Spot)
			}
		}
		signatures, errs := facts.Signatures.Read(s.Pool, spots, s.Texts.Nesting)
		n.failed(errs...)
		for i, c := range calls {
			if c.Defined = signatures[i]; c.Defined == nil || c.Defined.ResultModes&both != opposite {
				continue
			}
			why := fmt.Sprintf("its result is that of %s, and the caller was built against %s", opposite, mode)
			if c.Verdict = compare.Differs(compare.Proven, why); c.Defined.Type.Kind == facts.Pointer {
				c.Certainty = compare.Likely // the caller may only keep it
			}
			found = append(found, c)
		}
	}
	return found
}
