package compare

import (
	"maps"
	"slices"

	"linkonce/internal/arch/instr"
	"linkonce/internal/cxx/ctext"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
)

// constant finds a number or a string in which bodies differ that are otherwise the same.
func (c *bodyComparison) constant() (best BodyVerdict) {
	a := c.sides[0]
	found := align(a.Body, c.sides[1].Body)
	if !c.sameLevel || found.IsDifferent() {
		return best
	}
	for _, each := range found.constants {
		at := a.LineAt(a.Steps[each.step].Addr)
		cause, by := c.causeOfNumber(at)
		if by != nil {
			return BodyVerdict{Verdict: Excused(by)}
		}
		if !best.IsDifferent() || best.Switch.Name == "" && cause.Name != "" {
			best = BodyVerdict{Verdict: c.surely(cause.Name != ""), Does: each.does(), At: at, Switch: cause,
				Layout: each.isOffset}
			c.soften(&best, noCheck)
		}
	}
	if best.Switch.Name == "" && !c.sameOptions && !c.unrecorded { // an option can choose another number, too
		return BodyVerdict{}
	}
	return best
}

// operations compares what the bodies compute. That is evidence only where one compiler has no freedom: unoptimized,
// or in a function that depends on nothing else.
func (c *bodyComparison) operations() BodyVerdict {
	a, b := c.sides[0].Body, c.sides[1].Body
	found := align(a, b)
	alone := len(a.Uses)+len(b.Uses) == 0
	switch {
	case found.aligned && len(found.constants) == 0:
		return BodyVerdict{}
	case hasUndecoded(a) || hasUndecoded(b):
		return BodyVerdict{Verdict: Unsettled(unreadableCode)}
	case len(surplus(a, b, false)) == 0:
		return BodyVerdict{Verdict: Excused(excuse.OtherRegisters)}
	case !c.sameOptions && !c.unrecorded || !c.unoptimized && !alone:
		return BodyVerdict{Verdict: Unsettled(builtDifferently)}
	case found.aligned || !sameUses(a, b): // which the other searches have judged
		return BodyVerdict{}
	case reachesOtherwise(a, b):
		return BodyVerdict{Verdict: Unsettled(builtDifferently)}
	case hasDistances(a) || hasDistances(b):
		return BodyVerdict{Verdict: Excused(excuse.Distances)}
	}
	return c.firstOtherLine()
}

func (c *bodyComparison) firstOtherLine() BodyVerdict {
	a, b := c.sides[0], c.sides[1]
	d := BodyVerdict{Verdict: c.surely(false)}
	lines := surplus(a.Body, b.Body, true)
	for _, number := range slices.Sorted(maps.Keys(lines)) {
		line := lines[number]
		cause, by := c.causeOfNumber(line.Line)
		if by != nil {
			return BodyVerdict{Verdict: Excused(by)}
		}
		if cause.Name == "" && (c.sameOptions || c.unoptimized) {
			text := c.Texts.Text(a.File, line.Source)
			name := c.Texts.ScopeOf(text).Undefined(text.Statement(number))
			cause = ctext.Switch{Name: name, Through: name}
		}
		if number != 0 && (d.At.Number == 0 || d.Switch.Name == "" && cause.Name != "") {
			d.At, d.Switch = line.Line, cause
			for side, step := range line.only {
				if d.Does[side] = "has less code"; step != nil {
					d.Does[side] = "has `" + a.Arch().Text(step.Bytes, 0) + "`"
				}
			}
		}
	}
	cleans := slices.ContainsFunc(slices.Concat(a.Uses, b.Uses), func(u facts.Use) bool { return isCleanup(u.Name) })
	switch c.soften(&d, noCheck); {
	case d.At.Number == 0:
		return BodyVerdict{Verdict: Excused(excuse.OtherRegisters)}
	// What a compiler tracks for cleaning up depends on which callees it knows cannot throw.
	case d.Switch.Name == "" && cleans:
		return BodyVerdict{Verdict: Excused(excuse.CompilersCall)}
	case !c.sameOptions && (d.Switch.Name == "" || c.showsOtherOptions()):
		return BodyVerdict{Verdict: Unsettled(unrecordedOptions)}
	}
	return d
}

