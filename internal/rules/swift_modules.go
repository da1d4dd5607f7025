package rules

import (
	"fmt"
	"path/filepath"
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/run"
	"linkonce/internal/swift/mangling"
	"linkonce/internal/swift/versions"
)

// doubling is the Swift modules that one link's archives lose to other versions.
type doubling struct {
	found []*versions.Twice
	err   error
}

var doubledModules = &run.Analysis[[]doubling]{
	Name: "Swift's modules", For: run.LinksAndPrograms,
	Compute: func(s *run.Subject) (all []doubling) {
		if s.Program == nil {
			var definitions map[string]link.Copy
			found, err := versions.Doubled(s.Link.Inputs, func(name string) link.Copy {
				if definitions == nil {
					definitions = definitionsAmong(s.Link.Objects)
				}
				return definitions[name]
			})
			return []doubling{{found, err}}
		}
		for _, image := range s.Program.Images {
			if image.Followed {
				continue
			}
			found, err := versions.Doubled(image.Inputs(), func(name string) link.Copy {
				for _, d := range s.Program.Definitions(name) {
					if d.Image != image && d.Defined() && len(s.Program.Definitions(name)) == 1 {
						return copyIn(d)
					}
				}
				return link.Copy{}
			})
			all = append(all, doubling{found, err})
		}
		return all
	},
}

// withoutModules leaves to doubledModules what is for it to judge.
func withoutModules(l *link.Inputs) *link.Inputs {
	rest := *l
	rest.Shadowed = slices.DeleteFunc(slices.Clone(l.Shadowed), versions.IsOfModule)
	return &rest
}

// definitionsAmong returns the strong definitions of Swift's names.
func definitionsAmong(objects []*object.File) map[string]link.Copy {
	definitions := map[string]link.Copy{}
	for _, file := range objects {
		for i := range file.Symbols {
			if s := &file.Symbols[i]; s.Binding == object.Global && s.Defined() && mangling.Is(s.Name) {
				definitions[s.Name] = link.Copy{File: file, Symbol: s}
			}
		}
	}
	return definitions
}

func findDoubledModules(p *run.Pass) {
	for _, each := range doubledModules.Of(p.Subject) {
		p.Failed(each.err)
		for _, t := range each.found {
			if t.IsDifferent() {
				reportDoubled(p, t)
			}
		}
	}
}

func reportDoubled(p *run.Pass, t *versions.Twice) {
	first := t.Differences[0]
	symbol, winner, users := first.Lost.Symbol.Name, first.Kept.File.Name, fileNames(t.Users)
	f := finding.Finding{Level: levelOf(t.Certainty), Symbol: symbol, Name: mangling.Readable(symbol)}
	f.Cause = moduleCause(t.Module)
	f.Copies = []finding.ReportedCopy{swiftCopy(p, first.Lost.File), swiftCopy(p, first.Kept.File)}
	f.Copies[1].Kept = p.Program != nil || p.Link.Binary != nil
	text := finding.Text{
		Headline: fmt.Sprintf("two versions of the Swift module %s are mixed: %s replaces the one in %s",
			t.Module, winner, t.Archive.Name),
		Cause: []string{"cause: a linker loads no member for names that it has, and they say nothing of a layout"},
		Fixes: []string{
			"link one version of " + t.Module + ", and rebuild " + users + " against it",
			"or keep both: build one side's copy under another name, with -module-alias",
		},
		Caveat: "another link order only changes which side gets the wrong layout",
	}
	for i, d := range t.Differences {
		f.Names = append(f.Names, d.Lost.Symbol.Name)
		if _, name := mangling.Subject(d.Lost.Symbol.Name); i < maxListed {
			text.Evidence = append(text.Evidence,
				fmt.Sprintf("%s in %s has %s", name, d.Kept.File.Name, d.Ours),
				fmt.Sprintf("%s in %s, which was not loaded, has %s", name, d.Lost.File.Name, d.Theirs))
		}
	}
	text.Evidence = append(text.Evidence, "bound to the version in "+winner+": "+users)
	if t.Certainty == compare.Possible {
		text.Cause = append(text.Cause, "this may do no harm, because "+t.Excuse.Reason)
	}
	p.Report(f, filepath.Base(t.Archive.Name)+"\x00module\x00"+t.Module, text)
}
