package frame

// The task allocator rounds each block up to this, and puts a header of the same size before it.
const allocationUnit = 16

// BlockEnd returns the offset at which the header of the next block lies, for a context of a size.
func BlockEnd(size uint32) uint32 { return (size + allocationUnit - 1) &^ (allocationUnit - 1) }

// Beyond names what lies at the start of a range of offsets that reaches past a context of a size.
func (im *Image) Beyond(size, start, end uint32) string {
	header := BlockEnd(size)
	switch start = max(start, header); {
	case end <= header:
		return "padding that the task allocator happens to add"
	case start < header+uint32(im.word):
		return "the next block's header, where it points to the previous allocation"
	case start < header+allocationUnit:
		return "the next block's header, where it points to its slab"
	}
	return "the next block, beyond its header"
}

// FunctionWith returns the one of some functions that has an address in its record, its entry or a resume part.
func (im *Image) FunctionWith(functions []Function, addr uint64) *Function {
	var nearest *Function
	var nearestStart uint64
	analyzer := im.NewAnalyzer()
	for i := range functions {
		f := &functions[i]
		if addr-f.Record < RecordSize {
			return f
		}
		for _, start := range append(analyzer.Trace(f.Declaration).Parts, f.Entry) {
			if start <= addr && (nearest == nil || start > nearestStart) {
				nearest, nearestStart = f, start
			}
		}
	}
	if _, end := im.Function(nearestStart); addr >= end {
		return nil
	}
	return nearest
}
