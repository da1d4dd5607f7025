package rules

import (
	"fmt"
	"path/filepath"
	"slices"

	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/link/missing"
	"linkonce/internal/object"
	"linkonce/internal/plain"
	"linkonce/internal/run"
	"linkonce/internal/symname"
)

var missingSymbol = &run.Rule{
	Rule: finding.Rule{
		ID: "missing-symbol", Level: finding.Error,
		Summary: "An image needs a name, or a version of a library, that nothing in its program gives.",
		What:    "It was built against another version of a library, or a library was left out of its link.",
		Why:     "The loader stops the program at the start, at a plugin, or at the first call.",
		Fix: "Rebuild the image against the library that it runs with, or ship the version that it was built " +
			"against.",
	},
	CheckProgram: checkMissing,
	Explains: func(crash finding.CrashKind, _ *finding.Finding) finding.Reach {
		if crash == finding.MissingSymbol {
			return finding.InMessage
		}
		return finding.Never
	},
}

func checkMissing(p *run.Pass) {
	lacks, hosted := missing.Find(p.Program)
	for _, image := range hosted {
		p.BlindTo("leaves names to a host; name that, with this as its --plugin", image.File)
	}
	for _, lack := range lacks {
		// A program whose libraries are not all here is meant for another machine, with other system libraries.
		if !isThisMachines(p.Program, lack.Library) || missing.WasRead(p.Program.Images) {
			reportMissing(p, lack)
		}
	}
}

func isThisMachines(program *link.Program, library *link.Image) bool {
	return library != nil && library.Installed && !program.Rooted
}

func short(image *link.Image) string { return filepath.Base(image.Name) }

func reportMissing(p *run.Pass, lack *missing.Lack) {
	var f finding.Finding
	var names []string
	for _, each := range lack.Imports {
		f.Names, names = append(f.Names, each.Name), append(names, symname.Readable(each.Name))
	}
	what := plain.Count(len(names), "name")
	if len(names) > 0 {
		f.Symbol, f.Name = f.Names[0], names[0]
	} else {
		f.Name = lack.Versions[0]
	}
	if len(lack.Versions) > 0 {
		what = "the version " + sentence(lack.Versions)
	} else if len(names) == 1 {
		what = names[0]
	}
	f.Names = append(f.Names, lack.Versions...)
	f.Copies = []finding.ReportedCopy{{Object: lack.From.Name, Image: lack.From.Name}}
	text := finding.Text{Headline: fmt.Sprintf("%s needs %s, which nothing in the program gives", lack.From.Name, what)}
	identity := stableName(lack.From) + "\x00"
	if library := lack.Library; library != nil {
		f.Copies = append(f.Copies, finding.ReportedCopy{Object: library.Name, Image: library.Name})
		f.Cause = interfaceCause(lack.From.Name, library.Name)
		f.Cause.Summary = "images were built against another version of " + library.Name
		f.Cause.Fix = "build them again against this one, or run them with the version that they were built against"
		if identity += stableName(library); lack.Named {
			text.Headline = fmt.Sprintf("%s needs %s, which %s does not have", lack.From.Name, what, library.Name)
		}
	}
	for _, each := range lack.Imports[:min(len(names), maxListed)] {
		text.Evidence = append(text.Evidence, missingLines(lack, each)...)
	}
	if len(names) > maxListed {
		text.Evidence = append(text.Evidence, "also missing: "+plain.List(names[maxListed:], maxNamed))
	}
	f.Level = adviseOnMissing(p, lack, &text)
	p.Report(f, identity, text)
}

// missingLines names an import, and says what the library has in its place.
func missingLines(lack *missing.Lack, wanted *object.Import) []string {
	name, library := symname.Readable(wanted.Name), lack.Library
	lines := []string{"missing: " + name}
	if wanted.Version != "" {
		lines[0] += ", in the version " + wanted.Version
	}
	if library == nil {
		return lines
	}
	var versions []string
	for export := range library.Exported(object.KeyOf(wanted.Name)) {
		versions = append(versions, export.Version)
	}
	switch nearest := missing.Nearest(library, wanted.Name); {
	case len(versions) > 0:
		return append(lines, "  "+short(library)+" has it in the version "+sentence(versions))
	case missing.Hides(library, wanted.Name):
		return append(lines, "  "+short(library)+" defines it, but does not export it")
	case nearest == "":
		return lines
	case symname.Readable(nearest) == name: // a readable Swift name leaves out the types
		return append(lines, fmt.Sprintf("  %s has it with another signature: %s, not %s", short(library), nearest,
			wanted.Name))
	default:
		return append(lines, "  nearest in "+short(library)+": "+symname.Readable(nearest))
	}
}

// adviseOnMissing adds the cause and the fixes, and returns the level.
func adviseOnMissing(p *run.Pass, lack *missing.Lack, text *finding.Text) finding.Level {
	from, library := lack.From, lack.Library
	isHidden := func(wanted *object.Import) bool { return missing.Hides(library, wanted.Name) }
	switch {
	case library == nil:
		text.Fixes = []string{
			"link " + short(from) + " against the library that defines what it needs",
			"or, if a library has dropped that, build " + short(from) + " again against the version that it runs with",
		}
	case len(lack.Versions) == 0 && slices.ContainsFunc(lack.Imports, isHidden):
		fix := "export it from " + short(library) + `: mark it __attribute__((visibility("default"))) or public, ` +
			"and keep it in any list of exported symbols"
		if library.Runnable {
			fix += "; link the executable with -rdynamic"
		}
		text.Fixes = []string{fix}
	default:
		text.Cause = likelyCause(short(from) + " was built against another version of " + short(library))
		text.Fixes = []string{
			"build " + short(from) + " again, against this " + short(library),
			"or run it with the version of that library which it was built against",
		}
	}
	switch {
	case isThisMachines(p.Program, library):
		text.Cause = append(text.Cause, "that library is this machine's; if the program is for another, give --sysroot")
	case from.Installed && (library == nil || library.Installed):
		text.Cause = append(text.Cause, "it came with the system, and may never call what it lacks")
	case from.Stage > 0 && library == nil:
		text.Cause = append(text.Cause, "it is loaded at run time, and may be meant for another host")
	default:
		return finding.Error
	}
	return finding.Warning
}
