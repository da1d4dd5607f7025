package odr

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// DataConflict is a variable whose copies differ in size or in value.
type DataConflict struct {
	Conflict
	Sizes  []Size   // of each variant
	Values []string // of each variant, where they first differ; nil if the sizes differ
	Offset uint64   // of Values
}

// Variables finds the variables whose copies differ.
func (p *Peers) Variables() ([]*DataConflict, []error) {
	return work.Search(p.pool, p.variables, p.compareVariable)
}

func (p *Peers) compareVariable(group *link.Group) (*DataConflict, error) {
	if isImplementations(group.Name) {
		return nil, nil
	}
	images, err := p.imagesOf(group.Copies)
	differs := func(m *image) bool { return !sameImage(images[0], m) }
	if err != nil || !slices.ContainsFunc(images[1:], differs) || isLibrary(group.Name) {
		return nil, err
	}
	overridden := slices.ContainsFunc(group.Copies, isStrong)
	isDefault := func(m *image) bool { return p.isDefault(m.Copy, overridden) }
	// Defaults that nothing replaces still have to fit one another.
	if overridden {
		images = slices.DeleteFunc(images, isDefault)
	}
	// A wide range overlaps sizes that differ, so it must not stand for a variant.
	slices.SortStableFunc(images, func(a, b *image) int { return cmp.Compare(a.size.doubt(), b.size.doubt()) })
	if variants := partition(images, func(a, b *image) bool { return a.size.overlaps(b.size) }); len(variants) > 1 {
		return p.sizeConflict(group, variants)
	}
	// A tentative definition has no value of its own.
	images = slices.DeleteFunc(images, func(m *image) bool { return isDefault(m) || !m.Symbol.Defined() })
	if variants := partition(p.markComputed(group.Name, images), sameImage); len(variants) > 1 {
		return p.valueConflict(group, variants)
	}
	return nil, nil
}

func sameImage(a, b *image) bool {
	end := min(a.size.Max, b.size.Max)
	return a.size.overlaps(b.size) && firstDifference(a, b, end) == end
}

// markComputed marks the copies that have a guard, and puts them last. One compiler may work out a value that
// another leaves to start-up, or that another version of the language does.
func (p *Peers) markComputed(name string, images []*image) []*image {
	mangled, ok := strings.CutPrefix(name, "_Z")
	if !ok {
		mangled = strconv.Itoa(len(name)) + name
	}
	isGuarded := func(m *image) bool { return p.definitionIn(m.File, "_ZGV"+mangled) != nil }
	anyGuarded := slices.ContainsFunc(images, isGuarded)
	var constant, computed []*image
	for _, m := range images {
		// An ordinary definition is initialized without a guard.
		if m.computed = isGuarded(m) || isStrong(m.Copy) && anyGuarded; m.computed {
			computed = append(computed, m)
		} else {
			constant = append(constant, m)
		}
	}
	return append(constant, computed...)
}

func (p *Peers) settleImages(group *link.Group, variants [][]*image) (*DataConflict, error) {
	byCopy := map[link.Copy]*image{}
	copies := copiesOf(variants, func(m *image) link.Copy { byCopy[m.Copy] = m; return m.Copy })
	conflict, err := p.settle(group, copies, func(c link.Copy, linked *object.Symbol) bool {
		return byCopy[c] == nil || byCopy[c].fitsIn(p.link.Binary, linked)
	})
	sizes := mapped(variants, func(variant []*image) Size { return variant[0].size })
	return &DataConflict{Conflict: conflict, Sizes: sizes}, err
}

func (p *Peers) sizeConflict(group *link.Group, variants [][]*image) (*DataConflict, error) {
	c, err := p.settleImages(group, variants)
	// Of common symbols every linker takes the largest, so that is known without the binary.
	if !slices.ContainsFunc(group.Copies, func(c link.Copy) bool { return c.Symbol.Defined() }) {
		c.Shown = false
		largest := slices.MaxFunc(c.Sizes, func(a, b Size) int { return cmp.Compare(a.Min, b.Min) })
		c.Kept = slices.Index(c.Sizes, largest)
	}
	return c, err
}

func (p *Peers) valueConflict(group *link.Group, variants [][]*image) (*DataConflict, error) {
	c, err := p.settleImages(group, variants)
	a, b := variants[0][0], variants[1][0]
	end := min(a.size.Max, b.size.Max)
	c.Offset = firstDifference(a, b, end)
	width := uint64(4)
	if end <= 8 {
		c.Offset, width = 0, end
	}
	c.Offset -= c.Offset % max(width, 1)
	width = min(width, end-c.Offset)
	c.Values = mapped(variants, func(variant []*image) string { return variant[0].valueAt(c.Offset, width) })
	return c, err
}

// valueAt shows a pointer by its target, and up to eight other bytes as a number.
func (m *image) valueAt(offset, width uint64) string {
	for _, r := range object.Within(m.relocs, m.start+offset, width) {
		return m.targetOf(r).String()
	}
	var word [8]byte
	for i := range width {
		word[i] = m.byteAt(offset + i)
	}
	bits := binary.LittleEndian.Uint64(word[:])
	number := int64(bits<<(64-8*width)) >> (64 - 8*width)
	if number > -1<<20 && number < 1<<20 {
		return strconv.FormatInt(number, 10)
	}
	return fmt.Sprintf("%#x", bits)
}

// TooSmallFor returns the variants that need more room than the one that is kept.
func (c *DataConflict) TooSmallFor() (variants []int) {
	for i, size := range c.Sizes {
		if c.Kept >= 0 && size.Min > c.Sizes[c.Kept].Max {
			variants = append(variants, i)
		}
	}
	return variants
}
