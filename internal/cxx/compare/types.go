package compare

import (
	"fmt"
	"slices"
	"strings"

	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
)

// typeComparison walks two graphs of types. A difference in how values are stored is Proven, and any other is Likely.
// A class with a name is compared by that name, since its layout is compared on its own.
type typeComparison struct {
	inC   bool // allow what C allows: handles, enumerations for integers, and reserved space
	known map[[2]*facts.Type]Verdict
}

const unreadableType = "debug information with a type that cannot be read; keep the files that it refers to"

func (c *typeComparison) types(a, b *facts.Type) Verdict {
	verdict := c.elements(a, b)
	switch x, y := a.Size*a.Count, b.Size*b.Count; {
	case a.Count == b.Count || a.Kind <= facts.Function || b.Kind <= facts.Function:
		return verdict
	case a.Size == 0 || b.Size == 0:
		return Differs(Proven, fmt.Sprintf("has %d elements, not %d", b.Count, a.Count))
	case x == y:
		return Differs(Likely, "has the same size, and another type")
	default:
		return otherSize(x, y)
	}
}

func otherSize(a, b uint64) Verdict {
	return Differs(Proven, fmt.Sprintf("has a size of %d, not %d", b, a))
}

// elements compares two types apart from their numbers of elements.
func (c *typeComparison) elements(a, b *facts.Type) Verdict {
	pair := [2]*facts.Type{a, b}
	verdict, done := c.known[pair]
	if !done {
		if c.known == nil {
			c.known = map[[2]*facts.Type]Verdict{}
		}
		c.known[pair] = Verdict{} // which ends a cycle
		verdict = c.compareElements(a, b)
		c.known[pair] = verdict
	}
	return verdict
}

func (c *typeComparison) compareElements(a, b *facts.Type) Verdict {
	isRecord := a.Kind == facts.Record || b.Kind == facts.Record
	otherType := Differs(Likely, "is stored alike, but has another type")
	switch {
	case a.Kind == facts.Unstated || b.Kind == facts.Unstated:
		if a.Kind == b.Kind && a.Size == b.Size {
			return Verdict{}
		}
		return Unsettled(unreadableType)
	case a.Kind <= facts.Function || b.Kind <= facts.Function:
		if a.Kind == b.Kind {
			return Verdict{}
		}
		return Excused(excuse.VoidPointer)
	case a.Kind == b.Kind && c.haveOneName(a, b):
		return Verdict{}
	case a.Size != b.Size && a.Size != 0 && b.Size != 0:
		return otherSize(a.Size, b.Size)
	case !isRecord && (a.Kind == facts.Floating) != (b.Kind == facts.Floating):
		return Differs(Proven, "is a floating-point number on one side only")
	case strings.HasPrefix(a.Stem, "std::") && strings.HasPrefix(b.Stem, "std::"):
		return Differs(Proven, "is another class of the standard library")
	case a.Kind == facts.Pointer && b.Kind == facts.Pointer:
		if verdict := c.pointees(a.Pointee, b.Pointee); !verdict.IsDifferent() {
			return verdict
		}
		return otherType
	case a.Members != nil && b.Members != nil:
		if d := c.members(a.Members, b.Members, a.Size == b.Size); !d.IsDifferent() {
			return d.Verdict
		}
		return Differs(Proven, "has its members in other places")
	case c.inC && (a.Size == 0 || b.Size == 0 || a.IsUnion || b.IsUnion):
		return Excused(excuse.Handle)
	case c.inC && (a.Kind == facts.Enumeration && isInteger(b) || b.Kind == facts.Enumeration && isInteger(a)):
		return Excused(excuse.EnumAsInteger)
	// A type that has only a typedef for a name may go by another in each file.
	case a.Kind == b.Kind && (a.Stem == "" && b.Stem == "" || !c.inC && (a.Stem == "" || b.Stem == "")):
		return Verdict{}
	}
	return otherType
}

func isInteger(t *facts.Type) bool {
	return t.Kind >= facts.Signed && t.Kind <= facts.Byte || t.Kind == facts.Enumeration
}

func (c *typeComparison) pointees(a, b *facts.Type) Verdict {
	if !c.inC {
		return c.types(a, b)
	}
	// A handle is a pointer to a struct that only one side completes, or that C and C++ name differently.
	verdict := c.elements(a, b)
	if verdict.IsDifferent() && (a.IsUnion || b.IsUnion || a.Size == 0 || b.Size == 0) {
		return Excused(excuse.Handle)
	}
	return verdict
}

func (c *typeComparison) haveOneName(a, b *facts.Type) bool {
	return a.Key != 0 && a.Key == b.Key && a.Members == nil ||
		a.Stem != "" && a.Stem == b.Stem && sameArguments(a.Arguments, b.Arguments) ||
		c.inC && (isScoped(a, b) || isScoped(b, a))
}

// isScoped reports whether a type is another with a scope around its name. C has no scopes, so C++ may include a C
// header inside a namespace, and nests the structs that C leaves side by side.
func isScoped(inner, bare *facts.Type) bool {
	return bare.Stem != "" && strings.HasSuffix(inner.Stem, "::"+bare.Stem) &&
		(inner.Size == bare.Size || inner.Size == 0 || bare.Size == 0)
}

// sameArguments cannot tell where a compiler left some out, as they do for a class that is only declared.
func sameArguments(a, b []facts.Argument) bool {
	var c typeComparison
	return len(a) != len(b) || slices.EqualFunc(a, b, func(x, y facts.Argument) bool {
		return (x.Value^y.Value)<<(64-8*min(x.Type.Size, 8)) == 0 && !c.types(x.Type, y.Type).IsDifferent()
	})
}
