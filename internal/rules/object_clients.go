package rules

import (
	"cmp"
	"slices"

	"linkonce/internal/cxx/overrun"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/run"
	"linkonce/internal/work"
)

// objectSizes is what the binary of a link allocates, and how far that is used. It serves a program that holds the
// binary too.
var objectSizes = &run.Analysis[*overrun.Result]{
	Name: "object sizes", Requires: []run.Need{native},
	Compute: func(s *run.Subject) *overrun.Result {
		if s.Link.Binary == nil {
			return &overrun.Result{}
		}
		if holder, image := programOf(s); image != nil {
			return objectsOnce(holder, image, false, func() *link.Link { return s.Link })
		}
		return follow(s, linkClient(s), nil)
	},
}

func follow(s *run.Subject, client overrun.Client, libraries any) *overrun.Result {
	client.Shares, client.Libraries = len(s.Subjects) > 1, libraries
	return overrun.Check(s.Pool, client)
}

// imageSizes follows the images of a program side by side. Those that have a link are left to that.
var imageSizes = &run.Analysis[struct{}]{
	Name: "objects between images", For: run.Programs,
	Compute: func(s *run.Subject) struct{} {
		images := slices.DeleteFunc(slices.Clone(s.Program.Images), func(i *link.Image) bool {
			return linkOf(s, i) != nil
		})
		slices.SortFunc(images, func(a, b *link.Image) int { return len(b.File.Data) - len(a.File.Data) })
		s.Pool.Each(len(images), func(_, i int) { objectsIn(s, images[i]) })
		return struct{}{}
	},
}

// programOf returns the first program that holds the binary of a link, with its image there, or nil.
func programOf(s *run.Subject) (*run.Subject, *link.Image) {
	for _, each := range s.Programs {
		if image := each.Program.ImageOf(s.Link.Binary); image != nil {
			return each, image
		}
	}
	return nil, nil
}

// linkOf returns the link of an image if that is being checked too, or else nil.
func linkOf(s *run.Subject, image *link.Image) *link.Link {
	for _, each := range s.Subjects {
		if each.Link.Binary == image.File && !image.Followed {
			return each.Link
		}
	}
	return nil
}

func linkClient(s *run.Subject) overrun.Client {
	if holder, image := programOf(s); image != nil {
		return imageClient(holder, image, s.Link)
	}
	return overrun.Client{Binary: s.Link.Binary, Link: s.Link}
}

const installedLibrary = "this machine's own library; name it, or pass --sysroot, to follow its objects"

// objectsIn returns what an image of a program allocates, unless none of that can reach another image.
func objectsIn(s *run.Subject, image *link.Image) *overrun.Result {
	hasLibraries := slices.ContainsFunc(image.Libraries, func(l *link.Image) bool { return l != nil && !l.System })
	switch {
	case image == s.Program.Executable || image.Plugin && !image.Installed:
	case image.System && image.Followed, !hasLibraries:
		return &overrun.Result{}
	case image.Installed && !s.Program.Rooted:
		return &overrun.Result{Gaps: []string{installedLibrary}}
	}
	if own := linkOf(s, image); own != nil {
		return objectsOnce(s, image, false, func() *link.Link { return own })
	}
	// What stays inside the image is for its link to report.
	return objectsOnce(s, image, true, func() *link.Link {
		if !image.Followed {
			return link.Index(s.Pool, image.Inputs())
		}
		return link.Index(s.Pool, &link.Inputs{Binary: image.File, Debug: image.Debug(), Arch: image.File.Arch})
	})
}

// fileList is a list of files that can be the key of a map.
type fileList struct {
	file *object.File
	rest any // a fileList, or nil
}

// imageObjects holds what an image allocates, for each list of images that its calls can lead to.
var imageObjects object.Memo[*work.Memo[fileList, *overrun.Result]]

// objectsOnce follows an image once for all the programs that load it alike.
func objectsOnce(s *run.Subject, image *link.Image, outward bool, made func() *link.Link) *overrun.Result {
	var libraries fileList
	for _, library := range image.Libraries {
		if library != nil {
			libraries = fileList{library.File, libraries}
		}
	}
	reached := libraries
	if image.Plugin || image == s.Program.Executable {
		reached = fileList{s.Program.Executable.File, libraries}
	}
	known := imageObjects.Get(image.File, func() *work.Memo[fileList, *overrun.Result] {
		return new(work.Memo[fileList, *overrun.Result])
	})
	if whole, done := known.Known(reached); done {
		return whole
	} else if outward {
		reached = fileList{nil, reached}
	}
	return known.Get(reached, func() *overrun.Result {
		client := imageClient(s, image, made())
		client.Outward = outward
		return follow(s, client, libraries)
	})
}

func imageClient(s *run.Subject, image *link.Image, made *link.Link) overrun.Client {
	program := s.Program
	client := overrun.Client{Binary: image.File, Link: made}
	client.Resolve = func(from *object.File, name string) (*object.File, uint64) {
		binding, _ := program.Resolve(cmp.Or(program.ImageOf(from), image), name) // a self-test passes a copy
		to := program.Source(binding.To)
		// What is found for a library serves other programs, so it must not rest on this executable.
		if to.Image == nil || to.Image == program.Executable && image != to.Image && !image.Plugin {
			return nil, 0
		}
		return to.Image.File, to.Addr
	}
	return client
}
