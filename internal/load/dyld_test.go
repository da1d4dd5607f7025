package load

import (
	"testing"

	"linkonce/internal/testutil"
)

func TestADelayedLibraryIsSearchedLast(t *testing.T) {
	const loadDylib, useMarker, delayedInit = 0xc, 0x1a741800, 8
	s := testutil.Enter(t, twiceApple)
	s.Write("libslow.dylib", s.Read("libaudio.dylib"))
	s.Write("libdeep.dylib", s.Read("libaudio.dylib"))
	need := func(path, library string, flags uint32) {
		s.Write(path, string(testutil.WithLoadCommand([]byte(s.Read(path)), "@loader_path/"+library, loadDylib, 28,
			useMarker, 0, 0, flags)))
	}
	need("libvideo.dylib", "libdeep.dylib", 0)
	app := s.Read("app")
	for flags, want := range map[uint32]string{
		0:           "app (libaudio.dylib) (libvideo.dylib) (libslow.dylib) (libdeep.dylib)",
		delayedInit: "app (libaudio.dylib) (libvideo.dylib) (libdeep.dylib) (libslow.dylib)",
	} {
		s.Write("app", app)
		need("app", "libslow.dylib", flags)
		expectPrograms(t, Request{Paths: []string{"app"}}, want)
	}
}

func TestAProgramForSubtypeTwelveLoadsLibrariesForArm64e(t *testing.T) {
	s := testutil.Enter(t, twiceApple)
	for path, subtype := range map[string]byte{"app": 12, "libaudio.dylib": 2, "libvideo.dylib": 0} {
		s.Write(path, string(testutil.Overlaid([]byte(s.Read(path)), 8, []byte{subtype})))
	}
	expectPrograms(t, Request{Paths: []string{"app"}}, "app (libaudio.dylib)",
		"@rpath/libvideo.dylib, gone true: needed by app, but libvideo.dylib is for another architecture")
}
