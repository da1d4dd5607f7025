package load

import (
	"cmp"
	"fmt"
	"slices"
	"testing"

	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/testutil"
	"linkonce/internal/work"
)

func executablesHeld(set *Set) (count int) {
	for _, each := range set.store.sources {
		if len(each.files) > 0 && each.files[0].Kind == object.Executable {
			count++
		}
	}
	return count
}

func TestExecutablesAreHandedOverInBatches(t *testing.T) {
	s := testutil.Enter(t, sleep)
	for i := range 2*BatchSize + 1 {
		s.Write(fmt.Sprintf("out/%02d", i), s.Read("split-prelinked"))
	}
	s.Move("Prelinked.o", "out/Prelinked.o")
	var got []string
	var first *object.File
	var held []int // executables, at each call
	set := Open(&work.Pool{Context: t.Context(), Jobs: 1}, Request{
		Paths: []string{"out"},
		Use: func(set *Set, links []*link.Inputs, _ []*link.Program) {
			got = append(got, outline(&Set{Links: links})...)
			first = cmp.Or(first, links[0].Binary)
			held = append(held, executablesHeld(set))
		},
	})
	defer set.Close()
	if want := outline(open(t, "out")); !slices.Equal(append(got, outline(set)...), want) {
		t.Errorf("the calls gave\n%v\nwant\n%v", got, want)
	}
	if want := []int{2 * BatchSize, BatchSize + 1, 1}; !slices.Equal(held, want) {
		t.Errorf("%v executables were held, want %v: those in use, and the next batch", held, want)
	}
	if first.Symbols != nil {
		t.Errorf("%s was not forgotten", first.Name)
	}
}

func TestALibrarysObjectsAreReadAfterTheNextBatch(t *testing.T) {
	s := testutil.Enter(t, twiceApple)
	var request Request
	for i := range 2 * BatchSize {
		for _, name := range []string{"app", "libaudio.dylib", "libvideo.dylib"} {
			s.Write(fmt.Sprintf("%d/%s", i, name), s.Read(name))
		}
		request.Paths = append(request.Paths, fmt.Sprintf("%d/app", i))
	}
	var held []int
	request.Use = func(set *Set, _ []*link.Inputs, programs []*link.Program) {
		programs[0].Images[1].Inputs()
		held = append(held, executablesHeld(set))
	}
	Open(&work.Pool{Context: t.Context(), Jobs: 2}, request).Close()
	if want := []int{2 * BatchSize, BatchSize}; !slices.Equal(held, want) {
		t.Errorf("%v executables were held, want %v", held, want)
	}
}

func TestLargeExecutablesMakeShortBatches(t *testing.T) {
	for size, want := range map[int64]int{1: BatchSize, batchBytes / 3: 3, 2 * batchBytes: 1} {
		if got := batchLength(slices.Repeat([]entry{{source: &source{size: size}}}, 20)); got != want {
			t.Errorf("a batch has %d executables of %d bytes, want %d", got, size, want)
		}
	}
}
