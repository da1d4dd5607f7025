package overrun

import (
	"bytes"
	"math"

	"linkonce/internal/arch/target"
	"linkonce/internal/object"
)

// Resize gives an allocation another size in a file whose bytes are a private copy. It reports false unless an
// instruction shortly before the call sets the first argument to the size, as nearly all do.
func (o *Allocation) Resize(file *object.File, size uint32) bool {
	const nearby = 48
	start := max(o.Entry, o.PC-min(o.PC, nearby))
	code := file.From(start)[:o.PC-start]
	set := target.Of(file).SetFirstArgument
	for form, old := range set(uint16(o.Size)) {
		if at := bytes.LastIndex(code, old); at >= 0 && max(o.Size, size) <= math.MaxUint16 {
			copy(code[at:], set(uint16(size))[form])
			return true
		}
	}
	return false
}
