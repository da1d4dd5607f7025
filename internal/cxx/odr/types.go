package odr

import (
	"cmp"
	"maps"
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/cxxname"
)

// TypeConflict is a type with more than one layout.
type TypeConflict struct {
	Variants []*TypeVariant // the first two are the ones that the verdict is about
	// The verdict's Why is the reason why the conflict may do no harm although a symbol is shared, or "".
	compare.LayoutVerdict
	Shared string // a symbol that uses the type and that units of the two variants share, if there is one
	// Holders are the types that differ only because they hold this one, and Instances those of the same template.
	Holders, Instances []string
	Packed             []string // the library's other types that are packed along with this one
	OfLibrary          bool     // it is the standard library's, and is packed

	cause       string   // where the evidence itself names it
	identifiers []string // its own name and those of its holders
}

// TypeVariant is one layout of a type, with the units that have it.
type TypeVariant struct {
	*facts.Layout
	Units []*facts.Unit
	// Shows is what the units show of the type where they have no layout of it.
	Shows []string

	ref      facts.TypeRef // in the first of them
	attached string        // its ABI tag or module
}

func (v *TypeVariant) isIn(u *facts.Unit) bool { return slices.Contains(v.Units, u) }

func (v *TypeVariant) add(u *facts.Unit) {
	if len(v.Units) == 0 || v.Units[len(v.Units)-1] != u {
		v.Units = append(v.Units, u)
	}
}

// InC reports whether one of the two layouts is only known in C.
func (c *TypeConflict) InC() bool { return c.Variants[0].ref.InC || c.Variants[1].ref.InC }

// Identity names the type, or the template that it comes from, in every compiler's words alike.
func (c *TypeConflict) Identity() string { return cmp.Or(c.Variants[0].Stem, c.Variants[0].Text) }

// Types finds the types that have two layouts, leaving out those that merely hold such a type.
func Types(scope *meet.Scope) Result[*TypeConflict] {
	s := newTypeSearch(scope)
	s.compare(ownTypes)
	s.comparePacked()
	s.compareRooms()
	s.findSharing()
	s.compareTemplates()
	conflicts := s.choose()
	s.compareModes(conflicts)
	return Result[*TypeConflict]{foldPacked(roots(conflicts)), s.Notes}
}

// typeSearch gathers the pairs of variants that differ, from each kind of evidence in turn.
type typeSearch struct {
	*meet.Scope
	Notes
	variants map[uint64][]*TypeVariant  // by key
	pairs    map[uint64][]*TypeConflict // likewise, each with two variants
}

func newTypeSearch(scope *meet.Scope) *typeSearch {
	return &typeSearch{Scope: scope, variants: map[uint64][]*TypeVariant{}, pairs: map[uint64][]*TypeConflict{}}
}

// variantsOf returns, by key, the variants of the types that a test chooses.
func (s *typeSearch) variantsOf(
	typesOf func(*facts.Unit) []facts.TypeRef, wanted func(key uint64) bool,
) map[uint64][]*TypeVariant {
	variants := map[uint64][]*TypeVariant{}
	known := map[facts.TypeRef]*TypeVariant{}
	for _, u := range s.Compared() {
		for _, t := range typesOf(u) {
			if !wanted(t.Key) {
				continue
			}
			id := facts.TypeRef{Key: t.Key, Layout: t.Layout, InC: t.InC}
			if known[id] == nil {
				known[id] = &TypeVariant{ref: t}
				variants[t.Key] = append(variants[t.Key], known[id])
			}
			known[id].add(u)
		}
	}
	return variants
}

// disputedBy returns the keys for which the units' types have more than one hash. A key of 0 is none.
func disputedBy[K uint32 | uint64](
	units []*facts.Unit, typesOf func(*facts.Unit) []facts.TypeRef, hashOf func(facts.TypeRef) (key, hash K),
) map[K]bool {
	hashes, disputed := map[K]K{}, map[K]bool{}
	for _, u := range units {
		for _, t := range typesOf(u) {
			key, hash := hashOf(t)
			if key == 0 {
				continue
			}
			if known, seen := hashes[key]; !seen {
				hashes[key] = hash
			} else if known != hash {
				disputed[key] = true
			}
		}
	}
	return disputed
}

func ownTypes(u *facts.Unit) []facts.TypeRef { return u.Debug().Types }

// compare judges the variants of each type that has more than one hash.
func (s *typeSearch) compare(typesOf func(*facts.Unit) []facts.TypeRef) {
	disputed := disputedBy(s.Compared(), typesOf, func(t facts.TypeRef) (uint64, uint64) { return t.Key, t.Layout })
	if len(disputed) == 0 {
		return
	}
	all := s.variantsOf(typesOf, func(key uint64) bool { return disputed[key] })
	s.decode(slices.Concat(slices.Collect(maps.Values(all))...))
	for _, key := range slices.Sorted(maps.Keys(all)) {
		variants := filtered(all[key], func(v *TypeVariant) bool { return v.Layout != nil })
		s.variants[key] = variants
		s.eachPair(len(variants), func(i int) *facts.Unit { return variants[i].Units[0] }, func(i, j int) {
			a, b := variants[i], variants[j]
			d := compare.Layouts(a.Layout, b.Layout, a.ref.InC || b.ref.InC)
			if !d.IsDifferent() && d.Excuse != excuse.PrivateType {
				d = cmp.Or(misplacedIn(a, b), misplacedIn(b, a), d)
			}
			// Two layouts in one unit are two types whose names a compiler writes alike.
			if d.IsDifferent() && slices.ContainsFunc(a.Units, b.isIn) {
				d.Verdict = compare.Excused(excuse.Namesake)
			}
			if s.note(a.Text, d.Verdict, a.Units[0], b.Units[0]); d.IsDifferent() {
				s.pairs[key] = append(s.pairs[key], &TypeConflict{Variants: []*TypeVariant{a, b}, LayoutVerdict: d})
			}
		})
	}
}

