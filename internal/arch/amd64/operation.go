package amd64

import (
	"bytes"

	"linkonce/internal/arch/instr"
)

// The opcodes that stand for all encodings of their operation.
const (
	arithmeticWithConstant = 0x81
	shiftByConstant        = 0xc1
	unary                  = 0xf7
	move                   = 0x89
	moveConstant           = 0xc7
	push                   = 0x50
	nop                    = 0x90
)

// form is an operation before it is packed into a code.
type form struct {
	opcode    byte
	extension byte // the reg field of the opcodes that have several operations
	size      uint8
}

func operation(code []byte) (op instr.Operation) {
	in := instr.Blank
	in.Op = instr.Other
	d := decoder{code: code, in: &in}
	opcode := d.prefixes()
	prefixes, afterOpcode := code[:min(d.at-1, len(code))], d.at
	if d.oneByte(opcode); d.at > min(len(code), maxLength) || in.Op == instr.Unknown {
		return op
	}
	op.Thread = bytes.IndexByte(prefixes, 0x64) >= 0 || bytes.IndexByte(prefixes, 0x65) >= 0
	// A constant is whatever follows the other operands.
	end := d.at
	if d.afterModRM != 0 || d.Map == PrimaryMap {
		d.at = max(d.afterModRM, afterOpcode)
	}
	if size := uint8(end - d.at); size > 0 && !d.isRelativeTransfer() {
		op.Constant, op.HasConstant = d.immediate(size), true
	}
	f := d.formOf(opcode, &op)
	op.Code = 1<<31 | uint32(f.opcode) | uint32(d.Map)<<8 | uint32(f.extension)<<10 | uint32(f.size)<<16
	if bytes.IndexByte(prefixes, 0xf0) >= 0 { // lock
		op.Code |= 1 << 13
	}
	return op
}

func (d *decoder) isRelativeTransfer() bool { return d.in.Op >= instr.Branch && d.afterModRM == 0 }

func (d *decoder) formOf(opcode byte, op *instr.Operation) form {
	switch {
	case d.Map == PrimaryMap:
		return d.primaryForm(opcode, op)
	case d.Map == Map0F && !d.VEX:
		if f, general := d.twoByteForm(op); general {
			return f
		}
	}
	return d.vectorFormOf(op)
}

func (d *decoder) primaryForm(opcode byte, op *instr.Operation) form {
	size, extension := d.sizeBy(opcode), byte(d.reg&7)
	switch {
	case opcode == 0 && d.code[0] == 0 && d.code[1] == 0, opcode == 0xcc:
		op.Padding = true
		return form{opcode: opcode}
	case opcode < 0x40 && opcode&4 != 0: // the short form for rax
		return form{arithmeticWithConstant, opcode >> 3, size}
	case opcode < 0x40 && opcode>>3 == opXor && d.reg == d.rm:
		op.HasConstant = true // the short way to write a zero
		return form{moveConstant, 0, size}
	case opcode < 0x40:
		return form{opcode &^ 7, 0, size}
	case opcode&0xf0 == 0x50:
		op.Moves = true
		return form{opcode: opcode &^ 7}
	case opcode&0xf0 == 0x70:
		return form{opcode: opcode}
	case opcode&0xfc == 0x88:
		op.Moves = true
		return form{move, 0, size}
	case opcode&0xf8 == 0x90 && d.in.Clobbers == 0:
		op.Padding = d.Selector != PrefixF3 // which makes it pause
		return form{nop, d.Selector & PrefixF3, 0}
	case opcode&0xf8 == 0x90:
		return form{0x87, 0, d.operandSize()}
	case opcode&0xf8 == 0xb0:
		return form{moveConstant, 0, 1}
	case opcode&0xf8 == 0xb8:
		return form{moveConstant, 0, d.operandSize()}
	case opcode&0xf8 == 0xd8: // x87, whose operations without memory are also told by the r/m field
		if d.inMemory() {
			return form{opcode, extension, 0}
		}
		return form{opcode, extension, 1 + uint8(d.rm&7)}
	}
	return d.singleForm(opcode, size, extension, op)
}

