// Package overrun compares the room that C and C++ code gives an object with how far the code that it hands the
// object to goes into it. It reads machine code, so a library needs neither debug information nor symbols.
//
// Only what happens on every path counts. A function may test a length or a tag before it goes further, a base class
// may cast itself to a derived one, and a constructor may fill storage that trails the object.
//
// [track.Charter] reduces each function to a chart of its branches, accesses and calls. A search finds the path
// through a chart that goes least far into an object, and asks the same of each callee on the way.
//
// The room is the constant given to an allocator, the size of a symbol or a variable, the distance to the next
// member, or on the stack the distance to the saved registers. The reach is an access at a constant offset, a simple
// loop up to a constant end, memset and its kin with a constant length, or the size given to operator delete. A path
// that aborts or needs the object to be null is left out. So is one that needs another argument to be null, if the
// caller passes an address or the path only returns an error code. Swift's functions and Go's programs are not
// followed.
//
// Two things are not followed, since neither can change a result: the functions of a loaded library from which no
// pointer gets to another image (outward.go), and those that another link of the run has settled (precedent.go).
package overrun

import (
	"slices"

	"linkonce/internal/arch/target"
	"linkonce/internal/arch/track"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// Client is an image whose objects are checked.
type Client struct {
	Binary *object.File
	Link   *link.Link // that made it, with no objects where they are not known
	// Resolve finds what an image's import is bound to, or returns nil. It is nil where the binary is in no program.
	Resolve func(from *object.File, name string) (*object.File, uint64)
	// Outward says that only the objects that it hands to other images are of interest.
	Outward bool
	// Shares says that other links of the run may have its objects. Libraries is equal where those load the same.
	Shares    bool
	Libraries any
}

// Storage is where an object lives.
type Storage uint8

// The kinds of storage.
const (
	Heap Storage = iota
	Stack
	Global
	Member
	Returned // the slot for a function's result
)

// Object is an object that the client makes room for.
type Object struct {
	Storage Storage
	// Name is that of the allocator, the variable, the member or the result's class.
	// It is empty for a slot on the stack that has none.
	Name  string
	Size  uint32
	Exact bool // else Size is only the distance to whatever follows
	In    *Function
	PC    uint64 // of the call that allocates it, or else of that which is given it
	Reach *Reach // nil if nothing is seen to touch it
	// Of an overrun: the nearest function outside the standard library that asks for the object, and its call.
	Asker   *Function
	AskedAt uint64
}

// Overrun reports whether code goes past the object's end.
func (o *Object) Overrun() bool { return o.Reach.end() > o.Size }

// Allocation is a block of a constant size from the heap, of which no code is seen to go past the end.
type Allocation struct {
	Allocator, Function string
	Entry, PC           uint64 // of the function, and of its call
	Size, Reached       uint32
	// Constructor is the function that new hands it to first, if that is the constructor of one class only.
	Constructor string
	Direct      bool // debug information shows no inlined constructor around the call of that
}

// Result is what a check found.
type Result struct {
	Allocations []Allocation // in order of address
	Overruns    []*Object
	Causes      []*Cause // of the overruns
	Gaps        []string // what was not looked at, and why
	*Sources

	unsettled []*Function // have an overrun or a gap
	asked     []uint64    // the names that libraries looked up
}

// The gaps.
const (
	noDecoder = target.NoDecoder
	noNames   = "a static binary without symbols does not show which functions allocate"
	tooLarge  = "a function is larger than the bound on the analysis"
	tooDeep   = "a chain of calls is longer than the bound on the analysis"
)

// Check follows every object of a linked image. The result is empty for one that has no C or C++.
func Check(pool *work.Pool, client Client) *Result {
	result := &Result{Sources: newSources(client)}
	switch {
	case !client.mayHaveC():
		return result
	case target.Of(client.Binary).Code == nil:
		result.gap(noDecoder)
		return result
	}
	all := newSurvey(pool, client, result.Sources)
	defer all.close()
	if len(all.names.Symbols) == 0 {
		result.gap(noNames)
	}
	var keys []uint64
	if all.hasPeers() {
		keys = all.functionKeys()
		if p := all.findPrecedent(); p != nil {
			result.Allocations = all.inherit(p, keys)
		}
	}
	var parts []*Result
	if client.Outward {
		parts = []*Result{all.batch(0, (*checker).checkOutward)}
	}
	// An overrun is reported with the others of its cause, wherever those are.
	if parts == nil || len(parts[0].Overruns) > 0 {
		parts = all.inBatches((*checker).checkFunction)
	}
	for _, part := range parts {
		result.add(part)
	}
	object.SortByAddress(result.Allocations, func(a Allocation) uint64 { return a.Entry })
	if keys != nil {
		all.setPrecedent(result, keys)
	}
	all.settled, result.unsettled, result.asked = nil, nil, nil
	all.findAskers(result.Overruns)
	result.Causes = byCause(result.Overruns)
	return result
}

// mayHaveC rules out the programs of Go, and the links of only Swift. Those have other conventions.
func (client Client) mayHaveC() bool {
	file, objects := client.Binary, client.Link.Objects
	return file.Linked() && file.SectionNamed(".gopclntab") < 0 && file.SectionNamed("__gopclntab") < 0 &&
		(len(objects) == 0 || slices.ContainsFunc(objects, hasC))
}

func hasC(file *object.File) bool {
	for i := range file.Symbols {
		if s := &file.Symbols[i]; file.IsCode(s) && !s.Is(object.Label) {
			return !slices.ContainsFunc(swiftSections, func(name string) bool { return file.SectionNamed(name) >= 0 })
		}
	}
	return false
}

var swiftSections = []string{"__swift5_typeref", "swift5_typeref", "__swift_modhash", ".swift_modhash"}

// Opaque returns the objects of C and C++ whose types no debug information describes.
func Opaque(objects []*object.File) []*object.File {
	return slices.DeleteFunc(slices.Clone(objects), func(file *object.File) bool {
		return hasDebugInfo(file) || !hasC(file)
	})
}

func (r *Result) add(more *Result) {
	r.Allocations, r.Overruns = append(r.Allocations, more.Allocations...), append(r.Overruns, more.Overruns...)
	r.unsettled, r.asked = append(r.unsettled, more.unsettled...), append(r.asked, more.asked...)
	r.gap(more.Gaps...)
}

func (c *checker) addOverrun(o Object) {
	c.Overruns, c.unsettled = append(c.Overruns, &o), append(c.unsettled, o.In)
}

func (r *Result) gap(reasons ...string) {
	for _, reason := range reasons {
		if at, known := slices.BinarySearch(r.Gaps, reason); !known {
			r.Gaps = slices.Insert(r.Gaps, at, reason)
		}
	}
}

// checkFunction looks at each call: it either makes room for an object, or may be given one.
func (c *checker) checkFunction(f *Function) {
	for at := range f.chart.Steps {
		step := &f.chart.Steps[at]
		if step.Kind != track.Pass {
			continue
		}
		call := &f.chart.Calls[step.Index()]
		if from := allocatorOf(call); from != nil {
			c.checkAllocation(f, int32(at), call, from)
		} else if callee := c.callee(f.Code, call); callee == nil {
			continue
		} else if callee.buildsShared {
			c.checkShared(f, call, callee, blockBuiltBy(callee.name))
		} else {
			c.checkArguments(f, int32(at), call, callee)
		}
	}
	c.own = own{}
}

func (c *checker) checkAllocation(f *Function, at int32, call *track.Call, from *allocator) {
	size, constant := from.size(call)
	if !constant || call.Result == track.Unknown {
		return
	}
	o := Object{Name: from.name, Size: size, Exact: true, In: f, PC: call.PC}
	o.Reach = c.reachFrom(f, at+1, call.Result)
	a := c.addAllocation(o)
	if first := f.firstCall(at+1, call.Result); a != nil && from == plainNew && first != nil {
		if callee := c.callee(f.Code, first); callee != nil && callee.constructsOneClass() {
			a.Constructor, a.Direct = callee.name, c.inOneScope(f, call.PC, first.PC)
		}
	}
}

// addAllocation returns nil for an overrun, and for code that the function shares with another, which lists it.
func (c *checker) addAllocation(o Object) *Allocation {
	if o.Overrun() {
		c.addOverrun(o)
	}
	if o.Overrun() || !o.In.holds(o.PC) {
		return nil
	}
	c.Allocations = append(c.Allocations, Allocation{
		Allocator: o.Name, Function: o.In.name, Entry: o.In.Entry, PC: o.PC, Size: o.Size, Reached: o.Reach.end(),
	})
	return &c.Allocations[len(c.Allocations)-1]
}

// constructsOneClass rules out templates, and the constructors of several classes that a linker has folded.
func (f *Function) constructsOneClass() bool {
	if !f.mayConstruct || facts.OwnerKey(f.name) == 0 || !cxxname.IsConstructor(f.name) {
		return false
	}
	for alias := range f.File.At(f.Entry) {
		if facts.OwnerKey(alias.Name) != facts.OwnerKey(f.name) {
			return false
		}
	}
	return true
}

// firstCall returns the next call, in order of address, that has a pointer as its first argument.
func (f *Function) firstCall(from int32, pointer track.Value) *track.Call {
	for _, step := range f.chart.Steps[from:] {
		if step.Kind == track.Pass && f.chart.Calls[step.Index()].Arguments[0] == pointer {
			return &f.chart.Calls[step.Index()]
		}
	}
	return nil
}
