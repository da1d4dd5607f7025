package rules

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kballard/go-shellquote"

	"linkonce/internal/cxx/shadow"
	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/run"
	"linkonce/internal/symname"
)

var ignoredOverride = &run.Rule{
	Rule: finding.Rule{
		ID: "ignored-override", Level: finding.Warning,
		Summary: "A weak default is used, although a linked archive has a strong definition.",
		What:    "A linker loads no member for a name that has a weak definition.",
		Why:     "The override never runs, as when an interrupt handler is alone in its file.",
		Fix: "Link its object directly, link the whole archive, or move the override to a file that is needed " +
			"anyway.",
	},
	Check: func(p *run.Pass) {
		for _, each := range shadowings.Of(p.Subject) {
			for _, o := range each.Overrides {
				reportOverride(p, o)
			}
		}
	},
	Explains: runsOtherCode,
}

func reportOverride(p *run.Pass, o *shadow.Override) {
	slices.SortFunc(o.Names, func(a, b shadow.Name) int { return cmp.Compare(a.Lost.Symbol.Name, b.Lost.Symbol.Name) })
	first := o.Names[0]
	archive := filepath.Base(o.Archive.Name)
	f := finding.Finding{Symbol: first.Lost.Symbol.Name, Name: symname.Readable(first.Lost.Symbol.Name), Scope: archive}
	var names []string
	var defaults []*object.File
	for _, name := range o.Names {
		f.Names = append(f.Names, name.Lost.Symbol.Name)
		names, defaults = append(names, symname.Readable(name.Lost.Symbol.Name)), append(defaults, name.Kept.File)
	}
	for _, each := range []link.Copy{first.Lost, first.Kept} {
		entry := nativeCopy(p, each.File, placeOf(p, each))
		entry.Kept = each == first.Kept && p.Link.Binary != nil
		if f.Copies = append(f.Copies, entry); entry.Location != nil {
			addPlace(&f, *entry.Location, "the definition in "+each.File.Name)
		}
	}
	whole := "-Wl,-force_load," + shellquote.Join(o.Archive.Name)
	if p.Link.Format.Traits().Groups {
		whole = "-Wl,--whole-archive " + shellquote.Join(o.Archive.Name) + " -Wl,--no-whole-archive"
	}
	p.Report(f, archive+"\x00"+f.Symbol, finding.Text{
		Headline: fmt.Sprintf("%s overrides %s, but is never loaded", o.Member.Name, namesOrCount(names)),
		Evidence: []string{fmt.Sprintf("the link keeps the weak %s from %s", abridged(names), fileNames(defaults))},
		Cause:    []string{"cause: a linker loads no member for a name that has a definition, even a weak one"},
		Fixes: []string{
			"link that object directly; in CMake, make it an OBJECT library",
			"or load all of its archive, with " + whole,
		},
	})
}
