package load

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/testutil"
)

const (
	twiceApple = "programs/static-twice-macos-arm64"
	twiceLinux = "programs/static-twice-gcc-O2"
)

// skippedInputs leaves out the dynamic libraries, of which each machine has others.
func skippedInputs(set *Set) []finding.Gap {
	return slices.DeleteFunc(slices.Clone(skipped(set)), func(s finding.Gap) bool {
		return strings.HasPrefix(s.Cause, "needed by ")
	})
}

// expectPrograms compares the images of each program, and what is said of the libraries "audio" and "video".
// An image that was only followed is in brackets, and a plugin has a plus.
func expectPrograms(t *testing.T, request Request, want ...string) *Set {
	t.Helper()
	set := openPrograms(t, request)
	var got []string
	for _, program := range set.Programs {
		var names []string
		for _, image := range program.Own() {
			name := image.Name
			if image.Followed {
				name = "(" + name + ")"
			} else if image.Plugin {
				name = "+" + name
			}
			names = append(names, name)
		}
		got = append(got, strings.Join(names, " "))
	}
	for _, skip := range skipped(set) {
		if strings.Contains(skip.File, "libaudio") || strings.Contains(skip.File, "libvideo") {
			gone := skip.Effect() == finding.FailsStrict
			got = append(got, fmt.Sprintf("%s, gone %v: %s", skip.File, gone, skip.Cause))
		}
	}
	for _, problem := range problems(set) {
		got = append(got, problem.Error())
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("%+v gives\n%s\nwant\n%s", request, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	return set
}

func named(paths ...string) Request { return Request{Paths: paths} }

func TestWhichImagesJoin(t *testing.T) {
	s := testutil.Enter(t, twiceApple)
	expectPrograms(t, named("app"), "app (libaudio.dylib) (libvideo.dylib)")
	expectPrograms(t, named("."), "app libaudio.dylib libvideo.dylib")
	expectPrograms(t, named("libaudio.dylib", "libvideo.dylib"))
	expectPrograms(t, Request{Paths: []string{"app"}, NoDiscover: true})
	s.Move("libvideo.dylib", "far/libvideo.dylib")
	expectPrograms(t, Request{Paths: []string{"app", "far/libvideo.dylib"}, NoDiscover: true}, "app far/libvideo.dylib")
	expectPrograms(t, Request{Paths: []string{"app"}, LibraryPaths: []string{"none:far"}},
		"app (libaudio.dylib) (far/libvideo.dylib)")
	expectPrograms(t, Request{Paths: []string{"app"}, Sysroot: "none"}, "none: no such folder")
	expectPrograms(t, Request{Paths: []string{"libaudio.dylib"}, Plugins: []string{"far/libvideo.dylib"}},
		"far/libvideo.dylib: is given as a plugin, but no executable")
}

func TestProgramsShareALibrary(t *testing.T) {
	s := testutil.Enter(t, twiceLinux)
	s.Write("other", s.Read("app"))
	set := expectPrograms(t, named("app", "other"), "app (libaudio.so) (libvideo.so)",
		"other (libaudio.so) (libvideo.so)")
	if first, second := set.Programs[0].Images[1], set.Programs[1].Images[1]; first.Linkage != second.Linkage {
		t.Error("the library was read twice")
	}
}

func TestLibrariesThatCannotBeUsed(t *testing.T) {
	const prefix = "libvideo.so, gone true: needed by app, but "
	s := testutil.Enter(t, twiceLinux)
	whole := s.Read("libvideo.so")
	for contents, want := range map[string]string{
		string(testutil.Bytes(t, "sleep-swift6.0-aarch64-linux",
			"split")): "libvideo.so is for another architecture (arm64",
		string(testutil.Bytes(t, sleepELF, "Main.o")): "libvideo.so is not a dynamic library",
	} {
		s.Write("libvideo.so", contents)
		expectPrograms(t, named("app"), "app (libaudio.so)", prefix+want)
	}
	s.Write("libvideo.so", whole[:2000])
	expectPrograms(t, named("app"), "app (libaudio.so)", "libvideo.so: damaged at offset")
	s.Must(os.Remove("libvideo.so"))
	expectPrograms(t, named("app"), "app (libaudio.so)", prefix+"not found")
	s.Must(os.Symlink("libvideo.so", "libvideo.so"))
	expectPrograms(t, named("app"), "app (libaudio.so)", prefix+"libvideo.so cannot be used: too many levels")
}

func TestCycleOfLibraries(t *testing.T) {
	s := testutil.Enter(t, twiceLinux)
	s.Write("libaudio.so", strings.Replace(s.Read("libaudio.so"), "libgcc_s.so.1", "libvideo.so\x00\x00", 1))
	s.Write("libvideo.so", strings.Replace(s.Read("libvideo.so"), "libgcc_s.so.1", "libaudio.so\x00\x00", 1))
	expectPrograms(t, named("app"), "app (libaudio.so) (libvideo.so)", "libaudio.so, gone false: met again in a cycle")
}

// dyldKit links Mach-O images from one line of C each.
type dyldKit struct{ testutil.Scratch }

func (k dyldKit) link(path, source, flags string) {
	k.Write(path, "")
	k.Write("unit.c", source)
	k.Run("clang-19 -target arm64-apple-macos13 -w -c unit.c")
	k.Run("ld64.lld-19 -arch arm64 -platform_version macos 13.0 13.0 unit.o "+flags+" -o "+path,
		testutil.Path("..", "src", "libSystem.tbd"))
}

func (k dyldKit) library(name, source, flags string) {
	k.link(name, source, "-dylib -install_name @rpath/"+filepath.Base(name)+" "+flags)
}

func TestDyldBindings(t *testing.T) {
	for _, fixups := range []string{"-fixup_chains ", "-no_fixup_chains "} {
		k := dyldKit{testutil.Enter(t)}
		const weak = "__attribute__((weak)) int merged, hook; int *use[] = {&merged, &hook};"
		k.link("inner", "int passed, twin;", fixups+"-dylib -install_name @loader_path/inner")
		k.library("outer", weak, fixups+"-reexport_library inner")
		k.library("first", "int twin;"+weak, fixups)
		k.library("user", "extern int passed, twin; int *uses[] = {&passed, &twin};"+weak, fixups+"./outer")
		k.library("flat", "extern int twin; int *use = &twin;", fixups+"-undefined dynamic_lookup")
		k.library("libaudio", "", fixups)
		k.link("app", "int hook; int main(void) {}",
			fixups+"-rpath @executable_path first user flat -weak_library libaudio")
		k.Must(os.Remove("libaudio"))
		set := expectPrograms(t, named("app"), "app (first) (user) (flat) (outer) (inner)",
			"@rpath/libaudio, gone false: weakly needed by app")
		program := set.Programs[0]
		for _, c := range []struct {
			from     int
			name, to string
			why      link.Reason
		}{
			{2, "passed", "inner", link.Reexported}, {2, "twin", "inner", link.Reexported},
			{2, "merged", "first", link.FirstMerged}, {2, "hook", "app", link.StrongOverWeak},
			{3, "twin", "first", link.FirstInScope}, {1, "twin", "first", link.Internal},
		} {
			if b, _ := program.Resolve(program.Images[c.from], c.name); b.Why != c.why || b.To.Image.Name != c.to {
				t.Errorf("%s%+v is bound to %+v, because %s", fixups, c, b.To.Export, b.Why)
			}
		}
	}
}

func TestProgramsOfAnApp(t *testing.T) {
	k := dyldKit{testutil.Enter(t)}
	const main, uses = "int main(void) {}", " A.app/Frameworks/Kit"
	k.library("A.app/Frameworks/Kit", "", "")
	k.library("A.app/Frameworks/Unused", "", "")
	k.link("A.app/A", main, "-rpath @executable_path/Frameworks"+uses)
	k.link("A.app/PlugIns/W.appex/W", main, "-rpath @executable_path/../../Frameworks"+uses)
	k.link("A.app/PlugIns/T.xctest/T", "", "-bundle"+uses)
	k.link("A.app/PlugIns/U.xctest/U", "", "-bundle"+uses)
	k.link("P.bundle/P", "", "-bundle")
	expectPrograms(t, named("A.app"), "A.app/A"+uses+" +A.app/PlugIns/T.xctest/T",
		"A.app/A"+uses+" +A.app/PlugIns/U.xctest/U", "A.app/PlugIns/W.appex/W"+uses)
	expectPrograms(t, Request{Paths: []string{"A.app/A"}, Plugins: []string{"P.bundle"}},
		"A.app/A (A.app/Frameworks/Kit) +P.bundle/P")
}
