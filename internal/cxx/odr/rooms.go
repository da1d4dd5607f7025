package odr

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/cxxname"
	"linkonce/internal/object"
	"linkonce/internal/symname"
)

func layoutsInCXX(u *facts.Unit) []facts.TypeRef {
	return filtered(u.Debug().Types, func(t facts.TypeRef) bool { return !t.InC })
}

// misfit is a layout whose size is outside the room that some units give to its class.
type misfit struct {
	defined, declared *TypeVariant
	room              facts.Room // that of the first of them
}

// compareRooms sets the space that units give to the classes that they only declare against the others' layouts.
func (s *typeSearch) compareRooms() {
	misfits := s.misfits()
	s.decode(mapped(misfits, func(m *misfit) *TypeVariant { return m.declared }))
	holders, errs := facts.Holders.Read(s.Pool, mapped(misfits, func(m *misfit) facts.Spot { return m.room.Holder }),
		s.Texts.Nesting)
	s.failed(errs...)
	for i, m := range misfits {
		if m.declared.Layout == nil || holders[i] == nil {
			continue
		}
		if by := compare.TwoTypes(m.defined.Layout, m.declared.Layout, false); by != nil {
			s.excuse(m.defined.Text, by)
			continue
		}
		room := facts.Size{Min: m.room.Min, Max: m.room.Max}.String()
		if m.room.Min == 0 {
			room = fmt.Sprintf("at most %d bytes", m.room.Max)
		}
		m.declared.Shows = []string{"only declared, with " + room, "in " + *holders[i]}
		s.pairs[m.room.Key] = append(s.pairs[m.room.Key], &TypeConflict{
			Variants: []*TypeVariant{m.defined, m.declared}, LayoutVerdict: compare.At(compare.InRoom, nil, nil),
		})
	}
}

