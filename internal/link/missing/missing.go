// Package missing finds the names and versions that an image needs, and that nothing in its program gives.
//
// An ELF import is left alone if any library in its search was not read, though a missing version still counts. So is
// a Mach-O import from one of Apple's libraries, or by flat lookup. An ELF import without a version names no library,
// so it goes with the one that hides the name or has the most similar one.
package missing

import (
	"cmp"
	"slices"
	"sync/atomic"

	"linkonce/internal/link"
	"linkonce/internal/object"
)

// Lack is all that one image misses in one library.
type Lack struct {
	From *link.Image
	// Library is the one that the imports name or, failing that, the one with the most similar names. It may be nil.
	Library  *link.Image
	Named    bool             // the loader is told that Library has all of them
	Imports  []*object.Import // one for each name, in the order of names
	Versions []string         // that Library does not define at all
}

// Find returns the lacks in load order, and the images that leave names to a host which is not known.
func Find(p *link.Program) (lacks []*Lack, hosted []*link.Image) {
	for _, image := range p.Images {
		if image.System {
			continue
		}
		s := &search{Program: p, from: image}
		s.checkVersions()
		for _, wanted := range unmetNearby(p, image) {
			if p.Bind(image, wanted).To.Image == nil {
				s.check(wanted)
			}
		}
		for _, lack := range s.lacks {
			slices.SortStableFunc(lack.Imports, func(a, b *object.Import) int { return cmp.Compare(a.Name, b.Name) })
			lack.Imports = slices.CompactFunc(lack.Imports, func(a, b *object.Import) bool { return a.Name == b.Name })
		}
		if lacks = append(lacks, s.lacks...); s.needsHost {
			hosted = append(hosted, image)
		}
	}
	return lacks, hosted
}

// unmet is the imports that an image does not get from itself or from some libraries.
type unmet struct {
	libraries []*object.Linkage
	imports   []*object.Import
}

// lastUnmet spares each program of a build from binding all the imports of the libraries that they share.
var lastUnmet object.Memo[*atomic.Pointer[unmet]]

func unmetNearby(p *link.Program, image *link.Image) []*object.Import {
	made, nearby := &unmet{}, []*link.Image{image}
	for _, library := range image.Libraries {
		if library != nil {
			made.libraries, nearby = append(made.libraries, library.Linkage), append(nearby, library)
		}
	}
	last := lastUnmet.Get(image.File, func() *atomic.Pointer[unmet] { return new(atomic.Pointer[unmet]) })
	if known := last.Load(); known != nil && slices.Equal(known.libraries, made.libraries) {
		return known.imports
	}
	for i := range image.Imports {
		if wanted := &image.Imports[i]; !wanted.Weak && !slices.Contains(nearby, p.Bind(image, wanted).To.Image) {
			made.imports = append(made.imports, wanted)
		}
	}
	last.Store(made)
	return made.imports
}

type search struct {
	*link.Program
	from      *link.Image
	lacks     []*Lack
	needsHost bool
}

func (s *search) lackIn(library *link.Image, named bool) *Lack {
	at := slices.IndexFunc(s.lacks, func(lack *Lack) bool { return lack.Library == library })
	if at < 0 {
		at, s.lacks = len(s.lacks), append(s.lacks, &Lack{From: s.from, Library: library, Named: true})
	}
	s.lacks[at].Named = s.lacks[at].Named && named
	return s.lacks[at]
}

// checkVersions does what ld.so does before it binds anything. A library without any version gets only a warning.
func (s *search) checkVersions() {
	for _, needed := range s.from.NeededVersions {
		if library := s.needed(needed.Library); library != nil && len(library.Versions) > 0 &&
			!slices.Contains(library.Versions, needed.Version) {
			lack := s.lackIn(library, true)
			lack.Versions = append(lack.Versions, needed.Version)
		}
	}
}

func (s *search) needed(name string) *link.Image {
	if at := slices.IndexFunc(s.from.Needs, func(need object.Need) bool { return need.Name == name }); at >= 0 {
		return s.from.Libraries[at]
	}
	return nil
}

// check records an import that nothing on disk gives, unless something else could.
func (s *search) check(wanted *object.Import) {
	library := s.namedBy(wanted)
	switch {
	case wanted.Library > 0 || wanted.Library == object.FromSelf:
		if !givesOnlyWhatWasRead(library, wanted.Name, map[*link.Image]bool{}) {
			return
		}
	case library != nil && slices.ContainsFunc(s.lacks, func(lack *Lack) bool {
		return lack.Library == library && slices.Contains(lack.Versions, wanted.Version)
	}):
	case wanted.Library != object.FromExecutable && !WasRead(s.from.Scope), !s.Executable.Complete:
		return
	case wanted.Version == "" && !s.Executable.Runnable:
		s.needsHost = true
		return
	case s.givenLater(wanted):
		return
	}
	named := library != nil
	if !named {
		library = s.likeliest(wanted.Name)
	}
	lack := s.lackIn(library, named)
	lack.Imports = append(lack.Imports, wanted)
}

// namedBy returns the library that an import names, by its ordinal or by its version, or nil.
func (s *search) namedBy(wanted *object.Import) *link.Image {
	switch {
	case wanted.Library == object.FromSelf:
		return s.from
	case wanted.Library > 0 && wanted.Library <= len(s.from.Libraries):
		return s.from.Libraries[wanted.Library-1]
	}
	// Two libraries can each have a version of one name. Then only the nearest name tells which is meant.
	var found *link.Image
	for _, needed := range s.from.NeededVersions {
		if needed.Version == wanted.Version && found != nil {
			return nil
		} else if needed.Version == wanted.Version {
			found = s.needed(needed.Library)
		}
	}
	return found
}

// givesOnlyWhatWasRead is false where a library, or one that it re-exports, is Apple's or was not read. The system
// prefers its own copy of a runtime to the one that an app embeds for older systems.
func givesOnlyWhatWasRead(library *link.Image, name string, seen map[*link.Image]bool) bool {
	if library == nil || library.System || !library.Complete {
		return false
	}
	for range library.Exported(object.KeyOf(name)) {
		return false // an alias for a name in another library
	}
	seen[library] = true
	for i, need := range library.Needs {
		if next := library.Libraries[i]; need.Reexport && !seen[next] && !givesOnlyWhatWasRead(next, name, seen) {
			return false
		}
	}
	return true
}

// WasRead reports whether some images, and all that they name, were found and read.
func WasRead(images []*link.Image) bool {
	return !slices.ContainsFunc(images, func(image *link.Image) bool {
		return !image.Complete || slices.Contains(image.Libraries, nil)
	})
}

// givenLater reports whether an image outside the search has the name. A host can open a plugin for all to see, and
// Xcode's stub stands for the library beside it.
func (s *search) givenLater(wanted *object.Import) bool {
	return slices.ContainsFunc(s.Definitions(wanted.Name), func(d link.Definition) bool {
		return wanted.Library == object.FromExecutable || !wanted.Copy && !slices.Contains(s.from.Scope, d.Image)
	})
}
