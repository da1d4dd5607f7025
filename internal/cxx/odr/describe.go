package odr

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/ctext"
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

// libraryModes are the macros that move the standard library's types to another namespace.
var libraryModes = []struct{ namespace, macro string }{
	{"std::__debug::", "_GLIBCXX_DEBUG is defined"}, {"__gnu_debug::", "_GLIBCXX_DEBUG is defined"},
	{"std::__1::", "libc++ is used"}, {"std::__cxx11::", "_GLIBCXX_USE_CXX11_ABI is 1"},
}

// Cause names what most likely makes a type differ, or returns "".
func (c *TypeConflict) Cause(texts *ctext.Reader) string {
	a, b := c.Variants[0], c.Variants[1]
	if c.cause != "" {
		return c.cause
	}
	if a.Source != nil && b.Source != nil {
		if x, y := filepath.Base(a.Source.Path), filepath.Base(b.Source.Path); x != y {
			return x + " and " + y + " each define a type of this name"
		}
	}
	if c.Left != nil && c.Right != nil && c.Left.Type != nil && c.Right.Type != nil {
		for _, mode := range libraryModes {
			left := strings.HasPrefix(c.Left.Type.Text, mode.namespace)
			if left != strings.HasPrefix(c.Right.Type.Text, mode.namespace) {
				if left {
					b = a
				}
				return mode.macro + " only for " + b.Units[0].Name
			}
		}
	}
	built := BuildDifference(a.Units[0], b.Units[0])
	if v := c.packedVariant(); v != nil {
		if slices.ContainsFunc(v.Compiler.Flags,
			func(flag string) bool { return strings.HasPrefix(flag, "-fpack-struct") }) {
			return built
		}
		return joinCauses("a #pragma pack, perhaps left over from an earlier header, packs it only for "+
			v.Units[0].Name, built)
	}
	return joinCauses(cmp.Or(a.guardOf(texts, c.Left), b.guardOf(texts, c.Right)), built)
}

func joinCauses(causes ...string) string {
	return strings.Join(filtered(causes, func(cause string) bool { return cause != "" }), "; ")
}

const maxSettings = 4

func (v *TypeVariant) guardOf(texts *ctext.Reader, m *facts.Member) string {
	if m == nil {
		return ""
	}
	if condition := texts.Text(v.ref.File, v.Source).Condition(v.Line, m.Line); condition != "" {
		return fmt.Sprintf("%s depends on `%s`", m.Name, condition)
	}
	return ""
}

// BuildDifference lists the recorded macros and flags that only one of two units was built with, or returns "".
func BuildDifference(a, b *facts.Unit) string { return joinCauses(onlyFor(a, b), onlyFor(b, a)) }

func onlyFor(u, other *facts.Unit) string {
	ours, theirs := u.Settings(), other.Settings()
	// Macros that are recorded for only one of them say nothing about the other.
	only := filtered(ours.Flags, func(flag string) bool {
		return !slices.Contains(theirs.Flags, flag) && (ours.Macros && theirs.Macros || !strings.HasPrefix(flag, "-D"))
	})
	if len(only) == 0 {
		return ""
	}
	if len(only) > maxSettings {
		only = append(only[:maxSettings], "...")
	}
	return fmt.Sprintf("only %s was built with %s", u.Name, strings.Join(only, " "))
}
