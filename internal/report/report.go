// Package report renders the result of a scan for people and for CI systems.
package report

import (
	"bytes"
	"encoding/json"
	"fmt"

	"linkonce/internal/finding"
	"linkonce/internal/source"
)

// Options are what a format needs besides the report.
type Options struct {
	Root           *source.Root
	Rules          []finding.Rule
	Version        string       // of linkonce
	All            bool         // list every finding, and not one entry for each root cause; and every link and gap
	SourceURL      string       // markdown: where a code host shows the source root, with a slash at the end
	Color          bool         // text: use terminal colours
	Absolute       bool         // text: give source paths in full
	FailOn         string       // junit: the level from which a finding is a failure, or "never"
	OmitSuppressed bool         // sarif: leave suppressed findings out
	Jobs           int          // text: parallel workers; 0 for one a core
	Warn           func(string) // hears what a format had to leave out
}

var formats = []struct {
	name   string
	render func(*finding.Report, Options) ([]byte, error)
}{
	{"text", renderText},
	{"json", func(report *finding.Report, _ Options) ([]byte, error) { return JSON(report, true) }},
	{"sarif", renderSARIF},
	{"github", renderGitHub},
	{"gitlab", renderGitLab},
	{"junit", renderJUnit},
	{"markdown", renderMarkdown},
}

// Formats returns the names that Render takes.
func Formats() (names []string) {
	for _, format := range formats {
		names = append(names, format.name)
	}
	return names
}

// Render returns the whole of a report in a format, so that a failure never leaves half of one.
func Render(name string, report *finding.Report, options Options) ([]byte, error) {
	for _, format := range formats {
		if format.name == name {
			return format.render(report, options)
		}
	}
	return nil, fmt.Errorf("unknown format %q", name)
}

// JSON encodes a value for programs.
func JSON(value any, indented bool) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false) // C++ and Swift names are full of angle brackets
	if indented {
		encoder.SetIndent("", "  ")
	}
	err := encoder.Encode(value)
	return out.Bytes(), err
}
