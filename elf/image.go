package elf

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"

	"linkonce/internal/object"
)

func (r *reader) contentsNamed(name string) []byte {
	return r.file.Contents(max(r.file.SectionNamed(name), 0)) // the first section is empty
}

// Build implements object.Details. GNU ld leaves no mark, so its Linker is empty.
func (r *reader) Build() (build Build) {
	if note := r.contentsNamed(".note.gnu.build-id"); len(note) >= 16 {
		id, _ := object.Slice(note, 16, uint64(le.Uint32(note[4:])))
		build.ID = hex.EncodeToString(id)
	}
	if r.file.SectionNamed(".note.gnu.gold-version") >= 0 {
		build.Linker = "gold"
	}
	for comment := range bytes.SplitSeq(r.contentsNamed(".comment"), []byte{0}) {
		switch text := string(comment); {
		case strings.HasPrefix(text, "mold "):
			build.Linker = "mold"
		case strings.HasPrefix(text, "Linker: ") && strings.Contains(text, "LLD"):
			build.Linker = "lld"
		}
	}
	return build
}

// FunctionStarts implements object.Details from the unwind tables.
func (r *reader) FunctionStarts() (starts []uint64) {
	if starts = r.indexedStarts(); starts != nil {
		return starts
	}
	r.eachFrame(func(start, _ uint64, _ []byte) { starts = append(starts, start) })
	slices.Sort(starts)
	return slices.Compact(starts)
}

// indexedStarts reads the unwinder's search table, which is a tenth of the size of what it indexes, and in order.
func (r *reader) indexedStarts() (starts []uint64) {
	const usualEncodings, headerSize, entrySize = "\x01\x1b\x03\x3b", 12, 8
	section := max(r.file.SectionNamed(".eh_frame_hdr"), 0)
	index, base := r.file.Contents(section), r.file.Sections[section].Addr
	if len(index) < headerSize || string(index[:len(usualEncodings)]) != usualEncodings {
		return nil
	}
	entries, _ := object.Slice(index, headerSize, entrySize*uint64(le.Uint32(index[8:])))
	starts = slices.Grow(starts, len(entries)/entrySize)
	for ; len(entries) > 0; entries = entries[entrySize:] {
		starts = append(starts, base+uint64(int32(le.Uint32(entries))))
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}
