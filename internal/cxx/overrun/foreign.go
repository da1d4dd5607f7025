package overrun

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"linkonce/internal/cxx/cxxinfo"
	"linkonce/internal/object"
)

// A class is foreign to an object that constructs it and has no layout of it. Compilers leave the layout to the file
// that has the constructor or the virtual table, so no comparison of types shows the size that this object assumed.

// otherCallers is how many callers of a constructor in one object, and how many calls in each, are followed for objects
// outside the heap. A wrong size is wrong in all of them, but not each shows the room that it gives.
const otherCallers = 4

// construction is a function that makes an object of a foreign class.
type construction struct {
	function    *object.Symbol
	constructor string // empty where the function is followed for what it allocates
}

// use is what it means that code refers to a symbol.
type use uint8

const (
	usesConstructor use = 1 << iota
	usesTable
	usesAllocator

	usesForeign = usesConstructor | usesTable
)

// foreignClass is a class as it stands in mangled names. An instance of a template stands with its constructor.
type foreignClass struct {
	name     string
	hasTable bool // that is imported, so the constructor may be inline
}

func importedClass(symbol string) (class foreignClass, constructor string, ok bool) {
	if class.name, class.hasTable = strings.CutPrefix(symbol, "_ZTV"); class.hasTable {
		if nested, isNested := strings.CutPrefix(class.name, "N"); isNested {
			class.name = strings.TrimSuffix(nested, "E")
		}
		symbol = "_ZN" + class.name + "C1Ev"
	}
	if !mayBeConstructor(symbol) || IsStandard(symbol) || strings.HasPrefix(class.name, "10__cxxabiv1") {
		return class, "", false
	}
	member := cxxinfo.MemberName(symbol)
	if !class.hasTable {
		class.name = symbol[len("_ZN") : len(symbol)-len(member)]
	}
	// C2 constructs a base, whose room the layout of the derived class shows.
	return class, symbol, member == "" || strings.HasPrefix(member, "C1")
}

func foreignClasses(file *object.File, types []cxxinfo.TypeHash) []foreignClass {
	classes, keys := map[foreignClass]uint64{}, map[uint64]bool{}
	for i := range file.Symbols {
		if file.Symbols[i].Section != object.Undefined {
			continue
		}
		if class, constructor, ok := importedClass(file.Symbols[i].Name); ok {
			classes[class] = cxxinfo.OwnerKey(constructor)
			keys[classes[class]] = true
		}
	}
	for i := range types {
		delete(keys, types[i].Key)
	}
	maps.DeleteFunc(classes, func(_ foreignClass, key uint64) bool { return !keys[key] })
	return slices.Collect(maps.Keys(classes))
}

// usesOfSymbols returns, for each symbol of an object, what a reference to it means.
func usesOfSymbols(file *object.File, classes []foreignClass) []use {
	uses := make([]use, len(file.Symbols))
	someInline := slices.ContainsFunc(classes, func(class foreignClass) bool { return class.hasTable })
	for i := range file.Symbols {
		s := &file.Symbols[i]
		if s.Binding == object.Local || s.Defined() && !someInline && sharedBlock(s.Name) == "" {
			continue
		}
		if !s.Defined() && allocators[s.Name] != nil {
			uses[i] = usesAllocator
		}
		var within use // what the symbol is if a class is anywhere in its name
		if s.Defined() && sharedBlock(s.Name) != "" {
			within = usesConstructor
		} else if !s.Defined() && strings.HasPrefix(s.Name, "_ZTV") {
			within = usesTable // the constructor was inlined
		}
		for _, class := range classes {
			if within != 0 && strings.Contains(s.Name, class.name) {
				uses[i] = within
			} else if class.isMadeBy(s) {
				uses[i] = usesConstructor
			}
		}
	}
	return uses
}

func (class foreignClass) isMadeBy(s *object.Symbol) bool {
	member, ours := strings.CutPrefix(strings.TrimPrefix(s.Name, "_ZN"), class.name)
	return ours && (member == "" || strings.HasPrefix(member, "C1") ||
		class.hasTable && s.Defined() && strings.HasPrefix(member, "C2")) // Clang calls this where the two are alike
}

// constructionsIn finds where an object makes objects of its foreign classes.
func constructionsIn(file *object.File, types []cxxinfo.TypeHash) (found []construction) {
	classes := foreignClasses(file, types)
	if len(classes) == 0 {
		return nil
	}
	defer file.Release(file.Bulk)
	callers := map[int32][]*object.Symbol{} // by constructor
	eachReference(file, usesOfSymbols(file, classes), func(function *object.Symbol, to int32, used use) {
		if block := file.Symbols[to].Name; sharedBlock(block) != "" {
			found = append(found, construction{function, block})
			return
		}
		if used&usesAllocator != 0 {
			found = append(found, construction{function: function})
		}
		if used&usesConstructor != 0 {
			callers[to] = append(callers[to], function)
		}
	})
	for constructor, functions := range callers {
		slices.SortFunc(functions, func(a, b *object.Symbol) int {
			return cmp.Or(cmp.Compare(file.Extent(a), file.Extent(b)), cmp.Compare(a.Addr, b.Addr))
		})
		functions = slices.Compact(functions)
		for _, function := range functions[:min(len(functions), otherCallers)] {
			found = append(found, construction{function, file.Symbols[constructor].Name})
		}
	}
	return slices.Compact(found)
}

// eachReference visits the references of code to foreign classes. used also says whether the function allocates.
func eachReference(file *object.File, uses []use, visit func(function *object.Symbol, to int32, used use)) {
	var relocs []object.Reloc
	for i := range file.Sections {
		section := &file.Sections[i]
		if !section.Is(object.Code) {
			continue
		}
		relocs, _ = file.AppendRelocs(relocs[:0], i) // the rules that compare copies report damage
		kept := 0
		for j := range relocs {
			if to := relocs[j].Symbol; to != object.NoSymbol && uses[to] != 0 {
				relocs[kept] = relocs[j]
				kept++
			}
		}
		relocs = relocs[:kept]
		slices.SortFunc(relocs, func(a, b object.Reloc) int { return cmp.Compare(a.Offset, b.Offset) })
		var function *object.Symbol
		var allocates use
		for _, r := range relocs {
			addr := section.Addr + r.Offset
			if uses[r.Symbol]&usesForeign == 0 {
				continue
			}
			if function == nil || addr-function.Addr >= file.Extent(function) {
				if function, allocates = file.Covering(addr), 0; function == nil {
					continue
				}
				for _, other := range object.Within(relocs, function.Addr-section.Addr, file.Extent(function)) {
					allocates |= uses[other.Symbol] & usesAllocator
				}
			}
			visit(function, r.Symbol, uses[r.Symbol]|allocates)
		}
	}
}
