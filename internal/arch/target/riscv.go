package target

import (
	"debug/elf"
	"encoding/binary"

	"linkonce/internal/object"
)

// The relocations that debug/elf does not name.
const (
	riscvTLSDesc      elf.R_RISCV = 12
	riscvPLT32        elf.R_RISCV = 59
	riscvSetLEB       elf.R_RISCV = 60
	riscvSubtractLEB  elf.R_RISCV = 61
	riscvTLSDescHigh  elf.R_RISCV = 62
	riscvTLSDescLoad  elf.R_RISCV = 63
	riscvTLSDescAdd   elf.R_RISCV = 64
	riscvTLSDescCall  elf.R_RISCV = 65
	riscvVendorMarker elf.R_RISCV = 191
)

func init() {
	forms := formsUpTo(riscvVendorMarker+1, riscvForm)
	for name, size := range map[string]uint64{"riscv32": 4, "riscv64": 8} {
		register(object.Arch(name), object.ELF, Target{
			Machine: name, PointerSize: size, Anchors: true,
			ELF: &ELF{Machine: elf.EM_RISCV, Forms: forms, Triples: []string{name + "-linux-gnu"}},
		})
	}
}

// riscvForm marks the instructions that a linker shortens or drops. Since that moves the code after them, an
// assembler leaves every distance in code to the linker, in debug information too: as a pair of relocations.
func riscvForm(kind elf.R_RISCV) Form {
	shrinking := func(form Form) Form {
		form.Shrinks = true
		return form
	}
	switch kind {
	case elf.R_RISCV_NONE, elf.R_RISCV_RELAX, riscvVendorMarker:
		return Form{}
	case elf.R_RISCV_ALIGN:
		return shrinking(Form{Pads: true})
	case elf.R_RISCV_32:
		return field(object.Address, 4)
	case elf.R_RISCV_64:
		return field(object.Address, 8)
	case elf.R_RISCV_32_PCREL, riscvPLT32:
		return field(object.Relative, 4)
	case elf.R_RISCV_CALL, elf.R_RISCV_CALL_PLT:
		return shrinking(field(object.Branch, 8))
	case elf.R_RISCV_JAL:
		return shrinking(field(object.Branch, 4))
	case elf.R_RISCV_HI20, elf.R_RISCV_PCREL_HI20, elf.R_RISCV_TPREL_HI20, elf.R_RISCV_TPREL_ADD:
		return shrinking(masked(4))
	case elf.R_RISCV_GOT_HI20, elf.R_RISCV_TLS_GOT_HI20, elf.R_RISCV_TLS_GD_HI20, riscvTLSDescHigh,
		riscvTLSDescLoad, riscvTLSDescAdd, riscvTLSDescCall:
		return shrinking(masked(4).indirect())
	case elf.R_RISCV_RVC_BRANCH, elf.R_RISCV_RVC_JUMP, elf.R_RISCV_RVC_LUI:
		return masked(2)
	case elf.R_RISCV_COPY:
		return masked(4).used(ByCopy)
	case elf.R_RISCV_JUMP_SLOT, elf.R_RISCV_TLS_DTPMOD32, elf.R_RISCV_TLS_DTPREL32, elf.R_RISCV_TLS_TPREL32,
		riscvTLSDesc:
		return masked(4).used(ByCall)
	case elf.R_RISCV_TLS_DTPMOD64, elf.R_RISCV_TLS_DTPREL64, elf.R_RISCV_TLS_TPREL64:
		return masked(8).used(ByCall)
	}
	return riscvPairedForm(kind)
}

func riscvPairedForm(kind elf.R_RISCV) Form {
	set := func(_, value uint64) uint64 { return value }
	add := func(old, value uint64) uint64 { return old + value }
	subtract := func(old, value uint64) uint64 { return old - value }
	switch {
	case kind >= elf.R_RISCV_ADD8 && kind <= elf.R_RISCV_ADD64:
		return inLowBits(8<<(kind-elf.R_RISCV_ADD8), add)
	case kind >= elf.R_RISCV_SUB8 && kind <= elf.R_RISCV_SUB64:
		return inLowBits(8<<(kind-elf.R_RISCV_SUB8), subtract)
	case kind >= elf.R_RISCV_SET8 && kind <= elf.R_RISCV_SET32:
		return inLowBits(8<<(kind-elf.R_RISCV_SET8), set)
	case kind == elf.R_RISCV_SET6:
		return inLowBits(6, set)
	case kind == elf.R_RISCV_SUB6:
		return inLowBits(6, subtract)
	case kind == riscvSetLEB:
		return inLEB(set)
	case kind == riscvSubtractLEB:
		return inLEB(subtract)
	}
	return masked(4)
}

// inLowBits returns the form that combines a value with some low bits of a field.
func inLowBits(bits uint8, combine func(old, value uint64) uint64) Form {
	form := masked((bits + 7) / 8)
	mask := uint64(1)<<bits - 1
	form.Apply = func(field []byte, value uint64) {
		var word [8]byte
		copy(word[:form.Size], field)
		old := le.Uint64(word[:])
		le.PutUint64(word[:], old&^mask|combine(old, value)&mask)
		copy(field, word[:form.Size])
	}
	return form
}

// inLEB is inLowBits for a number of varying length, which keeps the length that it has.
func inLEB(combine func(old, value uint64) uint64) Form {
	form := masked(1)
	form.Apply = func(field []byte, value uint64) {
		old, length := binary.Uvarint(field)
		value = combine(old, value)
		for i := range max(length, 0) {
			field[i] = field[i]&0x80 | byte(value>>(7*i))&0x7f
		}
	}
	return form
}
