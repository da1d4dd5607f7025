package track

import (
	"math/bits"
	"slices"

	"linkonce/internal/arch/instr"
)

const (
	// registerSize is that of a general register in each instruction set that has a decoder. A pointer may be smaller.
	registerSize = 8
	// maxSlots bounds a state. Forgetting a slot loses a value, and never invents one. The most that a function has
	// been seen to need is 3,072, for a table of initializers in LibreOffice.
	maxSlots = 1 << 15
)

// State is what holds at an instruction on every path to it.
type State struct {
	Regs  [instr.None + 1]Value // the last is always zero
	slots []slot                // in order of address
	// Pending holds the code addresses at which some path has asked to be resumed.
	Pending Value
	// escaped is the lowest stack address that other code may know, or Unknown. Only a Charter keeps it.
	escaped Value
	word    int64 // the size of a pointer, and so of a slot
}

// slot is a word of memory with known contents.
type slot struct{ addr, holds Value }

func (s *State) reset(word int64) {
	*s = State{slots: s.slots[:0], word: word}
	s.Regs[instr.None] = zero
}

func (s *State) copyFrom(other *State) {
	s.Regs, s.Pending, s.escaped, s.word = other.Regs, other.Pending, other.escaped, other.word
	s.slots = append(s.slots[:0], other.slots...)
}

func (s *State) set(r instr.Reg, v Value) {
	if r < instr.None {
		s.Regs[r] = v
	}
}

// pointers returns the registers that point into any region, and whether one is inside the base.
func (s *State) pointers(among instr.Mask) (found instr.Mask, inner bool) {
	for ; among != 0; among &= among - 1 {
		if v := s.Regs[bits.TrailingZeros32(uint32(among))&31]; v.isPointer() {
			found |= among & -among
			inner = inner || v.Kind() == OwnKind && v != Own
		}
	}
	return found, inner
}

// destroyScratch is destroy for a set that starts with a run of the lowest registers, as those of a call do.
func (s *State) destroyScratch(regs instr.Mask) {
	run := bits.TrailingZeros32(^uint32(regs))
	clear(s.Regs[:run])
	s.destroy(regs >> run << run)
}

func (s *State) destroy(regs instr.Mask) {
	for ; regs != 0; regs &= regs - 1 {
		s.Regs[bits.TrailingZeros32(uint32(regs))] = Unknown
	}
}

// find returns the index of the first slot at or after an address.
func (s *State) find(addr Value) int {
	const few = 8 // a walk over so many is quicker than halving
	slots, low, high := s.slots, 0, len(s.slots)
	for high-low > few {
		if middle := (low + high) / 2; slots[middle].addr < addr {
			low = middle + 1
		} else {
			high = middle
		}
	}
	for low < high && slots[low].addr < addr {
		low++
	}
	return low
}

// Read returns the word at an address.
func (s *State) Read(addr Value) Value {
	if i := s.find(addr); i < len(s.slots) && s.slots[i].addr == addr {
		return s.slots[i].holds
	}
	return Unknown
}

// Write forgets the slots that a store overlaps, and remembers its value if that is known.
func (s *State) Write(addr Value, size int64, v Value) {
	first := s.find(addr - Value(s.word-1))
	last := first
	for last < len(s.slots) && s.slots[last].addr < addr+Value(size) {
		last++
	}
	switch {
	case v != Unknown && last == first+1:
		s.slots[first] = slot{addr, v}
	case v != Unknown && last == first && len(s.slots) < maxSlots:
		s.slots = append(s.slots, slot{})
		copy(s.slots[first+1:], s.slots[first:])
		s.slots[first] = slot{addr, v}
	case v != Unknown && last > first:
		s.slots = slices.Replace(s.slots, first, last, slot{addr, v})
	case last > first:
		s.slots = slices.Delete(s.slots, first, last)
	}
}

// KeepInner takes over from another state the pointers that the base holds to itself.
func (s *State) KeepInner(other *State) {
	for _, known := range other.slots {
		if known.addr.Kind() == OwnKind && known.holds.Kind() == OwnKind {
			s.slots = append(s.slots, known)
		}
	}
}

