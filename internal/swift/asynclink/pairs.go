// Package asynclink gathers what one link shows about Swift's async functions: the copies of each record in the
// objects, the functions in the binary, and which object gave each its body and its record.
package asynclink

import (
	"slices"

	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/swift/frame"
	"linkonce/internal/work"
)

// Pair is a link-once record and its body, with the copies that compete in one link.
type Pair struct {
	Name        string // of the body
	Link        *link.Link
	Records     *link.Group
	Definitions Definitions // in link order
}

// pairOf returns the pair for the group of a record.
func pairOf(l *link.Link, records *link.Group) *Pair {
	pair := &Pair{Name: frame.BodyName(records.Name), Link: l, Records: records}
	for _, c := range records.Copies {
		if size, ok := recordSizesOf(c.File)[c.Symbol]; ok {
			pair.Definitions = append(pair.Definitions, Definition{c.File, c.Symbol, size})
		}
	}
	return pair
}

var recordSizes object.Memo[map[*object.Symbol]uint32]

// recordSizesOf returns the size that each of an object's external records declares.
func recordSizesOf(file *object.File) map[*object.Symbol]uint32 {
	return recordSizes.Get(file, func() map[*object.Symbol]uint32 {
		sizes := map[*object.Symbol]uint32{}
		for i := range file.Symbols {
			if s := &file.Symbols[i]; s.Binding != object.Local && !file.IsCode(s) && frame.IsRecord(s.Name) {
				if d, ok := definitionOf(file, s); ok {
					sizes[s] = d.Size
				}
			}
		}
		return sizes
	})
}

// PairNamed returns the pair for the name of a body, or nil.
func PairNamed(l *link.Link, body string) *Pair {
	for _, name := range frame.RecordNames(body) {
		if records := l.Group(name); records != nil && frame.IsRecord(name) {
			return pairOf(l, records)
		}
	}
	return nil
}

// Conflicts reports whether the copies declare different sizes.
func (p *Pair) Conflicts() bool {
	smallest, largest := p.Definitions.Sizes()
	return smallest != largest
}

// pairsOf returns the pairs of a link, and of the prelinks under it.
func pairsOf(pool *work.Pool, top *link.Link) (pairs []*Pair) {
	for _, l := range withPrelinks(nil, top) {
		// A record that all objects share would have one worker read them all, while the others wait for it.
		if slices.ContainsFunc(l.Groups(), func(group *link.Group) bool { return frame.IsRecord(group.Name) }) {
			pool.Each(len(l.Objects), func(_, i int) { recordSizesOf(l.Objects[i]) })
		}
		found, _ := work.Search(pool, l.Groups(), func(group *link.Group) (pair *Pair, _ error) {
			if frame.IsRecord(group.Name) {
				pair = pairOf(l, group)
			}
			return pair, nil
		})
		pairs = append(pairs, slices.DeleteFunc(found, func(pair *Pair) bool { return len(pair.Definitions) == 0 })...)
	}
	return pairs
}

func withPrelinks(links []*link.Link, l *link.Link) []*link.Link {
	links = append(links, l)
	for _, prelink := range l.Prelinks {
		if len(prelink.Prelinks) == 0 || !slices.Contains(links, prelink) {
			links = withPrelinks(links, prelink)
		}
	}
	return links
}

// compiledObjects returns the objects as the compiler wrote them: a prelinked one gives way to those inside it.
func compiledObjects(top *link.Link) (files []*object.File) {
	links := withPrelinks(nil, top)
	skip := map[*object.File]bool{}
	for _, prelink := range links[1:] {
		skip[prelink.Binary] = len(prelink.Objects) > 0
	}
	for _, l := range links {
		for _, file := range l.Objects {
			if !skip[file] {
				skip[file] = true
				files = append(files, file)
			}
		}
	}
	return files
}
