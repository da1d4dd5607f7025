package match

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"linkonce/internal/object"
)

// maxThunks bounds a chain of thunks.
const maxThunks = 4

// Digest sums up a function so that copies in different objects can be compared.
type Digest struct {
	// Sum covers its bytes, the names of the external symbols that it uses, and in turn the private ones,
	// whose names mean nothing outside their file.
	Sum uint64
	// External and Private name what it uses. A private function that is only a thunk goes by the thunk's name.
	External, Private []string
}

// DigestOf returns the digest of a function.
func DigestOf(file *object.File, symbol *object.Symbol) (Digest, error) {
	d := &digest{file: file, sum: xxh3.New(), number: map[*object.Symbol]int{}}
	d.follow(symbol, 0)
	for i := 0; i < len(d.queue) && i < maxPrivateFunctions; i++ {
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
	d.Sum = d.sum.Sum64()
	return d.Digest, nil
}

type digest struct {
	Digest
	file   *object.File
	sum    *xxh3.Hasher
	queue  []*object.Symbol
	number map[*object.Symbol]int // in queue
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

func (d *digest) write(values ...any) { _, _ = fmt.Fprintln(d.sum, values...) }

func (d *digest) addCode(piece Piece, function *object.Symbol) {
	for _, in := range withoutPadding(slices.Collect(piece.instructions(d.file, function))) {
		if in.neighbour != nil {
			d.write(in.Op)
			d.refer(in.neighbour, 0)
		} else {
			d.add(in.Piece)
		}
	}
}

func (d *digest) add(piece Piece) {
	data := bytes.Clone(piece.Bytes)
	for _, r := range piece.Relocs {
		if at := r.Offset - piece.Offset; piece.Target == nil || !piece.Target.FieldsInWords { // the field can hold an address
			clear(data[at:min(at+uint64(r.Size), uint64(len(data)))])
		}
		if target, offset := d.file.Target(r); target != nil {
			d.refer(target, offset)
		} else {
			d.write(d.literalAt(uint64(offset)))
		}
	}
	d.write(bytes.TrimRight(data, "\x00"))
}

func (d *digest) refer(target *object.Symbol, offset int64) {
	if target.Binding != object.Local || !target.Defined() {
		d.write(target.Name, offset)
		d.External = append(d.External, target.Name)
		return
	}
	d.follow(target, offset)
}

func (d *digest) follow(target *object.Symbol, offset int64) {
	if _, seen := d.number[target]; !seen {
		d.number[target] = len(d.queue)
		d.queue = append(d.queue, target)
		d.Private = append(d.Private, target.Name)
	}
	d.write(d.number[target], offset)
}

func (d *digest) literalAt(addr uint64) string {
	if section := d.file.SectionAt(addr); section < 0 || !d.file.Sections[section].Is(object.Literals) {
		return ""
	}
	text, _ := object.CString(d.file.From(addr), 0)
	return text
}
