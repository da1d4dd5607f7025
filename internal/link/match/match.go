// Package match tells whether a linked file holds a given copy of a function or variable.
//
// Relocated fields are masked, and so is whatever a linker may rewrite around them when it relaxes an access.
package match

import (
	"bytes"
	"encoding/binary"
	"slices"

	"linkonce/internal/arch/target"
	"linkonce/internal/object"
)

var le = binary.LittleEndian

// Piece is a run of an object's bytes with the relocations in it.
type Piece struct {
	Bytes  []byte
	Offset uint64         // of Bytes in their section, which is what Relocs count from
	Relocs []object.Reloc // in order
	Target *target.Target // nil unless the bytes are instructions
}

// PieceOf returns a symbol's bytes. relocs are those of its whole section.
func PieceOf(file *object.File, symbol *object.Symbol, relocs []object.Reloc) Piece {
	offset := symbol.Addr - file.Sections[symbol.Section].Addr
	data := file.Bytes(symbol)
	piece := Piece{Bytes: data, Offset: offset, Relocs: object.Within(relocs, offset, uint64(len(data)))}
	if file.IsCode(symbol) {
		piece.Target = target.Of(file)
	}
	return piece
}

// Matches reports whether linked, which is at addr, starts with the piece as a linker could have written it.
func (p Piece) Matches(linked []byte, addr uint64) bool {
	size := uint64(len(p.Bytes))
	if uint64(len(linked)) < size {
		return false
	}
	var done uint64
	for i := range p.Relocs {
		r := &p.Relocs[i]
		at := r.Offset - p.Offset
		if end := at - min(at, uint64(r.Before)); end > done && !p.sameRun(linked, addr, done, end, i) {
			return false
		}
		done = min(max(done, at+uint64(r.Size)+uint64(r.After)), size)
	}
	return p.sameRun(linked, addr, done, size, len(p.Relocs))
}

// sameRun compares bytes that no relocation covers. passed counts the relocations before them.
func (p Piece) sameRun(linked []byte, addr, from, to uint64, passed int) bool {
	if bytes.Equal(p.Bytes[from:to], linked[from:to]) {
		return true
	}
	if p.Target == nil || p.Target.Rewritten == nil || (from|to)%4 != 0 {
		return false
	}
	for at := from; at < to; at += 4 {
		was, is := le.Uint32(p.Bytes[at:]), le.Uint32(linked[at:])
		if was != is && !p.Target.Rewritten(was, is, addr+at, p.wasRelaxed(linked, passed)) {
			return false
		}
	}
	return true
}

// hintReach bounds how many relocations back the start of a relaxed sequence is looked for.
const hintReach = 16

// wasRelaxed reports whether the linker made a nop of one of the latest relocated instructions.
func (p Piece) wasRelaxed(linked []byte, passed int) bool {
	return slices.ContainsFunc(p.Relocs[max(passed-hintReach, 0):passed], func(r object.Reloc) bool {
		word, ok := object.Slice(linked, r.Offset-p.Offset, 4)
		return ok && le.Uint32(word) == p.Target.Nop
	})
}
