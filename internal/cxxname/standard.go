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
