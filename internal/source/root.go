// Package source finds the source files that debug information names, and says whose they are.
package source

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// Root is the folder that locations are relative to. It is safe for concurrent use.
type Root struct {
	dir      string
	resolved string // dir without symbolic links
	working  string

	mutex sync.Mutex
	found map[query]string
	files map[string]bool
	texts Texts
}

type query struct{ near, path string }

// NewRoot returns the root dir, or by default the enclosing git checkout, else the working folder.
// dir need not exist, since it may be where another machine had its checkout.
func NewRoot(dir string) (*Root, error) {
	working, err := os.Getwd()
	if err != nil {
		return nil, fmt.Errorf("cannot find the working folder: %w", err)
	}
	root := &Root{working: working, found: map[query]string{}, files: map[string]bool{}}
	if root.dir = Under(working, dir); dir == "" {
		root.dir = enclosingCheckout(working)
	}
	if root.isFile(root.dir) {
		return nil, fmt.Errorf("the source root %s is not a folder", dir)
	}
	root.resolved = resolve(root.dir)
	return root, nil
}

func enclosingCheckout(working string) string {
	for at := working; at != filepath.Dir(at); at = filepath.Dir(at) {
		if _, err := os.Stat(filepath.Join(at, ".git")); err == nil {
			return at
		}
	}
	return working
}

// Dir returns the root's absolute path.
func (r *Root) Dir() string { return r.dir }

// manifests describe a build, and so are where a fault of its links is mended.
var manifests = []string{
	"Package.swift", "Podfile", "CMakeLists.txt", "MODULE.bazel", "meson.build", "Makefile.am", "Makefile",
}

// Manifest returns the file in the root that describes the build, or "".
func (r *Root) Manifest() string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, name := range manifests {
		if r.isFile(filepath.Join(r.dir, name)) {
			return name
		}
	}
	return ""
}

// InCheckout returns the root's path inside its git checkout, which is "." for the checkout itself.
func (r *Root) InCheckout() string {
	path, _ := filepath.Rel(enclosingCheckout(r.dir), r.dir) // one holds the other
	return path
}

// File returns a path that the user or a build named, relative to the root where it lies inside, else in full.
func (r *Root) File(path string) string {
	path = Under(r.working, path)
	if relative, ok := r.inside(path); ok {
		return relative
	}
	return path
}

// Relative returns a source path relative to the root where the file is found there, else as it was recorded.
// near is the folder of the object that named it.
func (r *Root) Relative(near, path string) string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	found, done := r.found[query{near, path}]
	if !done {
		path = strings.Clone(path) // it may point into a mapped file
		found = r.find(Under(r.working, near), filepath.Clean(path))
		r.found[query{strings.Clone(near), path}] = found
	}
	return found
}

func (r *Root) find(near, path string) string {
	here := filepath.IsAbs(path) && r.isFile(path)
	if filepath.IsAbs(path) {
		if relative, ok := r.inside(path); ok {
			return relative
		}
		if relative, ok := r.inside(resolve(path)); ok {
			return relative
		}
	}
	owner := DependencyOf(path)
	for _, candidate := range movedTo(append(foldersUp(near), r.working, r.dir), path) {
		relative, ok := r.inside(candidate)
		// A system header or a package's file is never the user's file of the same name.
		if !ok || !r.isFile(candidate) || owner != "" && owner != DependencyOf(relative) {
			continue
		}
		// Its contents tell a copied checkout, whose original is still there, from an unrelated file.
		if !here || r.texts.read(path).MD5 != "" && r.texts.read(path).MD5 == r.texts.read(candidate).MD5 {
			return relative
		}
	}
	return path
}

// movedTo returns where a path may be that is relative to an unknown folder, or starts with another checkout's.
// Its longest tail comes first.
func movedTo(bases []string, path string) (places []string) {
	for tail := strings.TrimPrefix(path, "/"); tail != ""; _, tail, _ = strings.Cut(tail, "/") {
		for _, base := range bases {
			places = append(places, filepath.Join(base, tail))
		}
	}
	return places
}

// foldersUp returns a folder and those above it.
func foldersUp(dir string) []string {
	folders := []string{dir}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		folders = append(folders, filepath.Dir(dir))
	}
	return folders
}

func (r *Root) inside(path string) (string, bool) {
	for _, dir := range []string{r.dir, r.resolved} {
		if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
			return relative, true
		}
	}
	return "", false
}

func (r *Root) isFile(path string) bool {
	regular, known := r.files[path]
	if !known {
		info, err := os.Stat(path)
		regular = err == nil && info.Mode().IsRegular()
		r.files[path] = regular
	}
	return regular
}

// resolve follows symbolic links where the path exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
