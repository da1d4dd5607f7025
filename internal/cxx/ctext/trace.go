package ctext

import (
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"linkonce/internal/source"
)

// Scope is a file with those that it includes.
type Scope []*header

// ScopeOf returns the scope of a file. The search path is not recorded, so each folder above a file stands for it.
func (r *Reader) ScopeOf(text Text) Scope {
	return r.scopes.Get(text.Path, func() (scope Scope) {
		queue := []source.Text{text.Text}
		seen := map[string]bool{text.Path: true, "": true}
		for i := 0; i < len(queue); i++ {
			file := queue[i]
			scope = append(scope, r.headers.Get(file.Path, func() *header { return parse(file.Lines) }))
			for _, name := range scope[i].includes {
				if found := r.texts.Above(filepath.Dir(file.Path), name); !seen[found.Path] {
					seen[found.Path] = true
					queue = append(queue, found)
				}
			}
		}
		return scope
	})
}

// Kind says who sets a macro.
type Kind uint8

// The kinds.
const (
	Option   Kind = iota // the build does
	Runtime              // it says that exceptions, type information or a sanitizer are on
	Language             // it follows from the version of the language
	PerFile              // it changes from file to file unasked
	Compiler             // it follows from the compiler and the platform
)

var (
	runtimeMacros   = regexp.MustCompile(`^__(EXCEPTIONS|cpp_exceptions|cpp_rtti|GXX_RTTI|SANITIZE_\w+)$|_sanitizer$`)
	languageMacros  = regexp.MustCompile(`^__(cplusplus|cpp_\w+|has_cpp_attribute|STRICT_ANSI__)$|(^|_)CXX\d\d(_|$)`)
	perFileMacros   = regexp.MustCompile(`^__(COUNTER|DATE|TIME|TIMESTAMP|FILE|BASE_FILE)__$`)
	reservedOptions = regexp.MustCompile(
		`^_(_(AVX|SSE|SSSE|FMA|BMI|F16C|POPCNT|ARM_FEATURE|ARM_NEON|FAST_MATH)|OPENMP|DEBUG|GLIBCXX_(DEBUG|ASSERT))`)
)

// IsForProcessor reports whether a macro says that an extension of the processor may be used.
func IsForProcessor(name string) bool { return strings.HasPrefix(name, "__") && kindOf(name) == Option }

func kindOf(name string) Kind {
	switch {
	case runtimeMacros.MatchString(name):
		return Runtime
	case languageMacros.MatchString(name):
		return Language
	case perFileMacros.MatchString(name):
		return PerFile
	case strings.HasPrefix(name, "_") && !reservedOptions.MatchString(name):
		return Compiler
	}
	return Option
}

// Switch is a macro that some code depends on, and that the headers do not fix.
type Switch struct {
	Name    string
	Kind    Kind
	Through string // the macro that the code uses, or the condition around it
	// Distance counts the definitions between the two. It is Overridable for a macro that has a default.
	Distance int
}

// Overridable is further than any chain of definitions.
const Overridable = math.MaxInt32

// Trace returns the switches behind a line of code and the conditions around it, nearest first.
func (s Scope) Trace(code string, conditions []*Condition) (switches []Switch) {
	type use struct {
		Switch
		tested bool
	}
	var queue []use
	seen := map[string]bool{}
	add := func(names []string, through string, distance int, tested bool) {
		for _, name := range names {
			if !seen[name] {
				seen[name] = tested || len(s.definitionsOf(name)) > 0
				queue = append(queue, use{Switch{name, kindOf(name), through, distance}, tested})
			}
		}
	}
	read := map[*Condition]bool{}
	addTested := func(c *Condition, through string, distance int) {
		var chain []*Condition
		for ; c != nil && !read[c]; c = c.before {
			read[c], chain = true, append(chain, c)
		}
		for _, each := range slices.Backward(chain) {
			add(testedIn(each.written), through, distance, true)
		}
	}
	for _, condition := range slices.Backward(conditions) {
		addTested(condition, condition.String(), 0)
	}
	for _, name := range wordsOf(code) {
		add([]string{name}, name, 0, false)
	}
	for i := 0; i < len(queue); i++ {
		next := queue[i]
		definitions := s.definitionsOf(next.Name)
		if len(definitions) == 0 && (next.tested || next.Kind == PerFile) {
			switches = append(switches, next.Switch)
		}
		for _, d := range definitions {
			for _, condition := range d.conditions {
				addTested(condition, next.Through, next.Distance+1)
			}
			add(wordsOf(d.body), next.Through, next.Distance+1, false)
		}
		if slices.ContainsFunc(definitions, func(d definition) bool { return d.isDefaultOf(next.Name) }) {
			switches = append(switches, Switch{next.Name, next.Kind, next.Through, Overridable})
		}
	}
	slices.SortStableFunc(switches, func(a, b Switch) int { return a.Distance - b.Distance })
	return switches
}

type definition struct {
	body       string
	conditions []*Condition
}

func (d definition) isDefaultOf(name string) bool {
	tests := func(c *Condition) bool {
		for c != nil && !c.tests(name) {
			c = c.before
		}
		return c != nil
	}
	takesArguments := strings.HasPrefix(d.body, "(") // few builds replace such a one
	return !takesArguments && slices.ContainsFunc(d.conditions, tests)
}

func (s Scope) definitionsOf(name string) (found []definition) {
	for _, h := range s {
		for _, d := range h.defines[name] {
			found = append(found, definition{d.rest, Around(h.arms, d.line)})
		}
	}
	return found
}

var capitals = regexp.MustCompile(`^[A-Z][A-Z0-9_]{2,}$`)

// Undefined returns the first name in some code that looks like a macro which no header defines, or "".
func (s Scope) Undefined(code string) string {
	for _, name := range wordsOf(code) {
		if capitals.MatchString(name) && name != "NULL" && len(s.definitionsOf(name)) == 0 {
			return name
		}
	}
	return ""
}

// IsConditional reports whether the code is under an #if for the switch, and does not just use a macro.
func (s Switch) IsConditional() bool { return strings.HasPrefix(s.Through, "#") }

// Tests reports whether a condition of any of the files has a macro.
func (s Scope) Tests(name string) bool {
	return slices.ContainsFunc(s, func(h *header) bool {
		return slices.ContainsFunc(h.arms, func(arm Arm) bool { return arm.tests(name) })
	})
}
