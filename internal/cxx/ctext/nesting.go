package ctext

import (
	"regexp"
	"strings"
)

// Nesting is what the text of a source file shows about the place of a type.
type Nesting int

// The text shows nothing if the file is not at hand, or is laid out unusually.
const (
	NestingUnknown Nesting = iota
	Outermost
	InFunction
)

// maxLinesToFunction bounds the search for the function around a type.
const maxLinesToFunction = 10_000

var unindentedType = regexp.MustCompile(`^(struct|class|union|enum|typedef)\s`)

// Nesting tells from the text where a type is defined that debug information calls global.
func (t Text) Nesting(line int, name string) Nesting {
	if unindentedType.MatchString(t.Line(line)) {
		return Outermost
	}
	code := t.Line(line)
	if at := Index(code, " "+name); at >= 0 && strings.ContainsAny(t.blockHeading(line, code[:at]), ")]") {
		return InFunction
	}
	return NestingUnknown
}

// blockHeading returns what stands before the brace that is still open after the start of a line.
func (t Text) blockHeading(line int, code string) string {
	closed := 0
	// A brace in the first column ends a whole definition, however #if has unbalanced the ones inside it.
	for at := line; at > max(0, line-maxLinesToFunction) && !strings.HasPrefix(code, "}"); at-- {
		if strings.ContainsAny(code, "{}") {
			code = Code(code)
		}
		for i := strings.LastIndexAny(code, "{}"); i >= 0; i = strings.LastIndexAny(code, "{}") {
			brace := code[i]
			code = code[:i]
			switch {
			case brace == '}':
				closed++
			case closed > 0:
				closed--
			case strings.TrimSpace(code) == "":
				return Code(t.Line(at - 1))
			default:
				return code[strings.LastIndexAny(code, ";}")+1:]
			}
		}
		code = t.Line(at - 1)
	}
	return ""
}
