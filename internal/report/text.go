package report

import (
	"bytes"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/plain"
	"linkonce/internal/work"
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

// entriesAtOnce is how many entries a worker writes at a time.
const entriesAtOnce = 64

func renderText(report *finding.Report, options Options) ([]byte, error) {
	entries := entriesOf(fold(report.Findings), options.All)
	pool := &work.Pool{Context: context.Background(), Jobs: options.Jobs}
	writers := slices.Repeat([]textWriter{{Options: options}}, pool.Workers())
	batches := slices.Collect(slices.Chunk(entries, entriesAtOnce))
	parts := make([][]byte, len(batches)+1)
	pool.Each(len(batches), func(worker, i int) {
		w := &writers[worker]
		w.Reset()
		for _, each := range batches[i] {
			if !each.known() {
				w.entry(each)
			}
		}
		parts[i] = bytes.Clone(w.Bytes())
	})
	parts[len(batches)] = []byte(escaped(summary(report, entries, options.All)))
	return bytes.Join(parts, nil), nil
}

// entry starts with a line in the form that compilers use, which editors and Xcode pick up.
func (w *textWriter) entry(c entry) {
	w.line(w.paint(bold, w.position(c.place(), c.Location != nil)+":"), " ",
		w.paint(levelColors[c.Level], string(c.Level)+":"), " ", w.paint(bold, plain.Line(c.headline())),
		" [", c.Rule, "]")
	for _, line := range c.details() {
		text := plain.Line(line.Text)
		if line.Fix {
			w.line(indent, w.paint(green, finding.FixLabel), text[len(finding.FixLabel):])
		} else {
			w.line(indent, text)
		}
	}
	c.Finding = c.merged()
	folder := folderOf(c.Copies)
	for _, related := range c.Related[:min(len(c.Related), longestList)] {
		message := plain.Line(folder.omit(related.Message))
		w.line(indent, "see ", w.position(related.Location, true), ": ", message)
	}
	if more := len(c.Related) - longestList; more > 0 {
		w.line(indent, "and ", plain.Count(more, "more place"))
	}
	for _, line := range c.restLine() {
		w.line(indent, line)
	}
	w.line()
}

func (w *textWriter) line(parts ...string) {
	for _, part := range parts {
		w.WriteString(part)
	}
	w.WriteByte('\n')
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
