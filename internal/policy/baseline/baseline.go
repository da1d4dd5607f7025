// Package baseline compares a report with an earlier one, so that only new findings fail a build.
package baseline

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/plain"
)

// Baseline is the findings of an earlier scan.
type Baseline struct {
	path     string
	findings []finding.Finding // one for each binary and slice
	problems int

	arches  map[string]map[string]bool // of each binary that was scanned
	records ledger                     // by the binary that held each
	inImage ledger                     // those of programs again, by the name of each image that took part
}

// recorded is a cause in one slice of one binary. The cause is a fingerprint, or the scope of several names.
type recorded struct{ cause, binary, arch string }

type ledger map[recorded][]*finding.Finding

// worst holds the most serious level seen under each key.
type worst[K comparable] map[K]finding.Level

func (w worst[K]) add(key K, level finding.Level) {
	if level.AtLeast(w[key]) {
		w[key] = level
	}
}

func newBaseline(findings []finding.Finding, links []finding.LinkSummary) *Baseline {
	b := &Baseline{
		findings: findings, arches: map[string]map[string]bool{},
		records: ledger{}, inImage: ledger{},
	}
	for _, l := range links {
		b.know(l.Binary, l.Arch)
	}
	for i := range findings {
		f := &findings[i]
		b.know(f.Binary, f.Arch)
		at := recorded{causeOf(f), f.Binary, f.Arch}
		b.records[at] = append(b.records[at], f)
		for _, each := range f.Copies {
			if at.binary = filepath.Base(each.Image); each.Image != "" {
				b.inImage[at] = append(b.inImage[at], f)
			}
		}
	}
	return b
}

func causeOf(f *finding.Finding) string {
	if len(f.Names) > 0 {
		return f.Scope
	}
	return f.Fingerprint
}

// causesOf returns all under which a finding may have been recorded.
func causesOf(f *finding.Finding) []string {
	return slices.DeleteFunc([]string{f.Fingerprint, f.Former, f.Scope}, func(cause string) bool { return cause == "" })
}

func (b *Baseline) know(binary, arch string) {
	if b.arches[binary] == nil {
		b.arches[binary] = map[string]bool{}
	}
	b.arches[binary][arch] = true
}

// sharedTail counts the last elements that two paths have in common. The start of a path counts as one.
func sharedTail(a, b string) (shared int) {
	for more := true; more; shared++ {
		i, j := strings.LastIndexByte(a, '/'), strings.LastIndexByte(b, '/')
		if a[i+1:] != b[j+1:] {
			break
		}
		if i < 0 && j < 0 {
			shared++
		}
		more = i >= 0 && j >= 0
		a, b = a[:max(i, 0)], b[:max(j, 0)]
	}
	return shared
}

// levelIn returns the level that a finding had in a recorded binary, or "". A slice that is new stands for them all.
func (b *Baseline) levelIn(binary string, f *finding.Finding) finding.Level {
	if b.arches[binary][f.Arch] {
		return levelAmong(b.records, f, binary, f.Arch)
	}
	return levelAmong(b.records, f, binary, slices.Collect(maps.Keys(b.arches[binary]))...)
}

// levelAmong returns the level up to which records excuse all the names of a finding. One without names excuses any.
func levelAmong(records ledger, f *finding.Finding, binary string, arches ...string) finding.Level {
	const anyName = ""
	levels := worst[string]{}
	for _, arch := range arches {
		for _, cause := range causesOf(f) {
			for _, old := range records[recorded{cause, binary, arch}] {
				if len(old.Names) == 0 {
					levels.add(anyName, old.Level)
				}
				for _, name := range old.Names {
					levels.add(name, old.Level)
				}
			}
		}
	}
	if len(f.Names) > 0 {
		least := finding.Error
		for _, name := range f.Names {
			if least.AtLeast(levels[name]) {
				least = levels[name]
			}
		}
		levels.add(anyName, least)
	}
	return levels[anyName]
}

// Apply sets each finding's baseline state, and lists the baseline's findings that are gone.
func (b *Baseline) Apply(report *finding.Report, rules []finding.Rule) {
	standsFor := b.pair(report)
	for _, findings := range [][]finding.Finding{report.Findings, report.Suppressed} {
		for i := range findings {
			f := &findings[i]
			var before finding.Level
			if known, paired := standsFor[f.Binary]; paired { // what is known in the tests is not excused in the app
				before = b.levelIn(known, f)
			} else { // a library's fault was recorded under its program, if only that was scanned
				before = levelAmong(b.inImage, f, filepath.Base(f.Binary), f.Arch)
			}
			switch {
			case before == "":
				f.BaselineState = finding.New
			case before.AtLeast(f.Level):
				f.BaselineState = finding.Unchanged
			default:
				f.BaselineState = finding.Updated
			}
		}
	}
	if b.problems > 0 {
		report.Notices = append(report.Notices, finding.Related{
			Location: finding.Location{File: b.path},
			Message: "this baseline is from a scan that had " + plain.Count(b.problems, "problem") +
				" with its inputs, so it may lack findings; refresh it with --update-baseline",
		})
	}
	if len(report.Problems) == 0 {
		report.Fixed = b.fixed(report, rules, standsFor)
	}
}
