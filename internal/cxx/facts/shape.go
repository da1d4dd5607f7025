package facts

import (
	"debug/dwarf"
	"strings"

	"github.com/zeebo/xxh3"

	"linkonce/internal/dwarf/die"
)

// Kind is what a type is, once typedefs, qualifiers and array bounds are taken off.
type Kind uint8

// The kinds of type. Unstated is one that cannot be read, or is not understood.
const (
	Unstated Kind = iota
	Void
	Function
	Signed
	Unsigned
	Byte // the character types of one byte, whose sign is a compiler flag
	Boolean
	Floating
	Pointer
	MemberPointer
	Enumeration
	Record
)

// shape is a type in the terms on which compilers agree.
type shape struct {
	kind     Kind
	size     uint64 // of one element; 0 if the unit only declares the type
	count    uint64 // of elements, over all dimensions
	at       die.Ref
	pointee  die.Ref
	isArray  bool
	isVector bool
}

func (x *index) shapeOf(at die.Ref) shape {
	s := shape{count: 1}
	var e die.Entry
	for steps := 0; steps < maxDepth && x.data.Read(at, &e); steps++ {
		s.at = at
		s.size = e.Uint(die.ByteSize)
		at = e.Ref(die.Type)
		switch e.Tag {
		case dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagAtomicType,
			tagPointerAuth:
			continue
		case dwarf.TagArrayType:
			s.count *= elements(&e)
			s.isVector = e.Has(die.Vector)
			s.isArray = s.isArray || !s.isVector
			continue
		case dwarf.TagBaseType:
			s.kind = kindOfBase(e.Uint(die.Encoding), s.size)
		case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType, dwarf.TagUnspecifiedType:
			s.kind = Pointer
			s.size = x.pointerSize
			s.pointee = at
		case dwarf.TagSubroutineType:
			s.kind = Function
		case dwarf.TagPtrToMemberType:
			s.kind = MemberPointer
			s.size = 0
		case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagEnumerationType:
			if at = e.Ref(die.Signature); at != 0 {
				continue
			}
			if s.kind = Record; e.Tag == dwarf.TagEnumerationType {
				s.kind = Enumeration
			}
		}
		return s
	}
	if at == 0 {
		return shape{kind: Void, count: s.count}
	}
	return shape{count: s.count}
}

// tagPointerAuth is Clang's __ptrauth qualifier.
const tagPointerAuth dwarf.Tag = 0x4300

func kindOfBase(encoding, size uint64) Kind {
	const boolean, complexFloat, float, signed, signedChar, unsigned, unsignedChar, utf = 2, 3, 4, 5, 6, 7, 8, 16
	switch {
	case encoding == boolean:
		return Boolean
	case encoding == float || encoding == complexFloat:
		return Floating
	case size == 1:
		return Byte
	case encoding == signed || encoding == signedChar:
		return Signed
	case encoding == unsigned || encoding == unsignedChar || encoding == utf:
		return Unsigned
	}
	return Unstated
}

// elements counts an array's elements. A flexible array has none.
func elements(array *die.Entry) uint64 {
	count := uint64(1)
	var bounds die.Entry
	for w := array.Walk(); w.Next() && w.Read(&bounds); {
		if bounds.Has(die.UpperBound) {
			count *= bounds.Uint(die.UpperBound) + 1
		} else {
			count *= bounds.Uint(die.Count)
		}
	}
	return count
}

// Role is what a member is to its type.
type Role uint8

// The roles.
const (
	Field Role = iota
	Base
	VirtualBase
	TablePointer
	Enumerator
	Virtual // a virtual function
)

// Slot is the place of a member in a type.
type Slot struct {
	Symbol    string // of a virtual function
	Role      Role
	Name      string
	Offset    uint64 // in bits; for an enumerator its value, and for a virtual function its index
	Bits      uint64 // the width of a bit-field
	Line      int
	alignment uint64 // where the source asks for one
}

