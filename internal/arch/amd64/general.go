package amd64

import (
	"math"

	"linkonce/internal/arch/instr"
)

// The arithmetic operations, in the order of their encoding.
const (
	opAdd = iota
	opOr
	_
	_
	opAnd
	opSub
	opXor
	opCmp
)

// oneByte decodes the one-byte opcode map.
func (d *decoder) oneByte(opcode byte) {
	in, size := d.in, d.sizeBy(opcode)
	low := instr.Reg(opcode&7 | d.rex&1<<3)
	switch {
	case opcode&0xfc == 0x88:
		d.move(opcode, size)
		in.Zero = instr.KeepsFlags
	case opcode < 0x40 && opcode&7 < 6:
		d.arithmetic(opcode, size)
	case opcode&0xf8 == 0x50:
		d.push(low)
	case opcode&0xf8 == 0x58:
		d.pop(low)
	case opcode&0xf0 == 0x70:
		d.branch(opcode, 1)
	case opcode&0xf8 == 0x90: // xchg with rax, or nop
		if low != rax {
			in.Clobbers = low.Bit() | rax.Bit()
		}
	case opcode&0xf8 == 0xb0:
		d.next()
		d.destroys(low, 1)
	case opcode&0xf8 == 0xb8:
		in.Imm, in.Zero = d.immediate(d.operandSize()), instr.KeepsFlags
		d.compute(instr.Add, low, instr.None, d.operandSize())
	case opcode&0xf8 == 0xd8:
		d.x87(opcode)
	default:
		d.singleOpcode(opcode, size)
	}
}

func (d *decoder) singleOpcode(opcode byte, size uint8) {
	in := d.in
	switch opcode {
	case 0x0f:
		d.twoByte(d.next())
	case 0x63: // movsxd
		d.modRM()
		d.load(4, 8, instr.Signed)
	case 0x68, 0x6a:
		d.immediate(4 - 3*(opcode>>1&1))
		d.push(instr.None)
	case 0x69, 0x6b: // imul
		d.modRM()
		d.multiply(d.reg, d.immediateOperand(opcode&2 != 0, size), size)
	case 0x80, 0x81, 0x83:
		d.modRM()
		d.arithmeticImmediate(byte(d.reg&7), size, d.immediateOperand(opcode == 0x83, size))
	case 0x84, 0x85: // test
		d.modRM()
		if d.readsRM(size); size == 1 {
			d.onBytes(instr.Ands, d.rm, d.reg)
		} else if d.rm == d.reg {
			d.testsZero(size)
		}
	case 0x86, 0x87:
		d.exchange(size)
	case 0x8d: // lea
		d.modRM()
		d.compute(instr.Add, d.reg, in.Base, size)
		in.Zero = instr.KeepsFlags
	case 0x98, 0x9f: // cdqe, lahf
		in.Clobbers = rax.Bit()
	case 0x99: // cqo
		in.Clobbers = rdx.Bit()
	case 0x9b, 0x9e, 0xf5, 0xf8, 0xf9, 0xfc, 0xfd: // wait, and changes to flags
	case 0xa4, 0xa5, 0xaa, 0xab:
		d.stringMove(opcode, size)
	case 0xa8, 0xa9: // test
		d.immediateOperand(false, size)
	case 0xc0, 0xc1, 0xd0, 0xd1, 0xd2, 0xd3:
		d.shift(opcode, size)
	case 0xc2, 0xc3:
		d.immediate(2 * (^opcode & 1))
		in.Op = instr.Return
	case 0x62, 0xc4, 0xc5:
		d.vexPrefix(opcode)
	case 0xc6, 0xc7:
		d.moveImmediate(size)
	case 0xc9: // leave
		in.Clobbers = rsp.Bit() | rbp.Bit()
	case 0xcc, 0xf4:
		in.Op = instr.Trap
	case 0xe8:
		d.transfer(instr.Call, 4)
	case 0xe9:
		d.transfer(instr.Jump, 4)
	case 0xeb:
		d.transfer(instr.Jump, 1)
	case 0xf6, 0xf7:
		d.unaryGroup(size)
	case 0xfe, 0xff:
		d.indirectGroup(size)
	default:
		d.skipRare(opcode)
	}
}

