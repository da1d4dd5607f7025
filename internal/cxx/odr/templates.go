package odr

import (
	"cmp"
	"maps"
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxxname"
)

// compareTemplates finds the class templates that units have in two versions, although no instance is described in
// both. Clang describes an instance only beside its constructor, so a client has just those that it makes itself.
func (s *typeSearch) compareTemplates() {
	for _, versions := range s.templateVersions() {
		s.eachPair(len(versions), func(i int) *facts.Unit { return versions[i].Units[0] }, func(i, j int) {
			a, b := versions[i], versions[j]
			if slices.ContainsFunc(a.Units, b.isIn) { // a macro has made two specializations
				return
			}
			if s.decode([]*TypeVariant{a, b}); a.Layout == nil || b.Layout == nil {
				return
			}
			d := compare.Instances(a.Layout, b.Layout, a.Site().text(s.Texts), b.Site().text(s.Texts))
			if s.note(a.Stem, d.Verdict, a.Units[0], b.Units[0]); d.IsDifferent() {
				c := &TypeConflict{Variants: []*TypeVariant{a.asTemplate(), b.asTemplate()}, LayoutVerdict: d}
				if c.Shared = s.sharedMember(a, b); c.Shared == "" {
					c.Verdict = c.Lowered(compare.Possible, nil)
				}
				s.pairs[a.Key] = append(s.pairs[a.Key], c)
			}
		})
	}
}

// templateVersions returns one instance for each list of fields that a template has in one place, where it has several.
func (s *typeSearch) templateVersions() [][]*TypeVariant {
	disputed := disputedBy(s.Compared(), ownTypes,
		func(t facts.TypeRef) (uint32, uint32) { return t.Pattern.Place, t.Pattern.Fields })
	versions := map[facts.Pattern]*TypeVariant{}
	for i := 0; i < len(s.Compared()) && len(disputed) > 0; i++ {
		for _, t := range s.Units[i].Debug().Types {
			if !disputed[t.Pattern.Place] {
				continue
			}
			if s.isJudged(t) {
				delete(disputed, t.Pattern.Place)
			}
			v := cmp.Or(versions[t.Pattern], &TypeVariant{ref: t})
			if versions[t.Pattern] = v; t.Key < v.ref.Key {
				v.ref = t
			}
			v.add(s.Units[i])
		}
	}
	open := filtered(slices.Collect(maps.Values(versions)),
		func(v *TypeVariant) bool { return disputed[v.ref.Pattern.Place] })
	slices.SortFunc(open, func(a, b *TypeVariant) int {
		return cmp.Or(cmp.Compare(a.ref.Key, b.ref.Key), cmp.Compare(a.ref.Layout, b.ref.Layout))
	})
	return groupBy(open, func(v *TypeVariant) uint32 { return v.ref.Pattern.Place })
}

// isJudged reports whether the layouts of one instance have had their say on its template.
func (s *typeSearch) isJudged(t facts.TypeRef) bool {
	return len(s.pairs[t.Key]) > 0 || slices.ContainsFunc(s.variants[t.Key],
		func(v *TypeVariant) bool { return v.ref.Pattern.Fields != t.Pattern.Fields })
}

// asTemplate returns the variant under the name of its template.
func (v *TypeVariant) asTemplate() *TypeVariant {
	renamed, layout := *v, *v.Layout
	renamed.Layout, layout.Text = &layout, v.Stem
	renamed.noteAttached(v.Mangled)
	return &renamed
}

// sharedMember returns a member of any instance of the template through which units of its two versions meet, or "".
func (s *typeSearch) sharedMember(a, b *TypeVariant) (shared string) {
	members := func(v *TypeVariant) map[string][]*facts.Unit {
		found := map[string][]*facts.Unit{}
		for _, u := range v.Units {
			for name := range u.Names() {
				if cxxname.MayMention(name, v.Identifier()) &&
					cxxname.Parse(name).Qualified() == v.Stem+"::"+cxxname.Parse(name).Last() {
					found[name] = append(found[name], u)
				}
			}
		}
		return found
	}
	meets := func(from, to *facts.Unit, name string) bool {
		return to.Definition(name) != nil && s.Reaches(from, to, name)
	}
	theirs := members(b)
	for name, ours := range members(a) {
		for _, u := range ours {
			if compareShared(name, shared) < 0 && slices.ContainsFunc(theirs[name],
				func(other *facts.Unit) bool { return meets(u, other, name) || meets(other, u, name) }) {
				shared = name
			}
		}
	}
	return shared
}
