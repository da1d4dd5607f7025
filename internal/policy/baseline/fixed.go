package baseline

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/finding"
)

// fixed returns the findings whose rule looked again and no longer reports their cause, nor anything as bad there.
func (b *Baseline) fixed(
	report *finding.Report, rules []finding.Rule, standsFor map[string]string,
) (gone []finding.Finding) {
	gravity := map[string]finding.Level{}
	for _, rule := range rules {
		if !slices.Contains(report.Coverage.RulesOff, rule.ID) {
			gravity[rule.ID] = rule.Level
		}
	}
	open := map[string]bool{}
	type clash struct{ scope, name string }
	clashes := map[clash]bool{}
	bySubject := map[string][]finding.Finding{}
	for _, f := range slices.Concat(report.Findings, report.Suppressed) {
		if subject := cmp.Or(f.Symbol, f.Name); !open[f.Fingerprint] && subject != "" {
			bySubject[subject] = append(bySubject[subject], f)
		}
		open[f.Fingerprint], open[f.Former] = true, true
		for _, name := range f.Names {
			clashes[clash{f.Scope, name}] = true
		}
	}
	seen := newSight(report, standsFor)
	for _, old := range b.findings {
		// A size conflict that has become an overrun has another rule and fingerprint, and is anything but fixed.
		replaces := func(f finding.Finding) bool {
			return gravity[f.Rule].AtLeast(gravity[old.Rule]) && b.levelIn(old.Binary, &f) == ""
		}
		remains := func(name string) bool { return clashes[clash{old.Scope, name}] }
		open[old.Fingerprint] = open[old.Fingerprint] || gravity[old.Rule] == "" || !seen.covers(old) ||
			slices.ContainsFunc(old.Names, remains) ||
			slices.ContainsFunc(bySubject[cmp.Or(old.Symbol, old.Name)], replaces)
	}
	for _, old := range b.findings {
		if !open[old.Fingerprint] {
			old.BaselineState = ""
			gone = append(gone, old)
		}
	}
	return gone
}

// Hidden returns the binaries of a report that had findings among their objects, and for which none was found now.
func (b *Baseline) Hidden(report *finding.Report) (binaries []string) {
	standsFor, still := b.pair(report), map[string]bool{}
	for _, f := range slices.Concat(report.Findings, report.Suppressed) {
		still[f.Fingerprint] = true
	}
	for _, gap := range report.Coverage.Gaps {
		known, paired := standsFor[gap.File]
		if gap.Fault == finding.NoObjects && paired && slices.ContainsFunc(b.findings, func(old finding.Finding) bool {
			return old.Binary == known && !still[old.Fingerprint] && len(old.Copies) > 0 && old.Copies[0].Image == "" &&
				filepath.Base(old.Copies[0].Object) != filepath.Base(known)
		}) {
			binaries = append(binaries, gap.File)
		}
	}
	return slices.Compact(binaries)
}

// sight is what a scan looked at. Files go by their last element.
type sight struct {
	links     map[string][]finding.LinkSummary // by the recorded binary that each stands for
	strangers []finding.LinkSummary            // any may be a recorded binary under a new name
	images    map[[2]string]bool               // of each executable
	unseen    map[finding.Unseen]bool          // with no rule, by all rules; with no file, any file
}

func newSight(report *finding.Report, standsFor map[string]string) *sight {
	coverage := report.Coverage
	s := &sight{
		links: map[string][]finding.LinkSummary{}, images: map[[2]string]bool{}, unseen: map[finding.Unseen]bool{},
	}
	for _, l := range scannedIn(report) {
		if known, paired := standsFor[l.Binary]; paired {
			s.links[known] = append(s.links[known], l)
		} else if slices.Contains(coverage.Links, l) {
			s.strangers = append(s.strangers, l)
		}
	}
	for _, p := range coverage.Programs {
		for _, image := range append([]string{p.Executable}, p.Libraries...) {
			s.images[[2]string{p.Executable, filepath.Base(image)}] = true
		}
	}
	for _, gap := range coverage.Gaps {
		if gap.Fault == finding.NoObjects { // covers asks the link
			continue
		}
		s.unseen[finding.Unseen{Rule: gap.Rule, File: filepath.Base(gap.File)}] = true
		s.unseen[finding.Unseen{Rule: gap.Rule}] = true
		if gap.For != "" {
			s.unseen[finding.Unseen{Rule: gap.Rule, File: filepath.Base(gap.For)}] = true
		}
	}
	return s
}

func (s *sight) blind(rule, file string) bool {
	file = filepath.Base(file)
	archive, _, _ := strings.Cut(file, "(")
	return s.unseen[finding.Unseen{Rule: rule, File: file}] ||
		s.unseen[finding.Unseen{File: file}] || s.unseen[finding.Unseen{File: archive}]
}

// covers reports whether the scan would have met an old finding, were it still there.
func (s *sight) covers(old finding.Finding) bool {
	links := s.links[old.Binary]
	if links == nil {
		links = s.strangers
	}
	if len(old.Copies) == 0 && s.unseen[finding.Unseen{Rule: old.Rule}] {
		return false
	}
	return slices.ContainsFunc(links, func(l finding.LinkSummary) bool {
		missed := func(c finding.ReportedCopy) bool {
			if c.Image != "" {
				return !s.images[[2]string{l.Binary, filepath.Base(c.Image)}] || s.blind(old.Rule, c.Image)
			}
			return l.Objects == 0 || s.blind(old.Rule, c.Object)
		}
		return l.Arch == old.Arch && !s.blind(old.Rule, l.Binary) && !slices.ContainsFunc(old.Copies, missed)
	})
}
