package track

import (
	"fmt"
	"testing"

	"linkonce/internal/arch/instr"
	"linkonce/internal/object"
)

// effect is what a decoder and an oracle must agree on.
type effect struct {
	length      int
	size        int // of the memory operand; the fields up to written are set only if there is one
	base, index instr.Reg
	offset      int64
	written     instr.Mask
}

func (e effect) String() string {
	return fmt.Sprintf("{length %d, %d bytes at r%d+r%d%+d, writes %#x}",
		e.length, e.size, e.base, e.index, e.offset, e.written)
}

func effectOf(in *instr.Inst) effect {
	e := effect{length: int(in.Len), written: in.Clobbers}
	if in.Size != 0 && in.Op != instr.Repeat {
		e.size, e.base, e.index, e.offset = int(in.Size), in.Base, in.Index, in.Imm
	}
	if in.Op >= instr.Add && in.Op <= instr.Load {
		e.written |= in.Reg.Bit() | in.Reg2.Bit()
	}
	if in.Flags&(instr.PreIndex|instr.PostIndex) != 0 {
		e.written |= in.Base.Bit()
	}
	return e
}

const codeAddr = 0x10000

// eachInstruction visits the instructions of every function, without the tables among them.
func eachInstruction(file *object.File, visit func(pc uint64, code []byte, in *instr.Inst)) {
	image := NewImage(file, func(string) bool { return false })
	for _, start := range image.starts {
		function := image.functionAt(start)
		layout := image.layoutOf(function)
		image.sweep(function, func(pc uint64, in *instr.Inst, _ uint64) bool {
			isCode := layout.at(pc) != 0
			if isCode {
				visit(pc, image.codeAt(pc), in)
			}
			return isCode
		})
	}
}

// tally reports a few disagreements for each mnemonic.
type tally struct {
	t        *testing.T
	compared int
	wrong    map[string]int
}

func (c *tally) compare(mnemonic, text string, got, want effect) {
	if c.compared++; got == want {
		return
	}
	if c.wrong[mnemonic]++; c.wrong[mnemonic] == 1 {
		c.t.Errorf("%s: got %v, want %v", text, got, want)
	}
}

func (c *tally) wantAtLeast(count int) {
	if c.t.Logf("compared %d instructions", c.compared); c.compared < count {
		c.t.Errorf("want at least %d", count)
	}
}
