package meet

import (
	"iter"
	"slices"

	"linkonce/internal/cxx/ctext"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/symname"
	"linkonce/internal/work"
)

// InProgram takes a program's own images as the units, and the names that the loader merges as their copies.
func InProgram(pool *work.Pool, texts *ctext.Reader, program *link.Program) *Scope {
	l := &loader{program, map[string]*link.Group{}}
	s := &Scope{Pool: pool, Texts: texts, Binder: l}
	if len(program.Own()) == 0 {
		return s
	}
	for _, image := range program.Images {
		if image.System {
			s.Others = append(s.Others, facts.OfImage(image))
		} else {
			s.Units = append(s.Units, facts.OfImage(image))
		}
	}
	s.read()
	for _, shared := range program.Shared() {
		if group := l.merged(shared); group != nil {
			l.groups[group.Name] = group
			s.add(group)
		}
	}
	return s
}

// loader binds each image's references by itself.
type loader struct {
	program *link.Program
	groups  map[string]*link.Group
}

// merged returns the link-once definitions of a name that the loader makes one, or nil.
// Ordinary definitions that replace one another are a matter of binding, and package images has those.
func (l *loader) merged(shared link.Shared) *link.Group {
	isTable := cxxname.KindOf(shared.Name) == cxxname.Table
	isOwn := func(d link.Definition) bool { return !d.Image.System }
	isOnce := func(d link.Definition) bool { return d.Binding == object.Weak || d.Unique }
	if !slices.ContainsFunc(shared.Definitions, isOwn) || symname.IsSwift(shared.Name) ||
		!slices.ContainsFunc(shared.Definitions, isOnce) && !isTable {
		return nil
	}
	joined := map[*object.Export]bool{}
	for _, d := range shared.Definitions {
		if b, _ := l.program.Resolve(d.Image, shared.Name); b.To.Image != nil && b.To.Image != d.Image && !d.Retired {
			joined[d.Export], joined[b.To.Export] = true, true
		}
	}
	group, own := &link.Group{Name: shared.Name}, 0
	for _, d := range shared.Definitions {
		// An executable's room for a library's variable has no contents, though for a table its size tells.
		if joined[d.Export] && (!d.Copied || isTable) && d.Defined() {
			if group.Copies = append(group.Copies, copyOf(d)); isOwn(d) {
				own++
			}
		}
	}
	// A function is compared through its debug information, which the others lack.
	if len(group.Copies) < 2 || own == 0 || own == 1 && group.Copies[0].File.IsCode(group.Copies[0].Symbol) {
		return nil
	}
	return group
}

func copyOf(d link.Definition) link.Copy { return link.Copy{File: d.Image.File, Symbol: &d.Symbol} }

func (l *loader) UnitOf(file *object.File) *facts.Unit {
	if image := l.program.ImageOf(file); image != nil {
		return facts.OfImage(image)
	}
	return facts.OfObject(file)
}

func (l *loader) Objects(u *facts.Unit) (objects []*facts.Unit) {
	if image := l.program.ImageOf(u.File); image != nil && !image.Followed {
		for _, file := range image.Inputs().Objects {
			objects = append(objects, facts.OfObject(file))
		}
	}
	return objects
}

func (l *loader) Group(name string) *link.Group { return l.groups[name] }

func (l *loader) Winner(group *link.Group, _ func(link.Copy, *object.File, *object.Symbol) bool) (link.Winner, error) {
	for _, c := range group.Copies {
		b, _ := l.program.Resolve(l.program.ImageOf(c.File), group.Name)
		if b.To.Image != nil && b.To.Image.File != c.File {
			return link.Winner{Symbol: &b.To.Symbol, Candidates: []link.Copy{copyOf(b.To)}}, nil
		}
	}
	return link.Winner{}, nil
}

func (l *loader) Reaches(from, to *facts.Unit, name string) bool {
	definer := l.Definer(from, name)
	return definer != nil && (definer == to || definer == l.Definer(to, name))
}

func (l *loader) Definer(from *facts.Unit, name string) *facts.Unit {
	if image := l.program.ImageOf(from.File); image != nil {
		b, _ := l.program.Resolve(image, name)
		if to := l.program.Source(b.To); to.Image != nil {
			return facts.OfImage(to.Image)
		}
	}
	return nil
}

func (l *loader) Needs(from, to *facts.Unit) bool {
	return slices.Contains(l.program.ImageOf(from.File).Libraries, l.program.ImageOf(to.File))
}

func (*loader) PassedOver() []link.Copy { return nil }

// LookedUp yields the plugins' C names that an image spells out, as it must to pass them to dlsym.
func (l *loader) LookedUp(from *facts.Unit) iter.Seq2[*facts.Unit, string] {
	return func(yield func(*facts.Unit, string) bool) {
		for _, image := range l.program.Images {
			if !image.Plugin || l.program.ImageOf(from.File).Plugin {
				continue
			}
			plugin := facts.OfImage(image)
			for name, defined := range plugin.Names() {
				if defined && !cxxname.IsReserved(name) && from.Spells(name) && !yield(plugin, name) {
					return
				}
			}
		}
	}
}
