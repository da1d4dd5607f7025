package layout

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/blacktop/go-macho/types/swift"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/listing"
	"linkonce/internal/object"
	"linkonce/internal/swift/metadata"
	"linkonce/internal/swift/nominal"
)

// More of the shapes of the records.
const (
	witnessDestroy  = 1
	witnessNotPlain = 1 << 16

	contextAccessor                   = 12
	classFieldCount, classOffsetsWord = 36, 40
	classSizesSize                    = 24 // in a class's metadata, the flags and sizes before the descriptor
	enumPayloadCases, enumEmptyCases  = 20, 24
	protocolSignature, protocolCount  = 12, 16
	protocolHeader, genericCondition  = 24, 12
	requirementSize                   = 8

	// laidOutAtRunTime has the flags of a descriptor whose metadata the runtime completes, or makes for each instance.
	laidOutAtRunTime = 3<<16 | 1<<7
)

// Value is what the metadata of a struct or an enum says of its values.
type Value struct {
	Extent
	Trivial bool   // it has no references
	Single  bool   // it is one reference, and has the runtime's witnesses for that
	Destroy uint64 // the address of that witness, or metadata.Nowhere
}

// ValueAt reads the metadata that a type's symbol names.
func ValueAt(file *object.File, addr uint64) (Value, error) {
	r := newReader(file)
	v, word := Value{Destroy: metadata.Nowhere}, r.PointerSize()
	v.Extent, _ = r.valueMetadata(addr)
	switch table := r.Pointer(addr - word); {
	case table.Addr == metadata.Nowhere:
		v.Trivial = integerWitnesses.MatchString(table.Symbol)
		v.Single = !v.Trivial && v.Size == word
	case r.Bytes(table.Addr, witnessFlags*int(word)+4) == nil && r.File.SectionAt(table.Addr) < 0:
		r.Damaged(addr, "the value witnesses of a Swift type lie outside the file")
	case v.Size > v.Stride:
		r.Damaged(table.Addr, "a Swift type is larger than its stride")
		return Value{}, r.Err
	default:
		v.Trivial = r.Word(table.Addr+witnessFlags*word)&witnessNotPlain == 0
		v.Destroy = r.Pointer(table.Addr + witnessDestroy*word).Addr
	}
	return v, r.Err
}

// metadataOf finds a type's metadata through its accessor, which stripping leaves. It is Nowhere unless the compiler
// laid the type out.
func (r *reader) metadataOf(descriptor uint64) uint64 {
	const accessorSize = 48
	if r.Word(descriptor)&laidOutAtRunTime != 0 {
		return metadata.Nowhere
	}
	steps, _ := listing.Of(r.File, r.Relative(descriptor+contextAccessor), accessorSize) // Pointer meets any damage
	addr, holder := uint64(metadata.Nowhere), instr.None
	for i := 0; i < len(steps) && steps[i].Op < instr.Branch; i++ {
		if step := &steps[i]; step.Target != nil {
			addr, holder = step.Target.Addr, step.Reg
		} else if step.Op == instr.Add && step.Base == holder && holder != instr.None { // past the header
			addr, holder = addr+uint64(step.Imm), step.Reg
		}
	}
	// The descriptor is the second word of a value's metadata. A class has more before it, with Objective-C or not.
	word := r.PointerSize()
	offsets := []uint64{word}
	if r.isClass(descriptor) {
		offsets = []uint64{2*word + classSizesSize, 5*word + classSizesSize}
	}
	if slices.ContainsFunc(offsets, func(at uint64) bool { return r.Pointer(addr+at).Addr == descriptor }) &&
		r.Pointer(addr-word) != metadata.Null { // its value witnesses
		return addr
	}
	return metadata.Nowhere
}

func (r *reader) isClass(descriptor uint64) bool {
	return r.Flags(descriptor).Kind() == swift.CDKindClass
}

// storage returns the extent of a struct or an enum, and the offsets of the fields of a struct or a class.
func (r *reader) storage(descriptor uint64) (extent Extent, offsets []int64) {
	start := r.metadataOf(descriptor)
	if start == metadata.Nowhere {
		return Extent{}, nil
	} else if !r.isClass(descriptor) {
		return r.valueMetadata(start)
	}
	count, word := int(min(r.Word(descriptor+classFieldCount), maxFields)), r.PointerSize()
	data := r.Bytes(start+word*uint64(r.Word(descriptor+classOffsetsWord)), int(word)*count)
	for ; len(data) > 0; data = data[word:] {
		offsets = append(offsets, int64(le.Uint32(data)))
	}
	return Extent{}, offsets
}

// members returns the addresses of the records of a type's fields or cases. It reports false without reflection.
func (r *reader) members(descriptor uint64) (records []uint64, listed bool) {
	list := r.Relative(descriptor + contextFields)
	if list == metadata.Nowhere {
		return nil, false
	}
	header := r.Bytes(list, fieldsFirst)
	count := int(r.Word(list + fieldsCount))
	if header == nil || le.Uint16(header[fieldsStride:]) != fieldRecordSize ||
		r.Bytes(list, fieldsFirst+count*fieldRecordSize) == nil {
		r.Damaged(descriptor, "the list of a Swift type's fields lies outside the file, or is not one")
		return nil, false
	}
	for i := range count {
		records = append(records, list+uint64(fieldsFirst+i*fieldRecordSize))
	}
	return records, true
}

// Room is how large a field can be, by the offset of what follows it.
type Room struct {
	Holder      uint64 // the descriptor of the type that has the field
	Type        string // the mangling of the field's
	Least, Most int64
}

// Rooms returns those of the fields in a file's structs and classes that are of a named type.
func Rooms(file *object.File) (rooms []Room, err error) {
	r := newReader(file)
	for _, descriptor := range nominal.Descriptors(&r.Reader) {
		if kind := r.Flags(descriptor).Kind(); kind == swift.CDKindStruct || kind == swift.CDKindClass {
			rooms = r.appendRooms(rooms, descriptor)
		}
	}
	return rooms, r.Err
}

func (r *reader) appendRooms(rooms []Room, descriptor uint64) []Room {
	if !r.Flags(descriptor).IsUnique() { // it is from C
		return rooms
	}
	records, _ := r.members(descriptor)
	var extent Extent
	var offsets []int64
	for i, record := range records {
		of, rest := r.Reference(r.Relative(record + fieldType))
		// The file's own types need no comparison, unless it was linked from several.
		if of == metadata.Null || rest != "" || of.Addr != metadata.Nowhere && !r.File.Linked() {
			continue
		}
		if offsets == nil {
			if extent, offsets = r.storage(descriptor); len(offsets) != len(records) {
				break
			}
		}
		room := Room{Holder: descriptor, Type: strings.TrimSuffix(r.Name(of, "Mn"), "Mn")}
		if i+1 < len(offsets) {
			room.Most = offsets[i+1] - offsets[i]
			room.Least = max(room.Most-1<<bits.TrailingZeros32(uint32(offsets[i+1]))+1, 0) // less any padding
		} else {
			room.Most = int64(extent.Size) - offsets[i]
			room.Least = room.Most
		}
		if room.Most > 0 && (i == 0 || offsets[i] > 0) { // an empty field may be said to be at 0
			rooms = append(rooms, room)
		}
	}
	return rooms
}
