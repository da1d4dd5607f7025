package odr

import (
	"slices"

	"linkonce/internal/arch/target"
	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/dwarf/die"
	"linkonce/internal/object"
)

// Clang describes no variable that a unit only declares, and functions only where it optimizes. A prebuilt library
// describes nothing. What is left to compare is the size of a symbol, and what the user's code does with it.

// offer is a C variable that a unit defines.
type offer struct {
	facts.Copy
	said *facts.External // nil without debug information
}

// offers returns the C variables, by the hash of the name.
func offers(s *meet.Scope) map[uint64][]offer {
	all := map[uint64][]offer{}
	for _, u := range s.Compared() {
		for _, symbol := range u.Symbols().Variables {
			key := facts.NameKey(symbol.Name)
			// A linker keeps an ordinary definition, or else the largest of the common symbols.
			if known := all[key]; known == nil || !s.OneProgram {
				all[key] = append(known, offer{Copy: facts.Copy{Unit: u, Symbol: symbol}})
			} else if kept := known[0].Symbol; kept.LinkOnce() && (!symbol.LinkOnce() || symbol.Size > kept.Size) {
				known[0].Copy = facts.Copy{Unit: u, Symbol: symbol}
			}
		}
	}
	eachExternal(s, func(u *facts.Unit, e *facts.External) {
		known := all[e.Name]
		i := slices.IndexFunc(known, func(o offer) bool { return o.Unit == u })
		if i >= 0 && e.Role == facts.Defines && !e.IsFunction {
			known[i].said = e
		}
	})
	return all
}

// hidesPrototypes reports whether an object is unoptimized C from Clang.
func hidesPrototypes(u *facts.Unit) bool {
	return u.Debug().Language == die.C && u.File.Kind == object.Relocatable && u.Debug().Compiler.IsClang() &&
		u.IsUnoptimized()
}

func compareUndescribed(s *meet.Scope, n *Notes) []*DeclarationConflict {
	offered := offers(s)
	if len(offered) == 0 {
		return nil
	}
	return searchAll(s.Pool, n, s.Units, func(u *facts.Unit, n *Notes) []*DeclarationConflict {
		return compareUses(s, n, u, offered)
	})
}

func compareUses(s *meet.Scope, n *Notes, user *facts.Unit, offered map[uint64][]offer) (found []*DeclarationConflict) {
	add := func(o offer, declared *facts.External, c *DeclarationConflict) {
		if c.IsDifferent() && s.Reaches(user, o.Unit, o.Symbol.Name) {
			c.Definition, c.Users = o.Copy, []*facts.Unit{user}
			c.Declared, c.Defined = signatureOf(s, declared), signatureOf(s, o.said)
			found = append(found, c)
		}
	}
	if len(user.Symbols().Imports) == 0 {
		return nil
	}
	declared := map[uint64]*facts.External{}
	for i, e := range user.Debug().Externals {
		declared[e.Name] = &user.Debug().Externals[i]
	}
	needsCode := false
	for _, key := range user.Symbols().Imports {
		for _, o := range offered[key] {
			if e := declared[key]; e == nil {
				needsCode = needsCode || codeCanShow(user, o)
			} else if o.said == nil && e.Role == facts.Declares {
				add(o, e, &DeclarationConflict{Verdict: compare.WithSymbol(e, o.Copy)})
			}
		}
	}
	if !needsCode {
		return found
	}
	if target.Of(user.File).Code == nil {
		n.blind(target.NoDecoder, user)
		return found
	}
	uses, err := user.ImportUses()
	n.failed(err)
	for name, use := range uses {
		for _, o := range offered[facts.NameKey(name)] {
			if declared[facts.NameKey(name)] == nil && codeCanShow(user, o) {
				verdict, site := compare.WithCode(user, use, o.Copy, o.said)
				add(o, nil, &DeclarationConflict{Verdict: verdict, Site: &site})
			}
		}
	}
	return found
}

// codeCanShow reports whether it is worth decoding an object for its uses of a name.
func codeCanShow(user *facts.Unit, o offer) bool {
	const word = 8
	switch said := o.said; {
	case user.File.Kind != object.Relocatable:
		return false
	case o.IsThreadLocal():
		return false
	case said != nil:
		return said.Size > 0 && (said.Size < word || said.Kind != facts.Record && said.Kind != facts.Pointer)
	}
	return o.File.Extent(o.Symbol) < word
}

// signatureOf decodes an external, or returns nil. The first pass has reported any damage.
func signatureOf(s *meet.Scope, e *facts.External) *facts.Signature {
	if e == nil {
		return nil
	}
	signatures, _ := facts.Signatures.Read(s.Pool, []facts.Spot{e.Spot}, s.Texts.Nesting)
	return signatures[0]
}
