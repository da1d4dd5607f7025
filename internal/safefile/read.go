package safefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// Open opens a file for reading. A pipe that has no writer is empty, where os.Open would wait for one.
func Open(path string) (*os.File, error) {
	const flags = syscall.O_RDONLY | syscall.O_NONBLOCK | syscall.O_NOCTTY | syscall.O_CLOEXEC
	descriptor, err := syscall.Open(path, flags, 0)
	for errors.Is(err, syscall.EINTR) {
		descriptor, err = syscall.Open(path, flags, 0)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	// Reads must wait for a slow writer. On Darwin, Go does not poll a named pipe, so they would fail instead.
	_ = syscall.SetNonblock(descriptor, false) // only some devices refuse
	return os.NewFile(uintptr(descriptor), path), nil
}

// Read returns the contents of a file or a pipe, of at most some megabytes. A pipe that nothing writes to is refused.
func Read(path string, mostMegabytes int64) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	most := mostMegabytes << 20
	var data bytes.Buffer
	if info.Size() <= most {
		data.Grow(int(info.Size()) + bytes.MinRead)
		_, err = data.ReadFrom(io.LimitReader(file, most+1))
	}
	switch {
	case err != nil:
		return nil, err
	case max(info.Size(), int64(data.Len())) > most:
		return nil, fmt.Errorf("%s is larger than the limit of %d MB", path, mostMegabytes)
	case data.Len() == 0 && info.Mode()&fs.ModeNamedPipe != 0:
		return nil, fmt.Errorf("%s is a pipe that nothing has written to", path)
	}
	return data.Bytes(), nil
}
