package rules

import (
	"path/filepath"

	"linkonce/internal/cxx/images"
	"linkonce/internal/finding"
	"linkonce/internal/plain"
	"linkonce/internal/run"
	"linkonce/internal/symname"
)

// This file is duplicate-state within one link.

var singletons = &run.Analysis[images.Result[*images.Singleton]]{
	Name: "state between objects", For: run.Links,
	Compute: func(s *run.Subject) images.Result[*images.Singleton] { return images.SingletonsPerFile(s.Link.Inputs) },
}

func checkSingletons(p *run.Pass) {
	for _, s := range foundBy(p, singletons) {
		f := finding.Finding{Level: levelOf(s.Certainty), Symbol: s.Name, Name: symname.Readable(s.Name)}
		identity := "objects\x00" + s.Name
		if d := s.Declared; d != nil && d.Source != nil {
			f.Location = p.Locate(s.Copies[0].File, d.Source.Path, d.Line)
			identity += "\x00" + filepath.Base(d.Source.Path)
		}
		var objects []string
		for _, c := range s.Copies {
			objects = append(objects, c.File.Name)
			f.Copies = append(f.Copies, finding.ReportedCopy{Object: c.File.Name, Size: c.Symbol.Size})
		}
		text := finding.Text{
			Headline: "the variable " + f.Name + " exists once in each of " + plain.Count(len(objects), "object"),
			Evidence: []string{"each of these has its own, and does not see what the others store: " +
				abridged(objects)},
			Cause: []string{"cause: the function that holds it is static or in an unnamed namespace, in a header"},
			Fixes: []string{
				"in C++, make that function inline and external: drop static, or take it out of the unnamed namespace",
				"or define it in one source file, and only declare it in the header",
			},
		}
		if s.ByType {
			text.Cause = []string{"cause: its type has no linkage, as in an unnamed namespace, so GCC makes it private"}
			text.Fixes[0] = "move its type into a named namespace"
		}
		if s.Excuse != nil {
			text.Cause = append(text.Cause, "this may be harmless, because "+s.Excuse.Reason)
		}
		p.Report(f, identity, text)
	}
}
