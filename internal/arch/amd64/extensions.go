package amd64

import (
	"bytes"
	"encoding/binary"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/isa"
)

func extensions(code []byte) (usage isa.Usage) {
	var in instr.Inst
	for at := 0; at < len(code); at += int(in.Len) {
		switch encoding := Decode(code[at:], uint64(at), &in); {
		case in.Len == 0:
			return usage
		case encoding.Map != PrimaryMap:
			usage.Add(usageOf(encoding))
		case in.Op == instr.Add && in.Flags&instr.FromPC != 0 && in.Imm > int64(at)+int64(in.Len):
			code = cutAtJumpTable(code, int(in.Imm))
		}
	}
	return usage
}

// cutAtJumpTable ends a function where a lea points to a table of offsets back into it.
// Mach-O keeps such tables after the code, and their bytes decode as anything.
func cutAtJumpTable(code []byte, table int) []byte {
	if table+4 <= len(code) {
		if entry := int(int32(binary.LittleEndian.Uint32(code[table:]))); entry < 0 && table+entry >= 0 {
			return code[:table]
		}
	}
	return code
}

func usageOf(e Encoding) isa.Usage {
	op, rep := e.Opcode, e.Selector == PrefixF3
	switch {
	case e.EVEX, e.VEX && isMaskOperation(e):
		return isa.Usage{Uses: isa.AVX | isa.AVX512}
	case e.VEX && e.Map != Map0F && op >= 0xf0:
		return isa.Usage{Uses: isa.BMI}
	case e.VEX:
		return isa.Usage{Uses: isa.AVX}
	case e.Map != Map0F:
	case op == 0xbd && rep: // lzcnt; tzcnt is left out, since compilers write it for every processor
		return isa.Usage{Uses: isa.BMI}
	case op >= 0x10 && op <= 0x17, op >= 0x28 && op <= 0x2f, op >= 0x51 && op <= 0x5f,
		e.Selector == Prefix66 && (op >= 0x60 && op <= 0x7f || op >= 0xd0),
		rep && (op == 0x6f || op == 0x7e || op == 0x7f):
		return isa.Usage{Shuns: isa.AVX | isa.AVX512}
	}
	return isa.Usage{}
}

func isMaskOperation(e Encoding) bool {
	op := e.Opcode
	return e.Map == Map0F && (op >= 0x41 && op <= 0x4b || op >= 0x90 && op <= 0x99) ||
		e.Map == Map0F3A && op >= 0x30 && op <= 0x33
}

func looksUnoptimized(code []byte) bool {
	const prologueInstructions, endbr64, pushFrame = 8, "\xf3\x0f\x1e\xfa", "\x55\x48\x89\xe5"
	code, framed := bytes.CutPrefix(bytes.TrimPrefix(code, []byte(endbr64)), []byte(pushFrame))
	var in instr.Inst
	for n := 0; framed && n < prologueInstructions; n++ {
		Decode(code, 0, &in)
		if in.Op == instr.Store && in.Size > 1 && in.Base == rbp && in.Reg == rdi {
			return true
		}
		code = code[in.Len:]
	}
	return false
}