func (d *decoder) singleForm(opcode, size, extension byte, op *instr.Operation) form {
	switch opcode {
	case 0x68, 0x6a:
		return form{opcode: 0x68}
	case 0x69, 0x6b:
		return form{0x69, 0, size}
	case 0x80, 0x81, 0x83:
		return form{arithmeticWithConstant, extension, size}
	case 0x8d: // lea is an addition, unless it computes a fixed address
		if d.in.Base != instr.None || d.in.Index != instr.None {
			op.Constant, op.HasConstant = d.in.Imm, true
		}
		return form{opcode, d.in.Shift, size}
	case 0x84, 0x85, 0x86, 0x87:
		return form{opcode | 1, 0, size}
	case 0x63, 0x98, 0x99:
		return form{opcode, 0, d.operandSize()}
	case 0xa4, 0xa5, 0xaa, 0xab:
		return form{opcode | 1, d.Selector & PrefixF3, size}
	case 0xa8, 0xa9: // the short form of test for rax
		return form{unary, 0, size}
	case 0xd0, 0xd1:
		op.Constant, op.HasConstant = 1, true
		return form{shiftByConstant, extension, size}
	case 0xc0, 0xc1, 0xc6, 0xc7, 0xd2, 0xd3, 0xf6, 0xf7:
		return form{opcode | 1, extension, size}
	case 0xc9:
		op.Moves = true
	case 0xeb:
		return form{opcode: 0xe9}
	case 0xfe, 0xff:
		switch {
		case extension < 2:
			return form{0xff, extension, size}
		case extension == 6:
			op.Moves = true
			return form{opcode: push}
		}
		return form{opcode, extension, 0}
	}
	return form{opcode: opcode}
}

// twoByteForm takes the instructions of the 0F map that are not vector instructions.
func (d *decoder) twoByteForm(op *instr.Operation) (f form, general bool) {
	opcode, size := d.Opcode, d.operandSize()
	switch {
	case opcode&0xf0 == 0x80:
		d.Map = PrimaryMap
		return form{opcode: opcode - 0x10}, true
	case opcode > 0x18 && opcode <= 0x1f: // nop, endbr64
		d.Map, op.Padding = PrimaryMap, true
		return form{opcode: nop}, true
	case opcode&0xf0 == 0x90:
		return form{opcode: opcode}, true
	case opcode&0xf8 == 0xc8:
		return form{0xc8, 0, size}, true
	case opcode == 0x0d, opcode == 0x18, opcode == 0xae, opcode == 0xba, opcode == 0xc7:
		return form{opcode, byte(d.reg & 7), size}, true
	case opcode&0xfe == 0xb0, opcode&0xfe == 0xc0:
		return form{opcode | 1, 0, d.sizeBy(opcode)}, true
	case opcode < 0x10, opcode >= 0x30 && opcode < 0x50, opcode >= 0xa0 && opcode < 0xc0:
		op.Moves = opcode&0xfe == 0xb6 // movzx
		return form{opcode, d.Selector & PrefixF3, size}, true
	}
	return form{}, false
}

// vectorFormOf gives the SSE and the VEX encoding of an operation one form.
func (d *decoder) vectorFormOf(op *instr.Operation) form {
	known := vectorForms[d.Map&3][d.Opcode][d.Selector]
	f := form{d.Opcode, d.Selector, d.bytesOf(known.width)}
	if known.effects&generalReg != 0 && d.wide() {
		f.extension |= 4
	}
	switch {
	case d.Map == Map0F && d.Opcode >= 0x71 && d.Opcode <= 0x73, d.Map == Map0F38 && d.Opcode == 0xf3:
		f.extension = byte(d.reg & 7)
	case d.Map != Map0F:
	case d.Opcode&0xfe == 0x12, d.Opcode&0xfe == 0x16: // between registers, or with a prefix F2 or F3, these shuffle
		shuffles := d.Selector > Prefix66 || !d.inMemory() && d.Opcode&1 == 0
		if op.Moves = !shuffles; shuffles {
			f.extension |= 4
		}
	case bytes.IndexByte([]byte{0x10, 0x11, 0x28, 0x29, 0x6e, 0x6f, 0x7e, 0x7f, 0xd6}, d.Opcode) >= 0:
		op.Moves = true
		return form{0x10, 0, f.size}
	}
	return f
}
