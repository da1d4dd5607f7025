package object

import (
	"bytes"
	"fmt"
	"unsafe"
)

// FormatError says where a file is damaged.
type FormatError struct {
	File   string
	Offset uint64
	Cause  string
}

func (e *FormatError) Error() string {
	return fmt.Sprintf("%s: at offset %#x: %s", e.File, e.Offset, e.Cause)
}

// UnsupportedError is a well-formed file that cannot be analysed, such as one for another architecture.
type UnsupportedError struct {
	File   string
	Reason string
}

func (e *UnsupportedError) Error() string { return e.File + ": " + e.Reason }

// MissingError says that a file which holds some of another's debug information is gone, or is from another build.
type MissingError struct {
	File     string // its path
	NeededBy string // the name of the file that refers to it
	Cause    string
}

func (e *MissingError) Error() string { return e.File + ": " + e.Cause }

// Damaged returns a FormatError for the file.
func (f *File) Damaged(offset uint64, format string, args ...any) error {
	return &FormatError{File: f.Name, Offset: offset, Cause: fmt.Sprintf(format, args...)}
}

// Unsupported returns an UnsupportedError for the file.
func (f *File) Unsupported(reason string) error { return &UnsupportedError{f.Name, reason} }

// Table returns count entries of a size at an offset in the file, or an error that names what was wanted.
func (f *File) Table(what string, offset, count, size uint64) ([]byte, error) {
	if size == 0 || count <= uint64(len(f.Data))/size {
		if table, ok := Slice(f.Data, offset, count*size); ok {
			return table, nil
		}
	}
	return nil, f.Damaged(offset, "%s runs past the end of the file (%d bytes)", what, len(f.Data))
}

// Slice is the one way in which untrusted offsets and sizes cut bytes.
func Slice(data []byte, offset, size uint64) ([]byte, bool) {
	if offset > uint64(len(data)) || size > uint64(len(data))-offset {
		return nil, false
	}
	return data[offset : offset+size : offset+size], true
}

// CString returns the text at an offset, up to a NUL or the end of the table. It shares the table's memory.
func CString(table []byte, offset uint64) (string, bool) {
	if offset >= uint64(len(table)) {
		return "", offset == 0
	}
	text := table[offset:]
	if end := bytes.IndexByte(text, 0); end >= 0 {
		text = text[:end]
	}
	return unsafe.String(unsafe.SliceData(text), len(text)), true
}
