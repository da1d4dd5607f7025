// Package amd64 decodes x86-64 into the form of package instr. Of AVX-512 it finds only the length.
package amd64

import (
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"linkonce/internal/arch/instr"
)

const (
	rax instr.Reg = iota
	rcx
	rdx
	rbx
	rsp
	rbp
	rsi
	rdi
	r8
	r9
	r10
	r11
	_
	r13
	r14
	r15
)

const (
	arguments instr.Mask = 1<<rdi | 1<<rsi | 1<<rdx | 1<<rcx | 1<<r8 | 1<<r9
	maxLength            = 15
)

// Arch is x86-64.
var Arch = &instr.Arch{
	Decode: func(code []byte, pc uint64, in *instr.Inst) { Decode(code, pc, in) }, Text: text,
	Targets: targets, Operation: operation, Extensions: extensions, LooksUnoptimized: looksUnoptimized,
	Alignment: 1,
	Context:   r14, Stack: rsp, Frame: rbp, Result: rax,
	Arguments:         []instr.Reg{rdi, rsi, rdx, rcx, r8, r9},
	Passed:            arguments | 1<<rax | 1<<r13,
	Indirect:          instr.None,
	Saved:             1<<rbx | 1<<rbp | 1<<r15,
	Scratch:           arguments | 1<<rax | 1<<r10 | 1<<r11,
	LinkerScratch:     1 << r11,
	ReturnAddressSize: 8,
}

// The prefixes that select among vector instructions, in the order of VEX.pp.
const (
	NoPrefix = iota
	Prefix66
	PrefixF3
	PrefixF2
)

// The opcode maps, numbered as VEX numbers them.
const (
	PrimaryMap = iota
	Map0F
	Map0F38
	Map0F3A
)

// Encoding says which instruction some bytes are. Opcode is set only outside the primary map.
type Encoding struct {
	Map, Opcode, Selector byte
	VEX, EVEX             bool
}

// decoder is the state of one instruction.
type decoder struct {
	Encoding
	code     []byte
	in       *instr.Inst
	at       int
	rex      byte
	word     bool      // 16-bit operands
	foreign  bool      // a segment or address-size prefix puts memory out of our sight
	long     bool      // VEX.L
	extra    instr.Reg // VEX.vvvv
	relative bool      // Imm counts from the next instruction

	// The ModRM operands. rm is None for memory.
	reg, rm    instr.Reg
	afterModRM int // where they end, or 0 if there are none
}

// Decode fills in the instruction at the start of code. Its length is 0 if it is not valid.
func Decode(code []byte, pc uint64, in *instr.Inst) Encoding {
	*in = instr.Blank
	in.Op = instr.Other
	d := decoder{code: code, in: in}
	d.oneByte(d.prefixes())
	in.Len = uint8(d.at)
	switch {
	case d.at > min(len(code), maxLength):
		in.Op, in.Len = instr.Unknown, 0
	case d.foreign && in.Size != 0:
		in.Base, in.Index, in.Imm = instr.None, instr.None, 0
	case d.relative:
		in.Imm += int64(pc) + int64(d.at)
		in.Flags |= instr.FromPC
	}
	return d.Encoding
}

// next reads a byte. Past the end it gives zeros, and Decode rejects the length afterwards.
func (d *decoder) next() byte {
	d.at++
	if d.at > len(d.code) {
		return 0
	}
	return d.code[d.at-1]
}

// immediate reads a signed number of 1 to 8 bytes.
func (d *decoder) immediate(size uint8) int64 {
	if d.at+8 <= len(d.code) {
		d.at += int(size)
		return int64(binary.LittleEndian.Uint64(d.code[d.at-int(size):])) << (64 - 8*size) >> (64 - 8*size)
	}
	var value uint64
	for range size {
		value = value>>8 | uint64(d.next())<<56
	}
	return int64(value) >> (64 - 8*size)
}

