package overrun

import (
	"cmp"
	"fmt"
	"math"
	"slices"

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
		func(f *Function) bool { return f.Code != o.In.Code && !IsStandard(f.Name()) },
		func(f *Function) bool { return !f.isLinkOnce() && !IsStandard(f.Name()) },
		func(f *Function) bool { return !IsStandard(f.Name()) },
	} {
		if i := slices.IndexFunc(chain, fits); i >= 0 {
			return chain[i]
		}
	}
	return append(chain, o.In)[0]
}

func (f *Function) isLinkOnce() bool {
	for symbol := range f.names.At(f.Entry) {
		return symbol.LinkOnce() || symbol.Is(object.Demoted)
	}
	return false
}

// Crosses reports whether the culprit is in another image.
func (o *Object) Crosses() bool { return o.Culprit().Code != o.In.Code }

// asker returns the function that asks for the object, and its call: for make_shared, the nearest outside the
// standard library. It may search all of the image.
func (o *Object) asker() (*Function, uint64) {
	f, pc := o.In, o.PC
	for hops := 0; hops < maxHops && IsStandard(f.Name()); hops++ {
		var caller uint64
		f.SearchCalls(0, math.MaxUint64, func(at, target uint64) {
			if caller == 0 && (target == f.Entry || f.isStubOrLibrary(target) && f.charter.NameAt(target) == f.Name()) {
				caller = at
			}
		})
		if caller == 0 {
			break
		}
		start, _ := f.Function(caller)
		f, pc = f.function(start), caller
	}
	return f, pc
}

// Cause is the objects that one class or function overruns.
type Cause struct {
	// Identity holds nothing that a relink changes: a class, a function, or for want of names the sizes.
	Identity string
	Objects  []*Object // one whose size is exact comes first
}

// byCause groups overruns.
func byCause(overruns []*Object) (causes []*Cause) {
	byKey := map[any]*Cause{}
	unnamed := map[string]int{}
	for _, o := range overruns {
		culprit := o.Culprit()
		identity := cmp.Or(ClassOf(culprit.Name()), culprit.Name())
		var key any = identity
		if identity == "" {
			key = culprit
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
