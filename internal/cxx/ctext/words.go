package ctext

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	literalOrComment = regexp.MustCompile(`"(\\.|[^"\\])*"|'\\?.'|//.*|/\*.*?(\*/|$)`)
	word             = regexp.MustCompile(`\b[A-Za-z_]\w*`)
	fileName         = regexp.MustCompile(`[\w+[:^ascii:]]+([.-]+[\w+[:^ascii:]]+)*`)
)

// Code returns a line without its literals and comments.
func Code(line string) string {
	if !strings.ContainsAny(line, `"'/`) {
		return line
	}
	return literalOrComment.ReplaceAllString(line, "")
}

func wordsOf(line string) []string { return word.FindAllString(Code(line), -1) }

// Uses reports whether some code has a name, or several words in a row.
func Uses(code, name string) bool { return Index(Code(code), name) >= 0 }

// Index returns where a text first has a phrase that does not start or end inside a word, or -1.
func Index(text, phrase string) int {
	splitsWord := func(at int) bool { return at > 0 && at < len(text) && inWord(text[at-1]) && inWord(text[at]) }
	for at := 0; ; at++ {
		next := strings.Index(text[at:], phrase)
		if next < 0 || phrase == "" {
			return -1
		}
		if at += next; !splitsWord(at) && !splitsWord(at+len(phrase)) {
			return at
		}
	}
}

func inWord(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c >= 'A' && c <= 'Z' || c >= 'a' && c <= 'z' || c >= 0x80
}

// NamesFile reports whether a text has the last component of a path, and not as a part of another file's name.
func NamesFile(text, path string) bool {
	base := filepath.Base(path)
	if Index(text, base) < 0 {
		return false
	}
	parts, found := fileName.FindAllString(base, -1), fileName.FindAllString(text, -1) // a space parts a name
	for i := range found {
		if slices.Equal(found[i:min(i+len(parts), len(found))], parts) {
			return len(parts) > 0
		}
	}
	return false
}

// IsHeader reports whether a path ends as that of a file that others include.
func IsHeader(path string) bool {
	return slices.Contains([]string{".h", ".hh", ".hpp", ".hxx", ".h++", ".H", ".inc", ".inl", ".ipp", ".tcc", ".cuh"},
		filepath.Ext(path))
}

// IsCompiled reports whether a path ends as that of a file that is compiled by itself.
func IsCompiled(path string) bool {
	return slices.Contains([]string{".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".cu", ".m", ".mm"},
		filepath.Ext(path))
}
