// Package buildtree finds the images in a build folder, and the lists in which build systems keep their inputs.
package buildtree

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/load/filekind"
	"linkonce/internal/load/linklist"
	"linkonce/internal/work"
)

// Recipe is a build system's record of one link.
type Recipe struct {
	File string // the absolute path of what holds it
	Arch string // if its place says so
	Read func() (*linklist.List, error)
	// Partial is set for a list of objects alone, where nothing says which static libraries came after them.
	Partial bool
}

// Match is a recipe that may have made an output.
type Match struct {
	*Recipe
	Certain bool // by its place; otherwise only the output's contents can tell
}

// Finder remembers the folders that it has read. All its paths are absolute and free of symbolic links.
type Finder struct {
	pool      *work.Pool
	real      map[string]string
	searched  map[string]bool // folders whose enclosing build folder was looked for
	read      map[string]bool // lists, and folders that were walked
	moves     map[string]linklist.Move
	byOutput  map[string]*Recipe
	byProduct map[string][]*xcodeList
	// Root is the folder, if any, in which absolute symbolic links mean its own files.
	Root string
	// Unreadable holds the errors met in reading folders and lists, by path.
	Unreadable map[string]error
	// NotEntered holds the reasons why a walk passed by what may hold binaries, by path.
	NotEntered map[string]string
}

// New returns a Finder that stops walking when the pool's context ends.
func New(pool *work.Pool) *Finder {
	return &Finder{
		pool: pool, real: map[string]string{}, searched: map[string]bool{}, read: map[string]bool{},
		moves: map[string]linklist.Move{}, byOutput: map[string]*Recipe{}, byProduct: map[string][]*xcodeList{},
		Unreadable: map[string]error{}, NotEntered: map[string]string{},
	}
}

// ForImage returns the recipes that may have made a linked image.
func (f *Finder) ForImage(path string) []Match {
	path = f.realFile(path)
	if recipe := cmp.Or(swiftPMRecipe(path), bazelRecipe(path)); recipe != nil {
		return []Match{{recipe, true}}
	}
	return f.indexed(path)
}

// IsProduct reports whether a build system says that it links the file at a path.
func (f *Finder) IsProduct(path string) bool {
	if dylib := DebugDylib(path); dylib != "" {
		path = dylib
	}
	return slices.ContainsFunc(f.ForImage(path), func(m Match) bool {
		list, err := m.Read()
		return m.Certain && err == nil && len(list.Inputs) > 0
	})
}

// ForObject returns the recipes that may have made an object, which is then a prelinked one.
func (f *Finder) ForObject(path string) []Match {
	folder := f.RealFolder(path)
	if f.readEnclosing(folder); len(f.byOutput)+len(f.byProduct) == 0 {
		return nil
	}
	path = filepath.Join(folder, filepath.Base(path))
	if strings.Contains(path, "/Objects-") && f.byOutput[path] == nil {
		return nil // a compiler's output, which may have its module's name
	}
	return f.indexed(path)
}

func (f *Finder) indexed(output string) []Match {
	f.readEnclosing(filepath.Dir(output))
	if recipe := f.byOutput[output]; recipe != nil {
		return []Match{{recipe, true}}
	}
	return f.xcodeMatches(output)
}

// readEnclosing indexes the nearest build folder at or above a folder.
func (f *Finder) readEnclosing(folder string) {
	for ; !f.searched[folder]; folder = filepath.Dir(folder) {
		f.searched[folder] = true
		if filekind.IsRegular(filepath.Join(folder, "build.ninja")) {
			f.readNinjaFolder(folder)
			return
		}
		if filekind.IsRegular(filepath.Join(folder, cmakeCache)) {
			f.walk(folder, false, nil)
			return
		}
		if intermediates := xcodeIntermediates(folder); len(intermediates) > 0 {
			for _, each := range intermediates {
				f.walk(each, false, nil)
			}
			return
		}
	}
}

// RealFolder is Real for the folder of a path, which may have ".." after a symbolic link.
func (f *Finder) RealFolder(path string) string {
	folder, _ := filepath.Split(path)
	if f.real[folder] == "" {
		f.real[folder] = Real(cmp.Or(folder, "."))
	}
	return f.real[folder]
}

// realFile is Real for one of many files in a folder.
func (f *Finder) realFile(path string) string {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return Real(path)
	}
	return filepath.Join(f.RealFolder(path), filepath.Base(path))
}

// Real returns the absolute path without symbolic links, as far as it can be told.
func Real(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if filepath.IsAbs(path) {
		return path
	}
	working, _ := filepath.Abs(".")
	return filepath.Join(Real(working), path)
}

// Within returns a path relative to a folder, if it is in it.
func Within(folder, path string) (string, bool) {
	relative, err := filepath.Rel(folder, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// movableList is the recipe in a list whose paths say where the build folder was when it was written.
func movableList(path string, folders ...string) *Recipe {
	return &Recipe{File: path, Read: func() (*linklist.List, error) { return readMovable(path, folders...) }}
}

func readMovable(path string, folders ...string) (*linklist.List, error) {
	place := linklist.Place{Folders: append(slices.Clip(folders), filepath.Dir(path))}
	list, err := readRegular(path, place)
	if err != nil {
		return nil, err
	}
	if place.Move = linklist.FindMove(filepath.Dir(path), list.Names()); place.Move.None() {
		return list, nil
	}
	return readRegular(path, place)
}

// addRecipeAt indexes a list that names its output.
func (f *Finder) addRecipeAt(path string, list *linklist.List, err error) {
	if err != nil {
		f.Unreadable[path] = err
	} else if list.Output != "" {
		f.byOutput[Real(list.Output)] = &Recipe{File: path, Read: func() (*linklist.List, error) { return list, nil }}
	}
}

func readRegular(path string, place linklist.Place) (*linklist.List, error) {
	file, _, err := filekind.OpenRegular(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return linklist.Read(filepath.Base(path), file, place)
}

// productNames returns what a build system may call the product whose file has a name, the likeliest first.
func productNames(name string) []string {
	names := []string{name}
	for _, extension := range []string{DebugDylibSuffix, ".dylib", ".so", ".xctest", ".o"} {
		if stem, ok := strings.CutSuffix(name, extension); ok {
			return slices.Compact(append(names, stem, strings.TrimPrefix(stem, "lib")))
		}
	}
	return names
}
