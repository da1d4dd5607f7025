package rules

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/finding"
	"linkonce/internal/run"
	"linkonce/internal/testutil"
)

// In a large link, each constructed class must be caught by its type or, where the client has none, by its code.
func TestALargeLinkLosesNoConstructedClass(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the programs are built for Linux")
	}
	var want []string
	for _, name := range expectedOverruns(t, "gcc-O0-static") {
		if class, member, _ := strings.Cut(name, "::"); member == class+"()" {
			want = append(want, class)
		}
	}
	source := testutil.Path("..", "src", "overrun")
	for _, compiler := range []string{"g++ -O0", "clang++-19 -O0 -stdlib=libc++", "clang++-19 -O2"} {
		t.Run(compiler, func(t *testing.T) {
			s := testutil.Enter(t)
			s.Write("ballast.h", `asm(".text\n.skip 1200000");`)
			compile := compiler + " -g -w -std=c++17 -fsized-deallocation -DHOSTED -include ballast.h -c"
			s.Run(compile, source+"/library.cpp", "-DLARGE", "-O2")
			for _, macro := range []string{"-ULARGE", "-DLARGE"} {
				s.Run(compile, source+"/client.cpp", macro)
				s.Run(compiler + " client.o library.o -o app")
				got := classesReported(t, "app", "client.o", "library.o")
				if missed := without(want, got); macro == "-ULARGE" && len(missed) > 0 {
					t.Errorf("missed %q", missed)
				} else if macro == "-DLARGE" && len(got) > 0 {
					t.Errorf("the fixed client has %q", got)
				}
			}
		})
	}
}

func classesReported(t *testing.T, paths ...string) (classes []string) {
	report, err := run.Scan(t.Context(), run.Options{Paths: paths}, []*run.Rule{typeLayoutMismatch, objectOverrun})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.ContainsFunc(report.Coverage.Blind, func(b finding.Blind) bool {
		return strings.HasPrefix(b.Reason, "in a large link")
	}) {
		t.Errorf("the link does not count as large: %+v", report.Coverage.Blind)
	}
	for _, f := range report.Findings {
		class, _, _ := strings.Cut(f.Name, "::")
		classes = append(classes, class)
	}
	return classes
}
