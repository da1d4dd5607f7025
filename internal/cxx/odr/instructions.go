package odr

import (
	"bytes"
	"slices"
	"strings"

	"linkonce/internal/arch/isa"
	abi "linkonce/internal/arch/target"
	"linkonce/internal/dwarf/producer"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// InstructionConflict is a function of which some copies need an extension that others avoid.
// Its first variant is the copies that need it, and its second those that avoid it.
type InstructionConflict struct {
	Conflict
	Needs isa.Set
	// Certain is false where the narrower copies may just have had no use for the extension.
	Certain bool
}

// scanned is a copy with what its instructions show.
type scanned struct {
	link.Copy
	isa.Usage
}

// Instructions finds the functions whose copies were compiled for different processors.
func (p *Peers) Instructions() ([]*InstructionConflict, []error) {
	found, errs := work.Search(p.pool, p.functions, p.compareInstructions)
	return oncePerFunction(found), errs
}

func scanCopy(c link.Copy) scanned {
	return scanned{c, abi.Of(c.File).Extensions(c.File.Bytes(c.Symbol))}
}

func usesDiffer(copies []link.Copy) bool {
	firstCode := copies[0].File.Bytes(copies[0].Symbol)
	var first scanned
	for _, c := range copies[1:] {
		if bytes.Equal(firstCode, c.File.Bytes(c.Symbol)) {
			continue
		}
		if first.File == nil {
			first = scanCopy(copies[0])
		}
		if scanCopy(c).Uses != first.Uses {
			return true
		}
	}
	return false
}

func scanObject(file *object.File) (usage isa.Usage) {
	for i := range file.Symbols {
		switch s := &file.Symbols[i]; {
		case file.IsCode(s) && !s.Is(object.Label):
			usage.Add(abi.Of(file).Extensions(file.Bytes(s)))
		case strings.HasPrefix(s.Name, "__aarch64_"): // outline atomics, which test for LSE when they run
			usage.Shuns |= isa.LSE
		}
	}
	return usage
}

func (p *Peers) compareInstructions(group *link.Group) (*InstructionConflict, error) {
	if !usesDiffer(group.Copies) {
		return nil, nil
	}
	copies := mapped(p.withoutDefaults(group.Copies), scanCopy)
	c := &InstructionConflict{}
	sure, unsure := map[link.Copy]isa.Set{}, map[link.Copy]isa.Set{}
	var doubted isa.Set
	for extension := isa.AVX; extension <= isa.SVE; extension <<= 1 {
		wide := slices.IndexFunc(copies, func(s scanned) bool { return s.Uses&extension != 0 })
		for _, narrow := range copies {
			if wide < 0 || narrow.Uses&extension != 0 {
				continue
			}
			switch p.avoids(narrow, copies[wide], extension) {
			case yes:
				c.Needs |= extension
				sure[narrow.Copy] |= extension
			case perhaps:
				doubted |= extension
				unsure[narrow.Copy] |= extension
			}
		}
	}
	if c.Certain = c.Needs != 0; !c.Certain {
		c.Needs, sure = doubted, unsure
	}
	if c.Needs == 0 {
		return nil, nil
	}
	variants := make([][]link.Copy, 2)
	for _, s := range copies {
		if s.Uses&c.Needs == c.Needs || s.Uses&c.Needs != 0 && sure[s.Copy] == 0 {
			variants[0] = append(variants[0], s.Copy)
		} else if sure[s.Copy] != 0 {
			variants[1] = append(variants[1], s.Copy)
		}
	}
	if len(variants[0]) == 0 { // each copy has an extension that another avoids
		variants[0], variants[1] = variants[1][:1], variants[1][1:]
		c.Needs &= scanCopy(variants[0][0]).Uses
	}
	if c.Needs == 0 || len(variants[1]) == 0 {
		return nil, nil
	}
	var err error
	c.Conflict, err = p.settle(group, variants, nil)
	return c, err
}

type verdict uint8

const (
	no verdict = iota
	perhaps
	yes
)

// avoids judges whether a copy that lacks an extension was compiled without it. With the same target, one copy
// may be vectorized and another not, so mere absence shows nothing.
func (p *Peers) avoids(narrow, wide scanned, extension isa.Set) verdict {
	whole := p.usages.Get(narrow.File, func() isa.Usage { return scanObject(narrow.File) })
	built, other := p.Debug(narrow.File).Compiler, p.Debug(wide.File).Compiler
	switch flagged := allowedByFlags(built, other, extension); {
	case narrow.Shuns&^wide.Shuns&extension != 0:
		return yes
	case whole.Uses&extension != 0:
		return no
	case flagged != perhaps:
		return yes - flagged
	case whole.Shuns&extension != 0:
		return yes
	// Had it been allowed, the extension would be used by a copy that is optimized as much.
	case p.isOptimized(narrow.Copy) || !p.isOptimized(wide.Copy):
		return yes
	// Nearly every processor with BMI has AVX, and the other way round.
	case extension == isa.BMI && whole.Uses&isa.AVX != 0:
		return no
	case extension == isa.BMI && whole.Shuns&wide.Uses&isa.AVX != 0:
		return yes
	}
	return perhaps
}

func (p *Peers) isOptimized(c link.Copy) bool {
	if compiler := p.Debug(c.File).Compiler; compiler.Name != "" {
		return compiler.Optimized
	}
	return !abi.Of(c.File).LooksUnoptimized(c.File.Bytes(c.Symbol))
}

var (
	// flagWords are parts of the flags that turn each extension on.
	flagWords = map[isa.Set][]string{
		isa.AVX: {"-mavx", "-mfma", "-mf16c"}, isa.AVX512: {"-mavx512", "-mavx10"}, isa.BMI: {"-mbmi", "-mlzcnt"},
		isa.LSE: {"+lse"}, isa.SVE: {"+sve"},
	}
	baselines = []string{
		"-march=x86-64", "-march=x86-64-v2", "-march=nocona", "-march=core2", "-march=nehalem", "-march=armv8-a",
	}
)

// targetFlags returns the recorded flags that choose the processor.
func targetFlags(c producer.Compiler) []string {
	return slices.DeleteFunc(slices.Clone(c.Flags), func(flag string) bool {
		return !strings.HasPrefix(flag, "-m") || strings.HasPrefix(flag, "-mtune") || strings.HasPrefix(flag, "-mno-")
	})
}

// allowedByFlags judges from recorded flags whether a unit could have used an extension that another did use.
func allowedByFlags(built, other producer.Compiler, extension isa.Set) verdict {
	flags := targetFlags(built)
	turnsOn := func(flag string) bool {
		return slices.ContainsFunc(flagWords[extension], func(word string) bool { return strings.Contains(flag, word) })
	}
	isBaseline := func(flag string) bool { return slices.Contains(baselines, flag) }
	isOtherProcessor := func(flag string) bool {
		return (strings.HasPrefix(flag, "-march=") || strings.HasPrefix(flag, "-mcpu=")) && !isBaseline(flag)
	}
	switch {
	case len(flags) == 0:
		return perhaps
	case slices.ContainsFunc(flags, turnsOn):
		return yes
	case !slices.ContainsFunc(flags, isOtherProcessor) && slices.ContainsFunc(flags, isBaseline):
		return no
	case slices.Equal(flags, targetFlags(other)):
		return yes
	}
	return perhaps
}

// TargetDifference names the recorded flags that widen the target of the copies that need more, or returns "".
func (p *Peers) TargetDifference(c *InstructionConflict) string {
	wide := c.Variants[0][0].File
	narrow := targetFlags(p.Debug(c.Variants[1][0].File).Compiler)
	flags := slices.DeleteFunc(targetFlags(p.Debug(wide).Compiler), func(flag string) bool {
		return slices.Contains(narrow, flag) || slices.Contains(baselines, flag)
	})
	if len(flags) == 0 {
		return ""
	}
	return wide.Name + " was built with " + strings.Join(flags[:min(len(flags), maxSettings)], " ")
}
