package macho_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/object"
	"linkonce/internal/testutil"
	"linkonce/macho"
)

func parsed(t *testing.T, data []byte) *object.File {
	t.Helper()
	file, err := macho.Parse("changed", data)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestOnlyAnEncryptedRangeCountsAsEncrypted(t *testing.T) {
	const encryptionInfo = 0x2c
	image := testutil.Bytes(t, sleep, "split")
	for method, want := range []bool{false, true} {
		data := testutil.WithLoadCommand(image, "", encryptionInfo, 4096, 4096, uint32(method))
		if parsed(t, data).Encrypted != want {
			t.Errorf("with method %d, Encrypted is %v", method, !want)
		}
	}
}

func TestXcodesStubNamesItsLibrary(t *testing.T) {
	plain := testutil.File(t, sleep, "split")
	data := testutil.Overlaid(plain.Data, plain.Sections[0].Offset, []byte("App.debug.dylib\x00"))
	data = bytes.Replace(data, []byte("__text\x00\x00\x00\x00\x00\x00\x00"), []byte("__debug_dylib"), 1)
	if got := parsed(t, data).DebugDylib; got != "App.debug.dylib" || plain.DebugDylib != "" {
		t.Errorf("got %q, and %q without the section", got, plain.DebugDylib)
	}
}

func TestSubtypeTwelveIsAnArchitectureOfItsOwn(t *testing.T) {
	data := testutil.Overlaid(testutil.Bytes(t, "sleep-swift6.0-arm64e-macos", "split"), 8, []byte{12})
	if arch := parsed(t, data).Arch; arch != "arm64e.x1" {
		t.Errorf("got %s", arch)
	}
}

func TestDelayedAndLazyLibraries(t *testing.T) {
	const loadDylib, lazyInfo, useMarker, delayedInit = 0xc, 0x3a, 0x1a741800, 8
	image := testutil.Bytes(t, sleep, "split")
	record, _ := binary.Append(nil, binary.LittleEndian, []uint32{28, 0, 1, 0, 1, 24, 40})
	record = append(record, "@rpath/lazy\x00_later\x00"...)
	withRecord := func(size int) *object.File {
		data := testutil.WithLoadCommand(append(image, record...), "", lazyInfo, uint32(len(image)), uint32(size))
		return parsed(t, testutil.WithLoadCommand(data, "@rpath/slow", loadDylib, 28, useMarker, 0, 0, delayedInit))
	}
	file := withRecord(len(record))
	dynamic, err := file.Dynamic()
	linkage, linkageErr := file.Linkage()
	if err := errors.Join(err, linkageErr); err != nil {
		t.Fatal(err)
	}
	count := len(dynamic.Needs)
	want := []macho.Need{{Name: "@rpath/slow", Delayed: true}, {Name: "@rpath/lazy", Delayed: true, Optional: true}}
	if !slices.Equal(dynamic.Needs[count-2:], want) || dynamic.Needs[0].Delayed {
		t.Errorf("got %+v", dynamic.Needs)
	}
	if !slices.Contains(linkage.Imports, macho.Import{Name: "later", Library: count, Weak: true}) {
		t.Errorf("the lazy library's name is not among %+v", linkage.Imports)
	}
	for _, size := range []int{8, 26, 36, 1 << 20} {
		if _, err := withRecord(size).Dynamic(); err == nil || !strings.Contains(err.Error(), "lazy library") {
			t.Errorf("a record of %d bytes: %v", size, err)
		}
	}
}

func TestDamagedObjectiveCMetadataIsAnError(t *testing.T) {
	sound := testutil.File(t, "objc", "relative.dylib")
	if found, err := sound.ObjC(); err != nil || len(found.Categories) == 0 {
		t.Fatalf("%+v, %v", found, err)
	}
	for _, name := range []string{"__objc_catlist", "__objc_const"} {
		s := sound.Sections[sound.SectionNamed(name)]
		for _, filler := range []byte{0, 0x41, 0xff} {
			damaged := testutil.Overlaid(sound.Data, s.Offset, bytes.Repeat([]byte{filler}, int(s.Size)))
			_, err := parsed(t, damaged).ObjC()
			if _, ok := errors.AsType[*macho.FormatError](err); !ok {
				t.Errorf("%s filled with %#x: %v", name, filler, err)
			}
		}
	}
}
