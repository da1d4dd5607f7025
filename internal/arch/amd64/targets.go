package amd64

import (
	"encoding/binary"
	"math/bits"
)

// These work on the eight bytes of a word at once.
const eachByte, highBits = 0x0101010101010101, 0x8080808080808080

// unlike returns a word whose bytes are zero where some of their bits have a value.
func unlike(word uint64, mask, value byte) uint64 {
	return word&(eachByte*uint64(mask)) ^ eachByte*uint64(value)
}

// zeros sets the high bit of each byte that is zero.
func zeros(word uint64) uint64 { return ^(word&^highBits + ^uint64(highBits) | word) & highBits }

// gather packs the high bits into the lowest byte.
func gather(word uint64) uint64 { return word >> 7 * 0x0102040810204080 >> 56 }

// targets tries every byte as the one before a distance, which is many times quicker than finding the instructions.
func targets(code []byte, pc, limit uint64, visit func(to uint64, jumps bool)) {
	const call, jump, escape, branches, relative, shortJump, shortBranches = 0xe8, 0xe9, 0x0f, 0x80, 5, 0xeb, 0x70
	const shortReach = 130
	var last [64]byte
	var before uint64
	for from := 0; from < len(code); from += len(last) {
		piece := &last
		if len(code)-from >= len(last) {
			piece = (*[len(last)]byte)(code[from:])
		} else {
			copy(last[:], code[from:])
		}
		var long, short uint64 // a bit for each byte, since a branch on each would mostly be mispredicted
		nearEnd := from < shortReach || from+len(last)+shortReach > len(code)
		for at := 0; at < len(last); at += 8 {
			word := binary.LittleEndian.Uint64(piece[at:])
			long |= gather(zeros(unlike(word, 0xc7, relative))|zeros(unlike(word, 0xfe, call))|
				zeros(unlike(word, 0xf0, branches)|unlike(word<<8|before>>56, 0xff, escape))) << at
			if before = word; nearEnd {
				short |= gather(zeros(unlike(word, 0xff, shortJump))|zeros(unlike(word, 0xf0, shortBranches))) << at
			}
		}
		for ; long != 0; long &= long - 1 {
			if i := from + bits.TrailingZeros64(long); i+5 <= len(code) {
				next := i + 5 + int(int32(binary.LittleEndian.Uint32(code[i+1:])))
				if pc+uint64(next) < limit && uint(next) >= uint(len(code)) {
					visit(pc+uint64(next), code[i] == jump || code[i]&0xf0 == branches)
				}
			}
		}
		for ; short != 0; short &= short - 1 {
			if i := from + bits.TrailingZeros64(short); i+2 <= len(code) {
				if next := i + 2 + int(int8(code[i+1])); uint(next) >= uint(len(code)) {
					visit(pc+uint64(next), true)
				}
			}
		}
	}
}
