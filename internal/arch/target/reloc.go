package target

import (
	"debug/elf"

	"linkonce/internal/object"
)

// ELF is what a target's supplement to the ELF standard says.
type ELF struct {
	Machine elf.Machine
	// Forms has each type of relocation by its number. The last stands for all higher ones.
	Forms []Form
	// CodeBias is how far past its field a relative operand counts from.
	CodeBias uint8
	// ModeBit says that the lowest bit of a function's address chooses an instruction set, and is no part of it.
	ModeBit bool
	// Triples name the folders in which distributions keep the target's libraries.
	Triples []string
}

// Form describes a type of relocation. One whose Size is 0 changes no bytes.
type Form struct {
	object.Reloc
	Use Use
	// Stored decodes the addend from the field, where a table has none. If it is nil, that is the field's value.
	Stored func(field []byte) int64
	// Apply puts a value into a field of a debug section, which comes with all that follows it. If it is nil, the
	// value replaces the field.
	Apply func(field []byte, value uint64)
	// Pads says that there is no field: the addend counts bytes of padding, of which a linker keeps what it needs.
	Pads bool
}

// Use is what a dynamic relocation wants of its symbol. The values are bits.
type Use uint8

// The uses.
const (
	ByAddress Use = 1 << iota
	ByCall        // or as a thread-local, which no stub can serve either
	ByCopy
)

// FormOf describes a type of relocation.
func (e *ELF) FormOf(kind uint32) *Form { return &e.Forms[min(kind, uint32(len(e.Forms)-1))] }

func formsUpTo[Kind ~int](last Kind, formOf func(Kind) Form) []Form {
	forms := make([]Form, last+1)
	for kind := range forms {
		if forms[kind] = formOf(Kind(kind)); forms[kind].Use == 0 && forms[kind].Size > 0 {
			forms[kind].Use = ByAddress
		}
	}
	return forms
}

// field returns the form of a field of some bytes.
func field(kind object.RelocKind, size uint8) Form {
	return Form{Reloc: object.Reloc{Kind: kind, Size: size}}
}

// masked returns the form of a field whose meaning no rule needs.
func masked(size uint8) Form { return field(object.OtherReloc, size) }

func (f Form) indirect() Form {
	f.Indirect = true
	return f
}

// relaxing lets a linker rewrite some bytes around the field.
func (f Form) relaxing(before, after uint8) Form {
	f.Before, f.After = before, after
	return f
}

func (f Form) used(use Use) Form {
	f.Use = use
	return f
}

// signed returns the low bits of a value as a number with a sign.
func signed(value uint32, bits int) int64 { return int64(int32(value<<(32-bits)) >> (32 - bits)) }
