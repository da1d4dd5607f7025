package facts

import (
	"debug/dwarf"
	"strings"

	"linkonce/internal/dwarf/die"
	"linkonce/internal/object"
)

// Room is the space that a unit sets aside for a class that it only declares. The size that it took the class
// to have is between the two bounds.
type Room struct {
	Key      uint64
	Min, Max uint64
	Spot          // of the class
	Holder   Spot // of the variable, or of the class that has it as a member or base
	As       Placement
}

// Placement is how a class lies in its room.
type Placement uint8

// The placements.
const (
	AsWhole  Placement = iota
	AsMember           // with [[no_unique_address]], the next member may lie in its padding
	AsBase             // which also leaves out its virtual bases
)

// addFieldEvidence goes through the members of all classes, the library's too, for what they show of packing
// and of the classes that are only declared.
func (d *Debug) addFieldEvidence(x *index) {
	declares := false
	for i := int32(firstScope); int(i) < len(x.scopes) && !declares; i++ {
		declares = x.isMissing(i)
	}
	var owner, field die.Entry
	var packed int32
	for _, f := range x.fields {
		sc := &x.scopes[f.parent]
		if !sc.defined || owner.At != sc.at && !x.data.Read(sc.at, &owner) || !x.data.Read(f.at, &field) {
			continue
		}
		offset, fixed := field.Value(die.MemberLocation)
		size := owner.Uint(die.ByteSize)
		widest := x.pointerSize
		uneven := (offset|size)%widest != 0 && size > 1
		if !fixed || field.Has(die.BitSize) || !declares && !uneven {
			continue
		}
		switch of := x.shapeOf(field.Ref(die.Type)); {
		case of.kind == Record:
			if of.size == 0 && x.isMissing(x.scopeAt(of.at)) {
				d.addMemberRoom(x, &owner, &field, of)
			}
		case of.size > 1 && of.size <= widest && of.kind != Floating && (offset|size)%of.size != 0,
			of.kind == Floating && (offset|size)%max(min(of.size, 4), 1) != 0: // a complex number aligns as its halves
			if named := x.named(f.parent); named.library && !named.private && packed != f.parent {
				packed = f.parent
				d.Packed = append(d.Packed, x.hashOf(packed))
			}
		}
	}
}

// isMissing reports whether a scope is a class of the user's that is only declared.
func (x *index) isMissing(i int32) bool {
	sc := &x.scopes[i]
	return sc.declared && !x.insideExempt(i) && !x.named(i).exempt()
}

// addMemberRoom measures a member or base by the distance to what follows it.
func (d *Debug) addMemberRoom(x *index, owner, field *die.Entry, of shape) {
	start, _ := field.Value(die.MemberLocation)
	end := owner.Uint(die.ByteSize)
	padding := lowestBit(end)
	exact := owner.Tag != dwarf.TagUnionType && field.Tag == dwarf.TagMember
	last := true
	alone := 0
	x.eachMember(owner, func(slot Slot, next die.Ref) {
		switch at := slot.Offset / 8; {
		case slot.Role == VirtualBase || slot.Role == Base && at <= start: // virtual bases go last, unlisted
			exact = exact && slot.Role == Base && x.shapeOf(next).size != 0 && x.shapeOf(next).size <= max(start, 1)
			alone += int(bit(at == start))
		case slot.Role > TablePointer:
		case at == start:
			alone++
		case at > start && at < end:
			end = at
			last = false
			padding = lowestBit(at)
			if n := x.shapeOf(next); n.kind != Record && n.size > 0 && slot.Bits == 0 && !n.isVector {
				padding = min(padding, max(n.size, slot.alignment))
			}
		}
	})
	// What shares its place, or stands at the very end, may be empty.
	if alone > 1 && owner.Tag != dwarf.TagUnionType || end <= start || of.count == 0 {
		return
	}
	spot := x.spot(of.at)
	room := Room{Key: x.named(x.scopeAt(of.at)).key, Max: (end - start) / of.count, Spot: spot, Holder: spot}
	room.Holder.at = owner.At
	if room.As = AsMember; field.Tag == dwarf.TagInheritance {
		room.As = AsBase
	}
	if exact && end-start > padding && (!last || !x.hasBases(owner)) {
		room.Min = (end - start - padding + of.count) / of.count
	}
	d.Rooms = append(d.Rooms, room)
}

func (x *index) hasBases(class *die.Entry) (has bool) {
	x.eachMember(class, func(slot Slot, _ die.Ref) { has = has || slot.Role == Base || slot.Role == VirtualBase })
	return has
}

func lowestBit(n uint64) uint64 { return n & -n }

// Declared is a class that a unit only declares.
type Declared struct {
	Key uint64
	Spot
	Used bool // the code is seen to depend on it; else the source may only have its name
	// Virtuals has the virtual functions that the declaration numbers, which are those that the unit names; or nil.
	// Equal ones of a file are one value.
	Virtuals *Layout
}

