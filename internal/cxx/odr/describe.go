package odr

import (
	"fmt"
	"strings"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/facts"
)

// Columns sets the first two layouts side by side.
func (c *TypeConflict) Columns() Columns {
	left, atLeft := c.rows(c.Variants[0].Layout, c.Left)
	if shows := c.Variants[1].Shows; shows != nil {
		first := min(atLeft, len(left)-1)
		return Columns{left, append(make([]string, first), shows...), first}
	}
	right, atRight := c.rows(c.Variants[1].Layout, c.Right)
	first := min(atLeft, atRight)
	if c.Left == nil && c.Right == nil {
		first = len(left) - 1
	}
	return Columns{left, right, first}
}

// rows lists a layout, and returns the row of a member, or else the number of rows.
func (c *TypeConflict) rows(l *facts.Layout, marked *facts.Member) (rows []string, at int) {
	at = -1
	var add func(members []facts.Member, base uint64, indent string)
	add = func(members []facts.Member, base uint64, indent string) {
		for i := range members {
			m := &members[i]
			if (m.Role == facts.Virtual) != (c.Fault == compare.InVirtuals) ||
				m.Role == facts.Enumerator && c.Fault == compare.InSize {
				continue
			}
			if m == marked {
				at = len(rows)
			}
			rows = append(rows, row(m, base, indent))
			if m.Type != nil && m == marked && indent == "" {
				add(m.Type.Members, m.Offset, "  ")
			}
		}
	}
	add(l.Members, 0, "")
	if at < 0 {
		at = len(rows)
	}
	if c.Fault != compare.InVirtuals {
		rows = append(rows, c.lastRow(l))
	}
	return rows, at
}

func (c *TypeConflict) lastRow(l *facts.Layout) string {
	switch {
	case c.Fault == compare.InPassing && l.Passing == facts.ByValue:
		return "passed by value"
	case c.Fault == compare.InPassing:
		return "passed by reference"
	case c.Fault != compare.InAlignment:
		return fmt.Sprint("size ", l.Size)
	case l.Alignment == 0:
		return "natural alignment"
	}
	return fmt.Sprint("aligned to ", l.Alignment)
}

func row(m *facts.Member, base uint64, indent string) string {
	offset := base + m.Offset
	switch {
	case m.Role == facts.Enumerator:
		return numbered(m.Offset, m.Name)
	case m.Role == facts.Virtual:
		return numbered(m.Offset, "virtual "+m.Name)
	case m.Role == facts.TablePointer:
		return numbered(offset/8, "virtual table pointer")
	case m.Role == facts.VirtualBase:
		return numbered("", "virtual base "+m.Type.Text)
	case m.Role == facts.Base:
		return numbered(offset/8, "base "+m.Type.Text)
	case m.Bits != 0:
		field := fmt.Sprintf("%s%s %s:%d", indent, m.Type.Text, m.Name, m.Bits)
		return numbered(fmt.Sprintf("%d.%d", offset/8, offset%8), field)
	}
	return numbered(offset/8, indent+strings.TrimSpace(m.Type.Text+" "+m.Name))
}
