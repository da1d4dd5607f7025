package compare

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"linkonce/internal/cxx/ctext"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxxname"
	"linkonce/internal/dwarf/die"
	"linkonce/internal/symname"
)

// SamePlace reports whether two definitions are plainly one.
func SamePlace(a, b *facts.Definition) bool {
	if a.Source.MD5 != "" && b.Source.MD5 != "" {
		return a.Line == b.Line && a.Source.MD5 == b.Source.MD5
	}
	return a.Line == b.Line && a.Source.Path == b.Source.Path
}

// haveOneBase reports whether two files have one name, in whatever folders.
func haveOneBase(a, b *die.Source) bool {
	return a != nil && b != nil && filepath.Base(a.Path) == filepath.Base(b.Path)
}

// BothSystem reports whether two definitions are both in the system's headers.
func BothSystem(a, b *facts.Definition) bool { return isSystem(a.Source) && isSystem(b.Source) }

// Place is where a function is written. Its text is read once, however many others it is compared with.
type Place struct {
	*facts.Definition
	name     *cxxname.Name
	isSystem bool
	read     func() (digest, body string)
}

// PlaceOf returns the place of a definition of a name.
func PlaceOf(name string, d *facts.Definition, texts *ctext.Reader) Place {
	parsed := cxxname.Parse(name)
	return Place{d, parsed, isSystem(d.Source), sync.OnceValues(func() (string, string) {
		text := texts.Text(d.File, d.Source)
		return cmp.Or(d.Source.MD5, text.MD5), text.Body(int(d.Line), parsed.Last())
	})}
}

// Places is Place.Against for two definitions that are compared with no other.
func Places(name string, a, b *facts.Definition, texts *ctext.Reader) Verdict {
	if SamePlace(a, b) {
		return Verdict{}
	}
	return PlaceOf(name, a, texts).Against(PlaceOf(name, b, texts))
}

// Against compares where two definitions of a name are written. Different text is Proven, and the same text in two
// places is Possible. Where the text is gone, two lines are Likely, and two versions of one header are Unknown.
func (a Place) Against(b Place) Verdict {
	switch {
	case SamePlace(a.Definition, b.Definition):
		return Verdict{}
	case a.isSystem && b.isSystem, a.name.Origin == cxxname.Standard && haveOneBase(a.Source, b.Source):
		return Excused(excuse.SystemHeader)
	}
	digestA, ours := a.read()
	digestB, theirs := b.read()
	atHand := ours != "" && theirs != ""
	switch oneLine := OnOneLine(a.Definition, b.Definition); {
	case a.Line == b.Line && digestA != "" && digestA == digestB, oneLine && atHand && ours == theirs,
		oneLine && !atHand && (digestA == "" || digestB == ""):
		return Excused(excuse.OneHeader)
	case atHand && ours == theirs:
		return Differs(Proven, "").Lowered(Possible, excuse.Pasted)
	case atHand:
		return Differs(Proven, "")
	case oneLine:
		return Unsettled("functions from two versions of a header; scan where the sources are")
	}
	return Differs(Likely, "")
}

// IsGenerated reports whether a function is a thunk, is part of a lambda or a local class, or is a library's own.
func IsGenerated(symbol string) bool {
	name := cxxname.Parse(symbol)
	return name.Kind > cxxname.Entity || name.Local || name.IsHidden() || name.InClosure
}

// twinFunction finds a function that each side has inlined from another place.
func (c *bodyComparison) twinFunction() (best BodyVerdict) {
	a, b := c.sides[0], c.sides[1]
	for _, instance := range a.Inlined {
		name := instance.Name
		d := c.twins(name, a.Debug().Inlined(name), b.Debug().Inlined(name))
		if d.IsDifferent() && b.Inlines(name) && !IsGenerated(name) && !best.IsDifferent() {
			d.Names, d.Class = []string{name}, cxxname.Parse(name).Qualified()
			best = d
		}
	}
	return best
}

// twinClass finds a class in a function's name that each side has defined for itself.
func (c *bodyComparison) twinClass() BodyVerdict {
	a, b := c.sides[0], c.sides[1]
	if !a.Compiler.Optimized || !b.Compiler.Optimized {
		return BodyVerdict{}
	}
	name := cxxname.Parse(a.Symbol.Name).Signature()
	for _, mention := range name.Mentions {
		ours, key := a.Debug().Class(mention.Identifier)
		theirs, otherKey := b.Debug().Class(mention.Identifier)
		if d := c.twins(mention.Identifier, ours, theirs); d.IsDifferent() && key == otherKey && !name.InFunction {
			d.Class = strings.Clone(mention.Identifier)
			return d
		}
	}
	return BodyVerdict{}
}

// twins returns a difference if the two sides have written different things under a name.
func (c *bodyComparison) twins(name string, a, b *facts.Definition) (d BodyVerdict) {
	if a == nil || b == nil || Places(name, a, b, c.Texts).Certainty < Likely {
		return d
	}
	d = BodyVerdict{Verdict: Differs(Likely, ""), Cause: "twins " + name}
	for side, twin := range []*facts.Definition{a, b} {
		path := twin.Source.Path
		if !OnOneLine(a, b) {
			path = filepath.Base(path)
		}
		d.Does[side] = fmt.Sprintf("is built on the %s of %s:%d", symname.Readable(name), path, twin.Line)
	}
	return d
}
