package policy

import "linkonce/internal/finding"

// Lost returns a line for each file without which a baseline must not be written.
func (r Review) Lost(report *finding.Report) (lines []string) {
	for _, gap := range finding.Select(report.Coverage.Gaps, (*finding.Gap).HidesFindings) {
		lines = append(lines, gap.Error())
	}
	if r.Baseline != nil {
		for _, binary := range r.Baseline.Hidden(report) {
			lines = append(lines, binary+": the objects that had findings are gone")
		}
	}
	return lines
}

// insist makes problems of what a green run must have looked at.
func insist(report *finding.Report) {
	said := map[string]bool{}
	for _, gap := range report.Coverage.Gaps {
		if line := gap.Error() + " (--strict)"; gap.Effect() == finding.FailsStrict && !said[line] {
			said[line] = true
			report.Problems = append(report.Problems, line)
		}
	}
}
