// Package isa names the optional instruction sets that a run of machine code uses, and those that it works around.
package isa

import "strings"

// Set is a set of extensions to an architecture.
type Set uint8

// The extensions. BMI covers BMI1, BMI2 and LZCNT.
const (
	AVX Set = 1 << iota
	AVX512
	BMI
	LSE
	SVE
)

func (s Set) String() string {
	var names []string
	for i, name := range []string{"AVX", "AVX-512", "BMI", "LSE", "SVE"} {
		if s>>i&1 != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " and ")
}

// Usage is what some code shows of the processor that it was compiled for.
type Usage struct {
	Uses Set
	// Shuns holds the extensions whose older substitutes the code uses, as a compiler never would if it
	// had the choice: SSE encodings for AVX, and exclusive loads for LSE.
	Shuns Set
}

// Add merges the usage of more code.
func (u *Usage) Add(more Usage) {
	u.Uses |= more.Uses
	u.Shuns |= more.Shuns
}
