package link

import (
	"cmp"
	"iter"
	"slices"

	"linkonce/internal/object"
)

// Binding says which definition an image's reference reaches when the program runs.
type Binding struct {
	From   *Image
	Import *object.Import // nil where the linker bound the reference, and the loader never sees it
	To     Definition     // with no Image where none on disk has it
	Why    Reason
}

// Reason is the step of the loader's search that decides a binding.
type Reason uint8

// The reasons.
const (
	Unresolved Reason = iota
	Internal
	FirstInScope
	ByVersion
	Symbolic
	Protected
	Unique
	CopySource
	NamedLibrary
	Reexported
	FirstMerged
	StrongOverWeak
)

// String returns a clause that can follow "because".
func (r Reason) String() string {
	return [...]string{
		Unresolved:     "no library that was read exports the name",
		Internal:       "the linker bound it inside the image",
		FirstInScope:   "that is the first image in load order to export the name",
		ByVersion:      "that is the first image in load order to export the name in a fitting version",
		Symbolic:       "the image was linked with -Bsymbolic",
		Protected:      "its own definition is protected",
		Unique:         "the symbol is unique, so the first to be looked up serves the whole process",
		CopySource:     "that is the first library to export the variable, and the executable's copy is filled from it",
		NamedLibrary:   "the reference names that library",
		Reexported:     "the library that the reference names re-exports it from there",
		FirstMerged:    "the loader merges weak definitions, and that is the first in load order",
		StrongOverWeak: "the loader prefers a strong definition to weak ones",
	}[r]
}

// Resolve says what an image's uses of a name reach. It reports false if the image neither imports nor exports it.
// An export that is not imported too is bound Internal: if the image uses it at all, it uses its own.
func (p *Program) Resolve(from *Image, name string) (Binding, bool) {
	return p.resolve(from, object.KeyOf(name))
}

func (p *Program) resolve(from *Image, key object.Key) (binding Binding, ok bool) {
	for each := range from.Imported(key) {
		if !each.Copy { // that only fills the executable's own
			binding = p.bind(from, each, key)
			if binding.To.Image != nil && binding.To.Stub { // a stub leads on to where the executable's calls go
				binding.To = p.bind(binding.To.Image, callOf(binding.To.Export), key).To
			}
			return binding, true
		}
	}
	for export := range from.Exported(key) {
		if !export.Stub && export.Alias == nil && (!ok || binding.To.Retired) {
			binding = Binding{From: from, To: Definition{from, export}, Why: Internal}
			ok = true
		}
	}
	return binding, ok
}

func callOf(stub *object.Export) *object.Import {
	return &object.Import{Name: stub.Name, Version: stub.Version, Library: object.FromAny, Call: true}
}

// BindingsOf resolves a name for each image that imports or exports it, in load order.
func (p *Program) BindingsOf(name string) (bindings []Binding) {
	key := object.KeyOf(name)
	for _, image := range p.Images {
		if binding, ok := p.resolve(image, key); ok {
			bindings = append(bindings, binding)
		}
	}
	return bindings
}

// Bind does for one of an image's imports what the loader does.
func (p *Program) Bind(from *Image, wanted *object.Import) Binding {
	return p.bind(from, wanted, object.KeyOf(wanted.Name))
}

func (p *Program) bind(from *Image, wanted *object.Import, key object.Key) Binding {
	b := Binding{From: from, Import: wanted}
	switch wanted.Library {
	case object.FromAny:
		b.To, b.Why = p.lookUp(from, wanted, key)
	case object.FromMerged:
		b.To, b.Why = merged(from.Scope, key)
	default:
		library := p.library(from, wanted.Library)
		b.To = p.exportedBy(library, key, nil)
		b.Why = NamedLibrary
		if b.To.Image != library {
			b.Why = Reexported
		}
	}
	if b.To.Image == nil {
		b.Why = Unresolved
	}
	return b
}

// lookUp is ld.so's search, and dyld's flat one, which has none of the exceptions.
func (p *Program) lookUp(from *Image, wanted *object.Import, key object.Key) (Definition, Reason) {
	found, why := p.search(from, wanted, key)
	if found.Image == nil {
		return found, why
	}
	if own := fitting(from, wanted, key); own != nil && own.Protected && !found.Stub && !wanted.Copy {
		if found.Export != own {
			why = Protected
		}
		return Definition{from, own}, why
	}
	if found.Unique && !wanted.Copy {
		if first := p.firstUnique(key); first.Image != nil && first != found {
			return first, Unique
		}
	}
	return found, why
}

