package rules

import (
	"fmt"
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/odr"
	"linkonce/internal/cxx/overrun"
	"linkonce/internal/finding"
	"linkonce/internal/object"
	"linkonce/internal/run"
	"linkonce/internal/symname"
)

var typeLayoutMismatch = &run.Rule{
	Rule: finding.Rule{
		ID: "type-layout-mismatch", Level: finding.Error,
		Summary: "One C or C++ type has two layouts.",
		What: "Files disagree about its size, members, bases, enumerators, alignment or way of being passed. " +
			"Only the innermost such type is reported.",
		Why: "Each reads the other's values at the wrong places. It is an error where they share a function or " +
			"variable that uses the type, and otherwise a warning, for C++ in one link.",
		Fix: "Use the same definition, macros and flags. Rename one of two unrelated types, or put it in an " +
			"unnamed namespace.",
	},
	Requires:     []run.Need{typeConflicts, codeConflicts},
	Check:        checkTypesOfLink,
	CheckProgram: checkTypeLayouts,
	Explains:     damagesOrMisleads,
}

// checkTypesOfLink needs no objects where the binary describes its compilations.
func checkTypesOfLink(p *run.Pass) {
	if len(native.Of(p.Subject).Units) > 0 {
		checkTypeLayouts(p)
	} else {
		withObjects(checkTypeLayouts)(p)
	}
}

func checkTypeLayouts(p *run.Pass) {
	scope := native.Of(p.Subject)
	record(p, odr.Undescribed(scope, "types", func(debug *facts.Debug) bool { return debug.HasTypes }, false))
	record(p, odr.OnlyDeclaring(scope))
	conflicts := found(p, typeConflicts)
	if p.Link != nil && !slices.ContainsFunc(conflicts, func(c *odr.TypeConflict) bool { return c.OfLibrary }) {
		checkPackedForRuntime(p)
	}
	conflicts = slices.Concat(conflicts, misallocated(p, conflicts))
	reportAgainstCode(p, false, func(class string) bool {
		return slices.ContainsFunc(conflicts, func(c *odr.TypeConflict) bool {
			return c.Identity() == class || slices.Contains(c.Holders, class)
		})
	})
	for _, c := range conflicts {
		headline := "the type %s has different layouts"
		fix := "build every object with the same definition, macros and flags, " +
			"or if these are two types, rename one or put it in an unnamed namespace"
		switch {
		case c.Fault == compare.InVirtuals:
			continue
		case c.Fault == compare.InPassing:
			headline = "the type %s is passed in different ways, " +
				"since only one definition is trivial to copy and destroy"
		case c.Fault == compare.InMode:
			fix = "build both with the same standard library and the same settings of it"
		case c.OfLibrary:
			fix = packingFix
		case c.InC():
			fix = "include one definition everywhere, after the header that sets its macros, " +
				"or if these are two types, rename one"
		}
		reportType(p, c, finding.Finding{Level: levelOf(c.Certainty), Type: c.Variants[0].Text}, headline, fix)
	}
}

const packingFix = "end each #pragma pack(push) with a #pragma pack(pop) before its header ends or includes another"

func checkPackedForRuntime(p *run.Pass) {
	packed, errs := odr.Packed(native.Of(p.Subject))
	if p.Failed(errs...); packed == nil {
		return
	}
	f := finding.Finding{Symbol: packed.Symbol, Name: packed.Text, Type: packed.Text}
	if packed.Source != nil {
		f.Location = p.Locate(packed.Unit.File, packed.Source.Path, packed.Line)
	}
	f.Copies = []finding.ReportedCopy{unitCopy(p, packed.Unit, f.Location)}
	f.Copies[0].Size = packed.Size
	p.Report(f, packed.Stem, finding.Text{
		Headline: "the type " + f.Name + " is packed, and the C++ runtime was not built so",
		Evidence: []string{
			fmt.Sprintf("%s has it in %d bytes, with members out of line", packed.Unit.Name, packed.Size),
			"it calls " + symname.Readable(packed.Symbol) + ", which looks for them where they belong",
		},
		Cause: likelyCause("-fpack-struct, or a #pragma pack that is left over from an earlier header"),
		Fixes: []string{packingFix},
	})
}

