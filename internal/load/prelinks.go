package load

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/stale"
	"linkonce/internal/object"
)

// prelink is the part of a debug map that describes the inside of one prelinked object.
type prelink = []object.DebugObject

// splitPrelinks parts a debug map into what the linker loaded itself and the insides of prelinked objects.
// It drops the entries that a known prelinked object accounts for in its own map.
func splitPrelinks(noted []object.DebugObject, marks []uint64, known []candidate) ([]object.DebugObject, []prelink) {
	var direct []object.DebugObject
	var prelinks []prelink
	inside := map[string]bool{}
	for _, c := range known {
		for _, entry := range c.file.DebugMap() {
			inside[entry.Path] = true
		}
	}
	index := map[uint64]int{}
	for i, entry := range noted {
		switch mark := marks[i]; {
		case inside[entry.Path]:
		case mark == 0:
			direct = append(direct, entry)
		default:
			if _, seen := index[mark]; !seen {
				index[mark] = len(prelinks)
				prelinks = append(prelinks, nil)
			}
			prelinks[index[mark]] = append(prelinks[index[mark]], entry)
		}
	}
	return direct, prelinks
}

// placePrelinks looks for the prelinked objects themselves, which a debug map never names, and returns the new ones.
func (o *opener) placePrelinks(d *draft, prelinks []prelink) (found []candidate) {
	if len(prelinks) == 0 {
		return nil
	}
	owners := ownersOf(d.candidates)
	nearby := map[string][]candidate{}
	for _, c := range o.prelinkedNear(d, slices.Concat(prelinks...)) {
		key := pathsKey(c.file.DebugMap())
		nearby[key] = append(nearby[key], c)
	}
	d.insides = map[*object.File]prelink{}
	for _, p := range prelinks {
		alike := nearby[pathsKey(p)]
		if owner := ownerOf(p, owners); owner != nil {
			d.insides[owner] = append(d.insides[owner], p...)
		} else if i := slices.IndexFunc(d.judge.Check(o.pool, filesOf(alike)), stale.Verdict.Present); i >= 0 {
			d.insides[alike[i].file] = p
			found = append(found, alike[i])
			delete(nearby, pathsKey(p))
		} else {
			d.unowned = append(d.unowned, p)
		}
	}
	return found
}

// prelinkedNear returns the prelinked objects beside a binary or its bundle, and among the products of the Xcode build
// that made the objects in its debug map.
func (o *opener) prelinkedNear(d *draft, noted []object.DebugObject) []candidate {
	folders := foldersAround(d.Binary.Path)
	compiled := map[string]bool{}
	for _, entry := range noted {
		compiled[filepath.Clean(entry.Path)] = true
		if products := buildtree.ProductsOf(entry.Path); products != "" && !compiled[products] {
			compiled[products] = true
			products, _ = d.place.Find(products)
			folders = append(folders, products)
		}
	}
	isNoted := func(path string) bool {
		return compiled[path] || compiled[filepath.Base(path)] || compiled[filepath.Join(o.working, path)]
	}
	var entries []entry
	for _, folder := range folders {
		entries = append(entries, o.prelinkedIn(folder, isNoted)...)
	}
	return slices.DeleteFunc(targetOf(d.Binary).of(candidatesIn(entries)), func(c candidate) bool {
		return c.file == d.Binary || len(c.file.DebugMap()) == 0
	})
}

// prelinkedIn returns a folder's prelinked objects, but for those to skip. A folder may serve a thousand programs, so
// an object that turns out to be a compiler's is not looked at again.
func (o *opener) prelinkedIn(folder string, skip func(path string) bool) (prelinked []entry) {
	unsettled, listed := o.mayBePrelinked[folder]
	if !listed {
		unsettled = buildtree.ObjectsIn(folder)
	}
	paths := slices.DeleteFunc(slices.Clone(unsettled), skip)
	entries := o.entriesAt(paths)
	o.store.load(sourcesOf(entries)...)
	ordinary := map[string]bool{}
	for i, e := range entries {
		if slices.ContainsFunc(e.files, func(file *object.File) bool { return len(file.DebugMap()) > 0 }) {
			prelinked = append(prelinked, e)
		} else {
			ordinary[paths[i]] = true
		}
	}
	o.mayBePrelinked[folder] = slices.DeleteFunc(unsettled, func(path string) bool { return ordinary[path] })
	return prelinked
}

