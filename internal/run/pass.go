package run

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"

	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/memory"
	"linkonce/internal/object"
	"linkonce/internal/plain"
	"linkonce/internal/work"
)

// Subject is what a rule looks at, a link or a program, with the results of its analyses.
type Subject struct {
	*Run
	Link    *link.Link
	Program *link.Program

	results  work.Memo[Need, any]
	findings []*finding.Finding
	claimed  map[*Rule]map[string]bool // the symbols that each rule has accounted for
	followed *link.Image               // set for the link of a library that was only followed

	filesOnce   sync.Once
	filesByName map[string]ownedFile // made when it is needed

	mutex    sync.Mutex // for what analyses record too
	coverage finding.Coverage
	failures []error
	gaps     []finding.Gap
}

func (s *Subject) prepare(needs [][]Need) {
	for _, stage := range needs {
		s.Pool.Each(len(stage), func(_, i int) { stage[i].prepare(s) })
	}
}

func (s *Subject) check(rules []*Rule) {
	s.claimed = map[*Rule]map[string]bool{}
	for _, rule := range rules {
		if s.Pool.Context.Err() != nil {
			return
		}
		check := rule.Check
		if s.Program != nil {
			check = rule.CheckProgram
		}
		if check != nil {
			end := s.Pool.Pass(rule.ID)
			check(&Pass{s, rule})
			end()
		}
	}
}

// binary names the link's output, if it has one, or the program's executable.
func (s *Subject) binary() (name, arch string) {
	switch {
	case s.Program != nil:
		return s.Program.Executable.File.Name, string(s.Program.Arch)
	case s.Link.Binary != nil:
		name = s.Link.Binary.Name
	}
	return name, string(s.Link.Arch)
}

// Cover changes the coverage.
func (s *Subject) Cover(change func(*finding.Coverage)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change(&s.coverage)
}

// Failed records the errors from reading files on demand: damage, a form that is not read, or a missing .dwo or .pcm.
func (s *Subject) Failed(errs ...error) {
	for _, err := range errs {
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			s.Failed(joined.Unwrap()...)
		} else if err != nil {
			s.Cover(func(*finding.Coverage) { s.failures = append(s.failures, err) })
		}
	}
}

// Locate turns a path from a file's debug information into a location, or nil if there is no path.
func (r *Run) Locate(from *object.File, path string, line int) *finding.Location {
	if path == "" {
		return nil
	}
	return &finding.Location{File: r.Sources.Relative(filepath.Dir(from.Path), path), Line: line}
}

// Pass is one rule's view of a subject. Its own methods are for the rule's goroutine.
type Pass struct {
	*Subject
	rule *Rule
}

// Report adds a finding, at the rule's level if it has none, unless it is superseded. identity names its cause
// and becomes the fingerprint, so it holds nothing that a relink or a moved checkout changes.
//
// A finding that stands for several names sets Names. It may give Scope and Former as identities too.
func (p *Pass) Report(f finding.Finding, identity string, text finding.Text) {
	if p.Superseded(f.Symbol) {
		return
	}
	p.Supersede(f.Symbol)
	if f.Text = text; p.complete(&f, identity) {
		p.findings = append(p.findings, &f)
	}
}

// ReportEach is Report for many findings, which describe makes in parallel, each with its Text and its identity.
func (p *Pass) ReportEach(count int, describe func(i int) (finding.Finding, string)) {
	findings, kept := memory.Table[finding.Finding](count), make([]bool, count)
	p.Pool.Each(count, func(_, i int) {
		var identity string
		findings[i], identity = describe(i)
		kept[i] = p.complete(&findings[i], identity)
	})
	for i := range findings {
		if f := &findings[i]; !p.Superseded(f.Symbol) {
			if p.Supersede(f.Symbol); kept[i] {
				p.findings = append(p.findings, f)
			}
		}
	}
}

// complete fills in what a rule leaves out of a finding, and reports whether it is worth keeping.
func (p *Pass) complete(f *finding.Finding, identity string) bool {
	f.Rule = p.rule.ID
	f.Level = cmp.Or(f.Level, p.rule.Level)
	if p.isAmongInstalled(f) { // it is not the user's to mend, so it fails nothing, and a mere hint is dropped
		if f.Level == finding.Note {
			return false
		}
		f.Level = finding.Warning
	}
	f.Binary, f.Arch = p.binary()
	f.Fingerprint = finding.Fingerprint(f.Rule, identity)
	if len(f.Names) > 0 {
		f.Names = slices.Compact(slices.Sorted(slices.Values(f.Names)))
		f.Scope = finding.Fingerprint(f.Rule, cmp.Or(f.Scope, identity))
	}
	if f.Former != "" {
		f.Former = finding.Fingerprint(f.Rule, f.Former)
	}
	f.Cause.Uses = usesOf(f)
	p.noteSources(f)
	finding.Render(f, plain.Text)
	return true
}

// installed returns the names of the subject's libraries that were only followed into the system's folders.
func (s *Subject) installed() map[string]bool {
	images := []*link.Image{s.followed}
	if s.Program != nil {
		images = s.Program.Images
	}
	names := map[string]bool{}
	for _, image := range images {
		if image != nil && (image.Installed || image.System) {
			names[image.Name] = true
		}
	}
	return names
}

func (s *Subject) isAmongInstalled(f *finding.Finding) bool {
	if s.Program == nil {
		return s.followed != nil && s.followed.Installed
	}
	installed := s.installed()
	return len(f.Copies) > 0 &&
		!slices.ContainsFunc(f.Copies, func(c finding.ReportedCopy) bool { return !installed[c.Image] })
}

// Supersede keeps the rules that this one supersedes from reporting a symbol.
func (p *Pass) Supersede(symbol string) {
	if symbol == "" || len(p.rule.Supersedes) == 0 {
		return
	}
	if p.claimed[p.rule] == nil {
		p.claimed[p.rule] = map[string]bool{}
	}
	p.claimed[p.rule][symbol] = true
}

// Superseded reports whether another rule has accounted for a symbol.
func (p *Pass) Superseded(symbol string) bool {
	for rule, symbols := range p.claimed {
		if slices.Contains(rule.Supersedes, p.rule) && symbols[symbol] {
			return true
		}
	}
	return false
}

// BlindTo records that the rule could not look at some files.
func (p *Pass) BlindTo(reason string, files ...*object.File) {
	for _, file := range files {
		p.gaps = append(p.gaps, finding.Gap{
			File: file.Name, Arch: string(file.Arch), Cause: reason, Rule: p.rule.ID,
			Fault: finding.Partial, Owner: finding.Own,
		})
	}
}
