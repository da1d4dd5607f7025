package finding

// Schema is the version of the JSON form of a Report.
const Schema = 1

// Report is the result of a scan. Encoded as JSON, it is the command's JSON report.
type Report struct {
	Schema   int       `json:"schema"`
	Findings []Finding `json:"findings"`
	// Suppressed are the findings that the command's settings set aside. Scan leaves it empty.
	Suppressed []Finding `json:"suppressed,omitempty"`
	// UnusedSuppressions gives the file and line of each suppression that matched nothing. Scan leaves it empty.
	UnusedSuppressions []Location `json:"unused_suppressions,omitempty"`
	// Fixed are the findings of the command's baseline that are gone. Scan leaves it empty.
	Fixed []Finding `json:"fixed,omitempty"`
	// Notices are remarks on the command's settings and baseline. Scan leaves it empty.
	Notices []Related `json:"notices,omitempty"`
	// Problems are the inputs that are damaged, or named and not checked. Each names its file and the cause.
	Problems []string `json:"problems,omitempty"`
	Coverage Coverage `json:"coverage"`
}

// NewReport returns an empty report, whose lists are not null in JSON.
func NewReport() *Report {
	return &Report{Schema: Schema, Findings: []Finding{}, Coverage: Coverage{Skipped: []Skipped{}}}
}

// Coverage says what was checked, and what was not.
type Coverage struct {
	Objects             int           `json:"objects"`
	LinkOnceSymbols     int           `json:"link_once_symbols"`
	AsyncFunctions      int           `json:"async_functions"`
	AsyncPartlyAnalyzed int           `json:"async_partly_analyzed"`
	Skipped             []Skipped     `json:"skipped"`
	Blind               []Blind       `json:"blind,omitempty"`
	NotChecked          []NotChecked  `json:"not_checked,omitempty"` // what Blind counts, with the files
	Links               []LinkSummary `json:"links,omitempty"`
	RulesOff            []string      `json:"rules_off,omitempty"` // turned off in the command's settings

	Programs []ProgramSummary `json:"programs,omitempty"`
	// LibrariesApart counts the libraries that no program loads, and that were not compared with each other.
	LibrariesApart int `json:"libraries_apart,omitempty"`

	Unseen   []Unseen `json:"-"` // the files that Blind counts
	Gaps     []Gap    `json:"-"` // all that Problems, Skipped and Blind show
	Included []string `json:"-"` // the response files and linker scripts that were read
}

// ProgramSummary is one executable, or a library that none loads, that was checked with its dynamic libraries.
type ProgramSummary struct {
	Executable      string   `json:"executable"`
	Arch            string   `json:"arch"`
	Libraries       []string `json:"libraries,omitempty"` // in load order, without the system's
	SystemLibraries int      `json:"system_libraries,omitempty"`
}

// Unseen is a file that a rule could not look at.
type Unseen struct{ Rule, File string }

// Skipped is a file that was left out.
type Skipped struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
	Gone   bool   `json:"gone,omitempty"` // --strict wants it
}

// Blind says that a rule could not look at some objects.
type Blind struct {
	Rule    string `json:"rule"`
	Objects int    `json:"objects"`
	Reason  string `json:"reason"`
}

// NotChecked is the files that some rules could not look at for one reason.
type NotChecked struct {
	Reason string   `json:"reason"`
	Rules  []string `json:"rules"`
	Files  []string `json:"files"`
	Own    []string `json:"-"` // those of them that the user can build again
}

// LinkSummary is one link that was checked.
type LinkSummary struct {
	Binary  string `json:"binary,omitempty"`
	Arch    string `json:"arch"`
	ID      string `json:"id,omitempty"` // the binary's UUID or build id, in hex
	Objects int    `json:"objects"`
	Inputs  string `json:"inputs,omitempty"` // where the list of objects came from
	// ReadyMade says that the binary is not the user's own, and so needs no objects.
	ReadyMade bool `json:"ready_made,omitempty"`
}

// SelfTestResult says how many planted faults the rules async-context-overrun and object-overrun caught.
type SelfTestResult struct {
	AsyncFunctions int
	Planted        int // one in each function whose context is larger than the least there can be
	Caught         int
	Missed         []MissedFault
	Problems       []string // as in a Report

	Allocations       int      // in C and C++, of a constant size
	AllocationsShrunk []uint64 // the addresses of the calls
	AllocationsCaught int
	AllocationsMissed []MissedFault
}

// MissedFault is a record or an allocation that its rule would not see to be one step too small.
type MissedFault struct {
	Name, Binary, Arch string
	Reason             string
	Address            uint64 // of the call, for an allocation
}

// NothingChecked reports whether every input failed.
func NothingChecked(r *Report) bool {
	return len(r.Problems) > 0 && len(r.Coverage.Links)+len(r.Findings) == 0
}

// HowToFindObjects is the advice for a binary that has none.
const HowToFindObjects = "scan its build folder, or list its objects with --objects"
