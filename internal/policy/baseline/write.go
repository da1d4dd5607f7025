package baseline

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/symname"
)

// File is a baseline for people to review. It holds nothing that a relink, an edit or another machine changes.
type File struct {
	Schema   int      `json:"schema"`
	Causes   []*cause `json:"findings"`
	Coverage struct {
		Links []scanned `json:"links"`
	} `json:"coverage"`
}

type scanned struct {
	Binary string `json:"binary"`
	Arch   string `json:"arch"`
}

type cause struct {
	Rule        string        `json:"rule"`
	Level       finding.Level `json:"level"`
	Name        string        `json:"name,omitempty"`
	Symbol      string        `json:"symbol,omitempty"`
	Fingerprint string        `json:"fingerprint"`
	Scope       string        `json:"scope,omitempty"`
	Names       []string      `json:"names,omitempty"`
	holders
}

// holders are the files that have a cause, in the place of a report's binary and copies.
type holders struct {
	Binaries map[string]map[string]finding.Level `json:"binaries"` // the level in each slice
	Objects  []string                            `json:"objects,omitempty"`
	Images   []string                            `json:"images,omitempty"`
}

// Of returns the baseline that lets a report's findings pass.
func Of(report *finding.Report) *File {
	file := &File{Schema: finding.Schema, Causes: []*cause{}}
	// A library that was only followed is recorded where it has a finding, since each machine has others.
	scope := *report
	scope.Coverage.Programs = slices.Clone(report.Coverage.Programs)
	for i := range scope.Coverage.Programs {
		scope.Coverage.Programs[i].Libraries = nil
	}
	binaries := scannedIn(&scope)
	short := shortNames(binaries)
	causes := map[string]*cause{}
	for _, f := range report.Findings {
		if causes[f.Fingerprint] == nil {
			causes[f.Fingerprint] = newCause(f)
		}
		causes[f.Fingerprint].add(f, short[f.Binary])
	}
	for _, c := range causes {
		c.Names = slices.Compact(slices.Sorted(slices.Values(c.Names)))
		c.Objects = slices.Compact(slices.Sorted(slices.Values(c.Objects)))
		c.Images = slices.Compact(slices.Sorted(slices.Values(c.Images)))
	}
	file.Causes = slices.AppendSeq(file.Causes, maps.Values(causes))
	slices.SortFunc(file.Causes, func(a, b *cause) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.Fingerprint, b.Fingerprint))
	})
	var links []scanned
	for _, l := range binaries {
		links = append(links, scanned{short[l.Binary], l.Arch})
	}
	slices.SortFunc(links, func(a, b scanned) int {
		return cmp.Or(cmp.Compare(a.Binary, b.Binary), cmp.Compare(a.Arch, b.Arch))
	})
	file.Coverage.Links = slices.Compact(links)
	return file
}

func newCause(f finding.Finding) *cause {
	c := &cause{Rule: f.Rule, Name: f.Name, Symbol: f.Symbol, Fingerprint: f.Fingerprint, Scope: f.Scope}
	c.Binaries = map[string]map[string]finding.Level{}
	switch {
	case symname.IsSwift(f.Symbol):
		c.Name = symname.Readable(f.Symbol) // the same with and without swift-demangle
	case f.Symbol == "" && f.Async != nil:
		c.Name = "" // it is an address
	}
	return c
}

func (c *cause) add(f finding.Finding, binary string) {
	if c.Binaries[binary] == nil {
		c.Binaries[binary] = worst[string]{}
	}
	worst[string](c.Binaries[binary]).add(f.Arch, f.Level)
	if f.Level.AtLeast(c.Level) {
		c.Level = f.Level
	}
	c.Names = append(c.Names, f.Names...)
	for _, each := range f.Copies {
		if each.Image != "" {
			c.Images = append(c.Images, filepath.Base(each.Image))
		} else {
			c.Objects = append(c.Objects, filepath.Base(each.Object))
		}
	}
}

// shortNames gives each binary the shortest tail of its path that tells it from the others.
func shortNames(links []finding.LinkSummary) map[string]string {
	byName := map[string][]string{}
	for _, l := range links {
		byName[filepath.Base(l.Binary)] = append(byName[filepath.Base(l.Binary)], l.Binary)
	}
	short := map[string]string{}
	for _, l := range links {
		length := 1
		for _, other := range byName[filepath.Base(l.Binary)] {
			if other != l.Binary {
				length = max(length, sharedTail(l.Binary, other)+1)
			}
		}
		elements := strings.Split(l.Binary, "/")
		short[l.Binary] = strings.Join(elements[max(len(elements)-length, 0):], "/")
	}
	return short
}