// skipRare finds the length of an instruction that compilers hardly write.
func (d *decoder) skipRare(opcode byte) {
	d.in.Op = instr.Unknown
	switch opcode {
	case 0x8c, 0x8e, 0x8f:
		d.modRM()
	case 0xa0, 0xa1, 0xa2, 0xa3:
		d.at += 8
	case 0xc8:
		d.at += 3
	case 0xca:
		d.at += 2
	case 0xcd, 0xe0, 0xe1, 0xe2, 0xe3, 0xe4, 0xe5, 0xe6, 0xe7:
		d.at++
	case 0x6c, 0x6d, 0x6e, 0x6f, 0x9c, 0x9d, 0xa6, 0xa7, 0xac, 0xad, 0xae, 0xaf,
		0xcb, 0xcf, 0xd7, 0xec, 0xed, 0xee, 0xef, 0xf1, 0xfa, 0xfb:
	default:
		d.at += maxLength
	}
}

// immediateOperand reads the constant of an operation, which has 32 bits at most.
func (d *decoder) immediateOperand(short bool, size uint8) int64 {
	if short {
		size = 1
	}
	return d.immediate(min(size, 4))
}

func (d *decoder) move(opcode, size uint8) {
	d.modRM()
	switch toReg := opcode&2 != 0; {
	case !d.inMemory() && toReg:
		d.compute(instr.Add, d.reg, d.rm, size)
	case !d.inMemory():
		d.compute(instr.Add, d.rm, d.reg, size)
	case toReg:
		d.load(size, size, 0)
	default:
		d.writesRM(size)
		d.in.Reg = d.whole(d.reg, size)
	}
}

func (d *decoder) moveImmediate(size uint8) {
	d.modRM()
	switch value := d.immediateOperand(false, size); {
	case d.reg&7 != 0: // transactions
		d.in.Op = instr.Unknown
	case d.inMemory():
		d.writesRM(size)
		d.in.Zero = instr.KeepsFlags
	default:
		d.in.Imm = value
		d.compute(instr.Add, d.rm, instr.None, size)
	}
}

func (d *decoder) arithmetic(opcode, size uint8) {
	op := opcode >> 3
	if opcode&4 != 0 {
		d.rm = rax
		d.arithmeticImmediate(op, size, d.immediateOperand(false, size))
		return
	}
	d.modRM()
	to, from := d.rm, d.reg
	if opcode&2 != 0 {
		to, from = from, to
	}
	switch {
	case op == opCmp:
		if d.readsRM(size); size >= 4 && !d.inMemory() {
			d.orders(to, size)
			if d.in.Index = from; size == 8 {
				d.in.Zero = instr.Compares
			}
		}
	case to == instr.None:
		d.writesRM(size)
	case op == opAdd && from != instr.None:
		d.compute(instr.Add, to, to, size)
		d.in.Index = from
	case op == opSub && from != instr.None:
		d.compute(instr.Subtract, to, to, size)
		d.in.Index = from
	case op == opXor && from == to:
		d.compute(instr.Add, to, instr.None, size)
	default:
		d.readsRM(size)
		d.destroys(to, size)
		if part := [8]instr.Zero{opOr: instr.Ors, opAnd: instr.Ands}[op]; size == 1 {
			d.onBytes(part, to, from)
		}
	}
}

// onBytes notes the part in a test for null of an operation on the low bytes of registers.
func (d *decoder) onBytes(part instr.Zero, base, index instr.Reg) {
	if part != 0 && !d.inMemory() && d.whole(base, 1) == base && d.whole(index, 1) == index {
		d.in.Zero, d.in.Base, d.in.Index = part, base, index
	}
}

func (d *decoder) arithmeticImmediate(op, size uint8, value int64) {
	class := [8]instr.Op{opAdd: instr.Add, opSub: instr.Add, opOr: instr.Or, opAnd: instr.And}[op]
	switch {
	case op == opCmp:
		if d.readsRM(size); value == 0 {
			d.testsZero(size)
		} else {
			d.orders(d.rm, size)
		}
	case d.inMemory() || class == instr.Unknown:
		d.writesRM(size)
	default:
		d.compute(class, d.rm, d.rm, size)
		if d.in.Imm = value; op == opSub {
			d.in.Imm = -value
		}
	}
}

