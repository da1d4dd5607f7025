package load

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/elf"
	archtarget "linkonce/internal/arch/target"
	"linkonce/internal/finding"
	"linkonce/internal/load/archive"
	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/filekind"
	"linkonce/internal/load/linklist"
	"linkonce/internal/object"
	"linkonce/macho"
)

// maxNesting bounds archives and universal files inside each other.
const maxNesting = 8

const (
	keepLTO     = "-Wl,-object_path_lto,FILE"
	unknownKind = "not a Mach-O or ELF file, an archive or LTO bitcode"
)

// part is a file, or a slice or member in one. Reading it gives a file, further parts or an error.
type part struct {
	source     *source
	name, path string
	onDisk     bool // its bytes are still to be read from path, into data if that has room
	data       []byte
	mapping    []byte // that holds data, if it is mapped
	depth      int
	member     bool
	indexNames bool // if it is an image, since objects are about to be compared with it

	file  *object.File
	parts []*part
	err   error
	other string // set if it is of an architecture that was not asked for
}

func (s *store) read(p *part) {
	if p.onDisk && len(p.data) > 0 && readInto(p.data, p.path) {
		p.data = p.data[: len(p.data)-1 : len(p.data)-1]
	} else if p.onDisk {
		if p.data, p.mapping, p.err = s.contents(p.name, p.path); p.err != nil {
			return
		}
	}
	switch universal := macho.IsUniversal(p.data); {
	case (universal || archive.Is(p.data)) && p.depth >= maxNesting:
		p.err = fault(finding.Damaged, p.name, "archives are nested more than %d deep", maxNesting)
	case universal:
		p.err = p.splitSlices(s.arch)
	case archive.Is(p.data):
		p.err = p.splitMembers()
	default:
		if p.file, p.err = p.parse(); p.file != nil && s.arch != "" && p.file.Arch != s.arch {
			p.other = string(p.file.Arch)
			p.file = nil
		}
		if p.file != nil {
			p.file.Sysroot = s.sysroot
		}
		if p.file != nil && p.mapping != nil {
			p.file.Evict = evictFrom(p.mapping)
			if indexer, ok := p.file.Details.(object.Indexer); ok {
				for _, spent := range indexer.Spent() {
					p.file.Release(spent)
				}
			}
			p.file.Release(p.file.Bulk)
		}
		if p.indexNames && p.file != nil && p.file.Linked() {
			p.file.IndexNames()
		}
	}
}

func (p *part) parse() (file *object.File, err error) {
	switch {
	case macho.Is(p.data):
		file, err = macho.Parse(p.name, p.data)
	case elf.Is(p.data):
		file, err = elf.Parse(p.name, p.data)
	case filekind.Of(p.data) == filekind.Bitcode:
		flag := "-Wl,--lto-obj-path=FILE, or compile with -ffat-lto-objects"
		if p.data[0] != 'B' { // Apple's targets wrap their bitcode
			flag = keepLTO
		}
		err = p.bitcode("Debug Info Version", "to keep the code, link with "+flag)
	case filekind.Of(p.data) == filekind.Zip && !p.member:
		err = &object.FormatError{File: p.name, Cause: "a zip file in a list of link inputs; name it as a PATH"}
	case filekind.Foreign(p.data) != "":
		err = &object.UnsupportedError{File: p.name, Reason: "unsupported format: " + filekind.Foreign(p.data)}
	case p.member && !linklist.IsInputName(strings.TrimSuffix(p.name, ")")): // such as Rust's metadata
	case len(p.data) == 0:
		err = &object.FormatError{File: p.name, Cause: "the file is empty"}
	case !linklist.IsInputName(p.path):
		err = &object.FormatError{File: p.name, Cause: unknownKind + "; a list of link inputs goes after --objects"}
	default:
		err = &object.FormatError{File: p.name, Cause: unknownKind}
	}
	if file == nil {
		return nil, err
	}
	if isSlimLTO(file) {
		return nil, p.bitcode(".gnu.debuglto_", "compile with -ffat-lto-objects")
	}
	if file.Encrypted {
		return nil, fault(finding.Damaged, p.name, "its code is encrypted, as the App Store delivers it; scan the "+
			"binary that was uploaded")
	}
	file.Path = p.path
	return file, nil
}

