package track

import "linkonce/internal/object"

// CodeSize returns the number of bytes of code.
func (im *Image) CodeSize() (size uint64) {
	for _, section := range im.code {
		size += section.end - section.start
	}
	return size
}

// Starts returns the known entries of functions, in order.
func (im *Image) Starts() []uint64 { return im.starts }

// Function returns the extent of the function around an address, which is empty outside the code.
func (im *Image) Function(addr uint64) (start, end uint64) {
	function := im.functionAt(addr)
	return function.start, function.end
}

// SearchCalls visits, between two addresses, all that may be direct calls or jumps to code. It decodes nothing, so it
// is some fifty times quicker than a sweep, and on x86-64 it also visits a few bytes that only look like a call.
func (im *Image) SearchCalls(from, to uint64, visit func(pc, target uint64)) {
	for _, section := range im.code {
		start, end := max(from, section.start), min(to, section.end)
		if start >= end {
			continue
		}
		code := section.bytes[start-section.start : end-section.start]
		im.Arch.SearchCalls(code, start, func(pc, target uint64) {
			if im.NearCode(target) {
				visit(pc, target)
			}
		})
	}
}

// NameAt returns the import that a stub leads to, or the library function that is linked in at an address.
func (a *Analyzer) NameAt(addr uint64) string { return a.calleeAt(addr).name }

// LinkedIn returns the library functions that the image holds, by address.
func (im *Image) LinkedIn() map[uint64]string { return im.library }

// couldBeAddress reports whether a value is an address, or a number that is one in code with a fixed place.
func (im *Image) couldBeAddress(v Value) bool {
	addr, known := v.Address()
	return known && (v.id() != 0 || im.File.Kind == object.Executable && addr >= im.hull.start)
}
