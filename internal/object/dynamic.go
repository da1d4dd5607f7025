package object

import (
	"iter"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// Dynamic is what an image tells the loader about the libraries that it needs.
type Dynamic struct {
	InstallName string // or soname
	Interpreter string // the loader that an ELF executable asks for
	Needs       []Need
	RunPaths    []string // LC_RPATH or DT_RUNPATH
	RPaths      []string // DT_RPATH, which also serves the libraries below this one
	Runnable    bool     // an executable, position-independent or not
	Symbolic    bool     // ELF: its references look in the image itself first
	Merges      bool     // Mach-O: it takes part when the loader chooses among link-once definitions
	NoDefaults  bool     // ELF: the default folders are not searched for its needs
}

// Need is a library that an image names.
type Need struct {
	Name     string
	Optional bool // the program starts without it
	Upward   bool // it needs the image in turn, and on purpose
	Filtee   bool // its definitions come before the image's own
	Reexport bool // its exports count as the image's own
	Delayed  bool // Mach-O: it is started, or even loaded, only when it is first used, and so is searched last
}

// ExportKind says what an export is.
type ExportKind uint8

// The kinds of export.
const (
	Untyped ExportKind = iota
	Function
	Variable
	ThreadVariable
)

func (k ExportKind) String() string {
	return [...]string{"symbol", "function", "variable", "thread-local variable"}[k]
}

// Export is a definition that the loader can bind other images to.
type Export struct {
	Symbol         // Size is 0 where the format states none: see File.Extent
	Version string // ELF
	Kind    ExportKind

	Unique    bool // ELF: one definition serves the process, whatever the scope
	Protected bool // ELF: the image's own references stay with it
	Retired   bool // ELF: not the default version of its name
	Oldest    bool // ELF: of the image's first version, which is what a reference without one gets
	Copied    bool // ELF: room in an executable that the loader fills from a library's variable
	Stub      bool // ELF: an executable's stub, which stands for a library's function when its address is taken

	Alias *Import // Mach-O: the export is only another library's, passed on
}

// Values of Import.Library, other than an index in Dynamic.Needs plus one. They are Mach-O's special ordinals.
const (
	FromSelf       = 0
	FromExecutable = -1
	FromAny        = -2 // the first image that exports the name, as for every ELF import
	FromMerged     = -3 // the one definition that the loader chooses of those that are link-once
)

// Import is a name that the loader looks up for an image. The image may well define it too.
type Import struct {
	Name    string
	Version string // ELF
	Library int
	Call    bool // ELF: for a call or a thread-local, which no executable's stub can serve
	Copy    bool // ELF: a copy relocation, which looks past the executable
	Weak    bool // the program starts without it
}

// NeededVersion is a version of a library, without which an ELF image is not loaded.
type NeededVersion struct{ Library, Version string }

// Linkage is an image's exports and imports.
type Linkage struct {
	Exports []Export
	Imports []Import
	// Complete is false for the empty Linkage that stands for one that could not be read.
	Complete bool

	Versions       []string // ELF: those that it defines
	NeededVersions []NeededVersion

	exports, imports nameTable
}

// NewLinkage indexes exports and imports.
func NewLinkage(exports []Export, imports []Import) *Linkage {
	return &Linkage{
		Exports: exports, Imports: imports,
		exports: newNameTable(len(exports), func(i int) string { return exports[i].Name }),
		imports: newNameTable(len(imports), func(i int) string { return imports[i].Name }),
	}
}

// Key is a name with its hash, for looking it up in many images.
type Key struct {
	Name string
	Hash uint64
}

// KeyOf returns the key of a name.
func KeyOf(name string) Key { return Key{name, xxh3.HashString(name)} }

// ExportKey returns the key of an export, without reading its name again.
func (l *Linkage) ExportKey(index int) Key {
	return Key{l.Exports[index].Name, l.exports.hashes[index]}
}

// Exported yields the exports of a name, one for each version.
func (l *Linkage) Exported(key Key) iter.Seq[*Export] {
	return func(yield func(*Export) bool) {
		for i := range l.exports.matches(key.Hash) {
			if l.Exports[i].Name == key.Name && !yield(&l.Exports[i]) {
				return
			}
		}
	}
}

// Imported yields the imports of a name.
func (l *Linkage) Imported(key Key) iter.Seq[*Import] {
	return func(yield func(*Import) bool) {
		for i := range l.imports.matches(key.Hash) {
			if l.Imports[i].Name == key.Name && !yield(&l.Imports[i]) {
				return
			}
		}
	}
}

// nameTable is a chained hash table of indexes, each stored plus one. With the hashes kept, a miss reads no name.
type nameTable struct {
	hashes      []uint64
	first, next []uint32
}

func newNameTable(count int, name func(int) string) nameTable {
	t := nameTable{make([]uint64, count), make([]uint32, 1<<bits.Len(uint(count))), make([]uint32, count)}
	for i := count - 1; i >= 0; i-- {
		t.hashes[i] = xxh3.HashString(name(i))
		head := &t.first[t.hashes[i]&uint64(len(t.first)-1)]
		t.next[i] = *head
		*head = uint32(i + 1)
	}
	return t
}

func (t *nameTable) matches(hash uint64) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for at := t.first[hash&uint64(len(t.first)-1)]; at != 0; at = t.next[at-1] {
			if t.hashes[at-1] == hash && !yield(at-1) {
				return
			}
		}
	}
}
