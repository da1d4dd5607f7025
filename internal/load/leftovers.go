package load

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/linklist"
	"linkonce/internal/object"
)

// copyKey is what an object shares with its copy in an archive or an object library, which may pad or rename it.
type copyKey struct {
	name string
	size int64 // in units of eight bytes
}

func copyKeyOf(name string, size int64) copyKey {
	return copyKey{strings.ToLower(baseName(name)), (size + 7) / 8}
}

// baseName is the name of an object or an archive member, without any folder.
func baseName(name string) string {
	file, member := linklist.SplitMember(name)
	return filepath.Base(cmp.Or(member, file))
}

// copyFinder finds the objects that a file may be a copy of.
type copyFinder map[copyKey][]*object.File

func (known copyFinder) add(file *object.File) {
	key := copyKeyOf(file.Name, int64(len(file.Data)))
	known[key] = append(known[key], file)
}

func (known copyFinder) hasBytesOf(file *object.File) bool {
	return slices.ContainsFunc(known[copyKeyOf(file.Name, int64(len(file.Data)))], func(other *object.File) bool {
		return bytes.HasPrefix(other.Data, file.Data) || bytes.HasPrefix(file.Data, other.Data)
	})
}

// group is leftovers that can be in one link.
type group struct {
	name    string
	entries []entry
}

// groups keeps the order in which its keys were first met.
type groups struct {
	all   []*group
	byKey map[string]*group
}

func (g *groups) add(key string, e entry) {
	if g.byKey == nil {
		g.byKey = map[string]*group{}
	}
	if g.byKey[key] == nil {
		g.byKey[key] = &group{name: key}
		g.all = append(g.all, g.byKey[key])
	}
	g.byKey[key].entries = append(g.byKey[key].entries, e)
}

// linkLeftovers checks the static libraries and objects in the folders that are in no link yet.
func (o *opener) linkLeftovers(folders []*folder) {
	known := copyFinder{}
	for file := range o.used {
		known.add(file)
	}
	o.linkArchives(folders, known)
	if o.request.NoDiscover {
		return
	}
	var loose []string
	for _, f := range folders {
		loose = append(loose, f.Objects...)
	}
	o.linkLoose(o.entriesAt(loose), known)
}

// linkArchives makes a link of each unused static library, and one of the xcframeworks' slices for each platform.
// It adds the members of all libraries to known.
func (o *opener) linkArchives(folders []*folder, known copyFinder) {
	var unused groups
	var members []*object.File
	seen := map[*source]bool{}
	builds := map[[2]string]int{} // by platform and library: two builds of one library meet in no link
	for _, f := range folders {
		paths := slices.DeleteFunc(slices.Clone(f.Archives), isRustLibrary)
		for i, e := range o.loadStrays(paths) {
			repeated := seen[e.source]
			seen[e.source] = true
			members = append(members, e.files...)
			if repeated || e.used ||
				!slices.ContainsFunc(e.files, func(m *object.File) bool { return !known.hasBytesOf(m) }) {
				continue
			}
			key := e.name
			if platform := f.Platforms[paths[i]]; platform != "" {
				build := [2]string{platform, xcframeworkOf(e.name)}
				key = platform + strings.Repeat("+", builds[build])
				builds[build]++
			}
			e.whole = true
			unused.add(key, e)
		}
	}
	for _, g := range unused.all {
		names := make([]string, len(g.entries))
		for i, e := range g.entries {
			names[i] = e.name
		}
		o.linkObjects(candidatesIn(g.entries), strings.Join(names, ", "))
	}
	for _, member := range members {
		known.add(member)
	}
}

func xcframeworkOf(path string) string {
	bundle, _, _ := strings.Cut(path, ".xcframework/")
	return filepath.Base(bundle)
}

func isRustLibrary(path string) bool { return filepath.Ext(path) == ".rlib" }

// isRustObject goes by rustc's name for its objects. What they share is named by a hash of its definition.
func isRustObject(name string) bool { return strings.HasSuffix(baseName(name), ".rcgu.o") }

