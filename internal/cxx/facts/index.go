package facts

import (
	"debug/dwarf"
	"encoding/binary"
	"iter"
	"slices"
	"sort"
	"strings"

	"github.com/zeebo/xxh3"

	"linkonce/internal/arch/target"
	"linkonce/internal/dwarf/die"
	"linkonce/internal/dwarf/producer"
	"linkonce/internal/object"
)

// index lists the scopes, functions and variables of one Data, from a walk that decodes none of them.
type index struct {
	file         *object.File
	data         *die.Data
	part         int32 // of the file's debug information
	pointerSize  uint64
	compilers    map[*die.Unit]producer.Compiler
	scopes       []scope // in order of place, from firstScope on
	functions    []die.Ref
	codeless     []die.Ref // definitions of functions that were inlined, or folded into others
	variables    []die.Ref
	typedefs     []placed
	fields       []placed // members and bases of C++ classes
	externals    []placed // functions and variables with linkage, outside any class
	hasTypes     bool
	units        []*die.Unit // that were walked
	strayed      bool        // a type in another was asked for
	anyOptimized bool
	depth        int // of the recursion over types
	scratch      []byte
}

// placed is an entry with the scope that it is in.
type placed struct {
	at     die.Ref
	parent int32
}

// The scopes that every index starts with.
const (
	globalScope = iota
	localScope  // stands for every function body
	firstScope
)

// maxDepth ends recursion that only damaged data would take further.
const maxDepth = 200

// scope is a namespace, class or enumeration.
type scope struct {
	at          die.Ref
	defined     bool // a type with its layout
	declared    bool // a C++ class without
	isClass     bool
	inC         bool
	hasCode     bool // a class that lists a member function
	hasVirtuals bool
	resolved    bool // by named
	inside      uint8
	passing     Passing
	layout      uint64
	pattern     Pattern // known once layout is
	identity
}

// The values of scope.inside.
const (
	unknownPlace = iota
	amongOwn
	amongExempt
)

type identity struct {
	parent  int32
	private bool // has no linkage, so that another unit's scope of the name is another scope
	library bool // is in std, or has a name with two underscores
	aliased bool // has only a typedef for a name
	name    string
	key     uint64 // of the qualified name
}

func (s *scope) exempt() bool { return s.private || s.library }

func isRecord(tag dwarf.Tag) bool {
	return tag == dwarf.TagStructType || tag == dwarf.TagClassType || tag == dwarf.TagUnionType
}

// fill walks the units, and reuses the lists of the last ones.
// With statics it also enters C++ functions, for their static locals.
func (x *index) fill(file *object.File, data *die.Data, part int32, statics bool, units []*die.Unit) {
	*x = index{
		file: file, data: data, part: part, units: units, pointerSize: target.Of(file).PointerSize,
		compilers: map[*die.Unit]producer.Compiler{},
		scopes:    x.scopes[:0], functions: x.functions[:0], codeless: x.codeless[:0], variables: x.variables[:0],
		typedefs: x.typedefs[:0], fields: x.fields[:0], externals: x.externals[:0], scratch: x.scratch,
	}
	x.scopes = append(x.scopes, scope{resolved: true}, scope{resolved: true, identity: identity{private: true}})
	for _, u := range units {
		if language := u.Language(); language == die.CXX || language == die.C {
			x.walk(u, language == die.CXX, statics || language == die.C) // C also declares externals in functions
		}
	}
	x.nameByTypedefs()
}

