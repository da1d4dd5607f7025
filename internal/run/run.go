// Package run opens the inputs once, computes what the rules require, and gathers what they report.
package run

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"linkonce/internal/cxx/ctext"
	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/load"
	"linkonce/internal/object"
	"linkonce/internal/source"
	"linkonce/internal/work"
)

// Options say what to scan. Only Paths or ObjectLists is needed.
type Options struct {
	Paths       []string  // binaries, objects, archives, bundles or build folders
	ObjectLists []string  // files that list link inputs in link order; "-" is Stdin
	Stdin       io.Reader // read only for the list "-"
	NoDiscover  bool      // read only what is named
	Arch        string    // one slice of universal files; empty for all
	SourceRoot  string    // what locations are relative to; empty for the git checkout, else the working folder
	Jobs        int       // parallel workers; 0 for one a core. Results do not depend on it.

	Plugins       []string // libraries, or folders or packages of them, that each program opens, in order
	GlobalPlugins []string // the same, opened before those and with RTLD_GLOBAL
	Together      bool     // take the libraries that no program loads as linked into one
	LibraryPaths  []string // as LD_LIBRARY_PATH or DYLD_LIBRARY_PATH when the program runs
	Sysroot       string   // where absolute paths and the loader's default folders lie; empty for /
	RulesOff      []string // the ids of rules that do not run

	PassStarted func(name string)                     // optional, for progress
	PassEnded   func(name string, took time.Duration) // optional, for timings
}

// Run is the opened inputs that every command works from.
type Run struct {
	Pool     *work.Pool
	Sources  *source.Root
	Texts    ctext.Reader // of C and C++ sources
	Subjects []*Subject   // the links
	Programs []*Subject

	off      []string
	inputs   *load.Set
	followed map[*object.File]bool // the libraries that takeFollowed has seen
}

// With opens the inputs, and returns what use makes of them, which no longer points into their bytes.
func With[T any](ctx context.Context, options Options, use func(*Run) *T) (*T, error) {
	return open(ctx, options, nil, use)
}

// open is With. If each is set, it gets the subjects a few at a time, and use gets none.
func open[T any](ctx context.Context, options Options, each func(*Run), use func(*Run) *T) (*T, error) {
	if len(options.Paths)+len(options.ObjectLists) == 0 {
		return nil, errors.New("nothing to scan: name a binary, an object or a build folder")
	}
	sources, err := source.NewRoot(options.SourceRoot)
	if err != nil {
		return nil, err
	}
	pool := &work.Pool{Context: ctx, Jobs: options.Jobs, Started: options.PassStarted, Ended: options.PassEnded}
	r := &Run{Pool: pool, Sources: sources, off: options.RulesOff, followed: map[*object.File]bool{}}
	request := load.Request{
		Paths: options.Paths, ObjectLists: options.ObjectLists, Stdin: options.Stdin,
		NoDiscover: options.NoDiscover, Arch: options.Arch,
		Plugins: options.Plugins, LibraryPaths: options.LibraryPaths, Sysroot: options.Sysroot,
		GlobalPlugins: options.GlobalPlugins, Together: options.Together,
	}
	waiting := newWaitingRoom(func(links []*link.Inputs, programs []*link.Program) {
		r.take(links, programs)
		each(r)
		r.Subjects, r.Programs = nil, nil
	})
	if each != nil {
		request.Use = func(inputs *load.Set, links []*link.Inputs, programs []*link.Program) {
			r.inputs = inputs
			waiting.admit(links, programs)
		}
	}
	r.inputs = load.Open(pool, request)
	defer r.inputs.Close()
	var result *T
	if fault := work.Guard(func() {
		waiting.close()
		r.take(r.inputs.Links, r.inputs.Programs)
		result = object.Detach(use(r))
	}); fault != nil {
		return nil, r.inputs.Explain(fault)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return result, nil
}

// Check runs rules on every subject. A rule comes after those that supersede it.
func (r *Run) Check(rules []*Rule) *finding.Report {
	results := newTally()
	r.checkInto(results, rules)
	return r.reportOf(results)
}

func (r *Run) checkInto(results *tally, rules []*Rule) {
	rules = without(rules, func(rule *Rule) bool { return slices.Contains(r.off, rule.ID) })
	r.takeFollowed(rules)
	subjects := slices.Concat(r.Subjects, r.Programs)
	ofLinks := stages(without(rules, func(rule *Rule) bool { return rule.Check == nil }))
	ofPrograms := stages(without(rules, func(rule *Rule) bool { return rule.CheckProgram == nil }))
	r.Pool.Each(len(subjects), func(_, i int) {
		switch s := subjects[i]; {
		case s.Program != nil:
			s.prepare(ofPrograms)
		case s.followed != nil:
			s.check(rulesAlone(rules, s.Link.Binary))
		default:
			s.prepare(ofLinks)
			s.check(rules)
		}
	})
	// These use the analyses of the links, and would hold up a worker while they waited for it.
	r.Pool.Each(len(r.Programs), func(_, i int) { r.Programs[i].check(rules) })
	results.add(subjects)
}

func without(rules []*Rule, drop func(*Rule) bool) []*Rule {
	return slices.DeleteFunc(slices.Clone(rules), drop)
}

// SelfTest has each rule that can plant faults do so.
func (r *Run) SelfTest(rules []*Rule) *finding.SelfTestResult {
	result := &finding.SelfTestResult{}
	for _, subject := range r.Subjects {
		for _, rule := range rules {
			if rule.Plant != nil {
				rule.Plant(&Pass{subject, rule}, result)
			}
		}
	}
	results := newTally()
	results.add(r.Subjects)
	result.Problems = r.reportOf(results).Problems
	return result
}
