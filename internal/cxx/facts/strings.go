package facts

import (
	"bytes"
	"strings"

	"linkonce/internal/arch/target"
	"linkonce/internal/arch/track"
	"linkonce/internal/object"
)

// Spells reports whether an image has a string, as it must to look a name up with dlsym. A linker may keep a string
// as the end of a longer one. That counts if something points there, or if the code cannot be read.
func (u *Unit) Spells(text string) bool {
	for i := range u.File.Sections {
		section, contents := &u.File.Sections[i], u.File.Contents(i)
		for at := 0; holdsStrings(section); at++ {
			next := bytes.Index(contents[at:], []byte(text+"\x00"))
			if next < 0 {
				break
			}
			at += next
			if at == 0 || contents[at-1] == 0 || target.Of(u.File).Code == nil ||
				usedStrings(u.File)[section.Addr+uint64(at)] {
				return true
			}
		}
	}
	return false
}

func holdsStrings(s *object.Section) bool {
	return strings.HasPrefix(s.Name, ".rodata") || s.Name == "__cstring"
}

var stringUses object.Memo[map[uint64]bool]

// usedStrings returns the addresses among an image's strings that its code or its data hold.
func usedStrings(file *object.File) map[uint64]bool {
	return stringUses.Get(file, func() map[uint64]bool {
		used, code := map[uint64]bool{}, track.NewImage(file, func(string) bool { return false })
		note := func(_, addr uint64, _ bool) {
			if section := file.SectionAt(addr); section >= 0 && holdsStrings(&file.Sections[section]) {
				used[addr] = true
			}
		}
		for entry := range code.Functions {
			code.Operands(entry, note)
		}
		for slot := range file.Slots(object.Pointers, code.Target.PointerSize) {
			note(slot, file.PointerAt(slot).Addr, false)
		}
		return used
	})
}
