package track

import (
	"math"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/target"
	"linkonce/internal/cxxname"
	"linkonce/internal/object"
)

// Site is an instruction of an object.
type Site struct {
	Function *object.Symbol // nil if there is no such instruction
	Offset   uint64
	Size     uint8 // of what it reads or writes
	Stores   bool
}

// ImportUse is what an object's code does with an undefined C name.
// Only straight runs of code are followed, so each fact holds whenever its instruction runs.
type ImportUse struct {
	Widest, Narrowest Site // of the accesses to its first byte
	AsPointer         Site // loads its first word, which the code then reads through
	AsArgument        Site // loads its first word, which the code then only passes to a function
	Call              Site // the call before which the fewest argument registers are set
	Result            Site // uses what a call returns in the register for integers
	Arguments         int  // how many, from the first on; only unoptimized code sets them all just before
}

// ImportUses goes through the functions of an object that mention an undefined C name.
func ImportUses(file *object.File) (map[string]*ImportUse, error) {
	w := importWalk{file: file, arch: target.Of(file).Decoder(), uses: map[string]*ImportUse{}}
	for i := range file.Symbols {
		s := &file.Symbols[i]
		if !file.IsCode(s) || s.Is(object.Label) {
			continue
		}
		relocs, err := file.RelocsOf(s)
		if err != nil {
			return nil, err
		}
		for len(relocs) > 0 && w.imported(relocs[len(relocs)-1]) == "" {
			relocs = relocs[:len(relocs)-1]
		}
		if len(relocs) > 0 && w.arch == instr.Opaque {
			w.calls(s, relocs)
		} else if len(relocs) > 0 {
			w.function(s, relocs)
		}
	}
	return w.uses, nil
}

// Text disassembles the instruction.
func (s Site) Text(file *object.File) string {
	return target.Of(file).Decoder().Text(file.Bytes(s.Function)[s.Offset:], s.Offset)
}

type importWalk struct {
	file *object.File
	arch *instr.Arch
	uses map[string]*ImportUse

	holds             [instr.None + 1]fromImport
	returned          *ImportUse // whose result is still in its register
	addresses, values instr.Mask // the registers that hold an import's address, and its first word
	stored, set       instr.Mask // those values that were stored, and the registers that this run has used
}

type fromImport struct {
	use  *ImportUse
	site Site
}

func (w *importWalk) imported(r object.Reloc) string {
	if r.Symbol == object.NoSymbol || r.Addend != 0 || r.Kind == object.OtherReloc || r.Kind == object.Page {
		return ""
	}
	if s := &w.file.Symbols[r.Symbol]; s.Section == object.Undefined && !cxxname.IsMangled(s.Name) {
		return s.Name
	}
	return ""
}

// calls finds what the relocations show without a decoder: which names are called, but not with what.
func (w *importWalk) calls(s *object.Symbol, relocs []object.Reloc) {
	start := s.Addr - w.file.Sections[s.Section].Addr
	for _, r := range relocs {
		if name := w.imported(r); name != "" && (r.Kind == object.Branch || r.Kind == object.Relative) {
			w.uses[name] = &ImportUse{Call: Site{Function: s, Offset: r.Offset - start}, Arguments: math.MaxInt}
		}
	}
}

func (w *importWalk) function(s *object.Symbol, relocs []object.Reloc) {
	code := w.file.Bytes(s)
	start := s.Addr - w.file.Sections[s.Section].Addr
	w.endRun(0)
	var in instr.Inst
	for at := uint64(0); at < uint64(len(code)) &&
		(len(relocs) > 0 || w.addresses|w.values != 0 || w.returned != nil); at += uint64(in.Len) {
		if w.arch.Decode(code[at:], at, &in); w.arch.LosesStep(&in) {
			return
		}
		var use *ImportUse
		var reloc object.Reloc
		for ; len(relocs) > 0 && relocs[0].Offset < start+at+uint64(in.Len); relocs = relocs[1:] {
			// A store's constant may be an address too, which its last field then holds.
			isConstant := in.Op == instr.Store && relocs[0].Kind == object.Address &&
				relocs[0].Offset+uint64(relocs[0].Size) == start+at+uint64(in.Len)
			if name := w.imported(relocs[0]); name != "" && !isConstant {
				if reloc = relocs[0]; w.uses[name] == nil {
					w.uses[name] = &ImportUse{}
				}
				use = w.uses[name]
			}
		}
		w.step(&in, Site{s, at, in.Size, in.Op == instr.Store}, use, reloc)
	}
}

