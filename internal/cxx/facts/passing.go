package facts

import (
	"debug/dwarf"
	"strings"

	"linkonce/internal/arch/target"
	"linkonce/internal/dwarf/die"
)

// Passing is how a class travels as an argument or a result.
type Passing uint8

// The conventions. A class that is not trivial to copy or destroy goes by reference, whatever its size.
const (
	unworked Passing = iota
	UnknownPassing
	ByValue
	ByReference
)

// declaredPassing is what a class says for itself. Clang states the convention. GCC does not, so there it is
// read from the special members, and ByValue only means that the class adds no reason of its own.
func (x *index) declaredPassing(class *die.Entry, name string) Passing {
	const passByReference, passByValue = 4, 5
	switch class.Uint(die.CallingConvention) {
	case passByReference:
		return ByReference
	case passByValue:
		return ByValue
	}
	passing, returnThis := ByValue, target.Of(x.file).ConstructorsReturnThis
	var function die.Entry
	for w := class.Walk(); w.Next(); {
		if w.Tag() != dwarf.TagSubprogram || w.Has(die.Artificial) || w.Has(die.Type) && !returnThis ||
			!w.Read(&function) {
			continue
		}
		const defaultedInClass = 1
		own := function.String(die.Name)
		switch {
		case function.Uint(die.Defaulted) == defaultedInClass:
		case !strings.HasPrefix(own, "~") && (own != stem(name) || !x.copies(&function, class.At)):
		case function.Is(die.Deleted):
			passing = UnknownPassing
		default:
			return ByReference
		}
	}
	return passing
}

// copies reports whether a constructor takes just a reference to its class.
func (x *index) copies(constructor *die.Entry, class die.Ref) bool {
	var parameter, reference die.Entry
	count := 0
	copies := false
	for w := constructor.Walk(); w.Next(); {
		if w.Tag() == dwarf.TagFormalParameter && !w.Has(die.Artificial) && w.Read(&parameter) {
			s := x.shapeOf(parameter.Ref(die.Type))
			count++
			copies = s.kind == Pointer && x.shapeOf(s.pointee).at == class &&
				x.data.Read(s.at, &reference) && reference.Tag != dwarf.TagPointerType
		}
	}
	return count == 1 && copies
}

// passingOf takes a class's members and bases into account.
func (x *index) passingOf(i int32) Passing {
	sc := x.named(i)
	if sc.passing != unworked {
		return sc.passing
	}
	sc.passing = UnknownPassing
	var e die.Entry
	if !sc.defined || sc.inC || !x.enter(sc.at, &e) {
		return sc.passing
	}
	defer x.leave()
	if c := x.compilerOf(e.Unit); !e.Has(die.CallingConvention) && (!c.IsGCC() || c.IsStrict()) {
		return sc.passing
	}
	passing := x.declaredPassing(&e, sc.name)
	if passing == ByValue && !e.Has(die.CallingConvention) {
		x.eachMember(&e, func(slot Slot, of die.Ref) {
			// A member's special functions may be conditionally trivial, which debug information does not show.
			if s := x.shapeOf(of); slot.Role > Base || s.kind == Record && x.passingOf(x.scopeAt(s.at)) != ByValue {
				passing = UnknownPassing
			}
		})
	}
	sc.passing = passing
	return passing
}
