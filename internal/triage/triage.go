package triage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/object"
	"linkonce/internal/rules"
	"linkonce/internal/run"
	"linkonce/internal/symname"
)

// Result is the triage of a log. Encoded as JSON, it is the command's JSON report.
type Result struct {
	Schema   int               `json:"schema"`
	Log      string            `json:"log"`
	Crashes  []Verdict         `json:"crashes"`
	Problems []string          `json:"problems,omitempty"`
	Coverage *finding.Coverage `json:"coverage,omitempty"` // nil if no path was given

	scan *finding.Report
}

// Verdict is one crash, and what can explain it.
type Verdict struct {
	*Crash
	Summary string  `json:"summary"`
	Builds  []Build `json:"builds,omitempty"`
	// Explanations has the most direct first.
	Explanations []Explanation `json:"explanations"`
	// OtherFindings counts those that cannot explain the crash.
	OtherFindings int `json:"other_findings"`
	// OtherCauses is filled in unless a finding is tied to the stack.
	OtherCauses []string `json:"other_causes,omitempty"`
	NextStep    string   `json:"next_step"`
}

// Explanation is a finding that can cause a crash.
type Explanation struct {
	Relation Relation        `json:"relation"`
	Evidence string          `json:"evidence"`
	Finding  finding.Finding `json:"finding"`

	tie tie
}

// Explained reports whether a finding can explain any of the crashes.
func (r *Result) Explained() bool {
	return slices.ContainsFunc(r.Crashes, func(v Verdict) bool { return len(v.Explanations) > 0 })
}

// Triage scans what the options name, if anything, and relates the findings to the crashes of a log.
func Triage(ctx context.Context, log *Log, options run.Options) (*Result, error) {
	if len(options.Paths)+len(options.ObjectLists) == 0 {
		return newResult(log, nil, nil), nil
	}
	return run.With(ctx, options, func(r *run.Run) *Result {
		return newResult(log, object.Detach(r.Check(rules.All)), binariesOf(r))
	})
}

// binariesOf returns the images that were scanned, and then the libraries that their programs load.
func binariesOf(r *run.Run) (binaries []*binary) {
	seen := map[*object.File]bool{}
	for _, s := range r.Subjects {
		if file := s.Link.Binary; file != nil && file.Linked() {
			seen[file] = true
			binaries = append(binaries, newBinary(r.Pool, file, s.Link.Debug))
		}
	}
	for _, s := range r.Programs {
		for _, image := range s.Program.Own() {
			if !seen[image.File] {
				seen[image.File] = true
				library := newBinary(r.Pool, image.File, image.Debug())
				library.name = image.Name
				library.followed = true
				binaries = append(binaries, library)
			}
		}
	}
	return binaries
}

func newResult(log *Log, scan *finding.Report, binaries []*binary) *Result {
	result := &Result{Schema: 1, Log: log.Name, Problems: slices.Clone(log.Problems), scan: scan}
	if scan != nil {
		result.Coverage = &scan.Coverage
		result.Problems = append(result.Problems, scan.Problems...)
	}
	// A folder gathers the reports of many builds, and one of them is enough.
	someMatch := slices.ContainsFunc(log.Crashes, func(c *Crash) bool {
		return c.File != "" && len(wrongBuilds(c.builds(binaries))) == 0
	})
	for _, crash := range log.Crashes {
		verdict := Verdict{Crash: crash, Builds: crash.builds(binaries), Explanations: []Explanation{}}
		wrong := wrongBuilds(verdict.Builds)
		for _, build := range wrong {
			problem := fmt.Sprintf("%s (%s) is not the build that crashed: its id is %s, and %s has %s",
				build.Binary, build.Arch, build.ID, cmp.Or(crash.File, log.Name), build.LogID)
			if !someMatch && !slices.Contains(result.Problems, problem) {
				result.Problems = append(result.Problems, problem)
			}
		}
		verdict.completeFrames(binaries)
		if scan != nil {
			verdict.explain(scan.Findings, binaries)
		}
		verdict.advise(scan, len(wrong) > 0)
		result.Crashes = append(result.Crashes, verdict)
	}
	return result
}

// completeFrames takes from the binaries what the log leaves out: names, and whether an illegal instruction is a trap.
func (v *Verdict) completeFrames(binaries []*binary) {
	for at, b := range binaries {
		for i := range v.Frames {
			addr, ok := instruction(v.Crash, i, b, v.Builds[at])
			if !ok {
				continue
			}
			if functions := b.functionAt(addr); v.Frames[i].Function == "" && len(functions) > 0 {
				v.Frames[i].Function = symname.Readable(b.symbolAt(functions[0]))
			}
			if i == 0 && v.Kind == IllegalInstruction && b.trapsAt(addr) {
				v.Kind = Trap
			}
		}
	}
}

