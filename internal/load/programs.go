package load

import (
	"cmp"
	"slices"
	"sync"

	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/filekind"
	"linkonce/internal/object"
)

// library is what all programs share of an executable or a dynamic library.
type library struct {
	file    *object.File
	real    string // its path, without symbolic links
	dynamic *object.Dynamic
	linkage func() (*object.Linkage, error) // empty, where there is an error
	named   bool
	runtime bool // it is the toolchain's own
	joined  bool
	opened  bool // as a plugin
	global  bool // with RTLD_GLOBAL
	needed  bool // by another image
	debug   func() *object.File
	inputs  func() *link.Inputs
}

// joiner gathers the programs of a set.
type joiner struct {
	*opener
	libraries map[*object.File]*library // nil for one whose commands are damaged
	given     []*library                // those that were named, or lie in a named folder
	tests     []*library                // those of them that are test bundles
	atPath    map[string]*source        // nil where there is no file
	lacking   map[finding.Gap]bool
	inUse     []*library // by some program, and still without their linkage

	findPluginsOnce func()
	plugins         []*library // from the flags, in load order
	pluginsByFlag   []pluginFlag
	amongPlugins    map[string]bool // the paths of the images in folders of plugins
	onlyHost        string          // the path of the named executable, if there is exactly one
	namedBeside     []*library      // the libraries that were named beside it

	followed     *opener // reads the links of followed libraries, which are no part of the coverage
	followedLock sync.Mutex
}

func (o *opener) newJoiner(canSearch bool) *joiner {
	j := &joiner{
		opener: o, libraries: map[*object.File]*library{}, atPath: map[string]*source{},
		lacking: map[finding.Gap]bool{}, amongPlugins: map[string]bool{},
	}
	j.findPluginsOnce = sync.OnceFunc(j.findPlugins)
	if canSearch {
		j.followed = newOpener(o.pool, o.request, o.store)
		j.followed.debugFiles = o.debugFiles
		j.followed.search.Root = o.search.Root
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
	j.findPluginsOnce()
	ready := len(j.Programs)
	for _, executable := range j.given[known:] {
		if executable.dynamic.Runnable && !slices.Contains(j.plugins, executable) {
			j.joinProgramsOf(executable, j.pluginsOf(executable))
		}
	}
	j.readLinkage(j.Programs[ready:])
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

func (j *joiner) addGiven(made *link.Inputs) {
	if given := j.libraryOf(made.Binary, true); given != nil {
		given.named = true // even if an earlier program has followed it
		given.debug = func() *object.File { return made.Debug }
		given.inputs = func() *link.Inputs { return made }
		j.given = append(j.given, given)
		if isTestBundle(given) {
			j.tests = append(j.tests, given)
		}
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
	path := buildtree.Real(file.Path)
	j.libraries[file] = &library{
		file: file, real: path, dynamic: dynamic, named: named,
		runtime: j.searchesFor(path)[0].IsRuntime(file, dynamic.InstallName, path),
		linkage: sync.OnceValues(func() (*object.Linkage, error) {
			linkage, err := file.Linkage()
			return cmp.Or(linkage, object.NewLinkage(nil, nil)), err
		}),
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

// joinProgramsOf adds an executable's program. Test bundles are run one at a time, so each makes a program with it.
func (j *joiner) joinProgramsOf(executable *library, plugins []*library) {
	for _, plugin := range plugins {
		plugin.opened = true
	}
	hosted := false
	for _, each := range j.tests {
		if targetOf(each.file) == targetOf(executable.file) && j.hosts(executable, each) {
			hosted = true
			j.join([]*library{executable}, append(slices.Clip(plugins), each))
		}
	}
	if !hosted {
		j.join([]*library{executable}, plugins)
	}
}

// readLinkage reads the exports and imports of each image in use, once.
func (j *joiner) readLinkage(programs []*link.Program) {
	errs := make([]error, len(j.inUse))
	j.pool.Each(len(j.inUse), func(_, i int) { _, errs[i] = j.inUse[i].linkage() })
	for _, err := range errs {
		if err != nil {
			j.note(LateGapOf(err, finding.ReadyMade))
		}
	}
	j.inUse = nil
	for _, program := range programs {
		for _, image := range program.Images {
			each := j.libraries[image.File]
			image.Linkage, _ = each.linkage()
			each.needed = each.needed || image != program.Executable
		}
	}
}
