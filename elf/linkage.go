package elf

import (
	"debug/elf"

	"linkonce/internal/arch/target"
	"linkonce/internal/object"
)

const (
	retiredVersion = 0x8000 // in a symbol's version index
	// firstVersion is the index of the first version that an image names. Those below mean that there is none.
	firstVersion = 2
)

// Linkage implements object.Details.
func (r *reader) Linkage() (*Linkage, error) {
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
		entry, err := table.decode(i, &export.Symbol)
		if err != nil {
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
		for way := target.ByAddress; way <= target.ByCopy; way <<= 1 {
			if uses[i]&way != 0 {
				imports = append(imports, Import{
					Name: export.Name, Version: export.Version, Library: object.FromAny,
					Call: way == target.ByCall, Copy: way == target.ByCopy, Weak: export.Binding == object.Weak,
				})
			}
		}
		export.Copied = uses[i]&target.ByCopy != 0
		if describeExport(&export, &entry) {
			exports = append(exports, export)
		}
	}
	markCopiedAliases(exports)
	linkage := object.NewLinkage(exports, imports)
	linkage.Complete, linkage.Versions, linkage.NeededVersions = true, defined, needed
	return linkage, nil
}

// describeExport fills in what a symbol's entry says, and reports whether the loader can bind to it.
func describeExport(export *Export, entry *rawSymbol) bool {
	switch entry.kind() {
	case elf.STT_FUNC, elf.STT_GNU_IFUNC:
		export.Kind = object.Function
	case elf.STT_OBJECT, elf.STT_COMMON:
		export.Kind = object.Variable
	case elf.STT_TLS:
		export.Kind = object.ThreadVariable
	}
	export.Unique = elf.ST_BIND(entry.info) == bindGNUUnique
	export.Protected = elf.ST_VISIBILITY(entry.other) == elf.STV_PROTECTED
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
func (r *reader) dynamicUses(symbols, count int) ([]target.Use, error) {
	tables, err := r.dynamicRelocs()
	if err != nil || symbols == 0 {
		return nil, err
	}
	// Most relocations of a large library are relative ones, which come first and need not even be paged in.
	var start, relative uint64
	for tag, value := range r.dynamicEntries() {
		switch tag {
		case elf.DT_RELA, elf.DT_REL:
			start = value
		case elf.DT_RELACOUNT, elf.DT_RELCOUNT:
			relative = value
		}
	}
	uses := make([]target.Use, count)
	for _, table := range tables {
		first := 0
		if table.section.Addr == start && relative <= uint64(table.count()) {
			first = int(relative)
		}
		for i := first; i < table.count(); i++ {
			raw := table.at(i)
			if int(raw.symbol) >= count {
				return nil, r.file.Damaged(table.section.Offset, relocOutOfRange)
			}
			uses[raw.symbol] |= r.abi.FormOf(raw.kind).Use
		}
	}
	return uses, nil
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