// unmarkedPrelinks finds the prelinked objects of a binary whose debug map does not tell their insides apart, as
// those of Xcode's newer linker do not. Such an object's own map is a part of the binary's.
func (o *opener) unmarkedPrelinks(d *draft, noted []object.DebugObject, marks []uint64) (found []candidate) {
	if len(d.candidates) > 0 || len(d.noted) > 0 || slices.Max(marks) > 1 {
		return nil
	}
	free := map[string]bool{}
	for _, entry := range noted {
		free[entry.Path] = true
	}
	leavesNoSign := slices.Max(marks) == 1 || isNewAppleLinker(d.Binary.Build().Linker)
	for _, c := range o.prelinkedNear(d, noted) {
		inside := c.file.DebugMap()
		if slices.ContainsFunc(inside, func(entry object.DebugObject) bool { return !free[entry.Path] }) ||
			!leavesNoSign && !keepsBothCopies(d.Binary, c.file) ||
			!d.judge.CheckEach(o.pool, []*object.File{c.file})[0].Present() {
			continue
		}
		for _, entry := range inside {
			delete(free, entry.Path)
		}
		found = append(found, c)
	}
	return found
}

// isNewAppleLinker goes by the version, which began again above 1000 with Xcode 15.
func isNewAppleLinker(linker string) bool {
	var version int
	_, _ = fmt.Sscanf(linker, "ld %d", &version)
	return version >= 1000
}

// keepsBothCopies reports whether a binary has two definitions of a name that prelinking made local.
func keepsBothCopies(binary, prelinked *object.File) bool {
	return slices.ContainsFunc(prelinked.Symbols, func(s object.Symbol) bool {
		return s.Is(object.Demoted) && len(slices.Collect(binary.Named(s.Name))) > 1
	})
}

// pathsKey is the same for two debug maps that name the same objects.
func pathsKey(noted []object.DebugObject) string {
	paths := make([]string, len(noted))
	for i, entry := range noted {
		paths[i] = entry.Path
	}
	slices.Sort(paths)
	return strings.Join(slices.Compact(paths), "\x00")
}

// addUnownedPrelinks makes a link without a binary for each prelinked object that was not found.
// Its inputs are still checked against the outer binary, which holds their code.
func (o *opener) addUnownedPrelinks(d *draft) {
	for _, p := range d.unowned {
		inner := &draft{Inputs: targetOf(d.Binary).inputs(), judge: d.judge, place: d.place}
		inner.Binary = d.Binary
		if !o.isCompiledHere(inner, p) {
			o.leaveOut(fault(finding.Gone, d.Binary.Name, "it holds a prelinked library whose objects are elsewhere"),
				finding.ReadyMadePart)
			continue
		}
		inner.candidates = o.mappedObjects(inner, p)
		o.compare(inner)
		loaded := o.loadedBy(inner)
		inner.Objects = filesOf(loaded)
		o.markUsed(loaded)
		inner.Binary = nil
		inner.Source = "a prelinked object in the debug map of " + d.Binary.Name
		if len(inner.Objects) > 0 {
			d.Inner = append(d.Inner, inner.Inputs)
			o.Links = append(o.Links, inner.Inputs)
		}
	}
}

// foldersAround returns a file's folder, and the folder of each bundle that it is in.
func foldersAround(path string) []string {
	folders := []string{filepath.Dir(path)}
	for _, bundle := range bundlesAround(path) {
		folders = append(folders, filepath.Dir(bundle))
	}
	return folders
}

func bundlesAround(path string) (bundles []string) {
	extensions := strings.Fields(".app .appex .framework .xctest .bundle .xpc .plugin .systemextension .xcarchive")
	for folder := filepath.Dir(path); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if slices.Contains(extensions, filepath.Ext(folder)) {
			bundles = append(bundles, folder)
		}
	}
	return bundles
}
