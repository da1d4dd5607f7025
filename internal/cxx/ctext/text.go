package ctext

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"linkonce/internal/dwarf/die"
	"linkonce/internal/object"
	"linkonce/internal/source"
	"linkonce/internal/work"
)

// Reader reads each source file once. The zero value is ready, and it is safe for concurrent use.
type Reader struct {
	texts   source.Texts
	headers work.Memo[string, *header]
	scopes  work.Memo[string, Scope]
	blocks  work.Memo[string, []*block]
}

// Text is a source file. It is empty where the file is gone.
type Text struct{ source.Text }

// Text returns a source that a file's debug information names, unless it has changed since.
func (r *Reader) Text(from *object.File, named *die.Source) Text {
	if named == nil {
		return Text{}
	}
	return Text{r.texts.Find(filepath.Dir(from.Path), named.Path, named.MD5)}
}

// Says reports whether the heading of the function at a line has one of some keywords.
func (t Text) Says(line int, keywords ...string) bool {
	return slices.ContainsFunc(wordsOf(t.heading(line)), func(word string) bool {
		// A macro for the keyword has it as one of its words, as ALWAYS_INLINE does.
		return slices.ContainsFunc(strings.Split(strings.ToLower(word), "_"), func(part string) bool {
			return slices.Contains(keywords, part)
		})
	})
}

var invocation = regexp.MustCompile(`^\s*\w+\s*(\(|;|$)`)

// IsPasted reports whether a macro defines the function of a name at a line, which then does not spell it out.
func (t Text) IsPasted(line int, name string) bool {
	statement := t.Statement(line)
	if words := wordsOf(name); len(words) > 0 && words[0] == "operator" {
		return invocation.MatchString(statement) && !slices.Contains(wordsOf(statement), words[0])
	}
	return invocation.MatchString(statement) &&
		Index(strings.ReplaceAll(strings.Join(strings.Fields(statement), " "), " (", "("), name+"(") < 0
}

// OpensBlock reports whether a brace follows the statement at a line.
func (t Text) OpensBlock(line int) bool {
	return strings.Contains(t.Statement(line), "{") || strings.HasPrefix(strings.TrimSpace(t.Line(line+1)), "{")
}

// Body returns the text of the function of a name at a line, without comments and white space.
func (t Text) Body(line int, name string) string {
	lines := t.Between(line, t.end(line))
	if t.IsPasted(line, name) {
		macro, _, _ := strings.Cut(strings.Join(t.Between(line, t.statementEnd(line)), ""), "{")
		lines = []string{strings.TrimSuffix(strings.TrimSpace(macro), ";")}
	}
	var body strings.Builder
	for _, text := range lines {
		text, _, _ = strings.Cut(text, "//")
		body.WriteString(strings.Join(strings.Fields(text), ""))
	}
	return body.String()
}

// heading returns what stands before the body of the function at a line, with any specifiers on the line above.
func (t Text) heading(line int) string {
	heading, _, _ := strings.Cut(t.Line(line), "{")
	if above := t.Line(line - 1); !strings.ContainsAny(above, ";}/#") {
		return above + " " + heading
	}
	return heading
}

// end returns the line that closes the function at a line.
func (t Text) end(line int) int {
	depth := 0
	for i, text := range t.Between(line, len(t.Lines)) {
		text = Code(text)
		if depth += strings.Count(text, "{") - strings.Count(text, "}"); depth <= 0 && strings.Contains(text, "}") {
			return line + i
		}
	}
	return line
}

// PrimaryTemplate returns the last line of a class template that a line defines under its bare name, or else 0.
// A specialization has arguments after its name.
func (t Text) PrimaryTemplate(line int, name string) int {
	heads := regexp.MustCompile(`\b(?:class|struct|union)\s[^;{}<>:,]*\b` + regexp.QuoteMeta(name) +
		`\b\s*(final\b|\S?)`)
	found := heads.FindAllStringSubmatch(Code(t.Line(line))+" "+Code(t.Line(line+1)), -1)
	if len(found) != 1 || !slices.Contains([]string{"{", ":", "final"}, found[0][1]) {
		return 0
	}
	return t.end(line)
}

// Arms returns the conditionals inside the function at a line.
func (t Text) Arms(line int) []Arm { return Arms(t.Between(line, t.end(line)), line) }

// Statement returns the code of a line with those that continue it, as a macro's arguments can.
func (t Text) Statement(line int) (code string) {
	for _, text := range t.Between(line, t.statementEnd(line)) {
		code += " " + Code(text)
	}
	return code
}

func (t Text) statementEnd(line int) int {
	open := 0
	for i, text := range t.Between(line, len(t.Lines)) {
		if open += strings.Count(Code(text), "(") - strings.Count(Code(text), ")"); open <= 0 {
			return line + i
		}
	}
	return line
}

// LineOf returns the first line that has a word, in the definition at a line, or 0.
func (t Text) LineOf(definition int, word string) int {
	for i, text := range t.Between(definition, t.end(definition)) {
		if slices.Contains(wordsOf(text), word) {
			return definition + i
		}
	}
	return 0
}

// Assigns reports whether the file gives a name a value, as it does for a constant or an enumerator.
func (t Text) Assigns(name string) bool {
	return slices.ContainsFunc(t.Lines, regexp.MustCompile(`\b`+regexp.QuoteMeta(name)+`\s*[=,{}]`).MatchString)
}

// Declares reports whether a line has one of some types before a name.
func (t Text) Declares(line int, name string, types []string) bool {
	words := wordsOf(t.Line(line))
	return slices.ContainsFunc(words[:max(slices.Index(words, name), 0)], func(word string) bool {
		return slices.Contains(types, word)
	})
}
