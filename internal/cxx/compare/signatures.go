package compare

import (
	"fmt"

	"linkonce/internal/arch/target"
	"linkonce/internal/arch/track"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxxname"
)

// of says what the evidence is about.
func (v Verdict) of(subject string) Verdict {
	if v.IsDifferent() {
		v.Why = subject + " " + v.Why
	}
	return v
}

// Signatures compares a declaration with its definition, for a target. A difference in size or in the way of passing
// is Proven.
func Signatures(declared, defined *facts.Signature, on *target.Target) Verdict {
	c := typeComparison{inC: true}
	switch {
	case declared.Type.Private || defined.Type.Private && cxxname.IsMangled(defined.Symbol):
		return Excused(excuse.PrivateType)
	case declared.IsFunction && !defined.IsFunction:
		return Differs(Proven, "it is a variable, and is declared as a function")
	case declared.Receiver != defined.Receiver && declared.Receiver != 0 && defined.Receiver != 0:
		return Differs(Proven, "it is static on one side only, so its arguments are one place further on")
	case declared.IsFunction:
		return Worst(c.results(declared, defined, on).of("its result"), c.parameters(declared, defined, on))
	case isBareAddress(declared.Type) && (defined.IsFunction || !isPointer(defined.Type) && !defined.Type.IsArray):
		return Excused(excuse.AddressOnly)
	case defined.IsFunction:
		return Differs(Proven, "it is a function, and is declared as a variable")
	}
	return c.variables(declared.Type, defined.Type).of("it")
}

// isBareAddress reports whether a declaration is the idiom for taking the address of anything.
func isBareAddress(t *facts.Type) bool {
	return t.Kind == facts.Void || t.Kind == facts.Byte && t.IsArray && t.Count == 0
}

func isPointer(t *facts.Type) bool { return t.Kind == facts.Pointer && !t.IsArray }

func (c *typeComparison) variables(declared, defined *facts.Type) Verdict {
	bothPointers := declared.Kind == facts.Pointer && defined.Kind == facts.Pointer
	switch {
	case isPointer(declared) && defined.IsArray && (!bothPointers || defined.Count != 1):
		return Differs(Proven, "is an array, whose first bytes are then taken for an address")
	case declared.IsArray && isPointer(defined) && !bothPointers:
		return Differs(Proven, "is a pointer, whose bytes are then taken for the elements")
	case isBareAddress(declared) && defined.Kind != facts.Byte:
		return Differs(Proven, "has elements of another type").Lowered(Possible, excuse.AddressOnly)
	case declared.Count != defined.Count && (!declared.IsArray || declared.Count > 1) && defined.Count != 0:
		return c.types(declared, defined)
	}
	verdict := c.elements(declared, defined)
	if declared.Count != defined.Count {
		verdict = Worst(verdict, Excused(excuse.NoBound))
	}
	if defined.IsArray {
		return verdict.of("has elements, and each")
	}
	return verdict
}

func (c *typeComparison) results(declared, defined *facts.Signature, on *target.Target) Verdict {
	a, b := declared.Type, defined.Type
	inMemory := func(s *facts.Signature) bool { return s.ByAddress || s.Type.Size*s.Type.Count > 2*on.PointerSize }
	switch {
	case (a.Kind == facts.Void) == (b.Kind == facts.Void) || a.Kind == facts.Unstated || b.Kind == facts.Unstated:
		return c.elements(a, b)
	case inMemory(declared) || inMemory(defined):
		return Differs(Proven, "is returned through a hidden pointer on one side only")
	}
	return Differs(Likely, "is void on one side only")
}

func (c *typeComparison) parameters(declared, defined *facts.Signature, on *target.Target) (verdict Verdict) {
	have, want := declared.Parameters, defined.Parameters
	if !declared.Prototyped {
		if len(want) > 0 {
			return Excused(excuse.NoPrototype)
		}
		return verdict
	}
	for i := range min(len(have), len(want)) {
		parameter := want[i]
		if !defined.Prototyped && have[i].Size != parameter.Size {
			parameter = promoted(parameter)
		}
		verdict = Worst(verdict, c.elements(have[i], parameter).of(fmt.Sprint("parameter ", i+1)))
	}
	counts := fmt.Sprintf("the number of its parameters is %d, not %d", len(want), len(have))
	switch {
	case declared.Variadic != defined.Variadic && on.VariadicOnStack:
		return Worst(verdict, Differs(Proven, "it is variadic on one side only, and those arguments go on the stack"))
	case len(have) < len(want) && !declared.Variadic:
		return Worst(verdict, Differs(Proven, counts))
	case declared.Variadic != defined.Variadic:
		return Worst(verdict, Differs(Likely, "it is variadic on one side only"))
	case len(have) != len(want):
		return Worst(verdict, Differs(Likely, counts))
	}
	return verdict
}

