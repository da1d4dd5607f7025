package link

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"linkonce/internal/object"
)

// Names numbers the external names of a run's objects. The links that share an object then work on numbers,
// and its names are read once. The zero value is ready, and it is safe for concurrent use.
// Numbers depend on scheduling, so nothing may be ordered by them.
type Names struct {
	mutex sync.RWMutex
	slots []slot   // open addressing; a Go map of millions of names costs more than the whole scan may
	names []string // by number
	files map[*object.File]numbered
}

// slot is a place in the table. With the hash in it, most misses touch no name, and neither does growing.
type slot struct {
	hash   uint32
	number uint32 // plus one, or 0 for a free slot
}

type numbered struct {
	uses  []Use
	roles Role // that uses cover
}

// Role is what an external symbol does with its name.
type Role uint8

// The roles, which also combine into sets.
const (
	Needs    Role = 1 << iota // a reference that loads a member, as a weak one does not
	Strong                    // an ordinary definition
	Merged                    // a link-once definition or a common symbol
	Constant                  // an absolute symbol

	Defines = Strong | Merged | Constant
)

func roleOf(s *object.Symbol) Role {
	switch {
	case s.Binding == object.Local, s.Section == object.Undefined && s.Binding == object.Weak:
		return 0
	case s.Section == object.Undefined:
		return Needs
	case s.LinkOnce():
		return Merged
	case s.Defined():
		return Strong
	}
	return Constant
}

// Use is an external symbol with the number of its name.
type Use struct {
	Name   uint32
	Symbol int32 // in its file's Symbols
	Role   Role
}

// hashed returns a file's symbols of some roles, with hashes in place of numbers.
func hashed(file *object.File, roles Role) []Use {
	count := 0
	for i := range file.Symbols {
		if roleOf(&file.Symbols[i])&roles != 0 {
			count++
		}
	}
	uses := make([]Use, 0, count)
	for i := 0; len(uses) < count; i++ {
		if role := roleOf(&file.Symbols[i]); role&roles != 0 {
			uses = append(uses, Use{uint32(xxh3.HashString(file.Symbols[i].Name)), int32(i), role})
		}
	}
	return uses
}

func (n *Names) entered(file *object.File) numbered {
	n.mutex.RLock()
	defer n.mutex.RUnlock()
	return n.files[file]
}

// Enter numbers a file's symbols of some roles. The result is shared, and may have those of other roles too.
func (n *Names) Enter(file *object.File, roles Role) []Use {
	known := n.entered(file)
	if roles&^known.roles == 0 {
		return known.uses
	}
	roles |= known.roles
	uses := hashed(file, roles)
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.reserve(len(uses))
	for i := range uses {
		name := file.Symbols[uses[i].Symbol].Name
		at := n.slotFor(name, uses[i].Name)
		if at.number == 0 {
			n.names = append(n.names, name)
			*at = slot{uses[i].Name, uint32(len(n.names))}
		}
		uses[i].Name = at.number - 1
	}
	n.files[file] = numbered{uses, roles}
	return uses
}

// Known is Enter for only the symbols whose names have a number already.
func (n *Names) Known(file *object.File, roles Role) []Use {
	if known := n.entered(file); roles&^known.roles == 0 {
		return known.uses
	}
	uses := hashed(file, roles)
	n.mutex.RLock()
	defer n.mutex.RUnlock()
	if len(n.slots) == 0 {
		return nil
	}
	found := uses[:0]
	for _, u := range uses {
		if at := n.slotFor(file.Symbols[u.Symbol].Name, u.Name); at.number != 0 {
			found = append(found, Use{at.number - 1, u.Symbol, u.Role})
		}
	}
	return slices.Clone(found) // often none of very many
}

// Number returns the number of a name, if it has one.
func (n *Names) Number(name string) (uint32, bool) {
	n.mutex.RLock()
	defer n.mutex.RUnlock()
	if len(n.slots) == 0 {
		return 0, false
	}
	at := n.slotFor(name, uint32(xxh3.HashString(name)))
	return at.number - 1, at.number != 0
}

// Count returns a bound on the numbers that were given so far.
func (n *Names) Count() int {
	n.mutex.RLock()
	defer n.mutex.RUnlock()
	return len(n.names)
}

func (n *Names) slotFor(name string, hash uint32) *slot {
	for i := hash; ; i++ {
		at := &n.slots[i&uint32(len(n.slots)-1)]
		if at.number == 0 || at.hash == hash && n.names[at.number-1] == name {
			return at
		}
	}
}

// reserve keeps the table at most half full after some more names.
func (n *Names) reserve(more int) {
	if n.files == nil {
		n.files = map[*object.File]numbered{}
	}
	size := 2 << bits.Len(uint(len(n.names)+more))
	if size <= len(n.slots) {
		return
	}
	old := n.slots
	n.slots = make([]slot, size)
	n.names = slices.Grow(n.names, size/2-len(n.names))
	for _, each := range old {
		if each.number != 0 {
			i := each.hash
			for n.slots[i&uint32(size-1)].number != 0 {
				i++
			}
			n.slots[i&uint32(size-1)] = each
		}
	}
}
