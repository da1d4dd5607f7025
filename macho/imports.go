package macho

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/blacktop/go-macho/pkg/fixupchains"
	"github.com/blacktop/go-macho/types"

	"linkonce/internal/object"
)

// maxBinds bounds the slots that bind opcodes fill. A web browser has some tens of thousands.
const maxBinds = 1 << 21

// errThreaded is for the form that arm64e had before chained fixups. Its chains are not followed.
var errThreaded = errors.New("threaded binds")

// boundSlots names the slots that bind opcodes fill, by address.
type boundSlots struct {
	slotsOnce sync.Once
	slots     map[uint64]string
}

func (r *reader) boundAt(addr uint64) string {
	r.slotsOnce.Do(func() {
		binds, _ := r.binds() // Linkage reports the damage
		r.slots = make(map[uint64]string, len(binds))
		for _, bind := range binds {
			r.slots[bind.Start+bind.SegOffset] = bind.Name
		}
	})
	return r.slots[addr]
}

// importedNames returns each name that the loader looks up, once for each place where it is to look.
func (r *reader) importedNames() ([]Import, error) {
	imports, err := r.chainedImports()
	if err != nil {
		return nil, err
	}
	binds, err := r.binds()
	if errors.Is(err, errThreaded) {
		return r.listedImports(), nil
	}
	for _, bind := range binds {
		weak := bind.Flags&types.BIND_SYMBOL_FLAGS_WEAK_IMPORT != 0
		imports = append(imports, Import{Name: plainName(bind.Name), Library: libraryOf(&bind), Weak: weak})
	}
	merged := map[string]bool{}
	for _, each := range imports {
		if each.Library == object.FromMerged {
			merged[each.Name] = true
		}
	}
	// A slot that is bound in the ordinary way and then merged ends up merged.
	seen := make(map[Import]bool, len(imports))
	return slices.DeleteFunc(imports, func(each Import) bool {
		repeated := seen[each]
		seen[each] = true
		return repeated || merged[each.Name] && each.Library != object.FromMerged
	}), err
}

// listedImports takes the imports from the symbol table, where each exported weak definition counts as one.
func (r *reader) listedImports() (imports []Import) {
	for at := 0; at < len(r.entries); at += r.nlistSize() {
		kind, desc := types.NType(r.entries[at+4]), le.Uint16(r.entries[at+6:])
		library := int(desc >> 8)
		switch {
		case kind == types.N_EXT|types.N_SECT && types.NDescType(desc)&types.WEAK_DEF != 0:
			library = object.FromMerged
		case kind != types.N_EXT|types.N_UNDF:
			continue
		case library >= types.DYNAMIC_LOOKUP_ORDINAL:
			library = object.FromAny
		}
		weak := types.NDescType(desc)&types.WEAK_REF != 0
		imports = append(imports, Import{Name: plainName(r.nameOfEntry(at)), Library: library, Weak: weak})
	}
	return imports
}

func (r *reader) chainedImports() ([]Import, error) {
	data, offset, err := r.tableOf("the chained fixups", r.command(types.LC_DYLD_CHAINED_FIXUPS), 8)
	if len(data) == 0 {
		return nil, err
	}
	r.once.Do(r.readFixups)
	if len(data) < fixupsHeaderSize {
		return nil, r.file.Damaged(offset, "the chained fixups have no header")
	}
	var imports []Import
	budget := object.NameBudgetOf(r.file.Data)
	for ordinal := range word(data, 16) {
		entry, name, ok := r.chainedImport(ordinal)
		if !ok || !budget.Spend(name) {
			return nil, r.file.Damaged(offset, "an import of the chained fixups is out of range")
		}
		imports = append(imports, Import{Name: plainName(name), Library: ordinalOf(entry), Weak: entry.WeakImport()})
	}
	return imports, nil
}

// chainedImport returns an entry of the table of imports.
func (r *reader) chainedImport(ordinal uint64) (entry fixupchains.Import, name string, ok bool) {
	size := uint64(4)
	switch r.importFormat {
	case fixupchains.DC_IMPORT_ADDEND:
		size = 8
	case fixupchains.DC_IMPORT_ADDEND64:
		size = 16
	}
	raw, ok := object.Slice(r.imports, ordinal*size, size)
	if !ok {
		return nil, "", false
	}
	entry = fixupchains.DyldChainedImport(le.Uint32(raw))
	if size == 16 {
		entry = fixupchains.DyldChainedImport64(le.Uint64(raw))
	}
	name, ok = object.CString(r.importNames, entry.NameOffset())
	return entry, name, ok
}

