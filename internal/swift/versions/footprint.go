// Package versions finds Swift that was compiled against another version of a module than the one it runs with.
//
// Unless a module is built with library evolution, its clients compile its layouts into their own code. They leave
// three traces of that: the helpers that copy and destroy a value, the room that their own types give to one, and the
// sizes in their debug information. Each is reduced to a footprint, which no optimizer and no compiler changes.
package versions

import (
	"fmt"
	"slices"
	"strconv"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/plain"
)

// footprint is what something takes a type to be.
type footprint struct {
	least, most int64   // its size; most is 0 where there is no bound
	references  []int64 // the offsets of what is retained and released, in order
	complete    bool    // there are no others
	// lastField is for a generic type, whose metadata has the offsets of its fields. It says where in that the last
	// offset is which the code reads.
	lastField int64
	asks      bool // the code leaves some of the work to the type's own witnesses
}

func (f *footprint) equal(other *footprint) bool {
	return f.least == other.least && f.most == other.most && f.complete == other.complete &&
		slices.Equal(f.references, other.references)
}

// compareFootprints gives a clause for each side of a difference.
func compareFootprints(a, b *footprint) (d compare.BodyVerdict) {
	misses := func(ours, theirs *footprint) bool {
		return ours.complete &&
			slices.ContainsFunc(theirs.references, func(at int64) bool { return !slices.Contains(ours.references, at) })
	}
	switch {
	case misses(a, b) || misses(b, a):
		d.Does = [2]string{a.counts(b), b.counts(a)}
	case a.most > 0 && b.least > a.most || b.most > 0 && a.least > b.most:
		d.Does = [2]string{a.size(), b.size()}
	default:
		return d
	}
	d.Verdict = compare.Differs(compare.Proven, "")
	return d
}

func (f *footprint) size() string {
	switch f.most {
	case 0:
		return fmt.Sprintf("at least %d bytes", f.least)
	case f.least:
		return fmt.Sprintf("%d bytes", f.least)
	}
	return fmt.Sprintf("%d to %d bytes", f.least, f.most)
}

// counts lists the references. Of a long list it starts near the first that another lacks.
func (f *footprint) counts(other *footprint) string {
	const shown = 8
	first := 0
	for first+shown < len(f.references) && first+1 < len(other.references) &&
		f.references[first+1] == other.references[first+1] {
		first++
	}
	var offsets []string
	if first > 0 {
		offsets = append(offsets, "…")
	}
	for _, at := range f.references[first:] {
		offsets = append(offsets, strconv.FormatInt(at, 10))
	}
	switch len(offsets) {
	case 0:
		return "no references"
	case 1:
		return "a reference at offset " + offsets[0]
	}
	return "references at offsets " + plain.Abridged(offsets, shown+1, ", ", " and ")
}
