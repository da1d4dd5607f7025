package link

import (
	"path/filepath"
	"regexp"
)

const (
	// coreRuntimes are the libraries that a toolchain for C or C++ links by itself.
	coreRuntimes = `c|m|m-[\d.]+|mvec|c_nonshared|pthread|dl|rt|gcc|gcc_eh|gcc_s|unwind|stdc\+\+|supc\+\+|` +
		`c\+\+|c\+\+abi|clang_rt\..+|(a|l|m|t|ub)san`
	// sharedRuntimes come with the C library and the compilers too. An archive of such a name may be a project's.
	sharedRuntimes = `c\.musl-\w+|util|anl|resolv|thread_db|BrokenLocale|c_malloc_debug|` +
		`nss_(compat|dns|files|hesiod)|gomp|atomic|itm|ssp|quadmath|gfortran|objc|hwasan|c\+\+_shared|cxxrt|thr|omp|` +
		`swift(_[A-Z]\w+|Core|Glibc|Dispatch|SwiftOnoneSupport|RemoteMirror|Distributed|Observation|RegexBuilder|` +
		`Synchronization)|dispatch|BlocksRuntime|_?Foundation(|Essentials|Internationalization|Networking|XML|ICU)|` +
		`XCTest|_?Testing\w*`
)

// A wheel's copy of a library has a hash added.
var runtimeLibrary = regexp.MustCompile(`^(lib(` + coreRuntimes + `)\.a|` +
	`(ld(64|-linux[\w-]*|-musl[\w-]*)?|lib(` + coreRuntimes + `|` + sharedRuntimes + `))(-[0-9a-f]{8})*\.so(\.\d+)*)$`)

// IsRuntime reports whether an archive or an ELF library has the name of a part of the toolchain's own runtime.
func IsRuntime(library string) bool { return runtimeLibrary.MatchString(filepath.Base(library)) }
