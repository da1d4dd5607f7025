package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/objc"
	"linkonce/internal/object"
	"linkonce/internal/run"
	"linkonce/internal/swift/nominal"
)

var duplicateClass = &run.Rule{
	Rule: finding.Rule{
		ID: "duplicate-class", Level: finding.Error,
		Summary: "An Objective-C class or a Swift type is implemented in several images of a program.",
		What:    "A static library or a source file is linked into several images, or two libraries chose one name.",
		Why: "Casts and `isKindOfClass:` fail on a value from the other image, singletons exist twice, and a " +
			"lookup by name finds either.",
		Fix: "Link the library once, as a dynamic library or framework, or give the classes different names.",
	},
	Supersedes:   []*run.Rule{duplicateState},
	CheckProgram: checkClasses,
	Explains: func(crash finding.CrashKind, f *finding.Finding) finding.Reach {
		if crash == finding.ClassTwice {
			return finding.InMessage
		}
		return runsOtherCode(crash, f)
	},
}

const classNoun, swiftNoun = "class", "Swift type"

func checkClasses(p *run.Pass) {
	types, named := duplicateSwiftTypes(p)
	classes, unlike := duplicateObjCClasses(p, named)
	for _, e := range withState(p, groupDuplicates(slices.Concat(classes, types))) {
		locateClass(p, e.Duplicates[0])
		text := finding.Text{
			Headline: fmt.Sprintf("%s %s implemented in %s", e.What(), e.Verb("is", "are"), imageNames(e.Images)),
			Evidence: slices.Concat([]string{e.Names(), whoWins(e)}, clientLines(p, e)),
			Cause:    e.cause(),
			Fixes:    e.Fixes(),
		}
		rename := "or, to keep both, give one side's classes a prefix, or its Swift module another name"
		text.Fixes = append(text.Fixes, rename)
		if i := slices.IndexFunc(e.Duplicates, func(d duplicate) bool { return unlike[d.Symbol] != "" }); i >= 0 {
			text.Evidence = append(text.Evidence, unlike[e.Duplicates[i].Symbol])
		}
		text.Caveat = "hiding the symbols does not help, since the runtime does not go by them"
		e.Report(p, finding.Error, text)
	}
}

// holders gathers the places of each name, in the order in which names first appear.
type holders struct {
	all   []duplicate
	index map[string]int
}

func (h *holders) add(d duplicate, image *link.Image, addr uint64) {
	if h.index == nil {
		h.index = map[string]int{}
	}
	i, known := h.index[d.Symbol]
	if !known {
		i = len(h.all)
		h.index[d.Symbol] = i
		h.all = append(h.all, d)
	}
	if places := h.all[i].Places; len(places) == 0 || places[len(places)-1].Image != image {
		h.all[i].Places = append(places, place{Image: image, Addr: addr})
	}
}

// repeated returns the names that several images have, with their symbols where those were not stripped.
func (h *holders) repeated() []duplicate {
	repeated := slices.DeleteFunc(h.all, func(d duplicate) bool { return len(d.Places) < 2 })
	for _, d := range repeated {
		for i := range d.Places {
			at := &d.Places[i]
			for symbol := range cmp.Or(at.Image.Debug(), at.Image.File).At(at.Addr) {
				if at.Symbol == nil || symbol.Name == d.Symbol {
					at.Symbol = symbol
				}
			}
		}
	}
	return repeated
}

// imagesWith returns the images that pass a test, unless there is only one and so nothing to compare.
func imagesWith(p *run.Pass, has func(*object.File) bool) []*link.Image {
	found := slices.DeleteFunc(slices.Clone(p.Program.Images), func(image *link.Image) bool { return !has(image.File) })
	if len(found) < 2 {
		return nil
	}
	return found
}

type swiftTypes struct {
	types []nominal.Type
	err   error
}

var typesOfImage object.Memo[swiftTypes]

