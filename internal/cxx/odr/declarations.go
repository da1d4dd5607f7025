package odr

import (
	"cmp"
	"slices"

	"linkonce/internal/arch/target"
	"linkonce/internal/arch/track"
	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/cxxname"
	"linkonce/internal/object"
)

// DeclarationConflict is a function or variable that some units use as another type than it is defined with.
type DeclarationConflict struct {
	Definition facts.Copy
	Users      []*facts.Unit
	Defined    *facts.Signature // nil without debug information
	Declared   *facts.Signature // nil where only the code of the first user shows it
	Site       *track.Site      // in that code
	CallsData  bool             // the users call what is a variable
	compare.Verdict
}

// external is what one unit's debug information says of a name.
type external struct {
	*facts.External
	unit      *facts.Unit
	signature *facts.Signature
}

// Declarations finds the names that a unit declares, or uses, as another type than their definition has.
func Declarations(s *meet.Scope) (all Result[*DeclarationConflict]) {
	disputed := disputedExternals(s)
	decodeSignatures(s, &all.Notes, slices.Concat(disputed...))
	for _, ofOneName := range disputed {
		ofOneName = filtered(ofOneName, func(e *external) bool { return e.signature != nil })
		for _, definition := range effective(s, ofOneName) {
			all.Found = append(all.Found, compareDeclarations(s, &all.Notes, definition, ofOneName)...)
		}
	}
	all.Found = slices.Concat(callsOfVariables(s, &all.Notes), all.Found,
		compareUndescribed(s, &all.Notes), compareResultModes(s, &all.Notes),
		compareWithPrebuilt(s, &all.Notes), compareCalls(s, &all.Notes))
	for _, c := range all.Found {
		weighUse(&all.Notes, c)
		all.note(c.Definition.Symbol.Name, c.Verdict)
	}
	all.Found = onePerName(all.Found)
	return all
}

// disputedExternals returns all that is said of each name that is defined and declared, and has more than one hash.
func disputedExternals(s *meet.Scope) [][]*external {
	defined, disputed := map[uint64]uint64{}, map[uint64]bool{}
	for _, role := range []facts.ExternalRole{facts.Defines, facts.Declares} {
		eachExternal(s, func(_ *facts.Unit, e *facts.External) {
			if hash, known := defined[e.Name]; e.Role&role != 0 && known && hash != e.Type {
				disputed[e.Name] = true
			} else if e.Role&role == facts.Defines {
				defined[e.Name] = e.Type
			}
		})
	}
	var all []*external
	if len(disputed) > 0 {
		eachExternal(s, func(u *facts.Unit, e *facts.External) {
			if disputed[e.Name] {
				all = append(all, &external{External: e, unit: u})
			}
		})
	}
	return filtered(groupBy(all, func(e *external) uint64 { return e.Name }), func(ofOneName []*external) bool {
		return slices.ContainsFunc(ofOneName, func(e *external) bool { return e.Role&facts.Declares != 0 })
	})
}

func eachExternal(s *meet.Scope, visit func(*facts.Unit, *facts.External)) {
	for _, u := range s.Compared() {
		for i := range u.Debug().Externals {
			visit(u, &u.Debug().Externals[i])
		}
	}
}

// decodeSignatures decodes one of those that are alike.
func decodeSignatures(s *meet.Scope, n *Notes, externals []*external) {
	kinds := groupBy(externals, func(e *external) [3]uint64 { return [3]uint64{e.Name, e.Type, uint64(e.Role)} })
	spots := mapped(kinds, func(alike []*external) facts.Spot { return alike[0].Spot })
	signatures, errs := facts.Signatures.Read(s.Pool, spots, s.Texts.Nesting)
	n.failed(errs...)
	for i, alike := range kinds {
		for _, e := range alike {
			e.signature = signatures[i]
		}
	}
}

// effective returns the definitions that other units can reach. A linker prefers an ordinary one to those that are
// weak.
func effective(s *meet.Scope, ofOneName []*external) []*external {
	definitions := filtered(ofOneName, func(e *external) bool {
		return e.Role&facts.Defines != 0 && e.unit.Definition(e.signature.Symbol) != nil
	})
	if len(definitions) == 0 || !s.OneProgram {
		return definitions
	}
	name := definitions[0].signature.Symbol
	if group := s.Group(name); group != nil && slices.ContainsFunc(s.Copies(group), facts.Copy.IsStrong) {
		definitions = filtered(definitions, func(e *external) bool { return !e.unit.Definition(name).LinkOnce() })
	}
	return mapped(groupBy(definitions, func(e *external) uint64 { return e.Type }), first)
}

func compareDeclarations(
	s *meet.Scope, n *Notes, definition *external, ofOneName []*external,
) (found []*DeclarationConflict) {
	name := definition.signature.Symbol
	for _, e := range ofOneName {
		if e.Role&facts.Declares == 0 || e.Type == definition.Type || !e.unit.Imports(name) ||
			!s.Reaches(e.unit, definition.unit, name) {
			continue
		}
		verdict := compare.Signatures(e.signature, definition.signature, target.Of(e.unit.File))
		if !verdict.IsDifferent() {
			n.note(name, verdict, e.unit)
			continue
		}
		found = append(found, &DeclarationConflict{
			Definition: facts.Copy{Unit: definition.unit, Symbol: definition.unit.Definition(name)},
			Users:      []*facts.Unit{e.unit}, Defined: definition.signature, Declared: e.signature, Verdict: verdict,
		})
	}
	return found
}

// weighUse lowers a conflict of a name whose address is all that an object takes: references that only pull a member
// from an archive, and tables of functions of many types, often declare them without parameters.
func weighUse(n *Notes, c *DeclarationConflict) {
	declared, user := c.Declared, c.Users[0]
	if declared == nil || user.File.Kind != object.Relocatable || cxxname.IsMangled(declared.Symbol) {
		return
	}
	isToken := c.Defined != nil && c.Defined.IsFunction || declared.Type.Kind == facts.Byte && !declared.Type.IsArray
	if !declared.IsFunction && !isToken {
		return
	}
	uses, err := user.ImportUses()
	if use := uses[declared.Symbol]; n.failed(err) ||
		use != nil && (use.Call.Function != nil || use.Widest.Function != nil) {
		return
	}
	if c.Verdict = c.Lowered(compare.Likely, excuse.AddressOnly); len(declared.Parameters) == 0 {
		c.Verdict = c.Lowered(compare.Possible, excuse.AddressOnly)
	}
}

// onePerName keeps the worst conflict of each name, with the users of all that are as bad.
func onePerName(all []*DeclarationConflict) []*DeclarationConflict {
	nameOf := func(c *DeclarationConflict) string { return c.Definition.Symbol.Name }
	slices.SortStableFunc(all, func(a, b *DeclarationConflict) int {
		return cmp.Or(cmp.Compare(nameOf(a), nameOf(b)), cmp.Compare(b.Certainty, a.Certainty))
	})
	return mapped(groupBy(all, nameOf), func(ofOneName []*DeclarationConflict) *DeclarationConflict {
		worst := ofOneName[0]
		for _, c := range ofOneName[1:] {
			if c.Certainty == worst.Certainty && !slices.Contains(worst.Users, c.Users[0]) {
				worst.Users = append(worst.Users, c.Users[0])
			}
		}
		return worst
	})
}
