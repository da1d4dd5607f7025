package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linkonce/internal/testutil"
)

var (
	healthyObjects = []string{"Pacer-fixed.o", "Second-fixed.o", "Main-fixed.o"}
	splitObjects   = []string{"Pacer.o", "Second.o", "Main.o"}
)

// documented returns the arguments of the scan in docs/ci.md that follows an action of xcodebuild.
func documented(t *testing.T, action string) string {
	page, err := os.ReadFile(filepath.Join(testutil.Root, "docs", "ci.md"))
	_, rest, _ := strings.Cut(string(page), "xcodebuild "+action)
	_, rest, found := strings.Cut(rest, "\nlinkonce scan ")
	if err != nil || !found {
		t.Fatalf("no recipe for %s: %v", action, err)
	}
	arguments, _, _ := strings.Cut(rest, "\n")
	return arguments
}

// compile makes a Mach-O object of one line of C or Objective-C, and returns its absolute path.
func (b build) compile(object, source string) string {
	b.Write(object, "")
	b.Write("unit.m", source+"\n")
	b.Run("clang-19 -target arm64-apple-macos15 -w -g -c unit.m -o " + object)
	return absolute(object)
}

// link runs Apple's linker, which splits the async pair by itself.
func (b build) link(output, arguments string) {
	b.Helper()
	b.Write(output, "")
	linker := os.Getenv("LINKONCE_LD64")
	if linker == "" {
		b.Skip("LINKONCE_LD64 is not set; see fixtures/README.md")
	}
	b.Run(linker+" -w -arch arm64 -platform_version macos 15.0 15.0 -undefined dynamic_lookup -o "+output+" "+arguments,
		testutil.Path("..", "src", "libSystem.tbd"))
}

// target lays out a target's Swift objects with their list, and returns the linker's arguments for them.
func (b build) target(folder, product string, objects []string) string {
	folder = absolute(folder + "/Objects-normal/arm64")
	list := ""
	for _, name := range objects {
		b.Write(folder+"/"+name, string(testutil.Bytes(b, sleepFolder, name)))
		list += folder + "/" + name + "\n"
	}
	stem := folder + "/" + product
	b.Write(stem+".LinkFileList", list)
	return "-filelist " + stem + ".LinkFileList -dependency_info " + stem + "_dependency_info.dat"
}

// readyMade links an image whose debug map names an object that only its maker has.
func (b build) readyMade(output, source, flags string) {
	b.link(output, b.compile("elsewhere/pay.o", source)+" "+flags)
	b.Must(os.RemoveAll("elsewhere"))
}

func (b build) framework(app, name string) string {
	inside := name + ".framework/" + name
	b.readyMade(app+"/Frameworks/"+inside, "int "+name+"(void) { return 0; }", "-dylib -install_name @rpath/"+inside)
	return " " + app + "/Frameworks/" + inside + " -rpath @executable_path/Frameworks"
}

const (
	debugProducts = "build/Build/Products/Debug-iphonesimulator"
	debugTargets  = "build/Build/Intermediates.noindex/App.build/Debug-iphonesimulator"
	debugApp      = debugProducts + "/App.app"
)

// debugBuild lays out what build-for-testing leaves: a stub with its libraries, a vendor's framework, XCTest, hosted
// tests and the runner of UI tests.
func debugBuild(t *testing.T, objects []string) build {
	b := newBuild(t)
	const dylib = "-dylib -install_name @rpath/App.debug.dylib "
	b.link(debugApp+"/__preview.dylib", dylib)
	b.link(debugApp+"/App.debug.dylib", dylib+b.target(debugTargets+"/App.build", "App", objects)+
		b.framework(debugApp, "Vendor"))
	b.Write("path.txt", "App.debug.dylib")
	b.readyMade(debugApp+"/App", "int main(void) { return 0; }",
		"-sectcreate __TEXT __debug_dylib path.txt -rpath @executable_path "+debugApp+"/App.debug.dylib")
	tests := b.compile(debugTargets+"/AppTests.build/Objects-normal/arm64/test.o", "int test(void) { return 0; }")
	b.link(debugApp+"/PlugIns/AppTests.xctest/AppTests", "-bundle "+tests+b.framework(debugApp, "XCTest"))
	b.readyMade(debugProducts+"/AppUITests-Runner.app/AppUITests-Runner", "int main(void) { return 0; }", "")
	return b
}

