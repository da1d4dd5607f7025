package elf

import (
	"debug/elf"
	"slices"

	"linkonce/internal/arch/target"
	"linkonce/internal/object"
)

const relocOutOfRange = "a relocation's place or symbol is out of range"

type rawReloc struct {
	offset       uint64
	kind, symbol uint32
	addend       int64
	inField      bool // the addend is in the field, as in a table of type REL
}

// relocTable is a table of type REL or RELA.
type relocTable struct {
	entries      []byte
	word, stride int // the sizes of a number and of an entry
	inField      bool
}

func (r *reader) relocTable(section int, inField bool) relocTable {
	t := relocTable{r.file.Contents(section), r.word, 3 * r.word, inField}
	if inField {
		t.stride = 2 * r.word
	}
	return t
}

func (t *relocTable) count() int { return len(t.entries) / max(t.stride, 1) }

func (t *relocTable) at(i int) (raw rawReloc) {
	t.read(i, &raw)
	return raw
}

func (t *relocTable) read(i int, raw *rawReloc) {
	entry := t.entries[i*t.stride:][:t.stride]
	if raw.inField = t.inField; t.word == 8 {
		raw.offset, raw.kind, raw.symbol = le.Uint64(entry), le.Uint32(entry[8:]), le.Uint32(entry[12:])
	} else {
		raw.offset, raw.kind, raw.symbol = uint64(le.Uint32(entry)), uint32(entry[4]), le.Uint32(entry[4:])>>8
	}
	if !t.inField {
		raw.addend = signedIn(entry[2*t.word:])
	}
}

// signedIn reads a whole field as a number with a sign.
func signedIn(field []byte) int64 {
	switch len(field) {
	case 8:
		return int64(le.Uint64(field))
	case 4:
		return int64(int32(le.Uint32(field)))
	case 2:
		return int64(int16(le.Uint16(field)))
	}
	return int64(int8(field[0]))
}

// addendIn returns a relocation's addend, given the bytes that it applies to.
func (raw *rawReloc) addendIn(contents []byte, form *target.Form) int64 {
	if !raw.inField {
		return raw.addend
	}
	field, ok := object.Slice(contents, raw.offset, uint64(form.Size))
	switch {
	case !ok || len(field) == 0:
		return 0
	case form.Stored != nil:
		return form.Stored(field)
	}
	return signedIn(field)
}

// eachReloc visits the relocations of a section of an object, until one is refused.
func (r *reader) eachReloc(section int, visit func(*rawReloc) (ok bool)) error {
	f, index := r.file, int(r.relocsFor[section])
	kind := r.relocsKind
	if r.mixedRelocs { // else the section table is left alone, since it may have been released
		kind = r.header(index).kind()
	}
	if kind == compactRelocs {
		return r.eachCompact(index, visit)
	}
	table := r.relocTable(index, kind == elf.SHT_REL)
	var raw rawReloc
	for i := range table.count() {
		if table.read(i, &raw); !visit(&raw) {
			return f.Damaged(f.Sections[index].Offset+uint64(i*table.stride), relocOutOfRange)
		}
	}
	return nil
}

// AppendRelocs implements object.Details.
func (r *reader) AppendRelocs(to []Reloc, section int) ([]Reloc, error) {
	if !r.HasRelocs(section) {
		return to, nil
	}
	f := r.file
	s, contents := &f.Sections[section], f.Contents(section)
	if s.Is(object.Compressed) { // offsets count its inflated bytes
		var err error
		if contents, err = r.Inflate(section); err != nil {
			return nil, err
		}
	}
	size := max(s.Size, uint64(len(contents)))
	to = slices.Grow(to, len(f.Contents(int(r.relocsFor[section])))/(3*r.word))
	padding := uint64(len(contents))
	err := r.eachReloc(section, func(raw *rawReloc) bool {
		form := r.abi.FormOf(raw.kind)
		if form.Pads {
			if length := uint64(raw.addend); length > padding || raw.offset > size-length {
				return false
			}
			padding -= uint64(raw.addend)
			to = appendPadding(to, form.Reloc, raw.offset, uint64(raw.addend))
		}
		if form.Size == 0 {
			return true
		}
		to = append(to, form.Reloc)
		reloc := &to[len(to)-1]
		reloc.Offset, reloc.Symbol, reloc.Addend = raw.offset, int32(raw.symbol), raw.addendIn(contents, form)
		if form.Kind == object.Relative && s.Is(object.Code) {
			reloc.Bias = r.abi.CodeBias
			reloc.Addend += int64(reloc.Bias)
		}
		return raw.offset < size && uint64(form.Size) <= size-raw.offset && uint64(raw.symbol) < uint64(len(f.Symbols))
	})
	if err != nil {
		return nil, err
	}
	return to, nil
}

// appendPadding covers some bytes with fields that refer to nothing.
func appendPadding(to []Reloc, form Reloc, offset, length uint64) []Reloc {
	const widest = 128
	for done := uint64(0); done < length; done += widest {
		form.Offset, form.Size, form.Symbol = offset+done, uint8(min(widest, length-done)), object.NoSymbol
		to = append(to, form)
	}
	return to
}

// HasRelocs implements object.Relocator.
func (r *reader) HasRelocs(section int) bool { return r.relocsFor != nil && r.relocsFor[section] != 0 }

// Relocate implements object.Relocator.
func (r *reader) Relocate(section int, contents []byte) error {
	f := r.file
	defer f.Release(f.Contents(int(r.relocsFor[section])))
	return r.eachReloc(section, func(raw *rawReloc) bool {
		form := r.abi.FormOf(raw.kind)
		if form.Size == 0 {
			return true
		}
		field, inside := object.Slice(contents, raw.offset, uint64(form.Size))
		if !inside || uint64(raw.symbol) >= uint64(len(f.Symbols)) {
			return false
		}
		switch value := f.Symbols[raw.symbol].Addr + uint64(raw.addendIn(contents, form)); {
		case form.Apply != nil:
			form.Apply(contents[raw.offset:], value)
		case len(field) == 4:
			le.PutUint32(field, uint32(value))
		case len(field) == 8:
			le.PutUint64(field, value)
		}
		return true
	})
}
