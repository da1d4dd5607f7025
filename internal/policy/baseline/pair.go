package baseline

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"linkonce/internal/finding"
)

// pairing is a scanned binary that may be a recorded one.
type pairing struct {
	scanned, known string
	tail           int // the last elements that their paths share
	causes         int // the findings that they share
}

// pair says which recorded binary each scanned one stands for. None stands for two, so a new binary is excused only in
// place of one that is absent. Paths decide first, by their ends, since checkouts move; then the findings in common.
func (b *Baseline) pair(report *finding.Report) map[string]string {
	shared := b.sharedCauses(report)
	byName := map[string][]string{}
	for known := range b.arches {
		byName[filepath.Base(known)] = append(byName[filepath.Base(known)], known)
	}
	for _, l := range scannedIn(report) {
		for _, known := range byName[filepath.Base(l.Binary)] {
			shared[pairing{scanned: l.Binary, known: known}] += 0
		}
	}
	var pairings []pairing
	for each, causes := range shared {
		each.tail, each.causes = sharedTail(each.scanned, each.known), causes
		pairings = append(pairings, each)
	}
	slices.SortFunc(pairings, func(x, y pairing) int {
		return cmp.Or(y.tail-x.tail, y.causes-x.causes,
			cmp.Compare(x.scanned, y.scanned), cmp.Compare(x.known, y.known))
	})
	standsFor, taken := map[string]string{}, map[string]bool{}
	for _, each := range pairings {
		if _, paired := standsFor[each.scanned]; !paired && !taken[each.known] {
			standsFor[each.scanned], taken[each.known] = each.known, true
		}
	}
	return standsFor
}

// sharedCauses counts the findings that each scanned binary has in common with each recorded one.
// One that would be excused counts twice.
func (b *Baseline) sharedCauses(report *finding.Report) map[pairing]int {
	holders := map[string]worst[string]{}
	for i, old := range b.findings {
		cause := causeOf(&b.findings[i])
		if holders[cause] == nil {
			holders[cause] = worst[string]{}
		}
		holders[cause].add(old.Binary, old.Level)
	}
	shared := map[pairing]int{}
	for _, f := range slices.Concat(report.Findings, report.Suppressed) {
		for _, cause := range causesOf(&f) {
			for known, level := range holders[cause] {
				at := pairing{scanned: f.Binary, known: known}
				if shared[at]++; level.AtLeast(f.Level) {
					shared[at]++
				}
			}
		}
	}
	return shared
}

// scannedIn returns every binary that can hold a finding: those of the links, the programs' executables, and the
// libraries that were only followed.
func scannedIn(report *finding.Report) []finding.LinkSummary {
	links := map[scanned]finding.LinkSummary{}
	add := func(binary, arch string) {
		if _, known := links[scanned{binary, arch}]; !known {
			links[scanned{binary, arch}] = finding.LinkSummary{Binary: binary, Arch: arch}
		}
	}
	for _, l := range report.Coverage.Links {
		l.Objects += links[scanned{l.Binary, l.Arch}].Objects // links without a binary share one name
		links[scanned{l.Binary, l.Arch}] = l
	}
	for _, p := range report.Coverage.Programs {
		add(p.Executable, p.Arch)
		for _, library := range p.Libraries {
			add(library, p.Arch)
		}
	}
	for _, f := range slices.Concat(report.Findings, report.Suppressed) {
		add(f.Binary, f.Arch)
	}
	return slices.Collect(maps.Values(links))
}
