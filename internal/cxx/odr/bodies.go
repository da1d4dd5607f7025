package odr

import (
	"cmp"
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
)

// BodyConflict is a function that is written in one place, and yet was compiled to do different things.
type BodyConflict struct {
	Conflict // the first two variants are the sides of the verdict
	compare.BodyVerdict
	Others []string // the functions that differ in the same way
}

// Identity names the cause of the conflict, which is the same with and without the source.
func (c *BodyConflict) Identity() string { return cmp.Or(c.Cause, c.Name) }

// suspect is a function whose copies do not all have the same bytes.
type suspect struct {
	group    *link.Group
	variants [][]facts.Copy
	digests  []uint64
	outlines []*facts.Outline // of each variant, unless its code alone settles every pair
}

// Bodies finds the functions that a macro, an overload or a specialization changed without moving them.
func Bodies(s *meet.Scope) Result[*BodyConflict] {
	with := compare.Context{Texts: s.Texts, Callee: func(from *facts.Unit, name string) *facts.Body {
		definer := s.Definer(from, name)
		if definer == nil || definer.Definition(name) == nil {
			return nil
		}
		body, _ := facts.Copy{Unit: definer, Symbol: definer.Definition(name)}.Body(nil) // nil if it is damaged
		return body
	}}
	suspects := search(s.Pool, s.Functions, func(group *link.Group, n *Notes) *suspect {
		return suspectOf(s, n, group, with)
	})
	var spots []facts.Spot
	for _, each := range suspects.Found {
		for _, variant := range each.variants {
			spots = append(spots, variant[0].Described().Spot)
		}
	}
	outlines, errs := facts.Outlines.Read(s.Pool, spots, nil)
	for _, each := range suspects.Found {
		each.outlines, outlines = outlines[:len(each.variants)], outlines[len(each.variants):]
	}
	all := search(s.Pool, suspects.Found, func(each *suspect, n *Notes) *BodyConflict { return each.judge(s, n, with) })
	all.add(suspects.Notes)
	all.failed(errs...)
	all.Found = oncePerFunction(all.Found, func(c *BodyConflict) (string, compare.Certainty) {
		return c.Name, c.Certainty
	})
	return all
}

// suspectOf returns nil for a function whose code gives no reason to read more of its debug information.
func suspectOf(s *meet.Scope, n *Notes, group *link.Group, with compare.Context) *suspect {
	digestOf := func(c facts.Copy) uint64 {
		digest, err := c.Original().Digest()
		n.failed(err)
		return digest
	}
	var one uint64
	if cxxname.KindOf(group.Name) > cxxname.Entity || !slices.ContainsFunc(group.Copies, func(linked link.Copy) bool {
		c := s.Copy(linked)
		if c.Described() == nil {
			return false
		}
		one = cmp.Or(one, digestOf(c))
		return digestOf(c) != one
	}) {
		return nil
	}
	copies := filtered(withoutDefaults(s, n, s.Copies(group)), func(c facts.Copy) bool {
		return c.Described() != nil && c.Original().Described() != nil && !c.IsFolded()
	})
	each := &suspect{group: group, variants: groupBy(copies, func(c facts.Copy) [3]uint64 {
		return [3]uint64{digestOf(c), c.Original().Build(), uint64(c.Described().Line)}
	})}
	each.digests = mapped(each.variants, func(variant []facts.Copy) uint64 { return digestOf(variant[0]) })
	var notes Notes
	sides, unsettled := each.sides(n), false
	notes.eachPair(len(sides), func(i int) *facts.Unit { return sides[i].Unit }, func(i, j int) {
		if !unsettled && each.mayDiffer(sides, i, j) {
			d, settled := compare.Quickly(sides[i], sides[j], with)
			notes.note(group.Name, d.Verdict)
			unsettled = !settled || d.IsDifferent()
		}
	})
	if unsettled {
		return each
	}
	n.add(notes)
	return nil
}

