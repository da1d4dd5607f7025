package frame

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/arch/track"
	"linkonce/internal/object"
	"linkonce/internal/testutil"
	"linkonce/internal/work"
)

var zoo = []string{
	"zoo-swift6.0-arm64-macos/Onone", "zoo-swift6.0-arm64-macos/O", "zoo-swift6.0-arm64-macos/Osize",
	"zoo-swift6.0-arm64e-macos/O", "zoo-swift6.0-x86_64-macos/Onone", "zoo-swift6.0-x86_64-macos/Osize",
}

const headerSize = 16

func measure(t testing.TB, file *object.File) []Function {
	functions, _ := NewImage(file).Functions(&work.Pool{Context: t.Context()}, file)
	return functions
}

func withoutSymbols(file *object.File) *object.File {
	stripped := file.WithData(file.Data)
	stripped.Symbols = nil
	return stripped
}

func TestTraps(t *testing.T) {
	for name, count := range map[string]int{"arm64": 24, "x86_64": 6} {
		functions := measure(t, testutil.File(t, "traps", name))
		if len(functions) != count {
			t.Errorf("%s: found %d functions, want %d", name, len(functions), count)
		}
		for _, f := range functions {
			t.Run(name+"/"+strings.TrimPrefix(f.Name, "$s"), func(t *testing.T) {
				if f.Furthest.End() != f.ContextSize {
					t.Errorf("uses %#x, want %#x", f.Furthest.End(), f.ContextSize)
				}
				if want := strings.HasPrefix(f.Name, "$spartial"); want != (f.Partial != "") {
					t.Errorf("partial: %q, want %v", f.Partial, want)
				}
			})
		}
	}
}

func TestDataThatLooksLikeARecordIsNoOverrun(t *testing.T) {
	functions := measure(t, testutil.File(t, "traps", "arm64-stripped"))
	if len(functions) < 15 {
		t.Errorf("found only %d functions", len(functions))
	}
	for _, f := range functions {
		if f.Overruns() {
			t.Errorf("record at %#x: %+v", f.Record, f)
		}
	}
}

// Optimized programs have helpers that leave the context register alone and hand a code address to the runtime.
// Data that points to one must not make it an async function.
func TestATailCallIntoTheRuntimeIsNoAwait(t *testing.T) {
	for callee, want := range map[string]int{"swift_task_switch": 1, "swift_once": 0} {
		const adr, branch, ret = 0x10000040, 0x14000002, 0xd65f03c0 // adr x0, +8; b +8; ret
		data, _ := binary.Append(nil, binary.LittleEndian, []uint64{branch<<32 | adr, ret<<32 | ret})
		for i, size := range []uint32{headerSize, 64, 4 << 20} {
			data, _ = binary.Append(data, binary.LittleEndian, []uint32{uint32(-16 - 8*i), size})
		}
		file := &object.File{
			Format: object.ELF, Kind: object.Executable, Arch: object.ARM64, Data: data, Details: bareDetails{},
			Sections: []object.Section{
				{Name: ".text", Addr: codeAddr, Size: 16, Flags: object.Loaded | object.Code},
				{Name: ".data", Addr: codeAddr + 16, Offset: 16, Size: 24, Flags: object.Loaded},
			},
			Symbols: []object.Symbol{{Name: "helper", Addr: codeAddr}, {Name: callee, Addr: codeAddr + 12}},
		}
		if found := measure(t, file); len(found) != want || want > 0 && found[0].ContextSize != headerSize {
			t.Errorf("through %s: %+v", callee, found)
		}
	}
}

func TestCompiledCodeIsMeasuredToWithinOneStep(t *testing.T) {
	for _, path := range zoo {
		functions := measure(t, testutil.File(t, path))
		if len(functions) < 50 {
			t.Errorf("%s: found only %d functions", path, len(functions))
		}
		for _, f := range functions {
			if f.Overruns() || f.Partial != "" || f.ContextSize > headerSize && f.Furthest.End()+16 <= f.ContextSize {
				t.Errorf("%s: %s uses %d of %d bytes %s", path, f.Name, f.Furthest.End(), f.ContextSize, f.Partial)
			}
		}
	}
}

func TestRecordsAreFoundWithoutSymbols(t *testing.T) {
	records := func(functions []Function) (addrs []uint64) {
		for _, f := range functions {
			addrs = append(addrs, f.Record)
		}
		return addrs
	}
	for _, path := range zoo {
		file := testutil.File(t, path)
		named, found := records(measure(t, file)), records(measure(t, withoutSymbols(file)))
		if !slices.Equal(named, found) {
			t.Errorf("%s: found %x, want %x", path, found, named)
		}
	}
}

// In these links the losing copies' parts, and on ELF their records too, remain beside the winner's.
func TestTheSplitPairIsTheOnlyOverrun(t *testing.T) {
	for path, overruns := range map[string]int{
		"sleep-swift6.0-arm64-macos/split": 1, "sleep-swift6.0-arm64e-macos/split": 1,
		"sleep-swift6.0-x86_64-macos/split":  1,
		"sleep-swift6.0-aarch64-linux/split": 1, "sleep-swift6.0-x86_64-linux/split": 1,
		"sleep-swift6.0-arm64-macos/by-lld": 0, "sleep-swift6.0-arm64-macos/reversed": 0,
		"sleep-swift6.0-x86_64-linux/reversed": 0,
	} {
		file := testutil.File(t, path)
		for _, file := range []*object.File{file, withoutSymbols(file)} {
			found := slices.DeleteFunc(measure(t, file), func(f Function) bool { return !f.Overruns() })
			if len(found) != overruns ||
				overruns > 0 && (found[0].Furthest.Offset != 0x70 || !found[0].Furthest.Write) {
				t.Errorf("%s with %d symbols: %+v", path, len(file.Symbols), found)
			}
		}
	}
}

