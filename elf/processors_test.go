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

var processors = map[string]object.Arch{
	"armv7a": "arm", "thumbv7m": "arm", "i686": "i386", "riscv32": "riscv32", "riscv64": "riscv64",
}

func TestOtherProcessorsAgreeWithDebugELF(t *testing.T) {
	for folder, arch := range processors {
		for _, name := range []string{"shapes.o", "plain.so"} {
			file := testutil.File(t, "processors", folder, name)
			if compare(t, file); file.Arch != arch {
				t.Errorf("%s/%s is for %s", folder, name, file.Arch)
			}
		}
	}
}

func named(t *testing.T, file *object.File, name string) *object.Symbol {
	t.Helper()
	for s := range file.Named(name) {
		return s
	}
	t.Fatalf("%s has no %s", file.Name, name)
	return nil
}

// An assembler refers to what is private by its section, so that only the addend tells which it is.
func TestAddendsLeadToTheirTargets(t *testing.T) {
	for folder := range processors {
		file := testutil.File(t, "processors", folder, "shapes.o")
		targetsOf := func(name string) (targets []string) {
			relocs, err := file.RelocsOf(named(t, file, name))
			if err != nil {
				t.Fatal(err)
			}
			for _, r := range relocs {
				if s, offset := file.Target(r); s != nil {
					targets = append(targets, fmt.Sprint(s.Name, "+", offset))
				}
			}
			return targets
		}
		const want = "_ZL6counts+0 _ZL6counts+4 _ZL6counts+8 _ZL6counts+12 _ZL6counts+20 counter+4"
		if got := strings.Join(targetsOf("places"), " "); got != want {
			t.Errorf("%s: got %s", folder, got)
		}
		for caller, callee := range map[string]string{"_ZNK5Shape4areaEv": "_ZL5aparti", "_ZL5aparti": "_Z8importedi"} {
			if got := targetsOf(caller); !slices.Contains(got, callee+"+0") {
				t.Errorf("%s: %s refers to %v", folder, caller, got)
			}
		}
	}
}

func TestSlotsAndImportsInEveryKindOfTable(t *testing.T) {
	paths, _ := filepath.Glob(testutil.Path("processors", "*", "*.so"))
	for _, path := range paths {
		file, plain := testutil.Built(t, path), testutil.Built(t, filepath.Join(filepath.Dir(path), "plain.so"))
		size := target.Of(file).PointerSize
		slot := func(name string, index uint64) object.Pointer {
			return file.PointerAt(named(t, file, name).Addr + index*size)
		}
		// Packing moves the sections, and the packed library has no private names.
		section := func(file *object.File, name string) uint64 { return file.Sections[file.SectionNamed(name)].Addr }
		moved := func(name, in string) uint64 {
			return named(t, plain, name).Addr - section(plain, in) + section(file, in)
		}
		for i, c := range [][2]object.Pointer{
			{slot("places", 4), {Addr: moved("_ZL6counts", ".bss") + 20}},
			{slot("places", 5), {Symbol: "counter"}},
			{slot("functions", 0), {Addr: moved("_ZL5aparti", ".text")}},
			{slot("functions", 1), {Symbol: "_Z8importedi"}},
			{slot("_ZTV5Shape", 2), {Symbol: "_ZNK5Shape4areaEv", Addr: named(t, file, "_ZNK5Shape4areaEv").Addr}},
		} {
			if c[0] != c[1] {
				t.Errorf("%s: slot %d is %+v, want %+v", path, i, c[0], c[1])
			}
		}
		_, err := file.Dynamic()
		linkage, linkageErr := file.Linkage()
		if err := errors.Join(err, linkageErr); err != nil {
			t.Fatal(err)
		}
		for name, want := range map[string]string{"counter": "[false]", "_Z8importedi": "[false true]"} {
			var calls []bool
			for each := range linkage.Imported(object.KeyOf(name)) {
				calls = append(calls, each.Call)
			}
			if fmt.Sprint(calls) != want {
				t.Errorf("%s: whether the imports of %s are for calls: %v", path, name, calls)
			}
		}
	}
	if len(paths) != len(processors)+2 {
		t.Errorf("there are %d libraries", len(paths))
	}
}

func TestPackedRelocationsThatWouldNeverEnd(t *testing.T) {
	sound := testutil.File(t, "processors", "armv7a", "packed.so")
	offset := sound.Sections[sound.SectionNamed(".rel.dyn")].Offset
	const many = "\x80\x80\x80\x80\x80\x01"
	for _, stream := range []string{"APS1", "APS2" + many + "\x00" + many + "\x03\x04\x17", "APS2\x01\x00\x02\x03"} {
		file, _ := elf.Parse("odd", testutil.Overlaid(sound.Data, offset, []byte(stream)))
		if _, err := file.Linkage(); err == nil || !strings.Contains(err.Error(), "packed relocations") {
			t.Errorf("%q: %v", stream, err)
		}
	}
}

func TestOtherMachinesAreNamed(t *testing.T) {
	data := testutil.Bytes(t, "processors", "i686", "shapes.o")
	big := testutil.Overlaid(data, oracle.EI_DATA, []byte{byte(oracle.ELFDATA2MSB)})
	binary.BigEndian.PutUint16(big[18:], uint16(oracle.EM_PPC))
	for want, data := range map[string][]byte{
		"ppc, in big-endian ELF": big,
		"xtensa, in 32-bit ELF":  testutil.Overlaid(data, 18, []byte{byte(oracle.EM_XTENSA)}),
		"x86_64, in 32-bit ELF":  testutil.Overlaid(data, 18, []byte{byte(oracle.EM_X86_64)}),
	} {
		_, err := elf.Parse("other", bytes.Clone(data))
		if other, ok := errors.AsType[*elf.UnsupportedError](err); !ok || !strings.HasSuffix(other.Reason, want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
