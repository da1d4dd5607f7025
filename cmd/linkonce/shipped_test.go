package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"linkonce/internal/testutil"
)

const beside = " -Wl,--no-as-needed -Wl,-rpath,$ORIGIN"

// faultyPair links libcore.so and a library that needs it. Each constructs and destroys one string.
func (b build) faultyPair(folder, client, more string) {
	b.Write("title.cpp", "#include <string>\nstd::string title(100, 'x');\n")
	b.Write("more.cpp", more)
	b.Must(os.MkdirAll(folder, 0o755))
	b.runAll("g++ -fPIC -c title.cpp more.cpp", "g++ -shared title.o -o "+folder+"/libcore.so",
		"g++ -shared title.o more.o"+beside+" -L"+folder+" -lcore -o "+folder+"/"+client, "rm title.o more.o")
}

func (b build) host(path, flags string) {
	b.Write("host.c", "int main(void) { return 0; }\n")
	b.Write(path, "")
	b.Run("gcc host.c -Wl,--no-as-needed -o " + path + " " + flags)
}

// recipe returns the arguments of the command for a kind of package in docs/programs.md.
func recipe(t *testing.T, what string) string {
	page, err := os.ReadFile(filepath.Join(testutil.Root, "docs", "programs.md"))
	_, rest, found := strings.Cut(string(page), "| "+what+" | `linkonce scan ")
	if err != nil || !found {
		t.Fatalf("no recipe for %s: %v", what, err)
	}
	arguments, _, _ := strings.Cut(rest, "`")
	return arguments
}

// aborts requires a command to die of the double free, so that the test's fault is a real one.
func (b build) aborts(program string, arguments ...string) {
	b.Helper()
	output, err := exec.Command(program, arguments...).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "double free") {
		b.Errorf("%s did not abort: %v\n%s", program, err, output)
	}
}

// installed returns the real path of a program, or skips the test.
func (b build) installed(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		b.Skipf("%s is not installed; see fixtures/README.md", path)
	}
	return resolved
}

func TestTheRecipeForAWheel(t *testing.T) {
	b := newBuild(t)
	b.faultyPair("shop", "_shop.cpython-311-x86_64-linux-gnu.so", "")
	b.Must(os.Mkdir("dist", 0o755))
	b.Run("zip -qrm dist/shop-1.0-cp311-cp311-linux_x86_64.whl shop")
	b.scan(statusFindings, recipe(t, "A wheel, before the upload"), "double-initialization", ".whl/shop/libcore.so")
}

func TestTheRecipeForAPythonEnvironment(t *testing.T) {
	b := newBuild(t)
	b.Run(b.installed("/usr/bin/python3") + " -m venv --without-pip .venv")
	packages, _ := filepath.Glob(".venv/lib/*/site-packages")
	b.Write("empty.c", "")
	b.Run("gcc -shared empty.c -o " + packages[0] + "/healthy.so")
	b.scan(statusClean, recipe(t, "A Python environment"))
	b.faultyPair(packages[0], "shop.so", `struct Module { long base[5]; const char *name; long rest[7]; } module;
		extern "C" void *PyModule_Create2(Module *, int);
		extern "C" void *PyInit_shop() { module.name = "shop"; module.base[0] = 1;
			return PyModule_Create2(&module, 1013); }`)
	b.aborts(".venv/bin/python", "-c", "import shop")
	b.scan(statusFindings, recipe(t, "A Python environment"), "double-initialization", "found in: .venv/bin/python")
}

func TestTheRecipeForNodeAddons(t *testing.T) {
	b := newBuild(t)
	node := b.installed("/usr/bin/node")
	b.faultyPair("node_modules/shop/build/Release", "shop.node",
		`extern "C" void *napi_register_module_v1(void *, void *exports) { return exports; }`)
	b.aborts(node, "-e", "require('./node_modules/shop/build/Release/shop.node')")
	arguments := strings.Replace(recipe(t, "Node's addons"), `"$(command -v node)"`, node, 1)
	b.scan(statusFindings, arguments, "double-initialization", "shop.node")
}

