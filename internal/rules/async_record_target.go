package rules

import (
	"fmt"
	"maps"
	"slices"

	"linkonce/internal/finding"
	"linkonce/internal/object"
	"linkonce/internal/run"
	"linkonce/internal/swift/asynclink"
	"linkonce/internal/swift/frame"
)

var asyncRecordTarget = &run.Rule{
	Rule: finding.Rule{
		ID:      "async-record-target",
		Level:   finding.Warning,
		Summary: "Copies of a Swift async record point to private functions that differ.",
		What: "Before 6.3, threaded whole-module builds can give two different private forwarders one link-once " +
			"record.",
		Why: "Callers in one file then run the other file's code, which expects other captures.",
		Fix: "Build with Swift 6.3 or later, with `-num-threads 0`, or without whole-module optimization.",
	},
	Requires:   []run.Need{AsyncSurvey},
	Supersedes: []*run.Rule{asyncDefaultArgument},
	Check:      findRecordTargets,
	Explains:   runsOtherCode,
}

const recordTargetAdvice = "compile with `-num-threads 0` or without whole-module optimization: " +
	"only threaded whole-module builds make these records link-once."

func privateBodies(p *run.Pass, pair *asynclink.Pair) asynclink.PrivateBodies {
	bodies, err := pair.PrivateBodies(func(file *object.File) string {
		built := builtCopy(p, file)
		return built.Compiler + finding.Optimization(built)
	})
	p.Failed(err)
	return bodies
}

func findRecordTargets(p *run.Pass) {
	kindsOf := map[*asynclink.Pair][]asynclink.Definitions{}
	pairs, readable := claimPairs(p, func(pair *asynclink.Pair) bool {
		bodies := privateBodies(p, pair)
		if kindsOf[pair] = bodies.Kinds; len(bodies.Kinds) > 1 && !bodies.Differ {
			p.BlindTo("their private forwarders were optimized differently, so the code cannot be compared",
				slices.Collect(maps.Keys(pair.Definitions.Files()))...)
		}
		return bodies.Differ
	})
	if len(pairs) == 0 {
		return
	}
	all, err := AsyncSurvey.Of(p.Subject).Trace(func(f *frame.Function) bool { return readable[f.Name] != "" })
	p.Failed(err)
	traced := asynclink.ByName(all)
	for _, pair := range pairs {
		if !pair.Merged(traced[pair.Name]) {
			continue
		}
		f, _ := asyncFinding(p, pair.Name, readable[pair.Name], pair.Definitions, nil)
		p.Report(f, pair.Name, finding.Text{
			Headline: fmt.Sprintf("the copies of the async record for %s point to %d different private functions",
				f.Name, len(kindsOf[pair])),
			Evidence: []string{misledCallers(kindsOf[pair], traced[pair.Name])},
			Fixes:    []string{recordTargetAdvice, "build with Swift 6.3 or later, which keeps them private."},
		})
	}
}

func misledCallers(kinds []asynclink.Definitions, traced []*asynclink.Traced) string {
	if len(traced) == 1 && len(traced[0].Bodies) > 0 && traced[0].Code.File.Linked() {
		var kept, misled asynclink.Definitions
		keptKinds := 0
		bodies := traced[0].Bodies.Files()
		for _, kind := range kinds {
			if slices.ContainsFunc(kind, func(d asynclink.Definition) bool { return bodies[d.File] }) {
				kept = kind
				keptKinds++
			} else {
				misled = append(misled, kind...)
			}
		}
		if keptKinds == 1 {
			return fmt.Sprintf("The linker kept one record, so callers in %s run the function of %s.",
				misled.Objects(" and "), kept.Objects(" and "))
		}
	}
	return fmt.Sprintf("A link keeps one record, so callers in %s and in %s all run the function of only one of them.",
		kinds[0].Objects(" and "), kinds[1].Objects(" and "))
}
