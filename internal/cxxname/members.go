package cxxname

import (
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// MayBeConstructor passes every constructor, by its letters. Unlike Parse it is quick enough to ask of every callee.
func MayBeConstructor(symbol string) bool {
	for rest, found := symbol, KindOf(symbol) == Entity; found; {
		_, rest, found = strings.Cut(rest, "C")
		if len(rest) > 1 && (rest[0] == 'I' || rest[0] >= '1' && rest[0] <= '5' && strings.Contains("EIB", rest[1:2])) {
			return true
		}
	}
	return false
}

// IsConstructor reports whether a symbol is a constructor.
func IsConstructor(symbol string) bool {
	return MayBeConstructor(symbol) && Parse(symbol).Role == Constructor
}

// MayBeDestructor passes every destructor, by its letters.
func MayBeDestructor(symbol string) bool {
	rest, takesNothing := strings.CutSuffix(symbol, "Ev")
	return takesNothing && KindOf(symbol) == Entity && len(rest) > 2 && rest[len(rest)-2] == 'D'
}

// AreVariants reports whether two symbols differ only in the digit that tells the variants of a constructor or a
// destructor apart.
func AreVariants(a, b string) bool {
	for i := 1; i < len(a) && len(a) == len(b); i++ {
		if a[i] != b[i] {
			return a[0] == b[0] && (a[i-1] == 'C' || a[i-1] == 'D') && a[i+1:] == b[i+1:]
		}
	}
	return false
}

// MayMention passes every symbol that has an identifier in its name, without parsing any.
func MayMention(symbol, identifier string) bool { return strings.Contains(symbol, identifier) }

// Spelled returns an identifier as a symbol has it, with its length.
func Spelled(identifier string) string { return strconv.Itoa(len(identifier)) + identifier }

// MayBeDeleting passes the variant of a virtual destructor that also frees the object. The tree leaves the variant out.
func MayBeDeleting(symbol string) bool {
	return KindOf(symbol) == Entity && strings.HasSuffix(symbol, "D0Ev")
}

// IsDeleting reports whether a symbol is that variant.
func IsDeleting(symbol string) bool { return MayBeDeleting(symbol) && Parse(symbol).Role == Destructor }

// IsClassName reports whether some text is the name of a class as its type information holds it.
func IsClassName(text string) bool {
	text = strings.TrimPrefix(text, "*") // GCC's mark for a class without linkage
	symbol := prefixes[TypeName] + text
	return text != "" && strings.Contains("NZS123456789", text[:1]) && Parse(symbol).Last() != symbol
}

// Enclosing returns the class or namespace around a function with its template arguments, or "" if there is none.
func (n *Name) Enclosing() string {
	node, _ := demangle.ToAST(Bare(n.Symbol), demangle.NoParams)
	var scope demangle.AST
	for {
		switch part := node.(type) {
		case *demangle.Typed:
			node = part.Name
		case *demangle.Template:
			node = part.Name
		case *demangle.TaggedName:
			node = part.Name
		case *demangle.MethodWithQualifiers:
			node = part.Method
		case *demangle.Qualified:
			scope, node = part.Scope, part.Name
		default:
			if scope == nil {
				return ""
			}
			return text(scope)
		}
	}
}

// Class returns what a constructor or destructor is for, as Enclosing does, and "" for any other name.
func (n *Name) Class() string {
	if n.Role != Constructor && n.Role != Destructor {
		return ""
	}
	return n.Enclosing()
}
