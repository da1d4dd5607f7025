// Package macho reads Mach-O objects and images for arm64, arm64e, arm64e.x1, arm64_32 and x86-64.
package macho

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/blacktop/go-macho/types"

	"linkonce/internal/arch/target"
	"linkonce/internal/object"
)

var le = binary.LittleEndian

// reader holds what the on-demand parts of a file need. Segments and symbols are walked here, since go-macho
// would read every relocation with them; it decodes the other load commands.
type reader struct {
	file        *File
	pointerSize int
	base        uint64 // address of the header
	headers     []sectionHeader
	commands    []uint32 // the offsets of those that are not segments
	symtab
	once    sync.Once
	*fixups // nil until they are first needed
}

// The sizes of records follow from that of a pointer.
func (r *reader) headerSize() uint64 { return uint64(24 + r.pointerSize) }
func (r *reader) nlistSize() int     { return 8 + r.pointerSize }

// addressAt reads a field as wide as a pointer.
func (r *reader) addressAt(data []byte, at int) uint64 {
	if r.pointerSize == 4 {
		return word(data, at)
	}
	return le.Uint64(data[at:])
}

func (r *reader) segmentCommand() types.LoadCmd {
	if r.pointerSize == 4 {
		return types.LC_SEGMENT
	}
	return types.LC_SEGMENT_64
}

type command struct {
	offset uint64
	data   []byte
}

// commandsOf yields the load commands of a kind.
func (r *reader) commandsOf(kind types.LoadCmd) iter.Seq[command] {
	return func(yield func(command) bool) {
		for _, offset := range r.commands {
			rest := r.file.Data[offset:]
			if types.LoadCmd(le.Uint32(rest)) == kind && !yield(command{uint64(offset), rest[:le.Uint32(rest[4:])]}) {
				return
			}
		}
	}
}

// command returns the last load command of a kind, which has no data if there is none.
func (r *reader) command(kind types.LoadCmd) (last command) {
	for each := range r.commandsOf(kind) {
		last = each
	}
	return last
}

// sectionHeader is what follows the address and the size in a section's header. It is alike for both sizes of pointer.
type sectionHeader []byte

func (h sectionHeader) offset() uint64           { return word(h, 0) }
func (h sectionHeader) alignLog2() uint64        { return word(h, 4) }
func (h sectionHeader) relocsOffset() uint64     { return word(h, 8) }
func (h sectionHeader) relocsCount() uint64      { return word(h, 12) }
func (h sectionHeader) flags() types.SectionFlag { return types.SectionFlag(word(h, 16)) }
func (h sectionHeader) firstIndirect() uint64    { return word(h, 20) }

// word reads a 32-bit offset or count.
func word(data []byte, at int) uint64 { return uint64(le.Uint32(data[at:])) }

// Is reports whether data starts like a Mach-O file of one architecture.
func Is(data []byte) bool {
	if len(data) < 4 {
		return false
	}
	const magic = uint32(types.Magic32)
	return le.Uint32(data)&^1 == magic || binary.BigEndian.Uint32(data)&^1 == magic
}

// Parse indexes the sections and symbols of a Mach-O file. The result shares data, and name appears in errors.
func Parse(name string, data []byte) (*File, error) {
	r := &reader{}
	r.file = &File{Name: name, Format: object.MachO, Data: data}
	r.file.Details = r
	for _, step := range []func() error{r.readHeader, r.readCommands, r.readSymbols} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	r.file.Encrypted = r.file.Linked() && (r.file.Encrypted || r.hasEncryptedRange())
	if section := r.file.SectionNamed("__debug_dylib"); section >= 0 && r.file.Kind == object.Executable {
		r.file.DebugDylib, _ = object.CString(r.file.Contents(section), 0)
	}
	return r.file, nil
}

