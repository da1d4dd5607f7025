package cxxname

import (
	"slices"
	"strings"
)

// This file knows the names that compilers and their runtime libraries use.

// ClassInfoTables are the virtual tables of the runtime's classes that describe classes. The type information of each
// class starts with a pointer into one.
var ClassInfoTables = []string{
	"_ZTVN10__cxxabiv117__class_type_infoE",
	"_ZTVN10__cxxabiv120__si_class_type_infoE",
	"_ZTVN10__cxxabiv121__vmi_class_type_infoE",
}

// OnlyInLLVMsRuntime is a function that libc++abi has and libsupc++ lacks.
const OnlyInLLVMsRuntime = "_ZNK10__cxxabiv117__class_type_info9can_catchEPKNS_16__shim_type_infoERPv"

// OfType returns a symbol for a type, from the string that its type information holds.
func OfType(kind Kind, typeName string) string { return prefixes[kind] + typeName }

func startsWithAny(symbol string, starts ...string) bool {
	return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(symbol, start) })
}

// IsInitializer reports whether a compiler made a function to construct the variables of a file.
func IsInitializer(symbol string) bool {
	return startsWithAny(symbol,
		"_GLOBAL__sub_I", "_GLOBAL__I", "__cxx_global_var_init", "_Z41__static_initialization_and_destruction")
}

// IsFinalizer reports whether a compiler made a function to destroy a variable.
func IsFinalizer(symbol string) bool {
	return startsWithAny(symbol, "__tcf_", "__cxx_global_array_dtor")
}

// IsInstrumentation reports whether a function is an entry to the runtime of a profiler or a sanitizer.
func IsInstrumentation(symbol string) bool {
	return startsWithAny(symbol, "__llvm_gcov_", "__llvm_profile_", "__gcov_", "__sanitizer_", "__ubsan_", "__xray_")
}

// Allocates reports whether a function of the C or C++ library returns something that must be released once.
func Allocates(symbol string) bool {
	return slices.Contains([]string{"malloc", "calloc", "strdup", "fopen", "_Znwm", "_Znam", "_Znwj", "_Znaj"}, symbol)
}

// Releases reports whether a function releases what one that Allocates has returned.
func Releases(symbol string) bool {
	return symbol == "free" || symbol == "fclose" || startsWithAny(symbol, "_Zdl", "_Zda")
}

// The C library's functions and variables that a program may replace, and what each project copies for portability.
var replaceable = strings.Fields(`malloc calloc realloc reallocarray free cfree memalign posix_memalign aligned_alloc
	valloc pvalloc malloc_usable_size error_print_progname program_name program_invocation_name
	program_invocation_short_name optarg optind opterr optopt getopt getopt_long getopt_long_only main _init _fini
	xmalloc xcalloc xrealloc xreallocarray xfree xstrdup xstrndup xmemdup xzalloc xalloc_die xexit xasprintf
	xmalloc_failed xmalloc_set_program_name xstrerror yywrap xerbla_ cblas_xerbla
	strlcpy strlcat strtonum strmode vis strvis strnvis strvisx unvis strunvis recallocarray freezero readpassphrase
	arc4random arc4random_buf arc4random_uniform explicit_bzero setproctitle getprogname closefrom fgetln`)

// IsReplaceable reports whether programs define a name in place of a library's on purpose.
func IsReplaceable(symbol string) bool {
	return slices.Contains(replaceable, symbol) ||
		startsWithAny(symbol, "_Znw", "_Zna", "_Zdl", "_Zda", "obstack_", "_obstack_", "argp_", "__")
}

// IsAuthored reports whether a function or variable is one that a program's author wrote, and not the toolchain.
// The name of a static local in C has a dot, and so has that of a variable which a linker renamed.
// On Mach-O, a thread-local's first value has the variable's name with a suffix.
func IsAuthored(symbol string) bool {
	if kind := KindOf(symbol); kind != Plain {
		return kind == Entity && !strings.HasSuffix(symbol, "$tlv$init") && Parse(symbol).IsUsers()
	}
	return !IsReserved(symbol) && !strings.ContainsAny(symbol, "$ ") && symbol != "_dyld_private" &&
		!startsWithAny(symbol, "OBJC_", "DW.ref.", ".", "completed.", "OUTLINED_FUNCTION_")
}
