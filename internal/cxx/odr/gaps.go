package odr

import (
	"slices"

	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/cxxname"
	"linkonce/internal/dwarf/die"
	"linkonce/internal/link"
	"linkonce/internal/object"
)

// Undescribed notes the units whose debug information lacks something, and the errors from reading it.
// Units in C count only with alsoC.
func Undescribed(s *meet.Scope, what string, has func(*facts.Debug) bool, alsoC bool) (n Notes) {
	if s.Whole != nil {
		n.failed(s.Whole.Debug().Err)
	}
	for _, u := range s.Compared() {
		symbols, debug := u.Symbols(), u.Debug()
		// Swift's objects borrow some C++ names, which nobody wrote.
		matters := symbols.HasCXX && (!symbols.HasSwift || u.File.Linked()) ||
			alsoC && symbols.HasC && !symbols.HasSwift
		switch {
		case n.failed(debug.Err):
		case matters && !debug.HasUnits && u.File.Linked() && !link.HasLocals(u.File): // -g may well have been passed
			n.blind("stripped, with no debug information; scan it before it is stripped, or with its debug file", u)
		case matters && !debug.HasUnits:
			n.blind("no debug information; compile with -g", u)
		case matters && (debug.Language == die.CXX || debug.Language == die.C && alsoC) && !has(debug):
			n.blind("debug information without "+what+"; compile with -g2", u)
		}
	}
	return n
}

func (n *Notes) blind(why string, u *facts.Unit) {
	n.Unknown = append(n.Unknown, Gap{why, []*facts.Unit{u}})
}

// OnlyDeclaring notes the units that only declare a class whose layout their compiler may have left out.
func OnlyDeclaring(s *meet.Scope) (n Notes) {
	if s.Whole != nil && s.Whole.Debug().Merged && s.Whole.Debug().Language == die.CXX {
		n.blind("dsymutil and Clang's link-time optimization keep one C++ type of each name; "+
			"scan the objects of a build without that", s.Whole)
	}
	described := map[uint64]facts.TypeRef{}
	for _, u := range s.Compared() {
		for _, t := range u.Debug().Types {
			if t.HasMethods && !described[t.Key].HasVirtuals {
				described[t.Key] = t
			}
		}
	}
	for _, u := range s.Compared() {
		debug := u.Debug()
		flag := "-femit-class-debug-always"
		if debug.Compiler.IsClang() {
			flag = "-fstandalone-debug"
		}
		// With the flag, which is the default for Apple's targets, the source itself only declares what is left.
		passed := slices.Contains(debug.Compiler.Flags, flag) ||
			u.File.Traits().DebugBundles && !slices.Contains(debug.Compiler.Flags, "-fno-standalone-debug")
		if debug.Compiler.IsClang() && len(debug.Compiler.Flags) == 0 && len(debug.Declared) > 0 {
			passed = passed || describesOthersClass(u)
			flag += " -grecord-command-line"
		}
		var own map[uint64]bool
		if debug.HasTypes && slices.ContainsFunc(debug.Declared, func(c facts.Declared) bool {
			other := described[c.Key]
			if !c.Used && (passed || !other.HasVirtuals && (!other.HasMethods || !debug.Compiler.IsClang())) {
				return false
			}
			if own == nil {
				own = map[uint64]bool{}
				for _, t := range debug.Types {
					own[t.Key] = true
				}
			}
			return !own[c.Key]
		}) {
			n.blind("debug information that only declares some classes; compile with "+flag, u)
		} else if debug.Compiler.IsClang() && debug.Language == die.CXX && constructsUnnamed(u, described) {
			n.blind("debug information without the classes that no variable has; "+
				"compile with -fstandalone-debug -fno-eliminate-unused-debug-types", u)
		}
	}
	return n
}

// constructsUnnamed reports whether an object constructs a class that another unit describes, and has no entry for it.
// Clang writes none for the class of a temporary.
func constructsUnnamed(u *facts.Unit, described map[uint64]facts.TypeRef) bool {
	if u.File.Kind != object.Relocatable || !u.Debug().HasTypes {
		return false
	}
	for name, defined := range u.Names() {
		if defined || cxxname.InStandard(name) || !cxxname.IsConstructor(name) {
			continue
		}
		key := facts.OwnerKey(name)
		if described[key].HasMethods &&
			!slices.ContainsFunc(u.Debug().Types, func(t facts.TypeRef) bool { return t.Key == key }) &&
			!slices.ContainsFunc(u.Debug().Declared, func(c facts.Declared) bool { return c.Key == key }) {
			return true
		}
	}
	return false
}

// describesOthersClass reports whether a unit describes a class that only other units construct. Clang does that only
// under -fstandalone-debug, which it does not record by default.
func describesOthersClass(u *facts.Unit) bool {
	imported := map[uint64]bool{} // by class: whether the unit defines none of its constructors
	for name, defined := range u.Names() {
		if cxxname.IsMangled(name) && !cxxname.InStandard(name) && cxxname.Parse(name).Role == cxxname.Constructor {
			all, seen := imported[facts.OwnerKey(name)]
			imported[facts.OwnerKey(name)] = !defined && (all || !seen)
		}
	}
	return slices.ContainsFunc(u.Debug().Types, func(t facts.TypeRef) bool { return imported[t.Key] })
}

// WithoutPrototypes notes the objects that call another's C function, and do not describe how they declare it.
func WithoutPrototypes(s *meet.Scope) (n Notes) {
	for _, u := range filtered(s.Compared(), hidesPrototypes) {
		for name, defined := range u.Names() {
			definer := s.Definer(u, name)
			if !defined && definer != nil && definer.Defined(name) != nil && definer.Defined(name).IsFunction {
				n.blind("Clang describes no prototypes without optimization; compile with -Og", u)
				break
			}
		}
	}
	return n
}
