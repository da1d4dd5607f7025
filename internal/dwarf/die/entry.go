package die

import (
	"debug/dwarf"
	"iter"

	"linkonce/internal/object"
)

// Entry is an entry, whose attributes are decoded as they are asked for. Its strings share the memory of its Data.
type Entry struct {
	Unit *Unit
	At   Ref
	Tag  dwarf.Tag

	abbrev *abbrev
	attrs  Ref // where they start
	has    uint64
}

// get decodes an attribute that the entry has. Of a block, the place is the high half and the length the low.
func (e *Entry) get(attr Attr) (class, uint64) {
	data := e.Unit.data.info[:e.Unit.end]
	f := &e.abbrev.fields[e.abbrev.index[attr]]
	at := e.placeOf(f)
	if uint8(f.width) <= 8 && f.class != block && at+8 <= len(data) {
		return f.class, le.Uint64(data[at:])&(1<<(8*uint(f.width))-1) | f.constant
	}
	c := cursor{data: data, at: at}
	if value := c.value(f); !c.failed {
		return f.class, value
	}
	e.Unit.data.damaged(e.At, "an entry runs past the end of its unit")
	return unknownForm, 0
}

// placeOf returns where the value of one of the entry's fields starts.
func (e *Entry) placeOf(f *field) int {
	if f.after == 0 {
		return int(e.attrs) + int(f.offset)
	}
	return e.abbrev.pastVarying(e.Unit.data.info[:e.Unit.end], int(e.attrs), int(f.after)) + int(f.offset)
}

// Has reports whether the entry has an attribute.
func (e *Entry) Has(attr Attr) bool { return e.has>>attr&1 != 0 }

// Uint returns a constant or flag, or 0.
func (e *Entry) Uint(attr Attr) uint64 {
	if e.Has(attr) {
		if class, value := e.get(attr); class == number {
			return value
		}
	}
	return 0
}

// Is reports whether a flag is set.
func (e *Entry) Is(attr Attr) bool { return e.Uint(attr) != 0 }

// Ref returns the entry that an attribute refers to. It is 0 if the attribute is absent, and else may be Lost.
func (e *Entry) Ref(attr Attr) Ref {
	u := e.Unit
	if !e.Has(attr) {
		return 0
	} else if e.abbrev.has>>attr&1 == 0 {
		return u.data.definitions[e.At]
	}
	switch class, value := e.get(attr); {
	case class == unitRef && value > 0:
		return max(u.start+Ref(value), Lost)
	case u.refersToSupplement(class):
		return u.data.inSupplement(value)
	case class == sectionRef:
		return max(u.sectionStart+Ref(value), Lost)
	case class == signatureRef:
		return max(u.data.signatures[value], Lost)
	}
	return Lost
}

// Source returns the file that an attribute names, or nil.
func (e *Entry) Source(attr Attr) *Source {
	if !e.Has(attr) {
		return nil
	}
	return e.Unit.source(e.Uint(attr))
}

// Origins yields the entry at a place, then its abstract instance and its declaration, which hold what it leaves out.
func (d *Data) Origins(at Ref) iter.Seq[*Entry] {
	const maxHops = 8 // a damaged chain can loop
	return func(yield func(*Entry) bool) {
		var e Entry
		for hop := 0; hop < maxHops && d.Read(at, &e) && yield(&e); hop++ {
			at = e.Ref(Origin)
		}
	}
}

// String returns a string attribute, or "".
func (e *Entry) String(attr Attr) string {
	if !e.Has(attr) {
		return ""
	}
	class, value := e.get(attr)
	return e.Unit.text(class, value, e.Unit.data.info)
}

func (u *Unit) text(kind class, value uint64, inline []byte) (text string) {
	switch kind {
	case inlineString:
		text, _ = object.CString(inline, value)
	case lineStrOffset:
		text, _ = object.CString(u.home.section(debugLineStr), value)
	case strIndex:
		c := cursorAt(u.home.strOffsets, u.strBase+value*uint64(u.offsetSize))
		if value = c.fixed(int(u.offsetSize)); c.failed {
			return ""
		}
		fallthrough
	case strOffset:
		text, _ = object.CString(u.home.str, value)
	case supplementStr:
		if s := u.data.supplement; s != nil {
			text, _ = object.CString(s.home.str, value)
		}
	}
	return text
}

