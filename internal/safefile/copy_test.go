package safefile

import (
	"bytes"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"linkonce/internal/testutil"
)

func opened(s testutil.Scratch, path, contents string) *os.File {
	s.Write(path, contents)
	file, err := Open(path)
	s.Must(err)
	s.Cleanup(func() { _ = file.Close() })
	return file
}

func TestCopyPatchesAcrossPiecesAndHoles(t *testing.T) {
	s := testutil.Enter(t)
	for _, size := range []int{3 << 20, 3<<20 + 5} {
		want := append([]byte("start"), make([]byte, size-5)...)
		original := opened(s, "original", string(want))
		patches := []Patch{{2, []byte("head")}, {1<<20 - 2, []byte("edge")}}
		for _, patch := range patches {
			copy(want[patch.Offset:], patch.Data)
		}
		if s.Must(Copy("copy", original, patches)); !bytes.Equal([]byte(s.Read("copy")), want) {
			t.Errorf("the copy of %d bytes differs", size)
		}
	}
}

func TestOwnerModeAndExtendedAttributesAreKept(t *testing.T) {
	s := testutil.Enter(t)
	original := opened(s, "app", "contents")
	owner := os.Getuid()
	if owner == 0 {
		owner = 1234
	}
	s.Must(os.Chown("app", owner, -1))
	s.Must(unix.Setxattr("app", "user.origin", []byte("ci"), 0))
	s.Must(unix.Chmod("app", 0o4755))
	s.Must(Copy("other", original, nil))
	s.Must(Copy("app", original, nil))
	s.Must(Replace("app", []byte("new")))
	for _, path := range []string{"other", "app"} {
		var stat syscall.Stat_t
		s.Must(syscall.Stat(path, &stat))
		origin := make([]byte, 2)
		_, err := unix.Getxattr(path, "user.origin", origin)
		if int(stat.Uid) != owner || stat.Mode&0o7777 != 0o4755 || string(origin) != "ci" {
			t.Errorf("%s has owner %d, mode %o and origin %q, %v", path, stat.Uid, stat.Mode, origin, err)
		}
	}
}

func TestCopyReplacesNoReadOnlyFileButTheOriginal(t *testing.T) {
	s := testutil.Enter(t)
	original := opened(s, "app", "old")
	s.Write("notes", "precious")
	s.Must(os.Chmod("notes", 0o444))
	s.Must(os.Chmod("app", 0o555))
	if err := Copy("notes", original, nil); err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("got %v", err)
	}
	s.Must(Copy("app", original, []Patch{{0, []byte("new")}}))
	if info, _ := os.Stat("app"); s.Read("notes") != "precious" || s.Read("app") != "new" || info.Mode() != 0o555 {
		t.Errorf("notes has %q, and app %q with mode %v", s.Read("notes"), s.Read("app"), info.Mode())
	}
}
