package mangling

import (
	"slices"
	"strings"
	"sync"
)

// A Swift mangling is a program for a stack machine: operands come first, and each operator pops what it needs.
// This parser keeps no tree. Each node carries its finished text, in the style of swift-demangle --simplified,
// so nothing recurses and no name can grow without bound.

// kind is a set of roles that a node can play.
type kind uint32

const (
	identifier  kind = 1 << iota
	specialName      // a private, local or operator name
	fileMarker       // the private discriminator of an initializer or subscript
	module
	extension
	entity // a function, variable or closure, or a symbol derived from one
	anyType
	nominal
	protocol
	class
	tuple
	function
	emptyList
	firstInList
	variadic
	effect // async, throws and the like
	requirement
	signature
	conformance
	retroactive

	declName = identifier | specialName
	scope    = identifier | module | extension | entity | nominal
)

type node struct {
	kind      kind
	text      string
	module    string // where it is declared
	about     string // of a derived symbol, the text of what it is derived from
	generics  string // of a generic type, such as "<A>"
	arity     int    // elements of a tuple, or parameters of a function
	local     bool   // reads as a phrase, so its members are "x in phrase" and not "phrase.x"
	inDefault *DefaultArgument
	thunk     bool
}

const (
	standardModule = "Swift"
	maxText        = 1024
	maxNodes       = 1 << 14
)

type parser struct {
	rest          string
	stack         []node
	substitutions []node
	words         []string
	identifiers   []string
	modules       []string
	pushed        int
	failed        bool
}

func run(name string) *parser { return new(parser).read(name) }

// read starts afresh, and keeps only the room of its lists.
func (p *parser) read(name string) *parser {
	*p = parser{rest: withoutPrefix(name), failed: !Is(name), stack: p.stack[:0], substitutions: p.substitutions[:0],
		words: p.words[:0], identifiers: p.identifiers[:0], modules: p.modules[:0]}
	for p.rest != "" && !p.failed {
		p.operator()
	}
	return p
}

// parsers are used again, since growing their lists costs more than reading a name.
var parsers = sync.Pool{New: func() any { return new(parser) }}

func parse(name string) (node, bool) {
	p := parsers.Get().(*parser).read(name)
	defer parsers.Put(p)
	if p.failed || len(p.stack) != 1 || p.stack[0].text == "" {
		return node{}, false
	}
	return p.stack[0], true
}

func (p *parser) operator() {
	if isDigit(p.peek()) {
		p.remember(p.identifier())
		return
	}
	if strings.IndexByte("MNWw", p.peek()) >= 0 {
		p.push(p.metadata())
		return
	}
	switch op := p.next(); op {
	case 'A':
		p.substitution()
	case 'S':
		p.standardSubstitution()
	case 's':
		p.push(node{kind: module, text: standardModule})
	case 'y':
		p.push(node{kind: emptyList})
	case '_':
		p.push(node{kind: firstInList})
	case 'd':
		p.push(node{kind: variadic})
	case 'L':
		p.push(p.localName())
	case 'o':
		p.push(p.operatorName())
	case 'E', 'F', 'Z', 'f', 'i', 'v':
		p.push(p.declaration(op))
	case 'T':
		p.push(p.thunk())
	case 'H':
		p.push(p.conformanceOrRecord())
	case '.':
		// LLVM numbers repeated names, and Swift appends to the result. Other suffixes mark parts of the symbol.
		if p.natural(); p.peek() != 'T' {
			p.rest = ""
		}
	default:
		p.typeOperator(op)
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }

func (p *parser) fail() node {
	p.failed = true
	return node{}
}

func (p *parser) peek() byte {
	if p.rest == "" {
		return 0
	}
	return p.rest[0]
}

func (p *parser) next() byte {
	c := p.peek()
	p.take(1)
	return c
}

func (p *parser) take(count int) (text string) {
	if count < 0 || count > len(p.rest) {
		p.fail()
		return ""
	}
	text, p.rest = p.rest[:count], p.rest[count:]
	return text
}

// accept consumes the next character if it is one of a set.
func (p *parser) accept(set string) bool {
	found := strings.IndexByte(set, p.peek()) >= 0
	if found {
		p.rest = p.rest[1:]
	}
	return found
}

// acceptEach consumes those of some optional marks that come next, in their order.
func (p *parser) acceptEach(marks string) {
	for i := range marks {
		p.accept(marks[i : i+1])
	}
}

// natural reads a decimal number, or returns -1 if there is none.
func (p *parser) natural() int {
	const ceiling = 1 << 24
	n := -1
	for isDigit(p.peek()) {
		n = min(max(n, 0)*10+int(p.next()-'0'), ceiling)
	}
	return n
}

// index reads "_" as 0 and "N_" as N+1.
func (p *parser) index() int {
	n := p.natural() + 1
	if !p.accept("_") {
		p.fail()
	}
	return n
}

func (p *parser) push(n node) {
	if p.pushed++; p.pushed > maxNodes {
		p.fail()
	}
	n.text = Clip(n.text)
	p.stack = append(p.stack, n)
}

// remember pushes a node that later substitutions can name.
func (p *parser) remember(n node) {
	p.push(n)
	p.substitutions = append(p.substitutions, p.stack[len(p.stack)-1])
}

// optional pops the top node if it plays one of the roles.
func (p *parser) optional(roles kind) (node, bool) {
	last := len(p.stack) - 1
	if last < 0 || p.stack[last].kind&roles == 0 {
		return node{}, false
	}
	top := p.stack[last]
	p.stack = p.stack[:last]
	return top, true
}

func (p *parser) drop(roles kind) bool {
	_, found := p.optional(roles)
	return found
}

func (p *parser) pop(roles kind) node {
	top, found := p.optional(roles)
	if !found {
		return p.fail()
	}
	return top
}

// popRun pops all the nodes of a role that lie on top, and returns their texts in order.
func (p *parser) popRun(roles kind) (texts []string) {
	for n, ok := p.optional(roles); ok; n, ok = p.optional(roles) {
		texts = append(texts, n.text)
	}
	slices.Reverse(texts)
	return texts
}

// popList pops a list, which is either empty or has a marker after its first element.
func (p *parser) popList(element func() string) (texts []string) {
	for done := p.drop(emptyList); !done && !p.failed; {
		done = p.drop(firstInList)
		texts = append(texts, element())
	}
	slices.Reverse(texts)
	return texts
}

// subject empties the stack and returns its bottom: what a derived symbol is about, without its further operands.
func (p *parser) subject() node {
	if len(p.stack) == 0 {
		return p.fail()
	}
	bottom := p.stack[0]
	p.stack = p.stack[:0]
	return bottom
}

func (p *parser) substitution() {
	for !p.failed {
		count := p.natural()
		c := p.next()
		which := int(c|0x20) - 'a'
		if c == '_' {
			which = count + 27
			count = 1
		} else if !isLower(c) && !isUpper(c) {
			which = -1
		}
		if which < 0 || which >= len(p.substitutions) {
			p.fail()
			return
		}
		p.repeat(count, p.substitutions[which])
		if !isLower(c) {
			return
		}
	}
}

func (p *parser) repeat(count int, n node) {
	for i := 0; i < max(count, 1) && !p.failed; i++ {
		p.push(n)
	}
}

// Clip bounds the length of a readable name.
func Clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText-len("…")], "") + "…"
}
