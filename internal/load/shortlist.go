package load

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"linkonce/internal/load/stale"
	"linkonce/internal/object"
)

// fewDefiners is how many objects of one name are compared with an image at a time.
const fewDefiners = 8

// shortlist gathers the objects that share a name or code with an image. Every program of a test suite has main, and
// each may have its own copy of an object. So the many definers of such a name are tried from the nearest on, until
// one is shown to be the image's.
type shortlist struct {
	*recognizer
	listed  map[*indexed]bool
	owners  map[string]*object.File // of the strong names that are accounted for
	lacking map[string]int          // how many objects of each source are not
}

// lead is what an image has in common with some objects: a strong name, a source, or the code of a function.
type lead struct {
	name string
	body *stale.Body // of the function, where it was found by its code
}

// sharedNames returns a lead for each strong name and each source that the image shares with an item.
func (r *recognizer) sharedNames() (leads []lead) {
	add := func(names ...string) {
		for _, name := range names {
			if r.byName[name] != nil {
				leads = append(leads, lead{name: name})
			}
		}
	}
	symbols := r.d.judge.Names().Symbols
	for i := range symbols {
		if symbols[i].Defined() {
			add(symbols[i].Name)
		}
	}
	add(slices.Sorted(maps.Keys(r.unclaimed))...)
	if r.hasBitcode {
		add(slices.Sorted(maps.Keys(r.d.unitsBySource()))...)
	}
	return leads
}

// sharedCode returns a lead for each function of an item that a search finds in the image.
func (r *recognizer) sharedCode() (leads []lead) {
	for _, body := range r.image.Bodies() {
		leads = append(leads, lead{body.Name, body})
	}
	return leads
}

func (r *recognizer) countOf(l lead) int {
	if l.body != nil {
		return len(l.body.Objects)
	}
	return len(r.byName[l.name])
}

func (r *recognizer) itemsOf(l lead) []*indexed {
	if l.body == nil {
		return r.byName[l.name]
	}
	items := make([]*indexed, len(l.body.Objects))
	for i, index := range l.body.Objects {
		items[i] = r.search.items[index]
	}
	return items
}

// shortlisted returns the items that some leads go to, and that are worth comparing.
func (r *recognizer) shortlisted(leads []lead) []*indexed {
	s := &shortlist{r, map[*indexed]bool{}, ownersOf(r.d.candidates), maps.Clone(r.unclaimed)}
	var common []lead
	for _, l := range leads {
		if r.countOf(l) <= fewDefiners {
			for _, it := range r.itemsOf(l) {
				s.listed[it] = true
			}
		} else if !s.isAccountedFor(l.name) {
			common = append(common, l)
		}
	}
	if len(common) > 0 {
		places := s.placesToSearch(s.account(s.inOrder()))
		bySource := r.trusted && slices.ContainsFunc(s.inOrder(), r.isNamed)
		for _, l := range common {
			s.follow(l, places, bySource)
		}
	}
	return slices.DeleteFunc(s.inOrder(), r.isUnfit)
}

func (s *shortlist) inOrder() []*indexed { return slices.SortedFunc(maps.Keys(s.listed), byIndex) }

// placesToSearch returns how the places of the likeliest objects start, in the order that likelier prefers: those
// of the objects that are beyond doubt, and then all that is under the image's folder and under each above it.
func (s *shortlist) placesToSearch(shown []*indexed) []string {
	contested := contestedAmong(shown)
	company := map[string]int{}
	for _, it := range shown {
		if !contested(it) {
			company[s.placeOf(it)]++
		}
	}
	places := slices.Sorted(maps.Keys(company))
	slices.SortStableFunc(places, func(a, b string) int { return company[b] - company[a] })
	for folder := s.home(); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		places = append(places, folder+"/")
	}
	return append(places, "")
}

func (s *shortlist) isAccountedFor(name string) bool {
	if count, isSource := s.lacking[name]; isSource {
		return count <= 0
	}
	return s.owners[name] != nil
}

// follow lists a lead's items until its name is accounted for, which may take all of them. bySource leaves out those
// of the sources that the image does not name, as isOfOtherSource would.
func (s *shortlist) follow(l lead, places []string, bySource bool) {
	if s.isAccountedFor(l.name) {
		return
	}
	groups := []*definers{s.definersOf(l)}
	if bySource {
		groups = groups[0].ofSources(s.unclaimed)
	}
	var namesakes, all [][]placed
	for _, group := range groups {
		namesakes = append(namesakes, group.byProgram[automakeName(filepath.Base(s.d.Binary.Path))])
		all = append(all, group.all)
	}
	for _, place := range places {
		for _, list := range slices.Concat(namesakes, all) {
			for some := range slices.Chunk(startingWith(list, place), fewDefiners) {
				var fresh []*indexed
				for _, each := range some {
					if !s.listed[each.indexed] {
						s.listed[each.indexed] = true
						fresh = append(fresh, each.indexed)
					}
				}
				if s.account(fresh); s.isAccountedFor(l.name) {
					return
				}
			}
		}
	}
}

