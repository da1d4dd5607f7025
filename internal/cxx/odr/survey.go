package odr

import (
	"slices"
	"strings"

	"linkonce/internal/cxx/cxxinfo"
	"linkonce/internal/dwarf/die"
	"linkonce/internal/object"
	"linkonce/internal/symname"
)

// survey is what one look at a file's symbols finds.
type survey struct {
	modes     cxxinfo.Modes
	imports   []uint64                  // the hashes of the C names that it leaves undefined
	variables []surveyed                // the C variables that it defines
	bases     []string                  // the user's classes whose type information it imports, mangled
	tables    map[string]*object.Symbol // the virtual tables that it defines
	hasCXX    bool
	hasSwift  bool
	hasCode   bool
}

type surveyed struct {
	hash   uint64
	symbol *object.Symbol
}

func (p *Peers) surveyOf(file *object.File) *survey {
	if s, known := p.surveys.Known(file); known {
		return s
	}
	if isSlight(file) {
		return p.newSurvey(file)
	}
	return p.surveys.Get(file, func() *survey { return p.newSurvey(file) })
}

func (p *Peers) newSurvey(file *object.File) *survey {
	s := &survey{}
	if image := p.imageFor(file); image != nil {
		for i := range image.Exports {
			if export := &image.Exports[i]; !export.Stub && !export.Copied && !export.Retired && export.Defined() {
				s.add(file, &export.Symbol)
			}
		}
		for i := range image.Imports {
			if name := image.Imports[i].Name; !strings.HasPrefix(name, "_ZTI") ||
				p.definitionIn(file, name) == nil {
				s.addImport(name)
			}
		}
		return s
	}
	for i := 0; i < len(file.Symbols) && (!s.hasSwift || s.hasCXX); i++ {
		if symbol := &file.Symbols[i]; symbol.Section == object.Undefined {
			s.addImport(symbol.Name)
		} else if !s.hasCXX || !s.modes.AreAllOfAUnit() || symbol.Binding == object.Global || !file.IsCode(symbol) {
			s.add(file, symbol) // the name of one more inline function would tell nothing
		}
	}
	return s
}

func (s *survey) add(file *object.File, symbol *object.Symbol) {
	switch name := symbol.Name; {
	case strings.HasPrefix(name, "_ZTV"):
		s.hasCXX = true
		if s.tables == nil {
			s.tables = map[string]*object.Symbol{}
		}
		s.tables[name] = symbol
	case strings.HasPrefix(name, "_Z"):
		s.hasCXX = s.hasCXX || !isRust(name)
		s.modes |= cxxinfo.ModeOfSymbol(name)
	case symbol.Binding == object.Local:
	case symname.IsSwift(name):
		s.hasSwift = true
	case file.IsCode(symbol):
		s.hasCode = true
	case symbol.Section != object.Absolute && !symbol.Is(object.Label) && !isCompilerData(name):
		s.variables = append(s.variables, surveyed{cxxinfo.NameHash(name), symbol})
	}
}

func (s *survey) addImport(name string) {
	switch class, isInfo := strings.CutPrefix(name, "_ZTI"); {
	case isInfo:
		// A user's class starts with the length of a name. Pointers and the standard library's types have letters.
		if name := strings.TrimPrefix(class, "N"); len(class) > 2 && name[0] >= '1' && name[0] <= '9' {
			s.bases = append(s.bases, class)
		}
	case strings.HasPrefix(name, "_Z"):
		s.modes |= cxxinfo.ModeOfSymbol(name)
	case name != "" && !isCompilerData(name):
		s.imports = append(s.imports, cxxinfo.NameHash(name))
	}
}

// isRust reports whether a name is in Rust's older mangling, which is C++'s with a hash for the last part.
func isRust(name string) bool {
	const hashed = len("17h0123456789abcdefE")
	name, _, _ = strings.Cut(name, ".llvm.")
	return len(name) > hashed && name[len(name)-1] == 'E' && strings.HasPrefix(name[len(name)-hashed:], "17h")
}

// HasCXXNames reports whether a binary defines something in C++ that a linker could have merged. Rust borrows
// the mangling, and Swift's start-up code and runtime are not the user's.
func HasCXXNames(file *object.File) bool {
	return slices.ContainsFunc(file.Symbols, func(s object.Symbol) bool {
		if s.Section == object.Undefined || !strings.HasPrefix(s.Name, "_Z") {
			return false
		}
		isPrivate := strings.HasPrefix(s.Name, "_ZL") || strings.Contains(s.Name, "_GLOBAL__N_")
		return !isPrivate && !isRust(s.Name) && !strings.Contains(s.Name, "5swift") &&
			!strings.Contains(s.Name, "__swift")
	})
}

// Gaps returns the files whose debug information lacks something, by the reason, and those that are damaged.
// Each reason ends with what would put it there. Files in C count only with alsoC.
func (p *Peers) Gaps(what string, has func(*cxxinfo.Summary) bool, alsoC bool) (map[string][]*object.File, []error) {
	blind := map[string][]*object.File{}
	var damage []error
	for i, file := range p.files {
		symbols := p.surveyed[i]
		if symbols.hasSwift && !symbols.hasCXX && p.process == nil {
			continue
		}
		debug := p.debug[i]
		matters := (!symbols.hasSwift || p.process != nil && symbols.hasCXX) &&
			(symbols.hasCXX || alsoC && (symbols.hasCode || symbols.variables != nil))
		var reason string
		switch {
		case debug.Err != nil:
			reason = "unreadable debug information"
			damage = append(damage, debug.Err)
		case debug.LostSplit:
			reason = die.ErrNoSplitFile.Error()
		case !debug.HasUnits && matters:
			reason = "no debug information; compile with -g"
		case (debug.Language == die.CXX || debug.Language == die.C && alsoC) && !has(debug) && matters:
			reason = "debug information without " + what + "; compile with -g2"
		default:
			continue
		}
		blind[reason] = append(blind[reason], file)
	}
	return blind, damage
}

// OnlyDeclaring returns the files that depend on a class whose layout their compiler left out, by the reason.
func (p *Peers) OnlyDeclaring() map[string][]*object.File {
	blind := map[string][]*object.File{}
	for _, each := range p.weighty {
		if debug := each.debug; debug.OnlyDeclares > 0 && debug.HasTypes {
			flag := "-femit-class-debug-always"
			if debug.Compiler.IsClang() {
				flag = "-fstandalone-debug"
			}
			reason := "debug information that only declares some classes; compile with " + flag
			blind[reason] = append(blind[reason], each.file)
		}
	}
	return blind
}
