package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"linkonce/detect"
	"linkonce/internal/testutil"
)

// exampleOf returns a rule's faulty code and its fix, as a diff. A line `// FILE [FLAG...][, in IMAGE [and IMAGE]]`
// starts each file.
func exampleOf(t *testing.T, rule string) string {
	data, err := os.ReadFile(filepath.Join(testutil.Root, "fixtures", "examples", rule+".diff"))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

type exampleFile struct {
	name, flags, text string
	images            []string
}

var fileLine = regexp.MustCompile(`^// (\S+\.\w+)([^,\n]*)(?:, in (.*))?`)

// filesOf returns one side of a diff: that without the lines that start with other.
func filesOf(diff string, other byte) (files []exampleFile) {
	for line := range strings.Lines(diff) {
		switch start := fileLine.FindStringSubmatch(line[1:]); {
		case line[0] == other:
		case start == nil:
			files[len(files)-1].text += line[1:]
		case start[3] == "":
			files = append(files, exampleFile{name: start[1], flags: start[2], images: []string{"app"}})
		default:
			files = append(files, exampleFile{name: start[1], flags: start[2],
				images: strings.Split(start[3], " and ")})
		}
	}
	return files
}

const (
	swiftForMacOS = "swiftc -frontend -c -g -parse-as-library -I . -disable-objc-interop -file-compilation-dir . " +
		"-disable-implicit-string-processing-module-import -target arm64-apple-macosx15.0 " +
		"-resource-dir /usr/local/lib/swift-cross -disable-legacy-type-info -disable-target-os-checking"
	linkForMacOS = "$LINKONCE_LD64 -w -arch arm64 -platform_version macos 15.0 15.0 -undefined dynamic_lookup " +
		"libSystem.tbd"
)

// compileCommand treats a Swift file as a module, which is built as in a debug build or with the threads asked for.
func compileCommand(f exampleFile, macOS bool, headers string) string {
	module, isSwift := strings.CutSuffix(f.name, ".swift")
	switch output := " -o " + f.name + ".o"; {
	case isSwift:
		swiftc := swiftForMacOS + f.flags + " -module-name " + module
		code := swiftc + " -primary-file " + f.name + output
		if strings.Contains(f.flags, "-num-threads 0") {
			code = swiftc + " " + f.name + output
		} else if strings.Contains(f.flags, "-num-threads") { // threads need a second file
			code = "touch empty.swift && " + swiftc + " " + f.name + " empty.swift" + output + " -o /tmp/empty.o"
		}
		emit := strings.Replace(swiftc, " -c ", " -emit-module ", 1) + " " + f.name + " -o " + module + ".swiftmodule"
		return "$LINKONCE_SWIFT sh -c '" + emit + " && " + code + "'"
	case macOS:
		return "clang-19 -target arm64-apple-macos15 -w -g -c " + f.name + output
	case strings.Contains(f.flags, "libc++"):
		return "clang++-19 -g -fPIC -c " + f.name + f.flags + headers + output
	default:
		return "gcc -g -fPIC -c " + f.name + f.flags + headers + output
	}
}

// buildExample links an app with its libraries: for macOS if it has Swift or Objective-C, and else for Linux.
func (b build) buildExample(diff string, other byte) {
	macOS := strings.Contains(diff, ".swift") || strings.Contains(diff, "@interface")
	if macOS && os.Getenv("LINKONCE_LD64") == "" ||
		os.Getenv("LINKONCE_SWIFT") == "" && strings.Contains(diff, ".swift") {
		b.Skip("LINKONCE_SWIFT or LINKONCE_LD64 is not set; see fixtures/README.md")
	}
	b.NeedLinuxCompilers()
	files := filesOf(diff, other)
	if !strings.Contains(diff, "main(") {
		files = append(files, exampleFile{name: "main.c", text: "int main(void) { return 0; }\n",
			images: []string{"app"}})
	}
	var script, libraries []string
	headers, objects := "", map[string]string{}
	for _, f := range files {
		if b.Write(f.name, f.text); strings.HasSuffix(f.name, ".h") {
			headers += " -include " + f.name
			continue
		}
		if strings.HasSuffix(f.name, ".c") {
			headers = ""
		}
		script = append(script, compileCommand(f, macOS, headers))
		for _, image := range f.images {
			if objects[image] += " " + f.name + ".o"; image != "app" && !slices.Contains(libraries, "./"+image) {
				libraries = append(libraries, "./"+image)
			}
		}
	}
	link, shared := "g++ -Wl,--no-as-needed,--allow-shlib-undefined", " -shared"
	if macOS {
		b.Write("libSystem.tbd", b.Read(testutil.Path("..", "src", "libSystem.tbd")))
		link, shared = linkForMacOS, " -dylib"
	} else if strings.Contains(diff, "libc++") {
		link = "clang++-19 -stdlib=libc++"
	}
	for _, library := range libraries {
		if strings.HasSuffix(library, ".a") {
			script = append(script, "ar rc "+library+objects[library[2:]])
		} else {
			script = append(script, link+shared+objects[library[2:]]+" -o "+library)
		}
	}
	b.Write("app.objects", objects["app"]+" "+strings.Join(libraries, " "))
	script = append(script, link+" $(cat app.objects) -o app")
	if output, err := exec.Command("sh", "-ec", strings.Join(script, "\n")).CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s\n%s", err, strings.Join(script, "\n"), output)
	}
}

func TestEachRuleFindsItsExampleAndNotItsFix(t *testing.T) {
	for _, rule := range detect.Rules() {
		t.Run(rule.ID, func(t *testing.T) {
			for _, other := range []byte("+-") {
				b := newBuild(t)
				b.buildExample(exampleOf(t, rule.ID), other)
				got := invoke(t, "", "scan", "app", "--objects", "app.objects", "--library-path", ".", "--format",
					"json")
				var report detect.Report
				b.Must(json.Unmarshal([]byte(got.stdout), &report))
				found := slices.ContainsFunc(report.Findings, func(f detect.Finding) bool { return f.Rule == rule.ID })
				if isFaulty := other == '+'; got.status == statusUnchecked || found != isFaulty ||
					!isFaulty && got.status != statusClean {
					t.Errorf("without the lines of %c: %s%s", other, got.stderr, got.stdout)
				}
			}
		})
	}
}
