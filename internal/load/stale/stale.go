// Package stale tells by content whether objects are the ones that a binary was linked from.
//
// A function that the binary has by name, with other instructions, speaks against an object. One that is missing
// does so only if it cannot have been dead-stripped, and a link-once one never does: it may have lost to another copy.
package stale

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"linkonce/internal/cxxname"
	"linkonce/internal/link/match"
	"linkonce/internal/memory"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

var le = binary.LittleEndian

// State is what a binary says about an object.
type State uint8

// The states.
const (
	Unknown    State = iota // the object has nothing to compare
	Unverified              // the binary is stripped, and a search of its code settled nothing
	Absent                  // none of its functions is there; it may have been dead-stripped
	Present                 // the binary holds its code
	Differs                 // the binary holds other code under the name of one of its functions
	Foreign                 // the binary lacks a function that a linker would have had to keep
)

// Verdict is a State with its evidence.
type Verdict struct {
	State    State
	Matched  int    // functions that the binary holds
	Function string // for Differs and Foreign
	Unlike   bool   // for Differs: nothing but a name is shared, so the function may be another object's
	Err      error  // the object is damaged
}

// Present reports whether the binary holds the object's code.
func (v Verdict) Present() bool { return v.State == Present }

// Against reports whether the object is shown not to be one of the link's.
func (v Verdict) Against() bool { return v.State == Differs || v.State == Foreign || v.Err != nil }

// Binary is the output of a link.
type Binary struct {
	code     *object.File
	names    *object.File
	cache    *Cache
	sighted  func() *sightings // set by Among
	Stripped bool              // it lacks the names of functions that it does not export
}

// Of prepares a binary for comparing. debug is its separate debug file. It may be nil, and so may cache.
func Of(output, debug *object.File, cache *Cache) *Binary {
	b := &Binary{cache: cache, code: output, names: output, Stripped: isStripped(output)}
	if b.Stripped && debug != nil && !isStripped(debug) {
		b.names = debug
		b.Stripped = false
	}
	return b
}

// isStripped reports whether no private function has a name. A small program that has none counts as stripped.
func isStripped(file *object.File) bool {
	if file.Kind == object.Relocatable {
		return false
	}
	for i := range file.Symbols {
		s := &file.Symbols[i]
		if isPrivate(s) && file.IsCode(s) && !s.Is(object.Label) && file.Sections[s.Section].Contains(s.Addr) {
			return false
		}
	}
	return true
}

// Defines reports whether the binary has a definition that can be an object's external one.
func (b *Binary) Defines(s *object.Symbol) bool {
	for linked := range b.names.Named(s.Name) {
		if linked.Defined() && wasExternal(linked, s) {
			return true
		}
	}
	return false
}

func (b *Binary) hasName(name string) bool { return slices.Collect(b.names.Named(name)) != nil }

func (b *Binary) hasSizeOf(file *object.File, s *object.Symbol) bool {
	relocs, _ := file.Relocs(int(s.Section))
	for linked := range b.names.Named(s.Name) {
		if match.PieceOf(file, s, relocs).CanTake(b.names.Extent(linked)) {
			return true
		}
	}
	return false
}

// Imports yields the names that the binary leaves to a dynamic library.
func (b *Binary) Imports() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range b.code.Symbols {
			if s := &b.code.Symbols[i]; s.Section == object.Undefined {
				if name, _, _ := strings.Cut(s.Name, "@"); !yield(name) {
					return
				}
			}
		}
	}
}

// wasExternal tells an external symbol that a linker made local from another file's private one of the same name.
func wasExternal(linked, s *object.Symbol) bool {
	mangled := cxxname.IsMangled(s.Name) || strings.HasPrefix(s.Name, "$s")
	return linked.Binding != object.Local || linked.Is(object.Hidden) || mangled || s.Size != 0 && s.Size == linked.Size
}

// Check returns a verdict for each of the objects that may be in one link.
func (b *Binary) Check(pool *work.Pool, files []*object.File) []Verdict {
	results := b.compareAll(pool, files)
	if slices.ContainsFunc(results, func(r result) bool { return len(r.differing) > 0 }) {
		b.excuse(files, results)
	}
	if b.Stripped || !slices.ContainsFunc(results, func(r result) bool { return r.present > 0 }) {
		b.search(pool, files, results)
	}
	return b.verdicts(files, results)
}

func (b *Binary) compareAll(pool *work.Pool, files []*object.File) []result {
	results := memory.Table[result](len(files))
	scratch := make([]comparer, pool.Workers())
	pool.Each(len(files), func(worker, i int) { results[i] = scratch[worker].compare(b, files[i]) })
	return results
}

func (b *Binary) verdicts(files []*object.File, results []result) []Verdict {
	verdicts := memory.Table[Verdict](len(files))
	for i, r := range results {
		verdicts[i] = b.verdict(files[i], r)
	}
	return verdicts
}

func (b *Binary) verdict(file *object.File, r result) Verdict {
	switch {
	case r.err != nil:
		return Verdict{Err: r.err}
	case len(r.differing) > 0:
		s := r.differing[0]
		return Verdict{State: Differs, Function: s.Name, Unlike: r.present == 0 && !b.hasSizeOf(file, s)}
	case r.lacking != nil:
		return Verdict{State: Foreign, Function: r.lacking.Name}
	case r.present > 0:
		return Verdict{State: Present, Matched: r.matched}
	case r.external == 0:
		return Verdict{Matched: r.matched}
	case b.Stripped && r.nowhere:
		return Verdict{State: Absent}
	case b.Stripped:
		return Verdict{State: Unverified}
	}
	for _, s := range file.Symbols {
		if s.Binding == object.Global && s.Defined() && b.hasName(s.Name) {
			return Verdict{} // only its variables were needed
		}
	}
	return Verdict{State: Absent}
}

// IsExecutable reports whether the binary is a program.
func (b *Binary) IsExecutable() bool {
	return b.code.Kind == object.Executable || b.code.SectionNamed(".interp") >= 0
}
