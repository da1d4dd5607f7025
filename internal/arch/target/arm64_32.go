package target

import "linkonce/internal/object"

// The watch runs arm64's instructions with pointers of four bytes. The analyses of code take every pointer for eight,
// so it has no decoder.
func init() {
	register(object.ARM6432, object.MachO, Target{
		Machine: "arm64_32", PointerSize: 4, VariadicOnStack: true, ConstructorsReturnThis: true, FieldsInWords: true,
		Rewritten: arm64Rewritten, WordAlignment: 4, Nop: arm64Nop, PairTarget: arm64PairTarget,
	})
}
