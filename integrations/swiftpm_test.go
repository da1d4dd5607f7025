package integrations_test

import (
	"os"
	"path/filepath"
	"testing"
)

func TestSwiftPMPlugin(t *testing.T) {
	inSwift := os.Getenv("LINKONCE_SWIFT")
	p := enter(t, "git", inSwift)
	shell := func(script string) outcome { return p.run(inSwift, "sh", "-ec", "cd example; "+script) }

	// The dependency is a git repository with two versions: as committed here, and as a release writes it.
	p.Must(os.CopyFS("linkonce/integrations/swiftpm", os.DirFS(inProject("integrations/swiftpm"))))
	p.run("git", "init", "-q", "linkonce").passes()
	tag := func(name string, files ...string) {
		p.run("cp", append(files, "linkonce")...).passes()
		p.run("sh", "-ec", `cd linkonce; git add .; git -c user.name=a -c user.email=a@example.com commit -qm "$0"
			git tag "$0"`, name).passes()
	}
	tag("1.0.0", inProject("Package.swift"))
	tag("2.0.0", filepath.Join(dist, "Package.swift"), filepath.Join(dist, release+".artifactbundle.zip"))

	p.copyExample("swift", "example")
	p.edit("example/Package.swift", `name: "linkonce", path: "../../.."`, `url: "file:///src/linkonce", exact: "1.0.0"`)
	shell("swift package linkonce").fails("linkonce is not on PATH")

	p.Must(os.Mkdir("bin", 0o755))
	p.run("cp", inArchive("linkonce"), "bin").passes()
	const onPath = "PATH=$PATH:/src/bin swift package linkonce"
	shell(onPath).fails("error: Sources/Pacer/Pacer.swift:6: ", "[async-size-conflict]", "fix: ",
		"debug/ExamplePackageTests.xctest", "release/App", "linkonce found harmful duplicates")
	shell(onPath + " --fail-on never").passes("warning: Sources/Pacer/Pacer.swift:6: ")
	p.Write("example/.linkonce.yml", "version: 1\n") // for ELF the finding is a note
	shell(onPath).passes("note: Sources/Pacer/Pacer.swift:6: ", "fix: ")
	shell(onPath + " --fail-on note").fails("error: Sources/Pacer/Pacer.swift:6: ")

	p.edit("example/Package.swift", `"1.0.0"`, `"2.0.0"`)
	p.edit("example/Sources/Pacer/Pacer.swift",
		"@escaping Nap = { try await Task.sleep(for: .seconds($0)) }) { self.nap = nap }",
		"Nap? = nil) { self.nap = nap ?? { try await Task.sleep(for: .seconds($0)) } }")
	shell("swift package linkonce").passes("No findings").lacks("async-size-conflict")
}
