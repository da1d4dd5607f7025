package layout

import (
	"encoding/binary"
	"regexp"
	"strconv"
	"strings"

	"linkonce/internal/object"
	"linkonce/internal/swift/mangling"
	"linkonce/internal/swift/metadata"
)

var le = binary.LittleEndian

// The shapes of the records, which are ABI.
const (
	witnessSize, witnessStride, witnessFlags = 8, 9, 10 // in a value witness table, counted in pointers
	witnessIncomplete                        = 1 << 22  // the runtime has yet to fill the table in

	builtinRecordSize = 20 // of a builtin descriptor: name, size, alignment with flags, stride, spare values

	fieldsKind, fieldsStride, fieldsCount, fieldsFirst = 8, 10, 12, 16 // in a field descriptor; kind 0 is a struct
	fieldType, fieldName, fieldRecordSize              = 4, 8, 12

	contextParent, contextName, contextFields = 4, 8, 16 // in a context descriptor
	structFieldCount, structOffsetsWord       = 20, 24

	structMetadata = 0x200 // the kind that metadata starts with
)

// maxFields is far above any real type.
const maxFields = 1 << 16

type reader struct{ metadata.Reader }

func newReader(file *object.File) *reader { return &reader{metadata.Reader{File: file}} }

func (r *reader) builtinDescriptor(addr uint64) Extent {
	data := r.Bytes(addr, builtinRecordSize)
	if data == nil {
		return Extent{}
	}
	return Extent{
		Size: uint64(le.Uint32(data[4:])), Alignment: uint64(le.Uint16(data[8:])), Stride: uint64(le.Uint32(data[12:])),
	}
}

func (r *reader) witnessTable(addr uint64) Extent {
	word := int(r.PointerSize())
	data := r.Bytes(addr, witnessFlags*word+4)
	field := func(i int) uint64 { return uint64(le.Uint32(data[i*word:])) } // no type has 4 GB
	if data == nil || field(witnessFlags)&witnessIncomplete != 0 {
		return Extent{}
	}
	return Extent{field(witnessSize), field(witnessStride), field(witnessFlags)&0xff + 1}
}

var integerWitnesses = regexp.MustCompile(`^\$sBi(8|16|32|64)_WV$`)

// runtimeWitnesses returns what a table in the runtime says, which small plain types use in place of their own.
func runtimeWitnesses(name string, word uint64) Extent {
	switch name {
	case "$sytWV":
		return Extent{0, 1, 1}
	case "$sBoWV", "$sBOWV", "$sBbWV": // one reference
		return Extent{word, word, word}
	}
	if match := integerWitnesses.FindStringSubmatch(name); match != nil {
		bits, _ := strconv.ParseUint(match[1], 10, 64)
		return Extent{bits / 8, bits / 8, bits / 8}
	}
	return Extent{}
}

// fieldDescriptor lists the fields of a struct. The cases of an enum are left out, since SDKs add to them.
func (r *reader) fieldDescriptor(addr uint64) []Field {
	header := r.Bytes(addr, fieldsFirst)
	if header == nil || le.Uint16(header[fieldsKind:]) != 0 || le.Uint16(header[fieldsStride:]) != fieldRecordSize {
		return nil
	}
	count := int(min(le.Uint32(header[fieldsCount:]), maxFields))
	if r.Bytes(addr, fieldsFirst+count*fieldRecordSize) == nil {
		return nil
	}
	fields := make([]Field, count)
	for i := range fields {
		record := addr + uint64(fieldsFirst+i*fieldRecordSize)
		fields[i] = Field{r.Text(r.Relative(record + fieldName)), r.scalar(record + fieldType), unknownOffset}
	}
	return fields
}

// scalar names the type of a field if it is in scalars.
func (r *reader) scalar(field uint64) string {
	descriptor, mangled := r.Reference(r.Relative(field))
	if descriptor != metadata.Null {
		mangled = strings.TrimSuffix(strings.TrimPrefix(descriptor.Symbol, "$s"), "Mn") + mangled
	}
	if len(mangled) > len("s6UInt64V") || !strings.HasPrefix(strings.ToLower(mangled), "s") {
		return ""
	}
	if name := mangling.Readable("$s" + mangled); scalars[name] != "" && mangling.FromStandardLibrary("$s"+mangled) {
		return name
	}
	return ""
}

// fullMetadata reads an object's full metadata: the pointer to the witnesses, the kind, the descriptor, and for a
// struct the offsets of its fields. Newer compilers put one more word before all of it.
func (r *reader) fullMetadata(addr uint64) (Extent, []int64) {
	word := r.PointerSize()
	if r.Pointer(addr+word) != metadata.Null {
		addr += word
	}
	if r.Pointer(addr) == metadata.Null {
		return Extent{}, nil
	}
	return r.valueMetadata(addr + word)
}

// valueMetadata reads the metadata of a struct or an enum, from the address of its kind.
func (r *reader) valueMetadata(start uint64) (extent Extent, offsets []int64) {
	word := r.PointerSize()
	witnesses := r.Pointer(start - word)
	if extent = r.witnessTable(witnesses.Addr); witnesses.Addr == metadata.Nowhere {
		extent = runtimeWitnesses(witnesses.Symbol, word)
	}
	descriptor := r.Pointer(start + word).Addr
	if descriptor == metadata.Nowhere || r.Word(start) != structMetadata {
		return extent, nil
	}
	count := int(min(r.Word(descriptor+structFieldCount), maxFields))
	data := r.Bytes(start+word*uint64(r.Word(descriptor+structOffsetsWord)), 4*count)
	for ; len(data) > 0; data = data[4:] {
		offsets = append(offsets, int64(le.Uint32(data)))
	}
	return extent, offsets
}