func TestAnObjectMeasuresAsItDoesOnceLinked(t *testing.T) {
	for _, folder := range []string{
		"sleep-swift6.0-arm64-macos", "sleep-swift6.0-x86_64-macos", "sleep-swift6.0-x86_64-linux",
	} {
		resolved, err := testutil.File(t, folder, "Pacer.o").Resolved()
		if err != nil {
			t.Fatal(err)
		}
		linked := map[string]uint32{}
		for _, f := range measure(t, testutil.File(t, folder, "split")) {
			linked[f.Name] = f.Furthest.End()
		}
		functions := measure(t, resolved)
		for _, f := range functions {
			if f.Furthest.End() != linked[f.Name] || f.Partial != "" {
				t.Errorf("%s: %s uses %d %s, want %d", folder, f.Name, f.Furthest.End(), f.Partial, linked[f.Name])
			}
		}
		if len(functions) < 3 {
			t.Errorf("%s: found only %d functions", folder, len(functions))
		}
	}
}

type bareDetails struct{ object.Details }

func (bareDetails) FunctionStarts() []uint64        { return nil }
func (bareDetails) PointerAt(uint64) object.Pointer { return object.Pointer{} }

const codeAddr = 0x10000

func imageOf(arch object.Arch, code []byte) *Image {
	return NewImage(&object.File{
		Format: object.ELF, Kind: object.Executable, Arch: arch, Data: code, Details: bareDetails{},
		Sections: []object.Section{{
			Name: ".text", Addr: codeAddr, Size: uint64(len(code)), Flags: object.Loaded | object.Code,
		}},
	})
}

func TestAFunctionBeyondTheBoundIsPartial(t *testing.T) {
	const store, skipNext = 0xf9020ac1, 0xb4000041 // str x1, [x22, #0x410]; cbz x1, +8
	step := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, skipNext), store)
	within := imageOf(object.ARM64, bytes.Repeat(step, 1000)).NewAnalyzer().Measure(Declaration{Entry: codeAddr})
	if within.Furthest.End() != 0x418 {
		t.Errorf("within the bound: %+v", within)
	}
	beyond := imageOf(object.ARM64, bytes.Repeat(step, 1<<16+1)).NewAnalyzer().Measure(Declaration{Entry: codeAddr})
	if beyond.Partial != track.TooLarge || beyond.Furthest.End() != 0 {
		t.Errorf("beyond the bound: %+v", beyond)
	}
}

func TestTheOrderOfFunctionsDoesNotChangeTheirUsage(t *testing.T) {
	file := testutil.File(t, "zoo-swift6.0-arm64-macos/Osize")
	functions, analyzer := measure(t, file), NewImage(file).NewAnalyzer()
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(functions)) {
		if got := analyzer.Measure(functions[i].Declaration); got.Furthest != functions[i].Furthest {
			t.Errorf("%s: %+v, want %+v", functions[i].Name, got.Furthest, functions[i].Furthest)
		}
	}
}

func FuzzMeasure(f *testing.F) {
	for _, name := range []string{"arm64", "x86_64"} {
		file := testutil.File(f, "traps", name)
		for _, function := range measure(f, file) {
			code := file.From(function.Entry)
			f.Add(file.Arch.IsARM(), code[:min(len(code), 128)])
		}
	}
	f.Fuzz(func(t *testing.T, arm bool, code []byte) {
		image := imageOf(map[bool]object.Arch{true: object.ARM64, false: object.AMD64}[arm], code)
		measured, traced := image.NewAnalyzer().Measure(Declaration{Entry: codeAddr}),
			image.NewAnalyzer().Trace(Declaration{Entry: codeAddr})
		if measured.Furthest != traced.Furthest {
			t.Errorf("measured %+v, traced %+v", measured.Furthest, traced.Furthest)
		}
		for _, access := range traced.Accesses {
			if access.End() > traced.Furthest.End() || image.Describe(access) == "" {
				t.Errorf("%+v is beyond %+v", access, traced.Furthest)
			}
		}
		image.Uses()
	})
}

// BenchmarkMeasure analyses every async function of the binaries on one core, with nothing kept between rounds.
func BenchmarkMeasure(b *testing.B) {
	images := map[*Image][]Function{}
	testutil.EachBinary(b, func(file *object.File) {
		images[NewImage(file)] = measure(b, file)
	})
	steps := 0
	for b.Loop() {
		for image, functions := range images {
			analyzer := image.NewAnalyzer()
			for i := range functions {
				analyzer.Measure(functions[i].Declaration)
			}
			steps += analyzer.track.Steps
		}
	}
	b.ReportMetric(float64(steps)/b.Elapsed().Seconds(), "steps/s")
}
