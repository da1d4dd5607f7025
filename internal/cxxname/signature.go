package cxxname

import (
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Signature is what takes the whole of a name to tell: its parameters and template arguments.
type Signature struct {
	// Spelling is the same for the variants of one constructor or destructor, and for the ways in which compilers
	// mangle one function: they differ in ABI tags, and in the expressions in the signature of a template.
	Spelling   string
	Parameters []string // the type of each, without its outer pointers, references and qualifiers
	Mentions   []Mention

	Unreadable  bool // demangle does not know its form
	Unnamed     bool // it involves a lambda or an unnamed type, which compilers number differently
	Internal    bool // it involves something from an unnamed namespace
	InFunction  bool // it involves something that is declared inside a function
	HasStandard bool // it involves something from std
	Copying     bool // it may be a copy or move constructor

	ConstMethod bool
	// MutatingMethod says that if the function's first argument is an address, it is a "this" that is not const.
	// A name does not tell a class from a namespace, so a first parameter that could take the address rules that out.
	MutatingMethod bool
}

// Mention is an identifier anywhere in a name.
type Mention struct {
	Identifier string
	// Attached is its ABI tag or its module. They are part of its name for linking, and debug information lacks them.
	Attached  string
	Outermost bool // no scope qualifies it
}

// Signature reads the rest of the name.
func (n *Name) Signature() *Signature { return n.signature() }

func (n *Name) readSignature() *Signature {
	s := &Signature{Spelling: n.Symbol}
	if n.Kind == Plain {
		return s
	}
	tree, err := demangle.ToAST(n.Symbol)
	if s.Unreadable = err != nil; s.Unreadable {
		return s
	}
	s.addMentions(tree)
	if function, ok := tree.(*demangle.Typed); ok {
		s.addParameters(function.Type, n.Role == Constructor)
		s.addReceiver(function.Type, n)
		if n.OwnTemplate {
			tree = function.Name
		}
	}
	s.Spelling = withoutTags(text(tree))
	return s
}

func withoutTags(readable string) (bare string) {
	for {
		before, tag, tagged := strings.Cut(readable, "[abi:")
		if bare += before; !tagged {
			return bare
		}
		_, readable, _ = strings.Cut(tag, "]")
	}
}

func (s *Signature) addParameters(of demangle.AST, constructs bool) {
	if method, ok := of.(*demangle.MethodWithQualifiers); ok {
		of = method.Method
	}
	function, ok := of.(*demangle.FunctionType)
	if !ok {
		return
	}
	for _, parameter := range function.Args {
		switch parameter.(type) {
		case *demangle.ReferenceType, *demangle.RvalueReferenceType:
			s.Copying = constructs
		default:
			s.Copying = false
		}
		s.Parameters = append(s.Parameters, withoutTags(text(innermost(parameter))))
	}
}

func (s *Signature) addReceiver(of demangle.AST, n *Name) {
	if method, ok := of.(*demangle.MethodWithQualifiers); ok {
		s.ConstMethod, of = method.Qualifiers != nil, method.Method
	}
	function, ok := of.(*demangle.FunctionType)
	if !ok || s.ConstMethod || len(n.Scopes) < 2 || n.Role == Constructor || n.Role == Destructor {
		return
	}
	inStandardClass := n.Origin == Standard && n.Template && !n.OwnTemplate
	s.MutatingMethod = inStandardClass || len(function.Args) == 0 || innermost(function.Args[0]) == function.Args[0]
}

func innermost(of demangle.AST) demangle.AST {
	switch of := of.(type) {
	case *demangle.PointerType:
		return innermost(of.Base)
	case *demangle.ReferenceType:
		return innermost(of.Base)
	case *demangle.RvalueReferenceType:
		return innermost(of.Base)
	case *demangle.TypeWithQualifiers:
		return innermost(of.Base)
	}
	return of
}

func (s *Signature) addMentions(tree demangle.AST) {
	seen := map[demangle.AST]bool{} // substitutions share their nodes
	attached := map[demangle.AST]string{}
	inner := map[demangle.AST]bool{}
	tree.Traverse(func(node demangle.AST) bool {
		if seen[node] {
			return false
		}
		seen[node] = true
		switch node := node.(type) {
		case *demangle.Closure, *demangle.UnnamedType:
			s.Unnamed = true
		case *demangle.Qualified:
			s.InFunction = s.InFunction || node.LocalName
			inner[node.Name] = true
		case *demangle.Template:
			inner[node.Name] = inner[node]
		case *demangle.TaggedName:
			attached[node.Name], inner[node.Name], seen[node.Tag] = text(node.Tag), inner[node], true
		case *demangle.ModuleEntity:
			attached[node.Name], inner[node.Name], seen[node.Module] = text(node.Module), inner[node], true
		case *demangle.Name:
			s.Unnamed = s.Unnamed || isClangClosure(node.Name)
			s.Internal = s.Internal || node.Name == "(anonymous namespace)"
			s.HasStandard = s.HasStandard || node.Name == "std"
			s.Mentions = append(s.Mentions, Mention{node.Name, attached[node], !inner[node]})
		}
		return true
	})
}

// Mention returns the first place in which the name has an identifier.
func (s *Signature) Mention(identifier string) (Mention, bool) {
	if i := slices.IndexFunc(s.Mentions, func(m Mention) bool { return m.Identifier == identifier }); i >= 0 {
		return s.Mentions[i], true
	}
	return Mention{}, false
}

// SameEntity reports whether two symbols can stand for one function or variable. Clang also replaces a destructor by
// that of its base, wherever they do the same.
func SameEntity(a, b string) bool {
	if a == b || !IsMangled(a) || !IsMangled(b) {
		return a == b
	}
	x, y := Parse(a), Parse(b)
	s, t := x.Signature(), y.Signature()
	return s.Spelling == t.Spelling || x.Role == Destructor && y.Role == Destructor ||
		s.Unnamed && t.Unnamed || s.Unreadable || t.Unreadable
}
