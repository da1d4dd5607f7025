package objc

import (
	"bytes"
	"slices"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/listing"
	"linkonce/internal/link/match"
	"linkonce/internal/object"
)

// maxCallees bounds how many functions are compared for one pair of methods.
const maxCallees = 64

// function is code at an address of a file.
type function struct {
	*Metadata
	addr uint64
}

// sameCode reports whether two methods cannot be shown to differ, with what they call in their own files.
func sameCode(a, b function) bool {
	if !a.File.Linked() {
		return a.digest() == b.digest()
	}
	queue := [][2]function{{a, b}}
	for i := 0; i < len(queue); i++ {
		x, y := queue[i][0], queue[i][1]
		var paged instr.Mask // the registers that have held a page, wherever control went from there
		if x != y && !slices.EqualFunc(x.steps(x.size()), y.steps(y.size()), func(s, t listing.Step) bool {
			if s.Flags&instr.Page != 0 {
				paged |= s.Reg.Bit()
			}
			if s.Target == nil || t.Target == nil { // a linker may have relaxed one side's way to an address
				relaxed := s.Target != t.Target || isPadding(s.Bytes) || isPadding(t.Bytes) || paged&s.Base.Bit() != 0
				return relaxed || s.Op == instr.Unknown && t.Op == instr.Unknown || s.Alike(&t)
			}
			callees := [2]function{{x.Metadata, s.Target.Addr}, {y.Metadata, t.Target.Addr}}
			if len(queue) < maxCallees && callees[0].size() > 0 && callees[1].size() > 0 {
				queue = append(queue, callees)
			}
			ours, theirs := x.nameOf(s.Target), y.nameOf(t.Target)
			return ours == "" || theirs == "" || ours == theirs
		}) {
			return false
		}
	}
	return true
}

// digest sums up a function of an object. It is 0 for all that cannot be read.
func (f function) digest() uint64 {
	if symbol := f.File.Covering(f.addr); symbol != nil {
		digest, _ := match.DigestOf(f.File, symbol)
		return digest.Sum
	}
	return 0
}

// size returns 0 unless a function starts at the address.
func (f function) size() uint64 {
	starts := f.starts()
	i, found := slices.BinarySearch(starts, f.addr)
	rest := uint64(len(f.File.From(f.addr)))
	switch {
	case found && i+1 < len(starts):
		return min(starts[i+1]-f.addr, rest)
	case found:
		return rest
	}
	for symbol := range f.File.At(f.addr) {
		if f.File.IsCode(symbol) {
			return min(f.File.Extent(symbol), rest)
		}
	}
	return 0
}

// steps lists a function of an image without the padding or the table that may follow it.
func (f function) steps(size uint64) []listing.Step {
	steps, _ := listing.Of(f.File, f.addr, size) // only an object's relocations can fail
	for len(steps) > 0 && isPadding(steps[len(steps)-1].Bytes) {
		steps = steps[:len(steps)-1]
	}
	return steps
}

// isPadding recognises what fills the gaps between functions, and what a linker leaves of a relaxed instruction.
func isPadding(code []byte) bool {
	const a64Nop = "\x1f\x20\x03\xd5"
	text := string(bytes.TrimLeft(code, "\x66\x2e")) // the prefixes of x86's long no-ops
	return text == a64Nop || text == "\x90" || text == "\xcc" || len(bytes.Trim(code, "\x00")) == 0 ||
		len(text) > 2 && text[:2] == "\x0f\x1f"
}

// nameOf says what code refers to in words that hold in any image, or returns "".
func (m *Metadata) nameOf(target *listing.Target) string {
	const stubSize, textOfString = 12, 16
	section := m.File.SectionAt(target.Addr)
	if !target.Here || section < 0 {
		return target.Name
	}
	text := func(at uint64) string {
		found, _ := object.CString(m.File.From(at), 0)
		return found
	}
	switch m.File.Sections[section].Name {
	case "__cstring":
		return text(target.Addr)
	case "__cfstring":
		return text(m.File.PointerAt(target.Addr + textOfString).Addr)
	case "__objc_selrefs":
		return text(m.File.PointerAt(target.Addr).Addr)
	case "__objc_classrefs":
		return m.File.PointerAt(target.Addr).Symbol
	case "__objc_stubs": // the first thing that one loads is its selector
		for _, s := range (function{m, target.Addr}).steps(stubSize) {
			if s.Op == instr.Load && s.Target != nil && m.File.SectionAt(s.Target.Addr) != section {
				return m.nameOf(s.Target)
			}
		}
	}
	return ""
}
