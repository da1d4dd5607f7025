// Package track follows values of the form "base + k" through registers, stack slots and the base's own slots, over
// the control flow of a function. A Convention says what the base is, and what calls and exits mean.
//
// An access counts only if its address is the same on all paths to it, so the result is a lower bound: what is not
// understood can hide a fault, but cannot invent one.
package track

import (
	"cmp"
	"math/bits"
	"slices"

	"linkonce/internal/arch/instr"
)

// Bounds for one function. The steps also keep its memory near a gigabyte. The largest function in over 5,000 real
// images takes a third of them.
const (
	maxSteps  = 1 << 25
	maxBlocks = 1 << 16
	callSteps = 4 // what the record of a call counts for
)

// The reasons for which a function is only partly analysed.
const (
	TooLarge       = "it is larger than the bound on the analysis"
	notUnderstood  = "an instruction is not understood"
	notCode        = "its code is not in the file"
	unresolvedJump = "the targets of an indirect jump are not known"
)

// ends is what any language says about the ends of a path.
type ends interface {
	// Leaves reports whether a direct jump is a tail call.
	Leaves(s *State, target uint64) bool
	// Ended ends a path with a return or a trap.
	Ended(s *State)
}

// Convention is what a language adds to the meaning of machine code.
type Convention interface {
	ends
	// Called follows each call that is not run in place, once the scratch registers are gone.
	Called(s *State, callee string, pc uint64)
	// Stored follows each store of the base, or of a code address, outside the stack.
	Stored(s *State, addr, v Value)
	// TailCalled ends a path with a jump to a function, which has no name unless it is a library's.
	TailCalled(s *State, callee string)
}

// Access is one use of the base.
type Access struct {
	PC     uint64 // of the instruction
	Offset uint32
	Size   uint32
	Write  bool
	Callee string // the library function that makes the access, if the instruction is a call to one
}

// End returns the offset just past the access.
func (a Access) End() uint32 { return a.Offset + a.Size }

// Usage is what a function does with the base.
type Usage struct {
	Furthest Access // zero if there is none
	Partial  string // why some code was not followed; empty if all was
	Resumed  bool   // some path is resumed elsewhere, or goes to the address in Options.ReturnSlot
}

// Options are the plain facts of a convention.
type Options struct {
	Alignment  uint64              // that the base is known to have
	ReturnSlot Value               // the place in the base that holds a return address
	Library    map[string][]Buffer // beyond the C library
}

// Analyzer measures functions, one at a time, and reuses its memory between them.
type Analyzer struct {
	Options
	ends       ends
	convention Convention // nil for a charter
	charter    *Charter
	image      *Image
	arch       *instr.Arch
	callees    calleeCache
	registers  int // that the instruction set has

	*graph
	choices    [][]uint64
	budget     int
	tracing    bool
	isFirstRun bool // of the current block

	looked     block // takes what a look into a callee finds
	current    *block
	state      State
	spare      State                    // for the entry of a part, or a look into a callee
	running    [maxDepth + 2]instr.Inst // by depth of call; on the stack they would escape
	classified instr.Inst
	function   span
	limit      uint64 // the next block's address, where the current run ends
	table      jumpTable
	layouts    map[uint64]*layout

	// Latest is the call or tail call that the convention is being told of.
	Latest struct {
		PC, Target    uint64 // Target is 0 unless a tail call is direct
		FirstArgument Value
	}
	Steps int // taken so far, for benchmarks
}

// NewAnalyzer returns an analyzer for one goroutine.
func (im *Image) NewAnalyzer(convention Convention, options Options) *Analyzer {
	const callees = 1 << 12
	a := im.newAnalyzer(callees)
	a.Options, a.ends, a.convention, a.graph = options, convention, convention, new(graph)
	return a
}

func (im *Image) newAnalyzer(callees int) *Analyzer {
	cache := make([]cachedCallee, callees)
	registers := bits.Len32(uint32(im.Arch.Saved | im.Arch.Scratch | im.Arch.Stack.Bit()))
	return &Analyzer{image: im, arch: im.Arch, callees: cache, registers: registers, layouts: map[uint64]*layout{}}
}

// Trace is Run, with every access listed in order of offset.
func (a *Analyzer) Trace(entry uint64, base instr.Reg) (usage Usage, accesses []Access) {
	a.tracing = true
	usage = a.Run(entry, base)
	a.tracing = false
	if a.budget <= 0 {
		return usage, nil
	}
	for _, b := range a.blocks {
		accesses = append(accesses, b.accesses...)
	}
	slices.SortFunc(accesses, func(x, y Access) int {
		return cmp.Or(cmp.Compare(x.Offset, y.Offset), cmp.Compare(x.PC, y.PC), cmp.Compare(x.Size, y.Size))
	})
	return usage, slices.Compact(accesses)
}

// Run analyses the function that starts at entry with the base in a register.
func (a *Analyzer) Run(entry uint64, base instr.Reg) Usage {
	return a.runFunction(entry, a.Entry(base, Own))
}

func (a *Analyzer) runFunction(entry uint64, s *State) (usage Usage) {
	a.reset()
	a.choices, a.budget = a.choices[:0], maxSteps
	a.function = a.image.functionAt(entry)
	clear(a.layouts)
	// Where starts are missing, one span may hold many functions.
	if a.charter != nil && a.function.start == entry && a.function.end-entry < mostAhead {
		a.readAhead(a.function)
	}
	a.carry(entry, s)
	a.runAll()
	a.Steps += maxSteps - a.budget
	a.blocks = slices.DeleteFunc(a.blocks, func(b *block) bool { return !b.reached })
	if a.budget <= 0 {
		// Short of the fixed point, an access may rest on a value that another path would have ruled out.
		return Usage{Partial: TooLarge}
	}
	for _, b := range a.blocks {
		usage.note(b.found.Furthest)
		usage.Partial = cmp.Or(usage.Partial, b.found.Partial)
		usage.Resumed = usage.Resumed || b.found.Resumed
	}
	return usage
}

// note keeps the furthest access. Of two that reach as far, a write shows the harm better.
func (u *Usage) note(access Access) {
	if end := access.End(); end > u.Furthest.End() || end == u.Furthest.End() && access.Write && !u.Furthest.Write {
		u.Furthest = access
	}
}

// Entry returns the state at the start of a function that has a value in a register. Each call overwrites the last.
func (a *Analyzer) Entry(r instr.Reg, v Value) *State {
	a.spare.reset(int64(a.image.Target.PointerSize))
	a.spare.Regs[r] = v
	a.spare.Regs[a.arch.Stack] = EntryStack
	return &a.spare
}

// Resume continues the current path at another entry.
func (a *Analyzer) Resume(entry uint64, s *State) {
	a.current.found.Resumed = true
	a.flow(entry, s)
}

// flow lets the current path go on at an address.
func (a *Analyzer) flow(addr uint64, from *State) {
	a.chart(Step{Kind: Fork, Size: uint32(a.carry(addr, from).index)})
}

// Partial notes why the current path is not followed.
func (a *Analyzer) Partial(reason string) {
	a.current.found.Partial = reason
	a.chart(Step{Kind: Exit})
}
