package track

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"linkonce/internal/arch/arm64"
	"linkonce/internal/arch/instr"
	"linkonce/internal/object"
)

// recorder is a convention that writes down what it is told.
type recorder struct {
	Convention
	told []any
}

func (r *recorder) Called(_ *State, callee string, pc uint64) { r.told = append(r.told, callee, pc) }
func (r *recorder) Stored(_ *State, addr, v Value)            { r.told = append(r.told, addr, v) }

func TestPlainWordsDoWhatTheirDecodingDoes(t *testing.T) {
	const pc = 0x10_0ff8
	image := &Image{File: &object.File{Arch: object.ARM64, Kind: object.Relocatable}, Arch: arm64.Arch}
	image.library = map[uint64]string{pc + 4: "memset", pc - 4: "other"}
	values := []Value{Unknown, Unknown, Own, Own + 24, EntryStack - 32, Foreign, Number(16), addressZero + pc}
	forms := []struct{ fixed, free uint32 }{
		{0xf8000000, 0x01c01fff}, {0xf8000000, 0x007fffff}, {0xaa0003e0, 0x001f001f}, {0x91000000, 0x407fffff},
		{0x94000001, 0}, {0x97ffffff, 0}, {0x90000000, 0x60ffffff}, {0xa8000000, 0x01c1ffff}, {0xa8000000, 0x01ffffff},
		{0x92000000, 0x207fffff}, {0, 0xffffffff},
	}
	random, plain := rand.New(rand.NewPCG(1, 2)), 0
	var sides [2]*Analyzer
	for i := range sides {
		sides[i] = image.NewAnalyzer(nil, Options{Alignment: 16, ReturnSlot: Own + 8})
	}
	for round := range 20_000 {
		form := forms[round%len(forms)]
		code := binary.LittleEndian.AppendUint32(nil, form.fixed|random.Uint32()&form.free)
		var start State
		start.reset()
		for r := range instr.None {
			start.Regs[r] = values[random.IntN(len(values))]
			start.Write(values[2+random.IntN(3)]+Value(8*random.IntN(4)), WordSize, values[random.IntN(len(values))])
		}
		outcome := func(a *Analyzer, do func(*Analyzer)) string {
			notes := &recorder{}
			a.convention, a.current, a.tracing = notes, &block{}, true
			a.state.copyFrom(&start)
			do(a)
			return fmt.Sprint(a.state, a.current.accesses, a.current.ranTo, notes.told)
		}
		var taken uint64
		got := outcome(sides[0], func(a *Analyzer) { taken = a.runPlain(&a.state, code, pc, true) })
		want := outcome(sides[1], func(a *Analyzer) {
			var in instr.Inst
			if a.arch.Decode(code, pc, &in); taken > 0 && in.Op == instr.Call {
				a.noteRunTo(pc)
				a.call(&a.state, a.destination(&a.state, &in, pc), pc, 0)
			} else if taken > 0 {
				a.step(&a.state, &in, pc)
			}
		})
		if plain += int(taken / 4); got != want {
			t.Fatalf("%s gives\n%s\nwant\n%s", arm64.Arch.Text(code, pc), got, want)
		}
	}
	if plain < 10_000 {
		t.Errorf("only %d words were plain", plain)
	}
}
