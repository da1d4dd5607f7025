package libpath

import (
	"iter"
	"path"
	"regexp"
	"strings"
)

var (
	// appleFolders are those of the system. The user's own files lie under /System/Volumes/Data too.
	appleFolders = regexp.MustCompile(`^/(usr/lib|Library/Apple|Developer|System/Volumes/Preboot|` +
		`System/(Library|Applications|Cryptexes|Developer|DriverKit|iOSSupport))/`)
	// toolFolders are those of Xcode and of other toolchains, wherever they were installed.
	toolFolders = regexp.MustCompile(`\.app/Contents/Developer/|\.xctoolchain/|/Library/Developer/CommandLineTools/`)

	// appleRuntimes are the libraries that are named by @rpath, and that Xcode or the system supplies when the program
	// runs. An app may hold a copy, or none, so that only its whole name can tell one. Later Swift libraries than
	// these are named by their place in the system.
	appleRuntimes = regexp.MustCompile(`(^|/)(` +
		`(XCTest|XCTestCore|XCTestSupport|XCUIAutomation|XCUnit|XCTAutomationSupport|Testing|_Testing_\w+)` +
		`\.framework/(Versions/\w+/)?\w+|` +
		`lib(XCTestSwiftSupport|XCTestBundleInject|Testing|_Testing\w+|clang_rt\.\w+|(c\+\+|c\+\+abi|unwind)[.\d]*|` +
		`swift(_[A-Z]\w+|` + strings.Join(strings.Fields(swiftLibraries), "|") + `))\.dylib)$`)
)

const swiftLibraries = `Core SwiftOnoneSupport RemoteMirror CompatibilitySpan Distributed Observation RegexBuilder
	Synchronization Accelerate AppKit ARKit AssetsLibrary AVFoundation CallKit CloudKit Compression Contacts CoreAudio
	CoreData CoreFoundation CoreGraphics CoreImage CoreLocation CoreMedia CreateML CryptoTokenKit Darwin Dispatch
	Foundation GameplayKit GLKit HomeKit Intents IOKit MapKit MediaPlayer Metal MetalKit ModelIO NaturalLanguage Network
	ObjectiveC OpenCL os Photos QuartzCore SafariServices SceneKit simd SpriteKit UIKit Vision WatchKit XCTest XPC`

// IsApples reports whether an install name is that of a library which Apple supplies, and so need not be on disk.
func IsApples(name string) bool {
	return appleFolders.MatchString(path.Clean(name)) ||
		strings.HasPrefix(name, "@rpath/") && appleRuntimes.MatchString(name)
}

func (s *Search) dyldPaths(from *Loader, name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !s.libraryPath(leafOf(name), yield) {
			return
		}
		rest, searched := strings.CutPrefix(name, "@rpath/")
		if !searched {
			yield(s.dyldExpand(from, name))
			return
		}
		for loader := from; loader != nil; loader = loader.Parent {
			for _, folder := range loader.RunPaths {
				if !yield(s.dyldExpand(loader, folder+"/"+rest)) {
					return
				}
			}
		}
	}
}

// leafOf returns the last part of an install name, which for a framework starts at its folder.
func leafOf(name string) string {
	leaf := path.Base(name)
	if at := strings.LastIndex(name, leaf+".framework/"); at >= 0 {
		return name[at:]
	}
	return leaf
}

func (s *Search) dyldExpand(from *Loader, name string) string {
	if rest, ok := strings.CutPrefix(name, "@loader_path/"); ok {
		return s.kept(from.Folder + "/" + rest)
	}
	if rest, ok := strings.CutPrefix(name, "@executable_path/"); ok {
		return s.kept(from.executable().Folder + "/" + rest)
	}
	return s.Rooted(name)
}
