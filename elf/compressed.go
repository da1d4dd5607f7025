package elf

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"linkonce/internal/memory"
	"linkonce/internal/object"
)

const (
	// maxInflated is the size of the largest section that is decompressed.
	maxInflated = 2 << 30
	// Past alwaysInflated, a file's sections may come to maxRatio times its size. Real ones reach about 10.
	alwaysInflated, maxRatio = 64 << 20, 64
	// likelyRatio bounds the memory that is set aside on a header's word. Debug sections shrink less than this.
	likelyRatio = 32

	// A .zdebug section starts with this and its big-endian size.
	gnuCompressionMagic      = "ZLIB"
	gnuCompressionHeaderSize = 12
)

// compression reads the header of a compressed section. The method is 0 if it has none.
func (r *reader) compression(section int) (method elf.CompressionType, size uint64, stream []byte) {
	stored := r.file.Contents(section)
	switch standard := r.header(section).flags()&elf.SHF_COMPRESSED != 0; {
	case standard && len(stored) >= 3*r.word:
		return elf.CompressionType(le.Uint32(stored)), r.wordAt(stored, r.word), stored[3*r.word:]
	case !standard && len(stored) >= gnuCompressionHeaderSize:
		return elf.COMPRESS_ZLIB, binary.BigEndian.Uint64(stored[4:]), stored[gnuCompressionHeaderSize:]
	}
	return 0, 0, nil
}

// inflatedSize adds up what all compressed sections state, since many of them can share the same few bytes.
func (r *reader) inflatedSize() (total uint64) {
	for i := range r.file.Sections {
		if r.file.Sections[i].Is(object.Compressed) {
			_, size, _ := r.compression(i)
			total += min(size, 1<<40)
		}
	}
	return total
}

// Inflate implements object.Details.
func (r *reader) Inflate(section int) ([]byte, error) {
	f := r.file
	s := &f.Sections[section]
	if !s.Is(object.Compressed) {
		return f.Contents(section), nil
	}
	method, size, stored := r.compression(section)
	if stored == nil {
		return nil, f.Damaged(s.Offset, "the compressed section %s has no header", s.Name)
	}
	if size > maxInflated {
		return nil, f.Damaged(s.Offset, "the section %s would inflate to %d bytes, and the limit is 2 GB", s.Name, size)
	}
	r.inflatedOnce.Do(func() { r.inflated = r.inflatedSize() })
	if r.inflated > max(alwaysInflated, maxRatio*uint64(len(f.Data))) {
		return nil, f.Damaged(s.Offset,
			"its sections would inflate to %d bytes, and the limit is %d times the file's size",
			r.inflated, maxRatio)
	}
	if method != elf.COMPRESS_ZLIB && method != elf.COMPRESS_ZSTD {
		return nil, f.Unsupported("its debug sections are compressed by an unknown method")
	}
	if size > spillFrom && f.Kind != object.Relocatable {
		if spilled := r.spill(section, method, stored, size); spilled != nil && uint64(len(spilled.Data)) == size {
			return spilled.Data, nil
		}
	}
	inflated, err := inflate(method, stored, size)
	if err != nil {
		return nil, f.Damaged(s.Offset, "the section %s cannot be inflated: %v", s.Name, err)
	}
	if uint64(len(inflated)) != size {
		return nil, f.Damaged(s.Offset, "the section %s does not inflate to the %d bytes that it states", s.Name, size)
	}
	return inflated, nil
}

// spillFrom is the size from which a section is inflated once, into a file. It is read in several passes, and those of
// all of a program's libraries would not fit in memory together.
const spillFrom = 1 << 20

func (r *reader) spill(section int, method elf.CompressionType, stored []byte, size uint64) *memory.Spilled {
	return r.spilled.Get(section, func() (spilled *memory.Spilled) {
		defer r.file.Release(stored)
		// inflate meets any damage again, and names it.
		_ = decompress(method, stored, size, func(stream io.Reader) error {
			spilled = memory.Spill(stream)
			return nil
		})
		return spilled
	})
}

// ReleaseInflated implements object.Inflater.
func (r *reader) ReleaseInflated() {
	for spilled := range r.spilled.Values {
		if spilled != nil {
			memory.Evict(spilled.Data)
		}
	}
}

func inflate(method elf.CompressionType, stored []byte, size uint64) ([]byte, error) {
	inflated := bytes.NewBuffer(make([]byte, 0, min(size, likelyRatio*uint64(len(stored)))+bytes.MinRead))
	err := decompress(method, stored, size, func(stream io.Reader) error {
		_, err := inflated.ReadFrom(stream)
		return err
	})
	return inflated.Bytes(), err
}

// decompress hands on a stream that stops one byte past the stated size.
func decompress(method elf.CompressionType, stored []byte, size uint64, read func(io.Reader) error) error {
	if method != elf.COMPRESS_ZSTD {
		stream, err := zlib.NewReader(bytes.NewReader(stored))
		if err != nil {
			return err
		}
		return read(io.LimitReader(stream, int64(size)+1))
	}
	stream, err := zstd.NewReader(bytes.NewReader(stored),
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	if err != nil {
		return err
	}
	defer stream.Close()
	return read(io.LimitReader(stream, int64(size)+1))
}
