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
		What: "An inline variable, static local, template static or thread-local has different initial values in " +
			"different objects. Pointers are compared by what they lead to. The linker keeps one copy for all of " +
			"them.",
		Why: "The value that the program starts with depends on link order, and code that had a constant folded in " +
			"disagrees with code that loads it.",
		Fix: "Build every object with the same definition and the same macros, or give the variables different names.",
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
