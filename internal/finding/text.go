package finding

import (
	"cmp"
	"slices"
	"strings"
)

// Text is what a finding says. Each string is one line, with the control characters in names escaped.
type Text struct {
	Headline string
	Evidence []string
	Cause    []string
	Fixes    []string
	Caveat   string // what only looks like a fix
}

// FixLabel starts the line of a fix.
const FixLabel = "fix:"

// Line is a line under a headline.
type Line struct {
	Text string
	Fix  bool
}

// Details returns the lines under the headline.
func Details(t Text) []Line {
	lines := make([]Line, 0, len(t.Evidence)+len(t.Cause)+len(t.Fixes)+1)
	for _, part := range [][]string{t.Evidence, t.Cause} {
		for _, line := range part {
			lines = append(lines, Line{Text: line})
		}
	}
	for _, fix := range t.Fixes {
		lines = append(lines, Line{FixLabel + " " + fix, true})
	}
	if t.Caveat != "" {
		lines = append(lines, Line{Text: t.Caveat})
	}
	return lines
}

// usualLines is room for the lines of most findings.
const usualLines = 16

// Render escapes a finding's Text, drops its empty lines, and makes Message of it.
func Render(f *Finding, escape func(string) string) {
	t := f.Text
	kept := make([]string, 0, len(t.Evidence)+len(t.Cause)+len(t.Fixes))
	all := func(lines []string) []string {
		start := len(kept)
		for _, line := range lines {
			if line != "" {
				kept = append(kept, escape(line))
			}
		}
		if len(kept) == start {
			return nil
		}
		return slices.Clip(kept[start:])
	}
	f.Text = Text{escape(t.Headline), all(t.Evidence), all(t.Cause), all(t.Fixes), escape(t.Caveat)}
	lines := append(make([]string, 0, usualLines), f.Text.Headline)
	for _, line := range Details(f.Text) {
		lines = append(lines, line.Text)
	}
	f.Message = strings.Join(lines, "\n")
}

// Headline returns the first line of the message, which is all that a finding read from JSON has.
func (f *Finding) Headline() string {
	first, _, _ := strings.Cut(f.Message, "\n")
	return cmp.Or(f.Text.Headline, first)
}

// Calls are the places that one of a finding's fixes lists. An entry for several binaries lists those of them all.
type Calls struct {
	Fix    int    // its index
	Action string // the fix, up to the list
	At     []Location
}

// mostCallsNamed bounds the lines in one sentence. The finding's related locations have them all.
const mostCallsNamed = 12

// CallsFix returns the fix with its list.
func CallsFix(c Calls, list func(items []string, most int) string) string {
	if len(c.At) == 0 {
		return c.Action + "."
	}
	positions := make([]string, len(c.At))
	for i, at := range c.At {
		positions[i] = Position(at)
	}
	return c.Action + ", at " + list(positions, mostCallsNamed) + "."
}
