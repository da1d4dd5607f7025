package odr

import (
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/cxxname"
)

// comparePacked compares the library's types that some unit has packed. It varies its others compatibly,
// but a #pragma pack that is still in force at one of its headers moves their members.
func (s *typeSearch) comparePacked() {
	packed := map[uint64]bool{}
	for _, u := range s.Compared() {
		for _, t := range u.Debug().Packed {
			packed[t.Key] = true
		}
	}
	if len(packed) == 0 {
		return
	}
	typesOf := func(u *facts.Unit) []facts.TypeRef {
		return u.LibraryTypes(func(key uint64) bool { return packed[key] })
	}
	s.Pool.Each(len(s.Units), func(_, i int) { typesOf(s.Units[i]) })
	s.compare(typesOf)
	for key := range packed {
		s.pairs[key] = filtered(s.pairs[key], func(c *TypeConflict) bool {
			c.OfLibrary = true
			return c.packedVariant() != nil
		})
	}
}

// packedVariant returns the variant that has the same members as the other, but out of line, or nil.
func (c *TypeConflict) packedVariant() *TypeVariant {
	switch a, b := c.Variants[0], c.Variants[1]; {
	case c.Fault != compare.InOffsets && c.Fault != compare.InSize:
	case a.Size <= b.Size && a.IsPacked():
		return a
	case b.Size <= a.Size && b.IsPacked():
		return b
	}
	return nil
}

// foldPacked leaves one conflict for all the library's types that are packed in the same units.
func foldPacked(conflicts []*TypeConflict) []*TypeConflict {
	leads := map[*facts.Unit]*TypeConflict{}
	return filtered(conflicts, func(c *TypeConflict) bool {
		if !c.OfLibrary {
			return true
		}
		units := c.packedVariant().Units
		lead := c
		if i := slices.IndexFunc(units, func(u *facts.Unit) bool { return leads[u] != nil }); i >= 0 {
			lead = leads[units[i]]
			lead.Packed = append(lead.Packed, c.Variants[0].Text)
			lead.adopt(c)
		}
		for _, u := range units {
			leads[u] = lead
		}
		return lead == c
	})
}

// PackedForRuntime is a type of the standard library that a unit has packed, and hands to the library's own code.
type PackedForRuntime struct {
	*facts.Layout
	Unit   *facts.Unit
	Symbol string // that the unit imports
}

// Packed returns the first such type by name, or nil. It needs no second layout, so one unit is enough.
func Packed(s *meet.Scope) (found *PackedForRuntime, errs []error) {
	for _, u := range filtered(s.Units, func(u *facts.Unit) bool { return len(u.Debug().Packed) > 0 }) {
		spots := mapped(u.Debug().Packed, func(t facts.TypeRef) facts.Spot { return t.Spot })
		layouts, failures := facts.Layouts.Read(s.Pool, spots, s.Texts.Nesting)
		errs = append(errs, failures...)
		for _, l := range filtered(layouts, func(l *facts.Layout) bool { return l != nil && l.IsPacked() }) {
			for name, defined := range u.Names() {
				if !defined && cxxname.InStandard(name) && isAbout(cxxname.Parse(name), l) &&
					(found == nil || l.Stem < found.Stem || l.Stem == found.Stem && name < found.Symbol) {
					found = &PackedForRuntime{l, u, name}
				}
			}
		}
	}
	return found, errs
}

// isAbout reports whether a function is a method of a class, or takes it.
func isAbout(function *cxxname.Name, class *facts.Layout) bool {
	return !function.Template && function.Qualified() == class.Text+"::"+function.Last() ||
		slices.Contains(function.Signature().Parameters, class.Text)
}
