package stale

import (
	"cmp"
	"slices"

	"linkonce/internal/arch/target"
	"linkonce/internal/link/match"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// A binary without names is searched for the objects' largest external functions, all in one pass.
const (
	probesPerObject = 4
	windowSize      = 16 // bytes without a relocation, by which a function is spotted
	minProbeSize    = 32 // smaller functions are alike by chance
	maxSightings    = 16 // of one window; a commoner one tells nothing
	filterBits      = 22
)

type window [windowSize]byte

// probe is a function to search for.
type probe struct {
	symbol *object.Symbol
	piece  match.Piece
	offset uint64   // of its window
	found  []uint64 // the addresses that it has if the linker has dropped nothing before its window
	common bool     // there may be more
}

func (p *probe) window() window { return window(p.piece.Bytes[p.offset:]) }

// search revises the results of the objects of which nothing was found by name.
func (b *Binary) search(pool *work.Pool, files []*object.File, results []result) {
	probes := make([][]probe, len(files))
	pool.Each(len(files), func(_, i int) {
		if r := &results[i]; r.present == 0 && r.external > 0 && len(r.differing) == 0 && r.err == nil {
			probes[i] = probesOf(files[i])
		}
	})
	sightings := b.sightings(slices.Concat(probes...))
	pool.Each(len(files), func(_, i int) {
		for j := range probes[i] {
			b.confirm(&probes[i][j], sightings)
		}
	})
	// Code that functions of several names have shows none of them. Two builds of one function may both have it.
	claims := map[uint64]string{}
	for _, p := range slices.Concat(probes...) {
		for _, addr := range p.found {
			if name, claimed := claims[addr]; claimed && name != p.symbol.Name {
				claims[addr] = ""
			} else {
				claims[addr] = p.symbol.Name
			}
		}
	}
	pool.Each(len(files), func(_, i int) {
		r := &results[i]
		r.nowhere = len(probes[i]) > 0
		for _, p := range probes[i] {
			r.nowhere = r.nowhere && len(p.found) == 0 && !p.common
			if len(p.found) == 1 && !p.common && claims[p.found[0]] == p.symbol.Name {
				r.present++
				r.matched++
				r.differing = append(r.differing, b.differingNeighbours(files[i], p)...)
			}
		}
	})
}

func probesOf(file *object.File) (probes []probe) {
	var functions []*object.Symbol
	for i := range file.Symbols {
		if s := &file.Symbols[i]; s.Binding == object.Global && file.IsCode(s) && file.Extent(s) >= minProbeSize {
			functions = append(functions, s)
		}
	}
	slices.SortStableFunc(functions, func(a, b *object.Symbol) int {
		return cmp.Or(cmp.Compare(file.Extent(b), file.Extent(a)), cmp.Compare(a.Addr, b.Addr))
	})
	for _, s := range slices.CompactFunc(functions, func(a, b *object.Symbol) bool { return a.Addr == b.Addr }) {
		relocs, _ := file.Relocs(int(s.Section))
		piece := match.PieceOf(file, s, relocs)
		if offset, ok := windowIn(piece); ok && len(probes) < probesPerObject {
			probes = append(probes, probe{symbol: s, piece: piece, offset: offset})
		}
	}
	return probes
}

// windowIn picks the middle of the longest run that no linker changes, away from the prologue that all functions share.
func windowIn(piece match.Piece) (offset uint64, ok bool) {
	var start, longest uint64
	consider := func(end uint64) {
		if end >= start+windowSize && end-start > longest {
			longest = end - start
			offset = start + (longest-windowSize)/2&^3
		}
	}
	for _, r := range piece.Relocs {
		at := r.Offset - piece.Offset
		consider(at - min(at, uint64(r.Before)))
		start = max(start, at+uint64(r.Size)+uint64(r.After))
	}
	consider(uint64(len(piece.Bytes)))
	return offset, longest > 0
}

func filterSlot(code []byte) uint64 {
	const odd = 0x9e3779b97f4a7c15
	return (le.Uint64(code)*odd + le.Uint64(code[8:])) * odd >> (64 - filterBits)
}

// sightings returns the addresses at which the binary's code has each probe's window.
func (b *Binary) sightings(probes []probe) map[window][]uint64 {
	if len(probes) == 0 {
		return nil
	}
	seen := map[window][]uint64{}
	filter := make([]uint64, 1<<filterBits/64)
	for _, p := range probes {
		slot := filterSlot(p.piece.Bytes[p.offset:])
		seen[p.window()] = nil
		filter[slot/64] |= 1 << (slot % 64)
	}
	step := target.Of(b.code).Decoder().Alignment
	for i, section := range b.code.Sections {
		code := b.code.Contents(i)
		for at := 0; section.Is(object.Code) && at+windowSize <= len(code); at += step {
			if slot := filterSlot(code[at:]); filter[slot/64]>>(slot%64)&1 != 0 {
				if known, wanted := seen[window(code[at:])]; wanted && len(known) <= maxSightings {
					seen[window(code[at:])] = append(known, section.Addr+uint64(at))
				}
			}
		}
	}
	return seen
}

func (b *Binary) confirm(p *probe, sightings map[window][]uint64) {
	p.common = len(sightings[p.window()]) > maxSightings
	for _, sighting := range sightings[p.window()] {
		if b.locate(p.piece, p.piece.Relocs, p.piece.Offset+p.offset, sighting) != nil {
			p.found = append(p.found, sighting-p.offset)
		}
	}
}

// differingNeighbours compares the functions around one that was found. An ELF section stays whole. Mach-O's
// functions can be dropped one by one, so a difference counts only if the function beyond it is in place again.
func (b *Binary) differingNeighbours(file *object.File, p probe) []*object.Symbol {
	found := p.symbol
	var differing []*object.Symbol
	var c comparer
	c.listFunctions(file)
	functions := slices.DeleteFunc(c.functions, func(f function) bool { return f.symbol.Section != found.Section })
	functions = slices.CompactFunc(functions, func(a, b function) bool { return a.addr == b.addr })
	relocs, _ := file.Relocs(int(found.Section))
	start := slices.IndexFunc(functions, func(f function) bool { return f.addr == found.Addr })
	base := file.Sections[found.Section].Addr
	for _, step := range []int{1, -1} {
		last := place{addr: p.found[0] + p.offset, after: found.Addr + p.offset} // the nearest that is known
		inPlace := func(i int, as int) bool {
			piece := match.PieceOf(file, functions[i].symbol, relocs)
			at := b.locate(piece, relocs, last.after-base, last.addr+functions[as].addr-functions[i].addr)
			if len(at) == 1 && i == as {
				last = place{addr: at[0], after: functions[i].addr}
			}
			return at != nil
		}
		inside := func(i int) bool { return start >= 0 && i >= 0 && i < len(functions) }
		for i := start + step; inside(i); i += step {
			if inPlace(i, i) {
				continue
			}
			s := functions[i].symbol
			next := i + step
			if file.Traits().SizedSymbols && s.Size > 0 || s.Binding != object.Weak && inside(next) &&
				file.Extent(functions[next].symbol) >= minProbeSize && inPlace(next, next) && !inPlace(next, i) {
				differing = append(differing, s)
			}
			break
		}
	}
	return differing
}
