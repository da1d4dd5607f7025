// Package facts reads what one unit of C or C++ says: its types, declarations, functions, variables and tables.
// A [Unit] is an object, a whole image, or one compilation in an image's debug information. Its facts have one form
// for all three, and hold no judgement; package compare has that.
//
// Most of what units say is the same in all of them. So the first pass over debug information keeps only a hash and
// a place for each thing ([Debug]), and a [Reader] decodes in full the few whose hashes disagree.
// What is read from a file is kept with the file, so that it serves every link and goes when the file does.
package facts

import (
	"iter"
	"slices"
	"sync"

	"linkonce/internal/link"
	"linkonce/internal/object"
)

// Unit is one party to a comparison. Its methods are safe for concurrent use.
type Unit struct {
	Name      string
	File      *object.File // has its code and data
	IsRuntime bool         // it is the library of C or C++ itself

	linkage    *object.Linkage // of an image
	describers []*object.File  // have its debug information
	within     *inImage        // of one compilation in an image

	debugOnce, symbolsOnce, settingsOnce sync.Once
	settings                             Settings
	debug                                *Debug
	membersOnce                          sync.Once
	members                              map[uint64][]string
	symbols                              *Symbols
	specialOnce                          sync.Once
	special                              []Copy
}

// Copy is one unit's definition of a name. Its Symbol is undefined where the unit has only inlined the function.
type Copy struct {
	*Unit
	Symbol *object.Symbol
}

var objects, images object.Memo[*Unit]

// OfObject returns the unit of an object file.
func OfObject(file *object.File) *Unit {
	return objects.Get(file, func() *Unit { return &Unit{Name: file.Name, File: file} })
}

// OfImage returns the unit that stands for all of an executable or a library.
func OfImage(image *link.Image) *Unit {
	return images.Get(image.File, func() *Unit {
		return &Unit{
			Name: image.File.Name, File: image.File, IsRuntime: image.System,
			linkage: image.Linkage, describers: image.Describers(),
		}
	})
}

// Describers returns the files that have the unit's debug information.
func (u *Unit) Describers() []*object.File {
	if u.linkage == nil && u.describers == nil {
		return []*object.File{u.File}
	}
	return u.describers
}

// Debug returns what the unit's debug information says, which may be nothing.
func (u *Unit) Debug() *Debug {
	u.debugOnce.Do(func() {
		if u.debug = &nothing; u.linkage == nil {
			u.debug = debugOf(u.File)
		} else if len(u.describers) > 0 {
			u.debug = join(u.File, u.describers)
		}
	})
	return u.debug
}

// HasDebugSections reports, without reading any, whether the unit may have debug information.
func (u *Unit) HasDebugSections() bool {
	return slices.ContainsFunc(u.Describers(), func(file *object.File) bool {
		return file.SectionNamed(".debug_info") >= 0
	})
}

// Defined returns what the unit's debug information says of its own definition of a name, or nil.
func (u *Unit) Defined(name string) *External {
	return definitions.Get(u.File, func() map[uint64]*External {
		byName, all := map[uint64]*External{}, u.Debug().Externals
		for i := range slices.Backward(all) {
			if all[i].Role&Defines != 0 {
				byName[all[i].Name] = &all[i]
			}
		}
		return byName
	})[NameKey(name)]
}

var definitions object.Memo[map[uint64]*External]

// Names yields the names through which the unit can meet another, and whether it defines each.
func (u *Unit) Names() iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		if u.within != nil {
			for name, symbol := range u.linkedNames() {
				if !yield(name, symbol != nil) {
					return
				}
			}
			return
		}
		for symbol := range u.Externals() {
			if !yield(symbol.Name, symbol.Section != object.Undefined) {
				return
			}
		}
	}
}

// Externals yields the symbols that other units can see, and those that the unit leaves undefined.
func (u *Unit) Externals() iter.Seq[*object.Symbol] {
	return func(yield func(*object.Symbol) bool) {
		if u.linkage == nil {
			for i := range u.File.Symbols {
				if s := &u.File.Symbols[i]; s.Binding != object.Local && !yield(s) {
					return
				}
			}
			return
		}
		for i := range u.linkage.Exports {
			if export := &u.linkage.Exports[i]; isOwnExport(export) && !yield(&export.Symbol) {
				return
			}
		}
		for _, each := range u.linkage.Imports {
			if u.Definition(each.Name) == nil && !yield(&object.Symbol{Name: each.Name, Section: object.Undefined}) {
				return
			}
		}
	}
}

// isOwnExport leaves out the exports that only stand for another image's.
func isOwnExport(e *object.Export) bool { return !e.Stub && !e.Copied && !e.Retired && e.Alias == nil }

// Definition returns the unit's definition of an external name, or nil.
func (u *Unit) Definition(name string) *object.Symbol {
	if u.within != nil {
		return u.linkedNames()[name]
	}
	if u.linkage != nil {
		for export := range u.linkage.Exported(object.KeyOf(name)) {
			if isOwnExport(export) {
				return &export.Symbol
			}
		}
		return nil
	}
	for symbol := range u.File.Named(name) {
		if symbol.Binding != object.Local {
			return symbol
		}
	}
	return nil
}

// Imports reports whether the unit uses a name that it does not define.
func (u *Unit) Imports(name string) bool {
	if u.within != nil {
		symbol, used := u.linkedNames()[name]
		return used && symbol == nil
	}
	return importsOf(u.File)[name] || u.isCopied(name)
}

// isCopied reports whether an executable has room of its own for a library's variable, which hides the import.
func (u *Unit) isCopied(name string) bool {
	if u.linkage != nil {
		for range u.linkage.Imported(object.KeyOf(name)) {
			return u.Definition(name) == nil
		}
	}
	return false
}

// Written returns where the unit has a function written, whether it has code for it or only inlined it, or nil.
func (u *Unit) Written(name string) *Definition {
	for symbol := range u.File.Named(name) {
		return Copy{u, symbol}.Written()
	}
	return u.Debug().Inlined(name)
}

// CouldInline reports whether the unit shows a definition of a name.
func (u *Unit) CouldInline(name string) bool {
	for range u.File.Named(name) {
		return true
	}
	return u.Debug().Inlined(name) != nil
}
