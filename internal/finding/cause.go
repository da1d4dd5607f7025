package finding

import (
	"cmp"
	"slices"
)

// Cause is what a rule knows of the change that would mend a finding. Findings with one Kind and Key have one root
// cause. A finding of a weaker kind also joins a stronger one in its binary, if it uses a type that is at fault there.
type Cause struct {
	Kind CauseKind
	Key  string // tells it from others of its kind, and holds nothing that a relink changes
	// Summary and Fix lead an entry of several findings. Without them, the worst finding speaks for all.
	Summary, Fix string
	AtFault      []string // the identifiers of the types that differ
	Uses         []string // the identifiers in the name of the finding's symbol, and in its type
}

// CauseKind says what a root cause is. The later kinds say more.
type CauseKind uint8

// The kinds.
const (
	UnknownCause CauseKind = iota
	Interface              // two files disagree about what passes between them, and nothing shows why
	Header                 // one source file was compiled to different things, and nothing shows why
	Namesake               // two source files each define the name
	Embedded               // one static library or module is in several images
	Versions               // a header or a library is there in two versions
	Setting                // a macro, a flag or a default argument
)

// rootCause is the findings that one change would mend.
type rootCause struct {
	Cause
	id string
}

// clue is something in a binary through which a finding can join a root cause.
type clue struct {
	binary                       string
	typ, file, namespace, holder string // it has one of these
}

// dispute is the objects or images that hold the copies of a finding, each with how many it has.
type dispute struct {
	copies map[string]int
	root   *rootCause
}

type grouping struct {
	byFingerprint, byKey map[string]*rootCause
	byClue               map[clue]*rootCause
	byHolder             map[clue][]dispute
}

// SetRootCauses gives each finding the id and the Cause of its root cause.
func SetRootCauses(findings []Finding) {
	ordered := make([]int, len(findings))
	for i := range findings {
		ordered[i] = i
	}
	slices.SortFunc(ordered, func(i, j int) int {
		a, b := &findings[i], &findings[j]
		return cmp.Or(cmp.Compare(b.Cause.Kind, a.Cause.Kind), cmp.Compare(len(b.Cause.AtFault), len(a.Cause.AtFault)),
			cmp.Compare(a.Cause.Key, b.Cause.Key), cmp.Compare(a.Fingerprint, b.Fingerprint), i-j)
	})
	g := grouping{make(map[string]*rootCause, len(findings)), make(map[string]*rootCause, len(findings)),
		map[clue]*rootCause{}, map[clue][]dispute{}}
	for _, i := range ordered {
		f := &findings[i]
		root := g.rootOf(f)
		g.note(f, root)
		f.RootCause, f.Cause.Summary, f.Cause.Fix = root.id, root.Summary, root.Fix
	}
}

func (g grouping) rootOf(f *Finding) *rootCause {
	key := cmp.Or(f.Cause.Key, f.Fingerprint)
	root := cmp.Or(g.byFingerprint[f.Fingerprint], g.byKey[key])
	// What a weak cause has in common with another says less than a type that both use.
	if joined := g.join(f); g.byFingerprint[f.Fingerprint] == nil && joined != nil &&
		(root == nil || joined.Kind > root.Kind) {
		root = joined
	} else if root == nil {
		root = &rootCause{f.Cause, Fingerprint("root cause", key)}
	}
	if g.byKey[key] == nil && (root.Kind == f.Cause.Kind || root.Kind == Versions) {
		g.byKey[key] = root
	}
	g.byFingerprint[f.Fingerprint] = root
	return root
}

// join returns the root cause of which a finding is a consequence, or nil.
func (g grouping) join(f *Finding) *rootCause {
	kind := f.Cause.Kind
	if kind == Setting {
		return nil
	}
	clues := make([]clue, 0, 4)
	types := f.Cause.AtFault
	if len(types) == 0 { // a type that differs by itself is no consequence of those in its methods' names
		types = f.Cause.Uses
	}
	for _, name := range types {
		clues = append(clues, clue{typ: name})
	}
	if f.Location != nil {
		clues = append(clues, clue{file: f.Location.File})
	}
	if len(f.Cause.Uses) > 1 && kind != Versions && kind != Namesake {
		clues = append(clues, clue{namespace: f.Cause.Uses[0]})
	}
	for _, each := range clues {
		each.binary = f.Binary
		if root := g.byClue[each]; root != nil && (kind < Embedded || root.Kind == Versions) {
			return root
		}
	}
	if kind == Interface && len(f.Copies) > 1 {
		root := g.between(f.Binary, holderOf(f.Copies[0]), holderOf(f.Copies[1]))
		if root != nil && (f.Type == "" || root.Kind == Versions) {
			return root
		}
	}
	return nil
}

// between returns the first root cause about which two objects or images disagree, or nil.
func (g grouping) between(binary, a, b string) *rootCause {
	for _, d := range g.byHolder[clue{binary: binary, holder: a}] {
		if d.copies[b] > 1 || d.copies[b] == 1 && a != b {
			return d.root
		}
	}
	return nil
}

// note records the clues that lead from other findings to the root cause of this one.
func (g grouping) note(f *Finding, root *rootCause) {
	add := func(c clue) {
		if c.binary = f.Binary; g.byClue[c] == nil {
			g.byClue[c] = root
		}
	}
	for _, name := range f.Cause.AtFault {
		add(clue{typ: name})
	}
	if len(f.Cause.AtFault) > 0 || f.Cause.Kind == Versions {
		d := dispute{map[string]int{}, root}
		for _, each := range f.Copies {
			at := clue{binary: f.Binary, holder: holderOf(each)}
			if d.copies[at.holder]++; d.copies[at.holder] == 1 {
				g.byHolder[at] = append(g.byHolder[at], d)
			}
		}
	}
	if f.Cause.Kind != Versions {
		return
	}
	if len(f.Cause.Uses) > 1 {
		add(clue{namespace: f.Cause.Uses[0]})
	}
	for _, each := range f.Copies {
		if each.Location != nil {
			add(clue{file: each.Location.File})
		}
	}
}

func holderOf(c ReportedCopy) string { return cmp.Or(c.Image, c.Object) }
