// Package memory makes a scan's large tables cheaper. It changes no result.
package memory

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"unsafe"
)

// Table is make for a slice that is about to be filled. The pages of a large one are fetched at once, where each would
// otherwise cost a fault, or two if it is read first.
func Table[T any](length int) []T {
	table := make([]T, length)
	Fetch(table)
	return table
}

// Fetch gets the pages of a part of a table that is about to be filled.
func Fetch[T any](table []T) {
	const worthwhile = 32 << 10
	if size := len(table) * int(unsafe.Sizeof(*new(T))); size >= worthwhile {
		populate(unsafe.Slice((*byte)(unsafe.Pointer(&table[0])), size))
	}
}

// Evict drops whole pages of a mapped file, which are read again if they are used. Other memory loses its contents.
func Evict(pages []byte) {
	if len(pages) > 0 {
		evict(pages)
	}
}

// Spilled is the result of Spill. Data is valid for as long as the Spilled can be reached.
type Spilled struct{ Data []byte }

// Ending is set by a process that exits after its one scan. The system then unmaps all files at once, which is quicker.
var Ending atomic.Bool

var paced atomic.Bool

// Pace lets Expect set the garbage collector, unless the user has. Only the owner of the process may call it.
func Pace() { paced.Store(os.Getenv("GOGC") == "") }

// Expect says that the heap is about to grow by some bytes that stay in use, so that it is no good to look for
// garbage at each doubling on the way. It puts off the next collection, and no later one.
func Expect(bytes int64) {
	const (
		usualPercent = 100
		leastHeap    = 4 << 20  // that the runtime applies the percentage to
		least        = 32 << 20 // less would mean a collection for every few binaries of a build
		most         = 256 << 20
	)
	if !paced.Load() || bytes <= leastHeap {
		return
	}
	bytes = min(max(bytes, least), most)
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	if percent := 100 * bytes / max(int64(live[0].Value.Uint64()), leastHeap); percent > usualPercent {
		debug.SetGCPercent(int(percent))
		runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, usualPercent)
	}
}
