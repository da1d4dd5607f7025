package unpack

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"linkonce/internal/load/filekind"
)

// Format is a kind of file that is unpacked.
type Format uint8

// The formats.
const (
	None Format = iota
	Zip
	Tar    // plain or compressed
	Debian // a .deb file, whose contents are a tar file in an archive
)

const (
	gzipMagic, zstdMagic, xzMagic = "\x1f\x8b", "\x28\xb5\x2f\xfd", "\xfd7zXZ\x00"
	archiveMagic                  = "!<arch>\n"
	tarMagicAt                    = 257
	headSize                      = tarBlock
)

// FormatAt returns the format of the file at a path.
func FormatAt(path string) Format {
	file, _, err := filekind.OpenRegular(path)
	if err != nil {
		return None
	}
	defer func() { _ = file.Close() }()
	return formatOf(headOf(file))
}

func headOf(file io.ReaderAt) []byte {
	head := make([]byte, headSize)
	length, _ := file.ReadAt(head, 0)
	return head[:length]
}

func formatOf(head []byte) Format {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch kind := filekind.Of(head); {
	case kind == filekind.Zip:
		return Zip
	case starts(archiveMagic + "debian-binary"):
		return Debian
	case kind != filekind.Other:
	case starts(gzipMagic), starts(zstdMagic), starts(xzMagic),
		bytes.HasPrefix(head[min(tarMagicAt, len(head)):], []byte("ustar")):
		return Tar
	}
	return None
}

// decompressed returns the bytes of a stream, which need not be compressed.
func decompressed(from io.Reader) (io.ReadCloser, error) {
	const buffer, maxWindow = 256 << 10, 128 << 20
	stream := bufio.NewReaderSize(from, buffer)
	switch head, _ := stream.Peek(len(xzMagic)); {
	case bytes.HasPrefix(head, []byte(gzipMagic)):
		return gzip.NewReader(stream)
	case bytes.HasPrefix(head, []byte(zstdMagic)):
		decoder, err := zstd.NewReader(stream, zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	case bytes.HasPrefix(head, []byte(xzMagic)):
		decoder, err := xz.NewReader(stream)
		return io.NopCloser(decoder), err
	}
	return io.NopCloser(stream), nil
}

// debianData returns the member of a Debian package that has the files to install. It is among the first few.
func debianData(file io.ReaderAt) (io.Reader, error) {
	const headerSize, sizeFrom, sizeTo, mostMembers = 60, 48, 58, 16
	header := make([]byte, headerSize)
	offset := int64(len(archiveMagic))
	for range mostMembers {
		_, unread := file.ReadAt(header, offset)
		size, err := strconv.ParseInt(strings.TrimSpace(string(header[sizeFrom:sizeTo])), 10, 64)
		if unread != nil || err != nil || size < 0 {
			break
		}
		if bytes.HasPrefix(header, []byte("data.tar")) {
			return io.NewSectionReader(file, offset+headerSize, size), nil
		}
		offset += headerSize + size + size%2
	}
	return nil, errors.New("a damaged or incomplete Debian package")
}
