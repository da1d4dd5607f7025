package buildtree

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/load/filekind"
	"linkonce/internal/load/linklist"
)

// xcodeList is a list of Xcode or Swift Build, which names a product and a configuration but no output:
// <project>.build/<configuration>/<target>.build/Objects-normal/<arch or triple>/<product>.LinkFileList.
type xcodeList struct {
	*Recipe
	configuration string
	scope         string // the folder that holds both the intermediates and the products
}

var intermediateNames = []string{"Intermediates.noindex", "IntermediateBuildFilesPath"}

// xcodeIntermediates returns the folders of intermediate files in a folder.
func xcodeIntermediates(folder string) (found []string) {
	for _, name := range intermediateNames {
		if _, err := os.Lstat(filepath.Join(folder, name)); err == nil {
			found = append(found, filepath.Join(folder, name))
		}
	}
	if filepath.Base(folder) == "build" { // where xcodebuild puts both if it is given no scheme
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if entry.IsDir() && filepath.Ext(entry.Name()) == ".build" {
				found = append(found, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return found
}

func (f *Finder) addXcodeList(path string) {
	archFolder := filepath.Dir(path)
	if !strings.HasPrefix(filepath.Base(filepath.Dir(archFolder)), "Objects-") {
		return
	}
	configuration := filepath.Dir(filepath.Dir(archFolder))
	if filepath.Ext(configuration) == ".build" {
		configuration = filepath.Dir(configuration)
	}
	list := &xcodeList{listRecipe(path), filepath.Base(configuration), filepath.Dir(filepath.Dir(configuration))}
	if slices.Contains(intermediateNames, filepath.Base(list.scope)) {
		list.scope = filepath.Dir(list.scope)
	}
	list.Arch, _, _ = strings.Cut(filepath.Base(archFolder), "-") // it may be a whole triple
	product := strings.TrimSuffix(filepath.Base(path), ".LinkFileList")
	f.byProduct[product] = append(f.byProduct[product], list)
}

const (
	dependencySuffix = "_dependency_info.dat"
	linkMapInfix     = "-LinkMap-"
)

// listRecipe is the recipe in a .LinkFileList. The linker's own records add the libraries, which come after it.
func listRecipe(path string) *Recipe {
	stem := strings.TrimSuffix(path, ".LinkFileList")
	slice := filepath.Dir(path)
	variant := strings.TrimPrefix(filepath.Base(filepath.Dir(slice)), "Objects-")
	linkMap := filepath.Base(stem) + linkMapInfix + variant + "-" + filepath.Base(slice) + ".txt"
	records := slices.DeleteFunc(
		[]string{filepath.Join(slice, "..", "..", linkMap), stem + dependencySuffix},
		func(path string) bool { return !filekind.IsRegular(path) })
	return &Recipe{File: path, Partial: len(records) == 0, Read: func() (*linklist.List, error) {
		list, err := readMovable(path)
		if err != nil {
			return nil, err
		}
		for _, record := range records {
			more, err := readRegular(record, linklist.Place{Folders: []string{slice}, Move: list.Move})
			if err != nil {
				list.Faults = append(list.Faults, linklist.Fault{Path: record, Err: err})
				continue
			}
			list.Inputs = append(list.Inputs, more.Inputs...)
		}
		list.Inputs = append(list.Inputs, linklist.LTOObjects(stem+"_lto.o")...)
		return list, nil
	}}
}

// ProductsOf returns the folder of products that goes with an object among Xcode's intermediate files, or "".
func ProductsOf(object string) string {
	build, inside, _ := strings.Cut(object, "/Intermediates.noindex/")
	if folders := strings.Split(inside, "/"); len(folders) > 2 {
		return filepath.Join(build, "Products", folders[1])
	}
	return ""
}

// xcodeMatches returns the lists for an output's product and configuration, or failing that for its product.
func (f *Finder) xcodeMatches(output string) []Match {
	var certain, possible []Match
	for _, name := range productNames(filepath.Base(output)) {
		for _, list := range f.byProduct[name] {
			relative, inScope := Within(list.scope, output)
			switch folders := strings.Split(relative, string(filepath.Separator)); {
			case inScope && slices.Contains(folders, list.configuration):
				certain = append(certain, Match{list.Recipe, DebugDylib(output) == ""})
			case !inScope || folders[0] != "Products":
				possible = append(possible, Match{list.Recipe, false})
			}
		}
	}
	if len(certain) > 0 {
		return certain
	}
	return possible
}

// DebugDylibSuffix makes the name of the library that holds an executable's code.
const DebugDylibSuffix = ".debug.dylib"

// IsPreviewDylib reports whether a file is the empty library that Xcode puts beside a debug dylib, for previews.
func IsPreviewDylib(path string) bool {
	if filepath.Base(path) != "__preview.dylib" {
		return false
	}
	entries, _ := os.ReadDir(filepath.Dir(path))
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		return strings.HasSuffix(e.Name(), DebugDylibSuffix)
	})
}

// DebugDylib returns the library that holds the code of an executable that Xcode made a stub, or "".
func DebugDylib(executable string) string {
	if path := executable + DebugDylibSuffix; filekind.IsRegular(path) {
		return path
	}
	return ""
}
