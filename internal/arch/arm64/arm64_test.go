package arm64

import (
	"encoding/binary"
	"testing"

	"linkonce/internal/arch/instr"
)

// The oracle of the other tests does not know these. The encodings are those of LLVM's assembler.
func TestCheckedPointerArithmeticAndReturns(t *testing.T) {
	type effect struct {
		op               instr.Op
		reg, base, index instr.Reg
		shift            uint8
	}
	returns := effect{instr.Return, instr.None, instr.None, instr.None, 0}
	for encoding, want := range map[uint32]effect{
		0x9a0122c0: {instr.Add, 0, 22, 1, 0},       // addpt x0, x22, x1
		0x9a012ec0: {instr.Add, 0, 22, 1, 3},       // addpt x0, x22, x1, lsl #3
		0xda012bff: {instr.Subtract, 31, 31, 1, 2}, // subpt sp, sp, x1, lsl #2
		0x5520001f: returns,                        // retabsppc
		0x5500003f: returns,                        // retaasppc
		0xd65f0fe3: returns,                        // retabsppcr x3
	} {
		var in instr.Inst
		decode(binary.LittleEndian.AppendUint32(nil, encoding), 0, &in)
		if got := (effect{in.Op, in.Reg, in.Base, in.Index, in.Shift}); got != want {
			t.Errorf("%#x: got %+v, want %+v", encoding, got, want)
		}
	}
}
