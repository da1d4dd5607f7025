package overrun

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"linkonce/elf"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/testutil"
	"linkonce/internal/work"
)

func check(t testing.TB, file *object.File) *Result {
	alone := &link.Link{Inputs: &link.Inputs{Binary: file}}
	return Check(&work.Pool{Context: t.Context()}, Client{Binary: file, Link: alone})
}

// FuzzCheck overwrites a part of a binary, and wants no panic.
func FuzzCheck(f *testing.F) {
	files := []*object.File{
		testutil.File(f, "overrun", "gcc-O0-static", "app"),
		testutil.File(f, "overrun", "clang_arm64-O2-dynamic", "app"),
	}
	random := rand.NewChaCha8([32]byte{})
	for range 100 {
		damage := make([]byte, 64)
		_, _ = random.Read(damage)
		f.Add(uint(random.Uint64()), damage)
	}
	f.Fuzz(func(t *testing.T, at uint, damage []byte) {
		file := files[at%uint(len(files))]
		data := bytes.Clone(file.Data)
		copy(data[at/2%uint(len(data)):], damage)
		if damaged, err := elf.Parse("damaged", data); err == nil {
			for _, o := range check(t, damaged).Overruns {
				last, offset := o.Reach.Last()
				last.In.Describe(last.Access(offset))
			}
		}
	})
}

// BenchmarkCheck follows the objects of each binary, with nothing kept between rounds but the parsed file.
func BenchmarkCheck(b *testing.B) {
	var files []*object.File
	testutil.EachBinary(b, func(file *object.File) { files = append(files, file) })
	for b.Loop() {
		for _, file := range files {
			check(b, file.WithData(file.Data))
		}
	}
}

func TestATargetWithoutADecoderIsSaidToBeUnchecked(t *testing.T) {
	file := testutil.File(t, "overrun", "gcc-O0-static", "app")
	file = file.WithData(file.Data)
	file.Arch = "pdp11"
	if result := check(t, file); len(result.Overruns) > 0 || len(result.Gaps) != 1 || result.Gaps[0] != noDecoder {
		t.Errorf("got %d overruns and the gaps %q", len(result.Overruns), result.Gaps)
	}
}
