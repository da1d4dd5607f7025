package overrun

import (
	"strings"

	"linkonce/internal/arch/track"
)

// maxHops bounds the calls between make_shared and operator new.
const maxHops = 6

// sharedBlock returns the mangled name of the block that make_shared allocates, given that of its constructor.
func sharedBlock(name string) string {
	const gnu, llvm = "23_Sp_counted_ptr_inplaceI", "20__shared_ptr_emplaceI"
	switch {
	case strings.HasPrefix(name, "_ZNSt"+gnu) && mayBeConstructor(name):
		return gnu
	case strings.HasPrefix(name, "_ZNSt3__1"+llvm) && mayBeConstructor(name):
		return llvm
	}
	return ""
}

// checkShared checks a make_shared that is not inlined. The block then passes through a guard object on its way
// from the allocator to its constructor, so the two are paired by name.
func (c *checker) checkShared(f *Function, call *track.Call, block string) {
	o := Object{Name: "make_shared", Exact: true, In: f, PC: call.PC, First: f.function(call.Target)}
	if o.Size = c.allocatedBy(f, block, maxHops); o.Size == 0 {
		return
	}
	if reach := c.reachOf(o.First, question{whole: true, building: true}).reach; reach != nil {
		o.Reach = &Reach{End: reach.End, In: f, PC: call.PC, Next: reach}
	}
	c.addAllocation(o)
}

// allocatedBy looks below a function for the standard allocator of a block, and returns what it takes for one.
func (c *checker) allocatedBy(f *Function, block string, hops int) (size uint32) {
	_, end := f.Function(f.Entry)
	f.SearchCalls(f.Entry, end, func(_, target uint64) {
		callee := c.callee(f.Code, &track.Call{Target: target, Name: f.charter.NameAt(target)})
		if size > 0 || hops == 0 || callee == nil {
			return
		}
		name := callee.Name()
		if !IsStandard(name) || !strings.Contains(name, block) || !strings.Contains(name, "llocat") {
			return
		}
		if strings.Contains(name, "8allocate") {
			size = c.asked(callee, maxHops, track.Unknown, track.Number(1))
		}
		if size == 0 && sharedBlock(name) == "" {
			size = c.allocatedBy(callee, block, hops-1)
		}
	})
	return size
}

// asked returns what a function asks operator new for when it is given some numbers. Whether libc++'s helpers take a
// count or a size depends on its version, so they are followed to the end.
func (c *checker) asked(f *Function, hops int, given ...track.Value) uint32 {
	chart := f.charter.Chart(f.Entry, given...)
	if chart == nil || hops == 0 {
		return 0
	}
	for i := range chart.Calls {
		call := &chart.Calls[i]
		size, known := call.Arguments[0].Size()
		if !known {
			continue
		}
		if allocators[call.Name] == plainNew {
			return size
		}
		if callee := c.callee(f.Code, call); callee != nil && strings.Contains(callee.Name(), "__libcpp_") {
			if size = c.asked(callee, hops-1, call.Arguments[0]); size > 0 {
				return size
			}
		}
	}
	return 0
}
