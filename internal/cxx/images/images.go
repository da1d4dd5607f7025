// Package images finds what goes wrong with C and C++ variables, types and functions between the images of a program,
// and the singletons that exist once in each object of a link.
//
// Each search starts from names, which are cheap. Code and debug information are read only for what is left.
//
// A variable is duplicated if the copies have one definition: one place in the source, a name that C++ makes unique,
// the same external function using it, or a copy relocation. In two images it must be used by code that can run, as
// reached from main, an initializer or an export that is in use. Constructing it is no use, and nor is a use by the
// runtime of a profiler or a sanitizer.
//
// Initializers and finalizers are followed for calls of constructors, destructors given to __cxa_atexit, assignments,
// and in C pointers that are allocated or freed. What a shared guard, flag or counter can skip does not count.
//
// A name is interposed only if the loader really sends a reference elsewhere. Typeinfo is split only under libc++,
// and not for the standard library's classes, local ones, or those that Apple's arm64 marks to be compared by name.
package images

import (
	"sync"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/listing"
	"linkonce/internal/arch/target"
	"linkonce/internal/arch/track"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// Result is what a search found, dismissed and could not check.
type Result[T any] struct {
	Found     []T
	Excused   []excuse.Applied
	Unchecked map[*object.File]string // with the reason
}

func (r *Result[T]) excuse(name string, by *excuse.Excuse) {
	if by != nil {
		r.Excused = append(r.Excused, excuse.Applied{Name: name, Excuse: by})
	}
}

func (r *Result[T]) skip(image *link.Image, reason string) {
	if r.Unchecked == nil {
		r.Unchecked = map[*object.File]string{}
	}
	r.Unchecked[image.File] = reason
}

// canRead reports whether an image's instructions can be decoded, and records it if not.
func (r *Result[T]) canRead(image *link.Image) bool {
	can := target.Of(image.File).Code != nil
	if !can {
		r.skip(image, target.NoDecoder)
	}
	return can
}

// facts is what holds for an image in every program. Each is worked out when it is first asked for.
type facts struct {
	*object.Linkage
	file        *object.File
	arch        *instr.Arch
	pointerSize uint64

	code                     func() *track.Image
	exportsAt                func() map[uint64][]*object.Export
	codeTargets, dataTargets func() *suspects
	pointers, loaderSlots    func() references
	operands                 work.Memo[uint64, references] // by function
	variables                func() map[string][]*object.Symbol
	typeinfos                func() map[string]typeinfo
	instrumentation          func() map[uint64]bool
	hooks                    func() ([]uint64, []uint64)
}

var knownFacts object.Memo[*facts]

func factsOf(image *link.Image) *facts {
	return knownFacts.Get(image.File, func() *facts {
		t := target.Of(image.File)
		f := &facts{Linkage: image.Linkage, file: image.WithSymbols(), arch: t.Decoder(), pointerSize: t.PointerSize}
		f.code = sync.OnceValue(func() *track.Image {
			return track.NewImage(f.file, func(string) bool { return false })
		})
		f.exportsAt = sync.OnceValue(f.indexExports)
		f.codeTargets = sync.OnceValue(func() *suspects { return f.readTargets(true) })
		f.dataTargets = sync.OnceValue(func() *suspects { return f.readTargets(false) })
		f.pointers = sync.OnceValue(func() references { return f.readPointers(object.Pointers) })
		f.loaderSlots = sync.OnceValue(func() references { return f.readPointers(object.Slots) })
		f.variables = sync.OnceValue(f.readVariables)
		f.typeinfos = sync.OnceValue(f.readTypeinfos)
		f.instrumentation = sync.OnceValue(f.readInstrumentation)
		f.hooks = sync.OnceValues(f.file.Hooks)
		return f
	})
}

func (f *facts) indexExports() map[uint64][]*object.Export {
	index := make(map[uint64][]*object.Export, len(f.Exports))
	for i := range f.Exports {
		if export := &f.Exports[i]; export.Defined() {
			index[export.Addr] = append(index[export.Addr], export)
		}
	}
	return index
}

// export returns the image's definition of a name that the loader knows, or nil.
func (f *facts) export(name string) *object.Export {
	for export := range f.Exported(object.KeyOf(name)) {
		if export.Defined() && !export.Retired {
			return export
		}
	}
	return nil
}

// symbolAt returns the function or variable that starts at an address, an exported one for choice.
// Its name is empty if there is none.
func (f *facts) symbolAt(addr uint64) *object.Symbol {
	if exports := f.exportsAt()[addr]; len(exports) > 0 {
		return &exports[0].Symbol
	}
	for symbol := range f.file.At(addr) {
		return symbol
	}
	return &object.Symbol{}
}

// resolve returns what an address stands for, through slots and stubs: its name, and its address if the image has it.
func (f *facts) resolve(addr uint64) (string, uint64) {
	if !f.is(addr, object.Slots|object.Stubs) {
		return f.symbolAt(addr).Name, addr
	}
	to := listing.TargetAt(f.file, addr)
	if export := f.export(to.Name); export != nil && !to.Here {
		return to.Name, export.Addr
	}
	return to.Name, to.Addr
}

// callee resolves a call or a jump that goes to an address, or through a slot there.
func (f *facts) callee(in *instr.Inst, addr uint64) (string, uint64) {
	if in.Size != 0 && !f.is(addr, object.Slots) {
		return "", 0
	}
	return f.resolve(addr)
}

// is reports whether an address lies in a section with any of the flags.
func (f *facts) is(addr uint64, flags object.SectionFlags) bool { return f.file.Holds(addr, flags) }

// isMutable reports whether a symbol is that of a variable which the program can change.
func isMutable(file *object.File, s *object.Symbol) bool {
	return s.Defined() && !s.Is(object.Label) && file.Sections[s.Section].Is(object.Mutable) &&
		(s.Size > 0 || !file.Traits().SizedSymbols)
}
