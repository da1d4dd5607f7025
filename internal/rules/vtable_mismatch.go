package rules

import (
	"fmt"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/odr"
	"linkonce/internal/finding"
	"linkonce/internal/run"
	"linkonce/internal/symname"
)

var vtableMismatch = &run.Rule{
	Rule: finding.Rule{
		ID: "vtable-mismatch", Level: finding.Error,
		Summary: "Copies of a virtual table differ in length or slots.",
		What:    "Files disagree about the virtual functions of a class or of its base, or about their order.",
		Why:     "A virtual call reaches the wrong function, or jumps through whatever follows the table.",
		Fix:     "Declare the same virtual functions under every macro. Rename one of two unrelated classes.",
	},
	Requires:     []run.Need{tableConflicts, typeConflicts, inheritedConflicts, codeConflicts},
	Check:        withObjects(checkVtables),
	CheckProgram: checkVtables,
	Explains:     vtableExplains,
}

const vtableFix = "declare the same virtual functions in every object, or give the classes different names"

func vtableExplains(crash finding.CrashKind, f *finding.Finding) finding.Reach {
	if crash == finding.VirtualCall {
		return finding.InProgram
	}
	return damagesOrMisleads(crash, f)
}

func checkVtables(p *run.Pass) {
	reported := map[string]bool{}
	for _, c := range found(p, tableConflicts) {
		reported[c.Class] = true
		f := conflictFinding(p, c.Conflict, finding.Error, c.Sizes)
		cause := blameConflict(p, &f, c.Conflict, false)
		p.Report(f, c.Name, finding.Text{
			Headline: "copies of the " + f.Name + " differ",
			Evidence: append(c.Slots.Lines(objectsOf(c.Variants[0]), objectsOf(c.Variants[1])),
				keptLine(p, c.Conflict, "makes virtual calls through the wrong table")),
			Cause: cause,
			Fixes: []string{vtableFix},
		})
	}
	// An object that only calls through a table has no copy of it, but its debug information may number the slots.
	for _, c := range typeConflicts.Of(p.Subject).Found {
		if c.Fault == compare.InVirtuals && !reported[c.Identity()] {
			reported[c.Identity()] = true
			reportType(p, c, finding.Finding{Level: finding.Error},
				"objects number the virtual functions of %s differently", vtableFix)
		}
	}
	for _, c := range found(p, inheritedConflicts) {
		if !reported[c.Class] {
			reported[c.Class] = true
			reportInherited(p, c)
		}
	}
	reportAgainstCode(p, true, func(class string) bool { return reported[class] })
}

func reportInherited(p *run.Pass, c *odr.InheritedConflict) {
	base, derived := c.Base.Unit, c.Derived.Unit
	f := finding.Finding{Level: finding.Error, Symbol: c.Base.Symbol.Name, Name: symname.Readable(c.Base.Symbol.Name)}
	for _, each := range []facts.Copy{c.Derived, c.Base} {
		at := placeOfCopy(p, each)
		f.Copies = append(f.Copies, unitCopy(p, each.Unit, at))
		if at != nil {
			addPlace(&f, *at, "the table in "+each.Name)
		}
	}
	f.Cause = interfaceCause(derived.Name, base.Name)
	p.Report(f, f.Symbol, finding.Text{
		Headline: fmt.Sprintf("the %s does not go on from the %s", symname.Readable(c.Derived.Symbol.Name), f.Name),
		Evidence: append(c.Slots.Lines(base.Name, derived.Name), fmt.Sprintf(
			"%s saw other virtual functions in %s, so calls between it and %s go through the wrong slots",
			derived.Name, c.Class, base.Name)),
		Fixes: []string{"build " + derived.Name + " with the header and the macros that " + base.Name +
			" was built with"},
	})
}
