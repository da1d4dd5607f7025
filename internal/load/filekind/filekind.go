// Package filekind tells what a file is by its first bytes, and opens files without waiting on them.
package filekind

import (
	"bytes"
	stdelf "debug/elf"
	stdmacho "debug/macho"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"linkonce/elf"
	"linkonce/internal/load/archive"
	"linkonce/internal/object"
	"linkonce/internal/safefile"
	"linkonce/macho"
)

// Kind is what a file holds.
type Kind uint8

// The kinds of file.
const (
	Other Kind = iota
	Object
	Image
	Archive
	Bitcode
	Zip
)

// IsStatic reports whether a linker copies code from such a file.
func (k Kind) IsStatic() bool { return k == Object || k == Archive || k == Bitcode }

// headerSize holds the longest list of slices.
const headerSize = 2048

// Of returns the kind of a file that is not universal.
func Of(data []byte) Kind {
	switch {
	case archive.Is(data):
		return Archive
	case bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("PK\x05\x06")):
		return Zip
	case bytes.HasPrefix(data, []byte("BC\xc0\xde")) || bytes.HasPrefix(data, []byte("\xde\xc0\x17\x0b")):
		return Bitcode
	case elf.Is(data) && len(data) >= 18 && stdelf.Type(data[16]|data[17]) == stdelf.ET_REL,
		macho.Is(data) && len(data) >= 16 && stdmacho.Type(binary.LittleEndian.Uint32(data[12:])) == stdmacho.TypeObj:
		return Object
	case elf.Is(data) || macho.Is(data):
		return Image
	}
	return Other
}

// At returns the kind of the file at a path, or of its first slice. What cannot be read is Other.
func At(path string) (Kind, error) {
	file, _, err := OpenRegular(path)
	if err != nil {
		return Other, Cause(err)
	}
	defer func() { _ = file.Close() }()
	header := readHeader(file, 0)
	if !macho.IsUniversal(header) {
		return Of(header), nil
	}
	if found, err := macho.Slices(path, header); err == nil {
		if first := readHeader(file, int64(found[0].Offset)); len(first) > 0 {
			return Of(first), nil
		}
	}
	return Image, nil // a damaged one, which its reader will report
}

// IsProgram reports whether the file at a path has the header of an executable. A few libraries can be run too.
func IsProgram(path string) bool {
	file, _, err := OpenRegular(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	le := binary.LittleEndian
	header := readHeader(file, 0)
	if macho.Is(header) && len(header) >= 16 {
		return stdmacho.Type(le.Uint32(header[12:])) == stdmacho.TypeExec
	}
	if !elf.Is(header) || len(header) < 64 {
		return false
	}
	offset, segmentSize, count := le.Uint64(header[32:]), 56, le.Uint16(header[56:])
	if stdelf.Class(header[stdelf.EI_CLASS]) == stdelf.ELFCLASS32 {
		offset, segmentSize, count = uint64(le.Uint32(header[28:])), 32, le.Uint16(header[44:])
	}
	segments, _ := object.Slice(header, offset, uint64(segmentSize)*uint64(count))
	for segment := range slices.Chunk(segments, segmentSize) {
		if stdelf.ProgType(le.Uint32(segment)) == stdelf.PT_INTERP {
			return true
		}
	}
	return stdelf.Type(le.Uint16(header[16:])) == stdelf.ET_EXEC
}

func readHeader(file io.ReaderAt, offset int64) []byte {
	header := make([]byte, headerSize)
	length, _ := file.ReadAt(header, offset)
	return header[:length]
}

// Open opens a file for reading. A pipe that has no writer is empty, where os.Open would wait for one.
func Open(path string) (*os.File, error) { return safefile.Open(path) }

// OpenRegular is Open for ordinary files alone, and also returns the size.
func OpenRegular(path string) (*os.File, int64, error) {
	file, err := Open(path)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = ErrIrregular
	}
	if err != nil {
		return nil, 0, errors.Join(Cause(err), file.Close())
	}
	return file, info.Size(), nil
}

// ErrIrregular says that a file is a folder, a pipe or a device.
var ErrIrregular = errors.New("not a regular file")

// IsUnreadable reports whether an error is about an ordinary file that is there, or may be.
func IsUnreadable(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EIO) || errors.Is(err, syscall.EMFILE)
}

// ReadSmall returns the contents of an ordinary file that is no larger than a limit.
func ReadSmall(path string, limit int64) ([]byte, error) {
	file, size, err := OpenRegular(path)
	if err != nil {
		return nil, Cause(err)
	}
	defer func() { _ = file.Close() }()
	if size > limit {
		return nil, fmt.Errorf("larger than %d MB", limit>>20)
	}
	data := make([]byte, size)
	_, err = io.ReadFull(file, data)
	return data, Cause(err)
}

// IsRegular reports whether there is an ordinary file at a path.
func IsRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// Cause drops the operation and path from an error, for a message that names the file as the user did.
func Cause(err error) error {
	if wrapped, ok := errors.AsType[*fs.PathError](err); ok {
		return wrapped.Err
	}
	return err
}
