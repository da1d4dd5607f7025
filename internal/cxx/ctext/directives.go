// Package ctext reads C and C++ source as far as that can be done without a parser: where a function ends, and which
// preprocessor conditions a line depends on. It evaluates nothing, so it can explain a difference that the code shows,
// and never finds one.
package ctext

import (
	"iter"
	"regexp"
	"slices"
	"strings"
)

// directive is a line that starts with "#", joined with its continuations and without comments.
type directive struct {
	line          int
	keyword, rest string
}

func directives(lines []string) iter.Seq[directive] {
	return func(yield func(directive) bool) {
		for i := 0; i < len(lines); i++ {
			text, ok := strings.CutPrefix(strings.TrimSpace(lines[i]), "#")
			if !ok {
				continue
			}
			d := directive{line: i + 1}
			parts := []string{text}
			for strings.HasSuffix(text, `\`) && i+1 < len(lines) {
				i++
				text = strings.TrimSpace(lines[i])
				parts = append(parts, text)
			}
			text = strings.TrimSpace(strings.ReplaceAll(strings.Join(parts, "\n"), "\\\n", ""))
			d.rest = strings.TrimLeft(text, "abcdefghijklmnopqrstuvwxyz")
			d.keyword = text[:len(text)-len(d.rest)]
			if d.rest = strings.TrimSpace(d.rest); !yield(d) {
				return
			}
		}
	}
}

// Arm is one branch of a conditional.
type Arm struct {
	Opens       int // the line of its #if, which its other arms share
	First, Last int // its own lines
	*Condition
}

// Condition is the directive of an arm, which also depends on those before it.
type Condition struct {
	written string
	before  *Condition
}

// String shows the first few directives of a chain, and the last.
func (c *Condition) String() string {
	const mostShown = 16
	var chain []string
	for ; c != nil; c = c.before {
		chain = append(chain, c.written)
	}
	slices.Reverse(chain)
	return strings.Join(slices.Delete(chain, min(mostShown, len(chain))-1, len(chain)-1), " ... ")
}

func (c *Condition) tests(name string) bool {
	return Index(c.written, name) >= 0 && slices.Contains(testedIn(c.written), name)
}

// Holds reports whether a line is in the arm.
func (a Arm) Holds(line int) bool { return a.First <= line && line <= a.Last }

// Arms returns the arms of the conditionals that open in some lines, outer ones first. first numbers lines[0].
func Arms(lines []string, first int) (arms []Arm) {
	var open []int
	for d := range directives(lines) {
		line := d.line + first - 1
		next := Arm{Opens: line, First: line + 1, Last: first + len(lines) - 1}
		written := strings.TrimSpace("#" + d.keyword + " " + Code(d.rest))
		switch {
		case slices.Contains(openers, d.keyword):
			next.Condition = &Condition{written: written}
		case len(open) > 0 && slices.Contains(closers, d.keyword):
			before := &arms[open[len(open)-1]]
			before.Last = line - 1
			open = open[:len(open)-1]
			if d.keyword == "endif" {
				continue
			}
			next.Opens = before.Opens
			if next.Condition = before.Condition; d.keyword != "else" {
				next.Condition = &Condition{written, before.Condition}
			}
		default:
			continue
		}
		open = append(open, len(arms))
		arms = append(arms, next)
	}
	return arms
}

// Around returns the conditions of the arms that hold a line, outermost first.
func Around(arms []Arm, line int) (conditions []*Condition) {
	for _, arm := range arms {
		if arm.Holds(line) {
			conditions = append(conditions, arm.Condition)
		}
	}
	return conditions
}

// header is what one file says about macros.
type header struct {
	arms     []Arm
	defines  map[string][]directive
	includes []string
}

func parse(lines []string) *header {
	h := &header{arms: Arms(lines, 1), defines: map[string][]directive{}}
	all := slices.Collect(directives(lines))
	for _, d := range all {
		switch name := word.FindString(d.rest); {
		case d.keyword == "define":
			h.defines[name] = append(h.defines[name], directive{line: d.line, rest: strings.TrimPrefix(d.rest, name)})
		case d.keyword == "include" && len(d.rest) > 2:
			if end := strings.IndexAny(d.rest[1:], `">`); end > 0 {
				h.includes = append(h.includes, d.rest[1:end+1])
			}
		}
	}
	if len(h.arms) > 0 && h.isIncludeGuard(h.arms[0], all[len(all)-1].line) {
		h.arms = h.arms[1:]
	}
	return h
}

func (h *header) isIncludeGuard(arm Arm, lastDirective int) bool {
	tested := testedIn(arm.written)
	if len(tested) != 1 || arm.Last+1 != lastDirective || len(h.defines[tested[0]]) != 1 {
		return false
	}
	value := strings.TrimSpace(Code(h.defines[tested[0]][0].rest))
	return value == "" || value == "1" && len(h.defines) > 1
}

var (
	openers  = []string{"if", "ifdef", "ifndef"}
	closers  = []string{"elif", "elifdef", "elifndef", "else", "endif"}
	keywords = slices.Concat(openers, closers, []string{"defined", "true", "false"})
	// arguments are those of a test such as HAS_BUILTIN(x), which are not macros.
	arguments = regexp.MustCompile(`(\w+) *\([^()]*\)`)
)

// testedIn returns the macros that a condition tests.
func testedIn(condition string) []string {
	condition = arguments.ReplaceAllStringFunc(condition, func(call string) string {
		isFeature := slices.ContainsFunc(wordsOf(call), runtimeMacros.MatchString) // __has_feature(address_sanitizer)
		if name := word.FindString(call); !slices.Contains(keywords, name) && !isFeature {
			return name
		}
		return call
	})
	return slices.DeleteFunc(wordsOf(condition), func(name string) bool { return slices.Contains(keywords, name) })
}