func (d *decoder) multiply(to instr.Reg, factor int64, size uint8) {
	if d.inMemory() {
		if d.readsRM(size); size == 8 && factor > 0 && factor <= math.MaxUint16 {
			d.in.Reg, d.in.Factor = to, uint16(factor)
		} else {
			d.destroys(to, size)
		}
		return
	}
	d.compute(instr.Multiply, to, d.rm, size)
	d.in.Imm = factor
}

func (d *decoder) shift(opcode, size uint8) {
	const left = 4
	d.modRM()
	count := byte(1)
	if opcode < 0xd0 {
		count = d.next()
	}
	if opcode < 0xd2 && d.reg&7 == left && count < 32 && !d.inMemory() {
		d.multiply(d.rm, 1<<count, size)
	} else {
		d.writesRM(size)
	}
}

func (d *decoder) testsZero(size uint8) {
	if size == 8 {
		if d.in.Zero = instr.Tests; !d.inMemory() {
			d.in.Base = d.rm
		}
	} else {
		d.orders(d.rm, size)
	}
}

func (d *decoder) orders(r instr.Reg, size uint8) {
	if r != instr.None && size >= 4 {
		if d.in.Zero, d.in.Base = instr.Orders, r; size == 4 {
			d.in.Flags = instr.Narrow
		}
	}
}

func (d *decoder) branch(opcode, size uint8) {
	d.transfer(instr.Branch, size)
	if opcode&0xe == 4 { // je, jne
		d.in.Zero = instr.IfZero + instr.Zero(opcode&1)
	}
}

func (d *decoder) exchange(size uint8) {
	d.modRM()
	d.writesRM(size)
	d.destroys(d.reg, size)
}

func (d *decoder) push(from instr.Reg) {
	in := d.in
	in.Op, in.Reg, in.Base, in.Imm, in.Size, in.Flags = instr.Store, from, rsp, -8, 8, instr.PreIndex
}

func (d *decoder) pop(to instr.Reg) {
	in := d.in
	in.Op, in.Reg, in.Base, in.Imm, in.Size, in.Flags = instr.Load, to, rsp, 8, 8, instr.PostIndex
}

func (d *decoder) transfer(op instr.Op, size uint8) {
	d.in.Op, d.in.Imm, d.relative = op, d.immediate(size), true
}

// stringMove decodes movs and stos.
func (d *decoder) stringMove(opcode, size uint8) {
	in := d.in
	in.Op, in.Reg, in.Size, in.Clobbers = instr.Repeat, rdi, size, rdi.Bit()
	if opcode < 0xaa {
		in.Base = rsi
	}
	if d.Selector == PrefixF3 {
		in.Index = rcx
	}
	in.Clobbers |= in.Base.Bit() | in.Index.Bit()
}

func (d *decoder) unaryGroup(size uint8) {
	switch d.modRM(); d.reg & 7 {
	case 0, 1: // test
		d.immediateOperand(false, size)
		d.readsRM(size)
	case 2, 3: // not, neg
		d.writesRM(size)
	default: // mul, div
		d.readsRM(size)
		if d.in.Clobbers = rax.Bit(); size > 1 {
			d.in.Clobbers |= rdx.Bit()
		}
	}
}

func (d *decoder) indirectGroup(size uint8) {
	in := d.in
	switch d.modRM(); {
	case d.reg&7 < 2: // inc, dec
		d.arithmeticImmediate(opAdd, size, 1-2*int64(d.reg&1))
	case size == 1 || d.reg&1 != 0:
		in.Op = instr.Unknown
	case d.reg&7 != 6:
		if in.Op = instr.Call; d.reg&7 == 4 {
			in.Op = instr.Jump
		}
		if d.inMemory() {
			in.Size = 8
		} else {
			in.Base = d.rm
		}
	case d.inMemory():
		in.Op, in.Size, in.Flags = instr.Load, 8, instr.Pushed
	default:
		d.push(d.rm)
	}
}

// x87Sizes has the size of the memory operand by opcode and reg field. Stores are negative.
var x87Sizes = [8][8]int8{
	{4, 4, 4, 4, 4, 4, 4, 4}, {4, 0, -4, -4, 28, 2, -28, -2},
	{4, 4, 4, 4, 4, 4, 4, 4}, {4, -4, -4, -4, 0, 10, 0, -10},
	{8, 8, 8, 8, 8, 8, 8, 8}, {8, -8, -8, -8, 108, 0, -108, -2},
	{2, 2, 2, 2, 2, 2, 2, 2}, {2, -2, -2, -2, 10, 8, -10, -8},
}