// duplicateSwiftTypes also returns the names of the duplicates, by the places of their descriptors.
func duplicateSwiftTypes(p *run.Pass) ([]duplicate, map[place]string) {
	images := imagesWith(p, nominal.Has)
	lists := make([]swiftTypes, len(images))
	p.Pool.Each(len(images), func(_, i int) {
		lists[i] = typesOfImage.Get(images[i].File, func() (read swiftTypes) {
			read.types, read.err = nominal.Types(images[i].File)
			return read
		})
	})
	var h holders
	for i, image := range images {
		p.Failed(lists[i].err)
		for _, t := range lists[i].types {
			h.add(duplicate{Symbol: t.Name, Name: t.Name, Noun: swiftNoun, Library: t.Module}, image, t.Addr)
		}
	}
	duplicates := h.repeated()
	named := map[place]string{}
	for i := range duplicates {
		d := &duplicates[i]
		for _, at := range d.Places {
			named[place{Image: at.Image, Addr: at.Addr}] = d.Name
			if at.Symbol != nil {
				d.Symbol = at.Symbol.Name
			}
		}
	}
	return duplicates, named
}

// duplicateObjCClasses leaves out the Swift classes that are counted as types already. It also says, by symbol,
// how the copies of a class differ.
func duplicateObjCClasses(p *run.Pass, swift map[place]string) ([]duplicate, map[string]string) {
	var h holders
	classes := map[place]*object.ObjCClass{}
	for _, metadata := range objcOfImages(p, imagesWith(p, objc.Has)) {
		for i := range metadata.Classes {
			class := &metadata.Classes[i]
			if !objc.IsInEveryImage(class.Name) {
				classes[place{Image: metadata.image, Addr: class.Addr}] = class
				h.add(duplicate{Symbol: objc.ClassSymbolPrefix + class.Name, Noun: classNoun}, metadata.image,
					class.Addr)
			}
		}
	}
	var duplicates []duplicate
	unlike := map[string]string{}
	for _, d := range h.repeated() {
		classAt := func(at place) *object.ObjCClass { return classes[place{Image: at.Image, Addr: at.Addr}] }
		typeAt := func(at place) string {
			return swift[place{Image: at.Image, Addr: objc.Descriptor(at.Image.File, classAt(at))}]
		}
		first := d.Places[0]
		if !slices.ContainsFunc(d.Places,
			func(at place) bool { return typeAt(at) == "" || typeAt(at) != typeAt(first) }) {
			continue
		}
		d.Name = objc.Readable(classAt(first).Name)
		if module, _, isSwift := strings.Cut(d.Name, "."); isSwift {
			d.Noun, d.Library = swiftNoun, module
		}
		for _, other := range d.Places[1:] {
			if how := objc.Difference(classAt(first), classAt(other)); how != "" {
				unlike[d.Symbol] = fmt.Sprintf("%s is not the same in %s and %s: %s",
					d.Name, first.Image.Name, other.Image.Name, how)
			}
		}
		duplicates = append(duplicates, d)
	}
	return duplicates, unlike
}

// locateClass gives each copy of a class the line of its first method, since the class itself has no address in code.
func locateClass(p *run.Pass, d duplicate) {
	for i, at := range d.Places {
		for _, class := range objcOf(p, at.Image.File).Classes {
			if class.Addr == at.Addr && len(class.Methods) > 0 {
				d.Places[i].Location = methodInImage(p, at.Image, class.Methods[0].Addr)
			}
		}
	}
}

func whoWins(e embedding) string {
	if e.Duplicates[0].Noun == classNoun {
		return "neither wins: each image uses its own, and a lookup by name finds the one that was registered first"
	}
	return "neither wins: each image uses its own, so a cast of a value from another fails"
}

// clientLines says which copy the other images are bound to.
func clientLines(p *run.Pass, e embedding) (lines []string) {
	clients := map[*link.Image][]*link.Image{}
	for _, d := range e.Duplicates {
		// Clients of a Swift type mostly import its metadata, or the function that returns it.
		stem, _ := strings.CutSuffix(d.Symbol, "Mn")
		for _, name := range []string{d.Symbol, stem + "N", stem + "Ma"} {
			for _, b := range p.Program.BindingsOf(name) {
				if !slices.Contains(e.Images, b.From) && !slices.Contains(clients[b.To.Image], b.From) {
					clients[b.To.Image] = append(clients[b.To.Image], b.From)
				}
			}
		}
	}
	for _, image := range e.Images {
		if len(clients[image]) > 0 {
			lines = append(lines, "bound to the copy in "+image.Name+": "+imageNames(clients[image]))
		}
	}
	return lines
}
