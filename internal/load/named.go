package load

import (
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/filekind"
	"linkonce/internal/load/linklist"
	"linkonce/internal/load/unpack"
	"linkonce/internal/object"
)

// entry is a file that someone says a link has.
type entry struct {
	*source
	whole, lazy bool
	named       bool     // by the user
	image       bool     // it lies in a folder, and looks like one
	strayIn     string   // the folder, if nobody does and it merely lies there
	members     []string // of the archive, which are known to be loaded
}

// candidate is an object that a link may have loaded.
type candidate struct {
	file   *object.File
	source *source
	lazy   bool // it is in the link only if the linker needed it
	named  bool
}

// namedInputs is what a request's paths and lists hold.
type namedInputs struct {
	binaries   []*object.File
	later      []entry // executables that are still to be read
	candidates []candidate
	origin     string
	folders    []*folder // without the packages in them
}

func (o *opener) readNamed() (named namedInputs) {
	var paths, images, listed []entry
	var origins []string
	for _, path := range o.namedFiles() {
		if _, repeated := o.containers[path]; repeated {
			continue
		}
		if found, container := o.readContainer(path); container {
			named.folders = append(named.folders, found[:min(1, len(found))]...)
			o.folders = append(o.folders, found...)
			o.containers[path] = found
			for _, f := range found {
				images = append(images, f.images...)
			}
			continue
		}
		if script, err := linklist.ReadScript(path); err != nil {
			o.refuse(path, "%v", err)
			continue
		} else if script != nil {
			paths = append(paths, o.namedEntries(script)...)
			continue
		}
		paths = append(paths, entry{source: o.store.find(path, path), named: true})
		switch dylib := buildtree.DebugDylib(path); {
		case dylib == "":
		case !o.request.NoDiscover:
			images = append(images, entry{source: o.store.find(dylib, dylib), named: true})
		case !slices.Contains(o.request.Paths, dylib):
			o.lack(dylib, "it holds the code of %s, but was not named and discovery is off", path)
		}
	}
	for _, name := range o.request.ObjectLists {
		if slices.Contains(origins, listName(name)) {
			continue
		}
		if entries := o.readList(name); len(entries) > 0 {
			listed = append(listed, entries...)
			origins = append(origins, listName(name))
		}
	}
	// Objects that the user names are shared out among all binaries at once.
	all := slices.Concat(paths, images)
	o.named = namedPaths(paths, images)
	now := all
	if len(listed) == 0 {
		now, named.later = o.postpone(all)
	}
	o.load(slices.Concat(now, listed))
	if len(named.later) > 0 && len(candidatesIn(paths)) > 0 {
		o.load(named.later)
		now, named.later = all, nil
	}
	named.binaries = o.binariesIn(now)
	o.reportOtherArchs(slices.Concat(now, listed))
	for _, e := range paths {
		for _, file := range e.files {
			if file.Kind == object.DebugOnly {
				o.debugOnly = append(o.debugOnly, file)
			}
		}
	}
	for _, e := range images {
		if len(e.files) > 0 && e.files[0].Kind == object.DebugOnly {
			o.debugFiles = append(o.debugFiles, e.source)
		}
	}
	o.unreadNamed = gapsIn(append(slices.DeleteFunc(slices.Clone(paths), func(e entry) bool {
		return !linklist.IsInputName(e.path)
	}), listed...))
	if len(candidatesIn(paths)) > 0 {
		origins = slices.Insert(origins, 0, "command line")
	}
	o.reportUnfit(listed, named.binaries)
	o.noteUnfound(o.unfound, named.binaries...)
	named.candidates = candidatesIn(slices.Concat(paths, listed))
	named.origin = strings.Join(origins, ", ")
	return named
}

func namedPaths(entries ...[]entry) map[string]bool {
	paths := map[string]bool{}
	for _, e := range slices.Concat(entries...) {
		paths[e.path] = paths[e.path] || e.named
	}
	return paths
}

// readContainer reads a folder or a package, and reports whether the path is one.
func (o *opener) readContainer(path string) ([]*folder, bool) {
	if buildtree.IsFolder(path) {
		return o.readFolder(path), true
	}
	if linklist.IsInputName(path) {
		return nil, false
	}
	if kind, _ := filekind.At(path); unpack.FormatAt(path) != unpack.None ||
		kind == filekind.Other && buildtree.IsPackageName(path) && filekind.IsRegular(path) {
		return o.readPackage(path, true), true
	}
	return nil, false
}

func listName(name string) string {
	if name == "-" {
		return "standard input"
	}
	return name
}

func (o *opener) readList(name string) []entry {
	list, err := o.parseList(name)
	if err != nil {
		o.leaveOut(err, finding.Named)
		return nil
	}
	if len(list.Inputs)+len(list.Sources) == 0 {
		o.refuse(listName(name), "the list is empty: it names no object or archive")
	}
	o.noteList(list)
	o.unfound = append(o.unfound, list.Unfound...)
	var missing []string
	for _, input := range list.Inputs {
		if !input.Found {
			missing = append(missing, input.Name)
		}
	}
	if len(missing) > maxMissing {
		o.refuse(listName(name), "%d of the list's files are missing, such as %.200s", len(missing),
			missing[0])
		return nil
	}
	return o.namedEntries(list)
}

// maxMissing is how many missing files of one list are worth naming one by one.
const maxMissing = 1000

func (o *opener) namedEntries(list *linklist.List) []entry {
	entries := o.entriesOf(list, func(input *linklist.Input) string { return input.Name })
	for i := range entries {
		entries[i].named = !list.Inputs[i].Searched
	}
	return entries
}

