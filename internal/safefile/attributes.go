package safefile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// copyAttributes gives a file the owner, the extended attributes and the mode of another, as far as it may, and says
// what it could not. It comes after the last write, which would clear the set-id bits and the capabilities.
func copyAttributes(to *os.File, from string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	mode, lost := info.Mode(), copyOwner(to, info)
	if lost != nil { // with another owner, these would grant another user's rights
		mode &^= fs.ModeSetuid | fs.ModeSetgid
	}
	// Only a file that can be written to takes extended attributes.
	return errors.Join(lost, to.Chmod(0o600), copyExtended(to, from), to.Chmod(mode))
}

func copyOwner(to *os.File, from fs.FileInfo) error {
	info, err := to.Stat()
	if err != nil {
		return err
	}
	has, want := info.Sys().(*syscall.Stat_t), from.Sys().(*syscall.Stat_t)
	if has.Uid == want.Uid && has.Gid == want.Gid || to.Chown(int(want.Uid), int(want.Gid)) == nil {
		return nil
	}
	_ = to.Chown(-1, int(want.Gid)) // a user may still keep the group
	return fmt.Errorf("its owner and group, %d:%d", want.Uid, want.Gid)
}

// copyExtended also copies Linux's access lists and capabilities, which are kept as extended attributes.
func copyExtended(to *os.File, from string) (lost error) {
	names, _ := sized(func(buffer []byte) (int, error) { return unix.Listxattr(from, buffer) }) // or there are none
	for name := range strings.SplitSeq(string(names), "\x00") {
		if name == "" {
			continue
		}
		want, err := sized(func(buffer []byte) (int, error) { return unix.Getxattr(from, name, buffer) })
		// The system gives some to every new file, and lets nobody set them.
		has, absent := sized(func(buffer []byte) (int, error) { return unix.Fgetxattr(int(to.Fd()), name, buffer) })
		if err == nil && (absent != nil || !bytes.Equal(has, want)) {
			err = unix.Fsetxattr(int(to.Fd()), name, want, 0)
		}
		if err != nil && !isKeptBySystem(name) {
			lost = errors.Join(lost, fmt.Errorf("its extended attribute %s", name))
		}
	}
	return lost
}

// isKeptBySystem holds for what the system notes about a file by itself, and a user can neither set nor miss.
func isKeptBySystem(name string) bool {
	return name == "com.apple.provenance" || name == "com.apple.macl" || name == "security.selinux" ||
		name == "security.ima" || name == "security.evm"
}

// sized asks a system call for the size of its answer, and then for the answer.
func sized(call func(buffer []byte) (int, error)) ([]byte, error) {
	size, err := call(nil)
	if err != nil || size == 0 {
		return nil, err
	}
	buffer := make([]byte, size)
	size, err = call(buffer)
	return buffer[:max(size, 0)], err
}
