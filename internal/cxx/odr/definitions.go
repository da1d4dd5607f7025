package odr

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/cxx/cxxinfo"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/symname"
	"linkonce/internal/work"
)

// Likeness says how two definitions of a function compare.
type Likeness uint8

// The likenesses, from harmless to harmful.
const (
	Alike       Likeness = iota
	Uncompared           // their text differs or is gone, and one of them was inlined wherever it is called
	CodeDiffers          // each has a copy, and those differ
)

// DefinitionConflict is a function whose copies were compiled from different definitions.
// A variant's copy is undefined where its object has only inlined the function.
type DefinitionConflict struct {
	Conflict
	Likeness Likeness
}

// written is a copy with the place of its definition.
type written struct {
	link.Copy
	*cxxinfo.Definition
}

// Definitions finds the functions that are defined in more than one place.
func (p *Peers) Definitions() ([]*DefinitionConflict, []error) {
	inlined, errs := p.disputedInlined()
	found, more := work.Search(p.pool, slices.Concat(inlined, p.functions), p.compareDefinitions)
	slices.SortStableFunc(found, func(a, b *DefinitionConflict) int { return cmp.Compare(b.Likeness, a.Likeness) })
	return oncePerFunction(found), append(errs, more...)
}

// oncePerFunction keeps the first conflict of each function. A constructor or destructor has several symbols.
func oncePerFunction[T interface{ function() string }](conflicts []T) []T {
	seen := map[string]bool{}
	return slices.DeleteFunc(conflicts, func(c T) bool {
		repeated := seen[c.function()]
		seen[c.function()] = true
		return repeated
	})
}

func (c Conflict) function() string { return symname.Readable(c.Name) }

func (p *Peers) definitionOf(c link.Copy) *cxxinfo.Definition {
	debug := p.Debug(c.File)
	if c.File.IsCode(c.Symbol) {
		if d := debug.DefinitionAt(c.Symbol.Addr); d != nil && (len(debug.Absorbed) == 0 || !isFolded(c)) {
			return d
		}
	}
	return debug.AbsorbedAs(cxxinfo.NameKey(c.Symbol.Name))
}

// onePlace is the quick test that nearly all functions pass.
func (p *Peers) onePlace(copies []link.Copy) bool {
	var first *cxxinfo.Definition
	for _, c := range copies {
		d := p.definitionOf(c)
		if first = cmp.Or(first, d); d != nil && !samePlace(d, first) {
			return false
		}
	}
	return true
}

func samePlace(a, b *cxxinfo.Definition) bool {
	if a.Source.MD5 != "" && b.Source.MD5 != "" {
		return a.Line == b.Line && a.Source.MD5 == b.Source.MD5
	}
	return a.Line == b.Line && a.Source.Path == b.Source.Path
}

func hasCode(c link.Copy) bool { return c.Symbol.Defined() }

func (p *Peers) compareDefinitions(group *link.Group) (*DefinitionConflict, error) {
	if p.onePlace(group.Copies) || isGenerated(group.Name) {
		return nil, nil
	}
	merged := &link.Group{Name: group.Name, Copies: filtered(group.Copies, hasCode)}
	var copies []written
	for _, c := range append(p.withoutDefaults(merged.Copies),
		slices.DeleteFunc(slices.Clone(group.Copies), hasCode)...) {
		if d := p.definitionOf(c); d != nil {
			copies = append(copies, written{c, d})
		}
	}
	var err error
	sameCode := func(a, b written) bool {
		if !hasCode(a.Copy) || !hasCode(b.Copy) {
			return true
		}
		same, failure := p.sameCode(a.Copy, b.Copy)
		err = cmp.Or(err, failure)
		return same
	}
	variants := partition(copies, func(a, b written) bool { return p.sameDefinition(a, b, sameCode) })
	if len(variants) < 2 {
		return nil, err
	}
	likeness := Alike
	for _, other := range variants[1:] {
		switch a, b := variants[0][0], other[0]; {
		case !hasCode(b.Copy) && !p.sameText(a, b):
			likeness = max(likeness, Uncompared)
		case !sameCode(a, b) && !p.sameTextBuiltDifferently(a, b):
			likeness = CodeDiffers
		}
	}
	conflict, failure := p.settle(merged, copiesOf(variants, func(w written) link.Copy { return w.Copy }), nil)
	return &DefinitionConflict{conflict, likeness}, cmp.Or(err, failure)
}

