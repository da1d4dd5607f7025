package track

import "linkonce/internal/cxxname"

// IsSizedDelete reports whether a function is an operator delete that is given the size of its block.
func IsSizedDelete(name string) bool { return name == "_ZdlPvm" || name == "_ZdlPvmSt11align_val_t" }

// Ending says how a function that does not return ends a path. The program may count on a throw, as where a checked
// cast refuses a small object. It does not count on an abort, or on running out of memory.
func Ending(name string) StepKind {
	switch name {
	case "abort", "__assert_fail", "__assert_rtn", "__stack_chk_fail", "__chk_fail", "_Unwind_Resume",
		"_ZSt9terminatev", "__cxa_throw_bad_array_new_length", "_ZSt17__throw_bad_allocv",
		"_ZSt28__throw_bad_array_new_lengthv", "_ZSt20__throw_length_errorPKc", "_ZSt19__throw_logic_errorPKc",
		"_ZSt16__throw_bad_castv", "_ZSt20__throw_system_errori", "g_assertion_message_expr":
		return Abort
	case "__cxa_throw", "__cxa_rethrow", "__cxa_bad_cast", "__cxa_bad_typeid", "objc_exception_throw",
		"exit", "_exit", "_Exit", "err", "errx", "pthread_exit", "longjmp", "_longjmp", "siglongjmp", "__longjmp_chk":
		return Throw
	}
	if len(name) <= LongestKnown && cxxname.MayMention(name, "__throw_") && throwers[cxxname.Parse(name).Qualified()] {
		return Throw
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

// LongestKnown is the length of the longest symbol that is known. Most C++ names are longer, and need not be read.
const LongestKnown = len("_ZSt19__throw_regex_errorNSt15regex_constants10error_typeE")
