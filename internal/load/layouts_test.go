package load

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linkonce/internal/testutil"
)

// place copies objects into a folder. It returns a list of them as written in another place, and their names here.
func place(s testutil.Scratch, folder string, names ...string) (list, shown string) {
	for _, name := range names {
		s.Write(folder+"/"+name, s.Read(name))
		_, inside, _ := strings.Cut(folder, "/")
		list += "'/old place/" + inside + "/" + name + "'\n"
		shown += " " + folder + "/" + name
	}
	return list, shown
}

func TestSwiftPMLayout(t *testing.T) {
	s := testutil.Enter(t, sleepELF)
	const debug = "artifact/x86_64/debug"
	list, objects := place(s, debug+"/App.build", "Main.o", "Second.o", "Pacer.o")
	s.Write(debug+"/Tests.product/Objects.LinkFileList", list)
	s.Write(debug+"/ModuleCache/x.pcm", s.Read("Main.o"))
	const image = "/Tests.xctest/Contents/MacOS/Tests"
	s.Move("reversed", debug+image)
	s.Must(os.Symlink("x86_64/debug", "artifact/debug"))
	expect(t, "artifact", debug+image+":"+objects)
	expect(t, "artifact/debug", "artifact/debug"+image+":"+objects)
	expect(t, debug+image, debug+image+":"+objects)
	expect(t, "artifact --no-discover", debug+image+":")
	if source := open(t, "artifact").Links[0].Source; source != debug+"/Tests.product/Objects.LinkFileList" {
		t.Errorf("the source is %q", source)
	}
	set := open(t, "--objects="+debug+"/Tests.product/Objects.LinkFileList")
	if len(problems(set)) > 0 || len(set.Links[0].Objects) != 3 {
		t.Errorf("the moved list, named: %v", outline(set))
	}
	s.Must(os.Remove(debug + image))
	expect(t, "artifact", "-:"+objects)
}

func TestCopiedFolderUsesItsOwnObjects(t *testing.T) {
	s := testutil.Enter(t, sleepELF)
	list, objects := place(s, "first/debug/App.build", "Main.o", "Pacer.o")
	first, _ := filepath.Abs("first")
	s.Write("first/debug/App.product/Objects.LinkFileList", strings.ReplaceAll(list, "/old place", first))
	s.Move("reversed", "first/debug/App")
	s.Must(os.CopyFS("second", os.DirFS("first")))
	expect(t, "second", "second/debug/App:"+strings.ReplaceAll(objects, "first", "second"))
}

func TestXcodeLayout(t *testing.T) {
	s := testutil.Enter(t, sleep)
	target := func(configuration, name string) string {
		return "DD/Build/Intermediates.noindex/P.build/" + configuration + "/" + name + ".build/Objects-normal/arm64"
	}
	const products, app = "DD/Build/Products/Debug", "DD/Build/Products/Debug/App.app/Contents/MacOS/App"
	list, inner := place(s, target("Debug", "Prelinked"), "Pacer.o", "Second.o")
	s.Write(target("Debug", "Prelinked")+"/Prelinked.LinkFileList", list)
	module, prelinked := place(s, products, "Prelinked.o")
	list, main := place(s, target("Debug", "App"), "Main.o")
	s.Write(target("Debug", "App")+"/App.LinkFileList", strings.ReplaceAll(module+list, "'", ""))
	s.Write(target("Debug", "App")+"/Binary/App", s.Read("split"))
	list, release := place(s, target("Release", "App"), "Pacer-fixed.o", "Second-fixed.o", "Main-fixed.o")
	s.Write(target("Release", "App")+"/App.LinkFileList", strings.ReplaceAll(list, "\n", " "))
	s.Move("fixed", "DD/Build/Products/Release/App")
	s.Move("split-prelinked", app+".debug.dylib")
	s.Write(app, string(testutil.Bytes(t, "zoo-swift6.0-arm64-macos", "O")))
	loose, _ := filepath.Glob("*.o")
	for _, name := range loose {
		s.Must(os.Remove(name))
	}
	want := []string{
		app + ":", app + ".debug.dylib:" + prelinked + main + " +inner", products + "/Prelinked.o:" + inner,
	}
	const stubsObject = "skipped O.o: no such file"
	expect(t, app, append(want[:3:3], stubsObject)...)
	expect(t, products+"/App.app", append(want[:3:3], stubsObject)...)
	expect(t, "DD", append(want[:3:3], "DD/Build/Products/Release/App:"+release, stubsObject)...)
	expect(t, app+" --no-discover", app+":", "skipped "+app+".debug.dylib: it holds the code of…")
}

func TestBazelLayout(t *testing.T) {
	s := testutil.Enter(t, sleepELF)
	const bin = "bazel-out/k8-dbg/bin"
	_, objects := place(s, "execroot/"+bin+"/pkg/_objs", "Main.o", "Pacer.o")
	s.Move("reversed", "execroot/"+bin+"/pkg/app")
	const params = "-o\n@/app\n@/_objs/Main.o\n-Wl,--start-lib\n@/_objs/Pacer.o\n-Wl,--end-lib\n-lm\n"
	s.Write("execroot/"+bin+"/pkg/app-2.params", strings.ReplaceAll(params, "@", bin+"/pkg"))
	s.Must(os.Symlink("execroot/"+bin, "bazel-bin"))
	expect(t, "bazel-bin", "bazel-bin/pkg/app:"+objects)
	s.Move("execroot/"+bin, "download")
	expect(t, "download", "download/pkg/app: download/pkg/_objs/Main.o download/pkg/_objs/Pacer.o")
	s.Must(os.Remove("download/pkg/app-2.params"))
	s.Write("download/pkg/app-linker.objlist", bin+"/pkg/_objs/Pacer.o\n")
	expect(t, "download/pkg/app", "download/pkg/app: download/pkg/_objs/Pacer.o")
}
