package match

import (
	"bytes"
	"slices"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/target"
	"linkonce/internal/object"
)

// Shapes says how the instructions of two functions compare, apart from what a linker fills in.
type Shapes uint8

// The outcomes.
const (
	SameShape         Shapes = iota
	OtherConstants           // only constants and the offsets of fields differ, which no option of a compiler causes
	OtherOptimization        // one keeps its arguments in memory, as unoptimized code does, and the other does not
	OtherShape
)

// CompareShapes compares two functions of objects.
func CompareShapes(fileA *object.File, a *object.Symbol, fileB *object.File, b *object.Symbol) (Shapes, error) {
	ours, err := codeOf(fileA, a)
	if err != nil {
		return SameShape, err
	}
	theirs, err := codeOf(fileB, b)
	if err != nil {
		return SameShape, err
	}
	arch := target.Of(fileA).Decoder()
	shapes := SameShape
	switch {
	case slices.EqualFunc(ours, theirs, func(x, y instruction) bool {
		placed := func(in instruction) bool { return len(in.Relocs) > 0 || in.neighbour != nil }
		if placed(x) && placed(y) || bytes.Equal(x.Bytes, y.Bytes) {
			return true
		}
		shapes = OtherConstants
		return differInConstant(arch, x, y)
	}):
		if shapes == OtherConstants && slices.Equal(constantsIn(ours), constantsIn(theirs)) {
			return OtherShape, nil // a scheduler has only swapped some
		}
		return shapes, nil
	case spillsArguments(arch, ours) != spillsArguments(arch, theirs):
		return OtherOptimization, nil
	}
	return OtherShape, nil
}

// codeOf returns a function's instructions without the padding behind them.
func codeOf(file *object.File, function *object.Symbol) ([]instruction, error) {
	relocs, err := file.Relocs(int(function.Section))
	return withoutPadding(slices.Collect(PieceOf(file, function, relocs).instructions(file, function))), err
}

func withoutPadding(code []instruction) []instruction {
	for len(code) > 0 && code[len(code)-1].Op == instr.Other {
		code = code[:len(code)-1]
	}
	return code
}

// differInConstant reports whether two instructions are the same but for an immediate that no stack layout sets.
func differInConstant(arch *instr.Arch, x, y instruction) bool {
	if x.Imm == y.Imm || x.Base == arch.Stack || x.Base == arch.Frame || x.Flags&instr.FromPC != 0 {
		return false
	}
	x.Imm, x.Len = y.Imm, y.Len
	return x.Inst == y.Inst && x.Op >= instr.Add && x.Op <= instr.Store
}

func spillsArguments(arch *instr.Arch, code []instruction) bool {
	const prologue = 6
	return slices.ContainsFunc(code[:min(len(code), prologue)], func(in instruction) bool {
		return in.Op == instr.Store && in.Reg == arch.Arguments[0] && (in.Base == arch.Stack || in.Base == arch.Frame)
	})
}

func constantsIn(code []instruction) (constants []int64) {
	for _, in := range code {
		if in.Op >= instr.Add && in.Op <= instr.Store && in.Flags&instr.FromPC == 0 {
			constants = append(constants, in.Imm)
		}
	}
	slices.Sort(constants)
	return constants
}
