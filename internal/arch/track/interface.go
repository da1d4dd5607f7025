package track

import "linkonce/internal/arch/instr"

// Interface is what the code of a function shows of how it is to be called. Each fact rests on an instruction that
// has the argument's value on every path to it. What the code does not show is left at zero.
type Interface struct {
	Parameters [MaxArguments]Parameter // by register
	// Variadic says that it saves the registers of further arguments, after the first Named.
	Variadic bool
	Named    int
	NoResult bool // it returns without ever having set the register of an integer result
	// Constant says that it does nothing but return Result.
	Constant bool
	Result   int64
	// Complete says that it returns, and that no store or call can have had an argument's pointer unnoticed.
	Complete bool
}

// Parameter is what a function does with one register of its arguments.
type Parameter struct {
	UsedAt uint64 // an instruction that depends on it, if Used
	Used   bool
	// Decides says that an access or a comparison depends on it, or that unoptimized code keeps it.
	// A value that is only stored or added to could also be
	// a variable that was never set, and that the compiler left in a register that it took to be free.
	Decides bool
	// Wide says that all of it counts, as an address or in a comparison. Narrow says that the low half is compared,
	// or is all that unoptimized code keeps.
	Wide, Narrow bool
	Fields       []Field // in order of instruction
}

// FieldUse is a way in which code uses the memory that an argument points to.
type FieldUse uint8

// The uses.
const (
	Reads        FieldUse = iota
	Writes                // it replaces the bytes
	Changes               // it computes with them in place
	Follows               // it reads a pointer, and then the memory that that points to
	PointsInside          // it stores a pointer into the same object
	Hands                 // it passes the address to a function
)

// Field is one use of that memory.
type Field struct {
	PC     uint64
	Offset int64
	// Size is that of an access. Where the address is a callee's first argument, it is the second if that is a number.
	Size   uint32
	Use    FieldUse
	Callee string // the import that has the address as its first argument
	// Starts and Ends say that no access of the same kind next to it goes on before it, or after it. A compiler cuts a
	// copy or a fill into pieces as it likes, so only the two ends of that are those of members.
	Starts, Ends bool
}

// observer gathers an Interface from one more run over a function whose states are settled.
type observer struct {
	*Charter
	Interface
	loads map[Value]loaded  // by the base that stands for the word that was read
	runs  [MaxArguments]int // the first of each parameter's Fields since the latest transfer

	spilled      map[spill]uint64
	vectorsSaved int // bytes
	returns      int
	sets, varies bool // it may set a result, and do more than return a constant
	loses        bool
}

type loaded struct {
	argument int
	Field
}

// spill is the store of an argument in the function's frame.
type spill struct {
	argument int
	addr     Value
	size     uint8
}

// unsetResult stands for what the register of the result holds at the entry.
var unsetResult = newValue(ForeignKind, uint64(instr.None))

// Interface reads the function at an address, or returns nil if that is beyond the bounds.
func (c *Charter) Interface(entry uint64) *Interface {
	c.namesLoads = true
	defer func() { c.namesLoads, c.observer = false, nil }()
	defer c.release()
	if !c.settle(entry, nil) {
		return nil
	}
	o := &observer{Charter: c, loads: map[Value]loaded{}, spilled: map[spill]uint64{}}
	c.observer = o
	// The first run finds every load, so that the second knows each pointer wherever it is used.
	for range 2 {
		*o = observer{Charter: c, loads: o.loads, spilled: o.spilled}
		for _, b := range c.blocks {
			c.run(b)
			o.endRun()
		}
	}
	o.readSpills()
	o.Complete = o.returns > 0 && !o.loses
	o.NoResult, o.Constant = o.returns > 0 && !o.sets, o.returns > 0 && !o.varies
	return new(o.Interface)
}

// see gets each instruction ahead of its effect.
func (o *observer) see(s *State, in *instr.Inst, pc uint64) {
	narrow := in.Flags&instr.Narrow != 0
	switch {
	case in.Op == instr.Load || in.Op == instr.Store:
		o.access(s, in, pc)
	case in.Zero >= instr.Tests && in.Zero <= instr.AlsoTests && in.Base != instr.None: // a comparison
		for _, r := range []instr.Reg{in.Base, in.Index} {
			if p := o.used(s.Regs[r], pc, true); p != nil {
				p.Narrow, p.Wide = p.Narrow || narrow, p.Wide || !narrow
			}
		}
	case in.Op == instr.Multiply, in.Op == instr.Subtract,
		in.Op == instr.Add && (in.Index != instr.None || in.Imm != 0):
		o.used(s.Regs[in.Base], pc, false)
		o.used(s.Regs[in.Index], pc, false)
	case in.Op == instr.Return:
		result := s.Regs[o.arch.Result]
		o.sets = o.sets || result != unsetResult
		o.varies = o.varies || result.Region() != zero || o.returns > 0 && result.Offset() != o.Result
		o.Result = result.Offset()
		o.returns++
	case in.Op == instr.Unknown, in.Op == instr.Repeat, in.Op == instr.Jump && !in.Direct():
		o.sets, o.varies, o.loses = true, true, true
	case in.Op == instr.Call && in.Direct() && o.calleeAt(uint64(in.Imm)).outlined:
		o.varies, o.loses = true, true
	}
	if to := uint64(in.Imm); in.Op == instr.Branch && !o.function.contains(to) && !o.neverReturns(to) {
		o.sets, o.varies, o.loses = true, true, o.loses || o.Leaves(s, to) // it may be a tail call
	}
	if in.Op >= instr.Branch {
		o.endRun()
	}
}

