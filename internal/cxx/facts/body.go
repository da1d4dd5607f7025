package facts

import (
	"cmp"
	"slices"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/listing"
	"linkonce/internal/arch/target"
	"linkonce/internal/cxxname"
	"linkonce/internal/dwarf/die"
	"linkonce/internal/object"
)

// Body is one copy of a function, decoded.
type Body struct {
	Copy
	*Outline
	Written *Definition // nil without debug information
	Steps   []Step
	Uses    []Use

	used, inlined, called map[string]bool // by entity
}

// Step is an instruction with structured operands.
type Step struct {
	listing.Step
	instr.Operation
	To *Referent // of its Target
	// Fixed says that it works on a fixed address: its Target, or one that an earlier step put in its Base.
	Fixed bool
}

// Use is a function or variable that the source of a body names: a reference in its code, or an inlined call.
type Use struct {
	Name    string
	By      string // the inlined function that has it, or "" for the body itself
	At      Line
	Inlined bool
	IsCall  bool
	IsClone bool // the code refers to a private piece or variant of it
	Stops   bool // no code follows the call
}

// Body decodes a function. Without an outline, it is the code at its symbol alone and nothing has a line.
func (c Copy) Body(outline *Outline) (*Body, error) {
	b := &Body{Copy: c, Outline: outline, Written: c.Described(), used: map[string]bool{}, inlined: map[string]bool{}}
	b.called = map[string]bool{}
	if outline == nil || len(outline.Ranges) == 0 {
		size := c.File.Extent(c.Symbol)
		if b.Written != nil {
			size = cmp.Or(uint64(b.Written.Size), size)
		}
		b.Outline = &Outline{Compiler: c.Debug().Compiler,
			Ranges: []die.Range{{Low: c.Symbol.Addr, High: c.Symbol.Addr + size}}}
		b.Compiler.Optimized = c.IsOptimized()
	} else if !c.File.Linked() && c.Debug().Compiler.Optimized { // Clang marks only some functions as optimized
		b.Outline = new(*outline)
		b.Compiler.Optimized = true
	}
	for _, instance := range b.Inlined {
		if instance.Name != c.Symbol.Name { // GCC splits a function, and may inline the piece again
			b.add(Use{Name: instance.Name, By: b.nameOf(instance.Within), At: instance.Call, Inlined: true,
				IsCall: true})
		}
		b.inlined[Entity(instance.Name)] = true
	}
	for _, r := range b.Ranges {
		if err := b.addCode(r); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (b *Body) addCode(r die.Range) error {
	listed, err := listing.Of(b.File, r.Low, r.High-r.Low)
	first := len(b.Steps)
	b.Steps = slices.Grow(b.Steps, len(listed))
	var fixed instr.Mask
	for i := range listed {
		step := Step{Step: listed[i], Operation: listed[i].Operation()}
		if step.Target != nil && step.Flags&instr.Page == 0 {
			step.To = referentOf(b.File, step.Target)
		}
		step.Fixed = step.Target != nil || fixed&step.Base.Bit() != 0
		if fixed &^= step.Clobbers; step.Op == instr.Call {
			fixed &^= b.Arch().Scratch
		} else if step.Fixed && (step.Op == instr.Add ||
			step.Op == instr.Load && step.Target != nil && step.Target.Indirect) {
			fixed |= step.Reg.Bit()
		} else if step.Op != instr.Store {
			fixed &^= step.Reg.Bit()
		}
		b.Steps = append(b.Steps, step)
	}
	for len(b.Steps) > first && b.Steps[len(b.Steps)-1].Padding { // it aligns the next function
		b.Steps = b.Steps[:len(b.Steps)-1]
	}
	for i := first; i < len(b.Steps); i++ {
		step := &b.Steps[i]
		if name := step.To.SourceName(); name != "" && name != b.Symbol.Name {
			b.add(Use{
				Name: name, By: b.nameOf(b.InstanceAt(step.Addr)), At: b.LineAt(step.Addr),
				IsCall: step.Op == instr.Call || step.Op == instr.Jump, IsClone: step.To.Local,
				Stops: step.Op == instr.Call && (i+1 == len(b.Steps) || b.Steps[i+1].Op == instr.Trap),
			})
			for _, alias := range step.To.Aliases {
				b.used[Entity(cxxname.Bare(alias))] = true
			}
		}
	}
	return err
}

func (b *Body) add(u Use) {
	b.Uses = append(b.Uses, u)
	b.used[Entity(u.Name)] = true
	if !u.Inlined {
		b.called[Entity(u.Name)] = true
	}
}

// Entity returns one name for the several symbols of a constructor or a destructor, and any other as it is.
func Entity(symbol string) string {
	if cxxname.MayHaveVariants(symbol) {
		if name := cxxname.Parse(symbol); name.Role == cxxname.Constructor || name.Role == cxxname.Destructor {
			return name.Signature().Spelling
		}
	}
	return symbol
}

func (b *Body) nameOf(instance int) string {
	if instance < 0 {
		return ""
	}
	return b.Inlined[instance].Name
}

// Has reports whether the body uses something, under any of its names.
func (b *Body) Has(name string) bool { return b.used[Entity(name)] }

// Inlines reports whether the body has a function's code in it.
func (b *Body) Inlines(name string) bool { return b.inlined[Entity(name)] }

// Calls reports whether the body's code refers to something.
func (b *Body) Calls(name string) bool { return b.called[Entity(name)] }

// Arch returns the body's instruction set.
func (b *Body) Arch() *instr.Arch { return target.Of(b.File).Decoder() }

// IsOrdinary reports whether a use is of a function that is not inline, so that only its own file can inline it.
func (b *Body) IsOrdinary(u Use) bool {
	for symbol := range b.File.Named(u.Name) {
		return u.IsCall && symbol.Binding == object.Global
	}
	return u.IsCall && !u.IsClone && !b.Inlines(u.Name)
}

// IsUnreadable reports whether some of the code cannot be decoded, or calls something that has lost its name.
func (b *Body) IsUnreadable() bool {
	return slices.ContainsFunc(b.Steps, func(s Step) bool {
		return s.Op == instr.Unknown || s.Transfers() && s.To != nil && s.To.Name == "" && b.File.Linked()
	})
}

// NeverReturns reports whether no path leads out of the function, but through a call.
func (b *Body) NeverReturns() bool {
	return len(b.Steps) > 0 && !slices.ContainsFunc(b.Steps, func(s Step) bool {
		leaves := s.Op == instr.Jump && !s.Direct() || s.To != nil && (s.Op == instr.Jump || s.Op == instr.Branch)
		return leaves || s.Op == instr.Return || s.Op == instr.Unknown
	})
}

var functionStarts object.Memo[[]uint64]

// FunctionAt returns the function that starts at an address of the unit, even if its symbol was stripped.
func (u *Unit) FunctionAt(addr uint64) (Copy, bool) {
	section := u.File.SectionAt(addr)
	starts := functionStarts.Get(u.File, u.File.FunctionStarts)
	symbol := &object.Symbol{Addr: addr, Section: int32(section)}
	for named := range u.File.At(addr) {
		symbol = named
		break
	}
	i, isStart := slices.BinarySearch(starts, addr)
	if isStart && symbol.Size == 0 && i+1 < len(starts) { // the next symbol may have been stripped
		symbol = new(*symbol)
		symbol.Size = starts[i+1] - addr
	}
	return Copy{u, symbol}, section >= 0 && u.File.IsCode(symbol) && (isStart || symbol.Name != "")
}

// PassesConstant reports whether the unit's code anywhere gives a number as an argument, as it must to allocate or
// copy that many bytes. An instruction that cannot be decoded may, but without any decoder nothing is shown.
func (u *Unit) PassesConstant(number uint64) bool {
	arch, code := target.Of(u.File).Code, u.File
	if arch == nil {
		return false
	}
	if u.within != nil {
		code = u.within.binary
	}
	for i := range u.File.Symbols {
		if s := &u.File.Symbols[i]; u.File.IsCode(s) && !s.Is(object.Label) &&
			(u.within == nil || only(u.debug.functions, s.Addr) != nil) {
			steps, _ := listing.Of(code, s.Addr, u.File.Extent(s)) // damage shows where the function is compared
			if slices.ContainsFunc(steps, func(s listing.Step) bool {
				return s.Op == instr.Unknown && !s.Operation().Padding ||
					s.Op == instr.Add && s.Base == instr.None && s.Index == instr.None && s.Target == nil &&
						uint64(s.Imm) == number && slices.Contains(arch.Arguments, s.Reg)
			}) {
				return true
			}
		}
	}
	return false
}
