package libpath

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/object"
	"linkonce/internal/testutil"
)

var (
	linux = &object.File{Format: object.ELF, Arch: object.ARM64}
	apple = &object.File{Format: object.MachO, Arch: object.ARM64}
)

func TestOrderOfTheSearch(t *testing.T) {
	app := &Loader{Folder: "/app", Dynamic: &object.Dynamic{
		RPaths: []string{"$ORIGIN/old"}, RunPaths: nil, NoDefaults: true,
	}}
	bundle := &Loader{Folder: "/app", Dynamic: &object.Dynamic{RunPaths: []string{"@executable_path/F", "/abs"}}}
	library := func(parent *Loader, d object.Dynamic) *Loader {
		d.NoDefaults = true
		return &Loader{Folder: "/lib", Dynamic: &d, Parent: parent}
	}
	for _, c := range []struct {
		like       *object.File
		from       *Loader
		name, want string
	}{
		{linux, library(app, object.Dynamic{RPaths: []string{"/r", ""}}), "x", "/r/x ./x /app/old/x given/x"},
		{linux, library(app, object.Dynamic{RunPaths: []string{"${ORIGIN}/$PLATFORM"}}), "x", "given/x /lib/aarch64/x"},
		{linux, app, "/$LIB/x", "/lib/aarch64-linux-gnu/x /lib64/x /lib/x"},
		{apple, library(bundle, object.Dynamic{RunPaths: []string{"@loader_path"}}), "@rpath/x",
			"given/x /lib/x /app/F/x /abs/x"},
		{apple, library(bundle, object.Dynamic{}), "@loader_path/A.framework/A",
			"given/A.framework/A /lib/A.framework/A"},
	} {
		search := Search{Folders: []string{"given"}}
		if got := strings.Join(slices.Collect(search.Paths(c.like, c.from, c.name)), " "); got != c.want {
			t.Errorf("%s is looked for at %s, want %s", c.name, got, c.want)
		}
	}
}

func TestRootHoldsConfigurationAndLinks(t *testing.T) {
	s := testutil.Enter(t)
	root, _ := os.Getwd()
	s.Write("etc/ld.so.conf", "# comment\r\ninclude conf.d/*.conf /etc/ld.so.conf\r\n/last # why\r\n")
	s.Write("etc/conf.d/a.conf", "/opt/with space\n/moved\n/loop")
	s.Write("etc/conf.d/a.conf.old", "/never")
	s.Must(os.Symlink("/../real", "moved"))
	s.Must(os.Symlink("/loop", "loop"))
	search := Search{Root: root}
	got := slices.Collect(search.Paths(linux, &Loader{Dynamic: &object.Dynamic{}}, "x"))
	want := []string{root + "/opt/with space/x", root + "/real/x", "", root + "/last/x", root +
		"/lib/aarch64-linux-gnu/x"}
	if !slices.Equal(got[:len(want)], want) {
		t.Errorf("got %q", got)
	}
	if !search.IsInstalled(root+"/usr/lib/x") || search.IsInstalled(root+"/usr/local/lib/x") ||
		search.IsInstalled("/usr/lib/x") {
		t.Error("the system's folders are not those under the root")
	}
}

// FuzzPaths varies run paths, names and ld.so.conf. What is absolute must stay in the root.
func FuzzPaths(f *testing.F) {
	f.Add("$ORIGIN/../lib:/opt/$LIB:${PLATFORM}", "libx.so", "include /etc/*.conf\n/usr/local/lib # here\n")
	f.Add("@loader_path/../F:@executable_path:/up/../..", "@rpath/A.framework/Versions/A/A", "")
	root := f.TempDir()
	s := testutil.Scratch{TB: f}
	s.Write(root+configuration, "")
	s.Must(os.Symlink("../..", filepath.Join(root, "up")))
	f.Fuzz(func(t *testing.T, paths, name, settings string) {
		testutil.Scratch{TB: t}.Write(root+configuration, settings)
		folders := strings.Split(paths, ":")
		parent := &Loader{Folder: root + "/bin", Dynamic: &object.Dynamic{RPaths: folders}}
		search := Search{Root: root}
		for _, from := range []*Loader{parent, {&object.Dynamic{RunPaths: folders}, root + "/lib", parent}} {
			for _, like := range []*object.File{linux, apple} {
				for path := range search.Paths(like, from, name) {
					if filepath.IsAbs(path) && !strings.HasPrefix(path, root) {
						t.Fatalf("%q is outside the root", path)
					}
				}
			}
		}
	})
}

func TestApplesLibrariesAreToldByPlaceOrWholeName(t *testing.T) {
	for name, want := range map[string]bool{
		"/usr/lib/swift/libswiftCore.dylib": true, "/System/Library/Frameworks/UIKit.framework/UIKit": true,
		"@rpath/XCTest.framework/Versions/A/XCTest": true, "@rpath/libswift_Concurrency.dylib": true,
		"@rpath/libXCTestSwiftSupport.dylib": true, "@rpath/libclang_rt.asan_osx_dynamic.dylib": true,
		"@rpath/libc++.1.dylib": true, "@rpath/libswiftUIKit.dylib": true,
		"@rpath/XCTestDynamicOverlay.framework/XCTestDynamicOverlay": false, "@rpath/libswiftlint.dylib": false,
		"@rpath/libswiftLint.dylib": false, "@rpath/MyTesting.framework/MyTesting": false,
		"/System/Volumes/Data/Users/me/libx.dylib": false, "/usr/lib/../local/lib/libx.dylib": false,
	} {
		if IsApples(name) != want {
			t.Errorf("%s is Apple's: %v", name, !want)
		}
	}
	for path, want := range map[string]bool{
		"/Applications/Xcode-26.app/Contents/Developer/usr/lib/libMainThreadChecker.dylib": true,
		"/build/App.app/Frameworks/libswiftCore.dylib":                                     true,
		"/build/App.app/Frameworks/libswiftlint.dylib":                                     false,
		"/System/Volumes/Data/build/libx.dylib":                                            false,
	} {
		if new(Search).IsRuntime(apple, "", path) != want {
			t.Errorf("%s is the system's: %v", path, !want)
		}
	}
}
