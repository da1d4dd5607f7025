package macho_test

import (
	"bytes"
	oracle "debug/macho"
	"fmt"
	"slices"
	"testing"

	"linkonce/internal/object"
	"linkonce/internal/testutil"
)

func watchFile(t testing.TB, name string) *object.File {
	return testutil.File(t, "processors", "arm64_32", name)
}

func TestTheWatchAgreesWithDebugMachO(t *testing.T) {
	for _, name := range []string{"shapes.o", "kit.dylib"} {
		got := watchFile(t, name)
		want, err := oracle.NewFile(bytes.NewReader(got.Data))
		if err != nil || got.Arch != "arm64_32" || len(got.Sections) != len(want.Sections) {
			t.Fatalf("%s is for %s, with %d sections: %v", name, got.Arch, len(got.Sections), err)
		}
		compareSymbols(t, got, want)
		for i, section := range want.Sections {
			if s := got.Sections[i]; s.Addr != section.Addr || s.Size != section.Size {
				t.Errorf("section %s is %+v", section.Name, s)
			}
			compareRelocs(t, got, i, section)
		}
	}
	library := watchFile(t, "kit.dylib")
	compareLinkage(t, library)
	places := slices.Collect(library.Named("places"))[0]
	first, second := library.PointerAt(places.Addr+4), library.PointerAt(places.Addr+5*4)
	if library.Covering(first.Addr).Name != "_ZL6counts" || second.Symbol != "counter" {
		t.Errorf("got %+v and %+v", first, second)
	}
}

func TestTheWatchHasTheClassesOfOtherSystems(t *testing.T) {
	describe := func(files ...*object.File) (text string) {
		for _, file := range files {
			found, err := file.ObjC()
			if err != nil {
				t.Fatal(err)
			}
			methods := func(owner string, methods []object.ObjCMethod) {
				for _, m := range methods {
					text += fmt.Sprintf("%s %s at %s; ", owner, m.Selector, file.Covering(m.Addr).Name)
				}
			}
			for _, class := range found.Classes {
				methods(class.Name, class.Methods)
			}
			for _, category := range found.Categories {
				methods(category.Name, category.Methods)
			}
		}
		return text
	}
	objects := describe(watchFile(t, "Base.o"), watchFile(t, "Cart.o"))
	linked, wide := describe(watchFile(t, "kit.dylib")), describe(testutil.File(t, "objc", "relative.dylib"))
	if objects != linked || len(linked) < 20 || wide[:len(linked)] != linked {
		t.Errorf("objects: %s\nlinked: %s\narm64: %s", objects, linked, wide)
	}
}
