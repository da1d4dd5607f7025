package match

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/listing"
	"linkonce/internal/object"
)

// maxThunks ends a cycle of thunks.
const maxThunks = 16

// Digest sums up a function so that copies in different objects can be told to be equal.
type Digest struct {
	// Sum covers its bytes, the names of the external symbols that it uses, and in turn the private ones,
	// whose names mean nothing outside their file.
	Sum uint64
	// External and Private name what it uses. A private function that is only a thunk goes by the thunk's name.
	External, Private []string
}

// DigestOf returns the digest of a function of an object.
func DigestOf(file *object.File, symbol *object.Symbol) (Digest, error) {
	d := &digest{file: file, number: map[*object.Symbol]int{}}
	d.follow(symbol)
	for i := 0; i < len(d.queue); i++ {
		next, piece, err := d.behindThunks(d.queue[i])
		switch {
		case err != nil:
			return Digest{}, err
		case file.IsCode(next):
			d.addCode(piece, next)
		default:
			d.add(piece)
		}
	}
	d.Sum = xxh3.Hash(d.text)
	return d.Digest, nil
}

// Sum is the Sum of some code or data by itself, in an object or an image: a private function goes by its name.
// It is never 0.
func Sum(file *object.File, symbol *object.Symbol, size uint64) (sum uint64, err error) {
	d := digests.Get().(*digest)
	defer digests.Put(d)
	d.file, d.text = file, binary.LittleEndian.AppendUint64(d.text[:0], size)
	defer func() { d.file = nil }()
	switch {
	case !symbol.Defined():
	case file.Linked():
		err = d.addLinked(symbol, size)
	default:
		relocs := d.relocs
		if file.Sections[symbol.Section].Is(object.Grouped) { // no other symbol will ask for these
			relocs, err = file.ReadRelocs(relocs, int(symbol.Section))
			d.relocs = relocs
		} else {
			relocs, err = file.Relocs(int(symbol.Section))
		}
		piece := PieceOf(file, symbol, relocs)
		piece.Bytes = piece.Bytes[:min(size, uint64(len(piece.Bytes)))]
		piece.Relocs = object.Within(piece.Relocs, piece.Offset, size)
		d.add(piece)
	}
	return xxh3.Hash(d.text) | 1, err
}

var digests = sync.Pool{New: func() any { return new(digest) }}

type digest struct {
	Digest
	file   *object.File
	text   []byte // what is hashed
	relocs []object.Reloc
	queue  []*object.Symbol
	number map[*object.Symbol]int // in queue; nil if private symbols are not followed
}

func (d *digest) behindThunks(symbol *object.Symbol) (*object.Symbol, Piece, error) {
	for hops := 0; ; hops++ {
		relocs, err := d.file.Relocs(int(symbol.Section))
		piece := PieceOf(d.file, symbol, relocs)
		if err != nil || hops == maxThunks || !d.file.IsCode(symbol) {
			return symbol, piece, err
		}
		target := piece.thunkTarget(d.file, symbol)
		if target == nil {
			return symbol, piece, nil
		}
		symbol = target
	}
}

func (d *digest) write(name string, number int64) {
	d.text = binary.LittleEndian.AppendUint64(append(d.text, name...), uint64(number))
}

func (d *digest) addCode(piece Piece, function *object.Symbol) {
	code := slices.Collect(piece.instructions(d.file, function))
	for len(code) > 0 && code[len(code)-1].Op == instr.Other { // it aligns the next function
		code = code[:len(code)-1]
	}
	for _, in := range code {
		if in.neighbour != nil {
			d.write("", int64(in.Op))
			d.refer(in.neighbour, 0)
		} else {
			d.add(in.Piece)
		}
	}
}

func (d *digest) add(piece Piece) {
	start := len(d.text)
	d.text = append(d.text, piece.Bytes...)
	for _, r := range piece.Relocs {
		if at := r.Offset - piece.Offset; piece.Target == nil || !piece.Target.FieldsInWords { // it can hold an address
			clear(d.text[start:][at:min(at+uint64(r.Size), uint64(len(piece.Bytes)))])
		}
	}
	d.text = d.text[:start+len(bytes.TrimRight(d.text[start:], "\x00"))]
	for _, r := range piece.Relocs {
		d.write("", int64(r.Offset-piece.Offset))
		addr, here := d.file.TargetAddr(r)
		switch {
		case r.Symbol != object.NoSymbol && (!here || d.file.Symbols[r.Symbol].Binding != object.Local):
			d.refer(&d.file.Symbols[r.Symbol], r.Addend)
		case d.number == nil:
			d.addPrivate(d.file.TargetSection(r), addr)
		default:
			if target, offset := d.file.Target(r); target != nil {
				d.refer(target, offset)
			} else if section := d.file.SectionAt(addr); section >= 0 && d.file.Sections[section].Is(object.Literals) {
				text, _ := object.CString(d.file.From(addr), 0)
				d.write(text, 0)
			}
		}
	}
}

func (d *digest) refer(target *object.Symbol, offset int64) {
	if target.Binding == object.Local && target.Defined() {
		d.follow(target)
		d.write("", int64(d.number[target]))
	} else if d.write(target.Name, 0); d.number != nil {
		d.External = append(d.External, target.Name)
	}
	d.write("", offset)
}

func (d *digest) follow(target *object.Symbol) {
	if _, seen := d.number[target]; !seen {
		d.number[target] = len(d.queue)
		d.queue = append(d.queue, target)
		d.Private = append(d.Private, target.Name)
	}
}

// addPrivate adds a private function's name, or a literal: a string, or what may be a number if that is short.
func (d *digest) addPrivate(section int, addr uint64) {
	const widestNumber = 8
	switch {
	case section < 0 || d.file.Sections[section].Is(object.Writable):
	case d.file.Sections[section].Is(object.Code):
		if function := d.file.Covering(addr); function != nil {
			d.write(function.Name, 0)
		}
	default:
		data := d.file.FromIn(section, addr)
		text, _ := object.CString(data, 0)
		d.text = append(d.text, data[:min(len(data), max(len(text), widestNumber))]...)
	}
}

// addLinked reads from the instructions what relocations would have said. Data has no such guide, so it gets a sum
// of its own.
func (d *digest) addLinked(symbol *object.Symbol, size uint64) error {
	if !d.file.IsCode(symbol) {
		d.write(d.file.Name, int64(symbol.Addr))
		return nil
	}
	steps, err := listing.Of(d.file, symbol.Addr, size)
	for _, step := range steps {
		switch t := step.Target; {
		case t == nil:
			d.text = append(d.text, step.Bytes...)
		case t.Here && (t.Name == "" || t.Local):
			d.addPrivate(d.file.SectionAt(t.Addr), t.Addr)
		default:
			d.write(t.Name, t.Offset)
		}
	}
	return err
}
