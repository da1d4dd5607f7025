package libpath

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/arch/target"
	"linkonce/internal/load/filekind"
	"linkonce/internal/object"
)

const (
	configuration     = "/etc/ld.so.conf"
	maxConfigurations = 1000
	maxConfiguration  = 64 << 10 // bytes that are read of one
	maxPath           = 4096
)

var linuxFolders = []string{"/lib/", "/lib32/", "/lib64/", "/usr/lib/", "/usr/lib32/", "/usr/lib64/"}

func machineOf(arch object.Arch) string { return target.For(arch, object.ELF).Machine }

// libFolders returns what $LIB may be: it is built into the loader, and differs between distributions.
func libFolders(arch object.Arch) []string {
	t := target.For(arch, object.ELF)
	var folders []string
	for _, triple := range t.ELF.Triples {
		folders = append(folders, "lib/"+triple)
	}
	return append(folders, fmt.Sprint("lib", 8*t.PointerSize), "lib")
}

func (s *Search) ldsoPaths(arch object.Arch, from *Loader, name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		try := func(owner *Loader, folders []string, suffix string) bool {
			for _, folder := range folders {
				for _, path := range s.ldsoExpand(arch, owner, cmp.Or(folder, ".")+suffix) {
					if !yield(path) {
						return false
					}
				}
			}
			return true
		}
		if strings.Contains(name, "/") {
			try(from, []string{name}, "")
			return
		}
		for loader := from; loader != nil && from.RunPaths == nil; loader = loader.Parent {
			if !try(loader, loader.RPaths, "/"+name) {
				return
			}
		}
		if s.libraryPath(name, yield) && try(from, from.RunPaths, "/"+name) && !from.NoDefaults {
			try(from, s.defaultFolders(arch), "/"+name)
		}
	}
}

// ldsoExpand replaces the tokens in a path.
func (s *Search) ldsoExpand(arch object.Arch, owner *Loader, path string) (paths []string) {
	switch {
	case len(path) > maxPath:
		return nil
	case !strings.Contains(path, "$"):
		return []string{s.Rooted(path)}
	}
	for _, lib := range libFolders(arch) {
		expanded := strings.NewReplacer(
			"$ORIGIN", owner.Folder, "${ORIGIN}", owner.Folder, "$LIB", lib, "${LIB}", lib,
			"$PLATFORM", machineOf(arch), "${PLATFORM}", machineOf(arch),
		).Replace(path)
		if filepath.IsAbs(path) {
			paths = append(paths, s.Rooted(expanded))
		} else {
			paths = append(paths, s.kept(expanded))
		}
	}
	return slices.Compact(paths)
}

func (s *Search) defaultFolders(arch object.Arch) []string {
	if s.configured == nil {
		s.configured = []string{}
		s.readConfiguration(configuration, map[string]bool{})
	}
	folders := slices.Clone(s.configured)
	for _, lib := range libFolders(arch) {
		folders = append(folders, "/"+lib, "/usr/"+lib)
	}
	return folders
}

// readConfiguration adds the folders in an ld.so.conf, and in the files that it includes.
func (s *Search) readConfiguration(path string, read map[string]bool) {
	if read[path] || len(read) >= maxConfigurations {
		return
	}
	read[path] = true
	for line := range strings.Lines(readStart(s.Rooted(path))) {
		line, _, _ = strings.Cut(line, "#")
		switch words := strings.Fields(line); {
		case len(words) == 0:
		case words[0] == "include":
			for _, pattern := range words[1:] {
				for _, included := range s.matching(filepath.Dir(path), pattern) {
					s.readConfiguration(included, read)
				}
			}
		case filepath.IsAbs(words[0]):
			s.configured = append(s.configured, strings.TrimSpace(line))
		}
	}
}

// matching returns the files of the program's system that a pattern names. Only its last part may have wildcards.
func (s *Search) matching(base, pattern string) (paths []string) {
	if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(base, pattern)
	}
	folder := filepath.Dir(pattern)
	entries, _ := os.ReadDir(s.Rooted(folder))
	for _, entry := range entries {
		if ok, _ := filepath.Match(filepath.Base(pattern), entry.Name()); ok {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

func readStart(path string) string {
	file, _, err := filekind.OpenRegular(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	text, _ := io.ReadAll(io.LimitReader(file, maxConfiguration))
	return string(text)
}
