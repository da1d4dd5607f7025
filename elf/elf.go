// Package elf reads little-endian ELF objects and images for arm64, x86-64, 32-bit ARM, i386 and RISC-V.
package elf

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strings"
	"sync"

	"linkonce/internal/arch/target"
	"linkonce/internal/memory"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

var le = binary.LittleEndian

// firstAddress starts the addresses given to the sections of an object, so that 0 stays "nowhere".
const firstAddress = 0x1000

// reader holds what the on-demand parts of a file need.
type reader struct {
	file       *File
	abi        *target.ELF
	word       int // the size of an address, an offset or a size: 4 or 8
	nameBudget object.NameBudget
	headers    []byte
	symbols    int // the section that Symbols came from

	relocsFor   []uint32        // for each section of an object, the section with its relocations
	relocsKind  elf.SectionType // of those,
	mixedRelocs bool            // unless they differ

	inflatedOnce sync.Once
	inflated     uint64
	spilled      work.Memo[int, *memory.Spilled] // by large section
	dynamicOnce  sync.Once
	dynamic      []dynamicRelocs
	dynamicErr   error
	slotsOnce    sync.Once
	slots        *slotIndex
	handlersOnce sync.Once
	handlers     map[uint64]uint64 // the table of call sites of each function that has one
}

// wordAt reads an address, an offset or a size.
func (r *reader) wordAt(data []byte, at int) uint64 {
	if r.word == 4 {
		return uint64(le.Uint32(data[at:]))
	}
	return le.Uint64(data[at:])
}

// The fields of the file's header, and the sizes of records, follow from the size of a word.
func (r *reader) tableField() int  { return 24 + 2*r.word }
func (r *reader) countField() int  { return 36 + 3*r.word }
func (r *reader) namesField() int  { return 38 + 3*r.word }
func (r *reader) sectionSize() int { return 16 + 6*r.word }
func (r *reader) symbolSize() int  { return 8 + 2*r.word }

// sectionHeader is one entry of the section table.
type sectionHeader struct {
	*reader
	data []byte
}

func (h sectionHeader) name() uint64           { return uint64(le.Uint32(h.data)) }
func (h sectionHeader) kind() elf.SectionType  { return elf.SectionType(le.Uint32(h.data[4:])) }
func (h sectionHeader) flags() elf.SectionFlag { return elf.SectionFlag(le.Uint32(h.data[8:])) }
func (h sectionHeader) addr() uint64           { return h.wordAt(h.data, 8+h.word) }
func (h sectionHeader) offset() uint64         { return h.wordAt(h.data, 8+2*h.word) }
func (h sectionHeader) size() uint64           { return h.wordAt(h.data, 8+3*h.word) }
func (h sectionHeader) link() int              { return int(le.Uint32(h.data[8+4*h.word:])) }
func (h sectionHeader) info() int              { return int(le.Uint32(h.data[12+4*h.word:])) }
func (h sectionHeader) alignment() uint64      { return h.wordAt(h.data, 16+4*h.word) }

func (r *reader) header(section int) sectionHeader {
	return sectionHeader{r, r.headers[section*r.sectionSize():][:r.sectionSize()]}
}

// Is reports whether data starts like an ELF file.
func Is(data []byte) bool { return bytes.HasPrefix(data, []byte(elf.ELFMAG)) }

// Parse indexes the sections and symbols of an ELF file. The result shares data, and name appears in errors.
func Parse(name string, data []byte) (*File, error) {
	r := &reader{file: &File{Name: name, Format: object.ELF, Data: data}, nameBudget: object.NameBudgetOf(data)}
	r.file.Details = r
	for _, step := range []func() error{r.readHeader, r.readSections, r.readSymbols} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return r.file, nil
}

