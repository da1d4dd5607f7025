package load

import (
	"maps"
	"path/filepath"
	"slices"

	"linkonce/internal/finding"
	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/stale"
)

// unreadFiles is what could not be read of the files of an index. In a build with LTO that may be all of them.
type unreadFiles struct {
	byStem    map[string][]unreadPart // by the stem of each source that the part may be named after
	damaged   []entry
	bitcodeIn map[string]bool // folders
}

// unreadPart is a file or an archive's member.
type unreadPart struct {
	finding.Gap
	source *source
	index  int
}

func unreadIn(entries []entry) unreadFiles {
	unread := unreadFiles{byStem: map[string][]unreadPart{}, bitcodeIn: map[string]bool{}}
	index := 0
	for _, e := range entries {
		gaps := gapsIn([]entry{e})
		for _, gap := range gaps {
			for _, stem := range sourceStems(gap.File) {
				unread.byStem[stem] = append(unread.byStem[stem], unreadPart{gap, e.source, index})
			}
			index++
			if isBitcode(gap) {
				unread.bitcodeIn[e.strayIn] = true
			}
		}
		if len(finding.Select(gaps, isDamage)) > 0 {
			unread.damaged = append(unread.damaged, e)
		}
	}
	return unread
}

// mayBeMadeHere reports whether a stripped executable has loose objects, or lies among some that it cannot be
// told from: one with main and too little code to search for, or bitcode.
func (r *recognizer) mayBeMadeHere(taken []*indexed) bool {
	if !r.d.judge.Stripped || !r.d.judge.IsExecutable() {
		return false
	}
	home, owners := filepath.Dir(r.d.Binary.Path), ownersOf(r.d.candidates)
	if r.unread.bitcodeIn[home] || slices.ContainsFunc(taken, func(it *indexed) bool { return !it.source.archive }) {
		return true
	}
	beside := startingWith(r.definersOf(lead{name: "main"}).all, buildtree.Real(home)+endOfPlace)
	return slices.ContainsFunc(beside, func(it placed) bool {
		if r.isUnfit(it.indexed) || isRival(it.file, owners) {
			return false
		}
		r.judge([]*indexed{it.indexed})
		return r.verdicts[it.indexed].State == stale.Unverified
	})
}

// noteUnread finds, among the files that could not be read, those that the image was probably made of.
func (r *recognizer) noteUnread(taken []*indexed) {
	if len(r.unread.byStem) == 0 {
		return
	}
	sources := unclaimedSources(r.unclaimed)
	if len(r.unread.bitcodeIn) > 0 { // the symbols of what a linker compiles name no source
		sources = append(sources, slices.Sorted(maps.Keys(r.d.unitsBySource()))...)
	}
	sourceOf := map[unreadPart]string{} // the first that the part is named after
	for _, name := range slices.Backward(sources) {
		for _, part := range r.unread.byStem[stemOf(name)] {
			sourceOf[part] = name
		}
	}
	needed := map[*source]bool{}
	inOrder := func(a, b unreadPart) int { return a.index - b.index }
	for _, part := range slices.SortedFunc(maps.Keys(sourceOf), inOrder) {
		if name := sourceOf[part]; isBitcode(part.Gap) || r.unclaimed[name] > 0 {
			r.unclaimed[name]--
			r.need(part.Gap)
			needed[part.source] = true
		}
	}
	containers := map[string]bool{}
	for _, it := range taken {
		containers[it.container()] = true
	}
	others := slices.DeleteFunc(slices.Clone(r.unread.damaged), func(e entry) bool { return needed[e.source] })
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
	return r.sources[name] || slices.ContainsFunc(r.d.unitsBySource()[name], func(u unit) bool {
		return slices.ContainsFunc(r.roots, func(root string) bool {
			_, inside := buildtree.Within(root, u.folder)
			return inside
		})
	})
}
