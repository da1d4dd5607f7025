package testutil

import (
	"errors"
	"slices"
	"testing"

	"linkonce/internal/object"
)

// Exercise is the body of a reader's fuzz target: it calls everything that decodes a file on demand.
func Exercise(t *testing.T, file *object.File, err error) {
	if err != nil {
		requireExplained(t, err)
		return
	}
	file.Build()
	for _, start := range file.FunctionStarts() {
		if unwinder, ok := file.Details.(object.Unwinder); ok {
			unwinder.LandingPad(start, start+16)
		}
	}
	_, err = file.ObjC()
	requireExplained(t, err)
	ExerciseLinkage(t, file)
	if noted := file.DebugMap(); len(noted) != len(file.Prelinks()) {
		t.Fatal("the debug map and its marks differ in length")
	}
	for _, entry := range file.DebugMap() {
		entry.Symbols()
	}
	for i, section := range file.Sections {
		for _, addr := range []uint64{section.Addr, section.Addr + section.Size - 8, section.Addr + section.Size} {
			file.From(addr)
			file.Covering(addr)
			file.PointerAt(addr)
		}
		contents, err := file.Inflate(i)
		requireExplained(t, err)
		if relocator, ok := file.Details.(object.Relocator); ok && relocator.HasRelocs(i) {
			requireExplained(t, relocator.Relocate(i, slices.Clone(contents)))
		}
		relocs, err := file.Relocs(i)
		requireExplained(t, err)
		for _, r := range relocs {
			file.Target(r)
		}
	}
	for i := range file.Symbols {
		exerciseSymbol(t, file, &file.Symbols[i])
	}
}

func exerciseSymbol(t *testing.T, file *object.File, s *object.Symbol) {
	file.Alignment(s)
	file.IsCode(s)
	file.Bytes(s)
	_, err := file.RelocsOf(s)
	requireExplained(t, err)
	for named := range file.Named(s.Name) {
		if named == s {
			return
		}
	}
	if s.Defined() && !s.Is(object.Label) {
		t.Fatalf("%q is not found by its name", s.Name)
	}
}

func requireExplained(t *testing.T, err error) {
	_, damaged := errors.AsType[*object.FormatError](err)
	_, unsupported := errors.AsType[*object.UnsupportedError](err)
	if err != nil && !damaged && !unsupported {
		t.Fatalf("an error that names no file: %v", err)
	}
}

// ExerciseLinkage is the body of a fuzz target for what an image tells the loader.
func ExerciseLinkage(t *testing.T, file *object.File) {
	_, err := file.Dynamic()
	requireExplained(t, err)
	file.Hooks()
	linkage, err := file.Linkage()
	if requireExplained(t, err); err != nil {
		return
	}
	for i := range linkage.Exports {
		export := &linkage.Exports[i]
		file.Bytes(&export.Symbol)
		if i < 100 && !slices.Contains(slices.Collect(linkage.Exported(object.KeyOf(export.Name))), export) {
			t.Fatalf("%q is not found by its name", export.Name)
		}
	}
}

// Overlaid returns a copy of a file with other bytes at an offset, so that a fuzzer works on just that part.
func Overlaid(data []byte, offset uint64, part []byte) []byte {
	data = slices.Clone(data)
	copy(data[min(offset, uint64(len(data))):], part)
	return data
}
