package debuginfo

import (
	"debug/dwarf"
	"sort"

	"linkonce/internal/dwarf/die"
)

// unit is one compilation unit. Its rows and scopes are read when an address first falls in it.
type unit struct {
	*die.Unit
	info   *Info
	rows   []die.Row // in order of address
	scopes []*scope  // each before those inside it
	spans  spans     // of the scopes
}

// scope is a function, or one inlined call of a function.
type scope struct {
	at     die.Ref
	ranges []die.Range
	caller *scope // nil for a function
	call   Place  // in the caller
}

func (info *Info) unitAt(addr uint64) *unit {
	if info.units == nil {
		info.units = make([]*unit, len(info.data.Units))
		info.spans = spansOf(info.data.Units, func(u *die.Unit) []die.Range { return u.Root.Code() })
	}
	at := info.spans.lastHolding(addr)
	if at < 0 {
		return nil
	}
	if info.units[at] == nil {
		u := &unit{Unit: info.data.Units[at], info: info}
		u.rows = u.Rows()
		u.readScopes()
		u.spans = spansOf(u.scopes, func(s *scope) []die.Range { return s.ranges })
		info.units[at] = u
	}
	return info.units[at]
}

// scopeAt returns the innermost scope that holds an address, or nil.
func (u *unit) scopeAt(addr uint64) *scope {
	if at := u.spans.lastHolding(addr); at >= 0 {
		return u.scopes[at]
	}
	return nil
}

func placeOf(row die.Row) Place { return Place{File: pathOf(row.Source), Line: row.Line} }

// rowsUpTo returns the rows that start at or before an address.
func (u *unit) rowsUpTo(addr uint64) []die.Row {
	return u.rows[:sort.Search(len(u.rows), func(i int) bool { return u.rows[i].Low > addr })]
}

func (u *unit) readScopes() {
	open := []*scope{nil} // at each depth, the innermost scope around the entries there
	for w := u.Root.Walk(); w.Step(true); {
		around := open[w.Depth]
		if w.Tag() == dwarf.TagSubprogram {
			around = u.addScope(&w, nil)
		} else if w.Tag() == dwarf.TagInlinedSubroutine && around != nil {
			around = u.addScope(&w, around)
		}
		open = append(open[:w.Depth+1], around)
	}
}

// addScope returns the scope around the children of an entry. A declaration, or discarded code, makes no new one.
func (u *unit) addScope(w *die.Walker, caller *scope) *scope {
	var e die.Entry
	if !w.Read(&e) {
		return caller
	}
	s := &scope{at: e.At, ranges: e.Code(), caller: caller}
	if len(s.ranges) == 0 {
		return caller
	}
	s.call = Place{File: pathOf(e.Source(die.CallFile)), Line: int(e.Uint(die.CallLine))}
	u.scopes = append(u.scopes, s)
	return s
}
