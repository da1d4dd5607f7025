package rules

import (
	"linkonce/internal/finding"
	"linkonce/internal/run"
	"linkonce/internal/swift/asynclink"
	"linkonce/internal/swift/mangling"
)

var asyncDefaultArgument = &run.Rule{
	Rule: finding.Rule{
		ID:      "async-default-argument",
		Level:   finding.Note,
		Summary: "An async closure in a default argument is compiled into each client.",
		What:    "No copies conflict yet.",
		Why: "The library's copy and a client's can differ in context size, so a new client can cause an " +
			"overrun.",
		Fix: "Default the argument to nil, or add an overload, and make the closure inside the library.",
	},
	Requires: []run.Need{AsyncSurvey},
	Check:    findDefaultArguments,
}

func findDefaultArguments(p *run.Pass) {
	pairs, readable := claimPairs(p, func(pair *asynclink.Pair) bool {
		return mangling.InDefaultArgument(pair.Name) && !mangling.FromStandardLibrary(pair.Name) && !pair.Conflicts()
	})
	for _, pair := range pairs {
		f, _ := asyncFinding(p, pair.Name, readable[pair.Name], pair.Definitions, nil)
		argument, _ := mangling.DefaultArgumentOf(pair.Name)
		f.Cause = defaultArgumentCause(argument)
		p.Report(f, pair.Name, finding.Text{
			Headline: f.Name + " is an async closure that is compiled into each client",
			Evidence: []string{"No copies conflict yet, but a new caller or other build settings can give one " +
				"a different context size."},
			Fixes: []string{defaultArgumentAdvice},
		})
	}
}
