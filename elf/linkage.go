package elf

import (
	"debug/elf"

	"linkonce/internal/object"
)

const (
	androidRelocs elf.SectionType = 0x60000002 // SHT_ANDROID_RELA

	retiredVersion = 0x8000 // in a symbol's version index
	// firstVersion is the index of the first version that an image names. Those below mean that there is none.
	firstVersion = 2
)

// use is the set of ways in which an image's dynamic relocations refer to a symbol.
type use uint8

const (
	byAddress use = 1 << iota
	byCall
	byCopy
)

// Linkage implements object.Details.
func (r *reader) Linkage() (*Linkage, error) {
	if r.sectionOfKind(androidRelocs) != 0 {
		return nil, r.file.Unsupported("its dynamic relocations are packed in Android's form")
	}
	section := r.sectionOfKind(elf.SHT_DYNSYM)
	table := r.symbolTable(section)
	uses, err := r.dynamicUses(section, table.count())
	if err != nil {
		return nil, err
	}
	versions, defined, needed := r.versions()
	indexes := r.file.Contents(r.sectionOfKind(elf.SHT_GNU_VERSYM))
	exports := make([]Export, 0, table.count())
	var imports []Import
	for i := 1; i < table.count(); i++ {
		var export Export
		if err := table.decode(i, &export.Symbol); err != nil {
			return nil, err
		}
		if export.Binding == object.Local || export.Is(object.Hidden) {
			continue
		}
		var index uint16
		if 2*i+2 <= len(indexes) {
			index = le.Uint16(indexes[2*i:])
		}
		export.Retired = index&retiredVersion != 0
		index &^= retiredVersion
		export.Oldest = index <= firstVersion
		if index >= firstVersion {
			if int(index) >= len(versions) {
				return nil, r.file.Damaged(table.offset, "a dynamic symbol has a version that the file does not name")
			}
			export.Version = versions[index]
		}
		for way := byAddress; way <= byCopy; way <<= 1 {
			if uses[i]&way != 0 {
				imports = append(imports, Import{
					Name: export.Name, Version: export.Version, Library: object.FromAny,
					Call: way == byCall, Copy: way == byCopy, Weak: export.Binding == object.Weak,
				})
			}
		}
		export.Copied = uses[i]&byCopy != 0
		if describeExport(&export, table.entry(i)) {
			exports = append(exports, export)
		}
	}
	markCopiedAliases(exports)
	linkage := object.NewLinkage(exports, imports)
	linkage.Complete, linkage.Versions, linkage.NeededVersions = true, defined, needed
	return linkage, nil
}

// describeExport fills in what a symbol's entry says, and reports whether the loader can bind to it.
func describeExport(export *Export, entry []byte) bool {
	switch elf.ST_TYPE(entry[4]) {
	case elf.STT_FUNC, elf.STT_GNU_IFUNC:
		export.Kind = object.Function
	case elf.STT_OBJECT, elf.STT_COMMON:
		export.Kind = object.Variable
	case elf.STT_TLS:
		export.Kind = object.ThreadVariable
	}
	export.Unique = elf.ST_BIND(entry[4]) == bindGNUUnique
	export.Protected = elf.ST_VISIBILITY(entry[5]) == elf.STV_PROTECTED
	export.Stub = export.Section == object.Undefined
	return export.Addr != 0 || export.Section == object.Absolute || export.Kind == object.ThreadVariable && !export.Stub
}

// markCopiedAliases marks the other names of copied variables, such as environ's, which share one relocation.
func markCopiedAliases(exports []Export) {
	copied := map[uint64]bool{}
	for i := range exports {
		if exports[i].Copied {
			copied[exports[i].Addr] = true
		}
	}
	for i := 0; i < len(exports) && len(copied) > 0; i++ {
		exports[i].Copied = exports[i].Copied || exports[i].Kind == object.Variable && copied[exports[i].Addr]
	}
}

