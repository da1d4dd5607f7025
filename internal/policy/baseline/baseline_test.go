package baseline

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"linkonce/internal/finding"
)

// The sample stands for the files that users have committed, so it never changes.
const samplePath = "testdata/schema1.json"

func apply(t *testing.T, report finding.Report) *finding.Report {
	t.Helper()
	baseline, err := Load(samplePath)
	if err != nil {
		t.Fatal(err)
	}
	baseline.Apply(&report, rules)
	return &report
}

func TestStates(t *testing.T) {
	for _, test := range []struct {
		why, fingerprint, binary string
		level                    finding.Level
		want                     finding.BaselineState
	}{
		{"in a moved checkout", "aa", "/new/App", finding.Warning, finding.Unchanged},
		{"milder", "aa", "/new/Tests", finding.Note, finding.Unchanged},
		{"in a renamed binary", "aa", "Tool", finding.Error, finding.Unchanged},
		{"worse, although another binary had the error", "aa", "/new/App", finding.Error, finding.Updated},
		{"worse in a renamed binary", "bb", "Tool", finding.Error, finding.Updated},
		{"known only in another binary", "bb", "/new/Tests", finding.Warning, finding.New},
		{"another cause", "cc", "App", finding.Note, finding.New},
	} {
		f := finding.Finding{Fingerprint: test.fingerprint, Binary: test.binary, Arch: "arm64", Level: test.level}
		if got := apply(t, finding.Report{Findings: []finding.Finding{f}}).Findings[0].BaselineState; got != test.want {
			t.Errorf("%s: got %q, want %q", test.why, got, test.want)
		}
	}
}

var rules = []finding.Rule{
	{ID: "data-size-mismatch", Level: finding.Error},
	{ID: "async-context-overrun", Level: finding.Error},
	{ID: "async-size-conflict", Level: finding.Warning},
	{ID: "async-default-argument", Level: finding.Note},
}

func links(binaries ...string) (all []finding.LinkSummary) {
	for _, binary := range binaries {
		all = append(all, finding.LinkSummary{Binary: binary, Arch: "arm64", Objects: 2})
	}
	return all
}

func TestFixed(t *testing.T) {
	table := []finding.Finding{{Fingerprint: "aa", Level: finding.Warning}}
	nap := func(rule string) []finding.Finding {
		return []finding.Finding{{Rule: rule, Fingerprint: "cc", Symbol: "$s3nap", Level: finding.Note}}
	}
	for why, test := range map[string]struct {
		change func(*finding.Report)
		want   string
	}{
		"all gone":          {func(*finding.Report) {}, "aa aa bb "},
		"renamed":           {func(r *finding.Report) { r.Coverage.Links = links("Tool") }, "aa aa bb "},
		"one is left":       {func(r *finding.Report) { r.Findings = table }, "bb "},
		"one is suppressed": {func(r *finding.Report) { r.Suppressed = table }, "bb "},
		"a rule is off":     {func(r *finding.Report) { r.Coverage.RulesOff = []string{rules[0].ID} }, "bb "},
		"a rule is blind": {
			func(r *finding.Report) { r.Coverage.Gaps = []finding.Gap{{Rule: rules[0].ID, File: "a.o"}} }, "bb ",
		},
		"the tests were not scanned": {func(r *finding.Report) { r.Coverage.Links = links("App") }, "bb "},
		"another slice was scanned":  {func(r *finding.Report) { r.Coverage.Links[0].Arch = "x86_64" }, ""},
		"now under a graver rule":    {func(r *finding.Report) { r.Findings = nap(rules[1].ID) }, "aa aa "},
		"now under a milder rule":    {func(r *finding.Report) { r.Findings = nap(rules[3].ID) }, "aa aa bb "},
		"an input is missing":        {func(r *finding.Report) { r.Problems = []string{"gone"} }, ""},
	} {
		report := finding.Report{Coverage: finding.Coverage{Links: links("/new/App", "/new/Tests")}}
		test.change(&report)
		got := ""
		for _, f := range apply(t, report).Fixed {
			got += f.Fingerprint + " "
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", why, got, test.want)
		}
	}
}

// written returns the baseline that --update-baseline makes of a report, as text and read back.
func written(t *testing.T, report *finding.Report) (string, *Baseline) {
	t.Helper()
	data, err := json.Marshal(Of(report))
	if err != nil {
		t.Fatal(err)
	}
	b, err := parse(data)
	if err != nil {
		t.Fatal(err)
	}
	return string(data), b
}

