// Package frame finds Swift's async records in a binary, and measures from the machine code how much of its
// context each async function uses, in its entry and in every resume part.
//
// Package track follows the context, plus a constant, through registers, stack slots and context slots to a fixed
// point. An access counts only if its address is the same on every path. Resume parts are found by address, never by
// name: a code address belongs to the function if it is stored after the function's own context in a callee's header,
// or passed to the runtime with that context. Outlined code is run in place.
//
// Data without a name counts as a record only if it points to code that awaits or returns through the context
// register, and its size is within 1 KB of what that code uses.
package frame

import (
	"slices"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/track"
	"linkonce/internal/object"
)

const lostResumePoint = "the part that resumes after an await is not known"

// Access is one use of the context.
type Access = track.Access

// Trace is a usage in full.
type Trace struct {
	track.Usage
	Parts    []uint64 // the resume parts, in order of address
	Accesses []Access // in order of offset
}

// Image is the code of a Swift binary.
type Image struct {
	*track.Image
	word int64 // the size of a pointer
}

// NewImage indexes a linked binary, or the result of object.File.Resolved.
func NewImage(file *object.File) *Image {
	code := track.NewImage(file, isTaskRuntime)
	return &Image{code, int64(code.Target.PointerSize)}
}

// HeaderSize is the least that a context can be: its parent's address, and the address at which the parent resumes.
func (im *Image) HeaderSize() uint32 { return 2 * uint32(im.word) }

// Analyzer is the convention of async functions. It serves one goroutine.
type Analyzer struct {
	*Image
	track *track.Analyzer
	ramps *track.Analyzer // for coroutines, once there is one
	parts []uint64
	calls []constantCall
}

// NewAnalyzer returns an analyzer.
func (im *Image) NewAnalyzer() *Analyzer {
	a := &Analyzer{Image: im}
	options := track.Options{Alignment: allocationUnit, ReturnSlot: track.Own.Plus(im.word)}
	options.Library = runtimeBuffers[im.word]
	a.track = im.Image.NewAnalyzer((*convention)(a), options)
	return a
}

// Measure analyses the function that a record describes.
func (a *Analyzer) Measure(d Declaration) track.Usage {
	tracker, base := a.begin(d)
	return tracker.Run(d.Entry, base)
}

// Trace is Measure with every access and part listed.
func (a *Analyzer) Trace(d Declaration) (t Trace) {
	tracker, base := a.begin(d)
	if t.Usage, t.Accesses = tracker.Trace(d.Entry, base); t.Partial != track.TooLarge {
		t.Parts = slices.Compact(slices.Sorted(slices.Values(a.parts)))
	}
	return t
}

// begin forgets the last function, and returns what follows this one's context from which register.
func (a *Analyzer) begin(d Declaration) (*track.Analyzer, instr.Reg) {
	a.parts = a.parts[:0]
	a.calls = a.calls[:0]
	if !d.Coroutine {
		return a.track, a.Arch.Context
	}
	if a.ramps == nil {
		options := track.Options{Alignment: uint64(a.word), Library: runtimeBuffers[a.word]}
		a.ramps = a.Image.Image.NewAnalyzer(ramp{}, options)
	}
	return a.ramps, a.Arch.Arguments[0]
}

// ramp is the convention of a coroutine up to its yield, by when it has stored all that the rest needs in its frame.
type ramp struct{}

func (ramp) Called(*track.State, string, uint64)           {}
func (ramp) Stored(*track.State, track.Value, track.Value) {}
func (ramp) Leaves(*track.State, uint64) bool              { return false }
func (ramp) TailCalled(*track.State, string)               {}
func (ramp) Ended(*track.State)                            {}

type convention Analyzer

func (c *convention) Called(s *track.State, callee string, pc uint64) {
	switch callee {
	case taskAlloc:
		s.Regs[c.Arch.Result] = s.Allocate()
		c.noteSize(s)
	case "", track.UnnamedImport:
		s.Regs[c.Arch.Result] = s.ResultOf(pc)
	}
}

// Stored looks for our context followed by a code address: that is the header of a callee's context, and so names a
// part of ours. With any other parent the address is someone else's, as after a callee's entry was inlined.
func (c *convention) Stored(s *track.State, addr, v track.Value) {
	if v == track.Own {
		v = s.Read(addr + track.Value(c.word))
	} else if s.Read(addr-track.Value(c.word)) != track.Own {
		return
	}
	if c.track.IsCode(v) {
		s.Pending = c.track.Union(s.Pending, v)
	}
}

// Leaves reports whether a callee's context is complete and in place, and the stack frame is gone.
func (c *convention) Leaves(s *track.State, _ uint64) bool {
	context := s.Regs[c.Arch.Context]
	return s.Pending != track.Unknown && context != track.Own && context.Kind() != track.ForeignKind &&
		s.Regs[c.Arch.Frame].Kind() != track.StackKind && s.Regs[c.Arch.Stack].Offset() >= 0
}

// TailCalled starts the parts that can follow.
func (c *convention) TailCalled(s *track.State, callee string) {
	c.noteCall(s, callee)
	found := c.startParts(s, s.Pending, track.Foreign)
	context := s.Regs[c.Arch.Context]
	resumeArgument, suspends := resumeArguments[callee]
	if context == track.Own && isTaskRuntime(callee) {
		for i, r := range c.Arch.Arguments {
			// A function of a later runtime may take the address anywhere.
			if !suspends || i == resumeArgument {
				found = c.startParts(s, s.Regs[r], track.Own) || found
			}
		}
	}
	if !found && (context.Kind() == track.AllocatedKind || suspends) {
		c.track.Partial(lostResumePoint)
	}
}

// Ended starts the parts that a callee returns to, with its own context.
func (c *convention) Ended(s *track.State) { c.startParts(s, s.Pending, track.Foreign) }

func (c *convention) startParts(s *track.State, parts, context track.Value) (found bool) {
	if !c.track.IsCode(parts) {
		return false
	}
	// Of all that was known, only what the context says about itself outlives an await.
	entry := c.track.Entry(c.Arch.Context, context)
	entry.KeepInner(s)
	if context != track.Own {
		entry.Write(context, c.word, track.Own)
	}
	var one [1]uint64
	for _, part := range c.track.AppendAddresses(one[:0], parts) {
		if c.StartsMissing || c.StartsFunction(part) {
			found = true
			c.parts = append(c.parts, part)
			c.track.Resume(part, entry)
		}
	}
	return found
}
