package load

import (
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/object"
)

// A folder of plugins often has builds for several systems, and an npm package one for each version of Node too.

// openable returns those of a folder's plugins that a host would open.
func openable(host *library, plugins []*library) (opened []*library) {
	builds := map[addon]int{} // the place of each in opened
	for _, plugin := range plugins {
		if targetOf(plugin.file) != targetOf(host.file) || !shareCLibrary(host, plugin) {
			continue
		}
		name, inPackage := addonAt(plugin.file.Path)
		switch at, rival := builds[name]; {
		case !inPackage:
			opened = append(opened, plugin)
		case filepath.Ext(plugin.file.Path) != ".node":
		case !rival:
			builds[name] = len(opened)
			opened = append(opened, plugin)
		case lackedOf(host, plugin) < lackedOf(host, opened[at]):
			opened[at] = plugin
		}
	}
	return opened
}

// shareCLibrary tells a build for glibc from one for musl, Android or BSD.
func shareCLibrary(a, b *library) bool {
	nameIn := func(image *library) string {
		for _, need := range image.dynamic.Needs {
			if strings.HasPrefix(need.Name, "libc.") {
				return need.Name
			}
		}
		return ""
	}
	return nameIn(a) == nameIn(b) || nameIn(a) == "" || nameIn(b) == ""
}

// addon is what the builds of one addon share: their package, and their name without its tags.
type addon struct{ folder, name string }

func addonAt(path string) (_ addon, inPackage bool) {
	parts := strings.Split(filepath.Dir(path), string(filepath.Separator))
	for i, part := range slices.Backward(parts) {
		if part != "node_modules" {
			continue
		}
		end := i + 2
		if end <= len(parts) && strings.HasPrefix(parts[i+1], "@") { // a scope
			end++
		}
		name, _, _ := strings.Cut(filepath.Base(path), ".")
		return addon{filepath.Join(parts[:min(end, len(parts))]...), name}, true
	}
	return addon{}, false
}

// lackedOf counts the names that a plugin leaves to its host, and that the host does not have.
func lackedOf(host, plugin *library) (count int) {
	given, _ := host.linkage() // the program reports damage
	wanted, _ := plugin.linkage()
	for _, each := range wanted.Imports {
		key := object.KeyOf(each.Name)
		if each.Version == "" && len(slices.Concat(slices.Collect(given.Exported(key)),
			slices.Collect(wanted.Exported(key)))) == 0 {
			count++
		}
	}
	return count
}
