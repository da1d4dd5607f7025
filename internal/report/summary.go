package report

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"linkonce/internal/finding"
	"linkonce/internal/plain"
)

const (
	mostSummaryLines = 10 // of each list
	mostSkippedShown = 3  // for each reason
	summaryWidth     = 116
	inJSON           = "; --format json lists all"
)

// Summary returns the end of the text report: what was checked, what was not, and the count of findings.
func Summary(report *finding.Report) []byte {
	var w textWriter
	w.lines(summary(report, fold(report.Findings)))
	return w.Bytes()
}

// summary returns lines that are not yet escaped.
func summary(report *finding.Report, causes []cause) []string {
	return slices.Concat(fixedLines(report), noticeLines(report), checkedLines(report.Coverage),
		gapLines(report.Coverage), []string{verdict(report, causes)})
}

func fixedLines(report *finding.Report) (lines []string) {
	for _, each := range fold(report.Fixed) {
		lines = append(lines, fmt.Sprintf("Fixed since the baseline: %s in %s [%s]",
			cmp.Or(each.Name, each.Symbol, each.Headline()), each.place().File, each.Rule))
	}
	return cut(lines, "Fixed since the baseline: %d more")
}

func noticeLines(report *finding.Report) (lines []string) {
	for _, each := range report.Notices {
		lines = append(lines, finding.Position(each.Location)+": note: "+each.Message)
	}
	var unused []string
	for _, at := range report.UnusedSuppressions {
		unused = append(unused, finding.Position(at)+": note: this suppression matches nothing")
	}
	return append(cut(lines, "and %d more notes"), cut(unused, "and %d more suppressions match nothing")...)
}

func checkedLines(coverage finding.Coverage) []string {
	if len(coverage.Links) == 0 && coverage.Objects+coverage.AsyncFunctions == 0 {
		return nil
	}
	var links []string
	for _, l := range coverage.Links {
		objects := "the binary alone, without its objects"
		if l.ReadyMade {
			objects = "ready-made, and checked without its objects"
		} else if l.Objects > 0 {
			objects = plain.Count(l.Objects, "object") + bracketed(l.Inputs)
		}
		links = append(links, "  "+linkName(l)+": "+objects)
	}
	total := fmt.Sprintf("Checked %s: %s, %s, %s.", plain.Count(len(coverage.Links), "link"),
		plain.Count(coverage.Objects, "object"), plain.Count(coverage.LinkOnceSymbols, "link-once symbol"),
		plain.Count(coverage.AsyncFunctions, "async function"))
	return slices.Concat([]string{total}, cut(links, "  and %d more links"), programLines(coverage.Programs))
}

func linkName(l finding.LinkSummary) string { return cmp.Or(l.Binary, "no binary") + bracketed(l.Arch) }

// programLines names only the programs that load more than the system's libraries.
func programLines(programs []finding.ProgramSummary) []string {
	if len(programs) == 0 {
		return nil
	}
	var lines []string
	for _, p := range programs {
		var names []string
		for _, library := range p.Libraries {
			names = append(names, filepath.Base(library))
		}
		if len(names) == 0 {
			continue
		}
		line := "  " + p.Executable + bracketed(p.Arch) + ": " + shortList(names)
		if p.SystemLibraries > 0 {
			line += fmt.Sprintf("; and %d of the system's", p.SystemLibraries)
		}
		lines = append(lines, line)
	}
	total := "Checked " + plain.Count(len(programs), "program") + " for duplicates between dynamic libraries."
	return append([]string{total}, cut(lines, "  and %d more programs")...)
}

