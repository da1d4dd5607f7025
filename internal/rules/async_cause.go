package rules

import (
	"fmt"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/swift/asynclink"
	"linkonce/internal/swift/mangling"
)

// setting is something about a build that can change the size of a context.
type setting struct {
	name   string
	of     func(finding.ReportedCopy) string // empty where the object does not record it
	advice string
}

var buildSettings = []setting{
	{"deployment target", func(c finding.ReportedCopy) string { return c.MinOS }, targetAdvice},
	{"compiler", func(c finding.ReportedCopy) string { return c.Compiler }, compilerAdvice},
	{"optimization", finding.Optimization, optimizationAdvice},
}

// valuesAt lists the known values of a setting among the copies of one size.
func (s setting) valuesAt(copies []finding.ReportedCopy, size uint32) (values []string) {
	for _, c := range copies {
		if value := s.of(c); c.ContextSize == size && value != "" {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// sizeConflict is the copies of one record that declare two sizes.
type sizeConflict struct {
	*finding.Finding
	places          []sourcePlace
	definitions     asynclink.Definitions
	larger, smaller uint32
}

// causeAndFix says what is seen to differ between the copies of the two sizes, and what helps. It does not guess.
// It also gives the finding its root cause.
func (c sizeConflict) causeAndFix(l *link.Inputs) (t finding.Text) {
	argument, inDefault := mangling.DefaultArgumentOf(c.Symbol)
	switch {
	case inDefault:
		t.Cause = []string{
			"The closure is in a default argument, so it is compiled in its library and again in each client.",
		}
		t.Fixes, c.Calls = defaultArgumentFixes(argument, c.places)
		c.Cause = defaultArgumentCause(argument)
	case isSleepFor(c.Symbol):
		t.Fixes = []string{sleepAdvice}
	}
	for _, s := range buildSettings {
		high := s.valuesAt(c.Copies, c.larger)
		low := s.valuesAt(c.Copies, c.smaller)
		overlap := slices.ContainsFunc(high, func(value string) bool { return slices.Contains(low, value) })
		if len(high) > 0 && len(low) > 0 && !overlap {
			t.Cause = append(t.Cause, fmt.Sprintf("The copies differ in %s: %s (%d bytes) against %s (%d bytes).",
				s.name, strings.Join(high, ", "), c.larger, strings.Join(low, ", "), c.smaller))
			// A library compiles its own copy knowing more than its clients do, so equal settings are not enough.
			if mangling.FromStandardLibrary(c.Symbol) {
				t.Fixes = append(t.Fixes, s.advice)
				c.Cause = finding.Cause{Kind: finding.Setting, Key: s.name}
			}
		}
	}
	if len(t.Cause) == 0 {
		t.Cause = []string{unknownCause(c.Copies)}
	}
	if inDefault {
		return t
	}
	if c.Symbol != "" && !mangling.FromStandardLibrary(c.Symbol) {
		t.Fixes = append(t.Fixes, inlinableAdvice)
	}
	// A copy that is exported is merged by the loader too, and no prelink makes it local.
	if !slices.ContainsFunc(c.definitions, func(d asynclink.Definition) bool { return !d.Record.Is(object.Hidden) }) {
		t.Fixes = append(t.Fixes, dynamicAdvice, prelinkAdvice(l))
	}
	return t
}

func unknownCause(copies []finding.ReportedCopy) string {
	if len(copies) < 2 {
		return "The cause is not known without the objects that hold the copies; name them with --objects."
	}
	var silent []string
	for _, c := range copies {
		if c.Compiler == "" {
			silent = append(silent, c.Object)
		}
	}
	if len(silent) > 0 {
		return "The cause is not known, since no debug information tells the build settings of " +
			abridged(silent) + "."
	}
	return "The cause is not known: no setting that the objects record goes with the size."
}