func (x *index) walk(u *die.Unit, isCXX, statics bool) {
	parents := []int32{globalScope}
	enter, allCalls := false, false
	for w := u.Root.Walk(); w.Step(enter); {
		parent := parents[w.Depth]
		inside := int32(localScope)
		enter = false
		switch tag := w.Tag(); {
		case tag == dwarf.TagSubprogram || tag == dwarf.TagLexDwarfBlock:
			if tag == dwarf.TagSubprogram && parent != localScope && (w.Has(die.LowPC) || w.Has(die.Ranges)) {
				x.functions = append(x.functions, w.At)
				allCalls = allCalls || w.Has(die.AllCalls)
			} else if tag == dwarf.TagSubprogram && parent != localScope && !w.Has(die.Declaration) {
				x.codeless = append(x.codeless, w.At)
			}
			enter = statics && !w.Has(die.Declaration)
			if owner := &x.scopes[parent]; owner.isClass {
				owner.hasCode, owner.hasVirtuals = true, owner.hasVirtuals || w.Has(die.Virtuality)
			} else if w.Has(die.External) {
				x.externals = append(x.externals, placed{w.At, parent})
			}
		case tag == dwarf.TagVariable:
			if w.Has(die.Location) {
				x.variables = append(x.variables, w.At)
			}
			if w.Has(die.External) && !x.scopes[parent].isClass {
				x.externals = append(x.externals, placed{w.At, parent})
			}
		case (tag == dwarf.TagMember || tag == dwarf.TagInheritance) && isCXX && w.Has(die.MemberLocation):
			x.fields = append(x.fields, placed{w.At, parent})
		case tag == dwarf.TagTypedef:
			x.typedefs = append(x.typedefs, placed{w.At, parent})
		case tag == dwarf.TagModule:
			enter = true
			inside = parent
		case isRecord(tag) || tag == dwarf.TagEnumerationType || tag == dwarf.TagNamespace:
			enter = tag != dwarf.TagEnumerationType
			inside = int32(len(x.scopes))
			// Only its own unit sees all of an Objective-C class, and the frame of a coroutine is each compiler's own.
			partial := w.Has(die.Declaration) || w.Has(die.RuntimeClass) || w.Has(die.Artificial)
			sc := scope{at: w.At, isClass: isRecord(tag), inC: !isCXX, identity: identity{parent: parent}}
			sc.defined = w.Has(die.ByteSize) && !partial
			sc.declared = isCXX && sc.isClass && w.Has(die.Declaration) && !w.Has(die.Signature) &&
				!w.Has(die.RuntimeClass)
			if len(x.scopes) == cap(x.scopes) { // append would grow a long list by only a quarter
				x.scopes = slices.Grow(x.scopes, len(x.scopes))
			}
			x.scopes = append(x.scopes, sc)
			x.hasTypes = x.hasTypes || tag != dwarf.TagNamespace
		case tag == dwarf.TagBaseType || tag == dwarf.TagPointerType:
			x.hasTypes = true
		}
		if enter {
			parents = append(parents[:w.Depth+1], inside)
		}
	}
	// Clang records no level, but lists all calls of a function only when it optimizes.
	compiler := x.compilerOf(u)
	compiler.Optimized = compiler.Optimized || compiler.IsClang() && allCalls
	x.compilers[u], x.anyOptimized = compiler, x.anyOptimized || compiler.Optimized
}

// compilerOf returns what made a unit. A type unit does not say, so there it is what made the first other.
func (x *index) compilerOf(u *die.Unit) producer.Compiler {
	compiler, known := x.compilers[u]
	if !known {
		made := u
		if u.Root.Tag == dwarf.TagTypeUnit {
			first := slices.IndexFunc(x.data.Units, func(other *die.Unit) bool { return !other.IsType })
			made = x.data.Units[max(first, 0)]
		}
		compiler = made.Compiler()
		x.compilers[u] = compiler
	}
	return compiler
}

// scopeAt returns the scope of an entry. One that the walk passed over is local to a function.
func (x *index) scopeAt(at die.Ref) int32 {
	scopes := x.scopes[firstScope:]
	i := sort.Search(len(scopes), func(i int) bool { return scopes[i].at >= at })
	if i < len(scopes) && scopes[i].at == at {
		return int32(i + firstScope)
	}
	var e die.Entry
	if len(x.units) < len(x.data.Units) && x.data.Read(at, &e) && !slices.Contains(x.units, e.Unit) {
		x.strayed = true
	}
	return localScope
}

