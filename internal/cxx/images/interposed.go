package images

import (
	"slices"

	"linkonce/internal/cxx/excuse"
	cxxfacts "linkonce/internal/cxx/facts"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/object"
)

// Interposed is a definition that its own image refers to, or a client that was linked against it, and does not get.
type Interposed struct {
	Loser   link.Definition
	Winner  link.Definition
	Binding link.Binding // of that image. It leads to the winner, or to the executable's copy of that.
}

// DiffersInKind reports whether one is a function, a variable or a thread-local, and the other is not.
func (i *Interposed) DiffersInKind() bool {
	return i.Loser.Kind != i.Winner.Kind && i.Loser.Kind != object.Untyped && i.Winner.Kind != object.Untyped
}

// DiffersInSize reports whether they are variables of different stated sizes.
func (i *Interposed) DiffersInSize() bool {
	return i.Loser.Kind == i.Winner.Kind &&
		(i.Loser.Kind == object.Variable || i.Loser.Kind == object.ThreadVariable) &&
		i.Loser.Size != i.Winner.Size && i.Loser.Size != 0 && i.Winner.Size != 0
}

// ByClient reports whether it is another image than the loser's whose reference is bound wrongly.
func (i *Interposed) ByClient() bool { return i.Binding.From != i.Loser.Image }

// Interpositions finds the definitions that are replaced without their authors having provided for it.
func Interpositions(program *link.Program) (r Result[*Interposed]) {
	for _, shared := range program.Shared() {
		for _, d := range shared.Definitions {
			if d.Copied || d.Retired || !d.Defined() {
				continue
			}
			each := interposed(program, d, shared.Definitions[0])
			if each == nil {
				continue
			} else if by := each.meant(); by != nil {
				r.excuse(d.Name, by)
			} else {
				r.Found = append(r.Found, each)
			}
		}
	}
	return r
}

// interposed returns what replaces a definition, or nil. first is that of its name which is loaded first.
func interposed(program *link.Program, d, first link.Definition) *Interposed {
	b, _ := program.Resolve(d.Image, d.Name)
	if first.Copied && program.Source(first) == d {
		// The library's variable was moved into the executable, which has room for it as it was at the link.
		if each := (&Interposed{d, first, b}); each.DiffersInSize() || each.DiffersInKind() {
			return each
		}
		return nil
	}
	if b.Why == link.Internal && d.Binding != object.Weak && d.Image != first.Image &&
		(!d.Image.System || !first.Image.System) {
		b = divertedClient(program, d)
	}
	if winner := program.Source(b.To); winner.Image != nil && winner.Image != d.Image {
		return &Interposed{d, winner, b}
	}
	return nil
}

// Overruns reports whether the library itself uses an executable's copy of its variable, which is too small for that.
func (i *Interposed) Overruns() bool { return i.Binding.To == i.Winner && i.Winner.Size < i.Loser.Size }

// HalvedClient returns an image that asks for the name in a version of the loser's, gets it from the winner, and gets
// other names from the loser. It is nil where the winner may be a wrapper: it calls the loser, or looks the name up.
func (i *Interposed) HalvedClient(program *link.Program) *link.Image {
	if i.Loser.Version == "" || i.Loser.Image.System {
		return nil
	}
	client := divertedClient(program, i.Loser).From
	if client == nil || bindsTo(program, i.Winner.Image, i.Loser.Image) || looksUp(i.Winner.Image, i.Loser.Name) {
		return nil
	}
	return client
}

func bindsTo(program *link.Program, from, to *link.Image) bool {
	return slices.ContainsFunc(from.Imports, func(wanted object.Import) bool {
		return program.Bind(from, &wanted).To.Image == to
	})
}

// looksUp reports whether an image has a name among its strings, as it must to pass it to dlsym.
func looksUp(image *link.Image, name string) bool {
	return slices.ContainsFunc(image.Imports, func(wanted object.Import) bool {
		return wanted.Name == "dlsym" || wanted.Name == "dlvsym"
	}) && cxxfacts.OfImage(image).Spells(name)
}

// divertedClient returns the binding of an image that gets the rest of a library from it, and this definition from an
// image that it does not even need. It so works with half of each.
func divertedClient(program *link.Program, d link.Definition) link.Binding {
	for _, b := range program.BindingsOf(d.Name) {
		client := b.From
		if b.Import == nil || b.To.Image == nil || b.To.Copied || b.To.Image == client ||
			b.Import.Version != d.Version ||
			!slices.Contains(client.Libraries, d.Image) || slices.Contains(client.Libraries, b.To.Image) {
			continue
		}
		if bindsTo(program, client, d.Image) {
			return b
		}
	}
	return link.Binding{}
}

func (i *Interposed) meant() *excuse.Excuse {
	name := i.Loser.Name
	switch {
	case i.ByClient() && cxxname.IsReplaceable(name):
		return excuse.Replaceable
	case i.DiffersInKind(), i.Winner.Copied && !i.Winner.Image.System:
		return nil
	case i.Loser.Binding == object.Weak || i.Loser.Kind == object.Untyped || cxxname.KindOf(name) > cxxname.Entity:
		return excuse.WeakDefault // other rules compare link-once definitions and tables
	case i.DiffersInSize() && !i.Winner.Copied:
		return nil
	case i.Loser.Image.System && i.Winner.Image.System, i.Winner.Copied:
		return excuse.AmongSystem
	case cxxname.IsReplaceable(name):
		return excuse.Replaceable
	case factsOf(i.Winner.Image).export("__interceptor_"+name) != nil:
		return excuse.Intercepted
	case !i.Loser.Image.System && factsOf(i.Loser.Image).isInstrumentation(&i.Loser.Symbol):
		return excuse.Instrumentation
	}
	return nil
}
