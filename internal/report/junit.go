package report

import (
	"cmp"
	"encoding/xml"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/plain"
)

type junitSuite struct {
	XMLName  xml.Name    `xml:"testsuite"`
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr"`
	Cases    []junitCase `xml:"testcase"`
	Log      string      `xml:"system-out"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Line    int           `xml:"line,attr,omitempty"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Log     string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// renderJUnit makes a test of each entry, problem and link. Those fail that also fail the run.
func renderJUnit(report *finding.Report, options Options) ([]byte, error) {
	faults := fold(report.Findings)
	suite := junitSuite{Name: "linkonce", Log: escaped(summary(report, entriesOf(faults, options.All), options.All))}
	for _, each := range entriesOf(bySeverity(faults, fold(report.Suppressed)), options.All) {
		suite.add(junitCaseOf(each, options))
	}
	for _, problem := range report.Problems {
		problem = plain.Text(problem)
		suite.add(junitCase{Class: "linkonce.inputs", Name: problem, Error: &junitOutcome{Message: problem}})
	}
	for _, l := range report.Coverage.Links { // so that a clean run does not look like one without tests
		suite.add(junitCase{Class: "linkonce.scanned", Name: plain.Text(linkName(l))})
	}
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   junitSuite
	}{Suite: suite}, "", "  ")
	return []byte(xml.Header + string(data) + "\n"), err
}

func junitCaseOf(c entry, options Options) junitCase {
	place := c.placeIn(options.Root)
	test := junitCase{
		Class: "linkonce." + c.Rule, File: plain.Text(place.File), Line: place.Line,
		Name: plain.Text(strings.TrimSpace(c.Name + " [" + c.Fingerprint + "]")),
	}
	if len(c.rest) > 0 { // named so that it stays one test while its findings are mended
		test.Name = plain.Text(cmp.Or(c.Cause.Summary, c.Name) + " [" + c.RootCause + "]")
	}
	text := plain.Text(finding.Position(place)) + ": " + string(c.Level) + ": " + c.text()
	switch {
	case c.SuppressionReason != "":
		test.Skipped = &junitOutcome{Message: "suppressed: " + plain.Text(c.SuppressionReason)}
	case c.known():
		test.Skipped = &junitOutcome{Message: "in the baseline"}
	case options.FailOn != "never" && c.Level.AtLeast(finding.Level(options.FailOn)):
		test.Failure = &junitOutcome{Message: plain.Text(c.headline()), Type: string(c.Level), Text: text}
		return test
	}
	test.Log = text
	return test
}

func (s *junitSuite) add(test junitCase) {
	s.Cases = append(s.Cases, test)
	s.Tests++
	switch {
	case test.Failure != nil:
		s.Failures++
	case test.Error != nil:
		s.Errors++
	case test.Skipped != nil:
		s.Skipped++
	}
}