// nameByTypedefs gives "typedef struct { } T" its name for linkage.
func (x *index) nameByTypedefs() {
	var typedef, target die.Entry
	for _, t := range x.typedefs {
		if x.insideExempt(t.parent) || !x.data.Read(t.at, &typedef) || !x.data.Read(typedef.Ref(die.Type), &target) {
			continue
		}
		x.data.Read(target.Ref(die.Signature), &target)
		if target.Has(die.Name) || !target.Has(die.ByteSize) {
			continue
		}
		if x.named(t.parent).exempt() {
			continue
		}
		sc := &x.scopes[x.scopeAt(target.At)]
		parent := x.named(sc.parent)
		if !sc.resolved && !sc.aliased && !parent.private && parent.key == x.named(t.parent).key {
			sc.name = typedef.String(die.Name)
			sc.aliased = true
		}
	}
}

// insideExempt reports whether a scope is in an exempt one. That leaves the library's long names unread.
func (x *index) insideExempt(i int32) bool {
	sc := &x.scopes[i]
	if sc.resolved || i < firstScope {
		return sc.exempt()
	}
	if sc.inside == unknownPlace && x.depth < maxDepth {
		x.depth++
		if sc.inside = amongOwn; x.insideExempt(sc.parent) || x.named(sc.parent).exempt() {
			sc.inside = amongExempt
		}
		x.leave()
	}
	return sc.inside == amongExempt
}

// named returns a scope with its name worked out.
func (x *index) named(i int32) *scope {
	sc := &x.scopes[i]
	if sc.resolved {
		return sc
	}
	sc.resolved = true
	sc.private = true // until shown otherwise, which also ends cycles
	var e die.Entry
	if !x.enter(sc.at, &e) {
		return sc
	}
	defer x.leave()
	// Type units leave a stub where a type belongs, and GCC's define it away from its namespace.
	twin := e.Ref(die.Origin)
	if e.Has(die.Signature) && !e.Has(die.Name) {
		twin = e.Ref(die.Signature)
	}
	if twin != 0 && !sc.aliased {
		sc.identity = x.named(x.scopeAt(twin)).identity
		return sc
	}
	if !sc.aliased {
		sc.name = e.String(die.Name)
	}
	parent := x.named(sc.parent)
	sc.private = parent.private || sc.name == "" || mentionsPrivate(sc.name)
	sc.library = parent.library || strings.HasPrefix(sc.name, "__") || sc.name == "std" && sc.parent == globalScope
	x.scratch = appendCanonical(x.scratch[:0], sc.name)
	sc.key = xxh3.HashSeed(x.scratch, parent.key)
	// -gsimple-template-names leaves the arguments out of names.
	if isRecord(e.Tag) && !sc.library && stem(sc.name) == sc.name {
		x.eachArgument(&e, func(argument *die.Entry) {
			sc.key = mix(sc.key, x.typeHash(argument.Ref(die.Type)), argument.Uint(die.ConstValue))
		})
	}
	return sc
}

// The tags that GCC added for templates, and that Clang took over.
const (
	tagTemplateTemplate dwarf.Tag = 0x4106
	tagParameterPack    dwarf.Tag = 0x4107
)

// eachArgument visits the template arguments of a class.
func (x *index) eachArgument(class *die.Entry, visit func(*die.Entry)) {
	for w, pack := class.Walk(), false; w.Step(pack); {
		pack = w.Tag() == tagParameterPack
		switch w.Tag() {
		case dwarf.TagTemplateTypeParameter, dwarf.TagTemplateValueParameter, tagTemplateTemplate:
			var argument die.Entry
			if w.Read(&argument) {
				visit(&argument)
			}
		}
	}
}

// enter reads an entry for one more level of recursion, which leave ends.
func (x *index) enter(at die.Ref, e *die.Entry) bool {
	if x.depth == maxDepth || !x.data.Read(at, e) {
		return false
	}
	x.depth++
	return true
}

func (x *index) leave() { x.depth-- }

// entries reads the entries at some places into one variable.
func (x *index) entries(places []die.Ref) iter.Seq[*die.Entry] {
	return func(yield func(*die.Entry) bool) {
		var e die.Entry
		for _, at := range places {
			if x.data.Read(at, &e) && !yield(&e) {
				return
			}
		}
	}
}

func mix(seed, a, b uint64) uint64 {
	var words [16]byte
	binary.LittleEndian.PutUint64(words[:], a)
	binary.LittleEndian.PutUint64(words[8:], b)
	return xxh3.HashSeed(words[:], seed)
}
