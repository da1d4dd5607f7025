package facts

import (
	"cmp"
	"errors"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"linkonce/internal/dwarf/die"
	"linkonce/internal/dwarf/producer"
	"linkonce/internal/object"
)

// Debug is what the first pass keeps of a unit's debug information.
type Debug struct {
	Language  die.Language // CXX if any compilation is; OtherLanguage without debug information
	Compiler  producer.Compiler
	Types     []TypeRef
	Packed    []TypeRef // the library's types that have members out of line
	Rooms     []Room
	Externals []External
	Modes     Modes
	Declared  []Declared

	HasUnits bool // in any language
	HasTypes bool // false for line tables only
	HasLines bool
	Merged   bool // a tool has kept only one C++ type of each name
	// Err is damage, which leaves no facts, or files of its debug information that are gone.
	Err error

	functions []Definition // by address
	inlined   []Definition // by the NameKey of the symbol: those that were inlined, or folded into others
	classes   []Definition // by the NameKey of the class's own name
	sizes     map[uint64]uint64

	compilations []compilation             // in order of place
	variables    map[uint64]*object.Symbol // of an image: the external ones, by NameKey
	virtuals     map[uint64]*Layout        // of Declared, while the file is read
	places       map[place]bool            // of inlined, while an image is read
}

// TypeRef stands for one definition of a type with linkage. Equal hashes mean equal layouts;
// different ones may still be two compilers' words for one layout.
type TypeRef struct {
	Key, Layout uint64 // hashes of its qualified name, and of all that is compared
	Spot
	Pattern Pattern
	Size    uint32
	InC     bool // C lets each unit have its own type of a name
	// A compiler leaves such a class out of most units: Clang one with methods, and GCC one with virtual ones.
	HasMethods, HasVirtuals bool
}

// Spot is where an entry is, for decoding it later.
type Spot struct {
	File *object.File // that has the debug information
	part int32
	at   die.Ref
}

// Definition is where a function, a class or a variable is written.
type Definition struct {
	Spot
	Source  *die.Source
	Line    int32
	Size    uint32 // of its code, without the padding that follows it; 0 if unknown
	InClass bool   // written inside its class, and so inline

	external bool
	written  die.Ref // the outermost of its origins that is in a compilation
	key      uint64  // by which its list is sorted
	digest   uint64  // of its code, once that is known; for a class, its TypeRef.Key
}

// NameKey returns the hash that stands for a symbol.
func NameKey(symbol string) uint64 { return xxh3.HashString(symbol) }

// Inlined returns the definition of a function that was inlined or folded into another, or nil.
func (d *Debug) Inlined(symbol string) *Definition {
	if len(d.inlined) == 0 {
		return nil
	}
	if i, found := slices.BinarySearchFunc(d.inlined, Definition{key: NameKey(symbol)}, byKey); found {
		return &d.inlined[i]
	}
	return nil
}

// AllInlined yields those definitions with the NameKey of each.
func (d *Debug) AllInlined(yield func(uint64, *Definition) bool) {
	for i := range d.inlined {
		if !yield(d.inlined[i].key, &d.inlined[i]) {
			return
		}
	}
}

// Class returns the definition of the one class in optimized code that has a name of its own, or nil, and its Key.
func (d *Debug) Class(name string) (*Definition, uint64) {
	if class := only(d.classes, NameKey(name)); class != nil {
		return class, class.digest
	}
	return nil, 0
}

// Describes reports whether the unit has a layout of a type.
func (d *Debug) Describes(key uint64) bool {
	return slices.ContainsFunc(d.Types, func(t TypeRef) bool { return t.Key == key })
}

// only finds the one definition with a key. Where a compiler has folded functions, it does not tell which is meant.
// A linker may repeat a definition for each copy that it discarded.
func only(all []Definition, key uint64) *Definition {
	first := sort.Search(len(all), func(i int) bool { return all[i].key >= key })
	if first == len(all) || all[first].key != key {
		return nil
	}
	d := &all[first]
	for i := first + 1; i < len(all) && all[i].key == key; i++ {
		if all[i].Line != d.Line || all[i].Source.Path != d.Source.Path {
			return nil
		}
	}
	return d
}

