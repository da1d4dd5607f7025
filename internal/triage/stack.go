package triage

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/symname"
)

// Relation says how directly a finding touches a crash.
type Relation string

// The relations, from the most direct.
const (
	OnStack     Relation = "on-the-stack"
	CalledFrom  Relation = "called-from-the-stack"
	OnlyPresent Relation = "only-present"
)

// mostCalls is how far "called from" reaches: through a thunk or a wrapper or two, but not from main to everything.
const mostCalls = 3

// stack is the frames of a crash as functions of one binary.
type stack struct {
	crash   *Crash
	binary  *binary // nil where only objects were scanned
	build   Build
	reached map[uint64]step
	own     []int // the frames that are in the binary

	innermost []uint64 // what the first of those can be
	// For each frame, the log's name and then the binary's, which have the parameter types that a debugger leaves out.
	names [][]string
}

// step says how a function is reached from the stack.
type step struct {
	frame  int
	calls  int
	caller uint64
}

// tie is a relation with its evidence.
type tie struct {
	relation Relation
	step
	evidence string
}

func newStack(crash *Crash, b *binary, build Build) *stack {
	s := &stack{crash: crash, binary: b, build: build, reached: map[uint64]step{}}
	var next []uint64
	reach := func(functions []uint64, how step) {
		for _, function := range functions {
			if _, seen := s.reached[function]; !seen {
				s.reached[function] = how
				next = append(next, function)
			}
		}
	}
	for i, frame := range crash.Frames {
		var functions []uint64
		var names []string
		if b != nil {
			functions = s.resolve(i)
		}
		if frame.namesUserCode() {
			names = append(names, spelling(frame.Function))
		}
		if len(functions) > 0 {
			if s.own = append(s.own, i); len(s.own) == 1 {
				s.innermost = functions
			}
			reach(functions, step{frame: i})
		}
		for _, function := range functions {
			names = append(names, symname.Readable(b.symbolAt(function)))
		}
		s.names = append(s.names, names)
	}
	for ; len(next) > 0; next = next[1:] {
		if from := s.reached[next[0]]; from.calls < mostCalls {
			reach(b.uses(next[0]), step{from.frame, from.calls + 1, next[0]})
		}
	}
	return s
}

// instruction returns the address of a frame in the binary, if the log places it there.
func instruction(crash *Crash, i int, b *binary, build Build) (uint64, bool) {
	frame := crash.Frames[i]
	if !frame.placed || frame.Image != build.image || build.Match == Different {
		return 0, false
	}
	addr := b.file.CodeAddress(frame.pc - frame.base)
	// A return address can be that of the next function. Apple's reports add 1 to where an async function resumes.
	if i > 0 && !frame.async && frame.pc != crash.Frames[i-1].pc {
		addr--
	}
	return addr, true
}

// resolve returns what a frame can be in the binary.
func (s *stack) resolve(i int) []uint64 {
	var byAddress, byName []uint64
	frames := s.crash.Frames
	frame := frames[i]
	// A name survives a rebuild, which only an id rules out.
	if addr, ok := instruction(s.crash, i, s.binary, s.build); ok && (s.build.Match == Same || frame.Function == "") {
		byAddress = s.binary.functionAt(addr)
	}
	// Without an id the binary may have been renamed, but every program has a main.
	renamed := s.build.Match == Unknown && !s.build.named && frame.namesUserCode() &&
		outline(frame.Function) != "main" && frame.Function != "_start"
	if frame.Function != "" && (frame.Image == "" || frame.Image == s.build.image || renamed) {
		byName = s.binary.spelled(frame.Function)
	}
	// The address tells overloads apart, and an inlined function from its copy elsewhere.
	inlined := i+1 < len(frames) && frames[i+1].pc == frame.pc
	if len(byAddress) > 0 && (inlined || len(byName) == 0 || slices.Contains(byName, byAddress[0])) {
		return byAddress
	}
	return byName
}

// foreign reports whether the log shows a program of which the binary is no part, as far as names can tell.
func (s *stack) foreign() bool {
	if s.binary == nil || s.build.Match == Same || s.build.named || len(s.own) > 0 {
		return false
	}
	programs := []string{s.crash.Program}
	for _, frame := range s.crash.Frames {
		programs = append(programs, frame.Image)
	}
	return !slices.Contains(programs, s.build.image) &&
		slices.ContainsFunc(programs, func(name string) bool { return name != "" && !systemImage(name) })
}

func (f Frame) namesUserCode() bool { return f.Function != "" && !systemImage(f.Image) }

