package load

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/filekind"
	"linkonce/internal/load/libpath"
	"linkonce/internal/object"
)

// library is what all programs share of an executable or a dynamic library.
type library struct {
	file    *object.File
	real    string // its path, without symbolic links
	dynamic *object.Dynamic
	linkage *object.Linkage
	named   bool
	joined  bool
	needed  bool // by another image
	debug   func() *object.File
	inputs  func() *link.Inputs
}

// joiner gathers the programs of a set.
type joiner struct {
	*opener
	search    libpath.Search
	libraries map[*object.File]*library // nil for one whose commands are damaged
	given     []*library                // those that were named, or lie in a named folder
	atPath    map[string]*source        // nil where there is no file
	lacking   map[finding.Gap]bool
	plugins   []*library
	inUse     []*library // by some program, and still without their linkage

	followed     *opener // reads the links of followed libraries, which are no part of the coverage
	followedLock sync.Mutex
}

func (o *opener) newJoiner() *joiner {
	j := &joiner{
		opener: o, libraries: map[*object.File]*library{}, atPath: map[string]*source{},
		lacking: map[finding.Gap]bool{},
	}
	if j.readSearchFlags() {
		j.followed = newOpener(o.pool, o.request, o.store)
		j.followed.debugFiles = o.debugFiles
	}
	return j
}

// joinAll follows the dependencies of each executable among some links, as its loader would.
// All libraries that were named come with the first call.
func (j *joiner) joinAll(links []*link.Inputs) {
	if j.followed == nil {
		return
	}
	known := len(j.given)
	for _, made := range links {
		j.addGiven(made)
	}
	if j.plugins == nil {
		j.plugins = j.namedPlugins()
	}
	ready := len(j.Programs)
	for _, executable := range j.given[known:] {
		if executable.dynamic.Runnable && !slices.Contains(j.plugins, executable) {
			j.joinProgramsOf(executable, j.plugins)
		}
	}
	j.readLinkage(j.Programs[ready:])
}

// joinRoots makes a program of each test bundle that has no host here, since xctest will load it.
func (j *joiner) joinRoots() {
	if j.followed == nil {
		return
	}
	ready := len(j.Programs)
	for _, each := range j.given {
		if !each.joined && isTestBundle(each) && !slices.Contains(j.plugins, each) {
			j.join(each, nil)
		}
	}
	j.readLinkage(j.Programs[ready:])
}

func isTestBundle(image *library) bool {
	around := bundlesAround(image.real)
	return len(around) > 0 && filepath.Ext(around[0]) == ".xctest" && !image.dynamic.Runnable &&
		image.dynamic.InstallName == ""
}

// forget lets go of the slices of a file, and reports whether it could: a library may still be needed.
func (j *joiner) forget(files []*object.File) bool {
	for _, file := range files {
		if each := j.libraries[file]; each == nil || !each.dynamic.Runnable || each.needed {
			return false
		}
	}
	for _, file := range files {
		j.given = slices.DeleteFunc(j.given, func(each *library) bool { return each.file == file })
		delete(j.libraries, file)
	}
	return len(files) > 0
}

func (j *joiner) checkPluginsUsed() {
	if j.followed != nil && j.plugins == nil {
		j.plugins = j.namedPlugins()
	}
	for _, plugin := range j.plugins {
		if !slices.ContainsFunc(j.plugins,
			func(slice *library) bool { return slice.real == plugin.real && slice.joined }) {
			j.refuse(plugin.file.Name, "is given as a plugin, but no executable for %s is named to load it",
				targetOf(plugin.file))
		}
	}
}

func (j *joiner) readSearchFlags() (ok bool) {
	if root := j.request.Sysroot; root != "" {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			j.refuse(root, "no such folder, though --sysroot names it")
			return false
		}
		j.search.Root = strings.TrimSuffix(buildtree.Real(root), "/")
	}
	for _, value := range j.request.LibraryPaths {
		folders := []string{value}
		if _, err := os.Stat(value); err != nil { // it may be the variable's value, pasted whole
			folders = slices.DeleteFunc(filepath.SplitList(value), func(folder string) bool { return folder == "" })
		}
		j.search.Folders = append(j.search.Folders, folders...)
	}
	return true
}

func (j *joiner) addGiven(made *link.Inputs) {
	if given := j.libraryOf(made.Binary, true); given != nil {
		given.named = true // even if an earlier program has followed it
		given.debug = func() *object.File { return made.Debug }
		given.inputs = func() *link.Inputs { return made }
		j.given = append(j.given, given)
	}
}

