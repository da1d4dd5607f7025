package report

import (
	"fmt"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/plain"
)

var (
	githubLevels = map[finding.Level]string{
		finding.Error: "error", finding.Warning: "warning", finding.Note: "notice",
	}
	githubData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// renderGitHub writes workflow commands, which GitHub Actions shows as annotations, and then the summary as log text.
func renderGitHub(report *finding.Report, options Options) ([]byte, error) {
	var w textWriter
	if len(report.Problems) > 0 { // in one annotation, since GitHub shows only ten errors for a step
		problems := escaped(cut(slices.Clone(report.Problems), "and %d more problems"))
		fmt.Fprintf(&w.Buffer, "::error title=linkonce could not check::%s\n",
			githubData.Replace(strings.TrimSuffix(problems, "\n")))
	}
	entries := entriesOf(fold(report.Findings), options.All)
	for _, each := range entries {
		if each.known() {
			continue
		}
		place := each.alertPlace(options.Root)
		properties := "file=" + githubProperty.Replace(plain.Text(place.File))
		if place.Line > 0 {
			properties += fmt.Sprintf(",line=%d", place.Line)
		}
		fmt.Fprintf(&w.Buffer, "::%s %s,title=%s::%s\n", githubLevels[each.Level], properties, each.Rule,
			githubData.Replace(each.alertText(options.Root)))
	}
	w.lines(summary(report, entries, options.All))
	return w.Bytes(), nil
}
