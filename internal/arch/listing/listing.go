// Package listing decodes the code of a function, and says what each instruction refers to.
package listing

import (
	"bytes"
	"slices"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/target"
	"linkonce/internal/object"
)

// Step is one instruction, with what it refers to in terms that hold from one file to another.
type Step struct {
	instr.Inst
	Addr  uint64
	Bytes []byte
	// Target is set if an operand is an address outside the listed code. Then Bytes depend on where things lie.
	Target *Target

	arch         *instr.Arch
	holdsAddress bool // its immediate is an address, or a part of one
}

// Target is a place that code refers to.
type Target struct {
	Name     string // empty for a literal, and for what was stripped
	Offset   int64  // from Name
	Addr     uint64 // where it is, if Here
	Here     bool
	Local    bool // another file may have something else of its name
	Indirect bool // it is reached through a slot of the loader's
}

// Of decodes some code of an object or a linked image. Whatever cannot be decoded comes last, as one step.
func Of(file *object.File, addr, size uint64) ([]Step, error) {
	return Append(nil, file, addr, size)
}

// Append is Of onto the end of some steps.
func Append(to []Step, file *object.File, addr, size uint64) ([]Step, error) {
	section := file.SectionAt(addr)
	code := file.FromIn(section, addr)
	if code == nil {
		return to, nil
	}
	l := lister{file: file, start: addr, code: code[:min(size, uint64(len(code)))]}
	if file.Kind == object.Relocatable {
		relocs, err := file.Relocs(section)
		if err != nil {
			return nil, err
		}
		l.base = file.Sections[section].Addr
		l.relocs = object.Within(relocs, addr-l.base, size)
	}
	return l.list(to), nil
}

type lister struct {
	file   *object.File
	start  uint64
	code   []byte
	base   uint64                 // what relocs count from
	relocs []object.Reloc         // from the current step on
	pages  [instr.None + 1]uint64 // what adrp left in each register, plus one
	inStub bool
}

func (l *lister) list(steps []Step) []Step {
	arch := target.Of(l.file).Decoder()
	steps = slices.Grow(steps, len(l.code)/4)
	for rest := l.code; len(rest) > 0; {
		steps = append(steps, Step{Addr: l.start + uint64(len(l.code)-len(rest)), Bytes: rest, arch: arch})
		step := &steps[len(steps)-1]
		if arch.Decode(rest, step.Addr, &step.Inst); step.Op != instr.Unknown {
			step.Bytes = rest[:step.Len]
		}
		rest = rest[len(step.Bytes):]
		if step.Op != instr.Unknown { // else it has any number of targets
			step.Target = l.targetOf(step)
		}
		step.holdsAddress = step.holdsAddress || step.Target != nil && step.Size == 0
	}
	return steps
}

// Operation returns what the step computes.
func (s *Step) Operation() instr.Operation {
	if s.Op == instr.Unknown {
		return instr.Operation{Padding: len(bytes.TrimLeft(s.Bytes, "\x00")) == 0}
	}
	op := s.arch.Operation(s.Bytes)
	if s.holdsAddress {
		op.Constant, op.HasConstant = 0, false
	}
	return op
}

// Transfers reports whether the step is a direct branch, jump or call.
func (s *Step) Transfers() bool { return s.Op >= instr.Branch && s.Op <= instr.Call && s.Direct() }

func (l *lister) targetOf(step *Step) *Target {
	offset := step.Addr - l.base
	for len(l.relocs) > 0 && l.relocs[0].Offset < offset {
		l.relocs = l.relocs[1:]
	}
	if len(l.relocs) > 0 && l.relocs[0].Offset-offset < uint64(len(step.Bytes)) {
		for _, r := range object.Within(l.relocs, offset, uint64(len(step.Bytes))) {
			// An immediate comes last, after any displacement.
			step.holdsAddress = r.Kind == object.Address && r.Offset+uint64(r.Size) == offset+uint64(len(step.Bytes))
		}
		return TargetOf(l.file, l.relocs[0])
	}
	page := l.pages[step.Base]
	if step.Op != instr.Store && step.Reg != instr.None {
		l.pages[step.Reg] = 0
	}
	addr := uint64(step.Imm)
	switch {
	case step.Flags&instr.Page != 0:
		if step.Reg != instr.None {
			l.pages[step.Reg] = addr + 1
		}
		return &Target{}
	case page != 0 && step.Index == instr.None && step.Op >= instr.Add && step.Op <= instr.Store:
		return l.named(page - 1 + addr)
	case (step.Flags&instr.FromPC != 0 || step.Transfers()) && addr-l.start >= uint64(len(l.code)):
		return l.named(addr)
	}
	return nil
}

// TargetOf returns what a relocation of an object refers to.
func TargetOf(file *object.File, r object.Reloc) *Target {
	t := &Target{Indirect: r.Indirect}
	t.Addr, t.Here = file.TargetAddr(r)
	t.name(file.Target(r))
	return t
}

func (t *Target) name(symbol *object.Symbol, offset int64) {
	if symbol != nil {
		t.Name, t.Offset = symbol.Name, offset
		t.Local = symbol.Binding == object.Local && !symbol.Is(object.Hidden|object.Demoted)
	}
}

// TargetAt says what is at an address of a file. It sees through the loader's slots, and the stubs that jump by them.
// The result is never nil.
func TargetAt(file *object.File, addr uint64) *Target { return (&lister{file: file}).named(addr) }

func (l *lister) named(addr uint64) *Target {
	const stubSize = 16
	section := l.file.SectionAt(addr)
	if section < 0 {
		return &Target{}
	}
	t := &Target{Addr: addr, Here: true}
	switch holder := &l.file.Sections[section]; {
	case !l.file.Linked():
	case l.inStub && holder.Is(object.Stubs): // the way to the loader, on a first call
		return t
	case l.inStub || holder.Is(object.Slots):
		slot := l.file.PointerAt(addr)
		if slot.Symbol != "" {
			return &Target{Name: slot.Symbol, Indirect: true}
		}
		t = &Target{Addr: slot.Addr, Here: true, Indirect: true}
	case holder.Is(object.Stubs):
		code := l.file.From(addr)
		stub := lister{file: l.file, start: addr, code: code[:min(len(code), stubSize)], inStub: true}
		for _, step := range stub.list(nil) {
			if step.Target != nil && step.Target.Indirect {
				step.Target.Indirect = false
				return step.Target
			}
		}
	}
	if symbol := l.file.Covering(t.Addr); symbol != nil {
		t.name(symbol, int64(t.Addr-symbol.Addr))
	}
	return t
}
