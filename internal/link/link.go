// Package link gathers the copies of each link-once name in a link, and works out which one the binary holds.
package link

import (
	"cmp"
	"sync"

	"linkonce/internal/object"
	"linkonce/internal/work"
)

// Link is one link with its link-once names indexed.
type Link struct {
	*Inputs

	// Prelinks are the links that made the prelinked objects among this one's. Each of them is Nested.
	Prelinks []*Link
	Nested   bool

	names    *Names
	index    func() *index
	debugMap func() map[string][]debugEntry // by base name
}

type index struct {
	groups  []*Group
	groupOf []uint32 // by the number of a name, its place in groups plus one
}

// Group is every external definition of a name of which at least one is link-once.
type Group struct {
	Name   string
	Copies []Copy // in link order
}

// Copy is one object's definition of a name.
type Copy struct {
	File   *object.File
	Symbol *object.Symbol
}

// IndexAll indexes each link of a set, and ties the prelinks to the links that use them.
func IndexAll(pool *work.Pool, set []*Inputs) (links []*Link) {
	of := map[*Inputs]*Link{}
	for _, each := range set {
		of[each] = Index(pool, each)
		links = append(links, of[each])
	}
	for _, l := range links {
		for _, inner := range l.Inner {
			if prelink := of[inner]; prelink != nil {
				prelink.Nested = true
				l.Prelinks = append(l.Prelinks, prelink)
			}
		}
	}
	return links
}

// Index makes a link. Its groups are found when they are first needed, so that other work goes on meanwhile.
func Index(pool *work.Pool, from *Inputs) *Link {
	l := &Link{Inputs: from, names: cmp.Or(from.Names, new(Names))}
	l.debugMap = sync.OnceValue(l.readDebugMap)
	l.index = sync.OnceValue(func() *index { return l.findGroups(pool) })
	return l
}

func (l *Link) findGroups(pool *work.Pool) *index {
	defer pool.Pass("index")()
	x := &index{}
	merged := make([][]Use, len(l.Objects))
	pool.Each(len(merged), func(_, i int) { merged[i] = l.names.Enter(l.Objects[i], Merged) })
	strong := make([][]Use, len(l.Objects))
	pool.Each(len(strong), func(_, i int) { strong[i] = l.names.Known(l.Objects[i], Strong) })
	x.groupOf = make([]uint32, l.names.Count())
	sizes := []uint32{0} // by groupOf
	for _, uses := range merged {
		for _, u := range uses {
			if u.Role == Merged && x.groupOf[u.Name] == 0 {
				x.groupOf[u.Name] = uint32(len(sizes))
				sizes = append(sizes, 0)
			}
		}
	}
	eachCopy := func(visit func(group uint32, file *object.File, symbol int32)) {
		for i, file := range l.Objects {
			for _, u := range merged[i] {
				if u.Role == Merged {
					visit(x.groupOf[u.Name], file, u.Symbol)
				}
			}
			for _, u := range strong[i] {
				if u.Role == Strong && x.groupOf[u.Name] != 0 {
					visit(x.groupOf[u.Name], file, u.Symbol)
				}
			}
		}
	}
	total := 0
	eachCopy(func(group uint32, _ *object.File, _ int32) {
		sizes[group]++
		total++
	})
	// All groups share two allocations, since there can be millions.
	copies := make([]Copy, total)
	groups := make([]Group, len(sizes)-1)
	x.groups = make([]*Group, len(groups))
	for i, size := range sizes[1:] {
		groups[i].Copies = copies[:0:size]
		copies = copies[size:]
		x.groups[i] = &groups[i]
	}
	eachCopy(func(number uint32, file *object.File, symbol int32) {
		group := &groups[number-1]
		if len(group.Copies) == 0 {
			group.Name = file.Symbols[symbol].Name
		}
		group.Copies = append(group.Copies, Copy{file, &file.Symbols[symbol]})
	})
	return x
}

// Describers is [Image.Describers] for the binary of a link.
func (l *Link) Describers() []*object.File {
	image := Image{
		File: l.Binary, Debug: func() *object.File { return l.Debug }, Inputs: func() *Inputs { return l.Inputs },
	}
	return image.Describers()
}

// Groups returns the groups in order of first appearance.
func (l *Link) Groups() []*Group { return l.index().groups }

// Group returns the group of a name, or nil.
func (l *Link) Group(name string) *Group {
	x := l.index()
	if number, known := l.names.Number(name); known && int(number) < len(x.groupOf) && x.groupOf[number] != 0 {
		return x.groups[x.groupOf[number]-1]
	}
	return nil
}
