package load

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
	"unsafe"

	"linkonce/internal/finding"
	"linkonce/internal/load/filekind"
	"linkonce/internal/load/unpack"
	"linkonce/internal/memory"
	"linkonce/internal/object"
	"linkonce/internal/safefile"
	"linkonce/internal/work"
)

const (
	// mapFrom is the size from which mapping a file is cheaper than reading it.
	mapFrom = 32 << 10
	// maxMappings stays under Linux's default limit for a process. Files past it are read.
	maxMappings = 40_000
)

// store reads each file once, however many links and paths lead to it.
type store struct {
	pool     *work.Pool
	arch     object.Arch
	sysroot  string
	sources  map[identity]*source // by identity
	unpacked *unpack.Folder

	mutex    sync.Mutex
	mappings []mapping
}

type mapping struct {
	name string
	data []byte
}

// source is a file on disk.
type source struct {
	name, path string // by which it was first asked for
	size       int64
	regular    bool
	missing    bool
	loaded     bool
	archive    bool
	files      []*object.File // its slices, or the members of all of them
	others     []string       // the slices that were not asked for
	errs       []error

	listed bool // a list or a debug map names it, so whatever is wrong with it has been said
	used   bool // something of it is in a link

	forgotten bool // it was an executable, whose link is checked
}

func newStore(pool *work.Pool, arch object.Arch) *store {
	return &store{pool: pool, arch: arch, sources: map[identity]*source{}, unpacked: &unpack.Folder{Pool: pool}}
}

// status is what the file system says of a path.
type status struct {
	identity
	size    int64
	regular bool
	err     error
}

// find returns the source at a path, which load then reads.
func (s *store) find(name, path string) *source { return s.enter(name, path, statusOf(path)) }

// findAll is find for many files, and asks the file system in parallel.
func (s *store) findAll(count int, nameAndPath func(i int) (string, string)) []*source {
	sources := make([]*source, count)
	names := make([]string, count)
	paths := make([]string, count)
	statuses := make([]status, count)
	s.pool.Each(count, func(_, i int) {
		names[i], paths[i] = nameAndPath(i)
		statuses[i] = statusOf(paths[i])
	})
	if len(s.sources) < count {
		known := s.sources
		s.sources = make(map[identity]*source, len(known)+count)
		maps.Copy(s.sources, known)
	}
	for i := range sources {
		sources[i] = s.enter(names[i], paths[i], statuses[i])
	}
	return sources
}

func (s *store) enter(name, path string, found status) *source {
	if shown, unpacked := s.unpacked.Shown(path); unpacked {
		name = shown
	}
	if found.err != nil {
		missing := errors.Is(found.err, os.ErrNotExist)
		if missing {
			found.err = errors.New("no such file")
		}
		errs := []error{fault(finding.Gone, name, "%v", found.err)}
		return &source{name: name, path: path, missing: missing, loaded: true, errs: errs}
	}
	known := s.sources[found.identity]
	if known == nil {
		known = &source{name: name, path: path, size: found.size, regular: found.regular}
		s.sources[found.identity] = known
	}
	return known
}

// load reads sources in parallel: first the files, then the slices and members in them, level by level.
func (s *store) load(sources ...*source) {
	parts := s.partsFor(sources)
	for level := parts; len(level) > 0; level = nextLevel(level) {
		s.pool.Each(len(level), func(_, i int) {
			if fault := work.Guard(func() { s.read(level[i]) }); fault != nil {
				level[i].err = s.explain(fault)
			}
		})
	}
	for _, each := range parts {
		each.collect()
	}
}

// partsFor returns the sources that are still to be read. The small ones get their room in one allocation, which
// spares the garbage collector from running at each doubling of a heap that has no garbage.
func (s *store) partsFor(sources []*source) []*part {
	var unread []*source
	var small, mapped int64
	for _, each := range sources {
		if !each.loaded {
			each.loaded = true
			unread = append(unread, each)
			small += each.room()
		}
	}
	room := make([]byte, small)
	const share = 1 << 20
	s.pool.Each(len(room)/share, func(_, i int) { memory.Fetch(room[i*share:][:share]) })
	all := make([]part, len(unread))
	var large, rest []*part
	for i, each := range unread {
		all[i] = part{source: each, name: each.name, path: each.path, onDisk: true, indexNames: len(unread) > 1}
		all[i].data, room = room[:each.room():each.room()], room[each.room():]
		if each.room() == 0 {
			large = append(large, &all[i])
			mapped += each.size
		} else {
			rest = append(rest, &all[i])
		}
	}
	memory.Expect(mapped / 2) // about the size of their tables
	// A large binary starts first, so that the other workers read the objects meanwhile.
	slices.SortStableFunc(large, func(a, b *part) int { return cmp.Compare(b.source.size, a.source.size) })
	return append(large, rest...)
}

// room returns the size of a buffer for a small file, with a byte to show that it has grown, or 0 for any other.
func (each *source) room() int64 {
	if each.regular && each.size < mapFrom {
		return each.size + 1
	}
	return 0
}

// contents returns the bytes of a file, and them again if they are mapped.
func (s *store) contents(name, path string) (_, ifMapped []byte, _ error) {
	file, size, err := filekind.OpenRegular(path)
	if err != nil {
		return nil, nil, fault(finding.Gone, name, "%v", filekind.Cause(err))
	}
	defer func() { _ = file.Close() }()
	s.mutex.Lock()
	mapped := len(s.mappings)
	s.mutex.Unlock()
	if size < mapFrom || mapped >= maxMappings {
		data := make([]byte, size)
		if _, err := io.ReadFull(file, data); err != nil {
			return nil, nil, fault(finding.Gone, name, "could not be read to its end: %v", filekind.Cause(err))
		}
		return data, nil, nil
	}
	data, err := safefile.Map(file, size)
	if err != nil {
		return nil, nil, fault(finding.Gone, name, "could not be mapped: %v", err)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.mappings = append(s.mappings, mapping{name, data})
	return data, data, nil
}

// forget frees what was read of a file. Its bytes stay mapped, since findings have names that point into them.
func (s *store) forget(each *source) {
	for _, file := range each.files {
		file.Release(file.Data)
		// Caches of the run may still have it as a key.
		*file = object.File{Name: file.Name, Path: file.Path, Format: file.Format, Kind: file.Kind, Arch: file.Arch}
	}
	each.files, each.others, each.errs = nil, nil, nil
	each.loaded, each.used, each.listed, each.forgotten = false, false, true, true
}

func (s *store) mappingAt(addr uintptr) (_ *mapping, offset uint64) {
	for i, m := range slices.Backward(s.mappings) {
		if offset := addr - uintptr(unsafe.Pointer(unsafe.SliceData(m.data))); offset < uintptr(len(m.data)) {
			return &s.mappings[i], uint64(offset)
		}
	}
	return nil, 0
}

func (s *store) explain(fault *work.Fault) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if m, offset := s.mappingAt(fault.Addr); m != nil {
		const cause = "the file shrank during the scan; is the build still running?"
		return &object.FormatError{File: m.name, Offset: offset, Cause: cause}
	}
	return fault
}

func (s *store) close() {
	if !memory.Ending.Load() {
		for _, m := range s.mappings {
			safefile.Unmap(m.data)
		}
	}
	s.mappings = nil
	s.unpacked.Close()
}
