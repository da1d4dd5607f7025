package run

import (
	"slices"
	"strings"

	"linkonce/internal/cxxname"
	"linkonce/internal/dwarf/debuginfo"
	"linkonce/internal/finding"
	"linkonce/internal/object"
	"linkonce/internal/source"
)

// usesOf returns the identifiers that a finding's symbol and type mention, with the outermost scope first.
// Those of the standard library's own scopes are in too many names to tie two findings together.
func usesOf(f *finding.Finding) (uses []string) {
	if cxxname.KindOf(f.Symbol) != cxxname.Plain {
		name := cxxname.Parse(f.Symbol)
		if name.IsUsers() {
			uses = slices.Clone(name.Scopes)
		}
		for _, mention := range name.Signature().Mentions {
			if name.IsUsers() || !slices.Contains(name.Scopes, mention.Identifier) {
				uses = append(uses, mention.Identifier)
			}
		}
	}
	if stem, _, _ := strings.Cut(f.Type, "<"); stem != "" {
		uses = append(uses, strings.Split(stem, "::")...)
	}
	return uses
}

var mainFiles object.Memo[string]

// noteSources gives the copies of a finding in a dependency's code the files that their objects were compiled from.
// That tells whose each object is, and where an alert can go.
func (s *Subject) noteSources(f *finding.Finding) {
	if f.Location == nil || source.IsOwn(f.Location.File) {
		return
	}
	for i, each := range f.Copies {
		file := s.fileNamed(each.Object).file
		if file == nil || file.Linked() {
			continue
		}
		at := s.Locate(file, mainFiles.Get(file, func() string {
			info, _ := debuginfo.Open(file) // the rule has reported any damage
			return info.MainFile()
		}), 0)
		if at != nil {
			f.Copies[i].Source = at.File
		}
	}
}