func byKey(a, b Definition) int { return cmp.Compare(a.key, b.key) }

var nothing Debug

// debugOf makes the first pass over a file.
func debugOf(file *object.File) *Debug {
	if file.SectionNamed(".debug_info") < 0 || IsSwiftAlone(file) {
		return &nothing
	}
	return debugs.Get(file, func() *Debug { return readDebug(file) })
}

var debugs object.Memo[*Debug]

func readDebug(file *object.File) *Debug {
	d := &Debug{Merged: file.Kind == object.DebugOnly && file.Traits().DebugBundles}
	if file.Kind != object.Relocatable {
		d.places = map[place]bool{}
	}
	methods := methodsOf(file)
	unsized := !file.Traits().SizedSymbols
	err := eachPart(file, unsized, func(x *index) {
		d.addCompilations(x)
		d.HasTypes = d.HasTypes || x.hasTypes
		d.Types = x.appendHashes(d.Types, false)
		d.addExternals(x)
		if d.Language == die.CXX {
			d.addMethods(x, methods)
			d.addFieldEvidence(x)
			d.addDeclared(x)
			d.Modes |= x.modes()
		}
		d.addFunctions(x)
		d.addInlined(x)
		d.addClasses(x)
		if unsized {
			d.addSizes(x)
		}
	})
	if _, damaged := errors.AsType[*object.FormatError](err); damaged {
		return &Debug{Err: err}
	}
	d.Err, d.places, d.virtuals = err, nil, nil
	d.sort()
	return d
}

func (d *Debug) sort() {
	for _, list := range [][]Definition{d.functions, d.inlined, d.classes} {
		object.SortByAddress(list, func(d Definition) uint64 { return d.key })
	}
}

// addCompilations lists them, and takes the language and the compiler from the first in C++, or else in C.
func (d *Debug) addCompilations(x *index) {
	for _, u := range x.data.Units {
		d.HasUnits = true
		language := u.Language()
		c := compilation{root: x.spot(u.Root.At), language: language, compiler: x.compilerOf(u)}
		if !u.IsType {
			c.path = u.Path()
			for _, imported := range u.Imports() {
				c.imports = append(c.imports, x.spot(imported.Root.At))
			}
		}
		d.compilations = append(d.compilations, c)
		if !u.IsType && d.Language != die.CXX && language != die.OtherLanguage &&
			(language != die.Swift || d.Language != die.C) {
			d.Language = language
			d.Compiler = x.compilerOf(u)
		}
	}
}

func (x *index) appendHashes(hashes []TypeRef, library bool) []TypeRef {
	for i := int32(firstScope); int(i) < len(x.scopes); i++ {
		sc := &x.scopes[i]
		if sc.defined && (library || !x.insideExempt(i)) && !x.named(i).private && sc.library == library {
			hashes = append(hashes, x.hashOf(i))
		}
	}
	return hashes
}

func (x *index) hashOf(i int32) TypeRef {
	sc, layout := x.named(i), x.layoutHash(i)
	return TypeRef{sc.key, layout, x.spot(sc.at), sc.pattern, uint32(x.shapeOf(sc.at).size), sc.inC, sc.hasCode,
		sc.hasVirtuals}
}

func (x *index) spot(at die.Ref) Spot { return Spot{x.file, x.part, at} }

// addSizes notes the sizes of variables by address, for a format whose symbols have none.
func (d *Debug) addSizes(x *index) {
	if d.sizes == nil {
		d.sizes = map[uint64]uint64{}
	}
	for e := range x.entries(x.variables) {
		addr, ok := e.Value(die.Location)
		if ok && addr == 0 { // so reads a common symbol, which has no address yet
			ok = x.symbolAt(e, 0) != nil
		}
		if ok {
			shape := x.shapeOf(x.typeOf(e))
			d.sizes[addr] = shape.size * shape.count
		}
	}
}
