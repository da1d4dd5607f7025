package objc

import (
	"cmp"
	"slices"
	"strings"

	"linkonce/internal/cxx/excuse"
	"linkonce/internal/object"
)

// Source is a file whose categories are compared.
type Source struct {
	*Metadata
	// Names returns the file that has its symbols: itself or its dSYM.
	Names func() *object.File
	// Resolve, if set, returns the file and address of a class that it imports, or a nil file.
	Resolve func(symbol string) (*object.File, uint64)
}

// Method is one implementation of a selector.
type Method struct {
	object.ObjCMethod
	Source   *Source
	Category string // "" where a linker has merged the category, and no symbol names it

	inClass bool // it is in the class's own list
	merged  bool // a list has its selector twice
}

// Conflict is a selector that several categories give to one class, with different code.
type Conflict struct {
	Class   string   // the runtime's name, or the symbol of a Swift class that is only imported
	Methods []Method // as the runtime attaches them, if it takes the sources in order: the last one hides the rest
}

// classKey tells apart two classes of one name, since each gets only the categories that are bound to it.
type classKey struct {
	file   *object.File
	addr   uint64
	symbol string // where there is no file
}

type methodKey struct {
	class    classKey
	selector string
}

// Conflicts compares the categories of some objects, or of some images.
func Conflicts(sources []*Source) (conflicts []Conflict, excused []excuse.Applied) {
	t := table{methods: map[methodKey][]Method{}, names: map[classKey]string{}}
	for _, source := range sources {
		for _, category := range source.Categories {
			t.add(t.classOf(source, category.Class), category.Methods, Method{Source: source, Category: category.Name})
		}
	}
	for _, source := range sources {
		for _, class := range source.Classes {
			t.addClass(source, class)
		}
	}
	for _, key := range t.order {
		methods := t.methods[key]
		if len(methods) < 2 {
			continue
		}
		class := cmp.Or(t.names[key.class], "a Swift class")
		differs := func(m Method) bool { return !sameCode(m, methods[0]) }
		switch methods = fromCategories(methods); {
		case key.selector == "+load":
			excused = append(excused, excuse.Applied{Name: MethodName(class, key.selector), Excuse: excuse.LoadMethod})
		case len(methods) < 2:
			excused = append(excused, excuse.Applied{Name: MethodName(class, key.selector), Excuse: excuse.OwnMethod})
		case slices.ContainsFunc(methods, differs):
			conflicts = append(conflicts, Conflict{class, methods})
		}
	}
	return conflicts, excused
}

// MethodName returns the like of "-[NSString digest]".
func MethodName(class, selector string) string {
	return selector[:1] + "[" + Readable(class) + " " + selector[1:] + "]"
}

type table struct {
	methods map[methodKey][]Method
	order   []methodKey
	names   map[classKey]string
}

func (t *table) classOf(source *Source, class object.Pointer) classKey {
	key := classKey{file: source.File, addr: class.Addr}
	if class.Symbol == "" && !source.File.Linked() { // other objects know it by its symbol
		for symbol := range source.File.At(class.Addr) {
			if symbol.Binding != object.Local && (class.Symbol == "" || strings.HasPrefix(symbol.Name, "$s")) {
				class.Symbol = symbol.Name
			}
		}
	}
	if class.Symbol != "" {
		key = classKey{symbol: class.Symbol}
		if source.Resolve != nil {
			if file, addr := source.Resolve(class.Symbol); file != nil {
				key = classKey{file: file, addr: addr}
			}
		}
		t.names[key] = strings.TrimPrefix(class.Symbol, ClassSymbolPrefix)
	}
	return key
}

// add enters a list backwards, since its first entry for a selector hides the others.
func (t *table) add(class classKey, list []object.ObjCMethod, method Method) {
	seen := map[string]int{}
	for _, each := range list {
		seen[each.Selector]++
	}
	for _, each := range slices.Backward(list) {
		key := methodKey{class, each.Selector}
		method.ObjCMethod = each
		method.merged = seen[each.Selector] > 1
		if t.methods[key] == nil && method.inClass && !method.merged {
			continue // as nearly all are
		}
		if t.methods[key] == nil {
			t.order = append(t.order, key)
		}
		t.methods[key] = append(t.methods[key], method)
	}
}

// addClass enters the methods of a class in an image, among which a linker may have put those of its categories.
func (t *table) addClass(source *Source, class object.ObjCClass) {
	if source.File.Linked() {
		key := classKey{file: source.File, addr: class.Addr}
		t.names[key] = class.Name
		t.add(key, class.Methods, Method{Source: source, inClass: true})
	}
}

// fromCategories puts methods in the runtime's order, names their categories, and drops the class's own.
// A category that replaces that one is taken to mean it.
func fromCategories(methods []Method) []Method {
	var inClass, attached []Method
	for _, m := range methods {
		symbols := m.symbols()
		if m.merged || m.inClass {
			m.Category = ""
		}
		if len(symbols) == 1 { // of functions that a linker has folded, none is known to be the one meant
			m.Category = cmp.Or(categoryIn(symbols[0]), m.Category)
		}
		if m.inClass {
			inClass = append(inClass, m)
		} else {
			attached = append(attached, m)
		}
	}
	// The class's own comes first. Without a symbol, it cannot be told from a category's.
	if len(inClass) > 0 && inClass[0].Category == "" {
		inClass = inClass[1:]
	}
	return append(inClass, attached...)
}

func (m Method) symbols() (names []string) {
	for symbol := range m.Source.Names().At(m.Addr) {
		names = append(names, symbol.Name)
	}
	return names
}
