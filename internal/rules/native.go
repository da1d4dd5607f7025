package rules

import (
	"cmp"
	"fmt"
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/cxx/odr"
	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/run"
	"linkonce/internal/symname"
)

// native is the C and C++ of a link, or of the images of a program.
var native = &run.Analysis[*meet.Scope]{
	Name: "debug information", For: run.LinksAndPrograms,
	Compute: func(s *run.Subject) *meet.Scope {
		if s.Program != nil {
			return meet.InProgram(s.Pool, &s.Texts, s.Program)
		}
		return meet.InLink(s.Pool, &s.Texts, s.Link)
	},
}

var (
	variableConflicts    = conflicts("variables", odr.Variables)
	tableConflicts       = conflicts("virtual tables", odr.Tables)
	typeConflicts        = conflicts("types", odr.Types)
	inheritedConflicts   = conflicts("inherited tables", odr.Inherited)
	declarationConflicts = conflicts("declarations", odr.Declarations)
	definitionConflicts  = conflicts("definitions", odr.Definitions)
	bodyConflicts        = conflicts("bodies", odr.Bodies)
	instructionConflicts = conflicts("instruction sets", odr.Instructions)
)

func conflicts[T any](name string, search func(*meet.Scope) odr.Result[T]) *run.Analysis[odr.Result[T]] {
	return &run.Analysis[odr.Result[T]]{
		Name: name, For: run.LinksAndPrograms, Requires: []run.Need{native},
		Compute: func(s *run.Subject) odr.Result[T] { return search(native.Of(s)) },
	}
}

// found returns the conflicts of a search, and records what it could not compare.
func found[T any](p *run.Pass, search *run.Analysis[odr.Result[T]]) []T {
	result := search.Of(p.Subject)
	record(p, result.Notes)
	return result.Found
}

func record(p *run.Pass, notes odr.Notes) {
	p.Failed(notes.Errs...)
	for _, gap := range notes.Unknown {
		for _, u := range gap.Units {
			p.BlindTo(gap.Why, cmp.Or(u.Binary(), u.File))
		}
	}
}

// Excused returns the differences in a subject that were dismissed or that count for less, each with the reason.
func Excused(s *run.Subject) []excuse.Applied {
	all := slices.Concat(excusedNames(s), excusedInSwift(s), variableConflicts.Of(s).Excused,
		tableConflicts.Of(s).Excused,
		typeConflicts.Of(s).Excused, declarationConflicts.Of(s).Excused, definitionConflicts.Of(s).Excused,
		bodyConflicts.Of(s).Excused, codeConflicts.Of(s).Excused)
	if s.Link != nil {
		all = append(all, instructionConflicts.Of(s).Excused...)
	}
	for _, c := range bodyConflicts.Of(s).Found {
		if faultsOf(s).Explain(c) {
			all = append(all, excuse.Applied{Name: c.Name, Excuse: excuse.Consequence})
		}
	}
	return all
}

// levelOf is the one place where certainty becomes a level.
func levelOf(certainty compare.Certainty) finding.Level {
	return [...]finding.Level{
		compare.Possible: finding.Note, compare.Likely: finding.Warning, compare.Proven: finding.Error,
	}[certainty]
}

// withObjects is for a check that compares the copies in objects. Without them it has only what the binary describes.
func withObjects(check func(*run.Pass)) func(*run.Pass) {
	return func(p *run.Pass) {
		if l := p.Link; len(l.Objects) == 0 && l.Binary != nil && facts.HasCXXNames(l.Binary) {
			p.BlindTo("C++ needs the objects, since a binary has only the copies that won", l.Binary)
		}
		check(p)
	}
}

