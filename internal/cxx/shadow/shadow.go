// Package shadow finds the archive members that a linker passed over because it had their names from elsewhere,
// and tells a replacement that is meant from two versions of a library that got mixed.
//
// The winner is a copy of the library if the two archives have two thirds of their names in common, or if its
// archive is self-contained.
// It provably differs if DWARF shows other source, if variables differ in size or value, if
// the same instructions have other constants, or if one compiler made other code and one side has a name that the
// other lacks.
//
// It is taken for a replacement if a whole word of its name or folder says so, as in libmocks.a but not libshimmer.a,
// or if its archive uses a test framework.
package shadow

import (
	"cmp"
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/cxx/odr"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// Case is what one archive loses to one rival.
type Case struct {
	Archive *link.Archive
	Rival   *link.Archive  // or a dynamic library, as its one member; nil for objects that are in no archive
	Names   []Name         // those that differ, the most telling first
	Halves  []*object.File // the members of Archive that belong with Names, and were loaded nevertheless

	// It is Proven if the program mixes two versions. Why is the evidence that no single name gives.
	compare.Verdict
}

// Name is one definition that was passed over.
type Name struct {
	Kept, Lost link.Copy
	odr.Contrast
	Users []*object.File // the loaded members of the Archive that refer to it
}

// Plainest returns the name whose definitions are most surely different.
func (c *Case) Plainest() Name {
	return slices.MaxFunc(c.Names, func(a, b Name) int { return cmp.Compare(a.Rank(), b.Rank()) })
}

// Result is the cases of a link in link order, what was dismissed, and the errors from reading its objects.
type Result struct {
	Cases     []*Case
	Overrides []*Override
	Excused   []excuse.Applied
	Errs      []error
}

// Find looks at the names that a link has from its other objects.
func Find(pool *work.Pool, l *link.Inputs, native *meet.Scope) Result {
	return newSurvey(pool, l, native).find(l, compare.Possible)
}

// FindImported looks at the names that a link left to dynamic libraries, whose definitions are given.
func FindImported(pool *work.Pool, l *link.Inputs, native *meet.Scope, imported []link.Copy) Result {
	s := newSurvey(pool, l, native)
	clear(s.kept)
	for _, c := range imported {
		s.kept[c.Symbol.Name] = c
		if s.archive[c.File] == nil {
			s.archive[c.File] = &link.Archive{Name: c.File.Name, Members: []*object.File{c.File}}
		}
	}
	return s.find(l, compare.Proven)
}

func (s *survey) find(l *link.Inputs, least compare.Certainty) (r Result) {
	var cases []*Case
	found := map[[2]*link.Archive]*Case{}
	for _, lost := range l.Shadowed {
		kept := s.kept[lost.Symbol.Name]
		if kept.File == nil {
			continue
		}
		key := [2]*link.Archive{s.archive[lost.File], s.archive[kept.File]}
		if by := s.offered(kept, key); by != nil {
			r.Excused = append(r.Excused, excuse.Applied{Name: lost.Symbol.Name, Excuse: by})
			continue
		}
		if !isStrong(kept.Symbol) {
			s.addOverride(&r, l.Binary, Name{Kept: kept, Lost: lost})
			continue
		}
		if found[key] == nil {
			found[key] = &Case{Archive: key[0], Rival: key[1]}
			cases = append(cases, found[key])
		}
		found[key].Names = append(found[key].Names, Name{Kept: kept, Lost: lost})
	}
	errs := make([]error, len(cases))
	s.pool.Each(len(cases), func(_, i int) { errs[i] = s.judge(cases[i]) })
	r.Errs = append(r.Errs, errs...)
	for _, c := range cases {
		if c.Certainty >= least {
			r.Cases = append(r.Cases, c)
		}
		for i := 0; i < len(c.Names) && c.Excuse != nil; i++ {
			r.Excused = append(r.Excused, excuse.Applied{Name: c.Names[i].Lost.Symbol.Name, Excuse: c.Excuse})
		}
	}
	return r
}

// offered says why a name exists to be defined by whoever comes first, or returns nil.
func (s *survey) offered(kept link.Copy, libraries [2]*link.Archive) *excuse.Excuse {
	switch name := kept.Symbol.Name; {
	case cxxname.IsReplaceable(name):
		return excuse.Replaceable
	case kept.Symbol.LinkOnce() && !s.isDefault(kept): // other rules compare inline functions and templates
		return excuse.WeakDefault
	case s.isRuntime(libraries[0]) || s.isRuntime(libraries[1]):
		return excuse.Toolchain
	}
	return nil
}

// survey is who defines and who uses the shadowed names of a link.
type survey struct {
	pool    *work.Pool
	native  *meet.Scope
	archive map[*object.File]*link.Archive
	loaded  map[*object.File]bool
	objects []*object.File
	kept    map[string]link.Copy
	users   map[string][]*object.File

	defined  work.Memo[*link.Archive, map[string]link.Copy]
	runtimes work.Memo[*link.Archive, bool]
}

func newSurvey(pool *work.Pool, l *link.Inputs, native *meet.Scope) *survey {
	s := &survey{
		pool: pool, native: native, objects: l.Objects, archive: map[*object.File]*link.Archive{},
		loaded: map[*object.File]bool{}, kept: map[string]link.Copy{}, users: map[string][]*object.File{},
	}
	for _, archive := range l.Archives {
		for _, member := range archive.Members {
			s.archive[member] = archive
		}
	}
	for _, lost := range l.Shadowed {
		s.kept[lost.Symbol.Name] = link.Copy{}
	}
	for _, file := range l.Objects {
		s.loaded[file] = true
		for symbol := range externals(file) {
			switch kept, shadowed := s.kept[symbol.Name]; {
			case !shadowed:
			case symbol.Section == object.Undefined:
				s.users[symbol.Name] = append(s.users[symbol.Name], file)
			case symbol.Defined() && (kept.File == nil || isStrong(symbol) && !isStrong(kept.Symbol)):
				s.kept[symbol.Name] = link.Copy{File: file, Symbol: symbol}
			}
		}
	}
	return s
}

// judge keeps the Names that differ, and gives the verdict.
func (s *survey) judge(c *Case) (err error) {
	all := c.Names
	c.Names = nil
	if !slices.ContainsFunc(c.Archive.Members, func(member *object.File) bool { return s.loaded[member] }) {
		c.Names, c.Excuse = all, excuse.Unreached
		return nil
	}
	for _, name := range all {
		if name.Contrast, err = s.contrast(name.Kept, name.Lost); err != nil {
			return err
		}
		if name.Outcome != compare.Same {
			c.Names = append(c.Names, name)
		}
	}
	if len(c.Names) == 0 {
		return nil
	}
	own := s.ownMembers(c)
	for i := range c.Names {
		name := &c.Names[i]
		name.Users = slices.DeleteFunc(slices.Clone(s.users[name.Lost.Symbol.Name]), func(user *object.File) bool {
			return !own[user]
		})
	}
	slices.SortStableFunc(c.Names, func(a, b Name) int {
		return cmp.Or(min(len(b.Users), 1)-min(len(a.Users), 1), cmp.Compare(b.Rank(), a.Rank()),
			cmp.Compare(a.Lost.Symbol.Name, b.Lost.Symbol.Name))
	})
	c.Halves = s.halves(c, own)
	if c.Verdict = s.weigh(c, all); len(c.Names[0].Users) == 0 && c.Certainty < compare.Proven {
		c.Verdict = compare.Excused(excuse.Unreached)
	}
	return nil
}

// ownMembers returns the loaded members of the archive that the rival does not have too. One that is the same in both
// versions mixes nothing, and the binary cannot even show which archive it came from.
func (s *survey) ownMembers(c *Case) map[*object.File]bool {
	own := map[*object.File]bool{}
	for _, member := range c.Archive.Members {
		if s.loaded[member] && (c.Rival == nil || c.Rival == c.Archive || !s.hasTwin(member, c.Rival)) {
			own[member] = true
		}
	}
	return own
}

func (s *survey) hasTwin(member *object.File, rival *link.Archive) (has bool) {
	for symbol := range strongIn(member) {
		twin, defined := s.definedIn(rival)[symbol.Name]
		if !defined {
			return false
		}
		contrast, _ := s.contrast(twin, link.Copy{File: member, Symbol: symbol})
		if has = contrast.Outcome == compare.Same; !has {
			return false
		}
	}
	return has
}

// definedIn returns the strong definitions in an archive, or for nil those in the objects that are in none.
func (s *survey) definedIn(archive *link.Archive) map[string]link.Copy {
	return s.defined.Get(archive, func() map[string]link.Copy {
		files := s.objects
		if archive != nil {
			files = archive.Members
		}
		defined := map[string]link.Copy{}
		for _, file := range files {
			for symbol := range strongIn(file) {
				if s.archive[file] == archive {
					defined[symbol.Name] = link.Copy{File: file, Symbol: symbol}
				}
			}
		}
		return defined
	})
}

// halves returns the members that are part of the same library as the lost definitions, rather than its clients:
// the rival has their names too, or their names start alike.
func (s *survey) halves(c *Case, own map[*object.File]bool) (halves []*object.File) {
	families := map[string]bool{}
	for _, name := range c.Names {
		families[familyOf(name.Lost.Symbol.Name)] = true
	}
	delete(families, "")
	for _, member := range c.Archive.Members {
		if !own[member] {
			continue
		}
		for symbol := range strongIn(member) {
			if _, shared := s.definedIn(c.Rival)[symbol.Name]; shared || families[familyOf(symbol.Name)] {
				halves = append(halves, member)
				break
			}
		}
	}
	return halves
}

func (s *survey) contrast(kept, lost link.Copy) (odr.Contrast, error) {
	return odr.Rivals(s.native, s.native.Copy(kept), s.native.Copy(lost))
}
