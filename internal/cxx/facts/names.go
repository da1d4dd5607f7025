package facts

import (
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"linkonce/internal/cxxname"
)

// privateMarks are how GCC and Clang write lambdas, and unnamed and local things, in template arguments.
var privateMarks = []string{
	")::", ") const::", "<lambda", "(lambda", "<unnamed", "(unnamed", "(anonymous", "{anonymous}",
}

// mentionsPrivate reports whether a type's name shows that it has no linkage.
func mentionsPrivate(name string) bool {
	madeUp := strings.Contains(stem(name), ".") // by the compiler, like "f.Frame"
	mayBeMarked := strings.ContainsAny(name, "({") || strings.Contains(name, "<unnamed")
	return madeUp || mayBeMarked && slices.ContainsFunc(privateMarks, func(mark string) bool {
		return strings.Contains(name, mark)
	})
}

var keywords = strings.Fields(`void bool char wchar_t char8_t char16_t char32_t short int long signed unsigned
	__int128 float double const volatile noexcept true false nullptr decltype`)

// mayNameLocal reports whether the template arguments in a name from Clang can include a local class,
// which it writes as if it were global.
func mayNameLocal(name string, globals map[string]bool) bool {
	return slices.ContainsFunc(outermostNames(name[len(stem(name)):]), func(outermost string) bool {
		return !globals[outermost] && !slices.Contains(keywords, outermost)
	})
}

// outermostNames returns the first part of each qualified name in C++ text.
func outermostNames(text string) (names []string) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r < 0x80 && !isWordByte[r] }) {
		if outermost, _, _ := strings.Cut(word, ":"); outermost != "" && outermost[0] > '9' {
			names = append(names, outermost)
		}
	}
	return names
}

// stem returns a name without its template arguments.
func stem(name string) string {
	name, _, _ = strings.Cut(name, "<")
	return name
}

var isWordByte = func() (table [256]bool) {
	for _, c := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:" {
		table[c] = true
	}
	return table
}()

// appendCanonical appends a name so that GCC's "Box<long unsigned int, 4, char*>" equals Clang's
// "Box<unsigned long, 4UL, char *>". The words of an integer type become one sum, which has no order.
func appendCanonical(to []byte, name string) []byte {
	var integer byte
	for at := 0; at < len(name); at++ {
		start := at
		for at < len(name) && isWordByte[name[at]] {
			at++
		}
		word := name[start:at]
		if weight, isInteger := integerWeight(word); isInteger {
			integer = (integer + weight) | 0x80
		} else if word != "" && word[0] <= '9' {
			to = append(to, strings.TrimRight(word, "UL")...)
		} else {
			to = append(to, word...)
		}
		if at < len(name) && name[at] != ' ' {
			to = append(to, integer, name[at])
			integer = 0
		}
	}
	return to
}

func integerWeight(word string) (weight byte, isInteger bool) {
	switch word {
	case "int":
		return 0, true
	case "long":
		return 1, true
	case "short":
		return 4, true
	case "unsigned":
		return 8, true
	}
	return 0, false
}

// OwnerKey returns the key of the class or namespace that a symbol is a member of, or 0 if that is a template
// or there is none.
func OwnerKey(symbol string) uint64 {
	if cxxname.KindOf(symbol) != cxxname.Entity || cxxname.InStandard(symbol) || cxxname.IsPlainlyTemplate(symbol) {
		return 0
	}
	if owner := cxxname.PlainOwner(make([]string, 0, 8), symbol); owner != nil {
		return keyOfScopes(owner)
	}
	name := cxxname.Parse(symbol)
	return keyIn(name, name.Owner())
}

func keyIn(name *cxxname.Name, scopes []string) uint64 {
	if name.Template || name.Local {
		return 0
	}
	return keyOfScopes(scopes)
}

func keyOfScopes(scopes []string) (key uint64) {
	for _, scope := range scopes {
		key = xxh3.HashSeed(appendCanonical(make([]byte, 0, 128), scope), key)
	}
	return key
}
