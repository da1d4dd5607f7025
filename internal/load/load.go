// Package load turns the paths that a user names into links: binaries, each with its own objects.
package load

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"linkonce/internal/link"
	"linkonce/internal/load/buildtree"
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

	Plugins      []string // libraries that each program loads at run time, in order
	LibraryPaths []string // folders that the loader searches first
	Sysroot      string   // where the programs' absolute paths lie

	// Use, if set, is given the links and programs a few at a time, and Set.Links and Set.Programs stay empty.
	// When it returns, it must have let go of the executables. An inner link may have come in an earlier call.
	Use func(*Set, []*link.Inputs, []*link.Program)
}

// Skip is a file that was left out, and why.
type Skip struct {
	File, Reason string
	Gone         bool // a binary or its build names it, and it is missing
}

// Set is everything that a request names. Its files are valid until Close.
type Set struct {
	Links    []*link.Inputs  // inner links too, each once
	Programs []*link.Program // those with at least one library on disk
	Skipped  []Skip
	Problems []error // named inputs that are missing, damaged or not part of their link; each names its file

	store *store
	named func() map[string]bool // the paths of the files that the user named
}

// opener is the state of one Open.
type opener struct {
	*Set
	pool       *work.Pool
	request    Request
	arch       object.Arch     // the only one wanted, or ""
	unwanted   map[string]bool // the binaries' other slices
	working    string
	names      *link.Names
	sawBitcode bool // so a binary may be made of other code than the objects that could be read
	finder     *buildtree.Finder
	debugOnly  []*object.File                // the debug files that were named
	unfound    []string                      // the libraries of the named commands that no search found
	debugUsed  map[string]bool               // those of them that belong to a binary, by path
	inner      map[*object.File]*link.Inputs // by prelinked object; nil for one that is not, or is being worked out
	reported   map[string]bool

	endPass    func()
	handedOver int          // links
	overlap    *overlap     // nil but during a hand-over
	prepared   *stale.Cache // nil while there is one binary

	folders []*folder
	shelves map[string]*shelf
	used    map[*object.File]bool // the objects in links, if there are folders
}

// Open reads what a request names. Whatever cannot be read is in Problems or Skipped.
func Open(pool *work.Pool, request Request) *Set {
	request.Paths = slices.Concat(request.Paths, request.Plugins)
	o := newOpener(pool, request, newStore(pool, archNamed(request.Arch)))
	o.endPass = pool.Pass("read")
	defer func() { o.endPass() }()
	if fault := work.Guard(o.open); fault != nil {
		o.Links, o.Programs = nil, nil
		o.problem(o.Explain(fault))
	}
	return o.Set
}

func newOpener(pool *work.Pool, request Request, files *store) *opener {
	return &opener{
		Set: &Set{store: files}, pool: pool, request: request, arch: files.arch,
		working: buildtree.Real("."), finder: buildtree.New(pool), inner: map[*object.File]*link.Inputs{},
		debugUsed: map[string]bool{}, shelves: map[string]*shelf{}, used: map[*object.File]bool{},
		reported: map[string]bool{}, unwanted: map[string]bool{}, names: new(link.Names),
	}
}

func (o *opener) open() {
	named := o.readNamed()
	if len(named.binaries)+len(named.later) > 1 {
		o.prepared = new(stale.Cache)
	}
	programs := o.newJoiner()
	if len(named.binaries) > 0 {
		programs.joinAll(o.linkBinaries(named.binaries, named.candidates, named.origin))
	} else {
		o.linkObjects(named.candidates, named.origin)
	}
	o.linkInBatches(named.later, programs)
	programs.checkPluginsUsed()
	o.checkDebugFilesUsed()
	o.linkRestOf(o.folders)
	o.notePassedBy()
	for _, f := range named.folders {
		o.checkFolderUsed(f)
	}
	o.handOver()
	// What the user named is a problem, and need not be said again because it was also discovered.
	o.Skipped = slices.DeleteFunc(o.Skipped, func(s Skip) bool { return o.reported[s.File+": "+s.Reason] })
	if !o.hasLinks() && len(o.Problems) == 0 {
		o.problem(nothingToScan(slices.Concat(o.request.Paths, o.request.ObjectLists), o.Skipped))
	}
}

func nothingToScan(paths []string, skipped []Skip) error {
	why := "no binary, object or archive was found"
	if len(skipped) > 0 {
		why = skipped[0].File + " was skipped: " + skipped[0].Reason
	}
	return fmt.Errorf("%s: nothing to scan: %s", strings.Join(paths, ", "), why)
}

// archNamed accepts the names that Linux and Go use.
func archNamed(name string) object.Arch {
	switch name {
	case "aarch64":
		return object.ARM64
	case "amd64", "x86-64", "x86_64h":
		return object.AMD64
	}
	return object.Arch(name)
}

func (o *opener) problem(err error) {
	if !o.reported[err.Error()] {
		o.reported[err.Error()] = true
		o.Problems = append(o.Problems, err)
	}
}

func (o *opener) skip(file, reason string) { o.note(Skip{File: file, Reason: reason}) }

func (o *opener) note(s Skip) {
	if key := s.File + "\x00" + s.Reason; !o.reported[key] {
		o.reported[key] = true
		o.Skipped = append(o.Skipped, s)
	}
}

// refusal says why a file cannot be used.
type refusal struct {
	file  string
	cause error
	gone  bool // what a link was made of cannot be had
}

func (r *refusal) Error() string { return r.file + ": " + r.cause.Error() }
func (r *refusal) Unwrap() error { return r.cause }

func refuse(file, format string, args ...any) error {
	return &refusal{file, fmt.Errorf(format, args...), false}
}

// lose refuses a file that is missing, unreadable or stale.
func lose(file, format string, args ...any) error {
	return &refusal{file, fmt.Errorf(format, args...), true}
}

// leaveOut records why a file is not used: as a problem if the user named it, unless it is merely of a kind
// that cannot be analysed.
func (o *opener) leaveOut(err error, named bool) {
	if unsupported, ok := errors.AsType[*object.UnsupportedError](err); ok {
		o.skip(unsupported.File, unsupported.Reason)
		o.sawBitcode = o.sawBitcode || strings.HasPrefix(unsupported.Reason, bitcodeReason)
		return
	}
	if damage, ok := errors.AsType[*object.FormatError](err); ok && !named {
		o.note(Skip{damage.File, damageOf(damage), true})
	} else if refused, ok := errors.AsType[*refusal](err); ok && !named {
		o.note(Skip{refused.file, refused.cause.Error(), refused.gone})
	} else {
		o.problem(err)
	}
}

func damageOf(damage *object.FormatError) string {
	return fmt.Sprintf("damaged at offset %#x: %s", damage.Offset, damage.Cause)
}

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
