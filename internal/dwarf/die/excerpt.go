package die

import (
	"io/fs"
	"maps"
	"math"
	"slices"
	"strings"
)

// excerpt is the part of a module that a file's units need. It becomes a unit of the file's Data, so that the file
// has the types that it would have had without -gmodules, and not the thousands that it never uses.
type excerpt struct {
	*module
	Unit
	copies map[int]Ref // by the index of a piece: where it was copied to
}

// use is a declaration, with the definition that a module has for it. from is nil in the file's own units.
type use struct {
	from, to                *excerpt
	declaration, definition Ref
}

// moduleLinker gathers the excerpts of one Data.
type moduleLinker struct {
	data     *Data
	byFile   map[moduleFile]*excerpt // nil for one that is gone
	excerpts []*excerpt
	uses     []use
	pending  []func()
}

// linkModules gives each declaration of a module's type a Signature that leads to its definition, as a type unit's has.
func (d *Data) linkModules() {
	if len(d.Units) < 2 {
		return
	}
	var l *moduleLinker
	var main *Unit
	imports := map[*Unit][]moduleFile{}
	for _, u := range d.Units { // the skeletons follow the unit that imports them
		if file, ok := u.moduleFile(); ok {
			u.IsType = true
			imports[main] = append(imports[main], file)
		} else if !u.IsType {
			main = u
		}
	}
	for _, u := range d.Units {
		if imports[u] == nil || u.Language() != C && u.Language() != CXX {
			continue
		}
		if l == nil {
			l = &moduleLinker{data: d, byFile: map[moduleFile]*excerpt{}}
		}
		for _, each := range u.moduleTypes() {
			if !each.defined {
				l.define(each, nil, u, imports[u])
			}
		}
	}
	if l != nil {
		l.finish()
	}
}

// define looks for a declared type in the module that it belongs to. An instance of a template is in the module that
// needed it, which may be any.
func (l *moduleLinker) define(declared namedType, from *excerpt, user *Unit, imports []moduleFile) {
	files := slices.DeleteFunc(slices.Clone(imports), func(f moduleFile) bool { return f.name != declared.module })
	isInstance := strings.Contains(declared.path, "<")
	if isInstance {
		files = append(files, imports...)
	}
	asked := map[*excerpt]bool{nil: true}
	for ; len(files) > 0; files = files[1:] {
		x := l.excerptOf(files[0])
		if asked[x] {
			continue
		}
		asked[x] = true
		if at := x.defined[declared.typeName]; at > Lost {
			l.uses = append(l.uses, use{from, x, declared.at, at})
			if l.need(x, x.pieceAt(at)); !slices.Contains(user.imports, &x.Unit) {
				user.imports = append(user.imports, &x.Unit)
			}
			return
		}
		if isInstance {
			files = append(files, x.module.imports...)
		}
	}
}

func (l *moduleLinker) excerptOf(file moduleFile) *excerpt {
	x, known := l.byFile[file]
	if !known {
		l.data.lack(findCompanion(l.data.file, func(path string, info fs.FileInfo) error {
			m, err := modules.get(path, info, readModule)
			if err == nil && m.unit.dwoID != file.id {
				return errOtherBuild
			} else if err == nil {
				x = &excerpt{m, m.unit, map[int]Ref{}}
				l.excerpts = append(l.excerpts, x)
			}
			return err
		}, file.path))
		l.byFile[file] = x
	}
	return x
}

// need adds a piece to an excerpt, and then all that it refers to. The list of pending work keeps the stack short.
func (l *moduleLinker) need(x *excerpt, index int) {
	if _, has := x.copies[index]; has || index < 0 {
		return
	}
	x.copies[index] = 0
	l.pending = append(l.pending, func() {
		p := &x.pieces[index]
		l.need(x, p.parent)
		for _, r := range p.references {
			l.need(x, x.pieceAt(r.target))
		}
		for _, each := range x.declaredIn(p) {
			l.define(each, x, &x.Unit, x.module.imports)
		}
	})
}

func (l *moduleLinker) finish() {
	d := l.data
	for ; len(l.pending) > 0; l.pending = l.pending[1:] {
		l.pending[0]()
	}
	d.info = slices.Clip(d.info)
	for _, x := range l.excerpts {
		if len(x.copies) > 0 {
			x.appendTo(d)
		}
	}
	if len(d.info) > math.MaxInt32 {
		d.unsupported(tooLarge)
	}
	d.definitions = make(map[Ref]Ref, len(l.uses))
	for _, each := range l.uses {
		if each.from != nil {
			each.declaration = each.from.copyOf(each.declaration)
		}
		d.definitions[each.declaration] = each.to.copyOf(each.definition)
	}
}

// appendTo copies the pieces in their order, so that each is inside its scopes, and then mends their references.
func (x *excerpt) appendTo(d *Data) {
	const headerSize = 4 // nothing reads it, but a reference of 0 must lead to no entry
	x.data, x.IsType, x.start = d, true, Ref(len(d.info))
	d.info = append(d.info, make([]byte, headerSize)...)
	x.first = Ref(len(d.info))
	var open []int
	for _, index := range slices.Sorted(maps.Keys(x.copies)) {
		p := &x.pieces[index]
		for len(open) > 0 && open[len(open)-1] != p.parent {
			d.info, open = append(d.info, 0), open[:len(open)-1]
		}
		x.copies[index] = Ref(len(d.info))
		if d.info = append(d.info, x.info[p.start:p.end]...); p.isScope {
			open = append(open, index)
		}
	}
	d.info = append(d.info, make([]byte, len(open))...)
	x.end = Ref(len(d.info))
	for index, at := range x.copies {
		p := &x.pieces[index]
		for _, r := range p.references {
			le.PutUint32(d.info[at+r.field-p.start:], uint32(max(x.copyOf(r.target), x.start)-x.start))
		}
	}
	if x.Read(x.first, &x.Root) {
		d.Units = append(d.Units, &x.Unit)
	}
}

// copyOf returns where an entry of the module was copied to.
func (x *excerpt) copyOf(at Ref) Ref {
	if index := x.pieceAt(at); index >= 0 {
		return x.copies[index] + at - x.pieces[index].start
	}
	return Lost
}
