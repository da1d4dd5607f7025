package facts

import (
	"cmp"
	"debug/dwarf"
	"iter"
	"maps"
	"slices"

	"linkonce/internal/cxxname"
	"linkonce/internal/dwarf/die"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// Route is a set of ways in which a function or variable comes to a type.
type Route uint8

// The routes. Each leads through pointers first, and then into members, bases and template arguments.
const (
	Passed  Route = 1 << iota // from its type, parameters or result
	Behind                    // from those, and on through a pointer that is a member, or through a callback
	Locally                   // from one of its local variables
)

// Uses says by which routes something comes to each disputed type, by the type's Key.
type Uses map[uint64]Route

// add reports whether it added anything.
func (u *Uses) add(key uint64, route Route) bool {
	if *u == nil {
		*u = Uses{}
	}
	before := (*u)[key]
	(*u)[key] |= route
	return (*u)[key] != before
}

// Disputed is some types whose uses are asked for.
type Disputed struct {
	keys   map[uint64]bool
	digest uint64
}

// DisputedTypes returns those with some keys.
func DisputedTypes(keys iter.Seq[uint64]) Disputed {
	d := Disputed{keys: map[uint64]bool{}}
	for key := range keys {
		d.keys[key], d.digest = true, d.digest+key
	}
	return d
}

// Usage is what a unit does with the disputed types.
type Usage struct {
	Symbols map[string]Uses // for the external ones that it defines
	Stored  map[uint64]bool // the types that one of its variables is, or holds
}

// usages has a Usage for the root of each compilation, by Disputed.digest.
var usages object.Memo[*work.Memo[uint64, map[Spot]*Usage]]

// Usage works out which of some types the unit's functions and variables use.
func (u *Unit) Usage(types Disputed) *Usage {
	whole := &Usage{map[string]Uses{}, map[uint64]bool{}}
	for _, file := range u.Describers() {
		known := usages.Get(file, func() *work.Memo[uint64, map[Spot]*Usage] {
			return new(work.Memo[uint64, map[Spot]*Usage])
		})
		parts := known.Get(types.digest, func() map[Spot]*Usage { return usageOf(file, types.keys) })
		if u.within != nil {
			return cmp.Or(parts[u.within.root], whole)
		}
		for _, part := range parts {
			for name, uses := range part.Symbols {
				merged := whole.Symbols[name]
				for key, route := range uses {
					merged.add(key, route)
				}
				whole.Symbols[name] = merged
			}
			maps.Copy(whole.Stored, part.Stored)
		}
	}
	return whole
}

func usageOf(file *object.File, disputed map[uint64]bool) map[Spot]*Usage {
	parts := map[Spot]*Usage{}
	_ = eachPart(file, true, func(x *index) { // the first pass has reported any damage
		g := &typeGraph{index: x, disputed: disputed, nodes: map[die.Ref]*typeNode{}}
		owners := slices.Concat(x.functions, x.variables)
		for e := range x.entries(owners) {
			g.eachType(e, func(of die.Ref, _ Route, _ bool) { g.nodeOf(of) })
		}
		g.spread()
		for e := range x.entries(owners) {
			written := x.holder(*e, die.DeclFile) // which link-time optimization leaves in its own compilation
			if written.Unit.IsType {
				written = *e
			}
			root := x.spot(written.Unit.Root.At)
			if parts[root] == nil {
				parts[root] = &Usage{map[string]Uses{}, map[uint64]bool{}}
			}
			g.note(e, parts[root])
		}
	})
	return parts
}

// typeGraph has the classes and function types that a file's symbols come to. Types reach one another in cycles,
// so the disputed ones are spread backwards from where they are.
type typeGraph struct {
	*index
	disputed map[uint64]bool
	nodes    map[die.Ref]*typeNode
	pending  []die.Ref
}

type typeNode struct {
	holders, pointers []*typeNode // that have it inside them, and that lead to it
	uses              Uses
}

// eachType visits the types of a variable, or of a function's result, parameters and variables.
func (g *typeGraph) eachType(e *die.Entry, visit func(of die.Ref, route Route, isVariable bool)) {
	visit(g.typeOf(e), Passed, true)
	var inner die.Entry
	for w := e.Walk(); w.Step(true); {
		if tag := w.Tag(); (tag == dwarf.TagFormalParameter || tag == dwarf.TagVariable) && w.Read(&inner) {
			if tag == dwarf.TagFormalParameter && w.Depth == 0 {
				visit(g.typeOf(&inner), Passed, true)
			} else {
				visit(g.typeOf(&inner), Locally, !w.Has(die.Declaration))
			}
		}
	}
}

// nodeOf returns the node of the type at the end of any pointers, or nil if that has no parts.
func (g *typeGraph) nodeOf(at die.Ref) (node *typeNode, pointed bool) {
	s := g.shapeOf(at)
	for steps := 0; s.kind == Pointer && steps < maxDepth; steps++ {
		s = g.shapeOf(s.pointee)
		pointed = true
	}
	if s.at == 0 || s.kind != Record && s.kind != Enumeration && s.kind != Function {
		return nil, pointed
	}
	if g.nodes[s.at] == nil {
		g.nodes[s.at] = &typeNode{}
		g.pending = append(g.pending, s.at)
	}
	return g.nodes[s.at], pointed
}

func (g *typeGraph) spread() {
	found := map[die.Ref]uint64{}
	var e die.Entry
	for i := 0; i < len(g.pending); i++ {
		if !g.data.Read(g.pending[i], &e) {
			continue
		}
		g.connect(&e)
		if sc := g.named(g.scopeAt(e.At)); g.disputed[sc.key] && !sc.private {
			found[e.At] = sc.key
		}
	}
	for _, route := range []Route{Passed, Behind} {
		for _, at := range slices.Sorted(maps.Keys(found)) {
			for queue := []*typeNode{g.nodes[at]}; len(queue) > 0; queue = queue[1:] {
				if node := queue[0]; node.uses.add(found[at], route) {
					if queue = append(queue, node.holders...); route == Behind {
						queue = append(queue, node.pointers...)
					}
				}
			}
		}
	}
}

func (g *typeGraph) connect(e *die.Entry) {
	from := g.nodes[e.At]
	isFunction := e.Tag == dwarf.TagSubroutineType
	add := func(of die.Ref) {
		if to, pointed := g.nodeOf(of); to != nil && (pointed || isFunction) {
			to.pointers = append(to.pointers, from)
		} else if to != nil {
			to.holders = append(to.holders, from)
		}
	}
	if isFunction {
		add(e.Ref(die.Type))
		g.eachParameter(e, add)
		return
	}
	g.eachMember(e, func(_ Slot, of die.Ref) { add(of) })
	g.eachArgument(e, func(argument *die.Entry) { add(argument.Ref(die.Type)) })
}

func (g *typeGraph) note(e *die.Entry, usage *Usage) {
	var uses Uses
	g.eachType(e, func(of die.Ref, from Route, isVariable bool) {
		node, pointed := g.nodeOf(of)
		if node == nil {
			return
		}
		for key, route := range node.uses {
			inside := route&Passed != 0
			if inside && isVariable && !pointed {
				usage.Stored[key] = true
			}
			if from == Passed {
				uses.add(key, route)
			} else if inside {
				uses.add(key, Locally)
			}
		}
	})
	addr, ok := e.Value(die.Location)
	if e.Tag == dwarf.TagSubprogram {
		addr, ok = g.addressOf(e)
	}
	if len(uses) == 0 || !ok {
		return
	}
	for symbol := range g.file.Named(g.inherited(*e, die.Name)) {
		if symbol.Section == object.Common && e.Is(die.External) { // it has no address yet
			usage.Symbols[symbol.Name] = uses
			return
		}
	}
	external := g.holder(*e, die.External)
	for symbol := range g.file.At(addr) {
		if symbol.Binding != object.Local || g.file.Kind != object.Relocatable && external.Is(die.External) {
			usage.Symbols[cxxname.Bare(symbol.Name)] = uses
		}
	}
}
