package rules

import (
	"fmt"
	"slices"

	"linkonce/internal/cxx/cxxinfo"
	"linkonce/internal/cxx/odr"
	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/run"
	"linkonce/internal/symname"
)

// native is the C and C++ of a link, or of the images of a program.
var native = &run.Analysis[*odr.Peers]{
	Name: "debug information", For: run.LinksAndPrograms,
	Compute: func(s *run.Subject) *odr.Peers {
		if s.Program != nil {
			return odr.OfProgram(s.Pool, s.Program, run.Cache[odr.Cache](s.Run))
		}
		return odr.OfLink(s.Pool, s.Link, run.Cache[odr.Cache](s.Run))
	},
}

var (
	variableConflicts    = conflicts("variables", (*odr.Peers).Variables)
	tableConflicts       = conflicts("virtual tables", (*odr.Peers).Tables)
	typeConflicts        = conflicts("types", (*odr.Peers).Types)
	inheritedConflicts   = conflicts("inherited tables", (*odr.Peers).Inherited)
	declarationConflicts = conflicts("declarations", (*odr.Peers).Declarations)
	definitionConflicts  = conflicts("definitions", (*odr.Peers).Definitions)
	bodyConflicts        = conflicts("bodies", (*odr.Peers).Bodies)
	instructionConflicts = conflicts("instruction sets", (*odr.Peers).Instructions)
)

func conflicts[T any](name string, search func(*odr.Peers) ([]T, []error)) *run.Analysis[[]T] {
	return &run.Analysis[[]T]{
		Name: name, For: run.LinksAndPrograms, Requires: []run.Need{native},
		Compute: func(s *run.Subject) []T {
			found, errs := search(native.Of(s))
			s.Failed(errs...)
			return found
		},
	}
}

// withObjects is for a check that compares the copies in objects.
func withObjects(check func(*run.Pass)) func(*run.Pass) {
	return func(p *run.Pass) {
		if len(p.Link.Objects) > 0 {
			check(p)
		} else if p.Link.Binary != nil && odr.HasCXXNames(p.Link.Binary) {
			p.BlindTo("C++ needs the objects, since a binary has only the copies that won", p.Link.Binary)
		}
	}
}

// needsDebugInfo records the C++ objects in which the rule cannot see what it needs.
func needsDebugInfo(p *run.Pass, what string, has func(*cxxinfo.Summary) bool) {
	blind, damage := native.Of(p.Subject).Gaps(what, has, false)
	for reason, files := range blind {
		p.BlindTo(reason, files...)
	}
	p.Failed(damage...)
}

// conflictFinding starts the finding for a symbol. sizes, if given, has one for each variant.
// The location is that of a variant that loses, since its author is the one who will be surprised.
func conflictFinding(p *run.Pass, c odr.Conflict, level finding.Level, sizes []odr.Size) finding.Finding {
	f := finding.Finding{Level: level, Symbol: c.Name, Name: symname.Readable(c.Name)}
	for i, variant := range c.Variants {
		for _, each := range variant {
			entry := nativeCopy(p, each.File, placeOf(p, each))
			entry.Kept = c.Shown && len(c.Winners) == 1 && c.Winners[0] == each
			if sizes != nil && sizes[i].Min == sizes[i].Max {
				entry.Size = sizes[i].Min
			}
			f.Copies = append(f.Copies, entry)
		}
	}
	for _, i := range losersFirst(len(c.Variants), c.Kept) {
		if first := c.Variants[i][0]; placeOf(p, first) != nil {
			addPlace(&f, *placeOf(p, first), "the definition in "+first.File.Name)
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
	if d := native.Of(p.Subject).Place(c); d != nil {
		return p.Locate(c.File, d.Source.Path, int(d.Line))
	}
	return nil
}

func nativeCopy(p *run.Pass, file *object.File, at *finding.Location) finding.ReportedCopy {
	entry := finding.ReportedCopy{Object: file.Name, Location: at}
	if p.Program != nil {
		entry.Image = file.Name
	}
	if compiler := native.Of(p.Subject).Debug(file).Compiler; compiler.Name != "" {
		entry.Compiler = compiler.Name
		entry.Optimized = &compiler.Optimized
	}
	return entry
}

func objectsOf(variants ...[]link.Copy) string {
	var names []string
	for _, c := range slices.Concat(variants...) {
		names = append(names, c.File.Name)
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
		return "the linker must keep a definition like that in " + c.Variants[c.Kept][0].File.Name
	case c.Winners[0].File.Linked():
		return "the loader binds them all to the copy in " + c.Winners[0].File.Name
	case len(c.Winners) == 1:
		return "the binary holds the copy from " + c.Winners[0].File.Name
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

func likelyCause(cause string) []string {
	if cause == "" {
		return nil
	}
	return []string{"likely cause: " + cause}
}

// buildCause names the recorded macros and flags in which the first two variants differ.
func buildCause(p *run.Pass, c odr.Conflict) []string {
	return likelyCause(native.Of(p.Subject).BuildDifference(c.Variants[0][0].File, c.Variants[1][0].File))
}
