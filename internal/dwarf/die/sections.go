package die

import (
	"cmp"
	"slices"
	"strings"

	"linkonce/internal/object"
)

// section is a kind of section that is read.
type section uint8

const (
	noSection section = iota
	debugInfo
	debugTypes
	debugAbbrev
	debugStr
	debugStrOffsets
	debugLine
	debugLineStr
	debugAddr
	debugRanges
	debugRnglists
	debugMacro
	debugMacinfo
	debugSup
	debugUnitIndex
	debugTypeIndex
	sectionKinds
)

// sectionNames lack the prefix ".debug_".
var sectionNames = [sectionKinds]string{
	debugInfo: "info", debugTypes: "types", debugAbbrev: "abbrev", debugStr: "str", debugStrOffsets: "str_offsets",
	debugLine: "line", debugLineStr: "line_str", debugAddr: "addr", debugRanges: "ranges", debugRnglists: "rnglists",
	debugMacro: "macro", debugMacinfo: "macinfo", debugSup: "sup", debugUnitIndex: "cu", debugTypeIndex: "tu",
}

// sectionSet has a file's sections by kind.
type sectionSet [sectionKinds]struct {
	indexes  []int  // each type unit has a section of its own
	contents []byte // of them all, relocated
	read     bool
}

// find lists the sections whose names have a suffix, and reuses the lists.
func (set *sectionSet) find(file *object.File, suffix string) {
	for kind := range set {
		each := &set[kind]
		each.indexes, each.contents, each.read = each.indexes[:0], nil, false
	}
	for i := range file.Sections {
		const longest = 32 // by far; it leaves unread the names of the relocations of each C++ function
		s := &file.Sections[i]
		if s.Is(object.Loaded|object.ZeroFill) || len(s.Name) > longest {
			continue
		}
		name, isDebug := strings.CutPrefix(s.Name, ".debug_")
		if name, fits := strings.CutSuffix(name, suffix); isDebug && fits {
			if kind := slices.Index(sectionNames[:], name); kind > 0 {
				set[kind].indexes = append(set[kind].indexes, i)
			}
		}
	}
}

func (set *sectionSet) has(kind section) bool { return len(set[kind].indexes) > 0 }

// section returns all the sections of a kind, which are read when they are first wanted.
func (d *Data) section(kind section) []byte {
	s := &d.sections[kind]
	if !s.read && len(s.indexes) > 0 {
		s.contents, _ = d.loader.join(d, s.indexes)
		s.read = true
	}
	return s.contents
}

// join returns some sections end to end, relocated, and where each ends.
// Patching a copy once costs less than searching the relocations for each name that is read.
func (l *Loader) join(d *Data, indexes []int) (joined []byte, ends []int) {
	start := len(l.arena)
	for _, index := range indexes {
		contents, err := d.file.Inflate(index)
		relocator, patch := d.file.Details.(object.Relocator)
		patch = patch && d.file.Kind == object.Relocatable && relocator.HasRelocs(index)
		if err == nil && len(indexes) == 1 && !patch {
			return contents, []int{len(contents)}
		}
		start = l.makeRoom(start, len(contents))
		l.arena = append(l.arena, contents...)
		if d.file.Release(contents); err == nil && patch {
			err = relocator.Relocate(index, l.arena[len(l.arena)-len(contents):])
		}
		if err != nil {
			d.err = cmp.Or(d.err, err)
			return nil, nil
		}
		ends = append(ends, len(l.arena)-start)
	}
	return slices.Clip(l.arena[start:]), ends
}

// makeRoom moves the end of the arena, from start on, to a larger one if need be, and returns where it starts then.
// What came before stays where it is.
func (l *Loader) makeRoom(start, more int) int {
	if more <= cap(l.arena)-len(l.arena) {
		return start
	}
	kept := l.arena[start:]
	// The half is for the line table, which follows the units.
	l.arena = append(make([]byte, 0, (len(l.arena)+more)*3/2), kept...)
	return 0
}
