package buildtree

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"howett.net/plist"

	"linkonce/internal/load/filekind"
)

// maxIndex is the most that an xcframework's Info.plist may take. One of ten platforms takes 4 KB.
const maxIndex = 1 << 20

// xcframeworkIndex is an xcframework's Info.plist.
type xcframeworkIndex struct {
	AvailableLibraries []struct {
		LibraryIdentifier, LibraryPath              string
		SupportedPlatform, SupportedPlatformVariant string
	}
}

func isXCFrameworkIndex(path string) bool {
	return filepath.Base(path) == "Info.plist" && filepath.Ext(filepath.Dir(path)) == ".xcframework"
}

func parseIndex(data []byte) (index xcframeworkIndex, err error) {
	defer func() {
		if recover() != nil { // the library lets the runtime catch some offsets that are out of range
			err = errors.New("not a property list")
		}
	}()
	_, err = plist.Unmarshal(data, &index)
	return index, err
}

// addPlatforms says which platform each library of an xcframework is for. bundle is its name in contents.
func (f *Finder) addPlatforms(contents *Contents, path, bundle string) {
	var index xcframeworkIndex
	data, err := filekind.ReadSmall(path, maxIndex)
	if err == nil {
		index, err = parseIndex(data)
	}
	if err != nil {
		f.Unreadable[path] = err
	}
	for _, library := range index.AvailableLibraries {
		inside := filepath.Join(library.LibraryIdentifier, library.LibraryPath)
		if at := filepath.Join(filepath.Dir(path), inside); !filekind.IsRegular(at) && !IsFolder(at) {
			f.Unreadable[at] = errors.New("no such file, though the xcframework lists it")
		}
		platform := strings.TrimSpace(library.SupportedPlatform + " " + library.SupportedPlatformVariant)
		for _, file := range slices.Concat(contents.Archives, contents.Images) {
			if _, ours := Within(filepath.Join(bundle, inside), file); ours {
				contents.Platforms[file] = platform
			}
		}
	}
}
