//go:build unix

package memory

import (
	"io"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// Spill writes a stream to a temporary file without a name, and maps that. Unlike the heap, its pages can be dropped
// and read again. The result is nil where that fails, as on a full disk, or if the stream does.
func Spill(stream io.Reader) *Spilled {
	file, err := os.CreateTemp("", "linkonce-")
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }() // the mapping outlives it
	_ = os.Remove(file.Name())
	size, err := io.Copy(file, stream)
	if err != nil {
		return nil
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil
	}
	spilled := &Spilled{data}
	runtime.AddCleanup(spilled, func(data []byte) { _ = unix.Munmap(data) }, data)
	return spilled
}
