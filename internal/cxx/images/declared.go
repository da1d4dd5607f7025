package images

import (
	"debug/dwarf"
	"path/filepath"
	"strings"

	"linkonce/internal/dwarf/die"
	"linkonce/internal/link"
	"linkonce/internal/object"
)

// maxTypeSteps bounds the entries that are read to tell whether a type has state.
const maxTypeSteps = 200

// Declared is what debug information says of a variable.
type Declared struct {
	Source *die.Source // nil if unknown
	Line   int
	// Fixed says that it is const, or of a class without members: it may be written when it is constructed, not after.
	Fixed bool
}

// Declared returns what is known of a variable, or nil. The system's debug information is not read.
func (c *Cache) Declared(image *link.Image, symbol *object.Symbol) *Declared {
	files := image.Describers()
	if len(files) == 0 {
		return nil
	}
	file, addr := files[0], symbol.Addr
	if file.Kind == object.Relocatable {
		from := c.supplier(image, symbol)
		if from.File == nil {
			return nil
		}
		file, addr = from.File, from.Symbol.Addr
	}
	return c.described.Get(file, func() map[uint64]*Declared { return readDeclared(file) })[addr]
}

func readDeclared(file *object.File) map[uint64]*Declared {
	found := map[uint64]*Declared{}
	parts, _ := new(die.Loader).Load(file) // the rules for types report damage
	for _, data := range parts {
		for _, unit := range data.Units {
			var e die.Entry
			for w, enter := unit.Root.Walk(), false; w.Step(enter); enter = holdsVariables(w.Tag()) {
				if w.Tag() != dwarf.TagVariable || !w.Has(die.Location) || !w.Read(&e) {
					continue
				}
				if addr, ok := e.Value(die.Location); ok && found[addr] == nil {
					found[addr] = declare(data, e.At)
				}
			}
		}
	}
	return found
}

func holdsVariables(tag dwarf.Tag) bool {
	return tag == dwarf.TagNamespace || tag == dwarf.TagSubprogram || tag == dwarf.TagLexDwarfBlock
}

func declare(data *die.Data, at die.Ref) *Declared {
	d := &Declared{}
	for e := range data.Origins(at) {
		if d.Source == nil {
			d.Source = e.Source(die.DeclFile)
		}
		if d.Line == 0 {
			d.Line = int(e.Uint(die.DeclLine))
		}
		steps := maxTypeSteps
		d.Fixed = d.Fixed || e.Has(die.Type) && isFixed(data, e.Ref(die.Type), &steps)
	}
	return d
}

func isFixed(data *die.Data, at die.Ref, steps *int) bool {
	var e die.Entry
	if *steps--; *steps < 0 || !data.Read(at, &e) {
		return false
	}
	switch e.Tag {
	case dwarf.TagConstType, dwarf.TagReferenceType:
		return e.Tag == dwarf.TagConstType || isFixed(data, e.Ref(die.Type), steps)
	case dwarf.TagTypedef, dwarf.TagArrayType, dwarf.TagInheritance:
		return isFixed(data, e.Ref(die.Type), steps)
	case dwarf.TagMember: // static, or the pointer to a virtual table
		return e.Is(die.Declaration) || e.Is(die.Artificial) || isFixed(data, e.Ref(die.Type), steps)
	case dwarf.TagStructType, dwarf.TagClassType:
		for w := e.Walk(); w.Next(); {
			if (w.Tag() == dwarf.TagMember || w.Tag() == dwarf.TagInheritance) && !isFixed(data, w.At, steps) {
				return false
			}
		}
		return !e.Is(die.Declaration)
	}
	return false
}

// supplier returns the object's definition that an image's was linked from, if that can be told.
func (c *Cache) supplier(image *link.Image, symbol *object.Symbol) (from link.Copy) {
	noted := c.notedOrigin(image, symbol)
	for _, file := range image.Inputs().Objects {
		if noted != "" && filepath.Base(noted) != filepath.Base(file.Name) {
			continue
		}
		for each := range file.Named(symbol.Name) {
			switch {
			case !each.Defined():
			case from.File == nil:
				from = link.Copy{File: file, Symbol: each}
			case each.Binding == object.Local:
				return link.Copy{}
			}
		}
	}
	return from
}

func (f *facts) readOrigins() map[object.DebugSymbol]string {
	origins := map[object.DebugSymbol]string{}
	for _, entry := range f.file.DebugMap() {
		for _, symbol := range entry.Symbols() {
			origins[symbol] = entry.Path
		}
	}
	return origins
}

// notedOrigin returns the object that the debug map credits with a symbol, or "".
func (c *Cache) notedOrigin(image *link.Image, symbol *object.Symbol) string {
	origins := c.of(image).origins()
	if path := origins[object.DebugSymbol{Name: symbol.Name, Addr: symbol.Addr}]; path != "" {
		return path
	}
	return origins[object.DebugSymbol{Name: symbol.Name}]
}

// Origin returns the object that a definition was linked from, and the file name of the static library that this
// was in. Each is "" where neither the debug map nor the link's inputs say.
func (c *Cache) Origin(image *link.Image, symbol *object.Symbol) (objectName, library string) {
	if image.System || symbol == nil {
		return "", ""
	}
	if objectName = c.notedOrigin(image, symbol); objectName == "" {
		if from := c.supplier(image, symbol); from.File != nil {
			objectName = from.File.Name
		}
	}
	if at := strings.LastIndexByte(objectName, '('); at > 0 && strings.HasSuffix(objectName, ")") {
		library = filepath.Base(objectName[:at])
	}
	return objectName, library
}
