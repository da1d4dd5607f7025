package object

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheFirstSearchesAgreeWithTheIndex(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sections := []Section{{Size: 300, Flags: Loaded}, {Addr: 320, Size: 300, Flags: Loaded}, {Size: 600}}
	symbols := make([]Symbol, 200)
	for i := range symbols {
		section := random.Int32N(4) - 1
		symbols[i] = Symbol{Addr: random.Uint64N(300), Size: random.Uint64N(4), Section: section}
		symbols[i].Addr += sections[max(section, 0)].Addr
		symbols[i].Flags = Label * SymbolFlags(random.IntN(5)/4)
	}
	indexed := &File{Sections: sections, Symbols: symbols}
	indexed.firstAfter(0)
	for addr := range uint64(640) {
		fresh := &File{Sections: sections, Symbols: symbols}
		if !slices.Equal(slices.Collect(fresh.At(addr)), slices.Collect(indexed.At(addr))) ||
			fresh.Covering(addr) != indexed.Covering(addr) {
			t.Fatalf("they differ at %d", addr)
		}
	}
}