// Allocate returns a new region.
func (s *State) Allocate() Value {
	s.ageAllocations()
	return newValue(AllocatedKind, 0)
}

// ResultOf returns the region that the call at an address may have allocated.
func (s *State) ResultOf(pc uint64) Value {
	result := newValue(AllocatedKind, pc<<3|maxAge)
	s.Write(result, 2*s.word, Unknown)
	return result
}

// ageAllocations frees the identity 0 for a new allocation. Going by age, and not by the place of the call, lets
// paths that each allocate the same thing agree on it where they join.
func (s *State) ageAllocations() {
	for r := range s.Regs {
		s.Regs[r] = s.Regs[r].aged()
	}
	kept := s.slots[:0]
	for _, was := range s.slots {
		if now := (slot{was.addr.aged(), was.holds.aged()}); now.addr != Unknown && now.holds != Unknown {
			kept = append(kept, now)
		}
	}
	s.slots = kept
}

// merge weakens into to what also holds in from, and reports whether that changed it.
func (a *Analyzer) merge(into, from *State) (changed bool) {
	regs := into.Regs[:a.registers]
	for r, v := range from.Regs[:len(regs)] {
		if was := regs[r]; was != v && was != Unknown {
			regs[r] = a.either(was, v)
			changed = changed || regs[r] != was
		}
	}
	same := 0
	for most := min(len(into.slots), len(from.slots)); same < most && into.slots[same] == from.slots[same]; {
		same++
	}
	kept, others := into.slots[:same], from.slots[same:]
	for _, was := range into.slots[same:] {
		for len(others) > 0 && others[0].addr < was.addr {
			others = others[1:]
		}
		holds := Unknown
		if len(others) > 0 && others[0].addr == was.addr {
			holds = a.either(was.holds, others[0].holds)
		}
		if changed = changed || holds != was.holds; holds != Unknown {
			kept = append(kept, slot{was.addr, holds})
		}
	}
	resume := a.Union(into.Pending, from.Pending)
	changed = changed || resume != into.Pending
	into.slots, into.Pending = kept, resume
	return into.escape(from.escaped) || changed
}

// escape notes that other code may know an address, and reports whether that is news.
func (s *State) escape(addr Value) bool {
	lower := addr.Kind() == StackKind && (s.escaped == Unknown || addr < s.escaped)
	if lower {
		s.escaped = addr
	}
	return lower
}

// either is a value that may be x or y. Only code addresses and new allocations survive that, since paths that
// set up different calls often share their last instructions.
func (a *Analyzer) either(x, y Value) Value {
	switch {
	case x == y:
		return x
	case a.IsCode(x) && a.IsCode(y):
		return a.Union(x, y)
	case x.Kind() == AllocatedKind && y.Kind() == AllocatedKind && x.Offset() == y.Offset():
		return x
	}
	return Unknown
}

// IsCode reports whether a value is one or more code addresses.
func (a *Analyzer) IsCode(v Value) bool {
	return v.Kind() == choiceKind || v>>offsetBits == addressZero>>offsetBits && a.image.NearCode(uint64(v.Offset()))
}

// Union joins two sets of code addresses, where unknown is the empty set. It returns x itself if y adds nothing.
func (a *Analyzer) Union(x, y Value) Value {
	if x == Unknown {
		return y
	}
	if x == y || y == Unknown {
		return x
	}
	addrs := a.AppendAddresses(nil, x)
	had := len(addrs)
	addrs = a.AppendAddresses(addrs, y)
	slices.Sort(addrs)
	addrs = slices.Compact(addrs)
	if a.budget -= len(addrs); len(addrs) == had {
		return x
	}
	a.choices = append(a.choices, addrs)
	return newValue(choiceKind, uint64(len(a.choices)-1))
}

// AppendAddresses appends the code addresses that a value can be.
func (a *Analyzer) AppendAddresses(to []uint64, v Value) []uint64 {
	switch {
	case v.Kind() == choiceKind:
		return append(to, a.choices[v.id()]...)
	case a.IsCode(v):
		return append(to, uint64(v.Offset()))
	}
	return to
}
