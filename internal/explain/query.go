// Package explain describes one symbol of a scan in depth, as text for a terminal.
package explain

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"linkonce/internal/cxx/excuse"
	"linkonce/internal/finding"
	"linkonce/internal/plain"
	"linkonce/internal/rules"
	"linkonce/internal/run"
	"linkonce/internal/swift/frame"
	"linkonce/internal/symname"
)

// mostShown bounds the symbols without findings that one query describes.
const mostShown = 5

// Result is the description, and what kept it from being whole.
type Result struct {
	Text     string
	Problems []string
}

// topic is a symbol; or, by its readable name alone, a type or a function without one.
type topic struct{ symbol, name string }

type explainer struct {
	*run.Run
	page
	findings []finding.Finding
	excused  []excuse.Applied
	entry    uint64 // of the async function that an address led to
}

// Symbol scans, and describes what the query matches.
func Symbol(r *run.Run, query string) *Result {
	report := r.Check(rules.All)
	e := &explainer{Run: r, findings: report.Findings}
	for _, s := range slices.Concat(r.Subjects, r.Programs) {
		e.excused = append(e.excused, rules.Excused(s)...)
	}
	topics, err := e.choose(strings.TrimSpace(query))
	for i, t := range topics {
		if i > 0 {
			e.line("")
		}
		e.describe(t)
		e.excuses(t)
		e.bindings(t.symbol)
	}
	if err != nil && len(r.Subjects) > 0 {
		report.Problems = append(report.Problems, err.Error())
	}
	return &Result{e.String(), report.Problems}
}

func (e *explainer) choose(query string) ([]topic, error) {
	if query == "" {
		return nil, errors.New("the symbol is empty")
	}
	if addr, ok := parseAddress(query); ok {
		return e.byAddress(addr)
	}
	// Tools show Mach-O names with an underscore.
	bare := strings.TrimPrefix(query, "_")
	spellings := []string{query, bare, functionOf(query), functionOf(bare)}
	if found := e.withFindings(func(f finding.Finding) bool {
		return f.Fingerprint == query || slices.Contains(spellings, f.Symbol)
	}); found != nil {
		return found, nil
	}
	known := e.knownSymbols()
	for _, name := range spellings {
		if _, exists := slices.BinarySearch(known, name); exists || e.inSomeProgram(name) {
			return []topic{{name, symname.Readable(name)}}, nil
		}
	}
	if found := e.withFindings(func(f finding.Finding) bool {
		return strings.Contains(f.Name, query) || strings.Contains(f.Symbol, query) ||
			strings.Contains(symname.Readable(f.Symbol), query)
	}); found != nil {
		return found, nil
	}
	return e.byReadableName(known, query)
}

// functionOf has a record stand for its function.
func functionOf(name string) string {
	if frame.IsRecord(name) {
		return frame.BodyName(name)
	}
	return name
}

func (e *explainer) withFindings(matches func(finding.Finding) bool) (found []topic) {
	seen := map[topic]bool{}
	for _, f := range e.findings {
		if s := (topic{f.Symbol, f.Name}); !seen[s] && matches(f) {
			seen[s] = true
			found = append(found, s)
		}
	}
	return found
}

// knownSymbols lists the link-once names, the async functions and what the loader binds, in order.
func (e *explainer) knownSymbols() []string {
	known := map[string]bool{}
	for _, s := range e.Subjects {
		for _, group := range s.Link.Groups() {
			known[functionOf(group.Name)] = true
		}
		for _, code := range rules.AsyncSurvey.Of(s).Code {
			for i := range code.Functions {
				known[code.Functions[i].Name] = true
			}
		}
	}
	for _, each := range e.excused { // which adds types, and names that are only declared
		known[each.Name] = true
	}
	e.programSymbols(known)
	delete(known, "")
	return slices.Sorted(maps.Keys(known))
}

func (e *explainer) byReadableName(known []string, query string) ([]topic, error) {
	found := make([]topic, len(known))
	e.Pool.Each(len(known), func(_, i int) {
		if name := symname.Readable(known[i]); strings.Contains(name, query) || strings.Contains(known[i], query) {
			found[i] = topic{known[i], name}
		}
	})
	found = slices.DeleteFunc(found, func(s topic) bool { return s.symbol == "" })
	exact := slices.DeleteFunc(slices.Clone(found), func(s topic) bool { return s.name != query })
	if len(exact) > 0 {
		found = exact
	}
	switch {
	case len(found) == 0:
		return nil, fmt.Errorf("no finding, link-once or dynamic symbol, or async function matches %q", query)
	case len(found) <= mostShown:
		return found, nil
	}
	message := fmt.Sprintf("%d symbols match %q, and none has a finding; name one, such as:", len(found), query)
	for _, s := range found[:mostShown] {
		message += "\n  " + plain.Text(s.name+"   "+s.symbol)
	}
	return nil, errors.New(message)
}
