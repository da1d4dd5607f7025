package elf

import (
	"debug/elf"
	"iter"
	"strings"

	"linkonce/internal/object"
)

// dynamicEntries yields the tags and values of the dynamic section.
func (r *reader) dynamicEntries() iter.Seq2[elf.DynTag, uint64] {
	return func(yield func(elf.DynTag, uint64) bool) {
		entries := r.file.Contents(r.sectionOfKind(elf.SHT_DYNAMIC))
		for size := 2 * r.word; len(entries) >= size; entries = entries[size:] {
			if tag := elf.DynTag(r.wordAt(entries, 0)); tag == elf.DT_NULL || !yield(tag, r.wordAt(entries, r.word)) {
				return
			}
		}
	}
}

// checkDynamic refuses a dynamic section that no linker can have written, which would read as one that needs nothing.
func (r *reader) checkDynamic(section int) error {
	const lastStandardTag = 255 // far above those in use
	f := r.file
	if section == 0 {
		if named := f.SectionNamed(".dynamic"); named > 0 && f.Linked() {
			return f.Damaged(f.Sections[named].Offset, "the dynamic section has another section's type")
		}
		return nil
	}
	offset, count, hasNames := f.Sections[section].Offset, 0, false
	for tag := range r.dynamicEntries() {
		if tag < 0 || tag > lastStandardTag && tag < elf.DT_LOOS&^0xff || tag > elf.DT_HIPROC {
			return f.Damaged(offset+uint64(count*2*r.word), "the dynamic section has an impossible entry")
		}
		hasNames = hasNames || tag == elf.DT_STRTAB
		count++
	}
	if !hasNames || count == len(f.Contents(section))/(2*r.word) {
		return f.Damaged(offset, "the dynamic section has no table of names, or no end")
	}
	if names := r.linkedContents(section); len(names) == 0 || names[0] != 0 {
		return f.Damaged(offset, "the dynamic section's table of names is not one")
	}
	return nil
}

// Dynamic implements object.Details.
func (r *reader) Dynamic() (*Dynamic, error) {
	f, section := r.file, r.sectionOfKind(elf.SHT_DYNAMIC)
	if err := r.checkDynamic(section); err != nil {
		return nil, err
	}
	d := &Dynamic{Runnable: f.Kind == object.Executable}
	d.Interpreter, _ = object.CString(r.contentsNamed(".interp"), 0)
	names, budget := r.linkedContents(section), object.NameBudget(len(f.Data))
	for tag, value := range r.dynamicEntries() {
		switch tag {
		case elf.DT_NEEDED, elf.DT_FILTER, elf.DT_AUXILIARY, elf.DT_SONAME, elf.DT_RPATH, elf.DT_RUNPATH:
			text, ok := object.CString(names, value)
			if !ok || text == "" && tag == elf.DT_NEEDED || !budget.Spend(text) {
				return nil, f.Damaged(f.Sections[section].Offset, "a name in the dynamic section is out of range")
			}
			addName(d, tag, text)
		case elf.DT_SYMBOLIC:
			d.Symbolic = true
		case elf.DT_FLAGS:
			d.Symbolic = d.Symbolic || elf.DynFlag(value)&elf.DF_SYMBOLIC != 0
		case elf.DT_FLAGS_1:
			d.Runnable = d.Runnable || elf.DynFlag1(value)&elf.DF_1_PIE != 0
			d.NoDefaults = elf.DynFlag1(value)&elf.DF_1_NODEFLIB != 0
		}
	}
	// Older linkers do not flag a position-independent executable. A library that can be run, as libc, has a soname.
	d.Runnable = d.Runnable || d.Interpreter != "" && d.InstallName == ""
	if d.RunPaths != nil {
		d.RPaths = nil
	}
	return d, nil
}

func addName(d *Dynamic, tag elf.DynTag, text string) {
	switch tag {
	case elf.DT_NEEDED:
		d.Needs = append(d.Needs, Need{Name: text})
	case elf.DT_FILTER, elf.DT_AUXILIARY:
		d.Needs = append(d.Needs, Need{Name: text, Filtee: true, Optional: tag == elf.DT_AUXILIARY})
	case elf.DT_SONAME:
		d.InstallName = text
	case elf.DT_RPATH:
		d.RPaths = strings.Split(text, ":")
	case elf.DT_RUNPATH:
		d.RunPaths = strings.Split(text, ":")
	}
}

// Hooks implements object.Details.
func (r *reader) Hooks() (initializers, finalizers []uint64) {
	return r.pointersIn(".init_array", ".ctors"), r.pointersIn(".fini_array", ".dtors")
}

func (r *reader) pointersIn(names ...string) (targets []uint64) {
	for _, name := range names {
		section := max(r.file.SectionNamed(name), 0)
		for i := range len(r.file.Contents(section)) / r.word {
			targets = append(targets, r.PointerAt(r.file.Sections[section].Addr+uint64(i*r.word)).Addr)
		}
	}
	return targets
}
