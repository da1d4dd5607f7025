// Package policy weighs a scan's findings against what the project already knows: whose code they are in,
// its settings and its baseline.
package policy

import (
	"slices"
	"time"

	"linkonce/internal/finding"
	"linkonce/internal/policy/baseline"
	"linkonce/internal/policy/settings"
	"linkonce/internal/source"
)

// Review is what a project knows. Settings and Baseline may be nil.
type Review struct {
	Settings *settings.Settings
	Baseline *baseline.Baseline
	Rules    []finding.Rule
	Strict   bool
}

// Apply changes a report in place. Settings come first, so that a baseline compares the levels that the user chose.
func (r Review) Apply(report *finding.Report) {
	markDependencies(report.Findings)
	if r.Strict {
		insist(report)
	}
	if r.Settings != nil {
		r.Settings.Apply(report, time.Now())
	}
	if r.Baseline != nil {
		r.Baseline.Apply(report, r.Rules)
	}
}

// Fails reports whether a finding that is neither known nor suppressed is at or above a level.
func Fails(report *finding.Report, level finding.Level) bool {
	return slices.ContainsFunc(report.Findings, func(f finding.Finding) bool {
		return f.BaselineState != finding.Unchanged && f.Level.AtLeast(level)
	})
}

// owners caches who owns each path, since a few paths recur in thousands of findings.
type owners struct {
	modules source.Modules
	sources map[string]string
	objects map[string]string
}

func markDependencies(findings []finding.Finding) {
	o := owners{sources: map[string]string{}, objects: map[string]string{}}
	for _, f := range findings {
		if at := f.Location; at != nil {
			o.ofSource(at.File)
		}
	}
	for i := range findings {
		findings[i].Dependency = o.dependency(&findings[i])
	}
}

func (o *owners) ofSource(path string) string {
	name, known := o.sources[path]
	if !known {
		name = source.DependencyOf(path)
		o.sources[path] = name
		o.modules.Learn(path)
	}
	return name
}

// dependency goes by a finding's location. Without one, it needs every copy to be in a dependency's object.
func (o *owners) dependency(f *finding.Finding) *finding.Dependency {
	var found finding.Dependency
	if f.Location != nil {
		if found.Name = o.sources[f.Location.File]; found.Name == "" {
			return nil
		}
	}
	for _, each := range f.Copies {
		name, known := o.objects[each.Object]
		if !known {
			name = o.modules.OfObject(each.Object)
			o.objects[each.Object] = name
		}
		if name == "" && each.Source != "" {
			name = o.ofSource(each.Source)
		}
		switch {
		case name == "" && f.Location == nil:
			return nil
		case name == "":
			found.OwnObjects = append(found.OwnObjects, each.Object)
		case found.Name == "":
			found.Name = name
		}
	}
	if found.Name == "" {
		return nil
	}
	return &found
}
