package link

import (
	"path/filepath"
	"regexp"
)

var runtimeLibrary = regexp.MustCompile(`^(ld-linux[-\w]*|lib(c|m|m-[\d.]+|mvec|c_nonshared|pthread|dl|rt|gcc|gcc_eh|` +
	`gcc_s|unwind|stdc\+\+|supc\+\+|c\+\+|c\+\+abi|clang_rt\..*|[almt]san|ubsan))\.(a|so[.\d]*)$`)

// IsRuntime reports whether a library has the name of one that a toolchain for C or C++ links by itself.
func IsRuntime(library string) bool { return runtimeLibrary.MatchString(filepath.Base(library)) }
