package testutil

import (
	"os/exec"
	"path/filepath"
	"runtime"
)

// NeedLinuxCompilers skips the test unless GCC, Clang and their linkers can build programs that run here.
func (s Scratch) NeedLinuxCompilers() {
	s.Helper()
	for _, tool := range []string{"g++", "clang-19", "ld64.lld-19", "llvm-strip-19", "mold"} {
		if _, err := exec.LookPath(tool); err != nil || runtime.GOOS != "linux" {
			s.Skipf("%s for Linux is not installed; see fixtures/README.md", tool)
		}
	}
}

// BuildProgram runs a script of fixtures/src/programs, with one of the kit's toolchains and one of its fixes or none.
func (s Scratch) BuildProgram(script, build, fix string) {
	s.Helper()
	s.NeedLinuxCompilers()
	kit := filepath.Join(filepath.Dir(script), "kit")
	s.Run("env BUILD="+build+" FIX="+fix+" bash -c", `. "$0"; . "$1"`, kit, script)
}
