package rules

import (
	"fmt"
	"slices"

	"linkonce/internal/finding"
	"linkonce/internal/object"
	"linkonce/internal/run"
	"linkonce/internal/swift/layout"
	"linkonce/internal/swift/sites"
)

var swiftLayoutMismatch = &run.Rule{
	Rule: finding.Rule{
		ID:      "swift-layout-mismatch",
		Level:   finding.Error,
		Summary: "Swift code was compiled for different layouts of one type.",
		What: "A client was not rebuilt after another module's struct or enum changed, or modules import " +
			"different C types of one name.",
		Why: "Shared helpers and metadata then move the wrong bytes, and corrupt memory.",
		Fix: "Rebuild the stale client. Import one definition of a C type, or rename one; ld -r and dynamic " +
			"libraries do not keep them apart.",
	},
	Requires:     []run.Need{staleClients},
	Check:        findLayoutsInLink,
	CheckProgram: findLayoutsInProgram,
	Explains:     damagesMemory,
}

const layoutAdvice = "give the C types different names, or import one definition with the same macros in every module."

var layoutLevels = map[layout.Difference]finding.Level{
	layout.ExtraFields: finding.Note, layout.FieldNames: finding.Warning,
	layout.FieldPlaces: finding.Error, layout.Extents: finding.Error,
}

var importsOfImage object.Memo[[]layout.Imported]

func importedTypes(image *object.File) []layout.Imported {
	return importsOfImage.Get(image, func() []layout.Imported { return layout.Imports(image) })
}

func findLayoutsInLink(p *run.Pass) {
	findStaleClients(p)
	types := layout.Shared(p.Link)
	conflicts := make([]*layout.Conflict, len(types))
	failures := make([]error, len(types))
	p.Pool.Each(len(types), func(_, i int) { conflicts[i], failures[i] = layout.InLink(p.Link, types[i]) })
	p.Failed(failures...)
	reported := map[string]bool{}
	for _, c := range conflicts {
		if c != nil {
			reported[c.Name] = true
			reportLayouts(p, c, keptLayout(p, c))
		}
	}
	// A binary shows the losing copies on ELF, and those that a prelink made local.
	if binary := p.Link.Binary; binary != nil && binary.Linked() {
		for _, c := range layout.Within(binary, importedTypes(binary)) {
			if !reported[c.Name] {
				reportLayouts(p, c, "The runtime uses one of them for all; scan the objects too to see whose they are.")
			}
		}
	}
}

func findLayoutsInProgram(p *run.Pass) {
	findStaleClients(p)
	var images []*object.File
	for _, image := range p.Program.Own() {
		images = append(images, image.File)
	}
	for _, c := range layout.Between(images, importedTypes) {
		reportLayouts(p, c, "The runtime keeps the metadata that is asked for first, and gives it to every image.")
	}
}

func keptLayout(p *run.Pass, c *layout.Conflict) string {
	kept := c.Kept(p.Link)
	if kept < 0 {
		return "The linker keeps one copy for all of them."
	}
	var losers []*object.File
	for _, v := range slices.Delete(slices.Clone(c.Variants), kept, kept+1) {
		losers = append(losers, v.Files...)
	}
	return fmt.Sprintf("The binary holds the metadata from %s, so generic code in %s goes by the wrong layout.",
		fileNames(c.Variants[kept].Files), fileNames(losers))
}

func reportLayouts(p *run.Pass, c *layout.Conflict, consequence string) {
	f := finding.Finding{Level: layoutLevels[c.Worst], Name: c.Name, Type: c.Name}
	text := finding.Text{
		Headline: "copies of Swift's metadata for " + c.Name + " describe different layouts",
		Cause:    []string{"The name of an imported type's metadata says nothing of the header that it came from."},
		Fixes:    []string{layoutAdvice},
		Caveat:   "Neither ld -r nor a dynamic library keeps the copies apart: the runtime merges them by name.",
	}
	var places []sourcePlace
	for i, v := range c.Variants {
		first := len(f.Copies)
		for _, file := range v.Files {
			entry := swiftCopy(p, file)
			entry.Size = v.Size
			f.Copies = append(f.Copies, entry)
		}
		if i >= maxListed {
			continue
		}
		other := &c.Variants[max(1-i, 0)].Layout
		text.Evidence = append(text.Evidence, "In "+fileNames(v.Files)+": "+v.Describe(other)+".")
		if file := v.Files[0]; !file.Linked() {
			source, _ := sites.Object(file)
			if found := locateSites(p, file, source.OfType(c.Type)); len(found) > 0 {
				f.Copies[first].Location = &found[0].Location
				places = append(places, found[0])
			}
		}
	}
	text.Evidence = append(text.Evidence, consequence)
	if c.Type != "" {
		f.Symbol = c.Type + "Mf"
	}
	addSourcePlaces(&f, places)
	p.Report(f, c.Name, text)
}
