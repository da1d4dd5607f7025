package odr

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"linkonce/internal/arch/listing"
	"linkonce/internal/cxx/cxxinfo"
	"linkonce/internal/cxx/macro"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// bodyCache is the part of Cache for functions.
type bodyCache struct {
	keyed       object.Memo[[]keyedDefinition]
	imports     object.Memo[map[string]bool]
	sanitized   object.Memo[bool]
	differences sync.Map // from a pair to its *Difference, which may be nil
	headers     macro.Headers
}

// BodyConflict is a function that is written in one place, and yet was compiled to do different things.
type BodyConflict struct {
	Conflict // the first two variants are the sides of the Difference
	*Difference
	Others []string // the functions that differ in the same way
}

// pair is two copies of a function, the one that comes first in the link first.
type pair [2]written

// suspect is a function of which no two variants have the same bytes.
type suspect struct {
	group    *link.Group
	variants [][]link.Copy
	bodies   []written // one for each variant
}

// maxBodies bounds the variants of one function that are compared, each with each.
const maxBodies = 6

func (s *suspect) pairs() (pairs []pair) {
	bodies := s.bodies[:min(len(s.bodies), maxBodies)]
	for i, a := range bodies {
		for _, b := range bodies[i+1:] {
			pairs = append(pairs, pair{a, b})
		}
	}
	return pairs
}

// Bodies finds the functions that a macro, an overload or a specialization changed without moving them.
func (p *Peers) Bodies() (found []*BodyConflict, errs []error) {
	suspects, errs := work.Search(p.pool, p.functions, p.suspectOf)
	errs = append(errs, p.judge(suspects)...)
	for _, s := range suspects {
		c, err := p.bodyConflict(s)
		if errs = append(errs, err); c != nil {
			found = append(found, c)
		}
	}
	slices.SortStableFunc(found, func(a, b *BodyConflict) int {
		return cmp.Or(cmp.Compare(b.Certainty, a.Certainty), cmp.Compare(a.Name, b.Name))
	})
	return oncePerFunction(found), errs
}

// ByCause folds each conflict into the first that has its cause.
func ByCause(conflicts []*BodyConflict) (causes []*BodyConflict) {
	first := map[string]*BodyConflict{}
	for _, c := range conflicts {
		if earlier := first[c.Identity()]; earlier != nil {
			earlier.Others = append(earlier.Others, c.Name)
		} else {
			first[c.Identity()] = c
			causes = append(causes, c)
		}
	}
	return causes
}

// Identity names the cause of the conflict, which is the same with and without the source.
func (c *BodyConflict) Identity() string { return cmp.Or(c.shared, c.Name) }

func (p *Peers) suspectOf(group *link.Group) (*suspect, error) {
	var first uint64
	differ := false
	for _, c := range group.Copies {
		if w := p.bodyOf(c); w.Definition != nil {
			digest, err := digestOf(w)
			if err != nil {
				return nil, err
			}
			first = cmp.Or(first, digest)
			differ = differ || digest != first
		}
	}
	if !differ || strings.HasPrefix(group.Name, "_ZT") {
		return nil, nil
	}
	copies := filtered(p.withoutDefaults(group.Copies), func(c link.Copy) bool {
		return p.bodyOf(c).Definition != nil && !isFolded(c)
	})
	s := &suspect{group: group, variants: partition(copies, func(a, b link.Copy) bool {
		return atomic.LoadUint64(&p.bodyOf(a).Digest) == atomic.LoadUint64(&p.bodyOf(b).Digest)
	})}
	s.bodies = mapped(s.variants, func(variant []link.Copy) written { return p.bodyOf(variant[0]) })
	return s, nil
}

// bodyOf returns the code of a copy that debug information describes. For an image that has none of its own, that is
// in one of its objects.
func (p *Peers) bodyOf(c link.Copy) written {
	if p.process != nil {
		if described := p.described(c); described.File.Kind == object.Relocatable {
			c = described
		}
	}
	if !c.File.IsCode(c.Symbol) {
		return written{}
	}
	return written{c, p.Debug(c.File).DefinitionAt(c.Symbol.Addr)}
}

// digestOf sums up a copy's bytes and what they refer to, once for all links.
func digestOf(w written) (uint64, error) {
	if sum := atomic.LoadUint64(&w.Digest); sum != 0 {
		return sum, nil
	}
	scratch := digestScratch.Get().(*digester)
	defer digestScratch.Put(scratch)
	sum, err := scratch.sum(w)
	atomic.StoreUint64(&w.Digest, sum)
	return sum, err
}

type digester struct {
	relocs []object.Reloc
	bytes  []byte
}

var digestScratch = sync.Pool{New: func() any { return new(digester) }}

func (d *digester) sum(w written) (sum uint64, err error) {
	file, symbol := w.File, w.Symbol
	code := file.FromIn(file.SectionNear(symbol, symbol.Addr), symbol.Addr)
	d.bytes = append(d.bytes[:0], code[:min(uint64(len(code)), cmp.Or(uint64(w.Size), file.Extent(symbol)))]...)
	size := uint64(len(d.bytes))
	var relocs []object.Reloc
	switch section := &file.Sections[symbol.Section]; {
	case file.Linked():
		return d.sumLinked(w, size)
	case section.Is(object.Grouped): // it has the section to itself, so nothing is gained by keeping these
		d.relocs, err = file.ReadRelocs(d.relocs, int(symbol.Section))
		relocs = d.relocs
	default:
		relocs, err = file.Relocs(int(symbol.Section))
	}
	if err != nil {
		return 0, err
	}
	start := symbol.Addr - file.Sections[symbol.Section].Addr
	for _, r := range object.Within(relocs, start, size) {
		if at := r.Offset - start; !file.Arch.IsARM() {
			clear(d.bytes[at:min(at+uint64(r.Size), size)])
		}
		if r.Symbol != object.NoSymbol && file.Symbols[r.Symbol].Binding != object.Local {
			d.bytes = append(d.bytes, file.Symbols[r.Symbol].Name...)
			d.bytes = binary.LittleEndian.AppendUint64(d.bytes, uint64(r.Addend))
		} else if addr, here := file.TargetAddr(r); here {
			d.bytes = appendLocal(d.bytes, file, file.TargetSection(r), addr)
		}
	}
	return xxh3.Hash(d.bytes) | 1, nil
}

