package track

import (
	"encoding/binary"
	"reflect"
	"slices"
	"testing"

	"linkonce/internal/object"
	"linkonce/internal/testutil"
)

// outline is what a chart says, apart from where its blocks start.
func outline(chart *Chart) any {
	furthest := map[Value]int64{}
	for _, step := range chart.Steps {
		if step.Kind == Touch {
			furthest[step.At.Region()] = max(furthest[step.At.Region()], step.End())
		}
	}
	return []any{furthest, chart.Calls, chart.NullTests, slices.Sorted(slices.Values(chart.Saves))}
}

func TestDecodingAheadChangesNoChart(t *testing.T) {
	defer func(most uint64) { mostAhead = most }(mostAhead)
	usual, compared := mostAhead, 0
	testutil.EachBinary(t, func(file *object.File) {
		im := NewImage(file, func(name string) bool { return Ending(name) != 0 })
		c := im.NewCharter(nil)
		for _, entry := range im.Starts() {
			if !file.Linked() || !im.NearCode(entry) {
				continue
			}
			mostAhead = 0
			want := outline(c.Chart(entry))
			mostAhead = usual
			if compared++; !reflect.DeepEqual(outline(c.Chart(entry)), want) {
				t.Errorf("%s at %#x: the charts differ", file.Name, entry)
			}
		}
	})
	if compared < 1000 {
		t.Errorf("only %d functions were compared", compared)
	}
}

func TestARarePathAtTheEndMakesNothingRunTwice(t *testing.T) {
	const length = 100
	const setEBX, clearEBX = "\xbb\x01\x00\x00\x00", "\x31\xdb"
	const ifZero, jump, nop, ret = "\x0f\x84", "\xe9", "\x90", "\xc3"
	distance := func(n int) string { return string(binary.LittleEndian.AppendUint32(nil, uint32(n))) }
	body := string(slices.Repeat([]byte(nop), length)) + ret
	c := charterOf(setEBX + ifZero + distance(len(body)) + body + clearEBX + jump + distance(-len(body)-7))
	if c.Chart(codeStart); c.Steps > length+10 {
		t.Errorf("%d instructions took %d steps", length+5, c.Steps)
	}
}

func TestATrapAfterACallIsNoAbortEvenWhereABranchLeadsToIt(t *testing.T) {
	const skipCall, callRDI, trap = "\x74\x02", "\xff\xd7", "\x0f\x0b"
	var kinds []StepKind
	for _, step := range charterOf(skipCall + callRDI + trap).Chart(codeStart).Steps {
		kinds = append(kinds, step.Kind)
	}
	if want := []StepKind{Fork, Throw, Stop, Abort, Stop}; !slices.Equal(kinds, want) {
		t.Errorf("got %v, want %v", kinds, want)
	}
}

const codeStart = 0x1000

type onlyCode struct{ object.Details }

func (onlyCode) FunctionStarts() []uint64 { return []uint64{codeStart} }

func charterOf(code string) *Charter {
	text := object.Section{Addr: codeStart, Size: uint64(len(code)), Flags: object.Loaded | object.Code}
	return NewImage(&object.File{
		Format: object.ELF, Kind: object.Shared, Arch: object.AMD64, Data: []byte(code), Details: onlyCode{},
		Sections: []object.Section{text},
	}, func(string) bool { return false }).NewCharter(nil)
}
