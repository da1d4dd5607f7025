// Package object is the format-neutral model of an object file or linked image.
//
// Every file has one address space, relocatable ones too. Names and byte slices point into the
// file's bytes, so they are valid only while those are mapped.
package object

import (
	"strings"
	"sync"
	"sync/atomic"
)

// Format is a container format.
type Format uint8

// The formats that can be read.
const (
	MachO Format = iota + 1
	ELF
)

// Kind says what a file is for.
type Kind uint8

// The kinds of file. Shared covers dynamic libraries and loadable bundles.
const (
	Relocatable Kind = iota + 1
	Executable
	Shared
	DebugOnly
)

// Arch is an architecture, under Apple's name for it.
type Arch string

// The architectures of Mach-O files. Package target has all that are read.
const (
	ARM64    Arch = "arm64"
	ARM64E   Arch = "arm64e"
	ARM64EX1 Arch = "arm64e.x1"
	ARM6432  Arch = "arm64_32"
	AMD64    Arch = "x86_64"
)

// IsARM reports whether the architecture uses the A64 instruction set.
func (a Arch) IsARM() bool { return a == ARM64 || a == ARM64E || a == ARM64EX1 || a == ARM6432 }

// File is one object or linked image of one architecture. Its methods are safe for concurrent use.
type File struct {
	Name     string // as the user or the binary named it; a member is "libX.a(y.o)"
	Path     string // of the file on disk that holds it, for finding its companions
	Sysroot  string // the root of the system that it belongs to, if the user named one; likewise
	Format   Format
	Kind     Kind
	Arch     Arch
	Data     []byte
	Sections []Section
	Symbols  []Symbol
	Details
	// Encrypted says that its code and constants cannot be read, as in an app from the App Store.
	Encrypted bool
	// DebugDylib is set in the stub executable of Xcode's Debug builds. It names the library that has the app's code.
	DebugDylib string
	// DebugPackage is the .dwp file that may hold its split DWARF. Any link that has the file can supply it.
	DebugPackage atomic.Pointer[File]
	// Evict drops the pages of a part of Data from memory. It is nil unless Data is a mapped file.
	Evict func([]byte)
	// Bulk is the part of Data between the names of the sections and those of the symbols, where a reader knows it.
	// Names are in use throughout a scan, but this is read in a few passes, each of which can Release it.
	Bulk []byte

	sectionFilter atomic.Uint64 // has the filterBit of each section's name; 0 until it is needed
	sectionsOnce  sync.Once
	sectionOrder  []int32
	searches      atomic.Int32 // for an address, until there are many
	addressesOnce sync.Once
	byAddress     []ranked
	namesOnce     sync.Once
	byName        []uint32 // hash table of symbol indexes plus one
	sameName      []uint32 // for each symbol, the next of its name, likewise
	relocs        sync.Map // section index to func() ([]Reloc, error)
	memos         atomic.Pointer[memoEntry]
}

// Details are the parts of a file that its reader decodes only on demand.
type Details interface {
	// AppendRelocs appends the relocations of a section of a relocatable file, in any order.
	AppendRelocs(to []Reloc, section int) ([]Reloc, error)
	// Build says how the file was made, as far as its headers record it.
	Build() Build
	// FunctionStarts lists, in ascending order, the entries that a linked image records apart from its symbols.
	FunctionStarts() []uint64
	// PointerAt reads a pointer-sized slot of a linked image as the loader would fill it.
	PointerAt(addr uint64) Pointer
	// DebugMap lists the objects that a Mach-O linker noted, in link order.
	DebugMap() []DebugObject
	// Prelinks returns, for each entry of the debug map, a number that the objects of one prelinked object share.
	// It is 0 for an object that the linker loaded itself, and where the linker left no sign.
	Prelinks() []uint64
	// Dynamic reads which libraries a linked image needs, and where they are to be found.
	Dynamic() (*Dynamic, error)
	// Linkage reads a linked image's exports and imports.
	Linkage() (*Linkage, error)
	// Hooks returns the functions of a linked image that the loader calls when it loads it, and when it unloads it.
	Hooks() (initializers, finalizers []uint64)
	// Inflate returns the contents of a section, decompressed if need be.
	Inflate(section int) ([]byte, error)
}

// Relocator is the Details of a format whose debug sections need their relocations applied.
type Relocator interface {
	// HasRelocs reports whether a section has any.
	HasRelocs(section int) bool
	// Relocate fills in the addresses and offsets in a copy of a section.
	Relocate(section int, contents []byte) error
}

// Unwinder is the Details of a format whose compilers let a call that never returns run on into other code.
type Unwinder interface {
	// LandingPad returns where a function goes on when its call at pc throws, or 0.
	LandingPad(function, pc uint64) uint64
}

// Indexer is the Details of a format that has large tables which Sections and Symbols replace.
type Indexer interface {
	// Spent returns the parts of Data that are hardly read once the file is parsed.
	Spent() [][]byte
}

// AllSymbols yields the symbols for a pass that reads most of their names. That brings in all of an image's string
// table, so its pages are let go afterwards.
func (f *File) AllSymbols(yield func(int, *Symbol) bool) {
	if f.Linked() {
		defer f.Release(f.Data)
	}
	for i := range f.Symbols {
		if !yield(i, &f.Symbols[i]) {
			return
		}
	}
}

// Inflater is the Details of a format that keeps large sections once it has decompressed them.
type Inflater interface {
	// ReleaseInflated drops their pages from memory.
	ReleaseInflated()
}

// ReleaseDebug is Release for all of an image's debug information.
func (f *File) ReleaseDebug() {
	for i := range f.Sections {
		if !f.Sections[i].Is(Loaded) && strings.HasPrefix(f.Sections[i].Name, ".debug_") {
			f.Release(f.Contents(i))
		}
	}
	if inflater, ok := f.Details.(Inflater); ok {
		inflater.ReleaseInflated()
	}
}

// Release says that some of Data will not be read again soon, so that it need not count as memory in use.
func (f *File) Release(part []byte) {
	const worthwhile = 128 << 10
	if f.Evict != nil && len(part) >= worthwhile {
		f.Evict(part)
	}
}

// Build holds what a file's headers say about its making. Unknown fields are empty.
type Build struct {
	ID     string // UUID or build id, in lower-case hex
	MinOS  string // deployment target, such as "15.0"
	Linker string // such as "ld 956.6" or "lld 19.1"
}

// Pointer is the value of a slot: an address in the image, a symbol that the loader binds, or both.
type Pointer struct {
	Addr   uint64
	Symbol string
	Tagged bool // the top bit is set, which is no part of the address
	Number bool // the loader is known to leave the slot alone, where it would have to move an address
}

// DebugObject is one object in a Mach-O debug map.
type DebugObject struct {
	Path string // "path" or "lib.a(member.o)"
	// Symbols lists what the object supplied. Addr is 0 for an external variable.
	Symbols func() []DebugSymbol
}

// DebugSymbol is a function or variable in a debug map.
type DebugSymbol struct {
	Name string
	Addr uint64
}

// Linked reports whether the file is a finished image.
func (f *File) Linked() bool { return f.Kind == Executable || f.Kind == Shared }
