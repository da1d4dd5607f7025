// Package integrations_test builds the example projects with the files of a real release.
package integrations_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"linkonce/internal/testutil"
)

const (
	version  = "v1.2.3"
	release  = "linkonce-" + version
	platform = runtime.GOOS + "-" + runtime.GOARCH
	archive  = release + "-" + platform + ".tar.gz"
)

// dist holds the release, with its archive unpacked.
var dist string

func TestMain(m *testing.M) {
	var err error
	if dist, err = os.MkdirTemp("", "dist"); err != nil {
		panic(err)
	}
	status := m.Run()
	_ = os.RemoveAll(dist)
	os.Exit(status)
}

var buildRelease = sync.OnceValue(func() error {
	command := exec.Command("sh", "-ec", `"$0" "$1" . && tar -xzf "$2"`, inProject(".ci/release"), version, archive)
	command.Dir = dist
	command.Env = append(os.Environ(), "PLATFORMS="+platform)
	if log, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, log)
	}
	return os.Chmod(dist, 0o755)
})

func inProject(path string) string { return filepath.Join(testutil.Root, path) }

func inArchive(path string) string { return filepath.Join(dist, release+"-"+platform, path) }

// project is a user's working folder, with the release at hand.
type project struct{ testutil.Scratch }

// enter skips the test unless the tools are installed.
func enter(t *testing.T, tools ...string) project {
	t.Helper()
	p := project{testutil.Enter(t)}
	for _, tool := range append(tools, "sh", "tar", "zip") {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skipf("%q is not installed; see fixtures/README.md", tool)
		}
	}
	p.Must(buildRelease())
	return p
}

func (p project) copyExample(name, to string) {
	p.Helper()
	p.Must(os.CopyFS(to, os.DirFS(inProject("integrations/examples/"+name))))
}

func (p project) edit(path, from, to string) {
	p.Helper()
	text := p.Read(path)
	if !strings.Contains(text, from) {
		p.Fatalf("%s lacks %q", path, from)
	}
	p.Write(path, strings.Replace(text, from, to, 1))
}

// outcome is what a command printed, and its exit status.
type outcome struct {
	testing.TB
	log    string
	status int
}

func (p project) run(program string, arguments ...string) outcome {
	p.Helper()
	return p.wait(exec.CommandContext(p.Context(), program, arguments...))
}

func (p project) wait(command *exec.Cmd) outcome {
	p.Helper()
	log, err := command.CombinedOutput()
	if !errors.As(err, new(*exec.ExitError)) {
		p.Must(err)
	}
	// A build tool misses an edit that has the same time as its last output, and the clock of files ticks slowly.
	time.Sleep(20 * time.Millisecond)
	return outcome{p, string(log), command.ProcessState.ExitCode()}
}

func (o outcome) passes(texts ...string) outcome {
	o.Helper()
	if o.status != 0 {
		o.Fatalf("status %d:\n%s", o.status, o.log)
	}
	return o.says(texts...)
}

func (o outcome) fails(texts ...string) outcome {
	o.Helper()
	if o.status == 0 {
		o.Fatalf("it passed:\n%s", o.log)
	}
	return o.says(texts...)
}

func (o outcome) says(texts ...string) outcome {
	o.Helper()
	for _, text := range texts {
		if !strings.Contains(o.log, text) {
			o.Fatalf("%q is not in:\n%s", text, o.log)
		}
	}
	return o
}

func (o outcome) lacks(texts ...string) outcome {
	o.Helper()
	for _, text := range texts {
		if strings.Contains(o.log, text) {
			o.Fatalf("%q is in:\n%s", text, o.log)
		}
	}
	return o
}

// file lets a test make the same checks of a file as of a command's output.
func (p project) file(path string) outcome {
	p.Helper()
	return outcome{TB: p, log: p.Read(path)}
}
