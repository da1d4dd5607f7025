package load

import (
	"slices"

	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/load/stale"
	"linkonce/internal/object"
)

// compare works out what the binary says of each candidate, and which of them the linker loaded.
func (o *opener) compare(d *draft) {
	d.Names = o.names
	d.verdicts = make([]stale.Verdict, len(d.candidates))
	o.pool.Each(2, func(_, task int) {
		if task == 1 {
			o.judge(d)
			return
		}
		// The link's index needs these numbers. Only one worker at a time can give them, so that is done meanwhile.
		for _, c := range d.candidates {
			if !c.lazy {
				o.names.Enter(c.file, link.Merged)
			}
		}
	})
	d.loaded = selectMembers(o.pool, d, d.verdicts)
}

// loadedBy returns the candidates that the linker loaded and that are still what it saw, and reports the stale ones.
func (o *opener) loadedBy(d *draft) []candidate {
	kept := make([]candidate, 0, len(d.candidates))
	states := map[stale.State]bool{}
	for i, c := range d.candidates {
		switch verdict := d.verdicts[i]; {
		case !d.loaded[i]:
		case verdict.Err == nil && !verdict.Present() && hasBitcode(c.file):
			// The linker made other code of a fat LTO object's bitcode. Its own still shows what its source was.
			kept = append(kept, c)
			states[stale.Unverified] = true
			d.recompiled = true
		case verdict.Against():
			o.reject(c, verdict, d.Binary)
			d.stale = true
		default:
			kept = append(kept, c)
			states[verdict.State] = true
		}
	}
	// Any one object may have been dead-stripped, but a binary was made of something.
	if states[stale.Absent] && !states[stale.Present] && !states[stale.Unverified] && len(d.bitcode()) == 0 {
		const why = "not part of %s, which holds no function of this or any other object given"
		for _, c := range kept {
			o.leaveOut(fault(finding.Misplaced, c.file.Name, why, d.Binary.Name), ownerIf(c.named))
		}
		return nil
	}
	d.unverified = states[stale.Unverified] || states[stale.Absent] && d.judge.Stripped
	return kept
}

// judge compares the candidates with the binary, but for the members of which it shows no trace.
func (o *opener) judge(d *draft) {
	if d.judge == nil {
		return
	}
	worth := make([]bool, len(d.candidates))
	o.pool.Each(len(worth), func(_, i int) {
		c := d.candidates[i]
		worth[i] = !c.lazy || d.judge.Stripped ||
			slices.ContainsFunc(o.names.Enter(c.file, link.Needs|link.Defines), func(u link.Use) bool {
				return u.Role == link.Strong && d.judge.Defines(&c.file.Symbols[u.Symbol])
			})
	})
	var files []*object.File
	var indexes []int
	for i, c := range d.candidates {
		if worth[i] {
			files = append(files, c.file)
			indexes = append(indexes, i)
		}
	}
	for i, verdict := range d.judge.Check(o.pool, files) {
		d.verdicts[indexes[i]] = verdict
	}
}

func (o *opener) reject(c candidate, verdict stale.Verdict, binary *object.File) {
	name := c.file.Name
	why := "its function " + verdict.Function + " is not the code that " + binary.Name + " holds"
	if verdict.State == stale.Foreign {
		why = binary.Name + " lacks its function " + verdict.Function + ", which no linker would drop"
	}
	switch {
	case verdict.Err != nil:
		o.leaveOut(verdict.Err, ownerIf(c.named))
	case c.lazy && verdict.Unlike:
		o.passBy(name, "stale or never loaded: "+binary.Name+" holds another function by the name "+verdict.Function)
	default:
		o.leaveOut(fault(finding.Gone, name, "stale or from another build: %s; link again, then scan", why),
			ownerIf(c.named))
	}
}