// linkLoose makes a link of the unused objects of each folder or Swift package, where they could be one.
func (o *opener) linkLoose(all []entry, known copyFinder) {
	var unused []entry
	builtIn := map[string]bool{} // the folders whose objects a build system has accounted for
	for _, e := range all {
		if e.listed || len(known[copyKeyOf(e.name, e.size)]) > 0 && !e.used {
			builtIn[e.strayIn] = true
		} else if !e.used && !isRustObject(e.name) {
			unused = append(unused, e)
		}
	}
	o.load(unused)
	var places groups
	for _, e := range o.withoutTwins(unused) {
		o.suspectBrokenLink(e.files[0])
		if builtIn[e.strayIn] {
			o.passBy(e.name, "no binary shows that it was linked from this object, as from those beside it")
		} else {
			places.add(cmp.Or(buildtree.PackageOf(e.strayIn), e.strayIn), e)
		}
	}
	for _, place := range places.all {
		found := candidatesIn(place.entries)
		ofPackage := buildtree.PackageOf(place.entries[0].strayIn) != ""
		why := "in none of the links that were found; name it with the rest of its link"
		if ofPackage || len(found) > 1 {
			if why = clashIn(found); why == "" {
				o.linkObjects(append(found, dependenciesIn(place.name, all)...), o.shown(place.name))
				continue
			}
		}
		for _, e := range place.entries {
			o.passBy(e.name, why)
		}
	}
}

// suspectBrokenLink takes a damaged executable for the user's own, given an object with main that is in no link.
// Without lists nothing else shows that the build made it.
func (o *opener) suspectBrokenLink(unused *object.File) {
	if !definesMain(unused) {
		return
	}
	sources := slices.Collect(sourceNames(unused))
	compiledHere := o.isBuildFolder(compiledIn(unused)) || slices.ContainsFunc(o.folders, func(f *folder) bool {
		return len(sources) > 0 && f.Sources[sources[0]]
	})
	for _, f := range o.folders {
		for _, image := range f.images {
			for _, err := range image.errs {
				if compiledHere && faultOf(err) == finding.Damaged && buildtree.IsExecutable(image.path) {
					o.leaveOut(err, finding.Own)
				}
			}
		}
	}
}

// dependenciesIn offers a package's objects that are in other links too, for those that a library module needs.
func dependenciesIn(folder string, all []entry) []candidate {
	var entries []entry
	for _, e := range all {
		if e.used && buildtree.PackageOf(e.strayIn) == folder {
			e.lazy = true
			entries = append(entries, e)
		}
	}
	return slices.DeleteFunc(candidatesIn(entries), func(c candidate) bool { return definesMain(c.file) })
}

// targetName is a name among the objects of one architecture.
type targetName struct {
	target
	name string
}

// clashIn says why objects cannot be of one link, or returns "".
func clashIn(found []candidate) string {
	owners := map[targetName]*object.File{}
	for _, c := range found {
		for name := range strongNames(c.file) {
			at := targetName{targetOf(c.file), name}
			if owners[at] != nil && owners[at] != c.file {
				return "in none of the links that were found, and the objects beside it are of several (two define " +
					name + "); name those of one"
			}
			owners[at] = c.file
		}
	}
	return ""
}

// withoutTwins drops the objects that define nothing, and those that are another build of one that is in a link:
// most of their strong names are its, or lacking any they have its name.
func (o *opener) withoutTwins(unused []entry) []entry {
	if len(unused) == 0 {
		return nil
	}
	taken := map[targetName]bool{}
	for _, c := range candidatesIn(unused) {
		for name := range strongNames(c.file) {
			taken[targetName{targetOf(c.file), name}] = false
		}
	}
	names := map[string]bool{}
	for file := range o.used {
		names[baseName(file.Name)] = true
		for name := range strongNames(file) {
			at := targetName{targetOf(file), name}
			if _, asked := taken[at]; asked && name != "main" {
				taken[at] = true
			}
		}
	}
	return slices.DeleteFunc(unused, func(e entry) bool {
		if len(e.files) == 0 || e.files[0].Kind != object.Relocatable {
			return true
		}
		var strong, shared int
		for name := range strongNames(e.files[0]) {
			if strong++; taken[targetName{targetOf(e.files[0]), name}] {
				shared++
			}
		}
		linkOnce := slices.ContainsFunc(e.files[0].Symbols, func(s object.Symbol) bool { return s.LinkOnce() })
		return 2*shared > strong || strong == 0 && (!linkOnce || names[baseName(e.name)])
	})
}
