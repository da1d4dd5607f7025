package libpath

import (
	"cmp"
	"slices"
	"strings"

	"linkonce/internal/link"
	"linkonce/internal/object"
)

// androidLibraries are those that every Android device has.
var androidLibraries = strings.Fields(`aaudio amidi android binder_ndk c camera2ndk dl EGL GLESv1_CM GLESv2 GLESv3 icu
	jnigraphics log m mediandk nativehelper nativewindow neuralnetworks OpenMAXAL OpenSLES stdc++ sync vulkan z`)

// IsRuntime reports whether a library at a real path is the toolchain's own, or on Apple's platforms the system's.
func (s *Search) IsRuntime(file *object.File, soname, path string) bool {
	if !file.Traits().TwoLevelNames {
		return link.IsRuntime(cmp.Or(soname, path))
	}
	inside, ok := strings.CutPrefix(path, s.Root)
	return ok && appleFolders.MatchString(inside) || toolFolders.MatchString(path) || appleRuntimes.MatchString(path)
}

// IsInstalled reports whether a real path is in the folders that the system's packages fill.
func (s *Search) IsInstalled(path string) bool {
	inside, ok := strings.CutPrefix(path, s.Root)
	return ok &&
		slices.ContainsFunc(linuxFolders, func(folder string) bool { return strings.HasPrefix(inside, folder) })
}

// IsAndroids reports whether an image that was built for Android names a library which the device supplies.
func IsAndroids(from *object.File, name string) bool {
	stem, _ := strings.CutSuffix(strings.TrimPrefix(name, "lib"), ".so")
	return slices.Contains(androidLibraries, stem) && from.SectionNamed(".note.android.ident") >= 0
}
