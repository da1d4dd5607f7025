package track

import (
	"linkonce/internal/arch/instr"
	"linkonce/internal/object"
)

// Operands is AllMentions with the constants too that may be addresses, in code that is not position-independent.
func (im *Image) Operands(visit func(pc, addr uint64)) {
	fixed := im.File.Kind == object.Executable && im.Target.AbsoluteOperands
	for _, section := range im.code {
		for addr := section.start; addr < section.end; {
			function := span{addr, max(im.functionAt(addr).end, addr+1)}
			im.sweep(function, func(pc uint64, in *instr.Inst, mentioned uint64) bool {
				if mentioned == 0 && fixed && in.Op != instr.Other && in.Imm > 0 &&
					im.File.SectionAt(uint64(in.Imm)) >= 0 {
					mentioned = uint64(in.Imm)
				}
				if mentioned != 0 && !function.contains(mentioned) {
					visit(pc, mentioned)
				}
				return true
			})
			addr = function.end
		}
	}
}
