package detect

import "linkonce/internal/finding"

type (
	// Report is the result of a scan. `go doc -all linkonce/internal/finding` has the fields of these types.
	Report = finding.Report
	// Finding is one fault or risk.
	Finding = finding.Finding
	// Text is what a finding says.
	Text = finding.Text
	// Level is how serious a finding is.
	Level = finding.Level
	// Location is a place in a source file.
	Location = finding.Location
	// Related is a place with a remark.
	Related = finding.Related
	// Async describes the context of a Swift async function.
	Async = finding.Async
	// Copy is one object's or image's definition.
	Copy = finding.ReportedCopy
	// Dependency marks a finding in code that is not the user's own.
	Dependency = finding.Dependency
	// BaselineState says how a finding compares with a baseline.
	BaselineState = finding.BaselineState
	// Coverage says what was checked, and what was not.
	Coverage = finding.Coverage
	// Skipped is a file that was left out.
	Skipped = finding.Skipped
	// Blind counts the files that a rule could not look at.
	Blind = finding.Blind
	// NotChecked lists those files by reason.
	NotChecked = finding.NotChecked
	// LinkSummary is one link that was checked.
	LinkSummary = finding.LinkSummary
	// ProgramSummary is one program that was checked.
	ProgramSummary = finding.ProgramSummary
	// Unseen is one of the files that Blind counts.
	Unseen = finding.Unseen
	// Rule documents one check.
	Rule = finding.Rule
	// SelfTestResult says how many planted faults were caught.
	SelfTestResult = finding.SelfTestResult
	// MissedFault is a planted fault that was not caught.
	MissedFault = finding.MissedFault
)

// The levels, and the baseline states.
const (
	Error     = finding.Error
	Warning   = finding.Warning
	Note      = finding.Note
	New       = finding.New
	Updated   = finding.Updated
	Unchanged = finding.Unchanged
)
