package layout

import (
	"slices"
	"strings"

	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/swift/mangling"
)

// The link-once symbols that state a layout, by what follows the type's mangling.
const (
	metadataSuffix  = "Mf"
	witnessesSuffix = "WV"
	builtinSuffix   = "MB"
	fieldsSuffix    = "MF"
)

var suffixes = [...]string{metadataSuffix, witnessesSuffix, builtinSuffix, fieldsSuffix}

// Variant is a layout with the objects or images that state it.
type Variant struct {
	Layout
	Files []*object.File
}

// Conflict is a type whose copies differ.
type Conflict struct {
	Type     string // its mangling, where that is known
	Name     string
	Variants []Variant // in order of first appearance
	Worst    Difference
}

// add files a copy under the variant that it agrees with.
func (c *Conflict) add(file *object.File, layout Layout) {
	worst := None
	for i := range c.Variants {
		v := &c.Variants[i]
		difference := Compare(&v.Layout, &layout)
		if difference != None {
			worst = max(worst, difference)
			continue
		}
		// A copy that says little agrees with all, so the variant takes on what later ones add.
		if v.Stride == 0 {
			v.Extent = layout.Extent
		}
		if len(v.Fields) == 0 || len(layout.Fields) > 0 && v.Fields[0].Name == "" {
			v.Fields = layout.Fields
		}
		if v.Files[len(v.Files)-1] != file {
			v.Files = append(v.Files, file)
		}
		return
	}
	c.Worst = max(c.Worst, worst)
	c.Variants = append(c.Variants, Variant{layout, []*object.File{file}})
}

// Shared returns the manglings of the types of which several objects in a link state a layout.
func Shared(l *link.Link) (types []string) {
	for _, group := range l.Groups() {
		name := group.Name
		if len(group.Copies) > 1 && len(name) > len("$sMf") && strings.HasPrefix(name, "$") &&
			slices.Contains(suffixes[:], name[len(name)-2:]) {
			types = append(types, name[:len(name)-2])
		}
	}
	slices.Sort(types)
	return slices.Compact(types)
}

// InLink compares the objects' copies of a type. It returns nil if they agree.
func InLink(l *link.Link, mangled string) (*Conflict, error) {
	var files []*object.File
	symbols := map[*object.File]*[len(suffixes)]*object.Symbol{}
	for i, suffix := range suffixes {
		for _, c := range copiesOf(l, mangled+suffix) {
			if symbols[c.File] == nil {
				symbols[c.File] = new([len(suffixes)]*object.Symbol)
				files = append(files, c.File)
			}
			if c.Symbol.Defined() {
				symbols[c.File][i] = c.Symbol
			}
		}
	}
	conflict := &Conflict{Type: mangled}
	for _, file := range files {
		r, s := newReader(file), symbols[file]
		if conflict.add(file, r.layout(s[0], s[1], s[2], s[3])); r.Err != nil {
			return nil, r.Err
		}
	}
	if conflict.Worst == None {
		return nil, nil
	}
	conflict.Name = mangling.Readable(mangled)
	return conflict, nil
}

func copiesOf(l *link.Link, name string) []link.Copy {
	if group := l.Group(name); group != nil {
		return group.Copies
	}
	return nil
}

// layout puts together what an object's symbols say. Any of them may be nil.
func (r *reader) layout(metadata, witnesses, builtin, fields *object.Symbol) (l Layout) {
	var offsets []int64
	if metadata != nil {
		l.Extent, offsets = r.fullMetadata(metadata.Addr)
	}
	if l.Stride == 0 && witnesses != nil {
		l.Extent = r.witnessTable(witnesses.Addr)
	}
	if l.Stride == 0 && builtin != nil {
		l.Extent = r.builtinDescriptor(builtin.Addr)
	}
	if fields != nil {
		l.Fields = r.fieldDescriptor(fields.Addr)
	}
	if len(l.Fields) == 0 && len(offsets) > 0 {
		l.Fields = make([]Field, len(offsets))
	}
	for i := range l.Fields {
		if len(offsets) == len(l.Fields) {
			l.Fields[i].Offset = offsets[i]
		}
	}
	return l
}

// Kept returns the index of the variant by which the binary's generic code copies the type, or -1 if it is not known.
func (c *Conflict) Kept(l *link.Link) int {
	for _, suffix := range [...]string{witnessesSuffix, metadataSuffix, builtinSuffix} {
		group := l.Group(c.Type + suffix)
		// Where only some copies have witnesses of their own, the metadata says whose are used.
		if group == nil || suffix == witnessesSuffix && len(group.Copies) != len(copiesOf(l, c.Type+metadataSuffix)) {
			continue
		}
		winner, _ := l.Winner(group) // damage has shown in reading the copies
		for i, v := range c.Variants {
			elsewhere := func(each link.Copy) bool { return !slices.Contains(v.Files, each.File) }
			if len(winner.Candidates) > 0 && !slices.ContainsFunc(winner.Candidates, elsewhere) {
				return i
			}
		}
	}
	return -1
}
