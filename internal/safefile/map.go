package safefile

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Map maps a file for reading. The mapping is private, so nothing that is done to it reaches the file.
func Map(file *os.File, size int64) ([]byte, error) {
	return unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_PRIVATE|mapFlags)
}

// Unmap ends a mapping. Nothing that points into it may be used again.
func Unmap(mapping []byte) { _ = unix.Munmap(mapping) } // it fails only for what is not a mapping

// Unprotect lets a part of a mapping be written to. Only the pages that hold it then count as the process's memory.
func Unprotect(mapping, part []byte) error {
	if len(part) == 0 {
		return nil
	}
	start := Offset(mapping, part)
	return unix.Mprotect(mapping[start-start%os.Getpagesize():start+len(part)], unix.PROT_READ|unix.PROT_WRITE)
}

// Offset returns where a part of a mapping starts in it.
func Offset(mapping, part []byte) int {
	return int(uintptr(unsafe.Pointer(unsafe.SliceData(part))) - uintptr(unsafe.Pointer(unsafe.SliceData(mapping))))
}
