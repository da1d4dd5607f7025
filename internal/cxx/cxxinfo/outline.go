package cxxinfo

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"sort"
	"strings"

	"github.com/zeebo/xxh3"

	"linkonce/internal/dwarf/die"
	"linkonce/internal/dwarf/producer"
	"linkonce/internal/object"
)

// NameKey stands for a function's symbol in Summary.Absorbed.
func NameKey(symbol string) uint64 { return xxh3.HashString(symbol) }

// Key returns the NameKey of a definition in Summary.Absorbed.
func (d *Definition) Key() uint64 { return d.addr }

// AbsorbedAs returns the definition of a function that was inlined or folded into another, or nil.
func (s *Summary) AbsorbedAs(key uint64) *Definition {
	if i, found := slices.BinarySearchFunc(s.Absorbed, Definition{addr: key}, byAddress); found {
		return &s.Absorbed[i]
	}
	return nil
}

// ClassNamed returns the definition of the one class in optimized code that has a name of its own, or nil.
// Its Digest stands for its qualified name.
func (s *Summary) ClassNamed(name string) *Definition { return only(s.classes, NameKey(name)) }

// addClasses notes where classes are written, since an optimizer can leave no trace of their methods.
func (s *Summary) addClasses(x *index) {
	var e die.Entry
	for i := firstScope; i < len(x.scopes) && s.Compiler.Optimized; i++ {
		sc := &x.scopes[i]
		if !sc.defined || sc.inC || x.named(sc.parent).exempt() || x.named(int32(i)).exempt() ||
			strings.Contains(sc.name, "<") {
			continue
		}
		if x.data.Read(sc.at, &e) && isRecord(e.Tag) && e.Source(die.DeclFile) != nil {
			d := Definition{addr: NameKey(sc.name), Digest: sc.key, Source: e.Source(die.DeclFile),
				Line: int32(lineOf(&e))}
			s.classes = append(s.classes, d)
		}
	}
}

// addAbsorbed notes the external functions that are defined by an entry without code.
func (s *Summary) addAbsorbed(x *index, part int) {
	// Unoptimized, GCC has such entries only for constructors and destructors, whose code has its own.
	if s.Compiler.IsGCC() && len(s.Compiler.Flags) > 0 && !s.Compiler.Optimized {
		return
	}
	for e := range x.entries(x.codeless) {
		// GCC also writes one for each symbol of a constructor or destructor that is only called.
		var origin die.Entry
		if e.Has(die.LinkageName) && !e.Has(die.Inline) && x.data.Read(e.Ref(die.Origin), &origin) &&
			origin.Is(die.Declaration) {
			continue
		}
		name := x.inherited(*e, die.LinkageName)
		if external := x.holder(*e, die.External); !strings.HasPrefix(name, "_Z") || !external.Is(die.External) {
			continue
		}
		if d := x.definition(*e); d.Source != nil && d.Line > 0 {
			d.addr = NameKey(name)
			d.part, d.at = uint16(part), e.At
			s.Absorbed = append(s.Absorbed, d)
		}
	}
}

// Line is a line of source. Its Source may be nil.
type Line struct {
	Source *die.Source
	Number int
}

// Outline is what debug information says about one function and its code. It shares no memory with its file.
type Outline struct {
	Name     string
	Compiler producer.Compiler
	Unit     string // the file that was compiled
	Ranges   []die.Range
	Inlined  []Instance // each before those inside it
	Rows     []die.Row  // in order of address
}

// Instance is a call that was inlined.
type Instance struct {
	Name          string // its symbol, if that is recorded
	Within        int    // the index of the instance that makes the call, or -1
	Call, Written Line
	Ranges        []die.Range
}

// Outlines reads some of the functions in a file's Summary. One that cannot be read is empty.
func Outlines(file *object.File, wanted []*Definition) ([]Outline, error) {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	parts, err := w.Load(file)
	outlines := make([]Outline, len(wanted))
	units := map[*die.Unit][]*Outline{}
	for i, d := range wanted {
		var e die.Entry
		if err != nil || int(d.part) >= len(parts) || !parts[d.part].Read(d.at, &e) {
			continue
		}
		x := &index{data: parts[d.part]}
		o := &outlines[i]
		o.Name = x.symbolOf(e)
		if o.Ranges = e.Code(); len(o.Ranges) == 0 {
			continue
		}
		units[e.Unit] = append(units[e.Unit], o)
		o.Compiler.Optimized = e.Has(die.AllCalls)
		o.Inlined = x.instancesIn(&e)
		err = x.data.Err()
	}
	for u, functions := range units {
		completeOutlines(u, functions)
	}
	for _, part := range parts {
		err = cmp.Or(err, part.Err())
	}
	return outlines, err
}

// completeOutlines adds what the unit says of its functions.
func completeOutlines(u *die.Unit, functions []*Outline) {
	var code []die.Range
	for _, o := range functions {
		code = append(code, o.Ranges...)
	}
	compiler, path, rows := u.Compiler(), u.Path(), u.Rows(die.Joined(code)...)
	for _, o := range functions {
		hasAllCalls := o.Compiler.Optimized
		o.Compiler, o.Unit = compiler, path
		o.Compiler.Optimized = compiler.Optimized || compiler.IsClang() && hasAllCalls
		o.takeRows(rows)
	}
}

func byLow(a, b die.Row) int { return cmp.Compare(a.Low, b.Low) }

func rowsFrom(rows []die.Row, addr uint64) []die.Row {
	return rows[sort.Search(len(rows), func(i int) bool { return rows[i].High > addr }):]
}

func (o *Outline) takeRows(rows []die.Row) {
	for _, r := range o.Ranges {
		from := rowsFrom(rows, r.Low)
		o.Rows = append(o.Rows, from[:sort.Search(len(from), func(i int) bool { return from[i].Low >= r.High })]...)
	}
	slices.SortFunc(o.Rows, byLow)
}

func (x *index) symbolOf(e die.Entry) string {
	return strings.Clone(cmp.Or(x.inherited(e, die.LinkageName), x.inherited(e, die.Name)))
}

func (x *index) instancesIn(function *die.Entry) (instances []Instance) {
	open := []int{-1}
	var e die.Entry
	for w, enter := function.Walk(), false; w.Step(enter); {
		within := open[w.Depth]
		enter = w.Tag() == dwarf.TagInlinedSubroutine || w.Tag() == dwarf.TagLexDwarfBlock
		if w.Tag() == dwarf.TagInlinedSubroutine && w.Read(&e) {
			written := x.definition(e)
			instances = append(instances, Instance{
				Name: x.symbolOf(e), Within: within, Ranges: e.Code(),
				Call:    Line{e.Source(die.CallFile), int(e.Uint(die.CallLine))},
				Written: Line{written.Source, int(written.Line)},
			})
			within = len(instances) - 1
		}
		open = append(open[:w.Depth+1], within)
	}
	return instances
}

// LineAt returns the line of an instruction.
func (o *Outline) LineAt(addr uint64) Line {
	if rows := rowsFrom(o.Rows, addr); len(rows) > 0 && rows[0].Low <= addr {
		return Line{rows[0].Source, rows[0].Line}
	}
	return Line{}
}

// InstanceAt returns the index of the innermost instance that holds an instruction, or -1.
func (o *Outline) InstanceAt(addr uint64) int {
	for i := len(o.Inlined) - 1; i >= 0; i-- {
		if die.Holding(o.Inlined[i].Ranges, addr) >= 0 {
			return i
		}
	}
	return -1
}
