// Package die reads DWARF 2 to 5 fast enough to visit every type of a link.
//
// It decodes only the attributes that the rules use, and steps over everything else by the sizes
// that abbreviations fix. Reads never fail loudly: the first fault is kept for Data.Err, and yields nothing.
package die

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"sort"

	"linkonce/internal/dwarf/producer"
	"linkonce/internal/object"
)

var le = binary.LittleEndian

// Ref is the place of an entry in a Data. No entry is at 0.
type Ref uint32

// Lost is where a reference leads that cannot be followed. It is not 0, which stands for no reference, as in the type
// void. Nothing can be read there.
const Lost Ref = 1

// Data is the debug information of one file. It is not safe for concurrent use.
type Data struct {
	Units []*Unit

	file                    *object.File
	loader                  *Loader
	sections                sectionSet
	info                    []byte // all sections of units, end to end
	abbrev, str, strOffsets []byte
	abbrevBase              uint64 // of the units being read, in a package
	signatures              map[uint64]Ref
	lineTables              map[lineKey]*lineTable // if there are several units
	supplement              *supplement
	adopted                 []*Unit     // for each unit of the supplement, its copy here
	definitions             map[Ref]Ref // of the declared types that modules define
	shared                  bool
	err, lacks              error
}

// Unit is a compile unit, or one that describes things for those: a type unit, a partial unit or a module's.
type Unit struct {
	Root   Entry
	IsType bool // it is not a compile unit

	data              *Data
	home              *Data // has its strings and its line table; it is data unless the unit is from another file
	supplementary     bool
	imports           []*Unit
	importer          *Unit // of a partial unit, which states no language and no compiler
	skeleton          *Unit // of a split unit; it has the addresses and the line table
	start, first, end Ref
	sectionStart      Ref
	version           uint16
	offsetSize        uint8
	addressSize       uint8
	abbrevs           *abbrevTable
	dwoID             uint64
	strBase, addrBase uint64
	lineBase          uint64 // of a type unit in a package
	lines             *lineTable
}

// Err returns the first fault that reading met.
func (d *Data) Err() error { return d.err }

func (d *Data) damaged(at Ref, cause string) {
	if d.err == nil && !d.shared {
		var section uint64
		if indexes := d.sections[debugInfo].indexes; len(indexes) > 0 {
			section = d.file.Sections[indexes[0]].Offset
		}
		d.err = d.file.Damaged(section, "in its debug information, at %#x of the units, %s", at, cause)
	}
}

// lack notes why a companion file could not be read. What the file itself says stays sound.
func (d *Data) lack(err error) { d.lacks = errors.Join(d.lacks, err) }

const tooLarge = "over 2 GB of debug information in one object"

func (d *Data) unsupported(format string, args ...any) {
	d.err = cmp.Or(d.err, error(&object.UnsupportedError{File: d.file.Name, Reason: fmt.Sprintf(format, args...)}))
}

// The values of DW_UT_* that change a header.
const (
	unitType         = 2
	unitSkeleton     = 4
	unitSplitCompile = 5
	unitSplitType    = 6
)

// readUnits reads the headers in one section. typesOnly is for DWARF 4's .debug_types.
func (d *Data) readUnits(start, end int, typesOnly bool, tables map[abbrevKey]*abbrevTable) {
	for at := start; at < end && d.err == nil; {
		u := d.readUnit(at, end, typesOnly, tables)
		if u == nil {
			return
		}
		u.sectionStart = Ref(start)
		at = int(u.end)
		if u.first < u.end && u.Read(u.first, &u.Root) {
			u.strBase, u.addrBase = u.Root.Uint(strOffsetsBase), u.Root.Uint(addrBase)
			u.dwoID = cmp.Or(u.dwoID, u.Root.Uint(dwoID))
			u.IsType = u.IsType || u.isPartial()
			d.Units = append(d.Units, u)
		}
	}
}

