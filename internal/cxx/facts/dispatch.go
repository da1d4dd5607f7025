package facts

import (
	"slices"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/listing"
	"linkonce/internal/object"
)

// MayDispatch reports whether a function that refers to one of some names may also call through a pointer, as a virtual
// call does. Only an object's relocations and decoded code can rule that out.
func (u *Unit) MayDispatch(names map[string]bool) bool {
	file := u.File
	if file.Kind != object.Relocatable {
		return true
	}
	var relocs []object.Reloc
	seen := map[*object.Symbol]bool{}
	for i := range file.Sections {
		if !file.Sections[i].Is(object.Code) {
			continue
		}
		relocs, _ = file.ReadRelocs(relocs[:0], i) // the comparison of copies reports damage
		for _, r := range relocs {
			if r.Symbol == object.NoSymbol || file.Symbols[r.Symbol].Defined() || !names[file.Symbols[r.Symbol].Name] {
				continue
			}
			if function := file.Covering(file.Sections[i].Addr + r.Offset); function != nil && !seen[function] {
				seen[function] = true
				steps, _ := listing.Of(file, function.Addr, file.Extent(function))
				if slices.ContainsFunc(steps, mayDispatch) {
					return true
				}
			}
		}
	}
	return false
}

func mayDispatch(s listing.Step) bool {
	return s.Op == instr.Unknown || (s.Op == instr.Call || s.Op == instr.Jump) && !s.Direct() && s.Target == nil
}
