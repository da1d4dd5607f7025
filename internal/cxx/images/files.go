package images

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	cxxfacts "linkonce/internal/cxx/facts"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/object"
)

// Singleton is a variable that a header defines for the whole program, and that exists once in each object.
type Singleton struct {
	Name     string
	Copies   []link.Copy
	Declared *Declared // nil without debug information
	// ByType says that its name is external, and only its type makes it private. Otherwise its function is private.
	ByType bool
	compare.Verdict
}

// SingletonsPerFile finds them in a link, in the order of their names.
func SingletonsPerFile(l *link.Inputs) (r Result[*Singleton]) {
	private := map[string][]link.Copy{}
	for _, file := range l.Objects {
		for _, s := range privateVariables(file) {
			name := s.Name
			if !cxxname.IsMangled(name) { // GCC numbers the static locals of a C file
				name = strings.TrimSuffix(strings.TrimRight(name, "0123456789"), ".")
			}
			private[name] = append(private[name], link.Copy{File: file, Symbol: s})
		}
	}
	maps.DeleteFunc(private, func(name string, copies []link.Copy) bool {
		return len(copies) < 2 || !cxxname.IsAuthored(name)
	})
	for _, symbol := range slices.Sorted(maps.Keys(private)) {
		// A template has other arguments in each file where one of them is from an unnamed namespace.
		if name := cxxname.Parse(symbol); name.Kind != cxxname.Plain && !name.Local && !name.HasLinkage() ||
			name.Template && name.Signature().Internal {
			continue
		}
		for _, each := range byPlace(symbol, private[symbol]) {
			each.Verdict = each.judge(l.Binary)
			if r.excuse(symbol, each.Excuse); each.IsDifferent() {
				r.Found = append(r.Found, each)
			}
		}
	}
	return r
}

// privateVariables returns those that can be static locals or have external names. A prelinked object has none,
// since whoever made it has hidden its names on purpose. Nor has a Swift object, whose numbered names are metadata.
func privateVariables(file *object.File) (variables []*object.Symbol) {
	sources := 0
	for i := range file.Symbols {
		switch s := &file.Symbols[i]; {
		case s.Binding != object.Local || s.Is(object.Demoted):
		case s.Section == object.Absolute && s.Is(object.Label): // ELF names each source file so
			sources++
		case s.Defined() && !s.Is(object.Label) && file.Sections[s.Section].Is(object.Writable) &&
			(cxxname.IsMangled(s.Name) || cxxname.Bare(s.Name) != s.Name):
			variables = append(variables, s)
		}
	}
	if sources > 1 || len(variables) > 0 && cxxfacts.IsSwiftAlone(file) {
		return nil
	}
	return variables
}

// byPlace sorts the copies of a name by where they are written, and keeps what several objects have.
func byPlace(name string, copies []link.Copy) (all []*Singleton) {
	type place struct {
		file string
		line int
	}
	at := map[place]*Singleton{}
	for _, c := range copies {
		var key place
		d := declaredIn(c)
		if d.placed() {
			key = place{filepath.Base(d.Source.Path), d.Line}
		}
		if at[key] == nil {
			at[key] = &Singleton{Name: name, Declared: d, ByType: cxxname.Parse(name).HasLinkage()}
			all = append(all, at[key])
		}
		at[key].Copies = append(at[key].Copies, c)
	}
	return slices.DeleteFunc(all, func(s *Singleton) bool { return s.Copies[0].File == s.Copies[len(s.Copies)-1].File })
}

func (s *Singleton) judge(binary *object.File) compare.Verdict {
	v, name, d := compare.Differs(compare.Likely, ""), cxxname.Parse(s.Name), s.Declared
	switch {
	case !d.placed() && (!s.ByType || !name.Local), d.placed() && (!d.inHeader() || !s.ByType && !d.handedOut):
		return compare.Excused(excuse.OwnVariable)
	case d != nil && d.constant:
		return compare.Excused(excuse.ConstantState)
	case binary != nil && s.isOnceIn(binary):
		return compare.Excused(excuse.UnusedState)
	case slices.ContainsFunc(name.Owner(), isPerModule):
		return v.Lowered(compare.Possible, excuse.PerModule)
	case !d.placed():
		return v.Lowered(compare.Possible, excuse.MaybeConstant)
	}
	return v
}

// isOnceIn reports whether the linker has dropped all copies but one. A stripped binary shows none.
func (s *Singleton) isOnceIn(binary *object.File) bool {
	linked := map[*object.Symbol]bool{}
	for _, c := range s.Copies {
		for each := range binary.Named(c.Symbol.Name) {
			linked[each] = true
		}
	}
	return len(linked) == 1
}
