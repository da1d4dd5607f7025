package amd64

import "encoding/binary"

// What a byte can be, if a distance of four bytes follows it.
const (
	anyDistance   = 1
	beforeOperand = anyDistance
	beforeJump    = anyDistance | 2
	beforeBranch  = anyDistance | 4 // if an escape byte precedes it
)

var precedes = func() (table [256]uint8) {
	const call, jump, branches, relative = 0xe8, 0xe9, 0x80, 5
	for reg := range 8 {
		table[reg<<3|relative] = beforeOperand
	}
	for condition := range 16 {
		table[branches+condition] = beforeBranch
	}
	table[call], table[jump] = beforeOperand, beforeJump
	return table
}()

// targets tries every byte as the one before a distance, which is several times quicker than finding the instructions.
func targets(code []byte, pc, limit uint64, visit func(to uint64, jumps bool)) {
	const escape, shortJump, shortBranches, shortReach = 0x0f, 0xeb, 0x70, 130
	var places [256]uint8
	for from := 0; from+5 <= len(code); from += len(places) {
		count := 0
		for i, b := range code[from:min(from+len(places), len(code)-4)] { // a branch here would mostly be mispredicted
			places[uint8(count)] = uint8(i)
			count += int(precedes[b] & anyDistance)
		}
		for _, place := range places[:count] {
			i := from + int(place)
			next := i + 5 + int(int32(binary.LittleEndian.Uint32(code[i+1:])))
			if kind := precedes[code[i]]; pc+uint64(next) < limit && uint(next) >= uint(len(code)) &&
				(kind != beforeBranch || i > 0 && code[i-1] == escape) {
				visit(pc+uint64(next), kind != beforeOperand)
			}
		}
	}
	for i := 0; i+2 <= len(code); i++ {
		if i == shortReach {
			i = max(i, len(code)-shortReach)
		}
		if code[i] == shortJump || code[i]&0xf0 == shortBranches {
			if next := i + 2 + int(int8(code[i+1])); uint(next) >= uint(len(code)) {
				visit(pc+uint64(next), true)
			}
		}
	}
}
