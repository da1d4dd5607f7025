// Package excuse names the reasons for which a difference between two copies is no fault, or a lesser one.
// Nothing is dismissed without one, each has a test of its own, and `linkonce explain` prints the one that applied.
package excuse

// Excuse is one such reason.
type Excuse struct {
	Name   string // in lower case, with hyphens
	Reason string // a clause that can follow "because"
}

// All has every excuse.
var All []*Excuse

func named(name, reason string) *Excuse {
	e := &Excuse{name, reason}
	All = append(All, e)
	return e
}

// Applied is an excuse with the symbol or the type that it was used for.
type Applied struct {
	Name string
	*Excuse
}
