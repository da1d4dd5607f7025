package rules

import (
	"cmp"
	"slices"

	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/link/order"
	"linkonce/internal/object"
	"linkonce/internal/run"
	"linkonce/internal/source"
	"linkonce/internal/swift/asynclink"
	"linkonce/internal/swift/sites"
	"linkonce/internal/symname"
	"linkonce/internal/work"
)

// mostLocatedCopies bounds the copies of one finding whose source lines are looked up.
const mostLocatedCopies = 256

// AsyncFacts is what is known of the async functions of one link.
type AsyncFacts struct {
	*asynclink.Survey
	suspects []*asynclink.Traced
	traced   map[string][]*asynclink.Traced // the suspects, by name
	models   work.Memo[*link.Link, order.Model]
}

// AsyncSurvey looks at a prelink as a part of each link that uses it, where its faults take effect.
var AsyncSurvey = &run.Analysis[*AsyncFacts]{Name: "async", Compute: func(s *run.Subject) *AsyncFacts {
	if s.Link.Nested {
		return &AsyncFacts{Survey: &asynclink.Survey{}}
	}
	survey, unread := asynclink.Take(s.Pool, s.Link)
	suspects, untraced := survey.Suspects()
	s.Failed(unread, untraced)
	s.Cover(func(c *finding.Coverage) {
		for _, code := range survey.Code {
			c.AsyncFunctions += len(code.Functions)
			for i := range code.Functions {
				if code.Functions[i].Partial != "" {
					c.AsyncPartlyAnalyzed++
				}
			}
		}
	})
	return &AsyncFacts{Survey: survey, suspects: suspects, traced: asynclink.ByName(suspects)}
}}

// claimPairs returns one pair for each name that passes a test and is not superseded, and the readable names.
func claimPairs(p *run.Pass, test func(*asynclink.Pair) bool) (pairs []*asynclink.Pair, readable map[string]string) {
	claimed := map[string]bool{}
	var names []string
	for _, pair := range AsyncSurvey.Of(p.Subject).Pairs {
		if !claimed[pair.Name] && !p.Superseded(pair.Name) && test(pair) {
			claimed[pair.Name] = true
			p.Supersede(pair.Name)
			pairs, names = append(pairs, pair), append(names, pair.Name)
		}
	}
	readable = make(map[string]string, len(names))
	for i, name := range symname.ReadableAll(p.Pool, names) {
		readable[names[i]] = name
	}
	return pairs, readable
}

// asyncFinding starts a finding with the copies of a record and their source lines.
// It is located by the definitions in first, where they have a line.
func asyncFinding(
	p *run.Pass, symbol, name string, definitions, first asynclink.Definitions,
) (finding.Finding, []sourcePlace) {
	f := finding.Finding{Symbol: symbol, Name: name, Copies: make([]finding.ReportedCopy, len(definitions))}
	for i, d := range definitions {
		f.Copies[i] = builtCopy(p, d.File)
		f.Copies[i].ContextSize = d.Size
	}
	var places []sourcePlace
	for _, i := range copiesToLocate(definitions, first) {
		d := definitions[i]
		if body, _ := d.Body(); body != nil {
			source, _ := sites.Object(d.File)
			found := locateSites(p, d.File, source.OfAsync(symbol, body.Addr, d.Record.Addr))
			if places = append(places, found...); len(found) > 0 {
				f.Copies[i].Location = &found[0].Location
			}
		}
	}
	return f, addSourcePlaces(&f, places)
}

// sourcePlace is a line that stands for one object's copy.
type sourcePlace struct {
	finding.Location
	own    bool // it is the body's own line
	object string
}

func locateSites(p *run.Pass, file *object.File, found []sites.Site) (places []sourcePlace) {
	for _, site := range found {
		places = append(places, sourcePlace{*p.Locate(file, site.File, site.Line), site.Own, file.Name})
	}
	return places
}

// addSourcePlaces locates a finding, and returns the places in the order of their use, each once.
func addSourcePlaces(f *finding.Finding, places []sourcePlace) []sourcePlace {
	slices.SortStableFunc(places, func(a, b sourcePlace) int {
		return cmp.Compare(placeRank(a.Location, a.own), placeRank(b.Location, b.own))
	})
	seen := map[finding.Location]bool{}
	places = slices.DeleteFunc(places, func(at sourcePlace) bool {
		defer func() { seen[at.Location] = true }()
		return seen[at.Location]
	})
	for i, at := range places {
		if i == 0 {
			f.Location = &at.Location
		} else {
			related := finding.Related{Location: at.Location, Message: "brings in the copy in " + at.object}
			f.Related = append(f.Related, related)
		}
	}
	return places
}

// placeRank orders places by their use to the reader: the body's own line, their own call, another's, a bare file.
func placeRank(at finding.Location, ownLine bool) int {
	switch {
	case ownLine:
		return 0
	case at.Line == 0:
		return 3
	case source.DependencyOf(at.File) != "":
		return 2
	}
	return 1
}

// copiesToLocate picks the indexes of the copies whose lines matter most: first, then one of each size, then any.
func copiesToLocate(definitions, first asynclink.Definitions) (picked []int) {
	first = first[:min(len(first), maxListed)]
	sizes := map[uint32]bool{}
	taken := make([]bool, len(definitions))
	for _, wanted := range []func(asynclink.Definition) bool{
		func(d asynclink.Definition) bool { return slices.Contains(first, d) },
		func(d asynclink.Definition) bool { return !sizes[d.Size] },
		func(asynclink.Definition) bool { return true },
	} {
		for i, d := range definitions {
			if len(picked) < mostLocatedCopies && !taken[i] && wanted(d) {
				taken[i] = true
				sizes[d.Size] = true
				picked = append(picked, i)
			}
		}
	}
	return picked
}

var builtCopies object.Memo[finding.ReportedCopy]

// builtCopy starts a copy with what its object records of how it was built.
func builtCopy(p *run.Pass, file *object.File) finding.ReportedCopy {
	source, err := sites.Object(file)
	p.Failed(err)
	return builtCopies.Get(file, func() finding.ReportedCopy {
		built := finding.ReportedCopy{Object: file.Name, MinOS: file.Build().MinOS}
		built.Compiler, built.Optimized = source.Compiler()
		return built
	})
}
