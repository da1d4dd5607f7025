package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"linkonce/internal/arch/target"
	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/run"
	"linkonce/internal/swift/asynclink"
	"linkonce/internal/swift/frame"
	"linkonce/internal/swift/sites"
	"linkonce/internal/symname"
)

var asyncContextOverrun = &run.Rule{
	Rule: finding.Rule{
		ID:      "async-context-overrun",
		Level:   finding.Error,
		Summary: "A Swift async function uses more of its context than its callers allocate.",
		What: "An async function has a record that tells callers how large a context to allocate. The linker " +
			"kept one object's body with another's smaller record.",
		Why: "Each call overwrites the task allocator's next header, and the program later aborts with \"freed " +
			"pointer was not the last allocation\".",
		Fix: "Remove what makes the copies differ, keep the library's copy apart, or run `linkonce repair`. The " +
			"finding lists the fixes that suit it. Reordering the link only hides the fault.",
	},
	Requires:   []run.Need{AsyncSurvey},
	Supersedes: []*run.Rule{asyncSizeConflict, asyncRecordTarget, asyncDefaultArgument},
	Check:      findOverruns,
	Alone:      frame.UsesConcurrency,
	Explains:   overrunExplains,
	Plant:      plantOverruns,
}

func overrunExplains(crash finding.CrashKind, _ *finding.Finding) finding.Reach {
	switch {
	case crash == finding.TaskAllocator:
		return finding.Always
	case crash.IsDamage():
		return finding.InTask
	}
	return finding.Never
}

// Overruns is the rule's decision.
func Overruns(s *run.Subject) []*asynclink.Traced {
	suspects := slices.Clone(AsyncSurvey.Of(s).suspects)
	return slices.DeleteFunc(suspects, func(h *asynclink.Traced) bool { return !h.Broken() })
}

// OverrunsOf is the rule's decision on a link whose binary was changed in memory.
func OverrunsOf(r *run.Run, inputs *link.Inputs, prelinks []*link.Link) []*asynclink.Traced {
	l := link.Index(r.Pool, inputs)
	l.Prelinks = prelinks
	return Overruns(&run.Subject{Run: r, Link: l})
}

func findOverruns(p *run.Pass) {
	for _, code := range AsyncSurvey.Of(p.Subject).Code {
		if code.Image.Target.Code == nil { // the sizes in the objects' records are still compared
			p.BlindTo(target.NoDecoder, code.File)
		}
	}
	broken := Overruns(p.Subject)
	names := make([]string, len(broken))
	for i, h := range broken {
		names[i] = h.Name
	}
	readable := symname.ReadableAll(p.Pool, names)
	p.ReportEach(len(broken), func(i int) (finding.Finding, string) {
		if readable[i] == "" {
			return describeOverrun(p, broken[i], broken[i].Unnamed())
		}
		return describeOverrun(p, broken[i], readable[i])
	})
}

// describeOverrun returns a finding with its text, and its identity. It is safe for concurrent use.
func describeOverrun(p *run.Pass, h *asynclink.Traced, name string) (finding.Finding, string) {
	f, places := asyncFinding(p, h.Name, name, h.Definitions, slices.Concat(h.Bodies, h.Records))
	f.Async = asyncOf(h)
	if f.Location == nil {
		places = addSourcePlaces(&f, placesInCode(p, h))
	}
	text := sizeConflict{&f, places, h.Definitions, h.BodySize(), h.ContextSize}.causeAndFix(p.Link.Inputs)
	identity := cmp.Or(h.Name, shapeOf(h))
	allocator := "callers allocate"
	if h.Call != 0 {
		identity += "\x00constant"
		allocator = cmp.Or(symname.Readable(h.Caller.Name), h.Caller.Unnamed()) + " allocates"
		text.Cause = append(text.Cause, fmt.Sprintf("The call at %#x has the size as a constant, "+
			"as Swift compiled such calls before 5.8.", h.Call))
	}
	text.Headline = fmt.Sprintf("%s needs %s of %d bytes, but %s %d",
		name, contextNoun(h.Coroutine), max(h.Furthest.End(), h.BodySize()), allocator, h.ContextSize)
	text.Evidence = []string{origins(h), offendingAccess(h)}
	text.Caveat = "Reordering the link only hides this: any new caller can bring it back."
	if f.Repairable = h.Code.File.Linked() && h.Mending().Refusal == ""; f.Repairable {
		text.Fixes = append(text.Fixes, repairAdvice)
	}
	f.Text = text
	return f, identity
}

const repairAdvice = "mend the binary after each link, and before signing it: `linkonce repair BINARY --in-place`."

func contextNoun(coroutine bool) string {
	if coroutine {
		return "a coroutine frame"
	}
	return "an async context"
}

// placesInCode finds lines in the DWARF of the binary, or of its debug file.
func placesInCode(p *run.Pass, h *asynclink.Traced) []sourcePlace {
	source, err := sites.Binary(h.Code.File, cmp.Or(p.Link.Debug, h.Code.File), h.Code.Image)
	p.Failed(err)
	return locateSites(p, h.Code.File, source.OfAsync(h.Name, h.Entry, h.Record))
}

// shapeOf identifies a function without a name by the slots that it uses, which no relink changes.
func shapeOf(h *asynclink.Traced) string {
	if h.Name != "" {
		return ""
	}
	var shape strings.Builder
	for _, access := range h.Code.Image.NewAnalyzer().Trace(h.Declaration).Accesses {
		fmt.Fprintf(&shape, "%d+%d ", access.Offset, access.Size)
	}
	return shape.String()
}

func asyncOf(h *asynclink.Traced) *finding.Async {
	async := &finding.Async{
		ContextSize: h.ContextSize, FrameUsage: h.Furthest.End(),
		BodyFrom: onlyObject(h.Bodies), RecordFrom: onlyObject(h.Records),
	}
	if smallest, largest := h.Bodies.Sizes(); smallest == largest {
		async.BodyContextSize = smallest
	}
	if h.Name == "" {
		async.Entry = fmt.Sprintf("%#x", h.Entry)
	}
	return async
}

func onlyObject(definitions asynclink.Definitions) string {
	if len(definitions) != 1 {
		return ""
	}
	return definitions[0].File.Name
}

func origins(h *asynclink.Traced) string {
	if !h.Code.File.Linked() {
		return "The body and the record are both in " + h.Code.File.Name + ", so an earlier link split the pair."
	}
	if len(h.Definitions) == 0 {
		return ""
	}
	if h.Call != 0 {
		return "The linker kept the body from " + h.Bodies.Describe() + "."
	}
	return "The linker kept the body from " + h.Bodies.Describe() +
		", and the record from " + h.Records.Describe() + "."
}

func offendingAccess(h *asynclink.Traced) string {
	if !h.Overruns() {
		return "No instruction was seen past the end, so the rest is a buffer that the body hands to other code."
	}
	if h.Coroutine {
		return h.Code.Image.Describe(h.Furthest) + ", which is the caller's memory."
	}
	beyond := h.Code.Image.Beyond(h.ContextSize, h.Furthest.Offset, h.Furthest.End())
	return h.Code.Image.Describe(h.Furthest) + ": " + beyond + "."
}
