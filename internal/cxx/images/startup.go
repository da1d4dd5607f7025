package images

import (
	"slices"

	"linkonce/internal/arch/instr"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/object"
)

const (
	// These only stop a damaged file from taking all time or memory.
	maxStartupSteps = 1 << 26 // instructions
	maxStartupDepth = 1 << 18 // branches and calls on one path

	batchSize = 64 // the bits of a variableSet
)

// Lifetime says what the functions that the loader calls in one image do to a variable.
type Lifetime struct{ Constructs, Destroys bool }

// variableSet has a bit for each variable of a batch.
type variableSet = uint64

// effects is what code does to variables from some instruction on.
type effects struct {
	constructs, destroys, overwrites variableSet // whatever another image did before
	reads, writes                    variableSet // on any path
	consults                         bool        // it reads an exported variable, which another image may have set
}

func (e *effects) add(other effects) {
	e.constructs |= other.constructs
	e.destroys |= other.destroys
	e.overwrites |= other.overwrites
	e.reads |= other.reads
	e.writes |= other.writes
	e.consults = e.consults || other.consults
}

// value is what is known of a register.
type value struct {
	addr    uint64
	slot    uint64 // where it was read from, if the loader binds that by name
	content bool   // it was loaded from addr
	fresh   bool   // an allocator returned it
}

type registers [instr.None + 1]value

// startup follows an image's initializers or finalizers along every path.
//
// A guard, a counter or a flag that images share lets the second skip what the first has done. So after a branch on an
// exported variable, only what happens on both sides counts. After any other branch, what happens on either does.
type startup struct {
	*facts
	variables []span
	from      map[uint64]effects // by the address of a block
	steps     int
	depth     int
}

// lifetimes returns the Lifetime of some variables of each image.
func (r *Result[T]) lifetimes(variables map[*link.Image][]*object.Symbol) map[*object.Symbol]Lifetime {
	found := map[*object.Symbol]Lifetime{}
	for image, all := range variables {
		for batch := range slices.Chunk(all, batchSize) {
			s := &startup{facts: factsOf(image), from: map[uint64]effects{}}
			if r.canRead(image) && !s.run(batch, found) {
				r.skip(image, "its initializers are too long to follow")
			}
		}
	}
	return found
}

// run reports whether it got to the end of every path.
func (s *startup) run(batch []*object.Symbol, found map[*object.Symbol]Lifetime) bool {
	for _, variable := range batch {
		s.variables = append(s.variables, s.spanOf(variable))
	}
	initializers, finalizers := s.hooks()
	var loading, unloading effects
	var assigned variableSet // by the code that a C++ compiler writes for initializers, with constructors inlined
	for _, entry := range initializers {
		e := s.block(entry, noRegisters.clone(), false)
		if loading.add(e); cxxname.IsInitializer(s.symbolAt(entry).Name) {
			assigned |= e.overwrites
		}
	}
	for _, entry := range finalizers {
		unloading.add(s.block(entry, noRegisters.clone(), false))
	}
	for i, variable := range batch {
		if cxxname.IsMangled(variable.Name) {
			assigned |= loading.overwrites & (1 << i)
		}
		// What is read too is being added to, as a list of registrations is. What is reset is not freed again.
		constructs := loading.constructs | assigned&^loading.reads
		destroys := loading.destroys | unloading.destroys&^unloading.writes
		found[variable] = Lifetime{constructs>>i&1 != 0, destroys>>i&1 != 0}
	}
	return s.steps < maxStartupSteps
}

// block returns the effects from an address to the end of its function. The registers are those of the first path
// that gets there.
func (s *startup) block(pc uint64, regs *registers, consulted bool) (e effects) {
	if known, ok := s.from[pc]; ok {
		return known
	}
	s.from[pc] = effects{} // for a loop
	if s.depth++; s.depth > maxStartupDepth {
		s.steps = maxStartupSteps
	}
	defer func(start uint64) { s.from[start], s.depth = e, s.depth-1 }(pc)
	var in instr.Inst
	for ; s.steps < maxStartupSteps && s.decode(pc, &in); s.steps++ {
		pc += uint64(in.Len)
		switch in.Op {
		case instr.Return, instr.Trap:
			return e
		case instr.Branch:
			regs.clear(in.Clobbers)
			taken, passed := s.block(uint64(in.Imm), regs.clone(), false), s.block(pc, regs, false)
			if consulted || e.consults {
				taken.constructs &= passed.constructs
				taken.destroys &= passed.destroys
				taken.overwrites &= passed.overwrites
				passed.constructs, passed.destroys, passed.overwrites = 0, 0, 0
			}
			e.add(taken)
			e.add(passed)
			return e
		case instr.Jump:
			if s.staysInFunction(&in) {
				e.add(s.block(uint64(in.Imm), regs, consulted || e.consults))
			} else {
				e.add(s.call(&in, regs))
			}
			return e
		case instr.Call:
			e.add(s.call(&in, regs))
		default:
			s.step(&in, regs, &e)
		}
		if s.code().StartsFunction(pc) { // after a call that does not return
			break
		}
	}
	return e
}

