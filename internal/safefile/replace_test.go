package safefile

import (
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"linkonce/internal/testutil"
)

func TestReplaceWritesThroughALinkAndKeepsTheMode(t *testing.T) {
	s := testutil.Enter(t)
	s.Write("real/report", "old")
	s.Must(os.Chmod("real/report", 0o640))
	s.Must(os.Symlink("report", "real/hop"))
	s.Must(os.Symlink("real/hop", "link"))
	s.Must(os.Symlink("real/absent", "dangling"))
	reader, err := os.Open("link")
	s.Must(err)
	defer func() { _ = reader.Close() }()
	s.Must(Replace("link", []byte("new")))
	s.Must(Replace("dangling", []byte("made")))
	old := make([]byte, 3)
	_, err = reader.Read(old)
	s.Must(err)
	files, _ := filepath.Glob("real/*")
	if string(old) != "old" || s.Read("real/report") != "new" || s.Read("real/absent") != "made" || len(files) != 3 {
		t.Errorf("a reader got %q; files: %v", old, files)
	}
	if info, err := os.Stat("real/report"); err != nil || info.Mode() != 0o640 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestReplaceRefuses(t *testing.T) {
	s := testutil.Enter(t)
	s.Write("kept", "old")
	s.Must(os.Chmod("kept", 0o444))
	s.Must(os.Symlink("loop", "loop"))
	for path, want := range map[string]string{
		"kept": "cannot write kept: it is read-only", "loop": "symbolic links", "absent/x": "no such file",
	} {
		if err := Replace(path, nil); err == nil || !strings.Contains(err.Error(), want) || s.Read("kept") != "old" {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestASignalWaitsForAFileToBeSaved(t *testing.T) {
	for _, each := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		seen := make(chan os.Signal, 1)
		signal.Notify(seen, each)
		saved := false
		err := uninterrupted(func() error {
			err := syscall.Kill(os.Getpid(), each)
			saved = <-seen != nil
			return err
		})
		signal.Stop(seen)
		if !saved || !errors.Is(err, ErrInterrupted) {
			t.Errorf("%v: saved: %v, error: %v", each, saved, err)
		}
	}
}

func TestReadRefusesWhatHasNoEnd(t *testing.T) {
	s := testutil.Enter(t)
	s.Write("fits", strings.Repeat("x", 1<<20))
	s.Write("large", strings.Repeat("x", 1<<20+1))
	s.Must(syscall.Mkfifo("pipe", 0o600))
	if data, err := Read("fits", 1); err != nil || len(data) != 1<<20 {
		t.Errorf("got %d bytes, %v", len(data), err)
	}
	for path, want := range map[string]string{"large": "limit of 1 MB", "/dev/zero": "limit of 1 MB",
		"pipe": "a pipe"} {
		if _, err := Read(path, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

// On Darwin nothing else would make a read wait for a pipe's writer.
func TestAnOpenPipeBlocks(t *testing.T) {
	s := testutil.Enter(t)
	s.Must(syscall.Mkfifo("pipe", 0o600))
	pipe, err := Open("pipe")
	s.Must(err)
	defer func() { _ = pipe.Close() }()
	raw, err := pipe.SyscallConn()
	s.Must(err)
	s.Must(raw.Control(func(descriptor uintptr) {
		if flags, err := unix.FcntlInt(descriptor, unix.F_GETFL, 0); err != nil || flags&unix.O_NONBLOCK != 0 {
			t.Errorf("its flags are %#x, %v", flags, err)
		}
	}))
}
