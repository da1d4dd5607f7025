package odr

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/arch/listing"
	"linkonce/internal/cxx/cxxinfo"
	"linkonce/internal/cxx/macro"
	"linkonce/internal/symname"
)

// Certainty says what a difference between two bodies shows.
type Certainty uint8

// The certainties.
const (
	Unsettled Certainty = iota // options that were not recorded may explain it
	Checking                   // one copy makes a check that the other leaves out
	Likely                     // an optimizer or an unrecorded option could explain it, at a stretch
	Proven
)

// Difference is what tells two copies of one definition apart.
type Difference struct {
	Certainty Certainty
	Does      [2]string // what each side does, as a clause
	Names     []string  // the functions and variables that only one side uses
	At        cxxinfo.Line
	Side      int    // the one that At is from
	Overload  bool   // one call leads to two functions
	Layout    bool   // the difference is in an offset
	Class     string // the name of a class that each side defines for itself
	Switch    macro.Switch

	shared string // a cause that other functions can have too
}

// mayDiffer is the test of two copies that needs no more of their debug information.
func (p *Peers) mayDiffer(copies pair) (bool, error) {
	x, y := copies[0], copies[1]
	if x.Line != y.Line || filepath.Base(x.Source.Path) != filepath.Base(y.Source.Path) {
		return false, nil
	}
	first, second := scratchBodies.Get().(*body), scratchBodies.Get().(*body)
	defer scratchBodies.Put(first)
	defer scratchBodies.Put(second)
	a, errA := first.decode(x, nil)
	b, errB := second.decode(y, nil)
	if err := cmp.Or(errA, errB); err != nil {
		return false, err
	}
	a.Compiler, b.Compiler = p.Debug(x.File).Compiler, p.Debug(y.File).Compiler
	if isImplementations(x.Symbol.Name) {
		return a.Compiler.Like(b.Compiler) && usesAnother(a, b) && usesAnother(b, a) &&
			(usesOwn(a, b) || usesOwn(b, a)), nil
	}
	if !slices.Equal(a.names(isCleanup), b.names(isCleanup)) {
		return true, nil
	}
	if sameSteps(a, b) {
		return len(differentConstants(a, b)) > 0, nil
	}
	onlyCleanup := !a.Compiler.Optimized && a.Compiler.Like(b.Compiler) && !sameUses(a, b)
	return !onlyCleanup || len(p.textOf(x.File, x.Source).arms(int(x.Line))) > 0, nil
}

func usesAnother(a, b *body) bool {
	return slices.ContainsFunc(a.names(isIncidental), func(name string) bool { return !b.has(name) })
}

func usesOwn(a, b *body) bool {
	return slices.ContainsFunc(a.names(isIncidental), func(name string) bool { return isOwn(name) && !b.has(name) })
}

func sameSteps(a, b *body) bool {
	same := len(a.steps) == len(b.steps)
	for i := 0; same && i < len(a.steps); i++ {
		same = a.steps[i].Alike(&b.steps[i])
	}
	return same
}

// sameUses reports whether two bodies refer to as many things, in the same order and the same way.
func sameUses(a, b *body) bool {
	referring := func(each *body) (steps []*listing.Step) {
		for i := range each.steps {
			if step := &each.steps[i]; step.Target != nil {
				steps = append(steps, step)
			}
		}
		return steps
	}
	return slices.EqualFunc(referring(a), referring(b), func(x, y *listing.Step) bool {
		nameX, nameY := a.nameUsedBy(x), b.nameUsedBy(y)
		return x.Op == y.Op && x.Target.Indirect == y.Target.Indirect &&
			(nameX == nameY || isUnnamed(nameX) && isUnnamed(nameY))
	})
}

// bodyComparison is two bodies, with how alike their compilers were.
type bodyComparison struct {
	*Peers
	sides [2]*body
	only  [2][]use

	like        bool // one compiler, and both optimized or neither
	sameOptions bool // and all else that makes code is recorded as the same
	unrecorded  bool // or else it is not recorded
	sameLevel   bool // the level of optimization is the same, or not recorded
	unoptimized bool // neither is optimized
}

