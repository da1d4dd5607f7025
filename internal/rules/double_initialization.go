package rules

import (
	"fmt"
	"slices"

	"linkonce/internal/cxx/images"
	"linkonce/internal/cxxname"
	"linkonce/internal/finding"
	"linkonce/internal/run"
	"linkonce/internal/symname"
)

var doubleInitialization = &run.Rule{
	Rule: finding.Rule{
		ID: "double-initialization", Level: finding.Error,
		Summary: "Several images construct or destroy one variable.",
		What: "The loader binds them to one definition, but each runs its own constructor or destructor. Usually " +
			"a static library is linked into each.",
		Why: "The second construction wipes the value, and the second destruction frees memory twice at exit.",
		Fix: "Link the library once, as a shared library. If each image should have its own variable, hide it " +
			"or rename it.",
	},
	Requires:     []run.Need{initializedTwice},
	Supersedes:   []*run.Rule{interposedSymbol, duplicateState},
	CheckProgram: checkDoubleInitialization,
	Explains:     damagesMemory,
}

var initializedTwice = searchOf("initializers", images.InitializedTwice)

func checkDoubleInitialization(p *run.Pass) {
	var duplicates []duplicate
	byName := map[string]*images.Twice{}
	for _, twice := range foundBy(p, initializedTwice) {
		byName[twice.Name] = twice
		d := duplicate{Symbol: twice.Name, Name: symname.Readable(twice.Name), Noun: "variable"}
		for _, actor := range twice.Actors {
			d.Places = append(d.Places, place{
				Image: actor.Image, Symbol: &actor.Symbol, Location: declaredAt(p, actor.Image, &actor.Symbol),
				Kept: actor.Definition == twice.Binding.To,
			})
		}
		duplicates = append(duplicates, d)
	}
	groups := groupDuplicates(duplicates)
	whole := withState(p, slices.Clone(groups))
	for i, e := range groups {
		var apart string
		if own := (embedding{Duplicates: whole[i].Duplicates[len(e.Duplicates):]}); len(own.Duplicates) > 0 {
			apart = "besides, " + own.which() + own.Verb(" exists", " exist") + " once in each"
		}
		first := byName[e.Duplicates[0].Symbol]
		b := first.Binding
		text := finding.Text{
			Headline: fmt.Sprintf("%s %s %s by each of %s",
				e.What(), e.Verb("is", "are"), deeds(first), imageNames(e.Images)),
			Evidence: []string{e.Names(), fmt.Sprintf("there is one %s: the loader binds %s to that in %s, because %s",
				e.Duplicates[0].Name, b.From.Name, b.To.Image.Name, b.Why), apart},
			Cause: e.cause(),
			Fixes: append(e.Fixes(), "or, if each image is meant to have its own, "+hideFix(p, e.Verb("it", "them"))),
		}
		if len(first.OwnGuards) > 0 {
			text.Cause = []string{"cause: the variable is exported, but the guard that lets only the first image " +
				"construct it is not: each of " + imageNames(first.OwnGuards) + " has its own"}
			text.Fixes = guardFixes(e.Verb("it", "each"))
		}
		e.Report(p, finding.Error, text)
	}
}

// guardFixes gives a variable and its guard one visibility. GCC's -fvisibility=hidden can reach the guard alone.
func guardFixes(what string) []string {
	return []string{
		`export both: mark ` + what + ` __attribute__((visibility("default"))), and keep its guard, ` +
			"whose symbol starts with " + cxxname.OfType(cxxname.Guard, "") + ", in any list of exported symbols",
		`or, if each image is meant to have its own, mark ` + what + ` __attribute__((visibility("hidden")))`,
	}
}

func deeds(twice *images.Twice) string {
	var constructs, destroys bool
	for _, actor := range twice.Actors {
		constructs = constructs || actor.Constructs
		destroys = destroys || actor.Destroys
	}
	switch {
	case constructs && destroys:
		return "constructed and destroyed"
	case constructs:
		return "constructed"
	}
	return "destroyed"
}

// hideFix says how an image keeps a definition to itself.
func hideFix(p *run.Pass, what string) string {
	fix := "hide " + what + ": compile with -fvisibility=hidden, or link with "
	if p.Program.Format.Traits().TwoLevelNames {
		return fix + "-Wl,-hidden-lNAME for a static library, and without -flat_namespace"
	}
	return fix + "-Wl,--exclude-libs,ALL for a static library"
}
