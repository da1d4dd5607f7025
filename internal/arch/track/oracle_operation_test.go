package track

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"
	"golang.org/x/arch/x86/x86asm"

	"linkonce/internal/arch/amd64"
	"linkonce/internal/arch/arm64"
	"linkonce/internal/arch/instr"
	"linkonce/internal/object"
	"linkonce/internal/testutil"
)

// meanings checks that no code stands for two of the oracle's mnemonics.
type meanings struct {
	*tally
	of map[uint32]string
}

func newMeanings(t *testing.T) meanings {
	return meanings{&tally{t: t, wrong: map[string]int{}}, map[uint32]string{}}
}

func (m meanings) check(mnemonic, text string, got instr.Operation, agrees bool) {
	m.compared++
	if m.of[got.Code] == "" {
		m.of[got.Code] = mnemonic
	}
	if !agrees || got.Code == 0 || m.of[got.Code] != mnemonic {
		if m.wrong[mnemonic]++; m.wrong[mnemonic] == 1 {
			m.t.Errorf("%s: got %+v, a code first seen for %s", text, got, m.of[got.Code])
		}
	}
}

func (m meanings) checkX86(_ uint64, code []byte, decoded *instr.Inst) {
	in, err := x86asm.Decode(code, 64)
	mnemonic := in.Op.String()
	if err != nil || in.Op == 0 || decoded.Op == instr.Unknown || in.Len != int(decoded.Len) || mnemonic[0] == 'V' {
		return
	}
	if oneOf(mnemonic, "MOVLPD MOVHPD") && decoded.Size == 0 {
		return // x/arch accepts these between registers, and no processor does
	}
	got := amd64.Arch.Operation(code)
	var want instr.Operation
	for _, arg := range in.Args {
		switch arg := arg.(type) {
		case x86asm.Imm:
			want.Constant, want.HasConstant = int64(arg), mnemonic != "RET"
		case x86asm.Mem:
			want.Thread = want.Thread || arg.Segment == x86asm.FS || arg.Segment == x86asm.GS
			if mnemonic == "LEA" && arg.Base != x86asm.RIP && (arg.Base != 0 || arg.Index != 0) {
				want.Constant, want.HasConstant = int64(int32(arg.Disp)), true
			}
		}
	}
	if mnemonic == "XOR" && in.Args[0] == in.Args[1] {
		mnemonic, want.HasConstant = "MOV", true
	}
	if oneOf(mnemonic, "MOVSS MOVSD_XMM MOVUPS MOVUPD MOVAPS MOVAPD MOVDQA MOVDQU MOVD MOVQ") {
		mnemonic = "a vector move"
	}
	if got.Padding = got.Padding && code[0] != 0; mnemonic == "NOP" || mnemonic == "INT" || got.Padding {
		m.check(strconv.Itoa(int(got.Code)), in.String(), got, got.Padding && oneOf(mnemonic, "NOP INT XCHG"))
		return
	}
	want.Moves = mnemonic == "a vector move" ||
		oneOf(mnemonic, "MOV MOVZX PUSH POP LEAVE MOVLPS MOVHPS MOVLPD MOVHPD") && !want.HasConstant
	// x/arch gives the constant of a byte without its sign.
	sameConstant := !want.HasConstant || got.Constant == want.Constant || got.Constant == int64(int8(want.Constant)) ||
		got.Constant == int64(int32(want.Constant))
	m.check(mnemonic, in.String(), got,
		sameConstant && got.HasConstant == want.HasConstant && got.Moves == want.Moves && got.Thread == want.Thread)
}

func TestAMD64OperationsAgreeWithXArch(t *testing.T) {
	m := newMeanings(t)
	testutil.EachBinary(t, func(file *object.File) {
		if file.Arch == object.AMD64 {
			eachInstruction(file, m.checkX86)
		}
	})
	random := rand.NewChaCha8([32]byte{1})
	leads := []string{"", "\x48", "\x0f", "\x48\x0f", "\x66\x0f", "\xf3\x0f\x58", "\xf2\x0f\x10", "\x66\x0f\x3a"}
	var in instr.Inst
	for i := range 100_000 {
		code := make([]byte, 16)
		_, _ = random.Read(code)
		lead := copy(code, leads[i%len(leads)])
		if want, _ := x86asm.Decode(code, 64); want.Prefix[lead-escapes(code[:lead])] == 0 {
			amd64.Arch.Decode(code, codeAddr, &in)
			m.checkX86(codeAddr, code, &in)
		}
	}
	m.wantAtLeast(60_000)
}

var a64Constant = regexp.MustCompile(`^[^#\[]*#(-?[\w.+-]+)(?:, lsl #(\d+))?`)

