package die

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"slices"

	"linkonce/internal/dwarf/producer"
	"linkonce/internal/object"
	"linkonce/internal/source"
)

// Loader opens debug information. It reuses its memory, so each Load ends the life of the one before.
type Loader struct {
	arena   []byte
	abbrevs abbrevArena
	data    Data // of the file itself
	// What was read last, which the next object probably has too.
	opened          *debugPackage
	producer, flags string
	compiler        producer.Compiler
	dirs, files     []pathEntry
	paths           map[pathKey]string
}

// Load returns the debug information of a file, then that of its split units.
// It returns none for a file that has none, and of a Swift object only the first unit.
//
// A .dwo file, a module or a supplementary file that is gone or stale gives an object.MissingError, and there may be
// several. The parts that come with it are sound: they have less, and a reference to what is gone is Lost.
func (l *Loader) Load(file *object.File) ([]*Data, error) {
	l.arena, l.abbrevs = l.arena[:0], abbrevArena{l.abbrevs.entries[:0], l.abbrevs.fields[:0]}
	d := l.reset(&l.data, file, "")
	if !d.sections.has(debugInfo) {
		return nil, nil
	}
	// Looking before anything is relocated pays only for a large object.
	const large = 64 << 10
	if file.Kind == object.Relocatable && file.Sections[d.sections[debugInfo].indexes[0]].Size > large {
		if first := d.peek(); first.isSwift() {
			return []*Data{first}, nil
		}
	}
	if !d.findSupplement() { // it has most of the names
		return nil, d.lacks
	}
	parts := []*Data{d.open()}
	if d.isSwift() {
		d.Units = d.Units[:1]
		return parts, nil
	}
	for _, u := range d.Units {
		if u.IsType || u.Root.String(dwoName) == "" || !file.Traits().SplitDebug {
			continue
		}
		split, err := l.openSplit(file, u)
		if _, gone := errors.AsType[*object.MissingError](err); err != nil && !gone {
			return nil, err
		} else if d.lack(err); split != nil {
			d.lack(split.lacks)
			parts = append(parts, split)
		}
	}
	return parts, cmp.Or(d.err, d.lacks)
}

// Close ends the use of what was loaded last. A large file's pages then no longer count as memory in use.
func (l *Loader) Close() {
	switch file := l.data.file; {
	case file == nil:
	case file.Kind == object.Relocatable:
		for _, kind := range l.data.sections {
			for _, section := range kind.indexes {
				file.Release(file.Contents(section))
			}
		}
	default:
		file.ReleaseDebug()
		*l = Loader{} // the next object needs far less
	}
}

func (d *Data) isSwift() bool {
	return d.file.Kind == object.Relocatable && len(d.Units) > 0 && d.Units[0].Language() == Swift
}

// Open returns the debug information that is in a file of any kind, with no units if there is none.
func Open(file *object.File) *Data {
	l := new(Loader)
	d := l.reset(&l.data, file, "")
	d.findSupplement()
	return d.open()
}

// OpenShared is Open for several goroutines, which may read all but the lines. It keeps no later fault.
func OpenShared(file *object.File) *Data {
	d := Open(file)
	for _, kind := range []section{debugAddr, debugRanges, debugRnglists, debugLineStr} {
		d.section(kind)
	}
	d.shared = true
	return d
}

// OpenOwn is Open without the units that the file imports from others, such as Clang's modules.
func OpenOwn(file *object.File) *Data {
	l := new(Loader)
	d := l.reset(&l.data, file, "")
	d.findSupplement()
	return d.readAllUnits()
}

// reset finds a file's sections with a suffix, and reads none yet.
func (l *Loader) reset(d *Data, file *object.File, suffix string) *Data {
	*d = Data{file: file, loader: l, sections: d.sections}
	d.sections.find(file, suffix)
	return d
}

// peek reads the first unit's root without relocating anything, which is enough to tell its language.
func (d *Data) peek() *Data {
	file, info := d.file, d.sections[debugInfo].indexes[0]
	first := &Data{file: file, loader: d.loader}
	if d.sections.has(debugAbbrev) && !file.Sections[info].Is(object.Compressed) {
		c := cursor{data: file.Contents(info)}
		c.enterUnit()
		first.info = c.data
		first.abbrev = file.Contents(d.sections[debugAbbrev].indexes[0])
		first.readUnits(0, min(len(first.info), math.MaxInt32), false, map[abbrevKey]*abbrevTable{})
	}
	return first
}

// open reads the file's own units, and then those that they need from other files.
func (d *Data) open() *Data {
	if d.readAllUnits(); d.err == nil {
		d.followImports()
		d.linkModules()
	}
	return d
}

func (d *Data) readAllUnits() *Data {
	d.abbrev = d.section(debugAbbrev)
	d.str, d.strOffsets = d.section(debugStr), d.section(debugStrOffsets)
	units := d.sections[debugInfo].indexes
	var ends []int
	d.info, ends = d.loader.join(d, slices.Concat(units, d.sections[debugTypes].indexes))
	if len(d.info) > math.MaxInt32 {
		d.unsupported(tooLarge)
	}
	start := 0
	tables := map[abbrevKey]*abbrevTable{}
	for i, end := range ends {
		d.readUnits(start, end, i >= len(units), tables)
		start = end
	}
	return d
}

// openSplit finds the units that a skeleton stands for: in the object itself, in a .dwo file or in a package.
func (l *Loader) openSplit(file *object.File, skeleton *Unit) (*Data, error) {
	split := l.splitUnits(file, skeleton)
	var err error
	if split == nil {
		err = findCompanion(file, func(path string, info fs.FileInfo) error {
			companion, err := readCompanion(path, info)
			if err != nil {
				return err
			}
			companion.Path = path
			if split = l.splitUnits(companion, skeleton); split == nil {
				return errOtherBuild
			}
			return nil
		}, source.Under(skeleton.BuildDir(), skeleton.Root.String(dwoName)))
	}
	if split == nil {
		split = l.unpack(file.DebugPackage.Load(), skeleton)
	}
	if split == nil {
		return nil, err
	}
	if split.err == nil {
		split.linkModules()
	}
	return split, split.err
}

// splitUnits opens a file's split units if they belong to the skeleton or cannot be read, and else returns nil.
func (l *Loader) splitUnits(file *object.File, skeleton *Unit) *Data {
	d := l.reset(new(Data), file, ".dwo").readAllUnits()
	matched := d.err != nil
	for _, u := range d.Units {
		u.attach(skeleton)
		matched = matched || !u.IsType && u.dwoID == skeleton.dwoID
	}
	if !matched {
		return nil
	}
	return d
}

// attach ties a split unit to its skeleton. It names no bases: its tables start just after their headers.
func (u *Unit) attach(skeleton *Unit) {
	if u.skeleton = skeleton; u.version == 5 {
		u.strBase = 2 * uint64(u.offsetSize)
	}
}
