package match

import (
	"iter"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/target"
	"linkonce/internal/object"
)

// instruction is one instruction of a function in an object.
type instruction struct {
	Piece
	instr.Inst
	// neighbour is set if it refers to another function of its section with no relocation, which an ELF
	// assembler has resolved already.
	neighbour *object.Symbol
}

// instructions splits a function. Whatever cannot be decoded comes last, as one piece.
func (p Piece) instructions(file *object.File, function *object.Symbol) iter.Seq[instruction] {
	decode := target.Of(file).Decoder().Decode
	return func(yield func(instruction) bool) {
		var in instr.Inst
		for at := uint64(0); at < uint64(len(p.Bytes)); {
			decode(p.Bytes[at:], function.Addr+at, &in)
			size := uint64(in.Len)
			if in.Op == instr.Unknown {
				size = uint64(len(p.Bytes)) - at
			}
			relocs := object.Within(p.Relocs, p.Offset+at, size)
			next := instruction{Piece{p.Bytes[at : at+size], p.Offset + at, relocs, p.Target}, in, nil}
			relative := in.Flags&instr.FromPC != 0 || in.Op >= instr.Branch && in.Op <= instr.Call && in.Direct()
			if relative && len(relocs) == 0 && uint64(in.Imm)-function.Addr >= uint64(len(p.Bytes)) {
				for next.neighbour = range file.At(uint64(in.Imm)) {
					break
				}
			}
			if at += size; !yield(next) {
				return
			}
		}
	}
}

// thunkTarget returns the function that this one only passes on to, or nil. An optimizer leaves such a thunk
// in place of each function that it finds to be the same as another.
func (p Piece) thunkTarget(file *object.File, function *object.Symbol) *object.Symbol {
	arch := target.Of(file).Decoder()
	housekeeping := arch.Stack.Bit() | arch.Frame.Bit() | arch.LinkerScratch
	for in := range p.instructions(file, function) {
		onStack := in.Base == arch.Stack || in.Base == arch.Frame
		switch {
		case in.Op == instr.Jump && in.Direct() && len(in.Relocs) == 1:
			if target, offset := file.Target(in.Relocs[0]); target != nil && offset == 0 && file.IsCode(target) {
				return target
			}
			return nil
		case in.Op == instr.Jump:
			return in.neighbour
		case (in.Op == instr.Load || in.Op == instr.Store) && onStack:
		case in.Op == instr.Unknown || in.Op >= instr.Load || (in.Reg.Bit()|in.Clobbers)&^housekeeping != 0:
			return nil
		}
	}
	return nil
}
