package track

import (
	"math"

	"linkonce/internal/arch/instr"
)

// MaxOffset is larger than any object. An offset beyond it is the sum of a pointer and something else.
const MaxOffset = 1 << 28

// step applies an instruction that does not transfer control.
func (a *Analyzer) step(s *State, in *instr.Inst, pc uint64) {
	switch in.Op {
	case instr.Other:
	case instr.Add:
		if in.Flags == 0 {
			s.set(in.Reg, a.sum(s, in))
			return
		}
		fallthrough
	case instr.And, instr.Or, instr.Insert, instr.Select, instr.Multiply, instr.Subtract:
		result := a.compute(s, in)
		if in.Flags&instr.Narrow != 0 && (s.word == registerSize || result.Kind() == constantKind && result.id() == 0) {
			result = result.narrowed()
		}
		s.set(in.Reg, result)
	case instr.Load:
		if s.Regs[in.Base] != Unknown || in.Flags&instr.Pushed != 0 {
			a.load(s, in, pc)
			break
		}
		s.set(in.Reg, Unknown)
		s.set(in.Reg2, Unknown)
	case instr.Store:
		a.store(s, in, pc)
	case instr.Repeat:
		a.repeat(s, in, pc)
	}
	s.destroy(in.Clobbers)
}

func (a *Analyzer) compute(s *State, in *instr.Inst) Value {
	base := s.Regs[in.Base]
	switch known := base.Kind() == constantKind; {
	case in.Op == instr.Add && in.Flags&instr.FromPC != 0:
		return addressZero.Plus(in.Imm)
	case in.Op == instr.Add:
		return a.sum(s, in)
	case in.Op == instr.Select:
		return a.either(base, s.Regs[in.Index])
	case in.Op == instr.Insert && s.Regs[in.Reg].Kind() == constantKind:
		return Number(s.Regs[in.Reg].Offset()&^(0xffff<<in.Shift) | in.Imm<<in.Shift)
	case in.Op == instr.Multiply || in.Op == instr.Subtract:
		return arithmetic(in, base, s.Regs[in.Index])
	case in.Op == instr.Or && known:
		return Number(base.Offset() | in.Imm)
	case in.Op == instr.Or && base.Kind() == OwnKind && uint64(in.Imm) < a.Alignment:
		return Own.Plus(base.Offset() | in.Imm)
	case in.Op == instr.And && s.word < registerSize && in.Imm == math.MaxUint32:
		return base
	case in.Op == instr.And && base.Kind() == StackKind:
		return newValue(StackKind, 1) // realigned, so at an unknown distance from the slots so far
	}
	return Unknown
}

// arithmetic follows the small numbers from which sizes are computed.
func arithmetic(in *instr.Inst, base, index Value) Value {
	x, isNumber := base.Size()
	y, known := index.Size()
	switch {
	case !isNumber || !known || in.Shift >= idBits || uint64(in.Imm) >= MaxOffset:
		return Unknown
	case in.Op == instr.Subtract:
		return Number(int64(x) - int64(y)<<in.Shift)
	case in.Index == instr.None:
		return Number(int64(x) * in.Imm)
	}
	return Number(int64(x) * int64(y))
}

// sum evaluates Base + Index<<Shift + Imm.
func (a *Analyzer) sum(s *State, in *instr.Inst) Value {
	base := s.Regs[in.Base]
	switch {
	case in.Index != instr.None:
		return a.indexedSum(s, in)
	case base.Kind() == fetchedKind && in.Op == instr.Add && uint64(in.Imm) < 1<<8 && a.charter != nil:
		return base + Value(in.Imm)<<offsetBits
	}
	return base.Plus(in.Imm)
}

func (a *Analyzer) indexedSum(s *State, in *instr.Inst) Value {
	base, index := s.Regs[in.Base], s.Regs[in.Index]
	if in.Shift == 0 && base.Kind() != constantKind && index.Kind() == constantKind {
		base, index = index, base
	}
	switch {
	case index.Kind() == constantKind && in.Shift < idBits:
		return base.Plus(index.Offset()<<in.Shift + in.Imm)
	case base.Kind() == constantKind && index.Kind() == tableEntryKind:
		a.table.base, a.table.shift = uint64(base.Offset()+in.Imm), in.Shift
		return newValue(tableTargetKind, 0)
	case base.Kind() == constantKind && in.Shift == 0 && index.isPointer():
		return index.Plus(base.Offset() + in.Imm)
	}
	return Unknown
}

// address returns where an instruction accesses memory, and updates its base register.
func (a *Analyzer) address(s *State, in *instr.Inst, pc uint64) Value {
	addr := a.sum(s, in)
	switch {
	case in.Flags&instr.PreIndex != 0:
		s.Regs[in.Base] = addr
	case in.Flags&instr.PostIndex != 0:
		addr, s.Regs[in.Base] = s.Regs[in.Base], addr
	}
	if a.mayBeFurthest(addr, int64(in.Size)) {
		a.use(addr, int64(in.Size), Access{PC: pc, Write: in.Op == instr.Store})
	}
	return addr
}

