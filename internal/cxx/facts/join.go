package facts

import (
	"errors"
	"slices"

	"linkonce/internal/dwarf/die"
	"linkonce/internal/object"
)

// join returns what the files that describe an image say of it: its own debug information, or that of its objects.
func join(image *object.File, describers []*object.File) *Debug {
	if describers[0].Kind != object.Relocatable {
		d := *OfObject(describers[0]).Debug()
		d.dropRepeats()
		return &d
	}
	d := &Debug{sizes: map[uint64]uint64{}}
	for _, file := range describers {
		own := OfObject(file).Debug()
		d.HasUnits = d.HasUnits || own.HasUnits
		d.Err = errors.Join(d.Err, own.Err)
		if own.Language != die.C && own.Language != die.CXX {
			continue
		}
		if d.Language != die.CXX {
			d.Language, d.Compiler = own.Language, own.Compiler
		}
		d.Types = append(d.Types, own.Types...)
		d.Packed = append(d.Packed, own.Packed...)
		d.Rooms = append(d.Rooms, own.Rooms...)
		d.Externals = append(d.Externals, own.Externals...)
		d.Modes |= own.Modes
		d.Declared = append(d.Declared, own.Declared...)
		d.inlined = append(d.inlined, own.inlined...)
		d.HasTypes = d.HasTypes || own.HasTypes
		d.HasLines = d.HasLines || own.HasLines
		d.addMoved(OfObject(file), image)
	}
	d.sort()
	d.dropRepeats()
	return d
}

// addMoved takes over what an object says of its external symbols, at the addresses that they have in the image.
func (d *Debug) addMoved(from *Unit, image *object.File) {
	for symbol := range from.Externals() {
		if !symbol.Defined() {
			continue
		}
		for linked := range image.Named(symbol.Name) {
			if f := (Copy{from, symbol}).Described(); f != nil {
				moved := Definition{Spot: f.Spot, Source: f.Source, Line: f.Line, InClass: f.InClass, key: linked.Addr}
				moved.Size = f.Size
				d.functions = append(d.functions, moved)
			} else if size := from.Debug().sizes[symbol.Addr]; size != 0 {
				d.sizes[linked.Addr] = size
			}
		}
	}
}

// dropRepeats leaves one of what each compilation of an image says again.
func (d *Debug) dropRepeats() {
	ofType := func(t TypeRef) [3]uint64 { return [3]uint64{t.Key, t.Layout, bit(t.InC)} }
	d.Types = distinct(d.Types, ofType)
	d.Packed = distinct(d.Packed, ofType)
	d.Declared = distinct(d.Declared, func(c Declared) Declared {
		return Declared{Key: c.Key, Used: c.Used, Virtuals: c.Virtuals}
	})
	d.Rooms = distinct(d.Rooms, func(r Room) [3]uint64 { return [3]uint64{r.Key, r.Min, r.Max} })
	d.Externals = distinct(d.Externals, func(e External) [3]uint64 { return [3]uint64{e.Name, e.Type, uint64(e.Role)} })
}

func distinct[T any, K comparable](items []T, keyOf func(T) K) (kept []T) {
	seen := map[K]bool{}
	for _, item := range items {
		if key := keyOf(item); !seen[key] {
			seen[key] = true
			kept = append(kept, item)
		}
	}
	return slices.Clip(kept)
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
