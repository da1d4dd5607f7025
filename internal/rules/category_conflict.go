package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"linkonce/internal/cxx/excuse"
	"linkonce/internal/dwarf/debuginfo"
	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/objc"
	"linkonce/internal/object"
	"linkonce/internal/run"
)

var categoryConflict = &run.Rule{
	Rule: finding.Rule{
		ID: "category-conflict", Level: finding.Warning,
		Summary: "Two Objective-C categories give one class the same method, with different code.",
		What: "The runtime keeps one of them for all callers. This includes @objc members of Swift extensions, " +
			"but not `+load`.",
		Why: "Which one it keeps changes with the order of linking and loading.",
		Fix: "Give the methods a prefix, or keep only one category.",
	},
	Check:        checkCategories,
	CheckProgram: checkCategories,
	Alone:        objc.Has,
	Explains:     runsOtherCode,
}

// objcOf returns a file's Objective-C metadata, and records that it is damaged.
func objcOf(p *run.Pass, file *object.File) *objc.Metadata {
	metadata := objc.Of(file)
	p.Failed(metadata.Err)
	return metadata
}

type imageMetadata struct {
	*objc.Metadata
	image *link.Image
}

func objcOfImages(p *run.Pass, images []*link.Image) (all []imageMetadata) {
	p.Pool.Each(len(images), func(_, i int) { objc.Of(images[i].File) })
	for _, image := range images {
		all = append(all, imageMetadata{objcOf(p, image.File), image})
	}
	return all
}

func checkCategories(p *run.Pass) {
	conflicts, _ := categoryConflicts(p)
	why := "it is linked last"
	if p.Program != nil {
		why = "it is attached last, in an order that the runtime does not promise"
	}
	reportCategories(p, conflicts, why)
}

func categoryConflicts(p *run.Pass) ([]objc.Conflict, []excuse.Applied) {
	if p.Program != nil {
		return categoriesOfProgram(p)
	}
	return categoriesOfLink(p)
}

// categoriesOfLink looks at the objects first, since a linker merges categories and strip takes their names.
// The binary then shows what came from objects that are not known.
func categoriesOfLink(p *run.Pass) ([]objc.Conflict, []excuse.Applied) {
	if p.Link.Nested {
		return nil, nil
	}
	var objects []*objc.Source
	for _, file := range p.Link.Objects {
		if objc.HasCategories(file) {
			names := func() *object.File { return file }
			objects = append(objects, &objc.Source{Metadata: objcOf(p, file), Names: names})
		}
	}
	conflicts, excused := objc.Conflicts(objects)
	if binary := p.Link.Binary; binary != nil && objc.Has(binary) {
		known := map[string]bool{}
		for _, c := range conflicts {
			known[c.Methods[0].Selector] = true
		}
		names := func() *object.File { return cmp.Or(p.Link.Debug, binary) }
		linked, more := objc.Conflicts([]*objc.Source{{Metadata: objcOf(p, binary), Names: names}})
		excused = append(excused, more...)
		for _, c := range linked {
			if !known[c.Methods[0].Selector] {
				conflicts = append(conflicts, c)
			}
		}
	}
	return conflicts, excused
}

func categoriesOfProgram(p *run.Pass) ([]objc.Conflict, []excuse.Applied) {
	images := imagesWith(p, objc.Has)
	// The runtime goes through the images that load together from the last to the first.
	slices.Reverse(images)
	slices.SortStableFunc(images, func(a, b *link.Image) int { return a.Stage - b.Stage })
	sources := make([]*objc.Source, len(images))
	for i, each := range objcOfImages(p, images) {
		image := each.image
		sources[i] = &objc.Source{
			Metadata: each.Metadata,
			Names:    func() *object.File { return cmp.Or(image.Debug(), image.File) },
			Resolve: func(symbol string) (*object.File, uint64) {
				if binding, _ := p.Program.Resolve(image, symbol); binding.To.Image != nil {
					return binding.To.Image.File, binding.To.Addr
				}
				return nil, 0
			},
		}
	}
	inOneImage := func(c objc.Conflict) bool { return c.Methods[0].Source == c.Methods[len(c.Methods)-1].Source }
	conflicts, excused := objc.Conflicts(sources)
	return slices.DeleteFunc(conflicts, inOneImage), excused
}

