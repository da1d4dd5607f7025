package report

import (
	"bytes"
	"compress/gzip"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/xeipuuv/gojsonschema"

	"linkonce/detect"
	"linkonce/internal/finding"
	"linkonce/internal/testutil"
)

// officialSchema returns the OASIS schema, which go-sarif holds as an unexported constant. Its own Validate would
// check the log as its structs write it again, with their defaults filled in, and not our bytes.
func officialSchema(t *testing.T) *gojsonschema.Schema {
	t.Helper()
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}",
		reflect.TypeFor[sarif.Report]().PkgPath()).Output()
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema.go"))
	if err != nil {
		t.Fatal(err)
	}
	schema, err := gojsonschema.NewSchema(gojsonschema.NewStringLoader(strings.Split(string(source), "`")[1]))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func readRun(t *testing.T, log string) *sarif.Run {
	t.Helper()
	read, err := sarif.FromString(log)
	if err != nil {
		t.Fatal(err)
	}
	return read.Runs[0]
}

func TestSARIFMeetsTheSchemaAndGitHub(t *testing.T) {
	schema, options := officialSchema(t), testOptions(t)
	options.Rules = append(options.Rules, detect.Rules()...)
	objectsOnly := &detect.Report{Findings: []detect.Finding{{Rule: "overrun", Level: detect.Note,
		Text: detect.Text{Headline: "m"}, Fingerprint: "aa",
		Copies: []detect.Copy{{Object: "a b#.o"}, {Object: "a b#.o"}}}}}
	partlySuppressed := sample()
	partlySuppressed.Suppressed[0].Fingerprint = "aa"
	scanned, err := detect.Scan(t.Context(), detect.Options{Paths: []string{
		testutil.Path("sleep-swift6.0-arm64-macos", "split"),
		testutil.Path("sleep-swift6.0-arm64-macos", "split-stripped"),
	}})
	if err != nil || len(scanned.Findings) < 2 {
		t.Fatalf("got %+v, %v", scanned, err)
	}
	for name, report := range map[string]*detect.Report{
		"empty": {}, "sample": sample(), "hostile": hostileReport(), "objects only": objectsOnly,
		"partly suppressed": partlySuppressed, "scanned": scanned,
	} {
		log := render(t, "sarif", report, options)
		if result, err := schema.Validate(gojsonschema.NewStringLoader(log)); err != nil || !result.Valid() {
			t.Fatalf("%s: %v %v", name, err, result)
		}
		if strings.Contains(log, `: ""`) {
			t.Errorf("%s has an empty string:\n%s", name, log)
		}
		seen := map[string]bool{}
		for _, result := range readRun(t, log).Results {
			uri, err := url.Parse(*result.Locations[0].PhysicalLocation.ArtifactLocation.URI)
			if err != nil || uri.Scheme != "" || uri.Fragment != "" || strings.HasPrefix(uri.Path, "/") {
				t.Errorf("%s: %v is not a relative path: %v", name, uri, err)
			}
			fingerprint := result.PartialFingerprints["linkonce/v1"]
			if fingerprint == "" || seen[fingerprint] {
				t.Errorf("%s: fingerprint %q is missing or repeated", name, fingerprint)
			}
			seen[fingerprint] = true
		}
	}
	broken := strings.Replace(render(t, "sarif", sample(), options), `"updated"`, `"worse"`, 1)
	if result, err := schema.Validate(gojsonschema.NewStringLoader(broken)); err != nil || result.Valid() {
		t.Errorf("the schema accepts a broken log: %v", err)
	}
}

func TestSARIFNamesABinaryFromTheSourceRoot(t *testing.T) {
	options := testOptions(t)
	options.Root = rootAt(t, "..")
	report := &detect.Report{Findings: []detect.Finding{{Rule: "overrun", Level: detect.Error,
		Text: detect.Text{Headline: "m"}, Binary: "build/App"}}}
	if got := *readRun(t, render(t, "sarif", report,
		options)).Results[0].Locations[0].PhysicalLocation.ArtifactLocation.URI; got != "report/build/App" {
		t.Errorf("got %s", got)
	}
}

func TestSARIFDropsTheLeastSevereAndSaysSo(t *testing.T) {
	for _, limits := range []sarifLimits{{results: 400, gzippedBytes: 1 << 30},
		{results: 1 << 30, gzippedBytes: 20_000}} {
		var warning string
		options := testOptions(t)
		options.Warn = func(message string) { warning = message }
		log, err := sarifWithin(limits, many(900), options)
		if err != nil {
			t.Fatal(err)
		}
		var zipped bytes.Buffer
		writer := gzip.NewWriter(&zipped)
		if _, err := writer.Write(log); err != nil || writer.Close() != nil {
			t.Fatal(err)
		}
		kept := map[string]int{}
		results := readRun(t, string(log)).Results
		for _, result := range results {
			kept[result.Level]++
		}
		if len(results) > limits.results || zipped.Len() > limits.gzippedBytes || kept["error"] != 300 ||
			kept["note"] != 0 {
			t.Errorf("%+v: kept %v in %d bytes", limits, kept, zipped.Len())
		}
		if !strings.Contains(warning, "least severe of 900") || !bytes.Contains(log, []byte(warning)) {
			t.Errorf("%+v: the warning %q is wrong, or not in the log", limits, warning)
		}
	}
}

func TestSARIFMessages(t *testing.T) {
	for line, want := range map[string]string{
		"Task { } and [Int]": "Task { } and [Int]",
		"operator[](1)":      `operator\[\](1)`,
		"int x{0}":           "int x{{0}}",
	} {
		if got := sarifMessage(line).Text; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	long := strings.Repeat("é", 3000)
	lines := finding.Details(detect.Text{Evidence: []string{long, long}, Fixes: []string{"this", long, long}})
	if got := sarifLines(lines, "").Text; len(got) > longestMessage || !strings.Contains(got, "fix: this") {
		t.Errorf("got %d bytes: %s", len(got), got)
	}
}
