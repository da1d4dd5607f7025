package elf

import (
	"bytes"

	"linkonce/internal/object"
)

// eachFrame visits the start of each function in the unwind tables, with the address and the bytes of what follows its
// length there.
func (r *reader) eachFrame(visit func(start, addr uint64, rest []byte)) {
	const fixed = 16
	section := max(r.file.SectionNamed(".eh_frame"), 0)
	frames, base := r.file.Contents(section), r.file.Sections[section].Addr
	for at := uint64(0); at+fixed <= uint64(len(frames)); at += 4 + uint64(le.Uint32(frames[at:])) {
		// An FDE has a CIE pointer, then its start: a 32-bit relative offset in all but the large code model.
		if le.Uint32(frames[at:]) >= 8 && le.Uint32(frames[at+4:]) != 0 {
			visit(base+at+8+uint64(int32(le.Uint32(frames[at+8:]))), base+at+fixed, frames[at+fixed:])
		}
	}
}

// indexHandlers finds the table of each function that catches or cleans up. Its address is the only augmentation of
// an FDE, and is relative unless the code has a fixed place.
func (r *reader) indexHandlers() {
	r.handlers = map[uint64]uint64{}
	tables := &r.file.Sections[max(r.file.SectionNamed(".gcc_except_table"), 0)]
	r.eachFrame(func(start, addr uint64, rest []byte) {
		if len(rest) == 0 || rest[0] != 4 && rest[0] != 8 || len(rest) <= int(rest[0]) {
			return
		}
		table := uint64(signedIn(rest[1 : 1+rest[0]]))
		if tables.Contains(addr + 1 + table) {
			table += addr + 1
		}
		if tables.Contains(table) {
			r.handlers[start] = table
		}
	})
}

// LandingPad implements object.Unwinder.
func (r *reader) LandingPad(function, pc uint64) uint64 {
	const omitted, variable, fourBytes = 0xff, 0x01, 0x03
	r.handlersOnce.Do(r.indexHandlers)
	table := r.file.From(r.handlers[function])
	if r.handlers[function] == 0 || len(table) < 2 || table[0] != omitted {
		return 0
	}
	in := numbers{Reader: bytes.NewReader(table[2:])}
	if table[1] != omitted {
		in.unsigned() // where the types are
	}
	encoding, size := in.unsigned(), in.unsigned()
	sites, _ := object.Slice(table, uint64(len(table)-in.Len()), size)
	in = numbers{Reader: bytes.NewReader(sites)}
	field := func() uint64 {
		var word [4]byte
		if encoding == variable {
			return in.unsigned()
		}
		_, _ = in.Read(word[:]) // a field that is cut short leaves nothing more to read
		return uint64(le.Uint32(word[:]))
	}
	for (encoding == variable || encoding == fourBytes) && in.Len() > 0 && !in.failed {
		start, length, pad := field(), field(), field()
		if in.unsigned(); pc-function-start < length && pad != 0 {
			return function + pad
		}
	}
	return 0
}
