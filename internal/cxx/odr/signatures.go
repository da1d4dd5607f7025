package odr

import (
	"fmt"
	"slices"
	"strings"

	abi "linkonce/internal/arch/target"
	"linkonce/internal/cxx/cxxinfo"
	"linkonce/internal/object"
)

// Harm is what follows from two types being taken for one.
type Harm uint8

// The harms.
const (
	NoHarm   Harm = iota
	Idle          // they differ, but the code is not seen to depend on it
	Misreads      // they are stored and passed alike, or the evidence is not proof
	Breaks        // they differ in size or in the way of passing
)

// Verdict is the worst difference between a declaration and a definition.
type Verdict struct {
	Harm       Harm
	Difference string
}

func (v Verdict) of(subject string) Verdict { return Verdict{v.Harm, subject + " " + v.Difference} }

func worst(verdicts ...Verdict) Verdict {
	return slices.MaxFunc(verdicts, func(a, b Verdict) int { return int(a.Harm) - int(b.Harm) })
}

func compareSignatures(declared, defined *cxxinfo.Signature, user *object.File) Verdict {
	switch {
	case declared.Type.Private || defined.Type.Private && strings.HasPrefix(defined.Symbol, "_Z"):
		return Verdict{}
	case declared.IsFunction && !defined.IsFunction:
		return Verdict{Breaks, "it is a variable, and is declared as a function"}
	case declared.IsFunction:
		return worst(compareResults(declared, defined).of("its result"), compareParameters(declared, defined, user))
	case isBareAddress(declared.Type) &&
		(defined.IsFunction || !isScalarPointer(defined.Type) && !defined.Type.IsArray):
		return Verdict{}
	case defined.IsFunction:
		return Verdict{Breaks, "it is a function, and is declared as a variable"}
	}
	return compareVariables(declared.Type, defined.Type).of("it")
}

// isBareAddress reports whether a declaration is the idiom for taking the address of anything.
func isBareAddress(t *cxxinfo.Type) bool {
	return t.Kind == cxxinfo.Opaque || t.Kind == cxxinfo.Byte && t.IsArray && t.Count == 0
}

func isScalarPointer(t *cxxinfo.Type) bool { return t.Kind == cxxinfo.Pointer && !t.IsArray }

func compareVariables(declared, defined *cxxinfo.Type) Verdict {
	unbounded := declared.IsArray && declared.Count <= 1 || defined.Count == 0
	bothPointers := declared.Kind == cxxinfo.Pointer && defined.Kind == cxxinfo.Pointer
	switch {
	case isScalarPointer(declared) && defined.IsArray && (!bothPointers || defined.Count != 1):
		return Verdict{Breaks, "is an array, whose first bytes are then taken for an address"}
	case declared.IsArray && isScalarPointer(defined) && !bothPointers:
		return Verdict{Breaks, "is a pointer, whose bytes are then taken for the elements"}
	case isBareAddress(declared) && defined.Kind != cxxinfo.Byte:
		return Verdict{Idle, "has elements of another type"}
	case unbounded || declared.Count == defined.Count:
		verdict := compareValues(declared, defined)
		if verdict.Harm != NoHarm && defined.IsArray {
			verdict = verdict.of("has elements, and each")
		}
		return verdict
	case declared.Size == 0 || defined.Size == 0:
		return Verdict{Breaks, fmt.Sprintf("has %d elements, not %d", defined.Count, declared.Count)}
	case declared.Size*declared.Count == defined.Size*defined.Count:
		return Verdict{Misreads, "has the same size, and another type"}
	}
	return sizeVerdict(declared.Size*declared.Count, defined.Size*defined.Count)
}

func sizeVerdict(declared, defined uint64) Verdict {
	return Verdict{Breaks, fmt.Sprintf("has a size of %d, not %d", defined, declared)}
}

