package die

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"linkonce/elf"
	"linkonce/internal/object"
	"linkonce/macho"
)

// A companion is a file that holds some of another's debug information: a .dwo file, a module, or dwz's shared file.

// maxCompanion is the size of the largest one that is read.
const maxCompanion = 2 << 30

// errOtherBuild says that a file is sound, but not the companion that is wanted.
var errOtherBuild = errors.New("it is from another build")

// findCompanion tries the places where a file that another names may be, until accept takes one. The first of the
// paths is the one that was recorded. The error is an object.MissingError, unless a file is there but damaged.
func findCompanion(of *object.File, accept func(path string, info fs.FileInfo) error, paths ...string) error {
	missing := &object.MissingError{File: strings.Clone(paths[0]), NeededBy: of.Name, Cause: "no such file"}
	var damage error
	for path := range placesOf(of, paths) {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		switch err := accept(path, info); {
		case err == nil:
			return nil
		case errors.Is(err, errOtherBuild):
			missing.Cause = err.Error()
		default:
			damage = cmp.Or(damage, err)
		}
	}
	return cmp.Or(damage, error(missing))
}

// placesOf yields some paths, and then each of their tails under each folder around a file. That finds a companion
// in a build folder that was moved, and in a system's files that were unpacked somewhere else.
func placesOf(file *object.File, paths []string) iter.Seq[string] {
	const longestTail = 8
	return func(yield func(string) bool) {
		for _, path := range paths {
			if file.Sysroot != "" && filepath.IsAbs(path) && !yield(filepath.Join(file.Sysroot, path)) || !yield(path) {
				return
			}
		}
		folder, _ := filepath.Abs(filepath.Dir(file.Path))
		for last := ""; folder != last; last, folder = folder, filepath.Dir(folder) {
			for _, path := range paths {
				parts := strings.Split(path, "/")
				for first := max(len(parts)-longestTail, 0); first < len(parts); first++ {
					if !yield(filepath.Join(folder, filepath.Join(parts[first:]...))) {
						return
					}
				}
			}
		}
	}
}

func readCompanion(path string, info fs.FileInfo) (*object.File, error) {
	if info.Size() > maxCompanion {
		return nil, &object.UnsupportedError{File: path, Reason: fmt.Sprintf("larger than %d GB", maxCompanion>>30)}
	}
	contents, err := os.ReadFile(path)
	switch {
	case err != nil:
		return nil, &object.FormatError{File: path, Cause: cmp.Or(errors.Unwrap(err), err).Error()}
	case len(contents) == 0:
		return nil, &object.FormatError{File: path, Cause: "the file is empty"}
	case bytes.HasPrefix(contents, []byte("CPCH")): // a module that was built again without -gmodules
		return nil, errOtherBuild
	case macho.Is(contents):
		return macho.Parse(path, contents)
	}
	return elf.Parse(path, contents)
}

// detached returns a Data with copies of the sections that a unit's names and lines need. It can be shared, since it
// reads nothing more, and it does not keep the rest of its file in memory.
func (d *Data) detached() *Data {
	home := &Data{str: bytes.Clone(d.str), strOffsets: bytes.Clone(d.strOffsets)}
	for _, kind := range []section{debugLine, debugLineStr} {
		home.sections[kind].contents = bytes.Clone(d.section(kind))
	}
	return home
}

// companionCache keeps what was made of the companions that many files share. It is safe for concurrent use.
type companionCache[T any] struct {
	mutex   sync.Mutex
	entries map[string]cachedCompanion[T]
	size    int64
}

type cachedCompanion[T any] struct {
	info fs.FileInfo
	get  func() (T, error)
}

// get makes something of a file, unless it has done so and the file is still the same.
func (c *companionCache[T]) get(path string, info fs.FileInfo, decode func(*object.File) (T, error)) (T, error) {
	const mostBytes = 1 << 30 // of files, of which a small part is kept
	c.mutex.Lock()
	entry, known := c.entries[path]
	if !known || !os.SameFile(entry.info, info) || !entry.info.ModTime().Equal(info.ModTime()) ||
		entry.info.Size() != info.Size() {
		if c.size += info.Size(); c.entries == nil || c.size > mostBytes {
			c.entries, c.size = map[string]cachedCompanion[T]{}, info.Size()
		}
		path := strings.Clone(path)
		entry = cachedCompanion[T]{info, sync.OnceValues(func() (decoded T, err error) {
			file, err := readCompanion(path, info)
			if err != nil {
				return decoded, err
			}
			return decode(file)
		})}
		c.entries[path] = entry
	}
	c.mutex.Unlock()
	return entry.get()
}