// hasEncryptedRange tells an encrypted file from one that is only ready for it, as every app for a device is.
func (r *reader) hasEncryptedRange() bool {
	const sizeField, methodField = 12, 16
	return slices.ContainsFunc([]types.LoadCmd{types.LC_ENCRYPTION_INFO, types.LC_ENCRYPTION_INFO_64},
		func(kind types.LoadCmd) bool {
			c := r.command(kind).data
			return len(c) >= methodField+4 && word(c, sizeField) != 0 && word(c, methodField) != 0
		})
}

func (r *reader) readHeader() error {
	f := r.file
	header, err := f.Table("the Mach-O header", 0, 1, types.FileHeaderSize32)
	if err != nil {
		return err
	}
	if !Is(header) {
		return f.Damaged(0, "not a Mach-O file")
	}
	if le.Uint32(header)&^1 != uint32(types.Magic32) {
		arch := archOf(binary.BigEndian.Uint32(header[4:]), 0)
		return f.Unsupported("unsupported architecture " + string(arch) + ", in big-endian Mach-O")
	}
	if f.Arch = archOf(le.Uint32(header[4:]), le.Uint32(header[8:])); !target.Has(f.Arch, f.Format) {
		return f.Unsupported("unsupported architecture " + string(f.Arch))
	}
	r.pointerSize = int(target.Of(f).PointerSize)
	if wide := le.Uint32(header) == uint32(types.Magic64); wide != (r.pointerSize == 8) {
		return f.Damaged(0, "its header has the wrong size for %s", f.Arch)
	}
	switch kind := types.HeaderFileType(le.Uint32(header[12:])); kind {
	case types.MH_OBJECT:
		f.Kind = object.Relocatable
	case types.MH_EXECUTE:
		f.Kind = object.Executable
	case types.MH_DYLIB, types.MH_BUNDLE, types.MH_KEXT_BUNDLE:
		f.Kind = object.Shared
	case types.MH_DSYM:
		f.Kind = object.DebugOnly
	default:
		return f.Unsupported(fmt.Sprintf("unsupported Mach-O file type %d", uint32(kind)))
	}
	return nil
}

func archOf(cpu, subtype uint32) Arch {
	switch types.CPU(cpu) {
	case types.CPUArm64:
		switch types.CPUSubtype(subtype) & types.CpuSubtypeMask {
		case types.CPUSubtypeArm64E:
			return object.ARM64E
		case types.CPUSubtypeArm64EX1:
			return object.ARM64EX1
		}
		return object.ARM64
	case types.CPUArm6432:
		return object.ARM6432
	case types.CPUAmd64:
		return object.AMD64
	}
	return Arch(strings.ToLower(types.CPU(cpu).String()))
}

func (r *reader) readCommands() error {
	f := r.file
	rest, err := f.Table("the list of load commands", r.headerSize(), 1, word(f.Data, 20))
	if err != nil {
		return err
	}
	offset := r.headerSize()
	for range le.Uint32(f.Data[16:]) {
		if len(rest) < 8 || le.Uint32(rest[4:]) < 8 || word(rest, 4) > uint64(len(rest)) {
			return f.Damaged(offset, "a load command has an impossible size")
		}
		c := command{offset, rest[:le.Uint32(rest[4:])]}
		if types.LoadCmd(le.Uint32(rest)) != r.segmentCommand() {
			r.commands = append(r.commands, uint32(offset))
		} else if err := r.readSegment(c); err != nil {
			return err
		}
		rest = rest[len(c.data):]
		offset += uint64(len(c.data))
	}
	return nil
}

