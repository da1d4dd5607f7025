package die

import (
	"cmp"
	"slices"
	"sort"
)

// lineTable is the header of a line program.
type lineTable struct {
	files      []Source
	program    []byte
	step       uint64 // the least length of an instruction
	lineBase   int8
	lineRange  uint64
	operandsOf []byte // each standard opcode, from 1
}

// lineKey is where a line table is.
type lineKey struct {
	home   *Data
	offset uint64
}

// lineTable reads a unit's header once, however many type units share it.
func (u *Unit) lineTable() *lineTable {
	if !u.IsType {
		u = u.outer()
	}
	if u.lines != nil {
		return u.lines
	}
	switch d, key := u.data, (lineKey{u.home, u.lineBase + u.Root.Uint(stmtList)}); {
	case !u.Root.Has(stmtList):
		u.lines = &lineTable{}
	case d.lineTables[key] != nil:
		u.lines = d.lineTables[key]
	default:
		if u.lines = u.readLineTable(cursorAt(u.home.section(debugLine), key.offset)); len(d.Units) == 1 {
			break
		}
		if d.lineTables == nil {
			d.lineTables = map[lineKey]*lineTable{}
		}
		d.lineTables[key] = u.lines
	}
	return u.lines
}

func (u *Unit) readLineTable(c cursor) *lineTable {
	offsetSize := c.enterUnit()
	version := c.fixed(2)
	if version >= 5 {
		c.take(2) // the sizes of an address and a segment selector
	}
	headerSize := c.fixed(int(offsetSize))
	program := c
	program.take(headerSize)
	t := &lineTable{program: program.data[program.at:], step: c.fixed(1)}
	if version >= 4 {
		c.take(1) // operations in an instruction
	}
	c.take(1) // whether rows start statements
	t.lineBase, t.lineRange = int8(c.fixed(1)), c.fixed(1)
	t.operandsOf = c.take(c.fixed(1) - 1)
	t.files = u.readFiles(&c, version, offsetSize)
	return t
}

// Row gives a line to some addresses.
type Row struct {
	Range
	Source *Source
	Line   int
}

// The opcodes of a line program that matter, standard and extended.
const (
	lineExtended, lineCopy, lineAdvancePC, lineAdvanceLine, lineSetFile = 0, 1, 2, 3, 4
	lineConstAddPC, lineFixedAdvancePC                                  = 8, 9
	lineEndSequence, lineSetAddress                                     = 1, 2
)

// Rows runs the unit's line program, and returns the rows of the code that the file holds, by address.
// If there are wanted ranges, which must be in order and apart, it returns only the rows that reach into one.
func (u *Unit) Rows(wanted ...Range) (rows []Row) {
	ahead := wanted
	isWanted := func(r Range) bool {
		if passed := len(wanted) - len(ahead); len(ahead) > 0 && ahead[0].High <= r.Low ||
			passed > 0 && wanted[passed-1].High > r.Low {
			ahead = wanted[sort.Search(len(wanted), func(i int) bool { return wanted[i].High > r.Low }):]
		}
		return len(wanted) == 0 || len(ahead) > 0 && ahead[0].Low < r.High
	}
	t := u.lineTable()
	special := uint64(len(t.operandsOf) + 1)
	addr, file, line := uint64(0), uint64(1), 1
	var previous struct {
		addr, file uint64
		line       int
	}
	var started, live bool
	emit := func() {
		if r := (Range{previous.addr, addr}); !started {
			started, live = true, u.isCode(addr)
		} else if live && r.Low < r.High && isWanted(r) {
			rows = append(rows, Row{r, u.source(previous.file), previous.line})
		}
		previous.addr, previous.file, previous.line = addr, file, line
	}
	for c := (cursor{data: t.program}); c.more() && t.lineRange > 0; {
		switch op := c.fixed(1); {
		case op >= special:
			addr += (op - special) / t.lineRange * t.step
			line += int(t.lineBase) + int((op-special)%t.lineRange)
			emit()
		case op == lineExtended:
			switch extended := (cursor{data: c.take(c.uleb())}); extended.fixed(1) {
			case lineSetAddress:
				addr = extended.fixed(int(u.addressSize))
			case lineEndSequence:
				emit()
				started = false
				addr, file, line = 0, 1, 1
			}
		case op == lineCopy:
			emit()
		case op == lineAdvancePC:
			addr += c.uleb() * t.step
		case op == lineAdvanceLine:
			line += int(c.sleb())
		case op == lineSetFile:
			file = c.uleb()
		case op == lineConstAddPC:
			addr += (255 - special) / t.lineRange * t.step
		case op == lineFixedAdvancePC:
			addr += c.fixed(2)
		default:
			for range t.operandsOf[op-1] {
				c.uleb()
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(a.Low, b.Low) })
	return rows
}
