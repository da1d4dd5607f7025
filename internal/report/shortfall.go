package report

import (
	"fmt"
	"path/filepath"
	"slices"

	"linkonce/internal/finding"
	"linkonce/internal/plain"
)

// shortfall says what most keeps the verdict from holding for the whole build, or "" if every rule saw all it needs.
func shortfall(report *finding.Report) string {
	filesWith := func(test func(*finding.Gap) bool) []string {
		var files []string
		for _, gap := range finding.Select(report.Coverage.Gaps, test) {
			files = append(files, gap.File)
		}
		return slices.Compact(slices.Sorted(slices.Values(files)))
	}
	wanted := func(g *finding.Gap) bool { return g.Effect() == finding.FailsStrict }
	alone := filesWith(func(g *finding.Gap) bool { return wanted(g) && g.Fault == finding.NoObjects })
	gone := filesWith(wanted)
	bitcode := filesWith(func(g *finding.Gap) bool { return g.Fault == finding.Bitcode })
	readyMade := filesWith(func(g *finding.Gap) bool { return g.Fault == finding.NoObjects })
	partly := filesWith(func(g *finding.Gap) bool {
		return g.Effect() == finding.Qualifies && !slices.Contains(readyMade, g.File)
	})
	switch {
	case len(report.Problems) > 0:
		return "the check is incomplete: " + plain.Count(len(report.Problems), "problem") + " with the inputs"
	case len(alone) > 0:
		return "the copies that the linker merged in " + firstOf(alone) + " were not compared; " +
			finding.HowToFindObjects
	case len(gone) > 0:
		return plain.Count(len(gone), "input") + " of the build could not be checked; --strict makes that an error"
	case len(bitcode) > 0:
		return "the LTO bitcode in " + firstOf(bitcode) + " was not read"
	case len(partly) > 0:
		return plain.Count(len(partly)+len(readyMade), "file") + " could not be checked in full"
	case len(readyMade) > 0:
		return firstOf(readyMade) + " came ready-made, without objects to compare"
	case report.Coverage.AsyncPartlyAnalyzed > 0:
		return plain.Count(report.Coverage.AsyncPartlyAnalyzed, "async function") + " could not be followed in full"
	}
	return ""
}

func firstOf(files []string) string {
	if len(files) == 1 {
		return filepath.Base(files[0])
	}
	return fmt.Sprintf("%s and %d more", filepath.Base(files[0]), len(files)-1)
}
