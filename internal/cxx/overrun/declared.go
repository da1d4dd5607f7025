package overrun

import (
	"debug/dwarf"
	"slices"
	"strings"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/track"
	"linkonce/internal/cxxname"
	"linkonce/internal/dwarf/die"
)

// described is the debug information of a function, at one of its calls.
type described struct {
	*debugFile
	*classes
	unit      *unit
	function  die.Entry
	locals    []local
	scopes    []scope // the first is the function itself
	entry, pc uint64  // as the debug information has them
}

// classes is what a worker has worked out about some.
type classes struct {
	names map[classPlace]string
	parts map[classPlace][]part
}

type classPlace struct {
	*die.Unit
	at die.Ref
}

// local is a variable of a function or of one that is inlined there, if it has a place in the frame or may be this.
type local struct {
	at       die.Ref
	scope    int32
	offset   int64
	register int8 // as DWARF numbers them
	inFrame  bool
	variable bool // and no parameter
}

func isScope(tag dwarf.Tag) bool {
	return tag == dwarf.TagLexDwarfBlock || tag == dwarf.TagInlinedSubroutine
}

// readLocals reuses the memory of the function before.
func (d *described) readLocals(before *described) {
	var e die.Entry
	scopes, isFirst := []int32{0}, true // by depth
	d.locals, d.scopes = before.locals[:0], append(before.scopes[:0], scope{})
	for w, enter := d.function.Walk(), false; w.Step(enter); {
		mayBeThis := isFirst && w.Tag() == dwarf.TagFormalParameter
		switch enter = isScope(w.Tag()); {
		case enter:
			inner := scope{at: w.At, parent: scopes[w.Depth], inlined: w.Tag() == dwarf.TagInlinedSubroutine}
			scopes, isFirst = append(scopes[:w.Depth+1], int32(len(d.scopes))), true
			d.scopes = append(d.scopes, inner)
		case w.Tag() != dwarf.TagVariable && w.Tag() != dwarf.TagFormalParameter:
		case (mayBeThis || w.Has(die.Location)) && w.Read(&e):
			register, offset, inFrame := e.InFrame(&d.function)
			if isFirst = false; inFrame || mayBeThis {
				l := local{e.At, scopes[w.Depth], offset, int8(register), inFrame, e.Tag == dwarf.TagVariable}
				d.locals = append(d.locals, l)
			}
		}
	}
}

// scope is a block of a function, or a function that is inlined there.
type scope struct {
	at      die.Ref
	parent  int32
	inlined bool
	read    bool
	open    bool
	askedAt uint64 // the call that open is for, plus one
	code    []die.Range
}

func (d *described) has(s *scope, addr uint64) bool {
	if !s.read {
		var e die.Entry
		if s.read = true; d.Read(s.at, &e) {
			s.code = e.Code()
		}
	}
	return slices.ContainsFunc(s.code, func(r die.Range) bool { return r.Low <= addr && addr < r.High })
}

// isOpen reports whether a scope has the current call. It remembers that, and reads a scope only once the one around
// it has had a call, since a function can have thousands of both.
func (d *described) isOpen(index int32) bool {
	s := &d.scopes[index]
	if s.askedAt != d.pc+1 {
		s.askedAt, s.open = d.pc+1, index == 0 || d.isOpen(s.parent) && d.has(s, d.pc)
	}
	return s.open
}

// inOneScope reports whether debug information shows that two calls are written in one function.
func (c *checker) inOneScope(f *Function, first, second uint64) bool {
	d := c.describe(f, first)
	if d == nil || !f.holds(second) {
		return false
	}
	for i := range d.scopes {
		if s := &d.scopes[i]; s.inlined && d.isOpen(s.parent) && d.has(s, d.pc) != d.has(s, d.pc+second-first) {
			return false
		}
	}
	return true
}

// nameAndType reads a variable, of which an inlined instance has only the place.
func (d *described) nameAndType(l *local) (name string, of die.Entry) {
	for e := range d.Origins(l.at) {
		if e.Has(die.Type) {
			return e.String(die.Name), d.bare(e.Ref(die.Type))
		}
	}
	return "", of
}

// bare reads a type without its qualifiers and typedefs.
func (d *described) bare(at die.Ref) (e die.Entry) {
	for hops := 0; hops < maxDepth && d.Read(at, &e); hops++ {
		switch {
		case e.Tag == dwarf.TagTypedef || e.Tag == dwarf.TagConstType || e.Tag == dwarf.TagVolatileType:
			at = e.Ref(die.Type)
		case e.Ref(die.Signature) != 0:
			at = e.Ref(die.Signature)
		default:
			return e
		}
	}
	return die.Entry{}
}

