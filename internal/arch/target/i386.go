package target

import (
	"debug/elf"

	"linkonce/internal/object"
)

func init() {
	register("i386", object.ELF, Target{
		Machine: "i686", PointerSize: 4, AbsoluteOperands: true, Aliases: []string{"x86"},
		ELF: &ELF{
			Machine: elf.EM_386, Forms: formsUpTo(elf.R_386_GOT32X+1, i386Form), CodeBias: 4,
			Triples: []string{"i386-linux-gnu", "i686-linux-gnu"},
		},
	})
}

func i386Form(kind elf.R_386) Form {
	switch kind {
	case elf.R_386_NONE:
		return Form{}
	case elf.R_386_32:
		return field(object.Address, 4)
	case elf.R_386_PC32, elf.R_386_PLT32:
		return field(object.Relative, 4)
	case elf.R_386_GOT32, elf.R_386_GOT32X, elf.R_386_TLS_IE, elf.R_386_TLS_GOTIE, elf.R_386_TLS_IE_32,
		elf.R_386_TLS_GOTDESC:
		return masked(4).indirect().relaxing(2, 0)
	case elf.R_386_TLS_GD: // relaxed together with the call after it, and a nop
		return masked(4).indirect().relaxing(3, 6)
	case elf.R_386_TLS_LDM:
		return masked(4).indirect().relaxing(2, 6)
	case elf.R_386_TLS_DESC_CALL:
		form := masked(2)
		form.Stored = func([]byte) int64 { return 0 }
		return form
	case elf.R_386_16, elf.R_386_PC16:
		return masked(2)
	case elf.R_386_8, elf.R_386_PC8:
		return masked(1)
	case elf.R_386_COPY:
		return masked(4).used(ByCopy)
	case elf.R_386_JMP_SLOT, elf.R_386_TLS_TPOFF, elf.R_386_TLS_TPOFF32, elf.R_386_TLS_DTPMOD32,
		elf.R_386_TLS_DTPOFF32, elf.R_386_TLS_DESC:
		return masked(4).used(ByCall)
	}
	return masked(4)
}