// ordinalOf undoes go-macho's sign extension of the ordinals from 128 on. Only the last 15 are special.
func ordinalOf(entry fixupchains.Import) int {
	if _, narrow := entry.(fixupchains.DyldChainedImport); narrow && entry.LibOrdinal() < -15 {
		return entry.LibOrdinal() + 256
	}
	return entry.LibOrdinal()
}

// libraryOf returns the ordinal that binds gave a library for its name. go-macho does not tell the special ones
// apart, but a search of all images starts with the executable, and so serves for each.
func libraryOf(bind *types.Bind) int {
	switch ordinal, err := strconv.Atoi(bind.Dylib); {
	case bind.Kind == types.WEAK_KIND:
		return object.FromMerged
	case err == nil:
		return ordinal
	case bind.Dylib == "this-image" || bind.Dylib == "":
		return object.FromSelf
	}
	return object.FromAny
}

// binds has go-macho run the bind opcodes, once they are known to do a bounded amount of work.
func (r *reader) binds() (types.Binds, error) {
	info, ok := r.dyldInfo()
	if !ok || !r.file.Linked() {
		return nil, nil
	}
	if slices.ContainsFunc(r.headers, func(h sectionHeader) bool { return h.relocsCount() != 0 }) {
		return nil, r.file.Damaged(info.offset, "a section of a linked image has relocations")
	}
	parsed, err := r.parseCommands(append(
		[]types.LoadCmd{r.segmentCommand(), types.LC_DYLD_INFO, types.LC_DYLD_INFO_ONLY}, dylibCommands...))
	if err != nil {
		return nil, err
	}
	ordinal, infos := 0, 0
	for _, load := range parsed.Loads {
		if dylib, _ := neededBy(load); dylib != nil {
			ordinal++
			dylib.Name = strconv.Itoa(ordinal) // a bind keeps only the last part of a name, which need not be unique
		} else if load.Command()&^types.LC_REQ_DYLD == types.LC_DYLD_INFO {
			infos++
		}
	}
	if infos > 1 {
		return nil, r.file.Damaged(info.offset, "there are several commands of loader information")
	}
	check := bindCheck{segments: len(parsed.Segments()), room: min(uint64(len(r.file.Data)/4), maxBinds)}
	for _, at := range []int{16, 24, 32} { // ordinary, weak and lazy binds
		opcodes, offset, err := r.tableOf("a list of binds", info, at)
		if err != nil {
			return nil, err
		}
		if err := check.run(r.file, opcodes, offset, at == 32); err != nil {
			return nil, err
		}
	}
	binds, err := parsed.GetBindInfo()
	if err != nil {
		return nil, r.file.Damaged(info.offset, "the binds cannot be read: %v", err)
	}
	return binds, nil
}

// bindCheck finds the opcodes at which go-macho would panic or run out of memory.
type bindCheck struct {
	segments int
	room     uint64 // for more binds
}

func (c *bindCheck) run(f *File, opcodes []byte, offset uint64, lazy bool) error {
	stream := bytes.NewBuffer(opcodes)
	placed, whole := false, true
	number := func() uint64 {
		value, err := binary.ReadUvarint(stream)
		whole = whole && err == nil
		return value
	}
	for stream.Len() > 0 {
		at := offset + uint64(len(opcodes)-stream.Len())
		var count uint64
		switch opcode := stream.Next(1)[0]; opcode & types.BIND_OPCODE_MASK {
		case types.BIND_OPCODE_DONE:
			if !lazy {
				return nil
			}
			placed = false
		case types.BIND_OPCODE_SET_SYMBOL_TRAILING_FLAGS_IMM:
			_, err := stream.ReadBytes(0)
			whole = err == nil
		case types.BIND_OPCODE_SET_DYLIB_ORDINAL_ULEB, types.BIND_OPCODE_ADD_ADDR_ULEB:
			number()
		case types.BIND_OPCODE_SET_ADDEND_SLEB:
			for more := true; more && stream.Len() > 0; {
				more = stream.Next(1)[0] >= 0x80
			}
		case types.BIND_OPCODE_SET_SEGMENT_AND_OFFSET_ULEB:
			number()
			placed = true
			whole = whole && int(opcode&types.BIND_IMMEDIATE_MASK) < c.segments
		case types.BIND_OPCODE_DO_BIND, types.BIND_OPCODE_DO_BIND_ADD_ADDR_IMM_SCALED:
			count = 1
		case types.BIND_OPCODE_DO_BIND_ADD_ADDR_ULEB:
			count = 1
			number()
		case types.BIND_OPCODE_DO_BIND_ULEB_TIMES_SKIPPING_ULEB:
			count = number()
			number()
		case types.BIND_OPCODE_THREADED:
			return errThreaded
		}
		if !whole || count > 0 && !placed || count > c.room {
			return f.Damaged(at, "a bind opcode is cut short or out of range")
		}
		c.room -= count
	}
	return nil
}
