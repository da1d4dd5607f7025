package ctext

import (
	"regexp"
	"strings"

	"linkonce/internal/dwarf/die"
	"linkonce/internal/object"
)

// Nesting is what the text of a source file shows about the place of a type.
type Nesting int

// The text shows nothing if the file is not at hand, or is laid out unusually.
const (
	NestingUnknown Nesting = iota
	Outermost
	InFunction
)

var unindentedType = regexp.MustCompile(`^(struct|class|union|enum|typedef)\s`)

// Nesting tells from the text where a type is defined that debug information calls global.
func (r *Reader) Nesting(from *object.File, named *die.Source, line int, name string) Nesting {
	t := r.Text(from, named)
	return t.nesting(line, name, func() []*block { return r.blocks.Get(t.Path, t.openBlocks) })
}

func (t Text) nesting(line int, name string, open func() []*block) Nesting {
	code := t.Line(line)
	if unindentedType.MatchString(code) {
		return Outermost
	}
	if at := Index(code, " "+name); at >= 0 {
		if b := t.blockAfter(open()[line-1], line, code[:at]); b != nil && strings.ContainsAny(b.heading, ")]") {
			return InFunction
		}
	}
	return NestingUnknown
}

// block is a brace that is still open.
type block struct {
	heading string // what stands before it
	outer   *block
}

// openBlocks returns the innermost at the start of each line.
func (t Text) openBlocks() []*block {
	open := make([]*block, len(t.Lines)+1)
	for i, text := range t.Lines {
		open[i+1] = t.blockAfter(open[i], i+1, text)
	}
	return open
}

// blockAfter returns the innermost after some code from the start of a line.
func (t Text) blockAfter(open *block, line int, code string) *block {
	// A brace in the first column ends a whole definition, however #if has unbalanced the ones inside it.
	if strings.HasPrefix(code, "}") {
		return nil
	} else if !strings.ContainsAny(code, "{}") {
		return open
	}
	code, start := Code(code), 0
	for i := range len(code) {
		switch c := code[i]; {
		case c == '{' && strings.TrimSpace(code[:i]) == "":
			open = &block{Code(t.Line(line - 1)), open}
		case c == '{':
			open = &block{code[start:i], open}
		case c == '}' && open != nil:
			open, start = open.outer, i+1
		case c == '}' || c == ';':
			start = i + 1
		}
	}
	return open
}
