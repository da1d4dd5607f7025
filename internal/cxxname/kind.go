package cxxname

import "strings"

// Kind is what a symbol names, as far as its first letters say. It is quick enough to ask of every symbol.
type Kind uint8

// The kinds.
const (
	Plain     Kind = iota // not mangled, as in C
	Entity                // a function or a variable
	Table                 // a virtual table
	TypeInfo              // what typeid returns
	TypeName              // the string in that
	Guard                 // the flag that says that a variable has been initialized
	Generated             // anything else that a compiler makes: thunks, construction tables, temporaries
)

var prefixes = [...]string{Entity: "_Z", Table: "_ZTV", TypeInfo: "_ZTI", TypeName: "_ZTS", Guard: "_ZGV"}

// KindOf returns the kind of a symbol.
func KindOf(symbol string) Kind {
	rest, mangled := strings.CutPrefix(symbol, prefixes[Entity])
	switch {
	case !mangled || rest == "":
		return Plain
	case rest[0] != 'T' && rest[0] != 'G':
		return Entity
	}
	for kind := Table; kind <= Guard; kind++ {
		if strings.HasPrefix(symbol, prefixes[kind]) {
			return kind
		}
	}
	return Generated
}

// IsMangled reports whether a symbol has C++'s mangling.
func IsMangled(symbol string) bool { return KindOf(symbol) != Plain }

// As returns the symbol of another kind for the same class or variable, such as a table's type information or a
// variable's guard.
func As(kind Kind, symbol string) string {
	own := KindOf(symbol)
	if own == Plain {
		return prefixes[kind] + Spelled(symbol)
	}
	return prefixes[kind] + symbol[len(prefixes[own]):]
}

// IsRust reports whether a symbol has Rust's older mangling, which is C++'s with a hash for the last part.
func IsRust(symbol string) bool {
	const hashed = len("17h0123456789abcdefE")
	symbol, _, _ = strings.Cut(symbol, ".llvm.")
	return len(symbol) > hashed && symbol[len(symbol)-1] == 'E' && strings.HasPrefix(symbol[len(symbol)-hashed:], "17h")
}

// IsReserved reports whether the language keeps an identifier for the compiler and its libraries.
func IsReserved(identifier string) bool {
	return len(identifier) > 1 && identifier[0] == '_' &&
		(identifier[1] == '_' || identifier[1] >= 'A' && identifier[1] <= 'Z')
}

// InStandard reports whether a symbol starts with the namespace std. Unlike Parse it reads only a few letters, so it
// can rule out the bulk of an object's symbols.
func InStandard(symbol string) bool {
	rest, mangled := strings.CutPrefix(symbol, prefixes[Entity])
	rest = strings.TrimLeft(rest, "ZNKVRO")
	return mangled && len(rest) > 1 && rest[0] == 'S' && strings.IndexByte("tabsiod", rest[1]) >= 0
}

// Bare returns a symbol without the version that a linker adds, and without the suffix of a compiler's clone.
func Bare(symbol string) string {
	if end := strings.IndexAny(symbol, ".@"); end >= 0 {
		symbol = symbol[:end]
	}
	return strings.TrimSuffix(symbol, "$local")
}