// misplacedIn compares the tables of one variant with another that has more virtual functions. Their lists alone do not
// tell whether those were only left out or added at the end.
func misplacedIn(owner, longer *TypeVariant) compare.LayoutVerdict {
	if len(facts.WithRoles(longer.Members, facts.Virtual)) <= len(facts.WithRoles(owner.Members, facts.Virtual)) {
		return compare.LayoutVerdict{}
	}
	for _, u := range filtered(owner.Units, (*facts.Unit).HasCopies) {
		for _, table := range u.TablesOf(owner.Key) {
			if v := compare.WithSlots(longer.Layout, table); v.IsDifferent() {
				return compare.LayoutVerdict{Verdict: v, Fault: compare.InVirtuals}
			}
		}
	}
	return compare.LayoutVerdict{}
}

// decode gives each variant its layout, from the first unit that has it.
func (s *typeSearch) decode(variants []*TypeVariant) {
	spots := mapped(variants, func(v *TypeVariant) facts.Spot { return v.ref.Spot })
	layouts, errs := facts.Layouts.Read(s.Pool, spots, s.Texts.Nesting)
	for i, v := range variants {
		v.Layout = layouts[i]
	}
	s.failed(errs...)
}

// choose keeps for each type the pair of variants that is most surely at fault.
func (s *typeSearch) choose() map[uint64]*TypeConflict {
	conflicts := map[uint64]*TypeConflict{}
	for _, key := range slices.Sorted(maps.Keys(s.pairs)) {
		var best *TypeConflict
		for _, c := range s.pairs[key] {
			s.weigh(c)
			if s.note(c.Variants[0].Text, c.Verdict); c.IsDifferent() && (best == nil || c.precedes(best)) {
				best = c
			}
		}
		if best != nil {
			conflicts[key] = s.withAllVariants(key, best)
		}
	}
	return conflicts
}

// weigh judges from what the units share whether two layouts are of one type, and whether that does harm.
func (s *typeSearch) weigh(c *TypeConflict) {
	a, b := c.Variants[0], c.Variants[1]
	switch {
	case a.attached != b.attached, c.Shared == "" && !compare.InOneHeader(a.Layout, b.Layout) &&
		(a.inModule() || b.inModule()):
		c.Verdict = compare.Excused(excuse.Attached)
	case c.Shared != "":
	case s.allowsNamesakes(c):
		c.Verdict = compare.Excused(excuse.Namesake)
	default:
		c.Verdict = c.Lowered(compare.Likely, nil)
	}
}

// inModule reports whether a variant is only in units of C++ modules, whose own types debug information does not mark.
func (v *TypeVariant) inModule() bool {
	return !slices.ContainsFunc(v.Units, func(u *facts.Unit) bool {
		for name, defined := range u.Names() {
			if defined && !cxxname.InStandard(name) && cxxname.Parse(name).Module != "" {
				return false
			}
		}
		return true
	})
}

// allowsNamesakes reports whether the units may each have their own type of the name, as long as it stays with them.
func (s *typeSearch) allowsNamesakes(c *TypeConflict) bool { return !s.OneProgram || c.InC() }

func (c *TypeConflict) precedes(other *TypeConflict) bool {
	hashes := func(each *TypeConflict) uint64 { return each.Variants[0].ref.Layout ^ each.Variants[1].ref.Layout }
	return cmp.Or(cmp.Compare(other.Certainty, c.Certainty), compareShared(c.Shared, other.Shared),
		cmp.Compare(c.Fault, other.Fault), cmp.Compare(hashes(c), hashes(other))) < 0
}

// compareShared puts the plainest symbol first, and none last.
func compareShared(a, b string) int {
	if a == "" || b == "" {
		return cmp.Compare(len(b), len(a))
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}

// withAllVariants gives a pair the units of the variants that agree with one of its sides, and adds the others.
func (s *typeSearch) withAllVariants(key uint64, c *TypeConflict) *TypeConflict {
	variants := s.variants[key]
	i, j := slices.Index(variants, c.Variants[0]), slices.Index(variants, c.Variants[1])
	if i < 0 || j < 0 {
		return c
	}
	differ := map[[2]*TypeVariant]bool{}
	for _, pair := range s.pairs[key] {
		a, b := pair.Variants[0], pair.Variants[1]
		differ[[2]*TypeVariant{a, b}], differ[[2]*TypeVariant{b, a}] = pair.IsDifferent(), pair.IsDifferent()
	}
	sets := sortInto([][]int{{i}, {j}}, len(variants), func(i, j int) bool {
		return differ[[2]*TypeVariant{variants[i], variants[j]}]
	})
	c.Variants = mapped(sets, func(set []int) *TypeVariant {
		merged := *variants[set[0]]
		units := slices.Concat(mapped(set, func(i int) []*facts.Unit { return variants[i].Units })...)
		merged.Units = mapped(groupBy(units, func(u *facts.Unit) *facts.Unit { return u }), first)
		return &merged
	})
	return c
}