func inBinary(binary string, level finding.Level) finding.Finding {
	return finding.Finding{
		Rule: rules[0].ID, Fingerprint: "aa", Binary: binary, Arch: "arm64", Level: level,
		Copies: []finding.ReportedCopy{{Object: binary + ".dir/a.o"}, {Object: "libv.a(v.o)"}},
	}
}

func TestBinariesOfOneNameAreToldApart(t *testing.T) {
	scan := func(root string, binaries ...string) *finding.Report {
		r := &finding.Report{Coverage: finding.Coverage{Links: links(root+"debug/App", root+"release/App",
			root+"Tool")}}
		for _, binary := range binaries {
			r.Findings = append(r.Findings, inBinary(root+binary, finding.Error))
		}
		return r
	}
	text, b := written(t, scan("/old/", "debug/App", "Tool"))
	if again, _ := written(t, scan("", "Tool", "debug/App")); again != text || strings.Count(text, `"aa"`) != 1 {
		t.Errorf("got\n%s\nand\n%s", text, again)
	}
	now := scan("/new/", "debug/App", "release/App")
	if b.Apply(now, rules); now.Findings[0].BaselineState != finding.Unchanged ||
		now.Findings[1].BaselineState != finding.New {
		t.Errorf("got %+v", now.Findings)
	}
}

func TestOnlyWhatHidesItsOwnFilesKeepsAFindingOpen(t *testing.T) {
	between := inBinary("App", finding.Error)
	between.Copies = []finding.ReportedCopy{{Object: "App", Image: "App"}, {Object: "x", Image: "lib/plugin.so"}}
	loads := func(library string) []finding.ProgramSummary {
		return []finding.ProgramSummary{{Executable: "App", Libraries: []string{library}}}
	}
	blind := func(file string) []finding.Gap { return []finding.Gap{{Rule: rules[0].ID, File: file}} }
	within := inBinary("App", finding.Error)
	for why, test := range map[string]struct {
		old      finding.Finding
		coverage finding.Coverage
		fixed    int
	}{
		"blind to another object": {within, finding.Coverage{Gaps: blind("vendor.o")}, 1},
		"blind to its object":     {within, finding.Coverage{Gaps: blind("new/a.o")}, 0},
		"its archive is gone":     {within, finding.Coverage{Gaps: []finding.Gap{{File: "lib/libv.a"}}}, 0},
		"no objects": {within,
			finding.Coverage{Links: []finding.LinkSummary{{Binary: "App", Arch: "arm64"}}}, 0},
		"with its plugin":    {between, finding.Coverage{Programs: loads("new/plugin.so")}, 1},
		"without its plugin": {between, finding.Coverage{Programs: loads("other.so")}, 0},
	} {
		_, b := written(t, &finding.Report{
			Findings: []finding.Finding{test.old}, Coverage: finding.Coverage{Links: links("App")},
		})
		now := &finding.Report{Coverage: test.coverage}
		now.Coverage.Links = append(now.Coverage.Links, links("App")...)[:1]
		if b.Apply(now, rules); len(now.Fixed) != test.fixed {
			t.Errorf("%s: got %+v", why, now.Fixed)
		}
	}
}

func TestAsWindowsSavesIt(t *testing.T) {
	data, err := os.ReadFile(samplePath)
	if err != nil {
		t.Fatal(err)
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(data)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range [][]byte{wide, []byte("\ufeff" + strings.ReplaceAll(string(data), "\n", "\r\n"))} {
		if b, err := parse(saved); err != nil || len(b.findings) != 3 {
			t.Errorf("got %+v, %v", b, err)
		}
	}
}

func TestMistakesNameTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		"\n":                                "empty",
		"{\n\"schema\": 1,\n<<<<<<< HEAD":   "line 3: not JSON",
		`{"version": "2.1.0", "runs": []}`:  "not a JSON report",
		`{"schema": 1, "findings": [null]}`: "finding 1 needs",
		`[]`:                                "not a JSON report",
		`{"schema": 2, "findings": {}}`:     "schema 2",
		`{"schema": "1", "findings": []}`:   `"schema" cannot be a JSON string`,
		`{"schema": 1, "findings": [{"level": "error"}]}`:                     "finding 1 needs",
		`{"schema": 1, "findings": [{"level": "fatal", "fingerprint": "a"}]}`: "finding 1 needs",
	} {
		if _, err := parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(`{"schema":1,"findings":[{"fingerprint":"a","binaries":{"App":{"arm64":"note"}},"objects":["a.o"]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if b, err := parse([]byte(text)); err == nil {
			report := &finding.Report{Findings: []finding.Finding{inBinary("App", finding.Error)}}
			if b.Apply(report, rules); report.Findings[0].BaselineState == "" {
				t.Error("no state")
			}
		}
	})
}
