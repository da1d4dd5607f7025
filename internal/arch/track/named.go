package track

import (
	"cmp"
	"sync"

	"linkonce/internal/arch/listing"
	"linkonce/internal/object"
)

// UnnamedImport stands for a target that the loader binds, where the binary does not say to what.
const UnnamedImport = "an import"

// Named is a callee that is known by its name: an import, or a library function that is linked in.
type Named struct {
	Name      string
	Index     int  // among those of its image. It depends on scheduling, so nothing may be ordered by it.
	IsLibrary bool // the image was told to know it by name alone
	ending    StepKind
}

// namedCallees has them by the address of a stub, a slot or a library function.
type namedCallees struct {
	mutex sync.RWMutex
	at    map[uint64]*Named
}

// ImportAt names the function that a stub leads to, or whose address is in a slot.
func (im *Image) ImportAt(addr uint64) string { return im.namedAt(addr).Name }

func (im *Image) namedAt(addr uint64) *Named {
	all := &im.named
	all.mutex.RLock()
	named := all.at[addr]
	if all.mutex.RUnlock(); named != nil {
		return named
	}
	name := im.findName(addr)
	named = &Named{Name: name, IsLibrary: im.isLibrary(name), ending: Ending(name)}
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if all.at[addr] == nil {
		named.Index, all.at[addr] = len(all.at), named
	}
	return all.at[addr]
}

func (im *Image) findName(addr uint64) string {
	if name := im.library[addr]; name != "" || im.File.Kind == object.Relocatable {
		return cmp.Or(name, UnnamedImport)
	}
	to := listing.TargetAt(im.File, addr)
	if !to.Here {
		return cmp.Or(to.Name, UnnamedImport)
	}
	return cmp.Or(im.library[to.Addr], UnnamedImport)
}

// isNamed reports whether the code at an address is known by its name.
func (im *Image) isNamed(addr uint64) bool { return im.IsStub(addr) || im.library[addr] != "" }
