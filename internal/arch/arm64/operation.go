package arm64

import (
	"encoding/binary"
	"math"
	"math/bits"

	"linkonce/internal/arch/instr"
)

// A code is an instruction word with its operands cleared. These stand for all encodings of their operation.
const (
	wide         = 1 << 31
	moveRegister = 0x2a0003e0
	moveConstant = 0x52800000
	access       = 0x38000000
	padding      = 0xd503201f

	withoutRdRn   = 0xfffffc00
	withoutRdRnRm = 0xffe0fc00
)

func plain(code word) instr.Operation { return instr.Operation{Code: uint32(code)} }

func copying(code word) instr.Operation { return instr.Operation{Code: uint32(code), Moves: true} }

func withConstant[N int64 | uint32](code word, constant N) instr.Operation {
	return instr.Operation{Code: uint32(code), Constant: int64(constant), HasConstant: true}
}

// withShift has a constant only if the operand is shifted.
func withShift(code word, count uint32) instr.Operation {
	return instr.Operation{Code: uint32(code), Constant: int64(count), HasConstant: count != 0}
}

func operation(code []byte) instr.Operation {
	var in instr.Inst
	if decode(code, 0, &in); in.Op == instr.Unknown {
		return instr.Operation{}
	}
	switch w := word(binary.LittleEndian.Uint32(code)); w.bits(25, 4) {
	case 0b1000, 0b1001:
		return immediateOperation(w, &in)
	case 0b1010, 0b1011:
		return controlOperation(w)
	case 0b0100, 0b0110, 0b1100, 0b1110:
		return memoryOperation(w, &in)
	case 0b0101, 0b1101:
		return registerOperation(w)
	case 0b0111, 0b1111:
		if w&0x50000000 == 0x10000000 {
			return floatOperation(w)
		}
		return vectorOperation(w)
	default: // udf
		return instr.Operation{Code: 1, Padding: w == 0}
	}
}

// atWidth extends the sign of a constant of a 32-bit operation.
func (w word) atWidth(constant int64) int64 {
	if w&wide == 0 {
		return int64(int32(constant))
	}
	return constant
}

func immediateOperation(w word, in *instr.Inst) instr.Operation {
	code := w & 0xff800000
	switch w.bits(23, 3) {
	case 0b000, 0b001: // adr, adrp
		return plain(w & 0x9f000000)
	case 0b010: // add, sub
		if w&0x7ffffc00 == 0x11000000 && (w.bits(0, 5) == 31 || w.bits(5, 5) == 31) { // mov to or from sp
			return copying(w&wide | moveRegister)
		}
		return withConstant(code, w.bits(10, 12)<<(12*w.bits(22, 1)))
	case 0b100: // and, orr, eor, ands
		if in.Op == instr.Or && in.Base == instr.None {
			code = w&wide | moveConstant
		}
		return withConstant(code, w.atWidth(logicalImmediate(w)))
	case 0b101: // movn, movz, movk
		if in.Op == instr.Insert {
			return withConstant(w&0xffe00000, in.Imm<<in.Shift)
		}
		return withConstant(w&wide|moveConstant, w.atWidth(in.Imm))
	case 0b110:
		return bitFieldOperation(w)
	case 0b111: // extr
		return withConstant(code, w.bits(10, 6))
	}
	return plain(w & withoutRdRn)
}

func bitFieldOperation(w word) instr.Operation {
	const right, left = 1, 2
	code, rotation, top, last := w&0xffc00000, w.bits(16, 6), w.bits(10, 6), 31|w.bits(31, 1)<<5
	switch {
	case top == last:
		return withConstant(code|right, rotation)
	case top+1 == rotation && w.bits(29, 2) == 2:
		return withConstant(code|left, last-top)
	}
	return withShift(code|word(top<<10), rotation)
}

func controlOperation(w word) instr.Operation {
	switch {
	case w&0x7c000000 == 0x14000000: // b, bl
		return plain(w & 0xfc000000)
	case w&0xff000000 == 0x54000000: // b.cond
		return plain(w & 0xff00001f)
	case w&0x7e000000 == 0x34000000: // cbz, cbnz
		return plain(w & 0xff000000)
	case w&0x7e000000 == 0x36000000: // tbz, tbnz
		return withConstant(w&0x7f000000, w.bits(31, 1)<<5|w.bits(19, 5))
	case w&0xff000000 == 0xd4000000: // svc, brk: compilers each have their own number for a trap
		return plain(w & 0xffe0001f)
	case w == padding, w&0xffffff3f == 0xd503241f: // nop, bti
		return instr.Operation{Code: padding, Padding: true}
	case w&0xff000000 == 0xd5000000:
		return instr.Operation{Code: uint32(w &^ 31), Thread: w&0xffffffc0 == 0xd53bd040} // tpidr_el0, tpidrro_el0
	}
	return plain(w & withoutRdRn)
}

