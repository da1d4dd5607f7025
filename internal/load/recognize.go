package load

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/stale"
	"linkonce/internal/object"
)

const contentOrigin = "found by content"

// recognizer picks an image's objects from an index. A source is often compiled more than once, and programs share
// names such as main, so an object must have the image's code, and of several that have it only one is taken.
type recognizer struct {
	*opener
	*objectIndex
	d         *draft
	known     map[*source]bool // the files that something has named
	unclaimed map[string]int   // how often the image names each source, less the objects that are known
	trusted   bool             // the image names the sources of its objects, so one that it does not name is not in it
	verdicts  map[*indexed]stale.Verdict

	scope  scope
	search *codeSearch   // for that scope
	image  *stale.Binary // among its items
}

func (o *opener) newRecognizer(d *draft, index *objectIndex) *recognizer {
	r := &recognizer{
		opener: o, objectIndex: index, d: d, unclaimed: d.sourceCounts(), verdicts: map[*indexed]stale.Verdict{},
		known: map[*source]bool{},
	}
	r.setScope(true)
	return r
}

func (r *recognizer) setScope(members bool) {
	r.scope = scope{targetOf(r.d.Binary), members}
	r.search = r.searchFor(r.pool, r.scope)
	r.image = r.d.judge.Among(r.search.probes)
}

// addRecognized adds the objects that the image shows it was made of, and that nothing has named.
func (o *opener) addRecognized(d *draft) {
	index := o.indexFor(d)
	if index == nil || len(index.items)+len(index.unread.byStem) == 0 {
		return
	}
	d.searched = d.recipe == nil
	r := o.newRecognizer(d, index)
	for range sourceNames(d.judge.Names()) {
		r.trusted = true
		break
	}
	for _, c := range d.candidates {
		r.known[c.source] = true
		claimSources(r.unclaimed, c.file)
	}
	taken := r.withoutRivals(r.fitting())
	if d.owner == finding.ReadyMade && r.mayBeMadeHere(taken) {
		d.owner = finding.Own
	}
	r.noteUnread(taken)
	r.noteUnclaimed(len(taken)+len(d.unread) > 0)
	if len(taken) == 0 {
		return
	}
	addresses := map[*indexed]uint64{}
	for _, it := range taken {
		addresses[it] = r.lastAddress(it)
	}
	slices.SortFunc(taken, func(a, b *indexed) int {
		return cmp.Or(cmp.Compare(addresses[a], addresses[b]), a.index-b.index)
	})
	d.origins = append(d.origins, contentOrigin)
	d.candidates = append(d.candidates, withOtherMembers(taken)...)
}

// withOtherMembers puts the loose objects first, and offers all members of the archives, since some leave no trace.
func withOtherMembers(taken []*indexed) (all []candidate) {
	var members []candidate
	var archives []entry
	known := map[*object.File]bool{}
	for _, it := range taken {
		known[it.file] = true
		if it.source.archive {
			members = append(members, it.candidate)
			archives = append(archives, entry{source: it.source})
		} else {
			all = append(all, it.candidate)
		}
	}
	others := slices.DeleteFunc(targetOf(taken[0].file).of(candidatesIn(archives)), func(c candidate) bool {
		return known[c.file] || isRustObject(c.file.Name)
	})
	return slices.Concat(all, members, others)
}

// fitting returns the items that the image may hold.
func (r *recognizer) fitting() []*indexed {
	var items []*indexed
	if r.d.judge.Stripped {
		items = r.foundByCode()
	} else {
		items = r.shortlisted(r.sharedNames())
		r.trusted = r.trusted && slices.ContainsFunc(items, r.isNamed)
		items = slices.DeleteFunc(items, r.isOfOtherSource)
	}
	r.judge(items)
	return slices.DeleteFunc(items, func(it *indexed) bool { return !r.fits(it) && !r.mayFit(it) })
}

// foundByCode returns the items to compare with a stripped image. The loose objects are searched for by themselves
// too, since a member with the same code would leave it open whose that is.
func (r *recognizer) foundByCode() []*indexed {
	owners := ownersOf(r.d.candidates)
	within := func(members bool) []*indexed {
		r.setScope(members)
		return slices.DeleteFunc(r.shortlisted(slices.Concat(r.sharedNames(), r.sharedCode())),
			func(it *indexed) bool { return isRival(it.file, owners) })
	}
	loose := within(false)
	if r.judge(loose); r.hasMembers {
		return union(loose, within(true))
	}
	return loose
}

// union returns the items of two lists in the order of their index, each once.
func union(a, b []*indexed) []*indexed {
	return slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(a, b)), byIndex))
}

func byIndex(a, b *indexed) int { return a.index - b.index }

func (r *recognizer) isUnfit(it *indexed) bool {
	return r.known[it.source] || !r.scope.has(it)
}

func (r *recognizer) isOfOtherSource(it *indexed) bool {
	return r.trusted && len(it.compiled) > 0 && !r.isNamed(it) && !hasBitcode(it.file)
}

func (r *recognizer) judge(items []*indexed) {
	items = slices.DeleteFunc(slices.Clone(items), func(it *indexed) bool { _, done := r.verdicts[it]; return done })
	for i, verdict := range r.image.CheckEach(r.pool, filesOfItems(items)) {
		r.verdicts[items[i]] = verdict
	}
}

func (r *recognizer) isNamed(it *indexed) bool {
	return len(it.compiled) > 0 && r.unclaimed[it.compiled[0]] > 0
}

