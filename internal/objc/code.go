package objc

import (
	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
)

// sameCode reports whether two methods cannot be shown to differ, with what they call in their own files.
func sameCode(a, b Method) bool {
	var sides [2]compare.Side
	for i, m := range []Method{a, b} {
		function, found := facts.OfObject(m.Source.File).FunctionAt(m.Addr)
		if !found {
			return true
		}
		var err error
		if sides[i].Body, err = function.Body(nil); err != nil {
			return true // the rules that compare copies report damage
		}
	}
	// Two methods that only move values about may well move different ones.
	d := compare.Bodies(sides[0], sides[1], compare.Context{})
	return d.Outcome == compare.Same && d.Excuse != excuse.OtherRegisters
}
