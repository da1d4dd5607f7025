package object

import (
	"encoding/binary"
	"slices"
)

// WithData returns the file with other contents of the same layout.
func (f *File) WithData(data []byte) *File {
	return &File{
		Name: f.Name, Path: f.Path, Format: f.Format, Kind: f.Kind, Arch: f.Arch,
		Data: data, Sections: f.Sections, Symbols: f.Symbols, Details: f.Details,
	}
}

// Resolved returns what an object loads, with its code and relative pointers relocated in place, so that it can be
// read like a linked image. Each undefined symbol gets an address of its own beyond the sections.
func (f *File) Resolved() (*File, error) {
	resolved := f.WithData(make([]byte, len(f.Data)))
	for i := range f.Sections {
		if f.Sections[i].Is(Loaded) {
			copy(resolved.Contents(i), f.Contents(i))
		}
	}
	resolved.Symbols = slices.Clone(f.Symbols)
	var beyond uint64
	for i := range f.Sections {
		beyond = max(beyond, f.Sections[i].Addr+f.Sections[i].Size)
	}
	standIn := func(symbol int32) uint64 { return beyond&^15 + 16*uint64(symbol+2) }
	for i := range resolved.Symbols {
		if s := &resolved.Symbols[i]; !s.Defined() {
			s.Addr = standIn(int32(i))
		}
	}
	var relocs []Reloc
	for i := range f.Sections {
		if !f.Sections[i].Is(Loaded) {
			continue
		}
		var err error
		if relocs, err = f.ReadRelocs(relocs, i); err != nil {
			return nil, err
		}
		for _, r := range relocs {
			target, _ := resolved.TargetAddr(r)
			if r.Indirect {
				target = standIn(r.Symbol)
			}
			if field, ok := Slice(resolved.Contents(i), r.Offset, 4); ok && r.Size == 4 {
				le := binary.LittleEndian
				le.PutUint32(field, r.encode(le.Uint32(field), f.Sections[i].Addr+r.Offset, target))
			}
		}
	}
	return resolved, nil
}

// encode puts a target into a 32-bit field at place.
func (r Reloc) encode(field uint32, place, target uint64) uint32 {
	switch r.Kind {
	case Relative, Difference:
		return uint32(target - place - uint64(r.Bias))
	case Branch:
		return field&0xfc000000 | uint32(target-place)>>2&0x03ffffff
	case Page:
		pages := uint32(target>>12 - place>>12)
		return field&0x9f00001f | pages&3<<29 | pages>>2&0x7ffff<<5
	case PageOffset:
		offset := uint32(target & 0xfff)
		if field&0x3b000000 == 0x39000000 { // a load or store scales it
			offset >>= field >> 30
		}
		return field&^(0xfff<<10) | offset<<10
	}
	return field
}
