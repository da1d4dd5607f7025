package facts

import (
	"debug/dwarf"
	"math"
	"strings"

	"linkonce/internal/cxxname"
	"linkonce/internal/dwarf/die"
	"linkonce/internal/object"
)

// External stands for what one unit says of a function or variable whose symbol does not spell out its type.
// Equal hashes mean equal types; different ones may still be compatible.
type External struct {
	Name, Type uint64 // hashes; the first is from NameKey
	Spot
	Pointee uint64 // the Key of the class that the variable or the result points to, or 0
	// Of a variable: its size if the unit knows it, and what it is. Of a C function that takes and returns only
	// scalars: how many of its parameters go in general registers.
	Size       uint32
	Role       ExternalRole
	Kind       Kind
	IsArray    bool
	IsFunction bool
}

// ExternalRole says on which side of a reference an External may be. Only the symbols settle it.
type ExternalRole uint8

// The roles. GCC writes a C++ definition as a declaration that another entry completes, so that has both.
const (
	Declares ExternalRole = 1 << iota
	Defines
)

// Signature is an External decoded in full. It shares no memory with its file.
type Signature struct {
	Symbol      string
	Name        string // as the source has it
	IsFunction  bool
	Type        *Type   // of a variable, or of a function's result
	Parameters  []*Type // none for a mangled name, which has them
	Variadic    bool
	Prototyped  bool     // the unit knew the parameters' types when it compiled a call
	Receiver    Receiver // of a mangled name, which does not say
	ByAddress   bool     // the result is a class that is never returned in registers
	ResultModes Modes    // of the library's class that it returns, or returns a pointer to
	Source      *die.Source
	Line        int
}

func (d *Debug) addExternals(x *index) {
	completed := map[die.Ref]die.Ref{} // from the declaration of a variable to its definition
	for e := range x.entries(x.variables) {
		if e.Has(die.Origin) {
			completed[e.Ref(die.Origin)] = e.At
		}
	}
	if d.variables == nil && x.file.Kind != object.Relocatable {
		d.variables = map[uint64]*object.Symbol{}
	}
	var e die.Entry
	for _, each := range x.externals {
		if each.parent > localScope && x.named(each.parent).exempt() || !x.data.Read(each.at, &e) || isCallTarget(&e) {
			continue
		}
		symbol, role := x.symbolOf(e), Defines
		switch whole := completed[e.At]; {
		case whole != 0:
			x.data.Read(whole, &e)
		case !e.Is(die.Declaration):
		case cxxname.IsMangled(symbol) && e.Tag == dwarf.TagSubprogram:
			role |= Declares
		// An executable has room of its own for a library's variable, so that does not look like an import.
		// In an image, another compilation may define it.
		case importsOf(x.file)[symbol] || x.file.Kind != object.Relocatable &&
			(e.Tag == dwarf.TagVariable || x.defined(symbol) != nil):
			role = Declares
		default:
			continue
		}
		// The name of a template has its result too, and GCC describes its built-in functions without types.
		name := x.inherited(e, die.Name)
		if symbol != "" && !e.Is(die.Artificial) && !strings.HasPrefix(name, "__builtin_") && !isInstance(name, &e) {
			d.Externals = append(d.Externals, x.external(&e, symbol, role))
			if x.file.Kind != object.Relocatable && e.Tag == dwarf.TagVariable && role == Defines {
				d.variables[NameKey(symbol)] = x.defined(symbol)
			}
		}
	}
}

// defined returns the file's symbol of a name, or nil.
func (x *index) defined(name string) *object.Symbol {
	for symbol := range x.file.Named(name) {
		return symbol
	}
	return nil
}

// isCallTarget reports whether an entry may be one that GCC made up for a call, with nothing but the names.
// That it has no type does not mean void, and it is not always marked as a declaration.
func isCallTarget(e *die.Entry) bool {
	if e.Tag != dwarf.TagSubprogram || !e.Has(die.LinkageName) || e.Has(die.Type) || e.Has(die.Prototyped) ||
		e.Has(die.LowPC) || e.Has(die.Ranges) {
		return false
	}
	w := e.Walk()
	return !w.Next()
}

func isInstance(name string, e *die.Entry) bool {
	if strings.HasSuffix(name, ">") {
		return true
	}
	w := e.Walk()
	return w.Next() && (w.Tag() == dwarf.TagTemplateTypeParameter || w.Tag() == dwarf.TagTemplateValueParameter)
}

// crossingMethods are the member functions that a file imports, or defines for others.
type crossingMethods struct {
	roles  map[string]ExternalRole
	owners map[uint64]bool
}

func methodsOf(file *object.File) crossingMethods {
	m := crossingMethods{map[string]ExternalRole{}, map[uint64]bool{}}
	for i := range file.Symbols {
		s, role := &file.Symbols[i], Declares
		if s.Section != object.Undefined {
			if role = Defines; s.Binding != object.Global || !file.IsCode(s) {
				continue
			} else if file.Kind != object.Relocatable { // its other compilations only declare it
				role |= Declares
			}
		}
		if name := cxxname.Bare(s.Name); cxxname.KindOf(name) == cxxname.Entity && !cxxname.InStandard(name) {
			m.roles[name] = role
			m.owners[OwnerKey(name)] = true
		}
	}
	return m
}

