// Package odr finds where the units of a scope disagree about something in C or C++ that must have one definition.
//
// Each search has the same steps. It sorts the copies of a name into variants by their hashes, which settles nearly
// every name. It has package compare judge each pair of the variants that are left, and keeps the surest difference.
// So no verdict depends on the order of the units, or on how many harmless copies there are.
//
// A unit that only declares a class still shows some of it: the distance from a member to the next, the size of a
// variable or of what new asks for, where its inline destructor destroys a member, and which mode of the standard
// library it uses. Those are compared with the other side's layout.
//
// A C struct counts only where a value can cross: in the signature or the variable that one unit defines and the
// other uses, or behind a pointer there if both have it from one header.
//
// Clang describes no extern variable, and callees only when it optimizes. Then the code is searched for an access
// that is wider than the variable, an array that is loaded as a pointer, a call that sets too few argument registers,
// and the use of a result that is not returned.
package odr

import (
	"cmp"
	"fmt"
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/cxxname"
	"linkonce/internal/dwarf/die"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// Result is what a search found.
type Result[T any] struct {
	Found []T
	Notes
}

// Notes are what a search met besides its conflicts.
type Notes struct {
	Excused []excuse.Applied
	Unknown []Gap
	Errs    []error
}

// Gap is some units that could not be compared, with the reason and what would settle it.
type Gap struct {
	Why   string
	Units []*facts.Unit
}

// note records the excuse or the gap in a verdict about a name.
func (n *Notes) note(name string, v compare.Verdict, units ...*facts.Unit) {
	applied := excuse.Applied{Name: name, Excuse: v.Excuse}
	if last := len(n.Excused) - 1; v.Excuse != nil && (last < 0 || n.Excused[last] != applied) {
		n.Excused = append(n.Excused, applied)
	}
	if v.Outcome == compare.Unknown {
		n.Unknown = append(n.Unknown, Gap{v.Why, units})
	}
}

func (n *Notes) excuse(name string, by *excuse.Excuse) { n.note(name, compare.Excused(by)) }

// failed records errors, and reports whether there was one.
func (n *Notes) failed(errs ...error) bool {
	before := len(n.Errs)
	n.Errs = append(n.Errs, filtered(errs, func(err error) bool { return err != nil })...)
	return len(n.Errs) > before
}

func (n *Notes) add(more Notes) {
	n.Excused = append(n.Excused, more.Excused...)
	n.Unknown = append(n.Unknown, more.Unknown...)
	n.Errs = append(n.Errs, more.Errs...)
}

// search runs a test on each of many items in parallel, and keeps the order. The test returns nil for most.
func search[Item, T any](pool *work.Pool, items []Item, test func(Item, *Notes) *T) (all Result[*T]) {
	all.Found = searchAll(pool, &all.Notes, items, func(item Item, n *Notes) []*T {
		if found := test(item, n); found != nil {
			return []*T{found}
		}
		return nil
	})
	return all
}

// searchAll is search for a test that can find several things in an item.
func searchAll[Item, T any](pool *work.Pool, n *Notes, items []Item, test func(Item, *Notes) []T) (found []T) {
	batch := min(len(items)/256+1, 64) // a few items may each be large
	results := make([]Result[T], (len(items)+batch-1)/batch)
	pool.Each(len(results), func(_, i int) {
		for _, item := range items[i*batch : min((i+1)*batch, len(items))] {
			results[i].Found = append(results[i].Found, test(item, &results[i].Notes)...)
		}
	})
	for _, each := range results {
		found = append(found, each.Found...)
		n.add(each.Notes)
	}
	return found
}

// Conflict is a name whose copies disagree.
type Conflict struct {
	Name     string
	Variants [][]facts.Copy // the copies that agree with one another; the first two sets differ most surely
	Kept     int            // the variant that the link keeps, or -1 if that is not known
	Shown    bool           // Kept is read from the binary, and does not just follow from the rules of linking
	Winners  []facts.Copy   // the copies that the binary's can be
}

// groupBy sorts items into variants, in the order of their first.
func groupBy[T any, K comparable](items []T, keyOf func(T) K) (variants [][]T) {
	index := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, known := index[key]; !known {
			index[key] = len(variants)
			variants = append(variants, nil)
		}
		variants[index[key]] = append(variants[index[key]], item)
	}
	return variants
}

// maxVariants bounds the variants of one name that are compared each with each. Real code has a few dozen at most.
const maxVariants = 1000

// eachPair visits the pairs of a name's variants, and says so if there are too many.
func (n *Notes) eachPair(count int, unitOf func(int) *facts.Unit, visit func(i, j int)) {
	if count > maxVariants {
		why := fmt.Sprintf("a name with more than %d variants, of which the rest are not compared", maxVariants)
		n.Unknown = append(n.Unknown, Gap{why, []*facts.Unit{unitOf(maxVariants)}})
	}
	for j := range min(count, maxVariants) {
		for i := range j {
			visit(i, j)
		}
	}
}

// judgement is a verdict of package compare.
type judgement[V any] interface {
	Plain() compare.Verdict
	Precedes(V) bool
}

// judged is the surest difference among some variants, with their indexes sorted into sets that agree.
type judged[V any] struct {
	verdict V
	sets    [][]int // none without a difference; else the first two start with the pair of the verdict
}

