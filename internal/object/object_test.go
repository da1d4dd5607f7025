package object

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"unsafe"
)

// listed is a reader whose first section has the given relocations.
type listed struct {
	Details
	relocs []Reloc
}

func (l listed) AppendRelocs(to []Reloc, section int) ([]Reloc, error) {
	if section > 0 {
		return to, nil
	}
	return append(to, l.relocs...), nil
}

func sample(relocs ...Reloc) *File {
	return &File{
		Name: "sample.o", Format: MachO, Kind: Relocatable, Data: make([]byte, 64), Details: listed{relocs: relocs},
		Sections: []Section{
			{Name: "text", Addr: 0x100, Size: 48, Offset: 16, AlignLog2: 4, Flags: Loaded | Code},
			{Name: "zeros", Addr: 0x200, Size: 16, Flags: Loaded | ZeroFill},
		},
		Symbols: []Symbol{
			{Name: "first", Addr: 0x100},
			{Name: "label", Addr: 0x108, Flags: Label},
			{Name: "sized", Addr: 0x114, Size: 4},
			{Name: "last", Addr: 0x120, Size: 100},
			{Name: "zero", Addr: 0x200, Section: 1},
			{Name: "import", Section: Undefined},
		},
	}
}

func TestUntrustedRangesAreChecked(t *testing.T) {
	file := sample()
	for _, c := range [][2]uint64{{65, 0}, {60, 5}, {1, math.MaxUint64}, {math.MaxUint64, 2}} {
		if _, ok := Slice(file.Data, c[0], c[1]); ok {
			t.Errorf("%d bytes at %d are accepted", c[1], c[0])
		}
	}
	_, err := file.Table("the table", 8, 1<<62, 4) // the product wraps to 0
	if damage, ok := errors.AsType[*FormatError](err); !ok || damage.File != "sample.o" || damage.Offset != 8 {
		t.Errorf("got %v", err)
	}
	for offset, want := range map[uint64]string{0: "ab true", 3: "cd true", 5: " false"} {
		if text, ok := CString([]byte("ab\x00cd"), offset); fmt.Sprint(text, " ", ok) != want {
			t.Errorf("at %d: got %q, %v", offset, text, ok)
		}
	}
}

func TestExtentsAndAlignments(t *testing.T) {
	file := sample()
	for i, want := range map[int][3]uint64{0: {20, 20, 16}, 2: {4, 4, 4}, 3: {16, 16, 16}, 4: {16, 0, 1}} {
		s := &file.Symbols[i]
		if got := [3]uint64{file.Extent(s), uint64(len(file.Bytes(s))), file.Alignment(s)}; got != want {
			t.Errorf("%s: extent, bytes and alignment are %v, want %v", s.Name, got, want)
		}
	}
	for addr, want := range map[uint64]*Symbol{0xff: nil, 0x109: &file.Symbols[0], 0x118: nil, 0x130: nil} {
		if got := file.Covering(addr); got != want {
			t.Errorf("%#x is covered by %v, want %v", addr, got, want)
		}
	}
	if len(file.From(0x128)) != 8 || file.From(0x200) != nil || file.SectionAt(0x130) != -1 {
		t.Error("addresses lead to the wrong bytes")
	}
}

func TestNamedFindsEachDefinitionInOrder(t *testing.T) {
	file := sample()
	for i := range 3000 {
		file.Symbols = append(file.Symbols, Symbol{Name: fmt.Sprint("s", i%1000), Addr: uint64(i)})
	}
	for i := range uint64(1000) {
		var got []uint64
		for s := range file.Named(fmt.Sprint("s", i)) {
			got = append(got, s.Addr)
		}
		if !slices.Equal(got, []uint64{i, i + 1000, i + 2000}) {
			t.Fatalf("s%d is at %v", i, got)
		}
	}
	for _, name := range []string{"import", "label", "absent"} {
		if len(slices.Collect(file.Named(name))) > 0 {
			t.Errorf("%s counts as a definition", name)
		}
	}
}

func TestRelocsAreOrderedAndResolved(t *testing.T) {
	file := sample(
		Reloc{Offset: 4, Symbol: 1, Addend: 13, Kind: Relative, Size: 4, Bias: 4},
		Reloc{Offset: 32, Symbol: 0, Kind: Branch, Size: 4},
		Reloc{Offset: 0, Symbol: 5, Kind: Address, Size: 8},
	)
	relocs, err := file.RelocsOf(&file.Symbols[0])
	if err != nil || len(relocs) != 2 || relocs[0].Offset != 0 {
		t.Fatalf("got %v, %v", relocs, err)
	}
	if target, offset := file.Target(relocs[1]); target.Name != "sized" || offset != 1 {
		t.Errorf("the label leads to %s+%d", target.Name, offset)
	}
	resolved, _ := file.Resolved()
	for addr, want := range map[uint64]uint32{0x104: 13, 0x120: 0x03fffff8} {
		if got := binary.LittleEndian.Uint32(resolved.From(addr)); got != want || file.From(addr)[0] != 0 {
			t.Errorf("the field at %#x is %#x, want %#x and the original untouched", addr, got, want)
		}
	}
}

func TestDetachCopiesTextInEveryKindOfField(t *testing.T) {
	mapped := []byte("name")
	name := unsafe.String(&mapped[0], 4)
	type embedded struct{ inner string }
	type result struct {
		embedded
		Symbols []*Symbol
		ByName  map[string][1]string
		Bytes   []byte
	}
	got := Detach(&result{embedded{name}, []*Symbol{{Name: name}, nil}, map[string][1]string{name: {name}}, mapped})
	clear(mapped)
	if all := got.inner + got.Symbols[0].Name + got.ByName["name"][0] + string(got.Bytes); all != "namenamenamename" {
		t.Errorf("got %q", all)
	}
}

func TestDetachRefusesWhatItCannotCopyEvenIfItIsEmpty(t *testing.T) {
	type hidden struct{ causes []error }
	for field, detach := range map[string]func(){
		".Value":        func() { Detach(&struct{ Value any }{}) },
		".Later":        func() { Detach(&struct{ Later func() string }{}) },
		".Inner.causes": func() { Detach(&struct{ Inner *hidden }{&hidden{causes: nil}}) },
	} {
		func() {
			defer func() {
				if said, _ := recover().(string); !strings.Contains(said, field) {
					t.Errorf("%s: got %q", field, said)
				}
			}()
			detach()
		}()
	}
}