func TestNodeOpensOneBuildOfEachAddon(t *testing.T) {
	b := newBuild(t)
	b.Write("node.c", "void api_v2(void) {}\nint main(void) { return 0; }\n")
	b.Write("addon.c", "void API(void);\nvoid init(void) { API(); }\n")
	b.runAll("gcc -rdynamic node.c -o node", "gcc -shared -nostdlib -xc /dev/null -o libc.musl-x86_64.so.1")
	for path, flags := range map[string]string{
		"shop/abi1/shop.node": "-DAPI=api_v1", "shop/abi2/shop.new.node": "-DAPI=api_v2",
		"shop/shop.bare":    "-DAPI=other",
		"@a/cart/cart.node": "-DAPI=api_v2 -nostdlib -L. -Wl,--no-as-needed -l:libc.musl-x86_64.so.1",
		"@a/pay/cart.node":  "-DAPI=api_v2",
	} {
		b.Write("node_modules/"+path, "")
		b.Run("gcc -shared -fPIC addon.c -o node_modules/" + path + " " + flags)
	}
	b.scan(statusClean, "node --plugin node_modules --fail-on warning --all",
		"loads cart.node, shop.new.node;")
}

func TestAnInstalledTreeNeedsNoObjects(t *testing.T) {
	b := newBuild(t).pair()
	b.Write("three.c", "int three(int n) { return n + 3; }\n")
	b.Must(os.MkdirAll("prefix/lib", 0o755))
	b.runAll("gcc -c one.c two.c three.c", "gcc one.o two.o three.o -o prefix/app", "gcc -O2 -c three.c",
		"ar rc prefix/lib/libparts.a one.o three.o")
	b.scan(statusClean, "--strict prefix")
}

// installTree lays out a program whose faulty libraries lie under /usr/lib.
func (b build) installTree() {
	b.faultyPair("root/usr/lib/shop", "libui.so", "")
	b.host("root/usr/bin/shop", "-Lroot/usr/lib/shop -lui -Wl,-rpath,/usr/lib/shop")
}

func TestTheRecipeForADebianPackage(t *testing.T) {
	b := newBuild(t)
	b.installTree()
	b.Write("root/DEBIAN/control", "Package: shop\nVersion: 1.0\nArchitecture: amd64\nMaintainer: M\nDescription: D\n")
	for _, compression := range []string{"xz", "zstd", "gzip", "none"} {
		b.Run("dpkg-deb -Z" + compression + " --build root shop_1.0_amd64.deb")
		b.scan(statusFindings, recipe(t, "A Debian package"), "double-initialization", ".deb/usr/lib/shop/libui.so")
	}
	b.Write("shop_1.0_amd64.deb", b.Read("shop_1.0_amd64.deb")[:20_000])
	b.scan(statusUnchecked, "shop_1.0_amd64.deb", "incomplete")
}

func TestTheRecipeForAContainer(t *testing.T) {
	b := newBuild(t)
	b.installTree()
	b.Write("root/etc/ld.so.conf", "include /etc/ld.so.conf.d/*.conf\n")
	b.Write("root/etc/ld.so.conf.d/runtime.conf", "/lib/runtime\n")
	b.Must(os.Symlink("/usr/lib", "root/lib"))
	copyRuntime := func(name string) {
		path, err := exec.Command("g++", "-print-file-name="+name).Output()
		b.Must(err)
		b.Write("root/usr/lib/runtime/"+name, b.Read(strings.TrimSpace(string(path))))
	}
	loader, _ := filepath.Glob("/lib/*-linux-gnu/ld-linux-*")
	for _, name := range []string{"libc.so.6", "libm.so.6", "libgcc_s.so.1", filepath.Base(loader[0])} {
		copyRuntime(name)
	}
	// This machine has the library, and the container does not.
	b.Run("tar -cf root.tar -C root .")
	b.scan(statusUnchecked, recipe(t, "A container's root"), "libstdc++.so.6: needed by")
	copyRuntime("libstdc++.so.6")
	b.Run("tar -cf root.tar -C root .")
	b.scan(statusFindings, recipe(t, "A container's root"), "found in: root.tar/usr/bin/shop")
}

func TestAProofHoldsWhereverTheLibrariesLie(t *testing.T) {
	b := newBuild(t)
	b.installTree()
	b.scan(statusFindings, "--sysroot root root", "error: the variable title")
	b.scan(statusClean, "--sysroot root root/usr/bin/shop", "warning: the variable title")
}

func TestTheSysrootServesDebugFiles(t *testing.T) {
	b := newBuild(t).pair()
	b.Must(os.MkdirAll("root/usr/lib/debug/.build-id/ab", 0o755))
	b.Must(os.MkdirAll("root/opt", 0o755))
	b.runAll("gcc -g -fPIC -shared -DOTHER one.c -Wl,--build-id=0xab01 -o libone.so",
		"gcc -g two.c -Wl,--build-id=0xab02"+beside+" -L. -lone -o app")
	for name, id := range map[string]string{"libone.so": "01", "app": "02"} {
		b.runAll("objcopy --only-keep-debug "+name+" root/usr/lib/debug/.build-id/ab/"+id+".debug",
			"strip "+name+" -o root/opt/"+name)
	}
	b.scan(statusClean, "root/opt/app")
	b.scan(statusFindings, "--sysroot root root/opt/app", "type-layout-mismatch")
}

