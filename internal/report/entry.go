package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/plain"
)

// entry is the faults that one change would mend. People read entries, and trackers follow faults.
type entry struct {
	fault // the worst
	rest  []fault
}

// entriesOf groups faults by root cause, unless each is to be listed. What a baseline knows stays apart from the rest.
func entriesOf(faults []fault, each bool) (entries []entry) {
	type key struct {
		root              string
		known, suppressed bool
	}
	entries = make([]entry, 0, len(faults))
	index := make(map[key]int, len(faults))
	for _, f := range faults {
		k := key{f.RootCause, f.known(), f.SuppressionReason != ""}
		at, seen := index[k]
		if each || !seen || f.RootCause == "" {
			index[k] = len(entries)
			entries = append(entries, entry{fault: f})
			continue
		}
		e := &entries[at]
		if isWorse(f, e.fault) {
			e.fault, f = f, e.fault
		}
		e.rest = append(e.rest, f)
	}
	return entries
}

// isWorse prefers, among faults of one level, the one that shows most of the cause.
func isWorse(a, b fault) bool {
	return cmp.Or(urgency(a.Finding)-urgency(b.Finding), len(a.Cause.AtFault)-len(b.Cause.AtFault),
		cmp.Compare(a.Cause.Kind, b.Cause.Kind), len(a.Copies)-len(b.Copies)) > 0
}

func (e entry) leadsWithCause() bool { return len(e.rest) > 0 && e.Cause.Summary != "" }

// headline is not yet escaped.
func (e entry) headline() string {
	if e.leadsWithCause() {
		return e.Cause.Summary
	}
	return e.Text.Headline
}

// usualLines is room for the lines of most entries.
const usualLines = 12

// details returns the lines under the headline: the cause and the fix, then the evidence.
func (e entry) details() []finding.Line {
	text := e.merged().Text
	lines := make([]finding.Line, 0, usualLines)
	if e.leadsWithCause() {
		if e.Cause.Fix != "" {
			text.Fixes, text.Caveat = []string{e.Cause.Fix}, ""
		}
		lines = append(advice(text), finding.Line{Text: "worst consequence: " + text.Headline})
		for _, line := range text.Evidence {
			lines = append(lines, finding.Line{Text: "  " + line})
		}
	} else {
		if e.Cause.Kind == finding.Versions && e.Cause.Fix != "" {
			text.Fixes = append([]string{e.Cause.Fix}, text.Fixes...)
		}
		lines = appendLines(append(appendLines(lines, text.Cause...), advice(text)...), text.Evidence...)
	}
	whole := e.fault
	for _, f := range e.rest {
		whole.others = append(whole.others, f.all...)
	}
	return whole.withWhereabouts(lines)
}

func advice(text finding.Text) []finding.Line {
	return finding.Details(finding.Text{Fixes: text.Fixes, Caveat: text.Caveat})
}

// restLine counts the faults that the entry does not show.
func (e entry) restLine() []string {
	if len(e.rest) == 0 {
		return nil
	}
	levels, rules := map[finding.Level]int{}, []string{}
	for _, f := range e.rest {
		levels[f.Level]++
		rules = append(rules, f.Rule)
	}
	slices.Sort(rules)
	return []string{fmt.Sprintf("the same cause also gives %s (%s); --all lists them",
		countLevels(levels), shortList(slices.Compact(rules)))}
}

// countLevels returns the like of "1 error, 2 notes".
func countLevels(byLevel map[finding.Level]int) string {
	var counts []string
	for _, level := range slices.Backward(finding.Levels) {
		if byLevel[level] > 0 {
			counts = append(counts, plain.Count(byLevel[level], string(level)))
		}
	}
	return strings.Join(counts, ", ")
}

// lines returns the headline, the details and the count of the rest.
func (e entry) lines() []finding.Line {
	return slices.Concat(asLines(e.headline()), e.details(), asLines(e.restLine()...))
}

// text returns the lines, escaped.
func (e entry) text() string {
	var lines []string
	for _, line := range e.lines() {
		lines = append(lines, plain.Text(line.Text))
	}
	return strings.Join(lines, "\n")
}