// reportCategories makes one finding of all the selectors that the same categories contend for.
func reportCategories(p *run.Pass, conflicts []objc.Conflict, why string) {
	var order []string
	groups := map[string][]objc.Conflict{}
	for _, c := range conflicts {
		key := c.Class
		for _, m := range c.Methods {
			key += "\x00" + categoryName(m)
		}
		if groups[key] == nil {
			order = append(order, key)
		}
		groups[key] = append(groups[key], c)
	}
	for _, key := range order {
		group := groups[key]
		slices.SortFunc(group, func(a, b objc.Conflict) int {
			return cmp.Compare(a.Methods[0].Selector, b.Methods[0].Selector)
		})
		reportCategory(p, group, why)
	}
}

func categoryName(m objc.Method) string {
	if m.Category == "" {
		return "a category that was merged in " + m.Source.File.Name
	}
	return "the category " + m.Category + " in " + m.Source.File.Name
}

func reportCategory(p *run.Pass, group []objc.Conflict, why string) {
	class := objc.Readable(group[0].Class)
	var names, selectors []string
	for _, c := range group {
		selector := c.Methods[0].Selector
		selectors = append(selectors, selector)
		names = append(names, objc.MethodName(c.Class, selector))
	}
	methods := group[0].Methods
	winner := methods[len(methods)-1]
	f := finding.Finding{Symbol: names[0], Name: names[0], Type: class, Names: names, Scope: class}
	var losers []string
	for _, m := range methods {
		entry := finding.ReportedCopy{Object: m.Source.File.Name, Location: methodAt(p, m.Source.Names(), m.Addr)}
		if p.Program != nil {
			i := slices.IndexFunc(p.Program.Images, func(image *link.Image) bool { return image.File == m.Source.File })
			entry.Image = p.Program.Images[i].Name
			entry.Location = methodInImage(p, p.Program.Images[i], m.Addr)
		}
		f.Copies = append(f.Copies, entry)
		if entry.Location != nil {
			addPlace(&f, *entry.Location, categoryName(m))
		}
		if m != winner {
			losers = append(losers, categoryName(m))
		}
	}
	text := finding.Text{
		Headline: fmt.Sprintf("%d categories define %s, with different code", len(methods), abridged(names)),
		Evidence: []string{
			fmt.Sprintf("every caller gets the method of %s, because %s", categoryName(winner), why),
			"never called: that of " + abridged(losers),
		},
		Fixes: []string{fmt.Sprintf("give each library's method a prefix, as in abc_%s, or keep only one of them",
			selectors[0][1:])},
	}
	if winner.Types != methods[0].Types {
		text.Evidence = append(text.Evidence, "their signatures differ too: "+winner.Types+" against "+methods[0].Types)
	}
	// The names of categories do not outlast stripping, and those of files do not outlast a move.
	p.Report(f, class+"\x00"+strings.Join(selectors, " "), text)
}

// methodInImage is methodAt for an image, whose debug information is in its dSYM or still in its objects.
func methodInImage(p *run.Pass, image *link.Image, addr uint64) *finding.Location {
	if files := image.Describers(); len(files) == 1 && files[0].Kind != object.Relocatable {
		return methodAt(p, files[0], addr)
	}
	for linked := range image.File.At(addr) {
		for _, file := range image.Describers() {
			for symbol := range file.Named(linked.Name) {
				return methodAt(p, file, symbol.Addr)
			}
		}
	}
	return nil
}

var methodPlaces object.Memo[*debuginfo.Info]

// methodAt returns where the function at an address of a file with debug information is written, or nil.
func methodAt(p *run.Pass, file *object.File, addr uint64) *finding.Location {
	info := methodPlaces.Get(file, func() *debuginfo.Info {
		info, _ := debuginfo.Open(file) // a finding is worth reporting without its line
		return info
	})
	if place, found := info.Declaration(addr); found && place.Editable() {
		return p.Locate(file, place.File, place.Line)
	}
	return nil
}
