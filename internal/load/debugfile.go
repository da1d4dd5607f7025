package load

import (
	"encoding/binary"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/filekind"
	"linkonce/internal/load/libpath"
	"linkonce/internal/object"
)

// systemDebugFolder is where Linux distributions install debug files.
const systemDebugFolder = "/usr/lib/debug"

// debugFileOf returns the dSYM or separate debug file that was made from a binary, or nil.
func (o *opener) debugFileOf(image *object.File) (found *object.File) {
	defer func() { o.sharePackage(image, image, found) }()
	for _, debug := range o.debugOnly {
		if describes(debug, image) {
			o.debugUsed[debug.Path] = true
			return debug
		}
	}
	if debug := o.scannedDebugFileOf(image); debug != nil || o.request.NoDiscover || hasDebugInfo(image) {
		return debug
	}
	paths := dsymPaths(image.Path)
	if !image.Traits().DebugBundles {
		paths = debugPaths(image, o.searchesFor(image.Path))
	}
	var others []*source
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return !filekind.IsRegular(path) }) {
		read := o.store.find(path, path)
		o.store.load(read)
		for _, debug := range read.files {
			if debug != image && describes(debug, image) {
				return debug
			}
		}
		if !slices.Contains(read.files, image) {
			others = append(others, read)
		}
	}
	for _, other := range others {
		if kind, _ := filekind.At(other.path); len(other.errs) > 0 && (kind != filekind.Other || other.size == 0) {
			o.leaveOut(other.errs[0], finding.Own)
		} else {
			o.passBy(other.name, "not the debug file of this build of "+image.Name)
		}
	}
	return nil
}

func hasDebugInfo(file *object.File) bool { return file.SectionNamed(".debug_info") >= 0 }

// scannedDebugFileOf returns an image's debug file from among those in the scanned folders and zip files, or nil.
// One that has the image's name is tried first, which spares reading the others.
func (o *opener) scannedDebugFileOf(image *object.File) *object.File {
	if hasDebugInfo(image) {
		return nil
	}
	for _, namesakes := range []bool{true, false} {
		for _, each := range o.debugFiles {
			if (filepath.Base(each.path) == filepath.Base(image.Path)) != namesakes {
				continue
			}
			o.store.load(each)
			for _, debug := range each.files {
				if debug.Kind == object.DebugOnly && describes(debug, image) {
					o.debugUsed[debug.Path] = true
					return debug
				}
			}
			if namesakes && len(each.errs) > 0 {
				o.leaveOut(each.errs[0], finding.Own)
			}
		}
	}
	return nil
}

// buildIDs spares parsing each debug file's header again for each image.
var buildIDs object.Memo[string]

func buildIDOf(file *object.File) string {
	return buildIDs.Get(file, func() string { return file.Build().ID })
}

// describes compares UUIDs or build ids, and lacking those the checksum in a debug link.
func describes(debug, image *object.File) bool {
	if targetOf(debug) != targetOf(image) {
		return false
	}
	if id := buildIDOf(image); id != "" {
		return buildIDOf(debug) == id
	}
	name, checksum := debugLink(image)
	return name != "" && crc32.ChecksumIEEE(debug.Data) == checksum
}

func debugLink(image *object.File) (name string, checksum uint32) {
	if section := image.SectionNamed(".gnu_debuglink"); section >= 0 && len(image.Contents(section)) >= 8 {
		link := image.Contents(section)
		name, _ = object.CString(link, 0)
		return filepath.Base(name), binary.LittleEndian.Uint32(link[len(link)-4:])
	}
	return "", 0
}

func debugPaths(image *object.File, systems []*libpath.Search) (paths []string) {
	resolved := buildtree.Real(image.Path)
	var installed []string // in a system's folder of debug files
	if name, _ := debugLink(image); name != "" {
		for _, folder := range []string{filepath.Dir(image.Path), filepath.Dir(resolved)} {
			paths = append(paths, filepath.Join(folder, name), filepath.Join(folder, ".debug", name))
		}
		installed = append(installed, filepath.Join(strings.TrimPrefix(filepath.Dir(resolved), systems[0].Root), name))
	}
	paths = append(paths, image.Path+".debug")
	if id := buildIDOf(image); len(id) > 2 {
		byID := filepath.Join(".build-id", id[:2], id[2:]+".debug")
		paths, installed = append(paths, filepath.Join(filepath.Dir(image.Path), byID)), append(installed, byID)
	}
	for _, system := range append(slices.Clip(systems), new(libpath.Search)) {
		for _, path := range installed {
			paths = append(paths, system.Rooted(filepath.Join(systemDebugFolder, path)))
		}
	}
	return paths
}

// dsymPaths looks for a dSYM that has the name of the image or of a bundle around it, beside any of those.
func dsymPaths(image string) (paths []string) {
	folders := foldersAround(image)
	owners := append([]string{image}, bundlesAround(image)...)
	if outermost := owners[len(owners)-1]; filepath.Ext(outermost) == ".xcarchive" {
		folders = append(folders, filepath.Join(outermost, "dSYMs"))
	}
	for _, folder := range folders {
		for i, owner := range owners {
			for _, path := range buildtree.FilesOfDSYM(filepath.Join(folder, filepath.Base(owner)+".dSYM")) {
				if i == 0 || filepath.Base(path) == filepath.Base(image) {
					paths = append(paths, path)
				}
			}
		}
	}
	return paths
}

const strayDebugFile = "holds only debug information, and none of the binaries named has its UUID or build id"

// checkDebugFilesUsed refuses a named debug file that belongs to none of the binaries.
func (o *opener) checkDebugFilesUsed() {
	for _, debug := range o.debugOnly {
		if !o.debugUsed[debug.Path] && !isPackage(debug) {
			o.refuse(debug.Name, strayDebugFile)
		}
	}
}
