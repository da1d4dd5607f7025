package stale

import (
	"slices"
	"sync"

	"linkonce/internal/arch/target"
	"linkonce/internal/link/match"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// maxSightings bounds those of one window. A commoner one tells nothing.
const maxSightings = 16

// sightings is what a binary's code has of some probes.
type sightings struct {
	*Probes
	windows map[window][]uint64 // their addresses
	bodies  []*Body             // those that were found
	found   map[*Body][]uint64  // the addresses that each has if the linker has dropped nothing before its window
	claims  map[uint64]string   // the name of the functions that were found at an address, or "" if they have several
}

// Among returns the binary for comparing with the objects that some probes are of. It is searched for them once.
func (b *Binary) Among(probes func() *Probes) *Binary {
	among := *b
	among.sighted = sync.OnceValue(func() *sightings { return b.sight(probes()) })
	return &among
}

// Bodies returns those whose code shows their objects to be in a binary that Among gave.
func (b *Binary) Bodies() []*Body {
	s := b.sighted()
	return slices.DeleteFunc(slices.Clone(s.bodies), func(body *Body) bool { return !s.shows(body) })
}

// search revises the results of the objects of which nothing was found by name.
func (b *Binary) search(pool *work.Pool, files []*object.File, results []result) {
	var open []int
	var sought []*object.File
	for i, r := range results {
		if r.present == 0 && r.external > 0 && len(r.differing) == 0 && r.err == nil {
			open, sought = append(open, i), append(sought, files[i])
		}
	}
	if len(open) == 0 {
		return
	}
	var s *sightings
	if b.sighted != nil {
		s = b.sighted()
	} else {
		s = b.sight(gatherProbes(pool, sought))
	}
	pool.Each(len(open), func(_, i int) {
		file, r := sought[i], &results[open[i]]
		r.nowhere = len(s.of[file]) > 0
		for _, p := range s.of[file] {
			r.nowhere = r.nowhere && len(s.found[p.Body]) == 0 && !s.isCommon(p.Body)
			if s.shows(p.Body) {
				r.present++
				r.matched++
				r.differing = append(r.differing, b.differingNeighbours(file, p, s.found[p.Body][0])...)
			}
		}
	})
}

// isCommon reports whether a body may be in more places than were looked at.
func (s *sightings) isCommon(body *Body) bool { return len(s.windows[body.window()]) > maxSightings }

// shows reports whether a body is in one place. Code that functions of several names have shows none of them.
// Two builds of one function may both have it.
func (s *sightings) shows(body *Body) bool {
	found := s.found[body]
	return len(found) == 1 && !s.isCommon(body) && s.claims[found[0]] != ""
}

func (b *Binary) sight(probes *Probes) *sightings {
	s := &sightings{probes, map[window][]uint64{}, nil, map[*Body][]uint64{}, map[uint64]string{}}
	step := target.Of(b.code).Decoder().Alignment
	for i, section := range b.code.Sections {
		if !section.Is(object.Code) || len(probes.bodies) == 0 {
			continue
		}
		code := b.code.Contents(i)
		for at := 0; at+windowSize <= len(code); at += step {
			if probes.filter.mayHave(code[at:]) {
				b.confirm(s, window(code[at:]), section.Addr+uint64(at))
			}
		}
	}
	return s
}

// confirm notes the bodies that lie around a window.
func (b *Binary) confirm(s *sightings, seen window, addr uint64) {
	bodies := s.byWindow[seen]
	if len(bodies) == 0 || len(s.windows[seen]) > maxSightings {
		return
	}
	s.windows[seen] = append(s.windows[seen], addr)
	for _, body := range bodies {
		if b.locate(body.piece, body.piece.Relocs, body.piece.Offset+body.offset, addr) == nil {
			continue
		}
		if s.found[body] == nil {
			s.bodies = append(s.bodies, body)
		}
		start := addr - body.offset
		s.found[body] = append(s.found[body], start)
		if name, claimed := s.claims[start]; claimed && name != body.Name {
			s.claims[start] = ""
		} else {
			s.claims[start] = body.Name
		}
	}
}

// differingNeighbours compares the functions around one that was found. An ELF section stays whole. Mach-O's
// functions can be dropped one by one, so a difference counts only if the function beyond it is in place again.
func (b *Binary) differingNeighbours(file *object.File, p probe, addr uint64) []*object.Symbol {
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
		last := place{addr: addr + p.offset, after: found.Addr + p.offset} // the nearest that is known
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
