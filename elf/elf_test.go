package elf_test

import (
	"bytes"
	oracle "debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linkonce/elf"
	"linkonce/internal/arch/target"
	"linkonce/internal/object"
	"linkonce/internal/testutil"
)

const sleep = "sleep-swift6.0-x86_64-linux"

func TestAgreesWithDebugELF(t *testing.T) {
	paths, _ := filepath.Glob(testutil.Path("*-linux", "*"))
	compared := 0
	for _, path := range paths {
		folder, name := filepath.Base(filepath.Dir(path)), filepath.Base(path)
		if data := testutil.Bytes(t, folder, name); elf.Is(data) {
			compared++
			t.Run(folder+"/"+name, func(t *testing.T) { compare(t, testutil.File(t, folder, name)) })
		}
	}
	if compared < 8 {
		t.Fatalf("only %d files were compared", compared)
	}
}

func compare(t *testing.T, got *object.File) {
	want, err := oracle.NewFile(bytes.NewReader(got.Data))
	if err != nil || len(got.Sections) != len(want.Sections) {
		t.Fatalf("the sections differ in number (%v)", err)
	}
	for i, section := range want.Sections {
		if section.Type == oracle.SHT_NOBITS || i == 0 {
			continue
		}
		wanted, _ := section.Data()
		contents, err := got.Inflate(i)
		name := strings.Replace("^"+section.Name, "^.zdebug", "^.debug", 1)
		if name != "^"+got.Sections[i].Name || err != nil || !bytes.Equal(contents, wanted) {
			t.Errorf("section %s differs (%v)", section.Name, err)
		}
		if (section.Type == oracle.SHT_RELA || section.Type == oracle.SHT_REL) && want.Type == oracle.ET_REL {
			// Other processors also have relocations that are only marks.
			relocs, err := got.Relocs(int(section.Info))
			count := len(wanted) / int(section.Entsize)
			if err != nil || len(relocs) > count || len(relocs) < count && target.Of(got).Code != nil {
				t.Errorf("%s: %d relocations, want %d (%v)", section.Name, len(relocs), count, err)
			}
		}
	}
	symbols, err := want.Symbols()
	if err != nil {
		symbols, _ = want.DynamicSymbols()
	}
	for i, w := range symbols {
		s := got.Symbols[i+1]
		if want.Machine == oracle.EM_ARM && oracle.ST_TYPE(w.Info) == oracle.STT_FUNC {
			w.Value &^= 1 // it marks Thumb code
		}
		placed := !s.Defined() || s.Section == int32(w.Section) &&
			(got.Linked() || s.Addr-got.Sections[s.Section].Addr == w.Value)
		local := oracle.ST_BIND(w.Info) == oracle.STB_LOCAL
		if s.Name != w.Name || s.Size != w.Size || !placed || (s.Binding == object.Local) != local {
			t.Errorf("%+v, want %+v", s, w)
		}
	}
}

func TestCompressedSections(t *testing.T) {
	for _, method := range []string{"zlib", "zlib-gnu", "zstd"} {
		t.Run(method, func(t *testing.T) {
			s := testutil.Enter(t)
			s.Run("objcopy --compress-debug-sections="+method, testutil.Path(sleep, "Main.o"), "small.o")
			file := built(s, "small.o")
			info := file.SectionNamed(".debug_info")
			if info < 0 || !file.Sections[info].Is(object.Compressed) {
				t.Fatal(".debug_info is not there, or not compressed")
			}
			compare(t, file)
			stated, order := file.Contents(info)[8:], binary.ByteOrder(binary.LittleEndian)
			if method == "zlib-gnu" {
				stated, order = file.Contents(info)[4:], binary.BigEndian
			}
			for size, want := range map[uint64]string{
				1 << 40: "the limit is 2 GB", 1 << 30: "times the file's size",
				1 << 20: "does not inflate to", 5: "does not inflate to",
			} {
				order.PutUint64(stated, size)
				changed, _ := elf.Parse("small.o", file.Data)
				if _, err := changed.Inflate(info); err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("with a stated size of %d: %v", size, err)
				}
			}
		})
	}
}

