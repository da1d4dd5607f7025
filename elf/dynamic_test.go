package elf_test

import (
	"bytes"
	oracle "debug/elf"
	"errors"
	"slices"
	"strings"
	"testing"

	"linkonce/elf"
	"linkonce/internal/object"
	"linkonce/internal/testutil"
)

func TestLinkageAgreesWithDebugELF(t *testing.T) {
	for _, path := range [][]string{
		{"programs", "static-twice-gcc-O2", "libaudio.so"}, {"programs", "size-clang-O2", "app"},
		{sleep, "split-stripped"}, {"sleep-swift6.0-aarch64-linux", "split"},
	} {
		file := testutil.File(t, path...)
		want, _ := oracle.NewFile(bytes.NewReader(file.Data))
		dynamic, err := file.Dynamic()
		if err != nil {
			t.Fatal(err)
		}
		needs, _ := want.ImportedLibraries()
		if !slices.EqualFunc(dynamic.Needs, needs,
			func(need elf.Need, name string) bool { return need.Name == name }) ||
			path[len(path)-1] == "app" && !dynamic.Runnable || strings.HasSuffix(file.Name, ".so") && dynamic.Runnable {
			t.Errorf("%s: %+v, want %v", path, dynamic, needs)
		}
		linkage, err := file.Linkage()
		if err != nil {
			t.Fatal(err)
		}
		symbols, _ := want.DynamicSymbols()
		for _, s := range symbols {
			key := object.KeyOf(s.Name)
			exports := slices.Collect(linkage.Exported(key))
			if exported := s.Value != 0 && oracle.ST_BIND(s.Info) != oracle.STB_LOCAL; exported != (len(exports) == 1) {
				t.Errorf("%s: %+v is exported as %v", path, s, exports)
			}
			for each := range linkage.Imported(key) {
				if each.Version != s.Version {
					t.Errorf("%s: %+v is imported as %+v", path, s, each)
				}
			}
		}
		if len(linkage.Imports) == 0 {
			t.Errorf("%s has no imports", path)
		}
	}
}

// FuzzDynamic varies the dynamic section, and the tables of symbols, versions and relocations.
func FuzzDynamic(f *testing.F) {
	file := testutil.File(f, "programs", "static-twice-gcc-O2", "libaudio.so")
	for i, s := range file.Sections {
		if strings.HasPrefix(s.Name, ".dyn") || strings.HasPrefix(s.Name, ".gnu.version") ||
			strings.HasPrefix(s.Name, ".rela") {
			f.Add(s.Offset, file.Contents(i))
		}
	}
	f.Fuzz(func(t *testing.T, offset uint64, part []byte) {
		if changed, err := elf.Parse("fuzz", testutil.Overlaid(file.Data, offset, part)); err == nil {
			testutil.ExerciseLinkage(t, changed)
		}
	})
}

func TestDamageToWhatTheLoaderReadsIsAnError(t *testing.T) {
	sound := testutil.File(t, "programs", "static-twice-gcc-O2", "libaudio.so")
	for _, name := range []string{".dynamic", ".dynstr", ".gnu.version_r"} {
		s := sound.Sections[sound.SectionNamed(name)]
		for _, filler := range []byte{0, 0x41, 0xff} {
			garbage := bytes.Repeat([]byte{filler}, int(s.Size))
			file, err := elf.Parse("odd", testutil.Overlaid(sound.Data, s.Offset, garbage))
			if err == nil {
				_, err = file.Dynamic()
			}
			if err == nil {
				_, err = file.Linkage()
			}
			if damage, ok := errors.AsType[*elf.FormatError](err); !ok || damage.File != "odd" {
				t.Errorf("%s filled with %#x: %v", name, filler, err)
			}
		}
	}
}
