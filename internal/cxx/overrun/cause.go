package overrun

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"linkonce/internal/arch/track"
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
func (all *survey) findAskers(overruns []*Object) {
	type site struct {
		in *Function
		pc uint64
	}
	callers := sync.OnceValue(func() map[place]site {
		first := map[place]site{}
		var mutex sync.Mutex
		all.inBatches(func(c *checker, f *Function) {
			mutex.Lock()
			defer mutex.Unlock()
			for _, call := range f.chart.Calls {
				if callee := c.callee(f.Code, &call); callee != nil && callee.isStandard() {
					if known := first[callee.place()]; known.in == nil || f.Entry <= known.in.Entry {
						first[callee.place()] = site{f, call.PC}
					}
				}
			}
		})
		return first
	})
	for _, o := range overruns {
		o.Asker, o.AskedAt = o.In, o.PC
		for seen := map[place]bool{}; !seen[o.Asker.place()] && o.Asker.isStandard(); {
			seen[o.Asker.place()] = true
			if caller, called := callers()[o.Asker.place()]; called {
				o.Asker, o.AskedAt = caller.in, caller.pc
			}
		}
	}
}

// place stands for a function in all batches.
type place struct {
	*track.Image
	entry uint64
}

func (f *Function) place() place { return place{f.Image, f.Entry} }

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
		unnamed  place
	}
	byKey := map[key]*Cause{}
	unnamed := map[string]int{}
	for _, o := range overruns {
		culprit := o.Culprit()
		identity := cmp.Or(cxxname.Parse(culprit.Name()).Class(), culprit.Name())
		key := key{identity: identity}
		if identity == "" {
			key.unnamed = culprit.place()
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