// surest judges each pair of a name's variants.
func surest[V judgement[V]](n *Notes, name string, variants [][]facts.Copy, judge func(i, j int) V) (found judged[V]) {
	differ := map[[2]int]bool{}
	var notes Notes
	n.eachPair(len(variants), func(i int) *facts.Unit { return variants[i][0].Unit }, func(i, j int) {
		v := judge(i, j)
		notes.note(name, v.Plain(), variants[i][0].Unit, variants[j][0].Unit)
		if !v.Plain().IsDifferent() {
			return
		}
		if differ[[2]int{i, j}] = true; found.sets == nil || v.Precedes(found.verdict) {
			found = judged[V]{v, [][]int{{i}, {j}}}
		}
	})
	if found.sets != nil {
		notes.Unknown = nil // the name has its answer
		found.sets = sortInto(found.sets, len(variants), func(i, j int) bool {
			return differ[[2]int{min(i, j), max(i, j)}]
		})
	}
	n.add(notes)
	return found
}

// sortInto adds each further variant to the one set from which it does not differ. One that differs from all starts a
// set, and one that fits several is left out.
func sortInto(sets [][]int, count int, differ func(i, j int) bool) [][]int {
	for i := range min(count, maxVariants) {
		if i == sets[0][0] || i == sets[1][0] {
			continue
		}
		fitting := filtered(sets, func(set []int) bool { return !differ(i, set[0]) })
		if len(fitting) == 0 {
			sets = append(sets, []int{i})
		} else if len(fitting) == 1 {
			at := slices.IndexFunc(sets, func(set []int) bool { return set[0] == fitting[0][0] })
			sets[at] = append(sets[at], i)
		}
	}
	return sets
}

// copies returns the copies of each set.
func (j judged[V]) copies(variants [][]facts.Copy) [][]facts.Copy {
	return mapped(j.sets, func(set []int) []facts.Copy {
		return slices.Concat(mapped(set, func(i int) []facts.Copy { return variants[i] })...)
	})
}

// fitTest rules out copies that the bytes in the binary do not.
type fitTest = func(c link.Copy, binary *object.File, linked *object.Symbol) bool

// settle works out which variant is kept. fits may be nil.
func settle(s *meet.Scope, n *Notes, group *link.Group, variants [][]facts.Copy, fits fitTest) Conflict {
	kept, err := s.Winner(group, fits)
	n.failed(err)
	c := Conflict{Name: group.Name, Variants: variants, Winners: mapped(kept.Candidates, s.Copy)}
	c.Kept = variantOf(variants, c.Winners)
	if c.Shown = c.Kept >= 0; !c.Shown {
		c.Kept = variantOf(variants, filtered(s.Copies(group), facts.Copy.IsStrong))
	}
	return c
}

// variantOf returns the one variant that has all of some copies, or -1.
func variantOf(variants [][]facts.Copy, copies []facts.Copy) int {
	among := map[facts.Copy]int{}
	for i, variant := range variants {
		for _, c := range variant {
			among[c] = i + 1
		}
	}
	if len(copies) == 0 || slices.ContainsFunc(copies,
		func(c facts.Copy) bool { return among[c] != among[copies[0]] }) {
		return -1
	}
	return among[copies[0]] - 1
}

// separates reports whether two units are in different variants.
func (c Conflict) separates(a, b *facts.Unit) bool {
	return slices.ContainsFunc(c.Variants, func(variant []facts.Copy) bool {
		units := mapped(variant, unitOf)
		return slices.Contains(units, a) != slices.Contains(units, b)
	})
}

func unitOf(c facts.Copy) *facts.Unit { return c.Unit }

// oncePerFunction keeps the surest conflict of each function, by name. A constructor or destructor has several symbols.
func oncePerFunction[T any](conflicts []T, describe func(T) (string, compare.Certainty)) []T {
	slices.SortStableFunc(conflicts, func(a, b T) int {
		ours, sure := describe(a)
		theirs, otherSure := describe(b)
		return cmp.Or(cmp.Compare(otherSure, sure), cmp.Compare(ours, theirs))
	})
	return mapped(groupBy(conflicts, func(c T) string {
		name, _ := describe(c)
		return facts.Entity(name)
	}), first)
}

// withoutDefaults drops the copies that were made weak by hand, since those are meant to be replaced by
// something different. What is left is bound by the one-definition rule.
func withoutDefaults(s *meet.Scope, n *Notes, copies []facts.Copy) []facts.Copy {
	overridden := slices.ContainsFunc(copies, facts.Copy.IsStrong)
	kept := filtered(copies, func(c facts.Copy) bool { return !IsDefault(s, c, overridden) })
	if len(kept) < len(copies) {
		n.excuse(copies[0].Symbol.Name, excuse.WeakDefault)
	}
	return kept
}

// IsDefault reports whether a copy was made weak by hand. overridden says that there is a strong one too.
func IsDefault(s *meet.Scope, c facts.Copy, overridden bool) bool {
	switch {
	case c.IsStrong() || !c.Symbol.Defined():
		return false
	case c.File.Traits().Groups && !c.File.Linked():
		return !c.File.Sections[c.Symbol.Section].Is(object.Grouped)
	}
	// Mach-O has one kind of weak definition for both purposes, and so has a linked image.
	name := cxxname.Parse(c.Symbol.Name)
	switch {
	case c.Symbol.Is(object.AutoHide) || name.Kind > cxxname.Entity || name.Local || name.Template:
		return false
	case !c.IsCode():
		language := c.Debug().Language
		return overridden || language == die.C ||
			c.File.Linked() && language == die.OtherLanguage && !facts.HasCXXNames(c.File)
	}
	if d := c.Written(); d != nil {
		text, line := s.Texts.Text(c.File, d.Source), int(d.Line)
		if weak := text.Says(line, "weak"); weak || d.InClass || text.Says(line, "inline", "forceinline", "constexpr") {
			return weak && !d.InClass
		}
	}
	return overridden || name.Kind == cxxname.Plain
}

func first[T any](items []T) T { return items[0] }

func mapped[T, U any](items []T, to func(T) U) []U {
	result := make([]U, len(items))
	for i, item := range items {
		result[i] = to(item)
	}
	return result
}

func filtered[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
