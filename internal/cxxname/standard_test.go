package cxxname_test

import (
	"slices"
	"testing"

	"linkonce/internal/cxxname"
	"linkonce/internal/object"
	"linkonce/internal/testutil"
)

func TestPlainOwnerAgreesWithTheDemangler(t *testing.T) {
	symbols := []string{
		"_ZN1a1BC2Ev", "_ZNK1a1B4sizeEv.cold", "_ZN12_GLOBAL__N_11A1fEv", "_ZN1a4nameB5cxx11Ev", "_ZN1aL1fEv",
		"_ZN1AC1IiEET_", "_ZN1AplEi", "_ZN1BCI21AEi", "_ZN1a1fIiEEvv", "_ZN1fE", "_ZN", "_ZN9a",
	}
	testutil.EachBinary(t, func(file *object.File) {
		for _, s := range file.Symbols {
			symbols = append(symbols, s.Name)
		}
	})
	plain := 0
	for _, symbol := range symbols {
		if owner := cxxname.PlainOwner([]string{}, symbol); owner != nil {
			plain++
			if name := cxxname.Parse(symbol); name.Template || name.Local || !slices.Equal(owner, name.Owner()) {
				t.Errorf("%s: got %q, want %q", symbol, owner, name.Owner())
			}
		}
	}
	if plain < 20 {
		t.Errorf("only %d names are plain", plain)
	}
}
