package load

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"linkonce/internal/finding"
	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/filekind"
	"linkonce/internal/load/linklist"
	"linkonce/internal/object"
)

// addDebugMap adds the objects that the binary's debug map names, but for those inside prelinked objects.
func (o *opener) addDebugMap(d *draft) {
	noted, marks := d.Binary.DebugMap(), d.Binary.Prelinks()
	if len(noted) == 0 {
		noted = d.noted
		marks = make([]uint64, len(noted))
	}
	if len(noted) == 0 || slices.Max(marks) == 0 && o.areKnown(noted, d.candidates) {
		return
	}
	d.findMove(noted)
	if len(d.candidates) == 0 && !o.isCompiledHere(d, noted) {
		if d.owner == finding.ReadyMade {
			return
		}
		if len(noted) > fewObjects && !slices.ContainsFunc(noted, d.isThere) {
			o.note(finding.Gap{File: d.Binary.Name, Fault: finding.Gone, Owner: finding.Own, Cause: fmt.Sprintf(
				"none of the %d objects in its debug map is here, such as %s", len(noted), noted[0].Path)})
			return
		}
	}
	if d.owner == finding.ReadyMade {
		d.owner = finding.Own
	}
	unmarked := o.unmarkedPrelinks(d, noted, marks)
	direct, prelinks := splitPrelinks(noted, marks, slices.Concat(d.candidates, unmarked))
	found := append(o.mappedObjects(d, direct), unmarked...)
	o.merge(d, append(found, o.placePrelinks(d, prelinks)...), "debug map")
}

// fewObjects is how many missing objects are worth a line each, where none is left.
const fewObjects = 10

func (d *draft) isThere(entry object.DebugObject) bool {
	path, _ := linklist.SplitMember(entry.Path)
	_, found := d.place.Find(path)
	return found
}

// areKnown reports whether a debug map names only loose objects that a list has, in the same order. That is the rule
// where there is a list, and then nothing needs to be looked up.
func (o *opener) areKnown(noted []object.DebugObject, known []candidate) bool {
	for _, c := range known {
		if len(noted) == 0 || c.lazy {
			continue
		}
		folder, ends := strings.CutSuffix(noted[0].Path, c.file.Path)
		if ends && (folder == "" || strings.TrimSuffix(folder, "/") == o.working && folder != o.working) {
			noted = noted[1:]
		}
	}
	return len(noted) == 0
}

// findMove notices that the binary is no longer where it was linked, if no list has shown that already.
func (d *draft) findMove(noted []object.DebugObject) {
	p := &d.place
	if !p.Move.None() {
		return
	}
	var paths []string
	for _, entry := range noted {
		path, _ := linklist.SplitMember(entry.Path)
		if _, found := p.Find(path); filepath.IsAbs(path) || !found && filepath.Dir(path) != "." {
			paths = append(paths, path)
		}
	}
	move := linklist.FindMove(buildtree.Real(p.Folders[1]), paths)
	// Objects that are still where the map says are trusted over others of their names.
	if !slices.ContainsFunc(paths, func(path string) bool { return move.Covers(path) && filekind.IsRegular(path) }) {
		p.Move = move
	}
}

// mappedObjects loads what a debug map names. The other members of its archives follow, as ones that may be loaded,
// since the map leaves out those without debug information.
func (o *opener) mappedObjects(d *draft, noted []object.DebugObject) []candidate {
	found := map[string]*source{}
	for _, c := range d.candidates {
		found[c.source.name] = c.source
		if filepath.IsLocal(c.source.path) {
			found[filepath.Join(o.working, c.source.path)] = c.source
		}
	}
	entries := make([]entry, len(noted))
	for i, each := range noted {
		name, _ := linklist.SplitMember(each.Path)
		if found[name] == nil {
			found[name] = o.mappedSource(d, name)
		}
		entries[i] = entry{source: found[name]}
	}
	all := o.inputsOf(d, withoutStandIns(entries, noted, d.candidates))
	return o.inMapOrder(entries, noted, all)
}

func (o *opener) mappedSource(d *draft, name string) *source {
	path, _ := d.place.Find(name)
	if d.place.Move.Covers(name) && filepath.IsAbs(name) && path != name {
		name = o.shown(path)
	}
	found := o.store.find(name, path)
	if isMissing(found) && isLTOOutput(name) {
		found.errs[0] = fault(finding.Bitcode, name,
			"no such file: the linker compiled it from bitcode; to keep it, link with %s", keepLTO)
	}
	return found
}

func isMissing(s *source) bool { return s.missing }

// withoutStandIns drops the entries that are gone, where a known object stands for them.
func withoutStandIns(entries []entry, noted []object.DebugObject, known []candidate) (kept []entry) {
	names := map[string]bool{}
	for _, c := range known {
		names[filepath.Base(c.source.name)] = true
	}
	owners := sync.OnceValue(func() map[string]*object.File { return ownersOf(known) })
	for i, e := range entries {
		if !isMissing(e.source) || !names[filepath.Base(e.name)] &&
			(len(known) == 0 || ownerOf(noted[i:i+1], owners()) == nil) {
			kept = append(kept, e)
		}
	}
	return kept
}

// ownerOf returns the object that defines something which a debug map credits to some entries.
func ownerOf(noted []object.DebugObject, owners map[string]*object.File) *object.File {
	for _, entry := range noted {
		for _, symbol := range entry.Symbols() {
			if owner := owners[symbol.Name]; owner != nil {
				return owner
			}
		}
	}
	return nil
}

func (o *opener) inMapOrder(entries []entry, noted []object.DebugObject, all []candidate) (ordered []candidate) {
	type key struct {
		source *source
		member string
	}
	byName := map[key][]candidate{}
	read := map[*source]bool{}
	for _, c := range all {
		_, member := linklist.SplitMember(c.file.Name)
		at := key{c.source, filepath.Base(member)}
		byName[at] = append(byName[at], c)
		read[c.source] = true
	}
	placed := map[*object.File]bool{}
	for i, e := range entries {
		_, member := linklist.SplitMember(noted[i].Path)
		namesakes := byName[key{e.source, filepath.Base(member)}]
		if len(namesakes) == 0 && read[e.source] && len(e.errs) == 0 {
			o.lack(e.name+"("+member+")", "the archive no longer has this member")
		}
		if len(namesakes) > 0 && placed[namesakes[0].file] {
			continue
		}
		for _, c := range namesakes {
			// Of members with one name, only the binary's contents can tell which were loaded.
			c.lazy = len(namesakes) > 1
			placed[c.file] = true
			ordered = append(ordered, c)
		}
	}
	return append(ordered, slices.DeleteFunc(all, func(c candidate) bool { return placed[c.file] })...)
}
