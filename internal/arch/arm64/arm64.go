// Package arm64 decodes A64, with pointer authentication, into the form of package instr.
package arm64

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/arch/arm64/arm64asm"

	"linkonce/internal/arch/instr"
)

const linkRegister instr.Reg = 30

// Arch is arm64, arm64e and arm64e.x1. Signing a pointer counts as leaving it as it is.
var Arch = &instr.Arch{
	Decode: decode, Text: text,
	Operation: operation, Extensions: extensions, LooksUnoptimized: looksUnoptimized,
	Alignment: 4,
	Context:   22, Stack: 31, Frame: 29, Result: 0,
	Arguments:     []instr.Reg{0, 1, 2, 3, 4, 5, 6, 7},
	Passed:        1<<9 - 1 | 1<<20,
	Indirect:      8,
	Saved:         1<<19 | 0xff<<23,
	Scratch:       1<<19 - 1 | 1<<linkRegister,
	LinkerScratch: 1<<16 | 1<<17,
}

// word is an instruction's encoding.
type word uint32

func (w word) bits(low, count uint) uint32 { return uint32(w) >> low & (1<<count - 1) }
func (w word) bit(at uint) bool            { return w>>at&1 != 0 }
func (w word) signed(low, count uint) int64 {
	return int64(int32(w<<(32-low-count)) >> (32 - count))
}

// regOrStack reads a register field in which 31 is the stack pointer.
func (w word) regOrStack(low uint) instr.Reg { return instr.Reg(w >> low & 31) }

// reg reads a register field in which 31 is the zero register, which becomes None.
func (w word) reg(low uint) instr.Reg {
	r := w.regOrStack(low)
	return r + (r+1)>>5
}

func decode(code []byte, pc uint64, in *instr.Inst) {
	*in = instr.Blank
	if len(code) < 4 {
		return
	}
	w := word(binary.LittleEndian.Uint32(code))
	in.Len, in.Op = 4, instr.Other
	switch w.bits(25, 4) {
	case 0b1000, 0b1001:
		decodeImmediate(w, pc, in)
	case 0b1010, 0b1011:
		decodeControl(w, pc, in)
		// arm64e checks a pointer with "b.eq over a brk", also in outlined code. As one instruction it is no branch.
		if w == 0x54000040 && len(code) >= 8 && binary.LittleEndian.Uint32(code[4:])&0xffffff9f == 0xd4388e00 {
			in.Op, in.Len = instr.Other, 8
		}
	case 0b0100, 0b0110, 0b1100, 0b1110:
		decodeMemory(w, pc, in)
		in.Zero = instr.KeepsFlags
	case 0b0101, 0b1101:
		decodeRegister(w, in)
	case 0b0111, 0b1111:
		decodeVector(w, in)
	default:
		in.Op = instr.Unknown
		if w>>16 == 0 { // udf
			in.Op = instr.Trap
		}
	}
}

// compute sets up an operation whose width is in the top bit.
func compute(w word, in *instr.Inst, op instr.Op, to, from instr.Reg) {
	in.Op, in.Reg, in.Base = op, to, from
	if !w.bit(31) {
		in.Flags = instr.Narrow
	}
}

