package run

import (
	"slices"

	"linkonce/internal/finding"
	"linkonce/internal/object"
)

// Rule is one check.
type Rule struct {
	finding.Rule
	Requires   []Need
	Supersedes []*Rule // they keep quiet about the symbols that this one reports

	// A rule has either or both.
	Check        func(*Pass) // for a link
	CheckProgram func(*Pass) // for the images of a program
	// Alone is optional. It picks the libraries that were only followed, in which Check has work without the objects.
	Alone func(binary *object.File) bool

	Explains func(finding.CrashKind, *finding.Finding) finding.Reach // optional, for triage
	Plant    func(*Pass, *finding.SelfTestResult)                    // optional, for selftest
}

// Need is an Analysis of any type.
type Need interface {
	needs() []Need
	prepare(*Subject)
}

// Analysis is work that rules share. It is done once for each subject, beside the others that do not need it.
type Analysis[T any] struct {
	Name     string
	For      Subjects
	Requires []Need
	Compute  func(*Subject) T
}

// Subjects says what an analysis is made of.
type Subjects uint8

// The choices.
const (
	Links Subjects = iota
	Programs
	LinksAndPrograms
)

// Of returns the result for a subject.
func (a *Analysis[T]) Of(s *Subject) T {
	return s.results.Get(a, func() any {
		defer s.Pool.Pass(a.Name)()
		return a.Compute(s)
	}).(T)
}

func (a *Analysis[T]) needs() []Need { return a.Requires }

func (a *Analysis[T]) prepare(s *Subject) {
	if a.For == LinksAndPrograms || (a.For == Programs) == (s.Program != nil) {
		a.Of(s)
	}
}

// stages orders what rules require, so that each analysis needs only those of earlier stages.
func stages(rules []*Rule) (ordered [][]Need) {
	var place func(Need) int
	place = func(need Need) (stage int) {
		for _, earlier := range need.needs() {
			stage = max(stage, place(earlier)+1)
		}
		if stage == len(ordered) {
			ordered = append(ordered, nil)
		}
		if !slices.Contains(ordered[stage], need) {
			ordered[stage] = append(ordered[stage], need)
		}
		return stage
	}
	for _, rule := range rules {
		for _, need := range rule.Requires {
			place(need)
		}
	}
	return ordered
}
