package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"linkonce/internal/arch/target"
	"linkonce/internal/arch/track"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxxname"
	"linkonce/internal/plain"
	"linkonce/internal/symname"
)

// Access is a function that gets a pointer to an object in one of its registers.
type Access struct {
	facts.Copy
	Register int
}

// Misfit is something that a function does to an object, and that a layout rules out.
type Misfit struct {
	facts.Copy
	Why string

	offset uint64 // of the member
	alone  bool   // nothing else can explain it
}

// WithAccesses compares a layout with what the code of another unit does to such objects, and returns one misfit for
// each member. A single one may be a cast, so it takes two for a proof. A plain struct, which has no methods in that
// unit, is cast more freely, and needs one more.
func WithAccesses(layout *facts.Cells, isPlain bool, accesses []Access) (verdict Verdict, misfits []Misfit) {
	for _, each := range accesses {
		code := each.Interface()
		if code == nil {
			continue
		}
		fields := code.Parameters[each.Register].Fields
		for _, field := range fields {
			if m, excused := misfitOf(layout, each.Copy, field); excused {
				verdict = Excused(excuse.ReservedSpace)
			} else if m.Why != "" {
				misfits = append(misfits, m)
			}
		}
		if each.Register == 0 && code.Complete && cxxname.IsConstructor(each.Symbol.Name) &&
			facts.OwnerKey(each.Symbol.Name) == layout.Key && leavesUnbuilt(layout, fields) {
			why := fmt.Sprintf("%s never touches offset %d or beyond, where %s is to be built",
				symname.Readable(each.Symbol.Name), layout.Owner.Offset, layout.Owner.Path)
			misfits = append(misfits, Misfit{each.Copy, why, layout.Owner.Offset, false})
		}
	}
	slices.SortStableFunc(misfits, func(a, b Misfit) int {
		return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.Symbol.Name, b.Symbol.Name))
	})
	misfits = slices.CompactFunc(misfits, func(a, b Misfit) bool { return a.offset == b.offset })
	count := len(misfits)
	if isPlain {
		count--
	}
	switch {
	case count > 1 || slices.ContainsFunc(misfits, func(m Misfit) bool { return m.alone }):
		return Differs(Proven, misfits[0].Why), misfits
	case count == 1:
		return Differs(Likely, misfits[0].Why), misfits
	}
	return verdict, nil
}

// reservedNames are what members are called that a later version may give another type.
var reservedNames = []string{"reserved", "unused", "pad", "padding", "spare", "dummy", "opaque"}

func isReserved(cell *facts.Cell) bool {
	words := strings.FieldsFunc(strings.ToLower(cell.Path), func(r rune) bool { return r < 'a' || r > 'z' })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(reservedNames, word) })
}

func misfitOf(layout *facts.Cells, by facts.Copy, field track.Field) (m Misfit, excused bool) {
	offset := uint64(field.Offset)
	if track.IsSizedDelete(field.Callee) && offset == 0 && cxxname.IsDeleting(by.Symbol.Name) {
		if size := uint64(field.Size); size != 0 && size != layout.Size {
			why := fmt.Sprintf("%s frees %d bytes, not %d", symname.Readable(by.Symbol.Name), size, layout.Size)
			return Misfit{by, why, layout.Size, true}, false
		}
		return m, false
	}
	if field.Use == track.Hands {
		return misplacedPart(layout, by, field), false
	}
	cell := layout.CellAt(offset)
	if cell == nil || cell.IsOpaque {
		return m, false
	}
	does := misuse(cell, field, target.Of(by.File).PointerSize)
	if does == "" || isReserved(cell) {
		return m, does != ""
	}
	why := fmt.Sprintf("`%s` at %#x in %s %s at offset %d, which is in %s: %s at %d", by.Instruction(field.PC),
		field.PC, symname.Readable(by.Symbol.Name), does, offset, cell.Path, describeCell(cell), cell.Offset)
	return Misfit{Copy: by, Why: why, offset: cell.Offset}, false
}

// misplacedPart looks at a call that constructs or destroys something inside an object.
func misplacedPart(layout *facts.Cells, by facts.Copy, call track.Field) Misfit {
	offset, callee := uint64(call.Offset), cxxname.Parse(call.Callee)
	verb := map[cxxname.Role]string{cxxname.Constructor: "constructs", cxxname.Destructor: "destroys"}[callee.Role]
	if verb == "" || offset == 0 { // a base, a delegate, or another class that the object turns into
		return Misfit{}
	}
	class, elsewhere := strings.TrimPrefix(callee.Last(), "~"), false
	for _, part := range layout.Objects {
		if part.Class == class && part.Offset == offset {
			return Misfit{}
		}
		// The place may also be storage that trails the object, or be part of a member that is only declared.
		elsewhere = elsewhere || part.Class == class &&
			(offset >= layout.Size || part.IsOwner && layout.IsIn(part, offset))
	}
	// A word or a pointer to void may be storage for a small object.
	cell := layout.CellAt(offset)
	if !elsewhere && (cell == nil || cell.IsOpaque || isWord(cell, target.Of(by.File).PointerSize) && !cell.IsCount) {
		return Misfit{}
	}
	why := fmt.Sprintf("%s %s a %s at offset %d, where the layout has none", symname.Readable(by.Symbol.Name), verb,
		strings.Join(callee.Owner(), "::"), offset)
	return Misfit{Copy: by, Why: why, offset: offset}
}