func (o *opener) entriesOf(list *linklist.List, nameOf func(*linklist.Input) string) []entry {
	inputs := list.Inputs
	entries := make([]entry, len(inputs))
	for i, found := range o.store.findAll(len(inputs), func(i int) (string, string) {
		return nameOf(&inputs[i]), inputs[i].Path
	}) {
		entries[i] = entry{source: found, whole: inputs[i].Whole, lazy: inputs[i].Lazy, members: inputs[i].Members}
	}
	return entries
}

func (o *opener) parseList(name string) (*linklist.List, error) {
	switch {
	case name != "-":
		return buildtree.ReadNamedList(name)
	case o.request.Stdin == nil:
		return nil, fault(finding.Misplaced, listName(name), "there is none to read a list from")
	}
	return linklist.Read(listName(name), o.request.Stdin, linklist.Place{})
}

// namedFiles returns the request's paths, with a dSYM bundle replaced by the files in it.
func (o *opener) namedFiles() (paths []string) {
	for _, path := range o.request.all() {
		if inside := buildtree.FilesOfDSYM(path); len(inside) > 0 {
			paths = append(paths, inside...)
		} else {
			paths = append(paths, path)
		}
	}
	return paths
}

// noteList records what a list says besides its inputs.
func (o *opener) noteList(list *linklist.List) {
	o.Included = append(o.Included, list.Included...)
	for _, name := range list.Sources {
		o.lack(name, "compiled by the link command itself, which keeps no object")
	}
}

// load reads entries, and records what could not be read.
func (o *opener) load(entries []entry) {
	o.store.load(sourcesOf(entries)...)
	for _, e := range entries {
		e.listed = e.listed || e.strayIn == ""
		for _, err := range e.errs {
			o.leaveOut(err, o.ownerOfEntry(e, faultOf(err)))
		}
	}
}

// ownerOfEntry says who needs the part of an entry that has a fault.
func (o *opener) ownerOfEntry(e entry, why finding.Fault) finding.Owner {
	switch {
	case why == finding.Unsupported && len(e.files) > 0 && !e.files[0].Linked():
		return finding.Nobody // the slice of a universal library that is for other links
	case e.image:
		return o.ownerOfUnread(e.path, why)
	case e.strayIn != "" && why != finding.Gone:
		return finding.Nobody
	}
	return ownerIf(e.named)
}

func sourcesOf(entries []entry) []*source {
	sources := make([]*source, len(entries))
	for i, e := range entries {
		sources[i] = e.source
	}
	return sources
}

// reportOtherArchs refuses the named files that have nothing for the architecture asked for.
func (o *opener) reportOtherArchs(entries []entry) {
	for _, e := range entries {
		ofOtherSlice := slices.ContainsFunc(e.others, func(arch string) bool { return o.unwanted[arch] })
		if e.named && len(e.files) == 0 && len(e.others) > 0 && !ofOtherSlice {
			o.refuse(e.name, "has no code for %s, only for %s", o.arch, strings.Join(e.others, " and "))
		}
	}
}

// reportUnfit refuses the entries of a list that no linker could load. A dynamic library is simply no input.
func (o *opener) reportUnfit(listed []entry, binaries []*object.File) {
	for _, e := range listed {
		if len(e.files) > 0 && e.files[0].Kind == object.Executable && !slices.Contains(binaries, e.files[0]) {
			const why = "a linked executable in a list of link inputs; name it as a PATH"
			o.leaveOut(fault(finding.Misplaced, e.name, why), ownerIf(e.named))
		}
	}
}

// binariesIn returns the images among entries, each once.
func (o *opener) binariesIn(entries []entry) (binaries []*object.File) {
	seen := map[*source]bool{}
	for _, e := range entries {
		if seen[e.source] || e.archive {
			continue
		}
		seen[e.source] = true
		for _, file := range e.files {
			if file.Linked() {
				binaries = append(binaries, file)
				for _, arch := range e.others {
					o.unwanted[arch] = true
				}
			}
		}
	}
	return binaries
}

// candidatesIn returns the objects in entries, each once, at its first place.
func candidatesIn(entries []entry) []candidate {
	distinct := make([]entry, 0, len(entries))
	index := make(map[*source]int, len(entries))
	for _, e := range entries {
		e.lazy = (e.lazy || e.archive) && !e.whole
		if i, repeated := index[e.source]; repeated {
			distinct[i].lazy = distinct[i].lazy && e.lazy
			distinct[i].named = distinct[i].named || e.named
			distinct[i].members = slices.Concat(distinct[i].members, e.members)
		} else {
			index[e.source] = len(distinct)
			distinct = append(distinct, e)
		}
	}
	candidates := make([]candidate, 0, len(distinct))
	for _, e := range distinct {
		loaded := e.loadedMembers()
		for _, file := range e.files {
			if file.Kind == object.Relocatable {
				candidates = append(candidates, candidate{file, e.source, e.lazy && !loaded[file], e.named})
			}
		}
	}
	return candidates
}

// loadedMembers returns the members that a link map names. Of several with one name, only contents can tell.
func (e entry) loadedMembers() map[*object.File]bool {
	if len(e.members) == 0 {
		return nil
	}
	type key struct {
		arch object.Arch
		name string
	}
	count := map[key]int{}
	for _, file := range e.files {
		count[key{file.Arch, baseName(file.Name)}]++
	}
	mapped := map[string]bool{}
	for _, member := range e.members {
		mapped[filepath.Base(member)] = true
	}
	loaded := map[*object.File]bool{}
	for _, file := range e.files {
		name := baseName(file.Name)
		loaded[file] = mapped[name] && count[key{file.Arch, name}] == 1
	}
	return loaded
}

func filesOf(candidates []candidate) []*object.File {
	files := make([]*object.File, len(candidates))
	for i, c := range candidates {
		files[i] = c.file
	}
	return files
}
