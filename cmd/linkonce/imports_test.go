package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// layers has the top folders in the order in which data goes. Each may import itself and earlier layers.
var layers = [][]string{
	{"memory"},
	{"object", "finding", "plain", "work", "safefile"},
	{"cxxname"},
	{"arch", "source", "symname"},
	{"elf", "macho"},
	{"dwarf"},
	{"link"},
	{"cxx"},
	{"swift", "objc"},
	{"load"},
	{"run"},
	{"rules"},
	{"report", "policy"},
	{"explain", "triage", "guard", "repair", "testutil"},
	{"detect"},
	{"cmd"},
}

// narrower has the folders that may import less than their layer allows.
var narrower = map[string][]string{
	"report": {"finding", "plain", "source", "work"},
	"policy": {"finding", "plain", "source", "symname", "safefile"},
}

// layerOf returns a package's top folder and its layer, or -1.
func layerOf(path string) (string, int) {
	path = strings.TrimPrefix(strings.TrimPrefix(path, "linkonce/"), "internal/")
	if path == "swift/mangling" { // knows only names
		path = "symname"
	}
	folder, _, _ := strings.Cut(path, "/")
	return folder, slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, folder) })
}

func TestImportsGoOneWay(t *testing.T) {
	listed, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`,
		"linkonce/cmd/...", "linkonce/internal/...", "linkonce/detect", "linkonce/elf", "linkonce/macho").Output()
	if err != nil || len(listed) == 0 {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listed)) {
		words := strings.Fields(line)
		folder, layer := layerOf(words[0])
		if layer < 0 {
			t.Errorf("%s is in no layer", words[0])
		}
		for _, imported := range words[1:] {
			other, below := layerOf(imported)
			if !strings.HasPrefix(imported, "linkonce/") || other == folder {
				continue
			}
			if allowed := narrower[folder]; below >= layer || allowed != nil && !slices.Contains(allowed, other) {
				t.Errorf("%s may not import %s", words[0], imported)
			}
		}
	}
}
