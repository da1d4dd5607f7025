package report

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/finding"
	"linkonce/internal/testutil"
)

func TestAnEntryHoldsWhatAllItsBinariesKnow(t *testing.T) {
	in := func(binary string, calls ...finding.Location) finding.Finding {
		return finding.Finding{
			Rule: "overrun", Level: finding.Error, Fingerprint: "aa", Binary: binary,
			Text:   finding.Text{Headline: "small", Fixes: []string{"of " + binary + " alone"}},
			Calls:  finding.Calls{Action: "pass it in every call", At: calls},
			Copies: []finding.ReportedCopy{{Object: binary + ".o"}},
		}
	}
	main, checks := finding.Location{File: "Main.swift", Line: 1}, finding.Location{File: "Checks.swift", Line: 2}
	report := &finding.Report{Findings: []finding.Finding{in("App", main), in("Tests", main, checks)}}
	for _, format := range slices.DeleteFunc(Formats(), func(name string) bool { return name == "json" }) {
		got := render(t, format, report, testOptions(t))
		if !strings.Contains(got, "every call, at Main.swift:1, Checks.swift:2.") ||
			!strings.Contains(got, "App.o, Tests.o") {
			t.Errorf("%s: got %s", format, got)
		}
	}
}

func TestAKnownFindingDoesNotHideANewOneOfItsCause(t *testing.T) {
	report := sample()
	for i := range report.Findings {
		report.Findings[i].RootCause = "one"
	}
	got := render(t, "text", report, testOptions(t))
	if !strings.Contains(got, "also gives 1 note (other)") ||
		!strings.Contains(got, "\n1 error (2 findings in all, 1 in the baseline") {
		t.Errorf("got %s", got)
	}
}

func TestSARIFAlertsStayApart(t *testing.T) {
	at := func(fingerprint string, line int) finding.Finding {
		f := finding.Finding{Rule: "overrun", Level: finding.Error, Fingerprint: fingerprint, Binary: "app"}
		if line > 0 {
			f.Location = &finding.Location{File: "a.h", Line: line}
		}
		return f
	}
	report := &finding.Report{Findings: []finding.Finding{at("a", 0), at("b", 0), at("c", 1), at("d", 1), at("e", 2)}}
	var log sarifLog
	if err := json.Unmarshal([]byte(render(t, "sarif", report, testOptions(t))), &log); err != nil {
		t.Fatal(err)
	}
	var hashes []string
	for _, result := range log.Runs[0].Results {
		hashes = append(hashes, result.Fingerprints.LineHash)
	}
	if want := []string{"a:1", "b:1", "c:1", "d:1", ""}; !slices.Equal(hashes, want) {
		t.Errorf("got %q, want %q", hashes, want)
	}
}

func TestAnAlertWithoutASourceGoesToTheManifest(t *testing.T) {
	testutil.Enter(t).Write("Package.swift", "")
	report := &finding.Report{Findings: []finding.Finding{{Rule: "overrun", Level: finding.Error, Binary: "out/app"}}}
	if got := render(t, "github", report, testOptions(t)); !strings.HasPrefix(got, "::error file=Package.swift,") {
		t.Errorf("got %s", got)
	}
}

func TestMarkdownLinksToLinesAndKeepsNamesAsTextInTablesAndGraphs(t *testing.T) {
	const name = "a|`b` \"]<i>"
	report := &finding.Report{Findings: []finding.Finding{{
		Rule: "twice", Level: finding.Error, Name: name, Text: finding.Text{Headline: name},
		Location: &finding.Location{File: "my dir/a (1).h", Line: 7},
		Copies: []finding.ReportedCopy{
			{Object: "libx.a(x.o)", Image: "app", Kept: true}, {Object: "lib.so", Image: "lib.so"},
		},
	}}}
	options := testOptions(t)
	options.SourceURL = "https://example.com/blob/1/"
	got := render(t, "markdown", report, options)
	for _, want := range []string{
		"| [`my dir/a (1).h:7`](https://example.com/blob/1/my%20dir/a%20%281%29.h#L7) | `` a\\|`b` \"]<i> `` |",
		`name(["a#124;#96;b#96; #34;#93;#60;i#62;"])`, `name -->|"from libx.a#40;x.o#41;"| image0["app"]`,
		"image1 -.->|is bound to| image0",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in:\n%s", want, got)
		}
	}
}
