package die

import (
	"bytes"
	"debug/dwarf"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"linkonce/internal/object"
	"linkonce/internal/source"
)

// Under -gmodules, Clang only declares a type that comes from a module or a precompiled header. The definition is in
// the .pcm or .pch file, which is an object with DWARF, and which a skeleton unit names.

// moduleFile is what a skeleton says of a module's file.
type moduleFile struct {
	name, path string
	id         uint64
}

// moduleFile reports whether a unit is the skeleton of a module, and not that of a .dwo file.
func (u *Unit) moduleFile() (moduleFile, bool) {
	if !u.Root.Has(dwoName) || !u.Root.Has(Name) {
		return moduleFile{}, false
	}
	path := u.Root.String(dwoName)
	isModule := !u.Root.Has(stmtList) || !u.data.file.Traits().SplitDebug ||
		slices.Contains([]string{".pcm", ".pch", ".gch"}, filepath.Ext(path))
	return moduleFile{
		strings.Clone(u.Root.String(Name)), strings.Clone(source.Under(u.Root.String(compDir), path)), u.dwoID,
	}, isModule
}

// typeName is how a type is found in a module.
type typeName struct {
	module string // the outermost
	path   string // its scopes and its name, or that of its typedef
}

// namedType is a declaration or a definition of a module's type.
type namedType struct {
	at Ref
	typeName
	defined bool
}

// moduleTypes returns the classes and enumerations of modules that a unit declares or defines, in order of place.
func (u *Unit) moduleTypes() (types []namedType) {
	scopes := []typeName{{}}
	typedefs := map[Ref]string{}
	var e Entry
	enter := false
	for w := u.Root.Walk(); w.Step(enter); {
		scope, tag := scopes[w.Depth], w.Tag()
		isType := tag == dwarf.TagStructType || tag == dwarf.TagClassType || tag == dwarf.TagUnionType ||
			tag == dwarf.TagEnumerationType
		enter = tag == dwarf.TagModule || scope.module != "" && (tag == dwarf.TagNamespace || isType)
		if !enter && tag != dwarf.TagTypedef || !w.Read(&e) {
			enter = false
			continue
		}
		switch name := e.String(Name); {
		case tag == dwarf.TagTypedef:
			if target := e.Ref(Type); typedefs[target] == "" {
				typedefs[target] = name
			}
		case tag != dwarf.TagModule:
			scope.path += "::" + name
		case scope.module == "":
			scope.module = strings.Clone(name)
		}
		if isType {
			types = append(types, namedType{w.At, scope, !e.Is(Declaration)})
		}
		scopes = append(scopes[:w.Depth+1], scope)
	}
	for i, each := range types {
		if strings.HasSuffix(each.path, "::") && typedefs[each.at] != "" {
			types[i].path += "typedef " + typedefs[each.at]
		}
	}
	// Nothing tells one type without a name from the next.
	return slices.DeleteFunc(types, func(each namedType) bool { return strings.HasSuffix(each.path, "::") })
}

// module is an index of a module's DWARF. It is shared, and never changed.
type module struct {
	unit     Unit // without a Data
	info     []byte
	pieces   []piece // in order of place; the first is the root
	defined  map[typeName]Ref
	declared []namedType // in order of place
	imports  []moduleFile
}

// piece is what is copied as a whole: an entry with all inside it, or else the start of a module or a namespace.
type piece struct {
	start, end Ref
	parent     int
	isScope    bool
	references []reference
}

// reference is an attribute of four bytes, and where it leads.
type reference struct{ field, target Ref }

var modules companionCache[*module]

func readModule(file *object.File) (*module, error) {
	d := new(Loader).reset(new(Data), file, "").readAllUnits()
	m := &module{defined: map[typeName]Ref{}}
	var main *Unit
	for _, u := range d.Units {
		if imported, ok := u.moduleFile(); ok {
			m.imports = append(m.imports, imported)
		} else if main == nil && !u.IsType {
			main = u
		}
	}
	if main == nil {
		if d.err == nil {
			return nil, errOtherBuild
		}
		return nil, d.err
	}
	for _, each := range main.moduleTypes() {
		if _, twice := m.defined[each.typeName]; !each.defined {
			m.declared = append(m.declared, each)
		} else if m.defined[each.typeName] = each.at; twice { // as templates are under -gsimple-template-names
			m.defined[each.typeName] = Lost
		}
	}
	m.cut(main)
	main.lineTable()
	m.info, m.unit = bytes.Clone(d.info), *main
	m.unit.data, m.unit.home, m.unit.Root = nil, d.detached(), Entry{}
	return m, d.err
}

// cut divides a unit into pieces.
func (m *module) cut(u *Unit) {
	m.pieces = []piece{{start: u.first, end: u.pastAttrs(u.Root.abbrev, u.Root.attrs), parent: -1, isScope: true}}
	scopes := []int{0}
	var e Entry
	enter := false
	for w := u.Root.Walk(); w.Step(enter) && w.Read(&e); {
		isScope := e.Tag == dwarf.TagModule || e.Tag == dwarf.TagNamespace
		enter = isScope && e.abbrev.children
		p := piece{start: e.At, end: u.pastAttrs(e.abbrev, e.attrs), parent: scopes[w.Depth], isScope: enter}
		if enter {
			scopes = append(scopes[:w.Depth+1], len(m.pieces))
		} else {
			p.end, p.references = u.pastTree(e.abbrev, e.attrs), e.appendReferences(nil)
			for inner := e.Walk(); inner.Step(true) && inner.Read(&e); {
				p.references = e.appendReferences(p.references)
			}
		}
		m.pieces = append(m.pieces, p)
	}
	for _, p := range m.pieces {
		beyond := func(r reference) bool { return r.field+4 > p.end }
		if p.end < p.start || p.end > u.end || slices.ContainsFunc(p.references, beyond) {
			u.data.damaged(p.start, "an entry runs past the end of its unit")
		}
	}
}

func (e *Entry) appendReferences(to []reference) []reference {
	for _, attr := range []Attr{Type, Origin, sibling} {
		if !e.Has(attr) {
			continue
		}
		if f := &e.abbrev.fields[e.abbrev.index[attr]]; f.form != (form{unitRef, 4}) {
			e.Unit.data.unsupported("references of a kind that Clang does not write in a module")
		} else if attr == sibling { // the sibling may not be copied, so the walk is to count its way there
			to = append(to, reference{Ref(e.placeOf(f)), 0})
		} else {
			to = append(to, reference{Ref(e.placeOf(f)), e.Ref(attr)})
		}
	}
	return to
}

// pieceAt returns the index of the piece that holds a place, or -1.
func (m *module) pieceAt(at Ref) int {
	index := sort.Search(len(m.pieces), func(i int) bool { return m.pieces[i].start > at }) - 1
	if index < 0 || at >= m.pieces[index].end {
		return -1
	}
	return index
}

// declaredIn returns the declarations in a piece.
func (m *module) declaredIn(p *piece) []namedType {
	from := func(at Ref) int {
		return sort.Search(len(m.declared), func(i int) bool { return m.declared[i].at >= at })
	}
	return m.declared[from(p.start):from(p.end)]
}