func (p *Program) search(from *Image, wanted *object.Import, key object.Key) (Definition, Reason) {
	if from.Symbolic && from != p.Executable {
		if own := fitting(from, wanted, key); own != nil {
			return Definition{from, own}, Symbolic
		}
	}
	why := FirstInScope
	if wanted.Copy {
		why = CopySource
	}
	for _, image := range from.Scope {
		if wanted.Copy && image == p.Executable {
			continue
		}
		switch export := fitting(image, wanted, key); {
		case export == nil:
			for other := range image.Exported(key) {
				if !other.Stub && !wanted.Copy {
					why = ByVersion
				}
			}
		case export.Alias != nil:
			return p.exportedBy(image, key, nil), Reexported
		default:
			return Definition{image, export}, why
		}
	}
	return Definition{}, Unresolved
}

// fitting returns the export of an image that an import accepts, or nil.
func fitting(image *Image, wanted *object.Import, key object.Key) (current *object.Export) {
	for export := range image.Exported(key) {
		switch {
		case export.Stub && wanted.Call:
		case wanted.Version != "":
			if export.Version == wanted.Version || export.Version == "" && !export.Retired {
				return export
			}
		case export.Oldest || export.Version == "":
			return export
		case !export.Retired:
			current = export
		}
	}
	return current
}

// firstUnique returns the unique definition that the loader meets first, whatever its version and scope.
func (p *Program) firstUnique(key object.Key) Definition {
	for image := range p.RelocationOrder() {
		for wanted := range image.Imported(key) {
			found, _ := p.search(image, wanted, key)
			switch {
			case found.Image == nil || !found.Unique:
			case !wanted.Copy:
				return found
			case fitting(image, wanted, key) != nil: // the executable's copy takes the library's place
				return Definition{image, fitting(image, wanted, key)}
			}
		}
	}
	return Definition{}
}

// RelocationOrder yields the images as ld.so relocates them: stage by stage, and each after those that it needs.
func (p *Program) RelocationOrder() iter.Seq[*Image] {
	p.orderOnce.Do(func() {
		seen := map[*Image]bool{nil: true}
		var visit func(*Image)
		visit = func(image *Image) {
			if !seen[image] {
				seen[image] = true
				for _, library := range image.Libraries {
					visit(library)
				}
				p.relocated = append(p.relocated, image)
			}
		}
		starts := slices.Clone(p.Images)
		slices.Reverse(starts)
		slices.SortStableFunc(starts, func(a, b *Image) int { return cmp.Compare(a.Stage, b.Stage) })
		for _, image := range starts {
			visit(image)
		}
	})
	return slices.Values(p.relocated)
}

// merged is dyld's choice among link-once definitions.
func merged(scope []*Image, key object.Key) (first Definition, why Reason) {
	for _, image := range scope {
		for export := range image.Exported(key) {
			switch {
			case !image.Merges || export.Alias != nil:
			case export.Binding != object.Weak:
				return Definition{image, export}, StrongOverWeak
			case first.Image == nil:
				first = Definition{image, export}
			}
		}
	}
	return first, FirstMerged
}

// library returns the image that a two-level ordinal means, or nil.
func (p *Program) library(from *Image, ordinal int) *Image {
	switch {
	case ordinal == object.FromSelf:
		return from
	case ordinal == object.FromExecutable:
		return p.Executable
	case ordinal > 0 && ordinal <= len(from.Libraries):
		return from.Libraries[ordinal-1]
	}
	return nil
}

// exportedBy looks in a library and in those that it re-exports. asked ends cycles, and starts as nil.
func (p *Program) exportedBy(library *Image, key object.Key, asked map[question]bool) Definition {
	if library == nil || asked[question{library, key}] {
		return Definition{}
	}
	var alias *object.Import
	for export := range library.Exported(key) {
		if alias = export.Alias; alias == nil {
			return Definition{library, export}
		}
	}
	if asked == nil {
		asked = map[question]bool{}
	}
	asked[question{library, key}] = true
	if alias != nil {
		return p.exportedBy(p.library(library, alias.Library), object.KeyOf(alias.Name), asked)
	}
	for i, need := range library.Needs {
		if need.Reexport {
			if found := p.exportedBy(library.Libraries[i], key, asked); found.Image != nil {
				return found
			}
		}
	}
	return Definition{}
}

type question struct {
	library *Image
	key     object.Key
}

// Source returns the library's variable that an executable's copy is filled from, and any other definition as it is.
func (p *Program) Source(d Definition) Definition {
	if d.Image == nil || !d.Copied {
		return d
	}
	return p.Bind(d.Image, &object.Import{Name: d.Name, Version: d.Version, Library: object.FromAny, Copy: true}).To
}