func (d *decoder) x87(opcode byte) {
	d.modRM()
	switch size := x87Sizes[opcode&7][d.reg&7]; {
	case !d.inMemory():
		if opcode == 0xdf && d.reg&7 == 4 { // fnstsw ax
			d.in.Clobbers = rax.Bit()
		}
	case size > 0:
		d.readsRM(uint8(size))
	case size < 0:
		d.writesRM(uint8(-size))
	default:
		d.in.Op = instr.Unknown
	}
}

// twoByte decodes the general instructions of the 0F map, and leaves the rest to vector.
func (d *decoder) twoByte(opcode byte) {
	in, size := d.in, d.operandSize()
	d.Map, d.Opcode = Map0F, opcode
	switch {
	case opcode&0xf0 == 0x80:
		d.branch(opcode, 4)
	case opcode&0xf0 == 0x40: // cmov
		if d.modRM(); d.inMemory() {
			d.readsRM(size)
			d.destroys(d.reg, size)
		} else {
			d.compute(instr.Select, d.reg, d.reg, size)
			in.Index = d.rm
		}
	case opcode&0xf0 == 0x90: // setcc
		d.modRM()
		if d.writesRM(1); opcode&0xe == 4 { // sete, setne
			d.onBytes(instr.SetsIfZero+instr.Zero(opcode&1), d.rm, d.rm)
		}
	case opcode&0xf8 == 0x18, opcode == 0x0d: // nop, prefetch, endbr64
		d.modRM()
	case opcode&0xf8 == 0xc8: // bswap
		in.Clobbers = instr.Reg(opcode&7 | d.rex&1<<3).Bit()
	case opcode&0xf6 == 0xb6: // movzx, movsx
		d.modRM()
		d.load(1+opcode&1, size, instr.Signed*instr.Flags(opcode>>3&1))
	default:
		d.rareTwoByte(opcode, size)
	}
}

func (d *decoder) rareTwoByte(opcode, size uint8) {
	in := d.in
	switch opcode {
	case 0x0b:
		in.Op = instr.Trap
	case 0x05, 0x31, 0xa2: // syscall, rdtsc, cpuid
		in.Clobbers = rax.Bit() | rbx.Bit() | rcx.Bit() | rdx.Bit() | r11.Bit()
	case 0x06, 0x07, 0x08, 0x09, 0x0e, 0x30, 0x32, 0x33, 0x34, 0x35, 0x37, 0x77, 0xa0, 0xa1, 0xa8, 0xa9, 0xaa:
		in.Op = instr.Unknown // and has no operands
	case 0x38, 0x3a:
		d.vector(Map0F38+opcode>>1&1, d.next())
	case 0xa3: // bt
		d.modRM()
	case 0xa4, 0xa5, 0xab, 0xac, 0xad, 0xb3, 0xbb: // shld, shrd, bts, btr, btc
		d.modRM()
		d.writesRM(size)
		if opcode&0xf7 == 0xa4 {
			d.next()
		}
	case 0xae: // fences
		if d.modRM(); d.inMemory() || d.Selector != NoPrefix {
			in.Op = instr.Unknown
		}
	case 0xaf, 0xb8, 0xbc, 0xbd: // imul, popcnt, bsf, bsr
		d.modRM()
		d.readsRM(size)
		d.destroys(d.reg, size)
	case 0xb0, 0xb1: // cmpxchg
		d.modRM()
		d.writesRM(d.sizeBy(opcode))
		in.Clobbers |= rax.Bit()
	case 0xba: // bt, bts, btr, btc
		d.modRM()
		if d.next(); d.reg&7 == 4 {
			d.readsRM(size)
		} else {
			d.writesRM(size)
		}
	case 0xc0, 0xc1: // xadd
		d.exchange(d.sizeBy(opcode))
	case 0xc7: // cmpxchg16b
		d.modRM()
		d.writesRM(2 * max(size, 4))
		if in.Clobbers = rax.Bit() | rdx.Bit(); d.reg&7 != 1 || !d.inMemory() {
			in.Op = instr.Unknown
		}
	default:
		d.vector(Map0F, opcode)
	}
}
