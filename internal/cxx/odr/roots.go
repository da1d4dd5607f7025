package odr

import (
	"cmp"
	"maps"
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/facts"
)

// roots returns the conflicts that no other explains, in order of name and with one for each template.
func roots(conflicts map[uint64]*TypeConflict) (found []*TypeConflict) {
	ordered := slices.SortedFunc(maps.Values(conflicts), func(a, b *TypeConflict) int {
		x, y := a.Variants[0], b.Variants[0]
		return cmp.Or(cmp.Compare(a.Identity(), b.Identity()), cmp.Compare(x.Text, y.Text), cmp.Compare(x.Key, y.Key))
	})
	t := tracer{conflicts, map[*TypeConflict]*TypeConflict{}, map[*facts.Type]*TypeConflict{}}
	byTemplate := map[string]*TypeConflict{}
	for _, c := range ordered {
		if t.rootOf(c) != c {
			continue
		}
		if lead := byTemplate[c.Identity()]; lead != nil {
			lead.Instances = append(lead.Instances, c.Variants[0].Text)
			lead.adopt(c)
		} else {
			byTemplate[c.Identity()] = c
			c.identifiers = append(c.identifiers, c.Variants[0].Identifier())
			found = append(found, c)
		}
	}
	for _, c := range ordered {
		if root := byTemplate[t.rootOf(c).Identity()]; root.Identity() != c.Identity() {
			root.Holders = append(root.Holders, c.Variants[0].Text)
			root.identifiers = append(root.identifiers, c.Variants[0].Identifier())
			root.adopt(c)
		}
	}
	return found
}

// adopt takes over the shared symbol of a conflict that this one explains, if that shows more.
func (c *TypeConflict) adopt(other *TypeConflict) {
	if other.Shared != "" && (c.Shared == "" || other.Certainty > c.Certainty) {
		c.Shared, c.Verdict = other.Shared, other.Verdict
	}
}

// tracer traces a conflict to that of a type that it holds.
type tracer struct {
	conflicts map[uint64]*TypeConflict
	roots     map[*TypeConflict]*TypeConflict
	within    map[*facts.Type]*TypeConflict
}

// rootOf returns nil for a conflict that is being traced, as in a class whose base names it as an argument.
func (t tracer) rootOf(c *TypeConflict) *TypeConflict {
	root, visited := t.roots[c]
	if visited {
		return root
	}
	t.roots[c] = nil
	variants := slices.Clone(c.Variants[:2])
	slices.SortFunc(variants, func(a, b *TypeVariant) int { return cmp.Compare(a.ref.Layout, b.ref.Layout) })
	for _, v := range variants {
		// A template may size a buffer by its argument.
		if sized := c.Left != nil && c.Right != nil && c.Left.Name == c.Right.Name; c.Fault != compare.InMembers ||
			sized {
			root = cmp.Or(root, t.rootAmong(nil, v.Arguments))
		}
		if c.Fault != compare.InMembers {
			root = cmp.Or(root, t.rootAmong(v.Members, nil))
		}
	}
	t.roots[c] = cmp.Or(root, c)
	return t.roots[c]
}

func (t tracer) rootAmong(members []facts.Member, arguments []facts.Argument) (root *TypeConflict) {
	for _, m := range facts.Stored(members) {
		root = cmp.Or(root, t.rootWithin(m.Type))
	}
	for _, argument := range arguments {
		root = cmp.Or(root, t.rootWithin(argument.Type))
	}
	return root
}

func (t tracer) rootWithin(of *facts.Type) *TypeConflict {
	if c := t.conflicts[of.Key]; c != nil {
		return t.rootOf(c)
	}
	root, done := t.within[of]
	if !done {
		t.within[of] = nil
		root = t.rootAmong(of.Members, of.Arguments)
		t.within[of] = root
	}
	return root
}