func memoryOperation(w word, in *instr.Inst) instr.Operation {
	switch {
	case w&0x3f000000 == 0x08000000: // exclusive and ordered
		return plain(w & 0xffe08000)
	case w&0x3f200c00 == 0x19000000: // ldapur, stlur
		return plain(w & 0xffe00c00)
	case w&0x3b200c00 == 0x38200000, w&0xbe000000 == 0x0c000000: // atomic updates, structures
		return plain(w & withoutRdRnRm)
	}
	code := access | word(in.Op)<<8 | word(in.Size)
	switch general := !w.bit(26); {
	case in.Op == instr.Other: // prefetch
		return plain(code)
	case in.Flags&instr.Signed != 0, general && w&0xfa000000 == 0x68000000, w>>24 == 0x98: // and ldpsw, ldrsw literal
		return plain(code | 1<<16)
	case general && in.Op == instr.Store && in.Reg == instr.None && in.Reg2 == instr.None:
		return withConstant(code|1<<17, int64(0))
	}
	return copying(code)
}

func registerOperation(w word) instr.Operation {
	switch {
	case w&0x7fffffe0 == moveRegister|31<<16: // from the zero register
		return withConstant(w&wide|moveConstant, int64(0))
	case w&0x7fe0ffe0 == moveRegister:
		return copying(w&wide | moveRegister)
	case w&0x1f200000 == 0x0b200000: // add and sub, extended
		return withShift(w&0xffe0e000, w.bits(10, 3))
	case !w.bit(28): // logic, add and sub, shifted
		return withShift(w&0xffe00000, w.bits(10, 6))
	case w.bit(24): // multiply and add
		return plain(w & 0xffe08000)
	case w&0x1fe00800 == 0x1a400800: // ccmp with a constant
		return withConstant(w&0xffe0fc1f, w.bits(16, 5))
	case w&0x1fe00000 == 0x1a400000:
		return plain(w & 0xffe0fc1f)
	case w&0x5fe00000 == 0x5ac00000: // one source
		return plain(w & withoutRdRn)
	}
	return plain(w & withoutRdRnRm)
}

func floatOperation(w word) instr.Operation {
	switch {
	case w.bit(24): // multiply and add
		return plain(w & 0xffe08000)
	case !w.bit(21): // to and from fixed point
		return withConstant(w&0xffff0000, 64-w.bits(10, 6))
	case w.bits(10, 2) == 1, w.bits(10, 4) == 0b1000: // fccmp, fcmp
		return plain(w & 0xffe0fc1f)
	case w.bits(10, 2) != 0: // two sources, fcsel
		return plain(w & withoutRdRnRm)
	case w.bit(12): // fmov of a constant
		return withConstant(w&0xffe01c00, floatImmediate(w.bits(13, 8), w.bits(22, 2) == 0))
	case w&0xff3ffc00 == 0x1e204000, w&0x7f36fc00 == 0x1e260000: // fmov
		return copying(w & withoutRdRn)
	}
	return plain(w & withoutRdRn)
}

// floatImmediate expands a sign, three bits of exponent and four of fraction.
func floatImmediate(field uint32, single bool) int64 {
	value := math.Ldexp(float64(16+field&15), int(field>>4&7^4)-7)
	if field&0x80 != 0 {
		value = -value
	}
	if single {
		return int64(int32(math.Float32bits(float32(value))))
	}
	return int64(math.Float64bits(value))
}

func vectorOperation(w word) instr.Operation {
	switch {
	case w&0x9ff80400 == 0x0f000400: // movi and its kin
		return withConstant(w&0xfff8fc00, w.bits(16, 3)<<5|w.bits(5, 5))
	case w.bit(24) && w.bit(10): // shifts, whose field has the size of an element in its top bit
		field := w.bits(16, 7)
		size := uint32(1) << bits.Len32(field) >> 1
		count := 2*size - field
		if opcode := w.bits(11, 5); opcode&0b11000 == 0b01000 && opcode != 0b01000 || opcode == 0b10100 { // to the left
			count = field - size
		}
		return withConstant(w&0xff80fc00|word(size<<16), count)
	case w.bit(24): // by one element
		return plain(w & 0xffc0f400)
	case w&0xbfe08400 == 0x2e000000: // ext
		return withConstant(w&0xffe08400, w.bits(11, 4))
	case w&0xbfe0fc00 == 0x0ea01c00 && w.bits(5, 5) == w.bits(16, 5): // mov
		return copying(w&withoutRdRnRm | 1)
	case w.bit(21) && w.bits(10, 2) == 2, w&0x8fe08400 == 0x0e000400: // one source; copies of an element
		return plain(w & withoutRdRn)
	}
	return plain(w & withoutRdRnRm)
}
