package overrun

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxxname"
	"linkonce/internal/object"
)

// precedent is a link that has been followed. The programs of a build have most of their objects in common, and a
// function of those needs no second look unless it can lead to something that the other objects have changed.
// It shares no memory with the link's files.
type precedent struct {
	setting  setting
	objects  []*member
	mentions map[uint64]int32        // by name: the objects that define or use it
	clean    map[uint64][]Allocation // by function, with each PC counted from the entry
	apart    map[uint64]bool         // the functions that no object defines or uses, such as those of the C runtime
	asked    map[uint64]bool         // the names that libraries looked up
}

// setting is what must be the same beside the objects.
type setting struct {
	libraries any
	kind      object.Kind
	linker    string
	described bool
}

// member is an object, as a precedent has it.
type member struct {
	symbols []memberSymbol
	latest  atomic.Pointer[precedent]
}

type memberSymbol struct {
	name     uint64
	digest   uint64 // of what others depend on; 0 where it is only used, and for a local function
	external bool
	isCalled bool // code reaches it by a call, and not by way of data
	defined  bool
}

var members object.Memo[*member]

func memberOf(file *object.File) *member {
	return members.Get(file, func() *member {
		m := &member{}
		for i := range file.Symbols {
			if s := &file.Symbols[i]; !s.Is(object.Label) && (s.Binding != object.Local || file.IsCode(s)) {
				m.symbols = append(m.symbols, memberSymbol{
					facts.NameKey(s.Name), digestOf(file, s), s.Binding != object.Local,
					file.IsCode(s) && !cxxname.MayBeDeleting(s.Name), s.Section != object.Undefined,
				})
			}
		}
		return m
	})
}

func digestOf(file *object.File, s *object.Symbol) uint64 {
	switch {
	case s.Section == object.Undefined, file.IsCode(s) && !s.LinkOnce():
		return 0
	case !file.IsCode(s) && cxxname.KindOf(s.Name) != cxxname.Table:
		return file.Extent(s) + 1
	}
	digest, _ := facts.Copy{Unit: facts.OfObject(file), Symbol: s}.Digest() // the comparison of copies reports damage
	return digest
}

func (all *survey) setting() setting {
	describer := all.Link.Describer()
	described := describer != nil && hasDebugInfo(describer)
	return setting{all.Libraries, all.Binary.Kind, all.Binary.Build().Linker, described}
}

// hasPeers reports whether the link's objects account for its functions, and other links may share them.
func (all *survey) hasPeers() bool {
	return all.Shares && !all.Outward && len(all.Link.Objects) > 1 && !all.Link.Incomplete && all.names == all.Binary
}

const stub = 1 // the key of each jump to an import

// functionKeys returns what stands for each function in another link, or 0 for one without a name.
func (all *survey) functionKeys() []uint64 {
	keys, seen := make([]uint64, len(all.image.Starts())), map[uint64]bool{}
	for i, entry := range all.image.Starts() {
		if symbol := all.image.SymbolOf(i); symbol != nil {
			keys[i] = xxh3.HashStringSeed(symbol.Name, symbol.Size)
			for symbol.Binding == object.Local && seen[keys[i]] { // a name of several files
				keys[i]++
			}
			if symbol.Binding == object.Local {
				seen[keys[i]] = true
			}
		} else if all.image.IsStub(entry) {
			keys[i] = stub
		}
	}
	return keys
}

// findPrecedent returns the one that has most of the link's symbols, or nil.
func (all *survey) findPrecedent() (best *precedent) {
	shared, own := map[*precedent]int{}, all.setting()
	for _, file := range all.Link.Objects {
		if m, known := members.Known(file); known {
			if p := m.latest.Load(); p != nil && p.setting == own {
				if shared[p] += len(m.symbols); shared[p] > shared[best] {
					best = p
				}
			}
		}
	}
	return best
}

// setPrecedent makes one of a link that had much to follow. Its overruns and gaps are left for each link to find.
func (all *survey) setPrecedent(result *Result, keys []uint64) {
	if open := len(keys) - len(only(all.settled, func(settled bool) bool { return settled })); open < len(keys)/4 ||
		all.pool.Context.Err() != nil || slices.Contains(result.Gaps, tooDeep) {
		return
	}
	p := all.newPrecedent(keys)
	for _, a := range result.Allocations {
		key := keys[all.image.IndexOf(a.Entry)]
		if others, known := p.clean[key]; known {
			a.Function, a.Constructor, a.PC = "", strings.Clone(a.Constructor), a.PC-a.Entry
			p.clean[key] = append(others, a)
		}
	}
	for _, f := range result.unsettled {
		if f.Image != all.image || f.IndexOf(f.Entry) < 0 {
			return
		}
		delete(p.clean, keys[f.IndexOf(f.Entry)])
	}
	for name := range cmp.Or(all.inherited, p).asked {
		p.asked[name] = true
	}
	for _, name := range result.asked {
		p.asked[name] = true
	}
	for _, m := range p.objects {
		m.latest.Store(p)
	}
}

// newPrecedent takes every function of the objects for clean. Any other may be different in the next link.
func (all *survey) newPrecedent(keys []uint64) *precedent {
	p := &precedent{
		setting: all.setting(), mentions: map[uint64]int32{}, clean: make(map[uint64][]Allocation, len(keys)),
		apart: map[uint64]bool{}, asked: map[uint64]bool{},
	}
	defined := make(map[uint64]bool, len(keys))
	for _, file := range all.Link.Objects {
		p.objects = append(p.objects, memberOf(file))
		for _, s := range memberOf(file).symbols {
			if s.external {
				p.mentions[s.name]++
			}
			if s.defined {
				defined[s.name] = true
			}
		}
	}
	for i, key := range keys {
		if symbol := all.image.SymbolOf(i); key == stub || symbol != nil && defined[facts.NameKey(symbol.Name)] {
			p.clean[key] = nil
		} else if symbol != nil && p.mentions[facts.NameKey(symbol.Name)] == 0 {
			p.apart[key] = true
		}
	}
	return p
}

func only[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