// bitcode says that a part is LTO bitcode. It holds debugMark if it was compiled with debug information.
func (p *part) bitcode(debugMark, advice string) error {
	const reason = "LTO bitcode, which holds no machine code yet; "
	if bytes.Contains(p.data, []byte(debugMark)) {
		return fault(finding.Bitcode, p.name, reason+"%s", advice)
	}
	return fault(finding.OpaqueBitcode, p.name, reason+"%s, or at least compile with -g", advice)
}

// hasBitcode reports whether a linker could have compiled the object afresh, and ignored its machine code.
func hasBitcode(file *object.File) bool {
	return slices.ContainsFunc(file.Sections, func(s object.Section) bool {
		return !s.Is(object.Grouped) && (strings.HasPrefix(s.Name, ".gnu.lto_") || s.Name == ".llvm.lto")
	})
}

func isSlimLTO(file *object.File) bool {
	return file.Kind == object.Relocatable && hasBitcode(file) &&
		slices.ContainsFunc(file.Symbols, func(s object.Symbol) bool { return s.Name == "__gnu_lto_slim" })
}

func (p *part) child(name string, data []byte) *part {
	child := &part{source: p.source, name: name, path: p.path, data: data, depth: p.depth + 1}
	child.member = p.member
	child.indexNames = p.indexNames
	p.parts = append(p.parts, child)
	return child
}

func (p *part) splitSlices(wanted object.Arch) error {
	found, err := macho.Slices(p.name, p.data)
	slices.SortStableFunc(found, func(a, b macho.Slice) int { return cmp.Compare(a.Offset, b.Offset) })
	free := uint64(8)
	for _, slice := range found {
		data, inside := object.Slice(p.data, slice.Offset, slice.Size)
		child := p.child(p.name, data)
		switch {
		case wanted != "" && slice.Arch != wanted:
			child.other = string(slice.Arch)
		case !inside || slice.Offset < free: // overlaps would let a small file stand for very many
			cause := "the " + string(slice.Arch) + " slice runs past the end of the file or into another"
			child.err = &object.FormatError{File: p.name, Offset: slice.Offset, Cause: cause}
		case !archtarget.Has(slice.Arch, object.MachO):
			child.err = &object.UnsupportedError{File: p.name, Reason: "unsupported architecture " + string(slice.Arch)}
		default:
			free = slice.Offset + slice.Size
		}
	}
	return err
}

func (p *part) splitMembers() error {
	members, err := archive.Members(p.name, p.data)
	for _, member := range members {
		child := p.child(p.name+"("+member.Name+")", member.Data)
		child.member = true
		if member.Thin {
			child.onDisk = true
			child.data = nil
			child.path = member.Name
			if !filepath.IsAbs(member.Name) {
				child.path = filepath.Join(filepath.Dir(buildtree.Real(p.path)), member.Name)
			}
		}
	}
	return err
}

// nextLevel returns the parts still to be read. A thin archive may name one file many times, or itself.
func nextLevel(level []*part) (next []*part) {
	type key struct {
		source *source
		path   string
	}
	seen := map[key]bool{}
	for _, p := range level {
		for _, child := range p.parts {
			if child.err != nil || child.other != "" || child.onDisk && seen[key{p.source, child.path}] {
				continue
			}
			child.mapping = p.mapping
			next = append(next, child)
			if child.onDisk {
				seen[key{p.source, child.path}] = true
			}
		}
	}
	return next
}

// collect hands the results to the source, in the order of the file.
func (p *part) collect() {
	s := p.source
	s.archive = s.archive || p.member
	if p.file != nil {
		s.files = append(s.files, p.file)
	}
	if p.other != "" && !slices.Contains(s.others, p.other) {
		s.others = append(s.others, p.other)
	}
	for _, child := range p.parts {
		child.collect()
	}
	if p.err != nil {
		s.errs = append(s.errs, p.err)
	}
}
