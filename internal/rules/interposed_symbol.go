package rules

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/images"
	"linkonce/internal/cxx/odr"
	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/run"
	"linkonce/internal/symname"
)

var interposedSymbol = &run.Rule{
	Rule: finding.Rule{
		ID: "interposed-symbol", Level: finding.Error,
		Summary: "An image's reference to its own definition is bound to another image's.",
		What: "Or a client gets half of a library from elsewhere. Weak definitions and the usual replacements, " +
			"such as malloc, are left alone.",
		Why: "The image runs code, or uses memory, that it was not built for.",
		Fix: "Hide or rename one definition, or link one version of the library. Mark a hook that is meant to " +
			"be replaced as weak.",
	},
	Supersedes:   []*run.Rule{declarationMismatch, dataSizeMismatch, dataValueMismatch, definitionMismatch},
	CheckProgram: checkInterposed,
	Explains:     runsOtherCode,
}

// interposition is a replaced definition, with how it differs from the one that replaces it.
type interposition struct {
	*images.Interposed
	compare.Verdict
}

var interpositions = searchOf("interposition", images.Interpositions)

func checkInterposed(p *run.Pass) {
	var duplicates []duplicate
	worst := map[string]interposition{}
	for _, each := range foundBy(p, interpositions) {
		name := each.Loser.Name
		if worst[name].Interposed == nil {
			duplicates = append(duplicates, duplicate{
				Symbol: name, Name: symname.Readable(name), Noun: each.Loser.Kind.String(),
				Places: []place{{Image: each.Winner.Image, Symbol: &each.Winner.Symbol, Kept: true}},
			})
		}
		last := &duplicates[len(duplicates)-1]
		last.Places = append(last.Places, place{Image: each.Loser.Image, Symbol: &each.Loser.Symbol})
		if v := judgeInterposed(p.Subject, each); v.Certainty > worst[name].Certainty {
			worst[name] = interposition{each, v}
		}
	}
	for _, e := range groupDuplicates(duplicates) {
		count := len(e.Duplicates)
		e.Duplicates = slices.DeleteFunc(e.Duplicates, func(d duplicate) bool { return p.Superseded(d.Symbol) })
		slices.SortStableFunc(e.Duplicates, func(a, b duplicate) int {
			return cmp.Compare(worst[b.Symbol].Certainty, worst[a.Symbol].Certainty)
		})
		// Where another rule has reported the library, a note adds nothing.
		if len(e.Duplicates) == count ||
			len(e.Duplicates) > 0 && worst[e.Duplicates[0].Symbol].Certainty > compare.Possible {
			reportInterposed(p, e, worst)
		}
	}
}

// judgeInterposed says how surely a replacement does harm. Why is empty if nothing shows a difference.
func judgeInterposed(s *run.Subject, i *images.Interposed) compare.Verdict {
	v := compareInterposed(s, i)
	if v.Certainty > compare.Possible {
		return v
	}
	if client := i.HalvedClient(s.Program); client != nil {
		return compare.Differs(compare.Likely, fmt.Sprintf("is wanted by %s in the version %s of %s, from which it "+
			"gets other names; so it works with half of each", client.Name, i.Loser.Version, i.Loser.Image.Name))
	}
	return v
}

