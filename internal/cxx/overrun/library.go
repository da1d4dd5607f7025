package overrun

import (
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

func isSizedDelete(name string) bool { return name == "_ZdlPvm" || name == "_ZdlPvmSt11align_val_t" }

// ending says how a function that does not return ends a path. The program may count on a throw, as where a checked
// cast refuses a small object. It does not count on an abort, or on running out of memory.
func ending(name string) track.StepKind {
	switch name {
	case "abort", "__assert_fail", "__assert_rtn", "__stack_chk_fail", "__chk_fail", "_Unwind_Resume",
		"_ZSt9terminatev", "__cxa_throw_bad_array_new_length", "_ZSt17__throw_bad_allocv",
		"_ZSt28__throw_bad_array_new_lengthv", "_ZSt20__throw_length_errorPKc", "_ZSt19__throw_logic_errorPKc",
		"_ZSt16__throw_bad_castv", "_ZSt20__throw_system_errori", "g_assertion_message_expr":
		return track.Abort
	case "__cxa_throw", "__cxa_rethrow", "__cxa_bad_cast", "__cxa_bad_typeid", "objc_exception_throw",
		"exit", "_exit", "_Exit", "err", "errx", "pthread_exit", "longjmp", "_longjmp", "siglongjmp", "__longjmp_chk":
		return track.Throw
	}
	if len(name) <= longestKnown && cxxname.InStandard(name) && throwers[cxxname.Parse(name).Qualified()] {
		return track.Throw
	}
	return 0
}

// throwers has the other functions with which libstdc++ throws.
var throwers = map[string]bool{
	"std::__throw_bad_exception": true, "std::__throw_bad_typeid": true, "std::__throw_bad_function_call": true,
	"std::__throw_domain_error": true, "std::__throw_invalid_argument": true, "std::__throw_out_of_range": true,
	"std::__throw_out_of_range_fmt": true, "std::__throw_runtime_error": true, "std::__throw_range_error": true,
	"std::__throw_overflow_error": true, "std::__throw_underflow_error": true, "std::__throw_ios_failure": true,
	"std::__throw_future_error": true, "std::__throw_regex_error": true, "std::__throw_bad_weak_ptr": true,
	"std::__throw_bad_variant_access": true, "std::__throw_bad_optional_access": true,
}

// longestKnown is the length of the longest symbol in this file. Most C++ names are longer, and need not be read.
const longestKnown = len("_ZSt19__throw_regex_errorNSt15regex_constants10error_typeE")

// isLibrary picks the functions that are known by name even where they are linked in.
func isLibrary(name string) bool {
	return len(name) <= longestKnown &&
		(allocators[name] != nil || isSizedDelete(name) || ending(name) != 0 || track.Buffers(name) != nil)
}
