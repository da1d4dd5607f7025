// Package meet says which units meet, and through which names. A link and a program are the same question, with
// a linker or a loader to answer it, so the searches of package odr never ask which of the two they have.
package meet

import (
	"iter"
	"slices"

	"linkonce/internal/cxx/ctext"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// Scope is the units whose C and C++ must agree.
type Scope struct {
	Pool  *work.Pool
	Texts *ctext.Reader
	Binder
	Units  []*facts.Unit // in the order of the link, or of loading
	Others []*facts.Unit // take part with their symbols alone
	Whole  *facts.Unit   // the debug information of the binary, where some of the units are compilations in it
	// OneProgram says that the units are parts of one binary, so that a C++ name is one thing in all of them.
	// Images may each keep a type or a function of a name to themselves.
	OneProgram bool
	// The names that have several copies, by kind.
	Functions, Variables, Tables []*link.Group
}

// Binder is what joins the names of the units.
type Binder interface {
	// UnitOf returns the unit of one of the files.
	UnitOf(*object.File) *facts.Unit
	// Objects returns the objects that a unit is made of, as far as they are known.
	Objects(*facts.Unit) []*facts.Unit
	// Group returns the copies of a link-once name, or nil.
	Group(name string) *link.Group
	// Winner says which copy the linker kept, or which the loader will choose. fits may rule some out, or be nil.
	Winner(group *link.Group, fits func(c link.Copy, binary *object.File, linked *object.Symbol) bool) (link.Winner,
		error)
	// Reaches reports whether a name that one unit mentions stands for another unit's definition of it.
	Reaches(from, to *facts.Unit, name string) bool
	// Definer returns the unit whose definition serves a unit's uses of a name, or nil.
	Definer(from *facts.Unit, name string) *facts.Unit
	// Needs reports whether one unit was linked against another.
	Needs(from, to *facts.Unit) bool
	// PassedOver returns what may be specializations in archives' members that were not loaded.
	PassedOver() []link.Copy
	// LookedUp yields the names that a unit asks another for at run time.
	LookedUp(from *facts.Unit) iter.Seq2[*facts.Unit, string]
}

// Compared returns the units whose debug information is compared: none, unless there are two.
func (s *Scope) Compared() []*facts.Unit {
	if len(s.Units) < 2 {
		return nil
	}
	return s.Units
}

// All returns the units with the others.
func (s *Scope) All() []*facts.Unit { return slices.Concat(s.Units, s.Others) }

// Copy returns a copy with its unit.
func (s *Scope) Copy(c link.Copy) facts.Copy {
	return facts.Copy{Unit: s.UnitOf(c.File), Symbol: c.Symbol}
}

// Copies returns those of a group.
func (s *Scope) Copies(group *link.Group) []facts.Copy {
	copies := make([]facts.Copy, len(group.Copies))
	for i, c := range group.Copies {
		copies[i] = s.Copy(c)
	}
	return copies
}

// Only returns the scope of some of the units, which share no link-once names.
func (s *Scope) Only(units ...*facts.Unit) *Scope {
	return &Scope{Pool: s.Pool, Texts: s.Texts, Binder: s.Binder, Units: units, OneProgram: s.OneProgram}
}

// read makes the first pass over the units.
func (s *Scope) read() {
	var files []*facts.Unit
	for _, u := range s.Compared() {
		for _, file := range u.Describers() {
			files = append(files, facts.OfObject(file))
		}
	}
	// Large files come first, so that no worker is left with a long one at the end.
	slices.SortStableFunc(files, func(a, b *facts.Unit) int { return len(b.File.Data) - len(a.File.Data) })
	s.Pool.Each(len(files), func(_, i int) { files[i].Debug() })
	s.Pool.Each(len(s.Compared()), func(_, i int) {
		s.Units[i].Debug()
		s.Units[i].Symbols()
	})
}

func (s *Scope) add(group *link.Group) {
	switch first := group.Copies[0]; {
	case first.File.IsCode(first.Symbol):
		s.Functions = append(s.Functions, group)
	case cxxname.KindOf(group.Name) == cxxname.Table:
		s.Tables = append(s.Tables, group)
	case !facts.IsCompilers(group.Name):
		s.Variables = append(s.Variables, group)
	}
}
