package match

import (
	"testing"

	"linkonce/internal/arch/target"
	"linkonce/internal/object"
)

func TestOnlyAShrinkingFieldMayBeShortened(t *testing.T) {
	piece := Piece{Bytes: []byte("ab........cd....ef"), Relocs: []object.Reloc{
		{Offset: 2, Size: 8, Shrinks: true}, {Offset: 12, Size: 4},
	}}
	for linked, want := range map[string]bool{
		"ab12345678cd1234ef": true, "ab1234cd1234ef": true, "abcd1234ef": true, "abcdcd1234ef": true,
		"ab123cd1234ef": false, "ab1234cd12ef": false, "ab1234cx1234ef": false, "ab1234cd1234e": false,
	} {
		if piece.Matches([]byte(linked), 0) != want {
			t.Errorf("%s matches: %v", linked, !want)
		}
	}
}

func TestOnlyAThumbBranchAcrossTwoPagesMayBeRedirected(t *testing.T) {
	const nop, branch, toVeneer = "\x00\xbf", "\xff\xf7\x00\xb8", "\x00\xf0\x40\xb8"
	piece := Piece{Bytes: []byte(nop + branch + nop), Target: target.For("arm", object.ELF)}
	for addr, want := range map[uint64]bool{0x1ffc: true, 0x1ff8: false} {
		if piece.Matches([]byte(nop+toVeneer+nop), addr) != want {
			t.Errorf("at %#x it matches: %v", addr, !want)
		}
	}
}
