// Package archive lists the members of BSD, GNU and thin archives.
package archive

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"linkonce/internal/object"
)

const (
	magic      = "!<arch>\n"
	thinMagic  = "!<thin>\n"
	headerSize = 60
	maxMembers = 500_000
	// maxNameLength keeps members that all point into one endless name from taking quadratic time.
	maxNameLength = 4096
)

// Member is one file in an archive. Names can repeat.
type Member struct {
	Name string
	Data []byte
	Thin bool // the bytes are in the file Name, relative to the archive's folder
}

// Is reports whether data starts like an archive.
func Is(data []byte) bool {
	return bytes.HasPrefix(data, []byte(magic)) || bytes.HasPrefix(data, []byte(thinMagic))
}

type reader struct {
	file      *object.File
	thin      bool
	longNames []byte
	last      uint64 // the offset of the last member that the index of symbols leads to
}

// Members returns an archive's members without its indexes. With an error, it returns those before the damage.
func Members(name string, data []byte) ([]Member, error) {
	r := reader{file: &object.File{Name: name, Data: data}, thin: bytes.HasPrefix(data, []byte(thinMagic))}
	var members []Member
	for offset := uint64(len(magic)); offset < uint64(len(data)); {
		member, stored, err := r.memberAt(offset)
		if err != nil {
			return members, err
		}
		if len(members) == maxMembers {
			return nil, r.file.Damaged(offset, "the archive has more than %d members", maxMembers)
		}
		if strings.HasPrefix(member.Name, "__.SYMDEF") {
			r.readBSDIndex(member)
		} else if member.Name != "" {
			members = append(members, member)
		}
		offset += headerSize + stored + stored%2
	}
	if r.last >= uint64(len(data)) { // it was cut short between two members
		return members, r.file.Damaged(uint64(len(data)), "its index leads to a member past the end of the file")
	}
	return members, nil
}

// readGNUIndex reads a count, and then as many offsets.
func (r *reader) readGNUIndex(index []byte) {
	if len(index) >= 4 {
		offsets, _ := object.Slice(index, 4, 4*uint64(binary.BigEndian.Uint32(index)))
		for offset := range slices.Chunk(offsets, 4) {
			r.last = max(r.last, uint64(binary.BigEndian.Uint32(offset)))
		}
	}
}

// readBSDIndex reads a size, and then pairs of a name and an offset.
func (r *reader) readBSDIndex(index Member) {
	if len(index.Data) >= 4 && !strings.HasPrefix(index.Name, "__.SYMDEF_64") {
		pairs, _ := object.Slice(index.Data, 4, uint64(binary.LittleEndian.Uint32(index.Data))&^7)
		for pair := range slices.Chunk(pairs, 8) {
			r.last = max(r.last, uint64(binary.LittleEndian.Uint32(pair[4:])))
		}
	}
}

// memberAt returns a member, which has no name if it is one of GNU's tables, and the bytes it takes after its header.
func (r *reader) memberAt(offset uint64) (member Member, stored uint64, err error) {
	header, err := r.file.Table("a member's header", offset, 1, headerSize)
	if err != nil {
		return member, 0, err
	}
	stored, err = strconv.ParseUint(string(bytes.TrimSpace(header[48:58])), 10, 64)
	field := string(bytes.TrimRight(header[:16], " "))
	if err != nil || field == "" || string(header[58:]) != "`\n" {
		return member, 0, r.file.Damaged(offset, "a member's header is malformed")
	}
	table := field == "/" || field == "//" || field == "/SYM64/"
	if member.Thin = r.thin && !table; member.Thin {
		stored = 0
	}
	if member.Data, err = r.file.Table("a member", offset+headerSize, 1, stored); err != nil {
		return member, 0, err
	}
	switch field {
	case "//":
		r.longNames = member.Data
	case "/":
		r.readGNUIndex(member.Data)
	}
	if !table && !r.setName(&member, field) {
		return member, 0, r.file.Damaged(offset, "a member's name is out of range")
	}
	return member, stored, nil
}

func (r *reader) setName(member *Member, field string) bool {
	if digits, bsd := strings.CutPrefix(field, "#1/"); bsd && digits != "" {
		length, err := strconv.ParseUint(digits, 10, 64)
		name, ok := object.Slice(member.Data, 0, length)
		member.Name, member.Data = string(bytes.TrimRight(name, "\x00")), member.Data[len(name):]
		return err == nil && ok && member.Name != ""
	}
	if digits, gnu := strings.CutPrefix(field, "/"); gnu {
		// After a colon comes the member's place in a nested archive, which the name then names.
		digits, _, _ = strings.Cut(strings.TrimRight(digits, " /"), ":")
		start, err := strconv.ParseUint(digits, 10, 64)
		rest := r.longNames[min(start, uint64(len(r.longNames))):]
		name, _, ended := bytes.Cut(rest[:min(len(rest), maxNameLength)], []byte("\n"))
		member.Name = strings.TrimSuffix(string(name), "/")
		return err == nil && ended && member.Name != ""
	}
	member.Name = strings.TrimSuffix(field, "/")
	return true
}
