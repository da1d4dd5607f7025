package load

import (
	"os"
	"unsafe"

	"linkonce/internal/memory"
)

// evictFrom returns the function that drops from memory the whole pages in a part of a mapped file.
// They are read again if they are used. Any other memory is left alone, since it would lose its contents.
func evictFrom(mapping []byte) func([]byte) {
	address := func(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }
	return func(part []byte) {
		offset := address(part) - address(mapping)
		if offset >= uintptr(len(mapping)) {
			return
		}
		page := os.Getpagesize()
		from := (int(offset) + page - 1) / page * page
		if to := min(int(offset)+len(part), len(mapping)) / page * page; from < to {
			memory.Evict(mapping[from:to])
		}
	}
}
