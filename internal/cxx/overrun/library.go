package overrun

import (
	"strings"

	"linkonce/internal/arch/track"
	"linkonce/internal/cxxname"
)

// allocator says which arguments of a function make the size of the block that it returns.
type allocator struct {
	name    string // for messages
	factors []int
}

var (
	plainNew   = &allocator{"new", []int{0}}
	arrayNew   = &allocator{"new[]", []int{0}}
	allocators = map[string]*allocator{
		"_Znwm": plainNew, "_ZnwmRKSt9nothrow_t": plainNew,
		"_ZnwmSt11align_val_t": plainNew, "_ZnwmSt11align_val_tRKSt9nothrow_t": plainNew,
		"_ZnwmSt19__type_descriptor_t": plainNew,
		"_Znam":                        arrayNew, "_ZnamRKSt9nothrow_t": arrayNew, "_ZnamSt11align_val_t": arrayNew,

		"malloc": {"malloc", []int{0}}, "malloc_type_malloc": {"malloc", []int{0}},
		"calloc": {"calloc", []int{0, 1}}, "malloc_type_calloc": {"calloc", []int{0, 1}},
		"realloc": {"realloc", []int{1}}, "aligned_alloc": {"aligned_alloc", []int{1}},
		"xmalloc": {"xmalloc", []int{0}}, "xcalloc": {"xcalloc", []int{0, 1}},
		"g_malloc": {"g_malloc", []int{0}}, "g_malloc0": {"g_malloc0", []int{0}},
	}
)

// allocatorOf returns nil for a call that does not allocate.
func allocatorOf(call *track.Call) *allocator {
	if !call.IsLibrary() {
		return nil
	}
	return allocators[call.Name()]
}

// size returns what a call allocates, if that is a constant.
func (a *allocator) size(call *track.Call) (uint32, bool) {
	product := uint64(1)
	for _, argument := range a.factors {
		factor, known := call.Arguments[argument].Size()
		if product *= uint64(factor); !known {
			return 0, false
		}
	}
	// C often asks for one byte where a computed size is 0, on a path that the rest of the code rules out.
	return uint32(product), product < track.MaxOffset && (product > 1 || product == 1 && a == plainNew)
}

// isLibrary picks the functions that are known by name even where they are linked in.
func isLibrary(name string) bool {
	if len(name) > track.LongestKnown || strings.HasPrefix(name, "_ZN") && !cxxname.InStandard(name) {
		return false
	}
	return allocators[name] != nil || track.IsSizedDelete(name) || track.Ending(name) != 0 || track.Buffers(name) != nil
}
