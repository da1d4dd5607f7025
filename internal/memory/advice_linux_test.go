package memory

import (
	"bytes"
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestPagesAreFetchedAndEvicted(t *testing.T) {
	const pages = 301 // several pieces, and a part of one
	size := pages * os.Getpagesize()
	data, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.Munmap(data) }()
	resident := func() int {
		states := make([]byte, pages)
		if _, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)),
			uintptr(unsafe.Pointer(&states[0]))); errno != 0 {
			t.Fatal(errno)
		}
		return bytes.Count(states, []byte{1})
	}
	if err := unix.Madvise(data[:1], unix.MADV_POPULATE_WRITE); err != nil {
		t.Skip("this kernel cannot fetch pages:", err)
	}
	if Fetch(data[1:]); resident() != pages {
		t.Errorf("%d of %d pages were fetched", resident(), pages)
	}
	if Evict(data); resident() != 0 {
		t.Errorf("%d pages were left", resident())
	}
}