func decodeImmediate(w word, pc uint64, in *instr.Inst) {
	switch w.bits(23, 3) {
	case 0b000, 0b001: // adr, adrp
		offset := w.signed(5, 19)<<2 | int64(w.bits(29, 2))
		in.Op, in.Reg, in.Imm, in.Flags = instr.Add, w.reg(0), int64(pc)+offset, instr.FromPC
		if w.bit(31) {
			in.Imm, in.Flags = int64(pc&^0xfff)+offset<<12, instr.FromPC|instr.Page
		}
	case 0b010: // add, sub
		compute(w, in, instr.Add, flagsTarget(w, w.bit(29)), w.regOrStack(5))
		in.Imm = int64(w.bits(10, 12)) << (12 * w.bits(22, 1))
		if w.bit(30) {
			in.Imm = -in.Imm
		}
		if w&0xfffffc00 == 0xf1000000 { // subs of 0
			in.Zero = instr.Tests
		} else if w.bit(29) && in.Reg == instr.None { // cmp, cmn
			in.Zero = instr.Orders
		}
	case 0b011: // memory tags, min and max
		in.Clobbers = w.regOrStack(0).Bit()
	case 0b100: // and, orr, eor, ands
		to := flagsTarget(w, w.bits(29, 2) == 3)
		if op := [4]instr.Op{instr.And, instr.Or, instr.Other, instr.And}[w.bits(29, 2)]; op != instr.Other {
			compute(w, in, op, to, w.reg(5))
			in.Imm = logicalImmediate(w)
		} else {
			in.Clobbers = to.Bit()
		}
	case 0b101: // movn, movz, movk
		compute(w, in, instr.Add, w.reg(0), instr.None)
		in.Zero = instr.KeepsFlags
		shift := 16 * w.bits(21, 2)
		switch in.Imm = int64(w.bits(5, 16)); w.bits(29, 2) {
		case 0:
			in.Imm = ^(in.Imm << shift)
		case 3:
			in.Op, in.Shift = instr.Insert, uint8(shift)
		default:
			in.Imm <<= shift
		}
	default: // bit fields
		if top := w.bits(10, 6); w&0xffc00000 == 0xd3400000 && top+1 == w.bits(16, 6) { // lsl
			compute(w, in, instr.Multiply, w.reg(0), w.reg(5))
			in.Imm = 1 << (63 - top)
		} else {
			in.Clobbers = w.reg(0).Bit()
		}
	}
}

// flagsTarget reads a destination that is the stack pointer only where the instruction sets no flags.
func flagsTarget(w word, setsFlags bool) instr.Reg {
	if setsFlags {
		return w.reg(0)
	}
	return w.regOrStack(0)
}

// logicalImmediate expands a run of ones, repeated and rotated.
func logicalImmediate(w word) int64 {
	width := 1 << max(bits.Len32(w.bits(22, 1)<<6|^w.bits(10, 6)&63)-1, 0)
	pattern := uint64(1)<<(int(w.bits(10, 6))&(width-1)+1) - 1
	for ; width < 64; width *= 2 {
		pattern |= pattern << width
	}
	return int64(bits.RotateLeft64(pattern, -int(w.bits(16, 6))))
}

func decodeRegister(w word, in *instr.Inst) {
	switch {
	case w&0x7fe0ffe0 == 0x2a0003e0: // mov
		compute(w, in, instr.Add, w.reg(0), w.reg(16))
		in.Zero = instr.KeepsFlags
	case w&0x5fe00000 == 0x0b000000: // add, shifted left
		compute(w, in, instr.Add, w.reg(0), w.reg(5))
		in.Index, in.Shift = w.reg(16), uint8(w.bits(10, 6))
	case w&0x5fe00000 == 0x4b000000: // sub, shifted left
		compute(w, in, instr.Subtract, w.reg(0), w.reg(5))
		in.Index, in.Shift = w.reg(16), uint8(w.bits(10, 6))
		if w&0xffe0fc1f == 0xeb00001f { // cmp
			in.Zero = instr.Compares
		} else if w&0x7fe0fc1f == 0x6b00001f {
			in.Zero = instr.Orders
		}
	case w&0xffe0e000 == 0x9a002000: // addpt
		compute(w, in, instr.Add, w.regOrStack(0), w.regOrStack(5))
		in.Index, in.Shift = w.reg(16), uint8(w.bits(10, 3))
	case w&0xffe0e000 == 0xda002000: // subpt
		compute(w, in, instr.Subtract, w.regOrStack(0), w.regOrStack(5))
		in.Index, in.Shift = w.reg(16), uint8(w.bits(10, 3))
	case w&0x7fe0fc00 == 0x1b007c00: // mul
		compute(w, in, instr.Multiply, w.reg(0), w.reg(5))
		in.Index = w.reg(16)
	case w&0x5fe00000 == 0x0b200000 && w.bit(14): // add, extended from 32 or 64 bits
		compute(w, in, instr.Add, flagsTarget(w, w.bit(29)), w.regOrStack(5))
		in.Index, in.Shift = w.reg(16), uint8(w.bits(10, 3))
	case w&0x1fe00000 == 0x0b200000: // the other extended forms
		in.Clobbers = flagsTarget(w, w.bit(29)).Bit()
	case w&0x7fe00c00 == 0x1a800000: // csel
		compute(w, in, instr.Select, w.reg(0), w.reg(5))
		in.Index = w.reg(16)
	case w&0xffff0000 == 0xdac10000: // pac, aut, xpac
		compute(w, in, instr.Add, w.reg(0), w.reg(0))
	case w&0xfffffc14 == 0xfa401804: // ccmp with zero, unless the flags say equal
		in.Zero, in.Base = instr.AlsoTests, w.reg(5)
	case w&0x1fe00000 == 0x1a400000, w&0x1fe00000 == 0x1a000000 && w.bits(10, 3) != 0: // only flags change
	default:
		in.Clobbers = w.reg(0).Bit()
	}
}

