package layout

import (
	"strings"

	"github.com/blacktop/go-macho/types/swift"

	"linkonce/internal/object"
	"linkonce/internal/swift/metadata"
)

// Imported is a type from C, as an image's reflection metadata describes it. Stripping leaves that in place.
type Imported struct {
	identity string // what the runtime compares: the names, and whether each is a typedef's
	name     string
	layout   Layout
}

// Imports returns the imported types of a linked image. An ELF image lists a type once for each object that had it.
func Imports(image *object.File) (types []Imported) {
	index := max(image.SectionNamed("__swift5_builtin"), image.SectionNamed("swift5_builtin"))
	if index < 0 {
		return nil
	}
	r, start := newReader(image), image.Sections[index].Addr
	listed := map[uint64]bool{}
	for at := 0; at+builtinRecordSize <= len(image.Contents(index)); at += builtinRecordSize {
		record := start + uint64(at)
		described, rest := r.Reference(r.Relative(record))
		descriptor := described.Addr
		if descriptor == metadata.Nowhere || rest != "" {
			continue
		}
		if identity, name := r.importedName(descriptor); name != "" {
			layout := Layout{Extent: r.builtinDescriptor(record)}
			if !listed[descriptor] { // the entries of losing copies lead to the winner's fields
				listed[descriptor] = true
				layout.Fields = r.fieldDescriptor(r.Relative(descriptor + contextFields))
			}
			types = append(types, Imported{identity, name, layout})
		}
	}
	return types
}

// maxNesting is deeper than any real type.
const maxNesting = 16

// importedName names the type of a descriptor, or returns nothing if it is not one from C.
func (r *reader) importedName(descriptor uint64) (identity, name string) {
	const hasImportInfo = 1 << 18
	for range maxNesting {
		flags := r.Flags(descriptor)
		at := r.Relative(descriptor + contextName)
		own := r.Text(at)
		switch {
		case flags.Kind() == swift.CDKindModule && strings.HasPrefix(own, "__C"):
			return identity, strings.TrimSuffix(name, ".")
		case flags.Kind() < swift.CDKindTypeFirst || own == "":
			return "", ""
		}
		// More strings can follow the name, each with a letter for its meaning. N gives the name in C.
		var others string
		for info := own; flags&hasImportInfo != 0 && info != "" && len(others) < metadata.MaxName; {
			at += uint64(len(info)) + 1
			if info = r.Text(at); strings.HasPrefix(info, "N") {
				own = info[1:]
			} else {
				others += " " + info
			}
		}
		identity = own + strings.TrimRight(others, " ") + "." + identity
		name = own + "." + name
		descriptor = r.Follow(descriptor + contextParent).Addr
	}
	return "", ""
}

// Within returns the types that one image lists with different layouts.
func Within(image *object.File, types []Imported) []*Conflict {
	var all conflicts
	for _, t := range types {
		all.add(image, t)
	}
	return all.found()
}

// Between returns the types that images describe differently, each by its first entry.
func Between(images []*object.File, typesOf func(*object.File) []Imported) []*Conflict {
	var all conflicts
	for _, image := range images {
		seen := map[string]bool{}
		for _, t := range typesOf(image) {
			if !seen[t.identity] {
				seen[t.identity] = true
				all.add(image, t)
			}
		}
	}
	return all.found()
}

type conflicts struct {
	ordered    []*Conflict
	byIdentity map[string]*Conflict
}

func (all *conflicts) add(image *object.File, t Imported) {
	if all.byIdentity == nil {
		all.byIdentity = map[string]*Conflict{}
	}
	c := all.byIdentity[t.identity]
	if c == nil {
		c = &Conflict{Name: t.name}
		all.byIdentity[t.identity] = c
		all.ordered = append(all.ordered, c)
	}
	c.add(image, t.layout)
}

func (all *conflicts) found() (found []*Conflict) {
	for _, c := range all.ordered {
		if c.Worst != None {
			found = append(found, c)
		}
	}
	return found
}

// ImportedName is for the descriptor of a type from C, of which each client has a copy. It returns what the runtime
// tells such types apart by, and a readable name. For any other type it returns nothing.
func ImportedName(file *object.File, descriptor uint64) (identity, name string) {
	return newReader(file).importedName(descriptor)
}
