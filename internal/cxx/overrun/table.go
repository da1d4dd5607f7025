package overrun

import (
	"regexp"
	"strings"

	"linkonce/internal/arch/track"
	"linkonce/internal/object"
)

const (
	word = track.WordSize
	// tableHeader is what precedes the functions of a virtual table: the offset to the top, and the typeinfo.
	tableHeader = 2 * word
	// maxEntries bounds the search for the destructor, which is mostly among the first.
	maxEntries = 64
	// maxDestructor is the size of the largest function that is searched for a call to operator delete.
	maxDestructor = 1 << 13
)

// deletedBy returns the call of sized operator delete by a function in a virtual table, or nil.
func (c *checker) deletedBy(code *Code, table track.Value) *Reach {
	reach, known := code.tables[table]
	if !known && c.depth < maxDepth {
		code.tables[table] = nil
		if home, addr := c.tableAt(code, table); home != nil {
			reach = c.searchTable(home, addr)
		}
		code.tables[table] = reach
	}
	return reach
}

// tableAt finds the virtual table that a value points into, which may be in another image.
func (c *checker) tableAt(code *Code, table track.Value) (*Code, uint64) {
	addr, fixed := table.Address()
	var start object.Pointer
	if slot, added, fetched := table.Fetched(); fetched && added == tableHeader {
		start = code.File.PointerAt(slot)
	} else if section := code.File.SectionAt(addr - tableHeader); fixed && section >= 0 && !code.NearCode(addr) {
		// In an executable, the loader may fill the place with a copy of a library's table.
		start = object.Pointer{Addr: addr - tableHeader, Symbol: code.File.PointerAt(addr - tableHeader).Symbol}
	}
	if strings.HasPrefix(start.Symbol, "_ZTV") {
		if file, addr := c.resolve(code, start.Symbol); file != nil {
			return c.codeOf(file), addr + tableHeader
		}
	}
	if start.Addr != 0 && code.startsTable(start.Addr) {
		return code, start.Addr + tableHeader
	}
	return nil, 0
}

// className matches the start of a class's name in its typeinfo.
var className = regexp.MustCompile(`^\*?[NZ]?(S[a-z]|[1-9]\d*[A-Za-z_])`)

// startsTable tells a virtual table from other tables of functions, which may delete something else.
func (code *Code) startsTable(addr uint64) bool {
	file := code.File
	if len(file.From(addr)) < tableHeader+word || file.PointerAt(addr) != (object.Pointer{}) {
		return false
	}
	info := file.PointerAt(addr + word)
	switch {
	case info.Symbol != "":
		return strings.HasPrefix(info.Symbol, "_ZTI")
	case info.Addr != 0:
		name := file.PointerAt(info.Addr + word)
		text := file.From(name.Addr)
		return strings.HasPrefix(name.Symbol, "_ZTS") || className.Match(text[:min(len(text), 8)])
	}
	return code.NearCode(file.PointerAt(addr+tableHeader).Addr) && code.isNamedTable(addr)
}

func (code *Code) isNamedTable(addr uint64) bool {
	symbol := code.names.Covering(addr)
	return symbol != nil && strings.HasPrefix(symbol.Name, "_ZTV")
}

func (c *checker) searchTable(code *Code, table uint64) *Reach {
	for i := range uint64(maxEntries) {
		entry := code.File.PointerAt(table + i*word)
		var f *Function
		switch {
		case strings.HasSuffix(entry.Symbol, "D0Ev"):
			f = c.imported(code, entry.Symbol)
		case strings.HasPrefix(entry.Symbol, "_ZT"), entry.Symbol == "" && !code.NearCode(entry.Addr):
			return nil
		case entry.Symbol == "" && code.callsDelete(entry.Addr):
			if f = code.function(entry.Addr); !f.isDeleting(i) {
				continue
			}
		}
		if f == nil {
			continue
		}
		c.depth++
		reach := c.reachOf(f, question{building: true, shallow: true}).reach
		if c.depth--; reach != nil && reach.Deletes() {
			return reach
		}
	}
	return nil
}

// isDeleting reports whether the function at an index of a virtual table is the destructor that frees its object.
// Nothing marks the end of a table, and other pointers to functions may follow. So without a name it counts only
// where a destructor that is declared first is.
func (f *Function) isDeleting(index uint64) bool {
	named := false
	for symbol := range f.names.At(f.Entry) {
		if named = true; strings.HasSuffix(symbol.Name, "D0Ev") {
			return true
		}
	}
	return !named && index == 1
}

func (code *Code) callsDelete(entry uint64) (calls bool) {
	if _, end := code.Function(entry); end-entry <= maxDestructor {
		code.SearchCalls(entry, end, func(_, target uint64) {
			calls = calls || code.isStubOrLibrary(target) && isSizedDelete(code.charter.NameAt(target))
		})
	}
	return calls
}
