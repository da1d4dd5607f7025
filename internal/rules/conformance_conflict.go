package rules

import (
	"fmt"
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/run"
	"linkonce/internal/swift/conformance"
)

var conformanceConflict = &run.Rule{
	Rule: finding.Rule{
		ID: "conformance-conflict", Level: finding.Warning,
		Summary: "Two Swift modules conform one type to one protocol.",
		What: "The runtime takes the first record for all modules. It is a note if the protocol has no " +
			"requirements, or the witnesses are alike.",
		Why: "Casts and `print` run the other module's code, while direct calls run the module's own.",
		Fix: "Declare the conformance once, in a module that the others import, or conform a wrapper.",
	},
	Check:        checkConformances,
	CheckProgram: checkConformances,
	Alone:        conformance.Has,
}

type conformances struct {
	found []conformance.Conflict
	errs  []error
}

var rivalConformances = &run.Analysis[conformances]{
	Name: "conformances", For: run.LinksAndPrograms,
	Compute: func(s *run.Subject) (c conformances) {
		switch {
		case s.Program != nil:
			return conformancesOfProgram(s.Program)
		case s.Link.Nested: // the link that loads it has the same records
		case s.Link.Binary != nil:
			unresolved := func(*object.File, string) (*object.File, uint64) { return nil, 0 }
			c.found, c.errs = conformance.Conflicts([]*object.File{s.Link.Binary}, unresolved)
		default:
			c.found, c.errs = conformance.Conflicts(s.Link.Objects, amongObjects(s.Link.Objects))
		}
		return c
	},
}

func amongObjects(objects []*object.File) conformance.Resolver {
	var descriptors map[string]link.Copy
	return func(_ *object.File, name string) (*object.File, uint64) {
		if descriptors == nil {
			descriptors = definitionsAmong(objects)
		}
		if c, found := descriptors[name]; found {
			return c.File, c.Symbol.Addr
		}
		return nil, 0
	}
}

// conformancesOfProgram leaves out the system's images. A library may conform a type for older systems, and so must
// be ready to lose to a newer one.
func conformancesOfProgram(program *link.Program) (c conformances) {
	// dyld tells the runtime of the images in the order of loading. On ELF, each does that itself when it is started.
	order := program.Images
	if !program.Format.Traits().TwoLevelNames {
		order = slices.Collect(program.RelocationOrder())
	}
	var files []*object.File
	images := map[*object.File]*link.Image{}
	for _, image := range order {
		if !image.System && conformance.Has(image.File) {
			files, images[image.File] = append(files, image.File), image
		}
	}
	if len(files) < 2 {
		return c
	}
	c.found, c.errs = conformance.Conflicts(files, func(from *object.File, name string) (*object.File, uint64) {
		b, _ := program.Resolve(images[from], name)
		if to := program.Source(b.To); to.Image != nil && to.Defined() {
			return to.Image.File, to.Addr
		}
		return nil, 0
	})
	c.found = slices.DeleteFunc(c.found, func(c conformance.Conflict) bool { // those of one image are its link's
		return c.Records[0].File == c.Records[len(c.Records)-1].File
	})
	return c
}

func checkConformances(p *run.Pass) {
	result := rivalConformances.Of(p.Subject)
	p.Failed(result.errs...)
	for _, c := range result.found {
		name := c.Type + ": " + c.Protocol
		f := finding.Finding{Level: levelOf(c.Certainty), Name: name, Type: c.Type}
		var modules, places []string
		for i, record := range c.Records {
			entry := finding.ReportedCopy{Object: record.File.Name, Kept: i == 0 && record.File.Linked()}
			if p.Program != nil {
				entry.Image = record.File.Name
			}
			f.Copies = append(f.Copies, entry)
			modules, places = append(modules, record.Module()), append(places, record.Module()+" in "+record.File.Name)
		}
		f.Names = slices.Clone(modules)
		taken := fmt.Sprintf("the runtime takes that of %s, whose record it finds first, and gives it to %s too",
			modules[0], abridged(modules[1:]))
		if !c.Records[0].File.Linked() {
			taken = "the runtime takes that of the object which is linked first, here " + modules[0] + ", for all"
		}
		text := finding.Text{
			Headline: fmt.Sprintf("the modules %s each conform %s to %s",
				abridged(slices.Sorted(slices.Values(modules))), c.Type, c.Protocol),
			Evidence: []string{"declared by " + abridged(places), taken},
			Fixes: []string{
				"declare the conformance once, in a module that the others import",
				"or conform a wrapper of your own in place of " + c.Type,
			},
			Caveat: "another link order only changes which module gets the other's witnesses",
		}
		if c.Certainty == compare.Possible {
			text.Cause = []string{"this does no harm yet, because " + c.Excuse.Reason}
		}
		p.Report(f, name, text)
	}
}