// used notes that an instruction depends on a value, and returns the parameter if that is an argument as it came.
func (o *observer) used(v Value, pc uint64, decides bool) *Parameter {
	i, isArgument := v.Argument()
	if !isArgument {
		return nil
	}
	p := &o.Parameters[i]
	if !p.Used || decides && !p.Decides {
		p.Used, p.Decides, p.UsedAt = true, decides, pc
	}
	if v.Offset() != 0 {
		return nil
	}
	return p
}

func (o *observer) access(s *State, in *instr.Inst, pc uint64) {
	const largestOffset = 1 << 12 // further on, the sum may be a table's address and an index
	addr := o.sum(s, in)
	if in.Flags&instr.PostIndex != 0 {
		addr = s.Regs[in.Base]
	}
	o.used(s.Regs[in.Base], pc, true)
	o.used(s.Regs[in.Index], pc, true)
	isPointer := in.Index == instr.None && uint64(addr.Offset()) < largestOffset
	if from, known := o.loads[addr.Region()]; known && isPointer {
		o.add(from.argument, from.Field)
	}
	field := Field{PC: pc, Offset: addr.Offset(), Size: uint32(in.Size)}
	if in.Op == instr.Store {
		o.store(s, in, addr, pc)
		if field.Use = Changes; in.Zero == instr.KeepsFlags || o.arch.Operation(o.image.codeAt(pc)).Moves {
			field.Use = Writes
		}
	}
	i, isArgument := addr.Argument()
	if !isArgument {
		return
	}
	o.Parameters[i].Wide = o.Parameters[i].Wide || isPointer
	o.add(i, field)
	field.Size = registerSize
	switch {
	case s.pointerWidth(in) != registerSize:
	case in.Op == instr.Load:
		field.Use = Follows
		o.loads[o.resultAt(pc)] = loaded{i, field}
	case s.Regs[in.Reg].Region() == addr.Region():
		field.Use = PointsInside
		o.add(i, field)
	}
}

func (o *observer) store(s *State, in *instr.Inst, addr Value, pc uint64) {
	onStack := addr.Kind() == StackKind || in.Base == o.arch.Stack
	o.loses = o.loses || addr == Unknown && !onStack
	o.varies = o.varies || !onStack
	if onStack && in.Reg == instr.None && in.Size >= 2*registerSize {
		o.vectorsSaved += int(in.Size)
	}
	size := in.Size
	if in.Flags&instr.Pair != 0 {
		size /= 2
	}
	for half, r := range []instr.Reg{in.Reg, in.Reg2} {
		// A push may be there only to align the stack.
		if i, isArgument := s.Regs[r].Argument(); isArgument && onStack && in.Flags&instr.PreIndex == 0 {
			o.spilled[spill{i, addr.Plus(int64(half) * int64(size)), size}] = pc
		} else if !onStack {
			o.used(s.Regs[r], pc, false)
		}
	}
}

// called gets each call and tail call.
func (o *observer) called(call *Call, ending StepKind) {
	o.sets, o.varies = o.sets || ending == 0, true
	o.loses = o.loses || call.Arguments[0] == Unknown && ending == 0
	for register, v := range call.Arguments {
		if i, isArgument := v.Argument(); isArgument && ending == 0 {
			field := Field{PC: call.PC, Offset: v.Offset(), Use: Hands}
			if size, known := call.Arguments[1].Size(); register == 0 {
				if field.Callee = call.Name(); known {
					field.Size = size
				}
			}
			o.add(i, field)
		}
	}
}

func (o *observer) add(argument int, field Field) {
	if field.Offset >= 0 {
		o.Parameters[argument].Fields = append(o.Parameters[argument].Fields, field)
	}
}

// endRun finds the ends of the accesses since the latest transfer of control.
func (o *observer) endRun() {
	for i := range o.Parameters {
		run := o.Parameters[i].Fields[o.runs[i]:]
		o.runs[i] += len(run)
		if len(run) == 0 {
			continue
		}
		type byteUse struct {
			offset int64
			use    FieldUse
		}
		touched := map[byteUse]bool{}
		for _, f := range run {
			for at := f.Offset; f.Use <= Writes && at < f.Offset+int64(f.Size); at++ {
				touched[byteUse{at, f.Use}] = true
			}
		}
		for j, f := range run {
			run[j].Starts = !touched[byteUse{f.Offset - 1, f.Use}]
			run[j].Ends = !touched[byteUse{f.Offset + int64(f.Size), f.Use}]
		}
	}
}

// readSpills tells a variadic function, which saves the registers of its further arguments side by side and all those
// for floating point, from an unoptimized one, which stores just its own parameters.
func (o *observer) readSpills() {
	const vectorArguments = 8 * 16
	last := len(o.arch.Arguments) - 1
	for at, pc := range o.spilled {
		switch p := &o.Parameters[at.argument]; {
		case o.vectorsSaved >= vectorArguments && at.argument == last:
			first := last
			for o.spilled[spill{first - 1, at.addr.Plus(int64(first-1-last) * registerSize), registerSize}] != 0 {
				first--
			}
			if first < last && (!o.Variadic || first < o.Named) {
				o.Variadic, o.Named = true, first
			}
		case o.vectorsSaved < vectorArguments && o.spills:
			if !p.Decides || pc < p.UsedAt {
				p.Used, p.Decides, p.UsedAt = true, true, pc
			}
			p.Narrow = p.Narrow || at.size < registerSize
		}
	}
}
