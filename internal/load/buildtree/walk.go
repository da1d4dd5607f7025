package buildtree

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"linkonce/internal/load/filekind"
)

// Caches, sources, build systems' probes, and copies of what is also elsewhere.
var (
	prunedFolders = []string{
		".git", "SourcePackages", "ModuleCache", "ModuleCache.noindex", "Index.noindex", "index-build",
		"meson-private", "__MACOSX",
	}
	prunedExtensions = []string{".dSYM", ".runfiles"}
	cmakeProbes      = regexp.MustCompile(`^(\d+\.\d+.*|CMakeTmp|CMakeScratch|_?CheckIPO.*|_CMakeLTOTest.*)$`)
	// SwiftPM keeps sources, plugins and downloads in these. It copies the libraries that it links to the products.
	packageFolders = []string{"checkouts", "repositories", "plugins", "artifacts", "prebuilts"}
)

// visitor is shown each file of a walk. inner is set where a build system keeps images that are not its products:
// compiler probes, and slices on their way into a universal file.
type visitor func(path string, inner bool)

// walk indexes the recipes under a folder, and shows visit, if there is one, the files.
// It follows no link to a folder, so it cannot loop.
func (f *Finder) walk(folder string, inner bool, visit visitor) {
	if first := f.firstRead(folder); !first && visit == nil || f.pool.Context.Err() != nil {
		return
	}
	for _, entry := range f.entries(folder) {
		name := entry.Name()
		path := filepath.Join(folder, name)
		switch {
		case entry.IsDir():
			f.walkInto(path, inner, visit)
		case name == "build.ninja":
			f.readNinjaFolder(folder)
		case name == "link.txt" && filepath.Ext(folder) == ".dir" && f.firstRead(path):
			f.addLinkScript(path)
		case filepath.Ext(name) == ".LinkFileList" && f.firstRead(path):
			f.addXcodeList(path)
		case strings.HasSuffix(name, "_prelink"+dependencySuffix) && f.firstRead(path):
			list, err := readMovable(path)
			f.addRecipeAt(path, list, err)
		}
		if visit != nil && (entry.Type().IsRegular() || entry.Type()&fs.ModeSymlink != 0 && f.isWorthFollowing(path)) {
			visit(path, inner)
		}
	}
}

func (f *Finder) walkInto(folder string, inner bool, visit visitor) {
	name, parent := filepath.Base(folder), filepath.Dir(folder)
	switch {
	case filepath.Ext(name) == ".dSYM" && visit != nil:
		for _, path := range FilesOfDSYM(folder) {
			visit(path, inner)
		}
	case isPruned(folder):
	case slices.Contains(packageFolders, name) && isSwiftPMs(parent):
	case name == "checkouts" || name == "repositories":
		if visit != nil {
			f.NotEntered[folder] = "a folder of this name is taken to hold sources; name it to have it scanned"
		}
	default:
		ofXcodeObjects := strings.HasPrefix(name, "Objects-") && filepath.Ext(parent) == ".build"
		f.walk(folder, inner || name == "CMakeFiles" || ofXcodeObjects, visit)
	}
}

func isSwiftPMs(folder string) bool {
	return filepath.Base(folder) == ".build" || filekind.IsRegular(filepath.Join(folder, "workspace-state.json"))
}

func isPruned(folder string) bool {
	name, parent := filepath.Base(folder), filepath.Dir(folder)
	return slices.Contains(prunedFolders, name) || slices.Contains(prunedExtensions, filepath.Ext(name)) ||
		filepath.Base(parent) == "CMakeFiles" && cmakeProbes.MatchString(name) ||
		name == "incremental" && IsFolder(filepath.Join(parent, "deps")) // Cargo's
}

const dwarfFolder = "Contents/Resources/DWARF"

// FilesOfDSYM returns the debug files in a dSYM bundle.
func FilesOfDSYM(bundle string) (paths []string) {
	entries, _ := os.ReadDir(filepath.Join(bundle, dwarfFolder))
	for _, entry := range entries {
		paths = append(paths, filepath.Join(bundle, dwarfFolder, entry.Name()))
	}
	return paths
}

// IsExecutable reports whether a file may be run.
func IsExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// IsFolder reports whether there is a folder at a path.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// isWorthFollowing is false for a symbolic link that is only another name for a file which the walk meets anyway,
// and for one that would lead from the root to this machine's own files.
func (f *Finder) isWorthFollowing(link string) bool {
	target, err := filepath.EvalSymlinks(link)
	if _, inRoot := Within(f.Root, link); inRoot && f.Root != "" {
		_, stays := Within(f.Root, target)
		return err == nil && stays
	}
	_, beside := Within(filepath.Dir(link), target)
	return err != nil || !beside
}

func (f *Finder) entries(folder string) []fs.DirEntry {
	entries, err := os.ReadDir(folder)
	if err != nil {
		f.Unreadable[folder] = filekind.Cause(err)
	}
	return entries
}

func (f *Finder) firstRead(path string) bool {
	first := !f.read[path]
	f.read[path] = true
	return first
}
