package odr

import (
	"linkonce/internal/arch/target"
	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/work"
)

// TableConflict is a virtual table whose copies differ in length or in a slot.
type TableConflict struct {
	DataConflict
	Class string
	Slots Columns // of the first two variants
}

// Tables finds the virtual tables whose copies differ.
func Tables(s *meet.Scope) Result[*TableConflict] {
	return search(s.Pool, s.Tables, func(group *link.Group, n *Notes) *TableConflict {
		variants, data := dataVariants(s, n, group)
		found := surest(n, group.Name, variants, func(i, j int) compare.DataVerdict {
			d := compare.Tables(data[i], data[j])
			if d.IsDifferent() && cxxname.Parse(group.Name).Signature().Unnamed {
				d.Verdict = compare.Excused(excuse.Closure)
			}
			return d
		})
		if found.sets == nil {
			return nil
		}
		a, b, at := data[found.sets[0][0]], data[found.sets[1][0]], found.verdict.Offset
		columns := Columns{slotRows(a.Slots()), slotRows(b.Slots()), int(at)}
		if !a.Guessed {
			left, right := wordRows(a), wordRows(b)
			columns = Columns{left, right, min(int(at/target.Of(a.File).PointerSize), len(left), len(right))}
		}
		return &TableConflict{*settleData(s, n, group, found, variants, data), cxxname.Parse(group.Name).Qualified(),
			columns}
	})
}

// wordRows lists the entries of a table, but for empty ones at its end that may be padding.
func wordRows(table *facts.Data) (rows []string) {
	word := target.Of(table.File).PointerSize
	for at := uint64(0); at < table.Size.Min && at+word <= uint64(len(table.Bytes)); at += word {
		rows = append(rows, numbered(at, table.ValueAt(at, word)))
	}
	return rows
}

func slotRows(slots []*facts.Referent) (rows []string) {
	for i, slot := range slots {
		rows = append(rows, numbered(i, slot.String()))
	}
	return rows
}

// InheritedConflict is a virtual table that does not go on from that of its base, which another unit defines.
type InheritedConflict struct {
	Derived, Base facts.Copy
	Class         string  // the base
	Slots         Columns // the base's, and the derived class's
}

// Inherited compares the tables of derived classes with those of their bases in other units. The first functions of
// a table are the base's, in order, so this shows a client's view of a library's class without debug information.
func Inherited(s *meet.Scope) (all Result[*InheritedConflict]) {
	var bases work.Memo[facts.Copy, []*facts.Referent]
	units := filtered(s.Units, func(u *facts.Unit) bool {
		return len(s.Units)+len(s.Others) > 1 && u.Symbols().Bases != nil
	})
	found := searchAll(s.Pool, &all.Notes, units, func(u *facts.Unit, n *Notes) (found []*InheritedConflict) {
		derivations, err := u.Derivations()
		n.failed(err)
		for _, d := range derivations {
			base := facts.Copy{Unit: s.Definer(u, d.Base)}
			if base.Unit == nil || base.Unit == u {
				continue
			}
			if base.Symbol = base.Symbols().Tables[cxxname.As(cxxname.Table, d.Base)]; base.Symbol == nil {
				continue
			}
			slots := bases.Get(base, func() []*facts.Referent {
				table, _ := base.Data() // the comparison of its copies reports damage
				return table.Slots()
			})
			if at := compare.Misplaced(slots, d.Slots, base.Symbol.Size != 0); at >= 0 {
				columns := Columns{slotRows(slots), slotRows(d.Slots), at}
				found = append(found, &InheritedConflict{d.Table, base, cxxname.Parse(d.Base).Qualified(), columns})
			}
		}
		return found
	})
	all.Found = mapped(groupBy(found, func(c *InheritedConflict) facts.Copy { return c.Base }), first)
	return all
}
