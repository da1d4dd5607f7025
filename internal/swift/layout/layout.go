// Package layout reads what Swift's link-once metadata says of a type, and compares the copies.
//
// A type that is imported from C has no home module, so every client emits its metadata, under a name that says
// nothing of the header. A linker keeps one copy, and between images the runtime keeps the first that is asked for.
package layout

import (
	"fmt"
	"slices"
	"strings"
)

// Layout is one copy's account of a type.
type Layout struct {
	Extent         // zero if the copy does not state it
	Fields []Field // of a struct, in order; nil if the copy does not list them
}

// Extent is what generic code copies and allocates by. Stride is at least 1.
type Extent struct{ Size, Stride, Alignment uint64 }

// Field is a stored property.
type Field struct {
	Name   string // empty without reflection metadata
	Type   string // readable, if it is one that is compared
	Offset int64  // or unknownOffset
}

const unknownOffset = -1

// scalars are the types of fields that are compared, with a word for their representation. How a pointer or a nested
// type is imported depends on what else the module has seen, and on the compiler.
var scalars = map[string]string{
	"Int": "i64", "UInt": "i64", "Int64": "i64", "UInt64": "i64", "Int32": "i32", "UInt32": "i32",
	"Int16": "i16", "UInt16": "i16", "Int8": "i8", "UInt8": "i8", "Bool": "i8", "Double": "f64", "Float": "f32",
}

// Difference is how far two layouts disagree.
type Difference int

// The differences, from the least.
const (
	None        Difference = iota
	ExtraFields            // one lists more fields, in room that the other has too, as a newer importer may
	FieldNames             // the same storage under other names
	FieldPlaces            // a field lies elsewhere, or is another kind of number
	Extents                // size, stride or alignment
)

// Compare says how two layouts differ in what both state.
func Compare(a, b *Layout) Difference {
	switch {
	case a.Stride != 0 && b.Stride != 0 && a.Extent != b.Extent:
		return Extents
	case a.Fields == nil || b.Fields == nil:
		return None
	}
	if len(a.Fields) > len(b.Fields) {
		a, b = b, a
	}
	worst := None
	if len(a.Fields) < len(b.Fields) {
		worst = ExtraFields
	}
	byName := make(map[string]int, len(b.Fields))
	byOffset := make(map[int64]int, len(b.Fields))
	for i, field := range slices.Backward(b.Fields) {
		byName[field.Name] = i
		byOffset[field.Offset] = i
	}
	last := -1
	for i, field := range a.Fields {
		other, found := byName[field.Name]
		if !found || field.Name == "" {
			if field.Name != "" && b.Fields[i].Name != "" {
				worst = FieldNames
			}
			if other = i; field.Offset != unknownOffset && len(a.Fields) < len(b.Fields) {
				other = byOffset[field.Offset]
			}
		}
		if other < last || !field.storedLike(b.Fields[other]) {
			return FieldPlaces
		}
		last = other
	}
	return worst
}

func (f Field) storedLike(other Field) bool {
	return (f.Offset == other.Offset || f.Offset == unknownOffset || other.Offset == unknownOffset) &&
		(f.Type == "" || other.Type == "" || scalars[f.Type] == scalars[other.Type])
}

// mostFields bounds the fields that a description names.
const mostFields = 8

// Describe says what a layout is. Of a long list of fields, it starts near the first that another layout lacks.
func (l *Layout) Describe(other *Layout) string {
	text := "of unstated size"
	if l.Stride != 0 {
		text = fmt.Sprintf("%d bytes, stride %d, alignment %d", l.Size, l.Stride, l.Alignment)
	}
	return text + l.describeFields(other)
}

func (l *Layout) describeFields(other *Layout) string {
	if len(l.Fields) == 0 {
		return ""
	}
	first := 0
	for first+mostFields < len(l.Fields) && first+1 < len(other.Fields) && l.Fields[first+1] == other.Fields[first+1] {
		first++
	}
	var fields []string
	if first > 0 {
		fields = append(fields, "…")
	}
	for _, field := range l.Fields[first:min(first+mostFields, len(l.Fields))] {
		fields = append(fields, field.String())
	}
	if first+mostFields < len(l.Fields) {
		fields = append(fields, "…")
	}
	return "; " + strings.Join(fields, ", ")
}

func (f Field) String() string {
	text := f.Name
	if text == "" {
		text = "a field"
	}
	if f.Type != "" {
		text += ": " + f.Type
	}
	if f.Offset != unknownOffset {
		text += fmt.Sprintf(" at %d", f.Offset)
	}
	return text
}
