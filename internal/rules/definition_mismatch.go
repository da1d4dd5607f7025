package rules

import (
	"fmt"
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/odr"
	"linkonce/internal/cxxname"
	"linkonce/internal/finding"
	"linkonce/internal/run"
	"linkonce/internal/symname"
)

var definitionMismatch = &run.Rule{
	Rule: finding.Rule{
		ID: "definition-mismatch", Level: finding.Error,
		Summary: "Copies of a function come from different source definitions.",
		What: "An inline function or template is written in two places, or a macro, overload or specialization " +
			"that only some files see changes it.",
		Why: "Callers run another file's code. It is a warning where optimization leaves doubt, and a note " +
			"where the code is alike so far or only assertions differ.",
		Fix: "Rename one, or put it in an unnamed namespace. Use the same macros, and declare overloads and " +
			"specializations beside their type.",
	},
	Requires:     []run.Need{definitionConflicts, bodyConflicts, typeConflicts, tableConflicts, variableConflicts},
	Check:        withObjects(checkDefinitions),
	CheckProgram: checkDefinitions,
	Explains:     damagesOrMisleads,
}

func checkDefinitions(p *run.Pass) {
	// An object with types has full debug information, so where it has no lines it has no written function.
	hasLines := func(debug *facts.Debug) bool { return debug.HasLines || debug.HasTypes }
	record(p, odr.Undescribed(native.Of(p.Subject), "the lines of functions", hasLines, false))
	for _, c := range found(p, definitionConflicts) {
		reportPlaces(p, c)
	}
	for _, c := range odr.ByCause(slices.DeleteFunc(slices.Clone(found(p, bodyConflicts)),
		faultsOf(p.Subject).Explain)) {
		reportBodies(p, c)
	}
}

func faultsOf(s *run.Subject) odr.Faults {
	return odr.Faults{
		Types: typeConflicts.Of(s).Found, Tables: tableConflicts.Of(s).Found,
		Variables: variableConflicts.Of(s).Found, Definitions: definitionConflicts.Of(s).Found,
	}
}

func reportPlaces(p *run.Pass, c *odr.DefinitionConflict) {
	describe := func(variant int) string {
		what := "defined"
		if c.Specialized {
			what = [...]string{"specialized", "made from the template"}[variant]
		}
		if at := placeOfCopy(p, c.Variants[variant][0]); at != nil {
			return fmt.Sprintf("%s at %s:%d", what, at.File, at.Line)
		}
		return what
	}
	f := conflictFinding(p, c.Conflict, levelOf(c.Certainty), nil)
	text := finding.Text{
		Headline: f.Name + " has different definitions behind one name",
		Evidence: variantLines(c.Conflict, describe),
		Fixes:    []string{"rename one, put it in an unnamed namespace, or keep one definition in a header"},
	}
	if cause := blameConflict(p, &f, c.Conflict, false); f.Cause.Kind > finding.Namesake {
		text.Cause = cause // the evidence itself shows two namesakes
	}
	switch {
	case c.Certainty == compare.Possible:
		text.Headline = f.Name + " is defined in more than one place, so far alike"
	case c.Specialized:
		text.Evidence = append(text.Evidence, objectsOf(c.Variants[1])+" did not see the specialization declared")
		text.Fixes = []string{"declare the specialization in the header that declares the template, or its argument"}
	case c.IsInlined():
		text.Evidence = append(text.Evidence,
			"inlined calls run their own file's definition, and all other calls get the one that the linker keeps")
	default:
		text.Evidence = append(text.Evidence, keptLine(p, c.Conflict, "calls a definition that is not its own"))
	}
	p.Report(f, c.Name, text)
}

func reportBodies(p *run.Pass, c *odr.BodyConflict) {
	f := conflictFinding(p, c.Conflict, levelOf(c.Certainty), nil)
	text := finding.Text{Headline: f.Name + " is written once, but its copies do different things"}
	if c.Certainty == compare.Possible {
		text.Headline = f.Name + " makes checks in only some of its copies"
	}
	for _, side := range []int{c.Side, 1 - c.Side} {
		text.Evidence = append(text.Evidence, "in "+objectsOf(c.Variants[side])+" it "+c.Does[side])
	}
	if c.At.Source != nil && c.At.Number > 0 {
		at := p.Locate(c.Variants[c.Side][0].File, c.At.Source.Path, c.At.Number)
		text.Evidence[0] += fmt.Sprintf(", at %s:%d", at.File, at.Line)
		addPlace(&f, *at, "where the copies differ")
	}
	text.Evidence = append(text.Evidence, keptLine(p, c.Conflict, "calls a body that is not its own"))
	if len(c.Others) > 0 {
		others := make([]string, len(c.Others))
		for i, name := range c.Others {
			others[i] = symname.Readable(name)
		}
		text.Evidence = append(text.Evidence, "the same goes for "+abridged(others))
	}
	if c.Cause != "" {
		for _, name := range append([]string{c.Name}, c.Others...) {
			f.Names = append(f.Names, symname.Readable(name))
		}
	}
	text.Cause, text.Fixes = blameBodies(p, &f, c)
	p.Report(f, "body "+c.Identity(), text)
}

// blameBodies gives a finding its root cause, and returns the lines for that and for the fix.
func blameBodies(p *run.Pass, f *finding.Finding, c *odr.BodyConflict) (cause, fixes []string) {
	a, b := odr.SiteOf(c.Variants[0][0]), odr.SiteOf(c.Variants[1][0])
	fix := "build every file that includes it with the same macros and options, or make the function static"
	var setting odr.Setting
	switch s := c.Switch; {
	case c.Class != "":
		f.Cause = namesakeCause(c.Class, "two files")
		return likelyCause(f.Cause.Summary), []string{f.Cause.Fix}
	case c.Overload:
		return likelyCause("the files do not see the same overloads or specializations"),
			[]string{"declare the overload or specialization in the header that declares its type"}
	case s.Name == "" && c.Layout:
		setting.Why = "a type that it uses has two layouts, as after a #pragma pack that is not undone"
		fix = "give the type one layout; with -fstandalone-debug, Clang describes it and the scan names it"
	case s.Name == "":
		setting = odr.SettingAt(&p.Texts, a, b, cxxname.Parse(c.Name).Last(), false)
	case s.Name == s.Through:
		setting = odr.MacroSetting(s.Name, "the files have different values for the macro "+s.Name, a.Unit, b.Unit)
	case s.IsConditional() && s.Distance == 0:
		setting = odr.MacroSetting(s.Name, "the code that differs is under `"+s.Through+"`", a.Unit, b.Unit)
	default:
		why := fmt.Sprintf("`%s` in the code that differs depends on the macro %s", s.Through, s.Name)
		setting = odr.MacroSetting(s.Name, why, a.Unit, b.Unit)
	}
	f.Cause, cause = causeOf(p, ownerOf(c.Name), a, b, setting)
	return cause, []string{fix}
}
