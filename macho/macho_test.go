package macho_test

import (
	"bytes"
	oracle "debug/macho"
	"encoding/binary"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/object"
	"linkonce/internal/testutil"
	"linkonce/macho"
)

const sleep = "sleep-swift6.0-arm64-macos"

func TestAgreesWithDebugMachO(t *testing.T) {
	paths, _ := filepath.Glob(testutil.Path("*swift*-macos", "*"))
	compared := 0
	for _, path := range paths {
		folder, name := filepath.Base(filepath.Dir(path)), filepath.Base(path)
		want, err := oracle.NewFile(bytes.NewReader(testutil.Bytes(t, folder, name)))
		if err != nil {
			continue
		}
		compared++
		t.Run(folder+"/"+name, func(t *testing.T) {
			got := testutil.File(t, folder, name)
			compareSymbols(t, got, want)
			if len(got.Sections) != len(want.Sections) {
				t.Fatalf("%d sections, want %d", len(got.Sections), len(want.Sections))
			}
			for i, section := range want.Sections {
				s := got.Sections[i]
				if s.Addr != section.Addr || s.Size != section.Size || s.Offset != uint64(section.Offset) {
					t.Errorf("section %s is %+v", section.Name, s)
				}
				compareRelocs(t, got, i, section)
			}
		})
	}
	if compared < 20 {
		t.Fatalf("only %d files were compared", compared)
	}
}

func compareSymbols(t *testing.T, got *object.File, want *oracle.File) {
	symbols := slices.DeleteFunc(slices.Clone(want.Symtab.Syms), func(s oracle.Symbol) bool { return s.Type&0xe0 != 0 })
	if len(got.Symbols) != len(symbols) {
		t.Fatalf("%d symbols, want %d", len(got.Symbols), len(symbols))
	}
	for i, w := range symbols {
		s, external := got.Symbols[i], w.Type&1 != 0
		// debug/macho itself drops the underscore of a name with a dot.
		named := s.Name == strings.TrimPrefix(w.Name, "_") || s.Name == w.Name
		placed := w.Sect == 0 || s.Addr == w.Value && s.Section == int32(w.Sect)-1
		weak := external && w.Sect != 0 && w.Desc&0x80 != 0
		if !named || !placed || (s.Binding != object.Local) != external || (s.Binding == object.Weak) != weak {
			t.Errorf("%+v, want %+v", s, w)
		}
	}
}

func compareRelocs(t *testing.T, file *object.File, index int, section *oracle.Section) {
	var got, want []uint64
	for _, r := range section.Relocs {
		want = append(want, uint64(r.Addr))
	}
	slices.Sort(want)
	relocs, err := file.Relocs(index)
	for _, r := range relocs {
		got = append(got, r.Offset)
	}
	if err != nil || !slices.Equal(got, slices.Compact(want)) {
		t.Errorf("the relocations of %s differ (%v)", section.Name, err)
	}
}

func TestDebugMapMarksPrelinkedObjects(t *testing.T) {
	file := testutil.File(t, sleep, "split-prelinked")
	var paths []string
	for _, entry := range file.DebugMap() {
		paths = append(paths, entry.Path)
	}
	marks := file.Prelinks()
	if !slices.Equal(paths, []string{"Main.o", "Pacer.o", "Second.o"}) ||
		marks[0] != 0 || marks[1] == 0 || marks[1] != marks[2] {
		t.Fatalf("%v with marks %v", paths, marks)
	}
}

func TestTruncationNamesFileAndOffset(t *testing.T) {
	data := testutil.Bytes(t, sleep, "Second.o")
	for length := 0; length < len(data); length += 97 {
		_, err := macho.Parse("cut.o", data[:length])
		if damage, ok := errors.AsType[*object.FormatError](err); !ok || damage.File != "cut.o" {
			t.Fatalf("cut to %d bytes: %v", length, err)
		}
	}
}

func words(values ...uint32) (data []byte) {
	for _, value := range values {
		data = binary.BigEndian.AppendUint32(data, value)
	}
	return data
}

func TestSlices(t *testing.T) {
	const arm64, amd64 = uint32(oracle.CpuArm64), uint32(oracle.CpuAmd64)
	want := []macho.Slice{{Arch: object.AMD64, Offset: 4096, Size: 10}, {Arch: object.ARM64E, Offset: 8192, Size: 20}}
	for name, header := range map[string][]byte{
		"narrow": words(0xcafebabe, 2, amd64, 3, 4096, 10, 12, arm64, 0x80000002, 8192, 20, 12),
		"wide":   words(0xcafebabf, 2, amd64, 3, 0, 4096, 0, 10, 12, 0, arm64, 2, 0, 8192, 0, 20, 12, 0),
	} {
		if got, err := macho.Slices(name, header); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %v, %v", name, got, err)
		}
		if _, err := macho.Slices(name, header[:30]); err == nil {
			t.Errorf("%s: a cut header was accepted", name)
		}
	}
	if macho.IsUniversal(words(0xcafebabe, 52)) {
		t.Error("a Java class was taken for a universal file")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(testutil.Bytes(f, sleep, "Second.o"))
	f.Add(testutil.Bytes(f, sleep, "split-prelinked"))
	f.Add(testutil.Bytes(f, "sleep-swift6.0-x86_64-macos", "Second.o"))
	f.Add(testutil.Bytes(f, "sleep-swift6.0-arm64e-macos", "split"))
	for _, name := range []string{"shapes.o", "kit.dylib"} {
		f.Add(watchFile(f, name).Data)
	}
	f.Add(words(0xcafebabe, 1, 7, 3, 28, 0, 0))
	f.Fuzz(func(t *testing.T, data []byte) {
		if found, err := macho.Slices("fuzz", data); err == nil && len(found) == 0 {
			t.Fatal("a universal file without slices")
		}
		file, err := macho.Parse("fuzz", data)
		testutil.Exercise(t, file, err)
	})
}
