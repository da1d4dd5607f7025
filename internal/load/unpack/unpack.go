// Package unpack takes the binaries out of zip files, tar files and Debian packages, into a private folder.
package unpack

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/filekind"
	"linkonce/internal/safefile"
	"linkonce/internal/work"
	"linkonce/macho"
)

const (
	maxDepth     = 3 // of packages in packages
	maxEntries   = 200_000
	maxDirectory = 64 << 20 // bytes of a zip's table of contents
	maxTotal     = 16 << 30 // bytes unpacked in one run
	// A package, with those in it, may unpack to maxRatio times its size, or to smallTotal if that is more.
	maxRatio   = 100
	smallTotal = 256 << 20
	maxLink    = 4096 // bytes of a symbolic link's target
)

// Folder is a temporary folder that only its owner can enter. It is made when it is first needed.
type Folder struct {
	Pool *work.Pool

	root     string
	remove   func()
	packages []*unpacked // by the number of their folder
	total    uint64
}

// unpacked is a package that has a folder.
type unpacked struct {
	name   string
	format Format
	depth  int
	room   *uint64 // what the outermost package may still unpack to
}

// Fault says why one entry of a package was left out.
type Fault struct {
	Path string // that it would have had
	Err  error
}

// Shown returns the name of an unpacked file, which starts with that of its package, and whether the path is one.
func (f *Folder) Shown(path string) (string, bool) {
	if from, inside := f.packageOf(path); from != nil {
		return filepath.Join(from.name, inside), true
	}
	return path, false
}

func (f *Folder) packageOf(path string) (_ *unpacked, inside string) {
	if f.root == "" || !strings.HasPrefix(path, f.root) {
		return nil, ""
	}
	relative, _ := buildtree.Within(f.root, path)
	number, inside, _ := strings.Cut(relative, string(filepath.Separator))
	if i, err := strconv.Atoi(number); err == nil && i >= 0 && i < len(f.packages) {
		return f.packages[i], inside
	}
	return nil, ""
}

// Close removes all that was unpacked.
func (f *Folder) Close() {
	if f.root != "" {
		f.remove()
	}
}

// Add unpacks a package's binaries, and the files that explain them, and returns the folder that holds them.
func (f *Folder) Add(path string) (folder string, faults []Fault, err error) {
	file, size, err := filekind.OpenRegular(path)
	if err != nil {
		return "", nil, filekind.Cause(err)
	}
	defer func() { _ = file.Close() }()
	made := &unpacked{room: new(max(smallTotal, maxRatio*uint64(size)))}
	made.name, _ = f.Shown(path)
	if outer, _ := f.packageOf(path); outer != nil {
		made.depth = outer.depth + 1
		made.room = outer.room
	}
	if made.depth >= maxDepth {
		return "", nil, fmt.Errorf("zip and tar files are nested more than %d deep", maxDepth)
	}
	switch made.format = formatOf(headOf(file)); {
	case made.format == Debian:
		data, err := debianData(file)
		if err != nil {
			return "", nil, err
		}
		return f.addTar(made, data)
	case made.format == Tar || made.format == None && !buildtree.IsZipName(path):
		made.format = Tar
		return f.addTar(made, file)
	}
	made.format = Zip
	return f.addZip(made, file, size)
}

// RootOf returns the folder of the tar file or Debian package that a file is from, or "". whole says that it may be a
// whole file system.
func (f *Folder) RootOf(path string) (root string, whole bool) {
	from, inside := f.packageOf(path)
	if from == nil || from.format == Zip {
		return "", false
	}
	return filepath.Clean(strings.TrimSuffix(path, inside)), from.format == Tar
}

// mayBeWanted goes by an entry's name, and isWanted also by its first bytes.
func mayBeWanted(name string) bool {
	return isRecord(name) || !buildtree.IsPlain(name) && !strings.HasPrefix(name, "__MACOSX/") &&
		!strings.HasPrefix(filepath.Base(name), "._")
}

func isWanted(name string, head []byte) bool {
	switch kind := filekind.Of(head); {
	case !mayBeWanted(name):
		return false
	case isRecord(name) || macho.IsUniversal(head) || libraryName.MatchString(name): // a damaged library is no gone one
		return true
	case formatOf(head) != None:
		return buildtree.IsPackageName(name)
	default:
		return kind != filekind.Other
	}
}

var libraryName = regexp.MustCompile(`\.(dylib|node|so(\.\d+)*)$`)

func isRecord(name string) bool {
	return buildtree.IsRecord(name) || strings.HasPrefix(name, "etc/ld.so.conf")
}

// reserve goes by the sizes that a package states. Its reader refuses an entry that turns out larger.
func (f *Folder) reserve(made *unpacked, size uint64) error {
	if size > maxTotal-f.total {
		return fmt.Errorf("the zip and tar files unpack to more than %d GB of binaries", maxTotal>>30)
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
			return "", fmt.Errorf("no temporary folder to unpack it into: %w", err)
		}
		f.root, f.remove = buildtree.Real(root), remove
	}
	folder := filepath.Join(f.root, strconv.Itoa(len(f.packages)))
	f.packages = append(f.packages, made)
	return folder, os.Mkdir(folder, 0o700)
}

func writeFile(root *os.Root, name string, from io.Reader) error {
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	to, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	if err = cmp.Or(err, to.Close()); err != nil {
		_ = root.Remove(name)
	}
	return err
}