// decodeVector finds the few floating-point and vector instructions that write a general register.
func decodeVector(w word, in *instr.Inst) {
	conversion := w&0x5f20fc00 == 0x1e200000 || w&0x5f200000 == 0x1e000000
	fromGeneral := 0b1000_1100>>w.bits(16, 3)&1 != 0 // scvtf, ucvtf, fmov
	if conversion && !fromGeneral || w&0xbfe0ec00 == 0x0e002c00 /* smov, umov */ {
		in.Clobbers = w.reg(0).Bit()
	}
}

func decodeControl(w word, pc uint64, in *instr.Inst) {
	switch {
	case w&0x7c000000 == 0x14000000: // b, bl
		in.Op, in.Imm = instr.Jump, int64(pc)+w.signed(0, 26)<<2
		if w.bit(31) {
			in.Op = instr.Call
		}
	case w&0xff000000 == 0x54000000, w&0x7e000000 == 0x34000000: // b.cond, cbz, cbnz
		in.Op, in.Imm = instr.Branch, int64(pc)+w.signed(5, 19)<<2
		if w.bit(31) {
			in.Zero, in.Base = instr.IfZero+instr.Zero(w.bits(24, 1)), w.reg(0)
		} else if w.bit(30) && w.bits(1, 4) == 0 { // eq, ne
			in.Zero = instr.IfZero + instr.Zero(w.bits(0, 1))
		} else if !w.bit(30) {
			in.Zero, in.Base, in.Flags = instr.Orders, w.reg(0), instr.Narrow
		}
	case w&0x7e000000 == 0x36000000: // tbz, tbnz
		in.Op, in.Imm = instr.Branch, int64(pc)+w.signed(5, 14)<<2
	case w&0xfedf0000 == 0xd61f0000: // br, blr, and their authenticating forms
		in.Op, in.Base = instr.Jump, w.reg(5)
		if w.bit(21) {
			in.Op = instr.Call
		}
	case w&0xffff0000 == 0xd65f0000, w&0xffc0001f == 0x5500001f: // ret, its authenticating forms, retabsppc
		in.Op = instr.Return
	case w&0xffe0001f == 0xd4000001: // svc
		in.Clobbers = 1<<0 | 1<<1
	case w&0xff000000 == 0xd4000000: // brk, hlt
		in.Op = instr.Trap
	case w&0xffe00000 == 0xd5200000: // mrs, sysl
		in.Clobbers = w.reg(0).Bit()
	case w&0xffe00000 != 0xd5000000: // all but hints, barriers and msr
		in.Op = instr.Unknown
	}
}

// arm64asm writes to its tables as it decodes.
var disassembler sync.Mutex

var decimalOffset = regexp.MustCompile(`,#-?\d+`)

func text(code []byte, _ uint64) string {
	disassembler.Lock()
	decoded, err := arm64asm.Decode(code)
	disassembler.Unlock()
	if err != nil {
		return fmt.Sprintf(".inst %#08x", binary.LittleEndian.Uint32(code))
	}
	listed := strings.TrimSpace(arm64asm.GNUSyntax(decoded))
	// Offsets are written as a debugger shows them.
	return decimalOffset.ReplaceAllStringFunc(listed, func(match string) string {
		offset, _ := strconv.Atoi(match[len(",#"):])
		return fmt.Sprintf(", #%#x", offset)
	})
}
