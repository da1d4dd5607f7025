package facts

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"slices"
	"strings"

	"linkonce/internal/dwarf/die"
	"linkonce/internal/dwarf/producer"
)

// Type is a type decoded in full. It shares no memory with its file.
type Type struct {
	Kind    Kind
	Text    string // for display, and for a class its qualified name
	Size    uint64 // of one element; 0 if unknown
	Count   uint64 // of elements; 1 unless it is an array or a vector
	Pointee *Type
	IsArray bool
	IsUnion bool

	// The rest is for classes and enumerations.
	Key       uint64
	Stem      string // the qualified name without template arguments; empty if it has no name of its own
	Private   bool   // it or one of its arguments has no linkage
	Arguments []Argument
	Members   []Member // only of a Layout and of an unnamed type
}

// Identifier returns the type's own name, without scopes or template arguments.
func (t *Type) Identifier() string {
	name := cmp.Or(t.Stem, t.Text)
	return name[strings.LastIndexByte(name, ':')+1:]
}

// Argument is a template argument of a class, or of a class that encloses it.
type Argument struct {
	Type  *Type
	Value uint64
}

// Member is a field, base, enumerator or virtual function. The last two have no Type.
type Member struct {
	Slot
	Type *Type
}

// Layout is one object's definition of a class or enumeration.
type Layout struct {
	Type
	Passing   Passing
	Alignment uint64 // where the source asks for one, of the type or of a member
	// AlignedMore says that a member's type may ask for more, which only GCC adds in.
	AlignedMore bool
	DataEnd     uint64 // the members reach at least this far, so no holder can give it less room
	Compiler    producer.Compiler
	Source      *die.Source
	Line        int
	Mangled     string // the name of one of its member functions, if it has any

	pointerSize uint64
}

type describer struct {
	*index
	types    map[die.Ref]*Type
	locals   map[int32]bool  // the outermost scopes that belong to a function
	globals  map[string]bool // the stems of the others
	dataEnds map[die.Ref]uint64
	cells    map[die.Ref]*Cells
}

func newDescriber(x *index, nesting NestingAt) *describer {
	d := &describer{
		x, map[die.Ref]*Type{}, x.misplacedLocals(nesting), map[string]bool{}, map[die.Ref]uint64{},
		map[die.Ref]*Cells{},
	}
	for i := range x.scopes {
		if x.scopes[i].parent == globalScope && !d.locals[int32(i)] {
			d.globals[stem(x.named(int32(i)).name)] = true
		}
	}
	return d
}

func (d *describer) layout(at die.Ref) *Layout {
	var e, function die.Entry
	if !d.data.Read(at, &e) {
		return nil
	}
	l := &Layout{
		Type: *d.describe(at), Passing: UnknownPassing, Alignment: e.Uint(die.Alignment),
		Source: e.Source(die.DeclFile), Line: lineOf(&e), Compiler: d.compilerOf(e.Unit), DataEnd: d.dataEnd(at),
		pointerSize: d.pointerSize,
	}
	l.Members = d.members(&e)
	d.eachMember(&e, func(slot Slot, of die.Ref) {
		l.Alignment = max(l.Alignment, slot.alignment)
		s := d.shapeOf(of)
		l.AlignedMore = l.AlignedMore || !l.Compiler.IsGCC() && (s.kind == Record || s.isVector)
	})
	if l.Kind == Record {
		l.Passing = d.passingOf(d.scopeAt(at))
	}
	for w := e.Walk(); l.Mangled == "" && w.Next(); {
		if w.Has(die.LinkageName) && w.Read(&function) {
			l.Mangled = strings.Clone(function.String(die.LinkageName))
		}
	}
	return l
}

func (d *describer) members(owner *die.Entry) (members []Member) {
	d.eachMember(owner, func(slot Slot, of die.Ref) {
		slot.Name, slot.Symbol = strings.Clone(slot.Name), strings.Clone(slot.Symbol)
		member := Member{Slot: slot}
		if slot.Role <= VirtualBase {
			member.Type = d.describe(of)
		}
		members = append(members, member)
	})
	return members
}