func isClass(e *die.Entry) bool { return e.Tag == dwarf.TagStructType || e.Tag == dwarf.TagClassType }

// qualifiedName spells a class as a demangler does, but without spaces.
func (d *described) qualifiedName(class *die.Entry) string {
	at := classPlace{class.Unit, class.At}
	if _, known := d.names[at]; !known {
		d.names[at] = qualifiedName(class)
	}
	return d.names[at]
}

func qualifiedName(class *die.Entry) string {
	var name string
	for scope := class.Unit.Root; scope.At != class.At; {
		var inner die.Ref
		for w := scope.Walk(); w.Next() && w.At <= class.At; {
			inner = w.At
		}
		if inner == 0 || !class.Unit.Read(inner, &scope) {
			return ""
		}
		name += "::" + scope.String(die.Name)
	}
	return squeezed(strings.TrimPrefix(name, "::"))
}

func squeezed(name string) string { return strings.ReplaceAll(name, " ", "") }

// place returns the address of a local at a call, or Unknown.
func (l *local) place(f *Function, call *track.Call) track.Value {
	switch {
	case !l.inFrame:
	case l.register == die.CallFrame:
		return track.EntryStack.Plus(f.Arch.ReturnAddressSize + l.offset)
	case int(l.register) == f.Target.DebugStack:
		return call.Stack.Plus(l.offset)
	case int(l.register) == f.Target.DebugFrame:
		return call.Frame.Plus(l.offset)
	}
	return track.Unknown
}

// declaredOnStack narrows the room of an object on the stack to that of its variable. Where the variable's class is
// only declared, that is the distance to the next one.
func (c *checker) declaredOnStack(o *Object, call *track.Call, addr track.Value, callee *Function) {
	d := c.describe(o.In, call.PC)
	if d == nil {
		return
	}
	var here []*local
	next := int64(o.Reach.End)
	for i := range d.locals {
		l := &d.locals[i]
		switch at := l.place(o.In, call); {
		case at == addr:
			here = append(here, l)
		case at > addr && at < addr.Plus(next) && l.variable:
			// An optimizer may say that a number lives in the member that it was read from.
			if _, t := d.nameAndType(l); o.In.chart.Unoptimized || isClass(&t) || t.Tag == dwarf.TagArrayType {
				next = at.Offset() - addr.Offset()
			}
		}
	}
	for _, l := range here {
		name, class := d.nameAndType(l)
		if !isClass(&class) {
			continue
		}
		size, exact := int64(class.Uint(die.ByteSize)), class.Has(die.ByteSize)
		if !exact {
			size = next
		}
		if size > 0 && size < int64(o.Reach.End) && d.isOpen(l.scope) &&
			(d.takes(callee, o.Reach.Argument, &class, len(here) == 1) ||
				len(here) == 1 && o.takesResult() && d.isUnoptimized()) {
			o.Storage, o.Name = Stack, name
			o.Size, o.Exact = uint32(size), exact
		}
	}
}

// takesResult reports whether the object is passed in the register for the address of a result.
func (o *Object) takesResult() bool {
	if o.In.Arch.Indirect == instr.None {
		return o.Reach.Argument == 0
	}
	return o.Reach.Argument == track.MaxArguments-1
}

// isUnoptimized reports whether each variable has a slot to itself. Clang lists all calls only when it optimizes.
func (d *described) isUnoptimized() bool {
	if compiler := d.unit.compiler; !compiler.IsClang() {
		return len(compiler.Flags) > 0 && !compiler.Optimized
	}
	return !d.function.Has(die.AllCalls) && !d.unit.Root.Is(die.Optimized) &&
		!slices.ContainsFunc(d.locals, func(l local) bool { return !l.inFrame })
}

// declaredResult narrows the room of the slot for a result to the size that the client declares the result with.
func (c *checker) declaredResult(o *Object, call *track.Call, callee *Function) {
	inRegisters := 2 * o.In.Target.PointerSize // a smaller result may have no slot
	if !o.takesResult() || uint64(o.Reach.End) <= inRegisters || o.Size > 0 && o.Overrun() && o.Exact {
		return
	}
	d := c.describe(o.In, call.PC)
	var declaration die.Entry
	if d == nil || !d.Read(d.unit.declarations[callee.Name()], &declaration) {
		return
	}
	result := d.bare(declaration.Ref(die.Type))
	if size := result.Uint(die.ByteSize); isClass(&result) && size > inRegisters && size < uint64(o.Reach.End) {
		o.Storage, o.Name = Returned, result.String(die.Name)
		o.Size, o.Exact = uint32(size), true
	}
}