// mayBeFurthest reports whether an access is worth recording. Most of a function's stay below its furthest.
func (a *Analyzer) mayBeFurthest(addr Value, size int64) bool {
	return addr.Kind() == OwnKind && (addr.Offset()+size >= int64(a.current.found.Furthest.End()) || a.tracing)
}

// use records an access, if it is to the base.
func (a *Analyzer) use(addr Value, size int64, access Access) {
	if addr.Kind() != OwnKind || uint64(addr.Offset()) >= MaxOffset || uint64(size) >= MaxOffset {
		return
	}
	if a.charter != nil {
		a.charter.touch(Step{Kind: Touch, PC: access.PC, At: addr, Size: uint32(size), Write: access.Write})
		return
	}
	access.Offset, access.Size = uint32(addr.Offset()), uint32(size)
	a.current.found.note(access)
	if a.tracing {
		a.current.accesses = append(a.current.accesses, access)
	}
}

func (a *Analyzer) load(s *State, in *instr.Inst, pc uint64) {
	if base := s.Regs[in.Base]; in.Index != instr.None && base.Kind() == constantKind && in.Size <= 4 {
		if s.Regs[in.Index].Kind() != OwnKind && in.Flags&instr.PostIndex == 0 {
			a.table = jumpTable{addr: uint64(base.Offset() + in.Imm), entrySize: in.Size}
			a.table.signed = in.Flags&instr.Signed != 0
			s.set(in.Reg, newValue(tableEntryKind, 0))
			return
		}
	}
	addr := a.address(s, in, pc)
	first, second := Unknown, Unknown
	if width := s.pointerWidth(in); width > 0 {
		if first = a.contents(s, addr); in.Reg2 != instr.None {
			second = a.contents(s, addr.Plus(width))
		}
	}
	if _, isArgument := addr.Argument(); isArgument && a.charter != nil && a.charter.namesLoads &&
		s.pointerWidth(in) > 0 {
		first = a.charter.resultAt(pc)
	}
	if count, known := first.Size(); in.Factor != 0 {
		if first = Unknown; known {
			first = Number(int64(count) * int64(in.Factor))
		}
	}
	s.set(in.Reg, first)
	s.set(in.Reg2, second)
	if in.Flags&instr.Pushed != 0 {
		top := s.Regs[a.arch.Stack].Plus(-registerSize)
		s.Regs[a.arch.Stack] = top
		a.put(s, top, registerSize, first)
	}
}

// pointerWidth returns how many bytes an access moves for each register, or 0 if that cannot be a pointer.
func (s *State) pointerWidth(in *instr.Inst) int64 {
	width := int64(in.Size)
	if in.Flags&instr.Pair != 0 {
		width /= 2
	}
	if width != registerSize && width != s.word {
		return 0
	}
	return width
}

// contents returns the word at an address.
func (a *Analyzer) contents(s *State, addr Value) Value {
	switch {
	case addr == a.ReturnSlot && addr != Unknown:
		return newValue(returnKind, 0)
	case addr.isPointer():
		return s.Read(addr)
	case addr.Kind() == constantKind:
		return newValue(fetchedKind, 0) + Value(addr.Offset())
	}
	return Unknown
}

func (a *Analyzer) store(s *State, in *instr.Inst, pc uint64) {
	first, second := s.Regs[in.Reg], s.Regs[in.Reg2]
	switch addr, width := a.address(s, in, pc), s.pointerWidth(in); {
	case width == 0:
		a.put(s, addr, int64(in.Size), Unknown)
	case in.Flags&instr.Pair != 0:
		a.put(s, addr.Plus(width), width, second)
		fallthrough
	default:
		a.put(s, addr, width, first)
	}
}

func (a *Analyzer) put(s *State, addr Value, size int64, v Value) {
	if a.charter != nil {
		a.charter.put(s, addr, size, v)
		return
	}
	if !addr.isPointer() {
		return
	}
	code := a.IsCode(v)
	if !code && v.Kind() == constantKind || v.Kind() >= tableEntryKind {
		v = Unknown
	}
	s.Write(addr, size, v)
	if (v == Own || code) && addr.Kind() != StackKind {
		a.convention.Stored(s, addr, v)
	}
}

func (a *Analyzer) repeat(s *State, in *instr.Inst, pc uint64) {
	size := int64(in.Size)
	if count := s.Regs[in.Index]; in.Index != instr.None {
		if count.Kind() != constantKind || count.Offset() <= 0 {
			return
		}
		size *= count.Offset()
	}
	a.use(s.Regs[in.Base], size, Access{PC: pc})
	a.use(s.Regs[in.Reg], size, Access{PC: pc, Write: true})
	a.put(s, s.Regs[in.Reg], size, Unknown)
	// GCC fills the last few bytes from where the pointer has got to.
	s.Regs[in.Reg], in.Clobbers = s.Regs[in.Reg].Plus(size), in.Clobbers&^in.Reg.Bit()
}
