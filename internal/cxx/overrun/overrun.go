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
package overrun

import (
	"slices"

	"linkonce/internal/arch/target"
	"linkonce/internal/arch/track"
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
	// First is the first function that a block from the heap is handed to, as its first argument. It may be nil.
	First *Function
	// Direct says that debug information shows no inlined constructor around the call of First.
	Direct bool

	// Of an overrun: the nearest function outside the standard library that asks for the object, and its call.
	Asker   *Function
	AskedAt uint64
}

// Overrun reports whether code goes past the object's end.
func (o *Object) Overrun() bool { return o.Reach.end() > o.Size }

// Reached returns the least size that the object must have.
func (o *Object) Reached() uint32 { return o.Reach.end() }

// Result is what a check found.
type Result struct {
	Allocations []Object // each of a constant size from the heap, in order of address
	Overruns    []*Object
	Causes      []*Cause // of the overruns
	Gaps        []string // what was not looked at, and why
	*Sources
}

// The gaps.
const (
	noDecoder = target.NoDecoder
	noNames   = "a static binary without symbols does not show which functions allocate"
	tooLarge  = "a function is larger than the bound on the analysis"
	tooDeep   = "a chain of calls is longer than the bound on the analysis"
)

// checker is the state of one check.
type checker struct {
	Client
	*Result
	code     *Code
	codes    map[*object.File]*Code
	debug    map[*object.File]*debugFile
	searches []*search // by depth of call, for reuse
	latest   described // of the function that is being checked
	depth    int
	round    round
}

// Check follows every object of a linked image. The result is empty for one that has no C or C++.
func Check(pool *work.Pool, client Client) *Result {
	c := &checker{Client: client, Result: &Result{Sources: newSources(client)}}
	switch {
	case !client.mayHaveC():
		return c.Result
	case target.Of(client.Binary).Code == nil:
		c.gap(noDecoder)
		return c.Result
	}
	c.code = newCode(track.NewImage(client.Binary, isLibrary))
	if debug := client.Link.Debug; debug != nil && len(debug.Symbols) > len(client.Binary.Symbols) {
		c.code.names = debug
	}
	if len(c.code.names.Symbols) == 0 {
		c.gap(noNames)
	}
	c.codes, c.debug = map[*object.File]*Code{client.Binary: c.code}, map[*object.File]*debugFile{}
	functions := c.code.chartAll(pool)
	for _, f := range functions {
		if pool.Context.Err() == nil && c.isCharted(f) {
			c.checkFunction(f)
		}
	}
	c.findAskers(functions)
	c.Causes = byCause(c.Overruns)
	for _, code := range c.codes {
		code.forget()
	}
	return c.Result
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

func (c *checker) addOverrun(o Object) { c.Overruns = append(c.Overruns, &o) }

func (c *checker) gap(reason string) {
	if !slices.Contains(c.Gaps, reason) {
		c.Gaps = append(c.Gaps, reason)
		slices.Sort(c.Gaps)
	}
}

// checkFunction looks at each call: it either makes room for an object, or may be given one.
func (c *checker) checkFunction(f *Function) {
	for at := range f.chart.Steps {
		step := &f.chart.Steps[at]
		if step.Kind != track.Pass {
			continue
		}
		call := &f.chart.Calls[step.Index]
		if from := allocators[call.Name]; from != nil {
			c.checkAllocation(f, int32(at), call, from)
		} else if callee := c.callee(f.Code, call); callee == nil {
			continue
		} else if block := callee.sharedBlock(); block != "" {
			c.checkShared(f, call, callee, block)
		} else {
			c.checkArguments(f, int32(at), call, callee)
		}
	}
	f.uses, f.described = nil, nil
}

func (c *checker) checkAllocation(f *Function, at int32, call *track.Call, from *allocator) {
	size, constant := from.size(call)
	if !constant || call.Result == track.Unknown {
		return
	}
	o := Object{Name: from.name, Size: size, Exact: true, In: f, PC: call.PC}
	o.Reach = c.reachFrom(f, at+1, call.Result)
	if first := f.firstCall(at+1, call.Result); first != nil {
		o.First = c.callee(f.Code, first)
		o.Direct = from == plainNew && o.First != nil && o.First.mayConstruct() && c.inOneScope(f, call.PC, first.PC)
	}
	c.addAllocation(o)
}

func (c *checker) addAllocation(o Object) {
	// Code that several functions share is in the chart of each.
	if o.In.holds(o.PC) {
		c.Allocations = append(c.Allocations, o)
	}
	if o.Overrun() {
		c.addOverrun(o)
	}
}

// firstCall returns the next call, in order of address, that has a pointer as its first argument.
func (f *Function) firstCall(from int32, pointer track.Value) *track.Call {
	for _, step := range f.chart.Steps[from:] {
		if step.Kind == track.Pass && f.chart.Calls[step.Index].Arguments[0] == pointer {
			return &f.chart.Calls[step.Index]
		}
	}
	return nil
}
