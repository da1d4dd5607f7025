package track

import (
	"slices"

	"linkonce/internal/arch/instr"
)

// mostAhead is the size of the largest function that is decoded ahead, which only saves work. Tests change it.
var mostAhead uint64 = 1 << 19

// decoded is the instructions of the function at the entry, where they were read ahead.
type decoded struct {
	start   uint64
	insts   []instr.Inst
	instAt  []int32  // by offset: an index plus one
	blockAt []int32  // by instruction: likewise, in made
	targets []uint64 // of each direct jump
	loops   []uint64 // of those that close a straight loop
}

// instIndex returns that of the instruction at an address, or -1 if it was not read ahead.
func (d *decoded) instIndex(addr uint64) int32 {
	if addr-d.start < uint64(len(d.instAt)) {
		return d.instAt[addr-d.start] - 1
	}
	return -1
}

// readAhead decodes a function once for all runs, and makes a block at each target of a direct jump.
func (a *Analyzer) readAhead(function span) {
	size, code := function.end-function.start, a.image.codeAt(function.start)
	a.start, a.instAt = function.start, append(a.instAt, make([]int32, size)...)
	a.targets, a.loops = a.targets[:0], a.loops[:0]
	insts, instAt, decode, straightFrom := a.insts, a.instAt, a.arch.Decode, function.start
	for at := 0; at < len(instAt); {
		if len(insts) == cap(insts) {
			insts = slices.Grow(insts, 1)
		}
		insts = insts[:len(insts)+1]
		in := &insts[len(insts)-1]
		instAt[at] = int32(len(insts))
		if decode(code[at:], function.start+uint64(at), in); in.Len == 0 {
			break
		}
		if at += int(in.Len); in.Op < instr.Branch {
			continue
		}
		if target := uint64(in.Imm); in.Op <= instr.Jump && in.Direct() && function.contains(target) {
			a.targets = append(a.targets, target)
			if target >= straightFrom && target < function.start+uint64(at) && in.Zero == instr.IfNotZero {
				a.loops = append(a.loops, target)
			}
		}
		straightFrom = function.start + uint64(at)
	}
	a.insts, a.blockAt = insts, append(a.blockAt[:0], make([]int32, len(insts))...)
	a.makeBlocks(function)
}

func (a *Analyzer) makeBlocks(function span) {
	slices.Sort(a.targets)
	for _, target := range a.targets {
		if i := a.instIndex(target); i >= 0 {
			if a.blockAt[i] == 0 {
				b := a.insertBlock(len(a.blocks), target, function)
				if b.awaited = 0; a.fallsInto(int(i)) {
					b.awaited++
				}
			}
			a.blocks[len(a.blocks)-1].awaited++
		}
	}
	for _, head := range a.loops {
		if a.instIndex(head) >= 0 {
			a.blockFor(head).isLoop = true
		}
	}
}

// fallsInto reports whether the code before an instruction leads on to it.
func (a *Analyzer) fallsInto(index int) bool {
	const mostPadding = 8
	for i := index - 1; i >= max(index-mostPadding, 0); i-- {
		switch in := &a.insts[i]; {
		case in.Op == instr.Call && in.Direct():
			return a.calleeAt(uint64(in.Imm)).ending == 0
		case in.Op == instr.Call && in.Flags&instr.FromPC != 0:
			return a.calleeAt(uint64(in.Imm)|throughSlot).ending == 0
		case in.Op != instr.Other || in.Clobbers != 0 || in.Zero != 0:
			return in.Op != instr.Jump && in.Op < instr.Return
		}
	}
	return true
}