func (v *Verdict) explain(findings []finding.Finding, binaries []*binary) {
	noneCrashed := len(binaries) > 0 && allDifferent(v.Builds)
	stacks := map[int]*stack{}
	for i := range findings {
		f := &findings[i]
		reach := reachOf(v.Kind, f)
		if reach <= finding.IfLinked || noneCrashed {
			continue
		}
		var ties []tie
		for _, at := range v.holders(f) {
			if stacks[at] == nil && at < 0 {
				stacks[at] = newStack(v.Crash, nil, Build{})
			} else if stacks[at] == nil {
				stacks[at] = newStack(v.Crash, binaries[at], v.Builds[at])
			}
			if how := stacks[at].relate(f); stacks[at].reaches(reach, f, how) {
				ties = append(ties, how)
			}
		}
		if len(ties) > 0 {
			how := slices.MinFunc(ties, compareTies)
			v.Explanations = append(v.Explanations, Explanation{how.relation, how.evidence, *f, how})
		}
	}
	v.OtherFindings = len(findings) - len(v.Explanations)
	slices.SortStableFunc(v.Explanations, func(a, b Explanation) int { return compareTies(a.tie, b.tie) })
}

// holders returns the places in Builds of a finding's binary and of the images of its copies, with -1 for objects.
// It returns none if one of them is not the build that crashed.
func (v *Verdict) holders(f *finding.Finding) (places []int) {
	for at, build := range v.Builds {
		holds := func(c finding.ReportedCopy) bool { return c.Image == build.Binary }
		if build.Arch == f.Arch && (build.Binary == f.Binary || slices.ContainsFunc(f.Copies, holds)) {
			if build.Match == Different {
				return nil
			}
			places = append(places, at)
		}
	}
	if len(places) == 0 {
		return []int{-1}
	}
	return places
}

// reachOf asks a finding's rule.
func reachOf(kind Kind, f *finding.Finding) finding.Reach {
	if kind == Unsaid {
		kind = MemoryFault
	}
	for _, rule := range rules.All {
		if rule.ID == f.Rule && rule.Explains != nil {
			return rule.Explains(kind, f)
		}
	}
	return finding.Never
}

// reaches reports whether a finding with that tie to the stack can explain the crash.
func (s *stack) reaches(reach finding.Reach, f *finding.Finding, t tie) bool {
	// Damage to memory can show far from its cause, if that is what the log shows.
	anywhere := t.relation != OnlyPresent || !s.foreign() && s.crash.Kind != Unsaid
	switch frames := s.crash.Frames; reach {
	case finding.InMessage:
		return s.byLoader(f) != nil || len(s.crash.named) == 0 && anywhere
	case finding.AtInstruction:
		if len(frames) == 0 || frames[0].Function == "" && !slices.Contains(s.own, 0) && !systemImage(frames[0].Image) {
			return anywhere
		}
		// Functions that were inlined have frames of their own, at one address.
		return t.relation == OnStack && (frames[t.frame].pc == frames[0].pc || frames[t.frame].pc == 0)
	case finding.OnStack:
		return t.relation == OnStack
	case finding.InTask:
		return t.relation == OnStack || s.inAsyncCode() && anywhere
	case finding.InProgram:
		return anywhere
	}
	return reach == finding.Always
}

func (v *Verdict) advise(scan *finding.Report, wrongBuild bool) {
	known := advice[v.Kind]
	v.Summary = known.summary
	if v.Address != nil {
		v.Summary += fmt.Sprintf(" (address %#x)", uint64(*v.Address))
	}
	if len(v.Explanations) == 0 || v.Explanations[0].Relation == OnlyPresent {
		v.OtherCauses = v.otherCauses()
	}
	needsBinary := func(f finding.Finding) bool { return reachOf(v.Kind, &f) == finding.IfLinked }
	switch {
	case len(v.Explanations) > 0 && v.Kind == MissingSymbol:
		v.NextStep = "apply the fix"
	case len(v.Explanations) > 0:
		f := v.Explanations[0].Finding
		v.NextStep = fmt.Sprintf("apply the fix; 'linkonce explain %s PATH' shows the copies", f.Fingerprint)
		if f.Async != nil {
			v.NextStep += ", and 'linkonce guard -- COMMAND' confirms an overrun in a run"
		}
	case wrongBuild:
		v.NextStep = "run triage again with the build that crashed; any relink can change which copies are kept"
	case scan == nil && known.linkFault:
		v.NextStep = "name the binary that crashed, or its build folder, after the log"
	case scan != nil && slices.ContainsFunc(scan.Findings, needsBinary):
		v.NextStep = "the objects disagree on a context's size, " +
			"but only the linked binary shows whether that became an overrun; name it too"
	default:
		v.NextStep = cmp.Or(known.next, "run the program in a debugger")
	}
}

// otherCauses puts first those that the stack points to.
func (v *Verdict) otherCauses() []string {
	var likely, others []string
	for _, cause := range advice[v.Kind].causes {
		if cause == outOfMemory && v.Message != "" { // the system has given another reason
			continue
		}
		points := func(f Frame) bool { return strings.Contains(spelling(f.Function), pointers[cause]) }
		if pointers[cause] != "" && slices.ContainsFunc(v.Frames, points) {
			likely = append(likely, cause+" (the stack points to this)")
		} else {
			others = append(others, cause)
		}
	}
	return append(likely, others...)
}
