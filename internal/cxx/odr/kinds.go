package odr

import (
	"slices"

	"linkonce/internal/arch/track"
	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
)

// callsOfVariables finds the C variables that a unit calls. C++ gives a function and a variable other symbols.
func callsOfVariables(s *meet.Scope, n *Notes) (conflicts []*DeclarationConflict) {
	variables := map[uint64]bool{}
	for _, u := range s.All() {
		for _, symbol := range u.Symbols().Variables {
			variables[facts.NameKey(symbol.Name)] = true
		}
	}
	all := search(s.Pool, s.Units, func(u *facts.Unit, n *Notes) *[]*DeclarationConflict {
		if !slices.ContainsFunc(u.Symbols().Imports, func(key uint64) bool { return variables[key] }) {
			return nil
		}
		var found []*DeclarationConflict
		called, err := u.Called()
		n.failed(err)
		for name, caller := range called {
			if !variables[facts.NameKey(name)] {
				continue
			}
			definer := s.Definer(u, name)
			if definer == nil || definer.Definition(name) == nil {
				continue
			}
			if c := (facts.Copy{Unit: definer, Symbol: definer.Definition(name)}); c.IsVariable() {
				found = append(found, &DeclarationConflict{
					Definition: c, Users: []*facts.Unit{u}, CallsData: true, Site: &track.Site{Function: caller},
					Verdict: compare.Differs(compare.Proven, "the call jumps into the variable's bytes"),
				})
			}
		}
		return &found
	})
	n.add(all.Notes)
	for _, each := range all.Found {
		conflicts = append(conflicts, *each...)
	}
	return conflicts
}
