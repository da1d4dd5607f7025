// Package target describes each processor with its ABI, in one file. Other packages ask it what holds for a file, and
// never which processor that is for.
package target

import (
	"debug/elf"
	"encoding/binary"
	"slices"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/isa"
	"linkonce/internal/object"
)

var le = binary.LittleEndian

// NoDecoder is the one reason given for all that is not checked on a target without a decoder.
const NoDecoder = "the checks that read machine code have no decoder for this processor"

// Target is a processor with the ABI that one file format has on it.
type Target struct {
	// Machine is the processor's name in a GNU triple, such as "aarch64".
	Machine     string
	Aliases     []string // other names that people have for it
	PointerSize uint64
	ELF         *ELF // nil in other formats
	// Code is nil for a target without a decoder. Whatever needs its instructions is then not checked.
	Code *instr.Arch

	// DebugStack and DebugFrame are DWARF's numbers for the stack pointer and the frame pointer.
	DebugStack, DebugFrame int

	VariadicOnStack        bool // variadic arguments never go in registers
	ConstructorsReturnThis bool
	NarrowsLoads           bool // even unoptimized code reads only those bytes of a variable that matter
	Anchors                bool // GCC reaches a file's private data from one section anchor
	Outlines               bool // compilers move common instructions into functions that follow no convention
	TablesInCode           bool // jump tables follow the code, inside their function
	AbsoluteOperands       bool // code with a fixed place holds addresses as plain constants
	// FieldsInWords says that a relocated field of code is some bits of an instruction word, so that the word still
	// tells which instruction it is. Otherwise the field is whole bytes, and may hold an addend.
	FieldsInWords bool

	// IllegalTraps has the starts of the instructions with which compilers trap, where those raise SIGILL.
	IllegalTraps []string

	// Rewritten reports whether a linker may change an instruction word that has no relocation, at addr, from was to
	// is. relaxed says that it made a Nop of a relocated word shortly before. It is nil where no linker does so.
	Rewritten func(was, is uint32, addr uint64, relaxed bool) bool
	// WordAlignment is where such a word can start.
	WordAlignment uint64
	Nop           uint32
	// PairTarget returns the address that the instructions of a Page and a PageOffset relocation give once linked.
	// It is nil for a target without such pairs.
	PairTarget func(first uint32, firstAddr uint64, second uint32, secondAddr uint64) (uint64, bool)
	// SetFirstArgument returns each form of the instruction that sets the first argument to a number.
	SetFirstArgument func(value uint16) [][]byte
}

type key struct {
	arch   object.Arch
	format object.Format
}

type elfKey struct {
	machine     elf.Machine
	pointerSize uint64
}

var (
	targets = map[key]*Target{}
	inELF   = map[elfKey]object.Arch{}
)

// register is called by each target's own file.
func register(arch object.Arch, format object.Format, t Target) {
	if targets[key{arch, format}] = &t; format == object.ELF {
		inELF[elfKey{t.ELF.Machine, t.PointerSize}] = arch
	} else {
		t.ELF = nil
	}
}

// unknown is for a file whose architecture no reader accepts, or that a test has made up.
var unknown = &Target{PointerSize: 8}

// Of returns the target of a file. It is never nil.
func Of(file *object.File) *Target { return For(file.Arch, file.Format) }

// For is Of where there is no file at hand.
func For(arch object.Arch, format object.Format) *Target {
	if t := targets[key{arch, format}]; t != nil {
		return t
	}
	return unknown
}

// Has reports whether the files of an architecture and a format are read.
func Has(arch object.Arch, format object.Format) bool { return targets[key{arch, format}] != nil }

// ForELF returns the architecture of an ELF file, or "".
func ForELF(machine elf.Machine, pointerSize uint64) object.Arch {
	return inELF[elfKey{machine, pointerSize}]
}

// Named returns the architecture that a user means by a name.
func Named(name string) object.Arch {
	for key, t := range targets {
		if t.ELF != nil && (name == t.Machine || slices.Contains(t.Aliases, name)) {
			return key.arch
		}
	}
	return object.Arch(name)
}

// Decoder returns Code or, for a target without one, a decoder that understands no instruction.
func (t *Target) Decoder() *instr.Arch {
	if t.Code == nil {
		return instr.Opaque
	}
	return t.Code
}

// Extensions returns the optional instruction sets that one function uses and avoids. Without a decoder it finds none.
func (t *Target) Extensions(code []byte) isa.Usage { return t.Decoder().Extensions(code) }

// LooksUnoptimized reports whether a function starts as they do at -O0, by storing its first argument in its frame.
func (t *Target) LooksUnoptimized(code []byte) bool { return t.Decoder().LooksUnoptimized(code) }
