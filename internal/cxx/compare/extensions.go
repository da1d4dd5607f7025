package compare

import (
	"slices"
	"strings"

	"linkonce/internal/arch/isa"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/dwarf/producer"
)

// Extension judges whether a copy that lacks an extension of the instruction set was compiled without it, where another
// uses it. With the same target, one copy may be vectorized and another not, so mere absence is only Possible.
func Extension(narrow, wide facts.Copy, extension isa.Set) Verdict {
	avoids, lacksOnly := Differs(Proven, ""), Excused(excuse.OtherOptimization)
	whole := narrow.UnitExtensions()
	allowed, known := allowedByFlags(narrow.Debug().Compiler, wide.Debug().Compiler, extension)
	switch {
	case narrow.Extensions().Shuns&^wide.Extensions().Shuns&extension != 0:
		return avoids
	case whole.Uses&extension != 0, known && allowed:
		return lacksOnly
	// Had it been allowed, the extension would be used by a copy that is optimized as much.
	case known, whole.Shuns&extension != 0, narrow.IsOptimized() || !wide.IsOptimized():
		return avoids
	// Nearly every processor with BMI has AVX, and the other way round.
	case extension == isa.BMI && whole.Uses&isa.AVX != 0:
		return lacksOnly
	case extension == isa.BMI && whole.Shuns&wide.Extensions().Uses&isa.AVX != 0:
		return avoids
	}
	return Differs(Possible, "")
}

var (
	// turnOn has the start of each flag, or of each part of one, that turns an extension on.
	turnOn = map[isa.Set][]string{
		isa.AVX: {"-mavx", "-mfma", "-mf16c"}, isa.AVX512: {"-mavx512", "-mavx10"}, isa.BMI: {"-mbmi", "-mlzcnt"},
		isa.LSE: {"lse"}, isa.SVE: {"sve"},
	}
	baselines = []string{
		"-march=x86-64", "-march=x86-64-v2", "-march=nocona", "-march=core2", "-march=nehalem", "-march=armv8-a",
	}
)

// IsBaseline reports whether a flag chooses a processor without any of the extensions.
func IsBaseline(flag string) bool { return slices.Contains(baselines, flag) }

// TargetFlags returns the recorded flags that choose the processor.
func TargetFlags(c producer.Compiler) []string {
	return slices.DeleteFunc(slices.Clone(c.Flags), func(flag string) bool {
		return !strings.HasPrefix(flag, "-m") || strings.HasPrefix(flag, "-mtune") || strings.HasPrefix(flag, "-mno-")
	})
}

// allowedByFlags judges from recorded flags whether a unit could have used an extension that another did use.
func allowedByFlags(built, other producer.Compiler, extension isa.Set) (allowed, known bool) {
	flags := TargetFlags(built)
	turnsOn := func(part string) bool {
		return slices.ContainsFunc(turnOn[extension], func(start string) bool { return strings.HasPrefix(part, start) })
	}
	isOtherProcessor := func(flag string) bool {
		return (strings.HasPrefix(flag, "-march=") || strings.HasPrefix(flag, "-mcpu=")) && !IsBaseline(flag)
	}
	switch {
	case len(flags) == 0:
		return false, false
	case slices.ContainsFunc(strings.Split(strings.Join(flags, "+"), "+"), turnsOn):
		return true, true
	case !slices.ContainsFunc(flags, isOtherProcessor) && slices.ContainsFunc(flags, IsBaseline):
		return false, true
	}
	return true, slices.Equal(flags, TargetFlags(other))
}
