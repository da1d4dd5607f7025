// Package cxxname reads the mangled names of C++. No other package looks inside one.
//
// [KindOf] tells tables and guards from functions and variables by the first letters. [Parse] gives the rest from
// demangle's tree, and remembers it, since most names occur in many objects.
package cxxname

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ianlancetaylor/demangle"

	"linkonce/internal/work"
)

// Name is what a symbol says of the thing that it names. For a table or a guard, that is its class or variable.
// It shares no memory with the symbol that was parsed.
type Name struct {
	Symbol string
	// Scopes is the qualified name, outermost first, without template arguments or ABI tags. It is never empty.
	Scopes []string
	Kind   Kind
	Role   Role
	Origin Origin

	Internal    bool // it is static or in an unnamed namespace, so each file has its own
	Local       bool // it is declared inside a function
	Template    bool // it, or a scope around it, has template arguments
	OwnTemplate bool // it has some of its own
	InClosure   bool // a scope of it is a lambda or an unnamed type
	Module      string

	signature func() *Signature
}

// Role is the part that a function plays in the language.
type Role uint8

// The roles.
const (
	Ordinary Role = iota
	Constructor
	Destructor
	Conversion
	Comparison
	New
	Delete
	OtherOperator
)

// Origin says who wrote a name.
type Origin uint8

// The origins.
const (
	User           Origin = iota
	Standard              // it is in std
	Implementation        // it has a scope that starts with two underscores, or is a global operator new or delete
)

// maxRemembered bounds the names that are kept. Past it they are forgotten, and parsed again when they are needed.
const maxRemembered = 1 << 20

var (
	remembered atomic.Pointer[work.Memo[string, *Name]]
	count      atomic.Int64
)

func init() { remembered.Store(new(work.Memo[string, *Name])) }

// Parse reads a symbol. One that is not mangled, or cannot be read, is its own only scope.
func Parse(symbol string) *Name {
	memo := remembered.Load()
	if name, known := memo.Known(symbol); known {
		return name
	}
	if count.Add(1)%maxRemembered == 0 {
		remembered.Store(new(work.Memo[string, *Name]))
	}
	symbol = strings.Clone(symbol)
	return memo.Get(symbol, func() *Name { return parse(symbol) })
}

func parse(symbol string) *Name {
	n := &Name{Symbol: symbol, Kind: KindOf(symbol)}
	n.signature = sync.OnceValue(n.readSignature)
	if n.Kind != Plain {
		if tree, err := demangle.ToAST(symbol, demangle.NoParams); err == nil {
			n.add(tree)
		}
	}
	if len(n.Scopes) == 0 {
		n.Scopes = []string{symbol}
	}
	switch {
	case n.Kind == Plain:
	case n.Scopes[0] == "std":
		n.Origin = Standard
	case n.IsHidden() || len(n.Scopes) == 1 && (n.Role == New || n.Role == Delete):
		n.Origin = Implementation
	}
	n.Internal = n.Internal || n.isStatic()
	return n
}

// add appends the scopes of a part of the tree.
func (n *Name) add(node demangle.AST) {
	n.OwnTemplate = false
	switch node := node.(type) {
	case *demangle.Special:
		n.add(node.Val)
	case *demangle.Special2:
		n.add(node.Val2)
	case *demangle.Clone:
		n.add(node.Base)
	case *demangle.Typed:
		n.add(node.Name)
	case *demangle.EnableIf:
		n.add(node.Type)
	case *demangle.Constraint:
		n.add(node.Name)
	case *demangle.MethodWithQualifiers:
		n.add(node.Method)
	case *demangle.TaggedName:
		n.add(node.Name)
	case *demangle.Friend:
		n.add(node.Name)
	case *demangle.DefaultArg:
		n.add(node.Arg)
	case *demangle.ModuleEntity:
		n.Module = text(node.Module)
		n.add(node.Name)
	case *demangle.Template:
		n.add(node.Name)
		n.Template, n.OwnTemplate = true, true
	case *demangle.Qualified:
		n.Local = n.Local || node.LocalName
		n.add(node.Scope)
		n.add(node.Name)
	default:
		n.addScope(node)
	}
}

func (n *Name) addScope(node demangle.AST) {
	n.Role = Ordinary
	switch node := node.(type) {
	case *demangle.Name:
		n.Internal = n.Internal || node.Name == "(anonymous namespace)"
		n.InClosure = n.InClosure || isClangClosure(node.Name)
		n.Scopes = append(n.Scopes, strings.Split(node.Name, "::")...) // the short forms, such as std::string
		return
	case *demangle.Constructor:
		n.Role = Constructor
	case *demangle.Destructor:
		n.Role = Destructor
	case *demangle.Cast:
		n.Role = Conversion
	case *demangle.Operator:
		n.Role = roleOfOperator(strings.TrimSpace(node.Name))
	case *demangle.Closure, *demangle.UnnamedType:
		n.InClosure = true
	}
	n.Scopes = append(n.Scopes, text(node, demangle.NoTemplateParams, demangle.NoEnclosingParams))
}

// isClangClosure recognises Clang's name for a lambda or an unnamed type that has no linkage.
func isClangClosure(identifier string) bool { return strings.HasPrefix(identifier, "$_") }

func roleOfOperator(operator string) Role {
	switch operator {
	case "==", "!=", "<", ">", "<=", ">=", "<=>":
		return Comparison
	case "new", "new[]":
		return New
	case "delete", "delete[]":
		return Delete
	}
	return OtherOperator
}

// isStatic looks for the L before one of the scopes, which demangle's tree leaves out.
func (n *Name) isStatic() bool {
	rest := strings.TrimLeft(strings.TrimPrefix(n.Symbol, prefixes[n.Kind%Generated]), "ZNK")
	for _, scope := range n.Scopes {
		if strings.HasPrefix(rest, "L") {
			return n.Kind != Plain
		}
		rest = strings.TrimPrefix(rest, Spelled(scope))
	}
	return false
}

// maxLengthLog2 bounds a name, whose substitutions can make it exponentially longer than its mangling.
const maxLengthLog2 = 12

func text(node demangle.AST, options ...demangle.Option) string {
	return demangle.ASTToString(node, append(options, demangle.MaxLength(maxLengthLog2))...)
}

// Last returns the thing's own name.
func (n *Name) Last() string { return n.Scopes[len(n.Scopes)-1] }

// Owner returns the scopes around the thing.
func (n *Name) Owner() []string { return n.Scopes[:len(n.Scopes)-1] }

// Qualified returns the scopes as the source writes them.
func (n *Name) Qualified() string { return strings.Join(n.Scopes, "::") }

// IsUsers reports whether a name is C++ that somebody wrote outside the standard library.
func (n *Name) IsUsers() bool { return n.Kind != Plain && n.Origin == User }

// IsLibrary reports whether a name is the C++ library's or the compiler's.
func (n *Name) IsLibrary() bool { return n.Origin != User }

// IsHidden reports whether a name is a library's private one. The inline namespaces of std only look like such.
func (n *Name) IsHidden() bool {
	return slices.ContainsFunc(n.Scopes, func(scope string) bool {
		return strings.HasPrefix(scope, "__") && scope != "__1" && scope != "__ndk1" && scope != "__cxx11"
	})
}

// HasLinkage reports whether a mangled name stands for one thing in a whole program.
func (n *Name) HasLinkage() bool {
	return n.Kind != Plain && !n.Internal && !n.Signature().Unnamed && !n.Signature().Internal
}
