package facts

import (
	"maps"
	"slices"
	"sync"

	"linkonce/internal/arch/target"
	"linkonce/internal/arch/track"
	"linkonce/internal/cxxname"
	"linkonce/internal/object"
)

// machineCode is a file's functions, with the interfaces that have been read from them.
type machineCode struct {
	mutex   sync.Mutex
	charter *track.Charter // nil if the code cannot be read
	known   map[uint64]*track.Interface
}

var machineCodes object.Memo[*machineCode]

// Interface returns what the code of a function shows of how it is to be called, or nil if that cannot be read.
func (c Copy) Interface() *track.Interface {
	if !c.IsCode() || c.Symbol.Is(object.Resolver) || target.Of(c.File).Code == nil {
		return nil
	}
	code := machineCodes.Get(c.File, func() *machineCode { return machineCodeOf(c.File) })
	code.mutex.Lock()
	defer code.mutex.Unlock()
	found, known := code.known[c.Symbol.Addr]
	if !known && code.charter != nil {
		found = code.charter.Interface(c.Symbol.Addr)
		code.known[c.Symbol.Addr] = found
	}
	return found
}

func machineCodeOf(file *object.File) *machineCode {
	if !file.Linked() {
		if file, _ = file.Resolved(); file == nil { // the comparison of copies reports damage
			return &machineCode{}
		}
	}
	image := track.NewImage(file, func(name string) bool {
		return track.Ending(name) != 0 || track.IsSizedDelete(name) || !file.Linked() && namesOneClass(file, name)
	})
	return &machineCode{charter: image.NewCharter(nil), known: map[uint64]*track.Interface{}}
}

// namesOneClass reports whether an object's symbol is a constructor or a destructor that shares its code with no other
// class's. A linker may fold more, and hide the names.
func namesOneClass(file *object.File, name string) bool {
	if !cxxname.MayBeConstructor(name) && !cxxname.MayBeDestructor(name) || name != cxxname.Bare(name) {
		return false
	}
	for symbol := range file.Named(name) {
		for alias := range file.At(symbol.Addr) {
			if alias.Name != name && !cxxname.AreVariants(alias.Name, name) {
				return false
			}
		}
	}
	return true
}

// Instruction disassembles the instruction of a function that is at an address.
func (c Copy) Instruction(pc uint64) string {
	return target.Of(c.File).Decoder().Text(c.File.From(pc), pc)
}

var memberLists object.Memo[map[uint64][]*object.Symbol]

// Members returns the functions that the unit defines for others in a class or namespace, by its OwnerKey.
func (u *Unit) Members(owner uint64) []*object.Symbol {
	return memberLists.Get(u.File, func() map[uint64][]*object.Symbol {
		members := map[uint64][]*object.Symbol{}
		for symbol := range u.Externals() {
			if key := OwnerKey(symbol.Name); key != 0 && u.File.IsCode(symbol) {
				members[key] = append(members[key], symbol)
			}
		}
		return members
	})[owner]
}

// Destructors returns the unit's link-once destructors by the OwnerKey, for the classes that it has no layout of.
func (u *Unit) Destructors() map[uint64][]*object.Symbol {
	return destructorLists.Get(u.File, func() map[uint64][]*object.Symbol {
		destructors := map[uint64][]*object.Symbol{}
		for symbol := range u.Externals() {
			if symbol.LinkOnce() && u.File.IsCode(symbol) && cxxname.MayBeDestructor(symbol.Name) {
				if key := OwnerKey(symbol.Name); key != 0 && cxxname.Parse(symbol.Name).Role == cxxname.Destructor {
					destructors[key] = append(destructors[key], symbol)
				}
			}
		}
		for _, t := range u.Debug().Types {
			delete(destructors, t.Key)
		}
		return destructors
	})
}

var destructorLists object.Memo[map[uint64][]*object.Symbol]

// Table is a virtual table with its own functions.
type Table struct {
	Copy
	Slots []*Referent
	Own   bool // of the class that was asked for, and not of a derived one
}

var tableLists object.Memo[map[uint64][]Table]

// TablesOf returns the unit's virtual tables that start with the functions of a class: its own, and those of the
// classes that have it as their first base.
func (u *Unit) TablesOf(class uint64) []Table {
	return tableLists.Get(u.File, func() map[uint64][]Table {
		tables, defined := map[uint64][]Table{}, u.Symbols().Tables
		for _, name := range slices.Sorted(maps.Keys(defined)) {
			data, _ := Copy{u, defined[name]}.Data() // the comparison of its copies reports damage
			table := Table{Copy: data.Copy, Slots: data.Slots(), Own: true}
			info := u.symbolFor(cxxname.As(cxxname.TypeInfo, name))
			for depth := 0; info != nil && table.Slots != nil && depth < maxDepth; depth++ {
				if key := keyIn(cxxname.Parse(info.Name), cxxname.Parse(info.Name).Scopes); key != 0 {
					tables[key] = append(tables[key], table)
				}
				info, _ = Copy{u, info}.firstBase()
				table.Own = false
			}
		}
		return tables
	})[class]
}

// FreedSize returns the size that the deleting destructor of a class gives to operator delete, or 0.
func (u *Unit) FreedSize(class uint64) (Copy, uint64) {
	for _, symbol := range u.Members(class) {
		if destructor := (Copy{u, symbol}); cxxname.IsDeleting(symbol.Name) && destructor.Interface() != nil {
			for _, field := range destructor.Interface().Parameters[0].Fields {
				if field.Offset == 0 && track.IsSizedDelete(field.Callee) {
					return destructor, uint64(field.Size)
				}
			}
		}
	}
	return Copy{}, 0
}
