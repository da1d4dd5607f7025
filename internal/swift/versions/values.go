package versions

import (
	"maps"
	"slices"

	"linkonce/internal/arch/instr"
)

// origin is one thing that a register may hold.
type origin struct {
	kind     originKind
	argument int
	offset   int64
	routine  *routine
}

type originKind uint8

const (
	number  originKind = iota // the offset itself
	pointer                   // an argument, plus the offset
	onStack                   // the stack pointer at the entry, plus the offset
	content                   // the word at a pointer
	fetched                   // anything that is derived from that word, such as a witness
	callee                    // the address of a routine
)

// value is all that a register may hold, over the paths that lead to a step. It is nil if that is not known.
// A value is never changed.
type value []origin

// maxOrigins ends a loop that steps through memory. Such a value becomes unknown.
const maxOrigins = 256

func (v value) each(change func(origin) (origin, bool)) (changed value) {
	for _, o := range v {
		o, known := change(o)
		if !known {
			return nil
		}
		changed = append(changed, o)
	}
	return changed
}

func (v value) plus(offset int64) value {
	if offset == 0 {
		return v
	}
	return v.each(func(o origin) (origin, bool) {
		if o.kind == content { // it is a pointer in turn
			o.kind = fetched
		} else if o.kind != fetched {
			o.offset += offset
		}
		return o, o.kind != callee
	})
}

// only returns the offset of a value that is surely one thing, of a kind.
func (v value) only(kind originKind) (int64, bool) {
	if len(v) != 1 || v[0].kind != kind {
		return 0, false
	}
	return v[0].offset, true
}

func (v value) are(kind originKind) bool {
	return v != nil && !slices.ContainsFunc(v, func(o origin) bool { return o.kind != kind })
}

// join also reports whether the result has more than v.
func (v value) join(other value) (value, bool) {
	if v == nil || other == nil || len(v) > maxOrigins {
		return nil, v != nil
	}
	joined := slices.Clip(v)
	for _, o := range other {
		if !slices.Contains(joined, o) {
			joined = append(joined, o)
		}
	}
	return joined, len(joined) > len(v)
}

// state is what is known before a step.
type state struct {
	registers [instr.None + 1]value
	stack     map[int64]value
}

func (s *state) clone() *state { return &state{s.registers, maps.Clone(s.stack)} }

func (s *state) set(register instr.Reg, v value) {
	if register != instr.None {
		s.registers[register] = v
	}
}

func (s *state) forget(registers instr.Mask) {
	for r := range instr.None {
		if registers&r.Bit() != 0 {
			s.registers[r] = nil
		}
	}
}

// join adds another path, and reports whether that changed anything.
func (s *state) join(other *state) (changed bool) {
	for r := range s.registers {
		var grew bool
		s.registers[r], grew = s.registers[r].join(other.registers[r])
		changed = changed || grew
	}
	for at, v := range s.stack {
		var grew bool
		s.stack[at], grew = v.join(other.stack[at])
		changed = changed || grew
	}
	return changed
}
