package run

import (
	"cmp"
	"maps"
	"slices"

	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/load"
	"linkonce/internal/object"
)

// tally is what is kept of the subjects that were checked.
type tally struct {
	report   *finding.Report
	findings []*finding.Finding // they are large, so they are sorted before they go into the report
	objects  map[*object.File]bool
	gaps     map[finding.Gap]bool
}

func newTally() *tally {
	return &tally{report: finding.NewReport(), objects: map[*object.File]bool{}, gaps: map[finding.Gap]bool{}}
}

func (t *tally) add(subjects []*Subject) {
	for _, s := range subjects {
		s.addTo(t.report)
		t.findings = append(t.findings, s.findings...)
		installed := s.installed()
		for _, gap := range append(s.gaps, s.gapsOfFailures()...) {
			if gap.Fault == finding.Partial && installed[gap.File] { // nobody would rebuild those for a scan
				gap.Owner = finding.Nobody
			} else if gap.Fault == finding.Partial && gap.Rule != "" {
				gap.Owner = cmp.Or(s.fileNamed(gap.File).owner, gap.Owner)
			}
			t.gaps[gap] = true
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
	report := results.report
	coverage := &report.Coverage
	coverage.Objects = len(results.objects)
	coverage.LibrariesApart = r.inputs.Apart
	coverage.Included = r.inputs.Included
	coverage.RulesOff = slices.Sorted(slices.Values(r.off))
	finding.SetGaps(report, slices.AppendSeq(slices.Clone(r.inputs.Gaps), maps.Keys(results.gaps)))
	// An app is in the program of each of its test bundles, and a link and a program can meet the same fault.
	said := make(map[[4]string]bool, len(results.findings))
	findings := slices.DeleteFunc(results.findings, func(f *finding.Finding) bool {
		key := [4]string{f.Fingerprint, f.Binary, f.Arch, f.Message}
		repeated := said[key]
		said[key] = true
		return repeated
	})
	slices.SortStableFunc(findings, func(a, b *finding.Finding) int {
		return cmp.Or(slices.Index(finding.Levels, b.Level)-slices.Index(finding.Levels, a.Level),
			cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Symbol, b.Symbol), cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.Binary, b.Binary), cmp.Compare(a.Arch, b.Arch))
	})
	report.Findings = slices.Grow(report.Findings, len(findings))
	for _, f := range findings {
		report.Findings = append(report.Findings, *f)
	}
	finding.SetRootCauses(report.Findings)
	return report
}

func (s *Subject) addTo(report *finding.Report) {
	c := &report.Coverage
	c.AsyncFunctions += s.coverage.AsyncFunctions
	c.AsyncPartlyAnalyzed += s.coverage.AsyncPartlyAnalyzed
	binary, arch := s.binary()
	if s.Program != nil {
		summary := finding.ProgramSummary{Executable: binary, Arch: arch}
		for _, image := range s.Program.Images[1:] {
			if image.System || image.Installed {
				summary.SystemLibraries++
			} else {
				summary.Libraries = append(summary.Libraries, image.Name)
			}
		}
		c.Programs = append(c.Programs, summary)
		return
	}
	if s.followed != nil { // its program counts it
		return
	}
	c.LinkOnceSymbols += len(s.Link.Groups())
	summary := finding.LinkSummary{Binary: binary, Arch: arch, Objects: len(s.Link.Objects), Inputs: s.Link.Source}
	if s.Link.Binary != nil {
		summary.ID = s.Link.Binary.Build().ID
		summary.ReadyMade = s.inputs.OwnerOf(s.Link.Binary) == finding.ReadyMade
	}
	c.Links = append(c.Links, summary)
}

// gapsOfFailures says whose files the rules could not read.
func (s *Subject) gapsOfFailures() (gaps []finding.Gap) {
	if len(s.failures) == 0 {
		return nil
	}
	files := s.files()
	for _, err := range s.failures {
		gap := load.LateGapOf(err, finding.Own)
		switch holder, known := files[cmp.Or(gap.For, gap.File)]; {
		case !known && s.Program != nil && gap.File != "":
			gap.Owner = finding.ReadyMadePart // what a library that was only followed was made from
		case !known:
		case gap.For == "":
			gap.Owner = holder.owner
		case holder.owner == finding.ReadyMade:
			gap.Owner = finding.ReadyMadePart
		default:
			gap.Owner = load.OwnerOfCompanion(holder.file, gap.File)
		}
		gaps = append(gaps, gap)
	}
	return gaps
}

type ownedFile struct {
	file  *object.File
	owner finding.Owner
}

func (s *Subject) fileNamed(name string) ownedFile {
	s.filesOnce.Do(func() { s.filesByName = s.files() })
	return s.filesByName[name]
}

// files returns the subject's files by their names.
func (s *Subject) files() map[string]ownedFile {
	files := map[string]ownedFile{}
	add := func(made *link.Inputs) {
		owner := finding.Own
		if made.Binary != nil && made.Binary.Linked() && s.inputs.OwnerOf(made.Binary) == finding.ReadyMade {
			owner = finding.ReadyMade
		}
		for _, file := range slices.Concat(made.Objects, []*object.File{made.Binary, made.Debug}) {
			if file != nil {
				files[file.Name] = ownedFile{file, owner}
			}
		}
	}
	if s.Link != nil {
		add(s.Link.Inputs)
		return files
	}
	for _, image := range s.Program.Images {
		if image.Followed {
			add(&link.Inputs{Binary: image.File})
		} else {
			add(image.Inputs())
		}
	}
	return files
}