// step takes an instruction, with the import that its relocation names, or nil.
func (w *importWalk) step(in *instr.Inst, site Site, named *ImportUse, reloc object.Reloc) {
	written := in.Clobbers
	if in.Op != instr.Store {
		written |= in.Reg.Bit() | in.Reg2.Bit()
	}
	if in.Flags&(instr.PreIndex|instr.PostIndex) != 0 {
		written |= in.Base.Bit()
	}
	w.noteResult(in, site, written)
	var addresses, values, stored instr.Mask
	var held fromImport
	isMemory := in.Op == instr.Load || in.Op == instr.Store
	if isMemory && w.values&in.Base.Bit() != 0 {
		w.holds[in.Base].use.AsPointer = w.holds[in.Base].site
	}
	switch plain := in.Index == instr.None && in.Flags&instr.Pair == 0; {
	case in.Op >= instr.Branch || in.Op == instr.Unknown:
		w.transfer(in, site, named)
		return
	case !plain:
	case named != nil && reloc.Indirect && in.Op == instr.Load,
		named != nil && !reloc.Indirect && in.Op == instr.Add &&
			(in.Base == instr.None || reloc.Kind == object.PageOffset):
		addresses = in.Reg.Bit()
		held.use = named
	case named != nil && isMemory && !reloc.Indirect && (in.Base == instr.None || reloc.Kind == object.PageOffset):
		held = named.access(site)
	case named == nil && isMemory && in.Imm == 0 && w.addresses&in.Base.Bit() != 0:
		held = w.holds[in.Base].use.access(site)
	case named == nil && in.Op == instr.Add && in.Imm == 0 && in.Flags&instr.Narrow == 0 && in.Base != instr.None:
		held = w.holds[in.Base]
		addresses = follow(w.addresses, in)
		values = follow(w.values, in)
		stored = follow(w.stored, in)
	}
	if held.site == site && in.Op == instr.Load && uint64(in.Size) == target.Of(w.file).PointerSize {
		values = in.Reg.Bit()
	}
	if in.Op == instr.Store {
		w.stored |= in.Reg.Bit() | in.Reg2.Bit()
	}
	w.addresses = w.addresses&^written | addresses
	w.values = w.values&^written | values
	w.stored = w.stored&^written | stored
	w.set |= written | in.Reg.Bit() | in.Reg2.Bit() | in.Base.Bit() | in.Index.Bit()
	if addresses|values != 0 {
		w.holds[in.Reg] = held
	}
}

// noteResult looks for the first use of the latest call's result.
func (w *importWalk) noteResult(in *instr.Inst, site Site, written instr.Mask) {
	var read instr.Mask
	switch {
	case in.Op == instr.Store && in.Flags&instr.PreIndex == 0: // a push may be there only to align the stack
		read = in.Reg.Bit() | in.Base.Bit()
	case in.Op == instr.Add, in.Op == instr.Load, in.Zero >= instr.Tests && in.Zero <= instr.IfNotZero:
		read = in.Base.Bit() | in.Index.Bit()
	}
	if result := w.arch.Result.Bit(); w.returned != nil && read&result != 0 && w.returned.Result.Function == nil {
		w.returned.Result = site
	} else if written&result != 0 {
		w.returned = nil
	}
}

// follow returns the register that a move writes, if the one that it reads is in a set.
func follow(set instr.Mask, move *instr.Inst) instr.Mask {
	if set&move.Base.Bit() == 0 {
		return 0
	}
	return move.Reg.Bit()
}

func (u *ImportUse) access(site Site) fromImport {
	if site.Size > u.Widest.Size {
		u.Widest = site
	}
	if site.Size > 0 && (u.Narrowest.Function == nil || site.Size < u.Narrowest.Size) {
		u.Narrowest = site
	}
	return fromImport{u, site}
}

func (w *importWalk) transfer(in *instr.Inst, site Site, callee *ImportUse) {
	if callee != nil {
		count := 0
		// Only an optimizer jumps to a function, and it leaves the arguments where they are.
		for count < len(w.arch.Arguments) && (w.set&w.arch.Arguments[count].Bit() != 0 || in.Op != instr.Call) {
			count++
		}
		if callee.Call.Function == nil || count < callee.Arguments {
			callee.Call = site
			callee.Arguments = count
		}
	}
	if in.Op == instr.Call || callee != nil {
		for _, reg := range w.arch.Arguments {
			if w.values&^w.stored&reg.Bit() != 0 {
				w.holds[reg].use.AsArgument = w.holds[reg].site
			}
		}
	}
	switch {
	case in.Op == instr.Unknown:
		w.endRun(^instr.Mask(0))
	case in.Op == instr.Call && w.arch.Result == w.arch.Arguments[0]:
		// A result is already where the first arguments go.
		w.endRun(w.arch.Arguments[0].Bit() | w.arch.Arguments[1].Bit())
	default:
		w.endRun(0)
	}
	if in.Op == instr.Call {
		w.returned = callee
	}
}

func (w *importWalk) endRun(set instr.Mask) {
	w.returned = nil
	w.addresses = 0
	w.values = 0
	w.set = set
}