var noRegisters registers

// clone keeps the copy off the stack, which a long path would fill.
//
//go:noinline
func (r *registers) clone() *registers { return new(*r) }

func (r *registers) clear(mask instr.Mask) {
	for reg := range instr.None {
		if mask&reg.Bit() != 0 {
			r[reg] = value{}
		}
	}
}

// sum returns the address that an instruction computes, or 0.
func (r *registers) sum(in *instr.Inst) uint64 {
	if base := r[in.Base]; in.Index == instr.None && (in.Base == instr.None || base.addr != 0 && !base.content) {
		return base.addr + uint64(in.Imm)
	}
	return 0
}

func (s *startup) step(in *instr.Inst, regs *registers, e *effects) {
	addr, base := regs.sum(in), regs[in.Base]
	var result value
	switch in.Op {
	case instr.Store:
		e.overwrites |= s.holding(addr)
		e.writes |= s.holding(addr)
		if regs[in.Reg].fresh {
			e.constructs |= s.holding(addr) &^ e.reads
		}
		regs.clear(in.Clobbers)
		return
	case instr.Add:
		if result.addr = addr; in.Imm == 0 && in.Index == instr.None {
			result = base
		}
	case instr.Load:
		if s.is(addr, object.Slots) {
			if _, result.addr = s.resolve(addr); s.file.PointerAt(addr).Symbol != "" {
				result.slot = addr
			}
		} else {
			result = value{addr: addr, content: true}
			e.reads |= s.holding(addr)
			e.consults = e.consults || base.slot != 0 || s.isExported(addr)
		}
	}
	regs.clear(in.Clobbers | in.Reg2.Bit())
	if in.Reg != instr.None {
		regs[in.Reg] = result
	}
}

func (s *startup) holding(addr uint64) (set variableSet) {
	for i, variable := range s.variables {
		if addr >= variable.start && addr < variable.end {
			set |= 1 << i
		}
	}
	return set
}

func (s *startup) isExported(addr uint64) bool {
	if !s.is(addr, object.Mutable) {
		return false
	}
	if symbol := s.file.Covering(addr); symbol != nil {
		addr = symbol.Addr
	}
	return len(s.exportsAt()[addr]) > 0
}

func (s *startup) call(in *instr.Inst, regs *registers) (e effects) {
	name, addr := s.callee(in, regs.sum(in))
	if slot := regs[in.Base].slot; slot != 0 && in.Size == 0 {
		name, addr = s.resolve(slot)
	}
	first, second := regs[s.arch.Arguments[0]], regs[s.arch.Arguments[1]]
	switch {
	case name == "__cxa_atexit" && !second.content:
		if !s.isIdle(first.addr) {
			e.destroys = s.holding(second.addr)
		}
	case first.content && cxxname.Releases(name):
		e.destroys = s.holding(first.addr)
	case !first.content && s.holding(first.addr) != 0 && cxxname.Parse(name).Role == cxxname.Constructor:
		e.constructs = s.holding(first.addr)
	case addr != 0:
		e = s.block(addr, noRegisters.clone(), false)
	}
	regs.clear(s.arch.Scratch)
	regs[s.arch.Result].fresh = cxxname.Allocates(name)
	return e
}

// isIdle reports whether a destructor neither calls nor tests anything, and so can run twice. Protocol Buffers
// registers an empty one for each default instance.
func (s *startup) isIdle(pc uint64) bool {
	var in instr.Inst
	for ; s.decode(pc, &in) && in.Op != instr.Unknown && in.Op < instr.Branch; s.steps++ {
		pc += uint64(in.Len)
	}
	return in.Op == instr.Return
}
