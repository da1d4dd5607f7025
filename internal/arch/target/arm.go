package target

import (
	"debug/elf"

	"linkonce/internal/object"
)

// 32-bit ARM, with Thumb.
func init() {
	register("arm", object.ELF, Target{
		Machine: "arm", PointerSize: 4, ConstructorsReturnThis: true, Anchors: true,
		Aliases:   []string{"armv7", "armv7a", "armv7l", "armhf", "armeabi-v7a", "thumb"},
		Rewritten: thumbRewritten, WordAlignment: 2,
		ELF: &ELF{
			Machine: elf.EM_ARM, Forms: formsUpTo(elf.R_ARM_IRELATIVE+1, armForm), ModeBit: true,
			Triples: []string{"arm-linux-gnueabihf", "arm-linux-gnueabi"},
		},
	})
}

// thumbRewritten allows the fix for Cortex-A8 erratum 657417, which sends a branch across two pages to a veneer.
func thumbRewritten(was, _ uint32, addr uint64, _ bool) bool {
	return addr&0xfff == 0xffe && was&0x8000f800 == 0x8000f000
}

func armForm(kind elf.R_ARM) Form {
	stored := func(form Form, decode func(word uint32) int64) Form {
		form.Stored = func(field []byte) int64 { return decode(le.Uint32(field)) }
		return form
	}
	switch kind {
	case elf.R_ARM_NONE, elf.R_ARM_GNU_VTENTRY, elf.R_ARM_GNU_VTINHERIT:
		return Form{}
	case elf.R_ARM_ABS32, elf.R_ARM_TARGET1:
		return field(object.Address, 4)
	case elf.R_ARM_PC24, elf.R_ARM_CALL, elf.R_ARM_JUMP24, elf.R_ARM_PLT32:
		return stored(field(object.Branch, 4), func(word uint32) int64 { return signed(word, 24)<<2 + 8 })
	case elf.R_ARM_THM_PC22, elf.R_ARM_THM_JUMP24:
		return stored(field(object.Branch, 4), thumbBranch)
	case elf.R_ARM_MOVW_ABS_NC, elf.R_ARM_MOVT_ABS, elf.R_ARM_MOVW_PREL_NC, elf.R_ARM_MOVT_PREL:
		return stored(masked(4), func(word uint32) int64 { return signed(word>>4&0xf000|word&0xfff, 16) })
	case elf.R_ARM_THM_MOVW_ABS_NC, elf.R_ARM_THM_MOVT_ABS, elf.R_ARM_THM_MOVW_PREL_NC, elf.R_ARM_THM_MOVT_PREL:
		return stored(masked(4), func(word uint32) int64 {
			return signed(word&0xf<<12|word>>10&1<<11|word>>28&7<<8|word>>16&0xff, 16)
		})
	case elf.R_ARM_PREL31:
		return stored(masked(4), func(word uint32) int64 { return signed(word, 31) })
	case elf.R_ARM_REL32:
		return field(object.Difference, 4) // in code it counts from an instruction, and not from itself
	case elf.R_ARM_GOTOFF, elf.R_ARM_TLS_LDO32, elf.R_ARM_TLS_LE32:
		return masked(4)
	case elf.R_ARM_COPY:
		return masked(4).used(ByCopy)
	case elf.R_ARM_JUMP_SLOT, elf.R_ARM_TLS_DTPMOD32, elf.R_ARM_TLS_DTPOFF32, elf.R_ARM_TLS_TPOFF32, armTLSDesc:
		return masked(4).used(ByCall)
	}
	return armFormWithoutAddend(kind)
}

const armTLSDesc elf.R_ARM = 13

// armFormWithoutAddend is for the fields whose bits say nothing of where in the target they lead.
func armFormWithoutAddend(kind elf.R_ARM) Form {
	form := masked(4)
	switch kind {
	case elf.R_ARM_ABS8:
		form = masked(1)
	case elf.R_ARM_ABS16, elf.R_ARM_THM_ABS5, elf.R_ARM_THM_PC8, elf.R_ARM_THM_JUMP6, elf.R_ARM_THM_JUMP8,
		elf.R_ARM_THM_JUMP11, elf.R_ARM_THM_TLS_DESCSEQ16, elf.R_ARM_THM_ALU_ABS_G0_NC, elf.R_ARM_THM_ALU_ABS_G1_NC,
		elf.R_ARM_THM_ALU_ABS_G2_NC, elf.R_ARM_THM_ALU_ABS_G3:
		form = masked(2)
	case elf.R_ARM_GOT32, elf.R_ARM_GOT_PREL, elf.R_ARM_GOT_ABS, elf.R_ARM_TARGET2, elf.R_ARM_TLS_GD32,
		elf.R_ARM_TLS_IE32, elf.R_ARM_TLS_GOTDESC:
		form = form.indirect()
	}
	form.Stored = func([]byte) int64 { return 0 }
	return form
}

// thumbBranch decodes the distance in a bl or a b.w, whose two halves are in the order of the file.
func thumbBranch(word uint32) int64 {
	sign := word >> 10 & 1
	upper := (word>>29&1^sign^1)<<23 | (word>>27&1^sign^1)<<22
	return signed(sign<<24|upper|word&0x3ff<<12|word>>16&0x7ff<<1, 25) + 4
}
