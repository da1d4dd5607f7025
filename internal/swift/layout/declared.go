package layout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/blacktop/go-macho/types/swift"

	"linkonce/internal/object"
	"linkonce/internal/plain"
	"linkonce/internal/swift/mangling"
	"linkonce/internal/swift/metadata"
)

// Declared is what the descriptor of a Swift type or protocol fixes for the module's clients.
type Declared struct {
	Kind swift.ContextDescriptorKind
	// Header has the descriptor's flags. Where two are the same, so is the place of the first method's descriptor.
	Header swift.ContextDescriptorFlags
	Layout
	count        [2]uint32 // of fields; of cases with a payload and without; of requirements
	requirements []uint8   // their kinds
}

// DeclaredAt reads a descriptor.
func DeclaredAt(file *object.File, descriptor uint64) (*Declared, error) {
	r := newReader(file)
	d := &Declared{Kind: r.Flags(descriptor).Kind(), Header: r.Flags(descriptor)}
	if r.Bytes(descriptor, protocolHeader) == nil {
		r.Damaged(descriptor, "the descriptor of a Swift type is cut short")
		return d, r.Err
	}
	switch d.Kind {
	case swift.CDKindProtocol:
		r.requirements(d, descriptor)
		return d, r.Err
	case swift.CDKindClass:
		d.count[0] = r.Word(descriptor + classFieldCount)
	case swift.CDKindStruct:
		d.count[0] = r.Word(descriptor + structFieldCount)
	case swift.CDKindEnum:
		const casesMask = 1<<24 - 1
		d.count = [2]uint32{r.Word(descriptor+enumPayloadCases) & casesMask, r.Word(descriptor + enumEmptyCases)}
	default:
		r.Damaged(descriptor, "the descriptor of a Swift type is of no known kind")
		return d, r.Err
	}
	var offsets []int64
	d.Extent, offsets = r.storage(descriptor)
	records, _ := r.members(descriptor)
	for i := range max(len(records), len(offsets)) {
		field := Field{Offset: unknownOffset}
		if i < len(records) {
			field.Name, field.Type = r.Text(r.Relative(records[i]+fieldName)), r.namedType(records[i]+fieldType)
		}
		if i < len(offsets) && (i == 0 || offsets[i] > 0) { // compilers disagree on where an empty field is
			field.Offset = offsets[i]
		}
		d.Fields = append(d.Fields, field)
	}
	return d, r.Err
}

func (r *reader) requirements(d *Declared, descriptor uint64) {
	const kindMask = 0x1f // with the flag for an instance's member
	d.count[0] = r.Word(descriptor + protocolCount)
	first := descriptor + protocolHeader + genericCondition*uint64(r.Word(descriptor+protocolSignature))
	data := r.Bytes(first, int(d.count[0])*requirementSize)
	if data == nil && d.count[0] > 0 {
		r.Damaged(descriptor, "the requirements of a Swift protocol lie outside the file")
	}
	for ; len(data) > 0; data = data[requirementSize:] {
		d.requirements = append(d.requirements, data[0]&kindMask)
	}
}

// namedType names a field's type if that is a plain name. Compilers spell the others in several ways.
func (r *reader) namedType(field uint64) string {
	descriptor, rest := r.Reference(r.Relative(field))
	if descriptor == metadata.Null {
		if len(rest) == len("Si") && rest[0] == 'S' {
			return mangling.Readable("$s" + rest)
		}
		return ""
	}
	name := r.Name(descriptor, "Mn")
	if rest != "" || name == "" || mangling.FirstModule(name) == "" && !mangling.FromStandardLibrary(name) {
		return ""
	}
	_, readable := mangling.Subject(name)
	return readable
}

// Requirements counts those of a protocol.
func (d *Declared) Requirements() int { return len(d.requirements) }

// Differs reports whether two descriptors are shown to come from different source.
func (d *Declared) Differs(other *Declared) bool {
	unlike := func(a, b string) bool { return a != b && a != "" && b != "" }
	if d.Kind != other.Kind || d.count != other.count || !slices.Equal(d.requirements, other.requirements) ||
		d.Stride != 0 && other.Stride != 0 && d.Extent != other.Extent {
		return true
	}
	for i, ours := range d.Fields[:min(len(d.Fields), len(other.Fields))] {
		theirs := other.Fields[i]
		if unlike(ours.Name, theirs.Name) || unlike(ours.Type, theirs.Type) ||
			ours.Offset != theirs.Offset && min(ours.Offset, theirs.Offset) != unknownOffset {
			return true
		}
	}
	return false
}

var requirementKinds = [...]string{
	"protocol", "method", "initializer", "getter", "setter", "reader", "modifier", "type", "conformance",
}

// Text says what was declared. Of a long list, it starts near where another differs.
func (d *Declared) Text(other *Declared) string {
	var text string
	switch d.Kind {
	case swift.CDKindProtocol:
		var kinds []string
		for _, kind := range d.requirements {
			kinds = append(kinds, requirementKinds[min(int(kind&0xf), len(requirementKinds)-1)])
		}
		return strings.TrimSuffix(plain.Count(len(kinds), "requirement")+"; "+plain.List(kinds, mostFields), "; ")
	case swift.CDKindEnum:
		text = plain.Count(int(d.count[0]+d.count[1]), "case")
	default:
		text = plain.Count(int(d.count[0]), "field")
	}
	if d.Stride != 0 {
		text += fmt.Sprintf(" in %d bytes", d.Size)
	}
	return text + d.describeFields(&other.Layout)
}
