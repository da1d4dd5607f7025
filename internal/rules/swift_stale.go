package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"linkonce/internal/cxx/excuse"
	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/run"
	"linkonce/internal/swift/mangling"
	"linkonce/internal/swift/nominal"
	"linkonce/internal/swift/sites"
	"linkonce/internal/swift/versions"
)

var staleClients = &run.Analysis[versions.Result]{
	Name: "Swift's layouts", For: run.LinksAndPrograms,
	Compute: func(s *run.Subject) versions.Result {
		if s.Program != nil {
			return versions.Stale(s.Pool, partsOfProgram(s.Program))
		}
		return versions.Stale(s.Pool, partsOfLink(s.Link))
	},
}

func partsOfLink(l *link.Link) (parts []versions.Part) {
	if binary := l.Binary; len(l.Objects) == 0 && binary != nil && binary.Linked() && nominal.Has(binary) {
		return []versions.Part{{File: binary, Clients: []*object.File{binary}, Debug: l.Debug}}
	}
	if len(l.Objects) < 2 || !slices.ContainsFunc(l.Objects, nominal.Has) {
		return nil
	}
	for i, file := range l.Objects {
		parts = append(parts, versions.Part{File: file, Clients: l.Objects[i : i+1]})
	}
	return parts
}

func partsOfProgram(program *link.Program) (parts []versions.Part) {
	images := slices.DeleteFunc(program.Own(), func(image *link.Image) bool { return !versions.HasSwift(image.File) })
	if len(images) < 2 {
		return nil
	}
	for _, image := range images {
		part := versions.Part{File: image.WithSymbols()}
		if !image.Followed {
			part.Clients = image.Inputs().Objects
		}
		if len(part.Clients) == 0 {
			part.Clients, part.Debug = []*object.File{part.File}, image.Debug()
		}
		parts = append(parts, part)
	}
	return parts
}

// findStaleClients gives one finding for each module, since one rebuild mends all its types.
func findStaleClients(p *run.Pass) {
	result := staleClients.Of(p.Subject)
	p.Failed(result.Errs...)
	p.BlindTo("copies of a helper for a Swift type differ in code that is not followed; "+
		"a build with one compiler and one level of optimization compares them", result.Unknown...)
	byModule := map[string][]versions.Mismatch{}
	for _, m := range result.Found {
		byModule[m.Module] = append(byModule[m.Module], m)
	}
	for _, module := range slices.Sorted(maps.Keys(byModule)) {
		reportStale(p, module, settled(byModule[module]))
	}
}

// settled orders a module's mismatches, the plainest first. Where either side of one may be stale, a file that is
// shown to be stale by another type settles it; else the side with fewer files comes first.
func settled(all []versions.Mismatch) []versions.Mismatch {
	stale := map[string]bool{}
	for _, m := range all {
		stale[claimant(m.Stale)] = stale[claimant(m.Stale)] || m.Decided
	}
	all = slices.DeleteFunc(all, func(m versions.Mismatch) bool {
		return !m.Decided && stale[claimant(m.Other)] && !stale[claimant(m.Stale)]
	})
	undecided := map[bool]int{false: 1}
	slices.SortStableFunc(all, func(a, b versions.Mismatch) int {
		return cmp.Or(undecided[a.Decided]-undecided[b.Decided], cmp.Compare(b.Certainty, a.Certainty),
			cmp.Compare(a.Type, b.Type), cmp.Compare(a.Stale.Trace, b.Stale.Trace), cmp.Compare(a.Alike, b.Alike),
			cmp.Compare(claimant(a.Stale), claimant(b.Stale)), cmp.Compare(a.Does[0], b.Does[0]))
	})
	return all
}

func claimant(c versions.Claim) string {
	if c.Unit != "" {
		return c.Unit + " in " + c.File.Name
	}
	return c.File.Name
}

