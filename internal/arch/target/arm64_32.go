package target

import (
	"linkonce/internal/arch/arm64"
	"linkonce/internal/object"
)

// The watch runs arm64's instructions with pointers of four bytes.
func init() {
	register(object.ARM6432, object.MachO, Target{
		Machine: "arm64_32", PointerSize: 4, Code: arm64.Arch, DebugStack: 31, DebugFrame: 29,
		ConstructorsReturnThis: true, Outlines: true, FieldsInWords: true,
		Rewritten: arm64Rewritten, WordAlignment: 4, Nop: arm64Nop, PairTarget: arm64PairTarget,
		SetFirstArgument: arm64SetFirstArgument, VariadicOnStack: true, NarrowsLoads: true,
	})
}
