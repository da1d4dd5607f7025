package rules

import (
	"bytes"
	"cmp"
	"fmt"

	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/run"
	"linkonce/internal/swift/asynclink"
	"linkonce/internal/swift/frame"
	"linkonce/internal/symname"
)

// plantedShortfall is the smallest step by which two real copies differ.
const plantedShortfall = 16

// plantOverruns shrinks every async record in a copy of each binary.
func plantOverruns(p *run.Pass, result *finding.SelfTestResult) {
	for _, code := range AsyncSurvey.Of(p.Subject).Code {
		plantIn(p, code, result)
	}
}

func plantIn(original *run.Pass, code asynclink.Code, result *finding.SelfTestResult) {
	defer original.Pool.Pass("selftest")()
	copied := code.File.WithData(bytes.Clone(code.File.Data))
	var planted []*frame.Function
	for i := range code.Functions {
		if f := &code.Functions[i]; f.ContextSize >= code.Image.HeaderSize()+plantedShortfall {
			frame.Declare(copied, f.Record, f.ContextSize-plantedShortfall)
			planted = append(planted, f)
		}
	}
	caught := overrunRecords(original, copied)
	result.AsyncFunctions += len(code.Functions)
	result.Planted += len(planted)
	for _, f := range planted {
		if caught[f.Record] {
			result.Caught++
			continue
		}
		name := cmp.Or(symname.Readable(f.Name), f.Unnamed())
		result.Missed = append(result.Missed, finding.MissedFault{
			Name: name, Binary: copied.Name, Arch: string(copied.Arch), Reason: whyMissed(f),
		})
	}
}

// overrunRecords returns the addresses of the records that the rule would report in a file by itself.
func overrunRecords(original *run.Pass, file *object.File) map[uint64]bool {
	alone := &link.Inputs{Binary: file, Debug: original.Link.Debug, Arch: file.Arch, Format: file.Format}
	records := map[uint64]bool{}
	for _, h := range OverrunsOf(original.Run, alone, nil) {
		records[h.Record] = true
	}
	return records
}

func whyMissed(f *frame.Function) string {
	switch {
	case f.Partial != "":
		return "only partly analysed: " + f.Partial
	case f.Furthest.End()+plantedShortfall > f.ContextSize:
		return "its record has no symbol, and nothing is seen to use it"
	}
	return fmt.Sprintf("its own code reaches only %d of %d bytes; the rest is unused or handed to other code",
		f.Furthest.End(), f.ContextSize)
}