func (d *describer) describe(at die.Ref) *Type {
	if t := d.types[at]; t != nil {
		return t
	}
	s := d.shapeOf(at)
	t := &Type{Kind: s.kind, Size: s.size, Count: s.count, IsArray: s.isArray, Text: "void"}
	if s.kind == Unstated {
		t.Text = "?"
	}
	var e die.Entry
	if !d.enter(s.at, &e) {
		return t
	}
	defer d.leave()
	// Until it is complete, a type that reaches itself sees a stand-in, so that the result has no cycles.
	d.types[at] = &Type{Count: s.count, Text: "..."}
	switch s.kind {
	case Record, Enumeration:
		t.IsUnion = e.Tag == dwarf.TagUnionType
		d.describeScope(t, &e)
	case Pointer:
		t.Pointee = d.describe(s.pointee)
		t.Text = t.Pointee.Text + " *"
		t.Private = t.Pointee.Private
	case MemberPointer:
		t.Text = "pointer to member"
	default:
		t.Text = strings.Clone(cmp.Or(e.String(die.Name), "function"))
	}
	if s.count == 0 {
		t.Text += "[]"
	} else if s.count != 1 || s.isArray {
		t.Text += fmt.Sprintf("[%d]", s.count)
	}
	d.types[at] = t
	return t
}

// argumentLists are the names that compilers give to the struct behind va_list.
var argumentLists = []string{"__va_list", "__va_list_tag", "typedef __va_list_tag __va_list_tag"}

func (d *describer) describeScope(t *Type, e *die.Entry) {
	i := d.scopeAt(e.At)
	sc := d.named(i)
	t.Key = sc.key
	t.Private = sc.private
	if sc.name == "" {
		t.Text = strings.Clone(cmp.Or(e.String(die.Name), "(unnamed)"))
		if !e.Has(die.Name) && t.Kind == Record {
			t.Members = d.members(e)
			t.Private = i == localScope || d.named(sc.parent).private
		}
		return
	}
	var names, stems []string
	for ; i >= firstScope && len(names) < maxDepth; i = d.named(i).parent {
		name := strings.Clone(cmp.Or(d.named(i).name, "(anonymous)"))
		names = slices.Insert(names, 0, name)
		stems = slices.Insert(stems, 0, stem(name))
		t.Private = t.Private || d.locals[i]
		d.addArgumentsOf(t, i)
	}
	t.Text = strings.Join(names, "::")
	if !sc.aliased && (!sc.private || stem(sc.name) != "") && !slices.Contains(argumentLists, sc.name) {
		t.Stem = strings.Join(stems, "::")
	}
}

func (d *describer) addArgumentsOf(t *Type, i int32) {
	var e die.Entry
	if !d.data.Read(d.scopes[i].at, &e) || !isRecord(e.Tag) {
		return
	}
	d.data.Read(e.Ref(die.Signature), &e)
	before := len(t.Arguments)
	d.eachArgument(&e, func(argument *die.Entry) {
		of := d.describe(argument.Ref(die.Type))
		// The address of a variable or function may be that of a static one.
		isAddress := argument.Tag == dwarf.TagTemplateValueParameter && !argument.Has(die.ConstValue)
		t.Private = t.Private || of.Private || isAddress
		t.Arguments = append(t.Arguments, Argument{of, argument.Uint(die.ConstValue)})
	})
	// A class that is only declared has its arguments in its name alone.
	if len(t.Arguments) == before && d.compilerOf(e.Unit).IsClang() && mayNameLocal(d.scopes[i].name, d.globals) {
		t.Private = true
	}
}

// IsPrivate reports whether each unit has its own type of this name.
func (l *Layout) IsPrivate() bool {
	isInstance := stem(l.Text) != l.Text || len(l.Arguments) > 0
	return l.Private || isInstance && slices.ContainsFunc(l.Members, func(m Member) bool {
		return m.Type != nil && m.Type.Private
	})
}

// IsPacked reports whether a member lies where its alignment would not put it.
func (l *Layout) IsPacked() bool {
	return slices.ContainsFunc(WithRoles(l.Members, Field), func(m *Member) bool {
		size := m.Type.Size
		return m.Bits == 0 && m.Type.Kind != Record && size > 1 && size <= l.pointerSize &&
			(m.Offset/8|l.Size)%size != 0
	})
}

// WithRoles returns some of the members.
func WithRoles(members []Member, roles ...Role) (chosen []*Member) {
	for i := range members {
		if slices.Contains(roles, members[i].Role) {
			chosen = append(chosen, &members[i])
		}
	}
	return chosen
}

// Stored returns the members that take room.
func Stored(members []Member) []*Member { return WithRoles(members, Field, Base, VirtualBase) }
