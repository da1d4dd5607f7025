package stale

import (
	"slices"
	"strings"

	"linkonce/internal/arch/target"
	"linkonce/internal/link/match"
	"linkonce/internal/object"
)

// maxNamesakes bounds the search among private functions of one name. Past it, nothing is concluded.
const maxNamesakes = 32

// result is what comparing one object found.
type result struct {
	external  int            // strong external functions
	present   int            // those of them that the binary holds
	matched   int            // the same, with private functions
	nowhere   bool           // a search of the binary's code found none of them
	lacking   *object.Symbol // a function that the binary would have to have
	differing []*object.Symbol
	err       error
}

// comparer keeps one worker's buffers.
type comparer struct {
	functions []function
	relocs    []object.Reloc
}

type function struct {
	addr   uint64
	symbol *object.Symbol
}

type outcome uint8

const (
	missing outcome = iota
	same
	different
)

func (c *comparer) compare(b *Binary, file *object.File) (r result) {
	if runs := b.cache.runsOf(file); runs != nil {
		for _, each := range runs {
			b.compareSection(file, each.functions, each.relocs, &r)
		}
	} else {
		defer file.Release(file.Bulk)
		r.err = c.eachRun(file, func(each run) { b.compareSection(file, each.functions, each.relocs, &r) })
	}
	if slices.ContainsFunc(r.differing, isPrivate) {
		live := b.liveSymbols(file)
		r.differing = slices.DeleteFunc(r.differing, func(s *object.Symbol) bool { return isPrivate(s) && !live(s) })
	}
	return r
}

// run is the functions of one section, with its relocations.
type run struct {
	functions []function
	relocs    []object.Reloc
}

// eachRun shows a file's runs, which are in the comparer's buffers.
func (c *comparer) eachRun(file *object.File, visit func(run)) (err error) {
	c.listFunctions(file)
	for rest := c.functions; len(rest) > 0; {
		section := rest[0].symbol.Section
		count := 1
		for count < len(rest) && rest[count].symbol.Section == section {
			count++
		}
		if c.relocs, err = file.ReadRelocs(c.relocs, int(section)); err != nil {
			return err
		}
		visit(run{rest[:count], c.relocs})
		rest = rest[count:]
	}
	return nil
}

func isPrivate(s *object.Symbol) bool { return s.Binding == object.Local }

// listFunctions orders the functions to compare, and for Mach-O also the link-once ones, where the others end.
func (c *comparer) listFunctions(file *object.File) {
	c.functions = c.functions[:0]
	for i := range file.Symbols {
		s := &file.Symbols[i]
		if s.Is(object.Label) || !file.IsCode(s) || !file.Sections[s.Section].Contains(s.Addr) {
			continue
		}
		if !file.Traits().WholeSections || s.Binding != object.Weak && !file.Sections[s.Section].Is(object.Grouped) {
			c.functions = append(c.functions, function{s.Addr, s})
		}
	}
	object.SortByAddress(c.functions, func(f function) uint64 { return f.addr })
}

// compareSection goes through one section's functions. Linkers mostly keep them in order, so each is first looked
// for behind the last, which saves looking up its name.
func (b *Binary) compareSection(file *object.File, functions []function, relocs []object.Reloc, r *result) {
	index := int(functions[0].symbol.Section)
	section := &file.Sections[index]
	contents, processor := file.Contents(index), target.Of(file)
	var (
		cursor place
		anchor *place // where an external function is, by its name
		lost   []*object.Symbol
	)
	for i, f := range functions {
		s := f.symbol
		offset := f.addr - section.Addr
		if s.Binding == object.Weak {
			continue
		}
		size := extent(file, section, functions[i:])
		code, _ := object.Slice(contents, offset, size)
		if len(code) == 0 {
			continue
		}
		for len(relocs) > 0 && relocs[0].Offset < offset {
			relocs = relocs[1:]
		}
		inside := 0
		for inside < len(relocs) && relocs[inside].Offset-offset < size {
			inside++
		}
		piece := match.Piece{Bytes: code, Offset: offset, Relocs: relocs[:inside], Target: processor}
		if file.Traits().WholeSections {
			cursor = cursor.skip(f.addr - cursor.after)
		}
		found := same
		if r.present == 0 && !isPrivate(s) || !piece.Matches(cursor.code, cursor.addr) {
			cursor, found = b.find(s, piece)
			if found == same && !isPrivate(s) && anchor == nil {
				anchor = &place{addr: cursor.addr, after: f.addr}
			}
		}
		if found == missing && !isPrivate(s) {
			lost = append(lost, s)
		}
		cursor = cursor.skip(size)
		cursor.after = f.addr + size
		r.count(s, found)
	}
	for _, s := range lost {
		if b.mustHave(file, s, anchor) {
			r.lacking = s
			return
		}
	}
}

