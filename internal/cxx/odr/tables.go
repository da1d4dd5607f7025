package odr

import (
	"linkonce/internal/cxx/cxxinfo"
	"linkonce/internal/link"
	"linkonce/internal/work"
)

// TableConflict is a virtual table whose copies differ in length or in a slot.
type TableConflict struct {
	DataConflict
	Class string
	Slots Comparison // of the first two variants
}

const slotSize = 8

// Tables finds the virtual tables whose copies differ.
func (p *Peers) Tables() ([]*TableConflict, []error) {
	return work.Search(p.pool, p.tables, p.compareTable)
}

func (p *Peers) compareTable(group *link.Group) (*TableConflict, error) {
	if p.process != nil {
		return p.compareLinkedTable(group)
	}
	images, err := p.imagesOf(group.Copies)
	if err != nil {
		return nil, err
	}
	variants := partition(images, sameImage)
	if len(variants) < 2 || isLibrary(group.Name) || involvesUnnamed(group.Name) {
		return nil, nil
	}
	data, err := p.settleImages(group, variants)
	a, b := variants[0][0], variants[1][0]
	first := firstDifference(a, b, min(a.slots(), b.slots())*slotSize) / slotSize
	return &TableConflict{
		DataConflict: *data,
		Class:        qualifiedName(group.Name),
		Slots:        Comparison{Left: a.slotRows(), Right: b.slotRows(), First: int(first)},
	}, err
}

// compareLinkedTable goes by what a stripped image still shows: the size, and the functions that have names.
func (p *Peers) compareLinkedTable(group *link.Group) (*TableConflict, error) {
	if isLibrary(group.Name) || involvesUnnamed(group.Name) {
		return nil, nil
	}
	slots := map[link.Copy][]slot{}
	for _, c := range group.Copies {
		slots[c], _ = namedSlots(c) // an image has no relocations to be damaged
	}
	first := func(a, b link.Copy) int {
		at := max(firstMisplaced(slots[a], slots[b], false), firstMisplaced(slots[b], slots[a], false))
		if at < 0 && a.Symbol.Size != b.Symbol.Size && !cxxinfo.IsSanitized(a.File) && !cxxinfo.IsSanitized(b.File) {
			return min(len(slots[a]), len(slots[b]))
		}
		return at
	}
	variants := partition(group.Copies, func(a, b link.Copy) bool { return first(a, b) < 0 })
	if len(variants) < 2 {
		return nil, nil
	}
	conflict, err := p.settle(group, variants, nil)
	sizes := mapped(variants, func(v []link.Copy) Size { return Size{v[0].Symbol.Size, v[0].Symbol.Size} })
	a, b := variants[0][0], variants[1][0]
	rows := Comparison{rowsOf(slots[a]), rowsOf(slots[b]), first(a, b)}
	return &TableConflict{DataConflict{Conflict: conflict, Sizes: sizes}, qualifiedName(group.Name), rows}, err
}

// slots counts the entries of a table, but for empty ones at its end that may be padding.
func (m *image) slots() uint64 {
	return min(m.size.Min+slotSize-1, uint64(len(m.bytes))) / slotSize
}

func (m *image) slotRows() (rows []string) {
	for slot := range m.slots() {
		rows = append(rows, numbered(slot*slotSize, m.valueAt(slot*slotSize, slotSize)))
	}
	return rows
}
