package overrun

import (
	"strings"
	"testing"

	"linkonce/internal/testutil"
)

// In each of these, %rbx is a small slot only on the path to a call that never returns. The code after that call
// is really entered from elsewhere, with the caller's object.
const afterFatalCall = `
	.text
fill:
	movq $0, 200(%rdi)
	ret
	.type fill, @function
	.type victim, @function
victim:
	.cfi_startproc
	.cfi_personality 0x1b, fill
	.cfi_lsda 0x1b, .Lsites
	push %rbx
	sub $16, %rsp
	mov %rdi, %rbx
	ENTER
.Lfatal:
	mov %rsp, %rbx
	call fatal@PLT
.Lelsewhere:
	mov %rbx, %rdi
	call fill
	add $16, %rsp
	pop %rbx
	ret
	.cfi_endproc

	.section .gcc_except_table, "a"
.Lsites:
	.byte 0xff, 0xff, 1, 4
	.uleb128 0, .Lfatal - victim, .Lelsewhere - victim, 0
	.section .rodata
.Lcases:
	.long .Lfatal - .Lcases, .Lelsewhere - .Lcases, 0
`

func TestCodeAfterACallThatNeverReturnsHasTheValuesOfItsOwnPath(t *testing.T) {
	for name, each := range map[string]struct {
		entry    string
		overruns int
	}{
		"by a switch": {
			"and $1, %esi; lea .Lcases(%rip), %rdx; movslq (%rdx,%rsi,4), %rax; add %rdx, %rax; jmp *%rax", 0,
		},
		"by a throw": {"call mayThrow@PLT", 0},
		"not at all": {"", 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := testutil.Enter(t)
			s.NeedLinuxCompilers()
			s.Write("victim.s", strings.Replace(afterFatalCall, "ENTER", each.entry, 1))
			s.Run("clang-19 --target=x86_64-linux-gnu -fuse-ld=lld -nostdlib -shared victim.s -o victim.so")
			if got := listed(check(t, built(t, "victim.so")).Overruns); len(got) != each.overruns {
				t.Errorf("got %q, want %d", got, each.overruns)
			}
		})
	}
}