func reportStale(p *run.Pass, module string, all []versions.Mismatch) {
	first := all[0]
	name := mangling.TypeName(first.Type)
	f := finding.Finding{Level: finding.Note, Symbol: first.Type + "N", Name: name, Type: name}
	f.Cause = moduleCause(module)
	var stale, evidence []string
	var places []sourcePlace
	listed := map[*object.File]bool{}
	for _, m := range all {
		if level := levelOf(m.Certainty); level.AtLeast(f.Level) {
			f.Level = level
		}
		if !slices.Contains(f.Names, m.Type) {
			if f.Names = append(f.Names, m.Type); len(f.Names) <= maxListed {
				evidence = append(evidence, fmt.Sprintf("%s has %s %s, and %s %s", mangling.TypeName(m.Type),
					m.Does[0], whereClaimed(m.Stale), m.Does[1], whereClaimed(m.Other)))
			}
		}
		if !slices.Contains(stale, claimant(m.Stale)) {
			stale = append(stale, claimant(m.Stale))
		}
		if file := m.Stale.File; !listed[file] && file.Kind == object.Relocatable {
			source, _ := sites.Object(file) // builtCopy reports the damage
			found := locateSites(p, file, source.OfType(m.Type))
			places = append(places, found[:min(len(found), 1)]...)
		}
		for _, file := range []*object.File{m.Stale.File, m.Other.File} {
			if !listed[file] {
				listed[file] = true
				f.Copies = append(f.Copies, swiftCopy(p, file))
			}
		}
	}
	if more := len(f.Names) - maxListed; more > 0 {
		evidence = append(evidence, fmt.Sprintf("and %d more of its types differ", more))
	}
	addSourcePlaces(&f, places)
	text := staleText(first, module, stale)
	text.Evidence = evidence
	p.Report(f, "module\x00"+module, text)
}

// moduleCause is shared by a module's stale clients and its versions in archives: one version for all mends both.
func moduleCause(module string) finding.Cause {
	return finding.Cause{Kind: finding.Versions, Key: "module " + module}
}

func staleText(first versions.Mismatch, module string, stale []string) finding.Text {
	files, name := abridged(stale), mangling.TypeName(first.Type)
	text := finding.Text{
		Headline: fmt.Sprintf("%s has two layouts: %s was compiled against another version of %s", name, files, module),
		Cause: []string{"cause: without library evolution, a module's clients have its layouts in their own code, " +
			"and no name changes when those do"},
		Fixes: []string{
			fmt.Sprintf("rebuild %s against the %s that is in %s", files, module, first.Other.File.Name),
			"or, if that is the one that is out of date, link the version of " + module +
				" that the client was built for",
		},
		Caveat: "another link order only changes which code gets the wrong layout",
	}
	switch {
	case !first.Decided:
		text.Headline = fmt.Sprintf("%s has two layouts: %s were compiled against different versions of %s",
			name, files, module)
		text.Fixes = []string{"rebuild " + files + ", of which at least one is stale"}
	case first.Stale.File == first.Other.File && first.Stale.Unit == "":
		text.Headline = fmt.Sprintf("%s has two layouts: some of %s was compiled against another version of %s",
			name, first.Stale.File.Name, module)
		text.Fixes = []string{"rebuild the clients of " + module + "; scan the objects too to see which is stale"}
	}
	return text
}

func whereClaimed(c versions.Claim) string {
	switch c.Trace {
	case versions.InHelper:
		return fmt.Sprintf("in %s (%s)", claimant(c), mangling.Readable(c.Symbol.Name))
	case versions.InHolder:
		return fmt.Sprintf("in %s (as a field of %s)", claimant(c), cmp.Or(c.Holder, "a private type"))
	case versions.InDebugInformation:
		return "in " + claimant(c) + " (debug information)"
	}
	return "in " + claimant(c) + " (its metadata)"
}

// swiftCopy starts a copy for an object or an image.
func swiftCopy(p *run.Pass, file *object.File) finding.ReportedCopy {
	entry := finding.ReportedCopy{Object: file.Name}
	if file.Kind == object.Relocatable {
		entry = builtCopy(p, file)
	} else if p.Program != nil {
		entry.Image = file.Name
	}
	return entry
}

// excusedInSwift is Excused for Swift's modules.
func excusedInSwift(s *run.Subject) []excuse.Applied {
	all := slices.Clone(staleClients.Of(s).Excused)
	for _, each := range doubledModules.Of(s) {
		for _, t := range each.found {
			if t.Excuse != nil {
				all = append(all, excuse.Applied{Name: t.Differences[0].Lost.Symbol.Name, Excuse: t.Excuse})
			}
		}
	}
	for _, c := range rivalConformances.Of(s).found {
		if c.Excuse != nil {
			all = append(all, excuse.Applied{Name: c.Type + ": " + c.Protocol, Excuse: c.Excuse})
		}
	}
	return all
}
