package facts

import (
	"cmp"
	"path/filepath"
	"sort"
	"sync"

	"linkonce/internal/arch/listing"
	"linkonce/internal/cxxname"
	"linkonce/internal/dwarf/die"
	"linkonce/internal/dwarf/producer"
	"linkonce/internal/object"
)

// compilation is one unit of a file's debug information.
type compilation struct {
	root     Spot
	path     string // of its source; empty for a unit that only has types
	language die.Language
	compiler producer.Compiler
	imports  []Spot // the roots of the units that dwz moved its entries to
}

// inImage is what a unit has that is one compilation in a linked image.
type inImage struct {
	compilation
	binary *object.File // has its code, where the unit's File is only a debug file
	whole  *Debug

	namesOnce sync.Once
	names     map[string]*object.Symbol // nil for those that it only refers to
}

var compilations object.Memo[[]*Unit]

// InImage returns a unit for each C or C++ compilation that an image's debug information describes. Such a unit has
// types, declarations and the places of functions. The linker has merged its copies, so it has none of those.
func InImage(binary, describer *object.File) []*Unit {
	return compilations.Get(describer, func() (units []*Unit) {
		whole := OfObject(describer).Debug()
		parts := whole.split(describer)
		imported := map[Spot]bool{}
		for _, c := range whole.compilations {
			for _, root := range c.imports {
				imported[root] = true
			}
		}
		for i, c := range whole.compilations {
			if c.language != die.C && c.language != die.CXX || imported[c.root] {
				continue
			}
			d := parts[i]
			for _, root := range c.imports {
				d.include(parts[whole.compilationOf(root)])
			}
			d.Language, d.Compiler, d.HasUnits, d.HasTypes, d.HasLines = c.language, c.compiler, true, whole.HasTypes,
				true
			d.sort()
			u := &Unit{
				Name: binary.Name + "(" + filepath.Base(cmp.Or(c.path, "a type unit")) + ")", File: describer,
				within: &inImage{compilation: c, binary: binary, whole: whole},
			}
			u.debugOnce.Do(func() { u.debug = d })
			// The unit for a Clang module that Swift imports has no code, and the module's name in place of a file's.
			hasC := c.language == die.C && filepath.Ext(c.path) != ""
			u.symbolsOnce.Do(func() { u.symbols = &Symbols{HasCXX: c.language == die.CXX, HasC: hasC} })
			units = append(units, u)
		}
		return units
	})
}

// Source returns the file that a unit was compiled from, or "" if it has several or none.
func (u *Unit) Source() string {
	if u.within != nil {
		return u.within.path
	}
	if all := u.Debug().compilations; len(all) > 0 {
		return all[0].path
	}
	return ""
}

// Binary returns the image that the unit is a compilation of, or nil.
func (u *Unit) Binary() *object.File {
	if u.within != nil {
		return u.within.binary
	}
	return nil
}

// HasCopies reports whether the unit's own code and data are at hand.
func (u *Unit) HasCopies() bool { return u.within == nil }

// compilationOf returns the index of the compilation that holds an entry.
func (d *Debug) compilationOf(at Spot) int {
	return max(0, sort.Search(len(d.compilations), func(i int) bool {
		root := d.compilations[i].root
		return root.part > at.part || root.part == at.part && root.at > at.at
	})-1)
}

// split gives each compilation its own facts.
func (d *Debug) split(file *object.File) []*Debug {
	parts := make([]*Debug, len(d.compilations))
	for i := range parts {
		parts[i] = &Debug{}
	}
	of := func(at Spot) *Debug { return parts[d.compilationOf(at)] }
	for _, t := range d.Types {
		of(t.Spot).Types = append(of(t.Spot).Types, t)
	}
	for _, t := range d.Packed {
		of(t.Spot).Packed = append(of(t.Spot).Packed, t)
	}
	for _, r := range d.Rooms {
		of(r.Holder).Rooms = append(of(r.Holder).Rooms, r)
	}
	for _, e := range d.Externals {
		of(e.Spot).Externals = append(of(e.Spot).Externals, e)
	}
	for _, c := range d.Declared {
		of(c.Spot).Declared = append(of(c.Spot).Declared, c)
	}
	for _, f := range d.inlined {
		home := of(f.home())
		home.inlined = append(home.inlined, f)
	}
	for _, f := range d.functions {
		home := of(f.home())
		home.functions = append(home.functions, f)
		for symbol := range file.At(f.key) {
			// Only a function that is also described elsewhere can have been written in two places.
			if f.external && (d.Inlined(symbol.Name) != nil || only(d.functions, f.key) == nil) &&
				cxxname.IsMangled(symbol.Name) && !(Copy{OfObject(file), symbol}).IsFolded() {
				home.noteInlined(symbol.Name, f)
			}
		}
	}
	return parts
}

func (d *Debug) include(more *Debug) {
	d.Types = append(d.Types, more.Types...)
	d.Packed = append(d.Packed, more.Packed...)
	d.Rooms = append(d.Rooms, more.Rooms...)
	d.Externals = append(d.Externals, more.Externals...)
	d.Declared = append(d.Declared, more.Declared...)
}

// home returns an entry of the compilation in which a function was written. Link-time optimization puts its code in
// a compilation of its own.
func (d *Definition) home() Spot { return Spot{d.File, d.part, d.written} }

// linkedNames returns the external names that a compilation's code defines or refers to. The linker has bound them,
// so they are read from the instructions.
func (u *Unit) linkedNames() map[string]*object.Symbol {
	in := u.within
	in.namesOnce.Do(func() {
		in.names = map[string]*object.Symbol{}
		for _, f := range u.debug.functions {
			own := u.File.Covering(f.key)
			if own == nil {
				continue
			}
			for symbol := range u.File.At(f.key) {
				if f.external {
					in.names[cxxname.Bare(symbol.Name)] = symbol
				}
			}
			steps, _ := listing.Of(in.binary, f.key, u.File.Extent(own)) // an image has no relocations to be damaged
			for _, step := range steps {
				if step.Target != nil {
					u.noteReference(step.Target)
				}
			}
		}
		for _, e := range u.debug.Externals {
			if symbol := in.whole.variables[e.Name]; symbol != nil && e.Role == Defines && !e.IsFunction {
				in.names[symbol.Name] = symbol
			}
		}
	})
	return in.names
}

func (u *Unit) noteReference(to *listing.Target) {
	name := to.Name
	if symbol := u.File.Covering(to.Addr); to.Here && symbol != nil {
		// Link-time optimization makes local what no other image uses.
		function := only(u.within.whole.functions, symbol.Addr)
		isExternal := symbol.Binding != object.Local || function != nil && function.external ||
			u.within.whole.variables[NameKey(symbol.Name)] == symbol
		if name = ""; isExternal {
			name = symbol.Name
		}
	}
	if _, known := u.within.names[cxxname.Bare(name)]; name != "" && !known {
		u.within.names[cxxname.Bare(name)] = nil
	}
}