func (r *reader) readHeader() error {
	f := r.file
	if r.word = 8; len(f.Data) > elf.EI_CLASS && elf.Class(f.Data[elf.EI_CLASS]) == elf.ELFCLASS32 {
		r.word = 4
	}
	header, err := f.Table("the ELF header", 0, 1, uint64(r.namesField()+2))
	if err != nil {
		return err
	}
	class, order := elf.Class(header[elf.EI_CLASS]), elf.Data(header[elf.EI_DATA])
	switch {
	case !Is(header):
		return f.Damaged(0, "not an ELF file")
	case class != elf.ELFCLASS32 && class != elf.ELFCLASS64 || order != elf.ELFDATA2LSB && order != elf.ELFDATA2MSB:
		return f.Damaged(elf.EI_CLASS, "its header states no word size or no byte order")
	case order == elf.ELFDATA2MSB:
		return f.Unsupported("unsupported architecture " + machineName(binary.BigEndian.Uint16(header[18:])) +
			", in big-endian ELF")
	}
	machine := le.Uint16(header[18:])
	if f.Arch = target.ForELF(elf.Machine(machine), uint64(r.word)); f.Arch == "" {
		return f.Unsupported(fmt.Sprintf("unsupported architecture %s, in %d-bit ELF", machineName(machine), 8*r.word))
	}
	r.abi = target.Of(f).ELF
	switch kind := elf.Type(le.Uint16(header[16:])); kind {
	case elf.ET_REL:
		f.Kind = object.Relocatable
	case elf.ET_EXEC:
		f.Kind = object.Executable
	case elf.ET_DYN:
		f.Kind = object.Shared
	default:
		return f.Unsupported("unsupported ELF file type " + kind.String())
	}
	return nil
}

func machineName(machine uint16) string {
	return strings.ToLower(strings.TrimPrefix(elf.Machine(machine).String(), "EM_"))
}

// readSectionTable finds the section headers and returns the section names.
func (r *reader) readSectionTable() (names []byte, err error) {
	f := r.file
	offset, count := r.wordAt(f.Data, r.tableField()), uint64(le.Uint16(f.Data[r.countField():]))
	if offset == 0 {
		return nil, f.Unsupported("its section table was removed")
	}
	first, err := f.Table("the section table", offset, 1, uint64(r.sectionSize()))
	if err != nil {
		return nil, err
	}
	// Numbers too large for the file header are kept in the first section's.
	if count == 0 {
		count = sectionHeader{r, first}.size()
	}
	if r.headers, err = f.Table("the section table", offset, count, uint64(r.sectionSize())); err != nil {
		return nil, err
	}
	if count == 0 || uint64(r.namesIndex()) >= count {
		return nil, f.Damaged(uint64(r.namesField()), "the table of section names is out of range")
	}
	header := r.header(r.namesIndex())
	return f.Table("the table of section names", header.offset(), 1, header.size())
}

func (r *reader) namesIndex() int {
	if index := le.Uint16(r.file.Data[r.namesField():]); index != uint16(elf.SHN_XINDEX) {
		return int(index)
	}
	return r.header(0).link()
}

func (r *reader) readSections() error {
	f := r.file
	names, err := r.readSectionTable()
	if err != nil {
		return err
	}
	f.Sections = memory.Table[Section](len(r.headers) / r.sectionSize())
	if f.Kind == object.Relocatable {
		r.relocsFor = memory.Table[uint32](len(f.Sections))
	}
	next := uint64(firstAddress)
	for i := 1; i < len(f.Sections); i++ {
		header, s := r.header(i), &f.Sections[i]
		if s.Name, _ = object.CString(names, header.name()); !r.nameBudget.Spend(s.Name) {
			at := r.wordAt(f.Data, r.tableField()) + uint64(i*r.sectionSize())
			return f.Damaged(at, "the sections' names are impossibly long")
		}
		s.Offset, s.Size = header.offset(), header.size()
		s.Flags = sectionFlags(header)
		s.AlignLog2 = uint8(bits.TrailingZeros64(max(header.alignment(), 1)))
		if _, inside := object.Slice(f.Data, s.Offset, s.Size); !inside && !s.Is(object.ZeroFill) {
			_, err := f.Table("a section", s.Offset, 1, s.Size)
			return err
		}
		if name, ok := strings.CutPrefix(s.Name, ".zdebug"); ok {
			s.Name = ".debug" + name
			if bytes.HasPrefix(f.Contents(i), []byte(gnuCompressionMagic)) {
				s.Flags |= object.Compressed
			}
		}
		switch {
		case f.Kind != object.Relocatable:
			s.Addr = header.addr()
			s.Flags |= r.imageFlags(s)
			if s.Name == ".text" && s.Is(object.ZeroFill) {
				f.Kind = object.DebugOnly
			}
		case s.Name == ".debug_cu_index": // a .dwp file
			f.Kind = object.DebugOnly
		case s.Is(object.Loaded):
			// The gap keeps the end of one section from being the start of the next.
			s.Addr = next
			next = (next + s.Size + 32) &^ 15
		case header.info() < len(f.Sections):
			r.noteRelocs(i, header)
		}
	}
	return nil
}

