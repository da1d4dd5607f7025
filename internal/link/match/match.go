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
	var buffers [2][8]uint64
	// Where a linker shortens code, several readings can fit so far. Each has dropped some bytes, in ascending order.
	dropped, next := append(buffers[0][:0], 0), buffers[1][:0]
	size := uint64(len(p.Bytes))
	var done, slack uint64 // slack is what may have been dropped since the last run
	keepFitting := func(end uint64, passed int) {
		if slack > 0 {
			dropped, next, slack = appendShrunk(next[:0], dropped, slack), dropped, 0
		}
		fitting := dropped[:0]
		for _, count := range dropped {
			if run, ok := object.Slice(linked, done-count, end-done); ok &&
				(bytes.Equal(p.Bytes[done:end], run) || p.isRewritten(linked, run, done, addr-count, passed)) {
				fitting = append(fitting, count)
			}
		}
		dropped = fitting
	}
	for i := range p.Relocs {
		r := &p.Relocs[i]
		at := r.Offset - p.Offset
		if end := at - min(at, uint64(r.Before)); end > done {
			if keepFitting(end, i); len(dropped) == 0 {
				return false
			}
		}
		end := min(max(done, at+uint64(r.Size)+uint64(r.After)), size)
		if r.Shrinks {
			slack += min(end-done, uint64(r.Size))
		}
		done = end
	}
	keepFitting(size, len(p.Relocs))
	return len(dropped) > 0
}

// ShrinkStep is the number of bytes that a linker drops at a time.
const ShrinkStep = 2

// appendShrunk adds to each count of dropped bytes every part of some more that can go too.
func appendShrunk(to, dropped []uint64, more uint64) []uint64 {
	var least uint64
	for _, count := range dropped {
		for least = max(least, count); least <= count+more; least += ShrinkStep {
			to = append(to, least)
		}
	}
	return to
}

// Slack returns how many bytes a linker may drop between two offsets of a section.
func Slack(relocs []object.Reloc, from, to uint64) (slack uint64) {
	for _, r := range object.Within(relocs, min(from, to), max(from, to)-min(from, to)) {
		if r.Shrinks {
			slack += uint64(r.Size)
		}
	}
	return slack
}

// CanTake reports whether the piece can have a size once it is linked.
func (p Piece) CanTake(size uint64) bool {
	own := uint64(len(p.Bytes))
	return size <= own && own-size <= Slack(p.Relocs, p.Offset, p.Offset+own)
}

// isRewritten reports whether a run of linked differs from the piece's bytes at an offset only as linkers change words
// that have no relocation. The piece is at addr, and passed counts the relocations before the run.
func (p Piece) isRewritten(linked, run []byte, offset, addr uint64, passed int) bool {
	if p.Target == nil || p.Target.Rewritten == nil || (offset|uint64(len(run)))%p.Target.WordAlignment != 0 {
		return false
	}
	step := p.Target.WordAlignment
	for len(run) > 0 {
		was, length := p.Bytes[offset:], step
		if len(run) >= 4 && !bytes.Equal(was[:4], run[:4]) &&
			p.Target.Rewritten(le.Uint32(was), le.Uint32(run), addr+offset, p.wasRelaxed(linked, passed)) {
			length = 4
		} else if !bytes.Equal(was[:step], run[:step]) {
			return false
		}
		run, offset = run[length:], offset+length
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
