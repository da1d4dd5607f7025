package odr

import (
	"maps"
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/object"
)

// DefinitionConflict is a function whose copies were compiled from different definitions.
// A variant's copy is undefined where its unit has only inlined the function.
type DefinitionConflict struct {
	Conflict
	compare.Verdict
	Specialized bool // the first variant is a specialization, which the units of the second have not seen
}

// IsInlined reports whether one of the two sides has no copy of its own.
func (c *DefinitionConflict) IsInlined() bool {
	return !hasCode(c.Variants[0][0]) || !hasCode(c.Variants[1][0])
}

func hasCode(c facts.Copy) bool { return c.Symbol.Defined() }

// Definitions finds the functions that are defined in more than one place.
func Definitions(s *meet.Scope) Result[*DefinitionConflict] {
	all := search(s.Pool, s.Functions, func(group *link.Group, n *Notes) *DefinitionConflict {
		return compareDefinitions(s, n, s.Copies(group))
	})
	inlined := search(s.Pool, disputedInlined(s, &all.Notes), func(copies []facts.Copy, n *Notes) *DefinitionConflict {
		return compareDefinitions(s, n, copies)
	})
	all.add(inlined.Notes)
	all.Found = oncePerFunction(slices.Concat(inlined.Found, all.Found, specializations(s, &all.Notes)),
		func(c *DefinitionConflict) (string, compare.Certainty) { return c.Name, c.Certainty })
	return all
}

func compareDefinitions(s *meet.Scope, n *Notes, copies []facts.Copy) *DefinitionConflict {
	name := copies[0].Symbol.Name
	var one *facts.Definition
	if !slices.ContainsFunc(copies, func(c facts.Copy) bool {
		d := c.Written()
		if one == nil {
			one = d
		}
		return d != nil && !compare.SamePlace(d, one)
	}) || compare.IsGenerated(name) {
		return nil
	}
	type key struct {
		path, md5     string
		line          int32
		digest, build uint64
	}
	coded := filtered(copies, hasCode)
	copies = append(withoutDefaults(s, n, coded), slices.DeleteFunc(copies, hasCode)...)
	variants := groupBy(filtered(copies, func(c facts.Copy) bool { return c.Written() != nil }),
		func(c facts.Copy) key {
			d := c.Written()
			digest, err := c.Digest()
			n.failed(err)
			return key{d.Source.Path, d.Source.MD5, d.Line, digest, c.Build()}
		})
	written := mapped(variants, func(v []facts.Copy) compare.Place {
		return compare.PlaceOf(name, v[0].Written(), s.Texts)
	})
	code, proven := map[[4]uint64]compare.Verdict{}, false
	found := surest(n, name, variants, func(i, j int) compare.Verdict {
		a, b := variants[i][0], variants[j][0]
		places := written[i].Against(written[j])
		if proven && places.IsDifferent() && hasCode(a) && hasCode(b) { // it only sorts the rest into sets
			return places
		}
		v := judgeDefinitions(s, a, b, places, func() compare.Verdict {
			ours, _ := a.Digest() // damage is noted above
			theirs, _ := b.Digest()
			pair := [4]uint64{ours, a.Build(), theirs, b.Build()}
			if _, known := code[pair]; !known {
				code[pair] = rivalBodies(n, a, b).Verdict
			}
			return code[pair]
		})
		proven = proven || v.Certainty == compare.Proven
		return v
	})
	if found.sets == nil {
		return nil
	}
	merged := &link.Group{Name: name, Copies: mapped(coded, facts.Copy.Linked)}
	return &DefinitionConflict{Conflict: settle(s, n, merged, found.copies(variants), nil), Verdict: found.verdict}
}

