package run

import (
	"cmp"
	"errors"
	"path/filepath"
	"sync"
	"weak"

	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/plain"
	"linkonce/internal/work"
)

// Subject is what a rule looks at, a link or a program, with all that was learnt of it.
type Subject struct {
	*Run
	Link    *link.Link
	Program *link.Program

	results  work.Memo[Need, any]
	findings []finding.Finding
	quiet    map[quieted]bool
	blind    []blindness

	mutex    sync.Mutex // for what analyses record too
	coverage finding.Coverage
	problems []string
}

type quieted struct {
	rule   *Rule
	symbol string
}

type blindness struct {
	finding.Blind
	name string
	file weak.Pointer[object.File] // tells namesakes apart, and lets an executable go once it is checked
}

func (s *Subject) prepare(needs [][]Need) {
	for _, stage := range needs {
		s.Pool.Each(len(stage), func(_, i int) { stage[i].prepare(s) })
	}
}

func (s *Subject) check(rules []*Rule) {
	s.quiet = map[quieted]bool{}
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

// Failed records the errors from reading files on demand.
func (s *Subject) Failed(errs ...error) {
	s.Cover(func(c *finding.Coverage) {
		for _, err := range errs {
			if unsupported, ok := errors.AsType[*object.UnsupportedError](err); ok {
				c.Skipped = append(c.Skipped, finding.Skipped{File: unsupported.File, Reason: unsupported.Reason})
			} else if err != nil {
				s.problems = append(s.problems, err.Error())
			}
		}
	})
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
func (p *Pass) Report(f finding.Finding, identity string, text finding.Text) {
	if p.Superseded(f.Symbol) {
		return
	}
	p.Supersede(f.Symbol)
	f.Rule = p.rule.ID
	f.Level = cmp.Or(f.Level, p.rule.Level)
	f.Binary, f.Arch = p.binary()
	f.Fingerprint = finding.Fingerprint(f.Rule, identity)
	f.Text = text
	finding.Render(&f, plain.Text)
	p.findings = append(p.findings, f)
}

// Supersede keeps the rules that this one supersedes from reporting a symbol.
func (p *Pass) Supersede(symbol string) {
	for _, lesser := range p.rule.Supersedes {
		p.quiet[quieted{lesser, symbol}] = symbol != ""
	}
}

// Superseded reports whether another rule has accounted for a symbol.
func (p *Pass) Superseded(symbol string) bool { return p.quiet[quieted{p.rule, symbol}] }

// BlindTo records that the rule could not look at some files.
func (p *Pass) BlindTo(reason string, files ...*object.File) {
	for _, file := range files {
		p.blind = append(p.blind, blindness{finding.Blind{Rule: p.rule.ID, Reason: reason}, file.Name, weak.Make(file)})
	}
}
