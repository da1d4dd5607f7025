package elf

import (
	"bytes"
	"debug/elf"
	"encoding/binary"

	"github.com/blacktop/go-macho/pkg/trie"
)

// compactRelocs is SHT_CREL: each relocation is stored as its difference from the last.
const compactRelocs elf.SectionType = 0x40000014

func (r *reader) eachCompact(table int, visit func(*rawReloc) (ok bool)) error {
	f := r.file
	in := numbers{Reader: bytes.NewReader(f.Contents(table))}
	header := in.unsigned()
	count, hasAddends, shift := header>>3, header&4 != 0, header&3
	if count > uint64(in.Len()) {
		return f.Damaged(f.Sections[table].Offset, "a table of compact relocations is shorter than it states")
	}
	if !hasAddends && count > 0 {
		return f.Unsupported("compact relocations without addends")
	}
	var last rawReloc
	for range count {
		at := f.Sections[table].Offset + f.Sections[table].Size - uint64(in.Len())
		// The first number has three flags below the step in offset, and so can be wider than 64 bits.
		first := in.byte()
		step := uint64(first & 0x7f >> 3)
		if first >= 0x80 {
			step |= in.unsigned() << 4
		}
		last.offset += step << shift
		if first&1 != 0 {
			last.symbol += uint32(in.signed())
		}
		if first&2 != 0 {
			last.kind += uint32(in.signed())
		}
		if first&4 != 0 {
			last.addend += in.signed()
		}
		if r.word == 4 {
			last.offset, last.addend = uint64(uint32(last.offset)), int64(int32(last.addend))
		}
		if in.failed || !visit(&last) {
			return f.Damaged(at, relocOutOfRange)
		}
	}
	return nil
}

// numbers reads LEB128 values. Past the end it gives zeros and sets failed.
type numbers struct {
	*bytes.Reader
	failed bool
}

func (n *numbers) byte() byte {
	value, err := n.ReadByte()
	n.failed = n.failed || err != nil
	return value
}

func (n *numbers) unsigned() uint64 {
	value, err := binary.ReadUvarint(n)
	n.failed = n.failed || err != nil
	return value
}

func (n *numbers) signed() int64 {
	value, err := trie.ReadSleb128(n.Reader)
	n.failed = n.failed || err != nil
	return value
}
