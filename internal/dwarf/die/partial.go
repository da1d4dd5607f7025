package die

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"encoding/hex"
	"io/fs"
	"math"
	"path/filepath"
	"slices"
	"sort"

	"linkonce/internal/object"
	"linkonce/internal/source"
)

// dwz moves what several units have in common to partial units, which they import. What several files have in common
// goes to partial units in a supplementary file. A Data takes over those that its own units import.

// supplement is a supplementary file. It is shared, and never changed.
type supplement struct {
	id           string
	home         *Data
	info, abbrev []byte
	starts       []int // of its units, and then the end of the last
}

var supplements companionCache[*supplement]

func readSupplement(file *object.File) (*supplement, error) {
	d := new(Loader).reset(new(Data), file, "")
	s := &supplement{id: file.Build().ID, starts: []int{0}}
	if path, id := d.supplementLink(); path != "" { // it uses a supplementary file, so it is none
		return nil, errOtherBuild
	} else if id != "" {
		s.id = id
	}
	d.str = d.section(debugStr)
	s.home, s.info, s.abbrev = d.detached(), bytes.Clone(d.section(debugInfo)), bytes.Clone(d.section(debugAbbrev))
	for at := 0; at < len(s.info) && d.err == nil; s.starts = append(s.starts, at) {
		c := cursor{data: s.info, at: at}
		if c.enterUnit(); c.failed {
			d.damaged(Ref(at), "a unit has an impossible header")
		}
		at = len(c.data)
	}
	return s, d.err
}

// supplementLink returns the path and the id of the supplementary file, in GNU's form or in that of DWARF 5.
func (d *Data) supplementLink() (path, id string) {
	if index := d.file.SectionNamed(".gnu_debugaltlink"); index >= 0 {
		c := cursor{data: d.file.Contents(index)}
		return c.text(), hex.EncodeToString(c.data[c.at:])
	}
	c := cursor{data: d.section(debugSup)}
	c.take(3) // the version, and whether this is the supplementary file
	return c.text(), hex.EncodeToString(c.take(c.uleb()))
}

// findSupplement reports whether the supplementary file was found, or none is needed.
func (d *Data) findSupplement() bool {
	path, id := d.supplementLink()
	if path == "" {
		return true
	}
	resolved, _ := filepath.EvalSymlinks(d.file.Path)
	paths := []string{source.Under(filepath.Dir(cmp.Or(resolved, d.file.Path)), path)}
	if len(id) > 2 {
		paths = append(paths, filepath.Join("/usr/lib/debug/.build-id", id[:2], id[2:]+".debug"))
	}
	err := findCompanion(d.file, func(path string, info fs.FileInfo) error {
		found, err := supplements.get(path, info, readSupplement)
		if err == nil && found.id != id {
			return errOtherBuild
		} else if err == nil {
			d.supplement, d.adopted = found, make([]*Unit, len(found.starts))
		}
		return err
	}, paths...)
	d.lack(err)
	return err == nil
}

// unitIndex returns the index of the unit that holds an offset, or -1.
func (s *supplement) unitIndex(offset uint64) int {
	if s == nil || offset >= uint64(len(s.info)) {
		return -1
	}
	return sort.SearchInts(s.starts, int(offset)+1) - 1
}

// inSupplement returns the place that an entry of the supplementary file has here.
func (d *Data) inSupplement(offset uint64) Ref {
	if index := d.supplement.unitIndex(offset); index >= 0 && d.adopted[index] != nil {
		return d.adopted[index].start + Ref(offset-uint64(d.supplement.starts[index]))
	}
	return Lost
}

// adopt appends the unit of the supplementary file that holds an offset, unless it is there.
func (d *Data) adopt(offset uint64, tables map[abbrevKey]*abbrevTable) {
	s := d.supplement
	index := s.unitIndex(offset)
	if index < 0 || d.adopted[index] != nil || d.err != nil {
		return
	}
	start, before, own := len(d.info), len(d.Units), d.abbrev
	if d.info = append(d.info, s.info[s.starts[index]:s.starts[index+1]]...); len(d.info) > math.MaxInt32 {
		d.unsupported(tooLarge)
	}
	d.abbrev = s.abbrev
	d.readUnits(start, len(d.info), false, tables)
	if d.abbrev = own; len(d.Units) > before {
		u := d.Units[before]
		u.home, u.supplementary, d.adopted[index] = s.home, true, u
	}
}

// followImports ties each unit to the partial units that it imports, and takes over those of the supplementary file.
func (d *Data) followImports() {
	if d.supplement == nil && !slices.ContainsFunc(d.Units, (*Unit).isPartial) {
		return
	}
	d.info = slices.Clip(d.info)
	tables := map[abbrevKey]*abbrevTable{}
	for i := 0; i < len(d.Units); i++ {
		d.Units[i].findImports(tables)
	}
	for _, u := range d.Units {
		if !u.IsType {
			u.claimImports()
		}
	}
}

// findImports also counts a unit of the supplementary file that is only referred to, which dwz does not always import.
func (u *Unit) findImports(tables map[abbrevKey]*abbrevTable) {
	d := u.data
	seen := map[*Unit]bool{u: true}
	var e, target Entry
	for w := u.Root.Walk(); w.Step(d.supplement != nil); {
		isImport := w.Tag() == dwarf.TagImportedUnit
		if !isImport && d.supplement == nil || !w.Read(&e) {
			continue
		}
		for _, attr := range [...]Attr{Type, Origin, imported} {
			if !e.Has(attr) || attr == imported && !isImport {
				continue
			}
			if u.refersToSupplement(e.abbrev.fields[e.abbrev.index[attr]].class) {
				_, offset := e.get(attr)
				d.adopt(offset, tables)
			} else if !isImport {
				continue
			}
			if d.Read(e.Ref(attr), &target) && target.Unit.isPartial() && !seen[target.Unit] {
				seen[target.Unit] = true
				u.imports = append(u.imports, target.Unit)
			}
		}
	}
}

func (u *Unit) isPartial() bool { return u.Root.Tag == dwarf.TagPartialUnit }

func (u *Unit) refersToSupplement(kind class) bool {
	return kind == supplementRef || kind == sectionRef && u.supplementary
}

// claimImports makes a compile unit the one that speaks for the units that it imports, where none does yet. dwz
// shares entries between C and C++ too. C++ is then taken, since only it can read all that they may hold.
func (u *Unit) claimImports() {
	for pending := slices.Clone(u.imports); len(pending) > 0; pending = pending[1:] {
		if each := pending[0]; each.importer == nil || u.Language() == CXX && each.importer.Language() != CXX {
			each.importer = u
			pending = append(pending, each.imports...)
		}
	}
}

// Imports returns the units whose entries count as this one's, directly or not: partial units, and those of modules.
func (u *Unit) Imports() []*Unit {
	all, seen := []*Unit{u}, map[*Unit]bool{u: true}
	for i := 0; i < len(all); i++ {
		for _, each := range all[i].imports {
			if !seen[each] {
				seen[each] = true
				all = append(all, each)
			}
		}
	}
	return all[1:]
}
