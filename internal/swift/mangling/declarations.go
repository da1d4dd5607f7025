package mangling

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

func (p *parser) declaration(op byte) node {
	switch op {
	case 'E':
		return p.extension()
	case 'F':
		generics, _ := p.optional(signature)
		parameters := p.popLabels(p.functionType())
		name := p.pop(declName)
		if name.local {
			name.text += " "
		}
		name.text += generics.text + parameters
		declared := member(p.popScope(), name)
		declared.local = true
		return declared
	case 'Z':
		declared := p.pop(entity)
		declared.text = "static " + declared.text
		return declared
	case 'i':
		p.drop(fileMarker)
		p.popLabels(p.pop(anyType))
		return p.accessor(node{text: "subscript"})
	case 'v':
		p.popLabels(p.pop(anyType))
		return p.accessor(p.pop(declName))
	}
	return p.specialFunction()
}

// popScope pops what a declaration is nested in. A bare identifier there is a module.
func (p *parser) popScope() node {
	outer := p.pop(scope)
	if outer.kind&(identifier|module) != 0 {
		p.modules = append(p.modules, outer.text)
		return node{kind: module, module: outer.text}
	}
	return outer
}

// member names a declaration inside a scope.
func member(outer, name node) node {
	inner := node{kind: entity, text: name.text, module: outer.module, inDefault: outer.inDefault, local: name.local}
	switch {
	case outer.kind == module:
	case outer.local || name.local:
		inner.text = name.text + " in " + outer.text
		inner.local = true
	default:
		inner.text = outer.text + "." + name.text
	}
	return inner
}

// derived names something that belongs to another symbol, as in "default argument 0 of f(x:)".
func derived(phrase string, from node) node {
	from.kind = entity
	from.about = cmp.Or(from.about, from.text)
	from.text = phrase + " " + from.text
	from.local = true
	return from
}

func (p *parser) extension() node {
	generics, _ := p.optional(signature)
	home := p.pop(identifier | module)
	extended := p.pop(nominal)
	extended.kind = extension
	extended.module = home.text
	p.modules = append(p.modules, home.text)
	extended.text += generics.text
	return extended
}

// popLabels pops the argument labels that go with a type, and returns them as "(a:_:)".
func (p *parser) popLabels(of node) string {
	if p.drop(emptyList) || of.arity == 0 || of.kind&function == 0 {
		return "(" + strings.Repeat("_:", of.arity) + ")"
	}
	labels := make([]string, 0, of.arity)
	for i := 0; i < of.arity && !p.failed; i++ {
		label := p.pop(identifier | firstInList)
		if label.kind == firstInList {
			label.text = "_"
		}
		labels = append(labels, label.text+":")
	}
	slices.Reverse(labels)
	return "(" + strings.Join(labels, "") + ")"
}

var accessors = map[string]string{
	"p": "", "g": "getter", "G": "getter", "s": "setter", "m": "materializeForSet", "w": "willset", "W": "didset",
	"r": "read", "M": "modify", "y": "read2", "x": "modify2", "i": "init", "b": "borrow", "z": "mutate",
	"au": "unsafeMutableAddressor", "lu": "unsafeAddressor",
}

func (p *parser) accessor(name node) node {
	role := p.lookUp(accessors)
	storage := member(p.popScope(), name)
	switch {
	case role == "":
	case name.local:
		return derived(role+" of", storage)
	case storage.local:
		storage.text = name.text + "." + role + strings.TrimPrefix(storage.text, name.text)
	default:
		storage.text += "." + role
	}
	storage.local = true
	return storage
}

var (
	destructors = map[string]string{
		"d": "deinit", "D": "__deallocating_deinit", "Z": "__isolated_deallocating_deinit",
		"e": "__ivar_initializer", "E": "__ivar_destroyer",
	}
	initialValues = map[string]string{
		"i": "variable initialization expression of", "P": "property wrapper backing initializer of",
		"W": "property wrapper init from projected value of", "F": "property wrapped field init accessor of",
	}
	closures = map[string]string{"U": "closure", "u": "implicit closure"}
)

// specialFunction reads the functions that have no name of their own.
func (p *parser) specialFunction() node {
	if name, ok := p.tryLookUp(destructors); ok {
		return member(p.popScope(), node{text: name})
	}
	if phrase, ok := p.tryLookUp(initialValues); ok {
		return derived(phrase, p.popScope())
	}
	if name, ok := p.tryLookUp(closures); ok {
		name += p.ordinal()
		p.drop(anyType)
		return member(p.popScope(), node{text: name, local: true})
	}
	switch op := p.next(); op {
	case 'A':
		index := p.index()
		function := p.popScope()
		argument := derived("default argument "+strconv.Itoa(index)+" of", function)
		argument.inDefault = &DefaultArgument{function.text, index}
		return argument
	case 'C', 'c':
		p.drop(fileMarker)
		signature := p.pop(anyType)
		name := "init" + signature.generics + p.popLabels(signature)
		owner := p.popScope()
		if op == 'C' && owner.kind&class != 0 {
			name = "__allocating_" + name
		}
		initializer := member(owner, node{text: name})
		initializer.local = true
		return initializer
	}
	return p.fail()
}
