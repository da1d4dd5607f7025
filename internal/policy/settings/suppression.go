package settings

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"linkonce/internal/finding"
	"linkonce/internal/symname"
)

// suppression sets aside the findings that meet all of its conditions.
type suppression struct {
	conditions []condition
	rule       string // empty for any
	expires    string // its last day, as 2006-01-02; empty for never
	reason     string
	at         finding.Location
}

type condition struct {
	met func(candidate) bool
	// clues has alternatives. A finding that meets the condition holds every piece of one of them.
	clues [][]string
}

func (s suppression) matches(c candidate) bool {
	return !slices.ContainsFunc(s.conditions, func(each condition) bool { return !each.met(c) })
}

func byRule(id string) condition {
	return condition{func(c candidate) bool { return c.Rule == id }, [][]string{{id}}}
}

func byFingerprint(typed string) condition {
	typed = strings.ToLower(typed)
	matches := func(c candidate) bool { return c.Fingerprint == typed || c.Former == typed }
	return condition{matches, [][]string{{typed}}}
}

// bySymbol matches the mangled or the readable name. Only * is special, as names are full of brackets and slashes.
func bySymbol(pattern string) condition {
	typed, normal := strings.Split(pattern, "*"), strings.Split(symname.Normal(pattern), "*")
	bare := strings.TrimPrefix(pattern, "_") // nm shows a Mach-O symbol with an underscore, and people paste that
	return condition{func(c candidate) bool {
		return bare == c.Symbol || fits(typed, c.Symbol) || fits(typed, c.Name) ||
			slices.ContainsFunc(c.spellings, func(name string) bool { return fits(normal, name) })
	}, [][]string{strings.Split(bare, "*"), normal}}
}

// fits reports whether a text is the pieces, with anything between them.
func fits(pieces []string, text string) bool {
	last := len(pieces) - 1
	text, found := strings.CutPrefix(text, pieces[0])
	if last == 0 {
		return found && text == ""
	}
	for _, piece := range pieces[1:last] {
		if found {
			_, text, found = strings.Cut(text, piece)
		}
	}
	return found && strings.HasSuffix(text, pieces[last])
}

// byPath matches the file of a finding's location, or a folder above it. As in .gitignore, a bare name matches at
// any depth, and any other pattern starts at the source root.
func byPath(pattern string) condition {
	patterns := []string{path.Clean(pattern), strings.TrimPrefix(path.Clean(pattern), "/")}
	if !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") {
		patterns = []string{"**/" + path.Clean(pattern)}
	}
	met := func(c candidate) bool { return c.Location != nil && under(patterns, c.Location.File) }
	return condition{met, literals(pattern)}
}

// byBinary matches the binary that holds a finding, or a folder above it, at any depth.
func byBinary(pattern string) condition {
	patterns := atAnyDepth(pattern)
	return condition{func(c candidate) bool { return under(patterns, c.Binary) }, literals(pattern)}
}

// byObject matches any object that holds a copy, at any depth. A member matches by its archive's name and its own.
func byObject(pattern string) condition {
	patterns := atAnyDepth(pattern)
	matches := func(object string) bool {
		archive, member, isMember := strings.Cut(strings.TrimSuffix(object, ")"), ".a(")
		return under(patterns, object) || isMember && (under(patterns, archive+".a") || under(patterns, member))
	}
	met := func(c candidate) bool { return slices.ContainsFunc(objectsOf(c.Finding), matches) }
	return condition{met, literals(pattern)}
}

func objectsOf(f *finding.Finding) (objects []string) {
	if f.Async != nil {
		objects = append(objects, f.Async.BodyFrom, f.Async.RecordFrom)
	}
	for _, each := range f.Copies {
		objects = append(objects, each.Object, each.Image)
	}
	return objects
}

func atAnyDepth(pattern string) []string {
	return []string{path.Clean(pattern), "**/" + path.Clean(pattern)}
}

// under matches valid patterns against a file or a folder above it.
func under(patterns []string, file string) bool {
	clean := path.Clean(file)
	return file != "" && slices.ContainsFunc(patterns, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, clean) || doublestar.MatchUnvalidated(pattern+"/**", clean)
	})
}

// literals returns pieces that every match of a glob holds. What follows a class or an escape is not used.
func literals(glob string) [][]string {
	glob = path.Clean(glob)
	if at := strings.IndexAny(glob, `[{\`); at >= 0 {
		glob = glob[:at]
	}
	pieces := strings.FieldsFunc(glob, func(r rune) bool { return r == '*' || r == '?' })
	for i := range pieces {
		pieces[i] = strings.Trim(pieces[i], "/")
	}
	return [][]string{pieces}
}
