package overrun

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/testutil"
	"linkonce/internal/work"
)

// clientOf binds every import of a binary to the library that defines it, if there is one.
func clientOf(binary *object.File, libraries ...*object.File) Client {
	return Client{
		Binary: binary, Link: &link.Link{Inputs: &link.Inputs{Binary: binary}},
		Resolve: func(_ *object.File, name string) (*object.File, uint64) {
			for _, library := range append(libraries, binary) {
				for symbol := range library.Named(name) {
					if symbol.Binding != object.Local {
						return library, symbol.Addr
					}
				}
			}
			return nil, 0
		},
	}
}

func built(t *testing.T, name string) *object.File {
	path, _ := filepath.Abs(name)
	return testutil.Built(t, path)
}

func listed(overruns []*Object) (lines []string) {
	for _, o := range overruns {
		lines = append(lines, fmt.Sprintf("%s at %#x: %d of %d in %s", o.In.Name(), o.PC, o.Reach.End, o.Size,
			o.Culprit().Name()))
	}
	return lines
}

func TestBatchesAndWorkersChangeNothing(t *testing.T) {
	defer func(size uint64, steps int) { batchSize, mostCharted = size, steps }(batchSize, mostCharted)
	client := clientOf(testutil.File(t, "overrun", "gcc-O0-static", "app"))
	want := Check(&work.Pool{Context: t.Context(), Jobs: 1}, client)
	if len(want.Overruns) == 0 || len(want.Allocations) == 0 {
		t.Fatalf("got %d overruns and %d allocations", len(want.Overruns), len(want.Allocations))
	}
	for _, steps := range []int{0, mostCharted} {
		batchSize, mostCharted = 200, steps
		got := Check(&work.Pool{Context: t.Context(), Jobs: 7}, client)
		if !slices.Equal(listed(got.Overruns), listed(want.Overruns)) ||
			!slices.Equal(got.Allocations, want.Allocations) {
			t.Errorf("with %d steps kept: got %q, want %q", steps, listed(got.Overruns), listed(want.Overruns))
		}
	}
}

func TestFollowingOutwardMissesNoOverrunInAnotherImage(t *testing.T) {
	sources := testutil.Path("..", "src", "overrun")
	for _, compiler := range []string{"g++ -O0", "g++ -O2", "g++ -O2 -fno-plt", "clang++-19 -O2",
		"clang++-19 -O2 --target=aarch64-linux-gnu -fuse-ld=lld -nostdlib"} {
		t.Run(compiler, func(t *testing.T) {
			s := testutil.Enter(t)
			s.NeedLinuxCompilers()
			for name, macro := range map[string]string{"client": "-ULARGE", "library": "-DLARGE"} {
				s.Run(compiler+" -std=c++17 -w -g -fPIC -shared -o "+name+".so", macro, sources+"/"+name+".cpp")
			}
			client := clientOf(built(t, "client.so"), built(t, "library.so"))
			pool := &work.Pool{Context: t.Context()}
			all := newSurvey(pool, client, newSources(client))
			got := listed(all.batch(0, (*checker).checkOutward).Overruns)
			want := listed(only(Check(pool, client).Overruns, (*Object).Crosses))
			if len(want) < 10 {
				t.Fatalf("the whole check finds only %q", want)
			}
			for _, line := range want {
				if !slices.Contains(got, line) {
					t.Errorf("missed %s", line)
				}
			}
		})
	}
}

func TestFollowingOutwardSeesWhatAFunctionGivesItself(t *testing.T) {
	s := testutil.Enter(t)
	s.NeedLinuxCompilers()
	s.Write("library.c", "void fill(long *p) { p[40] = 0; }")
	s.Write("client.c", `void fill(long *);
static void walk(long *out, int depth) { long inner[2]; fill(out); if (depth) walk(inner, depth - 1); }
void start(long *out, int depth) { walk(out, depth); }`)
	s.Run("gcc -fPIC -shared -o library.so library.c")
	s.Run("gcc -fPIC -shared -o client.so client.c")
	client := clientOf(built(t, "client.so"), built(t, "library.so"))
	client.Outward = true
	if got := listed(Check(&work.Pool{Context: t.Context()}, client).Overruns); len(got) != 1 {
		t.Errorf("got %q", got)
	}
}
