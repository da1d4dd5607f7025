package rules

import (
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/images"
	"linkonce/internal/cxxname"
	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/run"
	"linkonce/internal/symname"
)

var duplicateState = &run.Rule{
	Rule: finding.Rule{
		ID: "duplicate-state", Level: finding.Warning,
		Summary: "A variable that the source defines once exists in several images or objects.",
		What: "A header defines it and it is not exported, a static library is linked into each image, or a " +
			"header's singleton is private to each file.",
		Why: "What one side stores in a registry, lock or counter, the other does not see.",
		Fix: "Define it in one source file, or export it from every image. Link a static library once, as a " +
			"dynamic library.",
	},
	Requires:     []run.Need{duplicatedState, singletons},
	Check:        checkSingletons,
	CheckProgram: checkDuplicateState,
}

var duplicatedState = searchOf("state between images", images.DuplicatedState)

func stateDuplicates(p *run.Pass) (duplicates []duplicate) {
	for _, state := range duplicatedState.Of(p.Subject).Found {
		if p.Superseded(state.Name) {
			continue
		}
		d := duplicate{Symbol: state.Name, Name: symname.Readable(state.Name), Noun: "variable"}
		for _, each := range state.Instances {
			at := place{Image: each.Image, Symbol: each.Symbol, Location: declaredAt(p, each.Image, each.Symbol)}
			d.Places = append(d.Places, at)
		}
		duplicates = append(duplicates, d)
	}
	return duplicates
}

func checkDuplicateState(p *run.Pass) {
	if own := p.Program.Own(); len(own) > 1 {
		for _, image := range own {
			if image.IsStripped() {
				p.BlindTo("stripped, so that only exported variables can be seen", image.File)
			}
		}
	}
	states := map[*object.Symbol]*images.State{}
	for _, state := range foundBy(p, duplicatedState) {
		states[state.Instances[0].Symbol] = state
	}
	stateOf := func(d duplicate) *images.State { return states[d.Places[0].Symbol] }
	isNote := func(d duplicate) bool { return stateOf(d).Certainty == compare.Possible }
	for _, e := range groupDuplicates(stateDuplicates(p)) {
		// A warning lists only what it warns of. Its identity does not depend on which those are.
		if serious := slices.DeleteFunc(slices.Clone(e.Duplicates), isNote); len(serious) > 0 {
			e.unlisted, e.Duplicates = e.Duplicates, serious
		}
		reportState(p, e, stateOf(e.Duplicates[0]))
	}
}

func reportState(p *run.Pass, e embedding, first *images.State) {
	text := finding.Text{
		Headline: e.What() + e.Verb(" exists", " exist") + " once in each of " + imageNames(e.Images),
		Evidence: []string{e.Names()}, Cause: e.cause(), Fixes: e.Fixes(),
	}
	for _, each := range first.Instances[:min(len(first.Instances), maxListed)] {
		text.Evidence = append(text.Evidence, instanceLine(p, e.Duplicates[0].Name, each))
	}
	name := cxxname.Parse(first.Name)
	switch library := first.Instances[0].CopyOf; {
	case first.Excuse == excuse.PerModule:
		text.Fixes = nil
	case library != nil:
		text.Fixes = []string{
			"compile the executable with -fPIC, so that it makes no copy",
			"or link " + library.Name + " without -Bsymbolic; -Bsymbolic-functions leaves variables alone",
		}
	case name.HasLinkage() && !slices.ContainsFunc(first.Instances, (*images.Instance).IsOrdinary):
		what := e.Verb("it", "each")
		if name.Local {
			what = "the function that holds " + what
		}
		text.Fixes = []string{
			exportFix(p, what), "or define " + what + " in one source file of one library, and export that",
		}
		if len(e.takers) > 1 {
			text.Fixes[1] = "or " + e.Fixes()[0]
		}
	}
	e.ReportVerdict(p, first.Verdict, text)
}

// instanceLine says who uses one image's variable, and why it is not another's.
func instanceLine(p *run.Pass, name string, each *images.Instance) string {
	line := each.Image.Name + " has its own " + name
	if each.User != "" {
		line += ", used by " + symname.Readable(each.User)
	}
	if len(each.Users) > 0 {
		line += ", to which " + imageNames(each.Users) + " is bound"
	}
	b, _ := p.Program.Resolve(each.Image, each.Symbol.Name)
	switch {
	case each.CopyOf != nil:
		return line + "; the loader copies it from " + each.CopyOf.Name + " once, at the start"
	case !each.Exported:
		return line + "; it is not exported"
	case b.Why == link.FirstInScope && each.Image.Stage > 0:
		return line + "; it is exported, but one plugin does not see another's"
	case b.Why == link.FirstInScope || b.Why == link.FirstMerged:
		return line + "; it is exported"
	}
	return line + "; it is exported, but " + b.Why.String()
}
