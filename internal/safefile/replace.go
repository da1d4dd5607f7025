// Package safefile reads and writes the files that a user names, without a hang and without losing one.
package safefile

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
)

// mostLinks is where Linux takes a chain of symbolic links for a loop.
const mostLinks = 40

// Replace puts data in a file's place in one step, so that no reader meets a part of it. A symbolic link stays,
// and the file that it leads to is written. That keeps its mode, and its owner and extended attributes where this
// user may set them. It is refused if it is read-only.
func Replace(path string, data []byte) error {
	return replaceBy(path, false, func(pending *os.File, target string) error {
		_, err := pending.Write(data)
		_ = copyAttributes(pending, target) // there may be no such file yet
		return err
	})
}

// replaceBy has a new file filled, and then puts it in the place of the target that a path leads to.
func replaceBy(path string, evenReadOnly bool, fill func(pending *os.File, target string) error) error {
	target, err := followLinks(path)
	if info, absent := os.Stat(target); absent == nil && info.Mode().Perm()&0o222 == 0 && !evenReadOnly {
		err = errors.New("it is read-only")
	}
	if err == nil {
		err = uninterrupted(func() error { return replace(target, fill) })
	}
	if err != nil && !errors.Is(err, ErrInterrupted) {
		// The error's own path is that of the temporary file.
		return fmt.Errorf("cannot write %s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	return err
}

func replace(path string, fill func(pending *os.File, target string) error) error {
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)),
		renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }()
	if err := fill(pending.File, path); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

// followLinks is filepath.EvalSymlinks for a file that need not exist yet.
func followLinks(path string) (string, error) {
	for range mostLinks {
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(cmp.Or(dir, "."))
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, name)
		next, err := os.Readlink(path)
		if err != nil {
			return path, nil
		}
		if path = next; !filepath.IsAbs(next) {
			path = dir + string(filepath.Separator) + next // not cleaned, since ".." may follow a link
		}
	}
	return "", syscall.ELOOP
}

// Append adds data to a file, a pipe or a device.
func Append(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return cmp.Or(err, file.Close())
}

// Same reports whether two paths lead to one file that exists.
func Same(a, b string) bool {
	first, err := os.Stat(a)
	second, other := os.Stat(b)
	return err == nil && other == nil && os.SameFile(first, second)
}