func (d *digester) sumLinked(w written, size uint64) (uint64, error) {
	steps, err := listing.Of(w.File, w.Symbol.Addr, size)
	d.bytes = d.bytes[:0]
	for _, step := range steps {
		switch t := step.Target; {
		case t == nil:
			d.bytes = append(d.bytes, step.Bytes...)
		case t.Here && (t.Name == "" || t.Local):
			d.bytes = appendLocal(d.bytes, w.File, w.File.SectionAt(t.Addr), t.Addr)
		default:
			d.bytes = append(d.bytes, t.Name...)
		}
	}
	return xxh3.Hash(d.bytes) | 1, err
}

// appendLocal appends a private function's name, or a literal: a string, or what may be a number if that is short.
func appendLocal(to []byte, file *object.File, section int, addr uint64) []byte {
	if section < 0 || file.Sections[section].Is(object.Writable) {
		return to
	}
	if file.Sections[section].Is(object.Code) {
		if function := file.Covering(addr); function != nil {
			return append(to, function.Name...)
		}
		return to
	}
	data := file.FromIn(section, addr)
	text, _ := object.CString(data, 0)
	return append(to, data[:min(len(data), max(len(text), 8))]...)
}

// judge looks at each pair that is new. Debug information is read again only for those whose code gives a reason.
func (p *Peers) judge(suspects []*suspect) []error {
	var pairs []pair
	for _, s := range suspects {
		for _, each := range s.pairs() {
			if _, judged := p.differences.Load(each); !judged {
				pairs = append(pairs, each)
			}
		}
	}
	errs := make([]error, len(pairs))
	worthwhile := make([]bool, len(pairs))
	found := make([]*Difference, len(pairs))
	p.pool.Each(len(pairs), func(_, i int) {
		if found[i] = p.twinClass(pairs[i]); found[i] == nil {
			worthwhile[i], errs[i] = p.mayDiffer(pairs[i])
		}
	})
	wanted := map[written]bool{}
	for i, each := range pairs {
		if worthwhile[i] {
			wanted[each[0]], wanted[each[1]] = true, true
		}
	}
	outlines, unread := p.outlinesOf(slices.Collect(maps.Keys(wanted)))
	p.pool.Each(len(pairs), func(_, i int) {
		if worthwhile[i] {
			found[i], errs[i] = p.differenceOf(pairs[i], outlines)
		}
		if errs[i] == nil && p.pool.Context.Err() == nil {
			p.differences.Store(pairs[i], found[i])
		}
	})
	return slices.Concat(errs, unread)
}

func (p *Peers) outlinesOf(copies []written) (map[*cxxinfo.Definition]*cxxinfo.Outline, []error) {
	wanted := map[*object.File][]*cxxinfo.Definition{}
	for _, w := range copies {
		file := p.described(w.Copy).File
		wanted[file] = append(wanted[file], w.Definition)
	}
	files := slices.SortedFunc(maps.Keys(wanted), func(a, b *object.File) int { return cmp.Compare(a.Name, b.Name) })
	read := make([][]cxxinfo.Outline, len(files))
	errs := make([]error, len(files))
	p.pool.Each(len(files), func(_, i int) { read[i], errs[i] = cxxinfo.Outlines(files[i], wanted[files[i]]) })
	outlines := map[*cxxinfo.Definition]*cxxinfo.Outline{}
	for i, file := range files {
		for j := range read[i] {
			outlines[wanted[file][j]] = &read[i][j]
		}
	}
	for _, w := range copies {
		// Clang marks only some of an object's functions as optimized.
		if outline := outlines[w.Definition]; outline != nil && !w.File.Linked() {
			outline.Compiler.Optimized = outline.Compiler.Optimized || p.Debug(w.File).Compiler.Optimized
		}
	}
	return outlines, errs
}

func (p *Peers) judged(a, b written) *Difference {
	for _, each := range []pair{{a, b}, {b, a}} {
		if d, ok := p.differences.Load(each); ok {
			return d.(*Difference)
		}
	}
	return nil
}

// bodyConflict takes the surest difference. Any other variant goes with the side from which it does not differ.
func (p *Peers) bodyConflict(s *suspect) (*BodyConflict, error) {
	c := &BodyConflict{}
	var sides pair
	for _, each := range s.pairs() {
		if d := p.judged(each[0], each[1]); d != nil && (c.Difference == nil || d.Certainty > c.Certainty) {
			c.Difference, sides = d, each
		}
	}
	if c.Difference == nil {
		return nil, nil
	}
	variants := make([][]link.Copy, 2)
	for i, each := range s.bodies {
		for side := range sides {
			if each == sides[side] {
				variants[side] = slices.Concat(s.variants[i], variants[side])
			} else if p.judged(each, sides[side]) == nil && p.judged(each, sides[1-side]) != nil {
				variants[side] = append(variants[side], s.variants[i]...)
			}
		}
	}
	var err error
	c.Conflict, err = p.settle(s.group, variants, nil)
	return c, err
}
