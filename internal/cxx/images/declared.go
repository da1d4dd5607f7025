package images

import (
	"debug/dwarf"

	"linkonce/internal/cxx/ctext"
	"linkonce/internal/dwarf/die"
	"linkonce/internal/link"
	"linkonce/internal/object"
)

// Declared is what debug information says of a variable.
type Declared struct {
	Source *die.Source // nil if unknown
	Line   int

	constant bool // it is const, or of a class without members
	external bool
	// handedOut says that it is local to a function without parameters, which returns what lets callers change it.
	handedOut bool
}

var declarations object.Memo[map[uint64]*Declared]

// DeclarationOf returns what is known of a variable, or nil.
func DeclarationOf(image *link.Image, symbol *object.Symbol) *Declared {
	files := image.Describers()
	if len(files) == 0 {
		return nil
	}
	at := link.Copy{File: files[0], Symbol: symbol}
	if at.File.Kind == object.Relocatable {
		if at = image.Supplier(symbol); at.File == nil {
			return nil
		}
	}
	return declaredIn(at)
}

func declaredIn(at link.Copy) *Declared {
	return declarations.Get(at.File, func() map[uint64]*Declared { return readDeclared(at.File) })[at.Symbol.Addr]
}

func readDeclared(file *object.File) map[uint64]*Declared {
	found := map[uint64]*Declared{}
	var loader die.Loader
	defer loader.Close()
	parts, _ := loader.Load(file) // the rules for types report damage
	for _, data := range parts {
		constants := constantTypes{data, map[die.Ref]bool{}}
		for _, unit := range data.Units {
			var e die.Entry
			var function die.Ref
			for w, enter := unit.Root.Walk(), false; w.Step(enter); enter = holdsVariables(w.Tag()) {
				if w.Tag() == dwarf.TagSubprogram {
					function = w.At
				}
				if w.Tag() != dwarf.TagVariable || !w.Has(die.Location) || !w.Read(&e) {
					continue
				}
				if addr, ok := e.Value(die.Location); ok && found[addr] == nil {
					found[addr] = constants.declare(e.At)
					found[addr].handedOut = w.Depth > 0 && handsOut(data, function, e.At)
				}
			}
		}
	}
	return found
}

func holdsVariables(tag dwarf.Tag) bool {
	return tag == dwarf.TagNamespace || tag == dwarf.TagSubprogram || tag == dwarf.TagLexDwarfBlock
}

// handsOut reports whether a function has no parameters, and returns a variable's address or the pointer in it.
func handsOut(data *die.Data, function, variable die.Ref) bool {
	for e := range data.Origins(function) {
		for w := e.Walk(); w.Next(); {
			if w.Tag() == dwarf.TagFormalParameter {
				return false
			}
		}
	}
	result, own := typeOf(data, function), typeOf(data, variable)
	if result.Tag != dwarf.TagPointerType && result.Tag != dwarf.TagReferenceType {
		return false
	}
	target := typeOf(data, result.At)
	return own.At == target.At && own.At != 0 ||
		own.At == result.At && (target.Tag == dwarf.TagStructType || target.Tag == dwarf.TagClassType)
}

// typeOf returns an entry's type, without typedefs. It is empty for void.
func typeOf(data *die.Data, at die.Ref) (t die.Entry) {
	for seen := map[die.Ref]bool{}; !seen[at]; at = t.At {
		seen[at], t = true, die.Entry{}
		for e := range data.Origins(at) {
			if e.Has(die.Type) && data.Read(e.Ref(die.Type), &t) {
				break
			}
		}
		if t.Tag != dwarf.TagTypedef {
			break
		}
	}
	return t
}

// constantTypes remembers the types whose values cannot change once they are constructed.
type constantTypes struct {
	*die.Data
	known map[die.Ref]bool
}

func (c constantTypes) declare(at die.Ref) *Declared {
	d := &Declared{}
	for e := range c.Origins(at) {
		if d.Source == nil {
			d.Source = e.Source(die.DeclFile)
		}
		if d.Line == 0 {
			d.Line = int(e.Uint(die.DeclLine))
		}
		d.constant = d.constant || e.Has(die.Type) && c.has(e.Ref(die.Type))
		d.external = d.external || e.Is(die.External)
	}
	return d
}

func (c constantTypes) has(at die.Ref) (constant bool) {
	var e die.Entry
	if known, seen := c.known[at]; seen || !c.Read(at, &e) {
		return known
	}
	c.known[at] = false // a type may lead back to itself
	switch e.Tag {
	case dwarf.TagConstType:
		constant = true
	case dwarf.TagReferenceType, dwarf.TagTypedef, dwarf.TagArrayType, dwarf.TagInheritance:
		constant = c.has(e.Ref(die.Type))
	case dwarf.TagMember: // a static one, or the pointer to a virtual table, is no state
		constant = e.Is(die.Declaration) || e.Is(die.Artificial) || c.has(e.Ref(die.Type))
	case dwarf.TagStructType, dwarf.TagClassType:
		constant = !e.Is(die.Declaration)
		for w := e.Walk(); constant && w.Next(); {
			constant = w.Tag() != dwarf.TagMember && w.Tag() != dwarf.TagInheritance || c.has(w.At)
		}
	}
	c.known[at] = constant
	return constant
}

func (d *Declared) placed() bool { return d != nil && d.Source != nil }

func (d *Declared) inHeader() bool { return !ctext.IsCompiled(d.Source.Path) }
