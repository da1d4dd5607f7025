package rules

import (
	"fmt"
	"slices"

	"linkonce/internal/cxx/cxxinfo"
	"linkonce/internal/cxx/odr"
	"linkonce/internal/cxx/overrun"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/run"
	"linkonce/internal/work"
)

// objectSizes is what the binary of a link allocates, and how far that is used. That of an executable serves its
// program too.
var objectSizes = &run.Analysis[*overrun.Result]{
	Name: "object sizes", Requires: []run.Need{native},
	Compute: func(s *run.Subject) *overrun.Result {
		if s.Link.Binary == nil {
			return &overrun.Result{}
		}
		return overrun.Check(s.Pool, linkClient(s))
	},
}

func linkClient(s *run.Subject) overrun.Client {
	for _, each := range s.Programs {
		if each.Program.Executable.File == s.Link.Binary {
			return imageClient(each, each.Program.Executable, s.Link)
		}
	}
	return newClient(s, s.Link.Binary, s.Link)
}

func newClient(s *run.Subject, binary *object.File, made *link.Link) overrun.Client {
	types := func(file *object.File) []cxxinfo.TypeHash { return run.Cache[odr.Cache](s.Run).Debug(file).Types }
	return overrun.Client{Binary: binary, Link: made, Types: types, Cache: run.Cache[overrun.Cache](s.Run)}
}

// libraryKey tells apart the ways in which programs load one library.
type libraryKey struct {
	file      *object.File
	libraries string
}

// objectsIn returns what an image of a program allocates. A library is followed once for all that load it alike.
func objectsIn(s *run.Subject, image *link.Image) *overrun.Result {
	check := func() *overrun.Result {
		inputs := &link.Inputs{Binary: image.File, Debug: image.Debug(), Arch: image.File.Arch}
		if !image.Followed {
			inputs = image.Inputs()
		}
		return overrun.Check(s.Pool, imageClient(s, image, link.Index(s.Pool, inputs)))
	}
	switch {
	case image == s.Program.Executable:
		for _, each := range s.Subjects {
			if each.Link.Binary == image.File {
				return objectSizes.Of(each)
			}
		}
	case image.System && image.Followed, !image.Plugin && !hasLibraries(image):
		return &overrun.Result{}
	case !image.Plugin:
		key := libraryKey{file: image.File}
		for _, library := range image.Libraries {
			if library != nil {
				key.libraries += fmt.Sprintf("%p", library.File)
			}
		}
		return run.Cache[work.Memo[libraryKey, *overrun.Result]](s.Run).Get(key, check)
	}
	return check()
}

func hasLibraries(image *link.Image) bool {
	return slices.ContainsFunc(image.Libraries, func(library *link.Image) bool {
		return library != nil && !overrun.IsRuntime(library.File)
	})
}

func imageClient(s *run.Subject, image *link.Image, made *link.Link) overrun.Client {
	program := s.Program
	client := newClient(s, image.File, made)
	client.Libraries = image.Plugin || hasLibraries(image)
	client.Resolve = func(from *object.File, name string) (*object.File, uint64) {
		importer := image // of which a self-test passes a copy
		if i := slices.IndexFunc(program.Images, func(each *link.Image) bool { return each.File == from }); i >= 0 {
			importer = program.Images[i]
		}
		binding, _ := program.Resolve(importer, name)
		to := program.Source(binding.To)
		// What is found for a library serves other programs, so it must not rest on this executable.
		if to.Image == nil || to.Image == program.Executable && image != to.Image && !image.Plugin {
			return nil, 0
		}
		return to.Image.File, to.Addr
	}
	return client
}
