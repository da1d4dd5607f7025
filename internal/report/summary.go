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
	mostLinksNamed   = 3
	summaryWidth     = 116
	inAll            = "; --all lists them"
	inJSON           = "; --format json lists all"
)

// Summary returns the end of the text report: what was checked, what was not, and the count of findings.
func Summary(report *finding.Report) []byte {
	return []byte(escaped(summary(report, entriesOf(fold(report.Findings), false), false)))
}

// summary returns lines that are not yet escaped. With all, it lists the links, the programs and every gap.
func summary(report *finding.Report, entries []entry, all bool) []string {
	return slices.Concat(fixedLines(report), noticeLines(report), checkedLines(report.Coverage, all),
		gapLines(report.Coverage, all), []string{verdict(report, entries)})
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

func checkedLines(coverage finding.Coverage, all bool) []string {
	if len(coverage.Links) == 0 && coverage.Objects+coverage.AsyncFunctions == 0 {
		return nil
	}
	if !all {
		return []string{checkedLine(coverage)}
	}
	lines := []string{checkedLine(coverage)}
	for _, l := range coverage.Links {
		objects := "the binary alone, without its objects"
		if l.ReadyMade {
			objects = "ready-made, and checked without its objects"
		} else if l.Objects > 0 {
			objects = plain.Count(l.Objects, "object") + bracketed(l.Inputs)
		}
		lines = append(lines, "  "+linkName(l)+": "+objects)
	}
	return append(lines, programLines(coverage.Programs)...)
}

// checkedLine counts only the kinds of thing that are there.
func checkedLine(coverage finding.Coverage) string {
	var names, counts []string
	libraries := map[string]bool{}
	for _, p := range coverage.Programs {
		for _, library := range p.Libraries {
			libraries[library] = true
		}
	}
	for _, l := range coverage.Links {
		if delete(libraries, l.Binary); l.Binary != "" {
			names = append(names, filepath.Base(l.Binary))
		}
	}
	add := func(count int, noun string) {
		if count > 0 {
			counts = append(counts, plain.Count(count, noun))
		}
	}
	add(coverage.Objects, "object")
	add(coverage.LinkOnceSymbols, "link-once symbol")
	add(coverage.AsyncFunctions, "async function")
	add(len(libraries), "loaded image")
	if distinct := union(nil, [][]string{names}, itself); len(distinct) <= mostLinksNamed {
		names = distinct // or else the count of the rest would not add up
	}
	line := "Checked " + plain.Count(len(coverage.Links), "link") + bracketed(plain.List(names, mostLinksNamed))
	if len(counts) > 0 {
		line += ": " + strings.Join(counts, ", ")
	}
	return line + "."
}

func linkName(l finding.LinkSummary) string { return cmp.Or(l.Binary, "no binary") + bracketed(l.Arch) }

// programLines names only the programs that load more than the system's libraries.
func programLines(programs []finding.ProgramSummary) []string {
	var lines []string
	for _, p := range programs {
		var names []string
		for _, library := range p.Libraries {
			names = append(names, filepath.Base(library))
		}
		if len(names) == 0 {
			continue
		}
		line := "  " + p.Executable + bracketed(p.Arch) + " loads " + shortList(names)
		if p.SystemLibraries > 0 {
			line += fmt.Sprintf("; and %d of the system's", p.SystemLibraries)
		}
		lines = append(lines, line)
	}
	return lines
}

// gapLines says what the scan could not see.
func gapLines(coverage finding.Coverage, all bool) (lines []string) {
	if coverage.AsyncPartlyAnalyzed > 0 {
		lines = append(lines, "Only partly analysed: "+plain.Count(coverage.AsyncPartlyAnalyzed, "async function")+".")
	}
	reasons := groupBy(coverage.Skipped, func(s finding.Skipped) (string, string) { return s.Reason, s.File })
	// The largest groups first, so that a cut leaves out the least.
	slices.SortStableFunc(reasons, func(a, b group) int { return len(b.values) - len(a.values) })
	for i, reason := range reasons {
		if i == mostSummaryLines && !all {
			lines = append(lines, fmt.Sprintf("Skipped files for %d more reasons%s", len(reasons)-i, inAll))
			break
		}
		lines = append(lines, listing("Skipped "+plain.Count(len(reason.values), "file")+": "+reason.key,
			reason.values, all)...)
	}
	lines = append(lines, notCheckedLines(coverage.NotChecked, all)...)
	if coverage.LibrariesApart > 0 {
		lines = append(lines, wrapped(fmt.Sprintf("Not compared with each other: %d libraries that no program loads; "+
			"use --plugin or --together if they meet in one process.", coverage.LibrariesApart))...)
	}
	if len(coverage.RulesOff) > 0 {
		lines = append(lines, wrapped("Turned off in the settings: "+strings.Join(coverage.RulesOff, ", "))...)
	}
	return lines
}

// listing names the files that a heading is about, or the first few.
func listing(heading string, files []string, all bool) []string {
	lines := wrapped(heading)
	for i, file := range files {
		if i == mostSkippedShown && !all {
			return append(lines, fmt.Sprintf("  and %d more%s", len(files)-i, inAll))
		}
		lines = append(lines, "  "+file)
	}
	return lines
}

// notCheckedLines gives the one reason that hides most, with the change that would end it.
func notCheckedLines(gaps []finding.NotChecked, all bool) (lines []string) {
	if all {
		for _, gap := range gaps {
			lines = append(lines, listing("Not checked by "+strings.Join(gap.Rules, ", ")+": "+gap.Reason, gap.Files,
				all)...)
		}
		return lines
	}
	if len(gaps) == 0 || len(gaps[0].Own) == 0 { // the last line speaks of what came ready-made
		return nil
	}
	line := "Not checked in full (" + firstOf(gaps[0].Own) + "): " + gaps[0].Reason + "."
	if len(gaps) > 1 {
		line += " --all lists " + plain.Count(len(gaps)-1, "lesser gap") + "."
	}
	return []string{line}
}

// wrapped breaks a long line between words, and indents the rest.
func wrapped(line string) []string {
	lines := strings.Split(wordwrap.WrapString(plain.Text(line), summaryWidth), "\n")
	for i := range lines[1:] {
		lines[i+1] = indent + lines[i+1]
	}
	return lines
}

func verdict(report *finding.Report, entries []entry) string {
	if finding.NothingChecked(report) {
		return "Nothing was checked: " + plain.Count(len(report.Problems), "problem") + " with the inputs."
	}
	known, fresh, shown := 0, 0, 0
	byLevel := map[finding.Level]int{}
	for _, each := range entries {
		if each.known() {
			known += 1 + len(each.rest)
		} else {
			byLevel[each.Level]++
			fresh, shown = fresh+1+len(each.rest), shown+1
		}
	}
	if fresh == shown {
		fresh = 0
	}
	none := "No findings"
	if known > 0 {
		none = "No new findings"
	}
	line := cmp.Or(countLevels(byLevel), none) +
		bracketed(tally(fresh, "findings in all"), tally(known, "in the baseline"),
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
