package facts

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"sync"

	"linkonce/internal/dwarf/die"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// Reader decodes in full the entries of one kind. It reads each entry once in a run.
type Reader[T any] struct {
	known object.Memo[*decoded[T]]
	read  func(file *object.File, wanted []Spot, nesting NestingAt) ([]*T, error)
}

type decoded[T any] struct {
	mutex  sync.Mutex
	values map[Spot]*T
}

// The readers.
var (
	Layouts    = &Reader[Layout]{read: describeEach((*describer).layout)}
	Signatures = &Reader[Signature]{read: describeEach((*describer).signature)}
	Holders    = &Reader[string]{read: describeEach((*describer).holderName)} // of a Room
	Outlines   = &Reader[Outline]{read: readOutlines}
)

// Read returns what is at each spot, or nil, from one pass over each file and with the files in parallel.
func (r *Reader[T]) Read(pool *work.Pool, spots []Spot, nesting NestingAt) ([]*T, []error) {
	var files []*object.File
	indexes := map[*object.File][]int{}
	for i, spot := range spots {
		if indexes[spot.File] == nil {
			files = append(files, spot.File)
		}
		indexes[spot.File] = append(indexes[spot.File], i)
	}
	values, errs := make([]*T, len(spots)), make([]error, len(files))
	pool.Each(len(files), func(_, n int) {
		known := r.known.Get(files[n], func() *decoded[T] { return &decoded[T]{values: map[Spot]*T{}} })
		known.mutex.Lock()
		defer known.mutex.Unlock()
		var missing []Spot
		for _, i := range indexes[files[n]] {
			if _, done := known.values[spots[i]]; !done {
				missing = append(missing, spots[i])
			}
		}
		if len(missing) > 0 {
			slices.SortFunc(missing, func(a, b Spot) int { return cmp.Compare(a.at, b.at) })
			var read []*T
			read, errs[n] = r.read(files[n], missing, nesting)
			for j, spot := range missing {
				known.values[spot] = read[j]
			}
		}
		for _, i := range indexes[files[n]] {
			values[i] = known.values[spots[i]]
		}
	})
	return values, errs
}

func describeEach[T any](describe func(*describer, die.Ref) *T) func(*object.File, []Spot, NestingAt) ([]*T, error) {
	return func(file *object.File, wanted []Spot, nesting NestingAt) ([]*T, error) {
		described := make([]*T, len(wanted))
		return described, eachData(file, func(x *index, data *die.Data, part int32) {
			// An image has thousands of compilations. One is enough, unless it refers to others.
			describeIn := func(units []*die.Unit, first, end die.Ref) (complete bool) {
				x.fill(file, data, part, false, units)
				d := newDescriber(x, nesting)
				for i, spot := range wanted {
					if spot.part == part && spot.at >= first && spot.at < end {
						described[i] = describe(d, spot.at)
					}
				}
				return !x.strayed
			}
			for _, u := range unitsHolding(data, part, wanted) {
				if file.Kind == object.Relocatable ||
					!describeIn(withImports(u), u.Root.At, u.Root.At+die.Ref(u.Size())) {
					describeIn(data.Units, 0, ^die.Ref(0))
					return
				}
			}
		})
	}
}

// unitsHolding returns the compilations that have some spots, which are in order.
func unitsHolding(data *die.Data, part int32, spots []Spot) (units []*die.Unit) {
	var e die.Entry
	for _, spot := range spots {
		if spot.part == part && data.Read(spot.at, &e) {
			units = append(units, e.Unit)
		}
	}
	return slices.Compact(units)
}

func withImports(u *die.Unit) []*die.Unit {
	units := append(u.Imports(), u)
	slices.SortFunc(units, func(a, b *die.Unit) int { return cmp.Compare(a.Root.At, b.Root.At) })
	return units
}

// Listing is a further pass over all of a file's debug information, for what few scans need.
type Listing[T any] struct {
	known object.Memo[[]T]
	list  func(*index) []T
}

// The listings.
var (
	libraryTypes = &Listing[TypeRef]{list: func(x *index) []TypeRef { return x.appendHashes(nil, true) }}
	Dependents   = &Listing[Dependent]{list: (*index).dependents}
	predefined   = &Listing[string]{list: func(x *index) []string { return x.data.Predefined() }}
)

// LibraryTypes returns those of the standard library's types that a test chooses. The first pass leaves them out.
func (u *Unit) LibraryTypes(wanted func(key uint64) bool) []TypeRef {
	all := libraryTypes.Of(u)
	if u.within != nil { // all are in order of place, and an image has thousands of compilations
		index := func(t TypeRef) int { return u.within.whole.compilationOf(t.Spot) }
		own := index(TypeRef{Spot: u.within.root})
		all = all[sort.Search(len(all), func(i int) bool { return index(all[i]) >= own }):]
		all = all[:sort.Search(len(all), func(i int) bool { return index(all[i]) > own })]
	}
	return slices.DeleteFunc(slices.Clone(all), func(t TypeRef) bool { return !wanted(t.Key) })
}

// Of lists what the files of a unit have. The result must not be changed.
func (l *Listing[T]) Of(u *Unit) (all []T) {
	for _, file := range u.Describers() {
		own := l.known.Get(file, func() (found []T) {
			// The first pass has reported any damage.
			_ = eachPart(file, false, func(x *index) { found = append(found, l.list(x)...) })
			return found
		})
		if all == nil {
			all = slices.Clip(own)
		} else {
			all = append(all, own...)
		}
	}
	return all
}

// workspace is the memory that one file's pass leaves to the next.
type workspace struct {
	die.Loader
	index index
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// eachPart indexes a file's own debug information, and then that of each file that it refers to.
func eachPart(file *object.File, statics bool, visit func(x *index)) error {
	return eachData(file, func(x *index, data *die.Data, part int32) {
		x.fill(file, data, part, statics, data.Units)
		visit(x)
	})
}

func eachData(file *object.File, visit func(x *index, data *die.Data, part int32)) error {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	parts, err := w.Load(file)
	defer w.Close()
	for part, data := range parts {
		visit(&w.index, data, int32(part))
		w.index.file, w.index.data, w.index.compilers, w.index.units = nil, nil, nil, nil
		err = errors.Join(err, data.Err())
	}
	if file.Kind != object.Relocatable { // the next object needs far less
		w.index = index{}
	}
	return err
}
