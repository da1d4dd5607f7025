package repair

import (
	"crypto/sha1" //nolint:gosec // old code directories use it
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"fmt"
	"hash"

	"linkonce/internal/object"
)

// A code signature is a list of blobs, in big-endian order. A code directory among them holds a hash of each page.
const (
	listMagic      = 0xfade0cc0
	directoryMagic = 0xfade0c02
	wrapperMagic   = 0xfade0b01 // holds the signer's certificate and signature, or nothing
	blobHeaderSize = 8

	// The fields of a code directory.
	versionField, flagsField, hashesField, pagesField, limitField = 8, 12, 16, 28, 32
	hashSizeField, hashKindField, pageShiftField                  = 36, 37, 39
	scatterField, wideLimitField                                  = 44, 56 // from these versions on:
	scatterVersion, wideLimitVersion                              = 0x20100, 0x20300

	adHoc = 2 // among the flags
)

var (
	be     = binary.BigEndian
	hashes = map[byte]func() hash.Hash{1: sha1.New, 2: sha256.New, 3: sha256.New, 4: sha512.New384}
)

// signed is a file of a format that has code signatures.
type signed interface {
	Signature() (blob []byte, present bool)
}

// renewSignature hashes again the pages that hold some offsets, and reports whether the file is signed.
// It passes what it is about to change to edit.
func renewSignature(file *object.File, offsets []uint64, edit func([]byte) error) (bool, error) {
	format, ok := file.Details.(signed)
	if !ok {
		return false, nil
	}
	list, present := format.Signature()
	if !present {
		return false, nil
	}
	directories, byDeveloper := readSignature(list)
	if byDeveloper {
		return false, fmt.Errorf("%s has a developer's signature, which a change would break: run repair after the "+
			"link and before signing; or run `codesign --remove-signature` on it, repair it, and sign it again",
			file.Name)
	}
	if err := edit(list); err != nil {
		return false, err
	}
	renewed := len(directories) > 0
	for _, directory := range directories {
		renewed = renewed && rehash(directory, file.Data, offsets)
	}
	if !renewed {
		return false, fmt.Errorf("%s has a code signature that is damaged or of an unknown kind: "+
			"run `codesign --remove-signature` on it, repair it, and sign it again", file.Name)
	}
	return true, nil
}

// readSignature returns the code directories, or none if the list is damaged.
func readSignature(list []byte) (directories [][]byte, byDeveloper bool) {
	if len(list) < 12 || be.Uint32(list) != listMagic {
		return nil, false
	}
	index, _ := object.Slice(list, 12, 8*uint64(be.Uint32(list[8:])))
	for ; len(index) > 0; index = index[8:] {
		offset := uint64(be.Uint32(index[4:]))
		header, ok := object.Slice(list, offset, blobHeaderSize)
		if !ok {
			return nil, byDeveloper
		}
		blob, ok := object.Slice(list, offset, uint64(be.Uint32(header[4:])))
		switch magic := be.Uint32(header); {
		case !ok || magic == directoryMagic && len(blob) < scatterField:
			return nil, byDeveloper
		case magic == directoryMagic:
			directories = append(directories, blob)
			byDeveloper = byDeveloper || be.Uint32(blob[flagsField:])&adHoc == 0
		case magic == wrapperMagic:
			byDeveloper = byDeveloper || len(blob) > blobHeaderSize
		}
	}
	return directories, byDeveloper
}

// rehash renews the hashes in one code directory, and reports whether it understood it.
func rehash(directory, data []byte, offsets []uint64) bool {
	version := be.Uint32(directory[versionField:])
	if field, ok := object.Slice(directory, scatterField, 4); ok && version >= scatterVersion && be.Uint32(field) != 0 {
		return false
	}
	limit := uint64(be.Uint32(directory[limitField:]))
	if field, ok := object.Slice(directory, wideLimitField, 8); ok && version >= wideLimitVersion {
		limit = max(limit, be.Uint64(field))
	}
	pageSize := limit // with no shift, there is one page
	if shift := directory[pageShiftField]; shift != 0 {
		pageSize = 1 << shift
	}
	newHash := hashes[directory[hashKindField]]
	size := uint64(directory[hashSizeField])
	if newHash == nil || size > uint64(newHash().Size()) || pageSize == 0 || limit > uint64(len(data)) {
		return false
	}
	done := map[uint64]bool{}
	for _, offset := range offsets {
		page := offset / pageSize
		slot, ok := object.Slice(directory, uint64(be.Uint32(directory[hashesField:]))+page*size, size)
		if !ok || offset >= limit || page >= uint64(be.Uint32(directory[pagesField:])) {
			return false
		}
		if !done[page] {
			done[page] = true
			digest := newHash()
			digest.Write(data[page*pageSize:][:min(pageSize, limit-page*pageSize)])
			copy(slot, digest.Sum(nil))
		}
	}
	return true
}
