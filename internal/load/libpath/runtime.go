package libpath

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"linkonce/internal/object"
)

var (
	// elfRuntimes are the libraries that come with the C library and the compilers. A wheel's copy has a hash added.
	elfRuntimes = regexp.MustCompile(`^(ld(64|-linux[\w-]*|-musl[\w-]*)?|lib(` +
		`c|c\.musl-\w+|m|mvec|dl|rt|pthread|util|anl|resolv|thread_db|BrokenLocale|c_malloc_debug|` +
		`nss_(compat|dns|files|hesiod)|gcc_s|stdc\+\+|gomp|atomic|itm|ssp|quadmath|gfortran|objc|(a|hwa|l|t|ub)san|` +
		`c\+\+|c\+\+abi|c\+\+_shared|cxxrt|thr|unwind|omp|clang_rt\.[\w-]+|` +
		`swift(_[A-Z]\w+|Core|Glibc|Dispatch|SwiftOnoneSupport|RemoteMirror|Distributed|Observation|RegexBuilder|` +
		`Synchronization)|dispatch|BlocksRuntime|_?Foundation(|Essentials|Internationalization|Networking|XML|ICU)|` +
		`XCTest|_?Testing\w*))(-[0-9a-f]{8})*\.so(\.\d+)*$`)

	// androidLibraries are those that every Android device has.
	androidLibraries = strings.Fields(`aaudio amidi android binder_ndk c camera2ndk dl EGL GLESv1_CM GLESv2 GLESv3 icu
		jnigraphics log m mediandk nativehelper nativewindow neuralnetworks OpenMAXAL OpenSLES stdc++ sync vulkan z`)
)

// IsRuntime reports whether a library at a real path is the toolchain's own, or on Apple's platforms the system's.
func (s *Search) IsRuntime(file *object.File, soname, path string) bool {
	if !file.Traits().TwoLevelNames {
		return IsRuntimeName(cmp.Or(soname, filepath.Base(path)))
	}
	inside, ok := strings.CutPrefix(path, s.Root)
	return ok && appleFolders.MatchString(inside) || toolFolders.MatchString(path) || appleRuntimes.MatchString(path)
}

// IsRuntimeName reports whether a soname is that of the toolchain's own runtime.
func IsRuntimeName(soname string) bool { return elfRuntimes.MatchString(soname) }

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
