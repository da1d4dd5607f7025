// Package compare has the one comparison of types, the one of bodies and the one of data. Each takes the facts of
// two units and gives a [Verdict].
//
// Types are compared by size, bases, members, offsets, bit-fields, enumerators, alignment of 16 or more, and the way
// of passing. GCC does not record the last, so it is worked out from the special members. Two C structs of one name
// are one type only if they share member names. One that is just the start of the other is how C hides members: that
// is proven only if the shorter side has a variable of it, and likely if that side calls an allocator.
//
// Bodies from one line are compared by what their source did, inlined calls included: the overload that a call
// reaches, calls and variables that only one has, the arm of an #if, and constants. A difference is proven only
// between unoptimized copies from one compiler, with options that are recorded as the same or a cause in the source.
// Assertions, exceptions or a sanitizer on one side only make it possible.
//
// A copy counts as avoiding an extension of the processor if it uses the older substitute, if its flags rule the
// extension out, or if its whole object does without it although it is optimized as much.
//
// Against a library's code, a member does not fit if the code writes part of a number or a pointer, reads the middle
// of a pointer, keeps a pointer in a number, or constructs a member where there is none. Arrays, unions, bit-fields,
// pointers to void and reserved members may hold anything.
package compare

import "linkonce/internal/cxx/excuse"

// Outcome is the answer of a comparison.
type Outcome uint8

// The outcomes. Missing evidence is Unknown, and never Different.
const (
	Same Outcome = iota
	Unknown
	Different
)

// Certainty says how surely a difference does harm. The rules turn it into a note, a warning or an error.
type Certainty uint8

// The certainties.
const (
	Possible Certainty = iota + 1 // nothing is seen to depend on it, or it looks meant
	Likely                        // something else could explain it, at a stretch
	Proven
)

// Verdict is the result of a comparison. The zero value says that the two are the same.
type Verdict struct {
	Outcome   Outcome
	Certainty Certainty // of a difference
	// Excuse is why a difference that was seen does not count, or counts for less.
	Excuse *excuse.Excuse
	// Why is a clause that gives the evidence of a difference. For Unknown it says what is missing, and how to get it.
	Why string
}

// Differs returns the verdict for a difference.
func Differs(certainty Certainty, why string) Verdict {
	return Verdict{Outcome: Different, Certainty: certainty, Why: why}
}

// Excused returns the verdict for a difference that does not count.
func Excused(by *excuse.Excuse) Verdict { return Verdict{Excuse: by} }

// Unsettled returns the verdict for missing evidence.
func Unsettled(why string) Verdict { return Verdict{Outcome: Unknown, Why: why} }

// IsDifferent reports whether the verdict is a finding.
func (v Verdict) IsDifferent() bool { return v.Outcome == Different }

// Lowered returns the verdict with at most some certainty.
func (v Verdict) Lowered(to Certainty, by *excuse.Excuse) Verdict {
	if v.Certainty > to {
		v.Certainty, v.Excuse = to, by
	}
	return v
}

// Weight orders verdicts: the same, excused, unknown, and then the differences by their certainty.
func (v Verdict) Weight() int {
	if v.Outcome == Same && v.Excuse == nil {
		return 0
	}
	return 1 + int(v.Outcome) + int(v.Certainty)
}

// Worst returns the first of the verdicts with the greatest weight.
func Worst(verdicts ...Verdict) (worst Verdict) {
	for _, v := range verdicts {
		if v.Weight() > worst.Weight() {
			worst = v
		}
	}
	return worst
}

// Plain returns the verdict of a comparison without its details.
func (v Verdict) Plain() Verdict { return v }

// Precedes reports whether a verdict weighs more than another.
func (v Verdict) Precedes(other Verdict) bool { return v.Weight() > other.Weight() }
