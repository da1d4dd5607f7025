package run

import (
	"sync/atomic"
	"testing"

	"linkonce/internal/finding"
	"linkonce/internal/testutil"
)

func checked(t *testing.T, rules ...*Rule) *finding.Report {
	t.Helper()
	t.Chdir(testutil.Path("sleep-swift6.0-arm64-macos"))
	report, err := With(t.Context(), Options{Paths: []string{"split", "fixed"}}, func(r *Run) *finding.Report {
		return r.Check(rules)
	})
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// reporting makes a rule that reports some symbols.
func reporting(id string, symbols ...string) *Rule {
	return &Rule{Rule: finding.Rule{ID: id, Level: finding.Error}, Check: func(p *Pass) {
		for _, symbol := range symbols {
			p.Report(finding.Finding{Symbol: symbol}, symbol, finding.Text{Headline: id + " " + symbol})
		}
	}}
}

func TestAnAnalysisIsComputedOnceForEachSubject(t *testing.T) {
	var computed atomic.Int32
	base := &Analysis[int32]{Compute: func(*Subject) int32 { return computed.Add(1) }}
	derived := &Analysis[int32]{Requires: []Need{base}, Compute: base.Of}
	first, second := reporting("first"), reporting("second")
	first.Requires = []Need{derived}
	second.Requires = []Need{base, derived}
	if links := len(checked(t, first, second).Coverage.Links); links != 2 || computed.Load() != 2 {
		t.Errorf("computed %d times for %d links", computed.Load(), links)
	}
}

func TestARuleSupersedesOnlyWhatItReports(t *testing.T) {
	greater, lesser := reporting("greater", "a"), reporting("lesser", "a", "b")
	greater.Supersedes = []*Rule{lesser}
	got := ""
	for _, f := range checked(t, greater, lesser).Findings {
		got += f.Message + " in " + f.Binary + ";"
	}
	if want := "greater a in fixed;greater a in split;lesser b in fixed;lesser b in split;"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestAFindingIsGivenOnceForABinary(t *testing.T) {
	if got := checked(t, reporting("twice", "a", "a")).Findings; len(got) != 2 || got[0].Binary == got[1].Binary {
		t.Errorf("got %+v", got)
	}
}

func TestFindingsDescribedInParallelSupersedeAndAreSuperseded(t *testing.T) {
	first, middle, last := reporting("first", "a"), reporting("middle"), reporting("last", "b", "c")
	middle.Check = func(p *Pass) {
		p.ReportEach(2, func(i int) (finding.Finding, string) {
			symbol := []string{"a", "b"}[i]
			return finding.Finding{Symbol: symbol, Text: finding.Text{Headline: "middle " + symbol}}, symbol
		})
	}
	first.Supersedes, middle.Supersedes = []*Rule{middle}, []*Rule{last}
	got := ""
	for _, f := range checked(t, first, middle, last).Findings {
		if f.Binary == "split" {
			got += f.Message + ";"
		}
	}
	if want := "first a;last c;middle b;"; got != want {
		t.Errorf("got %s", got)
	}
}