// addDeclared lists the classes that are only declared, and measures those
// that are variables or are kept in the library's raw storage.
func (d *Debug) addDeclared(x *index) {
	var missing []int32
	for i := int32(firstScope); int(i) < len(x.scopes); i++ {
		if x.isMissing(i) {
			missing = append(missing, i)
		}
	}
	if len(missing) == 0 {
		return
	}
	d.addVariableRooms(x)
	d.addStorageRooms(x)
	used := map[uint64]bool{}
	for name := range importsOf(x.file) {
		used[OwnerKey(name)] = true
	}
	for _, room := range d.Rooms {
		used[room.Key] = true
	}
	// Beside a type unit, another entry may define it. Each compilation of an image has to by itself.
	defined := map[uint64]bool{}
	for _, t := range d.Types {
		defined[t.Key] = true
	}
	for _, i := range missing {
		if sc := &x.scopes[i]; !defined[sc.key] || x.file.Kind != object.Relocatable {
			d.Declared = append(d.Declared,
				Declared{sc.key, x.spot(sc.at), sc.hasCode || used[sc.key], d.virtualsOf(x, i)})
		}
	}
}

func (d *Debug) virtualsOf(x *index, i int32) *Layout {
	var class die.Entry
	var members []Member
	hash := x.scopes[i].key
	if x.scopes[i].hasCode && x.data.Read(x.scopes[i].at, &class) {
		x.eachMember(&class, func(slot Slot, _ die.Ref) {
			if slot.Role == Virtual {
				members, hash = append(members, Member{Slot: slot}), mix(hash, NameKey(slot.Symbol), slot.Offset)
			}
		})
	}
	if members != nil && d.virtuals[hash] == nil {
		for i := range members {
			members[i].Name, members[i].Symbol = strings.Clone(members[i].Name), strings.Clone(members[i].Symbol)
		}
		if d.virtuals == nil {
			d.virtuals = map[uint64]*Layout{}
		}
		d.virtuals[hash] = &Layout{Type: Type{Members: members}}
	}
	return d.virtuals[hash]
}

func (d *Debug) addVariableRooms(x *index) {
	for e := range x.entries(x.variables) {
		addr, static := e.Value(die.Location)
		if !static {
			continue
		}
		of := x.shapeOf(x.typeOf(e))
		if of.kind != Record || of.size != 0 || of.count == 0 || !x.isMissing(x.scopeAt(of.at)) {
			continue
		}
		if symbol := x.symbolAt(e, addr); symbol != nil && x.file.Extent(symbol) > 0 {
			room := Room{Key: x.named(x.scopeAt(of.at)).key, Max: x.file.Extent(symbol) / of.count}
			room.Spot, room.Holder = x.spot(of.at), x.spot(e.At)
			if symbol.Size != 0 && !IsSanitized(x.file) {
				room.Min = room.Max
			}
			d.Rooms = append(d.Rooms, room)
		}
	}
}

// addStorageRooms reads libstdc++'s buffers, in which make_shared and the containers' nodes keep their values.
func (d *Debug) addStorageRooms(x *index) {
	var buffer die.Entry
	for i := int32(firstScope); int(i) < len(x.scopes); i++ {
		sc := &x.scopes[i]
		if !sc.defined || x.scopes[sc.parent].isClass || x.named(sc.parent).name != "__gnu_cxx" ||
			!x.data.Read(sc.at, &buffer) {
			continue
		}
		if name := stem(buffer.String(die.Name)); name != "__aligned_buffer" && name != "__aligned_membuf" {
			continue
		}
		x.eachArgument(&buffer, func(argument *die.Entry) {
			if of := x.shapeOf(argument.Ref(die.Type)); of.kind == Record && of.count == 1 &&
				x.isMissing(x.scopeAt(of.at)) {
				size := buffer.Uint(die.ByteSize)
				spot := x.spot(of.at)
				holder := x.spot(sc.at)
				d.Rooms = append(d.Rooms, Room{x.named(x.scopeAt(of.at)).key, size, size, spot, holder, AsWhole})
			}
		})
	}
}

// dataEnd returns how far the members of a type are known to reach. It is 0 for an empty class.
func (d *describer) dataEnd(at die.Ref) (end uint64) {
	s := d.shapeOf(at)
	if s.kind != Record || s.isArray {
		return s.size * s.count
	}
	var e die.Entry
	if end, done := d.dataEnds[s.at]; done || !d.enter(s.at, &e) {
		return end
	}
	defer d.leave()
	d.dataEnds[s.at] = 0
	d.eachMember(&e, func(slot Slot, of die.Ref) {
		if slot.Bits != 0 {
			end = max(end, (slot.Offset+slot.Bits+7)/8)
		} else if slot.Role <= TablePointer && slot.Role != VirtualBase && d.dataEnd(of) > 0 {
			end = max(end, slot.Offset/8+d.dataEnd(of))
		}
	})
	d.dataEnds[s.at] = end
	return end
}

// holderName names the variable or the class that has a Room.
func (d *describer) holderName(at die.Ref) *string {
	var e die.Entry
	if !d.data.Read(at, &e) {
		return nil
	}
	if e.Tag == dwarf.TagVariable {
		return new("the variable " + d.inherited(e, die.Name))
	}
	return &d.describe(at).Text
}