func compareInterposed(s *run.Subject, i *images.Interposed) compare.Verdict {
	loser, winner := i.Loser, i.Winner
	proven := func(format string, a, b any) compare.Verdict {
		return compare.Differs(compare.Proven, fmt.Sprintf(format, a, loser.Image.Name, b, winner.Image.Name))
	}
	unproven := compare.Differs(compare.Possible, "")
	switch {
	case i.DiffersInKind():
		return proven("is a %s in %s, and a %s in %s", loser.Kind, winner.Kind)
	case i.DiffersInSize():
		v := proven("has %d bytes in %s, and %d in %s", loser.Size, winner.Size)
		if winner.Copied && !i.Overruns() {
			return v.Lowered(compare.Likely, excuse.OwnCopy)
		}
		return v
	}
	scope := native.Of(s)
	ours, theirs := scope.Copy(copyIn(loser)), scope.Copy(copyIn(winner))
	inCode := compare.Worst(unproven, odr.CodeDifference(scope, ours, theirs))
	if inCode.Excuse == excuse.SameInterface && (i.ByClient() || loser.Image.System) {
		inCode = inCode.Lowered(compare.Possible, excuse.StandIn)
	}
	if loser.Image.System || winner.Image.System { // their debug information is not read
		return inCode
	}
	if difference := odr.SignatureDifference(scope, loser.Name, ours.Unit, theirs.Unit); difference != "" {
		return compare.Differs(compare.Proven, "is "+difference)
	}
	if conflict := odr.PassedConflicts(scope, ours.Unit, theirs.Unit)[loser.Name]; conflict != nil {
		return compare.Differs(compare.Proven, fmt.Sprintf("works on %s, which %s and %s lay out differently",
			conflict.Variants[0].Text, loser.Image.Name, winner.Image.Name))
	}
	if inCode.Certainty == compare.Proven || !odr.WrittenApart(scope, ours, theirs) {
		return inCode
	}
	own, other := *placeOf(&run.Pass{Subject: s}, copyIn(loser)), *placeOf(&run.Pass{Subject: s}, copyIn(winner))
	v := proven("is written at %s for %s, and at %s for %s", finding.Position(own), finding.Position(other))
	switch {
	case i.ByClient() && filepath.Base(own.File) != filepath.Base(other.File):
		// A test double stands in for a library's function towards its clients. Another version of its file does not.
		return v.Lowered(compare.Possible, excuse.StandIn)
	case !isNamesake(s.Program, i):
		return v.Lowered(compare.Likely, excuse.SameInterface)
	}
	return v
}

// isNamesake reports whether the winner is a library that has the definition for its own use, and knows nothing of
// the loser. An executable, or a library that builds on the loser or never uses the name, may mean to replace it.
func isNamesake(program *link.Program, i *images.Interposed) bool {
	winner := i.Winner.Image
	own, _ := program.Resolve(winner, i.Winner.Name)
	return winner != program.Executable && own.Import != nil && !slices.Contains(winner.Libraries, i.Loser.Image)
}

func copyIn(d link.Definition) link.Copy { return link.Copy{File: d.Image.File, Symbol: &d.Symbol} }

func reportInterposed(p *run.Pass, e embedding, byName map[string]interposition) {
	first := byName[e.Duplicates[0].Symbol]
	for i := range e.Duplicates[0].Places {
		if at := &e.Duplicates[0].Places[i]; !at.Image.System {
			at.Location = placeOf(p, link.Copy{File: at.Image.File, Symbol: at.Symbol})
		}
	}
	winner, losers, them := first.Winner.Image.Name, imageNames(e.Images[1:]), e.Verb("it", "them")
	text := finding.Text{
		Headline: fmt.Sprintf("%s in %s %s replaced by %s in %s",
			e.which(), losers, e.Verb("is", "are"), e.Verb("that", "those"), winner),
		Evidence: []string{e.Names()}, Cause: e.cause(),
	}
	for _, d := range e.Duplicates[:min(len(e.Duplicates), maxListed)] {
		if proof := byName[d.Symbol].Why; proof != "" {
			text.Evidence = append(text.Evidence, d.Name+" "+proof)
		}
	}
	if b := first.Binding; b.To.Image != b.From {
		text.Evidence = append(text.Evidence, fmt.Sprintf("the loader binds the uses in %s to %s, because %s",
			b.From.Name, b.To.Image.Name, b.Why))
	}
	if first.Why == "" {
		text.Evidence = append(text.Evidence, "nothing shows that the definitions differ")
	}
	switch {
	case first.Winner.Copied:
		text.Cause = []string{"cause: " + winner +
			" has room for the variable as it was in the library that it was linked against"}
		text.Fixes = []string{"link " + winner + " again, against this " + losers}
	case first.Loser.Kind == object.Function || first.Why != "" || !e.archived:
		text.Fixes = []string{
			"in the image that does not mean to share " + them + ", " + hideFix(p, them),
			"or give " + e.Verb("one of the two", "one image's names") +
				" a prefix; if they are one library, link one version of it, once",
		}
	default:
		text.Fixes = e.Fixes()
	}
	if first.Excuse == excuse.SameInterface {
		text.Fixes = append(text.Fixes, "or, if the replacement is meant, mark the definition in "+losers+" as weak")
	}
	e.ReportVerdict(p, first.Verdict, text)
}
