package die

import "debug/dwarf"

// Walker steps through the entries inside one entry, and decodes none unless asked to.
type Walker struct {
	At    Ref
	Depth int // 0 for a child of the entry that the walk began at

	unit    *Unit
	current *abbrev
	attrs   Ref // where the current entry's attributes start; before the first step, the first child
	ended   bool
}

// Walk returns a walker that stands before the entry's first child.
func (e *Entry) Walk() Walker {
	if e.abbrev == nil || !e.abbrev.children {
		return Walker{ended: true}
	}
	return Walker{unit: e.Unit, attrs: e.Unit.pastAttrs(e.abbrev, e.attrs)}
}

// Tag returns the tag of the current entry.
func (w *Walker) Tag() dwarf.Tag { return w.current.tag }

// Has reports whether the current entry has an attribute.
func (w *Walker) Has(attr Attr) bool { return w.unit.attrsOf(w.current, w.At)>>attr&1 != 0 }

// Read decodes the current entry.
func (w *Walker) Read(e *Entry) bool { return w.unit.Read(w.At, e) }

// Next moves on past the current entry and all that it contains, and reports whether there is another.
func (w *Walker) Next() bool { return w.Step(false) }

// Step is Next, or with enter it moves to the current entry's children first.
func (w *Walker) Step(enter bool) bool {
	if w.ended {
		return false
	}
	u := w.unit
	at := w.attrs
	switch a := w.current; {
	case a == nil:
	case !a.children:
		at = u.pastAttrs(a, at)
	case enter:
		at = u.pastAttrs(a, at)
		w.Depth++
	default:
		at = u.pastTree(a, at)
	}
	for ; w.Depth >= 0 && at < u.end; w.Depth-- {
		w.At = at
		if w.current, at = u.abbrevAt(at); w.current != nil {
			w.attrs = at
			return true
		}
	}
	w.ended = true
	return false
}

func (u *Unit) pastAttrs(a *abbrev, at Ref) Ref {
	if a.varying == 0 {
		return at + Ref(a.tail)
	}
	return Ref(a.pastVarying(u.data.info[:u.end], int(at), maxFields)) + Ref(a.tail)
}

// pastTree returns the place after an entry's last descendant. GCC's sibling links save most of the steps.
func (u *Unit) pastTree(a *abbrev, at Ref) Ref {
	for depth := 0; ; a, at = u.abbrevAt(at) {
		switch {
		case a == nil:
			depth--
		case !a.children:
			at = u.pastAttrs(a, at)
		default:
			next := u.pastAttrs(a, at)
			if to := u.siblingOf(a, at, next); to > next && to <= u.end {
				next = to
			} else {
				depth++
			}
			at = next
		}
		if depth <= 0 || at >= u.end {
			return at
		}
	}
}

// siblingOf returns where an entry, whose attributes lie between two places, says that its sibling is, or 0.
func (u *Unit) siblingOf(a *abbrev, from, to Ref) Ref {
	if a.has>>sibling&1 == 0 || to > u.end {
		return 0
	}
	switch f := &a.fields[a.index[sibling]]; {
	case f.form != form{unitRef, 4}:
		return 0
	case f.after == 0:
		from += Ref(f.offset)
	case int(a.index[sibling]) == len(a.fields)-1:
		from = to - 4
	default:
		return 0
	}
	if from > u.end || u.end-from < 4 {
		return 0
	}
	return u.start + Ref(le.Uint32(u.data.info[from:]))
}
