package odr

import (
	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/meet"
	"linkonce/internal/cxxname"
	"linkonce/internal/object"
)

// specializations finds the explicit specializations of which another unit has its own instance, made from the
// template. A compiler makes every instance link-once, and only a specialization an ordinary definition. A unit that
// had seen it declared would have called it, so this needs no debug information.
func specializations(s *meet.Scope, n *Notes) []*DefinitionConflict {
	strong := map[uint64][]facts.Copy{}
	add := func(c facts.Copy) {
		strong[facts.NameKey(c.Symbol.Name)] = append(strong[facts.NameKey(c.Symbol.Name)], c)
	}
	for _, c := range filtered(mapped(s.PassedOver(), s.Copy), facts.Copy.MayBeSpecialization) {
		add(c)
	}
	for _, u := range s.Compared() {
		for _, c := range u.Specializations() {
			add(c)
		}
	}
	if len(strong) == 0 {
		return nil
	}
	units := filtered(s.Units, (*facts.Unit).HasCopies)
	return searchAll(s.Pool, n, units, func(u *facts.Unit, n *Notes) (own []*DefinitionConflict) {
		consider := func(key uint64, _ *facts.Definition) bool {
			for _, special := range strong[key] {
				if c := judgeInstance(s, n, special, u); c != nil {
					own = append(own, c)
				}
			}
			return true
		}
		u.Debug().AllInlined(consider)
		for _, key := range u.Instances() {
			consider(key, nil)
		}
		return own
	})
}

func judgeInstance(s *meet.Scope, n *Notes, special facts.Copy, u *facts.Unit) *DefinitionConflict {
	symbol := special.Symbol.Name
	if special.Unit == u || !s.Needs(u, special.Unit) {
		return nil
	}
	name, instance := cxxname.Parse(symbol), copyOrInlined(u, symbol)
	if !name.Template || !name.IsUsers() || !name.HasLinkage() || instance.Symbol == nil ||
		instance.Symbol.Binding == object.Global {
		return nil
	}
	var v compare.Verdict
	switch {
	case special.Written() != nil && instance.Written() != nil:
		places := compare.Places(symbol, special.Written(), instance.Written(), s.Texts)
		v = judgeDefinitions(s, special, instance, places, func() compare.Verdict {
			return rivalBodies(n, special, instance).Verdict
		})
	case special.File.Linked() && !keepsInstancesWeak(special.Unit, name):
	// An image's linker has made its hidden instances local, and so it has a specialization that it links statically.
	case hasCode(instance) && !instance.Symbol.LinkOnce() && !rivalBodies(n, special, instance).IsDifferent():
	case hasCode(instance) && rivalBodies(n, special, instance).Outcome == compare.Same:
		v = compare.Differs(compare.Likely, "").Lowered(compare.Possible, excuse.AlikeSoFar)
	default:
		v = compare.Differs(compare.Likely, "")
	}
	if n.note(symbol, v, u); !v.IsDifferent() {
		return nil
	}
	conflict := Conflict{Name: symbol, Variants: [][]facts.Copy{{special}, {instance}}, Kept: -1}
	return &DefinitionConflict{conflict, v, true}
}

// keepsInstancesWeak reports whether an image has link-once instances from the same namespace, or of the same template.
// Link-time optimization makes ordinary definitions of them, and then a binding says nothing.
func keepsInstancesWeak(image *facts.Unit, beside *cxxname.Name) bool {
	for symbol := range image.Externals() {
		if symbol.LinkOnce() && image.File.IsCode(symbol) && cxxname.MayBeTemplate(symbol.Name) {
			if name := cxxname.Parse(symbol.Name); name.Template && name.Scopes[0] == beside.Scopes[0] {
				return true
			}
		}
	}
	return false
}
