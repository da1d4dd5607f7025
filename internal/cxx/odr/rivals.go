package odr

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"linkonce/internal/arch/target"
	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// Contrast says how two ordinary definitions of one name differ, of which a linker or a loader passed over one.
// It is Proven that they come from different source, and Possible where the bytes differ and nothing explains that.
type Contrast struct {
	compare.Verdict
	InKind       bool   // one is a function, and the other a variable
	InSize       bool   // they are variables of different sizes
	Ours, Theirs string // what each is, in the respect in which they differ; empty for their code
}

// Rank orders contrasts by how plainly they show two different things.
func (c Contrast) Rank() int {
	switch {
	case c.InKind:
		return c.Weight() + 2
	case c.InSize:
		return c.Weight() + 1
	}
	return c.Weight()
}

// Rivals compares the definition that is used with one that was passed over.
func Rivals(s *meet.Scope, kept, lost facts.Copy) (Contrast, error) {
	proven := compare.Differs(compare.Proven, "")
	if kind := map[bool]string{true: "a function", false: "a variable"}; kept.IsCode() != lost.IsCode() {
		return Contrast{Verdict: proven, InKind: true, Ours: kind[kept.IsCode()], Theirs: kind[lost.IsCode()]}, nil
	}
	alike := kept.File.Linked() == lost.File.Linked() // a library's code is seldom built as an archive's is
	c := Contrast{Verdict: compare.Unsettled("definitions in a library and in an archive, without their sources")}
	var n Notes
	if !kept.IsCode() {
		a, errA := kept.Data()
		b, errB := lost.Data()
		switch d := compare.Data(a, b); {
		case n.failed(errA, errB):
		case d.InSize:
			return Contrast{Verdict: proven, InSize: true, Ours: "a variable of " + a.Size.String(),
				Theirs: "one of " + b.Size.String()}, nil
		case alike:
			return Contrast{Verdict: d.Verdict, Ours: "a variable",
				Theirs: fmt.Sprintf("one with another value at offset %d", d.Offset)}, nil
		}
	} else if alike {
		d := rivalBodies(&n, kept, lost)
		if c.Verdict = d.Verdict; d.Outcome == compare.Same && d.Excuse == nil {
			return c, cmp.Or(n.Errs...)
		}
		if d.Does[0] != "" {
			c.Ours, c.Theirs = "a function", "one with other constants or offsets"
		} else if d.Certainty == compare.Likely &&
			(inOtherFiles(s, kept, lost) || kept.Debug().Compiler.SameOptions(lost.Debug().Compiler)) {
			c.Verdict = proven
		}
	}
	if WrittenApart(s, kept, lost) {
		c = Contrast{Verdict: proven}
	}
	return c, cmp.Or(n.Errs...)
}

// inOtherFiles reports whether two functions are in source files with different contents.
func inOtherFiles(s *meet.Scope, a, b facts.Copy) bool {
	digestOf := func(c facts.Copy) string {
		if d := c.Written(); d != nil {
			return cmp.Or(d.Source.MD5, s.Texts.Text(c.File, d.Source).MD5)
		}
		return ""
	}
	return digestOf(a) != "" && digestOf(b) != "" && digestOf(a) != digestOf(b)
}

// WrittenApart reports whether two ordinary definitions of a name are shown to come from different source.
// One source can be built in two folders, and one function can be pasted into two files.
func WrittenApart(s *meet.Scope, a, b facts.Copy) bool {
	ours, theirs := a.Place(), b.Place()
	if ours == nil || theirs == nil || ours.Source.Path == "" || theirs.Source.Path == "" {
		return false
	}
	renamed := filepath.Base(ours.Source.Path) != filepath.Base(theirs.Source.Path)
	if !a.IsCode() {
		return renamed
	}
	// In two versions of a file, a function may only have moved.
	resized := a.File.Extent(a.Symbol) != b.File.Extent(b.Symbol)
	switch v := compare.Places(a.Symbol.Name, ours, theirs, s.Texts); {
	case v.Certainty == compare.Proven:
		return *ours.Source != *theirs.Source || resized
	case v.Certainty == compare.Likely, v.Outcome == compare.Unknown:
		return renamed || resized
	}
	return false
}

// SignatureDifference says how two units' definitions of a name differ in size or in the way of passing, or "".
func SignatureDifference(s *meet.Scope, name string, a, b *facts.Unit) string {
	both := []*external{{External: a.Defined(name), unit: a}, {External: b.Defined(name), unit: b}}
	if both[0].External == nil || both[1].External == nil {
		return ""
	}
	if both[0].Type == both[1].Type {
		return ""
	}
	decodeSignatures(s, new(Notes), both) // the first pass has reported any damage
	x, y, on := both[0].signature, both[1].signature, target.Of(a.File)
	if x == nil || y == nil || compare.Worst(compare.Signatures(x, y, on),
		compare.Signatures(y, x, on)).Certainty != compare.Proven {
		return ""
	}
	return x.String() + " in " + a.Name + ", and " + y.String() + " in " + b.Name
}

// PassedConflicts returns, for each name that the first of two units defines, a type in its signature that they
// lay out differently. The first variant is that of the first unit.
func PassedConflicts(scope *meet.Scope, a, b *facts.Unit) map[string]*TypeConflict {
	known := passed.Get(a.File, func() *work.Memo[*facts.Unit, map[string]*TypeConflict] {
		return new(work.Memo[*facts.Unit, map[string]*TypeConflict])
	})
	return known.Get(b, func() map[string]*TypeConflict { return newTypeSearch(scope.Only(a, b)).passedBy(a) })
}

var passed object.Memo[*work.Memo[*facts.Unit, map[string]*TypeConflict]]

func (s *typeSearch) passedBy(a *facts.Unit) map[string]*TypeConflict {
	s.compare(func(u *facts.Unit) []facts.TypeRef { return u.Debug().Types })
	if len(s.pairs) == 0 {
		return nil
	}
	found := map[string]*TypeConflict{}
	for name, uses := range a.Usage(facts.DisputedTypes(maps.Keys(s.pairs))).Symbols {
		for key, route := range uses {
			c := s.pairs[key][0]
			if route&facts.Passed != 0 && (found[name] == nil || c.Variants[0].Text < found[name].Variants[0].Text) {
				found[name] = c
			}
		}
	}
	return found
}

// IsIn reports whether a unit lays a type out as the variant does.
func (v *TypeVariant) IsIn(u *facts.Unit) bool {
	return slices.ContainsFunc(u.Debug().Types, func(t facts.TypeRef) bool {
		return t.Key == v.ref.Key && t.Layout == v.ref.Layout
	})
}
