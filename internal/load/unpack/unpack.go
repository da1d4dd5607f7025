// Package unpack takes the binaries out of zip files, such as .ipa and .apk, into a private folder.
package unpack

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/klauspost/compress/flate"

	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/filekind"
	"linkonce/internal/safefile"
	"linkonce/internal/work"
	"linkonce/macho"
)

const (
	maxDepth     = 3 // of zips in zips
	maxEntries   = 200_000
	maxDirectory = 64 << 20 // bytes of a zip's table of contents
	maxTotal     = 16 << 30 // bytes unpacked in one run
	// A zip, with those in it, may unpack to maxRatio times its size, or to smallTotal if that is more.
	maxRatio   = 100
	smallTotal = 256 << 20
	maxLink    = 4096 // bytes of a symbolic link's target
)

// Folder is a temporary folder that only its owner can enter. It is made when it is first needed.
type Folder struct {
	Pool *work.Pool

	root   string
	remove func()
	zips   []*unpacked // by the number of their folder
	total  uint64
}

// unpacked is a zip that has a folder.
type unpacked struct {
	name  string
	depth int
	room  *uint64 // what the outermost zip may still unpack to
}

// Fault says why one entry of a zip was left out.
type Fault struct {
	Path string // that it would have had
	Err  error
}

// Shown returns the name of an unpacked file, which starts with that of its zip, and whether the path is one.
func (f *Folder) Shown(path string) (string, bool) {
	if from, inside := f.zipOf(path); from != nil {
		return filepath.Join(from.name, inside), true
	}
	return path, false
}

func (f *Folder) zipOf(path string) (_ *unpacked, inside string) {
	if f.root == "" || !strings.HasPrefix(path, f.root) {
		return nil, ""
	}
	relative, _ := buildtree.Within(f.root, path)
	number, inside, _ := strings.Cut(relative, string(filepath.Separator))
	if i, err := strconv.Atoi(number); err == nil && i >= 0 && i < len(f.zips) {
		return f.zips[i], inside
	}
	return nil, ""
}

// Close removes all that was unpacked.
func (f *Folder) Close() {
	if f.root != "" {
		f.remove()
	}
}

// Add unpacks a zip's binaries, and the files that explain them, and returns the folder that holds them.
func (f *Folder) Add(path string) (folder string, faults []Fault, err error) {
	file, size, err := filekind.OpenRegular(path)
	if err != nil {
		return "", nil, filekind.Cause(err)
	}
	defer func() { _ = file.Close() }()
	made := &unpacked{room: new(max(smallTotal, maxRatio*uint64(size)))}
	made.name, _ = f.Shown(path)
	if outer, _ := f.zipOf(path); outer != nil {
		made.depth = outer.depth + 1
		made.room = outer.room
	}
	if made.depth >= maxDepth {
		return "", nil, fmt.Errorf("zip files are nested more than %d deep", maxDepth)
	}
	files, err := readDirectory(file, size)
	if err != nil {
		return "", nil, err
	}
	entries := f.choose(files)
	if err := f.reserve(made, entries); err != nil {
		return "", nil, err
	}
	if folder, err = f.newFolder(made); err != nil {
		return "", nil, fmt.Errorf("no temporary folder to unpack it into: %w", err)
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
	needed := buildtree.IsRecord(e.path)
	if file.Mode().IsDir() || !needed && buildtree.IsPlain(e.path) || strings.HasPrefix(e.path, "__MACOSX/") {
		return nil
	}
	if file.Flags&1 != 0 {
		e.err = errors.New("it is encrypted")
		return e
	}
	head, err := e.head()
	switch kind := filekind.Of(head); {
	case err != nil:
		e.err = err
	case file.Mode()&fs.ModeSymlink != 0:
		e.target = path.Join(path.Dir(e.path), string(head))
	case !needed && !macho.IsUniversal(head) &&
		(kind == filekind.Other || kind == filekind.Zip && !buildtree.IsZipName(e.path)):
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
	length := int64(64)
	if e.Mode()&fs.ModeSymlink != 0 {
		length = maxLink
	}
	return io.ReadAll(io.LimitReader(from, length))
}

// reserve goes by the sizes that the zip states. Its reader refuses an entry that turns out larger.
func (f *Folder) reserve(made *unpacked, entries []*entry) error {
	var size uint64
	for _, e := range entries {
		if e.err == nil {
			size += min(e.UncompressedSize64, maxTotal+1)
		}
	}
	if size > maxTotal-f.total {
		return fmt.Errorf("the zip files unpack to more than %d GB of binaries", maxTotal>>30)
	}
	if size > *made.room {
		return fmt.Errorf("it unpacks to %d MB, more than %d times its size; unpack it yourself if that is meant",
			size>>20, maxRatio)
	}
	f.total += size
	*made.room -= size
	return nil
}

func (f *Folder) newFolder(made *unpacked) (string, error) {
	if f.root == "" {
		root, remove, err := safefile.TempDir()
		if err != nil {
			return "", err
		}
		f.root, f.remove = buildtree.Real(root), remove
	}
	folder := filepath.Join(f.root, strconv.Itoa(len(f.zips)))
	f.zips = append(f.zips, made)
	return folder, os.Mkdir(folder, 0o700)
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
	if err := root.MkdirAll(path.Dir(e.path), 0o700); err != nil {
		return err
	}
	to, err := root.OpenFile(e.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	if err = cmp.Or(err, to.Close()); err != nil {
		_ = root.Remove(e.path)
	}
	return err
}
