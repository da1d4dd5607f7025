package rules

import (
	"slices"

	"linkonce/internal/cxx/excuse"
	"linkonce/internal/run"
)

// excusedNames returns why the rules for duplicated and replaced names dismissed or lowered each one.
func excusedNames(s *run.Subject) (all []excuse.Applied) {
	_, all = categoryConflicts(&run.Pass{Subject: s})
	for _, each := range shadowings.Of(s) {
		all = append(all, each.Excused...)
	}
	if s.Program == nil {
		return append(all, singletons.Of(s).Excused...)
	}
	for _, each := range interpositions.Of(s).Found {
		if v := judgeInterposed(s, each); v.Excuse != nil {
			all = append(all, excuse.Applied{Name: each.Loser.Name, Excuse: v.Excuse})
		}
	}
	return slices.Compact(slices.Concat(all, interpositions.Of(s).Excused, initializedTwice.Of(s).Excused,
		duplicatedState.Of(s).Excused, splitTypes.Of(s).Excused))
}
