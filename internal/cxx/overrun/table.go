package overrun

import (
	"linkonce/internal/arch/track"
	"linkonce/internal/cxxname"
	"linkonce/internal/object"
)

// tableHeader returns the size of what precedes the functions of a virtual table: the offset to the top, and the
// pointer to the type information.
func (code *Code) tableHeader() uint64 { return 2 * code.Target.PointerSize }

// deletedBy returns the call of sized operator delete by a function in a virtual table, or nil.
func (c *checker) deletedBy(code *Code, table track.Value) *Reach {
	reach, known := code.tables[table]
	if !known {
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
	tableHeader := code.tableHeader()
	var start object.Pointer
	if slot, added, fetched := table.Fetched(); fetched && added == tableHeader {
		start = code.File.PointerAt(slot)
	} else if section := code.File.SectionAt(addr - tableHeader); fixed && section >= 0 && !code.NearCode(addr) {
		// In an executable, the loader may fill the place with a copy of a library's table.
		start = object.Pointer{Addr: addr - tableHeader, Symbol: code.File.PointerAt(addr - tableHeader).Symbol}
	}
	if cxxname.KindOf(start.Symbol) == cxxname.Table {
		if file, addr := c.resolve(code, start.Symbol); file != nil {
			return c.codeOf(file), addr + tableHeader
		}
	}
	if start.Addr != 0 && code.startsTable(start.Addr) {
		return code, start.Addr + tableHeader
	}
	return nil, 0
}

// startsTable tells a virtual table from other tables of functions, which may delete something else.
func (code *Code) startsTable(addr uint64) bool {
	file, word := code.File, code.Target.PointerSize
	if uint64(len(file.From(addr))) < code.tableHeader()+word || file.PointerAt(addr) != (object.Pointer{}) {
		return false
	}
	if symbol := code.names.Covering(addr); symbol != nil && cxxname.KindOf(symbol.Name) == cxxname.Table {
		return true
	}
	info := file.PointerAt(addr + word)
	switch {
	case info.Symbol != "":
		return cxxname.KindOf(info.Symbol) == cxxname.TypeInfo
	case info.Addr != 0:
		name := file.PointerAt(info.Addr + word)
		text, _ := object.CString(file.From(name.Addr), 0)
		return cxxname.KindOf(name.Symbol) == cxxname.TypeName || cxxname.IsClassName(text)
	}
	return false
}

// searchTable goes through the functions of a virtual table, up to the first entry that is none.
func (c *checker) searchTable(code *Code, table uint64) *Reach {
	for i := uint64(0); ; i++ {
		entry := code.File.PointerAt(table + i*code.Target.PointerSize)
		var f *Function
		switch kind := cxxname.KindOf(entry.Symbol); {
		case cxxname.MayBeDeleting(entry.Symbol):
			f = c.imported(code, entry.Symbol)
		case kind > cxxname.Entity, entry.Symbol == "" && !code.NearCode(entry.Addr):
			return nil
		case entry.Symbol == "" && code.function(entry.Addr).isDeleting(i):
			f = code.function(entry.Addr)
		}
		if f == nil {
			continue
		}
		if reach := c.reachOf(f, question{building: true, shallow: true}).reach; reach != nil && reach.Deletes() {
			return reach
		}
	}
}

// isDeleting reports whether the function at an index of a virtual table is the destructor that frees its object.
// Nothing marks the end of a table, and other pointers to functions may follow. So without a name it counts only
// where a destructor that is declared first is.
func (f *Function) isDeleting(index uint64) bool {
	named := false
	for symbol := range f.names.At(f.Entry) {
		if named = true; cxxname.MayBeDeleting(symbol.Name) {
			return true
		}
	}
	return !named && index == 1
}
