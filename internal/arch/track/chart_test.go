package track

import (
	"slices"
	"testing"
)

func TestAResultRegisterThatWasNeverSetIsNotASavedOne(t *testing.T) {
	code := []byte{
		0x53,                   // push %rbx
		0x48, 0x83, 0xec, 0x20, // sub $0x20, %rsp
		0x48, 0x89, 0x44, 0x24, 0x18, // mov %rax, 0x18(%rsp): what rustc emits for an undefined field
		0x48, 0x83, 0xc4, 0x20, // add $0x20, %rsp
		0x5b, // pop %rbx
		0xc3, // ret
	}
	if got, want := charterOf(string(code)).Chart(codeStart).Saves, []int64{-8}; !slices.Equal(got, want) {
		t.Errorf("registers are saved at %v, want %v", got, want)
	}
}
