package die

import (
	"debug/dwarf"
	"math/bits"
)

// Attr is one of the attributes that are decoded.
type Attr uint8

// The attributes, named as in DWARF.
const (
	ignored Attr = iota
	Name
	LinkageName
	Type
	ByteSize
	BitSize
	BitOffset
	DataBitOffset
	MemberLocation
	Declaration
	Artificial
	External
	Origin // DW_AT_specification or DW_AT_abstract_origin
	Signature
	DeclFile
	DeclLine
	CallFile
	CallLine
	LowPC
	highPC
	Ranges
	Location
	Encoding
	Count
	UpperBound
	ConstValue
	Virtuality
	VtableSlot
	CallingConvention
	Defaulted
	Deleted
	Inline
	Alignment
	Prototyped
	Vector   // DW_AT_GNU_vector
	AllCalls // DW_AT_call_all_calls or its GNU forerunner
	Producer
	Flags        // DW_AT_APPLE_flags
	RuntimeClass // DW_AT_APPLE_runtime_class, which marks an Objective-C class
	Optimized    // DW_AT_APPLE_optimized
	frameBase
	sibling
	language
	compDir
	stmtList
	strOffsetsBase
	addrBase
	rangesBase
	dwoName
	dwoID
	imported
	attrCount
)

var standardAttrs = [...]Attr{
	dwarf.AttrName: Name, dwarf.AttrLinkageName: LinkageName, dwarf.AttrType: Type, dwarf.AttrByteSize: ByteSize,
	dwarf.AttrBitSize: BitSize, dwarf.AttrBitOffset: BitOffset, dwarf.AttrDataBitOffset: DataBitOffset,
	dwarf.AttrDataMemberLoc: MemberLocation, dwarf.AttrDeclaration: Declaration, dwarf.AttrArtificial: Artificial,
	dwarf.AttrExternal: External, dwarf.AttrSpecification: Origin, dwarf.AttrAbstractOrigin: Origin,
	dwarf.AttrSignature: Signature, dwarf.AttrDeclFile: DeclFile, dwarf.AttrDeclLine: DeclLine, dwarf.AttrLowpc: LowPC,
	dwarf.AttrRanges: Ranges, dwarf.AttrLocation: Location, dwarf.AttrEncoding: Encoding, dwarf.AttrCount: Count,
	dwarf.AttrUpperBound: UpperBound, dwarf.AttrConstValue: ConstValue, dwarf.AttrVirtuality: Virtuality,
	dwarf.AttrVtableElemLoc: VtableSlot, dwarf.AttrCalling: CallingConvention, dwarf.AttrDefaulted: Defaulted,
	dwarf.AttrDeleted: Deleted, dwarf.AttrAlignment: Alignment, dwarf.AttrCallAllCalls: AllCalls,
	dwarf.AttrProducer: Producer, dwarf.AttrSibling: sibling, dwarf.AttrLanguage: language, dwarf.AttrCompDir: compDir,
	dwarf.AttrStmtList: stmtList, dwarf.AttrStrOffsetsBase: strOffsetsBase, dwarf.AttrAddrBase: addrBase,
	dwarf.AttrDwoName: dwoName, dwarf.AttrHighpc: highPC, dwarf.AttrRnglistsBase: rangesBase,
	dwarf.AttrInline:   Inline,
	dwarf.AttrCallFile: CallFile, dwarf.AttrCallLine: CallLine, dwarf.AttrPrototyped: Prototyped,
	dwarf.AttrFrameBase: frameBase, dwarf.AttrImport: imported,
}

var vendorAttrs = map[uint64]Attr{
	0x2107: Vector,
	0x2007: LinkageName, 0x2117: AllCalls, 0x2130: dwoName, 0x2131: dwoID, 0x2133: addrBase, 0x3fe2: Flags,
	0x2132: rangesBase, 0x3fe1: Optimized, 0x3fe6: RuntimeClass,
}

// class says what the number that a form holds means.
type class uint8

const (
	unknownForm class = iota
	number
	address
	listIndex
	unitRef
	sectionRef
	signatureRef
	block // the number is the length of the bytes that follow
	inlineString
	strOffset
	lineStrOffset
	strIndex
	addrIndex
	supplementRef
	supplementStr
	tooWide
)

// The widths that are not a count of bytes.
const (
	offsetWide = -1 - iota
	addressWide
	ulebWide
	slebWide
	textWide
)

type form struct {
	class class
	width int8
}

const (
	formRefAddr       = 0x10
	formFlagPresent   = 0x19
	formImplicitConst = 0x21
)

var standardForms = [...]form{
	0x01: {address, addressWide},
	0x03: {block, 2}, 0x04: {block, 4}, 0x05: {number, 2}, 0x06: {number, 4}, 0x07: {number, 8},
	0x08: {inlineString, textWide}, 0x09: {block, ulebWide}, 0x0a: {block, 1}, 0x0b: {number, 1}, 0x0c: {number, 1},
	0x0d: {number, slebWide}, 0x0e: {strOffset, offsetWide}, 0x0f: {number, ulebWide},
	formRefAddr: {sectionRef, offsetWide}, formImplicitConst: {number, 0},
	0x11: {unitRef, 1}, 0x12: {unitRef, 2}, 0x13: {unitRef, 4}, 0x14: {unitRef, 8}, 0x15: {unitRef, ulebWide},
	0x17: {number, offsetWide}, 0x18: {block, ulebWide}, formFlagPresent: {number, 0}, 0x1a: {strIndex, ulebWide},
	0x1b: {addrIndex, ulebWide}, 0x1c: {supplementRef, 4}, 0x1d: {supplementStr, offsetWide}, 0x1e: {tooWide, 16},
	0x1f: {lineStrOffset, offsetWide}, 0x20: {signatureRef, 8}, 0x22: {number, ulebWide},
	0x23: {listIndex, ulebWide}, 0x24: {supplementRef, 8}, 0x25: {strIndex, 1}, 0x26: {strIndex, 2},
	0x27: {strIndex, 3},
	0x28: {strIndex, 4}, 0x29: {addrIndex, 1}, 0x2a: {addrIndex, 2}, 0x2b: {addrIndex, 3}, 0x2c: {addrIndex, 4},
}

