package facts

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"strings"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/target"
	"linkonce/internal/dwarf/die"
)

// Expected is what a unit's debug information expects of another's code, in the terms that code shows: which
// registers a function gets, and which bytes of an object hold what. It shares no memory with its file.
type Expected struct {
	Signature *Signature // of a function
	Registers []Register
	Complete  bool // Registers has all that a call fills, and does not stop at a parameter that may take any number

	Class *Cells
}

// Register is what a call passes in a general register.
type Register struct {
	Parameter int // counts from 1; 0 for the address of the result
	Size      uint64
	Pointee   *Cells // nil unless it points to a class with a layout
}

// Cells is a class taken apart into its numbers and pointers. Arrays, unions and bit-fields have none, since a program
// may keep anything there.
type Cells struct {
	*Layout
	Cells   []Cell
	Objects []Subobject      // its members and bases at any depth that are classes
	Owner   Subobject        // the last of its own members that is a container or a smart pointer, if there is any
	Methods map[string][]int // by symbol, the registers in which each is known to get such an object

	at die.Ref
}

// Cell is a member that is a number or a pointer.
type Cell struct {
	Path         string // from the outermost member
	Offset, Size uint64
	Kind         Kind
	IsCount      bool // a size_t, which holds neither an address nor packed bits
	IsOpaque     bool // a pointer to void
}

// Subobject is a member or base that is a class.
type Subobject struct {
	Path, Class string // the class's own name, without scopes and template arguments
	Offset      uint64
	IsOwner     bool // it is a container or a smart pointer of the standard library
}

// Expectations decodes the declaration of a function or the definition of a class.
var Expectations = &Reader[Expected]{read: describeEach((*describer).expected)}

func (d *describer) expected(at die.Ref) *Expected {
	var e die.Entry
	if !d.data.Read(at, &e) {
		return nil
	}
	if e.Tag != dwarf.TagSubprogram {
		return &Expected{Class: d.cellsOf(at)}
	}
	expected := &Expected{Signature: d.signature(at)}
	expected.Complete = d.eachRegister(&e, func(parameter int, size uint64, pointee die.Ref) {
		expected.Registers = append(expected.Registers, Register{parameter, size, d.cellsOf(pointee)})
	})
	return expected
}

// eachRegister visits the general registers that a call of a function fills, in order, and reports whether that
// was all.
func (d *describer) eachRegister(function *die.Entry, visit func(parameter int, size uint64, pointee die.Ref)) bool {
	code := target.Of(d.file).Decoder()
	count, known := 0, isPrototyped(function)
	add := func(parameter int, of die.Ref) {
		s := d.shapeOf(of)
		switch {
		case s.kind == Record && d.passingOf(d.scopeAt(s.at)) == ByReference:
			s = shape{size: d.pointerSize, pointee: s.at}
		case s.kind <= Function || s.kind == MemberPointer || s.kind == Record ||
			s.count != 1 || s.size > d.pointerSize:
			known = false
		case s.kind == Floating || parameter == 0:
			return
		}
		if known && count < len(code.Arguments) {
			visit(parameter, s.size, s.pointee)
			count++
		}
	}
	if result := d.typeOf(function); code.Indirect == instr.None && d.shapeOf(result).kind != Void {
		add(0, result)
	}
	parameter := 0
	d.eachParameter(function, func(of die.Ref) {
		parameter++
		add(parameter, of)
	})
	return known
}

// maxCells ends the walk over a class that holds itself, as only damaged data says.
const maxCells = 1 << 16

// cellsOf returns nil for anything but a class with a layout.
func (d *describer) cellsOf(at die.Ref) *Cells {
	s := d.shapeOf(at)
	var class, method die.Entry
	if s.kind != Record || s.size == 0 || s.isArray || !d.data.Read(s.at, &class) || class.Tag == dwarf.TagUnionType {
		return nil
	}
	if d.cells[s.at] == nil {
		c := &Cells{Layout: d.layout(s.at), Methods: map[string][]int{}, at: s.at}
		d.addCells(c, &class, "", 0)
		for w := class.Walk(); w.Next(); {
			if w.Has(die.LinkageName) && w.Read(&method) {
				symbol, register := strings.Clone(method.String(die.LinkageName)), 0
				d.eachRegister(&method, func(_ int, _ uint64, pointee die.Ref) {
					if of := d.shapeOf(pointee); of.at == s.at && !of.isArray {
						c.Methods[symbol] = append(c.Methods[symbol], register)
					}
					register++
				})
			}
		}
		d.cells[s.at] = c
	}
	return d.cells[s.at]
}

// owners are the classes of the standard library that are unusable until a constructor has written to them.
var owners = []string{
	"basic_string", "vector", "deque", "list", "map", "set", "multimap", "multiset", "unordered_map", "unordered_set",
	"shared_ptr", "weak_ptr", "unique_ptr", "function",
}

func (d *describer) addCells(c *Cells, class *die.Entry, path string, start uint64) {
	d.eachMember(class, func(slot Slot, of die.Ref) {
		s, offset := d.shapeOf(of), start+slot.Offset/8
		if slot.Role > Base || slot.Bits != 0 || s.isArray || s.count != 1 || len(c.Cells)+len(c.Objects) >= maxCells {
			return
		}
		inner := strings.Clone(strings.Trim(path+"."+slot.Name, "."))
		var e die.Entry
		if s.kind != Record && s.kind > Function && s.size > 0 {
			opaque := s.kind == Pointer && d.shapeOf(s.pointee).kind == Void
			c.Cells = append(c.Cells, Cell{inner, offset, s.size, s.kind, d.isCount(of), opaque})
		} else if s.kind == Record && d.enter(s.at, &e) {
			defer d.leave()
			sc := d.named(d.scopeAt(s.at))
			part := Subobject{inner, strings.Clone(stem(cmp.Or(sc.name, e.String(die.Name)))), offset, false}
			part.IsOwner = sc.library && slices.Contains(owners, part.Class)
			if c.Objects = append(c.Objects, part); e.Tag != dwarf.TagUnionType {
				d.addCells(c, &e, inner, offset)
			}
			if class.At == c.at && slot.Role == Field && part.IsOwner {
				c.Owner = part
			}
		}
	})
}

func (d *describer) isCount(at die.Ref) bool {
	var e die.Entry
	for steps := 0; steps < maxDepth && d.data.Read(at, &e) && e.Tag != dwarf.TagPointerType; steps++ {
		if e.Tag == dwarf.TagTypedef && e.String(die.Name) == "size_t" {
			return true
		}
		at = e.Ref(die.Type)
	}
	return false
}

// CellAt returns the cell that holds a byte, or nil.
func (c *Cells) CellAt(offset uint64) *Cell {
	for i := range c.Cells {
		if offset-c.Cells[i].Offset < c.Cells[i].Size {
			return &c.Cells[i]
		}
	}
	return nil
}

// IsIn reports whether a byte belongs to one of the class's own members, whose size may not be known.
func (c *Cells) IsIn(part Subobject, offset uint64) bool {
	members := Stored(c.Members)
	return offset >= part.Offset && offset < c.Size &&
		slices.ContainsFunc(members, func(m *Member) bool { return m.Role == Field && m.Name == part.Path }) &&
		!slices.ContainsFunc(members, func(m *Member) bool {
			return m.Role == VirtualBase || m.Offset/8 > part.Offset && m.Offset/8 <= offset
		})
}
