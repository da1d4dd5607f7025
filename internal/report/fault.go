package report

import (
	"cmp"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/plain"
	"linkonce/internal/source"
)

// longestList is how many items of a list a person is shown. JSON has them all.
const longestList = 5

// fault is the findings that share a fingerprint, however many binaries and slices hold it.
type fault struct {
	*finding.Finding // the one that matters most
	all              []*finding.Finding
	others           []*finding.Finding // of the same root cause, where they are shown as one
}

// fold groups findings by fingerprint, and puts the faults that matter most first.
func fold(findings []finding.Finding) []fault {
	sorted := make([]*finding.Finding, len(findings))
	for i := range findings {
		sorted[i] = &findings[i]
	}
	slices.SortStableFunc(sorted, func(a, b *finding.Finding) int { return urgency(b) - urgency(a) })
	faults := make([]fault, 0, len(findings))
	index := make(map[string]int, len(findings))
	for _, f := range sorted {
		at, seen := index[f.Fingerprint]
		if !seen {
			at = len(faults)
			index[f.Fingerprint] = at
			faults = append(faults, fault{Finding: f})
		}
		// A stripped slice has no location, and its twin may.
		if lead := faults[at].Finding; lead.Location == nil && f.Location != nil && urgency(f) == urgency(lead) {
			faults[at].Finding = f
		}
		faults[at].all = append(faults[at].all, f)
	}
	return faults
}

// urgency orders findings by level, with all that a baseline knows below all that it does not.
func urgency(f *finding.Finding) int {
	rank := slices.Index(finding.Levels, f.Level)
	if f.BaselineState == finding.Unchanged {
		return rank - len(finding.Levels)
	}
	return rank
}

func (c fault) known() bool { return c.BaselineState == finding.Unchanged }

// place returns the source location, else the binary, else an object.
func (c fault) place() finding.Location {
	switch {
	case c.Location != nil:
		return *c.Location
	case c.Binary == "" && len(c.Copies) > 0:
		return finding.Location{File: c.Copies[0].Object}
	}
	return finding.Location{File: cmp.Or(c.Binary, "linkonce")}
}

// placeIn is place for the formats whose every path is relative to the source root.
func (c fault) placeIn(root *source.Root) finding.Location {
	place := c.place()
	if c.Location == nil {
		place.File = root.File(place.File)
	}
	return place
}

// merged returns the finding with all that the other binaries know: their calls, places and copies.
func (c fault) merged() *finding.Finding {
	if len(c.all) == 1 {
		return c.Finding
	}
	whole := *c.Finding
	var calls [][]finding.Location
	var related [][]finding.Related
	var copies [][]finding.ReportedCopy
	var own [][]string
	for _, f := range c.all {
		calls, related = append(calls, f.Calls.At), append(related, f.Related)
		if f.Location != nil && whole.Location != nil && *f.Location != *whole.Location {
			related = append(related, []finding.Related{{Location: *f.Location, Message: "in " + f.Binary}})
		}
		if f.Arch == c.Arch { // another slice's copies have other sizes
			copies = append(copies, f.Copies)
		}
		if f.Dependency != nil {
			own = append(own, f.Dependency.OwnObjects)
		}
	}
	whole.Related = union(c.Related, related, func(r finding.Related) finding.Location { return r.Location })
	whole.Related = slices.DeleteFunc(whole.Related,
		func(r finding.Related) bool { return c.Location != nil && r.Location == *c.Location })
	whole.Copies = union(c.Copies, copies, func(each finding.ReportedCopy) string { return each.Object })
	for i := range whole.Copies[len(c.Copies):] {
		whole.Copies[len(c.Copies)+i].Kept = false // by another binary than the evidence is about
	}
	if c.Dependency != nil {
		whole.Dependency = &finding.Dependency{
			Name: c.Dependency.Name, OwnObjects: union(c.Dependency.OwnObjects, own, itself),
		}
	}
	if c.Calls.Action != "" {
		whole.Calls.At = union(c.Calls.At, calls, itself)
		whole.Text.Fixes = slices.Clone(c.Text.Fixes)
		whole.Text.Fixes[c.Calls.Fix] = plain.Text(finding.CallsFix(whole.Calls, plain.List))
	}
	return &whole
}

func itself[T any](item T) T { return item }

// union returns the first list, followed by the items of the others whose keys are new.
func union[T any, K comparable](first []T, others [][]T, keyOf func(T) K) []T {
	all, seen := slices.Clone(first), map[K]bool{}
	for _, item := range first {
		seen[keyOf(item)] = true
	}
	for _, list := range others {
		for _, item := range list {
			if key := keyOf(item); !seen[key] {
				seen[key] = true
				all = append(all, item)
			}
		}
	}
	return all
}

// withWhereabouts adds to some lines whose code the fault is in, and which binaries and objects hold it.
func (c fault) withWhereabouts(lines []finding.Line) []finding.Line {
	c.Finding = c.merged()
	if c.BaselineState == finding.Updated {
		lines = append(lines, finding.Line{Text: "baseline: known, but it was less serious then"})
	}
	if c.Dependency != nil {
		line := "dependency: this code belongs to " + c.Dependency.Name
		if own := c.Dependency.OwnObjects; len(own) > 0 {
			line += "; your own objects that use it: " + shortList(own)
		}
		lines = append(lines, finding.Line{Text: line})
	}
	folder := folderOf(c.Copies)
	for i := range lines {
		lines[i].Text = folder.omit(lines[i].Text)
	}
	if binaries := c.binaries(); len(binaries) > 0 {
		lines = append(lines, finding.Line{Text: "found in: " + shortList(binaries)})
	}
	return appendLines(lines, copyLines(c.Finding, folder)...)
}

func asLines(texts ...string) []finding.Line { return appendLines(nil, texts...) }

func appendLines(lines []finding.Line, texts ...string) []finding.Line {
	for _, text := range texts {
		lines = append(lines, finding.Line{Text: text})
	}
	return lines
}

// binaries names each binary with its slices, as in "App (arm64, x86_64)".
func (c fault) binaries() (names []string) {
	for _, binary := range groupBy(slices.Concat(c.all, c.others), func(f *finding.Finding) (string, string) {
		if f.Level != c.Level && f.Fingerprint == c.Fingerprint {
			return f.Binary, strings.TrimSpace(f.Arch + " as " + string(f.Level))
		}
		return f.Binary, f.Arch
	}) {
		if binary.key != "" {
			names = append(names, binary.key+bracketed(union(nil, [][]string{binary.values}, itself)...))
		}
	}
	return names
}

// bracketed returns " (a, b)" for the words that are not empty, or nothing if all are.
func bracketed(words ...string) string {
	text, before := make([]byte, 0, 128), " ("
	for _, word := range words {
		if word != "" {
			text, before = append(append(text, before...), word...), ", "
		}
	}
	if len(text) == 0 {
		return ""
	}
	return string(append(text, ')'))
}

func shortList(items []string) string { return plain.List(items, longestList) }
