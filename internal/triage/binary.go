package triage

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"sync"

	"linkonce/internal/arch/target"
	"linkonce/internal/finding"
	"linkonce/internal/object"
	"linkonce/internal/swift/frame"
	"linkonce/internal/swift/mangling"
	"linkonce/internal/symname"
	"linkonce/internal/work"
)

// binary is a scanned image, with the indexes that relate it to a stack. Each is made on first use.
// A function is known by the address of its entry.
type binary struct {
	file  *object.File
	names *object.File // the file itself, or its debug file
	name  string       // as findings have it
	id    string

	followed bool // it was not named, but a program loads it

	code   func() *frame.Image
	starts func() []uint64
	index  func() *nameIndex
	async  func() []frame.Function
}

type nameIndex struct {
	parts     map[string][]uint64 // of an async function, by its mangled name
	byName    map[string][]uint64 // entries, by readable name
	byOutline map[string][]uint64
}

func newBinary(pool *work.Pool, file, debug *object.File) *binary {
	b := &binary{file: file, names: cmp.Or(debug, file), name: file.Name, id: file.Build().ID}
	b.code = sync.OnceValue(func() *frame.Image { return frame.NewImage(b.file) })
	b.starts = sync.OnceValue(b.file.FunctionStarts)
	b.index = sync.OnceValue(b.indexNames)
	b.async = sync.OnceValue(func() []frame.Function {
		functions, _ := b.code().Functions(pool, b.names)
		return functions
	})
	return b
}

func (b *binary) indexNames() *nameIndex {
	index := &nameIndex{map[string][]uint64{}, map[string][]uint64{}, map[string][]uint64{}}
	for i := range b.names.Symbols {
		symbol := &b.names.Symbols[i]
		if !b.names.IsCode(symbol) || symbol.Is(object.Label) {
			continue
		}
		if whole := mangling.WholeFunction(symbol.Name); whole != symbol.Name {
			index.parts[whole] = append(index.parts[whole], symbol.Addr)
			continue
		}
		name := symname.Readable(symbol.Name)
		index.byName[name] = append(index.byName[name], symbol.Addr)
		index.byOutline[outline(name)] = append(index.byOutline[outline(name)], symbol.Addr)
	}
	return index
}

// functionAt returns the function that holds an address, or the body of the async record there.
// Other data stands for itself.
func (b *binary) functionAt(addr uint64) []uint64 {
	symbol := b.names.Covering(addr)
	section := b.file.SectionAt(addr)
	switch {
	case section < 0:
		return nil
	case symbol != nil && frame.IsRecord(symbol.Name):
		// Several bodies can have the record's name.
		record, _ := frame.ReadRecord(b.file, symbol.Addr)
		return []uint64{record.Entry}
	case symbol != nil && mangling.WholeFunction(symbol.Name) != symbol.Name:
		return b.named(mangling.WholeFunction(symbol.Name))
	}
	// In a stripped binary the nearest symbol can be several functions back.
	var start uint64
	if symbol != nil {
		start = symbol.Addr
	}
	if after, _ := slices.BinarySearch(b.starts(), addr+1); after > 0 && b.file.Sections[section].Is(object.Code) {
		start = max(start, b.starts()[after-1])
	}
	if !b.file.Sections[section].Contains(start) {
		start = addr
	}
	return []uint64{start}
}

func (b *binary) named(symbol string) (addrs []uint64) {
	if symbol == "" {
		return nil
	}
	for each := range b.names.Named(symbol) {
		addrs = append(addrs, each.Addr)
	}
	return addrs
}

// spelled returns the functions that a log's name can stand for.
func (b *binary) spelled(function string) []uint64 {
	if addrs := b.named(mangling.WholeFunction(function)); len(addrs) > 0 {
		return addrs
	}
	name := spelling(function)
	index := b.index()
	for _, addrs := range [][]uint64{
		index.byName[name], index.byOutline[outline(name)], index.byOutline[withoutModule(outline(name))],
	} {
		if len(addrs) > 0 {
			return addrs
		}
	}
	return nil
}

// symbolAt returns the mangled name of a function, or nothing.
func (b *binary) symbolAt(function uint64) string {
	for symbol := range b.names.At(function) {
		return strings.Clone(symbol.Name)
	}
	return ""
}

// parts returns where an async function resumes.
func (b *binary) parts(function uint64) []uint64 { return b.index().parts[b.symbolAt(function)] }

// uses returns what a function, in any of its parts, calls or mentions.
func (b *binary) uses(function uint64) (used []uint64) {
	if section := b.file.SectionAt(function); section < 0 || !b.file.Sections[section].Is(object.Code) {
		return nil
	}
	for _, part := range append([]uint64{function}, b.parts(function)...) {
		for _, addr := range b.code().References(part) {
			// Position-independent code reaches a weak symbol through a slot.
			if section := b.file.SectionAt(addr); strings.HasSuffix(b.file.Sections[section].Name, "got") {
				pointer := b.file.PointerAt(addr)
				used = append(used, b.named(pointer.Symbol)...)
				addr = pointer.Addr
			}
			used = append(used, b.functionAt(addr)...)
		}
	}
	return used
}

// subjects returns the addresses of what a finding is about.
func (b *binary) subjects(f *finding.Finding) (addrs []uint64) {
	if f.Symbol != "" || f.Async == nil {
		return b.named(f.Symbol)
	}
	entry := number(f.Async.Entry)
	for _, function := range b.async() {
		if function.Entry == entry {
			addrs = append(addrs, entry, function.Record)
		}
	}
	return addrs
}

// trapsAt reports whether the instruction at an address raises SIGILL on purpose.
func (b *binary) trapsAt(addr uint64) bool {
	return slices.ContainsFunc(target.Of(b.file).IllegalTraps, func(trap string) bool {
		return bytes.HasPrefix(b.file.From(addr), []byte(trap))
	})
}
