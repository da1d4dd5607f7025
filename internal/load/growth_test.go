package load

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/testutil"
)

// suite is a test program with its objects, which stands for many: each copy has its own number in its names, and in
// the code of main.
type suite struct {
	testutil.Scratch
	files map[string]string
}

func buildSuite(t *testing.T) suite {
	s := suite{testutil.Enter(t), map[string]string{}}
	s.NeedLinuxCompilers()
	// Both functions are large enough to search for, and the number is far from the middle of main.
	const main = "int helper(int); int main(int n, char **w) { n ^= 0x5a5a5a5a; " +
		"n = n * n + w[0][0]; n = n * 3 + w[0][1]; n = n * 5 + w[0][2]; return helper(n); }"
	s.Write("tQQQQ.c", main)
	s.Write("main.c", main)
	s.Write("common.c", "int helper(int x) { int sum = 1; while (x--) sum += x * 7; return sum; }")
	s.Write("empty.c", "typedef int nothing;")
	s.Run("gcc -g -c tQQQQ.c main.c common.c empty.c")
	s.Run("gcc tQQQQ.o common.o empty.o -o named")
	s.Run("gcc main.o common.o -o plain")
	s.Run("gcc -s tQQQQ.o common.o -o stripped")
	s.Run("gcc -g -flto -c tQQQQ.c -o bitcode.o")
	s.Run("gcc -g -flto bitcode.o common.o -o lto")
	for _, name := range strings.Fields("tQQQQ.o main.o common.o empty.o bitcode.o named plain stripped lto") {
		s.files[name] = s.Read(name)
	}
	return s
}

// write copies files, which a layout gives as FROM:TO. It returns the outline that the readable objects should give.
func (s suite) write(folder, layout string, count int) (links []string) {
	for i := range count {
		number := fmt.Sprintf("%04d", i)
		var paths []string
		for pair := range strings.FieldsSeq(layout) {
			from, to, _ := strings.Cut(pair, ":")
			to = folder + "/" + strings.ReplaceAll(to, "N", number)
			s.Write(to, strings.NewReplacer("QQQQ", number, "ZZZZ", number).Replace(s.files[from]))
			s.Must(os.Chmod(to, 0o755))
			if from != "bitcode.o" {
				paths = append(paths, to)
			}
		}
		links = append(links, paths[0]+": "+strings.Join(paths[1:], " "))
	}
	return links
}

// allocations stands for the work that something does, and unlike its time is the same on a busy machine.
func allocations(do func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return float64(after.Mallocs - before.Mallocs)
}

func TestFindingObjectsGrowsWithThePrograms(t *testing.T) {
	s := buildSuite(t)
	for name, layout := range map[string]string{
		"automake":       "named:tN tQQQQ.o:tN.o common.o:tN-common.o empty.o:tN-empty.o",
		"folders":        "plain:tN/run main.o:tN/main.o common.o:tN/common.o",
		"apart":          "plain:bin/tN main.o:obj/tN.dir/main.o common.o:obj/tN.dir/common.o",
		"stripped":       "stripped:tN common.o:tN-common.o tQQQQ.o:tN.o",
		"named":          "named:tN tQQQQ.o:tN.o common.o:tN-common.o",
		"named-stripped": "stripped:tN tQQQQ.o:tN.o common.o:tN-common.o",
		"lto":            "lto:tN bitcode.o:tN.o common.o:tN-common.o",
	} {
		work := map[int]float64{}
		for _, count := range []int{20, 200} {
			folder := fmt.Sprint(name, count)
			want := s.write(folder, layout, count)
			paths := []string{folder}
			if strings.HasPrefix(name, "named") {
				paths = strings.Fields(strings.ReplaceAll(strings.Join(want, " "), ":", ""))
			}
			var set *Set
			work[count] = allocations(func() { set = open(t, paths...) })
			if got := outline(set)[:len(set.Links)]; !slices.Equal(got, want) {
				t.Errorf("%s gives %q, want %q", folder, got, want)
			}
		}
		if growth := work[200] / work[20]; growth > 12 {
			t.Errorf("%s: ten times the programs take %.0f times the work", name, growth)
		}
	}
}

func TestLookingInVainGrowsWithThePrograms(t *testing.T) {
	s := buildSuite(t)
	s.files["edited.o"] = strings.ReplaceAll(s.files["tQQQQ.o"], "ZZZZ", "YYYY")
	work := map[int]float64{}
	for _, count := range []int{60, 600} {
		folder := fmt.Sprint("edited", count)
		s.write(folder, "named:tN edited.o:tN.o common.o:tN-common.o", count)
		work[count] = allocations(func() { open(t, folder) })
	}
	if growth := work[600] / work[60]; growth > 12 {
		t.Errorf("ten times the programs take %.0f times the work", growth)
	}
}

// One that no program prefers was named all the same, and may be in any.
func TestManyNamedBuildsOfOneObjectAreSharedOutByPlace(t *testing.T) {
	s := buildSuite(t)
	want := s.write("build", "plain:tN/run main.o:tN/main.o common.o:tN/common.o", 2*fewDefiners)
	named := strings.ReplaceAll(strings.Join(want, " "), ":", "")
	expect(t, named, want...)
	for i := range want {
		want[i] += " common.o"
	}
	expect(t, named+" common.o", want...)
}

// The search among many starts at the nearest, but place never outweighs what the binary shows.
func TestNearObjectsOfAnotherBuildArePassedOver(t *testing.T) {
	s := buildSuite(t)
	s.Write("other/common.c", "int helper(int x) { return x * 9 + 2; }")
	s.Run("gcc -g -c other/common.c -o code.o")
	s.Run("gcc -g -fno-common -c common.c -o flags.o") // the same code, but not the binary's unit
	for i := range 3 * fewDefiners {
		s.Write(fmt.Sprintf("build/bin/app-%d.o", i), s.Read([]string{"code.o", "flags.o"}[i%2]))
	}
	s.Move("plain", "build/bin/app")
	s.Move("main.o", "build/bin/main.o")
	s.Move("common.o", "build/far/away/common.o")
	expect(t, "build", "build/bin/app: build/bin/main.o build/far/away/common.o")
}
