package report

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/plain"
	"linkonce/internal/source"
)

const (
	mostMarkdownBytes   = 1_000_000 // under the 1 MiB of a GitHub job summary
	longestMarkdownLine = 2000      // leaves room for other findings beside a huge template name
	mostRows            = 100
	longestCell         = 200
)

// renderMarkdown puts all that comes from users' files in code spans and blocks, where no renderer takes it for markup.
func renderMarkdown(report *finding.Report, options Options) ([]byte, error) {
	entries := entriesOf(fold(report.Findings), options.All)
	lines := summary(report, entries, options.All)
	last := len(lines) - 1
	entries = slices.DeleteFunc(entries, entry.known)
	page := []byte("## linkonce\n\n" + table(entries, options) + codeBlock(lines[last:]))
	if len(report.Problems) > 0 {
		page = append(page, "### Could not check\n\n"...)
		page = append(page, codeBlock(cut(slices.Clone(report.Problems), "and %d more problems"))...)
	}
	end := ""
	if last > 0 {
		end = "### Coverage\n\n" + codeBlock(lines[:last])
	}
	for i, each := range entries {
		text := []string{finding.Position(each.placeIn(options.Root)) + ": " + each.headline()}
		for _, line := range each.lines()[1:] {
			text = append(text, indent+line.Text)
		}
		section := fmt.Sprintf("### %d. %s: `%s`\n\n%s%s", i+1, each.Level, each.Rule, codeBlock(text), graph(each))
		if len(page)+len(section)+len(end) > mostMarkdownBytes {
			page = fmt.Appendf(page, "%s left out for size; `--format json` lists all.\n\n",
				plain.Count(len(entries)-i, "finding"))
			break
		}
		page = append(page, section...)
	}
	return append(page, end...), nil
}

// table has a row for each entry, with a link to its line.
func table(entries []entry, options Options) string {
	if len(entries) == 0 {
		return ""
	}
	var rows strings.Builder
	rows.WriteString("| | Level | Where | What | Rule |\n|---|---|---|---|---|\n")
	for i, each := range entries[:min(len(entries), mostRows)] {
		at := each.alertPlace(options.Root)
		where := cell(finding.Position(at))
		if source.IsOwn(at.File) && (each.Location != nil || at != each.placeIn(options.Root)) {
			where = "[" + where + "](" + lineURL(options.SourceURL, at) + ")"
		}
		fmt.Fprintf(&rows, "| %d | %s | %s | %s | `%s` |\n", i+1, each.Level, where, cell(each.headline()), each.Rule)
	}
	if more := len(entries) - mostRows; more > 0 {
		fmt.Fprintf(&rows, "| | | | and %d more | |\n", more)
	}
	return rows.String() + "\n"
}

// lineURL is relative to the source root where there is no base.
func lineURL(base string, at finding.Location) string {
	segments := strings.Split(at.File, "/")
	for i, segment := range segments {
		segments[i] = strings.ReplaceAll(url.QueryEscape(segment), "+", "%20")
	}
	link := base + strings.Join(segments, "/")
	if at.Line > 0 {
		link += fmt.Sprint("#L", at.Line)
	}
	return link
}

// cellEscapes keeps a bar from ending a cell, which it does even in a code span.
var cellEscapes = strings.NewReplacer(`\|`, `\ \|`, "|", `\|`)

func cell(text string) string {
	text = cellEscapes.Replace(plain.Line(shorten(text, longestCell)))
	if !strings.Contains(text, "`") {
		return "`" + text + "`"
	}
	ticks := fenceFor(text, "``")
	return ticks + " " + text + " " + ticks
}

func codeBlock(lines []string) string {
	short := make([]string, len(lines))
	for i, line := range lines {
		short[i] = shorten(line, longestMarkdownLine)
	}
	text := escaped(short)
	fence := fenceFor(text, "```")
	return fence + "text\n" + text + fence + "\n\n"
}

// fenceFor lengthens a run of backticks until the text does not have it.
func fenceFor(text, fence string) string {
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence
}

// mostNodes bounds the images of a graph.
const mostNodes = 8

// graph draws a duplicate between images: what each has, where from, and whose copy the loader takes.
func graph(e entry) string {
	var copies []finding.ReportedCopy
	for _, each := range e.Copies {
		isKnown := func(c finding.ReportedCopy) bool { return c.Image == each.Image }
		if each.Image != "" && len(copies) < mostNodes && !slices.ContainsFunc(copies, isKnown) {
			copies = append(copies, each)
		}
	}
	if len(copies) < 2 || e.Cause.Kind == finding.Interface { // there only one side has the name
		return ""
	}
	lines := []string{"```mermaid", "flowchart LR", "  name([" + label(cmp.Or(e.Name, e.Rule)) + "])"}
	kept := slices.IndexFunc(copies, func(c finding.ReportedCopy) bool { return c.Kept })
	for i, each := range copies {
		edge := "-->"
		if each.Object != each.Image {
			edge = "-->|" + label("from "+each.Object) + "|"
		}
		lines = append(lines, fmt.Sprintf("  name %s image%d[%s]", edge, i, label(each.Image)))
	}
	for i := range copies {
		if kept >= 0 && i != kept {
			lines = append(lines, fmt.Sprintf("  image%d -.->|is bound to| image%d", i, kept))
		}
	}
	return strings.Join(lines, "\n") + "\n```\n\n"
}

var mermaidActive = regexp.MustCompile(`[^\pL\pN ./-]`)

// label writes as a character code all that Mermaid could take for syntax, Markdown or HTML.
func label(text string) string {
	return `"` + mermaidActive.ReplaceAllStringFunc(plain.Text(shorten(text, longestCell)),
		func(character string) string {
			return fmt.Sprintf("#%d;", []rune(character)[0])
		}) + `"`
}
