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
	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/libpath"
	"linkonce/internal/object"
)

// maxProbes bounds the paths that are tried for one program. A large desktop application takes some thousands.
const maxProbes = 200_000

// find returns the library that the loader would give an image, or says why there is none.
func (p *process) find(from *link.Image, need object.Need) *link.Image {
	if from.File.Traits().TwoLevelNames && strings.HasPrefix(need.Name, "/") && libpath.IsApples(need.Name) ||
		libpath.IsAndroids(from.File, need.Name) {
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
		// That this machine's own libraries do not fit a cross-built program says nothing.
		if unfit != "" && (len(found.errs) > 0 || !new(libpath.Search).IsInstalled(path)) {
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
	if !p.request.NoDiscover && !p.isSupplied(need.Name) && !p.lacking[lack] {
		p.lacking[lack] = true
		lack.Cause = needed + from.Name + ", but " + why
		p.note(lack)
	}
	return nil
}

// isSupplied reports whether a library that is nowhere will be there when the program runs. A library's unknown host
// brings the toolchain's runtime, and so does the system on which a tar file without a C library is unpacked.
func (p *process) isSupplied(name string) bool {
	if libpath.IsApples(name) || !p.program.Executable.Runnable && link.IsRuntime(name) {
		return true
	}
	root, whole := p.store.unpacked.RootOf(p.program.Executable.File.Path)
	return whole && link.IsRuntime(name) && !slices.ContainsFunc(p.given, func(each *library) bool {
		return strings.HasPrefix(each.dynamic.InstallName, "libc.") && strings.HasPrefix(each.real, root+"/")
	})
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
		if faultOf(err) == finding.Damaged && !buildtree.IsScript(found.path) {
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
		for _, system := range p.systems {
			if loader != "" && filepath.Base(loader) == name && !yield(system.Rooted(loader)) {
				return
			}
			for path := range system.Paths(from.File, p.loaders[from], name) {
				if !yield(path) {
					return
				}
			}
		}
		// Without an executable, the run paths are not known. Products lie side by side, and so do an app's frameworks.
		if rest, searched := strings.CutPrefix(name, "@rpath/"); searched && !p.program.Executable.Runnable {
			folders := foldersAround(p.libraries[p.program.Executable.File].real)
			yield(filepath.Join(folders[min(1, len(folders)-1)], rest))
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

// canMeet reports whether two libraries are for one platform, as far as that is known.
func (j *joiner) canMeet(a, b *library) bool {
	ours, theirs := j.platformOf(a), j.platformOf(b)
	return ours == theirs || ours.target == theirs.target && (ours.system == "" || theirs.system == "")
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
		if fits && !each.dynamic.Runnable && p.canMeet(each, p.libraries[from.File]) &&
			(nearest == nil || distance(each) < distance(nearest)) {
			nearest = each
		}
	}
	return nearest
}