// siblings links two libraries that disagree about a variable, and need not each other.
func (b build) siblings(folder, compiler, first, second string) {
	b.Write("a.cpp", first+" int level = 1; int a() { return level; }\n")
	b.Write("b.cpp", second+" long level[8] = {2}; int b() { return level[7]; }\n")
	b.Must(os.MkdirAll(folder, 0o755))
	b.runAll(compiler+" -std=c++17 -g -fPIC -shared a.cpp -o "+folder+"/liba.so",
		compiler+" -std=c++17 -g -fPIC -shared b.cpp -o "+folder+"/libb.so")
}

func TestSiblingsAreComparedOnRequest(t *testing.T) {
	b := newBuild(t)
	b.siblings("out", "g++", "", "")
	b.scan(statusClean, "out", "Not compared with each other: 2 libraries")
	if got := b.scan(statusFindings, "out --together", "interposed-symbol"); strings.Contains(got, "Not compared") {
		t.Error(got)
	}
}

func TestPluginsMeetAsTheirHostOpensThem(t *testing.T) {
	b := newBuild(t)
	b.host("host", "")
	b.siblings("plain", "g++", "", "")
	b.scan(statusClean, "host --plugin plain --all", "host (x86_64) loads liba.so, libb.so")
	b.scan(statusFindings, "host --global-plugin plain", "interposed-symbol")
	b.scan(statusFindings, "host --plugin plain/liba.so --global-plugin plain/libb.so",
		"replaced by that in plain/libb.so")
	// GCC makes an inline variable unique, and so one for all plugins.
	b.siblings("unique", "g++", "inline", "inline")
	b.scan(statusFindings, "host --plugin unique", "level")
}

func TestEveryWayToNamePlugins(t *testing.T) {
	b := newBuild(t)
	b.host("host", "")
	b.host("plugins/tool", "")
	b.faultyPair("plugins/deep", "libui.so", "")
	b.runAll("gcc -shared -xc /dev/null -o plugins/deep/liba.so", "tar -czf plugins.tgz plugins")
	for _, plugins := range []string{
		"plugins", "plugins.tgz", "plugins/deep/liba.so plugins/deep/libcore.so plugins/deep/libui.so",
	} {
		b.scan(statusFindings, "host --all --plugin "+plugins, "found in: host (x86_64)\n",
			"liba.so, libui.so, libcore.so")
	}
	b.Write("none/notes", "")
	b.scan(statusUnchecked, "host --plugin none", "none: ")
}

func TestAnAndroidLibraryNeedsNothingOfThisMachine(t *testing.T) {
	b := newBuild(t)
	b.Write("note.s", ".section .note.android.ident,\"a\",@note\n.long 0, 0, 1\n")
	b.Must(os.MkdirAll("jni/x86_64", 0o755))
	const link = "gcc -shared -nostdlib -Wl,--no-as-needed note.s "
	b.runAll(link+"-o libc.so", link+"-o liblog.so", link+"-L. -lc -llog -o jni/x86_64/libshop.so",
		"zip -qr shop.aar jni")
	b.scan(statusClean, "--strict shop.aar")
}

func TestTheSlicesOfAnXCFrameworkNeverMeet(t *testing.T) {
	b := newBuild(t)
	cart := b.compile("cart.o", "__attribute__((objc_root_class)) @interface Cart @end @implementation Cart @end")
	xcframework := func(name, platform string) {
		b.link("Vendor/"+name+".xcframework/slice/"+name+".framework/"+name,
			"-dylib -S -install_name @rpath/"+name+" "+cart)
		b.Write("Vendor/"+name+".xcframework/Info.plist", "<plist><dict><key>AvailableLibraries</key><array><dict>"+
			"<key>LibraryIdentifier</key><string>slice</string>"+
			"<key>LibraryPath</key><string>"+name+".framework</string>"+
			"<key>SupportedPlatform</key><string>"+platform+"</string></dict></array></dict></plist>")
	}
	xcframework("A", "ios")
	xcframework("B", "macos")
	b.scan(statusClean, "Vendor --together")
	xcframework("C", "ios")
	b.scan(statusFindings, "Vendor --together", "duplicate-class")
}
