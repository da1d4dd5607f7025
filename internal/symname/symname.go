// Package symname classifies symbol names and makes them readable. Names come without Mach-O's leading underscore.
package symname

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"linkonce/internal/cxxname"
	"linkonce/internal/swift/mangling"
)

// How Swift's names start, other than manglings; and its data for Objective-C, as in OBJC_CLASS_$__TtC3App4View.
var (
	swiftPrefixes = []string{
		"__swift_", "_swift_", "_swift1_", "associated conformance ", "async_Main", "default associated ",
		"get_witness_table ", "get_type_metadata ", "get_underlying_type_metadata ", "get_underlying_witness ",
		"got.$", "generic environment ", "keypath_get_selector_", "keypath_once", "flat unique ", "symbolic ",
		"swift_async_extendedFramePointerFlags", "swift_willThrowTyped", "l_$s", "l_got.$", "l__swift", "l_async_Main",
	}
	classDataPrefixes = []string{
		"OBJC_", "_DATA_", "_METACLASS_DATA_", "_IVARS_", "_PROTOCOL", "_PROPERTIES_", "_INSTANCE_METHODS_",
		"_CLASS_METHODS_",
	}
)

// IsSwift reports whether a name is one that the Swift compiler emits.
func IsSwift(name string) bool {
	starts := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	return !cxxname.IsMangled(name) && (mangling.Is(name) || slices.ContainsFunc(swiftPrefixes, starts) ||
		slices.ContainsFunc(classDataPrefixes, starts) && strings.Contains(name, "__Tt"))
}

// maxNameLog2 bounds a C++ name, whose substitutions can make it exponentially longer than its mangling.
const maxNameLog2 = 12

// Readable returns a name as its author would know it, or unchanged if it is not mangled.
func Readable(name string) string {
	if mangling.Is(name) {
		return mangling.Readable(name)
	}
	return cmp.Or(demangle.Filter(name, demangle.MaxLength(maxNameLog2)), name)
}
