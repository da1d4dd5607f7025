package finding

import (
	"cmp"
	"slices"
)

// Gap is something that a scan could not check. Loaders and rules only state it. What it means for the exit status,
// the last line and the baseline follows from its Effect.
type Gap struct {
	File  string
	Cause string // for people
	Fault Fault
	Owner Owner
	Rule  string // the one rule that it blinds, or "" for all
	For   string // the file that could not be checked in full because of it, if that is another
	Arch  string // of the file, where its slices differ
}

// Error makes a Gap an error, so that a reader can return one.
func (g *Gap) Error() string {
	if g.File == "" {
		return g.Cause
	}
	return g.File + ": " + g.Cause
}

// Fault is what is wrong with a file.
type Fault uint8

// The faults.
const (
	Damaged       Fault = iota // it is there, but damaged, empty or encrypted
	Gone                       // it is missing, stale, not to be opened, or left out of a list
	Unsupported                // it is of a format or for a processor that is not read
	Bitcode                    // it is LTO bitcode, which the binary's debug information describes
	OpaqueBitcode              // it is, or was made of, LTO bitcode that nothing describes
	NoObjects                  // it is a binary for which no object was found
	Misplaced                  // it is sound, but cannot be used as asked
	Partial                    // it lacks something that a rule reads, or has it in a form that is not read
	Unlinked                   // it is sound, and in no link
)

// Owner says whose a file is.
type Owner uint8

// The owners.
const (
	Named         Owner = iota // the user named it
	Own                        // it is a bundle's main executable, or a part of the build that is scanned
	ReadyMade                  // it is any other binary, such as a vendor's framework
	ReadyMadePart              // it is what such a binary, or a vendor's static library, was made from
	Nobody                     // no link or program needs it
)

// Effect is what a gap does to a scan. Each includes those before it.
type Effect uint8

// The effects.
const (
	Listed      Effect = iota // it is in the coverage
	Qualifies                 // the last line says that not all was checked
	FailsStrict               // --strict exits 2
	Fails                     // the scan exits 2
)

var effects = [...][Nobody + 1]Effect{
	// By owner: Named, Own, ReadyMade, ReadyMadePart, Nobody.
	Damaged:       {Fails, Fails, Fails, Qualifies, Listed},
	Gone:          {Fails, FailsStrict, FailsStrict, Qualifies, Listed},
	Unsupported:   {FailsStrict, FailsStrict, Qualifies, Qualifies, Listed},
	Bitcode:       {Qualifies, Qualifies, Qualifies, Qualifies, Qualifies},
	OpaqueBitcode: {FailsStrict, FailsStrict, Qualifies, Qualifies, Qualifies},
	NoObjects:     {FailsStrict, FailsStrict, Qualifies, Qualifies, Listed},
	Misplaced:     {Fails, Qualifies, Qualifies, Qualifies, Listed},
	Partial:       {Qualifies, Qualifies, Qualifies, Qualifies, Listed},
	Unlinked:      {Qualifies, Listed, Listed, Listed, Listed},
}

// Effect returns what the gap does to a scan.
func (g *Gap) Effect() Effect { return effects[g.Fault][g.Owner] }

// HidesFindings reports whether a file that the scan should have had is damaged or gone. A baseline that is written
// then would lose what is known of that file.
func (g *Gap) HidesFindings() bool {
	return g.Effect() == Fails || g.Effect() == FailsStrict && g.Fault == Gone
}

// Select returns the gaps that pass a test.
func Select(gaps []Gap, test func(*Gap) bool) (selected []Gap) {
	for i := range gaps {
		if test(&gaps[i]) {
			selected = append(selected, gaps[i])
		}
	}
	return selected
}

// SetGaps gives a report its gaps, and the lists that show them: Problems, Skipped, Blind and Unseen.
// Of gaps that differ only in their owner, the one with the greatest effect is kept.
func SetGaps(r *Report, gaps []Gap) {
	compare := func(a, b Gap) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.File, b.File), cmp.Compare(a.Cause, b.Cause),
			cmp.Compare(a.Arch, b.Arch), cmp.Compare(a.For, b.For))
	}
	slices.SortFunc(gaps, func(a, b Gap) int {
		return cmp.Or(compare(a, b), cmp.Compare(b.Effect(), a.Effect()), cmp.Compare(a.Owner, b.Owner))
	})
	c := &r.Coverage
	c.Gaps = slices.CompactFunc(gaps, func(a, b Gap) bool { return compare(a, b) == 0 })
	blind := map[Blind]int{}
	for _, g := range c.Gaps {
		switch {
		case g.Effect() == Fails:
			r.Problems = append(r.Problems, g.Error())
		case g.Rule != "":
			blind[Blind{Rule: g.Rule, Reason: g.Cause}]++
			c.Unseen = append(c.Unseen, Unseen{g.Rule, g.File})
		case g.Fault != NoObjects: // Links has those
			c.Skipped = append(c.Skipped, Skipped{g.File, g.Cause, g.Effect() == FailsStrict})
		}
	}
	c.NotChecked = notChecked(c.Gaps)
	r.Problems, c.Skipped = slices.Compact(r.Problems), slices.Compact(c.Skipped)
	for each, count := range blind {
		each.Objects = count
		c.Blind = append(c.Blind, each)
	}
	slices.SortFunc(c.Blind, func(a, b Blind) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Reason, b.Reason))
	})
}

// notChecked gathers the gaps of single rules by their reason, and puts first the one that hides most of the
// user's own files.
func notChecked(gaps []Gap) (all []NotChecked) {
	index, weight := map[string]int{}, map[string]int{}
	for _, g := range gaps {
		if g.Rule == "" || g.Effect() == Fails {
			continue
		}
		if _, known := index[g.Cause]; !known {
			index[g.Cause] = len(all)
			all = append(all, NotChecked{Reason: g.Cause})
		}
		each := &all[index[g.Cause]]
		each.Rules, each.Files = append(each.Rules, g.Rule), append(each.Files, g.File)
		if g.Owner <= Own {
			weight[g.Cause]++
			each.Own = append(each.Own, g.File)
		}
	}
	for i := range all {
		for _, list := range []*[]string{&all[i].Rules, &all[i].Files, &all[i].Own} {
			slices.Sort(*list)
			*list = slices.Compact(*list)
		}
	}
	slices.SortFunc(all, func(a, b NotChecked) int {
		return cmp.Or(cmp.Compare(weight[b.Reason], weight[a.Reason]), cmp.Compare(a.Reason, b.Reason))
	})
	return all
}
