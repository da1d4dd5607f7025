package images

import (
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/object"
)

// Instance is one image's own variable.
type Instance struct {
	Image    *link.Image
	Symbol   *object.Symbol
	Declared *Declared // nil without debug information
	Exported bool
	CopyOf   *link.Image   // the library whose variable the executable has copied, or nil
	Users    []*link.Image // the other images that are bound to it
	User     string        // a function of its own image that uses it, if one has a name

	unique    bool // the language makes all of its name one variable
	atStartup bool // the loader has it constructed or destroyed
	sizes     map[string]uint64
	*facts
}

// isExternal allows for link-time optimization, which makes a static name external and gives it a suffix.
func isExternal(s *object.Symbol) bool {
	return (s.Binding != object.Local || s.Is(object.Hidden|object.Demoted)) && cxxname.Bare(s.Name) == s.Name
}

// isLinkOnce reports whether the variable may be: a linker leaves no sign of that on one that it hides.
func (i *Instance) isLinkOnce() bool {
	return i.Symbol.Binding != object.Global && isExternal(i.Symbol)
}

func (i *Instance) isConstant() bool { return i.Declared != nil && i.Declared.constant }

func (i *Instance) isHeadersStatic() bool {
	return !i.unique && i.Declared.placed() && !i.Declared.external && i.Declared.inHeader()
}

// IsOrdinary reports whether the variable is shown to be defined in a source file, and not in a header.
func (i *Instance) IsOrdinary() bool {
	return i.Symbol.Binding == object.Global && !i.Symbol.Is(object.Hidden) ||
		i.Declared.placed() && !i.Declared.inHeader()
}

// isOpaque reports whether the instructions that use the variable are not known: the system's code is not read,
// and a thread-local variable is reached by an offset.
func (i *Instance) isOpaque() bool {
	return i.Image.System || i.file.Sections[i.Symbol.Section].Is(object.ThreadLocal)
}

func (i *Instance) guards() []*object.Symbol {
	return i.variables()[cxxname.As(cxxname.Guard, i.Symbol.Name)]
}

// functions returns those that mention the variable.
func (i *Instance) functions() []span {
	if i.Image.System {
		return nil
	}
	return i.usersOf(i.Symbol)
}

// interfaceSizes has the functions that mention the variable and that other files can call, but for the toolchain's.
func (i *Instance) interfaceSizes() map[string]uint64 {
	if i.sizes == nil {
		i.sizes = map[string]uint64{}
		for _, function := range i.functions() {
			s := i.symbolAt(function.start)
			if isMethod(s.Name) || s.Name != "main" && cxxname.IsAuthored(s.Name) &&
				(isExternal(s) || cxxname.Parse(s.Name).HasLinkage()) {
				i.sizes[s.Name] = function.end - function.start
			}
		}
	}
	return i.sizes
}

// isStartup reports whether a function may be one by which the loader has the variable constructed or destroyed.
// A static local is constructed by its function, even if that is inlined into an initializer.
func (i *Instance) isStartup(function span) bool {
	initializers, _ := i.hooks()
	name := i.symbolAt(function.start).Name
	return !cxxname.Parse(i.Symbol.Name).Local &&
		(cxxname.IsInitializer(name) || cxxname.IsFinalizer(name) || slices.Contains(initializers, function.start))
}

// isUsed reports whether code that can run does more with the variable than construct it. It also sets User.
func (i *Instance) isUsed(live *liveness) bool {
	if i.isOpaque() { // a compiler emits a link-once variable only for code that uses it
		return i.Symbol.Binding != object.Global && i.unique || len(i.Users) > 0
	}
	used := len(i.Users) > 0
	for _, function := range i.functions() {
		if i.User == "" && (!i.atStartup || !i.isStartup(function)) && live.isLive(function) {
			used, i.User = true, i.symbolAt(function.start).Name
		}
	}
	return used || slices.ContainsFunc(i.pointers().to(i.spanOf(i.Symbol)), func(r reference) bool {
		holder := i.holder(r.from)
		return !i.is(r.from, object.Code|object.Slots) && holder != i.spanOf(i.Symbol) && live.isLive(holder)
	})
}

// mayChange is false for a variable that is only ever read, such as a table whose author left out a const.
func (i *Instance) mayChange() bool {
	if i.isOpaque() || len(i.Users) > 0 {
		return true
	}
	direct, fetching := i.mentionsOf(i.spanOf(i.Symbol))
	return i.changes(direct, fetching, false, compare.Possible) > 0 ||
		slices.ContainsFunc(i.pointers().to(i.spanOf(i.Symbol)), func(r reference) bool {
			return !i.is(r.from, object.Code|object.Slots)
		})
}

// isConstructed reports whether C++ builds the variable at run time, which puts even a constant in writable memory.
func (i *Instance) isConstructed() bool {
	isCXX := func(function span) bool { return cxxname.IsInitializer(i.symbolAt(function.start).Name) }
	return !i.Image.System && i.guards() != nil ||
		i.atStartup && (cxxname.IsMangled(i.Symbol.Name) || slices.ContainsFunc(i.functions(), isCXX))
}

// isShownMutable reports whether debug information, or a write after its construction, shows that it is not const.
func (i *Instance) isShownMutable() bool {
	if i.Declared != nil || i.isOpaque() {
		return i.Declared != nil
	}
	builds := func(pc uint64) bool {
		function := i.holder(pc)
		return i.atStartup && i.isStartup(function) || cxxname.IsFinalizer(i.symbolAt(function.start).Name)
	}
	direct, fetching := i.mentionsOf(i.spanOf(i.Symbol))
	return i.changes(slices.DeleteFunc(direct, builds), slices.DeleteFunc(fetching, builds), i.ownsAllocation(),
		compare.Proven) == compare.Proven
}

// ownsAllocation recognises a singleton that is never destroyed: a pointer, in a function that allocates.
func (i *Instance) ownsAllocation() bool {
	return i.file.Extent(i.Symbol) == i.pointerSize && slices.ContainsFunc(i.functions(), func(function span) bool {
		return slices.ContainsFunc(i.code().References(function.start), func(addr uint64) bool {
			name, _ := i.resolve(addr)
			return cxxname.Allocates(name)
		})
	})
}
