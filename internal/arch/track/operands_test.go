package track

import (
	"testing"

	"linkonce/internal/arch/instr"
	"linkonce/internal/object"
	"linkonce/internal/testutil"
)

func TestTargetsHasEveryOperand(t *testing.T) {
	count := 0
	testutil.EachBinary(t, func(file *object.File) {
		im := NewImage(file, func(string) bool { return false })
		for entry := range im.Functions {
			targets := map[uint64]bool{}
			im.Targets(entry, func(addr uint64, _ bool) { targets[addr] = true })
			im.Operands(entry, func(pc, addr uint64, _ bool) {
				var in instr.Inst
				if im.Arch.Decode(im.codeAt(pc), pc, &in); in.Flags&instr.FromPC == 0 || file.SectionAt(addr) < 0 {
					return
				}
				count++
				near := targets[addr-1] || targets[addr-2] || targets[addr-TargetSlack]
				if !targets[addr] && (!near || in.Op == instr.Add || in.Op >= instr.Branch) {
					t.Fatalf("%s: `%s` at %#x is missed", file.Name, im.Text(pc), pc)
				}
			})
		}
	})
	if count == 0 {
		t.Error("no operand was compared")
	}
}
