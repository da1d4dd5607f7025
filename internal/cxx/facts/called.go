package facts

import (
	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/listing"
	"linkonce/internal/arch/target"
	"linkonce/internal/cxxname"
	"linkonce/internal/object"
)

type calledNames struct {
	callers map[string]*object.Symbol
	err     error
}

var called object.Memo[calledNames]

// Called returns the C names that the unit leaves undefined and calls, each with a caller where that is known.
// An object's relocations show them, and an image's stubs.
func (u *Unit) Called() (map[string]*object.Symbol, error) {
	known := called.Get(u.File, func() (found calledNames) {
		found.callers = map[string]*object.Symbol{}
		for i := 0; i < len(u.File.Sections) && found.err == nil; i++ {
			if section := &u.File.Sections[i]; section.Is(object.Stubs) && u.File.Linked() {
				found.addStubs(u.File, section)
			} else if section.Is(object.Code) && !u.File.Linked() {
				found.addRelocs(u.File, i)
			}
		}
		return found
	})
	return known.callers, known.err
}

func (c *calledNames) addStubs(file *object.File, section *object.Section) {
	steps, _ := listing.Of(file, section.Addr, section.Size) // only an object's relocations can fail
	for _, step := range steps {
		if to := step.Target; to != nil && to.Indirect && !to.Here && !cxxname.IsMangled(to.Name) {
			c.callers[to.Name] = nil
		}
	}
}

func (c *calledNames) addRelocs(file *object.File, section int) {
	var relocs []object.Reloc
	relocs, c.err = file.ReadRelocs(nil, section)
	for _, r := range relocs {
		if r.Symbol == object.NoSymbol {
			continue
		}
		s := &file.Symbols[r.Symbol]
		if s.Section != object.Undefined || cxxname.IsMangled(s.Name) || c.callers[s.Name] != nil {
			continue
		}
		if r.Kind == object.Branch || r.Kind == object.Relative && endsACall(file, section, r) {
			c.callers[s.Name] = file.Covering(file.Sections[section].Addr + r.Offset)
		}
	}
}

// endsACall reports whether a field is the operand of a call or jump, directly or through a slot of the loader's.
// A call through a variable reads that variable, and does not count.
func endsACall(file *object.File, section int, r object.Reloc) bool {
	const longestOpcode = 2
	var in instr.Inst
	for opcode := uint64(1); opcode <= min(longestOpcode, r.Offset); opcode++ {
		code, _ := object.Slice(file.Contents(section), r.Offset-opcode, opcode+uint64(r.Size))
		target.Of(file).Decoder().Decode(code, 0, &in)
		if in.Op >= instr.Branch && in.Op <= instr.Call && int(in.Len) == len(code) && in.Direct() != r.Indirect {
			return true
		}
	}
	return false
}

// IsVariable reports whether a copy is sure to be data. Assembly may put untyped code in a section of any kind.
func (c Copy) IsVariable() bool {
	if c.File.Traits().SizedSymbols {
		return c.Symbol.Is(object.Data)
	}
	return c.Symbol.Section == object.Common || c.Symbol.Defined() && !c.IsCode()
}
