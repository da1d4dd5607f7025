package load

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"linkonce/internal/finding"
	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/linklist"
	"linkonce/internal/object"
)

// This file holds a link's inputs against the sources that its binary names.

// startUpSources are those of the objects that a compiler adds to every link. A project may have files of these names.
var startUpSources = []string{"crtstuff.c", "init.c", "elf-init.c", "abi-note.c", "static-reloc.c"}

// unclaimedSources returns the sources of which a count is left, in order.
func unclaimedSources(counts map[string]int) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(counts)), func(name string) bool {
		return counts[name] <= 0 || !linklist.IsSourceName(name) || slices.Contains(startUpSources, name)
	})
}

// isNamedAfter reports whether an object has a source's name, as one.o, one.cpp.o and libx_la-one.o have one.cpp's.
func isNamedAfter(objectName, source string) bool {
	return slices.Contains(sourceStems(objectName), stemOf(source))
}

// sourceStems returns the stems of the sources that an object may be named after.
func sourceStems(objectName string) (stems []string) {
	for stem, more := stemOf(objectName), true; more; _, stem, more = strings.Cut(stem, "-") {
		stems = append(stems, stem)
	}
	return stems
}

func stemOf(name string) string {
	first, _, _ := strings.Cut(baseName(name), ".")
	return first
}

// gapsIn returns what could not be read of some entries.
func gapsIn(entries []entry) (gaps []finding.Gap) {
	for _, e := range entries {
		for _, err := range e.errs {
			gaps = append(gaps, GapOf(err, ownerIf(e.named)))
		}
	}
	return gaps
}

// bitcode returns the inputs that the linker compiled itself.
func (d *draft) bitcode() []finding.Gap {
	return finding.Select(d.unread, func(g *finding.Gap) bool { return isBitcode(*g) })
}

// noteOpaqueBitcode records bitcode of which the link's debug information keeps nothing.
func (o *opener) noteOpaqueBitcode(d *draft) {
	inputs := finding.Select(d.unread, func(g *finding.Gap) bool { return g.Fault == finding.Bitcode })
	if len(inputs) == 0 {
		return
	}
	gap := finding.Gap{File: inputs[0].File, Fault: finding.OpaqueBitcode, Owner: finding.Own,
		Cause: "no binary describes this bitcode; scan the linked binary with it"}
	if d.Binary != nil {
		units := slices.Clone(d.units())
		for _, file := range d.Objects { // the linker's own output may be among them
			units = append(units, unitsOf(file)...)
		}
		if slices.ContainsFunc(inputs, func(input finding.Gap) bool {
			return isLTOOutput(input.File) && len(d.units()) > 0 ||
				slices.ContainsFunc(units, func(u unit) bool { return isNamedAfter(input.File, u.source) })
		}) {
			return
		}
		gap.File, gap.Owner = d.Binary.Name, d.owner
		gap.Cause = "it was made of LTO bitcode, which its debug information does not describe"
	}
	o.note(gap)
}

func isLTOOutput(name string) bool {
	return filepath.Base(name) == "lto.o" || strings.HasSuffix(name, ".lto.o")
}

// noteUnlisted records the user's code that a binary holds, and that no input of its list has.
func (o *opener) noteUnlisted(d *draft) {
	accounted := map[string]bool{}
	for _, gap := range d.unread {
		if filepath.Ext(gap.File) != ".o" { // an archive may have held any source
			return
		}
		for _, stem := range sourceStems(gap.File) {
			accounted[stem] = true
		}
	}
	for _, name := range o.unlistedSources(d) {
		if !accounted[stemOf(name)] {
			o.note(finding.Gap{File: name, For: d.Binary.Name, Fault: finding.Gone, Owner: finding.Own,
				Cause: d.Binary.Name + " has code from this file, but it is not among the objects listed"})
		}
	}
}

