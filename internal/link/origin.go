package link

import (
	"cmp"
	"path/filepath"
	"slices"

	"linkonce/internal/object"
)

var (
	namedFiles object.Memo[*object.File]
	credits    object.Memo[map[object.DebugSymbol]string]
)

// WithSymbols returns the image's file, with the symbols of its debug file if it was stripped of its own.
func (i *Image) WithSymbols() *object.File {
	if i.System {
		return i.File
	}
	return namedFiles.Get(i.File, func() *object.File {
		if HasLocals(i.File) || i.Debug() == nil {
			return i.File
		}
		named := i.File.WithData(i.File.Data)
		named.Symbols = nil
		for _, s := range i.Debug().Symbols {
			if s.Defined() {
				s.Section = int32(i.File.SectionAt(s.Addr))
				named.Symbols = append(named.Symbols, s)
			}
		}
		return named
	})
}

// IsStripped reports whether the names that the image does not export are lost.
func (i *Image) IsStripped() bool { return !HasLocals(i.WithSymbols()) }

// HasLocals reports whether a binary still has private names.
func HasLocals(file *object.File) bool {
	return slices.ContainsFunc(file.Symbols, func(s object.Symbol) bool {
		return s.Binding == object.Local && s.Defined() && !s.Is(object.Label)
	})
}

// Supplier returns the object's definition that one of the image's was linked from, if that can be told.
func (i *Image) Supplier(symbol *object.Symbol) Copy {
	credited := i.credited(symbol)
	var copies []Copy
	for _, file := range i.Inputs().Objects {
		if credited != "" && filepath.Base(credited) != filepath.Base(file.Name) {
			continue
		}
		for each := range file.Named(symbol.Name) {
			if each.Defined() && (symbol.Binding == object.Local || each.Binding != object.Local) {
				copies = append(copies, Copy{file, each})
			}
		}
	}
	isPrivate := func(c Copy) bool { return c.Symbol.Binding == object.Local }
	if len(copies) == 0 || len(copies) > 1 && slices.ContainsFunc(copies, isPrivate) {
		return Copy{}
	}
	return narrow(copies, func(c Copy) bool { return c.Symbol.Binding == object.Global })[0]
}

// credited returns the object to which the debug map ascribes a symbol, or "".
func (i *Image) credited(symbol *object.Symbol) string {
	objects := credits.Get(i.File, func() map[object.DebugSymbol]string {
		objects := map[object.DebugSymbol]string{}
		for _, entry := range i.File.DebugMap() {
			for _, each := range entry.Symbols() {
				objects[each] = entry.Path
			}
		}
		return objects
	})
	return cmp.Or(objects[object.DebugSymbol{Name: symbol.Name, Addr: symbol.Addr}],
		objects[object.DebugSymbol{Name: symbol.Name}])
}

// Origin names the object that a definition was linked from, or is "" where neither the debug map nor the link's
// inputs say.
func (i *Image) Origin(symbol *object.Symbol) string {
	if i.System || symbol == nil {
		return ""
	}
	if credited := i.credited(symbol); credited != "" {
		return credited
	}
	if from := i.Supplier(symbol); from.File != nil {
		return from.File.Name
	}
	return ""
}

// Clients returns, for each image, the others whose references to a name reach it.
func (p *Program) Clients(name string) map[*Image][]*Image {
	clients := map[*Image][]*Image{}
	for _, b := range p.BindingsOf(name) {
		if b.To.Image != b.From {
			clients[b.To.Image] = append(clients[b.To.Image], b.From)
		}
	}
	return clients
}
