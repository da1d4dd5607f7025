package rules

import (
	"slices"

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
	return overrun.Client{Binary: s.Link.Binary, Link: s.Link}
}

// libraryList is a list of files that can be the key of a map.
type libraryList struct {
	file *object.File
	rest any // a libraryList, or nil
}

// libraryObjects holds what a library allocates, for each list of libraries that programs load it with.
var libraryObjects object.Memo[*work.Memo[libraryList, *overrun.Result]]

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
		var loaded libraryList
		for _, library := range image.Libraries {
			if library != nil {
				loaded = libraryList{library.File, loaded}
			}
		}
		return libraryObjects.Get(image.File, func() *work.Memo[libraryList, *overrun.Result] {
			return new(work.Memo[libraryList, *overrun.Result])
		}).Get(loaded, check)
	}
	return check()
}

func hasLibraries(image *link.Image) bool {
	return slices.ContainsFunc(image.Libraries, func(library *link.Image) bool {
		return library != nil && !library.IsRuntime()
	})
}

func imageClient(s *run.Subject, image *link.Image, made *link.Link) overrun.Client {
	program := s.Program
	client := overrun.Client{Binary: image.File, Link: made}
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