// mustHave reports whether the binary lacks a function that its linker could not have dropped: in ELF one in a section
// that was kept, and in Mach-O one that is marked so, as Swift's public functions are.
func (b *Binary) mustHave(file *object.File, s *object.Symbol, anchor *place) bool {
	if b.hasName(s.Name) {
		return false
	}
	if file.Traits().WholeSections {
		if anchor == nil {
			return false
		}
		relocs, _ := file.Relocs(int(s.Section))
		known := anchor.after - file.Sections[s.Section].Addr
		return b.locate(match.PieceOf(file, s, relocs), relocs, known, anchor.addr) == nil
	}
	// Xcode's linker gives this name to the functions that it folds.
	return s.Is(object.Retained) && !s.Is(object.Hidden) && !b.Stripped && !b.hasName("<deduplicated_symbol>")
}

// locate returns where a piece can be, given the address in the binary of one offset of its section. The piece is as
// far from there as in the object, less what the linker has dropped on the way. relocs are those of the section.
func (b *Binary) locate(piece match.Piece, relocs []object.Reloc, offset, addr uint64) (found []uint64) {
	slack := match.Slack(relocs, offset, piece.Offset)
	for dropped := uint64(0); dropped <= slack; dropped += match.ShrinkStep {
		at := addr + piece.Offset - offset + dropped
		if piece.Offset > offset {
			at -= 2 * dropped
		}
		if piece.Matches(b.code.From(at), at) {
			found = append(found, at)
		}
	}
	return found
}

func (r *result) count(s *object.Symbol, found outcome) {
	if found == different {
		r.differing = append(r.differing, s)
	}
	if found == same {
		r.matched++
	}
	if !isPrivate(s) {
		r.external++
		if found == same {
			r.present++
		}
	}
}

// extent returns the size of the first function, or 0 if it is an alias of the next.
func extent(file *object.File, section *object.Section, functions []function) uint64 {
	if file.Traits().SizedSymbols {
		return functions[0].symbol.Size
	}
	if len(functions) > 1 {
		return functions[1].addr - functions[0].addr
	}
	return section.Addr + section.Size - functions[0].addr
}

// place is where the binary's next function is expected.
type place struct {
	addr  uint64
	code  []byte
	after uint64 // the address in the object that it stands for
}

func (p place) skip(size uint64) place {
	return place{addr: p.addr + size, code: p.code[min(size, uint64(len(p.code))):]}
}

// find looks for a function by its name.
func (b *Binary) find(s *object.Symbol, piece match.Piece) (place, outcome) {
	found := missing
	tried := 0
	for linked := range b.names.Named(s.Name) {
		if tried++; tried > maxNamesakes {
			return place{}, missing
		}
		// The name of an indirect function can stand for its entry in the PLT.
		if !b.names.IsCode(linked) || strings.HasSuffix(b.names.Sections[linked.Section].Name, "plt") {
			continue
		}
		if code := b.code.From(linked.Addr); piece.Matches(code, linked.Addr) {
			return place{addr: linked.Addr, code: code}, same
		}
		if isPrivate(s) && isPrivate(linked) ||
			!isPrivate(s) && (wasExternal(linked, s) || piece.CanTake(linked.Size)) {
			found = different
		}
	}
	return place{}, found
}
