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
func pairOf(l *link.Link, records *link.Group, define func(*object.File, *object.Symbol) (Definition, bool)) *Pair {
	pair := &Pair{Name: frame.BodyName(records.Name), Link: l, Records: records}
	for _, c := range records.Copies {
		if d, ok := define(c.File, c.Symbol); ok {
			pair.Definitions = append(pair.Definitions, d)
		}
	}
	return pair
}

// PairNamed returns the pair for the name of a body, or nil.
func PairNamed(l *link.Link, body string) *Pair {
	for _, name := range frame.RecordNames(body) {
		if records := l.Group(name); records != nil && frame.IsRecord(name) {
			return pairOf(l, records, definitionOf)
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
		found, _ := work.Search(pool, l.Groups(), func(group *link.Group) (pair *Pair, _ error) {
			if frame.IsRecord(group.Name) {
				pair = pairOf(l, group, unreadIfMapped)
			}
			return pair, nil
		})
		pairs = append(pairs, slices.DeleteFunc(found, func(pair *Pair) bool { return len(pair.Definitions) == 0 })...)
	}
	readMappedSizes(pool, pairs)
	return pairs
}

func isMapped(file *object.File) bool { return file.Evict != nil }

// unreadIfMapped is definitionOf, but leaves the size in a mapped file to readMappedSizes.
func unreadIfMapped(file *object.File, record *object.Symbol) (Definition, bool) {
	if !isMapped(file) {
		return definitionOf(file, record)
	}
	return Definition{File: file, Record: record}, record.Defined() && len(file.From(record.Addr)) >= frame.RecordSize
}

// readMappedSizes goes object by object and lets each one's pages go, since one record can bring in most of a file.
func readMappedSizes(pool *work.Pool, pairs []*Pair) {
	var files []*object.File
	unread := map[*object.File][]*Definition{}
	for _, pair := range pairs {
		for i := range pair.Definitions {
			if d := &pair.Definitions[i]; isMapped(d.File) {
				if unread[d.File] == nil {
					files = append(files, d.File)
				}
				unread[d.File] = append(unread[d.File], d)
			}
		}
	}
	pool.Each(len(files), func(_, i int) {
		for _, d := range unread[files[i]] {
			*d, _ = definitionOf(d.File, d.Record)
		}
		files[i].Release(files[i].Bulk)
	})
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