// gapLines says what the scan could not see.
func gapLines(coverage finding.Coverage) (lines []string) {
	if coverage.AsyncPartlyAnalyzed > 0 {
		lines = append(lines, "Only partly analysed: "+plain.Count(coverage.AsyncPartlyAnalyzed, "async function")+".")
	}
	reasons := groupBy(coverage.Skipped, func(s finding.Skipped) (string, string) { return s.Reason, s.File })
	// The largest groups first, so that a cut leaves out the least.
	slices.SortStableFunc(reasons, func(a, b group) int { return len(b.values) - len(a.values) })
	for i, reason := range reasons {
		if i == mostSummaryLines {
			lines = append(lines, fmt.Sprintf("Skipped files for %d more reasons%s", len(reasons)-i, inJSON))
			break
		}
		lines = append(lines, wrapped("Skipped "+plain.Count(len(reason.values), "file")+": "+reason.key)...)
		for _, file := range reason.values[:min(len(reason.values), mostSkippedShown)] {
			lines = append(lines, "  "+file)
		}
		if more := len(reason.values) - mostSkippedShown; more > 0 {
			lines = append(lines, fmt.Sprintf("  and %d more%s", more, inJSON))
		}
	}
	for _, gap := range groupBy(coverage.Blind, func(b finding.Blind) (string, string) {
		return plain.Count(b.Objects, "file") + ": " + b.Reason, b.Rule
	}) {
		lines = append(lines, wrapped("Not checked by "+strings.Join(gap.values, ", ")+" in "+gap.key)...)
	}
	if coverage.LibrariesApart > 0 {
		lines = append(lines, wrapped(fmt.Sprintf("Not compared with each other: %d libraries that no program loads; "+
			"use --plugin or --together if they meet in one process.", coverage.LibrariesApart))...)
	}
	if len(coverage.RulesOff) > 0 {
		lines = append(lines, wrapped("Turned off in the settings: "+strings.Join(coverage.RulesOff, ", "))...)
	}
	return lines
}

// wrapped breaks a long line between words, and indents the rest.
func wrapped(line string) []string {
	lines := strings.Split(wordwrap.WrapString(plain.Text(line), summaryWidth), "\n")
	for i := range lines[1:] {
		lines[i+1] = indent + lines[i+1]
	}
	return lines
}

func verdict(report *finding.Report, causes []cause) string {
	if finding.NothingChecked(report) {
		return "Nothing was checked: " + plain.Count(len(report.Problems), "problem") + " with the inputs."
	}
	known := 0
	byLevel := map[finding.Level]int{}
	for _, each := range causes {
		if each.known() {
			known++
		} else {
			byLevel[each.Level]++
		}
	}
	var counts []string
	for _, level := range slices.Backward(finding.Levels) {
		if byLevel[level] > 0 {
			counts = append(counts, plain.Count(byLevel[level], string(level)))
		}
	}
	none := "No findings"
	if known > 0 {
		none = "No new findings"
	}
	line := cmp.Or(strings.Join(counts, ", "), none) + bracketed(tally(known, "in the baseline"),
		tally(len(fold(report.Suppressed)), "suppressed"), tally(len(fold(report.Fixed)), "fixed"))
	if but := shortfall(report); but != "" {
		line += ", but " + but
	}
	return line + "."
}

func tally(n int, what string) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%d %s", n, what)
}

// cut shortens a long list of lines, and ends it with one that counts the rest.
func cut(lines []string, restFormat string) []string {
	if len(lines) <= mostSummaryLines {
		return lines
	}
	rest := fmt.Sprintf(restFormat, len(lines)-mostSummaryLines+1) + inJSON
	return append(lines[:mostSummaryLines-1], rest)
}

type group struct {
	key    string
	values []string
}

// groupBy gathers values under their keys, in order of first appearance.
func groupBy[T any](items []T, split func(T) (key, value string)) []group {
	var groups []group
	index := map[string]int{}
	for _, item := range items {
		key, value := split(item)
		at, seen := index[key]
		if !seen {
			at = len(groups)
			index[key] = at
			groups = append(groups, group{key: key})
		}
		groups[at].values = append(groups[at].values, value)
	}
	return groups
}