// promoted returns what a definition in the old style really receives.
func promoted(t *facts.Type) *facts.Type {
	const intSize, doubleSize = 4, 8
	switch {
	case t.Kind == facts.Floating:
		return &facts.Type{Kind: t.Kind, Size: max(t.Size, doubleSize), Count: 1}
	case t.Kind > facts.Function && t.Kind != facts.Record && t.Size < intSize:
		return &facts.Type{Kind: facts.Signed, Size: intSize, Count: 1}
	}
	return t
}

// widestNumber is the size of the largest integer that one instruction usually reads.
const widestNumber = 8

// WithSymbol compares a declaration with a variable that has only a symbol. It may show only the start of a large one.
func WithSymbol(declared *facts.External, defined facts.Copy) Verdict {
	size, room := uint64(declared.Size), defined.File.Extent(defined.Symbol)
	stated := defined.Symbol.Size != 0
	isNumber := !declared.IsArray && declared.Kind >= facts.Signed && declared.Kind <= facts.Floating
	switch {
	case declared.IsFunction || size == 0 || !stated && defined.File.Traits().SizedSymbols:
	case size > room && !stated:
		return Differs(Proven, fmt.Sprintf("it has a size of at most %d, not %d", room, size))
	case size > room, stated && isNumber && size < room && room <= widestNumber:
		return otherSize(size, room).of("it")
	case stated && declared.Kind == facts.Pointer && !declared.IsArray && size < room &&
		!facts.IsSanitized(defined.File):
		return Differs(Likely, fmt.Sprintf("it has a size of %d, so it is no pointer", room))
	}
	return Verdict{}
}

// WithCode compares what a unit's code does with a C variable, where it describes no declaration, with the definition.
// said is nil where that has no debug information either.
func WithCode(user *facts.Unit, use *track.ImportUse, defined facts.Copy, said *facts.External) (Verdict, track.Site) {
	differs := func(site track.Site, certainty Certainty, format string, args ...any) (Verdict, track.Site) {
		return Differs(certainty, fmt.Sprintf(format, args...)), site
	}
	wide, narrow := uint64(use.Widest.Size), uint32(use.Narrowest.Size)
	switch {
	case said == nil:
		// It may be an array, of which a loop that is never run so far takes several elements at once.
		if room := defined.File.Extent(defined.Symbol); room > 0 && wide > room && wide <= widestNumber &&
			(defined.Symbol.Size != 0 || !defined.File.Traits().SizedSymbols) {
			return differs(use.Widest, Likely, "it has a size of at most %d, not %d", room, wide)
		}
	case !said.IsArray && wide > uint64(said.Size):
		return differs(use.Widest, Proven, "it has a size of %d, not %d", said.Size, wide)
	case !said.IsArray:
		// An optimizer reads only the bytes that matter, and a cast may too.
		if narrow > 1 && wide < uint64(said.Size) && said.Size <= widestNumber && said.Kind != facts.Record &&
			said.Kind != facts.Floating && user.IsUnoptimized() && !target.Of(user.File).NarrowsLoads {
			return differs(use.Narrowest, Likely, "it has a size of %d, and the code uses only %d", said.Size, narrow)
		}
	// Any other array can be raw storage in which the program puts a pointer.
	case use.AsPointer.Function != nil && (defined.IsText() || said.Kind == facts.Signed ||
		said.Kind == facts.Floating):
		return differs(use.AsPointer, Proven, "it is an array, whose first bytes are then taken for an address")
	case use.AsArgument.Function != nil && said.Kind == facts.Byte && defined.IsText():
		return differs(use.AsArgument, Likely,
			"it is an array, whose first bytes are passed on as if it were a pointer")
	}
	return Verdict{}, track.Site{}
}
