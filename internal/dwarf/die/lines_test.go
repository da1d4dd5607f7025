package die

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestWantedRowsAreThoseThatReachIntoARange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	u := load(t, "overrun", "gcc-O0-static", "app")[0].Units[0]
	all := u.Rows()
	for range 200 {
		wanted := make([]Range, 1+random.IntN(8))
		for i := range wanted {
			low := all[random.IntN(len(all))].Low + random.Uint64N(3)
			wanted[i] = Range{low, low + 1 + random.Uint64N(100)}
		}
		want := slices.DeleteFunc(slices.Clone(all), func(row Row) bool {
			return !slices.ContainsFunc(wanted, func(r Range) bool { return r.Low < row.High && row.Low < r.High })
		})
		if got := u.Rows(Joined(wanted)...); !slices.Equal(got, want) {
			t.Fatalf("%v has %d rows, want %d", wanted, len(got), len(want))
		}
	}
}
