package odr

import (
	"slices"

	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
)

// declaration is a class that a unit only declares, with the unit that has the methods which it calls.
type declaration struct {
	spot        facts.Spot
	user, owner *facts.Unit
}

// declaredVirtuals finds the classes that a unit only declares, with a virtual function in another slot than their
// table has it in. A compiler leaves out the layout of a class whose table is elsewhere, but numbers those that it
// names.
func declaredVirtuals(s *meet.Scope, n *Notes) (found []*CodeConflict) {
	units := s.Compared()
	ofUnits := make([][]declaration, len(units))
	s.Pool.Each(len(units), func(_, i int) { ofUnits[i] = numberedDeclarations(s, units[i]) })
	all := slices.Concat(ofUnits...)
	layouts, errs := facts.Layouts.Read(s.Pool, mapped(all, func(d declaration) facts.Spot { return d.spot }),
		s.Texts.Nesting)
	n.failed(errs...)
	for i, d := range all {
		c := &CodeConflict{Layout: layouts[i], Users: []*facts.Unit{d.user}}
		if c.Layout != nil && c.misfitsOneOf(d.owner.TablesOf(c.Layout.Key)) {
			found = append(found, c)
		}
	}
	return found
}

func numberedDeclarations(s *meet.Scope, user *facts.Unit) (found []declaration) {
	numbered := map[uint64][]facts.Declared{}
	for _, c := range user.Debug().Declared {
		isAlike := func(other facts.Declared) bool { return other.Virtuals == c.Virtuals }
		if c.Virtuals != 0 && !slices.ContainsFunc(numbered[c.Key], isAlike) {
			numbered[c.Key] = append(numbered[c.Key], c)
		}
	}
	if len(numbered) == 0 {
		return nil
	}
	for name, defined := range user.Names() {
		if defined {
			continue
		}
		key := facts.OwnerKey(name)
		if numbered[key] == nil {
			continue
		}
		if owner := s.Definer(user, name); owner != nil && owner.TablesOf(key) != nil {
			for _, c := range numbered[key] {
				found = append(found, declaration{c.Spot, user, owner})
			}
			delete(numbered, key)
		}
	}
	return found
}
