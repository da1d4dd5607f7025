package safefile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// Patch is some bytes that a copy has in place of the original's.
type Patch struct {
	Offset int64
	Data   []byte
}

// Copy is Replace with the contents of an open binary, patched. The copy has the original's owner, mode and extended
// attributes. If it takes the original's own place, it is refused where one of those would be lost.
func Copy(path string, original *os.File, patches []Patch) error {
	inPlace := Same(path, original.Name())
	return replaceBy(path, inPlace, func(pending *os.File, _ string) error {
		if err := pending.Chmod(0o600); err != nil { // the original may be private
			return err
		}
		if err := copyContents(pending, original, patches); err != nil {
			return err
		}
		if lost := copyAttributes(pending, original.Name()); lost != nil && inPlace {
			return fmt.Errorf("that would lose %s; let its owner do it, or write to another file",
				strings.ReplaceAll(lost.Error(), "\n", " and "))
		}
		return nil
	})
}

// copyContents writes the first bytes last, so that what a killed process leaves behind is taken for no binary.
func copyContents(to, from *os.File, patches []Patch) error {
	const pieceSize, magicSize = 1 << 20, 8
	piece, zeros := make([]byte, pieceSize), make([]byte, pieceSize)
	var magic []byte
	var at int64
	for length := pieceSize; length == pieceSize; at += int64(length) {
		var err error
		if length, err = from.ReadAt(piece, at); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		data := piece[:length]
		for _, patch := range patches {
			if start := patch.Offset - at; start < int64(length) && start+int64(len(patch.Data)) > 0 {
				copy(data[max(start, 0):], patch.Data[max(-start, 0):])
			}
		}
		if at == 0 {
			magic = bytes.Clone(data[:min(magicSize, length)])
			clear(data[:len(magic)])
		}
		if bytes.Equal(data, zeros) { // a hole stays one
			continue
		}
		if _, err := to.WriteAt(data, at); err != nil {
			return err
		}
	}
	if err := cmp.Or(to.Truncate(at), to.Sync()); err != nil {
		return err
	}
	_, err := to.WriteAt(magic, 0)
	return err
}