// misallocated compares layouts with the allocations that object-overrun follows and finds no fault in:
// a constructor need not reach the end of its class, and the block may be the larger.
func misallocated(p *run.Pass, known []*odr.TypeConflict) []*odr.TypeConflict {
	var allocations []odr.Allocation
	scope := native.Of(p.Subject)
	add := func(result *overrun.Result, image *object.File, fileAt func(pc uint64) *object.File) {
		for _, o := range result.Allocations {
			if o.Constructor == "" {
				continue
			}
			allocations = append(allocations, odr.Allocation{
				Unit: func() *facts.Unit {
					if file := fileAt(o.PC); file != nil {
						return scope.UnitOf(file)
					}
					return nil
				},
				Image: image, Function: o.Function, Constructor: o.Constructor,
				Size: uint64(o.Size), Reached: uint64(o.Reached), Direct: o.Direct,
			})
		}
	}
	switch {
	case len(scope.All()) < 2 || !slices.ContainsFunc(scope.Units, (*facts.Unit).HasDebugSections):
	case p.Link != nil:
		result := objectSizes.Of(p.Subject)
		add(result, p.Link.Binary, func(pc uint64) *object.File { return result.Definition(pc) })
	default:
		for _, image := range p.Program.Own() {
			result := objectsIn(p.Subject, image)
			add(result, image.File, func(uint64) *object.File { return image.File })
		}
	}
	result := odr.Misallocated(scope, allocations)
	record(p, result.Notes)
	return slices.DeleteFunc(result.Found, func(c *odr.TypeConflict) bool {
		return slices.ContainsFunc(known, func(k *odr.TypeConflict) bool {
			return k.Identity() == c.Identity() || slices.Contains(k.Holders, c.Variants[0].Text)
		})
	})
}

func reportType(p *run.Pass, c *odr.TypeConflict, f finding.Finding, headline, fix string) {
	f.Symbol = c.Shared
	f.Name = c.Variants[0].Text
	kept, from, err := c.Keeper(native.Of(p.Subject))
	p.Failed(err)
	places := make([]*finding.Location, len(c.Variants))
	for i, v := range c.Variants {
		if v.Source != nil {
			places[i] = p.Locate(v.Units[0].File, v.Source.Path, v.Line)
		}
		for _, file := range v.Units {
			entry := unitCopy(p, file, places[i])
			entry.Size = v.Size
			entry.Kept = file == from && (p.Program != nil || p.Link.Binary != nil)
			f.Copies = append(f.Copies, entry)
		}
	}
	for _, i := range losersFirst(len(c.Variants), slices.Index(c.Variants, kept)) {
		if places[i] != nil {
			addPlace(&f, *places[i], "the definition in "+c.Variants[i].Units[0].Name)
		}
	}
	cause := blameType(p, &f, c)
	p.Report(f, c.Identity(), finding.Text{
		Headline: fmt.Sprintf(headline, f.Name),
		Evidence: append(c.Columns().Lines(namesOf(c.Variants[0].Units), namesOf(c.Variants[1].Units)),
			sharingLine(p, c, kept), c.Why,
			listLine("other types of the library are packed too: ", c.Packed),
			listLine("so do other instances of the template: ", c.Instances),
			listLine("types that hold it differ too: ", c.Holders)),
		Cause: cause,
		Fixes: []string{fix},
	})
}

func sharingLine(p *run.Pass, c *odr.TypeConflict, kept *odr.TypeVariant) string {
	if c.Shared == "" {
		return "no function or variable that these objects share is seen to use it"
	}
	shared := "they share " + symname.Readable(c.Shared) + ", which uses it"
	if kept == nil {
		return shared + "; " + undecidedLine(p)
	}
	if c.Why != "" {
		return shared
	}
	var losers []*facts.Unit
	for _, v := range c.Variants {
		if v != kept {
			losers = append(losers, v.Units...)
		}
	}
	return fmt.Sprintf("%s; that was compiled with the layout of %s, so the code from %s runs against the wrong one",
		shared, namesOf(kept.Units), namesOf(losers))
}

func listLine(title string, names []string) string {
	if len(names) == 0 {
		return ""
	}
	return title + abridged(names)
}
