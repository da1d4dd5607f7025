package shadow

import (
	"iter"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/symname"
)

func isStrong(s *object.Symbol) bool { return s.Binding == object.Global && s.Defined() }

func externals(file *object.File) iter.Seq[*object.Symbol] { return facts.OfObject(file).Externals() }

func strongIn(file *object.File) iter.Seq[*object.Symbol] {
	return func(yield func(*object.Symbol) bool) {
		for s := range externals(file) {
			if isStrong(s) && !yield(s) {
				return
			}
		}
	}
}

func readable(s *object.Symbol) string { return symname.Readable(s.Name) }

// isRuntime reports whether a library is the toolchain's own: it is called so, and defines names that are reserved.
func (s *survey) isRuntime(library *link.Archive) bool {
	return library != nil && s.runtimes.Get(library, func() bool {
		return link.IsRuntime(library.Name) &&
			slices.ContainsFunc(slices.Collect(maps.Keys(s.definedIn(library))), func(name string) bool {
				return !cxxname.IsAuthored(name)
			})
	})
}

var (
	word       = regexp.MustCompile(`[A-Z]?[a-z]+`)
	doubleWord = regexp.MustCompile(
		`(?i)^(fake|mock|stub|dummy|shim|hook|override|double|fixture|harness|(unit)?test(ing|lib|support|util)?)s?$`)
)

// namesADouble reports whether a whole word of a file's or folder's name is one that replacements are called.
func namesADouble(name string) bool {
	name = strings.TrimPrefix(name, "lib")
	return slices.ContainsFunc(word.FindAllString(name+" "+strings.ToLower(name), -1), doubleWord.MatchString)
}

func areNamedAsDoubles(files []*object.File) bool {
	return !slices.ContainsFunc(files, func(file *object.File) bool {
		archive, member := object.SplitMember(file.Name)
		return !namesADouble(filepath.Base(archive)) && !namesADouble(filepath.Base(member))
	})
}

// liesAmongTests goes by the folders that a source does not share with another, since the rest are the builder's.
func liesAmongTests(source, other string) bool {
	shared := strings.Split(filepath.Dir(other), "/")
	return slices.ContainsFunc(strings.Split(filepath.Dir(source), "/"), func(folder string) bool {
		return !slices.Contains(shared, folder) && namesADouble(folder)
	})
}

// The outermost names of GoogleTest, Catch2, doctest, Boost.Test, CppUTest, Unity, cmocka, Check and XCTest.
var frameworkName = regexp.MustCompile(`^((testing|Catch|doctest|boost::unit_test|UtestShell|MockSupport)::|` +
	`Unity(Assert|Fail)|_(mock|will_return|assert_true|ck_assert_failed)$|_XCT|OBJC_CLASS_\$_XCT)`)

func usesTestFramework(file *object.File) bool {
	for s := range externals(file) {
		if s.Section == object.Undefined && frameworkName.MatchString(cxxname.Parse(s.Name).Qualified()) {
			return true
		}
	}
	return false
}

var family = regexp.MustCompile(`^_*([A-Za-z][A-Za-z\d]+)_|^([a-z]{3,})[A-Z]`)

// familyOf returns the prefix or namespace that a library gives to its names, or "".
func familyOf(name string) string {
	if scopes := cxxname.Parse(name).Owner(); len(scopes) > 0 {
		return scopes[0]
	}
	if found := family.FindStringSubmatch(name); found != nil && !cxxname.IsMangled(name) {
		return found[1] + found[2]
	}
	return ""
}

// isOwnName is false for a compiler's private names, and for those of a system header that unrelated files include.
func isOwnName(name string) bool {
	return cxxname.IsAuthored(name) && cxxname.Bare(name) == name &&
		(cxxname.IsMangled(name) || !strings.HasPrefix(name, "_"))
}
