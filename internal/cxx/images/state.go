package images

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/object"
)

// State is a variable that the source defines once, and of which a program uses several.
type State struct {
	Name      string
	Instances []*Instance // in load order
	compare.Verdict
}

// readVariables returns the mutable variables by name, with the exports that a stripped symbol table lacks.
func (f *facts) readVariables() map[string][]*object.Symbol {
	variables := map[string][]*object.Symbol{}
	for i := range f.Exports {
		if export := &f.Exports[i]; !export.Retired && isMutable(f.file, &export.Symbol) {
			variables[export.Name] = []*object.Symbol{&export.Symbol}
		}
	}
	for i := range f.file.Symbols {
		if s := &f.file.Symbols[i]; isMutable(f.file, s) && (variables[s.Name] == nil || s.Binding == object.Local) {
			variables[s.Name] = append(variables[s.Name], s)
		}
	}
	return variables
}

// DuplicatedState finds the variables that a program has more than once, in the order of their names.
func DuplicatedState(program *link.Program) (r Result[*State]) {
	var states []*State
	variables := map[*link.Image][]*object.Symbol{}
	for _, name := range repeatedVariables(program) {
		instances := instancesOf(program, name)
		if countImages(instances) < 2 || !r.canRead(program.Executable) {
			continue
		}
		if instances = withoutConstants(instances); countImages(instances) < 2 {
			r.excuse(name, excuse.ConstantState)
			continue
		}
		sets := byDefinition(instances)
		if len(sets) == 0 {
			r.excuse(name, excuse.OwnVariable)
		}
		for _, set := range sets {
			states = append(states, &State{Name: name, Instances: set})
			for _, each := range set {
				if !each.isOpaque() && slices.ContainsFunc(each.functions(), each.isStartup) {
					variables[each.Image] = append(variables[each.Image], each.Symbol)
				}
			}
		}
	}
	lifetimes, live := r.lifetimes(variables), map[*link.Image]*liveness{}
	for _, image := range program.Own() {
		live[image] = &liveness{factsOf(image), program, image, map[span]bool{}}
	}
	for _, state := range states {
		state.Instances = slices.DeleteFunc(state.Instances, func(each *Instance) bool {
			each.atStartup = lifetimes[each.Symbol] != Lifetime{}
			return !each.isUsed(live[each.Image])
		})
		state.Verdict = state.judge(program)
		if r.excuse(state.Name, state.Excuse); state.IsDifferent() {
			r.Found = append(r.Found, state)
		}
	}
	return r
}

// perModule has the scopes of the libraries that are designed to keep state in each module. Their code is that of any
// singleton, so only their names tell.
var perModule = strings.Fields(`pybind11 nanobind QtPrivate QtMetaTypePrivate QtMetaContainerPrivate QMetaType
	QMetaTypeId QMetaTypeId2 QMetaTypeIdQObject QMetaSequence QMetaAssociation qt_plugin_instance`)

func isPerModule(scope string) bool { return slices.Contains(perModule, scope) }

func (s *State) judge(program *link.Program) compare.Verdict {
	some := func(test func(*Instance) bool) bool { return slices.ContainsFunc(s.Instances, test) }
	v := compare.Differs(compare.Likely, "")
	switch {
	case countImages(s.Instances) < 2:
		return compare.Excused(excuse.UnusedState)
	case !some(func(each *Instance) bool { return each.Image.System || !each.isInstrumentation(each.Symbol) }):
		return compare.Excused(excuse.Instrumentation)
	case !some((*Instance).mayChange):
		return compare.Excused(excuse.OnlyRead)
	case slices.ContainsFunc(cxxname.Parse(s.Name).Owner(), isPerModule):
		return v.Lowered(compare.Possible, excuse.PerModule)
	case some((*Instance).isConstructed) && !some((*Instance).isShownMutable):
		return v.Lowered(compare.Possible, excuse.MaybeConstant)
	case !some(func(each *Instance) bool { return !each.isPrivateCopy(program) }):
		return v.Lowered(compare.Possible, excuse.PrivateCopy)
	}
	return v
}

// isPrivateCopy reports whether a variable is like those of the C code that each extension module or ready-made library
// embeds for itself: hidden, of no name that C++ makes unique, and in an image that is only opened at run time.
func (i *Instance) isPrivateCopy(program *link.Program) bool {
	return !i.Exported && !i.unique && i.Declared == nil && (i.Image.Stage > 0 || !program.Executable.Runnable)
}

// repeatedVariables returns the names that one of a program's own images has, and another image too.
// The system's libraries count only for C++, where a header can define a variable of theirs.
func repeatedVariables(program *link.Program) []string {
	count := map[string]int{}
	for _, image := range program.Own() {
		for name := range factsOf(image).variables() {
			count[name]++
		}
	}
	maps.DeleteFunc(count, func(name string, images int) bool {
		return images < 2 && (!cxxname.IsMangled(name) ||
			!slices.ContainsFunc(program.Definitions(name), func(d link.Definition) bool { return d.Image.System })) ||
			!cxxname.IsAuthored(name)
	})
	return slices.Sorted(maps.Keys(count))
}