// dynamicUses returns how each symbol of the dynamic table is used.
func (r *reader) dynamicUses(table, count int) ([]use, error) {
	f, uses := r.file, make([]use, count)
	// Most relocations of a large library are relative ones, which come first and need not even be paged in.
	var start, relative uint64
	for tag, value := range r.dynamicEntries() {
		switch tag {
		case elf.DT_RELA:
			start = value
		case elf.DT_RELACOUNT:
			relative = value
		}
	}
	budget := len(f.Data) // sections may overlap
	for section := range f.Sections {
		s, header := &f.Sections[section], r.header(section)
		if table == 0 || !s.Is(object.Loaded) || header.kind() != elf.SHT_RELA {
			continue
		}
		entries := f.Contents(section)
		if budget -= len(entries); budget < 0 {
			return nil, f.Damaged(s.Offset, "the sections of dynamic relocations overlap")
		}
		if s.Addr == start && relative <= uint64(len(entries)/relaSize) {
			entries = entries[relative*relaSize:]
		}
		for ; len(entries) >= relaSize; entries = entries[relaSize:] {
			symbol := uint64(le.Uint32(entries[12:]))
			if symbol >= uint64(count) {
				return nil, f.Damaged(s.Offset+s.Size-uint64(len(entries)), relocOutOfRange)
			}
			uses[symbol] |= r.useBy(le.Uint32(entries[8:]))
		}
	}
	return uses, nil
}

func (r *reader) useBy(kind uint32) use {
	if r.file.Arch.IsARM() {
		switch elf.R_AARCH64(kind) {
		case elf.R_AARCH64_NONE:
			return 0
		case elf.R_AARCH64_COPY:
			return byCopy
		case elf.R_AARCH64_JUMP_SLOT, elf.R_AARCH64_TLS_DTPMOD64, elf.R_AARCH64_TLS_DTPREL64,
			elf.R_AARCH64_TLS_TPREL64, elf.R_AARCH64_TLSDESC:
			return byCall
		}
		return byAddress
	}
	switch elf.R_X86_64(kind) {
	case elf.R_X86_64_NONE:
		return 0
	case elf.R_X86_64_COPY:
		return byCopy
	case elf.R_X86_64_JMP_SLOT, elf.R_X86_64_DTPMOD64, elf.R_X86_64_DTPOFF64, elf.R_X86_64_TPOFF64,
		elf.R_X86_64_TLSDESC:
		return byCall
	}
	return byAddress
}

// versions returns all by index, and then those that the image defines and those that it cannot do without.
func (r *reader) versions() (all, defined []string, needed []object.NeededVersion) {
	const weakVersion = 2 // among the flags
	budget := object.NameBudgetOf(r.file.Data)
	text := func(section int, offset uint32) (name string) {
		if budget >= 0 {
			name, _ = object.CString(r.linkedContents(section), uint64(offset))
			budget.Spend(name)
		}
		return name
	}
	add := func(index uint16, name string) string {
		index &^= retiredVersion
		all = append(all, make([]string, max(int(index)+1-len(all), 0))...)
		all[index] = name
		return name
	}
	section := r.sectionOfKind(elf.SHT_GNU_VERDEF)
	for rest := r.file.Contents(section); len(rest) >= 20; rest = follow(rest, 16) { // each Verdef
		if first := follow(rest, 12); len(first) >= 8 {
			defined = append(defined, add(le.Uint16(rest[4:]), text(section, le.Uint32(first))))
		}
	}
	section = r.sectionOfKind(elf.SHT_GNU_VERNEED)
	room := len(r.file.Contents(section)) / 16                                       // lists may share their tails
	for rest := r.file.Contents(section); len(rest) >= 16; rest = follow(rest, 12) { // each Verneed
		library := text(section, le.Uint32(rest[4:]))
		for each := follow(rest, 8); len(each) >= 16 && room > 0; each = follow(each, 12) {
			version := add(le.Uint16(each[6:]), text(section, le.Uint32(each[8:])))
			if room--; le.Uint16(each[4:])&weakVersion == 0 {
				needed = append(needed, object.NeededVersion{Library: library, Version: version})
			}
		}
	}
	return all, defined, needed
}

// follow returns what lies at the distance that a field of a record gives, or nil at the end of a list.
func follow(record []byte, field int) []byte {
	if distance := uint64(le.Uint32(record[field:])); distance != 0 && distance < uint64(len(record)) {
		return record[distance:]
	}
	return nil
}