func (o *opener) unlistedSources(d *draft) []string {
	if noted := d.Binary.DebugMap(); len(noted) > 0 {
		if !o.request.NoDiscover { // the map has completed the list
			return nil
		}
		known := slices.Clone(d.candidates)
		for i := range known {
			known[i].lazy = !d.loaded[i]
		}
		direct, _ := splitPrelinks(noted, d.Binary.Prelinks(), known)
		return unlistedInMap(direct, known)
	}
	counts := d.sourceCounts()
	var nameless []*object.File
	for _, c := range d.candidates {
		if !claimSources(counts, c.file) {
			nameless = append(nameless, c.file)
		}
	}
	own := o.ownSources(d, unclaimedSources(counts))
	if len(own) == 0 {
		return nil
	}
	stems, sources := map[string]bool{}, map[string]bool{}
	for _, file := range nameless {
		for _, stem := range sourceStems(file.Name) {
			stems[stem] = true
		}
		for _, u := range unitsOf(file) {
			sources[filepath.Base(u.source)] = true
		}
	}
	return slices.DeleteFunc(own, func(name string) bool { return stems[stemOf(name)] || sources[name] })
}

// unlistedInMap returns the objects of a debug map that are no candidates, by their name or by what they define.
func unlistedInMap(noted []object.DebugObject, known []candidate) (names []string) {
	listed := map[string]bool{}
	for _, c := range known {
		listed[baseName(c.file.Name)] = true
	}
	owners := ownersOf(known)
	for i, entry := range noted {
		if _, member := linklist.SplitMember(entry.Path); member == "" && !isLTOOutput(entry.Path) &&
			!listed[baseName(entry.Path)] && ownerOf(noted[i:i+1], owners) == nil {
			names = append(names, entry.Path)
		}
	}
	return names
}

// sourceCounts says how often the binary names each source: in its symbols, or else in its debug information.
func (d *draft) sourceCounts() map[string]int {
	counts := map[string]int{}
	for name := range sourceNames(d.judge.Names()) {
		counts[name]++
	}
	if len(counts) == 0 { // its local symbols were discarded
		for _, u := range d.units() {
			counts[filepath.Base(u.source)]++
		}
	}
	return counts
}

// claimSources takes an object's sources off the counts, and reports whether its symbols name any.
func claimSources(counts map[string]int, file *object.File) (some bool) {
	for name := range sourceNames(file) {
		counts[name]--
		some = true
	}
	return some
}

// ownSources drops the sources of the static libraries that the compiler adds by itself, and keeps the user's.
func (o *opener) ownSources(d *draft, names []string) []string {
	if len(names) == 0 {
		return nil
	}
	folders := map[string]bool{filepath.Dir(buildtree.Real(d.Binary.Path)): true}
	for _, file := range d.Objects {
		folders[filepath.Dir(file.Path)] = true
	}
	var listings []map[string]bool
	for folder := range folders {
		listings = append(listings, o.listings.Get(folder, func() map[string]bool { return filesIn(folder) }))
	}
	buildFolders := sync.OnceValue(func() map[string]bool {
		found := map[string]bool{}
		for _, file := range d.Objects {
			found[compiledIn(file)] = true
		}
		return found
	})
	return slices.DeleteFunc(names, func(name string) bool {
		long, short := name+".o", strings.TrimSuffix(name, filepath.Ext(name))+".o"
		liesIn := func(files map[string]bool) bool { return files[name] || files[long] || files[short] }
		compiledHere := func(u unit) bool { return o.isBuildFolder(u.folder) || buildFolders()[u.folder] }
		return !slices.ContainsFunc(listings, liesIn) && !slices.ContainsFunc(d.unitsBySource()[name], compiledHere)
	})
}

// filesIn returns the names in a folder that are not those of folders.
func filesIn(folder string) map[string]bool {
	entries, _ := os.ReadDir(folder) // one that cannot be read shows nothing
	names := map[string]bool{}
	for _, each := range entries {
		names[each.Name()] = !each.IsDir()
	}
	return names
}

// compiledIn returns the folder that a loose object's debug information gives, or one that no unit has.
func compiledIn(file *object.File) string {
	const nowhere = "\x00"
	if _, member := linklist.SplitMember(file.Name); member == "" {
		for _, u := range unitsOf(file) {
			return cmp.Or(u.folder, nowhere)
		}
	}
	return nowhere
}
