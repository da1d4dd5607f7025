package load

import (
	"path/filepath"
	"slices"

	"linkonce/internal/finding"
	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/stale"
)

// mayBeMadeHere reports whether a stripped executable lies among objects that it cannot be told from: one with main
// and too little code to search for, or bitcode.
func (r *recognizer) mayBeMadeHere() bool {
	home := filepath.Dir(r.d.Binary.Path)
	return r.d.judge.Stripped && r.d.judge.IsExecutable() && (slices.ContainsFunc(r.byName["main"],
		func(it *indexed) bool { return it.container() == home && r.verdicts[it].State == stale.Unverified }) ||
		slices.ContainsFunc(r.unread, func(e entry) bool {
			return e.strayIn == home && slices.ContainsFunc(gapsIn([]entry{e}), isBitcode)
		}))
}

// noteUnread finds, among the files that could not be read, those that the image was probably made of.
func (r *recognizer) noteUnread(taken []*indexed) {
	if len(r.unread) == 0 {
		return
	}
	sources := unclaimedSources(r.unclaimed)
	if slices.ContainsFunc(gapsIn(r.unread), isBitcode) { // the symbols of what a linker compiles name no source
		for _, u := range r.d.units() {
			sources = append(sources, filepath.Base(u.source))
		}
	}
	containers := map[string]bool{}
	for _, it := range taken {
		containers[it.container()] = true
	}
	var others []entry
	for _, e := range r.unread {
		found := false
		for _, gap := range gapsIn([]entry{e}) {
			at := slices.IndexFunc(sources, func(source string) bool { return isNamedAfter(gap.File, source) })
			if at >= 0 && (isBitcode(gap) || r.unclaimed[sources[at]] > 0) {
				r.unclaimed[sources[at]]--
				r.need(gap)
				found = true
			}
		}
		if !found {
			others = append(others, e)
		}
	}
	r.suspect(others, containers)
}

// suspect takes a damaged file for an input though its name says nothing: if objects were taken from it, if the image
// has code that is not accounted for, or if the image names no source and the file lies among its objects.
func (r *recognizer) suspect(unread []entry, containers map[string]bool) {
	lacking := slices.ContainsFunc(unclaimedSources(r.unclaimed), r.isOwn)
	nameless := len(r.unclaimed) == 0
	if len(r.d.candidates)+len(containers) == 0 {
		containers[filepath.Dir(r.d.Binary.Path)] = lacking || r.d.owner != finding.ReadyMade
	}
	for _, e := range unread {
		isArchive := filepath.Ext(e.path) != ".o"
		if containers[e.path] || lacking && isArchive || (lacking || nameless) && containers[e.strayIn] {
			for _, gap := range finding.Select(gapsIn([]entry{e}), isDamage) {
				r.need(gap)
			}
		}
	}
}

func isDamage(gap *finding.Gap) bool { return gap.Fault == finding.Damaged }

func isBitcode(gap finding.Gap) bool {
	return gap.Fault == finding.Bitcode || gap.Fault == finding.OpaqueBitcode
}

func (r *recognizer) need(gap finding.Gap) {
	r.note(gap)
	r.d.unread = append(r.d.unread, gap)
}

// noteUnclaimed says which of the project's own sources the image names without an object that fits.
func (r *recognizer) noteUnclaimed(someFound bool) {
	for _, name := range unclaimedSources(r.unclaimed) {
		// Of several builds of the source, none can be called the stale one.
		builds := slices.DeleteFunc(slices.Clone(r.byName[name]),
			func(it *indexed) bool { return !r.verdicts[it].Against() })
		deadStripped := func(it *indexed) bool { return r.verdicts[it].State == stale.Absent }
		switch {
		case len(builds) == 0 && slices.ContainsFunc(r.byName[name], deadStripped):
		case len(builds) == 1 && (someFound || r.verdicts[builds[0]].Err != nil):
			builds[0].source.listed = true
			r.reject(builds[0].candidate, r.verdicts[builds[0]], r.d.Binary)
		case someFound && (len(builds) > 0 || r.isOwn(name)):
			r.note(finding.Gap{File: name, For: r.d.Binary.Name, Fault: finding.Gone, Owner: finding.Own,
				Cause: r.d.Binary.Name + " has code from this source, but no object that was found has that code"})
		}
	}
}

// isOwn tells a source that was compiled in the indexed folders from one of a system library.
func (r *recognizer) isOwn(name string) bool {
	return r.sources[name] || slices.ContainsFunc(r.d.units(), func(u unit) bool {
		return filepath.Base(u.source) == name && slices.ContainsFunc(r.roots, func(root string) bool {
			_, inside := buildtree.Within(root, u.folder)
			return inside
		})
	})
}
