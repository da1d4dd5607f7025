package rules

import (
	"strings"

	"linkonce/internal/cxx/images"
	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/run"
	"linkonce/internal/symname"
)

var duplicateTypeinfo = &run.Rule{
	Rule: finding.Rule{
		ID: "duplicate-typeinfo", Level: finding.Warning,
		Summary: "A class has a different typeinfo in each of several images.",
		What:    "An image throws, catches or casts the class, and libc++ compares typeinfo by address.",
		Why:     "A handler in one image does not catch what another throws, and dynamic_cast and any_cast fail.",
		Fix: "Give the class default visibility everywhere, or define its first virtual function in one library " +
			"and export it.",
	},
	Requires:     []run.Need{splitTypes},
	CheckProgram: checkDuplicateTypeinfo,
	Explains:     runsOtherCode,
}

var splitTypes = searchOf("typeinfo", images.SplitTypes)

func checkDuplicateTypeinfo(p *run.Pass) {
	var duplicates []duplicate
	byName := map[string]*images.SplitType{}
	for _, split := range foundBy(p, splitTypes) {
		byName[split.Name] = split
		name := strings.TrimPrefix(symname.Readable(split.Name), "typeinfo for ")
		d := duplicate{Symbol: split.Name, Name: name, Noun: "class"}
		for _, each := range split.Copies {
			d.Places = append(d.Places, place{Image: each.Image, Symbol: each.Symbol})
		}
		duplicates = append(duplicates, d)
	}
	for _, e := range groupDuplicates(duplicates) {
		var testers, hiders []*link.Image
		for _, each := range byName[e.Duplicates[0].Symbol].Copies {
			if each.Tested {
				testers = append(testers, each.Image)
			}
			if !each.Exported {
				hiders = append(hiders, each.Image)
			}
		}
		name := e.Duplicates[0].Name
		why := "the typeinfo of " + name + " is exported, but each image is bound to its own"
		if len(hiders) > 0 {
			why = "the typeinfo of " + name + " is not exported from " + imageNames(hiders)
		}
		fixes := []string{exportFix(p, e.Verb("the class", "each class"))}
		if len(hiders) == 0 {
			fixes = e.Fixes()
		} else if e.archived {
			fixes = append(e.Fixes(), "or "+fixes[0])
		}
		e.Report(p, finding.Warning, finding.Text{
			Headline: e.What() + e.Verb(" has", " have") + " a different typeinfo in each of " + imageNames(e.Images),
			Evidence: []string{
				e.Names(), why, name + " is thrown, caught or cast in " + imageNames(testers),
				"libc++ compares typeinfo by address, so a catch or a cast fails for an object from another image",
			},
			Cause: e.cause(), Fixes: fixes,
		})
	}
}
