package shadow

import (
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/odr"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/object"
)

// Override is a member that was never loaded, with its strong definitions of names that have a weak default.
type Override struct {
	Archive *link.Archive
	Member  *object.File
	Names   []Name
}

// isDefault tells a definition that its author made weak from an inline function or a template.
func (s *survey) isDefault(c link.Copy) bool {
	name := cxxname.Parse(c.Symbol.Name)
	return !c.File.Linked() && cxxname.IsAuthored(name.Symbol) && !name.Template &&
		odr.IsDefault(s.native, s.native.Copy(c), name.Kind == cxxname.Plain)
}

// addOverride records that a weak default won, unless that changes nothing.
func (s *survey) addOverride(r *Result, binary *object.File, name Name) {
	contrast, err := s.contrast(name.Kept, name.Lost)
	switch last := len(r.Overrides) - 1; {
	case err != nil:
		r.Errs = append(r.Errs, err)
	case contrast.Outcome == compare.Same, binary != nil && mayHold(binary, name.Lost):
	case binary != nil && wasDropped(binary, name.Kept):
		r.Excused = append(r.Excused, excuse.Applied{Name: name.Lost.Symbol.Name, Excuse: excuse.DroppedDefault})
	case last >= 0 && r.Overrides[last].Member == name.Lost.File:
		r.Overrides[last].Names = append(r.Overrides[last].Names, name)
	default:
		r.Overrides = append(r.Overrides, &Override{s.archive[name.Lost.File], name.Lost.File, []Name{name}})
	}
}

// mayHold reports whether a binary can have the override after all. A list of inputs does not say which archives were
// loaded whole, and the name is there either way.
func mayHold(binary *object.File, strong link.Copy) bool {
	for linked := range binary.Named(strong.Symbol.Name) {
		same, _ := link.Holds(binary, linked, strong)
		return same && linked.Binding != object.Weak
	}
	starts := binary.FunctionStarts()
	return !link.HasLocals(binary) && (!strong.File.IsCode(strong.Symbol) || len(starts) == 0 ||
		slices.ContainsFunc(starts, func(start uint64) bool {
			same, _ := link.Holds(binary, &object.Symbol{Addr: start}, strong)
			return same
		}))
}

// wasDropped reports whether a binary that has its names lacks the default, since nothing uses it.
func wasDropped(binary *object.File, weak link.Copy) bool {
	for range binary.Named(weak.Symbol.Name) {
		return false
	}
	return link.HasLocals(binary)
}
