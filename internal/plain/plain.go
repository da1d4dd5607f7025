// Package plain keeps names and paths from users' files as text.
package plain

import (
	"strconv"
	"strings"
	"unicode"
)

// Text escapes the characters that a terminal or a line-based reader would act on, and bytes that are not UTF-8.
func Text(s string) string {
	if isPrintableASCII(s) { // as nearly all is, and a report may have many megabytes
		return s
	}
	s = strings.ToValidUTF8(s, "\uFFFD")
	if !strings.ContainsFunc(s, active) {
		return s
	}
	var escaped strings.Builder
	for _, r := range s {
		if active(r) {
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

func isPrintableASCII(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return false
		}
	}
	return true
}

func active(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Line is Text for a whole line, which a CI runner takes as a command if it starts with "::" or holds "##[".
func Line(line string) string {
	line = strings.ReplaceAll(Text(line), "##[", `##\x5b`)
	if strings.HasPrefix(strings.TrimSpace(line), "::") {
		return strings.Replace(line, ":", `\x3a`, 1)
	}
	return line
}
