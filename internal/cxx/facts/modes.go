package facts

import (
	"debug/dwarf"

	"linkonce/internal/dwarf/die"
)

// Modes is a set of ways to build against the standard library. Each gives some of its classes another layout.
type Modes uint8

// The modes.
const (
	OldStrings Modes = 1 << iota // libstdc++ with _GLIBCXX_USE_CXX11_ABI=0
	NewStrings
	CheckedContainers // libstdc++ with _GLIBCXX_DEBUG
	PlainContainers
	LibCXX
)

// Against returns the modes that a unit with one of these cannot also have.
func (m Modes) Against() (others Modes) {
	for _, pair := range [][2]Modes{
		{OldStrings, NewStrings}, {CheckedContainers, PlainContainers},
		{LibCXX, OldStrings | NewStrings | CheckedContainers | PlainContainers},
	} {
		if m&pair[0] != 0 {
			others |= pair[1]
		}
		if m&pair[1] != 0 {
			others |= pair[0]
		}
	}
	return others
}

// String says how a unit in the first of the modes was built.
func (m Modes) String() string {
	switch m & -m {
	case OldStrings:
		return "libstdc++ with _GLIBCXX_USE_CXX11_ABI=0"
	case NewStrings:
		return "libstdc++ with _GLIBCXX_USE_CXX11_ABI=1"
	case CheckedContainers:
		return "libstdc++ with _GLIBCXX_DEBUG"
	case PlainContainers:
		return "libstdc++ without _GLIBCXX_DEBUG"
	}
	return "libc++"
}

// modeOfClass tells the mode from a class of std, or of one of its inline namespaces.
func modeOfClass(namespace, class string) Modes {
	isString := class == "basic_string"
	isContainer := false
	switch class {
	case "vector", "deque", "map", "set", "multimap", "multiset", "unordered_map", "unordered_set":
		isContainer = true
	}
	switch {
	case isString && namespace == "std":
		return OldStrings
	case isString && namespace == "__cxx11":
		return NewStrings
	case isContainer && namespace == "std":
		return PlainContainers
	case isContainer && namespace == "__cxx1998": // the checked ones derive from these
		return CheckedContainers
	case (isString || isContainer) && (namespace == "__1" || namespace == "__ndk1"):
		return LibCXX
	}
	return 0
}

// modes looks at the library classes that a unit describes or declares.
func (x *index) modes() (modes Modes) {
	for i := int32(firstScope); int(i) < len(x.scopes); i++ {
		modes |= x.modeOf(i)
	}
	return modes
}

func (x *index) modeOf(i int32) Modes {
	sc := &x.scopes[i]
	if !sc.isClass || x.scopes[sc.parent].isClass {
		return 0
	}
	var e die.Entry
	if parent := x.named(sc.parent); parent.library && x.data.Read(sc.at, &e) {
		return modeOfClass(parent.name, stem(e.String(die.Name)))
	}
	return 0
}

// Dependent is a class of the user's that holds a library class whose layout depends on the mode.
type Dependent struct {
	TypeRef
	Modes Modes
}

// dependents returns the classes that hold such a class, as a member or a base or inside one.
func (x *index) dependents() (found []Dependent) {
	f := modeFinder{x, map[die.Ref]Modes{}}
	for _, ref := range x.appendHashes(nil, false) {
		if modes := f.within(ref.at); modes != 0 {
			found = append(found, Dependent{ref, modes})
		}
	}
	return found
}

// modesOfLibraryClass looks through one pointer. The user's own classes have layouts to compare.
func (x *index) modesOfLibraryClass(at die.Ref) Modes {
	s := x.shapeOf(at)
	if s.kind == Pointer {
		s = x.shapeOf(s.pointee)
	}
	if s.kind != Record || !x.named(x.scopeAt(s.at)).library {
		return 0
	}
	return modeFinder{x, map[die.Ref]Modes{}}.within(s.at)
}

type modeFinder struct {
	*index
	known map[die.Ref]Modes
}

func (f modeFinder) within(at die.Ref) (modes Modes) {
	s := f.shapeOf(at)
	var e die.Entry
	if modes, done := f.known[s.at]; done || s.kind != Record || !f.enter(s.at, &e) {
		return modes
	}
	defer f.leave()
	f.known[s.at] = 0
	i := f.scopeAt(s.at)
	sc := f.named(i)
	// With Clang a checked container is often only declared, so its base does not show.
	if modes = f.modeOf(i); f.named(sc.parent).name == "__debug" {
		modes = CheckedContainers
	}
	// A union may be sized by another of its members.
	if modes == 0 && e.Tag != dwarf.TagUnionType {
		f.eachMember(&e, func(_ Slot, of die.Ref) { modes |= f.within(of) })
	}
	f.known[s.at] = modes
	return modes
}
