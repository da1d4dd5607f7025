package target

import (
	"linkonce/internal/arch/amd64"
	"linkonce/internal/object"
)

func init() {
	t := Target{
		Machine: "x86_64", PointerSize: 8, Code: amd64.Arch, DebugStack: 7, DebugFrame: 6, AbsoluteOperands: true,
		IllegalTraps: []string{"\x0f\x0b", "\x0f\xb9", "\x67\x0f\xb9"}, // ud2, ud1
		SetFirstArgument: func(value uint16) [][]byte {
			const movToEDI = 0xbf
			return [][]byte{le.AppendUint32([]byte{movToEDI}, uint32(value))}
		},
	}
	register(object.AMD64, object.ELF, t)
	t.TablesInCode = true
	register(object.AMD64, object.MachO, t)
}
