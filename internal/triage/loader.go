package triage

import (
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/objc"
	"linkonce/internal/symname"
)

// missingSigns are the loaders' words for a name or a version that they cannot find. Each captures that.
var missingSigns = []sign{
	// A static linker writes "error: undefined symbol", where ld.so has the path of an image.
	missing("undefined symbol",
		`\S*(?:/\S*|\.so[.\d]*|error: \S+): undefined symbol: ([^\s,'"]+)(?:, version [\w.]+)?`),
	missing("' not found", "\\S+: version [`']([^']+)' not found \\(required by .*"),
	missing(" not defined in file", `symbol ([^\s,]+),? version \S+ not defined in file .*`),
	missing(": symbol not found", `Error relocating .*: (\S+): symbol not found`),
	missing("cannot locate symbol", `cannot locate symbol "([^"]+)"`),
	missing("ymbol not found", `[Ss]ymbol not found(?::| in flat namespace) ['(]?_([^\s,')|]+)[')]?`),
	missing("missing symbol called", `dyld\S*: missing symbol called()`),
}

func missing(hint, pattern string) sign {
	return sign{hint, lazy(pattern), func(r *reader, m []string) {
		if !quotation().MatchString(r.before) {
			// A report gives its reason and then the name, and a loader may say the same twice.
			r.startIf(func(c *Crash) bool {
				return len(c.Frames) > 0 || c.Message != "" && c.stated != MissingSymbol && c.stated != Killed
			}).misses(m[0], m[1])
		}
	}}
}

func (c *Crash) misses(message, name string) {
	if len(c.named) == 0 {
		c.says(MissingSymbol, message)
	}
	if name != "" && !slices.Contains(c.named, name) && len(c.named) < mostNames {
		c.named = append(c.named, name)
	}
}

// mostNames bounds what is kept of the names in one crash's messages.
const mostNames = 1000

// readMissing looks in a text that is known to be about one crash.
func (c *Crash) readMissing(text string) {
	for _, each := range missingSigns {
		if m := each.pattern().FindStringSubmatch(text); m != nil {
			c.misses(m[0], m[1])
		}
	}
}

// classSigns gather the runtime's warnings in one entry, which stands for a crash only in a log that has none.
var classSigns = []sign{
	{" is implemented in both", lazy(`Class (\S+) is implemented in both .*`), func(r *reader, m []string) {
		if r.log.classes == nil {
			r.log.classes = &Crash{Kind: ClassTwice, Line: r.at + 1, Message: m[0]}
			if r.name != r.log.Name {
				r.log.classes.File = r.name
			}
		}
		r.log.classes.named = append(r.log.classes.named, objc.ClassSymbolPrefix+m[1], objc.Readable(m[1]))
	}},
}

// byLoader ties a finding to a log that gives one of its names.
func (s *stack) byLoader(f *finding.Finding) []tie {
	for _, name := range s.crash.named {
		if _, found := slices.BinarySearch(f.Names, name); found {
			readable := symname.Readable(strings.TrimPrefix(name, objc.ClassSymbolPrefix))
			return []tie{{relation: OnStack, evidence: "the log names " + readable}}
		}
	}
	return nil
}
