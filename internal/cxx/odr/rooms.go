package odr

import (
	"fmt"
	"maps"
	"slices"

	"linkonce/internal/cxx/cxxinfo"
	"linkonce/internal/object"
	"linkonce/internal/symname"
)

// misfit is a class whose size is outside the room that some files give it.
type misfit struct {
	defined *TypeVariant
	rooms   []cxxinfo.Room
	files   []*object.File // of each room
}

// compareRooms sets the space that files give to the classes that they only declare against the others' layouts.
func (s *typeSearch) compareRooms() {
	misfits := s.misfits()
	keys := slices.Sorted(maps.Keys(misfits))
	s.decode(mapped(keys, func(key uint64) *TypeVariant { return misfits[key].defined }))
	var declared []*TypeVariant
	var rooms []cxxinfo.Room
	for _, key := range keys {
		m := misfits[key]
		v := &TypeVariant{}
		for i, room := range m.rooms {
			if m.defined.Layout == nil || s.describes(m.files[i], key) || mayFit(m.defined.Layout, room) {
				continue
			}
			if v.add(m.files[i]); v.hash.File == nil {
				v.hash = cxxinfo.TypeHash{Key: key, Spot: room.Spot}
				declared = append(declared, v)
				rooms = append(rooms, room)
			}
		}
	}
	s.decode(declared)
	holders, errs := decodeEach(s.Peers, mapped(rooms, func(r cxxinfo.Room) cxxinfo.Spot { return r.Holder }),
		cxxinfo.Holders)
	s.errs = append(s.errs, errs...)
	for i, v := range declared {
		if defined := misfits[v.hash.Key].defined; v.Layout != nil && holders[i] != nil && oneType(defined, v) {
			v.Shows = []string{"only declared, with " + describeRoom(rooms[i]), "in " + *holders[i]}
			s.conflicts[v.hash.Key] = &TypeConflict{Variants: []*TypeVariant{defined, v},
				difference: difference{Fault: InRoom}}
		}
	}
}

// misfits is the quick test, by size alone.
func (s *typeSearch) misfits() map[uint64]*misfit {
	wanted := map[uint64]*TypeVariant{}
	for _, each := range s.weighty {
		for _, room := range each.debug.Rooms {
			if wanted[room.Key] == nil && s.conflicts[room.Key] == nil {
				wanted[room.Key] = &TypeVariant{}
			}
		}
	}
	s.fillIn(wanted)
	misfits := map[uint64]*misfit{}
	for _, each := range s.weighty {
		file := each.file
		for _, room := range each.debug.Rooms {
			v := wanted[room.Key]
			if v == nil || v.Files == nil || room.Min <= uint64(v.hash.Size) && uint64(v.hash.Size) <= room.Max {
				continue
			}
			if misfits[room.Key] == nil {
				misfits[room.Key] = &misfit{defined: v}
			}
			m := misfits[room.Key]
			m.rooms = append(m.rooms, room)
			m.files = append(m.files, file)
		}
	}
	return misfits
}

// mayFit allows for the ways in which a class takes less than its size, and an empty one nothing at all.
func mayFit(l *cxxinfo.Layout, room cxxinfo.Room) bool {
	mayBeEmpty := l.DataEnd == 0 && (l.Size == 1 || l.Alignment != 0)
	switch {
	case room.As == cxxinfo.AsWhole:
		return room.Min <= l.Size && l.Size <= room.Max
	case mayBeEmpty:
		return true
	case room.Min > l.Size || room.Max < l.DataEnd:
		return false
	}
	mostPadding := l.Size&-l.Size - 1
	return room.As == cxxinfo.AsBase || room.Max >= l.Size-mostPadding
}

func describeRoom(room cxxinfo.Room) string {
	if room.Min == 0 {
		return fmt.Sprintf("at most %d bytes", room.Max)
	}
	return Size{room.Min, room.Max}.String()
}

