package asynclink

import (
	"fmt"

	"linkonce/internal/object"
	"linkonce/internal/plain"
	"linkonce/internal/swift/frame"
)

// Definition is one object's record, with the body that it was compiled for.
type Definition struct {
	File   *object.File
	Record *object.Symbol
	Size   uint32
}

// Body returns the function that the record points to, or nil if that is not in the object.
func (d Definition) Body() (*object.Symbol, error) {
	section := &d.File.Sections[d.Record.Section]
	relocs, err := d.File.Relocs(int(d.Record.Section))
	for _, r := range object.Within(relocs, d.Record.Addr-section.Addr, 1) {
		if body, offset := d.File.Target(r); body != nil && offset == 0 && d.File.IsCode(body) {
			return body, nil
		}
	}
	return nil, err
}

func definitionOf(file *object.File, record *object.Symbol) (Definition, bool) {
	declared, ok := frame.ReadRecord(file, record.Addr)
	return Definition{file, record, declared.ContextSize}, ok && record.Defined()
}

// Definitions are records of one name.
type Definitions []Definition

// Sizes returns the smallest and the largest size that they declare, or zeros if there are none.
func (ds Definitions) Sizes() (smallest, largest uint32) {
	for i, d := range ds {
		if i == 0 || d.Size < smallest {
			smallest = d.Size
		}
		largest = max(largest, d.Size)
	}
	return smallest, largest
}

// Files returns the set of their objects.
func (ds Definitions) Files() map[*object.File]bool {
	files := make(map[*object.File]bool, len(ds))
	for _, d := range ds {
		files[d.File] = true
	}
	return files
}

// mostNamed bounds the objects in one sentence.
const mostNamed = 3

// Objects names their objects for a sentence.
func (ds Definitions) Objects(conjunction string) string {
	names := make([]string, len(ds))
	for i, d := range ds {
		names[i] = d.File.Name
	}
	return plain.Abridged(names, mostNamed, conjunction, conjunction)
}

// Describe says where something came from, given the definitions that it can be.
func (ds Definitions) Describe() string {
	switch smallest, largest := ds.Sizes(); {
	case len(ds) == 0:
		return "an object that was not scanned"
	case len(ds) == 1:
		return fmt.Sprintf("%s (%d bytes)", ds[0].File.Name, smallest)
	case smallest == largest:
		return fmt.Sprintf("%s (%d bytes; they cannot be told apart)", ds.Objects(" or "), smallest)
	}
	return ds.Objects(" or ") + " (they cannot be told apart)"
}
