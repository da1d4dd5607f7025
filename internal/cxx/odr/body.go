package odr

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/listing"
	"linkonce/internal/cxx/cxxinfo"
	"linkonce/internal/dwarf/die"
	"linkonce/internal/object"
	"linkonce/internal/symname"
)

// body is one copy of a function, decoded.
type body struct {
	written
	*cxxinfo.Outline
	steps  []listing.Step
	uses   []use
	named  map[string]bool // the names of its uses
	others map[string]bool // what reached gave
}

// use is a function or variable that the source of a body names: a reference in its code, or an inlined call.
type use struct {
	name    string
	by      string // the inlined function that has it, or "" for the body itself
	at      cxxinfo.Line
	inlined bool
	isCall  bool
	isClone bool // the code refers to a private piece or variant of it
}

// decode lists a copy. Without an outline, it is the code at its symbol alone and nothing has a line.
func decode(w written, outline *cxxinfo.Outline) (*body, error) { return new(body).decode(w, outline) }

// scratchBodies are for a look at a copy that keeps nothing of it.
var scratchBodies = sync.Pool{New: func() any { return new(body) }}

// decode replaces the body, and reuses its memory.
func (b *body) decode(w written, outline *cxxinfo.Outline) (*body, error) {
	*b = body{written: w, Outline: outline, steps: b.steps[:0], uses: b.uses[:0]}
	if outline == nil {
		size := cmp.Or(uint64(w.Size), w.File.Extent(w.Symbol))
		b.Outline = &cxxinfo.Outline{Ranges: []die.Range{{Low: w.Symbol.Addr, High: w.Symbol.Addr + size}}}
	}
	for _, r := range b.Ranges {
		var err error
		if b.steps, err = listing.Append(b.steps, w.File, r.Low, r.High-r.Low); err != nil {
			return nil, err
		}
	}
	b.steps = slices.DeleteFunc(b.steps, isRelaxable)
	for _, instance := range b.Inlined {
		if instance.Name != w.Symbol.Name { // GCC splits a function, and may inline the piece again
			b.uses = append(b.uses, use{
				name: instance.Name, by: b.nameOf(instance.Within), at: instance.Call, inlined: true, isCall: true,
			})
		}
	}
	for i := range b.steps {
		step := &b.steps[i]
		if name := b.nameUsedBy(step); name != "" && name != w.Symbol.Name {
			isCall := step.Op == instr.Call || step.Op == instr.Jump
			b.uses = append(b.uses, use{
				name: name, by: b.nameOf(b.InstanceAt(step.Addr)), at: b.LineAt(step.Addr),
				isCall: isCall, isClone: step.Target.Local,
			})
		}
	}
	b.named = make(map[string]bool, len(b.uses))
	for _, u := range b.uses {
		b.named[u.name] = true
	}
	return b, nil
}

// isRelaxable reports whether a step is the first half of an address on arm64, or the nop that a linker left of it.
func isRelaxable(step listing.Step) bool {
	return step.Flags&instr.Page != 0 || string(step.Bytes) == "\x1f\x20\x03\xd5"
}

func (b *body) nameOf(instance int) string {
	if instance < 0 {
		return ""
	}
	return b.Inlined[instance].Name
}

// nameUsedBy returns what the source calls a step's target, without the suffix of a clone. A literal has no name.
func (b *body) nameUsedBy(step *listing.Step) string {
	t := step.Target
	if t == nil || t.Local && !b.isCodeAt(t.Addr) && !strings.HasPrefix(t.Name, "_Z") {
		return ""
	}
	if end := strings.IndexAny(t.Name, ".@"); end >= 0 {
		return strings.TrimSuffix(t.Name[:end], "$local")
	}
	return t.Name
}

func (b *body) isCodeAt(addr uint64) bool {
	section := b.File.SectionAt(addr)
	return section >= 0 && b.File.Sections[section].Is(object.Code)
}

func (b *body) has(name string) bool { return b.named[name] }

func (b *body) inlines(name string) bool {
	return b.has(name) &&
		slices.ContainsFunc(b.Inlined, func(instance cxxinfo.Instance) bool { return instance.Name == name })
}

// names returns what the body uses, in order, without what a test rejects.
func (b *body) names(reject func(string) bool) []string {
	return slices.DeleteFunc(mapped(b.uses, func(u use) string { return u.name }), reject)
}

// lacking returns the uses that another body has nowhere, although it has the code of the function that makes them.
func (b *body) lacking(other *body) (only []use) {
	for _, u := range b.uses {
		if (u.by == "" || other.inlines(u.by)) && !other.has(u.name) && !isIncidental(u.name) {
			only = append(only, u)
		}
	}
	return only
}

// hides reports whether a body has a peer's use after all: by another spelling, or where reached finds it.
func (b *body) hides(name string, peer *body) bool {
	if b.others == nil {
		b.others = b.reached(peer)
	}
	if b.others[name] || b.Compiler.Name == peer.Compiler.Name {
		return b.others[name]
	}
	spelt := spelling(name)
	return slices.ContainsFunc(b.uses, func(u use) bool { return !peer.has(u.name) && spelling(u.name) == spelt })
}

