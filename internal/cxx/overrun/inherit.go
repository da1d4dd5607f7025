package overrun

import (
	"slices"

	"linkonce/internal/cxx/facts"
	"linkonce/internal/object"
)

// change is a name that is defined by an object which only one of two links has.
type change struct {
	memberSymbol
	differs bool // its copies in the two links are not all alike
	stays   bool // the later link has one
	isUsed  bool // an object of both defines or uses it
}

func (c change) shows() bool { return c.differs || !c.stays }

// changes returns those from the precedent to a link, or nil if one can matter in a way that calls do not show.
func (p *precedent) changes(files []*object.File) map[uint64]*change {
	const before, now = 1, 2
	links, objects := map[*member]int{}, make([]*member, len(files))
	for _, m := range p.objects {
		links[m] |= before
	}
	for i, file := range files {
		objects[i] = memberOf(file)
		links[objects[i]] |= now
	}
	isCommon := func(m *member) bool { return links[m] == before|now }
	if !slices.Equal(only(p.objects, isCommon), only(objects, isCommon)) { // another copy may have won
		return nil
	}
	changes, gone := map[uint64]*change{}, map[uint64]int32{}
	for m, in := range links {
		for i := 0; !isCommon(m) && i < len(m.symbols); i++ {
			s := m.symbols[i]
			if in == before && s.external {
				gone[s.name]++
			}
			if s.defined && changes[s.name] == nil {
				changes[s.name] = &change{memberSymbol: s}
			}
			if s.defined {
				changes[s.name].add(s, in == now)
			}
		}
	}
	for _, m := range only(objects, isCommon) {
		for _, s := range m.symbols {
			if c := changes[s.name]; c != nil && s.defined && s.external {
				c.add(s, true)
			}
		}
	}
	for name, c := range changes {
		c.isUsed = c.external && p.mentions[name] > gone[name]
		if p.asked[name] || c.shows() && c.isUsed && !c.isCalled {
			return nil
		}
	}
	return changes
}

func (c *change) add(s memberSymbol, stays bool) {
	c.differs, c.stays = c.differs || s.digest == 0 || s.digest != c.digest, c.stays || stays
	c.isCalled, c.external = c.isCalled && s.isCalled, c.external || s.external
}

// heir works out which functions of a link a precedent settles.
type heir struct {
	*survey
	changes map[uint64]*change
	reached []bool // by function: it leads to a change
	private []bool // likewise: only the new objects know it
	pending []int
	spreads bool // the objects of both links may lead to a change
}

// inherit marks the functions that a precedent settles, and returns their allocations.
func (all *survey) inherit(p *precedent, keys []uint64) (allocations []Allocation) {
	h := &heir{survey: all, changes: p.changes(all.Link.Objects)}
	if h.changes == nil {
		return nil
	}
	all.settled, all.inherited = make([]bool, len(keys)), p
	h.reached, h.private = make([]bool, len(keys)), make([]bool, len(keys))
	var allocating []int
	for i, key := range keys {
		var own []Allocation
		if own, all.settled[i] = p.clean[key]; !all.settled[i] {
			h.reach(i)
			h.private[i] = p.apart[key]
		} else if len(own) > 0 {
			allocating = append(allocating, i)
		}
	}
	h.markChanges()
	if h.spread(slices.Clone(all.settled)); h.spreads {
		h.spread(nil)
	}
	for _, i := range allocating {
		entry := all.image.Starts()[i]
		for j := 0; all.settled[i] && j < len(p.clean[keys[i]]); j++ {
			a := p.clean[keys[i]][j]
			a.Function, a.Entry, a.PC = all.image.SymbolOf(i).Name, entry, entry+a.PC
			allocations = append(allocations, a)
		}
	}
	return allocations
}

func (h *heir) reach(function int) {
	if h.settled[function] = false; !h.reached[function] {
		h.reached[function], h.pending = true, append(h.pending, function)
	}
}

// markChanges also opens a function whose copies are all alike, since its debug information may now be another's.
func (h *heir) markChanges() {
	used := map[int]bool{}
	for name, c := range h.changes {
		for s := range h.Binary.Named(h.Binary.NameWith(name)) {
			if function := h.image.IndexOf(s.Addr); s.Name != "" && h.Binary.IsCode(s) && function >= 0 {
				used[function] = used[function] || c.isUsed
				if h.settled[function], h.private[function] = false, !used[function]; c.shows() {
					h.reach(function)
				}
			}
		}
		h.spreads = h.spreads || c.shows() && c.isUsed // it may be an import now
	}
}

// spread goes on to the callers of what is reached, among the functions that are not skipped.
func (h *heir) spread(skipped []bool) {
	graph := findCallers(h.image, skipped, h.leadAt, h.reach)
	for i := 0; i < len(h.pending); i++ {
		h.spreads = h.spreads || !h.private[h.pending[i]]
		for caller := range graph.of(h.pending[i]) {
			h.reach(caller)
		}
	}
}

func (h *heir) leadAt(addr uint64) lead {
	if to := h.Binary.PointerAt(addr); h.Binary.Holds(addr, object.Slots) && to.Symbol == "" {
		return lead{home: to.Addr}
	} else if !h.Binary.Holds(addr, object.Slots|object.Stubs) {
		return lead{}
	}
	name := h.image.ImportAt(addr)
	for symbol := range h.Binary.Named(name) {
		return lead{home: symbol.Addr}
	}
	c := h.changes[facts.NameKey(name)]
	return lead{matters: c != nil && c.shows()}
}
