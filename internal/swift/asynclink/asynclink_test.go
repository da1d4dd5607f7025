package asynclink

import (
	"slices"
	"testing"

	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/swift/frame"
	"linkonce/internal/testutil"
	"linkonce/internal/work"
)

const (
	sleepFolder = "sleep-swift6.0-arm64-macos"
	napClosure  = "$s5PacerAAC3napAByxGySdYaYbKc_tcfcfA_ySdYaYbKcfU_"
)

// survey measures a fixture's binary, which may be "", with some of its objects.
func survey(t *testing.T, folder, binary string, objects ...string) *Survey {
	t.Helper()
	inputs := &link.Inputs{}
	for _, name := range objects {
		file := testutil.File(t, folder, name)
		inputs.Objects = append(inputs.Objects, file)
		inputs.Arch, inputs.Format = file.Arch, file.Format
	}
	if binary != "" {
		inputs.Binary = testutil.File(t, folder, binary)
		inputs.Arch, inputs.Format = inputs.Binary.Arch, inputs.Binary.Format
	}
	pool := &work.Pool{Context: t.Context()}
	s, err := Take(pool, link.Index(pool, inputs))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestSuspectsAreTracedToTheirObjects(t *testing.T) {
	all := []string{"Pacer.o", "Second.o", "Main.o"}
	for _, c := range []struct {
		binary       string
		objects      []string
		broken       bool
		name         string
		body, record string
	}{
		{"split", all, true, napClosure, "Pacer.o", "Second.o"},
		{"split-stripped", all, true, napClosure, "Pacer.o", "Second.o or Main.o"},
		{"split-stripped", nil, true, "", "", ""},
		{"by-lld", all, false, napClosure, "Pacer.o", "Pacer.o"},
		{"", []string{"Prelinked.o"}, true, napClosure, "Prelinked.o", "Prelinked.o"},
	} {
		suspects, err := survey(t, sleepFolder, c.binary, c.objects...).Suspects()
		if err != nil || len(suspects) != 1 {
			t.Fatalf("%+v: %d suspects, and error %v", c, len(suspects), err)
		}
		got := suspects[0]
		body, record := got.Bodies.Objects(" or "), got.Records.Objects(" or ")
		if got.Broken() != c.broken || got.Name != c.name || body != c.body || record != c.record {
			t.Errorf("%+v: %q, broken %v, body from %q, record from %q", c, got.Name, got.Broken(), body, record)
		}
	}
}

func TestPairsConflictOnlyWhereSizesDiffer(t *testing.T) {
	for objects, want := range map[[2]string]bool{{"Pacer.o", "Main.o"}: true, {"Second.o", "Main.o"}: false} {
		pairs := survey(t, sleepFolder, "", objects[:]...).Pairs
		i := slices.IndexFunc(pairs, func(p *Pair) bool { return p.Name == napClosure })
		if i < 0 || len(pairs[i].Definitions) != 2 || pairs[i].Conflicts() != want {
			t.Errorf("%v: no pair of two copies whose Conflicts is %v", objects, want)
		}
	}
}

func TestEachObjectIsLetGoBeforeTheNextIsRead(t *testing.T) {
	const rewritten = 7
	pool := &work.Pool{Context: t.Context(), Jobs: 1}
	inputs := &link.Inputs{Binary: testutil.File(t, sleepFolder, "split")}
	inputs.Arch, inputs.Format = inputs.Binary.Arch, inputs.Binary.Format
	// A size shows whether it was read before the first object was let go, or after.
	rewrite := func([]byte) {
		for _, file := range inputs.Objects {
			for record := range file.Named(napClosure + "Tu") {
				frame.Declare(file, record.Addr, rewritten)
			}
		}
	}
	for _, name := range []string{"Pacer.o", "Second.o", "Main.o"} {
		file := testutil.File(t, sleepFolder, name)
		file.Bulk, file.Evict = make([]byte, 1<<20), rewrite
		inputs.Objects = append(inputs.Objects, file)
	}
	s, err := Take(pool, link.Index(pool, inputs))
	if err != nil {
		t.Fatal(err)
	}
	var sizes []uint32
	nap := slices.IndexFunc(s.Pairs, func(p *Pair) bool { return p.Name == napClosure })
	for _, d := range s.Pairs[nap].Definitions {
		sizes = append(sizes, d.Size)
	}
	if want := []uint32{128, rewritten, rewritten}; !slices.Equal(sizes, want) {
		t.Errorf("sizes %v, want %v", sizes, want)
	}
}

func TestPrivateBodies(t *testing.T) {
	for other, differ := range map[string]bool{"Same.o": false, "OtherCode.o": true, "OtherCallee.o": true} {
		pairs := survey(t, "forwarder-arm64-macos", "", "Base.o", other).Pairs
		if len(pairs) != 1 {
			t.Fatalf("%s: %d pairs", other, len(pairs))
		}
		bodies, err := pairs[0].PrivateBodies(func(*object.File) string { return "alike" })
		if err != nil || bodies.Differ != differ || len(bodies.Kinds) == 2 != differ {
			t.Errorf("%s: %d kinds, differ %v, error %v", other, len(bodies.Kinds), bodies.Differ, err)
		}
	}
}

func TestDescribe(t *testing.T) {
	var all Definitions
	for i, name := range []string{"a.o", "b.o", "c.o", "d.o"} {
		all = append(all, Definition{File: &object.File{Name: name}, Size: uint32(32 + i/2*16)})
	}
	for count, want := range map[int]string{
		0: "an object that was not scanned",
		1: "a.o (32 bytes)",
		2: "a.o or b.o (32 bytes; they cannot be told apart)",
		4: "a.o or b.o or c.o or 1 more (they cannot be told apart)",
	} {
		if got := all[:count].Describe(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