// takes reports whether a callee's argument is of a class. Variables share their slots with others, and with
// temporaries, which DWARF leaves out. C has few of those, and names that do not tell.
func (d *described) takes(callee *Function, argument int, class *die.Entry, alone bool) bool {
	function := cxxname.Parse(callee.Name())
	if function.Kind == cxxname.Plain {
		return alone && (function.Symbol != "" || class.Unit.Language() == die.C)
	}
	name, scope := d.qualifiedName(class), squeezed(function.Enclosing())
	if argument == 0 && (scope == name || function.Role == cxxname.Constructor) {
		return scope == name
	}
	// The argument may still be the object of a method, or the place for a result.
	return alone && name != "" && argument < track.MaxArguments-1 && (argument > 0 || scope == "") &&
		slices.ContainsFunc(function.Signature().Parameters, func(of string) bool { return squeezed(of) == name })
}

// declaredMember looks for the member or base that a constructor is called for, in the classes whose own constructors
// or methods make the call. It reports whether that has too little room.
func (c *checker) declaredMember(o *Object, call *track.Call, callee *Function) (overrun bool) {
	d := c.describe(o.In, call.PC)
	if d == nil {
		return false
	}
	addr := call.Arguments[0]
	for i := range d.locals {
		l := &d.locals[i]
		at := l.place(o.In, call)
		before := at.Kind() == track.StackKind && at <= addr
		if l.variable && !before || !d.isOpen(l.scope) {
			continue
		}
		name, outer := d.nameAndType(l)
		if name == "this" {
			outer = d.bare(outer.Ref(die.Type))
		} else if !before || addr >= at.Plus(int64(outer.Uint(die.ByteSize))) {
			continue
		}
		if isClass(&outer) && d.findMember(o, &outer, callee.Name()) {
			return true
		}
	}
	return false
}

// part is a member or a base.
type part struct {
	name   string
	offset uint64
	of     die.Ref
	isBase bool
}

func (d *described) partsOf(class *die.Entry) []part {
	parts, known := d.parts[classPlace{class.Unit, class.At}]
	if known {
		return parts
	}
	var e die.Entry
	for w := class.Walk(); w.Next(); {
		if (w.Tag() == dwarf.TagMember || w.Tag() == dwarf.TagInheritance) && w.Read(&e) {
			if offset, fixed := e.Value(die.MemberLocation); fixed {
				isBase := e.Tag == dwarf.TagInheritance
				parts = append(parts, part{e.String(die.Name), offset, e.Ref(die.Type), isBase})
			}
		}
	}
	d.parts[classPlace{class.Unit, class.At}] = parts
	return parts
}

func (d *described) isBuiltBy(class *die.Entry, symbol string) bool {
	name := cxxname.Parse(symbol)
	plainName, _, _ := strings.Cut(class.String(die.Name), "<")
	return name.Role == cxxname.Constructor && name.Last() == plainName &&
		d.qualifiedName(class) == squeezed(name.Class())
}

// findMember looks in a class for a part that a constructor builds, and that has less room than its reach.
func (d *described) findMember(o *Object, class *die.Entry, constructor string) bool {
	parts := d.partsOf(class)
	for _, p := range parts {
		of := d.bare(p.of)
		plainName, _, isTemplate := strings.Cut(of.String(die.Name), "<")
		if !isClass(&of) || !cxxname.MayMention(constructor, plainName) {
			continue
		}
		// A template may be given the derived class, and fill that in. An array may be storage that trails the part.
		i := slices.IndexFunc(parts, func(other part) bool { return other.offset > p.offset })
		if i < 0 || d.bare(parts[i].of).Tag == dwarf.TagArrayType || p.isBase && isTemplate {
			continue
		}
		size := max(parts[i].offset-p.offset, of.Uint(die.ByteSize))
		if size >= uint64(o.Reach.End) || !d.isBuiltBy(&of, constructor) {
			continue
		}
		if o.Name = "the member " + p.name; p.isBase {
			o.Name = "the base " + of.String(die.Name)
		}
		o.Storage, o.Name = Member, o.Name+" of "+class.String(die.Name)
		o.Size, o.Exact = uint32(size), size == of.Uint(die.ByteSize)
		return true
	}
	return false
}
