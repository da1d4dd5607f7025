package facts

import (
	"linkonce/internal/cxxname"
	"linkonce/internal/object"
)

// MayBeSpecialization reports whether a copy is an ordinary definition of a function that may be a template's.
func (c Copy) MayBeSpecialization() bool {
	return c.IsStrong() && c.Symbol.Binding == object.Global && c.IsCode() && cxxname.MayBeTemplate(c.Symbol.Name)
}

// Specializations returns those of the unit's copies.
func (u *Unit) Specializations() []Copy {
	if !u.HasCopies() || !u.Symbols().HasCXX {
		return nil
	}
	u.specialOnce.Do(func() {
		for symbol := range u.Externals() {
			if c := (Copy{u, symbol}); c.MayBeSpecialization() {
				u.special = append(u.special, c)
			}
		}
	})
	return u.special
}

var instances object.Memo[[]uint64]

// Instances returns the NameKey of each function that a compiler may have made for the unit from a template.
func (u *Unit) Instances() []uint64 {
	return instances.Get(u.File, func() (keys []uint64) {
		for i := range u.File.Symbols {
			s := &u.File.Symbols[i]
			if s.Binding != object.Global && u.File.IsCode(s) && cxxname.MayBeTemplate(s.Name) {
				keys = append(keys, NameKey(s.Name))
			}
		}
		return keys
	})
}
