package overrun

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"linkonce/internal/cxxname"
	"linkonce/internal/object"
)

// Culprit returns the function that takes the object for a larger one. The standard library's templates only pass it
// on, and so may the client's inline functions, so that is the first in another image, or else the first out of line.
func (o *Object) Culprit() *Function {
	var chain []*Function
	for step := o.Reach.Next; step != nil; step = step.Next {
		chain = append(chain, step.In)
	}
	for _, fits := range []func(*Function) bool{
		func(f *Function) bool { return f.Code != o.In.Code && !f.isStandard() },
		func(f *Function) bool { return !f.isLinkOnce() && !f.isStandard() },
		func(f *Function) bool { return !f.isStandard() },
	} {
		if i := slices.IndexFunc(chain, fits); i >= 0 {
			return chain[i]
		}
	}
	return append(chain, o.In)[0]
}

func (f *Function) isStandard() bool {
	return cxxname.InStandard(f.Name()) || cxxname.Parse(f.Name()).IsLibrary()
}

func (f *Function) isLinkOnce() bool {
	for symbol := range f.names.At(f.Entry) {
		return symbol.LinkOnce() || symbol.Is(object.Demoted)
	}
	return false
}

// Crosses reports whether the culprit is in another image.
func (o *Object) Crosses() bool { return o.Culprit().Code != o.In.Code }

// findAskers gives each overrun the function that asks for the object: for make_shared, the nearest caller outside the
// standard library.
func (c *checker) findAskers(functions []*Function) {
	type site struct {
		in *Function
		pc uint64
	}
	callers := sync.OnceValue(func() map[*Function]site {
		first := map[*Function]site{}
		for _, f := range slices.Backward(functions) {
			for i := 0; f.chart != nil && i < len(f.chart.Calls); i++ {
				first[c.callee(f.Code, &f.chart.Calls[i])] = site{f, f.chart.Calls[i].PC}
			}
		}
		return first
	})
	for _, o := range c.Overruns {
		o.Asker, o.AskedAt = o.In, o.PC
		for seen := map[*Function]bool{}; !seen[o.Asker] && o.Asker.isStandard(); {
			seen[o.Asker] = true
			if caller, called := callers()[o.Asker]; called {
				o.Asker, o.AskedAt = caller.in, caller.pc
			}
		}
	}
}

// Cause is the objects that one class or function overruns.
type Cause struct {
	// Identity holds nothing that a relink changes: a class, a function, or for want of names the sizes.
	Identity string
	Objects  []*Object // one whose size is exact comes first
}

// byCause groups overruns.
func byCause(overruns []*Object) (causes []*Cause) {
	type key struct {
		identity string
		unnamed  *Function
	}
	byKey := map[key]*Cause{}
	unnamed := map[string]int{}
	for _, o := range overruns {
		culprit := o.Culprit()
		identity := cmp.Or(cxxname.Parse(culprit.Name()).Class(), culprit.Name())
		key := key{identity: identity}
		if identity == "" {
			key.unnamed = culprit
		}
		cause := byKey[key]
		if cause == nil {
			if identity == "" {
				sizes := fmt.Sprintf("%d of %d bytes", o.Reach.End, o.Size)
				unnamed[sizes]++
				identity = fmt.Sprint(sizes, " ", unnamed[sizes])
			}
			cause = &Cause{Identity: identity}
			byKey[key], causes = cause, append(causes, cause)
		}
		if cause.Objects = append(cause.Objects, o); o.Exact && !cause.Objects[0].Exact {
			cause.Objects[0], cause.Objects[len(cause.Objects)-1] = o, cause.Objects[0]
		}
	}
	return causes
}
