package facts

import (
	"slices"
	"strings"

	"linkonce/internal/arch/track"
	"linkonce/internal/cxxname"
	"linkonce/internal/object"
	"linkonce/internal/symname"
)

// Symbols is what a unit's symbol table shows, which is all that a stripped library has.
type Symbols struct {
	Modes     Modes
	Imports   []uint64                  // the NameKey of each C name that it leaves undefined
	Variables []*object.Symbol          // the C variables that it defines
	Bases     []string                  // the type information that it imports, of the user's classes
	Tables    map[string]*object.Symbol // the virtual tables that it defines

	HasCXX, HasSwift, HasC bool
}

// Symbols reads the unit's symbol table.
func (u *Unit) Symbols() *Symbols {
	u.symbolsOnce.Do(func() {
		u.symbols = &Symbols{}
		if u.linkage != nil {
			for symbol := range u.Externals() {
				u.symbols.add(u.File, symbol)
			}
			return
		}
		for i := 0; i < len(u.File.Symbols) && (!u.symbols.HasSwift || u.symbols.HasCXX); i++ {
			u.symbols.add(u.File, &u.File.Symbols[i])
		}
	})
	return u.symbols
}

func (s *Symbols) add(file *object.File, symbol *object.Symbol) {
	name, defined := symbol.Name, symbol.Section != object.Undefined
	switch kind := cxxname.KindOf(name); {
	case kind == cxxname.Table && defined:
		if s.HasCXX = true; s.Tables == nil {
			s.Tables = map[string]*object.Symbol{}
		}
		s.Tables[name] = symbol
	case kind == cxxname.TypeInfo && !defined:
		if cxxname.Parse(name).IsUsers() {
			s.Bases = append(s.Bases, name)
		}
	case kind != cxxname.Plain:
		s.HasCXX = s.HasCXX || defined && !cxxname.IsRust(name)
		s.Modes |= modeOfClass(cxxname.StandardClass(name))
	case !defined: // an executable exports none of its Swift
		s.HasSwift = s.HasSwift || file.Linked() && symname.IsSwift(name)
		if name != "" && !IsCompilers(name) {
			s.Imports = append(s.Imports, NameKey(name))
		}
	case symbol.Binding == object.Local:
	case symname.IsSwift(name):
		s.HasSwift = true
	case file.IsCode(symbol):
		s.HasC = true
	case symbol.Section != object.Absolute && !symbol.Is(object.Label) && !IsCompilers(name):
		s.HasC = true
		s.Variables = append(s.Variables, symbol)
	}
}

// IsCompilers reports whether a variable is made by a compiler or its instrumentation: type information, guards,
// profile counters, Objective-C metadata and the like. No source could spell such a name.
func IsCompilers(name string) bool {
	if kind := cxxname.KindOf(name); kind != cxxname.Plain {
		return kind != cxxname.Entity
	}
	return cxxname.IsReserved(name) || strings.HasPrefix(name, "OBJC_") || strings.ContainsAny(name, "$. ")
}

// HasCXXNames reports whether a binary defines something in C++ that a linker could have merged. Rust borrows
// the mangling, and Swift's start-up code and runtime are not the user's.
func HasCXXNames(file *object.File) bool {
	return slices.ContainsFunc(file.Symbols, func(s object.Symbol) bool {
		if s.Section == object.Undefined || !cxxname.IsMangled(s.Name) || cxxname.IsRust(s.Name) {
			return false
		}
		name := cxxname.Parse(s.Name)
		return !name.Internal && !slices.ContainsFunc(name.Signature().Mentions, func(m cxxname.Mention) bool {
			return m.Identifier == "swift" || strings.HasPrefix(m.Identifier, "__swift")
		})
	})
}

var importSets object.Memo[map[string]bool]

// importsOf returns the names that a file leaves undefined, without the versions that a linker adds.
func importsOf(file *object.File) map[string]bool {
	return importSets.Get(file, func() map[string]bool {
		names := map[string]bool{}
		for i := range file.Symbols {
			if s := &file.Symbols[i]; s.Section == object.Undefined {
				name, _, _ := strings.Cut(s.Name, "@")
				names[name] = true
			}
		}
		return names
	})
}

// ImportedMembers returns the names that the unit uses and does not define, by the OwnerKey and in order.
func (u *Unit) ImportedMembers() map[uint64][]string {
	u.membersOnce.Do(func() {
		for name, defined := range u.Names() {
			if defined {
				continue
			}
			if key := OwnerKey(name); key != 0 {
				if u.members == nil {
					u.members = map[uint64][]string{}
				}
				u.members[key] = append(u.members[key], name)
			}
		}
		for _, names := range u.members {
			slices.Sort(names)
		}
	})
	return u.members
}

var sanitized object.Memo[bool]

// IsSanitized reports whether the sizes of a file's variables may include red zones.
func IsSanitized(file *object.File) bool {
	return sanitized.Get(file, func() bool {
		return slices.ContainsFunc(file.Symbols, func(s object.Symbol) bool {
			return strings.HasPrefix(s.Name, "__asan_") || strings.HasPrefix(s.Name, "__hwasan_")
		})
	})
}

// IsSwiftAlone reports whether Swift wrote an object and no C++ is in it, so that its DWARF need not be opened.
func IsSwiftAlone(file *object.File) bool {
	return swiftAlone.Get(file, func() bool { return hasOnlySwift(file) })
}

var swiftAlone object.Memo[bool]

func hasOnlySwift(file *object.File) (swift bool) {
	for i := 0; i < len(file.Symbols) && file.Kind == object.Relocatable; i++ {
		name := file.Symbols[i].Name
		if cxxname.IsMangled(name) {
			return false
		}
		swift = swift || file.Symbols[i].Defined() && strings.HasPrefix(name, "$s")
	}
	return swift
}

type importUses struct {
	uses map[string]*track.ImportUse
	err  error
}

var usesOfImports object.Memo[importUses]

// ImportUses returns what an object's code does with each C name that it leaves undefined.
func (u *Unit) ImportUses() (map[string]*track.ImportUse, error) {
	known := usesOfImports.Get(u.File, func() (found importUses) {
		found.uses, found.err = track.ImportUses(u.File)
		return found
	})
	return known.uses, known.err
}