// judgeDefinitions weighs where two functions are written together with what their code shows.
func judgeDefinitions(
	s *meet.Scope, a, b facts.Copy, places compare.Verdict, bodies func() compare.Verdict,
) compare.Verdict {
	if places.Outcome == compare.Same {
		return places
	}
	if !hasCode(a) || !hasCode(b) {
		if places.Certainty == compare.Likely && (!a.HasCopies() || !b.HasCopies()) {
			return compare.Unsettled("functions that are written in two places; scan their sources or objects too")
		}
		return places.Lowered(compare.Likely, nil)
	}
	code := bodies()
	// Unoptimized, one compiler makes the same code of the same meaning.
	proven := code.Certainty == compare.Proven ||
		code.Certainty == compare.Likely && !a.IsOptimized() && !b.IsOptimized()
	byMacro := func() bool {
		text, line := s.Texts.Text(a.File, a.Written().Source), int(a.Written().Line)
		return text.IsPasted(line, cxxname.Parse(a.Symbol.Name).Last()) && !text.OpensBlock(line)
	}
	switch {
	case places.Outcome == compare.Unknown && code.Outcome == compare.Same:
		return compare.Excused(excuse.OneHeader)
	case places.Excuse == excuse.Pasted && (!proven || byMacro()):
		return places
	case proven:
		return compare.Differs(compare.Proven, "")
	case code.Outcome != compare.Same:
		return places
	case code.Excuse == excuse.OtherRegisters && places.Certainty == compare.Proven:
		return places.Lowered(compare.Likely, code.Excuse)
	}
	return places.Lowered(compare.Possible, excuse.AlikeSoFar)
}

// rivalBodies compares two functions that are not known to come from one line.
func rivalBodies(n *Notes, a, b facts.Copy) compare.BodyVerdict {
	ours, errA := a.Body(nil)
	theirs, errB := b.Body(nil)
	if n.failed(errA, errB) {
		return compare.BodyVerdict{}
	}
	return compare.Bodies(compare.Side{Body: ours}, compare.Side{Body: theirs}, compare.Context{})
}

// disputedInlined returns the copies of each function that was inlined from one place, and is defined in another too.
func disputedInlined(s *meet.Scope, n *Notes) (disputed [][]facts.Copy) {
	inlined := map[uint64]*facts.Definition{}
	for i := 0; i < len(s.Compared()) && s.OneProgram; i++ {
		maps.Insert(inlined, s.Units[i].Debug().AllInlined)
	}
	if len(inlined) == 0 {
		return nil
	}
	spots := make([][]facts.Spot, len(s.Units))
	s.Pool.Each(len(s.Units), func(_, i int) {
		consider := func(key uint64, d *facts.Definition) bool {
			if other := inlined[key]; d != nil && !compare.SamePlace(d, other) && !compare.BothSystem(d, other) {
				spots[i] = append(spots[i], d.Spot)
			}
			return true
		}
		u := s.Units[i]
		u.Debug().AllInlined(consider)
		for j := 0; j < len(u.File.Symbols) && u.Debug().HasLines && u.HasCopies(); j++ {
			symbol := &u.File.Symbols[j]
			if symbol.Binding != object.Local && u.File.IsCode(symbol) && inlined[facts.NameKey(symbol.Name)] != nil {
				consider(facts.NameKey(symbol.Name), facts.Copy{Unit: u, Symbol: symbol}.Written())
			}
		}
	})
	outlines, errs := facts.Outlines.Read(s.Pool, slices.Concat(spots...), nil)
	n.failed(errs...)
	names := map[string]bool{}
	for _, outline := range filtered(outlines, func(o *facts.Outline) bool { return o != nil }) {
		names[outline.Name] = true
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		copies := mapped(s.Units, func(u *facts.Unit) facts.Copy { return copyOrInlined(u, name) })
		if copies = filtered(copies, func(c facts.Copy) bool { return c.Symbol != nil }); len(copies) > 1 {
			disputed = append(disputed, copies)
		}
	}
	return disputed
}

// copyOrInlined returns a unit's copy of a function. It is undefined where the unit has only inlined it, and has no
// Symbol where the unit has neither.
func copyOrInlined(u *facts.Unit, name string) facts.Copy {
	c := facts.Copy{Unit: u}
	if u.HasCopies() {
		for c.Symbol = range u.File.Named(name) { // an image need not export it
			return c
		}
	}
	if u.Debug().Inlined(name) != nil {
		c.Symbol = &object.Symbol{Name: name, Section: object.Undefined}
	}
	return c
}
