package odr

import (
	"maps"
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

// OnlyDeclaring notes the units that use a class whose layout their compiler may have left out.
func OnlyDeclaring(s *meet.Scope) (n Notes) {
	if s.Whole != nil && s.Whole.Debug().Merged && s.Whole.Debug().Language == die.CXX {
		n.blind("dsymutil and Clang's link-time optimization keep one C++ type of each name; "+
			"scan the objects of a build without that", s.Whole)
	}
	units := filtered(s.Compared(), func(u *facts.Unit) bool {
		return u.Debug().HasTypes && u.Debug().Language == die.CXX
	})
	described := map[uint64]bool{}
	for _, u := range units {
		for _, t := range u.Debug().Types {
			if t.HasMethods && !described[t.Key] {
				described[t.Key] = t.HasVirtuals
			}
		}
	}
	reasons := make([]string, len(units))
	s.Pool.Each(len(units), func(_, i int) {
		v := classView{s, units[i], described, map[uint64]bool{}}
		for _, t := range v.Debug().Types {
			v.own[t.Key] = true
		}
		reasons[i] = v.lack()
	})
	for i, why := range reasons {
		if why != "" {
			n.blind(why, units[i])
		}
	}
	return n
}

// classView is what one unit describes of the classes.
type classView struct {
	scope *meet.Scope
	*facts.Unit
	described map[uint64]bool // the classes with methods that any unit describes, and whether some are virtual
	own       map[uint64]bool // the types that this one describes
}

// lack says which classes the unit lacks and what would describe them, or returns "".
func (v classView) lack() string {
	compiler, flag := v.Debug().Compiler, "-femit-class-debug-always"
	if compiler.IsClang() {
		flag = "-fstandalone-debug"
	}
	var used, named bool // there is a class that the code depends on, and one that it may depend on
	for _, c := range v.Debug().Declared {
		if hasVirtuals, hasMethods := v.described[c.Key]; !v.own[c.Key] {
			used, named = used || c.Used, named || hasVirtuals || hasMethods && compiler.IsClang()
		}
	}
	// With the flag, which is the default for Apple's targets, the source itself only declares what is left.
	passed := slices.Contains(compiler.Flags, flag) ||
		v.File.Traits().DebugBundles && !slices.Contains(compiler.Flags, "-fno-standalone-debug")
	unrecorded, record := compiler.IsClang() && len(compiler.Flags) == 0, ""
	if unrecorded {
		record = " -grecord-command-line"
	}
	if used || named && !passed && (!unrecorded || !v.describesOthersClass()) {
		return "debug information that only declares some classes; compile with " + flag + record
	}
	const everyType = "-fno-eliminate-unused-debug-types"
	if compiler.IsClang() && !slices.Contains(compiler.Flags, everyType) && v.usesUnnamed() {
		return "debug information without the classes that no variable has; compile with " +
			flag + " " + everyType + record
	}
	return ""
}

// describesOthersClass reports whether the unit describes a class that only other units construct. Clang does that only
// under -fstandalone-debug, which it does not record by default.
func (v classView) describesOthersClass() bool {
	imported := map[uint64]bool{} // by class: whether the unit defines none of its constructors
	for name, defined := range v.Names() {
		if key := constructed(name); v.own[key] {
			all, seen := imported[key]
			imported[key] = !defined && (all || !seen)
		}
	}
	return slices.Contains(slices.Collect(maps.Values(imported)), true)
}

// constructed returns the key of the class that a symbol is a constructor of, or 0. It parses few of the others.
func constructed(name string) uint64 {
	if cxxname.InStandard(name) || cxxname.IsPlainlyTemplate(name) || !cxxname.IsConstructor(name) {
		return 0
	}
	return facts.OwnerKey(name)
}

// usesUnnamed reports whether the unit depends on a class that another describes, and has no entry for it at all.
// Clang writes none for the class of a temporary, or for one that it only reaches through another unit's pointer.
func (v classView) usesUnnamed() bool {
	declared := map[uint64]bool{}
	for _, c := range v.Debug().Declared {
		declared[c.Key] = true
	}
	isUnnamed := func(key uint64) bool {
		_, known := v.described[key]
		return known && !v.own[key] && !declared[key]
	}
	sources := map[string]bool{} // of pointers to such a class with virtual functions
	for name, defined := range v.Names() {
		if defined || cxxname.InStandard(name) {
			continue
		}
		if v.File.Kind == object.Relocatable && isUnnamed(constructed(name)) {
			return true
		}
		if owner := v.scope.Definer(v.Unit, name); owner != nil && slices.Contains(v.scope.Units, owner) {
			if e := owner.Defined(name); e != nil && v.described[e.Pointee] && isUnnamed(e.Pointee) {
				sources[name] = true
			}
		}
	}
	if len(sources) == 0 {
		return false
	}
	objects := v.scope.Objects(v.Unit)
	return len(objects) == 0 || slices.ContainsFunc(objects, func(u *facts.Unit) bool { return u.MayDispatch(sources) })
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
