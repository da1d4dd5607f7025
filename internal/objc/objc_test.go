package objc

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"linkonce/internal/object"
	"linkonce/internal/testutil"
	"linkonce/macho"
)

func conflictsIn(files ...*object.File) []Conflict {
	var sources []*Source
	for _, file := range files {
		sources = append(sources, &Source{Metadata: Of(file), Names: func() *object.File { return file }})
	}
	conflicts, _ := Conflicts(sources)
	return conflicts
}

func TestTheCategoryThatIsLinkedLastWins(t *testing.T) {
	for _, names := range [][]string{{"Cart.o", "Pay.o"}, {"relative.dylib"}, {"merged.dylib"}} {
		var files []*object.File
		for _, name := range names {
			files = append(files, testutil.File(t, "objc", name))
		}
		var got string
		for _, c := range conflictsIn(files...) {
			for _, m := range c.Methods {
				got += fmt.Sprintf("%s(%s)%s ", c.Class, m.Category, m.Selector)
			}
		}
		if want := "Base(Cart)-digest Base(Pay)-digest "; got != want {
			t.Errorf("%s: got %q, want %q", names, got, want)
		}
	}
}

func TestReadable(t *testing.T) {
	for class, want := range map[string]string{
		"NSString":                   "NSString",
		"_TtC4Core5Token":            "Core.Token",
		"_TtCV4Core5Outer5Inner":     "Core.Outer.Inner",
		"_TtC4CoreP5_A1B26Secret":    "Core.Secret",
		"_TtC4Core99Token":           "_TtC4Core99Token",
		"_TtCE4CoreCSo8NSString3Box": "_TtCE4CoreCSo8NSString3Box",
	} {
		if got := Readable(class); got != want {
			t.Errorf("%s: got %s, want %s", class, got, want)
		}
	}
}

func FuzzMetadata(f *testing.F) {
	names := []string{"Cart.o", "relative.dylib", "merged.dylib"}
	for i := range uint32(600) {
		f.Add(uint8(i), i*2654435761, uint64(i%7)<<(i%61)-1)
	}
	f.Fuzz(func(t *testing.T, which uint8, place uint32, value uint64) {
		data := testutil.Bytes(t, "objc", names[int(which)%len(names)])
		var used []int // most of an image is padding
		for at := 0; at+8 <= len(data); at += 4 {
			if binary.LittleEndian.Uint32(data[at:]) != 0 {
				used = append(used, at)
			}
		}
		at := used[place%uint32(len(used))]
		copy(data[at:at+4<<(which>>7)], binary.LittleEndian.AppendUint64(nil, value))
		file, err := macho.Parse("damaged", data)
		if err != nil {
			return
		}
		if _, err := file.ObjC(); err != nil && !strings.HasPrefix(err.Error(), "damaged: ") {
			t.Errorf("this names no file: %v", err)
		}
		conflictsIn(file, testutil.File(t, "objc", names[int(which)%len(names)]))
	})
}