func (s *typeSearch) misfits() (found []*misfit) {
	wanted := map[uint64]bool{}
	for _, u := range s.Compared() {
		for _, room := range u.Debug().Rooms {
			wanted[room.Key] = len(s.pairs[room.Key]) == 0
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	variants := s.variantsOf(layoutsInCXX, func(key uint64) bool { return wanted[key] })
	// Only the layouts whose size alone does not fit are decoded.
	eachMisfit := func(visit func(u *facts.Unit, room facts.Room, v *TypeVariant)) {
		for _, u := range s.Units {
			for _, room := range u.Debug().Rooms {
				for _, v := range variants[room.Key] {
					if size := uint64(v.ref.Size); (size < room.Min || size > room.Max) &&
						!u.Debug().Describes(room.Key) {
						visit(u, room, v)
					}
				}
			}
		}
	}
	byLayout := map[*TypeVariant]*misfit{}
	eachMisfit(func(_ *facts.Unit, _ facts.Room, v *TypeVariant) { byLayout[v] = nil })
	s.decode(slices.Collect(maps.Keys(byLayout)))
	eachMisfit(func(u *facts.Unit, room facts.Room, v *TypeVariant) {
		if v.Layout == nil || !compare.Room(v.Layout, room).IsDifferent() {
			return
		}
		if byLayout[v] == nil {
			byLayout[v] = &misfit{v, &TypeVariant{ref: facts.TypeRef{Key: room.Key, Spot: room.Spot}}, room}
			found = append(found, byLayout[v])
		}
		byLayout[v].declared.add(u)
	})
	return found
}

// Allocation is a block from operator new that code hands straight to a constructor.
type Allocation struct {
	Unit        func() *facts.Unit // that has the code, or nil; it takes a search
	Image       *object.File
	Function    string
	Constructor string
	Size        uint64
	Reached     uint64 // how far the code goes into it on every path
	Direct      bool   // no constructor that was inlined stands between new and that one
}

// Misallocated finds the classes whose layout does not fit what a unit that has none allocates for them.
func Misallocated(scope *meet.Scope, allocations []Allocation) Result[*TypeConflict] {
	s := newTypeSearch(scope)
	wanted := map[uint64]bool{}
	for _, a := range allocations {
		wanted[facts.OwnerKey(a.Constructor)] = true
	}
	variants := s.variantsOf(layoutsInCXX, func(key uint64) bool { return wanted[key] })
	conflicts := map[uint64]*TypeConflict{}
	for _, a := range allocations {
		key := facts.OwnerKey(a.Constructor)
		for _, v := range filtered(variants[key], func(v *TypeVariant) bool { return uint64(v.ref.Size) != a.Size }) {
			if c := s.misallocated(a, v); c != nil && (conflicts[key] == nil || c.precedes(conflicts[key])) {
				conflicts[key] = c
			}
		}
	}
	if !hasPrebuilt(scope) {
		allocations = nil
	}
	for _, a := range allocations {
		if key := facts.OwnerKey(a.Constructor); conflicts[key] == nil {
			if c := s.freedOtherwise(a, key); c != nil {
				conflicts[key] = c
			}
		}
	}
	return Result[*TypeConflict]{roots(conflicts), s.Notes}
}

// mayBeHolder reports whether the block can be for another class that starts with one of a size. Once a constructor
// is inlined, the first that is called is that of its first base or member.
func (a Allocation) mayBeHolder(client *facts.Unit, size uint64) bool {
	return !client.IsUnoptimized() && (!a.Direct || a.Reached > size) || cxxname.Parse(a.Function).IsLibrary() ||
		slices.ContainsFunc(client.Debug().Types, func(t facts.TypeRef) bool { return uint64(t.Size) == a.Size })
}

const mayBeAggregate = "the block may also be meant for an aggregate that starts with it"

// freedOtherwise compares an allocation with the size that a prebuilt library's destructor gives back.
func (s *typeSearch) freedOtherwise(a Allocation, key uint64) *TypeConflict {
	library := s.Definer(s.UnitOf(a.Image), a.Constructor)
	if library == nil || !isPrebuilt(library) {
		return nil
	}
	destructor, size := library.FreedSize(key)
	if size == 0 || size == a.Size {
		return nil
	}
	client := a.Unit()
	if client == nil || !client.Debug().HasTypes || client.Debug().Describes(key) ||
		a.Size > size && a.mayBeHolder(client, size) {
		return nil
	}
	class := strings.Join(cxxname.Parse(a.Constructor).Owner(), "::")
	named := &TypeVariant{Layout: &facts.Layout{Type: facts.Type{Text: class, Stem: class, Key: key}}}
	c := &TypeConflict{LayoutVerdict: compare.At(compare.InRoom, nil, nil), Shared: a.Constructor}
	c.Variants = []*TypeVariant{
		undescribed(named, library, fmt.Sprintf("not described, with %d bytes", size),
			"from delete in "+symname.Readable(destructor.Symbol.Name)),
		a.variant(named, client),
	}
	if a.Size > size {
		c.Verdict = compare.Differs(compare.Likely, mayBeAggregate)
	}
	return c
}

func (a Allocation) variant(of *TypeVariant, client *facts.Unit) *TypeVariant {
	return undescribed(of, client, fmt.Sprintf("only declared, with %d bytes", a.Size),
		"from new in "+symname.Readable(a.Function))
}

func (s *typeSearch) misallocated(a Allocation, v *TypeVariant) *TypeConflict {
	client := a.Unit()
	if client == nil || client.Debug().Describes(v.ref.Key) {
		return nil
	}
	// The layout must be that of the constructor's own unit, and not a namesake's.
	isOwner := func(u *facts.Unit) bool {
		return u.Definition(a.Constructor) != nil && s.Reaches(client, u, a.Constructor)
	}
	larger := a.Size > uint64(v.ref.Size)
	if !slices.ContainsFunc(v.Units, isOwner) || larger && a.mayBeHolder(client, uint64(v.ref.Size)) {
		return nil
	}
	if s.decode([]*TypeVariant{v}); v.Layout == nil || v.IsPrivate() {
		return nil
	}
	c := &TypeConflict{
		Variants: []*TypeVariant{v, a.variant(v, client)}, LayoutVerdict: compare.At(compare.InRoom, nil, nil),
		Shared: a.Constructor,
	}
	if larger {
		c.Verdict = compare.Differs(compare.Likely, mayBeAggregate)
	}
	return c
}

// undescribed returns the variant of a unit that has no layout of a type, with what it shows instead.
func undescribed(of *TypeVariant, u *facts.Unit, shows ...string) *TypeVariant {
	named := facts.Type{Text: of.Text, Stem: of.Stem, Key: of.Key}
	return &TypeVariant{Layout: &facts.Layout{Type: named}, Units: []*facts.Unit{u}, Shows: shows}
}
