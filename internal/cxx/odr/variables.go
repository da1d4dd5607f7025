package odr

import (
	"cmp"
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/object"
)

// DataConflict is a variable whose copies differ in size or in value.
type DataConflict struct {
	Conflict
	Sizes  []facts.Size // of each variant
	Values []string     // of each variant, where they first differ; nil if the sizes differ
	Offset uint64       // of Values
}

// Variables finds the variables whose copies differ.
func Variables(s *meet.Scope) Result[*DataConflict] {
	return search(s.Pool, s.Variables, func(group *link.Group, n *Notes) *DataConflict {
		return compareVariable(s, n, group)
	})
}

// dataVariants sorts the copies of a variable or a table, and reads one of each kind. It returns none if all are equal.
func dataVariants(s *meet.Scope, n *Notes, group *link.Group) ([][]facts.Copy, []*facts.Data) {
	type key struct {
		digest  uint64
		binding object.Binding
		section object.SectionFlags
		guarded bool
	}
	copies := s.Copies(group)
	digestOf := func(c facts.Copy) uint64 {
		digest, err := c.Digest()
		n.failed(err)
		return digest
	}
	// Where the size and the value lie elsewhere, the bytes at the symbol do not show them.
	hides := !copies[0].File.Traits().SizedSymbols && cxxname.KindOf(group.Name) != cxxname.Table
	if !hides && len(groupBy(copies, digestOf)) < 2 {
		return nil, nil
	}
	variants := groupBy(copies, func(c facts.Copy) key {
		k := key{binding: c.Symbol.Binding, guarded: c.IsGuarded()}
		if k.digest = digestOf(c); hides {
			k.digest = c.ValueDigest()
		}
		if c.Symbol.Defined() {
			k.section = c.File.Sections[c.Symbol.Section].Flags&object.Grouped | object.Loaded
		}
		return k
	})
	if len(variants) < 2 {
		return nil, nil
	}
	if name := cxxname.Parse(group.Name); name.IsLibrary() {
		n.excuse(group.Name, excuse.Library)
		return nil, nil
	}
	data := make([]*facts.Data, len(variants))
	for i, variant := range variants {
		var err error
		if data[i], err = variant[0].Data(); n.failed(err) {
			return nil, nil
		}
	}
	return variants, data
}

func compareVariable(s *meet.Scope, n *Notes, group *link.Group) *DataConflict {
	variants, data := dataVariants(s, n, group)
	overridden := slices.ContainsFunc(data, (*facts.Data).IsStrong)
	anyGuarded := slices.ContainsFunc(data, (*facts.Data).IsGuarded)
	defaults := mapped(data, func(d *facts.Data) bool {
		d.Computed = d.IsGuarded() || d.IsStrong() && anyGuarded // an ordinary definition needs no guard
		return IsDefault(s, d.Copy, overridden)
	})
	found := surest(n, group.Name, variants, func(i, j int) compare.DataVerdict {
		switch d := compare.Data(data[i], data[j]); {
		case !d.IsDifferent():
			return d
		// Defaults that nothing replaces still have to fit one another.
		case (defaults[i] || defaults[j]) && (overridden || !d.InSize):
			return compare.DataVerdict{Verdict: compare.Excused(excuse.WeakDefault)}
		// a tentative definition has no value
		case !d.InSize && (!data[i].Symbol.Defined() || !data[j].Symbol.Defined()):
			return compare.DataVerdict{}
		default:
			return d
		}
	})
	if found.sets == nil {
		return nil
	}
	if found.verdict.InSize { // then the values do not part the variants
		found.sets = sortInto([][]int{found.sets[0][:1], found.sets[1][:1]}, len(data), func(i, j int) bool {
			return !data[i].Size.Overlaps(data[j].Size) && (!defaults[i] || !overridden)
		})
	}
	c := settleData(s, n, group, found, variants, data)
	if !found.verdict.InSize {
		c.showValues(found.verdict.Offset, mapped(found.sets, func(set []int) *facts.Data { return data[set[0]] }))
	} else if !slices.ContainsFunc(data, func(d *facts.Data) bool { return d.Symbol.Defined() }) {
		// Of common symbols every linker takes the largest, so that is known without the binary.
		largest := slices.MaxFunc(c.Sizes, func(a, b facts.Size) int { return cmp.Compare(a.Min, b.Min) })
		c.Kept, c.Shown = slices.Index(c.Sizes, largest), false
	}
	return c
}

func settleData(
	s *meet.Scope, n *Notes, group *link.Group, found judged[compare.DataVerdict], variants [][]facts.Copy,
	data []*facts.Data,
) *DataConflict {
	byFile := map[*object.File]*facts.Data{}
	for i, variant := range variants {
		for _, c := range variant {
			byFile[c.File] = data[i]
		}
	}
	conflict := settle(s, n, group, found.copies(variants),
		func(c link.Copy, binary *object.File, linked *object.Symbol) bool {
			return byFile[c.File].FitsIn(binary, linked)
		})
	return &DataConflict{Conflict: conflict, Sizes: mapped(found.sets,
		func(set []int) facts.Size { return data[set[0]].Size })}
}

// showValues shows a small variable whole, and of a larger one the word that differs.
func (c *DataConflict) showValues(offset uint64, variants []*facts.Data) {
	const word, small = 4, 8
	end, width := min(variants[0].Size.Max, variants[1].Size.Max), uint64(word)
	if c.Offset = offset - offset%word; end <= small {
		c.Offset, width = 0, end
	}
	c.Values = mapped(variants, func(d *facts.Data) string { return d.ValueAt(c.Offset, min(width, end-c.Offset)) })
}

// TooSmallFor returns the variants that need more room than the one that is kept.
func (c *DataConflict) TooSmallFor() (variants []int) {
	for i, size := range c.Sizes {
		if c.Kept >= 0 && size.Min > c.Sizes[c.Kept].Max {
			variants = append(variants, i)
		}
	}
	return variants
}