// isFolded reports whether a compiler made a copy an alias of another function, whose definition it then seems to have.
func isFolded(c link.Copy) bool {
	if c.Symbol.Defined() && c.File.Kind == object.Relocatable && c.File.Sections[c.Symbol.Section].Is(object.Grouped) {
		return false // a linker may discard the group, so no other function can lie in it
	}
	name := c.Symbol.Name
	for alias := range c.File.At(c.Symbol.Addr) {
		if alias != c.Symbol && !strings.Contains(alias.Name, ".") && qualifiedName(alias.Name) != qualifiedName(name) {
			return true
		}
	}
	return false
}

// isGenerated reports whether a function is a thunk, is part of a lambda or a local class, or is a library's own.
func isGenerated(name string) bool {
	return strings.HasPrefix(name, "_ZT") || strings.HasPrefix(name, "_ZZ") || isInternal(name) ||
		strings.Contains(qualifiedName(name), "{")
}

func (p *Peers) sameDefinition(a, b written, sameCode func(a, b written) bool) bool {
	sameBase := filepath.Base(a.Source.Path) == filepath.Base(b.Source.Path)
	switch {
	// System headers define one function in several ways, by language version, and keep them compatible.
	case isSystem(a.Source) && isSystem(b.Source), sameBase && a.Line != b.Line && isStandard(a.Symbol.Name):
		return true
	case a.Line != b.Line:
		return false
	case samePlace(a.Definition, b.Definition):
		return true
	}
	textA, textB := p.textOf(a.File, a.Source), p.textOf(b.File, b.Source)
	digestA, digestB := cmp.Or(a.Source.MD5, textA.MD5), cmp.Or(b.Source.MD5, textB.MD5)
	switch {
	case digestA != "" && digestA == digestB:
		return true
	case !sameBase:
		return false
	// One name and line in two folders: a header by two paths, or two versions of it, or two files.
	case textA.MD5 != "" && textB.MD5 != "":
		return textA.body(int(a.Line)) == textB.body(int(b.Line))
	}
	return digestA == "" || digestB == "" || !p.Debug(a.File).Compiler.Like(p.Debug(b.File).Compiler) || sameCode(a, b)
}

// sameTextBuiltDifferently reports whether a definition was pasted twice, and options can explain the rest.
func (p *Peers) sameTextBuiltDifferently(a, b written) bool {
	if compiler := p.Debug(a.File).Compiler; compiler.Like(p.Debug(b.File).Compiler) && !compiler.Optimized &&
		!a.File.Linked() {
		return false
	}
	return p.sameText(a, b)
}

func (p *Peers) sameText(a, b written) bool {
	body := p.textOf(a.File, a.Source).body(int(a.Line))
	return body != "" && body == p.textOf(b.File, b.Source).body(int(b.Line))
}

func (p *Peers) sameCode(a, b link.Copy) (bool, error) {
	if a.File.Linked() {
		return sameLinkedCode(written{a, p.definitionOf(a)}, written{b, p.definitionOf(b)})
	}
	images, err := p.imagesOf([]link.Copy{a, b})
	if err != nil {
		return false, err
	}
	x, y := images[0], images[1]
	end := uint64(len(x.bytes))
	return len(x.bytes) == len(y.bytes) && firstDifference(x, y, end) == end, nil
}

// sameLinkedCode allows for one copy being position-independent, and so reaching the same things by other means.
func sameLinkedCode(x, y written) (bool, error) {
	a, errA := decode(x, nil)
	b, errB := decode(y, nil)
	if err := cmp.Or(errA, errB); err != nil {
		return false, err
	}
	if !a.usesUnknown() && !b.usesUnknown() && (callsAnother(a, b) || callsAnother(b, a)) {
		return false, nil
	}
	return !sameUses(a, b) || sameSteps(a, b) && len(differentConstants(a, b)) == 0, nil
}

func callsAnother(a, b *body) bool {
	return slices.ContainsFunc(a.uses, func(u use) bool { return u.isCall && !isIncidental(u.name) && !b.has(u.name) })
}
