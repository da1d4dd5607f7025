package track

import (
	"slices"

	"linkonce/internal/arch/instr"
)

// sweep decodes a function from start to end, with the fixed address that each instruction mentions, or 0.
func (im *Image) sweep(function span, visit func(pc uint64, in *instr.Inst, mentioned uint64) bool) {
	var (
		in    instr.Inst
		pages [instr.None + 1]uint64 // for arm64, the page that each register holds
		paged instr.Mask
	)
	code := im.codeAt(function.start)
	for pc := function.start; pc < function.end; pc, code = pc+uint64(in.Len), code[in.Len:] {
		if im.Arch.Decode(code, pc, &in); im.Arch.LosesStep(&in) {
			return
		}
		var mentioned uint64
		switch {
		case in.Op == instr.Branch:
			mentioned = uint64(in.Imm)
		case in.Op == instr.Other || in.Op == instr.Multiply || in.Index != instr.None || in.Flags&instr.Page != 0:
		case in.Base.Bit()&paged != 0:
			mentioned = pages[in.Base] + uint64(in.Imm)
		case in.Flags&instr.FromPC != 0 || in.Op != instr.Add && in.Base == instr.None:
			mentioned = uint64(in.Imm)
		}
		switch paged &^= in.Clobbers; {
		case in.Flags&instr.Page != 0:
			pages[in.Reg], paged = uint64(in.Imm), paged|in.Reg.Bit()
		case in.Op == instr.Call:
			paged &^= im.Arch.Scratch
		case in.Op != instr.Store:
			paged &^= in.Reg.Bit() | in.Reg2.Bit()
		}
		if !visit(pc, &in, mentioned) {
			return
		}
	}
}

// AllMentions visits each address that any function calls or mentions.
func (im *Image) AllMentions(visit func(pc, addr uint64)) {
	for entry := range im.Functions {
		function := im.functionAt(entry)
		im.sweep(function, func(pc uint64, _ *instr.Inst, mentioned uint64) bool {
			if mentioned != 0 && (im.StartsMissing || !function.contains(mentioned)) {
				visit(pc, mentioned)
			}
			return true
		})
	}
}

// References returns, in order, the addresses outside itself that the function at addr calls or mentions.
func (im *Image) References(addr uint64) []uint64 {
	var found []uint64
	function := im.functionAt(addr)
	im.sweep(function, func(_ uint64, _ *instr.Inst, addr uint64) bool {
		if addr != 0 && !function.contains(addr) && im.File.SectionAt(addr) >= 0 {
			found = append(found, addr)
		}
		return true
	})
	slices.Sort(found)
	return slices.Compact(found)
}

// Uses maps each address that the code calls or mentions to the instructions that do. It reads all the code.
func (im *Image) Uses() map[uint64][]uint64 {
	uses := map[uint64][]uint64{}
	im.AllMentions(func(pc, addr uint64) { uses[addr] = append(uses[addr], pc) })
	return uses
}