// prefixes reads up to the first opcode byte, and returns it.
func (d *decoder) prefixes() byte {
	for d.at < maxLength {
		switch b := d.next(); b {
		case 0x66:
			d.word = true
			d.Selector = max(d.Selector, Prefix66)
		case 0xf3:
			d.Selector = PrefixF3
		case 0xf2:
			d.Selector = PrefixF2
		case 0x64, 0x65, 0x67:
			d.foreign = true
		case 0x26, 0x2e, 0x36, 0x3e, 0xf0:
		default:
			if b&0xf0 != 0x40 {
				return b
			}
			d.rex = b
		}
	}
	return d.next()
}

func (d *decoder) wide() bool { return d.rex&8 != 0 }

// operandSize is the size of a full-width operand.
func (d *decoder) operandSize() uint8 {
	switch {
	case d.wide():
		return 8
	case d.word:
		return 2
	}
	return 4
}

// sizeBy is the operand size of the opcodes whose lowest bit chooses between a byte and the full width.
func (d *decoder) sizeBy(opcode byte) uint8 {
	if opcode&1 == 0 {
		return 1
	}
	return d.operandSize()
}

// modRM reads the operands. A memory operand goes into Base, Index, Shift and Imm.
func (d *decoder) modRM() {
	b := d.next()
	mode, base := b>>6, b&7
	d.reg, d.rm = instr.Reg(b>>3&7|d.rex&4<<1), instr.Reg(base|d.rex&1<<3)
	if mode != 3 {
		d.memoryOperand(mode, base)
	}
	d.afterModRM = d.at
}

func (d *decoder) memoryOperand(mode, base byte) {
	in := d.in
	d.rm = instr.None
	d.relative = mode == 0 && base == 5
	if base == 4 {
		sib := d.next()
		if index := instr.Reg(sib>>3&7 | d.rex&2<<2); index != rsp {
			in.Index, in.Shift = index, sib>>6
		}
		base = sib & 7
	}
	if mode == 0 && base == 5 {
		in.Imm = d.immediate(4)
		return
	}
	in.Base = instr.Reg(base | d.rex&1<<3)
	if mode != 0 {
		in.Imm = d.immediate(3*mode - 2)
	}
}

func (d *decoder) inMemory() bool { return d.rm == instr.None }

// whole returns the register that an operand of a size is part of: without REX, bytes 4 to 7 are ah to bh.
func (d *decoder) whole(r instr.Reg, size uint8) instr.Reg {
	if size == 1 && d.rex == 0 {
		return r & 3
	}
	return r
}

func (d *decoder) destroys(r instr.Reg, size uint8) { d.in.Clobbers |= d.whole(r, size).Bit() }

func (d *decoder) readsRM(size uint8) {
	if d.inMemory() {
		d.in.Op, d.in.Size = instr.Load, size
	}
}

func (d *decoder) writesRM(size uint8) {
	if d.inMemory() {
		d.in.Op, d.in.Size = instr.Store, size
	} else {
		d.destroys(d.rm, size)
	}
}

// compute sets up an operation on a register. Parts of a register narrower than 32 bits are not followed.
func (d *decoder) compute(op instr.Op, to, from instr.Reg, size uint8) {
	if size < 4 {
		d.destroys(to, size)
		return
	}
	d.in.Op, d.in.Reg, d.in.Base = op, to, from
	if size == 4 {
		d.in.Flags = instr.Narrow
	}
}

// load moves an operand of a size into the reg operand, which has a width.
func (d *decoder) load(size, width uint8, flags instr.Flags) {
	d.readsRM(size)
	if d.inMemory() && width >= 4 {
		d.in.Reg, d.in.Flags = d.reg, flags
	} else {
		d.destroys(d.reg, width)
	}
}

func text(code []byte, pc uint64) string {
	var in instr.Inst
	Decode(code, pc, &in)
	code = code[:in.Len]
	decoded, err := x86asm.Decode(code, 64)
	if err != nil || decoded.Op == 0 || decoded.Len != len(code) {
		return fmt.Sprintf(".byte % #x", code)
	}
	return strings.TrimSpace(x86asm.IntelSyntax(decoded, pc, nil))
}
