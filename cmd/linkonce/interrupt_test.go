package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	ossignal "os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"linkonce/internal/load/filekind"
	"linkonce/internal/testutil"
)

// asCommand makes the test binary act as linkonce, for the tests that need a process.
const asCommand = "LINKONCE_TEST_AS_COMMAND"

func init() {
	if os.Getenv(asCommand) != "" {
		main()
	}
}

// asProcess returns linkonce as a command, which a shell starts after it has run some setup.
func asProcess(t *testing.T, setup string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	script := setup + "\n" + `exec "$0" "$@"`
	command := exec.CommandContext(t.Context(), "sh", append([]string{"-c", script, self}, args...)...)
	command.Env = append(os.Environ(), asCommand+"=1")
	return command
}

// stopAt starts a command, and sends it a signal once there is a file that fits a pattern.
// It reports whether the signal ended the command.
func stopAt(s testutil.Scratch, command *exec.Cmd, pattern string, signal syscall.Signal) bool {
	s.Must(command.Start())
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	for len(ended) == 0 {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			if info, err := os.Stat(found[0]); err == nil && info.Size() > 0 {
				_ = command.Process.Signal(signal) // it may have ended
				break
			}
		}
	}
	return <-ended != nil && command.ProcessState.Sys().(syscall.WaitStatus).Signal() == signal
}

// tries is how often a test that races with a process may come too late.
const tries = 20

func TestASignalRemovesWhatWasUnpacked(t *testing.T) {
	s := testutil.Enter(t)
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for i := range 100 {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: fmt.Sprint("app", i)})
		s.Must(err)
		_, err = entry.Write(testutil.Bytes(t, "sleep-swift6.0-x86_64-linux", "split"))
		s.Must(err)
	}
	s.Must(archive.Close())
	s.Write("big.ipa", packed.String())
	s.Must(os.Mkdir("temp", 0o777))
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		if ossignal.Ignored(signal) { // as under nohup
			continue
		}
		stopped := false
		for try := 0; try < tries && !stopped; try++ {
			stopped = stopAt(s, asProcess(t, "export TMPDIR=$PWD/temp", "scan", "big.ipa"), "temp/*/0/*", signal)
		}
		if left, _ := filepath.Glob("temp/*"); len(left) > 0 || !stopped {
			t.Errorf("%v ended the scan: %v; it left %v", signal, stopped, left)
		}
	}
}

func TestAKilledRepairLeavesNoBinary(t *testing.T) {
	s := testutil.Enter(t)
	app := string(testutil.Bytes(t, "sleep-swift6.0-x86_64-linux", "split")) + strings.Repeat("x", 32<<20)
	for range tries {
		s.Write("app", app)
		stopAt(s, asProcess(t, "", "repair", "app", "--in-place"), ".app*", syscall.SIGKILL)
		// The first bytes are written just before the rename, so a whole copy is no sign of a fault.
		if left, _ := filepath.Glob(".app*"); len(left) > 0 && len(s.Read(left[0])) < len(app) {
			if kind, _ := filekind.At(left[0]); kind != filekind.Other || s.Read("app") != app {
				t.Errorf("%s passes for a binary, or the original has changed", left[0])
			}
			return
		} else if len(left) > 0 {
			s.Must(os.Remove(left[0]))
		}
	}
	t.Error("the repair always ended before it could be killed")
}

func TestRepairNeedsNoMemoryForTheWholeBinary(t *testing.T) {
	s := testutil.Enter(t)
	const size = 1500 << 20
	s.Write("app", string(testutil.Bytes(t, "sleep-swift6.0-x86_64-linux", "split")))
	s.Must(os.Truncate("app", size))
	output, err := asProcess(t, "ulimit -d 1048576", "repair", "app", "--in-place").CombinedOutput()
	info, _ := os.Stat("app")
	if err != nil || !bytes.Contains(output, []byte("Mended 1 of 1")) || info.Size() != size {
		t.Errorf("%v: %s", err, output)
	}
}

func TestInterruptStopsAtOnceAndKeepsTheOldReport(t *testing.T) {
	t.Chdir(t.TempDir())
	testutil.Scratch{TB: t}.Write("report", "old")
	command := asProcess(t, "", "scan", "--objects", "-", "--output", "report", "--sarif", "sarif")
	list, err := command.StdinPipe()
	if err := errors.Join(err, command.Start()); err != nil {
		t.Fatal(err)
	}
	// More than a pipe holds, so the write returns only when the scan is reading. The list never ends.
	_, err = list.Write([]byte(strings.Repeat("\n", 1<<20)))
	// SIGINT takes the same path, but a job in the background inherits it as ignored.
	if err := errors.Join(err, command.Process.Signal(syscall.SIGTERM)); err != nil {
		t.Fatal(err)
	}
	err = command.Wait()
	files, _ := filepath.Glob("*")
	if report, _ := os.ReadFile("report"); err == nil || string(report) != "old" || len(files) != 1 {
		t.Errorf("ended with %v, and left %v and %q", err, files, report)
	}
}