func TestTheDebugRecipe(t *testing.T) {
	recipe := documented(t, "build-for-testing")
	b := debugBuild(t, healthyObjects)
	for _, arguments := range []string{recipe, "--strict " + debugApp, "--strict " + debugApp + "/App"} {
		if got := b.scan(statusClean, arguments); strings.Contains(got, "pay.o") || strings.Contains(got, "__preview") {
			t.Errorf("%s:\n%s", arguments, got)
		}
	}
	b.Must(os.Remove(debugTargets + "/AppTests.build/Objects-normal/arm64/test.o"))
	b.scan(statusUnchecked, recipe, "test.o")
	b.Must(os.Remove(debugTargets + "/App.build/Objects-normal/arm64/Main-fixed.o"))
	b.scan(statusUnchecked, "--strict "+debugApp+"/App", "Main-fixed.o")
	b.Write(debugApp+"/Frameworks/Vendor.framework/Vendor", "")
	b.scan(statusUnchecked, debugApp, "Vendor: damaged")

	b = debugBuild(t, splitObjects)
	b.scan(statusFindings, recipe)
	if !strings.Contains(b.Read("linkonce.sarif"), `"ruleId": "async-context-overrun"`) {
		t.Error(b.Read("linkonce.sarif"))
	}
}

// releaseBuild lays out what archive leaves: a stripped app with its dSYM, and the objects among the intermediates.
func releaseBuild(t *testing.T, objects []string) build {
	const (
		app           = "App.xcarchive/Products/Applications/App.app"
		intermediates = "build/Build/Intermediates.noindex/ArchiveIntermediates/App"
	)
	b := newBuild(t)
	target := intermediates + "/IntermediateBuildFilesPath/App.build/Release-iphoneos/App.build"
	b.link(app+"/App", "-dead_strip "+b.target(target, "App", objects)+b.framework(app, "Vendor"))
	b.Must(os.MkdirAll(intermediates+"/BuildProductsPath/Release-iphoneos", 0o755))
	b.Must(os.Symlink("../../InstallationBuildProductsLocation/Applications/App.app",
		intermediates+"/BuildProductsPath/Release-iphoneos/App.app"))
	b.runAll("dsymutil-19 "+app+"/App -o App.xcarchive/dSYMs/App.app.dSYM", "llvm-strip-19 "+app+"/App")
	return b
}

func TestTheReleaseRecipe(t *testing.T) {
	recipe := documented(t, "archive")
	b := releaseBuild(t, healthyObjects)
	b.scan(statusClean, recipe+" --all", "App (arm64): 3 objects")
	b.scan(statusUnchecked, "--strict App.xcarchive", "no object was found")

	b = releaseBuild(t, splitObjects)
	b.scan(statusFindings, recipe, "Pacer.swift:5", "The linker kept the body from")
}

func TestAZippedDSYMServesItsApp(t *testing.T) {
	b := releaseBuild(t, splitObjects)
	b.Move("App.xcarchive/Products/Applications", "Payload")
	b.Move("App.xcarchive/dSYMs", "dSYMs")
	b.Must(os.Mkdir("dist", 0o755))
	b.runAll("zip -qr dist/App.ipa Payload", "zip -qr dist/dSYMs.zip dSYMs", "rm -r build")
	for _, paths := range []string{"dist/App.ipa dist/dSYMs.zip", "dist", "dist/App.ipa dSYMs"} {
		b.scan(statusFindings, paths, "Pacer.swift:5")
	}
	b.Write("other", string(testutil.Bytes(t, sleepFolder, "split-stripped")))
	b.scan(statusUnchecked, "other dist/dSYMs.zip", "dist/dSYMs.zip: holds only debug information")
}

func TestEveryLoadedLibraryGetsTheAsyncCheck(t *testing.T) {
	const vendor = "Shop.app/Frameworks/Vendor.framework/Vendor"
	b := newBuild(t)
	b.link(vendor, "-dylib -S -install_name @rpath/Vendor.framework/Vendor "+b.target("theirs", "Vendor", splitObjects))
	b.Must(os.RemoveAll("theirs"))
	b.link("Shop.app/Shop", b.compile("main.o", "int main(void) { return 0; }")+
		" -rpath @executable_path/Frameworks "+vendor)
	b.scan(statusFindings, "--strict Shop.app/Shop", "async-context-overrun", "found in: "+vendor)
	b.scan(statusClean, "Shop.app/Shop --baseline known.json --update-baseline")
	b.scan(statusClean, "--strict Shop.app --baseline known.json", "1 in the baseline")
}

func TestATestBundleWithoutAHostIsAProgram(t *testing.T) {
	const kit, tests = "Debug/Kit.framework/Kit", "Debug/KitTests.xctest"
	b := newBuild(t)
	cart := b.compile("cart.o", "__attribute__((objc_root_class)) @interface Cart @end @implementation Cart @end")
	b.link(kit, "-dylib -install_name @rpath/Kit.framework/Kit "+cart)
	b.link(tests+"/Contents/MacOS/KitTests", "-bundle "+cart+" "+kit)
	b.scan(statusFindings, "--strict Debug", "duplicate-class")
	b.scan(statusFindings, "--strict "+tests, "duplicate-class")
}
