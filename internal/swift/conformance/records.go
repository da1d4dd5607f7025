// Package conformance reads the records by which the Swift runtime finds out that a type conforms to a protocol.
// Stripping leaves them in place.
package conformance

import (
	"cmp"

	"linkonce/internal/object"
	"linkonce/internal/swift/layout"
	"linkonce/internal/swift/mangling"
	"linkonce/internal/swift/metadata"
	"linkonce/internal/swift/nominal"
)

var sections = []string{"__swift5_proto", "swift5_protocol_conformances"}

// The shape of a conformance descriptor, which is ABI.
const (
	typeField, patternField, flagsField, descriptorSize = 4, 8, 12, 16

	retroactive, synthesized, resilientWitnesses = 1 << 6, 1 << 7, 1 << 16
)

// The kinds of reference to the type, in bits 3 to 5 of the flags.
const (
	directDescriptor = iota
	indirectDescriptor
	directClassName
	indirectClass
)

// Record is one conformance in a file.
type Record struct {
	File           *object.File
	Addr           uint64 // of its descriptor
	Type, Protocol metadata.Ref

	flags uint32
}

// Has tells cheaply whether a file has any.
func Has(file *object.File) bool {
	return max(file.SectionNamed(sections[0]), file.SectionNamed(sections[1])) >= 0
}

type records struct {
	all []Record
	err error
}

var recordsOfFile object.Memo[records]

// Records returns a file's, in the order in which the runtime reads them. It leaves out those that the compiler makes
// up for a type from C in each module that needs one.
func Records(file *object.File) ([]Record, error) {
	read := recordsOfFile.Get(file, func() (read records) {
		r := &metadata.Reader{File: file}
		for _, field := range r.Records(sections...) {
			if record, counts := readRecord(r, field); counts {
				read.all = append(read.all, record)
			}
		}
		if r.Err != nil {
			return records{err: r.Err}
		}
		return read
	})
	return read.all, read.err
}

func readRecord(r *metadata.Reader, field uint64) (c Record, counts bool) {
	c = Record{File: r.File, Addr: r.Relative(field)}
	if c.Addr == metadata.Nowhere {
		return c, false
	} else if r.Bytes(c.Addr, descriptorSize) == nil {
		r.Damaged(field, "a record of a Swift conformance leads outside the file")
		return c, false
	}
	if c.flags = r.Word(c.Addr + flagsField); c.flags&synthesized != 0 {
		return c, false
	}
	switch c.Protocol = r.Follow(c.Addr); c.flags >> 3 & 7 {
	case directDescriptor:
		c.Type = r.Direct(c.Addr + typeField)
	case indirectDescriptor, indirectClass:
		c.Type = r.Indirect(c.Addr + typeField)
	case directClassName:
		c.Type = metadata.Ref{Addr: metadata.Nowhere, Symbol: classPrefix + r.Text(r.Relative(c.Addr+typeField))}
	default:
		r.Damaged(c.Addr, "a Swift conformance names its type in no known way")
		return c, false
	}
	for _, to := range [...]metadata.Ref{c.Type, c.Protocol} {
		if to.Symbol == "" && to.Addr != metadata.Nowhere && r.File.SectionAt(to.Addr) < 0 {
			r.Damaged(c.Addr, "the type or the protocol of a Swift conformance lies outside the file")
		}
	}
	return c, c.Type != metadata.Null && c.Protocol != metadata.Null // a weak reference may have found nothing
}

const classPrefix = "OBJC_CLASS_$_"

// IsRetroactive reports whether its module declares neither the type nor the protocol. Of two conformances from
// different modules one always is, since each of those two modules would have to import the other.
func (c *Record) IsRetroactive() bool { return c.flags&retroactive != 0 }

// Module returns the one that declares the conformance.
func (c *Record) Module() string {
	r := &metadata.Reader{File: c.File}
	if c.IsRetroactive() {
		return nominal.At(c.File, r.Follow(c.Addr+descriptorSize).Addr).Module
	}
	if symbol := r.Name(metadata.Ref{Addr: c.Addr}, "Mc"); symbol != "" {
		module, _ := mangling.Subject(symbol)
		return module
	}
	return cmp.Or(nominal.At(c.File, c.Type.Addr).Module, nominal.At(c.File, c.Protocol.Addr).Module,
		mangling.FirstModule(c.Type.Symbol), mangling.FirstModule(c.Protocol.Symbol))
}

// witnesses returns what the conformance gives for the protocol's requirements. protocol may be nil.
func (c *Record) witnesses(protocol *layout.Declared) (all []metadata.Ref, known bool) {
	const conditionSize, shapeSize, witnessSize = 12, 8, 8
	r := &metadata.Reader{File: c.File}
	if c.flags&resilientWitnesses != 0 {
		at := c.Addr + descriptorSize + uint64(c.flags>>8&0xff)*conditionSize + uint64(c.flags>>24)*shapeSize
		if c.IsRetroactive() {
			at += 4
		}
		count := int(r.Word(at))
		if r.Bytes(at, 4+count*witnessSize) == nil {
			return nil, false
		}
		for i := range uint64(count) {
			all = append(all, r.Direct(at+4+i*witnessSize+4))
		}
		return all, true
	}
	table := r.Relative(c.Addr + patternField)
	if protocol == nil || r.Bytes(table, (1+protocol.Requirements())*int(r.PointerSize())) == nil {
		// A protocol of a library with evolution lists its witnesses, if it has any.
		return nil, protocol == nil && table == metadata.Nowhere
	}
	for i := range uint64(protocol.Requirements()) {
		all = append(all, r.Pointer(table+(1+i)*r.PointerSize()))
	}
	return all, true
}
