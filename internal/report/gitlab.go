package report

import (
	"linkonce/internal/finding"
)

var gitlabSeverities = map[finding.Level]string{
	finding.Error: "critical", finding.Warning: "major", finding.Note: "info",
}

type gitlabIssue struct {
	Description string `json:"description"`
	CheckName   string `json:"check_name"`
	Fingerprint string `json:"fingerprint"`
	Severity    string `json:"severity"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
		} `json:"lines"`
	} `json:"location"`
}

// renderGitLab writes a Code Quality report. Findings in the baseline stay in it, or GitLab would call them fixed.
func renderGitLab(report *finding.Report, options Options) ([]byte, error) {
	issues := []gitlabIssue{}
	for _, each := range fold(report.Findings) {
		issue := gitlabIssue{
			Description: entry{fault: each}.alertText(options.Root),
			CheckName:   each.Rule,
			Fingerprint: each.Fingerprint,
			Severity:    gitlabSeverities[each.Level],
		}
		place := each.alertPlace(options.Root)
		issue.Location.Path = place.File
		issue.Location.Lines.Begin = max(place.Line, 1)
		issues = append(issues, issue)
	}
	return JSON(issues, true)
}
