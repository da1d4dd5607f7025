package missing

import (
	"slices"

	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/object"
)

// leastShared is how many letters two names must start with to be taken for those of one library.
const leastShared = 4

var sortedExports object.Memo[[]string]

func exportsOf(image *link.Image) []string {
	return sortedExports.Get(image.File, func() (names []string) {
		for i := range image.Exports {
			if export := &image.Exports[i]; !export.Stub && export.Name != export.Version {
				names = append(names, export.Name)
			}
		}
		slices.Sort(names)
		return names
	})
}

// likeliest returns the image that a name was probably meant to come from, or nil. An ELF import does not say.
func (s *search) likeliest(name string) (best *link.Image) {
	most := leastShared - 1
	for _, image := range append(slices.Clip(s.from.Libraries), s.Executable) {
		if image == nil || image == s.from || image.System {
			continue
		}
		if Hides(image, name) {
			return image
		}
		names := exportsOf(image)
		at, _ := slices.BinarySearch(names, name)
		for _, neighbour := range names[max(at-1, 0):min(at+1, len(names))] {
			shared := sharedStart(cxxname.Parse(name).Qualified(), cxxname.Parse(neighbour).Qualified())
			if shared > most {
				best, most = image, shared
			}
		}
	}
	return best
}

// Hides reports whether an image defines a name that it does not export.
func Hides(image *link.Image, name string) bool {
	for range image.Exported(object.KeyOf(name)) {
		return false
	}
	for range image.WithSymbols().Named(name) {
		return true
	}
	return false
}

// Nearest returns the export that is most like a name, or "". A mangled name starts with its scope and ends with its
// signature, so another version of a function shares the start, and one that has moved shares the end.
func Nearest(image *link.Image, name string) (nearest string) {
	most := 2*leastShared - 1
	for _, each := range exportsOf(image) {
		start, end := sharedStart(name, each), 0
		for start+end < min(len(name), len(each)) && name[len(name)-1-end] == each[len(each)-1-end] {
			end++
		}
		if likeness := 2*start + end; likeness > most || likeness == most && len(each) < len(nearest) {
			nearest, most = each, likeness
		}
	}
	return nearest
}

func sharedStart(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}
