package buildtree

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/load/filekind"
	"linkonce/internal/load/linklist"
)

// Contents is what a folder holds. Paths start with the folder's as it was given, where they are in it.
type Contents struct {
	Images     []string
	Objects    []string
	Prelinked  []string // those of the objects that may have recipes of their own
	Archives   []string
	Packages   []string
	DebugFiles []string          // those in dSYM bundles, and those named like ELF's
	Lists      []*Recipe         // of SwiftPM and Xcode
	Sources    map[string]bool   // the base names of the source files
	Platforms  map[string]string // of the archives and images that are slices of an xcframework
}

var (
	// Files of these kinds are not opened to see whether they are images.
	plainExtensions = strings.Fields(`.d .h .hpp .swiftdeps .swiftmodule .swiftdoc .dia .pcm .dwo .dwp .json .png .jpg
		.txt .md .cmake .make .plist .strings .xml .html .js .py .rs .rmeta .gcno .gcda .Po .Plo .la`)
	zipExtensions = strings.Fields(".ipa .zip .apk .aar .aab .whl")
	tarExtensions = strings.Fields(".tar .tgz .tar.gz .tzst .tar.zst .deb .ddeb")
	// These may hold machine code, in a form that is not read.
	unreadExtensions = strings.Fields(".txz .7z .dmg .pkg .rpm .exe .dll .wasm")
)

// IsPlain reports whether a file is known by its name to hold no machine code.
func IsPlain(path string) bool {
	return slices.Contains(plainExtensions, filepath.Ext(path)) || linklist.IsSourceName(path)
}

// IsZipName reports whether a zip file of that name is one to look into. Documents and Java archives are zips too.
func IsZipName(path string) bool {
	return slices.Contains(zipExtensions, strings.ToLower(filepath.Ext(path)))
}

// IsPackageName reports whether a file of that name is a zip file, tar file or Debian package to look into.
func IsPackageName(path string) bool {
	return IsZipName(path) ||
		slices.ContainsFunc(tarExtensions, func(extension string) bool { return strings.HasSuffix(path, extension) })
}

// IsRecord reports whether a file is one of those from which a build or a bundle is understood.
func IsRecord(path string) bool {
	name := filepath.Base(path)
	extensions := []string{".LinkFileList", ".ninja", ".params", ".objlist", ".rsp", ".resp", ".dwo", ".dwp"}
	return slices.Contains(extensions, filepath.Ext(name)) || name == "link.txt" || name == cmakeCache ||
		strings.HasSuffix(name, dependencySuffix) || strings.Contains(name, linkMapInfix) || isXCFrameworkIndex(path)
}

// Folder reads a build folder or bundle.
func (f *Finder) Folder(folder string) Contents {
	contents := Contents{Sources: map[string]bool{}, Platforms: map[string]string{}}
	root := Real(folder)
	named := func(path string) string {
		relative, _ := Within(root, path)
		return filepath.Join(folder, relative)
	}
	var unknown, indexes []string
	f.walk(root, false, func(path string, inner bool) {
		switch name := filepath.Base(path); {
		case strings.HasSuffix(filepath.Dir(path), dwarfFolder):
			contents.DebugFiles = append(contents.DebugFiles, named(path))
		case filepath.Ext(name) == ".LinkFileList":
			contents.Lists = append(contents.Lists, listRecipe(path))
		case filepath.Ext(name) == ".o":
			contents.Objects = append(contents.Objects, path)
		case linklist.IsSourceName(name):
			contents.Sources[name] = true
		case isXCFrameworkIndex(path):
			indexes = append(indexes, path)
		case !inner && !IsPlain(name) && !isCargoScript(path):
			unknown = append(unknown, path)
		}
	})
	for i, path := range contents.Objects {
		contents.Objects[i] = named(path)
		within, _ := filepath.Split(path)
		f.real[within] = filepath.Dir(path) // a walk follows no link to a folder
		if len(f.ForObject(path)) > 0 {
			contents.Prelinked = append(contents.Prelinked, named(path))
		}
	}
	for i, kind := range f.kindsOf(root, unknown) {
		switch path := named(unknown[i]); {
		case kind == filekind.Image:
			if contents.Images = append(contents.Images, path); filepath.Ext(path) == ".debug" {
				contents.DebugFiles = append(contents.DebugFiles, path)
			}
		case IsPackageName(path) && filekind.IsRegular(path):
			contents.Packages = append(contents.Packages, path)
		case slices.Contains(unreadExtensions, filepath.Ext(path)) || strings.Contains(filepath.Base(path), ".tar."):
			f.NotEntered[unknown[i]] = "a package or binary of a kind that is not read"
		case kind == filekind.Archive, kind == filekind.Other && isBrokenArchive(path):
			contents.Archives = append(contents.Archives, path)
		case kind == filekind.Object && strings.Contains(path, ".framework/"): // a static framework can be one object
			contents.Archives = append(contents.Archives, path)
		case kind == filekind.Object && linklist.IsInputName(path):
			contents.Objects = append(contents.Objects, path)
		case kind == filekind.Other && f.isBrokenImage(unknown[i]):
			contents.Images = append(contents.Images, path)
		}
	}
	for _, index := range indexes {
		f.addPlatforms(&contents, index, named(filepath.Dir(index)))
	}
	contents.Images = append(contents.Images, f.outputsOutside(root)...)
	return contents
}

