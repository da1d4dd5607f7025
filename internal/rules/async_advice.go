package rules

import (
	"fmt"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/plain"
	"linkonce/internal/source"
	"linkonce/internal/swift/mangling"
)

// A test follows each of these to the letter with a real compiler and linker, so change them together.
const (
	defaultArgumentAdvice = "default the argument to nil, or add an overload, and make the closure inside the library."
	sleepAdvice           = "call ContinuousClock().sleep(until:) or Task.sleep(nanoseconds:), " +
		"which are not emitted into clients."
	targetAdvice       = "give the modules one deployment target."
	compilerAdvice     = "rebuild the library with the app's compiler."
	optimizationAdvice = "build both at one optimization level."
	inlinableAdvice    = "if the function is yours, take @inlinable or @_alwaysEmitIntoClient off it."
	dynamicAdvice      = "link the library dynamically, which keeps its copy apart."

	prelinkWithLD64 = "ld -r -arch ARCH -all_load libX.a -o X.o"
	prelinkWithGNU  = "ld -r --whole-archive libX.a -o X.o && objcopy --localize-hidden X.o"
)

// prelinkAdvice says how to make the hidden link-once symbols of one module local to it.
func prelinkAdvice(l *link.Inputs) string {
	command := "`" + strings.Replace(prelinkWithLD64, "ARCH", string(l.Arch), 1) + "` (no -keep_private_externs)"
	if l.Format.Traits().Groups { // there ld -r alone leaves them weak
		command = "`" + prelinkWithGNU + "`"
	}
	return "make the library's copy local: run " + command + ", with its archive or all its objects as libX.a, " +
		"and link X.o in their place."
}

// defaultArgumentFixes puts first the fix that is in the user's hands.
func defaultArgumentFixes(
	argument mangling.DefaultArgument, places []sourcePlace,
) (fixes []string, calls finding.Calls) {
	ownLibrary := false
	for _, at := range places {
		if theirs := source.DependencyOf(at.File) != ""; at.own {
			ownLibrary = !theirs
		} else if at.Line > 0 {
			calls.At = append(calls.At, at.Location)
		}
	}
	which := fmt.Sprintf("argument %d", argument.Index+1)
	if label := argument.Label(); label != "" {
		which = "`" + label + ":`"
	}
	calls.Action = fmt.Sprintf("pass %s explicitly in every call of %s", which, argument.Function)
	explicit := finding.CallsFix(calls, plain.List)
	if ownLibrary {
		calls.Fix = 1
		return []string{defaultArgumentAdvice, explicit}, calls
	}
	return []string{explicit, "ask the library's authors to " + defaultArgumentAdvice}, calls
}

// defaultArgumentCause is shared by the closures and thunks of one default argument.
func defaultArgumentCause(argument mangling.DefaultArgument) finding.Cause {
	return finding.Cause{Kind: finding.Setting,
		Key: fmt.Sprintf("argument %d of %s", argument.Index, argument.Function)}
}

func isSleepFor(symbol string) bool {
	return strings.Contains(symbol, "5sleep3for") && mangling.FromStandardLibrary(symbol)
}
