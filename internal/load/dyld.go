package load

import (
	"slices"

	"linkonce/internal/link"
	"linkonce/internal/object"
)

// putDelayedLast moves behind the others the images that the first reaches only through a delayed or a lazy library.
// dyld searches those last.
func putDelayedLast(images []*link.Image) {
	started := map[*link.Image]bool{nil: true}
	var start func(*link.Image)
	start = func(image *link.Image) {
		started[image] = true
		for i, library := range image.Libraries {
			if !started[library] && !image.Needs[i].Delayed {
				start(library)
			}
		}
	}
	start(images[0])
	early := slices.DeleteFunc(slices.Clone(images), func(image *link.Image) bool { return !started[image] })
	late := slices.DeleteFunc(slices.Clone(images), func(image *link.Image) bool { return started[image] })
	copy(images, append(early, late...))
}

// sliceFor returns which of a library's slices a process takes. One for arm64e.x1 makes do with arm64e.
func sliceFor(executable *object.File, library []*object.File) target {
	wanted := targetOf(executable)
	isWanted := func(file *object.File) bool { return targetOf(file) == wanted }
	if wanted.arch == object.ARM64EX1 && !slices.ContainsFunc(library, isWanted) {
		wanted.arch = object.ARM64E
	}
	return wanted
}
