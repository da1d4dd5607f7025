package match

import (
	"linkonce/internal/arch/target"
	"linkonce/internal/object"
)

// Placed is a function of an object, with its address in a binary.
type Placed struct {
	Symbol *object.Symbol
	Addr   uint64
}

// Place returns an object's function and the private ones that it refers to, or nil unless binary holds them from addr.
// Async functions with equal entries can differ in their resume parts, which are such. They are followed by address,
// since losing copies leave theirs under the same names.
func Place(binary *object.File, addr uint64, file *object.File, symbol *object.Symbol) ([]Placed, error) {
	queue := []Placed{{symbol, addr}}
	seen := map[*object.Symbol]bool{symbol: true}
	for done := 0; done < len(queue); done++ {
		next := queue[done]
		relocs, err := file.Relocs(int(next.Symbol.Section))
		if err != nil {
			return nil, err
		}
		piece := PieceOf(file, next.Symbol, relocs)
		if !piece.Matches(binary.From(next.Addr), next.Addr) {
			return nil, nil
		}
		for _, used := range piece.privateFunctions(binary, file, next) {
			if !seen[used.Symbol] {
				seen[used.Symbol] = true
				queue = append(queue, used)
			}
		}
	}
	return queue, nil
}

// privateFunctions returns those that a function refers to, where the binary has them.
func (p Piece) privateFunctions(binary, file *object.File, function Placed) (used []Placed) {
	private := func(s *object.Symbol) bool { return s != nil && s.Binding == object.Local && file.IsCode(s) }
	for i, r := range p.Relocs {
		if target, offset := file.Target(r); private(target) && offset == 0 {
			if bound, ok := p.boundTo(i, binary, function.Addr); ok {
				used = append(used, Placed{target, bound})
			}
		}
	}
	if file.Traits().WholeSections { // a section is linked whole, so distances inside it stay
		for in := range p.instructions(file, function.Symbol) {
			if private(in.neighbour) {
				used = append(used, Placed{in.neighbour, function.Addr + in.neighbour.Addr - function.Symbol.Addr})
			}
		}
	}
	return used
}

// boundTo returns the address that binary gave to the piece's i-th relocation, where the piece is at addr.
// arm64 branches are left out, since they can lead to a linker's island and not to their target.
func (p Piece) boundTo(i int, binary *object.File, addr uint64) (uint64, bool) {
	r := p.Relocs[i]
	place := addr + r.Offset - p.Offset
	field := binary.From(place)
	if r.Indirect || r.Size != 4 || len(field) < 4 || r.Kind != object.Relative && r.Kind != object.Page {
		return 0, false
	}
	if binary.Kind == object.Relocatable {
		return stillRelocated(binary, place)
	}
	if r.Kind == object.Relative {
		return place + uint64(r.Bias) + uint64(int32(le.Uint32(field))), true
	}
	for _, low := range p.Relocs[i+1 : min(i+1+hintReach, len(p.Relocs))] {
		second := binary.From(addr + low.Offset - p.Offset)
		if low.Kind == object.PageOffset && low.Symbol == r.Symbol && low.Addend == r.Addend && len(second) >= 4 {
			return target.Of(binary).PairTarget(le.Uint32(field), place, le.Uint32(second), addr+low.Offset-p.Offset)
		}
	}
	return 0, false
}

// stillRelocated reads the target of a field in a prelinked object, which has relocations of its own.
func stillRelocated(file *object.File, place uint64) (uint64, bool) {
	section := file.SectionAt(place)
	relocs, _ := file.Relocs(section)
	for _, r := range object.Within(relocs, place-file.Sections[section].Addr, 1) {
		return file.TargetAddr(r)
	}
	return 0, false
}
