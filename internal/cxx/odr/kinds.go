package odr

import (
	"slices"

	"linkonce/internal/arch/track"
	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
)

// callsOfVariables finds the C variables that a unit calls. C++ gives a function and a variable other symbols.
func callsOfVariables(s *meet.Scope, n *Notes) []*DeclarationConflict {
	variables := map[uint64]bool{}
	for _, u := range s.All() {
		for _, symbol := range u.Symbols().Variables {
			variables[facts.NameKey(symbol.Name)] = true
		}
	}
	return searchAll(s.Pool, n, s.Units, func(u *facts.Unit, n *Notes) (found []*DeclarationConflict) {
		if !slices.ContainsFunc(u.Symbols().Imports, func(key uint64) bool { return variables[key] }) {
			return nil
		}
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
		return found
	})
}
