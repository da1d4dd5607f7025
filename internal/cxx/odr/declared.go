package odr

import (
	"maps"
	"slices"

	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/dwarf/die"
)

// implementers returns the other units that define the methods of a class which a unit calls.
func implementers(s *meet.Scope, user *facts.Unit, class uint64) (owners []*facts.Unit) {
	for _, name := range user.ImportedMembers()[class] {
		if owner := s.Definer(user, name); owner != nil && owner != user && !slices.Contains(owners, owner) {
			owners = append(owners, owner)
		}
	}
	return owners
}

// declaredVirtuals finds the classes that a unit only declares, with a virtual function in another slot than their
// table has it in. A compiler leaves out the layout of a class whose table is elsewhere, but numbers those that it
// names.
func declaredVirtuals(s *meet.Scope, n *Notes) []*CodeConflict {
	return searchAll(s.Pool, n, s.Compared(), func(user *facts.Unit, n *Notes) (found []*CodeConflict) {
		for _, declared := range user.Debug().Declared {
			if declared.Virtuals == nil {
				continue
			}
			c := &CodeConflict{Layout: declared.Virtuals, Users: []*facts.Unit{user}}
			if slices.ContainsFunc(implementers(s, user, declared.Key), func(owner *facts.Unit) bool {
				return c.misfitsOneOf(owner.TablesOf(declared.Key))
			}) {
				layouts, errs := facts.Layouts.Read(s.Pool, []facts.Spot{declared.Spot}, s.Texts.Nesting)
				if c.Layout = layouts[0]; !n.failed(errs...) && c.Layout != nil {
					found = append(found, c)
				}
			}
		}
		return found
	})
}

// destroyedBlindly returns the inline destructors of the classes that their unit only declares, each with the layout
// of the unit whose methods of the class it calls. Such a destructor shows where its unit takes the members to be.
func destroyedBlindly(s *meet.Scope, n *Notes) []expectation {
	all := searchAll(s.Pool, n, s.Compared(), func(u *facts.Unit, _ *Notes) (found []expectation) {
		if u.Debug().Language != die.CXX || !u.Debug().HasTypes || len(u.ImportedMembers()) == 0 {
			return nil
		}
		for _, key := range slices.Sorted(maps.Keys(u.Destructors())) {
			for _, owner := range implementers(s, u, key) {
				types := owner.Debug().Types
				if at := slices.IndexFunc(types, func(t facts.TypeRef) bool { return t.Key == key }); at >= 0 {
					for _, symbol := range u.Destructors()[key] {
						destructor := facts.Copy{Unit: u, Symbol: symbol}
						found = append(found,
							expectation{spot: types[at].Spot, user: owner, library: u, function: destructor})
					}
					break
				}
			}
		}
		return found
	})
	return filtered(decodeExpectations(s, n, all), func(e expectation) bool { return e.Class != nil })
}
