package shadow

import (
	"testing"

	"linkonce/internal/object"
)

func TestWhatNamesSay(t *testing.T) {
	for name, want := range map[string]string{
		"pack_start": "pack", "inflateEnd": "inflate", "_ZNK4pack5State5levelEv": "pack", "_Z4pack_v": "", "main": "",
	} {
		if got := familyOf(name); got != want {
			t.Errorf("the family of %s is %q, want %q", name, got, want)
		}
	}
	for name, want := range map[string]bool{
		"fake_store.o": true, "libmocks.a(store.o)": true, "StoreStub.o": true,
		"tests/libstore.a(store.o)": false, "latest.o": false, "libshimmer.a(hookshot.o)": false,
		"libtestutils.a(store.o)": true, "IOMock.o": true, "attestation.o": false,
	} {
		if got := areNamedAsDoubles([]*object.File{{Name: name}}); got != want {
			t.Errorf("%s is named as a double: %t", name, got)
		}
	}
}

func TestOnlyFoldersThatTheOtherSourceLacksTellOfTests(t *testing.T) {
	if liesAmongTests("/ci/tests/old/pack.c", "/ci/tests/new/src/pack.c") {
		t.Error("the checkout's own folder counts")
	}
	if !liesAmongTests("/ci/app/test_support/io/net/pack.c", "/ci/app/src/pack.c") {
		t.Error("a folder further up does not count")
	}
}

func TestVersionsClashOnlyIfNoneIsShared(t *testing.T) {
	stating := func(name, text string) []*object.File {
		section := object.Section{Size: uint64(len(text)), Flags: object.Loaded}
		return []*object.File{{Name: name, Data: []byte(text), Sections: []object.Section{section}}}
	}
	old := stating("old.o", "gcc-12.2.0\x00 pack 1.2.11 \x00")
	const want = "old.o states the version 1.2.11, and new.o the version 1.3.1"
	if got := versionClash(old, stating("new.o", "1.3.1\x00")); got != want {
		t.Errorf("got %q", got)
	}
	for _, text := range []string{"clang-19.1.7\x00v1.2.11\x00", "127.0.0.1\x00", ""} {
		if got := versionClash(old, stating("new.o", text)); got != "" {
			t.Errorf("%q: got %q", text, got)
		}
	}
}