func (r *reader) readSegment(c command) error {
	f := r.file
	countField, segmentSize, sectionSize := 32+4*r.pointerSize, 40+4*r.pointerSize, 56+3*r.pointerSize
	if len(c.data) < segmentSize || word(c.data, countField) > uint64((len(c.data)-segmentSize)/sectionSize) {
		return f.Damaged(c.offset, "a segment command is too short for its sections")
	}
	if fixedName(c.data[8:]) == "__TEXT" {
		r.base = r.addressAt(c.data, 24)
	}
	f.Encrypted = f.Encrypted || types.SegFlag(word(c.data, countField+4))&types.ProtectedVersion1 != 0
	count := int(word(c.data, countField))
	f.Sections = slices.Grow(f.Sections, count)
	r.headers = slices.Grow(r.headers, count)
	for i := range count {
		raw := c.data[segmentSize+i*sectionSize:]
		header := sectionHeader(raw[32+2*r.pointerSize:])
		section := Section{
			Name: fixedName(raw), Addr: r.addressAt(raw, 32), Size: r.addressAt(raw, 32+r.pointerSize),
			Offset: header.offset(), AlignLog2: uint8(min(header.alignLog2(), 63)),
		}
		section.Flags = sectionFlags(fixedName(raw[16:]), section.Name, header.flags())
		if !section.Is(object.Loaded) {
			// DWARF gets its ELF names. Mach-O cuts them at 16 bytes.
			section.Name = strings.Replace("."+strings.TrimPrefix(section.Name, "__"), "_offs", "_offsets", 1)
		} else if f.Kind == object.DebugOnly && section.Offset == 0 {
			section.Flags |= object.ZeroFill
		}
		if !section.Is(object.ZeroFill) && section.Size > 0 {
			if _, err := f.Table("a section", section.Offset, 1, section.Size); err != nil {
				return err
			}
		}
		f.Sections = append(f.Sections, section)
		r.headers = append(r.headers, header)
	}
	return nil
}

func fixedName(field []byte) string {
	name, _ := object.CString(field[:16], 0)
	return name
}

func sectionFlags(segment, name string, raw types.SectionFlag) SectionFlags {
	if segment == "__DWARF" {
		return 0
	}
	flags := object.Loaded
	if raw&(types.PURE_INSTRUCTIONS|types.SOME_INSTRUCTIONS) != 0 {
		flags |= object.Code
	}
	if segment != "__TEXT" && segment != "__DATA_CONST" && name != "__const" {
		flags |= object.Writable
	}
	if segment != "__TEXT" {
		flags |= object.Pointers
	}
	if flags&object.Writable != 0 && segment != "__AUTH_CONST" && !strings.HasPrefix(name, "__objc_") {
		flags |= object.Mutable
	}
	switch raw & types.SectionType {
	case types.NonLazySymbolPointers, types.LazySymbolPointers, types.ThreadLocalVariablePointers:
		flags |= object.Slots
	case types.SymbolStubs:
		flags |= object.Stubs
	case types.Zerofill, types.GbZerofill:
		flags |= object.ZeroFill
	case types.ThreadLocalZerofill:
		flags |= object.ZeroFill | object.ThreadLocal
	case types.ThreadLocalRegular:
		flags |= object.ThreadLocal
	case types.CstringLiterals, types.ByteLiterals4, types.ByteLiterals8, types.ByteLiterals16:
		flags |= object.Literals
	}
	return flags
}

// Inflate implements object.Details. Apple's tools do not compress sections.
func (r *reader) Inflate(section int) ([]byte, error) { return r.file.Contents(section), nil }

// linkEdit returns the bytes that a linkedit_data_command points to, or nil.
func (r *reader) linkEdit(kind types.LoadCmd) []byte {
	c := r.command(kind).data
	if len(c) < 16 {
		return nil
	}
	data, _ := object.Slice(r.file.Data, word(c, 8), word(c, 12))
	return data
}

// FunctionStarts implements object.Details.
func (r *reader) FunctionStarts() []uint64 {
	deltas := r.linkEdit(types.LC_FUNCTION_STARTS)
	starts, addr := make([]uint64, 0, len(deltas)), r.base
	for {
		delta, length := binary.Uvarint(deltas)
		if length <= 0 || addr+delta <= addr {
			return starts
		}
		addr += delta
		deltas = deltas[length:]
		starts = append(starts, addr)
	}
}
