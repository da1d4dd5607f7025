package asynclink

import (
	"regexp"
	"slices"

	"linkonce/internal/link/match"
	"linkonce/internal/object"
	"linkonce/internal/swift/frame"
	"linkonce/internal/swift/mangling"
	"linkonce/internal/symname"
)

// PrivateBodies is what a pair's records point to, where each points to a function that is private to its object.
type PrivateBodies struct {
	Kinds []Definitions // the copies, sorted by their code
	// Differ says that two kinds are shown to do different things. Other code alone does not show that, if the
	// objects were built differently or an optimizer mixed a body with its neighbours.
	Differ bool
}

// bodyKind is the copies with one digest.
type bodyKind struct {
	builds  map[string]bool // none if its code is mixed with that of its neighbours
	callees []string        // in order, each once
}

// PrivateBodies compares the bodies. buildOf says how an object was built, in any words.
func (p *Pair) PrivateBodies(buildOf func(*object.File) string) (bodies PrivateBodies, err error) {
	if len(p.Definitions) < 2 || p.Link.Group(p.Name) != nil {
		return PrivateBodies{}, nil
	}
	var kinds []bodyKind
	var isMixed []bool
	indexOf := map[uint64]int{}
	for _, d := range p.Definitions {
		body, err := d.Body()
		if body == nil || body.Binding != object.Local {
			return PrivateBodies{}, err
		}
		digest, err := match.DigestOf(d.File, body)
		if err != nil {
			return PrivateBodies{}, err
		}
		if _, seen := indexOf[digest.Sum]; !seen {
			indexOf[digest.Sum] = len(kinds)
			kinds = append(kinds, bodyKind{map[string]bool{}, callees(digest)})
			isMixed = append(isMixed, mixed(digest))
			bodies.Kinds = append(bodies.Kinds, nil)
		}
		bodies.Kinds[indexOf[digest.Sum]] = append(bodies.Kinds[indexOf[digest.Sum]], d)
	}
	if len(kinds) < 2 {
		return bodies, nil
	}
	for i, kind := range kinds {
		for _, d := range bodies.Kinds[i] {
			if !isMixed[i] {
				kind.builds[buildOf(d.File)] = true
			}
		}
	}
	bodies.Differ = shareABuild(kinds) || callApart(kinds)
	return bodies, nil
}

// shareABuild reports whether two kinds were built in one way, so that only their source can part them.
func shareABuild(kinds []bodyKind) bool {
	seen := map[string]bool{}
	for _, kind := range kinds {
		for build := range kind.builds {
			if seen[build] {
				return true
			}
			seen[build] = true
		}
	}
	return false
}

// callApart reports whether two kinds each call something, and nothing that the other does.
func callApart(kinds []bodyKind) bool {
	var lists [][]string
	for _, kind := range kinds {
		if len(kind.callees) > 0 {
			lists = append(lists, kind.callees)
		}
	}
	slices.SortFunc(lists, slices.Compare)
	lists = slices.CompactFunc(lists, slices.Equal)
	for i, ours := range lists {
		for _, theirs := range lists[:i] {
			if !slices.ContainsFunc(ours, func(name string) bool { return slices.Contains(theirs, name) }) {
				return true
			}
		}
	}
	return false
}

// callees names the Swift symbols that a body uses, with a record standing for its function.
func callees(body match.Digest) (names []string) {
	for _, name := range body.External {
		if symname.IsSwift(name) {
			names = append(names, frame.BodyName(name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

var sharedCode = regexp.MustCompile(`^OUTLINED_FUNCTION_|Tm(\.\d+)?$`)

// mixed reports whether the body uses code that was merged or outlined, or a part of a callee that was inlined.
func mixed(body match.Digest) bool {
	return slices.ContainsFunc(body.Private, func(name string) bool {
		return sharedCode.MatchString(name) || !slices.Contains(body.Private, mangling.WholeFunction(name))
	})
}
