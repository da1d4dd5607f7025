package rules

import (
	"fmt"

	"linkonce/internal/finding"
	"linkonce/internal/run"
)

var dataValueMismatch = &run.Rule{
	Rule: finding.Rule{
		ID: "data-value-mismatch", Level: finding.Warning,
		Summary: "Copies of a variable start with different values.",
		What:    "The linker keeps one copy. Pointers are compared by what they lead to.",
		Why: "The value depends on link order, and code that folded the constant disagrees with code that loads " +
			"it.",
		Fix: "Use one definition and the same macros, or different names.",
	},
	Requires:     []run.Need{variableConflicts},
	Check:        withObjects(checkDataValues),
	CheckProgram: checkDataValues,
}

func checkDataValues(p *run.Pass) {
	for _, c := range found(p, variableConflicts) {
		if c.Values == nil {
			continue
		}
		describe := func(variant int) string {
			if c.Offset == 0 {
				return "starts as " + c.Values[variant]
			}
			return fmt.Sprintf("has %s at offset %d", c.Values[variant], c.Offset)
		}
		f := conflictFinding(p, c.Conflict, finding.Warning, c.Sizes)
		kept := keptLine(p, c.Conflict, "gets a value that it did not define")
		cause := blameConflict(p, &f, c.Conflict, false)
		p.Report(f, c.Name, finding.Text{
			Headline: "copies of the variable " + f.Name + " start with different values",
			Evidence: append(variantLines(c.Conflict, describe), kept),
			Cause:    cause,
			Fixes:    []string{"build every object with one initializer for it, or give them different names"},
		})
	}
}