// showsOtherOptions reports whether the code itself suggests other options: it starts differently, uses other
// extensions, or has branches, which each level of optimization treats in its own way.
func (c *bodyComparison) showsOtherOptions() bool {
	a, b := c.sides[0], c.sides[1]
	if a.Extensions().Uses != b.Extensions().Uses {
		return true
	}
	if c.unoptimized {
		return len(a.Steps) == 0 || len(b.Steps) == 0 || a.Steps[0].Op != b.Steps[0].Op
	}
	return slices.ContainsFunc(slices.Concat(a.Steps, b.Steps), func(s facts.Step) bool { return s.Op == instr.Branch })
}

func hasUndecoded(b *facts.Body) bool {
	return slices.ContainsFunc(b.Steps, func(s facts.Step) bool { return s.Op == instr.Unknown && !s.Padding })
}

// sameUses reports whether two bodies refer to the same things, in the same order.
func sameUses(a, b *facts.Body) bool {
	referring := func(each *facts.Body) (found []*facts.Referent) {
		for i := range each.Steps {
			if to := each.Steps[i].To; to != nil {
				found = append(found, to)
			}
		}
		return found
	}
	return slices.EqualFunc(referring(a), referring(b), func(x, y *facts.Referent) bool {
		return !referents(x, y).IsDifferent() && (x.SourceName() == "") == (y.SourceName() == "") &&
			(x.Exact && y.Exact || x.SourceName() == "" || b.Has(x.SourceName()) || x.SourceName() == y.SourceName())
	})
}

// reachesOtherwise reports whether two bodies reach their data by different means, as where only one is
// position-independent. At a fixed address, an executable refers to things by plain numbers.
func reachesOtherwise(a, b *facts.Body) bool {
	count := func(each *facts.Body) (kinds [2]int) {
		for _, s := range each.Steps {
			if s.To != nil && s.Op != instr.Call && s.Op != instr.Jump && s.To.Indirect {
				kinds[0]++
			} else if s.To != nil && !s.Transfers() && each.File.Linked() {
				kinds[1]++
			}
		}
		return kinds
	}
	return count(a) != count(b)
}

// lineCode has for each side the first instruction of a line that the other side lacks there.
type lineCode struct {
	facts.Line
	only [2]*facts.Step
}

// computation is what an instruction computes, on one line.
type computation struct {
	line             int
	code             uint32
	constant, offset int64
}

// surplus returns the lines for which two bodies compute different things. Without byLine all is one line.
func surplus(a, b *facts.Body, byLine bool) map[int]*lineCode {
	counts := map[computation]int{}
	lines := map[int]*lineCode{}
	each := func(visit func(side int, what computation, at facts.Line, step *facts.Step)) {
		for side, body := range []*facts.Body{a, b} {
			for i := range body.Steps {
				if what, computes := computationOf(body, &body.Steps[i]); computes {
					var at facts.Line
					if byLine {
						at = body.LineAt(body.Steps[i].Addr)
					}
					what.line = at.Number
					visit(side, what, at, &body.Steps[i])
				}
			}
		}
	}
	each(func(side int, what computation, _ facts.Line, _ *facts.Step) { counts[what] += 1 - 2*side })
	each(func(side int, what computation, at facts.Line, step *facts.Step) {
		if counts[what]*(1-2*side) <= 0 {
			return
		}
		if lines[at.Number] == nil {
			lines[at.Number] = &lineCode{Line: at}
		}
		if line := lines[at.Number]; line.only[side] == nil {
			line.only[side] = step
		}
	})
	return lines
}

// computationOf leaves out what only moves a value about or reaches an address. Even unoptimized, one compiler
// chooses other registers and places in the frame from one file to the next.
func computationOf(b *facts.Body, s *facts.Step) (what computation, computes bool) {
	inFrame, accesses := isInFrame(b, s), s.Op == instr.Load || s.Op == instr.Store
	switch {
	case s.Padding || s.Op == instr.Jump && s.To == nil || inFrame && s.Op == instr.Add:
		return what, false
	case s.Moves && (inFrame || !accesses || s.Fixed || s.Imm == 0), s.Fixed && reaches(s):
		return what, false
	case s.Op == instr.Call || s.Op == instr.Jump: // through a stub or through a slot
		return what, true
	}
	what = computation{code: s.Code, constant: s.Constant}
	if (accesses || s.Op == instr.Add) && !inFrame && !s.Fixed && s.Flags&instr.FromPC == 0 {
		what.offset = s.Imm
	}
	return what, true
}
