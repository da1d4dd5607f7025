package load

import (
	"slices"
	"strings"

	"linkonce/internal/link"
	"linkonce/internal/load/libpath"
	"linkonce/internal/object"
)

// process is the state of a loader while it starts one program.
type process struct {
	*joiner
	program *link.Program
	byFile  map[*object.File]*link.Image
	byName  map[string]*link.Image // by each name that the loader knows an image by
	loaders map[*link.Image]*libpath.Loader
	systems []*libpath.Search // where libraries are looked for
	global  []*link.Image     // ld.so's global scope
	stage   int
	probes  int
}

// join loads an executable and then its plugins, and keeps the program if there is anything to compare.
// In the executable's place may be a library, or several that are taken as linked into one program.
func (j *joiner) join(roots, plugins []*library) {
	executable := roots[0]
	p := &process{
		joiner: j, program: &link.Program{Arch: executable.file.Arch, Format: executable.file.Format},
		byFile: map[*object.File]*link.Image{}, byName: map[string]*link.Image{},
		loaders: map[*link.Image]*libpath.Loader{}, systems: j.searchesFor(executable.real),
	}
	for _, root := range roots {
		image := p.add(root, root.real, nil)
		image.System, image.Plugin = false, !root.dynamic.Runnable
	}
	p.program.Executable = p.program.Images[0]
	p.program.Rooted = p.request.Sysroot != "" || p.systems[len(p.systems)-1].Root != ""
	p.loadStage(true, slices.Clone(p.program.Images)...)
	for _, plugin := range plugins {
		if known := p.byFile[plugin.file]; known != nil && plugin.global {
			p.global = p.scopeOf(known) // opening it again makes it global
		} else if known == nil {
			p.stage++
			image := p.add(plugin, plugin.file.Path, p.program.Executable)
			image.Plugin = true
			p.loadStage(plugin.global, image)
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
		System: from.runtime, Installed: !from.named && p.systems[len(p.systems)-1].IsInstalled(from.real),
		Debug: from.debug, Inputs: from.inputs,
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

// loadStage loads all that the newest images need, and gives them their scope. ld.so shows later plugins only those
// that are global: the executable's, and those opened with RTLD_GLOBAL. Python and Node open theirs without.
func (p *process) loadStage(global bool, roots ...*link.Image) {
	first := len(p.program.Images) - len(roots)
	var scope []*link.Image
	if p.program.Format.Traits().TwoLevelNames {
		for _, root := range roots {
			p.loadDeep(root)
		}
		putDelayedLast(p.program.Images[first:])
		scope = slices.Clone(p.program.Images)
	} else if scope = p.scopeOf(roots...); global {
		p.global = scope
	}
	for _, image := range p.program.Images[first:] {
		image.Scope = scope
	}
}

// scopeOf returns ld.so's global scope, and after it some images with all that they need.
func (p *process) scopeOf(roots ...*link.Image) []*link.Image {
	isGlobal := func(image *link.Image) bool { return slices.Contains(p.global, image) }
	return slices.Concat(p.global, slices.DeleteFunc(p.loadWide(roots), isGlobal))
}

// loadWide is ld.so's order, which it returns: breadth first, with a filter after the libraries that it stands for.
func (p *process) loadWide(roots []*link.Image) []*link.Image {
	order, listed := slices.Clone(roots), map[*link.Image]bool{nil: true}
	for _, root := range roots {
		listed[root] = true
	}
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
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

// noteCycles says where libraries need each other, since the loader then cannot initialize each after its needs.
func (p *process) noteCycles() {
	open := map[*link.Image]bool{} // false once all below it was seen
	var visit func(*link.Image)
	visit = func(image *link.Image) {
		open[image] = true
		for i, library := range image.Libraries {
			switch isOpen, seen := open[library]; {
			case library == nil || library.System || library.Installed:
			case image.Needs[i].Upward || image.Needs[i].Delayed:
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
