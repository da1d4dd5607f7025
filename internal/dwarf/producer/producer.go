// Package producer reads what a unit of DWARF records of its making.
package producer

import (
	"regexp"
	"slices"
	"strings"
)

// Compiler is a compiler with its options.
type Compiler struct {
	Name      string   // with its version; empty if unknown
	Flags     []string // GCC records those that affect code; Clang its whole command line, when asked
	Optimized bool
	Level     string // such as "-O2"; empty if none is recorded
}

// Parse splits a producer, such as "GNU C++17 12.2.0 -g -O2". The last level of optimization counts.
func Parse(producer string) (c Compiler) {
	var name []string
	for word := range strings.FieldsSeq(producer) {
		last := len(c.Flags) - 1
		switch {
		case last >= 0 && (c.Flags[last] == "-D" || c.Flags[last] == "-U"):
			c.Flags[last] += word
		case strings.HasPrefix(word, "-"):
			c.Flags = append(c.Flags, word)
			if strings.HasPrefix(word, "-O") {
				c.Optimized = word != "-O0"
				c.Level = word
			}
		case last < 0 && !strings.HasPrefix(word, "/"):
			name = append(name, word)
		}
	}
	c.Name = strings.Join(name, " ")
	return c
}

var families = []struct {
	name    string
	version *regexp.Regexp
}{
	{"Swift", regexp.MustCompile(`Swift version (\d[\w.-]*)`)},
	{"rustc", regexp.MustCompile(`rustc version (\d[\w.-]*)`)},
	{"Apple clang", regexp.MustCompile(`Apple (?:clang|LLVM) version (\d[\d.]*)`)},
	{"clang", regexp.MustCompile(`clang version (\d[\d.]*)`)},
	{"GCC", regexp.MustCompile(`^GNU (?:C|Objective)\S* (\d[\d.]*)`)},
}

// Short returns the family and version alone, such as "Swift 6.3.1".
func (c Compiler) Short() string {
	for _, family := range families {
		if found := family.version.FindStringSubmatch(c.Name); found != nil {
			return family.name + " " + found[1]
		}
	}
	return c.Name
}

// IsClang reports whether the compiler is Clang, from any vendor.
func (c Compiler) IsClang() bool { return strings.Contains(c.Name, "clang") }

// IsGCC reports whether the compiler is GCC.
func (c Compiler) IsGCC() bool { return strings.HasPrefix(c.Name, "GNU") }

// IsStrict reports whether the compiler was told to leave out what its version of DWARF lacks.
func (c Compiler) IsStrict() bool { return slices.Contains(c.Flags, "-gstrict-dwarf") }

// inertFlags start the flags that leave the instructions of a function as they are, and those that only say how to
// reach what it refers to.
var inertFlags = []string{
	"-g", "-W", "-w", "-D", "-U", "-I", "-i", "-M", "-o", "-c", "-x", "-pipe", "-pedantic", "-pthread", "--driver",
	"-fdebug-", "-ffile-", "-fmacro-prefix", "-fdiagnostics", "-fcolor", "-fmessage", "-frandom-seed", "-fvisibility",
	"-ffunction-sections", "-fdata-sections", "-fasynchronous-unwind", "-fstandalone-debug", "-dump", "-mtune=generic",
	"-fpic", "-fPIC", "-fpie", "-fPIE", "-fno-pic", "-fno-PIC", "-fno-pie", "-fno-PIE", "-O0",
}

// SameOptions reports whether both compilers recorded their options, and were told to make the same code.
func (c Compiler) SameOptions(other Compiler) bool {
	return c.Like(other) && len(c.Flags) > 0 && len(other.Flags) > 0 && slices.Equal(c.CodeFlags(), other.CodeFlags())
}

// CodeFlags returns the flags that can change the instructions of a function.
func (c Compiler) CodeFlags() []string {
	return slices.DeleteFunc(slices.Clone(c.Flags), func(flag string) bool {
		return slices.ContainsFunc(inertFlags, func(prefix string) bool { return strings.HasPrefix(flag, prefix) })
	})
}

// SameLanguage reports whether both are known to have read one version of the language. GCC's name includes it.
func (c Compiler) SameLanguage(other Compiler) bool {
	standard := func(c Compiler) []string {
		return slices.DeleteFunc(slices.Clone(c.Flags),
			func(flag string) bool { return !strings.HasPrefix(flag, "-std=") })
	}
	return c.Name == other.Name &&
		(c.IsGCC() || len(c.Flags) > 0 && len(other.Flags) > 0 && slices.Equal(standard(c), standard(other)))
}

// Like reports whether two compilers are known to turn the same source into much the same code.
func (c Compiler) Like(other Compiler) bool {
	return c.Name != "" && c.Name == other.Name && c.Optimized == other.Optimized
}
