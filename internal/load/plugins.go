package load

import (
	"cmp"
	"path/filepath"
	"slices"

	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/filekind"
	"linkonce/internal/object"
)

// findPlugins lists the plugins in load order. All libraries that were named have been read by then.
func (j *joiner) findPlugins() {
	for i, path := range slices.Concat(j.request.GlobalPlugins, j.request.Plugins) {
		found := j.pluginsAt(path)
		for _, plugin := range found {
			plugin.global = plugin.global || i < len(j.request.GlobalPlugins)
		}
		j.pluginsByFlag = append(j.pluginsByFlag, pluginFlag{path, found})
		j.plugins = append(j.plugins, found...)
	}
	j.findNamedBeside()
}

// pluginFlag is a path that was given as a plugin, with what it stands for.
type pluginFlag struct {
	path    string
	plugins []*library
}

// pluginsAt returns the slices of a library, the images of a bundle, or those images of a folder or package that
// nothing there links against.
func (j *joiner) pluginsAt(path string) (plugins []*library) {
	folders, isContainer := j.containers[path]
	if !isContainer {
		for _, file := range j.store.find(path, path).files {
			if file.Kind != object.Shared {
				j.refuse(path, "is given as a plugin, but is not a dynamic library")
			} else if plugin := j.libraries[file]; plugin != nil {
				plugins = append(plugins, plugin)
			}
		}
		return plugins
	}
	if plugins = j.bundled(buildtree.Real(path)); len(plugins) > 0 {
		return plugins
	}
	var images []*library
	for _, f := range folders {
		for _, e := range f.images {
			j.amongPlugins[e.path] = !j.named[e.path]
			for _, file := range e.files {
				if each := j.libraries[file]; each != nil && each.named {
					images = append(images, each)
				}
			}
		}
	}
	slices.SortStableFunc(images, func(a, b *library) int { return cmp.Compare(a.file.Name, b.file.Name) })
	if plugins = j.unneeded(slices.Compact(images)); len(plugins) == 0 && len(folders) > 0 {
		j.refuse(path, "is given as a plugin, but holds no dynamic library that could be one")
	}
	return plugins
}

// unneeded returns the libraries among some images that none of the images links against.
func (j *joiner) unneeded(images []*library) []*library {
	type wanted struct {
		target
		name string
	}
	needed := map[wanted]bool{}
	for _, each := range images {
		for _, need := range each.dynamic.Needs {
			needed[wanted{targetOf(each.file), filepath.Base(need.Name)}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(images), func(each *library) bool {
		name := filepath.Base(cmp.Or(each.dynamic.InstallName, each.file.Path))
		return each.dynamic.Runnable || needed[wanted{targetOf(each.file), name}] || each.runtime
	})
}

// findNamedBeside takes the libraries that are named beside the only named executable for its plugins. A shell makes
// them so of "--plugin dir/*.so".
func (j *joiner) findNamedBeside() {
	var libraries []*library
	hosts := map[*source]bool{}
	for _, path := range j.request.Paths {
		if _, isContainer := j.containers[path]; isContainer {
			continue
		}
		found := j.store.find(path, path)
		if !found.loaded && filekind.IsProgram(path) { // its turn is still to come
			hosts[found] = true
		}
		for _, file := range found.files {
			switch each := j.libraries[file]; {
			case each == nil || isTestBundle(each):
			case each.dynamic.Runnable:
				hosts[found] = true
			default:
				libraries = append(libraries, each)
			}
		}
	}
	for host := range hosts {
		if len(hosts) == 1 {
			// A library that another needs is loaded for that one. Only a cycle is left for the second round.
			j.onlyHost, j.namedBeside = host.path, append(j.unneeded(libraries), libraries...)
		}
	}
}

// pluginsOf returns what an executable opens. One that merely lies among the plugins is no host of theirs.
func (j *joiner) pluginsOf(executable *library) []*library {
	if j.amongPlugins[executable.file.Path] {
		return nil
	}
	var plugins []*library
	for _, flag := range j.pluginsByFlag {
		if _, isContainer := j.containers[flag.path]; isContainer {
			flag.plugins = openable(executable, flag.plugins)
		}
		plugins = append(plugins, flag.plugins...)
	}
	if executable.file.Path == j.onlyHost {
		plugins = append(plugins, j.namedBeside...)
	}
	return slices.DeleteFunc(plugins, func(plugin *library) bool {
		return targetOf(plugin.file) != targetOf(executable.file)
	})
}

func (j *joiner) checkPluginsUsed() {
	for _, flag := range j.pluginsByFlag {
		if len(flag.plugins) > 0 &&
			!slices.ContainsFunc(flag.plugins, func(each *library) bool { return each.opened }) {
			j.refuse(flag.path, "is given as a plugin, but no executable for %s is named to load it",
				targetOf(flag.plugins[0].file))
		}
	}
}

// bundled returns the images whose innermost bundle is the one at a path.
func (j *joiner) bundled(bundle string) (images []*library) {
	for _, each := range j.given {
		if around := bundlesAround(each.real); len(around) > 0 && around[0] == bundle {
			images = append(images, each)
		}
	}
	return images
}

func isTestBundle(image *library) bool {
	around := bundlesAround(image.real)
	return len(around) > 0 && filepath.Ext(around[0]) == ".xctest" && !image.dynamic.Runnable &&
		image.dynamic.InstallName == ""
}

// hosts reports whether a test bundle's image is in the app whose main executable is given.
func (j *joiner) hosts(executable, image *library) bool {
	home := bundlesAround(executable.real)
	if len(home) == 0 {
		return false
	}
	if around := bundlesAround(image.real); len(around) < 2 || around[1] != home[0] {
		return false
	}
	// An app that was renamed has no executable of its name. Then any may be the main one.
	isMain := func(each *library) bool {
		return each.dynamic.Runnable && filepath.Base(each.real)+".app" == filepath.Base(home[0])
	}
	return isMain(executable) || !slices.ContainsFunc(j.bundled(home[0]), isMain)
}
