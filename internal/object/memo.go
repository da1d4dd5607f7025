package object

import (
	"sync"
	"sync/atomic"
)

// Memo computes a value once for each file. The file holds the value, so the two are let go together, and a cache
// that lasts for a whole run keeps no file alive. The zero value is ready, and it is safe for concurrent use.
type Memo[V any] struct {
	identity byte // the address tells memos apart, so it needs a size
}

// memoEntry is one of a file's list. It is small, since a link can have a hundred thousand files.
type memoEntry struct {
	memo  *byte
	next  *memoEntry
	value any
	mutex sync.Mutex
	done  atomic.Bool
}

// Get returns the file's value, and waits if another goroutine is computing it. The value stands for what was read
// of an object, so that object's pages are let go once it is known.
func (m *Memo[V]) Get(file *File, compute func() V) V {
	if file == nil {
		return compute()
	}
	entry := file.entryFor(&m.identity)
	if !entry.done.Load() {
		entry.mutex.Lock()
		defer entry.mutex.Unlock()
		if !entry.done.Load() { // after a fault, each caller meets it again
			entry.value = compute()
			entry.done.Store(true)
			if file.Kind == Relocatable {
				file.Release(file.Bulk)
			}
		}
	}
	value, _ := entry.value.(V) // it may be a nil interface
	return value
}

// Known returns the file's value if it has been computed.
func (m *Memo[V]) Known(file *File) (value V, known bool) {
	if entry := file.memos.Load().find(&m.identity); entry != nil && entry.done.Load() {
		value, known = entry.value.(V)
	}
	return value, known
}

func (entry *memoEntry) find(memo *byte) *memoEntry {
	for entry != nil && entry.memo != memo {
		entry = entry.next
	}
	return entry
}

func (f *File) entryFor(memo *byte) *memoEntry {
	for {
		first := f.memos.Load()
		if entry := first.find(memo); entry != nil {
			return entry
		}
		if entry := (&memoEntry{memo: memo, next: first}); f.memos.CompareAndSwap(first, entry) {
			return entry
		}
	}
}
