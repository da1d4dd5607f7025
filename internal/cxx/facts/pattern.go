package facts

import (
	"github.com/zeebo/xxh3"

	"linkonce/internal/dwarf/die"
)

// Pattern stands for the definition that an instance of a class template was made from. It is zero for other types.
type Pattern struct {
	Place  uint32 // a hash of the template's qualified name and of the line of that definition
	Fields uint32 // a hash of the names of its fields in order, which no argument changes
}

// patternOf returns a Pattern without its fields.
func (x *index) patternOf(i int32, class *die.Entry) Pattern {
	sc := x.named(i)
	if !sc.isClass || sc.library || stem(sc.name) == sc.name {
		return Pattern{}
	}
	return Pattern{Place: uint32(xxh3.HashStringSeed(stem(sc.name), x.named(sc.parent).key+uint64(lineOf(class)))) | 1}
}

func (p *Pattern) add(member *Slot) {
	if p.Place != 0 && member.Role == Field && member.Name != "" {
		p.Fields = uint32(xxh3.HashStringSeed(member.Name, uint64(p.Fields)))
	}
}
