package load

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/load/libpath"
	"linkonce/internal/object"
)

// maxProbes bounds the paths that are tried for one program. A large desktop application takes some thousands.
const maxProbes = 200_000

// process is the state of a loader while it starts one program.
type process struct {
	*joiner
	program *link.Program
	byFile  map[*object.File]*link.Image
	byName  map[string]*link.Image // by each name that the loader knows an image by
	loaders map[*link.Image]*libpath.Loader
	stage   int
	probes  int
}

// join loads an executable and then its plugins, and keeps the program if there is anything to compare.
func (j *joiner) join(executable *library, plugins []*library) {
	p := &process{
		joiner: j, program: &link.Program{Arch: executable.file.Arch, Format: executable.file.Format},
		byFile: map[*object.File]*link.Image{}, byName: map[string]*link.Image{},
		loaders: map[*link.Image]*libpath.Loader{},
	}
	p.program.Executable = p.add(executable, executable.real, nil)
	p.program.Executable.System = false
	p.program.Executable.Plugin = !executable.dynamic.Runnable
	p.loadStage(p.program.Executable)
	for _, plugin := range plugins {
		if p.byFile[plugin.file] == nil {
			p.stage++
			image := p.add(plugin, plugin.file.Path, p.program.Executable)
			image.Plugin = true
			p.loadStage(image)
		}
	}
	if len(p.program.Images) < 2 {
		return
	}
	p.noteCycles()
	j.Programs = append(j.Programs, p.program)
	for _, image := range p.program.Images {
		if each := j.libraries[image.File]; !each.joined {
			each.joined = true
			j.inUse = append(j.inUse, each)
		}
	}
}

// add returns a library's image, which is new unless the process has the file already.
func (p *process) add(from *library, path string, parent *link.Image) *link.Image {
	if known := p.byFile[from.file]; known != nil {
		return known
	}
	image := &link.Image{
		File: from.file, Name: from.file.Name, Dynamic: from.dynamic, Stage: p.stage, Followed: !from.named,
		System: p.search.IsSystem(from.file, from.real), Debug: from.debug, Inputs: from.inputs,
	}
	if from.file.Traits().TwoLevelNames { // dyld follows a symbolic link to an image first; ld.so does not
		path = from.real
	}
	folder := p.finder.RealFolder(path)
	p.loaders[image] = &libpath.Loader{Dynamic: from.dynamic, Folder: folder, Parent: p.loaders[parent]}
	p.byFile[from.file] = image
	if name := from.dynamic.InstallName; name != "" && p.byName[name] == nil {
		p.byName[name] = image
	}
	p.program.Images = append(p.program.Images, image)
	return image
}

// loadStage loads all that the executable or a plugin needs, and gives the new images their scope.
func (p *process) loadStage(root *link.Image) {
	first := len(p.program.Images) - 1
	var scope []*link.Image
	if root.File.Traits().TwoLevelNames {
		p.loadDeep(root)
		putDelayedLast(p.program.Images[first:])
		scope = slices.Clone(p.program.Images)
	} else {
		// A plugin is taken to be opened with RTLD_LOCAL, the default: it sees no other plugin.
		scope = slices.Clone(p.program.Executable.Scope)
		for _, image := range p.loadWide(root) {
			if !slices.Contains(p.program.Executable.Scope, image) {
				scope = append(scope, image)
			}
		}
	}
	for _, image := range p.program.Images[first:] {
		image.Scope = scope
	}
}

// loadWide is ld.so's order, which it returns: breadth first, with a filter after the libraries that it stands for.
func (p *process) loadWide(root *link.Image) []*link.Image {
	order, listed := []*link.Image{root}, map[*link.Image]bool{root: true, nil: true}
	for queue := []*link.Image{root}; len(queue) > 0; queue = queue[1:] {
		image := queue[0]
		if image.Libraries == nil {
			p.loadNeeds(image)
		}
		for i, library := range image.Libraries {
			if listed[library] {
				continue
			}
			listed[library] = true
			at := len(order)
			if image.Needs[i].Filtee {
				at = slices.Index(order, image)
			}
			order = slices.Insert(order, at, library)
			queue = append(queue, library)
		}
	}
	return order
}

// loadDeep is dyld's order: all of an image's libraries, and then what each of those needs.
func (p *process) loadDeep(image *link.Image) {
	if image != nil && image.Libraries == nil {
		p.loadNeeds(image)
		for _, library := range image.Libraries {
			p.loadDeep(library)
		}
	}
}

func (p *process) loadNeeds(image *link.Image) {
	image.Libraries = make([]*link.Image, len(image.Needs))
	for i, need := range image.Needs {
		library := p.byName[need.Name]
		if library == nil && p.pool.Context.Err() == nil {
			library = p.find(image, need)
		}
		image.Libraries[i] = library
		// What a name means that starts at its image's folder depends on who asks.
		if !strings.HasPrefix(need.Name, "@loader_path") && !strings.Contains(need.Name, "$") {
			p.byName[need.Name] = library
		}
	}
}

