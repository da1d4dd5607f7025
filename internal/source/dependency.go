package source

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"linkonce/internal/work"
)

// layout is a place where code is kept. Without a name, the group in its path gives one.
type layout struct {
	name string
	path *regexp.Regexp
}

// systemLayouts hold what comes with a compiler or an SDK.
var systemLayouts = []layout{
	{"the SDK", regexp.MustCompile(`/Platforms/[^/]+\.platform/|\.sdk/usr/|/SDKs/[^/]+\.sdk/`)},
	{"the toolchain", regexp.MustCompile(
		`\.xctoolchain/|/usr/lib/swift(?:_static)?/|/include/c\+\+/|/lib/(?:clang|gcc/[^/]+)/\d`)},
	{"the system", regexp.MustCompile(`/usr/include/|/sysroot/`)},
}

var layouts = slices.Concat([]layout{
	{"", regexp.MustCompile(
		`(?:^|/)(?:\.build|SourcePackages)/(?:checkouts|artifacts|registry/downloads/[^/]+)/([^/]+)/`)},
	{"", regexp.MustCompile(`(?:^|/)(?:Pods|Carthage/Checkouts)/([^/]+)/`)},
	{"", regexp.MustCompile(`(?:^|/)Pods\.build/[^/]+/([^/]+)\.build/`)},
	{"", regexp.MustCompile(`(?:^|/)_deps/([^/]+)-(?:src|build)/`)}, // CMake's FetchContent
	{"", regexp.MustCompile(`(?:^|/execroot/[^/]+/|bazel-out/[^/]+/bin/|bazel-bin/)external/([^/]+)/`)},
	{"", regexp.MustCompile(`^/(?:opt/homebrew|usr/local)/(?:Cellar|opt)/([^/]+)/`)},
	{"a vcpkg package", regexp.MustCompile(`(?:^|/)vcpkg[_/]installed/`)},
	{"a Conan package", regexp.MustCompile(`(?:^|/)\.conan2?/`)},
}, systemLayouts, []layout{
	{"the system", regexp.MustCompile(`^/(?:usr(?:/local)?|opt/homebrew)/(?:include|lib|lib64|libexec)/`)},
})

// DependencyOf returns the name of the dependency that a path lies in, or "" for the user's own.
func DependencyOf(path string) string { return nameOf(&dependencies, layouts, path) }

// IsOwn reports whether a path from [Root.Relative] is in the user's own code, inside the source root.
func IsOwn(path string) bool { return filepath.IsLocal(path) && DependencyOf(path) == "" }

// IsSystem reports whether a header comes with a compiler or an SDK.
func IsSystem(path string) bool { return nameOf(&systems, systemLayouts, path) != "" }

// A few paths recur in thousands of findings.
var dependencies, systems work.Memo[string, string]

func nameOf(names *work.Memo[string, string], layouts []layout, path string) string {
	if name, known := names.Known(path); known {
		return name
	}
	path = strings.Clone(path) // it may point into a mapped file
	return names.Get(path, func() string { return nameIn(layouts, path) })
}

func nameIn(layouts []layout, path string) string {
	path = filepath.Clean(path)
	for _, layout := range layouts {
		if match := layout.path.FindStringSubmatch(path); match != nil {
			return cmp.Or(layout.name, match[len(match)-1])
		}
	}
	return ""
}

// Modules knows which Swift modules belong to checked-out packages. Their objects are built beside the user's own,
// so only the module's name in an object's path tells them apart. The zero value is ready to use.
type Modules struct {
	packageOf map[string]string
	searched  map[string]bool
}

var moduleSource = regexp.MustCompile(`/Sources/([^/]+)/`)

// Learn notes the module of a source file, if it is a dependency's.
func (m *Modules) Learn(source string) {
	if match := moduleSource.FindAllStringSubmatch(source, -1); match != nil {
		if name := DependencyOf(source); name != "" {
			m.add(match[len(match)-1][1], name)
		}
	}
}

func (m *Modules) add(module, name string) {
	if m.packageOf == nil {
		m.packageOf = map[string]string{}
	}
	m.packageOf[module] = name
}

// OfObject is like DependencyOf, for an object file or an archive member.
func (m *Modules) OfObject(object string) string {
	if name := DependencyOf(object); name != "" {
		return name
	}
	dir, file := filepath.Split(object)
	m.search(filepath.Clean(dir))
	// The innermost Module.build folder holds a module's objects.
	if at := strings.LastIndex(dir, ".build/"); at > 0 && dir[at-1] != '/' {
		return m.packageOf[strings.TrimSuffix(filepath.Base(dir[:at]), "-t")]
	}
	// A whole module is prelinked into Module.o, or archived into libModule.a.
	if archive, _, isMember := strings.Cut(file, ".a("); isMember {
		return m.packageOf[strings.TrimPrefix(archive, "lib")]
	}
	return m.packageOf[strings.TrimSuffix(file, ".o")]
}

// search learns the modules of the packages that are checked out in a folder or above it.
func (m *Modules) search(dir string) {
	if m.searched == nil {
		m.searched = map[string]bool{}
	}
	for ; !m.searched[dir]; dir = filepath.Dir(dir) {
		m.searched[dir] = true
		checkouts := filepath.Join(dir, "SourcePackages", "checkouts")
		if filepath.Base(dir) == ".build" {
			checkouts = filepath.Join(dir, "checkouts")
		}
		packages, _ := os.ReadDir(checkouts) // most folders have none
		for _, each := range packages {
			modules, _ := os.ReadDir(filepath.Join(checkouts, each.Name(), "Sources"))
			for _, module := range modules {
				m.add(module.Name(), each.Name())
			}
		}
	}
}
