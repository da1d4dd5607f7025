package cxxname

import "strings"

// StandardClass returns the class of std that a member function belongs to, and the namespace just around that class.
// It reads only the start of the symbol, since it is asked of every symbol of every object.
func StandardClass(symbol string) (namespace, class string) {
	rest, nested := strings.CutPrefix(symbol, "_ZN")
	if rest = strings.TrimPrefix(rest, "K"); nested && strings.HasPrefix(rest, "Ss") {
		return "std", "basic_string"
	}
	if rest, inStd := strings.CutPrefix(rest, "St"); nested && inStd {
		if class, rest = cutSourceName(rest); !strings.HasPrefix(class, "__") {
			return "std", class
		}
		inner, _ := cutSourceName(rest)
		return class, inner
	}
	return "", ""
}

func cutSourceName(mangled string) (identifier, rest string) {
	length := 0
	for ; mangled != "" && mangled[0] >= '0' && mangled[0] <= '9' && length < len(mangled); mangled = mangled[1:] {
		length = 10*length + int(mangled[0]-'0')
	}
	length = min(length, len(mangled))
	return mangled[:length], mangled[length:]
}

// MayBeTemplate is the quick test before Parse: template arguments start with an I, and end with an E.
func MayBeTemplate(symbol string) bool {
	start := strings.IndexByte(symbol, 'I')
	return KindOf(symbol) == Entity && start >= 0 && strings.IndexByte(symbol[start:], 'E') >= 0 && !InStandard(symbol)
}

// IsPlainlyTemplate is a quick test before Parse: it holds where template arguments follow the first scopes.
func IsPlainlyTemplate(symbol string) bool {
	rest, nested := strings.CutPrefix(symbol, "_ZN")
	rest = strings.TrimLeft(rest, "KVRO")
	for identifier := "?"; nested && identifier != ""; {
		identifier, rest = cutSourceName(rest)
	}
	return nested && strings.HasPrefix(rest, "I")
}

// PlainOwner appends what Name.Owner gives, for a name that is made of identifiers alone. It returns nil for any
// other. It is quick enough to ask of every symbol of a library.
func PlainOwner(scopes []string, symbol string) []string {
	if global, _ := cutSourceName(strings.TrimPrefix(symbol, "_Z")); global != "" {
		return scopes
	}
	rest, nested := strings.CutPrefix(symbol, "_ZN")
	for rest = strings.TrimLeft(rest, "KVRO"); nested; {
		identifier, after := cutSourceName(rest)
		switch {
		case strings.HasPrefix(identifier, "_GLOBAL_"): // an unnamed namespace
			return nil
		case identifier != "":
			scopes, rest = append(scopes, identifier), after
		case len(scopes) > 1 && strings.HasPrefix(rest, "E"):
			return scopes[:len(scopes)-1]
		case len(scopes) > 0 && len(rest) > 2 && rest[2] == 'E' && (rest[0] == 'C' || rest[0] == 'D') && rest[1] <= '5':
			return scopes
		default:
			return nil
		}
	}
	return nil
}

// MayHaveVariants is the quick test before Parse for a constructor or a destructor, which has several symbols.
func MayHaveVariants(symbol string) bool {
	for i := 0; i+2 < len(symbol); i++ {
		if c, next := symbol[i], symbol[i+1]; (c == 'C' || c == 'D') && (next >= '0' && next <= '5' || next == 'I') &&
			(next == 'I' || strings.IndexByte("EIB", symbol[i+2]) >= 0) {
			return KindOf(symbol) == Entity
		}
	}
	return false
}
