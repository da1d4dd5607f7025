package overrun

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"linkonce/internal/arch/track"
	"linkonce/internal/object"
)

const (
	// stretch stands for the code of one source file. A wrong size is wrong in all of that, so one caller will do.
	stretch = 1 << 16
	// sampleShare bounds the sampled callers of a larger image to a part of its code.
	sampleShare = 64
)

// plan is the choice of what to follow, since following all of a large image would take as long as linking it.
type plan struct {
	callers      []uint64            // in order
	sharedBlocks map[uint64]string   // by the address of a constructor
	samples      map[site]bool       // a site without a target stands for all calls of its function
	foreign      map[foreignSite]int // how many more of the calls are followed
}

type site struct{ caller, target uint64 }

// foreignSite is a call to the constructor of a foreign class, by its address or by the name of an import.
type foreignSite struct {
	site
	name string
}

func (p *plan) follows(f *Function, call *track.Call) bool {
	return p.samples[site{caller: f.Entry}] || p.samples[site{f.Entry, call.Target}]
}

// takesForeign reports whether a call is to be followed as a construction, and counts it.
func (p *plan) takesForeign(f *Function, call *track.Call) bool {
	at := foreignSite{site{f.Entry, call.Target}, call.Name}
	if call.Name != "" {
		at.target = 0
	}
	if p.foreign[at] == 0 {
		return false
	}
	p.foreign[at]--
	return true
}

// isNative reports whether an image may make C or C++ objects. Those of other languages have other conventions.
func isNative(file *object.File) bool {
	return file.Linked() && file.SectionNamed(".gopclntab") < 0 && file.SectionNamed("__gopclntab") < 0
}

// isStubOrLibrary is a quick test that passes each address for which the charter has a name.
func (code *Code) isStubOrLibrary(addr uint64) bool {
	if section := code.File.SectionAt(addr); section >= 0 {
		name := code.File.Sections[section].Name
		return strings.HasPrefix(name, ".plt") || strings.HasSuffix(name, "stubs") || code.LinkedIn()[addr] != ""
	}
	return false
}

// interest says why the callers of a function are followed. The lower, the sooner.
type interest uint8

const (
	none interest = iota
	allocates
	inLibrary
	constructs
)

func (c *checker) plan(s scope) *plan {
	p := &plan{sharedBlocks: map[uint64]string{}, samples: map[site]bool{}, foreign: map[foreignSite]int{}}
	if len(s.whole)+len(s.sampled) > 0 {
		c.addSpans(p, s)
	}
	for _, each := range s.foreign {
		c.addConstruction(p, each)
	}
	slices.Sort(p.callers)
	p.callers = slices.Compact(p.callers)
	return p
}

func (c *checker) addSpans(p *plan, s scope) {
	interests := map[uint64]interest{}
	for i := range c.code.names.Symbols {
		if symbol := &c.code.names.Symbols[i]; symbol.Defined() && strings.HasPrefix(symbol.Name, "_ZN") {
			if block := sharedBlock(symbol.Name); block != "" {
				p.sharedBlocks[symbol.Addr], interests[symbol.Addr] = block, allocates
			} else if symbol.Binding != object.Weak && !IsStandard(symbol.Name) && mayBeConstructor(symbol.Name) {
				interests[symbol.Addr] = constructs
				c.code.function(symbol.Addr).name = symbol.Name
			}
		}
	}
	for _, start := range c.code.Starts() {
		if slices.ContainsFunc(s.whole, func(in span) bool { return in.Low <= start && start < in.High }) {
			p.callers, p.samples[site{caller: start}] = append(p.callers, start), true
		}
	}
	for addr, name := range c.code.LinkedIn() {
		if allocators[name] != nil {
			interests[addr] = allocates
		}
	}
	c.sample(p, s.sampled, interests)
}

// maxNamesakes bounds the private functions of one name that are followed for one of them.
const maxNamesakes = 32

func (c *checker) addConstruction(p *plan, made construction) {
	tried := 0
	for caller := range c.Binary.Named(made.function.Name) {
		if tried++; tried > maxNamesakes || !c.Binary.IsCode(caller) {
			return
		}
		if p.callers = append(p.callers, caller.Addr); made.constructor == "" {
			continue
		}
		p.foreign[foreignSite{site{caller: caller.Addr}, made.constructor}] = otherCallers
		for constructor := range c.Binary.Named(made.constructor) {
			p.foreign[foreignSite{site: site{caller.Addr, constructor.Addr}}] = otherCallers
			p.sharedBlocks[constructor.Addr] = sharedBlock(made.constructor)
			c.code.function(constructor.Addr).name = made.constructor
		}
	}
}

// candidate is the smallest function of a stretch that calls a target.
type candidate struct {
	site
	size uint64
	interest
}

// sample chooses every function that allocates, and for each other callee of interest a caller in each stretch.
func (c *checker) sample(p *plan, scope []span, interests map[uint64]interest) {
	smallest := map[site]candidate{}
	c.eachCall(scope, interests, func(pc, target uint64, why interest) {
		start, end := c.code.Function(pc)
		key := site{pc / stretch, target}
		if why == allocates {
			p.callers = append(p.callers, start)
		} else if was, known := smallest[key]; !known || end-start < was.size {
			smallest[key] = candidate{site{start, target}, end - start, why}
		}
	})
	budget := int64(max(smallImage, c.code.CodeSize()/sampleShare))
	for _, each := range slices.SortedFunc(maps.Values(smallest), func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.interest, b.interest), cmp.Compare(a.size, b.size), cmp.Compare(a.caller, b.caller),
			cmp.Compare(a.target, b.target))
	}) {
		if budget -= int64(each.size); budget < 0 {
			break
		}
		p.callers, p.samples[each.site] = append(p.callers, each.caller), true
	}
}

// eachCall visits the calls to the functions of interest, to which it adds the imports as it meets them.
func (c *checker) eachCall(scope []span, interests map[uint64]interest, visit func(pc, target uint64, why interest)) {
	// Most calls are of no interest, and this says so more quickly than a map.
	var dull [1 << 10]uint64
	each := func(pc, target uint64) {
		recent := &dull[target>>2%uint64(len(dull))]
		if *recent == target {
			return
		}
		why, known := interests[target]
		if !known && c.code.isStubOrLibrary(target) {
			why = c.interestOfImport(c.code.charter.NameAt(target))
			interests[target] = why
		}
		if why == none {
			*recent = target
		} else {
			visit(pc, target, why)
		}
	}
	for _, s := range scope {
		c.code.SearchCalls(s.Low, s.High, each)
	}
}

// interestOfImport leaves out the languages' own libraries, whose names change when their types do.
func (c *checker) interestOfImport(name string) interest {
	if allocators[name] != nil {
		return allocates
	}
	if file, _ := c.resolve(c.code, name); file == nil || IsStandard(name) || IsRuntime(file) {
		return none
	} else if file != c.Binary {
		return inLibrary
	}
	if mayBeConstructor(name) {
		return constructs
	}
	return none
}