// instancesOf leaves out the definitions that the loader replaces with another image's.
func instancesOf(program *link.Program, name string) (instances []*Instance) {
	clients := sync.OnceValue(func() map[*link.Image][]*link.Image { return program.Clients(name) })
	for _, image := range program.Images {
		f := factsOf(image)
		export := f.export(name)
		var symbols []*object.Symbol
		if !image.System {
			symbols = f.variables()[name]
		} else if export != nil && cxxname.IsMangled(name) && isMutable(f.file, &export.Symbol) {
			symbols = []*object.Symbol{&export.Symbol}
		}
		for _, symbol := range symbols {
			each := &Instance{Image: image, Symbol: symbol, facts: f}
			if each.Exported = export != nil && symbol == &export.Symbol; each.Exported {
				if f.isReplaced(program, image, export) {
					continue
				}
				each.Users = clients()[image]
				if export.Copied {
					each.CopyOf = program.Source(link.Definition{Image: image, Export: export}).Image
				}
			}
			instances = append(instances, each)
		}
	}
	// A name at global scope is not mangled, but the binding of one instance can show that it is inline.
	inline := slices.ContainsFunc(instances, func(each *Instance) bool {
		return each.Symbol.Binding == object.Weak && each.isOpaque() && !each.Image.System
	})
	for _, each := range instances {
		each.unique = cxxname.Parse(name).HasLinkage() || inline && each.isLinkOnce() && each.isOpaque()
	}
	return instances
}

// isReplaced reports whether an image's uses of its variable go to another image. It may use it by an alias, as the
// C library does environ.
func (f *facts) isReplaced(program *link.Program, image *link.Image, export *object.Export) bool {
	leaves := func(alias *object.Export) bool {
		b, _ := program.Resolve(image, alias.Name)
		return b.To.Image != image
	}
	return leaves(export) || !image.System && slices.ContainsFunc(f.exportsAt()[export.Addr], leaves)
}

func countImages(instances []*Instance) int {
	return len(slices.CompactFunc(slices.Clone(instances), func(a, b *Instance) bool { return a.Image == b.Image }))
}

// withoutConstants also reads the declarations. Where the name is unique, one image's speaks for all.
func withoutConstants(instances []*Instance) []*Instance {
	var all bool
	for _, each := range instances {
		each.Declared = DeclarationOf(each.Image, each.Symbol)
		all = all || each.unique && each.isConstant()
	}
	return slices.DeleteFunc(instances, func(i *Instance) bool { return all || i.isConstant() })
}

// byDefinition returns the sets of instances that come from one definition, where that is in several images.
func byDefinition(instances []*Instance) (sets [][]*Instance) {
	leader := make([]int, len(instances)) // the first of each one's set
	for j, b := range instances {
		leader[j] = j
		for i, a := range instances[:j] {
			if low, high := min(leader[i], leader[j]), max(leader[i], leader[j]); a.Image != b.Image && low != high &&
				oneDefinition(a, b) {
				for k := range leader[:j+1] {
					if leader[k] == high {
						leader[k] = low
					}
				}
			}
		}
	}
	sets = make([][]*Instance, len(instances))
	for i, each := range instances {
		sets[leader[i]] = append(sets[leader[i]], each)
	}
	return slices.DeleteFunc(sets, func(set []*Instance) bool { return len(set) < 2 })
}

// oneDefinition reports whether two variables of a name are shown to be the same one in the source.
// Two libraries may each have a "verbose" of their own, and a header may give each file a static one on purpose.
func oneDefinition(a, b *Instance) bool {
	unique := a.unique && b.unique
	switch {
	case a.CopyOf != nil:
		return a.CopyOf == b.Image && b.Exported
	case a.Symbol.Size != b.Symbol.Size && !unique, a.isHeadersStatic(), b.isHeadersStatic():
		return false
	case !a.Declared.placed() || !b.Declared.placed():
		// A function such as init() is easily written twice. A member of a class or namespace is not.
		name := cxxname.Parse(a.Symbol.Name)
		scoped := len(name.Scopes) > 2 || len(name.Scopes) == 2 && !name.Local
		linkOnce := a.isLinkOnce() && b.isLinkOnce() || a.isOpaque() && a.Symbol.Binding != object.Global
		return unique && (scoped || linkOnce) || shareFunction(a, b)
	}
	first, second := a.Declared.Source, b.Declared.Source
	switch {
	case filepath.Base(first.Path) != filepath.Base(second.Path):
		return false
	case unique && a.Declared.inHeader(): // perhaps in two versions
		return true
	}
	sameFile := filepath.Clean(first.Path) == filepath.Clean(second.Path) || first.MD5 != "" && first.MD5 == second.MD5
	external := unique || a.Declared.external && b.Declared.external
	return a.Declared.Line == b.Declared.Line && (external && sameFile || shareFunction(a, b))
}

// shareFunction reports whether one external function, of one size, uses each of two variables.
func shareFunction(a, b *Instance) bool {
	const padding = 15 // what a linker may add to the extent of a function that states no size
	for name, ours := range a.interfaceSizes() {
		if theirs, shared := b.interfaceSizes()[name]; shared && max(ours, theirs)-min(ours, theirs) <= padding {
			return true
		}
	}
	return false
}
