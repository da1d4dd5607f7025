package unpack

import (
	"archive/zip"
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"linkonce/internal/load/buildtree"
	"linkonce/internal/testutil"
	"linkonce/internal/work"
)

const image = "\x7fELF, and so worth unpacking"

// file is an entry as it is stored. Its header may lie.
type file struct {
	zip.FileHeader
	data string
}

func stored(name, data string) file { return file{zip.FileHeader{Name: name}, data} }

func symlink(name, target string) file {
	link := stored(name, target)
	link.SetMode(fs.ModeSymlink)
	return link
}

func zipOf(t testing.TB, files ...file) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, each := range files {
		create := archive.CreateHeader
		if each.UncompressedSize64 != 0 {
			create = archive.CreateRaw
		}
		to, err := create(&each.FileHeader)
		testutil.Scratch{TB: t}.Must(err)
		_, _ = to.Write([]byte(each.data))
	}
	testutil.Scratch{TB: t}.Must(archive.Close())
	return data.Bytes()
}

// unpack returns the files that a zip leaves, and then its faults. Nothing may be made anywhere else.
func unpack(t *testing.T, data []byte) (lines []string) {
	home := t.TempDir()
	t.Setenv("TMPDIR", home)
	path := filepath.Join(home, "a.zip")
	testutil.Scratch{TB: t}.Write(path, string(data))
	private := &Folder{Pool: &work.Pool{Context: context.Background()}}
	folder, faults, err := private.Add(path)
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && !entry.IsDir() {
			lines = append(lines, strings.TrimPrefix(path, folder+"/"))
			if _, inside := buildtree.Within(folder, buildtree.Real(path)); !inside {
				t.Errorf("%s leads outside", path)
			}
		}
		return nil
	})
	for _, fault := range faults {
		lines = append(lines, strings.TrimPrefix(fault.Path, folder+"/")+": "+fault.Err.Error())
	}
	if err != nil {
		lines = append(lines, err.Error())
	}
	if beside, _ := os.ReadDir(private.root); len(beside) > 1 {
		t.Errorf("beside the zip's folder are %v", beside)
	}
	private.Close()
	if left, _ := os.ReadDir(home); len(left) != 1 {
		t.Errorf("left behind: %v", left)
	}
	return lines
}

func samples(t testing.TB) map[string][]byte {
	claiming := func(size uint64) file {
		lie := stored("big", image+strings.Repeat(".", headSize))
		lie.CompressedSize64, lie.UncompressedSize64 = uint64(len(lie.data)), size
		return lie
	}
	locked := stored("app", image)
	locked.Flags = 1
	deflated := stored("A.app/A", image)
	deflated.Method = zip.Deflate
	overlapping := claiming(100)
	overlapping.CompressedSize64 = 1 << 20
	return map[string][]byte{
		"A.app/A|a.LinkFileList": zipOf(t, deflated, stored("icon", "text"), stored("a.LinkFileList", "")),
		"lib.so|lib.so.1": zipOf(t, stored("lib.so.1", image), symlink("lib.so", "lib.so.1"),
			symlink("loop", "loop"), symlink("out", "../a.zip")),
		"app: it is encrypted":                zipOf(t, locked),
		"app: its path leads out of the zip":  zipOf(t, stored("/app", image)),
		"a: a thin archive":                   zipOf(t, stored("a", "!<thin>\n")),
		"big: zip: not a valid zip file":      zipOf(t, claiming(70)),
		"it unpacks to 300 MB, more than 100": zipOf(t, claiming(300<<20)),
		"the zip and tar files unpack to":     zipOf(t, claiming(1<<63)),
		"a damaged zip file: its entries":     zipOf(t, overlapping),
		"a damaged or incomplete zip file":    zipOf(t, deflated)[:60],
	}
}

func TestWhatIsUnpackedAndWhatIsRefused(t *testing.T) {
	for want, data := range samples(t) {
		if got := strings.Join(unpack(t, data), "|"); !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTooManyEntries(t *testing.T) {
	files := make([]file, maxEntries+1)
	for i := range files {
		files[i] = stored(strconv.Itoa(i)+"/", "")
	}
	if got := unpack(t, zipOf(t, files...)); !slices.Equal(got, []string{errDirectory.Error()}) {
		t.Errorf("got %.200q", got)
	}
}

func TestZipsInZips(t *testing.T) {
	s := testutil.Enter(t)
	data := zipOf(t, stored("app", image))
	for range maxDepth {
		data = zipOf(t, stored("a.zip", string(data)))
	}
	s.Write("a.zip", string(data))
	private := &Folder{Pool: &work.Pool{Context: t.Context()}}
	defer private.Close()
	folder := "."
	for range maxDepth {
		var err error
		folder, _, err = private.Add(filepath.Join(folder, "a.zip"))
		s.Must(err)
	}
	name, _ := private.Shown(filepath.Join(folder, "a.zip"))
	if _, _, err := private.Add(filepath.Join(folder, "a.zip")); err == nil || name != "a.zip/a.zip/a.zip/a.zip" {
		t.Errorf("%s gives %v", name, err)
	}
}

func FuzzAdd(f *testing.F) {
	for _, data := range samples(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) { unpack(t, data) })
}