// isWord reports whether a cell is an integer that could hold an address.
func isWord(cell *facts.Cell, pointerSize uint64) bool {
	return cell.Size == pointerSize && (cell.Kind == facts.Signed || cell.Kind == facts.Unsigned)
}

// misuse says what a use of memory does that its cell rules out, or returns "".
func misuse(cell *facts.Cell, field track.Field, pointerSize uint64) string {
	offset, size := uint64(field.Offset), uint64(field.Size)
	end, cellEnd := offset+size, cell.Offset+cell.Size
	isPointer := cell.Kind == facts.Pointer && offset == cell.Offset
	isWord := isWord(cell, pointerSize) && offset == cell.Offset
	// A compiler may store just the bytes that change of a word of packed bits.
	mayBePacked := cell.Kind == facts.Unsigned && !cell.IsCount || cell.Size > pointerSize
	switch field.Use {
	case track.Writes:
		if !mayBePacked && end <= cellEnd && (field.Starts && offset > cell.Offset || field.Ends && end < cellEnd) {
			return "writes " + countOfBytes(size)
		}
	case track.Reads:
		// The two ends of a pointer may hold tags.
		if cell.Kind == facts.Pointer && field.Starts && offset > cell.Offset && offset+2 < cellEnd && end <= cellEnd {
			return "reads " + countOfBytes(size)
		}
	case track.Follows:
		if !isPointer && !isWord {
			return "reads a pointer"
		}
	case track.PointsInside:
		if !isPointer && (!isWord || cell.IsCount) {
			return "writes a pointer"
		}
	}
	return ""
}

func countOfBytes(size uint64) string { return plain.Count(int(size), "byte") }

func describeCell(cell *facts.Cell) string {
	if cell.Kind == facts.Pointer {
		return "a pointer"
	}
	return "a number of " + countOfBytes(cell.Size)
}

// leavesUnbuilt reports whether a constructor stops short of a member that it must build. It may leave the work to
// any function that gets the whole object, but for the constructor of another class.
func leavesUnbuilt(layout *facts.Cells, fields []track.Field) bool {
	return layout.Owner.Path != "" && !slices.ContainsFunc(fields, func(f track.Field) bool {
		if f.Use != track.Hands {
			return uint64(f.Offset)+uint64(f.Size) > layout.Owner.Offset
		}
		return uint64(f.Offset) >= layout.Owner.Offset || !cxxname.IsConstructor(f.Callee) ||
			facts.OwnerKey(f.Callee) == layout.Key
	})
}

// WithSlots compares the virtual functions of a layout with a table that starts with those of its class.
// Mostly a function must be seen in another slot, since a linker may fold functions and hide their names.
func WithSlots(layout *facts.Layout, table facts.Table) Verdict {
	slots, virtuals := table.Slots, facts.WithRoles(layout.Members, facts.Virtual)
	// A declaration lists only some of them, so its overloads are told apart by their symbols.
	declared := layout.Size == 0
	is := func(slot *facts.Referent, m *facts.Member) bool { return slices.Contains(slot.Names(), m.Symbol) }
	holds := func(slot *facts.Referent, m *facts.Member) bool {
		overrides := func(symbol string) bool { return methodOf(symbol) == m.Name }
		return is(slot, m) || !declared && slices.ContainsFunc(slot.Names(), overrides)
	}
	for _, m := range virtuals {
		if m.Offset >= uint64(len(slots)) || !isMethod(slots[m.Offset]) || holds(slots[m.Offset], m) {
			continue
		}
		if table.Own && startsWithDestructors(slots[m.Offset:]) { // whose slots no debug information has
			return Differs(Proven,
				fmt.Sprintf("%s is called through slot %d, which holds %s", m.Name, m.Offset, slots[m.Offset]))
		}
		// In the class's own table nothing overrides a function, so its slot has its address, whatever was folded.
		for i, slot := range slots {
			expected := slices.ContainsFunc(virtuals, func(other *facts.Member) bool {
				return other.Offset == uint64(i) && other.Name == m.Name
			})
			if isMethod(slot) && (table.Own && is(slot, m) ||
				!expected && holds(slot, m) && (slots[m.Offset].Exact || !declared && i < len(virtuals))) {
				return Differs(Proven, fmt.Sprintf("%s is called through slot %d, which holds %s; it is in slot %d",
					m.Name, m.Offset, slots[m.Offset], i))
			}
		}
	}
	return Verdict{}
}

// startsWithDestructors looks for the two slots of one. An optimizer may use the first for any other empty function.
func startsWithDestructors(slots []*facts.Referent) bool {
	return len(slots) > 1 && slots[0].Exact && methodOf(slots[0].Name) == "~" &&
		slices.ContainsFunc(slots[1].Names(), cxxname.IsDeleting)
}
