package target

import (
	"encoding/hex"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"linkonce/internal/arch/amd64"
	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/isa"
	"linkonce/internal/object"
)

func code(t *testing.T, text string) []byte {
	t.Helper()
	bytes, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return bytes
}

func TestScanAMD64(t *testing.T) {
	leaOfTable := "48 8d 05 3d 00 00 00" + strings.Repeat("90", 61)
	for name, c := range map[string]struct {
		code string
		want isa.Usage
	}{
		"vaddss": {"c5 fa 58 c1", isa.Usage{Uses: isa.AVX}},
		"vzeroupper, then addss": {
			"c5 f8 77 f3 0f 58 c1", isa.Usage{Uses: isa.AVX, Shuns: isa.AVX | isa.AVX512},
		},
		"vaddps zmm":                     {"62 f1 7c 48 58 c1", isa.Usage{Uses: isa.AVX | isa.AVX512}},
		"kmovw":                          {"c5 f8 92 c8", isa.Usage{Uses: isa.AVX | isa.AVX512}},
		"shrx":                           {"c4 e2 cb f7 c7", isa.Usage{Uses: isa.BMI}},
		"rorx":                           {"c4 e3 7b f0 c7 05", isa.Usage{Uses: isa.BMI}},
		"lzcnt":                          {"f3 0f bd c7", isa.Usage{Uses: isa.BMI}},
		"tzcnt, which is also rep bsf":   {"f3 0f bc c7", isa.Usage{}},
		"endbr64, pxor":                  {"f3 0f 1e fa 66 0f ef c0", isa.Usage{Shuns: isa.AVX | isa.AVX512}},
		"an immediate that reads as VEX": {"48 b8 c5 fa 58 c1 c5 fa 58 c1 66 f7 c0 c5 fa 90", isa.Usage{}},
		"a jump table after the code":    {leaOfTable + "c5 ff ff ff c0 ff ff ff", isa.Usage{}},
		"cut short":                      {"c5 fa 58", isa.Usage{}},
	} {
		if got := For(object.AMD64, object.ELF).Extensions(code(t, c.code)); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestScanARM64(t *testing.T) {
	for word, want := range map[uint32]isa.Usage{
		0xb8e80008: {Uses: isa.LSE}, 0xb8e18000: {Uses: isa.LSE}, // ldaddal, swpal
		0x88e1fc02: {Uses: isa.LSE}, 0x4860fc82: {Uses: isa.LSE}, // casal, caspal
		0x885ffc08: {Shuns: isa.LSE},                             // ldaxr
		0x2598e3e0: {Uses: isa.SVE}, 0xa540a000: {Uses: isa.SVE}, // ptrue, ld1w
		0x88dffc00: {}, 0xb8bfc000: {}, 0xc8207c00: {}, // ldar, ldapr, stxp
		0x4ea18400: {}, 0xb8616800: {}, // NEON add, ldr
	} {
		if got := For(object.ARM64, object.ELF).Extensions(le.AppendUint32(nil, word)); got != want {
			t.Errorf("%#x: got %+v, want %+v", word, got, want)
		}
	}
}

func TestLooksUnoptimized(t *testing.T) {
	for _, c := range []struct {
		arch object.Arch
		code string
		want bool
	}{
		{object.AMD64, "55 48 89 e5 48 83 ec 10 48 89 7d f8", true},
		{object.AMD64, "55 48 89 e5 48 89 f8 5d c3", false},
		{object.ARM64, "ff 43 00 d1 e0 07 00 f9", true},
		{object.ARM64, "fd 7b bf a9 fd 03 00 91 00 00 40 f9", false},
	} {
		if got := For(c.arch, object.ELF).LooksUnoptimized(code(t, c.code)); got != c.want {
			t.Errorf("%s: got %v", c.code, got)
		}
	}
}

// glibc's string and mathematical functions come in every extension.
func TestLengthsAgreeWithObjdump(t *testing.T) {
	library := "/usr/lib/x86_64-linux-gnu/libmvec.so.1"
	if _, err := os.Stat(library); err != nil {
		t.Skip("needs ", library)
	}
	const libc = "/usr/lib/x86_64-linux-gnu/libc.so.6"
	listing, err := exec.CommandContext(t.Context(), "objdump", "-d", "--insn-width=15", library, libc).Output()
	if err != nil {
		t.Skip("needs GNU objdump: ", err)
	}
	line := regexp.MustCompile(`^ *[0-9a-f]+:\s([0-9a-f ]+)\t(\S+)`)
	checked := 0
	for text := range strings.Lines(string(listing)) {
		// objdump joins fwait to the instruction after it.
		match := line.FindStringSubmatch(text)
		if match != nil && !strings.HasPrefix(match[1], "9b") && match[2] != "(bad)" {
			bytes := code(t, match[1])
			var in instr.Inst
			if amd64.Decode(append(bytes, 0x90, 0x90, 0x90, 0x90), 0, &in); int(in.Len) != len(bytes) {
				t.Fatalf("length %d for %s", in.Len, text)
			}
			checked++
		}
	}
	if checked < 100_000 {
		t.Errorf("only %d instructions", checked)
	}
}
