package buildtree

import (
	"bufio"
	"path/filepath"
	"strings"

	"linkonce/internal/load/filekind"
	"linkonce/internal/load/linklist"
	"linkonce/internal/load/ninja"
)

const cmakeCache = "CMakeCache.txt"

// addLinkScript indexes CMakeFiles/<target>.dir/link.txt, which make runs in the folder that holds CMakeFiles.
func (f *Finder) addLinkScript(path string) {
	folder := filepath.Dir(filepath.Dir(filepath.Dir(path)))
	list, err := readRegular(path, linklist.Place{Folders: []string{folder}, Move: f.cmakeMove(folder)})
	f.addRecipeAt(path, list, err)
}

// cmakeMove compares the place of the enclosing cache with the one that it records.
func (f *Finder) cmakeMove(folder string) linklist.Move {
	move, known := f.moves[folder]
	if known {
		return move
	}
	if cache, _, err := filekind.OpenRegular(filepath.Join(folder, cmakeCache)); err == nil {
		for lines := bufio.NewScanner(cache); lines.Scan(); {
			if from, ok := strings.CutPrefix(lines.Text(), "CMAKE_CACHEFILE_DIR:INTERNAL="); ok {
				move = linklist.Move{From: from, To: folder}
			}
		}
		_ = cache.Close()
	} else if parent := filepath.Dir(folder); parent != folder {
		move = f.cmakeMove(parent)
	}
	f.moves[folder] = move
	return move
}

// readNinjaFolder indexes build.ninja, and the files that CMake writes beside it for other configurations.
func (f *Finder) readNinjaFolder(folder string) {
	if !f.firstRead(filepath.Join(folder, "build.ninja")) {
		return
	}
	place := linklist.Place{Folders: []string{folder}, Move: f.cmakeMove(folder)}
	for _, entry := range f.entries(folder) {
		if matched, _ := filepath.Match("build*.ninja", entry.Name()); matched {
			f.addNinjaFile(filepath.Join(folder, entry.Name()), place)
		}
	}
}

func (f *Finder) addNinjaFile(path string, place linklist.Place) {
	edges, err := ninja.Read(path, linklist.IsInputName)
	if err != nil {
		f.Unreadable[path] = err
	}
	for _, edge := range edges {
		recipe := &Recipe{File: path, Read: func() (*linklist.List, error) {
			command, err := edge.Command()
			if err != nil {
				return nil, err
			}
			list, err := linklist.Read(filepath.Base(path), strings.NewReader(command), place)
			if err == nil && list.Output == "" { // a step that copies or strips
				list = &linklist.List{}
			}
			return list, err
		}}
		for _, output := range edge.Outputs {
			output, _ = place.Find(output)
			f.byOutput[f.realFile(output)] = recipe
		}
	}
}
