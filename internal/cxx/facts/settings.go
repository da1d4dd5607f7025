package facts

import (
	"slices"
	"strings"

	"linkonce/internal/object"
)

// layoutFlags start the flags that can change a type, a value or a size.
var layoutFlags = []string{
	"-D", "-U", "-fpack-struct", "-fshort-", "-fno-short-", "-mms-bitfields", "-mlong-double-",
	"-fabi-version", "-fclang-abi-compat", "-funsigned-bitfields", "-stdlib=", "-mavx",
}

// Settings is how an object was built, as far as that can bear on what it means.
type Settings struct {
	Flags  []string // in order, with each macro as -DNAME or -DNAME=value
	Macros bool     // they include the macros of its command line

	digest uint64
}

// Settings returns the unit's recorded flags and macros.
func (u *Unit) Settings() Settings {
	u.settingsOnce.Do(func() {
		compiler := u.Debug().Compiler
		s := Settings{Macros: compiler.IsClang() && len(compiler.Flags) > 0}
		for _, flag := range compiler.Flags {
			if slices.ContainsFunc(layoutFlags, func(prefix string) bool { return strings.HasPrefix(flag, prefix) }) {
				s.Flags = append(s.Flags, strings.TrimSuffix(flag, "=1"))
			}
		}
		// The compilations of an image each have their own macros.
		if u.File.Kind == object.Relocatable && u.hasSection(".debug_mac") {
			for _, macro := range predefined.Of(u) {
				if s.Macros = true; !strings.HasPrefix(macro, "__") && !strings.HasPrefix(macro, "_STDC_PREDEF") {
					s.Flags = append(s.Flags, "-D"+strings.TrimSuffix(strings.Replace(macro, " ", "=", 1), "=1"))
				}
			}
		}
		slices.Sort(s.Flags)
		s.Flags = slices.Compact(s.Flags)
		words := slices.Concat([]string{compiler.Name}, compiler.CodeFlags(), s.Flags)
		s.digest = mix(NameKey(strings.Join(words, " ")), bit(compiler.Optimized), bit(u.HasCopies() && u.Asserts()))
		u.settings = s
	})
	return u.settings
}

// Macro returns the flags that set a macro.
func (s Settings) Macro(name string) []string {
	return slices.DeleteFunc(slices.Clone(s.Flags), func(flag string) bool {
		set, _, _ := strings.Cut(flag, "=")
		return set != "-D"+name
	})
}

func (u *Unit) hasSection(prefix string) bool {
	return slices.ContainsFunc(u.File.Sections, func(s object.Section) bool {
		return strings.HasPrefix(s.Name, prefix)
	})
}

// IsUnoptimized also looks for lists of locations, since older DWARF has no other sign of Clang's optimizer.
func (u *Unit) IsUnoptimized() bool {
	compiler := u.Debug().Compiler
	return compiler.Name != "" && !compiler.Optimized && !u.hasSection(".debug_loc")
}

// Asserts reports whether assert is on anywhere in the unit.
func (u *Unit) Asserts() bool { return slices.ContainsFunc(AssertHandlers, u.Imports) }

// AssertHandlers are the functions that assert calls, in glibc, on Darwin and in Bionic and newlib.
var AssertHandlers = []string{"__assert_fail", "__assert_rtn", "__assert2", "__assert", "__assert_func"}

// Mark returns the name that a compiler leaves in an ELF object even without debug information, or "".
func (u *Unit) Mark() string {
	if section := u.File.SectionNamed(".comment"); section >= 0 && !u.File.Linked() {
		return string(u.File.Contents(section))
	}
	return ""
}

// Build sums up all that is recorded of how the unit was built and that can bear on its functions.
func (u *Unit) Build() uint64 { return u.Settings().digest }
