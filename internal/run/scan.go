package run

import (
	"context"
	"slices"

	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/object"
)

// Scan is With and Check in little memory: it checks the subjects as they are opened, and keeps only their results.
func Scan(ctx context.Context, options Options, rules []*Rule) (*finding.Report, error) {
	results := newTally()
	check := func(r *Run) { r.checkInto(results, rules) }
	return open(ctx, options, check, func(r *Run) *finding.Report { return r.reportOf(results) })
}

// take makes links and programs the run's subjects.
func (r *Run) take(links []*link.Inputs, programs []*link.Program) {
	r.Subjects, r.Programs = nil, nil
	for _, l := range link.IndexAll(r.Pool, withInner(links))[:len(links)] {
		r.Subjects = append(r.Subjects, &Subject{Run: r, Link: l})
	}
	for _, program := range programs {
		r.Programs = append(r.Programs, &Subject{Run: r, Program: program})
	}
}

// withInner adds the inner links that were subjects earlier.
func withInner(links []*link.Inputs) []*link.Inputs {
	known := map[*link.Inputs]bool{}
	for _, l := range links {
		known[l] = true
	}
	all := slices.Clip(links)
	for i := 0; i < len(all); i++ {
		for _, inner := range all[i].Inner {
			if !known[inner] {
				known[inner] = true
				all = append(all, inner)
			}
		}
	}
	return all
}

// takeFollowed adds a link without objects for each library that was only followed, and that a rule can check so.
// Each is taken once in a run. The toolchain's own runtime is not the user's to mend.
func (r *Run) takeFollowed(rules []*Rule) {
	for _, s := range r.Programs {
		for _, image := range s.Program.Images {
			if !image.Followed || r.followed[image.File] {
				continue
			}
			r.followed[image.File] = true
			if !image.System && len(rulesAlone(rules, image.File)) > 0 {
				file := image.File
				made := &link.Inputs{Binary: file, Debug: image.Debug(), Arch: file.Arch, Format: file.Format}
				r.Subjects = append(r.Subjects, &Subject{Run: r, Link: link.Index(r.Pool, made), followed: image})
			}
		}
	}
}

func rulesAlone(rules []*Rule, binary *object.File) []*Rule {
	return without(rules, func(rule *Rule) bool { return rule.Alone == nil || !rule.Alone(binary) })
}
