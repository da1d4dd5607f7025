package mangling

import (
	"strconv"
	"strings"
)

// The symbols that the compiler derives from a declaration or type, by the operator after "T".
var (
	variants = map[string]string{
		"u": "async function pointer to", "q": "method descriptor for", "wc": "coro function pointer to",
		"wB": "back deployment fallback for", "wS": "#_hasSymbol query for", "wd": "default override of",
		"D": "dynamic", "d": "super", "X": "dynamically replaceable variable for",
		"x": "dynamically replaceable key for", "I": "dynamically replaceable thunk for",
	}
	thunks = map[string]string{
		"A": "partial apply for", "a": "partial apply for", "j": "dispatch thunk of", "c": "curry thunk of",
		"o": "@objc", "O": "@nonobjc", "wb": "back deployment thunk for", "E": "distributed thunk for",
		"F": "distributed accessor for", "V": "vtable thunk for", "S": "protocol self-conformance witness for",
		"K": "key path getter for", "k": "key path setter for", "H": "key path index equality operator for",
		"h": "key path index hash operator for", "C": "coroutine continuation prototype for",
	}
)

func thunkOf(phrase string, from node) node {
	made := derived(phrase, from)
	made.thunk = true
	return made
}

func (p *parser) thunk() node {
	if phrase, ok := p.tryLookUp(variants); ok {
		return derived(phrase, p.subject())
	}
	if phrase, ok := p.tryLookUp(thunks); ok {
		p.accept("q")
		return thunkOf(phrase, p.subject())
	}
	switch op := p.next(); op {
	case 'Q', 'Y': // a resume part is known by its function's name
		p.index()
		return p.subject()
	case 'm', 'U': // merged with other functions, or bound to a global actor
		return p.subject()
	case 'W':
		witnessed := p.pop(entity)
		conforming := p.popConformance()
		witnessed.text += " in conformance " + conforming.text
		witnessed.module = conforming.module
		return thunkOf("protocol witness for", witnessed)
	case 'R', 'r', 'y':
		return thunkOf("thunk for", node{text: p.subject().text})
	case 'Z', 'z':
		p.index()
		return thunkOf("@objc completion handler block implementation for", node{text: p.subject().text})
	case 'v':
		number := strconv.Itoa(p.index())
		p.accept("r")
		return derived("outlined variable #"+number+" of", p.subject())
	case 'e':
		p.take(strings.IndexByte(p.rest, '_') + 1)
		return thunkOf("outlined bridged method of", p.subject())
	case 'f', 't', 'g', 'G', 'B', 'i', 's', 'p', 'P':
		return p.specialization(op)
	}
	return p.fail()
}

// specialization steps over what was specialized for: types on the stack, and codes for the changed arguments.
func (p *parser) specialization(op byte) node {
	for op == 't' { // dropped arguments
		p.natural()
		op = p.next()
	}
	p.acceptEach("mqar")    // metatypes removed, serialized, async removed, new representation
	if !isDigit(p.next()) { // the optimizer's pass
		return p.fail()
	}
	if op == 'f' {
		p.take(strings.IndexByte(p.rest, '_') + 1)
		p.next() // the result's code
		for p.accept("DGOX") {
			continue
		}
	}
	original := p.subject()
	original.text = strings.TrimPrefix(original.text, "specialized ")
	return derived("specialized", original)
}

// Type metadata and its helpers, by their whole operator.
var (
	ofTypes = map[string]string{
		"N": "type metadata for", "Ma": "type metadata accessor for", "Mf": "full type metadata for",
		"Mn": "nominal type descriptor for", "Mm": "metaclass for", "Mo": "class metadata base offset for",
		"Mr": "type metadata completion function for", "Mi": "type metadata instantiation function for",
		"MI": "type metadata instantiation cache for", "MP": "generic type metadata pattern for",
		"ML": "lazy cache variable for type metadata for", "Ml": "type metadata singleton initialization cache for",
		"MD": "demangling cache variable for type metadata for",
		"Md": "demangling cache variable for type metadata for", "MR": "mangled name of",
		"MF": "reflection metadata field descriptor", "MB": "reflection metadata builtin descriptor",
		"MV": "property descriptor for", "Mu": "method lookup function for", "MU": "ObjC metadata update function for",
		"MQ": "opaque type descriptor for", "MK": "metadata instantiation cache for", "WV": "value witness table for",
		"Wvd": "direct field offset for", "Wvi": "indirect field offset for", "WC": "enum case for",
		"Wl": "lazy protocol witness table accessor for", "WL": "lazy protocol witness table cache variable for",
		"Wb": "base witness table accessor for", "WT": "associated type witness table accessor for",
		"WOy": "outlined copy of", "WOe": "outlined consume of", "WOr": "outlined retain of",
		"WOs": "outlined release of", "WOb": "outlined init with take of", "WOc": "outlined init with copy of",
		"WOd": "outlined assign with take of", "WOf": "outlined assign with copy of", "WOh": "outlined destroy of",
		"WOB": "outlined init with take of", "WOC": "outlined init with copy of", "WOH": "outlined destroy of",
		"WOD": "outlined assign with take of", "WOF": "outlined assign with copy of",
	}
	ofConformances = map[string]string{
		"Mc": "protocol conformance descriptor for", "WP": "protocol witness table for",
		"Wp": "protocol witness table pattern for",
		"WI": "instantiation function for generic protocol witness table for",
		"MA": "reflection metadata associated type descriptor",
	}
	ofGlobals = map[string]string{
		"WZ": "one-time initialization function for", "Wz": "one-time initialization token for",
	}
)

func (p *parser) metadata() node {
	if phrase, ok := p.tryLookUp(ofTypes); ok {
		return derived(phrase, p.subject())
	}
	if phrase, ok := p.tryLookUp(ofConformances); ok {
		return derived(phrase, p.popConformance())
	}
	if phrase, ok := p.tryLookUp(ofGlobals); ok {
		p.pop(firstInList)
		variable := p.pop(declName)
		variable.module = p.subject().module
		return derived(phrase, variable)
	}
	switch {
	case p.rest == "Mp":
		p.rest = ""
		return derived("protocol descriptor for", p.popProtocol())
	case p.peek() == 'w':
		p.take(len("wxx"))
		return derived("value witness for", p.subject())
	}
	return p.fail()
}
