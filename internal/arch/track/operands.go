package track

import (
	"linkonce/internal/arch/instr"
	"linkonce/internal/object"
)

// Operands visits each address outside a function that its instructions hold. In code that is not
// position-independent, that takes in the constants that may be addresses.
func (im *Image) Operands(entry uint64, visit func(pc, addr uint64, jumps bool)) {
	fixed, function := im.hasFixedOperands(), im.functionAt(entry)
	im.sweep(function, func(pc uint64, in *instr.Inst, mentioned uint64) bool {
		if mentioned == 0 && fixed && in.Op != instr.Other && in.Imm > 0 && im.File.SectionAt(uint64(in.Imm)) >= 0 {
			mentioned = uint64(in.Imm)
		}
		if mentioned != 0 && !function.contains(mentioned) {
			visit(pc, mentioned, in.Op == instr.Branch || in.Op == instr.Jump)
		}
		return true
	})
}

func (im *Image) hasFixedOperands() bool {
	return im.File.Kind == object.Executable && im.Target.AbsoluteOperands
}

// Targets is a quick Operands. It visits more, and an address that is accessed may be too low by up to TargetSlack.
func (im *Image) Targets(entry uint64, visit func(addr uint64, jumps bool)) {
	if im.Arch.Targets == nil || im.hasFixedOperands() {
		im.Operands(entry, func(_, addr uint64, jumps bool) { visit(addr, jumps) })
		return
	}
	function := im.functionAt(entry)
	im.Arch.Targets(im.codeAt(function.start)[:function.end-function.start], function.start, im.end, visit)
}

// TargetSlack is the size of the largest immediate that can follow a distance.
const TargetSlack = 4

// IsLeaf reports whether a quick look shows that a function names no other, and no slot that may hold one.
func (im *Image) IsLeaf(entry uint64) bool {
	if im.Arch.Targets == nil || im.hasFixedOperands() {
		return false
	}
	leaf := true
	im.Targets(entry, func(to uint64, _ bool) {
		leaf = leaf && !im.NearCode(to) && !im.HoldsPointers(to, object.Slots)
	})
	return leaf
}

// HoldsPointers is a quick object.File.Holds for some of the kinds of section that have addresses.
func (im *Image) HoldsPointers(addr uint64, flags object.SectionFlags) bool {
	return im.pointers.contains(addr) && im.File.Holds(addr, flags)
}

// Functions yields the start of each function, and of the code before the first of a section.
func (im *Image) Functions(yield func(entry uint64) bool) {
	for _, section := range im.code {
		for addr := section.start; addr < section.end; addr = max(im.functionAt(addr).end, addr+1) {
			if !yield(addr) {
				return
			}
		}
	}
}
