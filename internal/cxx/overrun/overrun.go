// Package overrun compares the room that C and C++ code gives an object with how far the code that it hands the
// object to goes into it. It reads machine code, so a library needs neither debug information nor symbols.
//
// Only what happens on every path counts. A function may test a length or a tag before it goes further, a base class
// may cast itself to a derived one, and a constructor may fill storage that trails the object.
package overrun

import (
	"slices"

	"linkonce/internal/arch/track"
	"linkonce/internal/cxx/cxxinfo"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// Client is an image whose objects are checked.
type Client struct {
	Binary *object.File
	Link   *link.Link // that made it, with no objects where they are not known
	// Libraries says that it loads some library from disk, beyond those of C and C++ themselves.
	Libraries bool
	// Resolve finds what an image's import is bound to, or returns nil. It is nil where the binary is in no program.
	Resolve func(from *object.File, name string) (*object.File, uint64)
	// Types returns the layouts that one of the link's objects has.
	Types func(*object.File) []cxxinfo.TypeHash
	Cache *Cache
}

// Storage is where an object lives.
type Storage uint8

// The kinds of storage.
const (
	Heap Storage = iota
	Stack
	Global
	Member
)

// Object is an object that the client makes room for.
type Object struct {
	Storage Storage
	// Name is that of the allocator, the variable or the member. It is empty for a slot on the stack that has none.
	Name  string
	Size  uint32
	Exact bool // else Size is only the distance to whatever follows
	In    *Function
	PC    uint64 // of the call that allocates it, or else of that which is given it
	Reach *Reach // nil if nothing is seen to touch it
	// First is the first function that a block from the heap is handed to, as its first argument. It may be nil.
	First *Function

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

// maxAskers bounds the searches for who asked for an object.
const maxAskers = 64

type checker struct {
	Client
	*Result
	code      *Code
	codes     map[*object.File]*Code
	files     map[*object.File]*debugFile
	described map[*Function]*described
	spent     uint64 // bytes of debug information
	depth     int
	floods    [maxDepth + 2]flood // by depth
}

// Check follows the objects of a linked image. The result is empty for one that has no C or C++ to speak of.
func Check(pool *work.Pool, client Client) *Result {
	c := &checker{Client: client, Result: &Result{Sources: &Sources{client: client}}}
	if !isNative(client.Binary) {
		return c.Result
	}
	chosen := client.scope(pool)
	if c.gap(chosen.gap); chosen.whole == nil && chosen.sampled == nil && len(chosen.foreign) == 0 {
		return c.Result
	}
	c.code = newCode(track.NewCImage(client.Binary, isLibrary), client.Binary)
	if debug := client.Link.Debug; debug != nil && len(debug.Symbols) > len(client.Binary.Symbols) {
		c.code.names = debug
	}
	if len(c.code.names.Symbols) == 0 {
		c.gap(noNames)
	}
	c.codes = map[*object.File]*Code{client.Binary: c.code}
	c.files, c.described = map[*object.File]*debugFile{}, map[*Function]*described{}
	plan := c.plan(chosen)
	for _, f := range c.code.chartAll(pool, plan.callers) {
		if pool.Context.Err() != nil {
			break
		}
		if f.chart != nil {
			c.checkFunction(f, plan)
		} else {
			c.gap(tooLarge)
		}
	}
	c.Causes = byCause(c.Overruns)
	c.release()
	return c.Result
}

// release lets go of all but the result, which outlives the check of its link.
func (c *checker) release() {
	for _, o := range c.Overruns[:min(len(c.Overruns), maxAskers)] {
		o.Asker, o.AskedAt = o.asker()
	}
	for _, code := range c.codes {
		for _, f := range code.functions {
			f.chart, f.reaches, f.uses = nil, nil, nil
		}
		code.charter, code.functions, code.imports, code.tables = nil, nil, nil, nil
	}
}

func (c *checker) addOverrun(o Object) {
	o.Asker, o.AskedAt = o.In, o.PC
	c.Overruns = append(c.Overruns, &o)
}

func (c *checker) gap(reason string) {
	if reason != "" && !slices.Contains(c.Gaps, reason) {
		c.Gaps = append(c.Gaps, reason)
	}
}

func (c *checker) checkFunction(f *Function, plan *plan) {
	for at := range f.chart.Steps {
		step := &f.chart.Steps[at]
		if step.Kind != track.Pass {
			continue
		}
		call := &f.chart.Calls[step.Index]
		if from := allocators[call.Name]; from != nil {
			c.checkAllocation(f, int32(at), call, from)
		} else if plan.sharedBlocks[call.Target] != "" {
			c.checkShared(f, call, plan.sharedBlocks[call.Target])
		} else if sampled := plan.follows(f, call); sampled || plan.takesForeign(f, call) {
			c.checkArguments(f, int32(at), call, !sampled)
		}
	}
}

func (c *checker) checkAllocation(f *Function, at int32, call *track.Call, from *allocator) {
	size, constant := from.size(call)
	if !constant || call.Result == track.Unknown {
		return
	}
	o := Object{Name: from.name, Size: size, Exact: true, In: f, PC: call.PC}
	o.Reach = c.flood(f, at+1, call.Result, question{whole: true}).reach
	if first := f.firstCall(at+1, call.Result); first != nil {
		o.First = c.callee(f.Code, first)
	}
	c.addAllocation(o)
}

func (c *checker) addAllocation(o Object) {
	// Code that several functions share is in the chart of each.
	if start, _ := o.In.Function(o.PC); start == o.In.Entry {
		c.Allocations = append(c.Allocations, o)
	}
	if o.Overrun() {
		c.addOverrun(o)
	}
}

// firstCall returns the next call, in order of address, that has a pointer as its first argument.
func (f *Function) firstCall(from int32, pointer track.Value) *track.Call {
	for _, step := range f.chart.Steps[from:min(int(from)+longChart, len(f.chart.Steps))] {
		if step.Kind == track.Pass && f.chart.Calls[step.Index].Arguments[0] == pointer {
			return &f.chart.Calls[step.Index]
		}
	}
	return nil
}