// The operations of the expressions that are evaluated.
const (
	opAddr         = 0x03
	opConst4u      = 0x0c
	opConst8u      = 0x0e
	opConstu       = 0x10
	opPlusUconst   = 0x23
	opLit0         = 0x30
	opFormTLS      = 0x9b
	opAddrx        = 0xa1
	opConstx       = 0xa2
	opGNUPushTLS   = 0xe0
	opGNUAddrIndex = 0xfb
)

// Value evaluates an attribute that is an address, an offset or an index, in whichever form it is written.
// It fails for an expression that needs a running program.
func (e *Entry) Value(attr Attr) (uint64, bool) {
	if !e.Has(attr) {
		return 0, false
	}
	switch class, value := e.get(attr); class {
	case number, address:
		return value, attr != Location // there it is the offset of a list
	case addrIndex:
		return e.Unit.address(value)
	case block:
		return e.Unit.evaluate(e.Unit.data.info[value>>32:][:uint32(value)])
	}
	return 0, false
}

func (u *Unit) evaluate(expression []byte) (value uint64, ok bool) {
	c := cursor{data: expression}
	switch op := c.fixed(1); {
	case op == opAddr:
		value, ok = c.fixed(int(u.addressSize)), true
	case op == opConst4u:
		value, ok = c.fixed(4), true
	case op == opConst8u:
		value, ok = c.fixed(8), true
	case op == opConstu || op == opPlusUconst:
		value, ok = c.uleb(), true
	case op == opAddrx || op == opConstx || op == opGNUAddrIndex:
		value, ok = u.address(c.uleb())
	case op >= opLit0 && op < opLit0+32:
		value, ok = op-opLit0, true
	}
	if c.more() {
		op := c.fixed(1)
		ok = ok && (op == opFormTLS || op == opGNUPushTLS)
	}
	return value, ok && !c.failed && !c.more()
}

func (u *Unit) address(index uint64) (uint64, bool) {
	c := cursorAt(u.outer().data.section(debugAddr), u.outer().addrBase+uint64(u.addressSize)*index)
	address := c.fixed(int(u.addressSize))
	return address, !c.failed
}

// abbrevAt returns the abbreviation of the entry at a place and the start of its attributes.
// It is nil for the null entry that ends a list, and after a fault, when the rest of the unit is given up.
func (u *Unit) abbrevAt(at Ref) (*abbrev, Ref) {
	if at >= u.end {
		return nil, u.end
	}
	code, next := uint64(u.data.info[at]), at+1
	if code >= 0x80 {
		c := cursor{data: u.data.info[:u.end], at: int(at)}
		code = c.uleb()
		next = Ref(c.at)
	}
	switch table := *u.abbrevs; {
	case code == 0:
		return nil, next
	case code < uint64(len(table)):
		return &table[code], next
	}
	u.data.damaged(at, "an entry has no abbreviation")
	return nil, u.end
}

// Read decodes the entry at a place in the unit, and reports whether there is one.
func (u *Unit) Read(at Ref, e *Entry) bool {
	a, start := u.abbrevAt(at)
	if a == nil {
		return false
	}
	if start+Ref(a.tail) > u.end {
		u.data.damaged(at, "an entry runs past the end of its unit")
		return false
	}
	*e = Entry{u, at, a.tag, a, start, u.attrsOf(a, at)}
	return true
}

// attrsOf returns a bit for each attribute of an entry. One that a module defines has a Signature beside its own.
func (u *Unit) attrsOf(a *abbrev, at Ref) uint64 {
	if u.data.definitions != nil && a.has>>Declaration&1 != 0 && u.data.definitions[at] != 0 {
		return a.has | 1<<Signature
	}
	return a.has
}

func (c *cursor) value(f *field) (value uint64) {
	switch {
	case f.width > 8:
		c.take(uint64(f.width))
	case f.width >= 0:
		value = c.fixed(int(f.width)) | f.constant
	case f.width == ulebWide:
		value = c.uleb()
	case f.width == slebWide:
		value = uint64(c.sleb())
	default:
		value = uint64(c.at)
		c.text()
	}
	if f.class == block {
		start := min(c.at, len(c.data))
		return uint64(start)<<32 | uint64(len(c.take(value)))
	}
	return value
}
