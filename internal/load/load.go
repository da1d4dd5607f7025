// Package load turns the paths that a user names into links: binaries, each with its own objects.
//
// An archive member is in a link if it was forced, if a debug map or link map names it, if the binary has a
// definition that only it can have supplied, or if it resolves a name that is still undefined. Where the binary
// cannot tell two apart, the linker's rule decides: GNU ld and gold take the archive that they have reached, and the
// others the first that has the name.
//
// Without a list, a damaged object counts as needed if it has the name of a source that the binary names, or if the
// binary has code that no other object explains. A damaged executable counts if a list names it, or if an object with
// main is left without a binary.
package load

import (
	"io"
	"slices"
	"strings"
	"sync"

	archtarget "linkonce/internal/arch/target"
	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/libpath"
	"linkonce/internal/load/stale"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// Request says what to read.
type Request struct {
	Paths       []string
	ObjectLists []string
	Stdin       io.Reader // for the list "-"
	NoDiscover  bool
	Arch        string

	Plugins       []string // libraries that each program loads at run time, in order
	GlobalPlugins []string // the same, opened before those and with RTLD_GLOBAL
	Together      bool     // the libraries that no program loads are linked into one
	LibraryPaths  []string // folders that the loader searches first
	Sysroot       string   // where the programs' absolute paths lie

	// Use, if set, is given the links and programs a few at a time, and Set.Links and Set.Programs stay empty.
	// When it returns, it must have let go of the executables. An inner link may have come in an earlier call.
	Use func(*Set, []*link.Inputs, []*link.Program)
}

func (r *Request) all() []string { return slices.Concat(r.Paths, r.GlobalPlugins, r.Plugins) }

// Set is everything that a request names. Its files are valid until Close.
type Set struct {
	Links    []*link.Inputs  // inner links too, each once
	Programs []*link.Program // those with at least one library on disk
	Gaps     []finding.Gap
	Apart    int      // the libraries that no program loads, and that were not compared with each other
	Included []string // the paths of the response files and linker scripts that lists led to

	store  *store
	owners sync.Map // the finding.Owner of each link's binary, by path
}

// opener is the state of one Open.
type opener struct {
	*Set
	pool        *work.Pool
	request     Request
	arch        object.Arch     // the only one wanted, or ""
	unwanted    map[string]bool // the binaries' other slices
	working     string
	names       *link.Names
	finder      *buildtree.Finder
	debugOnly   []*object.File                // the debug files that were named
	unfound     []string                      // the libraries of the named commands that no search found
	debugUsed   map[string]bool               // those of them that belong to a binary, by path
	inner       map[*object.File]*link.Inputs // by prelinked object; nil for one that is not, or is being worked out
	noted       map[gapKey]int                // places in Gaps
	named       map[string]bool               // the paths of the files that the user named
	unreadNamed []finding.Gap                 // of the link inputs that the user named
	debugFiles  []*source                     // those that lie in the folders

	endPass    func()
	handedOver int          // links
	overlap    *overlap     // nil but during a hand-over
	prepared   *stale.Cache // nil while there is one binary

	search   libpath.Search             // in the sysroot
	searches map[string]*libpath.Search // in tar files, by their folder

	containers map[string][]*folder // by the path that the user gave
	folders    []*folder
	indexes    map[indexKey]*objectIndex
	used       map[*object.File]bool // the objects in links, if there are folders

	listings       work.Memo[string, map[string]bool] // the files of a folder
	mayBePrelinked map[string][]string                // the objects, by their folder
}

// Open reads what a request names. Whatever cannot be read is in Gaps.
func Open(pool *work.Pool, request Request) *Set {
	o := newOpener(pool, request, newStore(pool, archtarget.Named(request.Arch)))
	o.endPass = pool.Pass("read")
	defer func() { o.endPass() }()
	if fault := work.Guard(o.open); fault != nil {
		o.Links, o.Programs = nil, nil
		o.leaveOut(o.Explain(fault), finding.Named)
	}
	return o.Set
}

func newOpener(pool *work.Pool, request Request, files *store) *opener {
	return &opener{
		Set: &Set{store: files}, pool: pool, request: request, arch: files.arch,
		working: buildtree.Real("."), finder: buildtree.New(pool), inner: map[*object.File]*link.Inputs{},
		debugUsed: map[string]bool{}, indexes: map[indexKey]*objectIndex{}, used: map[*object.File]bool{},
		containers: map[string][]*folder{}, searches: map[string]*libpath.Search{},
		noted: map[gapKey]int{}, unwanted: map[string]bool{}, names: new(link.Names),
		mayBePrelinked: map[string][]string{},
	}
}

func (o *opener) open() {
	canSearch := o.readSearchFlags()
	named := o.readNamed()
	if len(named.binaries)+len(named.later) > 1 {
		o.prepared = new(stale.Cache)
	}
	programs := o.newJoiner(canSearch)
	if len(named.binaries) > 0 {
		o.linkAndJoin(programs, named.binaries, named.candidates, named.origin)
	} else {
		o.linkNamedObjects(named.candidates, named.origin)
	}
	o.linkInBatches(named.later, programs)
	programs.joinRoots()
	programs.checkPluginsUsed()
	o.checkDebugFilesUsed()
	o.linkRestOf(o.folders)
	o.notePassedBy()
	for _, f := range named.folders {
		o.checkFolderUsed(f)
	}
	o.handOver()
	fails := func(g finding.Gap) bool { return g.Effect() == finding.Fails }
	if !o.hasLinks() && !slices.ContainsFunc(o.Gaps, fails) {
		o.nothingToScan(slices.Concat(o.request.all(), o.request.ObjectLists), o.Gaps)
	}
}

func (o *opener) nothingToScan(paths []string, gaps []finding.Gap) {
	why := "no binary, object or archive was found"
	if len(gaps) > 0 {
		why = gaps[0].File + " was skipped: " + gaps[0].Cause
	}
	o.refuse(strings.Join(paths, ", "), "nothing to scan: %s", why)
}

// archNamed accepts the names that Linux and Go use.
// shown names a file that nobody named, by a short path where there is one.
func (o *opener) shown(path string) string {
	if name, unpacked := o.store.unpacked.Shown(path); unpacked {
		return name
	}
	if relative, ok := buildtree.Within(o.working, path); ok {
		return relative
	}
	return path
}

// Explain turns a fault into an error that names the file.
func (s *Set) Explain(fault *work.Fault) error { return s.store.explain(fault) }

// Close releases the files.
func (s *Set) Close() { s.store.close() }
