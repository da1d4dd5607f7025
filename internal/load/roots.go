package load

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"

	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/libpath"
)

// platform is what libraries must share to meet in a process. The slices of an xcframework differ in more than their
// architecture.
type platform struct {
	target
	system string
}

func (j *joiner) platformOf(each *library) platform {
	for _, f := range j.folders {
		if system := f.Platforms[each.file.Path]; system != "" {
			return platform{targetOf(each.file), system}
		}
	}
	return platform{target: targetOf(each.file)}
}

// joinRoots makes programs of the libraries that no executable loads. Each meets what it loads in whatever opens it.
func (j *joiner) joinRoots() {
	if j.followed == nil {
		return
	}
	j.findPluginsOnce()
	loaded := map[string][]*library{}
	for _, each := range j.given {
		if name := each.dynamic.InstallName; each.joined && name != "" {
			loaded[name] = append(loaded[name], each)
		}
	}
	left := slices.DeleteFunc(slices.Clone(j.given), func(each *library) bool {
		// A package may have a copy of a library where it cannot have a symbolic link.
		isCopy := func(other *library) bool { return bytes.Equal(other.file.Data, each.file.Data) }
		return each.joined || each.dynamic.Runnable || each.runtime ||
			slices.ContainsFunc(loaded[each.dynamic.InstallName], isCopy)
	})
	var platforms []platform
	siblings := map[platform][]*library{}
	for _, root := range j.unneeded(left) {
		if at := j.platformOf(root); !isTestBundle(root) { // those are run one at a time
			if siblings[at] == nil {
				platforms = append(platforms, at)
			}
			siblings[at] = append(siblings[at], root)
		}
	}
	for _, at := range platforms {
		roots := distinct(siblings[at])
		if len(roots) > 1 && j.request.Together {
			j.joinInBatches([][]*library{roots})
		} else if len(roots) > 1 {
			j.Apart += len(roots)
		}
	}
	var alone [][]*library
	for _, root := range append(j.unneeded(left), left...) { // the second round is for cycles
		alone = append(alone, []*library{root})
	}
	j.joinInBatches(alone)
}

// distinct keeps the first of the libraries that have one name, such as a debug and a release build. No loader would
// take two.
func distinct(libraries []*library) []*library {
	seen := map[string]bool{}
	return slices.DeleteFunc(libraries, func(each *library) bool {
		name := cmp.Or(each.dynamic.InstallName, each.real)
		defer func() { seen[name] = true }()
		return seen[name]
	})
}

// joinInBatches makes a program of each list of roots whose first is in none yet, and hands them over as it goes.
func (j *joiner) joinInBatches(lists [][]*library) {
	tried := map[*library]bool{}
	for batch := range slices.Chunk(lists, BatchSize) {
		j.handOverDuring(func() {
			ready := len(j.Programs)
			for _, roots := range batch {
				if first := roots[0]; !first.joined && !tried[first] && j.pool.Context.Err() == nil {
					tried[first] = true
					j.join(roots, nil)
				}
			}
			j.readLinkage(j.Programs[ready:])
		})
	}
}

// searchesFor returns the file systems in which the loader looks for the libraries of a program, in order.
// A tar file is its own root. A Debian package is laid over the system.
func (o *opener) searchesFor(path string) []*libpath.Search {
	root, whole := o.store.unpacked.RootOf(path)
	if root == "" {
		return []*libpath.Search{&o.search}
	}
	if o.searches[root] == nil {
		o.searches[root] = &libpath.Search{Root: root, Folders: o.search.Folders}
	}
	if whole && o.request.Sysroot == "" {
		return []*libpath.Search{o.searches[root]}
	}
	return []*libpath.Search{o.searches[root], &o.search}
}

// readSearchFlags reports whether --sysroot and --library-path can be used.
func (o *opener) readSearchFlags() bool {
	if root := o.request.Sysroot; root != "" {
		if !buildtree.IsFolder(root) {
			o.refuse(root, "no such folder, though --sysroot names it")
			return false
		}
		if root = buildtree.Real(root); root != "/" {
			o.search.Root, o.finder.Root, o.store.sysroot = root, root, root
		}
	}
	for _, value := range o.request.LibraryPaths {
		folders := []string{value}
		if !buildtree.IsFolder(value) { // it may be the variable's value, pasted whole
			folders = slices.DeleteFunc(filepath.SplitList(value), func(folder string) bool { return folder == "" })
		}
		o.search.Folders = append(o.search.Folders, folders...)
	}
	return true
}
