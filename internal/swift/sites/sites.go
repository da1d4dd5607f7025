// Package sites finds the line of the user's source that stands for a function, even one that has no source.
package sites

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"linkonce/internal/dwarf/debuginfo"
	"linkonce/internal/object"
	"linkonce/internal/swift/frame"
	"linkonce/internal/swift/mangling"
)

// A body of the standard library is often used by another, such as a thunk, before the user's code is reached.
const (
	maxIndirections = 6
	maxUsers        = 256
	maxUses         = 4096 // of one address
)

var sources object.Memo[*Source]

// Source is the debug information of a file, with the places in its code that use each address.
type Source struct {
	*debuginfo.Info
	uses func() map[uint64][]uint64
	code *object.File
	err  error
}

// Object returns the source of an object. Damaged debug information counts as none, and gives an error.
func Object(file *object.File) (*Source, error) {
	return sourceOf(file, file, func() map[uint64][]uint64 { return relocatedUses(file) })
}

// Binary returns the source of a linked binary, whose DWARF is in debug.
func Binary(file, debug *object.File, image *frame.Image) (*Source, error) {
	return sourceOf(file, debug, image.Uses)
}

func sourceOf(code, debug *object.File, uses func() map[uint64][]uint64) (*Source, error) {
	s := sources.Get(code, func() *Source {
		info, err := debuginfo.Open(debug)
		return &Source{info, sync.OnceValue(uses), code, err}
	})
	return s, s.err
}

func relocatedUses(file *object.File) map[uint64][]uint64 {
	uses := map[uint64][]uint64{}
	for i := range file.Sections {
		if section := &file.Sections[i]; section.Is(object.Code) {
			relocs, _ := file.Relocs(i) // damage shows when the code is compared
			for _, r := range relocs {
				if target, here := file.TargetAddr(r); here {
					uses[target] = append(uses[target], section.Addr+r.Offset)
				}
			}
		}
	}
	return uses
}

// Site is a line that stands for a function.
type Site struct {
	debuginfo.Place
	Own bool // it is the function's own, and not that of a call or of the file
}

// OfAsync returns the line of an async function if it has one, and then that of every call that brings it in.
// An object with neither gives its file.
func (s *Source) OfAsync(name string, entry, record uint64) (sites []Site) {
	if s.Info == nil {
		return nil
	}
	if place, ok := s.Declaration(entry); ok && place.Editable() {
		sites = []Site{{place, true}}
	}
	argument, _ := mangling.DefaultArgumentOf(name)
	return s.orFile(s.appendCalls(sites, argument, record, record+4, entry))
}

// OfType returns the lines of an object that use a type's metadata, or else its file.
func (s *Source) OfType(mangled string) []Site {
	if s.Info == nil {
		return nil
	}
	var handles []uint64
	for i := range s.code.Symbols {
		symbol := &s.code.Symbols[i]
		if symbol.LinkOnce() && symbol.Defined() && strings.Contains(symbol.Name, mangled[len("$s"):]) {
			handles = append(handles, symbol.Addr)
		}
	}
	return s.orFile(s.appendCalls(nil, mangling.DefaultArgument{}, handles...))
}

func (s *Source) orFile(sites []Site) []Site {
	if len(sites) == 0 && !s.code.Linked() && s.MainFile() != "" {
		return []Site{{Place: debuginfo.Place{File: s.MainFile()}}}
	}
	return sites
}

// appendCalls adds the lines that use some addresses, directly or through functions that have no source.
// The code of a default argument is passed through too, since it is the call that leaves the argument out.
func (s *Source) appendCalls(sites []Site, through mangling.DefaultArgument, wanted ...uint64) []Site {
	isThrough := func(function string) bool {
		if through.Function == "" {
			return false
		}
		argument, _ := mangling.DefaultArgumentOf(function)
		return argument == through
	}
	var calls []debuginfo.Place
	seen := map[string]bool{}
	for range maxIndirections {
		var users []uint64
		for _, target := range wanted {
			uses := s.uses()[target]
			for _, use := range uses[:min(len(uses), maxUses)] {
				user := s.code.Covering(use)
				if user == nil || !isThrough(user.Name) {
					if place, ok := s.callAt(use, isThrough); ok {
						calls = append(calls, debuginfo.Place{File: place.File, Line: place.Line})
						continue
					}
				}
				if user != nil && !seen[user.Name] && len(seen) < maxUsers {
					seen[user.Name] = true
					users = s.appendHandles(users, user)
				}
			}
		}
		wanted = users
	}
	slices.SortFunc(calls, func(a, b debuginfo.Place) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	for _, call := range slices.Compact(calls) {
		sites = append(sites, Site{Place: call})
	}
	return sites
}

// callAt returns the user's line for an instruction, outside any inlined function that is passed through.
func (s *Source) callAt(pc uint64, isThrough func(function string) bool) (debuginfo.Place, bool) {
	for _, place := range s.Frames(pc) {
		if place.Editable() && !isThrough(place.Function) {
			return place, true
		}
	}
	return s.UserPlace(pc)
}

// appendHandles adds the addresses by which other code refers to a function: its own, and its record's.
func (s *Source) appendHandles(to []uint64, function *object.Symbol) []uint64 {
	to = append(to, function.Addr)
	whole := mangling.WholeFunction(function.Name)
	if whole != function.Name {
		for start := range s.code.Named(whole) {
			to = append(to, start.Addr)
		}
	}
	for _, name := range frame.RecordNames(whole) {
		for record := range s.code.Named(name) {
			to = append(to, record.Addr, record.Addr+4)
		}
	}
	return to
}
