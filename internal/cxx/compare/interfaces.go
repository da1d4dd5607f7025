package compare

import (
	"fmt"

	"linkonce/internal/arch/target"
	"linkonce/internal/arch/track"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
)

// WithInterface compares the declaration of a C function with the code of a definition.
func WithInterface(expected *facts.Expected, defined facts.Copy) Verdict {
	declared, code, on := expected.Signature, defined.Interface(), target.Of(defined.File)
	if code == nil {
		return Verdict{}
	}
	if !declared.Prototyped {
		return Excused(excuse.NoPrototype)
	}
	parameters, all := expected.Registers, expected.Complete
	if all && declared.Variadic && code.Variadic && code.Named != len(parameters) {
		return Differs(Proven, namedDiffer(code.Named, len(parameters)))
	}
	if all && !declared.Variadic {
		if verdict := WithArguments(len(parameters), defined); verdict.IsDifferent() {
			return verdict
		}
	}
	for i, register := range parameters {
		if code.Parameters[i].Wide && register.Size < on.PointerSize {
			return Differs(Proven, fmt.Sprintf("its code takes parameter %d for a value of %d bytes, not %d",
				register.Parameter, on.PointerSize, register.Size))
		}
	}
	return Verdict{}
}

func namedDiffer(count, other int) string {
	return fmt.Sprintf("its code has %d integers or pointers before the variadic arguments, not %d", count, other)
}

// WithArguments compares the number of integers and pointers that a call passes with the code of a definition.
func WithArguments(passed int, defined facts.Copy) Verdict {
	code := defined.Interface()
	if code == nil {
		return Verdict{}
	}
	if code.Variadic && code.Named > passed {
		return Differs(Proven, namedDiffer(code.Named, passed))
	}
	var verdict Verdict
	last := len(target.Of(defined.File).Decoder().Arguments) - 1
	for register := last; register >= passed && !code.Variadic; register-- {
		if use := &code.Parameters[register]; use.Used {
			why := fmt.Sprintf("it takes at least %d integers or pointers, and gets %d; `%s` at %#x uses the last",
				register+1, passed, defined.Instruction(use.UsedAt), use.UsedAt)
			verdict = Worst(verdict, Differs(map[bool]Certainty{false: Likely, true: Proven}[use.Decides], why))
		}
	}
	return verdict
}

// WithCall compares the number of registers that a call sets with a definition. said is nil without debug information.
func WithCall(passed int, defined facts.Copy, said *facts.External) Verdict {
	if said == nil {
		return WithArguments(passed, defined)
	}
	if passed < min(int(said.Size), len(target.Of(defined.File).Decoder().Arguments)) {
		return Differs(Proven,
			fmt.Sprintf("it takes %d integers or pointers, and the call passes %d", said.Size, passed))
	}
	return Verdict{}
}

// WithResult compares a call whose integer result is used with a definition. said is nil without debug information.
func WithResult(defined facts.Copy, said *facts.External) Verdict {
	switch {
	case said == nil:
		if code := defined.Interface(); code != nil && code.NoResult {
			return Differs(Proven, "the caller uses an integer or a pointer that its code never returns")
		}
	case said.Kind == facts.Void:
		return Differs(Proven, "the caller uses a result, and it returns none")
	case said.Kind == facts.Floating:
		return Differs(Proven, "its result is a floating-point number, and the caller takes an integer or a pointer")
	}
	return Verdict{}
}

// Interfaces compares the code of two definitions of one name, whoever compiled them. The evidence has the first first.
func Interfaces(a, b *track.Interface) Verdict {
	switch {
	case a == nil || b == nil:
		return Verdict{}
	case a.Variadic && b.Variadic && a.Named != b.Named:
		return Differs(Proven, fmt.Sprintf("has %d and %d named parameters in the two", a.Named, b.Named))
	}
	for i := range a.Parameters {
		x, y := &a.Parameters[i], &b.Parameters[i]
		if x.Wide != x.Narrow && y.Wide != y.Narrow && x.Wide != y.Wide {
			width := map[bool]string{true: "64", false: "32"}
			return Differs(Likely, fmt.Sprintf("takes integer or pointer %d as %s and as %s bits in the two", i+1,
				width[x.Wide], width[y.Wide]))
		}
	}
	if a.Constant && b.Constant && a.Result != b.Result {
		return Differs(Proven, fmt.Sprintf("returns %d and %d in the two", a.Result, b.Result)).
			Lowered(Likely, excuse.SameInterface)
	}
	return Verdict{}
}
