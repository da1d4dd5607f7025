package link

import (
	"iter"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"linkonce/internal/object"
)

// Program is an executable with the dynamic libraries that load into its process, for one architecture.
// Where no executable loads a library, that library is in the executable's place.
// Its methods are safe for concurrent use.
type Program struct {
	Executable *Image
	Arch       object.Arch
	Format     object.Format
	Images     []*Image // in load order: the executable, its libraries, then each plugin with those that it adds
	Rooted     bool     // the system's libraries come from a root that the user named, and not from this machine

	sharedOnce sync.Once
	shared     []Shared
	orderOnce  sync.Once
	relocated  []*Image
	byFileOnce sync.Once
	byFile     map[*object.File]*Image
}

// Image is an executable or library as one program loads it. Programs share its File, so cache by that.
type Image struct {
	File *object.File
	Name string // for messages
	*object.Dynamic
	*object.Linkage

	System    bool // it is the toolchain's own runtime, such as libc, or on Apple's platforms the system's
	Installed bool // it was only followed into the system's folders
	Plugin    bool // it is loaded at run time
	Followed  bool // it was not named, so its own link is not checked

	// Stage is 0 for what loads at the start, and then counts the plugins.
	Stage int
	// Libraries has the image for each of Needs, or nil where it is not on disk.
	Libraries []*Image
	// Scope is where the image's references are searched, in order, when they name no library.
	Scope []*Image

	// Debug returns the image's dSYM or separate debug file, or nil. The first call may look for it.
	Debug func() *object.File
	// Inputs returns the link that made the image, whose Objects may be none. The first call may read them.
	Inputs func() *Inputs
}

// Describers returns the files that hold the image's debug information: the image itself, its dSYM or debug file, or
// else the objects that it was linked from. It returns none for the system's libraries, which are not read.
func (i *Image) Describers() []*object.File {
	switch {
	case i.System:
		return nil
	case i.File.SectionNamed(".debug_info") >= 0:
		return []*object.File{i.File}
	case i.Debug() != nil:
		return []*object.File{i.Debug()}
	}
	return i.Inputs().Objects
}

// Definition is one image's definition of a name that the loader knows.
type Definition struct {
	Image *Image
	*object.Export
}

// Shared is a name that several images export.
type Shared struct {
	Name        string
	Definitions []Definition // in load order; an image has one for each version
}

// Definitions returns the exports of a name in load order, without those that only stand for another image's:
// stubs and aliases. An executable's copy of a library's variable is among them, marked Copied.
func (p *Program) Definitions(name string) []Definition {
	return definitionsIn(p.Images, object.KeyOf(name))
}

func definitionsIn(images []*Image, key object.Key) (found []Definition) {
	for _, image := range images {
		for export := range image.Exported(key) {
			if !export.Stub && export.Alias == nil {
				found = append(found, Definition{image, export})
			}
		}
	}
	return found
}

// Shared returns the names that have Definitions in more than one image, in the order of their first.
func (p *Program) Shared() []Shared {
	p.sharedOnce.Do(func() {
		exported := p.Executable.Linkage
		var keys []object.Key
		for i := range exported.Exports {
			keys = append(keys, exported.ExportKey(i))
		}
		listed := map[string]bool{}
		for _, key := range slices.Concat(keys, sharedAmong(p.Images[1:])) {
			if found := definitionsIn(p.Images, key); inSeveral(found) && !listed[key.Name] {
				listed[key.Name] = true
				p.shared = append(p.shared, Shared{key.Name, found})
			}
		}
	})
	return p.shared
}

func inSeveral(found []Definition) bool {
	return len(found) > 1 && found[0].Image != found[len(found)-1].Image
}

// overlap is the names that some libraries share. Most programs of a build load the same ones.
type overlap struct {
	libraries []*object.Linkage
	keys      []object.Key
}

// lastOverlap has for a library the latest overlap in which it came first.
var lastOverlap object.Memo[*atomic.Pointer[overlap]]

func sharedAmong(libraries []*Image) []object.Key {
	if len(libraries) < 2 {
		return nil
	}
	last := lastOverlap.Get(libraries[0].File, func() *atomic.Pointer[overlap] { return new(atomic.Pointer[overlap]) })
	made := &overlap{}
	for _, image := range libraries {
		made.libraries = append(made.libraries, image.Linkage)
	}
	if known := last.Load(); known != nil && slices.Equal(known.libraries, made.libraries) {
		return known.keys
	}
	made.keys = slices.DeleteFunc(repeatedKeys(libraries), func(key object.Key) bool {
		return !inSeveral(definitionsIn(libraries, key))
	})
	last.Store(made)
	return made.keys
}

// repeatedKeys returns, once each, the exported names that may occur twice. A filter of hashes spares most names
// from being read at all, since this is done for every program that loads a large library.
func repeatedKeys(images []*Image) (repeated []object.Key) {
	count := 0
	for _, image := range images {
		count += len(image.Exports)
	}
	once := make([]uint64, 1<<bits.Len(uint(count)))
	twice := make([]uint64, len(once))
	place := func(key object.Key) (word, bit uint64) {
		return key.Hash >> 6 & uint64(len(once)-1), 1 << (key.Hash & 63)
	}
	for key := range exportKeys(images) {
		word, bit := place(key)
		twice[word] |= once[word] & bit
		once[word] |= bit
	}
	listed := map[string]bool{}
	for key := range exportKeys(images) {
		if word, bit := place(key); twice[word]&bit != 0 && !listed[key.Name] {
			listed[key.Name] = true
			repeated = append(repeated, key)
		}
	}
	return repeated
}

func exportKeys(images []*Image) iter.Seq[object.Key] {
	return func(yield func(object.Key) bool) {
		for _, image := range images {
			for i := range image.Exports {
				if !yield(image.ExportKey(i)) {
					return
				}
			}
		}
	}
}

// ImageOf returns the image of a file, or nil.
func (p *Program) ImageOf(file *object.File) *Image {
	p.byFileOnce.Do(func() {
		p.byFile = make(map[*object.File]*Image, len(p.Images))
		for _, image := range slices.Backward(p.Images) {
			p.byFile[image.File] = image
		}
	})
	return p.byFile[file]
}

// Own returns the images that are not the system's.
func (p *Program) Own() []*Image {
	return slices.DeleteFunc(slices.Clone(p.Images), func(image *Image) bool { return image.System })
}
