package frame

import (
	"slices"
	"strings"

	"linkonce/internal/arch/track"
	"linkonce/internal/object"
)

const (
	// maxUnlistedContext is the largest size that is believed of a record whose function has no recorded start.
	maxUnlistedContext = 1 << 16
	// maxUnused is how far the size in an unnamed record may exceed what its function is seen to use.
	maxUnused = 1024
)

// recordShapes finds the data that could be records: an offset to a function, then a likely size.
func (im *Image) recordShapes() (records []sighting) {
	startsBlock := im.BlockStarts()
	for i := range im.File.Sections {
		section := &im.File.Sections[i]
		if !holdsRecords(section.Name) {
			continue
		}
		data := im.File.Contents(i)
		for at := -section.Addr % 4; at+RecordSize <= uint64(len(data)); at += 4 {
			r := recordAt(section.Addr+at, data[at:])
			if size := r.ContextSize; size < im.HeaderSize() || size >= track.MaxOffset || size%uint32(im.word) != 0 {
				continue
			}
			if im.NearCode(r.Entry) && (im.StartsFunction(r.Entry) || im.couldBeUnlisted(r, startsBlock)) {
				records = append(records, sighting{r.Record, r.Entry, r.ContextSize, object.NoSymbol, false})
			}
		}
	}
	return records
}

// couldBeUnlisted reports whether a candidate points to what may be a function without a recorded start.
func (im *Image) couldBeUnlisted(f Declaration, startsBlock func(uint64) bool) bool {
	// In a jump table, the next word leads to code too.
	if !im.StartsMissing || f.ContextSize > maxUnlistedContext || im.NearCode(f.Record+uint64(f.ContextSize)) {
		return false
	}
	return startsBlock(f.Entry)
}

// holdsRecords leaves out unwind tables and Swift's own lists, which are full of offsets to functions.
func holdsRecords(section string) bool {
	switch section {
	case "__const", "__data", "__constg_swiftt", ".data", ".rodata", ".data.rel.ro":
		return true
	}
	return false
}

// dropLookalikes removes the unnamed candidates that are not shown to be records in use. All must point to code that
// behaves as an async function. Those that would be errors need more, because an ELF linker leaves the records of
// losing copies in the binary, pointing to the winner's body: something must refer to the record, or it must be the
// only one that a body in use can have.
func (im *Image) dropLookalikes(functions []Function, parts []uint64) []Function {
	functions = slices.DeleteFunc(functions, func(f Function) bool { return f.Name == "" && !im.actsAsync(&f) })
	// For the entries of unnamed candidates: has a named record, or one that is large enough.
	covered := map[uint64]bool{}
	named := map[uint64]bool{}
	used := map[uint64]bool{}
	for i := range functions {
		if f := &functions[i]; f.Name == "" {
			_, covered[f.Entry] = slices.BinarySearch(parts, f.Entry)
			if f.Overruns() {
				used[f.Record], used[f.Record+4], used[f.Entry] = false, false, false
			}
		}
	}
	for i := range functions {
		f := &functions[i]
		if was, asked := covered[f.Entry]; asked {
			covered[f.Entry] = was || f.Name != "" || !f.Overruns()
			named[f.Entry] = named[f.Entry] || f.Name != ""
		}
	}
	im.markUsed(used)
	inUse := func(f *Function) bool { return used[f.Record] || used[f.Record+SizeField] }
	functions = slices.DeleteFunc(functions, func(f Function) bool {
		switch {
		case f.Name != "":
			return false
		case !f.Overruns():
			return named[f.Entry] || f.ContextSize > f.Furthest.End()+maxUnused && f.Partial == ""
		case inUse(&f):
			return false
		}
		return covered[f.Entry] || im.File.Traits().WholeSections && !used[f.Entry]
	})
	if len(used) == 0 {
		return functions
	}
	// Compilers put records side by side, and chance does not make two in a row.
	records := map[uint64]bool{}
	for i := range functions {
		records[functions[i].Record] = true
	}
	for i := range functions {
		f := &functions[i]
		f.Unproven = f.Name == "" && !inUse(f) && !records[f.Record-RecordSize] && !records[f.Record+RecordSize]
	}
	return functions
}

// actsAsync reports whether the code awaits or returns as only an async function does, and uses its context. Other code
// never reads through the context register, which at its entry holds something of its caller's.
func (im *Image) actsAsync(f *Function) bool {
	return f.Resumed && (f.Furthest.Size > 0 || f.ContextSize == im.HeaderSize())
}

// markUsed sets the addresses, among those asked about, that code mentions or data points to.
func (im *Image) markUsed(used map[uint64]bool) {
	if len(used) == 0 {
		return
	}
	mark := func(_, addr uint64) {
		if _, asked := used[addr]; asked {
			used[addr] = true
		}
	}
	im.AllMentions(mark)
	for i := range im.File.Sections {
		section := &im.File.Sections[i]
		if !holdsRecords(section.Name) && !strings.HasSuffix(section.Name, "got") && section.Name != "__auth_ptr" {
			continue
		}
		data := im.File.Contents(i)
		for at := -section.Addr % 4; at+4 <= uint64(len(data)); at += 4 {
			place := section.Addr + at
			// Within a section, too many small numbers would pass for offsets.
			if target := relative(place, data[at:]); !section.Contains(target) && !im.NearCode(target) {
				mark(place, target)
			}
			if place%uint64(im.word) == 0 && im.File.Linked() {
				mark(place, im.File.PointerAt(place).Addr)
			}
		}
	}
}