// inAsyncCode reports whether the stack is that of a Swift task, or says too little to rule that out.
func (s *stack) inAsyncCode() bool {
	return len(s.own) == 0 && !slices.ContainsFunc(s.crash.Frames, Frame.namesUserCode) ||
		slices.ContainsFunc(s.crash.Frames, func(f Frame) bool {
			return f.async || strings.HasPrefix(f.Image, "libswift_Concurrency") ||
				strings.Contains(f.Function, "swift_job_run")
		})
}

// relate finds the most direct tie between a finding and the stack.
func (s *stack) relate(f *finding.Finding) tie {
	ties := s.byLoader(f)
	if s.binary != nil {
		for _, subject := range s.binary.subjects(f) {
			if how, ok := s.reached[subject]; ok {
				ties = append(ties, s.byCalls(subject, how))
			}
		}
	}
	absent := tie{OnlyPresent, step{calls: math.MaxInt}, s.absence()}
	return slices.MinFunc(slices.Concat(ties, s.byMessage(f), s.byName(f), s.byOwner(f), []tie{absent}), compareTies)
}

func compareTies(a, b tie) int { return cmp.Or(a.calls-b.calls, a.frame-b.frame) }

func (s *stack) byCalls(subject uint64, how step) tie {
	if how.calls == 0 {
		return tie{OnStack, how, fmt.Sprintf("it is frame %d", how.frame)}
	}
	var between []string
	for at := s.reached[subject].caller; s.reached[at].calls > 0; at = s.reached[at].caller {
		between = slices.Insert(between, 0, cmp.Or(symname.Readable(s.binary.symbolAt(at)), fmt.Sprintf("%#x", at)))
	}
	evidence := s.describe(how.frame) + " calls or refers to it"
	if len(between) > 0 {
		evidence += ", by way of " + strings.Join(between, ", then ")
	}
	return tie{CalledFrom, how, evidence}
}

var aboutAType = lazy(`exception of type|an instance of|Could not cast|unrecognized selector`)

// byMessage ties a type to an exception or a failed cast, since the code that throws is often off the stack by then.
func (s *stack) byMessage(f *finding.Finding) []tie {
	name := cmp.Or(f.Type, f.Name)
	if aboutAType().MatchString(s.crash.Message) && mentions(s.crash.Message, name) {
		return []tie{{relation: OnStack, evidence: "the message of the crash names " + name}}
	}
	return nil
}

// byName ties a type to the functions that name it. Without a binary, it also ties a function to its frame.
func (s *stack) byName(f *finding.Finding) []tie {
	subject := symname.Readable(f.Symbol)
	table, isTable := strings.CutPrefix(subject, "vtable for ")
	typeName := cmp.Or(f.Type, table)
	isType := isTable || f.Type != ""
	if !isType && s.binary != nil {
		return nil
	}
	subject = outline(subject)
	for i, names := range s.names {
		switch {
		case len(names) == 0:
		case isType && slices.ContainsFunc(names, func(name string) bool { return mentions(name, typeName) }):
			return []tie{{OnStack, step{frame: i}, s.describe(i) + " works on that type"}}
		case !isType && outline(names[0]) == subject:
			return []tie{{OnStack, step{frame: i}, fmt.Sprintf("it is frame %d", i)}}
		}
	}
	return nil
}

// byOwner covers a closure that a type stores and calls later. No instruction ties that call to the closure.
func (s *stack) byOwner(f *finding.Finding) []tie {
	name := symname.Readable(f.Symbol)
	owner := ownerType(name)
	if owner == "" || !strings.Contains(name, "closure #") {
		return nil
	}
	for _, function := range s.innermost {
		if ownerType(symname.Readable(s.binary.symbolAt(function))) == owner && len(s.binary.parts(function)) > 0 {
			return []tie{{CalledFrom, step{frame: s.own[0], calls: mostCalls + 1},
				s.describe(s.own[0]) + " is an async function of " + owner +
					", which makes this closure; a closure is called indirectly, so the call itself is not proven"}}
		}
	}
	return nil
}

func (s *stack) describe(i int) string {
	if function := s.crash.Frames[i].Function; function != "" {
		return fmt.Sprintf("frame %d, %s,", i, spelling(function))
	}
	return fmt.Sprintf("frame %d", i)
}

func (s *stack) absence() string {
	switch {
	case len(s.crash.Frames) == 0:
		return "the log has no stack"
	case len(s.own) == 0:
		return "no frame of the stack could be found in this binary"
	}
	return "no direct call leads to it from the stack"
}