// sides decodes one copy of each variant. It returns none if one is damaged.
func (each *suspect) sides(n *Notes) []compare.Side {
	sides := make([]compare.Side, len(each.variants))
	for i, variant := range each.variants {
		var outline *facts.Outline
		if each.outlines != nil {
			outline = each.outlines[i]
		}
		body, err := variant[0].Original().Body(outline)
		if n.failed(err) {
			return nil
		}
		sides[i] = compare.Side{Body: body, Holders: mapped(variant,
			func(c facts.Copy) *facts.Unit { return c.Original().Unit })}
	}
	return sides
}

// mayDiffer leaves copies from two places to Definitions.
func (each *suspect) mayDiffer(sides []compare.Side, i, j int) bool {
	return each.digests[i] != each.digests[j] && compare.OnOneLine(sides[i].Written, sides[j].Written)
}

func (each *suspect) judge(s *meet.Scope, n *Notes, with compare.Context) *BodyConflict {
	sides := each.sides(n)
	if sides == nil {
		return nil
	}
	found := surest(n, each.group.Name, each.variants, func(i, j int) (d compare.BodyVerdict) {
		switch {
		case !each.mayDiffer(sides, i, j):
		case len(sides[i].Rows) == 0 || len(sides[j].Rows) == 0:
			d.Verdict = compare.Unsettled("debug information without the lines of some functions; compile with -g2")
		default:
			d = compare.Bodies(sides[i], sides[j], with)
		}
		return d
	})
	if found.sets == nil {
		return nil
	}
	return &BodyConflict{Conflict: settle(s, n, each.group, found.copies(each.variants), nil),
		BodyVerdict: found.verdict}
}

// ByCause folds each conflict into the first that has its cause.
func ByCause(conflicts []*BodyConflict) []*BodyConflict {
	return mapped(groupBy(conflicts, (*BodyConflict).Identity), func(ofOneCause []*BodyConflict) *BodyConflict {
		lead := *ofOneCause[0]
		lead.Others = mapped(ofOneCause[1:], func(c *BodyConflict) string { return c.Name })
		return &lead
	})
}

// Faults are the other conflicts of a scope, of which two bodies can be a mere consequence.
type Faults struct {
	Types       []*TypeConflict
	Tables      []*TableConflict
	Variables   []*DataConflict
	Definitions []*DefinitionConflict
}

// Explain reports whether mending one of the faults would probably mend a function too.
func (f Faults) Explain(c *BodyConflict) bool {
	if slices.ContainsFunc(f.Definitions, func(d *DefinitionConflict) bool {
		isMember := c.Class != "" && slices.Contains(cxxname.Parse(d.Name).Scopes, c.Class)
		return d.Certainty > compare.Possible && (d.Name == c.Name || isMember || slices.Contains(c.Names, d.Name))
	}) {
		return true
	}
	a, b := c.Variants[0][0].Unit, c.Variants[1][0].Unit
	involves := func(classes ...string) bool {
		return !slices.ContainsFunc(c.Names, func(name string) bool { return cxxname.Parse(name).IsUsers() }) ||
			slices.ContainsFunc(append([]string{c.Name}, c.Names...), func(name string) bool {
				return slices.ContainsFunc(cxxname.Parse(name).Signature().Mentions, func(m cxxname.Mention) bool {
					return slices.Contains(classes, m.Identifier)
				})
			})
	}
	return slices.ContainsFunc(f.Types, func(t *TypeConflict) bool {
		separates := slices.ContainsFunc(t.Variants, func(v *TypeVariant) bool { return v.isIn(a) != v.isIn(b) })
		return separates && involves(t.identifiers...)
	}) || slices.ContainsFunc(f.Tables, func(t *TableConflict) bool {
		return t.separates(a, b) && involves(cxxname.Parse(t.Name).Last())
	}) || slices.ContainsFunc(f.Variables, func(v *DataConflict) bool {
		return v.separates(a, b) && len(c.Names) == 0
	})
}
