package rules

import (
	"fmt"
	"slices"

	"linkonce/internal/cxx/odr"
	"linkonce/internal/finding"
	"linkonce/internal/run"
	"linkonce/internal/symname"
)

var codeConflicts = conflicts("prebuilt code", odr.AgainstCode)

// reportAgainstCode reports the classes whose virtual functions, or else whose members, a prebuilt library has
// elsewhere. known has those that the rule has reported already.
func reportAgainstCode(p *run.Pass, inVirtuals bool, known func(class string) bool) {
	for _, c := range found(p, codeConflicts) {
		if c.InVirtuals != inVirtuals || known(c.Identity()) ||
			slices.ContainsFunc(typeConflicts.Of(p.Subject).Found, c.FollowsFrom) {
			continue
		}
		users, library := namesOf(c.Users), c.In.Name
		client, owner := users, library
		if c.In.Debug().HasTypes && !inVirtuals { // the code is a client's inline function
			client, owner = library, users
		}
		f := finding.Finding{Level: levelOf(c.Certainty), Symbol: c.In.Symbol.Name, Name: c.Layout.Text}
		f.Type = f.Name
		var at *finding.Location
		if c.Layout.Source != nil {
			if at = p.Locate(c.Users[0].File, c.Layout.Source.Path, c.Layout.Line); at != nil {
				addPlace(&f, *at, "the definition in "+c.Users[0].Name)
			}
		}
		for _, user := range c.Users {
			entry := unitCopy(p, user, at)
			entry.Size = c.Layout.Size
			f.Copies = append(f.Copies, entry)
		}
		f.Copies = append(f.Copies, unitCopy(p, c.In.Unit, nil))
		text := finding.Text{
			Headline: fmt.Sprintf("the code in %s does not fit the layout of %s in %s", library, f.Name, users),
			Evidence: slices.Clone(c.Evidence[:min(len(c.Evidence), maxListed)]),
			Cause:    likelyCause(client + " was compiled with another definition of " + f.Name + " than " + owner),
			Fixes:    []string{"build " + client + " with the header and the macros that " + owner + " was built with"},
		}
		if inVirtuals {
			text.Headline = fmt.Sprintf("%s and %s number the virtual functions of %s differently",
				users, library, f.Name)
			text.Evidence = append(text.Evidence, "that is in the "+symname.Readable(c.In.Symbol.Name)+", in "+library)
		}
		if f.Cause = interfaceCause(c.Users[0].Name, library); client == library {
			f.Cause = interfaceCause(library, c.Users[0].Name)
		}
		p.Report(f, c.Identity(), text)
	}
}
