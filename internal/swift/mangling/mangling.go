// Package mangling reads Swift's mangled names. They come without Mach-O's leading underscore.
package mangling

import (
	"regexp"
	"strings"
)

// Is reports whether a name is a Swift mangling.
func Is(name string) bool { return withoutPrefix(name) != name }

func withoutPrefix(name string) string {
	for _, prefix := range [...]string{"$s", "$S", "$e", "_T0"} {
		if mangling, ok := strings.CutPrefix(name, prefix); ok {
			return mangling
		}
	}
	return name
}

// Readable returns a mangling as its author would know it. Of one that is not understood it gives the identifiers.
func Readable(name string) string {
	if symbol, ok := parse(name); ok {
		return symbol.text
	}
	if words := identifiersIn(withoutPrefix(name)); len(words) > 0 {
		return Clip(strings.Join(words, "."))
	}
	return name
}

// WholeFunction returns the name of the async function of which a symbol is a resume part, else the name itself.
func WholeFunction(name string) string {
	unnumbered := name
	if rest := strings.TrimRight(name, digits); strings.HasSuffix(rest, "_.") { // LLVM numbers repeated names
		unnumbered = rest[:len(rest)-1]
	}
	indexed, ok := strings.CutSuffix(unnumbered, "_")
	part := strings.TrimRight(indexed, digits)
	if ok && part != indexed && (strings.HasSuffix(part, "TQ") || strings.HasSuffix(part, "TY")) {
		return part[:len(part)-len("TQ")]
	}
	return name
}

const digits = "0123456789"

// defaultArgument is the operator's spelling. Looking for it spares nearly all names a parse.
var defaultArgument = regexp.MustCompile(`fA\d*_`)

// DefaultArgument is a parameter with a default value.
type DefaultArgument struct {
	Function string // readable, with its labels
	Index    int
}

// Label returns the parameter's label, or nothing if it has none.
func (d DefaultArgument) Label() string {
	labels := strings.Split(d.Function[strings.LastIndexByte(d.Function, '(')+1:], ":")
	if d.Index >= len(labels)-1 || labels[d.Index] == "_" {
		return ""
	}
	return labels[d.Index]
}

// DefaultArgumentOf returns the default argument that a symbol is, or is nested in as a closure is.
func DefaultArgumentOf(name string) (DefaultArgument, bool) {
	if strings.Contains(name, "fA") && defaultArgument.MatchString(name) {
		if symbol, _ := parse(name); symbol.inDefault != nil {
			return *symbol.inDefault, true
		}
	}
	return DefaultArgument{}, false
}

// InDefaultArgument reports whether a symbol has a DefaultArgumentOf.
func InDefaultArgument(name string) bool {
	_, found := DefaultArgumentOf(name)
	return found
}

// FromStandardLibrary reports whether a symbol has no source of the user's: it is declared in one of
// Swift's own modules, or is a thunk or forwarder that the compiler made up.
func FromStandardLibrary(name string) bool {
	symbol, _ := parse(name)
	switch symbol.module {
	case standardModule, "_Concurrency", "_StringProcessing", "_RegexParser", "RegexBuilder", "_Differentiation",
		"SwiftOnoneSupport", "Synchronization", "Observation", "Distributed", "Cxx":
		return true
	}
	return symbol.thunk
}
