package unpack

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// links are the symbolic links of a tar file: the target of each, by a path that has no link in it.
// They are followed here, and made only at the end, so that nothing is ever written through one.
type links map[string]string

// resolve returns the path without links that a path stands for, with the tar file as the root of the file system.
// A loop leads to a name that no file has.
func (l links) resolve(rest string) string {
	const maxLinks, maxPath, nowhere = 40, 4096, "\x00"
	done := "/"
	for followed := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(done, part)
		target, isLink := l[next[1:]]
		switch {
		case len(next)+len(rest) > maxPath || followed > maxLinks:
			return nowhere
		case !isLink:
			done = next
			continue
		case path.IsAbs(target):
			done = "/"
		}
		followed++
		rest = target + "/" + rest
	}
	return path.Clean("." + done)
}

// make creates the links that lead to something which was unpacked. Each goes straight there, by a relative path.
func (l links) make(root *os.Root) {
	type link struct{ name, target string }
	var useful []link
	for _, name := range slices.Sorted(maps.Keys(l)) {
		folder, to := path.Dir(name), l.resolve(name)
		// A later link may have taken the place of a folder above it, from where the way would be another.
		if _, err := root.Lstat(to); err == nil && l.resolve(folder) == folder && root.MkdirAll(folder, 0o700) == nil {
			target, _ := filepath.Rel(folder, to)
			useful = append(useful, link{name, target})
		}
	}
	for _, each := range useful {
		if isFile(root, each.name) {
			_ = root.Remove(each.name)
		}
		_ = root.Symlink(each.target, each.name)
	}
}
