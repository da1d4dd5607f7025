package debuginfo

import (
	"math/rand/v2"
	"testing"

	"linkonce/internal/dwarf/die"
)

func TestSpansAgreeWithASearchOfEveryOwner(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		owners := make([][]die.Range, random.IntN(12))
		for i := range owners {
			for range random.IntN(3) {
				low := random.Uint64N(60)
				owners[i] = append(owners[i], die.Range{Low: low, High: low + random.Uint64N(20)})
			}
		}
		all := spansOf(owners, func(ranges []die.Range) []die.Range { return ranges })
		for addr := range uint64(81) {
			want := len(owners) - 1
			for want >= 0 && die.Holding(owners[want], addr) < 0 {
				want--
			}
			if got := all.lastHolding(addr); got != want {
				t.Fatalf("%v: %d is held by %d, want %d", owners, addr, got, want)
			}
		}
	}
}