// account returns the items that are shown to be the image's, and credits them with their names.
func (s *shortlist) account(items []*indexed) []*indexed {
	items = slices.DeleteFunc(items, func(it *indexed) bool {
		isPrelinked := len(it.compiled) > 1 // its parts are preferred, wherever they are
		return isPrelinked || s.isUnfit(it) || s.isOfOtherSource(it) || !s.agreesWithUnits(it)
	})
	s.judge(items)
	items = slices.DeleteFunc(items, func(it *indexed) bool {
		return !s.fits(it) && (!s.mayFit(it) || !isEmpty(it.file))
	})
	for _, it := range items {
		if !isRival(it.file, s.owners) {
			for name := range strongNames(it.file) {
				s.owners[name] = it.file
			}
			claimSources(s.lacking, it.file)
		}
	}
	return items
}

// agreesWithUnits reports whether the image's debug information has an object's unit, or none of that source.
func (r *recognizer) agreesWithUnits(it *indexed) bool {
	if len(it.units()) > 0 {
		return r.hasUnitOf(it) || r.d.unitsBySource()[filepath.Base(it.units()[0].source)] == nil
	}
	if len(it.compiled) > 0 {
		return r.d.unitsBySource()[it.compiled[0]] == nil
	}
	return len(r.d.units()) == 0
}

func isEmpty(file *object.File) bool {
	return !slices.ContainsFunc(file.Symbols, func(s object.Symbol) bool { return s.Defined() && !s.Is(object.Label) })
}

// definers are the many objects of one lead, in order of place.
type definers struct {
	all       []placed
	byProgram map[string][]placed  // by each program that they may be named after
	bySource  map[string]*definers // "" has those that any image may hold
}

func (d *definers) add(each placed) {
	if d.all = append(d.all, each); d.byProgram == nil {
		d.byProgram = map[string][]placed{}
	}
	for _, program := range programsIn(each.source.path) {
		d.byProgram[program] = append(d.byProgram[program], each)
	}
}

// ofSources returns those that an image of some sources may hold.
func (d *definers) ofSources(sources map[string]int) (groups []*definers) {
	for _, name := range append(slices.Sorted(maps.Keys(sources)), "") {
		if d.bySource[name] != nil {
			groups = append(groups, d.bySource[name])
		}
	}
	return groups
}

type placed struct {
	*indexed
	place string
}

// placeOf ends in a mark, so that it starts no place but its own, and comes before the folders below it.
func (s *objectIndex) placeOf(it *indexed) string { return s.realContainer(it) + endOfPlace }

const endOfPlace = "/\x00"

func (r *recognizer) definersOf(l lead) *definers {
	if r.definers[l] != nil {
		return r.definers[l]
	}
	var all []placed
	for _, it := range r.itemsOf(l) {
		all = append(all, placed{it, r.placeOf(it)})
	}
	slices.SortStableFunc(all, func(a, b placed) int { return strings.Compare(a.place, b.place) })
	made := &definers{bySource: map[string]*definers{}}
	for _, each := range all {
		source := ""
		if len(each.compiled) > 0 && !hasBitcode(each.file) {
			source = each.compiled[0]
		}
		made.bySource[source] = cmp.Or(made.bySource[source], &definers{})
		made.bySource[source].add(each)
		made.add(each)
	}
	r.definers[l] = made
	return made
}

// programsIn returns the programs that a path may be named after, as app.o, app-one.o and app.dir/one.o are after app.
func programsIn(path string) []string {
	prefix, _, _ := strings.Cut(filepath.Base(path), "-")
	programs := []string{prefix}
	for part := range strings.SplitSeq(path, "/") {
		programs = append(programs, automakeName(strings.TrimSuffix(part, filepath.Ext(part))))
	}
	return programs
}

// automakeName is a program's name as Automake puts it before the objects that it builds with that program's flags.
var automakeName = strings.NewReplacer("-", "_", ".", "_").Replace

func startingWith(list []placed, start string) []placed {
	list = list[sort.Search(len(list), func(i int) bool { return list[i].place >= start }):]
	return list[:sort.Search(len(list), func(i int) bool { return !strings.HasPrefix(list[i].place, start) })]
}