// conflictFinding starts the finding for a symbol. sizes, if given, has one for each variant.
// The location is that of a variant that loses, since its author is the one who will be surprised.
func conflictFinding(p *run.Pass, c odr.Conflict, level finding.Level, sizes []facts.Size) finding.Finding {
	f := finding.Finding{Level: level, Symbol: c.Name, Name: symname.Readable(c.Name)}
	for i, variant := range c.Variants {
		for _, each := range variant {
			entry := unitCopy(p, each.Unit, placeOfCopy(p, each))
			entry.Kept = c.Shown && len(c.Winners) == 1 && c.Winners[0] == each
			if sizes != nil && sizes[i].Min == sizes[i].Max {
				entry.Size = sizes[i].Min
			}
			f.Copies = append(f.Copies, entry)
		}
	}
	for _, i := range losersFirst(len(c.Variants), c.Kept) {
		if first := c.Variants[i][0]; placeOfCopy(p, first) != nil {
			addPlace(&f, *placeOfCopy(p, first), "the definition in "+first.Name)
		}
	}
	return f
}

// losersFirst returns the indexes of the first few variants, with the one that is kept last.
func losersFirst(count, kept int) (order []int) {
	for i := range min(count, maxListed) {
		if i != kept {
			order = append(order, i)
		}
	}
	if kept >= 0 {
		order = append(order, kept)
	}
	return order
}

func placeOf(p *run.Pass, c link.Copy) *finding.Location {
	return placeOfCopy(p, native.Of(p.Subject).Copy(c))
}

func placeOfCopy(p *run.Pass, c facts.Copy) *finding.Location {
	if d := c.Place(); d != nil {
		return p.Locate(c.File, d.Source.Path, int(d.Line))
	}
	return nil
}

func nativeCopy(p *run.Pass, file *object.File, at *finding.Location) finding.ReportedCopy {
	return unitCopy(p, native.Of(p.Subject).UnitOf(file), at)
}

func unitCopy(p *run.Pass, u *facts.Unit, at *finding.Location) finding.ReportedCopy {
	entry := finding.ReportedCopy{Object: u.Name, Location: at}
	if p.Program != nil {
		entry.Image = u.Name
	}
	if compiler := u.Debug().Compiler; compiler.Name != "" {
		entry.Compiler = compiler.Name
		entry.Optimized = &compiler.Optimized
	}
	return entry
}

func objectsOf(variants ...[]facts.Copy) string {
	var names []string
	for _, c := range slices.Concat(variants...) {
		names = append(names, c.Name)
	}
	return abridged(names)
}

func namesOf(units []*facts.Unit) string {
	names := make([]string, len(units))
	for i, u := range units {
		names[i] = u.Name
	}
	return abridged(names)
}

// variantLines says what each variant is, and which objects have it.
func variantLines(c odr.Conflict, describe func(variant int) string) (lines []string) {
	for i, variant := range c.Variants[:min(len(c.Variants), maxListed)] {
		lines = append(lines, describe(i)+" in "+objectsOf(variant))
	}
	if more := len(c.Variants) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more variants", more))
	}
	return lines
}

// keptLine says which copy the link keeps, and what follows for the objects that lose theirs.
func keptLine(p *run.Pass, c odr.Conflict, consequence string) string {
	if c.Kept < 0 {
		return undecidedLine(p)
	}
	losers := objectsOf(slices.Delete(slices.Clone(c.Variants), c.Kept, c.Kept+1)...)
	return fmt.Sprintf("%s, so the code from %s %s", keeping(c), losers, consequence)
}

func keeping(c odr.Conflict) string {
	switch {
	case !c.Shown:
		return "the linker must keep a definition like that in " + c.Variants[c.Kept][0].Name
	case c.Winners[0].File.Linked():
		return "the loader binds them all to the copy in " + c.Winners[0].Name
	case len(c.Winners) == 1:
		return "the binary holds the copy from " + c.Winners[0].Name
	}
	return "the binary holds one of the copies from " + objectsOf(c.Winners)
}

func undecidedLine(p *run.Pass) string {
	if p.Program != nil {
		return "the loader binds them all to one definition"
	}
	if p.Link.Binary == nil {
		return "the linker keeps one copy for all of them; scan the binary too to see which"
	}
	return "the linker keeps one copy for all of them; the binary does not show which"
}
