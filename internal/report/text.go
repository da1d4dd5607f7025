package report

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/plain"
)

const (
	indent = "    "
	bold   = "1"
	green  = "32"
)

var levelColors = map[finding.Level]string{finding.Error: "1;31", finding.Warning: "1;35", finding.Note: "1;36"}

type textWriter struct {
	bytes.Buffer
	Options
}

func renderText(report *finding.Report, options Options) ([]byte, error) {
	w := &textWriter{Options: options}
	entries := entriesOf(fold(report.Findings), options.All)
	for _, each := range entries {
		if !each.known() {
			w.entry(each)
		}
	}
	w.lines(summary(report, entries, options.All))
	return w.Bytes(), nil
}

// entry starts with a line in the form that compilers use, which editors and Xcode pick up.
func (w *textWriter) entry(c entry) {
	fmt.Fprintf(&w.Buffer, "%s %s %s [%s]\n", w.paint(bold, w.position(c.place(), c.Location != nil)+":"),
		w.paint(levelColors[c.Level], string(c.Level)+":"), w.paint(bold, plain.Line(c.headline())), c.Rule)
	for _, line := range c.details() {
		text := plain.Line(line.Text)
		if line.Fix {
			text = w.paint(green, finding.FixLabel) + text[len(finding.FixLabel):]
		}
		w.WriteString(indent + text + "\n")
	}
	c.Finding = c.merged()
	folder := folderOf(c.Copies)
	for _, related := range c.Related[:min(len(c.Related), longestList)] {
		message := plain.Line(folder.omit(related.Message))
		w.WriteString(indent + "see " + w.position(related.Location, true) + ": " + message + "\n")
	}
	if more := len(c.Related) - longestList; more > 0 {
		w.WriteString(indent + "and " + plain.Count(more, "more place") + "\n")
	}
	for _, line := range c.restLine() {
		w.WriteString(indent + line + "\n")
	}
	w.WriteString("\n")
}

func (w *textWriter) lines(lines []string) { w.WriteString(escaped(lines)) }

func escaped(lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(plain.Line(line) + "\n")
	}
	return text.String()
}

func (w *textWriter) position(location finding.Location, source bool) string {
	if w.Absolute && source && !filepath.IsAbs(location.File) {
		location.File = filepath.Join(w.Root.Dir(), location.File)
	}
	return plain.Line(finding.Position(location))
}

func (w *textWriter) paint(color, text string) string {
	if !w.Color {
		return text
	}
	return "\x1b[" + color + "m" + text + "\x1b[0m"
}
