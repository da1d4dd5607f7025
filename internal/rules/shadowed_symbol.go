package rules

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kballard/go-shellquote"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/odr"
	"linkonce/internal/cxx/shadow"
	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/link/order"
	"linkonce/internal/object"
	"linkonce/internal/plain"
	"linkonce/internal/run"
	"linkonce/internal/symname"
)

var shadowedSymbol = &run.Rule{
	Rule: finding.Rule{
		ID: "shadowed-symbol", Level: finding.Error,
		Summary: "An archive's own definitions were passed over for different ones.",
		What: "Other files had the names already, so the linker left those members out, as when two SDKs each " +
			"embed a version of a library or Swift module.",
		Why: "The rest of the archive runs against code that it was not built for. A test double or a hook is a " +
			"note.",
		Fix: "Link one version. To keep both, rename one, or prelink it with `ld -r` and leave only its " +
			"interface external.",
	},
	Check:        checkShadowed,
	CheckProgram: checkShadowed,
	Explains:     damagesOrMisleads,
}

// shadowing is what one link's archives lose.
type shadowing struct {
	shadow.Result
	made *link.Inputs
}

var shadowings = &run.Analysis[[]shadowing]{
	Name: "archives", For: run.LinksAndPrograms,
	Compute: func(s *run.Subject) []shadowing {
		if s.Program != nil {
			return shadowedByLibraries(s)
		} else if len(s.Link.Shadowed) == 0 {
			return nil
		}
		return []shadowing{{shadow.Find(s.Pool, withoutModules(s.Link.Inputs), native.Of(s)), s.Link.Inputs}}
	},
}

// shadowedByLibraries looks for members that lost to a dynamic library, which came before their archive.
func shadowedByLibraries(s *run.Subject) (all []shadowing) {
	for _, image := range s.Program.Images {
		if image.Followed {
			continue
		}
		made := withoutModules(image.Inputs())
		var imported []link.Copy
		for _, lost := range made.Shadowed {
			b, _ := s.Program.Resolve(image, lost.Symbol.Name)
			if to := s.Program.Source(b.To); to.Image != nil && to.Image != image && to.Defined() {
				imported = append(imported, copyIn(to))
			}
		}
		if len(imported) > 0 {
			all = append(all, shadowing{shadow.FindImported(s.Pool, made, native.Of(s), imported), made})
		}
	}
	return all
}

func checkShadowed(p *run.Pass) {
	findDoubledModules(p)
	for _, each := range shadowings.Of(p.Subject) {
		p.Failed(each.Errs...)
		for _, c := range each.Cases {
			reportShadowed(p, each.made, c)
		}
	}
}

func reportShadowed(p *run.Pass, l *link.Inputs, c *shadow.Case) {
	first := c.Names[0]
	symbol := first.Lost.Symbol.Name
	f := finding.Finding{Level: finding.Note, Symbol: symbol, Name: symname.Readable(symbol)}
	var names []string
	var lost, users []*object.File
	for _, name := range c.Names {
		names = append(names, symname.Readable(name.Lost.Symbol.Name))
		f.Names = append(f.Names, name.Lost.Symbol.Name)
		lost = append(lost, name.Lost.File)
		users = append(users, name.Users...)
	}
	for _, each := range []link.Copy{first.Lost, first.Kept} {
		entry := nativeCopy(p, each.File, placeOf(p, each))
		entry.Kept = each == first.Kept && l.Binary != nil
		f.Copies = append(f.Copies, entry)
		if entry.Location != nil {
			addPlace(&f, *entry.Location, "the definition in "+each.File.Name)
		}
	}
	// Loose objects come and go, so among them the first name stands for the cause.
	rival, identity := first.Kept.File.Name, symbol
	if c.Rival != nil {
		rival, identity = c.Rival.Name, filepath.Base(c.Rival.Name)
	} else {
		f.Scope = filepath.Base(c.Archive.Name)
	}
	text := finding.Text{
		Headline: fmt.Sprintf("%s replaces %s of %s", rival, namesOrCount(names), c.Archive.Name),
		Evidence: []string{
			fmt.Sprintf("not loaded: %s, with %s", fileNames(lost), abridged(names)),
			contrastLine(p, c.Plainest()), c.Why,
		},
		Cause: []string{whyShadowed(l, c)},
	}
	if len(users) > 0 {
		text.Evidence = append(text.Evidence, "bound to the other definitions: "+fileNames(users))
	}
	if len(c.Halves) > 0 {
		text.Evidence = append(text.Evidence, "loaded from the same library nevertheless: "+fileNames(c.Halves))
	}
	switch {
	case c.Certainty == compare.Proven:
		f.Level = finding.Error
		text.Headline = "two versions are mixed: " + text.Headline
		text.Fixes = shadowedFixes(l, c)
		text.Caveat = "another link order only changes which side gets the wrong code"
	case c.Excuse == excuse.MaybeOneVersion:
		text.Cause = append(text.Cause, c.Excuse.Reason)
		text.Fixes = shadowedFixes(l, c)
	default:
		text.Cause = append(text.Cause, "this looks meant, because "+c.Excuse.Reason)
	}
	if c.Certainty == compare.Proven {
		f.Cause = shadowedCause(p, c)
	}
	p.Report(f, filepath.Base(c.Archive.Name)+"\x00"+identity, text)
}

