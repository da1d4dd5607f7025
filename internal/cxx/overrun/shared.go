package overrun

import (
	"linkonce/internal/arch/track"
	"linkonce/internal/cxxname"
)

// blockBuiltBy returns the class of the block that make_shared allocates, if a function is its constructor.
func blockBuiltBy(function string) string {
	_, class := cxxname.StandardClass(function)
	if (class == "_Sp_counted_ptr_inplace" || class == "__shared_ptr_emplace") && cxxname.IsConstructor(function) {
		return class
	}
	return ""
}

// checkShared checks a make_shared that is not inlined. The block then passes through a guard object on its way
// from the allocator to its constructor, so the two are paired by the block's class.
func (c *checker) checkShared(f *Function, call *track.Call, constructor *Function, block string) {
	o := Object{Name: "make_shared", Exact: true, In: f, PC: call.PC}
	if o.Size = c.allocatedBy(f, block, map[*Function]bool{}); o.Size == 0 {
		return
	}
	if reach := c.reachOf(constructor, question{whole: true, building: true}).reach; reach != nil {
		o.Reach = &Reach{End: reach.End, In: f, PC: call.PC, Next: reach}
	}
	c.addAllocation(o)
}

// allocatedBy looks below a function for the standard allocator of a block, and returns what it takes for one.
func (c *checker) allocatedBy(f *Function, block string, seen map[*Function]bool) (size uint32) {
	for i := 0; size == 0 && c.isCharted(f) && i < len(f.chart.Calls); i++ {
		callee := c.callee(f.Code, &f.chart.Calls[i])
		if callee == nil || seen[callee] || !cxxname.MayMention(callee.Name(), block) || callee.buildsShared ||
			!callee.isStandard() {
			continue
		}
		if seen[callee] = true; callee.allocates(block) {
			size = c.askedFor(callee, map[*Function]bool{}, track.Unknown, track.Number(1))
		}
		if size == 0 {
			size = c.allocatedBy(callee, block, seen)
		}
	}
	return size
}

func (f *Function) allocates(block string) bool {
	if !cxxname.MayMention(f.Name(), cxxname.Spelled("allocate")) || cxxname.Parse(f.Name()).Last() != "allocate" {
		return false
	}
	_, forBlock := cxxname.Parse(f.Name()).Signature().Mention(block)
	return forBlock
}

// askedFor returns what a function asks operator new for when it is given some numbers. Whether libc++'s helpers take a
// count or a size depends on its version, so they are followed to the end.
func (c *checker) askedFor(f *Function, seen map[*Function]bool, given ...track.Value) (size uint32) {
	seen[f] = true
	chart := f.newChart(given...)
	for i := 0; size == 0 && chart != nil && i < len(chart.Calls); i++ {
		call := &chart.Calls[i]
		number, known := call.Arguments[0].Size()
		if known && allocatorOf(call) == plainNew {
			return number
		}
		if callee := c.callee(f.Code, call); known && callee != nil && !seen[callee] && callee.isStandard() {
			size = c.askedFor(callee, seen, call.Arguments[0])
		}
	}
	return size
}