func (p *Peers) differenceOf(copies pair, outlines map[*cxxinfo.Definition]*cxxinfo.Outline) (*Difference, error) {
	c := &bodyComparison{Peers: p}
	for side, w := range copies {
		outline := outlines[w.Definition]
		if outline == nil || len(outline.Ranges) == 0 {
			return nil, nil
		}
		var err error
		if c.sides[side], err = decode(w, outline); err != nil {
			return nil, err
		}
	}
	a, b := c.sides[0], c.sides[1]
	c.only = [2][]use{a.lacking(b), b.lacking(a)}
	c.like = a.Compiler.Like(b.Compiler)
	c.sameOptions = a.Compiler.SameOptions(b.Compiler)
	c.unrecorded = c.like && (len(a.Compiler.Flags) == 0 || len(b.Compiler.Flags) == 0)
	c.unoptimized = !a.Compiler.Optimized && !b.Compiler.Optimized
	c.sameLevel = c.like && (c.unoptimized || c.unrecorded || a.Compiler.Level == b.Compiler.Level)
	searches := []func() *Difference{c.overload, c.twinFunction, c.assertion, c.callee, c.arm, c.constant, c.code}
	if isImplementations(a.Symbol.Name) {
		searches = searches[:2] // the library varies its own functions compatibly
	}
	for _, search := range searches {
		if d := search(); d != nil {
			return d, nil
		}
	}
	return nil, nil
}

// surely is Proven where nothing but the source can have made a difference.
func (c *bodyComparison) surely(explained bool) Certainty {
	if c.like && c.unoptimized && (c.sameOptions || explained) {
		return Proven
	}
	return Likely
}

func (u use) String() string {
	if u.isCall {
		return "calls " + symname.Readable(u.name)
	}
	return "uses " + symname.Readable(u.name)
}

// overload finds a call that leads each side to another function of one name.
func (c *bodyComparison) overload() *Difference {
	for _, x := range c.only[0] {
		for _, y := range c.only[1] {
			if x.by != y.by || x.at.Number != y.at.Number || x.at.Number == 0 || !c.areRivals(x, y) {
				continue
			}
			cause, excused := c.causeAt(0, x.at)
			if excused {
				continue
			}
			names := []string{x.name, y.name}
			return &Difference{
				Certainty: c.surely(c.sides[0].isOrdinary(x) || c.sides[1].isOrdinary(y)),
				Does:      [2]string{x.String(), y.String()}, Names: names, At: x.at,
				Overload: cause.Name == "" || !strings.HasPrefix(cause.Through, "#"), Switch: cause,
				shared: "calls " + strings.Join(slices.Sorted(slices.Values(names)), " or "),
			}
		}
	}
	return nil
}

// areRivals reports whether two calls are of different functions of one name, and neither side has merely lost one.
func (c *bodyComparison) areRivals(x, y use) bool {
	a, b := c.sides[0], c.sides[1]
	lacksSurely := func(has, lacks *body, u use) bool {
		return !lacks.Compiler.Optimized || has.isOrdinary(u) && !c.couldInline(lacks.File, u.name)
	}
	switch {
	case !x.isCall || !y.isCall || !isOwn(x.name) && !isOwn(y.name),
		!strings.HasPrefix(x.name, "_Z") || !strings.HasPrefix(y.name, "_Z"):
		return false
	// Headers give each compiler other inline functions, to work around its faults.
	case a.Compiler.Name != b.Compiler.Name && !a.isOrdinary(x) && !b.isOrdinary(y):
		return false
	case !lacksSurely(a, b, x) && !lacksSurely(b, a, y) &&
		(!c.like || c.couldInline(b.File, x.name) || c.couldInline(a.File, y.name)):
		return false
	case lastName(x.name) != lastName(y.name) || sameEntity(x.name, y.name) || b.hides(x.name, a) || a.hides(y.name, b):
		return false
	case a.Compiler.SameLanguage(b.Compiler):
		return true
	case isCopying(x.name) || isCopying(y.name),
		comparisonOperator.MatchString(lastName(x.name)) && (!isOwn(x.name) || !isOwn(y.name)):
		return false
	case c.isForSomeLanguages(a, x) || c.isForSomeLanguages(b, y):
		return false
	// One function, or one template, can take other types of the library's under another version.
	case qualifiedName(x.name) == qualifiedName(y.name) && isTemplateItself(x.name) == isTemplateItself(y.name):
		return !strings.Contains(x.name+y.name, "St") && (c.like || !isTemplate(x.name))
	}
	return true
}

