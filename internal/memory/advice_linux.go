package memory

import (
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// populate is only advice, which kernels before 5.14 refuse.
func populate(data []byte) {
	const piece = 128 << 10 // a collection, and another worker's mmap, wait for the call to end
	toPage := -uintptr(unsafe.Pointer(unsafe.SliceData(data))) % uintptr(os.Getpagesize())
	for pages := range slices.Chunk(data[min(int(toPage), len(data)):], piece) {
		advise(pages, unix.MADV_POPULATE_WRITE)
	}
}

func evict(pages []byte) { advise(pages, unix.MADV_DONTNEED) }

// advise does not tell the scheduler, which would hand the core to another thread for a call that only computes.
func advise(pages []byte, advice uintptr) {
	_, _, _ = unix.RawSyscall(unix.SYS_MADVISE, uintptr(unsafe.Pointer(&pages[0])), uintptr(len(pages)), advice)
}
