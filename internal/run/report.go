package run

import (
	"cmp"
	"slices"

	"linkonce/internal/finding"
	"linkonce/internal/object"
)

// tally is what is kept of the subjects that were checked.
type tally struct {
	report  *finding.Report
	objects map[*object.File]bool
	blind   map[blindness]bool
}

func newTally() *tally {
	return &tally{finding.NewReport(), map[*object.File]bool{}, map[blindness]bool{}}
}

func (t *tally) add(subjects []*Subject) {
	for _, s := range subjects {
		s.skipDiscovered()
		s.addTo(t.report)
		for _, each := range s.blind {
			t.blind[each] = true
		}
		if s.Link != nil {
			if len(t.objects) == 0 {
				t.objects = make(map[*object.File]bool, len(s.Link.Objects))
			}
			for _, file := range s.Link.Objects {
				t.objects[file] = true
			}
		}
	}
}

// reportOf completes the subjects' results, in an order that depends on the inputs alone.
func (r *Run) reportOf(results *tally) *finding.Report {
	report, blind := results.report, results.blind
	coverage := &report.Coverage
	coverage.Objects = len(results.objects)
	coverage.Blind = countBlind(blind)
	coverage.RulesOff = slices.Sorted(slices.Values(r.off))
	for each := range blind {
		coverage.Unseen = append(coverage.Unseen, finding.Unseen{Rule: each.Rule, File: each.name})
	}
	slices.SortFunc(coverage.Unseen, func(a, b finding.Unseen) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.File, b.File))
	})
	for _, problem := range r.inputs.Problems {
		report.Problems = append(report.Problems, problem.Error())
	}
	for _, skip := range r.inputs.Skipped {
		coverage.Skipped = append(coverage.Skipped, finding.Skipped(skip))
	}
	slices.Sort(report.Problems)
	report.Problems = slices.Compact(report.Problems)
	slices.SortFunc(coverage.Skipped, func(a, b finding.Skipped) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Reason, b.Reason))
	})
	coverage.Skipped = slices.Compact(coverage.Skipped)
	// An app is in the program of each of its test bundles, and a link and a program can meet the same fault.
	said := map[[4]string]bool{}
	report.Findings = slices.DeleteFunc(report.Findings, func(f finding.Finding) bool {
		key := [4]string{f.Fingerprint, f.Binary, f.Arch, f.Message}
		repeated := said[key]
		said[key] = true
		return repeated
	})
	slices.SortStableFunc(report.Findings, func(a, b finding.Finding) int {
		return cmp.Or(slices.Index(finding.Levels, b.Level)-slices.Index(finding.Levels, a.Level),
			cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Symbol, b.Symbol), cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.Binary, b.Binary), cmp.Compare(a.Arch, b.Arch))
	})
	return report
}

func (s *Subject) addTo(report *finding.Report) {
	report.Findings = append(report.Findings, s.findings...)
	report.Problems = append(report.Problems, s.problems...)
	c := &report.Coverage
	c.Skipped = append(c.Skipped, s.coverage.Skipped...)
	c.AsyncFunctions += s.coverage.AsyncFunctions
	c.AsyncPartlyAnalyzed += s.coverage.AsyncPartlyAnalyzed
	binary, arch := s.binary()
	if s.Program != nil {
		summary := finding.ProgramSummary{Executable: binary, Arch: arch}
		for _, image := range s.Program.Images[1:] {
			if image.System {
				summary.SystemLibraries++
			} else {
				summary.Libraries = append(summary.Libraries, image.Name)
			}
		}
		c.Programs = append(c.Programs, summary)
		return
	}
	c.LinkOnceSymbols += len(s.Link.Groups())
	summary := finding.LinkSummary{Binary: binary, Arch: arch, Objects: len(s.Link.Objects), Inputs: s.Link.Source}
	if s.Link.Binary != nil {
		summary.ID = s.Link.Binary.Build().ID
	}
	c.Links = append(c.Links, summary)
}

func countBlind(all map[blindness]bool) (counted []finding.Blind) {
	files := map[finding.Blind]int{}
	for each := range all {
		files[each.Blind]++
	}
	for blind, count := range files {
		blind.Objects = count
		counted = append(counted, blind)
	}
	slices.SortFunc(counted, func(a, b finding.Blind) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Reason, b.Reason))
	})
	return counted
}
