package odr

import (
	"maps"
	"slices"

	"linkonce/internal/arch/target"
	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/cxxname"
)

// view is the layouts of the disputed types that a unit has, by key.
type view map[uint64][]*TypeVariant

// user is a definition that comes to a disputed type.
type user struct {
	key     uint64
	route   facts.Route
	unit    *facts.Unit
	variant *TypeVariant
}

// sharing is the state of the search for the symbols through which units with different layouts of a type meet.
type sharing struct {
	*typeSearch
	byPair map[[2]*TypeVariant]*TypeConflict
	views  map[*facts.Unit]view
	users  map[string][]user
}

func (s *typeSearch) findSharing() {
	sh := sharing{s, map[[2]*TypeVariant]*TypeConflict{}, map[*facts.Unit]view{}, map[string][]user{}}
	seen := map[*TypeVariant]bool{}
	for key, pairs := range s.pairs {
		for _, c := range pairs {
			a, b := c.Variants[0], c.Variants[1]
			sh.byPair[[2]*TypeVariant{a, b}], sh.byPair[[2]*TypeVariant{b, a}] = c, c
			for _, v := range filtered(c.Variants, func(v *TypeVariant) bool { return !seen[v] }) {
				seen[v] = true
				sh.addVariant(key, v)
			}
		}
	}
	units := filtered(s.Units, func(u *facts.Unit) bool { return sh.views[u] != nil })
	usages := make([]*facts.Usage, len(units))
	disputed := facts.DisputedTypes(maps.Keys(s.pairs))
	s.Pool.Each(len(units), func(_, i int) { usages[i] = units[i].Usage(disputed) })
	if s.Pool.Context.Err() != nil {
		return
	}
	usageOf := map[*facts.Unit]*facts.Usage{}
	for i, u := range units {
		usageOf[u] = usages[i]
		sh.addUsers(u, usages[i])
	}
	for _, u := range units {
		for name, defined := range u.Names() {
			sh.noteShared(u, name, defined, func(theirs *facts.Unit) bool { return s.Reaches(u, theirs, name) })
		}
		for plugin, name := range s.LookedUp(u) {
			sh.noteShared(u, name, false, func(theirs *facts.Unit) bool { return theirs == plugin })
		}
	}
	for key, pairs := range s.pairs {
		for _, c := range pairs {
			weighTail(c, func(u *facts.Unit) bool { return usageOf[u].Stored[key] })
		}
	}
}

func (s sharing) addVariant(key uint64, v *TypeVariant) {
	v.noteAttached(v.Mangled)
	for _, u := range v.Units {
		if s.views[u] == nil {
			s.views[u] = view{}
		}
		s.views[u][key] = append(s.views[u][key], v)
	}
}

func (s sharing) addUsers(u *facts.Unit, usage *facts.Usage) {
	for name, uses := range usage.Symbols {
		for key, route := range uses {
			for _, v := range s.views[u][key] {
				// In one binary all copies of a name are one, so the first with each layout stands for the others.
				same := func(known user) bool { return known.variant == v && known.route == route }
				if s.OneProgram && slices.ContainsFunc(s.users[name], same) {
					continue
				}
				if s.users[name] = append(s.users[name], user{key, route, u, v}); route != facts.Behind {
					v.noteAttached(name)
				}
			}
		}
	}
}

func (s sharing) noteShared(u *facts.Unit, name string, defined bool, meets func(*facts.Unit) bool) {
	for _, theirs := range s.users[name] {
		for _, mine := range s.views[u][theirs.key] {
			c := s.byPair[[2]*TypeVariant{mine, theirs.variant}]
			if c != nil && compareShared(name, c.Shared) < 0 && s.carries(c, theirs.route, defined) &&
				meets(theirs.unit) {
				c.Shared = name
			}
		}
	}
}

// carries reports whether a value of a type can cross at a symbol that another unit, with its own layout, mentions.
func (s *typeSearch) carries(c *TypeConflict, route facts.Route, merged bool) bool {
	switch {
	case route&facts.Passed != 0:
		return true
	case !s.allowsNamesakes(c):
		return route&facts.Locally != 0
	case route&facts.Locally != 0 && merged && !c.InC():
		return true
	}
	// A pointer in a member is often to a type that each file defines for itself.
	return route&facts.Behind != 0 && compare.InOneHeader(c.Variants[0].Layout, c.Variants[1].Layout)
}

// noteAttached looks for the type's ABI tag or module in a mangled name.
func (v *TypeVariant) noteAttached(symbol string) {
	mention, _ := cxxname.Parse(symbol).Signature().Mention(v.Identifier())
	v.attached = max(v.attached, mention.Attached)
}

// weighTail considers a struct that one side merely goes on with. That is how C hides members,
// and is sound as long as the side with the shorter one never makes one.
func weighTail(c *TypeConflict, stores func(*facts.Unit) bool) {
	short, long := c.Variants[0], c.Variants[1]
	if short.Size > long.Size {
		short, long = long, short
	}
	if !c.InC() || c.Shared == "" || short.Size == long.Size || !compare.IsStartOf(short.Layout, long.Layout) ||
		slices.ContainsFunc(short.Units, stores) {
		return
	}
	c.Why = "the shorter one is the start of the longer, which does harm only if its side allocates or copies one"
	c.Verdict = c.Lowered(compare.Likely, excuse.HiddenTail)
	if !slices.ContainsFunc(short.Units, func(u *facts.Unit) bool { return u.PassesConstant(short.Size) }) {
		c.Verdict = c.Lowered(compare.Possible, excuse.HiddenTail)
		if target.Of(short.Units[0].File).Code == nil {
			c.Why += "; " + target.NoDecoder
		}
	}
}

// Keeper returns the variant whose definition of the shared symbol the link keeps, with its unit if that is known.
func (c *TypeConflict) Keeper(s *meet.Scope) (kept *TypeVariant, from *facts.Unit, err error) {
	var units []*facts.Unit
	if group := s.Group(c.Shared); group != nil && c.Variants[0].Units[0].HasCopies() &&
		c.Variants[1].Units[0].HasCopies() {
		winner, err := s.Winner(group, nil)
		if err != nil {
			return nil, nil, err
		}
		units = mapped(mapped(winner.Candidates, s.Copy), unitOf)
	} else if c.Shared != "" {
		for _, v := range c.Variants {
			units = append(units, filtered(v.Units,
				func(u *facts.Unit) bool { return u.Definition(c.Shared) != nil })...)
		}
	}
	for _, v := range c.Variants {
		if len(units) > 0 && len(filtered(units, v.isIn)) == len(units) {
			if kept = v; len(units) == 1 {
				from = units[0]
			}
		}
	}
	return kept, from, nil
}
