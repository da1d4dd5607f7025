package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/plain"
)

const (
	mostCopyLines  = 8  // bounds the kinds of copy that a person is shown
	shortestFolder = 16 // a shorter one does not get in the way
)

// alike is the copies that have one size and were built in one way.
type alike struct {
	kind
	objects []string
}

type kind struct {
	size  uint64
	build string
}

// objectFolder is a long folder that holds all of a finding's copies. It is named once, and left out of the rest.
type objectFolder string

func folderOf(copies []finding.ReportedCopy) objectFolder {
	if len(copies) == 0 {
		return ""
	}
	folder := copies[0].Object
	for _, each := range copies {
		for folder != "" && !strings.HasPrefix(each.Object, folder+"/") {
			folder = folder[:max(strings.LastIndexByte(folder, '/'), 0)]
		}
	}
	if len(folder) < shortestFolder {
		return ""
	}
	return objectFolder(folder)
}

func (f objectFolder) omit(line string) string {
	if f == "" {
		return line
	}
	return strings.ReplaceAll(line, " "+string(f)+"/", " ")
}

// copyLines lists copies from the largest to the smallest, with a line for each size and way of building.
// It groups before it cuts, so that the one odd copy among thousands still shows.
func copyLines(f *finding.Finding, folder objectFolder) []string {
	if len(f.Copies) == 0 {
		return nil
	}
	groups := groupCopies(f.Copies, shownPlaces(f))
	lines := append(make([]string, 0, 1+min(len(groups), mostCopyLines)), "copies:")
	if folder != "" {
		lines[0] = "copies under " + string(folder) + ":"
	}
	for i, group := range groups {
		// The last line is kept for the smallest size, which is the one that does harm.
		if len(groups) > mostCopyLines && i >= mostCopyLines-2 && i < len(groups)-1 {
			if i == mostCopyLines-2 {
				lines = append(lines, fmt.Sprintf("  ... %d more kinds of copy", len(groups)-mostCopyLines+1))
			}
			continue
		}
		size := ""
		if group.size > 0 {
			size = plain.Count(int(group.size), "byte") + ": "
		}
		lines = append(lines, folder.omit("  "+size+shortList(group.objects))+group.build)
	}
	return lines
}

// shownPlaces returns the locations that a finding gives apart from its copies, which need not repeat them.
func shownPlaces(f *finding.Finding) map[finding.Location]bool {
	shown := map[finding.Location]bool{}
	if f.Location != nil {
		shown[*f.Location] = true
	}
	for _, related := range f.Related {
		shown[related.Location] = true
	}
	return shown
}

func groupCopies(copies []finding.ReportedCopy, shown map[finding.Location]bool) []alike {
	var groups []alike
	index := map[kind]int{}
	for _, each := range copies {
		key := kind{sizeOf(each), describeBuild(each)}
		at, seen := index[key]
		if !seen {
			at = len(groups)
			index[key] = at
			groups = append(groups, alike{kind: key})
		}
		name := each.Object
		if each.Image != "" && each.Image != each.Object {
			name += " in " + each.Image
		}
		if each.Location != nil && !shown[*each.Location] {
			name += " at " + finding.Position(*each.Location)
		}
		if group := &groups[at]; each.Kept {
			group.objects = slices.Insert(group.objects, 0, name+" [kept]")
		} else {
			group.objects = append(group.objects, name)
		}
	}
	slices.SortStableFunc(groups, func(a, b alike) int { return cmp.Compare(b.size, a.size) })
	return groups
}

// variedCopies returns at most limit copies, taking one of each size before a second of any.
func variedCopies(copies []finding.ReportedCopy, limit int) []finding.ReportedCopy {
	if len(copies) <= limit {
		return copies
	}
	var first, rest []finding.ReportedCopy
	seen := map[uint64]bool{}
	for _, each := range copies {
		if !seen[sizeOf(each)] || each.Kept {
			first = append(first, each)
			seen[sizeOf(each)] = true
		} else if len(rest) < limit {
			rest = append(rest, each)
		}
	}
	return append(first, rest...)[:limit]
}

func sizeOf(each finding.ReportedCopy) uint64 { return cmp.Or(uint64(each.ContextSize), each.Size) }

func describeBuild(each finding.ReportedCopy) string {
	target := ""
	if each.MinOS != "" {
		target = "deployment target " + each.MinOS
	}
	return bracketed(target, each.Compiler, finding.Optimization(each))
}
