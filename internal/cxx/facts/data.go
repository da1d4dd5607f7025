package facts

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"

	"linkonce/internal/arch/listing"
	"linkonce/internal/arch/target"
	"linkonce/internal/cxxname"
	"linkonce/internal/link/match"
	"linkonce/internal/object"
)

// Data is what one copy of a variable or a table puts in memory.
type Data struct {
	Copy
	Bytes    []byte // nil where all are zero
	Size     Size
	Pointers []Reference // in order
	// Guessed says that the pointers are only the words that look like such, since an image has no relocations.
	// Then only the first Size.Min bytes surely belong to the variable.
	Guessed bool
	// Computed says that code finishes the variable, so that its zeros are not yet its value.
	Computed bool
}

// Reference is a field of data that leads somewhere.
type Reference struct {
	At, Size uint64
	To       *Referent
}

// Size is the size of a variable. It is a range where Mach-O padding cannot be told from data.
type Size struct{ Min, Max uint64 }

func (s Size) String() string {
	if s.Min == s.Max {
		return fmt.Sprintf("%d bytes", s.Min)
	}
	return fmt.Sprintf("%d to %d bytes", s.Min, s.Max)
}

// Overlaps reports whether two sizes can be equal.
func (s Size) Overlaps(other Size) bool { return s.Min <= other.Max && other.Min <= s.Max }

// Data reads a variable or a table.
func (c Copy) Data() (*Data, error) {
	d := &Data{Copy: c, Size: Size{c.Symbol.Size, c.Symbol.Size}, Guessed: c.File.Linked()}
	if !c.Symbol.Defined() {
		return d, nil
	}
	storage := storageOf(c.File, c.Symbol)
	if d.Bytes = c.File.Bytes(storage); d.Guessed {
		d.readLinked(storage)
		return d, nil
	}
	relocs, err := c.File.RelocsOf(storage)
	for _, r := range relocs {
		at := r.Offset - (storage.Addr - c.File.Sections[storage.Section].Addr)
		d.Pointers = append(d.Pointers, Reference{at, uint64(r.Size), referentOf(c.File, listing.TargetOf(c.File, r))})
	}
	switch {
	case c.Symbol.Size != 0:
	case c.File.Traits().SizedSymbols:
		d.Size.Max = math.MaxUint64 // hand-written assembly may state no size
	default:
		d.Size = d.measure(storage)
		if exact := c.Debug().sizes[c.Symbol.Addr]; d.Size.Overlaps(Size{exact, exact}) {
			d.Size = Size{exact, exact}
		}
	}
	return d, err
}

// IsGuarded reports whether the copy has a guard, which means that code initializes it.
func (c Copy) IsGuarded() bool { return c.Definition(cxxname.As(cxxname.Guard, c.Symbol.Name)) != nil }

// IsThreadLocal reports whether each thread has its own of the variable.
func (c Copy) IsThreadLocal() bool {
	return c.Symbol.Defined() && (c.File.Sections[c.Symbol.Section].Is(object.ThreadLocal) ||
		isDescriptor(c.File, c.Symbol))
}

func isDescriptor(file *object.File, symbol *object.Symbol) bool {
	return file.Traits().ThreadDescriptors && symbol.Defined() && file.Sections[symbol.Section].Name == "__thread_vars"
}

// storageOf returns the symbol that holds a variable's initial value. A Mach-O thread-local is a
// descriptor, whose third word leads to it.
func storageOf(file *object.File, symbol *object.Symbol) *object.Symbol {
	if !isDescriptor(file, symbol) {
		return symbol
	}
	third := symbol.Addr + 2*target.Of(file).PointerSize
	to := pointerAt(file, third)
	first := slices.IndexFunc(file.Sections, func(s object.Section) bool { return s.Is(object.ThreadLocal) })
	if offset := file.From(third); file.Linked() && first >= 0 && len(offset) >= 4 { // the linker left an offset
		addr := file.Sections[first].Addr + uint64(binary.LittleEndian.Uint32(offset))
		if at := file.SectionAt(addr); at >= 0 && file.Sections[at].Is(object.ThreadLocal) { // lld may leave an address
			to = &listing.Target{Addr: addr, Here: true}
		}
	}
	if to != nil && to.Here {
		for storage := range file.At(to.Addr) {
			return storage
		}
	}
	return symbol
}

// measure bounds a size by the next symbol: the gap before it is zeros, and is less than its alignment.
func (d *Data) measure(storage *object.Symbol) Size {
	extent := d.File.Extent(storage)
	size := Size{extent, extent}
	if next := d.File.Covering(storage.Addr + extent); next != nil && next.Section == storage.Section {
		mostPadding := min(extent, d.File.Alignment(next)-1)
		size.Min = max(extent-mostPadding, uint64(len(bytes.TrimRight(d.Bytes, "\x00"))), 1)
	}
	if last := len(d.Pointers) - 1; last >= 0 {
		size.Min = min(max(size.Min, d.Pointers[last].At+d.Pointers[last].Size), extent)
	}
	return size
}