func (d *Data) readUnit(at, end int, typesOnly bool, tables map[abbrevKey]*abbrevTable) *Unit {
	c := cursor{data: d.info[:end], at: at}
	u := &Unit{data: d, home: d, start: Ref(at), IsType: typesOnly}
	u.offsetSize = c.enterUnit()
	u.end = Ref(len(c.data))
	u.version = uint16(c.fixed(2))
	if !c.failed && (u.version < 2 || u.version > 5) {
		d.unsupported("DWARF version %d", u.version)
		return nil
	}
	var kind, addressSize, abbrevAt uint64
	if u.version == 5 {
		kind, addressSize, abbrevAt = c.fixed(1), c.fixed(1), c.fixed(int(u.offsetSize))
	} else {
		abbrevAt, addressSize = c.fixed(int(u.offsetSize)), c.fixed(1)
	}
	switch {
	case typesOnly || kind == unitType || kind == unitSplitType:
		signature, typeAt := c.fixed(8), c.fixed(int(u.offsetSize))
		u.IsType = true
		d.sign(signature, u.start+Ref(typeAt))
	case kind == unitSkeleton || kind == unitSplitCompile:
		u.dwoID = c.fixed(8)
	}
	if u.addressSize = uint8(addressSize); c.failed || addressSize != 4 && addressSize != 8 {
		d.damaged(u.start, "a unit has an impossible header")
		return nil
	}
	key := abbrevKey{d.abbrevBase + abbrevAt, u.offsetSize, u.addressSize, u.version == 2}
	if tables[key] == nil {
		tables[key] = d.readAbbrevs(key)
	}
	u.first = Ref(c.at)
	u.abbrevs = tables[key]
	return u
}

func (d *Data) sign(signature uint64, at Ref) {
	if d.signatures == nil {
		d.signatures = map[uint64]Ref{}
	}
	d.signatures[signature] = at
}

// Read decodes the entry at a place in any unit, and reports whether there is one.
func (d *Data) Read(at Ref, e *Entry) bool {
	if at <= Lost {
		return false
	}
	u := e.Unit // most references stay inside a unit
	if u == nil || u.data != d || at < u.first || at >= u.end {
		index := sort.Search(len(d.Units), func(i int) bool { return d.Units[i].end > at })
		if index == len(d.Units) || at < d.Units[index].first {
			d.damaged(at, "a reference leads to no unit")
			return false
		}
		u = d.Units[index]
	}
	return u.Read(at, e)
}

// Language is a unit's source language, as far as the rules care.
type Language uint8

// The languages. CXX includes Objective-C++, and C includes Objective-C.
const (
	OtherLanguage Language = iota
	C
	CXX
	Swift
)

// Language returns the language of the unit.
func (u *Unit) Language() Language {
	switch cmp.Or(u.importer, u).Root.Uint(language) {
	case 0x01, 0x02, 0x0c, 0x10, 0x1d, 0x2c, 0x3e:
		return C
	case 0x04, 0x11, 0x19, 0x1a, 0x21, 0x2a, 0x2b, 0x3a:
		return CXX
	case 0x1e:
		return Swift
	}
	return OtherLanguage
}

// Compiler returns what made the unit.
func (u *Unit) Compiler() producer.Compiler {
	u, l := cmp.Or(u.importer, u), u.data.loader
	if u.data.shared {
		return producer.Parse(u.Root.String(Producer) + " " + u.Root.String(Flags))
	}
	if name, flags := u.Root.String(Producer), u.Root.String(Flags); name != l.producer || flags != l.flags {
		both := name + " " + flags
		l.producer, l.flags, l.compiler = both[:len(name)], both[len(name)+1:], producer.Parse(both)
	}
	return l.compiler
}

// outer returns the unit that holds this one's addresses and line table.
func (u *Unit) outer() *Unit { return cmp.Or(u.skeleton, u) }
