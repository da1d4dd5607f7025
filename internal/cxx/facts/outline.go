package facts

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"slices"
	"sort"
	"strings"

	"linkonce/internal/dwarf/die"
	"linkonce/internal/dwarf/producer"
	"linkonce/internal/object"
)

// Line is a line of source. Its Source may be nil.
type Line struct {
	Source *die.Source
	Number int
}

// Outline is what debug information says about one function and its code. It shares no memory with its file.
type Outline struct {
	Name     string
	Compiler producer.Compiler
	Compiled string // the file that was compiled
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

// readOutlines needs no index, so it does not pay for one.
func readOutlines(file *object.File, wanted []Spot, _ NestingAt) ([]*Outline, error) {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	parts, err := w.Load(file)
	defer w.Close()
	outlines := make([]*Outline, len(wanted))
	units := map[*die.Unit][]*Outline{}
	for i, spot := range wanted {
		var e die.Entry
		if int(spot.part) >= len(parts) || !parts[spot.part].Read(spot.at, &e) {
			continue
		}
		x := &index{data: parts[spot.part]}
		o := &Outline{Name: strings.Clone(x.symbolOf(e)), Ranges: e.Code()}
		if outlines[i] = o; len(o.Ranges) > 0 {
			units[e.Unit] = append(units[e.Unit], o)
			o.Compiler.Optimized = e.Has(die.AllCalls)
			o.Inlined = x.instancesIn(&e)
		}
	}
	for u, functions := range units {
		completeOutlines(u, functions)
	}
	for _, part := range parts {
		err = errors.Join(err, part.Err())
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
		o.Compiler, o.Compiled = compiler, path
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

func (x *index) instancesIn(function *die.Entry) (instances []Instance) {
	open := []int{-1}
	var e die.Entry
	for w, enter := function.Walk(), false; w.Step(enter); {
		within := open[w.Depth]
		enter = w.Tag() == dwarf.TagInlinedSubroutine || w.Tag() == dwarf.TagLexDwarfBlock
		if w.Tag() == dwarf.TagInlinedSubroutine && w.Read(&e) {
			written := x.definition(e)
			instances = append(instances, Instance{
				Name: strings.Clone(x.symbolOf(e)), Within: within, Ranges: e.Code(),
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
