package frame

import (
	"cmp"
	"slices"

	"linkonce/internal/arch/track"
	"linkonce/internal/object"
)

// constantCall is a direct call whose context has a size that is in the code, where no linker changes it.
// Before Swift 5.8, compilers did this for link-once functions too.
type constantCall struct {
	caller, pc, target uint64
	size               uint32
}

// sizeSlot is where, before a block, the analysis keeps its size. The allocator's header is there, so no code is.
const sizeSlot = allocationUnit

// noteSize follows an allocation. In the state, a size merges with those of other paths as any value does.
func (c *convention) noteSize(s *track.State) {
	if _, constant := c.track.Latest.FirstArgument.Size(); constant {
		s.Write(s.Regs[c.Arch.Result]-sizeSlot, c.word, c.track.Latest.FirstArgument)
	}
}

// noteCall sees a tail call. It replaces what an earlier run of its block, with fewer paths known, made of it.
func (c *convention) noteCall(s *track.State, callee string) {
	latest := &c.track.Latest
	c.calls = slices.DeleteFunc(c.calls, func(old constantCall) bool { return old.pc == latest.PC })
	context := s.Regs[c.Arch.Context]
	if callee != "" || latest.Target == 0 || context.Kind() != track.AllocatedKind || context.Offset() != 0 {
		return
	}
	if size, known := s.Read(context - sizeSlot).Size(); known && size >= c.HeaderSize() {
		c.calls = append(c.calls, constantCall{pc: latest.PC, target: latest.Target, size: size})
	}
}

// calledFunctions returns each target with the smallest context that a true function allocates for it.
func (im *Image) calledFunctions(calls []constantCall, functions []Function, names *object.File) (called []Function) {
	at := func(entry uint64) *Function {
		byEntry := func(f Function, entry uint64) int { return cmp.Compare(f.Entry, entry) }
		if i, found := slices.BinarySearchFunc(functions, entry, byEntry); found {
			return &functions[i]
		}
		return nil
	}
	calls = slices.DeleteFunc(calls, func(call constantCall) bool { return at(call.caller) == nil })
	if len(calls) == 0 {
		return nil
	}
	slices.SortFunc(calls, func(a, b constantCall) int {
		return cmp.Or(cmp.Compare(a.target, b.target), cmp.Compare(a.size, b.size),
			cmp.Compare(a.pc, b.pc), cmp.Compare(a.caller, b.caller))
	})
	analyzer := im.NewAnalyzer()
	for _, call := range slices.CompactFunc(calls, func(a, b constantCall) bool { return a.target == b.target }) {
		var f Function
		if known := at(call.target); known != nil {
			f = *known
		} else { // with no use left, its record can have been stripped as dead
			f.Entry = call.target
			f.Usage = analyzer.Measure(f.Declaration)
			for symbol := range names.At(call.target) {
				f.Name = symbol.Name
			}
		}
		f.ContextSize = call.size
		f.Call = call.pc
		f.Caller = at(call.caller)
		called = append(called, f)
	}
	return called
}
