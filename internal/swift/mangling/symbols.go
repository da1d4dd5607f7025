package mangling

import (
	"cmp"
	"slices"
	"strings"
)

// Modules returns those that a name mentions, as far as it is understood, each once.
func Modules(name string) []string {
	modules := run(name).modules
	slices.Sort(modules)
	return slices.Compact(modules)
}

// FirstModule returns the module that a name starts with, or "" for the standard library and for C. It is quick.
func FirstModule(name string) string {
	p := parser{rest: withoutPrefix(name)}
	if !Is(name) || !isDigit(p.peek()) {
		return ""
	}
	if p.peek() == '0' { // it is not spelled out
		return run(name).firstIdentifier()
	}
	return p.take(p.natural())
}

func (p *parser) firstIdentifier() string {
	if len(p.identifiers) == 0 {
		return ""
	}
	return p.identifiers[0]
}

// Subject returns the declaration or type that a symbol belongs to, such as a descriptor's type, with its module.
// For a conformance that is the module which declares it.
func Subject(name string) (module, readable string) {
	symbol, ok := parse(name)
	if !ok {
		return FirstModule(name), Readable(name)
	}
	return symbol.module, cmp.Or(symbol.about, symbol.text)
}

// TypeName is Readable for the mangling of a type, which its generic signature may follow.
func TypeName(mangled string) string {
	if p := run(mangled); !p.failed && len(p.stack) > 0 {
		return p.stack[0].text
	}
	return Readable(mangled)
}

// Helper is a kind of outlined function, which a compiler emits in each file that copies or destroys a value.
type Helper uint8

// The kinds, by what they are given.
const (
	NoHelper Helper = iota
	ByValue         // copies or destroys an enum that is spread over the arguments
	InPlace         // retains, releases or destroys the value at an address
	Copies          // copies or assigns from one address to another
	Moves           // takes from one address to another, and so need touch no reference
)

// HelperOf returns the kind of an outlined function, and the mangling of its type.
func HelperOf(name string) (kind Helper, of string) {
	const operator = "WO"
	if name == "" || !strings.HasSuffix(name[:len(name)-1], operator) || !Is(name) {
		return NoHelper, ""
	}
	switch name[len(name)-1] { // upper case marks one that uses no value witness
	case 'y', 'e':
		kind = ByValue
	case 'r', 's', 'h', 'H':
		kind = InPlace
	case 'c', 'd', 'f', 'C', 'D', 'F':
		kind = Copies
	case 'b', 'B':
		kind = Moves
	}
	return kind, name[:len(name)-len(operator)-1]
}