// find returns the library that the loader would give an image, or says why there is none.
func (p *process) find(from *link.Image, need object.Need) *link.Image {
	if from.File.Traits().TwoLevelNames && strings.HasPrefix(need.Name, "/") && libpath.IsApples(need.Name) {
		return nil
	}
	why := "not found; --library-path or --sysroot can say where to look"
	for path := range p.pathsFor(from, need.Name) {
		if p.probes++; p.probes > maxProbes {
			p.refuse(p.program.Executable.Name, "finding its libraries takes more than %d tries", maxProbes)
			return nil
		}
		found := p.sourceAt(path)
		if found == nil {
			continue
		}
		library, unfit := p.sliceOf(found, p.program.Executable.File)
		if library != nil {
			return p.add(library, path, from)
		}
		if p.noteDamage(found) {
			return nil // the loader gives up here too
		}
		if unfit != "" {
			why = found.name + " " + unfit
		}
	}
	if given := p.givenAs(need.Name, from); given != nil {
		return p.add(given, given.file.Path, from)
	}
	for _, each := range p.folders {
		for _, image := range each.images {
			if filepath.Base(image.path) == filepath.Base(need.Name) && p.noteDamage(image.source) {
				return nil
			}
		}
	}
	lack := finding.Gap{File: need.Name, Cause: why, Fault: finding.Gone, Owner: finding.ReadyMade}
	needed := "needed by "
	if need.Optional {
		lack.Owner, needed = finding.Nobody, "weakly needed by "
	}
	// Of all the images that miss a library for one reason, the first is named.
	if !p.request.NoDiscover && !libpath.IsApples(need.Name) && !p.lacking[lack] {
		p.lacking[lack] = true
		lack.Cause = needed + from.Name + ", but " + why
		p.note(lack)
	}
	return nil
}

// noteDamage records what is damaged in a library that the program needs, and reports whether anything is.
func (p *process) noteDamage(found *source) (damaged bool) {
	errs := slices.Clone(found.errs)
	for _, file := range found.files {
		if _, err := file.Dynamic(); err != nil {
			errs = append(errs, err)
		}
	}
	for _, err := range errs {
		if faultOf(err) == finding.Damaged {
			p.leaveOut(err, finding.ReadyMade)
			damaged = true
		}
	}
	return damaged
}

// pathsFor yields where to look. The loader itself is loaded already, from the path that the executable gives.
func (p *process) pathsFor(from *link.Image, name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		loader := p.program.Executable.Interpreter
		if loader != "" && filepath.Base(loader) == name && !yield(p.search.Rooted(loader)) {
			return
		}
		for path := range p.search.Paths(from.File, p.loaders[from], name) {
			if !yield(path) {
				return
			}
		}
		// Xcode runs a test bundle with the folder of products, where it lies, on the library path.
		root := p.libraries[p.program.Executable.File]
		if rest, searched := strings.CutPrefix(name, "@rpath/"); searched && isTestBundle(root) {
			yield(filepath.Join(filepath.Dir(bundlesAround(root.real)[0]), rest))
		}
	}
}

// sourceAt returns the file at a path, or nil. Without discovery, only one that was named has been read.
func (j *joiner) sourceAt(path string) *source {
	found, known := j.atPath[path]
	if known {
		return found
	}
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		direct := filepath.Join(j.finder.RealFolder(path), filepath.Base(path))
		if found = j.store.find(j.shown(direct), direct); !j.request.NoDiscover {
			j.store.load(found)
		}
	}
	j.atPath[path] = found
	return found
}

// sliceOf returns the library in a file that can share a process with another file, or else why there is none.
func (j *joiner) sliceOf(found *source, like *object.File) (_ *library, unfit string) {
	others := slices.Clone(found.others)
	for _, file := range found.files {
		switch {
		case !file.Linked():
			return nil, "is not a dynamic library"
		case targetOf(file) != sliceFor(like, found.files):
			others = append(others, targetOf(file).String())
		case j.request.NoDiscover:
			return j.libraries[file], ""
		default:
			return j.libraryOf(file, false), ""
		}
	}
	for _, err := range found.errs {
		unfit = "cannot be used: " + GapOf(err, finding.ReadyMade).Cause
	}
	if len(others) > 0 {
		unfit = fmt.Sprintf("is for another architecture (%s, not %s)", strings.Join(others, " and "), targetOf(like))
	}
	return nil, unfit
}

// givenAs returns the named library that goes by a name, for a program that is not yet laid out as it will run.
// Of several, such as a debug and a release build's, it takes the nearest.
func (p *process) givenAs(name string, from *link.Image) (nearest *library) {
	distance := func(to *library) int {
		relative, _ := filepath.Rel(p.loaders[from].Folder, to.real)
		return strings.Count(relative, "../")
	}
	for _, each := range p.given {
		fits := each.dynamic.InstallName == name || filepath.Base(each.file.Path) == filepath.Base(name)
		if fits && !each.dynamic.Runnable && targetOf(each.file) == targetOf(from.File) &&
			(nearest == nil || distance(each) < distance(nearest)) {
			nearest = each
		}
	}
	return nearest
}

// noteCycles says where libraries need each other, since the loader then cannot initialize each after its needs.
func (p *process) noteCycles() {
	open := map[*link.Image]bool{} // false once all below it was seen
	var visit func(*link.Image)
	visit = func(image *link.Image) {
		open[image] = true
		for i, library := range image.Libraries {
			switch isOpen, seen := open[library]; {
			case library == nil || library.System || image.Needs[i].Upward || image.Needs[i].Delayed:
			case !seen:
				visit(library)
			case isOpen:
				p.passBy(library.Name,
					"met again in a cycle of dependencies, through "+image.Name+"; it was checked once")
			}
		}
		open[image] = false
	}
	for _, image := range p.program.Images {
		if _, seen := open[image]; !seen {
			visit(image)
		}
	}
}