// eachMember visits what takes part in the layout of a class or enumeration.
func (x *index) eachMember(owner *die.Entry, visit func(slot Slot, of die.Ref)) {
	var e die.Entry
	for w := owner.Walk(); w.Next(); {
		switch tag := w.Tag(); {
		case tag == dwarf.TagMember && !w.Has(die.Declaration) && !w.Has(die.External) && w.Read(&e):
			visit(x.fieldSlot(&e), e.Ref(die.Type))
		case tag == dwarf.TagInheritance && w.Read(&e):
			if offset, _ := e.Value(die.MemberLocation); !e.Is(die.Virtuality) {
				visit(Slot{Role: Base, Offset: 8 * offset}, e.Ref(die.Type))
			} else {
				visit(Slot{Role: VirtualBase}, e.Ref(die.Type))
			}
		case tag == dwarf.TagEnumerator && w.Read(&e):
			// Compilers disagree on the sign of the form, and not on the bits.
			value := e.Uint(die.ConstValue) & (1<<(8*min(owner.Uint(die.ByteSize), 8)) - 1)
			visit(Slot{Role: Enumerator, Name: e.String(die.Name), Offset: value}, 0)
		case tag == dwarf.TagSubprogram && w.Has(die.VtableSlot) && w.Read(&e):
			// GCC gives destructors no index, and the two spell conversion operators differently.
			index, ok := e.Value(die.VtableSlot)
			if name := e.String(die.Name); ok && !e.Is(die.Artificial) && !strings.HasPrefix(name, "~") {
				if strings.HasPrefix(name, "operator ") {
					name = "operator"
				}
				symbol := e.String(die.LinkageName)
				visit(Slot{Role: Virtual, Name: name, Symbol: symbol, Offset: index, Line: lineOf(&e)}, 0)
			}
		}
	}
}

func (x *index) fieldSlot(e *die.Entry) Slot {
	offset, _ := e.Value(die.MemberLocation)
	slot := Slot{Name: e.String(die.Name), Offset: 8*offset + e.Uint(die.DataBitOffset), Line: lineOf(e)}
	slot.alignment = e.Uint(die.Alignment)
	if strings.HasPrefix(slot.Name, "_vptr") && e.Is(die.Artificial) {
		slot.Role = TablePointer
		slot.Name = ""
	}
	if slot.Bits = e.Uint(die.BitSize); slot.Bits == 0 {
		return slot
	}
	if e.Has(die.BitOffset) { // the older form counts from the high end of a storage unit
		slot.Offset += 8*e.Uint(die.ByteSize) - e.Uint(die.BitOffset) - slot.Bits
	}
	if slot.Bits == 8*x.shapeOf(e.Ref(die.Type)).size {
		slot.Bits = 0 // some versions of Clang write it as a plain member
	}
	return slot
}

// layoutHash covers all that a full comparison looks at.
func (x *index) layoutHash(i int32) uint64 {
	sc := &x.scopes[i]
	var e die.Entry
	if sc.layout != 0 || !x.enter(sc.at, &e) {
		return sc.layout
	}
	defer x.leave()
	sc.layout = 1 // ends cycles
	hash := mix(0, e.Uint(die.ByteSize), uint64(x.declaredPassing(&e, sc.name)))
	alignment := e.Uint(die.Alignment)
	sc.pattern = x.patternOf(i, &e)
	x.eachMember(&e, func(slot Slot, of die.Ref) {
		sc.pattern.add(&slot)
		alignment = max(alignment, slot.alignment)
		hash = mix(xxh3.HashStringSeed(slot.Name, hash), slot.Offset, slot.Bits<<8|uint64(slot.Role))
		if slot.Role != TablePointer && of != 0 {
			hash = mix(hash, x.typeHash(of), 0)
		}
	})
	sc.layout = mix(hash, alignment, 0)
	return sc.layout
}

func (x *index) typeHash(at die.Ref) (hash uint64) {
	for range maxDepth {
		s := x.shapeOf(at)
		switch s.kind {
		case Record, Enumeration:
			i := x.scopeAt(s.at)
			if sc := x.named(i); sc.name != "" {
				return mix(hash, sc.key, s.count)
			}
			return mix(hash, x.layoutHash(i), s.count)
		case Pointer:
			hash = mix(hash, uint64(Pointer), s.count)
			at = s.pointee
		default:
			return mix(hash, s.size<<8|uint64(s.kind), s.count)
		}
	}
	return hash
}