// addMethods adds those methods as their classes declare them, since a symbol does not have the result.
func (d *Debug) addMethods(x *index, crossing crossingMethods) {
	var class, method die.Entry
	for i := int32(firstScope); int(i) < len(x.scopes) && len(crossing.roles) > 0; i++ {
		sc := &x.scopes[i]
		if !sc.isClass || !sc.hasCode || x.insideExempt(i) || !crossing.owners[x.named(i).key] ||
			!x.data.Read(sc.at, &class) {
			continue
		}
		for w := class.Walk(); w.Next(); {
			if w.Tag() != dwarf.TagSubprogram || !w.Has(die.LinkageName) || !w.Read(&method) {
				continue
			}
			symbol := method.String(die.LinkageName)
			if role := crossing.roles[symbol]; role != 0 && !isCallTarget(&method) &&
				!isInstance(method.String(die.Name), &method) {
				d.Externals = append(d.Externals, x.external(&method, symbol, role))
			}
		}
	}
}

func (x *index) external(e *die.Entry, symbol string, role ExternalRole) External {
	of := x.typeOf(e)
	s := x.shapeOf(of)
	external := External{
		Name: NameKey(symbol), Type: mix(x.typeHash(of), uint64(e.Tag), bit(s.isArray)), Spot: x.spot(e.At), Role: role,
		Kind: s.kind, IsArray: s.isArray, IsFunction: e.Tag == dwarf.TagSubprogram,
	}
	if to := x.shapeOf(s.pointee); to.kind == Record {
		external.Pointee = x.named(x.scopeAt(to.at)).key
	}
	switch {
	case !external.IsFunction:
		external.Size = uint32(min(s.size*s.count, math.MaxUint32))
	case cxxname.IsMangled(symbol):
		external.Type = mix(external.Type, uint64(receiverOf(e)), 0)
	default:
		scalars := s.kind != Record
		variadic := x.eachParameter(e, func(of die.Ref) {
			external.Type = mix(external.Type, x.typeHash(of), 0)
			s := x.shapeOf(of)
			scalars = scalars && s.kind != Record && s.kind > Function && s.count == 1 && s.size <= x.pointerSize
			external.Size += uint32(bit(s.kind != Floating))
		})
		external.Size *= uint32(bit(scalars))
		external.Type = mix(external.Type, bit(variadic), bit(isPrototyped(e)))
	}
	return external
}

// Receiver says whether a function takes the address of an object first.
type Receiver uint8

// An entry without parameters does not say, since compilers also write such for functions that have some.
const (
	TakesThis Receiver = iota + 1
	TakesNone
)

func receiverOf(function *die.Entry) Receiver {
	switch w := function.Walk(); {
	case !w.Next() || w.Tag() != dwarf.TagFormalParameter:
		return 0
	case w.Has(die.Artificial):
		return TakesThis
	}
	return TakesNone
}

func isPrototyped(e *die.Entry) bool { return e.Is(die.Prototyped) || e.Unit.Language() == die.CXX }

// eachParameter visits the types of the parameters of a function or function type.
func (x *index) eachParameter(function *die.Entry, visit func(of die.Ref)) (variadic bool) {
	var parameter die.Entry
	for w := function.Walk(); w.Next(); {
		if w.Tag() == dwarf.TagFormalParameter && w.Read(&parameter) {
			visit(x.typeOf(&parameter))
		}
		variadic = variadic || w.Tag() == dwarf.TagUnspecifiedParameters
	}
	return variadic
}

func (d *describer) signature(at die.Ref) *Signature {
	var e die.Entry
	if !d.data.Read(at, &e) {
		return nil
	}
	place, of := d.definition(e), d.typeOf(&e)
	s := &Signature{
		Symbol: strings.Clone(d.symbolOf(e)), Name: strings.Clone(d.inherited(e, die.Name)),
		IsFunction: e.Tag == dwarf.TagSubprogram, Type: d.describe(of), Source: place.Source, Line: int(place.Line),
	}
	if result := d.shapeOf(of); result.kind == Record {
		s.ByAddress = d.passingOf(d.scopeAt(result.at)) == ByReference
	}
	if !s.IsFunction {
		return s
	}
	s.ResultModes = d.modesOfLibraryClass(of)
	if cxxname.IsMangled(s.Symbol) {
		declared := d.holder(e, die.Declaration)
		s.Receiver = receiverOf(&declared)
		return s
	}
	s.Prototyped = isPrototyped(&e)
	s.Variadic = d.eachParameter(&e, func(of die.Ref) { s.Parameters = append(s.Parameters, d.describe(of)) })
	s.Variadic = s.Variadic && s.Prototyped
	return s
}

// String writes the declaration much as C would.
func (s *Signature) String() string {
	element, bounds, isArray := strings.Cut(s.Type.Text, "[")
	if !s.Type.IsArray || !isArray || strings.ContainsAny(bounds, "*>") {
		element, bounds = s.Type.Text, ""
	} else {
		bounds = "[" + bounds
	}
	text := strings.Replace(element+" "+s.Name, "* "+s.Name, "*"+s.Name, 1) + bounds
	if !s.IsFunction {
		return text
	}
	var parameters []string
	if s.Receiver == TakesThis {
		parameters = append(parameters, "this")
	}
	for _, parameter := range s.Parameters {
		parameters = append(parameters, parameter.Text)
	}
	if s.Variadic || cxxname.IsMangled(s.Symbol) {
		parameters = append(parameters, "...")
	} else if s.Prototyped && len(parameters) == 0 {
		parameters = []string{"void"}
	}
	return text + "(" + strings.Join(parameters, ", ") + ")"
}