// isBrokenImage reports whether a file of no known kind stands where an image should, as after a link that was killed.
func (f *Finder) isBrokenImage(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || linklist.IsInputName(path) {
		return false
	}
	name, runs := filepath.Base(path), info.Mode()&0o111 != 0
	isMain := slices.ContainsFunc([]string{".app/", ".appex/", ".xctest/"}, func(kind string) bool {
		return strings.HasSuffix(path, "/"+name+kind+name) ||
			strings.HasSuffix(path, "/"+name+kind+"Contents/MacOS/"+name)
	})
	if info.Size() == 0 {
		return runs || isMain || f.IsProduct(path)
	}
	return (isMain || (runs || isLibraryName(path)) && f.IsProduct(path)) && !IsScript(path)
}

// IsScript tells a script that stands for an image from the remains of one.
func IsScript(path string) bool {
	file, _, err := filekind.OpenRegular(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start, _ := io.ReadAll(io.LimitReader(file, 16))
	return slices.ContainsFunc([]string{"#!", "/*", "INPUT", "GROUP"}, func(opening string) bool {
		return bytes.HasPrefix(start, []byte(opening))
	})
}

func isBrokenArchive(path string) bool {
	if filepath.Ext(path) != ".a" || !filekind.IsRegular(path) {
		return false
	}
	script, _ := linklist.ReadScript(path)
	return script == nil
}

// isCargoScript reports whether a file is a compiled build script, which runs in the build and is no product.
func isCargoScript(path string) bool {
	name := strings.ReplaceAll(filepath.Base(path), "_", "-")
	return strings.HasPrefix(name, "build-script-") && filepath.Base(filepath.Dir(filepath.Dir(path))) == "build"
}

// kindsOf opens files to see what they are, and records those that may hide a binary.
func (f *Finder) kindsOf(root string, paths []string) []filekind.Kind {
	kinds := make([]filekind.Kind, len(paths))
	errs := make([]error, len(paths))
	f.pool.Each(len(paths), func(_, i int) { kinds[i], errs[i] = filekind.At(paths[i]) })
	for i, err := range errs {
		switch path := paths[i]; {
		case err == nil:
		case filekind.IsUnreadable(err):
			f.Unreadable[path] = err
		case errors.Is(err, fs.ErrNotExist):
			if _, err := os.Lstat(path); err == nil && (isLibraryName(path) || IsPackageName(path)) {
				f.NotEntered[path] = "a symbolic link that leads nowhere"
			}
		case IsFolder(path):
			if _, inside := Within(root, Real(path)); !inside {
				f.NotEntered[path] = "a link to a folder elsewhere, which is not followed; name it to have it scanned"
			}
		}
	}
	return kinds
}

func isLibraryName(path string) bool {
	return slices.Contains([]string{".a", ".so", ".dylib", ".framework", ".app"}, filepath.Ext(path))
}

// outputsOutside returns the images that the recipes in a folder write elsewhere.
func (f *Finder) outputsOutside(root string) (images []string) {
	for _, output := range slices.Sorted(maps.Keys(f.byOutput)) {
		_, ours := Within(root, f.byOutput[output].File)
		if _, inside := Within(root, output); inside || !ours {
			continue
		}
		kind, err := filekind.At(output)
		if kind == filekind.Image || kind == filekind.Other && f.isBrokenImage(output) {
			images = append(images, output)
		} else if filekind.IsUnreadable(err) {
			f.Unreadable[output] = err
		}
	}
	return images
}

// LibrariesIn returns the static libraries that lie directly in a folder of products, and the objects of its
// object libraries.
func LibrariesIn(folder string) (found Contents) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		switch filepath.Ext(path) {
		case ".a":
			found.Archives = append(found.Archives, path)
		case ".framework":
			path = filepath.Join(path, strings.TrimSuffix(entry.Name(), ".framework"))
			if kind, _ := filekind.At(path); kind.IsStatic() {
				found.Archives = append(found.Archives, path)
			}
		case ".objlib":
			found.Objects = append(found.Objects, ObjectsIn(path)...)
		}
	}
	return found
}

// ObjectsIn returns the objects that lie directly in a folder.
func ObjectsIn(folder string) (paths []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".o" {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

// maxNearby bounds the search around a binary that was named alone, since nobody asked for those folders to be read.
const maxNearby = 50_000

// Nearby returns the objects and archives in and below some folders, the shallowest first, as far as a quick look goes.
func Nearby(folders []string) (found Contents) {
	seen := map[string]bool{}
	for budget := maxNearby; len(folders) > 0 && budget > 0; folders = folders[1:] {
		if seen[folders[0]] {
			continue
		}
		seen[folders[0]] = true
		entries, _ := os.ReadDir(folders[0])
		budget -= len(entries)
		for _, entry := range entries {
			switch path := filepath.Join(folders[0], entry.Name()); {
			case entry.IsDir() && !isPruned(path):
				folders = append(folders, path)
			case filepath.Ext(path) == ".o":
				found.Objects = append(found.Objects, path)
			case filepath.Ext(path) == ".a":
				found.Archives = append(found.Archives, path)
			}
		}
	}
	return found
}
