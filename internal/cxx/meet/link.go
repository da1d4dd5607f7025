package meet

import (
	"iter"
	"slices"
	"sync"

	"linkonce/internal/cxx/ctext"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/symname"
	"linkonce/internal/work"
)

// InLink takes a link's objects as the units, and for those that are missing what the binary says of them.
func InLink(pool *work.Pool, texts *ctext.Reader, l *link.Link) *Scope {
	definers := sync.OnceValue(func() map[string]*facts.Unit { return definersIn(l) })
	s := &Scope{Pool: pool, Texts: texts, Binder: &linker{l, definers}, OneProgram: true}
	s.Units = make([]*facts.Unit, len(l.Objects))
	for i, file := range l.Objects {
		s.Units[i] = facts.OfObject(file)
	}
	s.read()
	if describer := l.Describer(); describer != nil && l.Incomplete {
		s.addCompilations(l.Binary, describer)
	}
	for _, group := range l.Groups() {
		if len(group.Copies) > 1 && !symname.IsSwift(group.Name) {
			s.add(group)
		}
	}
	return s
}

// addCompilations lets the binary's own debug information stand in for the objects that are not at hand.
func (s *Scope) addCompilations(binary, describer *object.File) {
	compiled := map[string]bool{}
	for _, u := range s.Units {
		compiled[u.Source()] = true
	}
	s.Whole = facts.OfObject(describer)
	for _, u := range facts.InImage(binary, describer) {
		if !compiled[u.Source()] || u.Source() == "" {
			s.Units = append(s.Units, u)
		}
	}
}

// linker makes one thing of all that has a name.
type linker struct {
	*link.Link
	definers func() map[string]*facts.Unit
}

func (*linker) UnitOf(file *object.File) *facts.Unit { return facts.OfObject(file) }

func (l *linker) Winner(
	group *link.Group, fits func(link.Copy, *object.File, *object.Symbol) bool,
) (link.Winner, error) {
	kept, err := l.Link.Winner(group)
	if fits != nil {
		kept.Candidates = slices.DeleteFunc(kept.Candidates, func(c link.Copy) bool {
			return !fits(c, l.Binary, kept.Symbol)
		})
	}
	return kept, err
}

func (*linker) Objects(u *facts.Unit) []*facts.Unit { return []*facts.Unit{u} }

func (*linker) Reaches(_, _ *facts.Unit, _ string) bool { return true }

func (l *linker) Definer(_ *facts.Unit, name string) *facts.Unit {
	if group := l.Group(name); group != nil {
		strong := slices.IndexFunc(group.Copies, func(c link.Copy) bool { return !c.Symbol.LinkOnce() })
		return facts.OfObject(group.Copies[max(strong, 0)].File)
	}
	return l.definers()[name]
}

// definersIn returns the first object that has an ordinary definition of each name.
func definersIn(l *link.Link) map[string]*facts.Unit {
	definers := map[string]*facts.Unit{}
	for _, file := range slices.Backward(l.Objects) {
		unit := facts.OfObject(file)
		for i := range file.Symbols {
			if s := &file.Symbols[i]; s.Binding == object.Global && s.Section != object.Undefined {
				definers[s.Name] = unit
			}
		}
	}
	return definers
}

func (*linker) Needs(_, _ *facts.Unit) bool { return true }

func (l *linker) PassedOver() []link.Copy { return l.Specializations }

func (*linker) LookedUp(*facts.Unit) iter.Seq2[*facts.Unit, string] {
	return func(func(*facts.Unit, string) bool) {}
}
