package load

import (
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"linkonce/internal/dwarf/die"
	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/stale"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// objectIndex has the objects and archive members among which an image's are looked for, where no list names them.
type objectIndex struct {
	roots   []string        // the folders that it is from, without symbolic links
	sources map[string]bool // the base names of the source files there
	items   []*indexed
	byName  map[string][]*indexed // by each strong definition, and by the name of the source
	unread  unreadFiles

	hasBitcode bool // some are fat LTO objects
	hasMembers bool // some are in archives

	definers  map[lead]*definers // of the leads that were followed among many
	searches  map[scope]*codeSearch
	realPaths work.Memo[string, string]
}

// indexed is an object in an objectIndex.
type indexed struct {
	candidate
	index    int
	compiled []string // the base names of its sources, as its symbol table has them
	units    func() []unit
}

// container is the archive or the folder that holds the object.
func (it *indexed) container() string {
	if it.source.archive {
		return it.source.path
	}
	return filepath.Dir(it.source.path)
}

// realContainer is an object's container without symbolic links.
func (s *objectIndex) realContainer(it *indexed) string {
	return s.realPaths.Get(it.container(), func() string { return buildtree.Real(it.container()) })
}

// indexFor returns where to look for the objects that no list has given for an image, or nil.
func (o *opener) indexFor(d *draft) *objectIndex {
	switch {
	case d.recipe != nil && d.recipe.Partial:
		around := foldersAround(d.Binary.Path)
		products := around[len(around)-1]
		return o.indexAt(indexKey{products: products}, func() *objectIndex {
			return o.newIndex(buildtree.LibrariesIn(products))
		})
	case d.recipe != nil:
		return nil
	case len(o.folders) > 0:
		return o.indexAt(indexKey{}, o.indexOfFolders)
	case len(d.candidates) == 0:
		return o.indexNear(d)
	}
	return nil
}

// indexKey says which folders an index is of. The zero key stands for those that are scanned.
type indexKey struct{ products, near string }

func (o *opener) indexAt(key indexKey, build func() *objectIndex) *objectIndex {
	if o.indexes[key] == nil {
		o.indexes[key] = build()
	}
	return o.indexes[key]
}

func (o *opener) indexOfFolders() *objectIndex {
	all := buildtree.Contents{Sources: map[string]bool{}}
	var roots []string
	for _, f := range o.folders {
		all.Objects = append(all.Objects, f.Objects...)
		all.Archives = append(all.Archives, f.Archives...)
		for name := range f.Sources {
			all.Sources[name] = true
		}
		roots = append(roots, f.root)
	}
	return o.newIndex(all, roots...)
}

// indexNear looks in the folders where an image's units were compiled, if they are on this machine.
func (o *opener) indexNear(d *draft) *objectIndex {
	var roots []string
	for _, unit := range d.units() {
		roots = append(roots, unit.folder)
	}
	slices.Sort(roots)
	roots = slices.DeleteFunc(slices.Compact(roots), func(root string) bool {
		return !filepath.IsAbs(root) || root == filepath.Dir(root) || !buildtree.IsFolder(root)
	})
	if len(roots) == 0 {
		return nil
	}
	roots = append(roots, filepath.Dir(buildtree.Real(d.Binary.Path)))
	return o.indexAt(indexKey{near: fmt.Sprintf("%q", roots)}, func() *objectIndex {
		found := buildtree.Nearby(roots)
		for _, path := range slices.Concat(found.Objects, found.Archives) {
			o.store.find(o.shown(path), path) // which gives the file its short name
		}
		return o.newIndex(found, roots...)
	})
}

// newIndex reads the files. What is wrong with one is said only if it turns out to be in no link.
func (o *opener) newIndex(found buildtree.Contents, roots ...string) *objectIndex {
	loose := slices.DeleteFunc(slices.Clone(found.Objects), isRustObject)
	entries := o.entriesAt(slices.Concat(found.Archives, loose))
	o.store.load(sourcesOf(entries)...)
	s := emptyIndex()
	s.roots, s.sources, s.unread = roots, found.Sources, unreadIn(entries)
	members := copyFinder{}
	for _, c := range candidatesIn(entries) {
		switch {
		case isRustObject(c.file.Name):
		case c.source.archive:
			members.add(c.file)
			s.add(c)
		case !members.hasBytesOf(c.file): // what was put in an archive is linked from there
			s.add(c)
		}
	}
	return s
}

func emptyIndex() *objectIndex {
	return &objectIndex{
		byName: map[string][]*indexed{}, definers: map[lead]*definers{}, searches: map[scope]*codeSearch{},
	}
}

// scope says which items of an index an image's code is searched for.
type scope struct {
	target
	members bool // those in archives too
}

func (s scope) has(it *indexed) bool {
	return targetOf(it.file) == s.target && (s.members || !it.source.archive)
}

// codeSearch is the items of a scope, with the probes that are made of them when an image first needs those.
type codeSearch struct {
	items  []*indexed
	probes func() *stale.Probes
}

func (s *objectIndex) searchFor(pool *work.Pool, within scope) *codeSearch {
	if s.searches[within] == nil {
		items := slices.DeleteFunc(slices.Clone(s.items), func(it *indexed) bool { return !within.has(it) })
		s.searches[within] = &codeSearch{items, sync.OnceValue(func() *stale.Probes {
			return stale.ProbesOf(pool, filesOfItems(items))
		})}
	}
	return s.searches[within]
}

func filesOfItems(items []*indexed) []*object.File {
	files := make([]*object.File, len(items))
	for i, it := range items {
		files[i] = it.file
	}
	return files
}

func (s *objectIndex) add(c candidate) {
	c.lazy = false
	it := &indexed{c, len(s.items), slices.Collect(sourceNames(c.file)),
		sync.OnceValue(func() []unit { return unitsOf(c.file) })}
	s.items = append(s.items, it)
	s.hasBitcode = s.hasBitcode || hasBitcode(c.file)
	s.hasMembers = s.hasMembers || c.source.archive
	for _, name := range it.names() {
		s.byName[name] = append(s.byName[name], it)
	}
}

// names returns the object's strong names, and those of its sources.
func (it *indexed) names() []string {
	return slices.AppendSeq(slices.Clone(it.compiled), strongNames(it.file))
}

// strongNames yields the names that no other object of the file's link may define.
func strongNames(file *object.File) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range file.Symbols {
			if s := &file.Symbols[i]; isStrong(s) && !yield(s.Name) {
				return
			}
		}
	}
}

// sourceNames yields the base names of the sources that a symbol table lists, as an ELF one does.
func sourceNames(file *object.File) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range file.Symbols {
			s := &file.Symbols[i]
			if s.Is(object.Label) && s.Section == object.Absolute && strings.Contains(s.Name, ".") &&
				!yield(filepath.Base(s.Name)) {
				return
			}
		}
	}
}

// unit is a compile unit of an image.
type unit struct {
	source, folder string
	producer       string // GCC's holds its flags
	size           int
}

// bySource groups units by the base name of their source.
func bySource(units []unit) map[string][]unit {
	grouped := map[string][]unit{}
	for _, u := range units {
		grouped[filepath.Base(u.source)] = append(grouped[filepath.Base(u.source)], u)
	}
	return grouped
}

func unitsOf(file *object.File) (units []unit) {
	for _, u := range die.Open(file).Units {
		if !u.IsType {
			units = append(units,
				unit{u.Path(), strings.Clone(u.BuildDir()), strings.Clone(u.Root.String(die.Producer)), u.Size()})
		}
	}
	return units
}
