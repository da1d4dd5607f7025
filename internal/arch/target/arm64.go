package target

import (
	"debug/elf"

	"linkonce/internal/arch/arm64"
	"linkonce/internal/object"
)

const arm64Nop = 0xd503201f

func init() {
	t := Target{
		Machine: "aarch64", PointerSize: 8, Code: arm64.Arch, DebugStack: 31, DebugFrame: 29,
		Anchors: true, Outlines: true, FieldsInWords: true,
		Aliases: []string{"arm64-v8a"},
		ELF: &ELF{
			Machine: elf.EM_AARCH64, Forms: formsUpTo(elf.R_AARCH64_IRELATIVE+1, arm64Form),
			Triples: []string{"aarch64-linux-gnu"},
		},
		Rewritten: arm64Rewritten, WordAlignment: 4, Nop: arm64Nop, PairTarget: arm64PairTarget,
		SetFirstArgument: arm64SetFirstArgument,
	}
	register(object.ARM64, object.ELF, t)
	t.VariadicOnStack, t.ConstructorsReturnThis = true, true
	register(object.ARM64, object.MachO, t)
	register(object.ARM64E, object.MachO, t)
	register(object.ARM64EX1, object.MachO, t)
}

func arm64SetFirstArgument(value uint16) [][]byte {
	const movToW0, movToX0 = 0x52800000, 0xd2800000
	field := uint32(value) << 5
	return [][]byte{le.AppendUint32(nil, movToW0|field), le.AppendUint32(nil, movToX0|field)}
}

func arm64Rewritten(was, is uint32, addr uint64, relaxed bool) bool {
	isAccess := func(word uint32) bool { return word&0x0a000000 == 0x08000000 }
	isJump := is>>26 == 5
	switch {
	case isJump && was>>24 == 0x9b:
		return true // the fix for Cortex-A53 erratum 835769 moves a multiply-accumulate out to a veneer
	case !isAccess(was):
		return false
	case isJump && addr&0xfff <= 8:
		return true // the fix for erratum 843419 does the same with an access at the start of a page
	}
	// Under Mach-O's optimization hints, the access takes over the work of an adrp or add, which becomes a nop.
	return relaxed && isAccess(is) && is&31 == was&31
}

// arm64PairTarget decodes adrp and add, or the adr and nop that a linker made of them, in either order.
func arm64PairTarget(first uint32, firstAddr uint64, second uint32, secondAddr uint64) (uint64, bool) {
	const opcodeMask, adr, adrp = 0x9f000000, 0x10000000, 0x90000000
	offset := func(word uint32) uint64 { return uint64(int32(word>>5<<13|word>>29&3<<11) >> 11) }
	switch {
	case first&opcodeMask == adrp && second&0xffc00000 == 0x91000000:
		return firstAddr&^0xfff + offset(first)<<12 + uint64(second>>10&0xfff), true
	case first&opcodeMask == adr && second == arm64Nop:
		return firstAddr + offset(first), true
	case first == arm64Nop && second&opcodeMask == adr:
		return secondAddr + offset(second), true
	}
	return 0, false
}

const tlsLDAddLow12 elf.R_AARCH64 = 519 // R_AARCH64_TLSLD_ADD_LO12_NC

func arm64Form(kind elf.R_AARCH64) Form {
	switch kind {
	case elf.R_AARCH64_NONE, elf.R_AARCH64_NULL:
		return Form{}
	case elf.R_AARCH64_ABS64:
		return field(object.Address, 8)
	case elf.R_AARCH64_ABS32:
		return field(object.Address, 4)
	case elf.R_AARCH64_PREL64:
		return field(object.Relative, 8)
	case elf.R_AARCH64_PREL32:
		return field(object.Relative, 4)
	case elf.R_AARCH64_ABS16, elf.R_AARCH64_PREL16:
		return masked(2)
	case elf.R_AARCH64_CALL26, elf.R_AARCH64_JUMP26:
		return field(object.Branch, 4)
	case elf.R_AARCH64_ADR_PREL_PG_HI21, elf.R_AARCH64_ADR_PREL_PG_HI21_NC:
		return field(object.Page, 4)
	case elf.R_AARCH64_ADD_ABS_LO12_NC, elf.R_AARCH64_LDST8_ABS_LO12_NC, elf.R_AARCH64_LDST16_ABS_LO12_NC,
		elf.R_AARCH64_LDST32_ABS_LO12_NC, elf.R_AARCH64_LDST64_ABS_LO12_NC, elf.R_AARCH64_LDST128_ABS_LO12_NC:
		return field(object.PageOffset, 4)
	case elf.R_AARCH64_TLSGD_ADD_LO12_NC, tlsLDAddLow12: // relaxed together with the call and the nop after it
		return masked(4).relaxing(0, 8)
	case elf.R_AARCH64_ADR_GOT_PAGE:
		return field(object.Page, 4).indirect()
	case elf.R_AARCH64_LD64_GOT_LO12_NC:
		return field(object.PageOffset, 4).indirect()
	case elf.R_AARCH64_COPY:
		return masked(8).used(ByCopy)
	case elf.R_AARCH64_JUMP_SLOT, elf.R_AARCH64_TLS_DTPMOD64, elf.R_AARCH64_TLS_DTPREL64,
		elf.R_AARCH64_TLS_TPREL64, elf.R_AARCH64_TLSDESC:
		return masked(8).used(ByCall)
	}
	return masked(4)
}