func TestCompactRelocationsEqualPlainOnes(t *testing.T) {
	for _, target := range []string{"x86_64-linux-gnu", "aarch64-linux-gnu", "riscv32-unknown-elf"} {
		s := testutil.Enter(t)
		compile := "clang-19 -g -O1 -fPIC -c -target " + target
		s.Run(compile+" -o plain.o", testutil.Path("..", "src", "linkers", "work.cpp"))
		s.Run(compile+" -o compact.o -Wa,--crel,--allow-experimental-crel",
			testutil.Path("..", "src", "linkers", "work.cpp"))
		plain, compact := built(s, "plain.o"), built(s, "compact.o")
		if compact.SectionNamed(".crel.text") < 0 {
			t.Fatal("the compiler wrote no compact relocations")
		}
		for i, section := range plain.Sections {
			want, _ := plain.Relocs(i)
			if got, err := compact.Relocs(i); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s, %s: %v, want %v (%v)", target, section.Name, got, want, err)
			}
		}
	}
}

func TestManySectionsAndGroups(t *testing.T) {
	const count = 66_000
	s := testutil.Enter(t)
	var source strings.Builder
	for i := range count {
		fmt.Fprintf(&source, ".section .text.%d,\"ax\"\n.globl f%[1]d\nf%[1]d: .long %[1]d\n", i)
	}
	s.Write("many.s", source.String()+
		".section .text.shared,\"axG\",@progbits,shared,comdat\n.globl shared\nshared: .quad f0\n")
	s.Run("clang-19 -target x86_64-linux-gnu -c many.s")
	file, checked := built(s, "many.o"), 0
	for i := range count {
		for symbol := range file.Named(fmt.Sprint("f", i)) {
			if checked++; binary.LittleEndian.Uint32(file.Bytes(symbol)) != uint32(i) || symbol.LinkOnce() {
				t.Fatalf("%+v is misread", symbol)
			}
		}
	}
	for symbol := range file.Named("shared") {
		relocs, _ := file.RelocsOf(symbol)
		if checked++; !symbol.LinkOnce() || len(relocs) != 1 {
			t.Fatalf("a global in a COMDAT group is %+v, with %v", symbol, relocs)
		}
	}
	if checked != count+1 {
		t.Fatalf("%d symbols were found", checked)
	}
}

func TestTruncationNamesFileAndOffset(t *testing.T) {
	data := testutil.Bytes(t, sleep, "Second.o")
	for length := 0; length < len(data); length += 97 {
		_, err := elf.Parse("cut.o", data[:length])
		if damage, ok := errors.AsType[*object.FormatError](err); !ok || damage.File != "cut.o" {
			t.Fatalf("cut to %d bytes: %v", length, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(testutil.Bytes(f, sleep, "Second.o"))
	f.Add(testutil.Bytes(f, sleep, "split-stripped"))
	for _, name := range []string{"crel-zstd.o", "zlib.o"} {
		f.Add(testutil.Bytes(f, "linkers", name))
	}
	for folder := range processors {
		f.Add(testutil.Bytes(f, "processors", folder, "shapes.o"))
	}
	for _, folder := range []string{"armv7a", "riscv64"} {
		f.Add(testutil.Bytes(f, "processors", folder, "packed.so"))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := elf.Parse("fuzz", data)
		testutil.Exercise(t, file, err)
	})
}

func built(s testutil.Scratch, path string) *object.File {
	file, err := elf.Parse(path, []byte(s.Read(path)))
	s.Must(err)
	return file
}

func TestALargeCompressedSectionIsInflatedOnceAndSurvivesARelease(t *testing.T) {
	s := testutil.Enter(t)
	s.Write("big.s", ".section .debug_str,\"\",@progbits\n.fill 3000000,1,0x61\n")
	s.Run("gcc -shared -nostdlib -Wl,--compress-debug-sections=zlib big.s -o big.so")
	file, err := elf.Parse("big.so", []byte(s.Read("big.so")))
	s.Must(err)
	section := file.SectionNamed(".debug_str")
	first, err := file.Inflate(section)
	s.Must(err)
	file.ReleaseDebug()
	second, err := file.Inflate(section)
	if err != nil || &first[0] != &second[0] || !bytes.Equal(first, bytes.Repeat([]byte("a"), 3000000)) {
		t.Errorf("%d and %d bytes, %v", len(first), len(second), err)
	}
}
