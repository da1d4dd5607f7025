package load

import (
	"cmp"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/load/buildtree"
)

// folder is a build folder, bundle or package that the user named, or a package in one.
type folder struct {
	buildtree.Contents
	name     string
	root     string // its path, without symbolic links
	images   []entry
	packages []*folder // those in it
	listed   bool      // its lists gave a link
}

// readFolder returns a folder, and then the packages in it at any depth.
func (o *opener) readFolder(path string) []*folder {
	found := &folder{Contents: o.finder.Folder(path), root: buildtree.Real(path)}
	found.name, _ = o.store.unpacked.Shown(path)
	// Of the hard links to one file, such as Cargo makes, the shortest path is the name that people know.
	// A symbolic link comes last, since a library finds others from where it really lies.
	penalty := map[string]int{}
	for _, image := range found.Images {
		if info, err := os.Lstat(image); err == nil && !info.Mode().IsRegular() {
			penalty[image] = math.MaxInt32
		}
	}
	byLength := func(a, b string) int { return cmp.Compare(penalty[a]+len(a), penalty[b]+len(b)) }
	sources := map[string]*source{}
	for _, image := range slices.SortedStableFunc(slices.Values(found.Images), byLength) {
		name := image
		if _, inside := buildtree.Within(path, image); !inside {
			name = o.shown(image)
		}
		sources[image] = o.store.find(name, image)
	}
	for _, image := range found.Images {
		found.images = append(found.images, entry{source: sources[image], image: true})
	}
	o.debugFiles = append(o.debugFiles, sourcesOf(o.entriesAt(found.DebugFiles))...)
	for _, each := range found.Packages {
		found.packages = append(found.packages, o.readPackage(each, false)...)
	}
	return append([]*folder{found}, found.packages...)
}

// productExtensions are those of packages that hold programs. Other zip and tar files may hold anything.
var productExtensions = strings.Fields(".ipa .apk .aar .aab .whl .deb")

// readPackage unpacks a zip file, a tar file or a Debian package.
func (o *opener) readPackage(path string, named bool) []*folder {
	name, _ := o.store.unpacked.Shown(path)
	owner := ownerIf(named)
	if !named && !slices.Contains(productExtensions, filepath.Ext(path)) {
		owner = finding.Nobody
	}
	at, faults, err := o.store.unpacked.Add(path)
	if err != nil {
		o.leaveOut(fault(finding.Gone, name, "%v", err), owner)
		return nil
	}
	for _, each := range faults {
		o.leaveOut(fault(finding.Gone, o.shown(each.Path), "could not be unpacked: %v", each.Err), owner)
	}
	return o.readFolder(at)
}

// linkRestOf adds what the images of the folders do not hold.
func (o *opener) linkRestOf(folders []*folder) {
	for _, f := range folders {
		if o.request.NoDiscover {
			continue
		}
		for _, c := range candidatesIn(o.loadStrays(f.Prelinked)) {
			f.listed = o.innerLink(c.file, nil) != nil || f.listed
		}
		if !f.listed && !f.hasImage() {
			o.linkLists(f)
		}
	}
	o.linkLeftovers(folders)
}

// linkLists makes links of the lists whose output is gone.
func (o *opener) linkLists(f *folder) {
	for _, recipe := range f.Lists {
		entries, list := o.readRecipe(recipe)
		o.noteRecipe(list)
		o.load(entries)
		found := candidatesIn(entries)
		o.linkObjects(found, o.shown(recipe.File))
		f.listed = f.listed || len(found) > 0
	}
}

func (f *folder) hasImage() bool {
	return slices.ContainsFunc(f.images, func(e entry) bool { return e.forgotten || len(e.files)+len(e.errs) > 0 })
}

// gaveNothing reports whether no file of a folder is in a link.
func (o *opener) gaveNothing(f *folder) bool {
	used := func(path string) bool { return o.store.find(path, path).used }
	read := func(e entry) bool { return e.forgotten || len(e.files) > 0 }
	serves := func(path string) bool { return o.debugUsed[path] }
	return !f.listed && !slices.ContainsFunc(f.DebugFiles, serves) && !slices.ContainsFunc(f.images, read) &&
		!slices.ContainsFunc(f.Archives, used) && !slices.ContainsFunc(f.Objects, used)
}

// checkFolderUsed refuses a named folder of which nothing could be checked.
func (o *opener) checkFolderUsed(f *folder) {
	if !o.gaveNothing(f) || slices.ContainsFunc(f.packages, func(inner *folder) bool { return !o.gaveNothing(inner) }) {
		return
	}
	inside := slices.IndexFunc(o.Gaps, func(g finding.Gap) bool {
		_, inside := buildtree.Within(f.name, g.File)
		return inside
	})
	switch {
	case inside >= 0:
		o.nothingToScan([]string{f.name}, o.Gaps[inside:])
	case len(f.DebugFiles) > 0 && len(f.Images)+len(f.Archives) == 0:
		o.refuse(f.name, strayDebugFile)
	case o.arch != "" && len(f.Images)+len(f.Archives) > 0:
		o.refuse(f.name, "nothing to scan: no binary in this folder has code for %s", o.arch)
	case len(f.Archives) == 0 || !o.hasLinks(): // else its libraries are copies of what was checked
		o.refuse(f.name, "nothing to scan: this folder holds no linked binary, list of link inputs or static "+
			"library; build first, or name the objects")
	}
}

func (o *opener) entriesAt(paths []string) []entry {
	entries := make([]entry, len(paths))
	for i, found := range o.store.findAll(len(paths), func(i int) (string, string) { return paths[i], paths[i] }) {
		entries[i] = entry{source: found, strayIn: filepath.Dir(paths[i])}
	}
	return entries
}

// loadStrays loads files that merely lie in a folder.
func (o *opener) loadStrays(paths []string) []entry {
	entries := o.entriesAt(paths)
	o.load(entries)
	return entries
}

// notePassedBy says what the walks could not read, or did not enter.
func (o *opener) notePassedBy() {
	for _, path := range slices.Sorted(maps.Keys(o.finder.Unreadable)) {
		o.lack(o.shown(path), "%v", o.finder.Unreadable[path])
	}
	for _, path := range slices.Sorted(maps.Keys(o.finder.NotEntered)) {
		gap := finding.Gap{File: o.shown(path), Cause: o.finder.NotEntered[path], Fault: finding.Unsupported}
		if gap.Owner = finding.Nobody; o.finder.IsProduct(path) {
			gap.Owner = finding.Own
		}
		o.note(gap)
	}
}
