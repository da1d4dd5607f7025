package facts

import (
	"debug/dwarf"
	"slices"
	"strings"

	"linkonce/internal/cxx/ctext"
	"linkonce/internal/cxxname"
	"linkonce/internal/dwarf/die"
	"linkonce/internal/object"
)

// NestingAt looks up the type that a line of a source file defines. The source is nil where none is named.
type NestingAt func(from *object.File, source *die.Source, line int, name string) ctext.Nesting

// localFinder tells the global types from the local ones among them. A compiler puts a local type at the top
// of the unit if it needs it before the function, as for an "auto" result, or if it never emits the function.
type localFinder struct {
	*index
	local   map[int32]bool
	settled map[int32]bool   // by its member functions or its source
	global  map[die.Ref]bool // types that no function need follow again

	// The function whose result is being followed.
	function Definition
	mangled  string
	seen     map[die.Ref]bool
}

// misplacedLocals returns the outermost scopes that really belong to a function.
func (x *index) misplacedLocals(nesting NestingAt) map[int32]bool {
	f := &localFinder{index: x, local: map[int32]bool{}, settled: map[int32]bool{},
		global: map[die.Ref]bool{}, seen: map[die.Ref]bool{}}
	var e die.Entry
	for i := int32(firstScope); int(i) < len(x.scopes); i++ {
		if sc := x.named(i); sc.parent == globalScope && sc.defined && !sc.inC && x.data.Read(sc.at, &e) {
			f.local[i], f.settled[i] = x.localByMethods(&e, sc.name)
			if !f.settled[i] && x.compilerOf(e.Unit).IsClang() && stem(sc.name) != "" {
				place := nesting(x.file, e.Source(die.DeclFile), lineOf(&e), stem(sc.name))
				f.local[i] = place == ctext.InFunction
				f.settled[i] = place != ctext.NestingUnknown
			}
		}
	}
	for _, u := range x.units {
		// GCC nests the local types of every function that it emits.
		if u.Language() == die.CXX && x.compilerOf(u).IsClang() {
			f.followResults(u)
		}
	}
	return f.local
}

// localByMethods reads the linkage of a class from its member functions, if it has any that show it.
func (x *index) localByMethods(class *die.Entry, name string) (local, known bool) {
	var method die.Entry
	for w := class.Walk(); w.Next(); {
		if w.Tag() != dwarf.TagSubprogram || !w.Read(&method) {
			continue
		}
		switch {
		case method.Has(die.LinkageName):
			return cxxname.Parse(method.String(die.LinkageName)).Local, true
		case !method.Is(die.External):
			return true, true
		// Clang mangles every declaration but those of constructors, destructors and local classes.
		case x.compilerOf(class.Unit).IsClang() && stem(strings.TrimPrefix(method.String(die.Name), "~")) != stem(name):
			return true, true
		}
	}
	return false, false
}

// followResults goes through the functions that have code, of their own or inlined.
func (f *localFinder) followResults(u *die.Unit) {
	var e die.Entry
	for w := u.Root.Walk(); w.Step(true); {
		if w.Tag() != dwarf.TagSubprogram || w.Has(die.Declaration) || !w.Read(&e) {
			continue
		}
		result := f.typeOf(&e)
		if result == 0 || f.global[result] {
			continue
		}
		f.mangled = f.inherited(e, die.LinkageName)
		if f.function = f.definition(e); f.function.Source != nil {
			clear(f.seen)
			f.follow(result)
		}
	}
}

// follow marks the types in a result that the function itself defines. It reports whether any could be local.
func (f *localFinder) follow(at die.Ref) (doubtful bool) {
	if f.global[at] {
		return false
	}
	s := f.shapeOf(at)
	var e die.Entry
	if f.seen[at] || !f.enter(s.at, &e) {
		return s.at != 0
	}
	defer f.leave()
	f.seen[at] = true
	switch s.kind {
	case Pointer:
		doubtful = f.follow(s.pointee)
	case Record, Enumeration:
		f.eachArgument(&e, func(argument *die.Entry) { doubtful = f.follow(argument.Ref(die.Type)) || doubtful })
		doubtful = f.mark(f.scopeAt(s.at), &e) || doubtful
	}
	f.global[at] = !doubtful
	return doubtful
}

func (f *localFinder) mark(i int32, e *die.Entry) (doubtful bool) {
	sc := f.named(i)
	if sc.parent != globalScope || f.settled[i] && !f.local[i] {
		return false
	}
	if f.local[i] || f.seemsInside(e, stem(sc.name)) {
		f.local[i] = true
		f.eachMember(e, func(_ Slot, of die.Ref) { f.follow(of) })
	}
	return true
}

// seemsInside reports whether a type is defined from the function's line on, with no sign that it is global.
func (f *localFinder) seemsInside(e *die.Entry, name string) bool {
	source := e.Source(die.DeclFile)
	if source == nil || source.Path != f.function.Source.Path || lineOf(e) < int(f.function.Line) {
		return false
	}
	// A template can come before its arguments too, but then its own name has theirs.
	return !slices.ContainsFunc(cxxname.Parse(f.mangled).Signature().Mentions, func(m cxxname.Mention) bool {
		return m.Outermost && m.Identifier == name
	})
}