// isTemplateItself reports whether a function has template arguments of its own, apart from its class's.
func isTemplateItself(name string) bool {
	bare := withoutSignature(name)
	return strings.HasSuffix(bare, ">") && !strings.HasSuffix(bare, lastName(name))
}

// assertion finds assert on one side, and nowhere in the other side's file.
func (c *bodyComparison) assertion() *Difference {
	for side, only := range c.only {
		for _, u := range only {
			other := c.sides[1-side]
			if isAssertion(u.name) && !c.importsOf(other.File)[u.name] && !isImplementations(u.by) &&
				(!other.Compiler.Optimized || c.like) {
				d := &Difference{Certainty: Checking, At: u.at, Side: side, shared: "assert"}
				d.Does[side], d.Does[1-side] = "has its assertions", "has none"
				return d
			}
		}
	}
	return nil
}

// arm finds a conditional in the source of which the two sides have different parts.
func (c *bodyComparison) arm() *Difference {
	a, b := c.sides[0], c.sides[1]
	functions := []cxxinfo.Line{{Source: a.Source, Number: int(a.Line)}}
	for _, instance := range a.Inlined {
		if isOwn(instance.Name) && b.inlines(instance.Name) && !slices.Contains(functions, instance.Written) {
			functions = append(functions, instance.Written)
		}
	}
	for _, function := range functions {
		arms := c.textOf(a.File, function.Source).arms(function.Number)
		for _, arm := range arms {
			for side := range c.sides {
				if d := c.onlyIn(side, function, arm, arms); d != nil {
					return d
				}
			}
		}
	}
	return nil
}

// onlyIn returns a difference if one side has code from an arm, and the other side surely left that out.
func (c *bodyComparison) onlyIn(side int, function cxxinfo.Line, arm macro.Arm, arms []macro.Arm) *Difference {
	has, lacks := c.sides[side], c.sides[1-side]
	at := has.firstLineIn(function, arm)
	if at.Number == 0 || lacks.firstLineIn(function, arm).Number != 0 {
		return nil
	}
	d := &Difference{At: at, Side: side, Certainty: c.surely(true)}
	d.Does[side], d.Does[1-side] = fmt.Sprint("has the code of line ", at.Number), "does not"
	var otherArm bool
	for _, other := range arms {
		if line := lacks.firstLineIn(function, other).Number; other.Opens == arm.Opens && line != 0 {
			d.Does[1-side] = fmt.Sprint("has that of line ", line, " instead")
			otherArm = true
		}
	}
	leftOut := c.sameLevel && len(has.steps) > len(lacks.steps) &&
		(c.unoptimized || c.inlinedAlike() && !c.knowsMore(side))
	cause, excused := c.causeAt(side, at)
	if d.Switch = cause; excused || cause.Name == "" || !otherArm && !leftOut || sameSteps(has, lacks) {
		return nil
	}
	text := strings.Join(c.textOf(has.File, at.Source).Between(arm.First, arm.Last), " ")
	c.soften(d, checking.MatchString(text))
	return d
}

// firstLineIn returns the first line of an arm of a function that the body has code for.
func (b *body) firstLineIn(function cxxinfo.Line, arm macro.Arm) (first cxxinfo.Line) {
	consider := func(line cxxinfo.Line) {
		if line.Source != nil && arm.Holds(line.Number) && (first.Number == 0 || line.Number < first.Number) &&
			filepath.Base(line.Source.Path) == filepath.Base(function.Source.Path) {
			first = line
		}
	}
	for _, row := range b.Rows {
		consider(cxxinfo.Line{Source: row.Source, Number: row.Line})
	}
	for _, instance := range b.Inlined {
		consider(instance.Call)
	}
	return first
}
