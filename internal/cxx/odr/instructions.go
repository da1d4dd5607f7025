package odr

import (
	"bytes"
	"slices"

	"linkonce/internal/arch/isa"
	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/link"
)

// InstructionConflict is a function of which some copies need an extension that others avoid.
// Its first variant is the copies that need it, and its second those that avoid it.
type InstructionConflict struct {
	Conflict
	Needs     isa.Set
	Certainty compare.Certainty // that the narrower copies did not just have no use for the extension
}

// Instructions finds the functions whose copies were compiled for different processors.
func Instructions(s *meet.Scope) Result[*InstructionConflict] {
	all := search(s.Pool, s.Functions, func(group *link.Group, n *Notes) *InstructionConflict {
		return compareInstructions(s, n, group)
	})
	all.Found = oncePerFunction(all.Found, func(c *InstructionConflict) (string, compare.Certainty) {
		return c.Name, c.Certainty
	})
	return all
}

func compareInstructions(s *meet.Scope, n *Notes, group *link.Group) *InstructionConflict {
	one := group.Copies[0]
	if !slices.ContainsFunc(group.Copies, func(c link.Copy) bool {
		return !bytes.Equal(c.File.Bytes(c.Symbol), one.File.Bytes(one.Symbol)) &&
			s.Copy(c).Extensions().Uses != s.Copy(one).Extensions().Uses
	}) {
		return nil
	}
	copies := withoutDefaults(s, n, s.Copies(group))
	uses := mapped(copies, func(c facts.Copy) isa.Set { return c.Extensions().Uses })
	wides := mapped(groupBy(copies, func(c facts.Copy) [2]any { return [2]any{c.Extensions(), c.Build()} }), first)
	c := &InstructionConflict{}
	var avoided []isa.Set // by each copy, with that certainty
	for extension := isa.AVX; extension <= isa.SVE; extension <<= 1 {
		having := filtered(wides, func(wide facts.Copy) bool { return wide.Extensions().Uses&extension != 0 })
		for i, narrow := range copies {
			if uses[i]&extension != 0 {
				continue
			}
			v := compare.Worst(mapped(having, func(wide facts.Copy) compare.Verdict {
				return compare.Extension(narrow, wide, extension)
			})...)
			if n.note(group.Name, v); v.Certainty > c.Certainty {
				c.Certainty, c.Needs, avoided = v.Certainty, 0, make([]isa.Set, len(copies))
			}
			if v.IsDifferent() && v.Certainty == c.Certainty {
				c.Needs |= extension
				avoided[i] |= extension
			}
		}
	}
	variants := make([][]facts.Copy, 2)
	for i := 0; i < len(copies) && c.Needs != 0; i++ {
		if uses[i]&c.Needs == c.Needs || uses[i]&c.Needs != 0 && avoided[i] == 0 {
			variants[0] = append(variants[0], copies[i])
		} else if avoided[i] != 0 {
			variants[1] = append(variants[1], copies[i])
		}
	}
	if len(variants[0]) == 0 && c.Needs != 0 { // each copy has an extension that another avoids
		c.Needs &= -c.Needs
		has := func(each facts.Copy) bool { return each.Extensions().Uses&c.Needs != 0 }
		variants[0], variants[1] = filtered(variants[1], has), slices.DeleteFunc(variants[1], has)
	}
	if len(variants[0]) == 0 || len(variants[1]) == 0 {
		return nil
	}
	c.Conflict = settle(s, n, group, variants, nil)
	return c
}
