// Package memory makes a scan's large tables cheaper. It changes no result.
package memory

import (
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
