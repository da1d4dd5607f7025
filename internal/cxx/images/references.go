package images

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"

	"linkonce/internal/arch/track"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/symname"
)

// reference is an instruction or a pointer that holds an address in its own image.
type reference struct{ from, to uint64 }

// span is the addresses of a function or variable.
type span struct{ start, end uint64 }

func (f *facts) spanOf(s *object.Symbol) span { return span{s.Addr, s.Addr + max(f.file.Extent(s), 1)} }

// references are in the order of their targets.
type references []reference

func (all references) sorted() references {
	object.SortByAddress(all, func(r reference) uint64 { return r.to })
	return all
}

func (all references) to(s span) references {
	all = all[sort.Search(len(all), func(i int) bool { return all[i].to >= s.start }):]
	return all[:sort.Search(len(all), func(i int) bool { return all[i].to >= s.end })]
}

// suspects says which functions may mention an address. A large library has millions of such pairs, so each is one
// number: the address, as far as it fits, above the function's place in entries.
type suspects struct {
	entries []uint64
	pairs   []uint64 // in order
	base    uint64   // that the addresses count from
}

func (all *suspects) pair(addr uint64, function int) uint64 {
	return min(addr-min(addr, all.base), math.MaxUint32)<<32 | uint64(function)
}

// of returns the entries of those that may mention a span, each once.
func (all *suspects) of(s span) (entries []uint64) {
	first, _ := slices.BinarySearch(all.pairs, all.pair(s.start, 0))
	for _, pair := range all.pairs[first:] {
		if pair > all.pair(s.end-1, math.MaxInt32) {
			break
		}
		entries = append(entries, all.entries[uint32(pair)])
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}

// readTargets finds those of code, or else of data.
func (f *facts) readTargets(ofCode bool) *suspects {
	code, all := f.code(), &suspects{}
	for entry := range code.Functions {
		if all.entries = append(all.entries, entry); len(all.entries) == 1 {
			all.base = entry - min(entry, math.MaxInt32)
		}
		code.Targets(entry, func(addr uint64, _ bool) {
			if code.NearCode(addr) == ofCode && (ofCode || f.mayChangeOrPoint(addr)) {
				all.pairs = append(all.pairs, all.pair(addr, len(all.entries)-1))
			}
		})
	}
	f.file.Release(f.file.Data)
	slices.Sort(all.pairs)
	all.pairs = slices.Clone(slices.Compact(all.pairs))
	return all
}

// mayChangeOrPoint leaves out plain constants, which no search asks for.
func (f *facts) mayChangeOrPoint(target uint64) bool {
	const kinds = object.Pointers | object.Writable
	return f.is(target, kinds) || f.is(target+track.TargetSlack, kinds)
}

// instructionsTo decodes only the functions that may mention a span.
func (f *facts) instructionsTo(s span) (found references) {
	near := span{s.start - min(s.start, track.TargetSlack), s.end}
	targets := f.dataTargets
	if f.code().NearCode(s.start) {
		targets = f.codeTargets
	}
	for _, entry := range targets().of(near) {
		found = append(found, f.operands.Get(entry, func() (all references) {
			f.code().Operands(entry, func(pc, addr uint64, _ bool) { all = append(all, reference{pc, addr}) })
			return slices.Clone(all.sorted())
		}).to(s)...)
	}
	slices.SortFunc(found, func(a, b reference) int {
		return cmp.Or(cmp.Compare(a.to, b.to), cmp.Compare(a.from, b.from))
	})
	return found
}

func (f *facts) readPointers(in object.SectionFlags) (found references) {
	for slot := range f.file.Slots(in, f.pointerSize) {
		to := f.file.PointerAt(slot)
		if to.Symbol != "" && (to.Addr == 0 || f.is(slot, object.Slots)) {
			to.Addr = 0
			if export := f.export(to.Symbol); export != nil {
				to.Addr = export.Addr
			}
		}
		if to.Addr != 0 && f.file.SectionAt(to.Addr) >= 0 {
			found = append(found, reference{slot, to.Addr})
		}
	}
	return found.sorted()
}

func (f *facts) referencesTo(s span) []reference {
	return append(f.instructionsTo(s), f.pointers().to(s)...)
}

// mentionsOf returns the instructions that have an address in a span, or that fetch one from a slot.
func (f *facts) mentionsOf(s span) (direct, fetching []uint64) {
	for _, r := range f.instructionsTo(s) {
		direct = append(direct, r.from)
	}
	for _, r := range f.loaderSlots().to(s) {
		for _, user := range f.instructionsTo(span{r.from, r.from + f.pointerSize}) {
			fetching = append(fetching, user.from)
		}
	}
	return direct, fetching
}

// usersOf returns the functions that mention a symbol.
func (f *facts) usersOf(s *object.Symbol) (functions []span) {
	direct, fetching := f.mentionsOf(f.spanOf(s))
	for _, pc := range slices.Concat(direct, fetching) {
		functions = append(functions, f.holder(pc))
	}
	slices.SortFunc(functions, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return slices.Compact(functions)
}

// holder returns the function, stub, slot or variable that an address is in. It is empty for data without a name.
func (f *facts) holder(addr uint64) span {
	switch {
	case f.is(addr, object.Stubs): // the slot is read by a stub's first or second instruction
		return span{addr - 4, addr + 1}
	case f.is(addr, object.Code):
		start, end := f.code().Function(addr)
		return span{start, end}
	case f.is(addr, object.Slots):
		return span{addr, addr + f.pointerSize}
	}
	if symbol := f.file.Covering(addr); symbol != nil {
		return f.spanOf(symbol)
	}
	return span{}
}

// liveness says what can run in one image of a program. A static library brings much that nothing calls, and
// the loader can send all calls of an exported function elsewhere.
type liveness struct {
	*facts
	program *link.Program
	image   *link.Image
	known   map[span]bool
}

// isLive walks back from a function or variable, along all that refers to it, to something that is used for sure.
func (l *liveness) isLive(start span) bool {
	seen := map[span]bool{start: true}
	for queue := []span{start}; len(queue) > 0; queue = queue[1:] {
		live, known := l.known[queue[0]]
		if live || !known && l.isRoot(queue[0]) {
			l.known[start] = true
			return true
		}
		if known {
			continue
		}
		for _, r := range l.referencesTo(queue[0]) {
			if next := l.holder(r.from); !seen[next] && l.staysHome(r) {
				seen[next] = true
				queue = append(queue, next)
			}
		}
	}
	for dead := range seen {
		l.known[dead] = false
	}
	return false
}

// staysHome reports whether a reference still leads to its own image once the loader has bound it.
func (l *liveness) staysHome(r reference) bool {
	if l.is(r.from, object.Code) {
		return true
	}
	b, bound := l.program.Resolve(l.image, l.file.PointerAt(r.from).Symbol)
	return !bound || b.To.Image == l.image
}

func (l *liveness) isRoot(s span) bool {
	if s == (span{}) {
		return true
	}
	for _, export := range l.exportsAt()[s.start] {
		// A plugin's exports are looked up by hand.
		if l.image.Plugin || len(l.program.Clients(export.Name)[l.image]) > 0 {
			return true
		}
	}
	if !l.is(s.start, object.Code) || l.is(s.start, object.Stubs) {
		return false
	}
	initializers, finalizers := l.hooks()
	symbol := l.symbolAt(s.start)
	if symbol.Name == "" { // nothing says how it is reached, unless something refers to it
		return len(l.referencesTo(s)) == 0
	}
	// Swift and Objective-C reach methods by offsets, which are not followed.
	return symbol.Name == "main" && l.image == l.program.Executable || isMethod(symbol.Name) ||
		symname.IsSwift(symbol.Name) || slices.Contains(initializers, s.start) || slices.Contains(finalizers, s.start)
}

func isMethod(name string) bool {
	return strings.HasPrefix(name, "-[") || strings.HasPrefix(name, "+[")
}

func (f *facts) isInstrumentation(s *object.Symbol) bool {
	runtime := f.instrumentation()
	return len(runtime) > 0 && slices.ContainsFunc(f.usersOf(s), func(user span) bool { return runtime[user.start] })
}

// readInstrumentation returns the starts of the functions that a profiler's or a sanitizer's entries lead to.
// Most of those have names that any library could have.
func (f *facts) readInstrumentation() map[uint64]bool {
	var queue []uint64
	for i := range f.file.Symbols {
		if s := &f.file.Symbols[i]; f.file.IsCode(s) && cxxname.IsInstrumentation(s.Name) {
			queue = append(queue, s.Addr)
		}
	}
	reached := map[uint64]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if _, addr := f.resolve(queue[0]); !reached[addr] && f.is(addr, object.Code) {
			reached[addr] = true
			queue = append(queue, f.code().References(addr)...)
		}
	}
	return reached
}
