package die

import (
	"slices"
	"strings"

	"linkonce/internal/source"
)

// Source is a source file, as a line table names it. Its strings are its own.
type Source struct {
	Path string
	MD5  string // the raw digest of its contents, where the compiler recorded one
}

func (u *Unit) source(index uint64) *Source {
	files := u.lineTable().files
	if index >= uint64(len(files)) || files[index].Path == "" {
		return nil
	}
	return &files[index]
}

// Path returns the file that the unit was compiled from.
func (u *Unit) Path() string { return strings.Clone(source.Under(u.BuildDir(), u.Root.String(Name))) }

// Size returns the number of bytes that the unit takes.
func (u *Unit) Size() int { return int(u.end - u.start) }

// BuildDir returns the folder that the compiler ran in. A type unit or a partial one leaves that to its compile unit.
func (u *Unit) BuildDir() string {
	if u = u.outer(); u.Root.Has(compDir) {
		return u.Root.String(compDir)
	} else if u.importer != nil {
		return u.importer.BuildDir()
	}
	if i := slices.IndexFunc(u.data.Units, func(other *Unit) bool { return !other.IsType }); u.IsType && i >= 0 {
		u = u.data.Units[i]
	}
	return u.Root.String(compDir)
}

func (u *Unit) readFiles(c *cursor, version uint64, offsetSize uint8) []Source {
	buildDir, l := u.BuildDir(), u.data.loader
	if version >= 5 {
		l.dirs = u.readPathEntries(l.dirs[:0], c, offsetSize)
		l.files = u.readPathEntries(l.files[:0], c, offsetSize)
	} else {
		l.dirs, l.files = readOldPathEntries(c)
	}
	sources := make([]Source, len(l.files))
	for i, file := range l.files {
		key := pathKey{buildDir, "", file.path}
		if file.dir > 0 && file.dir < uint64(len(l.dirs)) {
			key.dir = l.dirs[file.dir].path
		}
		if file.path != "" {
			sources[i] = Source{l.pathOf(key), file.md5}
		}
	}
	return sources
}

type pathKey struct{ buildDir, dir, name string }

// pathOf makes each path once, since the objects of a build share most of their headers.
func (l *Loader) pathOf(key pathKey) string {
	const mostPaths = 1 << 13
	path, known := l.paths[key]
	if !known {
		if l.paths == nil || len(l.paths) == mostPaths {
			l.paths = map[pathKey]string{}
		}
		path = strings.Clone(source.Under(source.Under(key.buildDir, key.dir), key.name))
		l.paths[pathKey{strings.Clone(key.buildDir), strings.Clone(key.dir), strings.Clone(key.name)}] = path
	}
	return path
}

type pathEntry struct {
	path, md5 string
	dir       uint64
}

func readOldPathEntries(c *cursor) (dirs, files []pathEntry) {
	dirs, files = []pathEntry{{}}, []pathEntry{{}} // both count from 1
	for path := c.text(); path != ""; path = c.text() {
		dirs = append(dirs, pathEntry{path: path})
	}
	for path := c.text(); path != ""; path = c.text() {
		files = append(files, pathEntry{path: path, dir: c.uleb()})
		c.uleb() // the time
		c.uleb() // the length
	}
	return dirs, files
}

func (u *Unit) readPathEntries(entries []pathEntry, c *cursor, offsetSize uint8) []pathEntry {
	const contentPath, contentDir, contentMD5 = 1, 2, 5
	type column struct {
		content uint64
		field
	}
	columns := make([]column, c.fixed(1))
	for i := range columns {
		columns[i] = column{c.uleb(), field{form: formOf(c.uleb(), offsetSize, u.addressSize)}}
		if columns[i].width == 0 {
			c.fail()
		}
	}
	for count := c.uleb(); count > 0 && len(columns) > 0 && !c.failed; count-- {
		var entry pathEntry
		for i := range columns {
			switch column := &columns[i]; {
			case column.content == contentMD5 && column.width == 16:
				entry.md5 = string(c.take(16))
			case column.content == contentPath:
				entry.path = u.text(column.class, c.value(&column.field), c.data)
			case column.content == contentDir:
				entry.dir = c.value(&column.field)
			default:
				c.value(&column.field)
			}
		}
		entries = append(entries, entry)
	}
	return entries
}
