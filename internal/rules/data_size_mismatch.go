package rules

import (
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/odr"
	"linkonce/internal/finding"
	"linkonce/internal/run"
)

var dataSizeMismatch = &run.Rule{
	Rule: finding.Rule{
		ID: "data-size-mismatch", Level: finding.Error,
		Summary: "Copies of a variable differ in size.",
		What: "The linker keeps one copy of an inline variable, static local, template static, thread-local or " +
			"common symbol.",
		Why: "Code that was compiled for a larger copy runs past its end. Where the copy kept is large enough " +
			"or unknown, it is a warning.",
		Fix: "Use one definition and the same macros, or different names.",
	},
	Requires:     []run.Need{variableConflicts},
	Check:        withObjects(checkDataSizes),
	CheckProgram: checkDataSizes,
	Explains:     damagesMemory,
}

func checkDataSizes(p *run.Pass) {
	for _, c := range found(p, variableConflicts) {
		if c.Values == nil {
			reportDataSize(p, c)
		}
	}
}

func reportDataSize(p *run.Pass, c *odr.DataConflict) {
	describe := func(variant int) string { return c.Sizes[variant].String() }
	f := conflictFinding(p, c.Conflict, finding.Warning, c.Sizes)
	var overrunning [][]facts.Copy
	for _, variant := range c.TooSmallFor() {
		overrunning = append(overrunning, c.Variants[variant])
	}
	kept := undecidedLine(p)
	switch {
	case len(overrunning) > 0:
		f.Level = finding.Error
		kept = keeping(c.Conflict) + ", so the code from " + objectsOf(overrunning...) + " can run past its end"
	case c.Kept >= 0:
		kept = keeping(c.Conflict) + ", which is large enough for all of them"
	}
	cause := blameConflict(p, &f, c.Conflict, true)
	p.Report(f, c.Name, finding.Text{
		Headline: "copies of the variable " + f.Name + " differ in size",
		Evidence: append(variantLines(c.Conflict, describe), kept),
		Cause:    cause,
		Fixes:    []string{"build every object with one definition of it, or give them different names"},
	})
}
