package target

import (
	"debug/elf"

	"linkonce/internal/arch/amd64"
	"linkonce/internal/object"
)

func init() {
	t := Target{
		Machine: "x86_64", PointerSize: 8, Code: amd64.Arch, DebugStack: 7, DebugFrame: 6, AbsoluteOperands: true,
		Aliases: []string{"amd64", "x86-64", "x86_64h"},
		ELF: &ELF{
			Machine: elf.EM_X86_64, Forms: formsUpTo(code6GOTTPOff+1, amd64Form), CodeBias: 4,
			Triples: []string{"x86_64-linux-gnu"},
		},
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

// Relocations of instructions with APX prefixes, which debug/elf does not name.
const (
	code4GOTPCRelX elf.R_X86_64 = 43
	code4GOTTPOff  elf.R_X86_64 = 44
	code4TLSDesc   elf.R_X86_64 = 45
	code6GOTTPOff  elf.R_X86_64 = 50
)

func amd64Form(kind elf.R_X86_64) Form {
	switch kind {
	case elf.R_X86_64_NONE:
		return Form{}
	case elf.R_X86_64_64:
		return field(object.Address, 8)
	case elf.R_X86_64_32, elf.R_X86_64_32S:
		return field(object.Address, 4)
	case elf.R_X86_64_PC32, elf.R_X86_64_PLT32:
		return field(object.Relative, 4)
	case elf.R_X86_64_PC64:
		return field(object.Relative, 8)
	case elf.R_X86_64_GOTPCREL, elf.R_X86_64_GOTPCRELX, elf.R_X86_64_REX_GOTPCRELX:
		return field(object.Relative, 4).indirect().relaxing(3, 0)
	case code4GOTPCRelX:
		return field(object.Relative, 4).indirect().relaxing(4, 0)
	case code4GOTTPOff, code4TLSDesc:
		return masked(4).indirect().relaxing(4, 0)
	case code6GOTTPOff:
		return masked(4).indirect().relaxing(6, 0)
	case elf.R_X86_64_PLTOFF64: // in the large code model, a thread-local access is relaxed together with its call
		return masked(8).relaxing(2, 5)
	case elf.R_X86_64_TLSGD:
		return masked(4).indirect().relaxing(4, 8)
	case elf.R_X86_64_TLSLD:
		return masked(4).indirect().relaxing(3, 6)
	case elf.R_X86_64_GOTTPOFF, elf.R_X86_64_GOTPC32_TLSDESC:
		return masked(4).indirect().relaxing(3, 0)
	case elf.R_X86_64_TLSDESC_CALL, elf.R_X86_64_16, elf.R_X86_64_PC16:
		return masked(2)
	case elf.R_X86_64_8, elf.R_X86_64_PC8:
		return masked(1)
	case elf.R_X86_64_GOTOFF64, elf.R_X86_64_GOT64, elf.R_X86_64_GOTPCREL64, elf.R_X86_64_GOTPC64,
		elf.R_X86_64_GOTPLT64, elf.R_X86_64_SIZE64:
		return masked(8)
	case elf.R_X86_64_COPY:
		return masked(8).used(ByCopy)
	case elf.R_X86_64_JMP_SLOT, elf.R_X86_64_DTPMOD64, elf.R_X86_64_DTPOFF64, elf.R_X86_64_TPOFF64,
		elf.R_X86_64_TLSDESC:
		return masked(8).used(ByCall)
	}
	return masked(4)
}