// readLinked finishes a variable of an image, which may have only its dynamic symbols.
func (d *Data) readLinked(storage *object.Symbol) {
	switch extent := d.File.Extent(storage); {
	case d.Symbol.Size == 0: // the next symbol may have been stripped
		d.Size = Size{1, max(extent, 1)}
		if exact := d.Debug().sizes[d.Symbol.Addr]; exact != 0 && exact <= extent {
			d.Size = Size{exact, exact}
		}
	case IsSanitized(d.File): // the size may include a red zone
		d.Size.Min = 1
	}
	word := target.Of(d.File).PointerSize
	for at := -storage.Addr % word; at+word <= uint64(len(d.Bytes)); at += word {
		if to := pointerAt(d.File, storage.Addr+at); to != nil {
			r := referentOf(d.File, to)
			before := d.File.From(to.Addr - 1)
			r.IsText = r.IsText && len(r.Text) > 1 && (len(before) == 0 || before[0] == 0) // else it may be a number
			d.Pointers = append(d.Pointers, Reference{at, word, r})
		}
	}
}

// ByteAt returns one byte of the value.
func (d *Data) ByteAt(offset uint64) byte {
	if offset < uint64(len(d.Bytes)) {
		return d.Bytes[offset]
	}
	return 0
}

// ValueAt shows a pointer by what it leads to, and up to eight other bytes as a number.
func (d *Data) ValueAt(offset, width uint64) string {
	if i := slices.IndexFunc(d.Pointers, func(p Reference) bool { return p.At-offset < width }); i >= 0 {
		return d.Pointers[i].To.String()
	}
	var word [8]byte
	for i := range width {
		word[i] = d.ByteAt(offset + i)
	}
	bits := binary.LittleEndian.Uint64(word[:])
	return Number(int64(bits<<(64-8*width))>>(64-8*width), bits)
}

// Number shows a value in decimal if it is small, and else by its bits.
func Number(value int64, bits uint64) string {
	if value > -1<<20 && value < 1<<20 {
		return strconv.FormatInt(value, 10)
	}
	return fmt.Sprintf("%#x", bits)
}

// IsText reports whether the variable starts with a string.
func (c Copy) IsText() bool {
	text, isText := textOf(c.File.Bytes(c.Symbol))
	return isText && text != "" && len(text) < len(c.File.Bytes(c.Symbol))
}

// FitsIn reports whether a binary's definition can be this copy, by the room it has and by where its pointers lead.
func (d *Data) FitsIn(binary *object.File, linked *object.Symbol) bool {
	storage := storageOf(binary, linked)
	switch {
	case !binary.Linked():
		return true
	case binary.Extent(storage) < d.Size.Min:
		return false
	case storage != linked && len(d.Pointers) == 0:
		held := Data{Bytes: binary.Bytes(storage)}
		for at := range min(d.Size.Min, uint64(max(len(d.Bytes), len(held.Bytes)))) {
			if d.ByteAt(at) != held.ByteAt(at) {
				return false
			}
		}
	}
	return !slices.ContainsFunc(d.Pointers, func(p Reference) bool {
		return p.Size == target.Of(binary).PointerSize && !leadsTo(binary, storage.Addr+p.At, p.To)
	})
}

// leadsTo is false only where a word of an image surely leads to something else than a referent.
func leadsTo(binary *object.File, word uint64, r *Referent) bool {
	pointer := binary.PointerAt(word)
	switch {
	case r.IsText && pointer.Symbol == "":
		text, _ := textOf(binary.From(pointer.Addr))
		return text == r.Text
	case r.SourceName() != r.Name || r.Name == "":
		return true
	case pointer.Symbol != "":
		return slices.Contains(r.Names(), pointer.Symbol)
	}
	named := false
	for symbol := range binary.Named(r.Name) {
		if named = true; symbol.Addr+uint64(r.Offset) == pointer.Addr {
			return true
		}
	}
	// What the binary does not name may be stripped, or bound in a way that is not read.
	return !named && binary.Covering(pointer.Addr) == nil || binary.SectionAt(pointer.Addr) < 0
}

// ValueDigest is Digest for a variable whose size is in its debug information, or whose value lies behind a descriptor.
func (c Copy) ValueDigest() uint64 {
	storage := storageOf(c.File, c.Symbol)
	sum, _ := match.Sum(c.File, storage, c.File.Extent(storage)) // Digest reports damage
	return mix(sum, c.Debug().sizes[c.Symbol.Addr], 0)
}
