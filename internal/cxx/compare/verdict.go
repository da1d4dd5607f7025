// Package compare has the one comparison of types, the one of bodies and the one of data. Each takes the facts of
// two units and gives a [Verdict].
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