func (r *reader) noteRelocs(section int, header sectionHeader) {
	if kind := header.kind(); kind == elf.SHT_REL || kind == elf.SHT_RELA || kind == compactRelocs {
		r.relocsFor[header.info()] = uint32(section)
		r.mixedRelocs = r.mixedRelocs || r.relocsKind != 0 && r.relocsKind != kind
		r.relocsKind = kind
	}
}

// flagsByRaw translates the low bits of a section's flags, which are all that matter.
var flagsByRaw = func() (table [2 * elf.SHF_COMPRESSED]SectionFlags) {
	for raw, flag := range map[elf.SectionFlag]SectionFlags{
		elf.SHF_ALLOC: object.Loaded, elf.SHF_EXECINSTR: object.Code, elf.SHF_TLS: object.ThreadLocal,
		elf.SHF_WRITE: object.Writable, elf.SHF_COMPRESSED: object.Compressed, elf.SHF_MERGE: object.Literals,
		elf.SHF_GROUP: object.Grouped,
	} {
		for i := range table {
			if elf.SectionFlag(i)&raw != 0 {
				table[i] |= flag
			}
		}
	}
	return table
}()

func sectionFlags(header sectionHeader) SectionFlags {
	flags := flagsByRaw[int(header.flags())&(len(flagsByRaw)-1)]
	if header.kind() == elf.SHT_NOBITS {
		flags |= object.ZeroFill
	}
	return flags
}

// imageFlags returns what the name of a linked image's section says.
func (r *reader) imageFlags(s *Section) SectionFlags {
	switch {
	case strings.HasPrefix(s.Name, ".plt"):
		return object.Stubs
	case strings.HasPrefix(s.Name, ".got"):
		return object.Slots | object.Pointers
	case strings.Contains(s.Name, ".rel.ro"), s.Name == ".rodata" && r.file.Kind == object.Executable:
		return object.Pointers
	case s.Is(object.Writable) && s.Name != ".dynamic":
		return object.Mutable | object.Pointers
	}
	return 0
}

// sectionOfKind returns the index of the first section of a type, or 0.
func (r *reader) sectionOfKind(kind elf.SectionType) int {
	for i := len(r.file.Sections) - 1; i > 0; i-- { // tables come last in large objects
		if r.header(i).kind() == kind {
			return i
		}
	}
	return 0
}

// linkedContents returns the bytes of the section that another one links to, or nil.
func (r *reader) linkedContents(section int) []byte {
	if link := r.header(section).link(); link < len(r.file.Sections) {
		return r.file.Contents(link)
	}
	return nil
}

// Spent implements object.Indexer. In C++, where each function has several sections, it is a fifth of an object.
func (r *reader) Spent() [][]byte {
	spent := [][]byte{r.headers, r.file.Contents(r.symbols)}
	// Clang keeps the names of sections with those of symbols.
	if index := r.namesIndex(); index != r.header(r.symbols).link() {
		spent = append(spent, r.file.Contents(index))
	}
	return spent
}

// DebugMap implements object.Details. ELF has none.
func (r *reader) DebugMap() []DebugObject { return nil }

// Prelinks implements object.Details.
func (r *reader) Prelinks() []uint64 { return nil }
