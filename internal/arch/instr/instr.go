// Package instr is the small instruction form that each architecture decodes into.
// It keeps only what the flow of pointers needs: memory operands, registers written, and control.
package instr

import "linkonce/internal/arch/isa"

// Reg is a general register, in the architecture's own numbering.
type Reg uint8

// None stands for no register, for a zero register, and for a vector register.
const None Reg = 32

// Mask is a set of registers.
type Mask uint32

// Bit returns the set of one register, which is empty for None.
func (r Reg) Bit() Mask { return Mask(uint64(1) << r) }

// Op is a class of instruction. "The sum" below is Base + Index<<Shift + Imm.
type Op uint8

// The classes. Any of them also destroys the registers in Inst.Clobbers.
const (
	Unknown  Op = iota // not understood
	Other              // no further effect
	Add                // Reg = the sum; covers moves, constants and addresses
	And                // Reg = Base & Imm
	Or                 // Reg = Base | Imm
	Insert             // the 16 bits of Reg at Shift = Imm
	Select             // Reg = Base or Index
	Multiply           // Reg = Base * Index or, without an Index, Base * Imm
	Subtract           // Reg = Base - Index<<Shift
	Load               // reads Size bytes at the sum, into Reg and Reg2
	Store              // writes Size bytes at the sum, from Reg and Reg2
	Repeat             // writes at Reg, and reads at Base, Index elements of Size bytes
	Branch             // may go to Imm
	Jump               // goes to the sum or, if Size is set, to the address stored there
	Call               // likewise, and comes back
	Return
	Trap
)

// Flags refine an Op.
type Flags uint8

// The flags.
const (
	Narrow    Flags = 1 << iota // the result is cut to 32 bits
	Signed                      // a load extends the sign
	Pair                        // Reg and Reg2 each take half of Size
	PreIndex                    // Base becomes the sum
	PostIndex                   // the access is at Base, which then becomes the sum
	FromPC                      // Imm is an address, computed from the instruction's own
	Page                        // and it is only that of the page
	Pushed                      // what a load reads goes onto the stack
)

// Zero is an instruction's part in a test for null.
type Zero uint8

// The parts. An instruction with none may change the condition flags in any way.
const (
	KeepsFlags Zero = iota + 1
	Tests           // sets the flags by comparing Base, or what a Load reads, with zero
	Compares        // sets them by comparing Base with Index
	Orders          // sets them by comparing Base with anything else, or with Narrow its low half
	IfZero          // a Branch on Base or, without one, on the flags
	IfNotZero

	AlsoTests  // leaves the zero flag set, or else compares Base with zero
	SetsIfZero // keeps the flags, and makes the low byte of Base 1 or 0 by them
	SetsIfNotZero
	Ands // sets the flags by the low bytes of Base and Index; the result goes to Base if that is among Clobbers
	Ors
)

// Inst is one decoded instruction. PC-relative operands are already absolute in Imm.
type Inst struct {
	Imm         int64
	Clobbers    Mask
	Factor      uint16 // if it is set, a Load gives Reg this multiple of what it reads
	Op          Op
	Len         uint8
	Reg, Reg2   Reg
	Base, Index Reg
	Shift       uint8
	Size        uint8
	Flags       Flags
	Zero        Zero
}

// Blank is the state from which a decoder starts.
var Blank = Inst{Reg: None, Reg2: None, Base: None, Index: None}

// Direct reports whether a Jump or Call has its target in Imm.
func (in *Inst) Direct() bool { return in.Base == None && in.Index == None && in.Size == 0 }

// Arch is an instruction set with the calling conventions of C and Swift for it.
type Arch struct {
	// Decode fills in the instruction at the start of code, which is at pc.
	Decode func(code []byte, pc uint64, in *Inst)
	// Targets visits each address below a limit and outside some code that it can name by a distance, and some that it
	// does not. One that an immediate follows is too low by the size of that. It is nil where decoding is as quick.
	Targets func(code []byte, pc, limit uint64, visit func(to uint64, jumps bool))
	// Text disassembles an instruction for people. It is slow.
	Text func(code []byte, pc uint64) string
	// Operation returns what the instruction at the start of code computes.
	Operation func(code []byte) Operation
	// Extensions returns the optional instruction sets that one function uses and avoids.
	Extensions func(code []byte) isa.Usage
	// LooksUnoptimized reports whether a function starts by storing its first argument in its frame.
	LooksUnoptimized func(code []byte) bool

	// Alignment is that of every instruction. Above 1, decoding can go on after one that is not understood.
	Alignment int

	Context, Stack, Frame, Result Reg
	Arguments                     []Reg // in order
	Passed                        Mask  // Arguments, with the registers for self and an indirect result
	Indirect                      Reg   // C's address for a result, where that is no argument
	Saved                         Mask  // what every function saves before it uses it
	Scratch                       Mask  // what a call destroys
	LinkerScratch                 Mask  // what a linker's stub may destroy
	ReturnAddressSize             int64 // what a call pushes
}

// LosesStep reports whether nothing after an instruction can be decoded with confidence.
func (a *Arch) LosesStep(in *Inst) bool { return in.Op == Unknown && (in.Len == 0 || a.Alignment == 1) }

// Opaque stands in for an instruction set without a decoder. It understands no instruction.
var Opaque = &Arch{
	Decode:           func(_ []byte, _ uint64, in *Inst) { *in = Blank },
	Text:             func([]byte, uint64) string { return "an instruction" },
	Operation:        func([]byte) Operation { return Operation{} },
	Extensions:       func([]byte) isa.Usage { return isa.Usage{} },
	LooksUnoptimized: func([]byte) bool { return false },
	Alignment:        1,
	Stack:            1, Arguments: []Reg{0}, Indirect: None,
}
