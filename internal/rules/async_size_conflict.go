package rules

import (
	"fmt"

	"linkonce/internal/finding"
	"linkonce/internal/link/order"
	"linkonce/internal/run"
	"linkonce/internal/swift/asynclink"
	"linkonce/internal/swift/frame"
)

var asyncSizeConflict = &run.Rule{
	Rule: finding.Rule{
		ID:      "async-size-conflict",
		Level:   finding.Warning,
		Summary: "Copies of a Swift async function declare different context sizes.",
		What:    "This link is safe, or no binary was given. It is a warning for Mach-O and a note for ELF.",
		Why: "Apple's linker chooses the body and the record separately, so another order or one more caller " +
			"can cause an overrun. ELF linkers keep the pair whole.",
		Fix: "Fix it as for async-context-overrun.",
	},
	Requires:   []run.Need{AsyncSurvey},
	Supersedes: []*run.Rule{asyncRecordTarget, asyncDefaultArgument},
	Check:      findSizeConflicts,
	Explains:   sizeConflictExplains,
}

func findSizeConflicts(p *run.Pass) {
	facts := AsyncSurvey.Of(p.Subject)
	level := finding.Warning
	if p.Link.Format.Traits().FirstWins {
		level = finding.Note
	}
	pairs, readable := claimPairs(p, func(pair *asynclink.Pair) bool {
		return pair.Conflicts() && pair.Merged(facts.traced[pair.Name]) && !privateBodies(p, pair).Differ
	})
	for _, pair := range pairs {
		traced := facts.traced[pair.Name]
		f, places := asyncFinding(p, pair.Name, readable[pair.Name], pair.Definitions, nil)
		f.Level = level
		smallest, largest := pair.Definitions.Sizes()
		text := sizeConflict{&f, places, pair.Definitions, largest, smallest}.causeAndFix(p.Link.Inputs)
		noun := "async contexts"
		if frame.IsCoroutine(pair.Records.Name) {
			noun = "coroutine frames"
		}
		text.Headline = fmt.Sprintf("copies of %s declare %s of %d and %d bytes", f.Name, noun, largest, smallest)
		if len(traced) == 1 && traced[0].Code.File.Linked() {
			f.Async = asyncOf(traced[0])
			text.Evidence = []string{safeState(traced[0])}
		}
		model := facts.models.Get(pair.Link, func() order.Model { return order.For(pair.Link) })
		text.Evidence = append(text.Evidence, model.Outlook(pair.ForOrder(traced)))
		p.Report(f, pair.Name, text)
	}
}

func safeState(h *asynclink.Traced) string {
	if smallest, _ := h.Definitions.Sizes(); len(h.Records) == 0 && h.ContextSize > smallest {
		return fmt.Sprintf("This link is safe: its record declares %d bytes, as after a repair.", h.ContextSize)
	}
	verdict := "This link is safe"
	if h.Broken() { // the rule that would say so is off
		verdict = "This link overruns"
	} else if len(h.Bodies) == 0 {
		verdict = "No overrun was seen in this link"
	}
	return verdict + ": the body is from " + h.Bodies.Describe() + ", and the record from " + h.Records.Describe() + "."
}

func sizeConflictExplains(crash finding.CrashKind, f *finding.Finding) finding.Reach {
	if crash == finding.TaskAllocator && f.Binary == "" {
		return finding.IfLinked
	}
	return finding.Never
}
