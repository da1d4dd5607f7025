package explain

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/dwarf/debuginfo"
	"linkonce/internal/link"
	"linkonce/internal/link/match"
	"linkonce/internal/object"
	"linkonce/internal/swift/asynclink"
	"linkonce/internal/swift/frame"
	"linkonce/internal/swift/sites"
)

// A row of the picture is one word, with a mark for each byte.
const (
	rowSize   = 8
	untouched = "........"
)

// context draws what a function does with its context, and where the allocation ends.
func (e *explainer) context(l *link.Link, h *asynclink.Traced) {
	usage := h.Code.Image.NewAnalyzer().Trace(h.Declaration)
	e.line("")
	e.line("  Context: callers allocate %d bytes, and the body uses %d (entry %#x, resume parts: %d)",
		h.ContextSize, usage.Furthest.End(), h.Entry, len(usage.Parts))
	if usage.Partial != "" {
		e.line("  It is only partly analysed, so it may use more: %s.", usage.Partial)
	}
	e.line("    offset          bytes     W written, r only read, . not touched")
	e.picture(h.Declaration, usage)
	past := slices.DeleteFunc(usage.Accesses, func(a frame.Access) bool { return a.End() <= h.ContextSize })
	if len(past) == 0 {
		return
	}
	e.line("")
	e.line("  Accesses past the end")
	lineOf := e.sourceLines(l, h)
	for _, access := range past {
		e.line("    %s%s", h.Code.Image.Describe(access), lineOf(access.PC))
	}
}

func (e *explainer) picture(declared frame.Declaration, usage frame.Trace) {
	size := declared.ContextSize
	marks := rowMarks(usage.Accesses)
	header := frame.BlockEnd(size)
	labels := map[uint32]string{
		0: "the caller's context", rowSize: "where the caller resumes",
		header: "next block's header: previous allocation", header + rowSize: "next block's header: slab",
	}
	if declared.Coroutine { // its frame has no header, and can be on the stack
		clear(labels)
	}
	end := max(header+2*rowSize, frame.BlockEnd(usage.Furthest.End()))
	// Rows change only at these offsets, so a huge context costs no more than its accesses.
	edges := []uint32{end, (size + rowSize - 1) &^ (rowSize - 1)}
	for _, offset := range slices.AppendSeq(slices.Collect(maps.Keys(marks)), maps.Keys(labels)) {
		edges = append(edges, offset, offset+rowSize)
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	rowAt := func(offset uint32) string {
		row := cmp.Or(marks[offset], untouched) + "  " + labels[offset]
		if offset >= size && marks[offset] != "" {
			row = strings.TrimRight(row, " ") + "  <- overrun"
		}
		return row
	}
	ended := false
	for i := 0; edges[i] < end; {
		first := edges[i]
		for i++; edges[i] < end && rowAt(edges[i]) == rowAt(first) && edges[i] >= size == (first >= size); {
			i++
		}
		if first >= size && !ended {
			ended = true
			e.line("    ======== end of the allocation: %d bytes ========", size)
		}
		offsets := fmt.Sprintf("0x%02x", first)
		if last := edges[i] - rowSize; last > first {
			offsets += fmt.Sprintf("-0x%02x", last)
		}
		e.line("    %-14s  %s", offsets, rowAt(first))
	}
}

// rowMarks returns the rows that any access touches, by offset.
func rowMarks(accesses []frame.Access) map[uint32]string {
	rows := map[uint32]string{}
	for _, access := range accesses {
		for start := access.Offset &^ (rowSize - 1); start < access.End(); start += rowSize {
			row := []byte(cmp.Or(rows[start], untouched))
			for at := max(start, access.Offset); at < min(start+rowSize, access.End()); at++ {
				if access.Write {
					row[at-start] = 'W'
				} else if row[at-start] != 'W' {
					row[at-start] = 'r'
				}
			}
			rows[start] = string(row)
		}
	}
	return rows
}

// sourceLines returns a function that gives an instruction's line, from the binary's DWARF or the body's object's.
func (e *explainer) sourceLines(l *link.Link, h *asynclink.Traced) func(pc uint64) string {
	linked, _ := sites.Binary(h.Code.File, cmp.Or(l.Debug, h.Code.File), h.Code.Image)
	var (
		from   *object.File
		placed []match.Placed
	)
	if len(h.Bodies) > 0 {
		from = h.Bodies[0].File
		body, _ := h.Bodies[0].Body()
		placed, _ = match.Place(h.Code.File, h.Entry, from, body)
	}
	return func(pc uint64) string {
		if place, ok := linked.UserPlace(pc); ok {
			return e.position(h.Code.File, place)
		}
		for _, part := range placed {
			if pc-part.Addr < from.Extent(part.Symbol) {
				source, _ := sites.Object(from)
				if place, ok := source.UserPlace(part.Symbol.Addr + pc - part.Addr); ok {
					return e.position(from, place)
				}
			}
		}
		return " (no source line)"
	}
}

func (e *explainer) position(from *object.File, place debuginfo.Place) string {
	return fmt.Sprintf(" (%s:%d)", e.Sources.Relative(filepath.Dir(from.Path), place.File), place.Line)
}