// shadowedCause ties two versions of a library to the findings about their headers. The finding speaks for them all.
func shadowedCause(p *run.Pass, c *shadow.Case) finding.Cause {
	scope, name := native.Of(p.Subject), c.Plainest()
	cause, _ := causeOf(p, ownerOf(name.Lost.Symbol.Name),
		odr.SiteOf(scope.Copy(name.Lost)), odr.SiteOf(scope.Copy(name.Kept)), odr.Setting{})
	if cause.Kind != finding.Versions {
		return finding.Cause{Kind: finding.Versions, Key: "library " + filepath.Base(c.Archive.Name)}
	}
	return cause
}

func namesOrCount(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return plain.Count(len(names), "definition")
}

// fileNames lists files, each once.
func fileNames(files []*object.File) string {
	var names []string
	for _, file := range files {
		names = append(names, file.Name)
	}
	slices.Sort(names)
	return abridged(slices.Compact(names))
}

func contrastLine(p *run.Pass, name shadow.Name) string {
	readable := symname.Readable(name.Kept.Symbol.Name)
	kept, lost := name.Ours, name.Theirs
	if a, b := placeOf(p, name.Kept), placeOf(p, name.Lost); kept == "" && a != nil && b != nil {
		kept, lost = "defined at "+finding.Position(*a), "defined at "+finding.Position(*b)
	}
	if kept == lost {
		return fmt.Sprintf("the link has %s from %s, with other code", readable, name.Kept.File.Name)
	}
	return fmt.Sprintf("the link has %s from %s, %s; the one left out is %s", readable, name.Kept.File.Name, kept, lost)
}

func whyShadowed(l *link.Inputs, c *shadow.Case) string {
	switch {
	case c.Rival == nil:
		return "cause: a linker loads no member for a name that an object defines"
	case c.Names[0].Kept.File.Linked() || order.SearchesOnce(l):
		return "cause: the name was already defined when the linker came to this member"
	}
	return "cause: the linker takes each name from the first member that has it, whichever archive asks"
}

func shadowedFixes(l *link.Inputs, c *shadow.Case) []string {
	archive := shellquote.Join(c.Archive.Name)
	prelink := "ld -r -arch " + string(l.Arch) + " -all_load " + archive +
		" -exported_symbols_list API -o private.o"
	if l.Format.Traits().Groups {
		prelink = "ld -r --force-group-allocation --whole-archive " + archive +
			" -o private.o && objcopy --keep-global-symbols=API private.o"
	}
	return []string{
		"link one version of the library, and build both sides against it",
		"or keep both: list in a file API the names that other code needs from " + c.Archive.Name +
			", and link private.o in its place after: " + prelink,
		"or give one side's names a prefix",
	}
}