// libraryOf returns nil for a file that no loader could use.
func (j *joiner) libraryOf(file *object.File, named bool) *library {
	if known, ok := j.libraries[file]; ok {
		return known
	}
	j.libraries[file] = nil
	dynamic, err := file.Dynamic()
	if err != nil {
		j.leaveOut(err, j.ownerOfUnloadable(file))
		return nil
	}
	j.libraries[file] = &library{
		file: file, real: buildtree.Real(file.Path), dynamic: dynamic, named: named,
		debug: sync.OnceValue(func() *object.File {
			defer j.lockFollowed()()
			return j.followed.debugFileOf(file)
		}),
		inputs: sync.OnceValue(func() *link.Inputs {
			defer j.lockFollowed()()
			d := j.followed.draftFor(file)
			j.followed.complete(d)
			return d.Inputs
		}),
	}
	return j.libraries[file]
}

// ownerOfUnloadable says who needs a scanned image whose list of libraries is damaged.
func (j *joiner) ownerOfUnloadable(file *object.File) finding.Owner {
	if owner := j.OwnerOf(file); owner != finding.ReadyMade || filekind.IsProgram(file.Path) {
		return owner
	}
	return finding.Nobody // unless a program turns out to load it
}

// lockFollowed waits until nothing else is being read, and returns the function that lets others go on.
func (j *joiner) lockFollowed() (release func()) {
	j.finishReading()
	j.followedLock.Lock()
	return j.followedLock.Unlock
}

// namedPlugins returns each slice of each plugin, in load order.
func (j *joiner) namedPlugins() (plugins []*library) {
	for _, path := range j.request.Plugins {
		found := j.store.find(path, path)
		for _, file := range found.files {
			if plugin := j.libraries[file]; plugin != nil && file.Kind == object.Shared {
				plugins = append(plugins, plugin)
			} else if file.Kind != object.Shared {
				j.refuse(path, "is given as a plugin, but is not a dynamic library")
			}
		}
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			plugins = append(plugins, j.bundled(buildtree.Real(path))...)
		}
	}
	return plugins
}

// bundled returns the images whose innermost bundle is the one at a path.
func (j *joiner) bundled(bundle string) (images []*library) {
	for _, each := range j.given {
		if around := bundlesAround(each.real); len(around) > 0 && around[0] == bundle {
			images = append(images, each)
		}
	}
	if len(images) == 0 {
		j.refuse(j.shown(bundle),
			"is given as a plugin, but is a folder and no bundle; name the library in it")
	}
	return images
}

// joinProgramsOf adds an executable's program. Test bundles are run one at a time, so each makes a program with it.
func (j *joiner) joinProgramsOf(executable *library, plugins []*library) {
	plugins = slices.DeleteFunc(slices.Clone(plugins), func(plugin *library) bool {
		return targetOf(plugin.file) != targetOf(executable.file)
	})
	hosted := false
	for _, each := range j.given {
		if targetOf(each.file) == targetOf(executable.file) && j.hosts(executable, each) {
			hosted = true
			j.join(executable, append(slices.Clip(plugins), each))
		}
	}
	if !hosted {
		j.join(executable, plugins)
	}
}

// hosts reports whether an image is that of a test bundle in the app whose main executable is given.
func (j *joiner) hosts(executable, image *library) bool {
	if !isTestBundle(image) {
		return false
	}
	around, home := bundlesAround(image.real), bundlesAround(executable.real)
	if len(around) < 2 || len(home) == 0 || around[1] != home[0] {
		return false
	}
	// An app that was renamed has no executable of its name. Then any may be the main one.
	isMain := func(each *library) bool {
		return each.dynamic.Runnable && filepath.Base(each.real)+".app" == filepath.Base(home[0])
	}
	return isMain(executable) || !slices.ContainsFunc(j.bundled(home[0]), isMain)
}

// readLinkage reads the exports and imports of each image in use, once.
func (j *joiner) readLinkage(programs []*link.Program) {
	errs := make([]error, len(j.inUse))
	j.pool.Each(len(j.inUse), func(_, i int) { j.inUse[i].linkage, errs[i] = j.inUse[i].file.Linkage() })
	for i, each := range j.inUse {
		if errs[i] != nil {
			j.note(LateGapOf(errs[i], finding.ReadyMade))
		}
		if each.linkage == nil {
			each.linkage = object.NewLinkage(nil, nil)
		}
	}
	j.inUse = nil
	for _, program := range programs {
		for _, image := range program.Images {
			each := j.libraries[image.File]
			image.Linkage = each.linkage
			each.needed = each.needed || image != program.Executable
		}
	}
}
