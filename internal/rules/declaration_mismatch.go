package rules

import (
	"fmt"

	"linkonce/internal/cxx/ctext"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/odr"
	"linkonce/internal/cxxname"
	"linkonce/internal/finding"
	"linkonce/internal/run"
	"linkonce/internal/symname"
)

var declarationMismatch = &run.Rule{
	Rule: finding.Rule{
		ID: "declaration-mismatch", Level: finding.Error,
		Summary: "A function or variable is declared with another type than it is defined with.",
		What: "The symbol of a C function, of any variable, or the result of a C++ function does not carry the " +
			"type, so the linker joins them.",
		Why: "The user writes past the variable, or passes values in the wrong place. It is an error where " +
			"sizes or the way of passing differ, a note where only the address is taken, and otherwise a " +
			"warning.",
		Fix: "Declare it once, in a header that the definition includes too. -Wmissing-prototypes helps.",
	},
	Requires:     []run.Need{declarationConflicts},
	Check:        checkDeclarations,
	CheckProgram: checkDeclarations,
	Explains:     damagesOrMisleads,
}

func checkDeclarations(p *run.Pass) {
	scope := native.Of(p.Subject)
	record(p, odr.Undescribed(scope, "types", func(debug *facts.Debug) bool { return debug.HasTypes }, true))
	record(p, odr.WithoutPrototypes(scope))
	for _, c := range found(p, declarationConflicts) {
		reportDeclaration(p, c)
	}
}

func reportDeclaration(p *run.Pass, c *odr.DeclarationConflict) {
	symbol, definer, user := c.Definition.Symbol.Name, c.Definition.Unit, c.Users[0]
	f := finding.Finding{Level: levelOf(c.Certainty), Symbol: symbol, Name: symname.Readable(symbol)}
	declaredAt, definedAt := placeOfSignature(p, user, c.Declared), placeOfSignature(p, definer, c.Defined)
	use := "declared in " + namesOf(c.Users)
	if c.CallsData {
		use = "called as a function in " + namesOf(c.Users)
		if c.Site.Function != nil {
			use += ", as by " + symname.Readable(c.Site.Function.Name)
			declaredAt = placeOfCopy(p, facts.Copy{Unit: user, Symbol: c.Site.Function})
		}
		definedAt = placeOfCopy(p, c.Definition)
	} else if c.Declared != nil {
		use += " as " + c.Declared.String()
	} else if c.Site != nil {
		use = fmt.Sprintf("used in %s, as at %s+%#x", namesOf(c.Users), symname.Readable(c.Site.Function.Name),
			c.Site.Offset)
		if !c.Definition.IsCode() {
			use += ": " + c.Site.Text(user.File)
		}
		declaredAt = placeOfCopy(p, facts.Copy{Unit: user, Symbol: c.Site.Function})
	}
	definition := "defined in " + definer.Name
	if c.Defined != nil {
		definition += " as " + c.Defined.String()
	}
	for i, file := range c.Users {
		f.Copies = append(f.Copies, unitCopy(p, file, nil))
		if i == 0 && declaredAt != nil {
			f.Copies[0].Location = declaredAt
			addPlace(&f, *declaredAt, "the declaration in "+file.Name)
		}
	}
	f.Copies = append(f.Copies, unitCopy(p, definer, definedAt))
	if definedAt != nil {
		addPlace(&f, *definedAt, "the definition in "+definer.Name)
	}
	cause := blameDeclaration(p, &f, c)
	text := finding.Text{
		Headline: f.Name + " is declared with another type than it is defined with",
		Evidence: []string{use, definition, c.Why},
		Cause:    cause,
		Fixes:    []string{"declare it once, in a header that both files include, and build them with the same macros"},
	}
	if c.CallsData {
		text.Headline, text.Cause = f.Name+" is called as a function, but the name leads to a variable", nil
		text.Fixes = []string{
			"if they are unrelated, rename the variable or make it static",
			"or, if the function has become a pointer to one, build " + user.Name + " again with the new header",
		}
	}
	if c.Excuse == excuse.AddressOnly {
		text.Evidence = append(text.Evidence, c.Excuse.Reason)
	}
	p.Report(f, symbol, text)
}

func placeOfSignature(p *run.Pass, u *facts.Unit, s *facts.Signature) *finding.Location {
	if s == nil || s.Source == nil {
		return nil
	}
	return p.Locate(u.File, s.Source.Path, s.Line)
}

// blameDeclaration is blameConflict for a declaration, which is meant to be in another file than its definition.
func blameDeclaration(p *run.Pass, f *finding.Finding, c *odr.DeclarationConflict) []string {
	siteOf := func(u *facts.Unit, s *facts.Signature) odr.Site {
		if s == nil {
			return odr.Site{Unit: u}
		}
		return odr.Site{Unit: u, Source: s.Source, Line: s.Line}
	}
	declared, defined := siteOf(c.Users[0], c.Declared), siteOf(c.Definition.Unit, c.Defined)
	setting := odr.SettingAt(&p.Texts, declared, defined, cxxname.Parse(f.Symbol).Last(), true)
	switch header := versionAt(p, declared); {
	case setting.Name != "":
		f.Cause = settingCause(setting)
	case ctext.IsHeader(header.path): // in another file, each declaration is a slip by itself
		f.Cause = finding.Cause{
			Kind: finding.Header, Key: filesKey(header.path, header.path),
			Summary: "the declarations that " + header.Unit.Name + " has from " + header.path +
				" do not match the definitions",
			Fix: "declare each name once, in a header that its definition includes too, and rebuild both sides",
		}
	case header.path == "" && defined.Unit.File.Linked():
		f.Cause = interfaceCause(declared.Unit.Name, defined.Unit.Name)
	}
	return likelyCause(setting.Why)
}