// a64Families has the mnemonics that are one operation, with or without a zero register.
var a64Families = []string{
	"ldr ldur ldtr ldp ldnp ldrb ldurb ldtrb ldrh ldurh ldtrh", "ldrsb ldursb ldtrsb", "ldrsh ldursh ldtrsh",
	"ldrsw ldursw ldtrsw", "str stur sttr stp stnp strb sturb sttrb strh sturh sttrh", "prfm prfum",
	"subs cmp negs", "adds cmn", "ands tst", "sub neg", "orn mvn", "sbc ngc", "sbcs ngcs", "extr ror", "madd mul",
	"msub mneg", "smaddl smull", "umaddl umull", "smsubl smnegl", "umsubl umnegl", "csinc cinc cset",
	"csinv cinv csetm", "csneg cneg", "sbfx sbfiz sxtb sxth sxtw asr", "ubfx ubfiz uxtb uxth", "bfi bfxil bfc bfm",
	"mov movz movn", "sshll sxtl", "sshll2 sxtl2", "ushll uxtl", "ushll2 uxtl2", "sys dc ic at tlbi",
}

func TestARM64OperationsAgreeWithXArch(t *testing.T) {
	m, family := newMeanings(t), map[string]string{}
	for _, members := range a64Families {
		for _, mnemonic := range strings.Fields(members) {
			family[mnemonic] = members
		}
	}
	for _, word := range a64Words(t) {
		code := binary.LittleEndian.AppendUint32(nil, word)
		in, err := arm64asm.Decode(code)
		if err != nil || decodeWord(word).Op == instr.Unknown {
			continue
		}
		text, got := arm64asm.GNUSyntax(in), arm64.Arch.Operation(code)
		mnemonic, _, _ := strings.Cut(text, " ")
		agrees, general := true, strings.Contains(text, " w") || strings.Contains(text, " x")
		constant := a64Constant.FindStringSubmatch(text)
		switch {
		case constant != nil && mnemonic == "fmov" && !strings.Contains(text, " v") && !strings.Contains(text, " h"):
			want, _ := strconv.ParseFloat(constant[1], 64)
			agrees = got.Constant == int64(math.Float64bits(want)) ||
				got.Constant == int64(int32(math.Float32bits(float32(want))))
		case constant != nil && general && oneOf(mnemonic, "mov movk add sub cmp and orr eor tst tbz tbnz"),
			constant != nil && oneOf(mnemonic, "lsl lsr asr shl ushr sshr"):
			want, _ := strconv.ParseUint(constant[1], 0, 64)
			shift, _ := strconv.Atoi(constant[2])
			agrees = (got.HasConstant || want == 0) &&
				(got.Constant == int64(want<<shift) || got.Constant == int64(int32(want<<shift)))
		case oneOf(mnemonic, "ldr ldur ldp ldrb ldrh"):
			agrees = got.Moves && !got.HasConstant
		case got.Moves:
			agrees = oneOf(mnemonic, "mov fmov") || strings.HasPrefix(mnemonic, "ld") ||
				strings.HasPrefix(mnemonic, "st")
		}
		if got.Padding {
			mnemonic, agrees = "nop", oneOf(mnemonic, "nop hint")
		} else if got.HasConstant && got.Code&0x7fffffff == 0x52800000 {
			mnemonic, agrees = "mov", agrees && oneOf(mnemonic, "mov movz movn orr")
		} else if family[mnemonic] != "" {
			mnemonic = family[mnemonic]
		}
		m.check(strings.Replace(mnemonic, "mov movz movn", "mov", 1), text, got, agrees)
	}
	m.wantAtLeast(50_000)
}

func TestEncodingsOfOneOperationHaveOneCode(t *testing.T) {
	for _, c := range []struct {
		arch   *instr.Arch
		groups []string // each has encodings of one operation, and no two are the same operation
	}{
		{amd64.Arch, []string{
			"83c005 0505000000 81c305000000 83470805", "4883c005", "83e805", "7405 0f8400100000", "7505 0f8500100000",
			"eb05 e900100000", "d1e0 c1e302", "b805000000 c7c305000000 c7470805000000 31c0", "01d8 03c3 0307",
			"f20f58c1 c5fb58c1", "f30f58c1", "90 0f1f00 662e0f1f840000000000 f30f1efa", "a801 f6c301", "f0ff07", "ff07",
		}},
		{arm64.Arch, []string{
			"00140011 21044011", "00140091", "00140051", "40000054 00100054", "41000054", "a0008052 00008012 e0031f2a",
			"200440f9 20805ff8 206862f8", "200440b9", "0028611e 4328641e", "0028211e", "1f2003d5 5f2403d5",
		}},
	} {
		groupOf := map[uint32]string{}
		for _, group := range c.groups {
			var first uint32
			for i, text := range strings.Fields(group) {
				code, _ := hex.DecodeString(text)
				got := c.arch.Operation(code).Code
				if i == 0 {
					first = got
				}
				if other := groupOf[got]; got == 0 || got != first || other != "" && other != group {
					t.Errorf("%s has the code %#x, and its group %#x; it is also that of %q", text, got, first, other)
				}
				groupOf[got] = group
			}
		}
	}
}

func TestTheThreadPointerIsSeen(t *testing.T) {
	if !amd64.Arch.Operation([]byte("\x64\x48\x8b\x04\x25\x00\x00\x00\x00")).Thread ||
		!arm64.Arch.Operation([]byte("\x48\xd0\x3b\xd5")).Thread ||
		arm64.Arch.Operation([]byte("\x08\x42\x3b\xd5")).Thread {
		t.Error("want a read of fs and of tpidr_el0, and not one of the flags")
	}
}