// maxReached bounds how many functions are followed from one body.
const maxReached = 64

// reached returns the other names of what a body uses. Optimized code can also hide a use in a piece that was
// split off, or in a callee that a peer has inlined without a trace, so those are followed.
func (b *body) reached(peer *body) map[string]bool {
	names := map[string]bool{}
	var queue []*object.Symbol
	follow := func(t *listing.Target) {
		if t == nil || t.Name == "" || names[t.Name] {
			return
		}
		name, _, isClone := strings.Cut(t.Name, ".")
		names[t.Name], names[name] = true, true
		if !t.Here || t.Offset != 0 {
			return
		}
		for alias := range b.File.At(t.Addr) {
			names[alias.Name] = true
			isPiece := isClone || strings.HasPrefix(name, "OUTLINED_") || peer.Compiler.Optimized && !peer.has(name)
			if isPiece && alias.Name == t.Name && b.File.IsCode(alias) {
				queue = append(queue, alias)
			}
		}
	}
	for i := range b.steps {
		follow(b.steps[i].Target)
	}
	for i := 0; i < min(len(queue), maxReached); i++ {
		steps, _ := listing.Of(b.File, queue[i].Addr, b.File.Extent(queue[i])) // damage shows where it is compared
		for _, step := range steps {
			follow(step.Target)
		}
	}
	return names
}

// checking matches the functions that a project's own assertions and their logs call.
var checking = regexp.MustCompile(`(?i)assert|check|fail|abort|verif|fatal|log|debug|trap|print`)

func isAssertion(name string) bool { return strings.HasPrefix(name, "__assert") }

var cleanupPrefixes = []string{
	"_Unwind_", "__cxa_begin_catch", "__cxa_end_catch", "__cxa_call_", "__cxa_free_exception", "__cxa_rethrow",
	"__cxa_guard_abort", "__clang_call_terminate", "__gxx_personality", "_ZSt9terminatev", "_ZdlPv", "_ZdaPv",
}

// isCleanup reports whether a function runs when an exception passes. Whether its call is there depends on what a
// compiler knew of the other callees. Compilers also swap one destructor or operator delete for another.
func isCleanup(name string) bool {
	if rest, ok := strings.CutSuffix(name, "Ev"); ok && len(rest) > 2 {
		if tag := strings.LastIndexByte(rest, 'B'); tag > 2 && rest[tag-2] == 'D' { // libc++ tags its functions
			rest = rest[:tag]
		}
		if kind := rest[len(rest)-2:]; kind == "D0" || kind == "D1" || kind == "D2" {
			return true
		}
	}
	return hasAnyPrefix(name, cleanupPrefixes...)
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// isIncidental reports whether a compiler adds or drops a use by itself, whatever the source says.
func isIncidental(name string) bool {
	return isCleanup(name) || hasAnyPrefix(name, "_ZT", "_ZG", "OUTLINED_") || strings.Contains(name, "$_") ||
		strings.HasPrefix(name, "_") && !strings.HasPrefix(name, "_Z") && !isAssertion(name)
}

// isOwn reports whether a name is C++ that somebody wrote outside the standard library. A compiler knows what the
// library's functions do, C's included, and calls one for another.
func isOwn(name string) bool {
	scope, ok := strings.CutPrefix(name, "_Z")
	scope = strings.TrimLeft(scope, "ZNKVROL")
	return ok && !hasAnyPrefix(scope, "St", "Sa", "Sb", "Ss", "Si", "So", "Sd", "nw", "na") &&
		!strings.HasPrefix(strings.TrimLeft(scope, "0123456789"), "__")
}

// isImplementations reports whether a name is the C++ library's or the compiler's.
func isImplementations(name string) bool { return strings.HasPrefix(name, "_Z") && !isOwn(name) }

// isCopying reports whether a function may be a copy or move constructor, whose calls can be elided.
func isCopying(name string) bool {
	scopes := scopesOf(name)
	last := len(scopes) - 1
	return last > 0 && scopes[last] == scopes[last-1] && strings.HasSuffix(symname.Readable(name), "&)")
}

func lastName(name string) string {
	scopes := scopesOf(name)
	return strings.TrimSpace(scopes[len(scopes)-1])
}

// importsOf returns the names that a file uses and does not define.
func (c *Cache) importsOf(file *object.File) map[string]bool {
	return c.imports.Get(file, func() map[string]bool {
		names := map[string]bool{}
		for i := range file.Symbols {
			if s := &file.Symbols[i]; s.Section == object.Undefined {
				name, _, _ := strings.Cut(s.Name, "@")
				names[name] = true
			}
		}
		return names
	})
}

// couldInline reports whether a file shows a definition of a name.
func (p *Peers) couldInline(file *object.File, name string) bool {
	for range file.Named(name) {
		return true
	}
	return p.Debug(file).AbsorbedAs(cxxinfo.NameKey(name)) != nil
}

// isOrdinary reports whether a use is of a function that is not inline, so that only its own file can inline it.
func (b *body) isOrdinary(u use) bool {
	for symbol := range b.File.Named(u.name) {
		return u.isCall && symbol.Binding == object.Global
	}
	return u.isCall && !u.isClone && !b.inlines(u.name)
}