var vendorForms = map[uint64]form{
	0x1f01: {addrIndex, ulebWide}, 0x1f02: {strIndex, ulebWide},
	0x1f20: {supplementRef, offsetWide}, 0x1f21: {supplementStr, offsetWide},
}

func formOf(code uint64, offsetSize, addressSize uint8) (f form) {
	if code < uint64(len(standardForms)) {
		f = standardForms[code]
	} else {
		f = vendorForms[code]
	}
	switch f.width {
	case offsetWide:
		f.width = int8(offsetSize)
	case addressWide:
		f.width = int8(addressSize)
	}
	return f
}

// field is one attribute of an abbreviation.
type field struct {
	constant uint64 // the value of a form that takes no bytes
	form
	attr Attr
	// Its place: after so many of the fields whose size varies, and so many bytes on from the last of those.
	after  uint8
	offset uint16
}

func (f *field) varies() bool { return f.width < 0 || f.class == block }

type abbrev struct {
	fields   []field
	has      uint64           // a bit for each Attr
	varying  uint64           // a bit for each field whose size varies
	index    [attrCount]uint8 // of the field of each Attr that it has
	tail     uint16           // the bytes after the last such field, or of all if there is none
	tag      dwarf.Tag
	children bool
}

type abbrevKey struct {
	offset                  uint64
	offsetSize, addressSize uint8
	version2                bool
}

// abbrevTable is indexed by code. Compilers number from 1 without gaps.
type abbrevTable []abbrev

// maxFields bounds the work for one entry, whose attributes need not take any bytes.
const maxFields = 64

// abbrevArena holds the tables of one Load, end to end. When it grows, the earlier ones stay in the old memory.
type abbrevArena struct {
	entries []abbrev
	fields  []field
}

func (d *Data) readAbbrevs(key abbrevKey) *abbrevTable {
	c := cursorAt(d.abbrev, key.offset)
	arena := &d.loader.abbrevs
	// An image has thousands of tables, and growing would copy them all.
	const roomForOne, chunk = 1 << 10, 1 << 14
	if len(arena.entries) > chunk-roomForOne {
		*arena = abbrevArena{make([]abbrev, 0, chunk), make([]field, 0, cap(arena.fields))}
	}
	start := len(arena.entries)
	entries, fields := append(arena.entries, abbrev{}), arena.fields
	for code := c.uleb(); code != 0 && d.err == nil; code = c.uleb() {
		if code != uint64(len(entries)-start) {
			d.unsupported("DWARF abbreviations that are not numbered in order")
		}
		entries = append(entries, abbrev{})
		a := &entries[len(entries)-1]
		a.tag = dwarf.Tag(c.uleb())
		a.children = c.fixed(1) != 0
		first := len(fields)
		for name, formCode := c.uleb(), c.uleb(); name != 0 && d.err == nil; name, formCode = c.uleb(), c.uleb() {
			fields = append(fields, field{})
			f := &fields[len(fields)-1]
			d.readField(f, &c, key, name, formCode)
			a.add(f, len(fields)-1-first)
		}
		if a.fields = fields[first:]; len(a.fields) > maxFields {
			c.fail()
		}
	}
	*arena = abbrevArena{entries, fields}
	table := abbrevTable(entries[start:])
	if c.failed {
		d.damaged(0, "a table of abbreviations is cut short or impossible")
	}
	return &table
}

func (d *Data) readField(f *field, c *cursor, key abbrevKey, name, formCode uint64) {
	f.form = formOf(formCode, key.offsetSize, key.addressSize)
	switch {
	case f.class == unknownForm && !c.failed:
		d.unsupported("DWARF form %#x", formCode)
	case formCode == formImplicitConst:
		f.constant = uint64(c.sleb())
	case formCode == formFlagPresent:
		f.constant = 1
	case formCode == formRefAddr && key.version2:
		f.width = int8(key.addressSize)
	}
	switch {
	case f.class == tooWide:
	case name < uint64(len(standardAttrs)):
		f.attr = standardAttrs[name]
	default:
		f.attr = vendorAttrs[name]
	}
}

func (a *abbrev) add(f *field, index int) {
	a.has |= 1 << f.attr
	a.index[f.attr] = uint8(index)
	f.after = uint8(bits.OnesCount64(a.varying))
	f.offset = a.tail
	if f.varies() {
		a.varying |= 1 << index
		a.tail = 0
	} else {
		a.tail += uint16(f.width)
	}
}

// pastVarying returns the place after the first few of the fields whose size varies, from the start of the attributes.
func (a *abbrev) pastVarying(data []byte, at, count int) int {
	for rest := a.varying; rest != 0 && count > 0; rest &= rest - 1 {
		f := &a.fields[bits.TrailingZeros64(rest)]
		count--
		// Most are short expressions, whose length takes one byte.
		if at += int(f.offset); at < len(data) && f.width == ulebWide && data[at] < 0x80 {
			if f.class == block {
				at += int(data[at])
			}
			at++
			continue
		}
		c := cursor{data: data, at: at}
		if c.value(f); c.failed {
			return len(data) + 1
		}
		at = c.at
	}
	return at
}
