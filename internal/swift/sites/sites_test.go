package sites

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/swift/frame"
	"linkonce/internal/testutil"
)

func TestOfAsync(t *testing.T) {
	for _, c := range []struct {
		folder, object, function string
		file, line               string
		own                      bool
	}{
		{"sleep-swift6.0-arm64-macos", "Pacer.o", "fA_ySdYaYbKcfU_", "Pacer.swift", "public init(nap:", true},
		{"sleep-swift6.0-x86_64-linux", "Main.o", "fA_ySdYaYbKcfU_", "Main.swift", "Pacer<Int>()", false},
		{"deploy-swift6.3-arm64-macos", "App.o", "5sleep3for", "App.swift", "Task.sleep(for:", false},
	} {
		file := testutil.File(t, c.folder, c.object)
		source, err := Object(file)
		if err != nil {
			t.Fatal(err)
		}
		var site Site
		for _, record := range file.Symbols {
			if frame.IsRecord(record.Name) && strings.Contains(record.Name, c.function) && site.File == "" {
				if bodies := slices.Collect(file.Named(frame.BodyName(record.Name))); len(bodies) == 1 {
					site = source.OfAsync(bodies[0].Name, bodies[0].Addr, record.Addr)[0]
				}
			}
		}
		recipe, _, _ := strings.Cut(c.folder, "-")
		lines := strings.Split("\n"+string(testutil.Bytes(t, "..", "src", recipe, c.file)), "\n")
		if filepath.Base(site.File) != c.file || site.Own != c.own || !strings.Contains(lines[site.Line], c.line) {
			t.Errorf("%+v: got %+v", c, site)
		}
	}
}

func TestFileWithoutDebugInformationHasNoSites(t *testing.T) {
	file := testutil.File(t, "forwarder-arm64-macos", "Base.o")
	source, err := Object(file)
	if sites := source.OfAsync("", 0, 0); sites != nil || err != nil {
		t.Errorf("got %+v, and error %v", sites, err)
	}
	if again, _ := Object(file); again != source {
		t.Error("the file was read twice")
	}
}
