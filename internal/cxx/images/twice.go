package images

import (
	"slices"

	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/object"
)

// Twice is a variable that the loader makes one, and that several images each construct or destroy.
type Twice struct {
	Name    string
	Binding link.Binding // of an image that loses its own
	Actors  []Actor
	// OwnGuards are the images that export the variable, and keep to themselves the guard of its construction.
	OwnGuards []*link.Image
}

// Actor is an image with what it does to a variable that it defines.
type Actor struct {
	link.Definition
	Lifetime
}

// InitializedTwice finds the merged variables that are constructed or destroyed more than once.
func InitializedTwice(program *link.Program) (r Result[*Twice]) {
	var merged []*Twice
	variables := map[*link.Image][]*object.Symbol{}
	for _, shared := range program.Shared() {
		for _, set := range mergedVariables(program, shared) {
			if !mayRunTwice(program, set) {
				r.excuse(set.Name, excuse.SharedGuard)
				continue
			}
			merged = append(merged, set)
			for _, actor := range set.Actors {
				variables[actor.Image] = append(variables[actor.Image], &actor.Symbol)
			}
		}
	}
	lifetimes := r.lifetimes(variables)
	for _, set := range merged {
		for i := range set.Actors {
			set.Actors[i].Lifetime = lifetimes[&set.Actors[i].Symbol]
		}
		set.Actors = slices.DeleteFunc(set.Actors, func(a Actor) bool { return a.Lifetime == Lifetime{} })
		switch {
		case len(set.Actors) < 2:
			r.excuse(set.Name, excuse.InitializedOnce)
		case !slices.ContainsFunc(set.Actors, func(a Actor) bool { return !a.Image.System }):
			r.excuse(set.Name, excuse.AmongSystem)
		default:
			r.Found = append(r.Found, set)
		}
	}
	return r
}

// mergedVariables returns each set of a name's definitions that are one variable.
func mergedVariables(program *link.Program, shared link.Shared) (sets []*Twice) {
	definitions := slices.DeleteFunc(slices.Clone(shared.Definitions), func(d link.Definition) bool {
		return d.Copied || d.Kind != object.Variable || !isMutable(d.Image.File, &d.Symbol)
	})
	isOwn := func(d link.Definition) bool { return !d.Image.System }
	if len(definitions) < 2 || !slices.ContainsFunc(definitions, isOwn) || !cxxname.IsAuthored(shared.Name) {
		return nil
	}
	for _, d := range definitions {
		b, _ := program.Resolve(d.Image, shared.Name)
		at := slices.IndexFunc(sets, func(set *Twice) bool { return set.Binding.To == b.To })
		if at < 0 {
			at = len(sets)
			sets = append(sets, &Twice{Name: shared.Name, Binding: b})
		}
		if b.To.Image != d.Image {
			sets[at].Binding = b
		}
		sets[at].Actors = append(sets[at].Actors, Actor{Definition: d})
	}
	return slices.DeleteFunc(sets, func(set *Twice) bool { return len(set.Actors) < 2 })
}

// mayRunTwice rules out a link-once variable that has no guard, and so no initializer, or has one guard for all.
// It also sets OwnGuards.
func mayRunTwice(program *link.Program, set *Twice) bool {
	guard := cxxname.As(cxxname.Guard, set.Name)
	// A stripped image does not show a hidden guard, but has one if any image does.
	guarded := slices.ContainsFunc(set.Actors, func(a Actor) bool { return factsOf(a.Image).variables()[guard] != nil })
	guards, unguarded := map[link.Definition]bool{}, 0
	for _, actor := range set.Actors {
		switch b, exported := program.Resolve(actor.Image, guard); {
		case exported:
			guards[b.To] = true
		case actor.Binding != object.Weak:
			unguarded++
		case guarded:
			set.OwnGuards = append(set.OwnGuards, actor.Image)
		}
	}
	return len(guards)+len(set.OwnGuards)+unguarded > 1
}
