package odr

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/facts"
)

func TestALongComparisonShowsTheRowsAroundTheDifference(t *testing.T) {
	var rows []string
	for i := range 100 {
		rows = append(rows, strconv.Itoa(i))
	}
	lines := Columns{Left: rows, Right: rows[:50], First: 50}.Lines("a.o", "b.o")
	if len(lines) != 15 || !slices.Contains(lines, "> 50  |") || lines[1] != "  ... | ..." || lines[14] != lines[1] {
		t.Errorf("got %q", lines)
	}
}

// Only the last two variants differ, and each agrees with all the others.
func TestTheSurestPairIsFoundAmongManyVariants(t *testing.T) {
	variants := make([][]facts.Copy, 50)
	for i := range variants {
		variants[i] = []facts.Copy{{Unit: &facts.Unit{}}}
	}
	found := surest(new(Notes), "f", variants, func(i, j int) compare.Verdict {
		switch {
		case i == 48:
			return compare.Differs(compare.Proven, "")
		case i == 0 && j == 49:
			return compare.Differs(compare.Possible, "")
		}
		return compare.Unsettled("optimized")
	})
	if got := fmt.Sprint(found.sets); got != "[[48 0] [49]]" || found.verdict.Certainty != compare.Proven {
		t.Errorf("got %s, %+v", got, found.verdict)
	}
}

func TestTooManyVariantsAreSaid(t *testing.T) {
	var n Notes
	pairs := 0
	n.eachPair(2*maxVariants, func(int) *facts.Unit { return nil }, func(_, _ int) { pairs++ })
	if len(n.Unknown) != 1 || pairs != maxVariants*(maxVariants-1)/2 {
		t.Errorf("%d pairs, and %+v", pairs, n.Unknown)
	}
}
