// Package odr finds where the objects of a link, or the images of a program, disagree about something in C or C++
// that must have one definition.
//
// Each search first rules out, cheaply and in parallel, what is plainly the same in every object.
// What is left is compared in terms that do not depend on the compiler or its options.
package odr

import (
	"slices"
	"strings"

	"linkonce/internal/arch/isa"
	"linkonce/internal/cxx/cxxinfo"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/source"
	"linkonce/internal/symname"
	"linkonce/internal/work"
)

// Cache keeps what is known of each object for all links. Its zero value is ready, and it is safe for concurrent use.
type Cache struct {
	summaries object.Memo[*cxxinfo.Summary]
	macros    object.Memo[[]string]
	places    object.Memo[map[string]*cxxinfo.Definition]
	usages    object.Memo[isa.Usage]
	sources   source.Texts
	bodyCache
	images  object.Memo[*cxxinfo.Summary]
	surveys object.Memo[*survey]
	passes  work.Memo[pass, any]
}

// Peers are the files whose C and C++ must agree.
type Peers struct {
	files    []*object.File // none if there are not two
	link     *link.Link     // nil unless they are its objects
	*process                // nil unless they are images
	pool     *work.Pool
	*Cache
	weighty  []learnt           // the files, but for those that are slight
	surveyed []*survey          // of each of the files
	debug    []*cxxinfo.Summary // likewise
	// The names that have several copies, by kind.
	variables, tables, functions []*link.Group
}

// learnt is what every search asks for again.
type learnt struct {
	file   *object.File
	debug  *cxxinfo.Summary
	survey *survey
}

func (p *Peers) learn(file *object.File) learnt { return learnt{file, p.Debug(file), p.surveyOf(file)} }

func fileOf(each learnt) *object.File { return each.file }

// OfLink sorts a link's names by kind, and makes the quick pass over its objects.
func OfLink(pool *work.Pool, l *link.Link, cache *Cache) *Peers {
	p := OfFiles(pool, cache, l.Objects...)
	p.link = l
	for _, group := range l.Groups() {
		if len(group.Copies) > 1 && !symname.IsSwift(group.Name) {
			p.sort(group)
		}
	}
	return p
}

// OfFiles compares the types and declarations of objects that need not be in one link.
func OfFiles(pool *work.Pool, cache *Cache, files ...*object.File) *Peers {
	p := &Peers{pool: pool, Cache: cache}
	p.summarize(files)
	return p
}

func (p *Peers) summarize(files []*object.File) {
	if len(files) < 2 {
		return
	}
	p.files = files
	p.surveyed = make([]*survey, len(files))
	p.debug = make([]*cxxinfo.Summary, len(files))
	// Large files come first, so that no worker is left with a long one at the end.
	const large = 64 << 10
	var order, small []int
	for i, file := range files {
		if len(file.Data) >= large {
			order = append(order, i)
		} else {
			small = append(small, i)
		}
	}
	slices.SortFunc(order, func(a, b int) int { return len(files[b].Data) - len(files[a].Data) })
	order = append(order, small...)
	slight := make([]bool, len(files))
	p.pool.Each(len(order), func(_, n int) {
		i := order[n]
		if slight[i] = isSlight(files[i]); slight[i] {
			p.debug[i], p.surveyed[i] = &unknown, p.newSurvey(files[i])
		} else {
			p.debug[i], p.surveyed[i] = p.Debug(files[i]), p.surveyOf(files[i])
		}
	})
	for i, file := range files {
		if !slight[i] {
			p.weighty = append(p.weighty, learnt{file, p.debug[i], p.surveyed[i]})
		}
	}
}

// isSlight reports whether an object has no debug information for C, and is so small that to look at it again
// costs less than to remember it. A link may have a hundred thousand such.
func isSlight(file *object.File) bool {
	const few = 32
	return len(file.Sections) <= few && len(file.Symbols) <= few && !file.Linked() &&
		(file.SectionNamed(".debug_info") < 0 || isSwiftAlone(file))
}

// isSwiftAlone reports whether Swift wrote an object and no C++ is in it, so that its DWARF need not be opened.
func isSwiftAlone(file *object.File) (swift bool) {
	for i := range file.Symbols {
		name := file.Symbols[i].Name
		if strings.HasPrefix(name, "_Z") {
			return false
		}
		swift = swift || file.Symbols[i].Defined() && strings.HasPrefix(name, "$s")
	}
	return swift
}

func (p *Peers) sort(group *link.Group) {
	switch first := group.Copies[0]; {
	case first.File.IsCode(first.Symbol):
		// The system's libraries have no debug information to compare with.
		isOwn := func(c link.Copy) bool { return !p.imageFor(c.File).System }
		if p.process == nil || len(filtered(group.Copies, isOwn)) > 1 {
			p.functions = append(p.functions, group)
		}
	case strings.HasPrefix(group.Name, "_ZTV"):
		p.tables = append(p.tables, group)
	case !isCompilerData(group.Name):
		p.variables = append(p.variables, group)
	}
}

var unknown cxxinfo.Summary

// Debug returns what a file's debug information says, which may be nothing.
func (p *Peers) Debug(file *object.File) *cxxinfo.Summary {
	if image := p.imageFor(file); image != nil {
		return p.summaryOfImage(image)
	}
	return p.Cache.Debug(file)
}

// Debug returns what the debug information in an object says, which may be nothing.
func (c *Cache) Debug(file *object.File) *cxxinfo.Summary {
	if known, ok := c.summaries.Known(file); ok {
		return known
	}
	if isSlight(file) {
		return &unknown
	}
	return c.summaries.Get(file, func() *cxxinfo.Summary {
		if isSwiftAlone(file) {
			return &unknown
		}
		return cxxinfo.Summarize(file)
	})
}

func filtered[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