// Allocation is a block from operator new that code hands straight to a constructor.
type Allocation struct {
	File        func() *object.File // that has the code, or nil; it takes a search
	Function    string
	Constructor string
	Size        uint64
}

// Misallocated finds the classes whose layout does not fit what a file that has none allocates for them.
func (p *Peers) Misallocated(allocations []Allocation) ([]*TypeConflict, []error) {
	defined := map[uint64]*TypeVariant{}
	for _, a := range allocations {
		defined[cxxinfo.OwnerKey(a.Constructor)] = &TypeVariant{}
	}
	p.fillIn(defined)
	s := &typeSearch{Peers: p, conflicts: map[uint64]*TypeConflict{}}
	for _, a := range allocations {
		key := cxxinfo.OwnerKey(a.Constructor)
		v := defined[key]
		if v.Files == nil || uint64(v.hash.Size) == a.Size || s.conflicts[key] != nil {
			continue
		}
		client := a.File()
		if client == nil || p.describes(client, key) {
			continue
		}
		// The layout must be that of the constructor's own file, and not a namesake's.
		isOwner := func(file *object.File) bool {
			return p.definitionIn(file, a.Constructor) != nil && p.reaches(client, file, a.Constructor)
		}
		larger := a.Size > uint64(v.hash.Size)
		if !slices.ContainsFunc(v.Files, isOwner) || larger && p.mayAllocateHolder(client, a) {
			continue
		}
		if s.decode([]*TypeVariant{v}); v.Layout == nil || isPrivate(v.Layout) {
			continue
		}
		shows := []string{fmt.Sprintf("only declared, with %d bytes", a.Size), "from new in " +
			symname.Readable(a.Function)}
		c := &TypeConflict{Variants: []*TypeVariant{v, undescribed(v, client, shows...)}, Shared: a.Constructor}
		if c.Fault = InRoom; larger {
			c.Doubt = "the block may also be meant for an aggregate that starts with it"
		}
		s.conflicts[key] = c
	}
	return roots(s.conflicts), s.errs
}

// HasLayouts reports whether any of the files describes a type.
func (p *Peers) HasLayouts() bool {
	return slices.ContainsFunc(p.weighty, func(each learnt) bool { return len(each.debug.Types) > 0 })
}

// describes reports whether a file has a layout of a type.
func (p *Peers) describes(file *object.File, key uint64) bool {
	return slices.ContainsFunc(p.Debug(file).Types, func(t cxxinfo.TypeHash) bool { return t.Key == key })
}

// mayAllocateHolder reports whether a block can be for more than the class: once a constructor is inlined,
// the first that is called is that of its first base or member.
func (p *Peers) mayAllocateHolder(client *object.File, a Allocation) bool {
	return !p.isUnoptimized(client) || isLibrary(a.Function) ||
		slices.ContainsFunc(p.Debug(client).Types, func(t cxxinfo.TypeHash) bool { return uint64(t.Size) == a.Size })
}

// undescribed returns the variant of a file that has no layout of a type, with what it shows instead.
func undescribed(of *TypeVariant, file *object.File, shows ...string) *TypeVariant {
	named := cxxinfo.Type{Text: of.Text, Stem: of.Stem, Key: of.Key}
	return &TypeVariant{Layout: &cxxinfo.Layout{Type: named}, Files: []*object.File{file}, Shows: shows}
}

// fillIn gives each variant the first C++ layout of its key, and the files that have the same size.
func (p *Peers) fillIn(variants map[uint64]*TypeVariant) {
	for i := 0; i < len(p.weighty) && len(variants) > 0; i++ {
		for _, t := range p.weighty[i].debug.Types {
			if v := variants[t.Key]; v != nil && !t.InC && (v.Files == nil || v.hash.Size == t.Size) {
				if v.add(p.weighty[i].file); v.hash.File == nil {
					v.hash = t
				}
			}
		}
	}
}
