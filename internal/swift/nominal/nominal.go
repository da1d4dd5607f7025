// Package nominal lists the types and protocols that an image registers with the Swift runtime.
// The runtime reads the same tables, so stripping leaves them in place.
package nominal

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/blacktop/go-macho/types/swift"

	"linkonce/internal/object"
	"linkonce/internal/swift/metadata"
)

// The tables of types, of types that cannot be copied, and of protocols, as Mach-O and ELF name them.
var tables = []string{
	"__swift5_types", "__swift5_types2", "__swift5_protos",
	"swift5_type_metadata", "swift5_type_metadata_2", "swift5_protocols",
}

// Offsets in a context descriptor.
const (
	parentField   = 4
	nameField     = 8 // in an extension, the mangled type that it extends
	accessorField = 12
)

// maxDepth is far above any real declaration.
const maxDepth = 64

// Type is a class, struct, enum or protocol that its source declares once.
type Type struct {
	Module string
	Name   string // with its module and the types that it is nested in
	Addr   uint64 // of its descriptor, which is what the runtime tells types apart by
}

// Has tells cheaply whether an image has any table of types.
func Has(image *object.File) bool {
	for _, table := range tables {
		if image.SectionNamed(table) >= 0 {
			return true
		}
	}
	return false
}

// Types returns an image's types. It leaves out those imported from C, of which every client has a copy that the
// runtime compares by name, and private and local ones, whose names need not be unique even in their module.
func Types(image *object.File) (types []Type, err error) {
	r := newReader(image)
	for _, addr := range Descriptors(r.Reader) {
		if found := r.context(addr, 0); found.Name != "" && r.Flags(addr).IsUnique() {
			types = append(types, found)
		}
	}
	return types, r.Err
}

// Descriptors returns the addresses of those that the tables of an object or an image list.
func Descriptors(r *metadata.Reader) (descriptors []uint64) {
	for _, record := range r.Records(tables...) {
		switch addr := r.Follow(record).Addr; {
		case addr == metadata.Nowhere:
		case r.Bytes(addr, accessorField) == nil:
			r.Damaged(record, "a record of a Swift type leads outside the file")
			return nil
		default:
			descriptors = append(descriptors, addr)
		}
	}
	return descriptors
}

// At names the module, type or protocol of a descriptor. The Name is empty for one that Types would leave out.
func At(file *object.File, descriptor uint64) Type { return newReader(file).context(descriptor, 0) }

type reader struct {
	*metadata.Reader
	known map[uint64]Type
}

func newReader(file *object.File) reader {
	return reader{&metadata.Reader{File: file}, map[uint64]Type{}}
}

// context names a descriptor. The Name is empty if it, or a context around it, has none.
func (r reader) context(addr uint64, depth int) Type {
	found, known := r.known[addr]
	if !known && addr != metadata.Nowhere && depth < maxDepth {
		r.known[addr] = Type{} // ends a cycle
		if found = r.describe(addr, depth+1); len(found.Name) > metadata.MaxName {
			found = Type{}
		}
		r.known[addr] = found
	}
	return found
}

func (r reader) describe(addr uint64, depth int) Type {
	kind := r.Flags(addr).Kind()
	name := r.Relative(addr + nameField)
	if kind == swift.CDKindModule {
		return Type{r.Text(name), r.Text(name), addr}
	}
	parent := r.context(r.Follow(addr+parentField).Addr, depth)
	var own string
	switch {
	case kind == swift.CDKindExtension:
		own = r.extended(name, depth)
	case kind == swift.CDKindProtocol || kind >= swift.CDKindTypeFirst:
		own = r.Text(name)
	}
	if parent.Name == "" || own == "" || strings.HasPrefix(parent.Module, "__C") {
		return Type{}
	}
	return Type{parent.Module, parent.Name + "." + own, addr}
}

// extended names an extension by its type, whose mangled name may start with a pointer to a descriptor.
func (r reader) extended(mangled uint64, depth int) string {
	descriptor, name := r.Reference(mangled)
	if descriptor != metadata.Null {
		name = cmp.Or(r.context(descriptor.Addr, depth).Name, descriptor.Symbol)
	} else if !metadata.IsPlain(name) {
		name = ""
	}
	if name == "" {
		return ""
	}
	return fmt.Sprintf("(extension of %s)", name)
}
