package stale

import (
	"cmp"
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"linkonce/internal/link/match"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

const (
	probesPerObject = 4
	windowSize      = 16 // bytes without a relocation, by which a function is spotted
	minProbeSize    = 32 // smaller functions are alike by chance
	fewBodies       = 8  // that may share a window
)

type window [windowSize]byte

// Probes are the largest external functions of some objects, by which a binary without names shows those objects.
// They are made once, and any number of binaries are searched for them, each in one pass.
type Probes struct {
	of       map[*object.File][]probe
	bodies   []*Body
	byWindow map[window][]*Body
	filter   filter
}

// probe is one object's function.
type probe struct {
	symbol *object.Symbol
	*Body
}

// Body is code to search for, which stands for all the functions that no linker's output could tell apart.
type Body struct {
	Name    string // of those functions, or empty if they have several
	Objects []int  // the indexes of the files that have it

	piece  match.Piece
	offset uint64 // of its window
}

func (b *Body) window() window { return window(b.piece.Bytes[b.offset:]) }

// ProbesOf prepares the search for objects that are offered to many binaries. Where many bodies share a window, as
// generated code does, each gets a rarer one, or every binary would have to be compared with them all.
func ProbesOf(pool *work.Pool, files []*object.File) *Probes {
	p := gatherProbes(pool, files)
	var crowded []*Body
	for _, body := range p.bodies {
		if len(p.byWindow[body.window()]) > fewBodies {
			crowded = append(crowded, body)
		}
	}
	takeRarestWindows(crowded)
	p.index()
	return p
}

func gatherProbes(pool *work.Pool, files []*object.File) *Probes {
	found, sums := make([][]probe, len(files)), make([][probesPerObject]xxh3.Uint128, len(files))
	pool.Each(len(files), func(_, i int) {
		found[i] = largestFunctions(files[i])
		for j, each := range found[i] {
			sums[i][j] = sumOfFixed(each.piece)
		}
	})
	p := &Probes{of: make(map[*object.File][]probe, len(files))}
	bySum := map[xxh3.Uint128]*Body{}
	for i, file := range files {
		p.of[file] = found[i]
		for j, each := range found[i] {
			body := bySum[sums[i][j]]
			if body == nil {
				body, bySum[sums[i][j]] = each.Body, each.Body
				p.bodies = append(p.bodies, body)
			} else if body.Name != each.Name {
				body.Name = ""
			}
			body.Objects = append(body.Objects, i)
			found[i][j].Body = body
		}
	}
	p.index()
	return p
}

func (p *Probes) index() {
	p.byWindow, p.filter = make(map[window][]*Body, len(p.bodies)), newFilter(len(p.bodies))
	for _, body := range p.bodies {
		p.byWindow[body.window()] = append(p.byWindow[body.window()], body)
		p.filter.add(body.piece.Bytes[body.offset:])
	}
}

func largestFunctions(file *object.File) (probes []probe) {
	var functions []*object.Symbol
	for i := range file.Symbols {
		if s := &file.Symbols[i]; s.Binding == object.Global && file.IsCode(s) && file.Extent(s) >= minProbeSize {
			functions = append(functions, s)
		}
	}
	slices.SortStableFunc(functions, func(a, b *object.Symbol) int {
		return cmp.Or(cmp.Compare(file.Extent(b), file.Extent(a)), cmp.Compare(a.Addr, b.Addr))
	})
	for _, s := range slices.CompactFunc(functions, func(a, b *object.Symbol) bool { return a.Addr == b.Addr }) {
		if len(probes) == probesPerObject {
			break
		}
		relocs, _ := file.Relocs(int(s.Section))
		piece := match.PieceOf(file, s, relocs)
		if offset, ok := windowIn(piece); ok {
			probes = append(probes, probe{s, &Body{Name: s.Name, piece: piece, offset: offset}})
		}
	}
	return probes
}

// fixedRuns yields the start and the end of each run of bytes that no linker changes.
func fixedRuns(piece match.Piece) iter.Seq2[uint64, uint64] {
	return func(yield func(start, end uint64) bool) {
		var start uint64
		for _, r := range piece.Relocs {
			at := r.Offset - piece.Offset
			if end := at - min(at, uint64(r.Before)); end > start && !yield(start, end) {
				return
			}
			start = max(start, at+uint64(r.Size)+uint64(r.After))
		}
		if end := uint64(len(piece.Bytes)); end > start {
			yield(start, end)
		}
	}
}

// sumOfFixed covers all of a function that comparing it with a binary looks at.
func sumOfFixed(piece match.Piece) xxh3.Uint128 {
	text := le.AppendUint64(make([]byte, 0, 2*len(piece.Bytes)), uint64(len(piece.Bytes)))
	text = le.AppendUint64(text, match.Slack(piece.Relocs, piece.Offset, piece.Offset+uint64(len(piece.Bytes))))
	for start, end := range fixedRuns(piece) {
		text = append(le.AppendUint64(text, start<<32|end), piece.Bytes[start:end]...)
	}
	return xxh3.Hash128(text)
}

// windowIn picks the middle of the longest run, away from the prologue that all functions share.
func windowIn(piece match.Piece) (offset uint64, ok bool) {
	var longest uint64
	for start, end := range fixedRuns(piece) {
		if end-start >= windowSize && end-start > longest {
			longest = end - start
			offset = start + (longest-windowSize)/2&^3
		}
	}
	return offset, longest > 0
}

// windowsIn yields the offsets of all the windows that a body could have.
func windowsIn(piece match.Piece) iter.Seq[uint64] {
	step := uint64(piece.Target.Decoder().Alignment)
	return func(yield func(uint64) bool) {
		for start, end := range fixedRuns(piece) {
			for at := (start + step - 1) / step * step; at+windowSize <= end; at += step {
				if !yield(at) {
					return
				}
			}
		}
	}
}

func takeRarestWindows(bodies []*Body) {
	// Windows that share a counter only seem commoner than they are.
	size := 0
	for _, body := range bodies {
		size += len(body.piece.Bytes)
	}
	counts := make([]uint8, size)
	count := func(body *Body, at uint64) *uint8 { return &counts[hashWindow(body.piece.Bytes[at:])%uint64(size)] }
	for _, body := range bodies {
		for at := range windowsIn(body.piece) {
			if seen := count(body, at); *seen < math.MaxUint8 {
				*seen++
			}
		}
	}
	for _, body := range bodies {
		for at := range windowsIn(body.piece) {
			if *count(body, at) < *count(body, body.offset) {
				body.offset = at
			}
		}
	}
}

func hashWindow(code []byte) uint64 {
	const odd = 0x9e3779b97f4a7c15
	first := le.Uint64(code) * odd
	return ((first ^ first>>32 + le.Uint64(code[8:])) * odd) >> 32
}

// filter is a set of windows that may also hold others. It spares the map nearly every place in a binary.
type filter []uint64

func newFilter(windows int) filter {
	const wordsPerWindow = 4
	return make(filter, 1<<bits.Len(uint(windows*wordsPerWindow)))
}

func (f filter) place(code []byte) (word *uint64, bit uint64) {
	hash := hashWindow(code)
	return &f[hash/64&uint64(len(f)-1)], 1 << (hash % 64)
}

func (f filter) add(code []byte) {
	word, bit := f.place(code)
	*word |= bit
}

func (f filter) mayHave(code []byte) bool {
	word, bit := f.place(code)
	return *word&bit != 0
}
