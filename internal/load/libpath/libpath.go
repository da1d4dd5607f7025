// Package libpath lists the places where ld.so and dyld look for a library. It never reads the environment.
//
// ld.so tries DT_RPATH up the chain of loaders unless there is a DT_RUNPATH, then the library path, DT_RUNPATH,
// ld.so.conf and the default folders. dyld tries the library path and then the install name, with @rpath up the chain
// of loaders.
package libpath

import (
	"iter"
	"os"
	"path/filepath"
	"strings"

	"linkonce/internal/object"
)

// maxLinks is the number of symbolic links that Linux follows in one path.
const maxLinks = 40

// Search holds what the user says of the system that a program runs on.
type Search struct {
	Root    string   // absolute; "" for this system's
	Folders []string // the library path

	configured []string // from ld.so.conf; nil until it is read
}

// Loader is an image that loads others.
type Loader struct {
	*object.Dynamic
	Folder string  // where it was found
	Parent *Loader // the image that first asked for it; nil for the executable
}

func (l *Loader) executable() *Loader {
	for l.Parent != nil {
		l = l.Parent
	}
	return l
}

// Paths yields the places where the loader of a file like this one looks for a library, in order.
func (s *Search) Paths(like *object.File, from *Loader, name string) iter.Seq[string] {
	if like.Traits().TwoLevelNames {
		return s.dyldPaths(from, name)
	}
	return s.ldsoPaths(like.Arch, from, name)
}

// libraryPath yields a name in each folder of the library path. An absolute folder may lie in the root or not.
func (s *Search) libraryPath(name string, yield func(string) bool) bool {
	for _, folder := range s.Folders {
		path := folder + "/" + name
		if rooted := s.Rooted(path); rooted != path && !yield(rooted) || !yield(path) {
			return false
		}
	}
	return true
}

// Rooted returns where an absolute path of the program's system is on this one. Absolute symbolic links on the way
// stay inside the root.
func (s *Search) Rooted(path string) string {
	if s.Root == "" || !filepath.IsAbs(path) {
		return path
	}
	done, rest := "/", path
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(done, part)
		target, err := os.Readlink(s.Root + next)
		if err != nil || next == "/" {
			done = next
			continue
		}
		if links++; links > maxLinks {
			return ""
		}
		if filepath.IsAbs(target) {
			done = "/"
		}
		rest = target + "/" + rest
	}
	return s.Root + done
}

// kept returns a path that starts from an image's own folder, with its symbolic links kept inside the root.
func (s *Search) kept(path string) string {
	if inside, ok := strings.CutPrefix(path, s.Root+"/"); ok {
		return s.Rooted("/" + inside)
	}
	return path
}
