package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"linkonce/internal/cxx/overrun"
	"linkonce/internal/cxxname"
	"linkonce/internal/dwarf/debuginfo"
	"linkonce/internal/finding"
	"linkonce/internal/object"
	"linkonce/internal/plain"
	"linkonce/internal/run"
	"linkonce/internal/source"
	"linkonce/internal/symname"
)

var objectOverrun = &run.Rule{
	Rule: finding.Rule{
		ID: "object-overrun", Level: finding.Error,
		Summary: "C or C++ code reaches past the end of an object that other code allocated.",
		What: "The client was compiled with a smaller type than its library. Machine code shows it, so the " +
			"library may be stripped.",
		Why: "Each use overwrites what follows the object, and the program fails later, far from the cause.",
		Fix: "Compile the client with the library's headers and macros, as its pkg-config file or CMake target " +
			"gives them.",
	},
	Requires:     []run.Need{objectSizes, imageSizes},
	Check:        checkObjects,
	CheckProgram: checkObjectsBetweenImages,
	Explains:     damagesMemory,
	Plant:        plantObjects,
}

func checkObjects(p *run.Pass) {
	if p.Link.Binary == nil && len(p.Link.Objects) > 1 {
		p.BlindTo("it follows the code of the linked binary, which was not given", overrun.Opaque(p.Link.Objects)...)
	}
	result := objectSizes.Of(p.Subject)
	for _, gap := range result.Gaps {
		p.BlindTo(gap, p.Link.Binary)
	}
	reportCauses(p, result, false)
}

func checkObjectsBetweenImages(p *run.Pass) {
	for _, image := range p.Program.Images {
		result := objectsIn(p.Subject, image)
		for _, gap := range result.Gaps {
			p.BlindTo(gap, image.File)
		}
		reportCauses(p, result, true)
	}
}

// reportCauses reports the overruns between images, or those inside one.
func reportCauses(p *run.Pass, result *overrun.Result, between bool) {
	for _, cause := range result.Causes {
		if o := cause.Objects[0]; o.Crosses() == between && (!between || p.Program.ImageOf(o.Culprit().File) != nil) {
			reportObjects(p, result.Sources, cause)
		}
	}
}

// reportObjects reports the objects that one class or function overruns, by the first of them.
func reportObjects(p *run.Pass, sources *overrun.Sources, cause *overrun.Cause) {
	objects := cause.Objects
	o := objects[0]
	culprit := o.Culprit()
	last, _ := o.Reach.Last()
	f := finding.Finding{Symbol: culprit.Name(), Name: functionName(culprit)}
	f.Type = cxxname.Parse(f.Symbol).Class()
	user, owner := sideOf(p, sources, culprit, culprit.Entry), sideOf(p, sources, o.Asker, o.AskedAt)
	user.Size, owner.Size = uint64(o.Reach.End), uint64(o.Size)
	if p.Program != nil {
		owner.Image, user.Image = o.In.File.Name, culprit.File.Name
	}
	if owner.Object != user.Object {
		f.Copies = []finding.ReportedCopy{owner, user}
	}
	for _, each := range objects[:min(len(objects), maxListed)] {
		if at := sideOf(p, sources, each.Asker, each.AskedAt).Location; at != nil {
			addPlace(&f, *at, "another object that is too small")
		}
	}
	if at := sideOf(p, sources, last.In, last.PC).Location; at != nil && f.Location != nil {
		addPlace(&f, *at, "the access past the end")
	}
	var others []string
	for _, each := range objects[1:] {
		others = append(others, functionName(each.Asker))
	}
	f.Cause = interfaceCause(owner.Object, user.Object)
	p.Report(f, cause.Identity, finding.Text{
		Headline: fmt.Sprintf("%s needs an object of at least %d bytes, but %s gives it %s",
			f.Name, o.Reach.End, functionName(o.Asker), roomOf(o)),
		Evidence: []string{
			storageLine(o, owner.Object), callsLine(o), accessLine(o, user.Object),
			listLine("objects are too small in these too: ", slices.Compact(others)),
		},
		Cause: likelyCause(overrunCause(&f, owner.Object, user.Object)),
		Fixes: []string{"build both with the same version of the header, and with the same macros and flags"},
	})
}

func functionName(f *overrun.Function) string { return nameAt(f.Name(), f.Entry) }

func nameAt(symbol string, entry uint64) string {
	if symbol == "" {
		return fmt.Sprintf("the function at %#x", entry)
	}
	return symname.Readable(symbol)
}

var sourceLines object.Memo[*debuginfo.Info]

// sideOf says which object or image an instruction is from, and from which line.
func sideOf(p *run.Pass, sources *overrun.Sources, in *overrun.Function, pc uint64) finding.ReportedCopy {
	side := finding.ReportedCopy{Object: in.File.Name}
	debug, addr := in.File, pc
	if sources.Covers(in) {
		if file := sources.Definition(pc); file != nil {
			side.Object = file.Name
		}
		debug, addr = sources.Origin(pc)
	}
	info := sourceLines.Get(debug, func() *debuginfo.Info {
		info, _ := debuginfo.Open(debug) // a finding is worth reporting without its line
		return info
	})
	for _, place := range info.Frames(addr) {
		if place.Editable() && !source.IsSystem(place.File) {
			side.Location = p.Locate(debug, place.File, place.Line)
			break
		}
	}
	return side
}

func roomOf(o *overrun.Object) string {
	if o.Exact {
		return fmt.Sprint(o.Size)
	}
	return fmt.Sprintf("at most %d", o.Size)
}

func storageLine(o *overrun.Object, file string) string {
	size := plain.Count(int(o.Size), "byte")
	var room string
	switch {
	case o.Storage == overrun.Heap:
		return fmt.Sprintf("%s allocates %s with %s at %#x", file, size, o.Name, o.PC)
	case o.Storage == overrun.Member:
		room = o.Name
	case o.Storage == overrun.Returned:
		room = "the " + cmp.Or(o.Name, "value") + " that is returned"
	case o.Storage == overrun.Global:
		room = "the variable " + symname.Readable(o.Name)
	case o.Name != "":
		room = "the stack variable " + o.Name
	default:
		room = "a stack slot, up to the registers that the function saves"
	}
	return fmt.Sprintf("%s has %s for %s, and hands that on at %#x", file, size, room, o.PC)
}

// callsLine lists the calls between the owner and the access, where there are several.
func callsLine(o *overrun.Object) string {
	var calls []string
	for step := o.Reach.Next; step != nil; step = step.Next {
		calls = append(calls, cmp.Or(cxxname.Parse(step.In.Name()).Qualified(), functionName(step.In)))
	}
	if len(calls) < 2 {
		return ""
	}
	return "it goes through " + strings.Join(calls[max(len(calls)-maxListed, 0):], ", then ")
}

func accessLine(o *overrun.Object, file string) string {
	last, offset := o.Reach.Last()
	if last.In != o.Culprit() {
		file = last.In.File.Name
	}
	if last.Deletes() {
		return fmt.Sprintf("The call at %#x gives operator delete a size of %d, in %s", last.PC, last.Size, file)
	}
	return last.In.Describe(last.Access(offset)) + ", in " + file
}

func overrunCause(f *finding.Finding, owner, user string) string {
	if owner == user {
		return "the two were compiled with different definitions of " + cmp.Or(f.Type, "the type") +
			", or the size is miscounted"
	}
	return fmt.Sprintf("%s was compiled with a smaller %s than %s", owner, cmp.Or(f.Type, "type"), user)
}
