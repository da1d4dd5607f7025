// Package finding is the schema of what a scan reports. Package detect exports it.
package finding

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
)

// Level is how serious a finding is.
type Level string

// The levels, from the most serious.
const (
	Error   Level = "error"
	Warning Level = "warning"
	Note    Level = "note"
)

// Levels has them all, from the least serious.
var Levels = []Level{Note, Warning, Error}

// AtLeast reports whether the level is as serious as another, or more.
func (l Level) AtLeast(other Level) bool {
	return slices.Index(Levels, l) >= slices.Index(Levels, other)
}

// Finding is one fault or risk in one link. A field that is not known is empty.
type Finding struct {
	Rule   string `json:"rule"`
	Level  Level  `json:"level"`
	Symbol string `json:"symbol,omitempty"` // mangled, without Mach-O's leading underscore
	Name   string `json:"name,omitempty"`   // readable
	// Message is Text as lines: the headline, then the evidence, the cause and the fixes.
	Message string `json:"message"`
	Binary  string `json:"binary,omitempty"`
	Arch    string `json:"arch,omitempty"`
	// Fingerprint survives a relink, another link order, moved lines and a moved checkout.
	Fingerprint string `json:"fingerprint"`
	// RootCause is shared by all the findings that one change would mend.
	RootCause string         `json:"root_cause,omitempty"`
	Location  *Location      `json:"location,omitempty"`
	Related   []Related      `json:"related,omitempty"`
	Async     *Async         `json:"async,omitempty"`
	Copies    []ReportedCopy `json:"copies,omitempty"`
	// Repairable says that repair can mend it in the binary.
	Repairable bool `json:"repairable,omitempty"`
	// Names are all that the finding stands for, where that can be several. A baseline excuses those that it has.
	// Scope is shared by the findings among which a name means the same clash.
	Names []string `json:"names,omitempty"`
	Scope string   `json:"scope,omitempty"`

	// These are not in JSON.
	Former string `json:"-"` // the fingerprint that earlier releases gave it, where that was another
	Text   Text   `json:"-"`
	Type   string `json:"-"` // the readable name of the type that it is about
	Cause  Cause  `json:"-"`
	Calls  Calls  `json:"-"`

	// The command fills these in after the scan.
	Dependency        *Dependency   `json:"dependency,omitempty"`
	BaselineState     BaselineState `json:"baseline_state,omitempty"`
	SuppressionReason string        `json:"suppression_reason,omitempty"`
}

// Fingerprint is stored in users' baselines, so it never changes. One cause has the same one in every binary.
func Fingerprint(rule, identity string) string {
	sum := sha256.Sum256([]byte(rule + "\x00" + identity))
	return hex.EncodeToString(sum[:12])
}

// BaselineState says how a finding compares with an earlier report. It is empty where there is none.
type BaselineState string

// The baseline states, named as in SARIF.
const (
	New       BaselineState = "new"
	Updated   BaselineState = "updated" // known, but more serious now
	Unchanged BaselineState = "unchanged"
)

// Dependency marks a finding in code that is not the user's own.
type Dependency struct {
	Name       string   `json:"name"`
	OwnObjects []string `json:"own_objects,omitempty"` // the user's objects that hold a copy
}

// Location is a place in a source file. File is relative to the source root where it lies inside.
type Location struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
}

// Position returns a location as compilers write it.
func Position(at Location) string {
	if at.Line == 0 {
		return at.File
	}
	return at.File + ":" + strconv.Itoa(at.Line)
}

// Related is another place that takes part in a finding.
type Related struct {
	Location Location `json:"location"`
	Message  string   `json:"message"`
}

// Async describes the context of a Swift async function. Sizes are in bytes.
type Async struct {
	ContextSize     uint32 `json:"context_size,omitempty"`      // what the record in the binary declares
	FrameUsage      uint32 `json:"frame_usage,omitempty"`       // what the body's instructions reach
	BodyContextSize uint32 `json:"body_context_size,omitempty"` // what the record in the body's own object declares
	BodyFrom        string `json:"body_from,omitempty"`
	RecordFrom      string `json:"record_from,omitempty"`
	Entry           string `json:"entry,omitempty"` // the body's address in hex, only where it has no symbol
}

// ReportedCopy is one object's definition of the symbol or type.
type ReportedCopy struct {
	Object      string    `json:"object"`
	Image       string    `json:"image,omitempty"` // in a finding between images, the one that holds it
	ContextSize uint32    `json:"context_size,omitempty"`
	Size        uint64    `json:"size,omitempty"`
	Kept        bool      `json:"kept,omitempty"` // the binary is shown to hold this copy
	MinOS       string    `json:"min_os,omitempty"`
	Compiler    string    `json:"compiler,omitempty"`
	Optimized   *bool     `json:"optimized,omitempty"`
	Location    *Location `json:"location,omitempty"`
	// the file that the object was compiled from, in a finding outside the user's own code
	Source string `json:"-"`
}

// Optimization is empty where a copy does not record it.
func Optimization(c ReportedCopy) string {
	switch {
	case c.Optimized == nil:
		return ""
	case *c.Optimized:
		return "optimized"
	}
	return "not optimized"
}
