package versions

import (
	"cmp"
	"slices"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/target"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/swift/mangling"
)

const fieldOffsetSize = 4

// maxSteps is far above what any real helper takes. One that takes more is not understood.
const maxSteps = 1 << 20

// flow follows a helper's arguments through its code, and through the helpers that it calls in turn.
type flow struct {
	footprint
	arch   *instr.Arch
	word   int64 // the size of a pointer
	values int   // how many of the first arguments point to values. The others are metadata.
	lost   bool
	steps  int
	active []uint64 // the functions that are being followed
	bodies map[uint64]*facts.Body
	err    error
}

// footprintOf reads what a helper or a value witness takes its type to be.
func footprintOf(function facts.Copy, kind mangling.Helper) (footprint, error) {
	t := target.Of(function.File)
	f := &flow{arch: t.Decoder(), word: int64(t.PointerSize), values: 1, bodies: map[uint64]*facts.Body{}}
	if kind == mangling.Copies || kind == mangling.Moves {
		f.values = 2
	}
	entry := &state{stack: map[int64]value{}}
	entry.set(f.arch.Stack, value{{kind: onStack}})
	for i, register := range f.arch.Arguments {
		if entry.set(register, value{{kind: pointer, argument: i}}); kind == mangling.ByValue {
			entry.set(register, value{{kind: content, offset: int64(i) * f.word}})
		}
	}
	if kind == mangling.ByValue {
		f.values = 0
	}
	f.run(function, entry)
	slices.Sort(f.references)
	f.references = slices.Compact(f.references)
	understood := !f.lost && !f.asks && f.lastField == 0
	f.complete = understood && kind != mangling.Moves
	if understood && f.values == 2 {
		f.most = (f.least + f.word - 1) &^ (f.word - 1) // the padding at the end of a C struct need not be copied
	}
	return f.footprint, f.err
}

// run returns the state in which a function returns, or nil if it does not.
func (f *flow) run(function facts.Copy, entry *state) (exit *state) {
	addr := function.Symbol.Addr
	if f.bodies[addr] == nil {
		var err error
		f.bodies[addr], err = function.Body(nil)
		f.err = cmp.Or(f.err, err)
	}
	body := f.bodies[addr]
	if body == nil || len(body.Steps) == 0 || slices.Contains(f.active, addr) {
		f.lost = true
		return nil
	}
	f.active = append(f.active, addr)
	defer func() { f.active = f.active[:len(f.active)-1] }()
	w := newWalk(body)
	for w.reach(0, entry); len(w.pending) > 0; {
		i := slices.Min(w.pending)
		w.pending = slices.DeleteFunc(w.pending, func(each int) bool { return each == i })
		f.block(w, i, w.before[i].clone())
	}
	return w.exit
}

// walk is the progress through one function.
type walk struct {
	steps   []facts.Step
	joins   map[int]bool // the steps that a branch leads to
	cases   []int        // those that only a table of jumps can lead to
	before  map[int]*state
	pending []int
	exit    *state
}

func newWalk(body *facts.Body) *walk {
	w := &walk{steps: body.Steps, joins: map[int]bool{}, before: map[int]*state{}}
	for i := range w.steps {
		if step := &w.steps[i]; step.Transfers() && step.Target == nil {
			w.joins[w.indexOf(step.Imm)] = true
		}
	}
	ended := false
	for i := range w.steps {
		if step := &w.steps[i]; !step.Padding || w.joins[i] {
			if ended && !w.joins[i] && step.Op != instr.Trap {
				w.cases = append(w.cases, i)
			}
			ended = step.Op == instr.Jump || step.Op == instr.Return || step.Op == instr.Trap
		}
	}
	return w
}

func (w *walk) indexOf(addr int64) int {
	i, _ := slices.BinarySearchFunc(w.steps, uint64(addr), func(s facts.Step, addr uint64) int {
		return cmp.Compare(s.Addr, addr)
	})
	return i
}

func (w *walk) reach(i int, s *state) {
	if w.before[i] == nil {
		w.before[i] = s.clone()
	} else if !w.before[i].join(s) {
		return
	}
	w.pending = append(w.pending, i)
}

func (w *walk) leave(s *state) {
	switch {
	case s == nil:
	case w.exit == nil:
		w.exit = s
	default:
		w.exit.join(s)
	}
}

func (f *flow) block(w *walk, first int, s *state) {
	for i := first; i < len(w.steps) && s != nil; i++ {
		step := &w.steps[i]
		if f.steps++; f.steps > maxSteps || step.Op == instr.Unknown {
			f.lost = true
			return
		}
		if i > first && w.joins[i] {
			w.reach(i, s)
			return
		}
		switch isJump := step.Op == instr.Jump || step.Op == instr.Branch; {
		case isJump && step.Transfers() && step.Target == nil:
			w.reach(w.indexOf(step.Imm), s)
		case isJump && step.To == nil && len(w.cases) > 0 && f.destination(step, s) == nil:
			// The table is not read. A case that is also a branch's target would be missed with these registers.
			s.forget(^(f.arch.Stack.Bit() | f.arch.Frame.Bit()))
			f.lost = f.lost || slices.ContainsFunc(w.steps, isTailCall)
			for _, each := range w.cases {
				w.reach(each, s)
			}
		case isJump:
			w.leave(f.call(step, s.clone(), 0))
		case step.Op == instr.Return:
			w.leave(s)
		case step.Op == instr.Call:
			s = f.call(step, s, f.arch.ReturnAddressSize)
		default:
			f.compute(step, s)
		}
		if step.Op == instr.Jump || step.Op == instr.Return || step.Op == instr.Trap {
			return
		}
	}
}

func isTailCall(s facts.Step) bool { return s.Op == instr.Jump && s.To != nil }