// compareValues leaves a struct of one name to the comparison of layouts.
func compareValues(a, b *cxxinfo.Type) Verdict {
	isRecord := a.Kind == cxxinfo.Record || b.Kind == cxxinfo.Record
	switch {
	case a.Kind == cxxinfo.Opaque || b.Kind == cxxinfo.Opaque, a.Key != 0 && a.Key == b.Key && a.Members == nil:
		return Verdict{}
	case a.Stem != "" && a.Stem == b.Stem && sameArguments(a.Arguments, b.Arguments, maxNesting):
		return Verdict{}
	case a.Size != b.Size && a.Size != 0 && b.Size != 0:
		return sizeVerdict(a.Size, b.Size)
	case !isRecord && (a.Kind == cxxinfo.Floating) != (b.Kind == cxxinfo.Floating):
		return Verdict{Breaks, "is a floating-point number on one side only"}
	case strings.HasPrefix(a.Stem, "std::") && strings.HasPrefix(b.Stem, "std::"):
		return Verdict{Breaks, "is another class of the standard library"}
	case compatible(a, b, maxNesting):
		return Verdict{}
	}
	return Verdict{Misreads, "is stored alike, but has another type"}
}

// compatible is false only where a compiler would refuse one type in place of the other, qualifiers aside.
func compatible(a, b *cxxinfo.Type, depth int) bool {
	isInteger := func(t *cxxinfo.Type) bool { return t.Kind >= cxxinfo.Signed && t.Kind <= cxxinfo.Byte }
	switch {
	case depth == 0 || a.Kind == cxxinfo.Opaque || b.Kind == cxxinfo.Opaque:
		return true
	case a.Kind == cxxinfo.Pointer && b.Kind == cxxinfo.Pointer:
		return compatible(a.Pointee, b.Pointee, depth-1)
	// A handle is a pointer to a struct that only one side completes, or that C and C++ name differently.
	case a.Size == 0 || b.Size == 0 || a.IsUnion || b.IsUnion:
		return true
	case a.Kind == cxxinfo.Enumeration && (isInteger(b) || b.Kind == a.Kind), b.Kind == cxxinfo.Enumeration &&
		isInteger(a):
		return a.Size == b.Size
	case a.Kind == cxxinfo.Record && b.Kind == cxxinfo.Record:
		return a.Key == b.Key || a.Stem == b.Stem && (a.Stem != "" || a.Size == b.Size)
	}
	return a.Kind == b.Kind && a.Size == b.Size
}

func compareResults(declared, defined *cxxinfo.Signature) Verdict {
	const inRegisters = 16
	a, b := declared.Type, defined.Type
	inMemory := func(s *cxxinfo.Signature) bool { return s.ByAddress || s.Type.Size*s.Type.Count > inRegisters }
	isVoid := func(t *cxxinfo.Type) bool { return t.Kind == cxxinfo.Opaque }
	switch {
	case isVoid(a) == isVoid(b):
		return compareValues(a, b)
	case inMemory(declared) || inMemory(defined):
		return Verdict{Breaks, "is returned through a hidden pointer on one side only"}
	}
	return Verdict{Misreads, "is void on one side only"}
}

func compareParameters(declared, defined *cxxinfo.Signature, user *object.File) Verdict {
	if !declared.Prototyped {
		return Verdict{}
	}
	have, want := declared.Parameters, defined.Parameters
	verdicts := []Verdict{{}}
	for i := range min(len(have), len(want)) {
		parameter := want[i]
		if !defined.Prototyped && have[i].Size != parameter.Size {
			parameter = promoted(parameter)
		}
		verdicts = append(verdicts, compareValues(have[i], parameter).of(fmt.Sprint("parameter ", i+1)))
	}
	counts := fmt.Sprintf("the number of its parameters is %d, not %d", len(want), len(have))
	switch {
	case declared.Variadic != defined.Variadic && abi.Of(user).VariadicOnStack:
		verdicts = append(verdicts,
			Verdict{Breaks, "it is variadic on one side only, and those arguments go on the stack"})
	case len(have) < len(want) && !declared.Variadic:
		verdicts = append(verdicts, Verdict{Breaks, counts})
	case declared.Variadic != defined.Variadic:
		verdicts = append(verdicts, Verdict{Misreads, "it is variadic on one side only"})
	case len(have) != len(want):
		verdicts = append(verdicts, Verdict{Misreads, counts})
	}
	return worst(verdicts...)
}

// promoted returns what a definition in the old style really receives.
func promoted(t *cxxinfo.Type) *cxxinfo.Type {
	switch {
	case t.Kind == cxxinfo.Floating:
		return &cxxinfo.Type{Kind: t.Kind, Size: max(t.Size, 8), Count: 1}
	case t.Kind != cxxinfo.Record && t.Size < 4:
		return &cxxinfo.Type{Kind: cxxinfo.Signed, Size: 4, Count: 1}
	}
	return t
}