func (r *recognizer) fits(it *indexed) bool {
	verdict := r.verdicts[it]
	switch {
	case verdict.Present():
		return true
	case hasBitcode(it.file) && verdict.Err == nil:
		return r.describes(it)
	case verdict.State != stale.Unknown || verdict.Err != nil:
		return false
	}
	// It has no external function to compare: only variables, link-once definitions or initializers.
	var kept, lacking bool
	for i := range it.file.Symbols {
		if s := &it.file.Symbols[i]; isStrong(s) && r.d.judge.DefinesAlike(it.file, s) {
			kept = true
		} else if isStrong(s) {
			lacking = true
		} else if s.LinkOnce() && r.isNamed(it) {
			kept = kept || r.d.judge.Defines(s)
		}
	}
	if r.isNamed(it) {
		return kept || verdict.Matched > 0
	}
	return kept && !lacking
}

// mayFit reports whether the image names an object's source, while the object has no code that could show more: it is
// empty, has only data, or is fat and was compiled anew by the linker. It is taken if no other claims that source.
func (r *recognizer) mayFit(it *indexed) bool {
	verdict := r.verdicts[it]
	return r.isNamed(it) && verdict.Err == nil && (verdict.State == stale.Unknown || hasBitcode(it.file))
}

// describes reports whether the image's debug information has the unit of an object, whose code the linker made anew.
func (r *recognizer) describes(it *indexed) bool {
	if r.isNamed(it) { // the linker took the machine code of some object of that source
		return false
	}
	return slices.ContainsFunc(r.unitsLike(it), func(u unit) bool {
		return u.source == it.units()[0].source && u.folder == it.units()[0].folder
	})
}

// hasUnitOf reports whether the image's debug information has an object's very unit.
func (r *recognizer) hasUnitOf(it *indexed) bool {
	return slices.ContainsFunc(r.unitsLike(it), func(u unit) bool { return u == it.units()[0] })
}

// unitsLike returns the image's units whose source has the name of an object's.
func (r *recognizer) unitsLike(it *indexed) []unit {
	if len(it.units()) == 0 {
		return nil
	}
	return r.d.unitsBySource()[filepath.Base(it.units()[0].source)]
}

// withoutRivals keeps, of the items that no link could have together, the likeliest.
func (r *recognizer) withoutRivals(items []*indexed) (taken []*indexed) {
	if len(items) == 0 {
		return nil
	}
	slices.SortFunc(items, r.likelier(items))
	byName := map[*indexed]bool{}
	for _, it := range items {
		byName[it] = !r.fits(it)
	}
	slices.SortStableFunc(items, func(a, b *indexed) int { return rank(byName[a]) - rank(byName[b]) })
	owners := ownersOf(r.d.candidates)
	for _, it := range items {
		names := slices.Collect(strongNames(it.file))
		if isRival(it.file, owners) || (byName[it] || len(names) == 0 && !hasBitcode(it.file)) && !r.isNamed(it) {
			continue
		}
		for _, name := range names {
			owners[name] = it.file
		}
		for _, name := range it.compiled {
			r.unclaimed[name]--
		}
		taken = append(taken, it)
	}
	return taken
}

// isRival reports whether an object defines a strong name that has an owner already.
func isRival(file *object.File, owners map[string]*object.File) bool {
	for name := range strongNames(file) {
		if owners[name] != nil {
			return true
		}
	}
	return false
}

// contestedAmong returns the test of whether an item shares a name with another.
func contestedAmong(items []*indexed) func(*indexed) bool {
	definers := map[string]int{}
	for _, it := range items {
		for _, name := range it.names() {
			definers[name]++
		}
	}
	return func(it *indexed) bool {
		return slices.ContainsFunc(it.names(), func(name string) bool { return definers[name] > 1 })
	}
}

// home is the image's folder, without symbolic links.
func (r *recognizer) home() string { return filepath.Dir(buildtree.Real(r.d.Binary.Path)) }

// likelier orders items by the evidence for them. Place comes before link-once code, which in the right object
// may be a copy that lost. What is costly to learn is asked only of items that have rivals.
func (r *recognizer) likelier(items []*indexed) func(a, b *indexed) int {
	company := map[string]int{} // how many items of each folder or archive are beyond doubt
	contested := contestedAmong(items)
	for _, it := range items {
		company[it.container()] += rank(!contested(it))
	}
	home := r.home()
	prefix := automakeName(filepath.Base(r.d.Binary.Path)) + "-"
	evidence := map[*indexed][]int{}
	for _, it := range items {
		// A prelinked object hides what its parts show.
		evidence[it] = []int{rank(len(it.compiled) <= 1), r.verdicts[it].Matched}
		if contested(it) {
			evidence[it] = append(evidence[it],
				rank(r.hasUnitOf(it)),
				company[it.container()],
				-distance(home, r.realContainer(it)),
				rank(strings.HasPrefix(baseName(it.file.Name), prefix)),
				r.d.judge.KeptCopies(it.file))
		}
	}
	return func(a, b *indexed) int { return cmp.Or(slices.Compare(evidence[b], evidence[a]), a.index-b.index) }
}

// distance counts the steps from one folder to another, and those upward twice.
func distance(from, to string) int {
	way, _ := filepath.Rel(from, to)
	return strings.Count(way, "/") + strings.Count(way, "..") + rank(way != ".")
}

func rank(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// lastAddress tells an object's place in the link, since linkers lay out code in the order of their inputs.
func (r *recognizer) lastAddress(it *indexed) (last uint64) {
	names := r.d.judge.Names()
	for name := range strongNames(it.file) {
		for linked := range names.Named(name) {
			if names.IsCode(linked) {
				last = max(last, linked.Addr)
			}
		}
	}
	return cmp.Or(last, math.MaxUint64)
}
