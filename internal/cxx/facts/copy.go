package facts

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"linkonce/internal/arch/isa"
	"linkonce/internal/arch/target"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/link/match"
	"linkonce/internal/object"
)

// Linked returns the copy as package link knows it.
func (c Copy) Linked() link.Copy { return link.Copy{File: c.File, Symbol: c.Symbol} }

// IsCode reports whether the copy is a function with code.
func (c Copy) IsCode() bool { return c.File.IsCode(c.Symbol) }

// IsStrong reports whether the copy is an ordinary definition, which a linker prefers to a link-once one.
func (c Copy) IsStrong() bool { return !c.Symbol.LinkOnce() }

// Written returns where a function is written, or nil.
func (c Copy) Written() *Definition {
	debug := c.Debug()
	if d := c.Described(); d != nil && (len(debug.inlined) == 0 || !c.IsFolded()) {
		return d
	}
	return debug.Inlined(c.Symbol.Name)
}

// Described returns the entry of the debug information for the code at the copy's address, or nil.
func (c Copy) Described() *Definition {
	if !c.IsCode() {
		return nil
	}
	return only(c.Debug().functions, c.Symbol.Addr)
}

// IsFolded reports whether a compiler or a linker made the copy an alias of another function, whose definition it
// then seems to have.
func (c Copy) IsFolded() bool {
	if c.Symbol.Defined() && !c.File.Linked() && c.File.Sections[c.Symbol.Section].Is(object.Grouped) {
		return false // a linker may discard the group, so no other function can lie in it
	}
	for alias := range c.File.At(c.Symbol.Addr) {
		if alias.Name != c.Symbol.Name && cxxname.Bare(alias.Name) == alias.Name &&
			!slices.Equal(cxxname.Parse(alias.Name).Scopes, cxxname.Parse(c.Symbol.Name).Scopes) {
			return true
		}
	}
	return false
}

// Place returns where a function or a variable is written, or nil. For a virtual table that is the first of its
// functions with a place.
func (c Copy) Place() *Definition {
	if c.IsCode() || c.Symbol.Section == object.Undefined {
		return c.Written()
	}
	if cxxname.KindOf(c.Symbol.Name) == cxxname.Table {
		slots, _ := c.File.RelocsOf(c.Symbol) // the comparison of tables reports damage
		for _, slot := range slots {
			if c.Symbol, _ = c.File.Target(slot); c.Symbol != nil && c.Written() != nil {
				return c.Written()
			}
		}
		return nil
	}
	for _, file := range c.Describers() {
		if file.Kind != object.Relocatable || OfObject(file).Definition(c.Symbol.Name) != nil {
			return variablesOf(file)[c.Symbol.Name]
		}
	}
	return nil
}

// Original returns a function as the object that describes it has it. Only there do the addresses fit the lines.
func (c Copy) Original() Copy {
	if d := c.Described(); d != nil && d.File != c.File && d.File.Kind == object.Relocatable {
		if unit := OfObject(d.File); unit.Definition(c.Symbol.Name) != nil {
			return Copy{unit, unit.Definition(c.Symbol.Name)}
		}
	}
	return c
}

// Digest sums up the copy's bytes and the names that they refer to. Copies with one digest need no comparison.
func (c Copy) Digest() (uint64, error) {
	d := c.Described()
	if d == nil {
		return match.Sum(c.File, c.Symbol, c.File.Extent(c.Symbol))
	}
	if sum := atomic.LoadUint64(&d.digest); sum != 0 { // many links may share the object
		return sum, nil
	}
	sum, err := match.Sum(c.File, c.Symbol, cmp.Or(uint64(d.Size), c.File.Extent(c.Symbol)))
	atomic.StoreUint64(&d.digest, sum)
	return sum, err
}

// IsOptimized goes by the code where debug information does not say.
func (c Copy) IsOptimized() bool {
	if compiler := c.Debug().Compiler; compiler.Name != "" {
		return compiler.Optimized
	}
	return !target.Of(c.File).LooksUnoptimized(c.File.Bytes(c.Symbol))
}

// Extensions returns what a function shows of the processor that it was compiled for.
func (c Copy) Extensions() isa.Usage { return target.Of(c.File).Extensions(c.File.Bytes(c.Symbol)) }

var unitExtensions object.Memo[isa.Usage]

// UnitExtensions is Extensions for all of the unit's code.
func (u *Unit) UnitExtensions() isa.Usage {
	return unitExtensions.Get(u.File, func() (usage isa.Usage) {
		for i := range u.File.Symbols {
			switch s := &u.File.Symbols[i]; {
			case u.File.IsCode(s) && !s.Is(object.Label):
				usage.Add(Copy{u, s}.Extensions())
			case strings.HasPrefix(s.Name, "__aarch64_"): // outline atomics, which test for LSE when they run
				usage.Shuns |= isa.LSE
			}
		}
		return usage
	})
}
