package macho

import (
	"github.com/blacktop/go-macho/types"

	"linkonce/internal/object"
)

// The fields of the record that LC_LAZY_LOAD_DYLIB_INFO points to.
const (
	lazyPathField, lazyFlagsField, lazyCountField, lazyNamesField = 0, 8, 16, 20

	lazyHeaderSize   = 24
	lazyMayBeMissing = 1 // among the flags
)

// lazyLibrary is a library that the loader opens when one of some names is first used. It has no ordinal.
type lazyLibrary struct {
	Need
	names []string
}

// lazyLibraries reads the records by hand, since go-macho copies each name, and follows up to a million links for each.
func (r *reader) lazyLibraries() (libraries []lazyLibrary, err error) {
	unread, budget := len(r.file.Data), object.NameBudgetOf(r.file.Data)
	for c := range r.commandsOf(types.LC_LAZY_LOAD_DYLIB_INFO) {
		record, _, err := r.tableOf("the record of a lazy library", c, 8)
		if err != nil {
			return nil, err
		}
		library, ok := readLazyLibrary(record, &budget)
		if unread -= len(record); !ok || unread < 0 { // sound records do not overlap
			return nil, r.file.Damaged(c.offset, "the record of a lazy library is cut short or out of range")
		}
		libraries = append(libraries, library)
	}
	return libraries, nil
}

func readLazyLibrary(record []byte, budget *object.NameBudget) (library lazyLibrary, ok bool) {
	if len(record) < lazyHeaderSize {
		return library, false
	}
	path, _ := object.CString(record, word(record, lazyPathField))
	library.Need = Need{Name: path, Delayed: true, Optional: record[lazyFlagsField]&lazyMayBeMissing != 0}
	offsets, ok := object.Slice(record, word(record, lazyNamesField), 4*word(record, lazyCountField))
	for ; ok && len(offsets) > 0; offsets = offsets[4:] {
		name, inside := object.CString(record, word(offsets, 0))
		library.names = append(library.names, plainName(name))
		ok = inside && budget.Spend(name)
	}
	return library, ok && path != ""
}

// lazyImports gives each name the number that its library has in Dynamic.Needs.
func (r *reader) lazyImports() (imports []Import, err error) {
	libraries, err := r.lazyLibraries()
	if len(libraries) == 0 {
		return nil, err
	}
	dynamic, err := r.Dynamic()
	if err != nil {
		return nil, err
	}
	for i, library := range libraries {
		for _, name := range library.names {
			number := len(dynamic.Needs) - len(libraries) + i + 1
			imports = append(imports, Import{Name: name, Library: number, Weak: library.Optional})
		}
	}
	return imports, nil
}
