package report

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"linkonce/internal/finding"
	"linkonce/internal/plain"
	"linkonce/internal/source"
	"linkonce/internal/testutil"
)

func rootAt(t testing.TB, dir string) *source.Root {
	t.Helper()
	root, err := source.NewRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func testOptions(t testing.TB) Options {
	t.Helper()
	rule := finding.Rule{ID: "overrun", Level: finding.Error, Summary: "Too small.", What: "It is small.",
		Why: "It breaks.", Fix: "Enlarge it."}
	return Options{Root: rootAt(t, "."), Rules: []finding.Rule{rule}, Version: "v1.2.3",
		Warn: func(message string) { t.Errorf("warned: %s", message) }}
}

func render(t testing.TB, format string, report *finding.Report, options Options) string {
	t.Helper()
	data, err := Render(format, report, options)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// sample has one of everything that a report can hold.
func sample() *finding.Report {
	overrun := finding.Finding{
		Rule: "overrun", Level: finding.Error, Symbol: "$s3nap", Name: "nap()", Fingerprint: "aa", Binary: "/out/App",
		Arch:          "arm64",
		BaselineState: finding.Updated,
		Text: finding.Text{
			Headline: "nap() needs 120 bytes and gets 112",
			Evidence: []string{"the body is from Pacer.o"},
			Fixes:    []string{"default to nil"},
		},
		Location: &finding.Location{File: ".build/checkouts/pacer/Sources/Pacer Kit/Pacer.swift", Line: 5},
		Related:  []finding.Related{{Location: finding.Location{File: "Main.swift", Line: 9}, Message: "called here"}},
		Copies: []finding.ReportedCopy{
			{Object: "/out/Main.o", ContextSize: 112, MinOS: "12.0", Compiler: "Swift 6.3.1", Optimized: new(true),
				Location: &finding.Location{File: "Main.swift", Line: 9}},
			{Object: "/out/Second.o", ContextSize: 112, MinOS: "12.0", Compiler: "Swift 6.3.1", Optimized: new(true),
				Kept: true},
			{Object: "/out/libP.a(Pacer.o)", ContextSize: 128, Optimized: new(false),
				Location: &finding.Location{File: "Nap.swift", Line: 2}},
		},
		Dependency: &finding.Dependency{Name: "pacer", OwnObjects: []string{"/out/Main.o", "/out/Second.o"}},
	}
	finding.Render(&overrun, plain.Text)
	otherSlice, milder := overrun, overrun
	otherSlice.Arch = "x86_64"
	milder.Binary, milder.Level = "/out/Tests", finding.Warning
	simple := func(name string, level finding.Level, state finding.BaselineState) finding.Finding {
		return finding.Finding{Rule: "other", Level: level, Name: name, Message: name + " differs",
			Text: finding.Text{Headline: name + " differs"}, Fingerprint: name, Binary: "/out/App",
			BaselineState: state}
	}
	suppressed := simple("hushed", finding.Error, finding.New)
	suppressed.SuppressionReason = "never called"
	return &finding.Report{
		Schema: 1,
		Findings: []finding.Finding{simple("old", finding.Error, finding.Unchanged),
			simple("mild", finding.Note, finding.New), milder, overrun, otherSlice},
		Suppressed:         []finding.Finding{suppressed},
		UnusedSuppressions: []finding.Location{{File: ".linkonce.yml", Line: 7}},
		Fixed:              []finding.Finding{simple("mended", finding.Error, "")},
		Notices: []finding.Related{{Location: finding.Location{File: ".linkonce.yml", Line: 9},
			Message: "expired"}},
		Problems: []string{"Gone.o: no such file"},
		Coverage: finding.Coverage{
			Objects: 3, LinkOnceSymbols: 41, AsyncFunctions: 9, AsyncPartlyAnalyzed: 1,
			Skipped: []finding.Skipped{{File: "a.bc", Reason: "LTO bitcode"}, {File: "b.bc", Reason: "LTO bitcode"}},
			Blind: []finding.Blind{{Rule: "layout", Objects: 2, Reason: "no debug information"},
				{Rule: "source", Objects: 2, Reason: "no debug information"}},
			NotChecked: []finding.NotChecked{
				{Reason: "no debug information", Rules: []string{"layout", "source"}, Files: []string{"a.o", "b.o"},
					Own: []string{"a.o", "b.o"}},
			},
			Links: []finding.LinkSummary{{Binary: "/out/App", Arch: "arm64", Objects: 3, Inputs: "debug map"},
				{Binary: "/out/Tests", Arch: "arm64"}},
			Programs: []finding.ProgramSummary{
				{Executable: "/out/App", Arch: "arm64", Libraries: []string{"/out/libKit.dylib"}},
			},
			RulesOff: []string{"isa"},
		},
	}
}

// many has count findings with distinct causes, the errors last.
func many(count int) *finding.Report {
	report := &finding.Report{Schema: 1}
	for i := range count {
		f := sample().Findings[3]
		f.Fingerprint, f.Level = fmt.Sprintf("%x", uint64(i)*0x9e3779b97f4a7c15),
			finding.Levels[i*len(finding.Levels)/count]
		report.Findings = append(report.Findings, f)
	}
	return report
}

func TestEveryFormatOfAFullReport(t *testing.T) {
	for _, format := range Formats() {
		testutil.Golden(t, "testdata/sample."+format, render(t, format, sample(), testOptions(t)))
	}
}

func TestAnEmptyReport(t *testing.T) {
	for format, want := range map[string]string{"text": "No findings.\n", "github": "No findings.\n",
		"gitlab": "[]\n"} {
		if got := render(t, format, &finding.Report{}, testOptions(t)); got != want {
			t.Errorf("%s: got %q, want %q", format, got, want)
		}
	}
}

func TestAFailedScanIsNotCalledClean(t *testing.T) {
	if got := render(t, "text", &finding.Report{Problems: []string{"gone"}}, testOptions(t)); !strings.HasPrefix(got,
		"Nothing was checked") {
		t.Errorf("got %q", got)
	}
}

func TestColorOnlyAddsEscapes(t *testing.T) {
	options := testOptions(t)
	bare := render(t, "text", sample(), options)
	options.Color = true
	colored := render(t, "text", sample(), options)
	if stripped := regexp.MustCompile("\x1b\\[[0-9;]+m").ReplaceAllString(colored, ""); colored == bare ||
		stripped != bare {
		t.Errorf("with colour:\n%s\nwithout:\n%s", colored, bare)
	}
}

func TestAbsolutePathsForXcode(t *testing.T) {
	options := testOptions(t)
	options.Absolute = true
	if got, want := render(t, "text", sample(), options),
		options.Root.Dir()+"/.build/checkouts/"; !strings.HasPrefix(got, want) {
		t.Errorf("got %s, want it to start with %s", got, want)
	}
}

func TestTheOddCopyShowsAmongThousands(t *testing.T) {
	var copies []finding.ReportedCopy
	for i := range 5000 {
		copies = append(copies,
			finding.ReportedCopy{Object: fmt.Sprintf("%d.o", i), Size: uint64(100 + i%50), Kept: i == 4999})
	}
	copies[2500] = finding.ReportedCopy{Object: "odd.o", Size: 8}
	lines := copyLines(&finding.Finding{Copies: copies}, "")
	if len(lines) != 1+mostCopyLines || lines[len(lines)-1] != "  8 bytes: odd.o" ||
		lines[1] != "  149 bytes: 4999.o [kept], 49.o, 99.o, 149.o and 96 more" {
		t.Errorf("got\n%s", strings.Join(lines, "\n"))
	}
}

func TestALongObjectFolderIsNamedOnce(t *testing.T) {
	const folder = ".build/arm64-apple-macosx/debug"
	report := &finding.Report{Findings: []finding.Finding{{
		Rule: "overrun", Level: finding.Error, Binary: folder + "/App", Location: &finding.Location{File: "a.swift"},
		Text: finding.Text{Headline: "small", Evidence: []string{"the body is from " + folder + "/App.build/a.o"}},
		Related: []finding.Related{{Location: finding.Location{File: "b.swift"}, Message: "used in " + folder +
			"/App2.build/b.o"}},
		Copies: []finding.ReportedCopy{{Object: folder + "/App.build/a.o"}, {Object: folder + "/App2.build/b.o"}},
	}}}
	want := `a.swift: error: small [overrun]
    the body is from App.build/a.o
    found in: .build/arm64-apple-macosx/debug/App
    copies under .build/arm64-apple-macosx/debug:
      App.build/a.o, App2.build/b.o
    see b.swift: used in App2.build/b.o

1 error.
`
	if got := render(t, "text", report, testOptions(t)); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

const hostile = "::error::a,b%0A\n::warning::\r\x1b[2J##[error]\u202e\xff"

func hostileReport() *finding.Report {
	at := finding.Location{File: hostile, Line: 1}
	f := finding.Finding{
		Rule: "overrun", Level: finding.Error, Symbol: hostile, Name: hostile, Message: hostile,
		Text:   finding.Text{Headline: hostile, Evidence: []string{hostile}, Fixes: []string{hostile}},
		Binary: hostile, Fingerprint: "aa", Location: &at,
		Related:    []finding.Related{{Location: at, Message: hostile}},
		Copies:     []finding.ReportedCopy{{Object: hostile, Compiler: hostile}},
		Dependency: &finding.Dependency{Name: hostile, OwnObjects: []string{hostile}},
	}
	return &finding.Report{
		Findings: []finding.Finding{f}, Fixed: []finding.Finding{f}, UnusedSuppressions: []finding.Location{at},
		Coverage: finding.Coverage{Skipped: []finding.Skipped{{File: hostile, Reason: hostile}},
			Links: []finding.LinkSummary{{Binary: hostile}}},
	}
}

func TestNamesStayText(t *testing.T) {
	command := regexp.MustCompile(`(?m)^\s*::.*`)
	for format, commands := range map[string]int{"text": 0, "github": 1} {
		got := render(t, format, hostileReport(), testOptions(t))
		if found := command.FindAllString(got, -1); len(found) != commands || strings.ContainsAny(got, "\r\x1b\u202e") {
			t.Errorf("%s has %d workflow commands or a control character:\n%q", format, len(found), got)
		}
		if strings.Contains(command.ReplaceAllString(got, ""), "##[") {
			t.Errorf("%s has a command of the older form:\n%q", format, got)
		}
	}
	want := `::error file=%3A%3Aerror%3A%3Aa%2Cb%250A\n%3A%3Awarning`
	if got := render(t, "github", hostileReport(), testOptions(t)); !strings.HasPrefix(got, want) {
		t.Errorf("got %q, want it to start with %q", got, want)
	}
	for _, format := range []string{"json", "sarif", "gitlab"} {
		if got := render(t, format, hostileReport(), testOptions(t)); !json.Valid([]byte(got)) {
			t.Errorf("%s is not JSON: %s", format, got)
		}
	}
}

func TestJUnitHoldsNamesAsTextAndFailsWithTheRun(t *testing.T) {
	report := hostileReport()
	report.Findings[0].Text.Headline += "]]></failure>\x00\uffff"
	for failOn, want := range map[string]int{"error": 1, "never": 0} {
		options := testOptions(t)
		options.FailOn = failOn
		var got struct {
			Suite junitSuite `xml:"testsuite"`
		}
		err := xml.Unmarshal([]byte(render(t, "junit", report, options)), &got)
		if err != nil || got.Suite.Failures != want || got.Suite.Tests != len(got.Suite.Cases) ||
			want > 0 && !strings.Contains(got.Suite.Cases[0].Failure.Text, "]]></failure>") {
			t.Errorf("--fail-on %s: got %+v, %v", failOn, got, err)
		}
	}
}

func TestMarkdownHoldsNamesInCodeBlocksAndFitsAJobSummary(t *testing.T) {
	report := hostileReport()
	report.Findings[0].Text.Evidence = []string{"```", "\n````\n# title <img src=x>"}
	fence := ""
	for line := range strings.Lines(render(t, "markdown", report, testOptions(t))) {
		switch ticks := strings.TrimSpace(line); {
		case fence != "" && strings.HasPrefix(ticks, fence):
			fence = ""
		case fence != "":
		case strings.HasPrefix(line, "```"):
			fence = strings.TrimSuffix(ticks, "text")
		case strings.HasPrefix(line, "|"): // the table has its own test
		case strings.ContainsAny(line, "<%") || strings.Contains(line, "title"):
			t.Errorf("outside a code block: %q", line)
		}
	}
	got := render(t, "markdown", many(5000), testOptions(t))
	if len(got) > 1<<20 || !strings.Contains(got, "left out for size") {
		t.Errorf("got %d bytes", len(got))
	}
}

func TestSuppressedFindingsCanBeLeftOutOfSARIF(t *testing.T) {
	options := testOptions(t)
	options.OmitSuppressed = true
	if got := render(t, "sarif", sample(), options); strings.Contains(got, "hushed") || !strings.Contains(got, "mild") {
		t.Errorf("got %s", got)
	}
}

func BenchmarkTenThousandFindings(b *testing.B) {
	report, options := many(10_000), testOptions(b)
	for _, format := range Formats() {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				if _, err := Render(format, report, options); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestManyEntriesKeepTheirOrderForAnyJobs(t *testing.T) {
	report, options := finding.NewReport(), testOptions(t)
	var want strings.Builder
	for i := range 5*entriesAtOnce + 1 {
		name := fmt.Sprint("f", i)
		report.Findings = append(report.Findings,
			finding.Finding{Rule: "r", Level: finding.Error, Fingerprint: name, Text: finding.Text{Headline: name}})
		want.WriteString("linkonce: error: " + name + " [r]\n\n")
	}
	for _, options.Jobs = range []int{1, 4} {
		if got := render(t, "text", report, options); !strings.HasPrefix(got, want.String()) {
			t.Errorf("%d jobs give %s", options.Jobs, got)
		}
	}
}
