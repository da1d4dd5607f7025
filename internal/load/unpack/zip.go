package unpack

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/flate"

	"linkonce/internal/load/filekind"
)

func (f *Folder) addZip(made *unpacked, file io.ReaderAt, size int64) (folder string, faults []Fault, err error) {
	files, err := readDirectory(file, size)
	if err != nil {
		return "", nil, err
	}
	entries := f.choose(files)
	var total uint64
	for _, e := range entries {
		if e.err == nil {
			total += min(e.UncompressedSize64, maxTotal+1)
		}
	}
	if err := f.reserve(made, total); err != nil {
		return "", nil, err
	}
	if folder, err = f.newFolder(made); err != nil {
		return "", nil, err
	}
	faults, err = f.write(folder, entries)
	return folder, faults, err
}

// metered fails once more has been read than a table of contents may take.
type metered struct {
	io.ReaderAt
	left int64
	on   bool
}

var errDirectory = fmt.Errorf("the zip has more than %d entries, or %d MB of their names", maxEntries, maxDirectory>>20)

func (m *metered) ReadAt(to []byte, offset int64) (int, error) {
	if m.on {
		if m.left -= int64(len(to)); m.left < 0 {
			return 0, errDirectory
		}
	}
	return m.ReaderAt.ReadAt(to, offset)
}

func readDirectory(file io.ReaderAt, size int64) ([]*zip.File, error) {
	meter := &metered{file, maxDirectory, true}
	archive, err := zip.NewReader(meter, size)
	meter.on = false
	switch {
	case errors.Is(err, errDirectory) || archive != nil && len(archive.File) > maxEntries:
		return nil, errDirectory
	case err != nil && !errors.Is(err, zip.ErrInsecurePath):
		return nil, errors.New("a damaged or incomplete zip file")
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	left := uint64(size)
	for _, each := range archive.File {
		if each.CompressedSize64 > left {
			return nil, errors.New("a damaged zip file: its entries overlap")
		}
		left -= each.CompressedSize64
	}
	return archive.File, nil
}

// entry is a file of a zip that is worth unpacking, or may be.
type entry struct {
	*zip.File
	path   string
	target string // of a symbolic link
	err    error
}

func (f *Folder) choose(files []*zip.File) (chosen []*entry) {
	entries := make([]*entry, len(files))
	f.Pool.Each(len(files), func(_, i int) { entries[i] = consider(files[i]) })
	for _, each := range entries {
		if each != nil {
			chosen = append(chosen, each)
		}
	}
	return chosen
}

// consider returns nil for a file that is of no use.
func consider(file *zip.File) *entry {
	e := &entry{File: file, path: path.Clean(strings.ReplaceAll(file.Name, `\`, "/"))}
	if file.Mode().IsDir() || !mayBeWanted(e.path) {
		return nil
	}
	if file.Flags&1 != 0 {
		e.err = errors.New("it is encrypted")
		return e
	}
	head, err := e.head()
	switch {
	case err != nil:
		e.err = err
	case file.Mode()&fs.ModeSymlink != 0:
		e.target = path.Join(path.Dir(e.path), string(head))
	case !isWanted(e.path, head):
		return nil
	case !filepath.IsLocal(e.path):
		e.err = errors.New("its path leads out of the zip")
	case bytes.HasPrefix(head, []byte("!<thin>")):
		e.err = errors.New("a thin archive, whose members are not in the zip")
	}
	if !filepath.IsLocal(e.path) {
		e.path = path.Base(e.path)
	}
	return e
}

func (e *entry) head() ([]byte, error) {
	from, err := e.Open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = from.Close() }()
	length := int64(headSize)
	if e.Mode()&fs.ModeSymlink != 0 {
		length = maxLink
	}
	return io.ReadAll(io.LimitReader(from, length))
}

// write makes the files. A symbolic link becomes a hard one, and only to a file of the zip.
func (f *Folder) write(folder string, entries []*entry) (faults []Fault, err error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	byPath := map[string]*entry{}
	for _, e := range entries {
		if byPath[e.path] == nil {
			byPath[e.path] = e
		} else if e.err == nil {
			e.err = errors.New("the zip has a second file of this name")
		}
	}
	f.Pool.Each(len(entries), func(_, i int) {
		if e := entries[i]; e.err == nil && e.target == "" {
			e.err = e.writeTo(root)
		}
	})
	for _, e := range entries {
		if e.err != nil {
			faults = append(faults, Fault{filepath.Join(folder, e.path), filekind.Cause(e.err)})
		} else if to := e.resolve(byPath); to != nil && to != e && root.MkdirAll(path.Dir(e.path), 0o700) == nil {
			_ = root.Link(to.path, e.path)
		}
	}
	return faults, f.Pool.Context.Err()
}

// resolve follows symbolic links to a file that was unpacked, or returns nil.
func (e *entry) resolve(byPath map[string]*entry) *entry {
	const maxLinks = 8
	for range maxLinks {
		if e == nil || e.target == "" {
			return e
		}
		e = byPath[e.target]
	}
	return nil
}

func (e *entry) writeTo(root *os.Root) error {
	from, err := e.Open()
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	return writeFile(root, e.path, from)
}
