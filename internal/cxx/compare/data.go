package compare

import (
	"path"
	"regexp"
	"slices"

	"linkonce/internal/cxx/ctext"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxxname"
)

// DataVerdict says how two copies of a variable or a table differ.
type DataVerdict struct {
	Verdict
	InSize bool
	Offset uint64 // of the first difference in what both have, or else the end of that
}

// Data compares sizes and contents. A pointer counts by what it leads to.
func Data(a, b *facts.Data) (d DataVerdict) {
	d.Offset = min(a.Size.Max, b.Size.Max)
	end := min(d.Offset, uint64(max(len(a.Bytes), len(b.Bytes))))
	if a.Guessed || b.Guessed {
		end = min(end, a.Size.Min, b.Size.Min)
	}
	left, right := a.Pointers, b.Pointers
	for at := uint64(0); at < end && !d.IsDifferent(); {
		var x, y *facts.Referent
		size := uint64(1)
		x, left, size = pointerAt(left, at, size)
		y, right, size = pointerAt(right, at, size)
		if verdict := field(a, b, x, y, at, size, end); verdict.Weight() > d.Weight() {
			if d.Verdict = verdict; verdict.IsDifferent() {
				d.Offset = at
			}
		}
		at += size
	}
	if d.InSize = !a.Size.Overlaps(b.Size); d.InSize {
		d.Verdict = Differs(Proven, "")
	}
	return d
}

// pointerAt returns the pointer at an offset if there is one, with those after it and its size.
func pointerAt(pointers []facts.Reference, at, size uint64) (*facts.Referent, []facts.Reference, uint64) {
	for len(pointers) > 0 && pointers[0].At < at {
		pointers = pointers[1:]
	}
	if len(pointers) > 0 && pointers[0].At == at {
		return pointers[0].To, pointers[1:], max(size, pointers[0].Size)
	}
	return nil, pointers, size
}

// field compares one byte, or a word that is a pointer on some side.
func field(a, b *facts.Data, x, y *facts.Referent, at, size, end uint64) Verdict {
	sameBytes, zeroA, zeroB := true, true, true
	for i := at; i < at+size; i++ {
		sameBytes = sameBytes && a.ByteAt(i) == b.ByteAt(i)
		zeroA, zeroB = zeroA && a.ByteAt(i) == 0, zeroB && b.ByteAt(i) == 0
	}
	mayBeNumbers := sameBytes && !zeroA
	zeroA, zeroB = zeroA && x == nil, zeroB && y == nil
	bothTexts := x != nil && y != nil && x.IsText && y.IsText
	switch {
	case x == nil && y == nil && sameBytes:
		return Verdict{}
	case a.Guessed && (at+size > end || mayBeNumbers && !bothTexts):
		return Verdict{} // they only look like pointers
	case x != nil && y != nil:
		return referents(x, y)
	case zeroA && a.Computed || zeroB && b.Computed:
		return Excused(excuse.StartUp)
	case (zeroA || zeroB) && (x != nil || y != nil) && cxxname.KindOf(a.Symbol.Name) == cxxname.Table:
		return Excused(excuse.EmptySlot)
	}
	return Differs(Proven, "")
}

// referents finds a difference only where two references surely lead to different things.
func referents(x, y *facts.Referent) Verdict {
	ours, theirs := x.SourceName(), y.SourceName()
	switch {
	case x.IsText && y.IsText && x.Text == y.Text:
		return Verdict{}
	case x.IsText && y.IsText && (isCompilersText(x) || isCompilersText(y) || sameFileName(x.Text, y.Text)):
		return Excused(excuse.CompilersText)
	case x.IsText && y.IsText:
		return Differs(Proven, "")
	case ours == "" || theirs == "" || ours == theirs && (x.Offset == y.Offset || !x.Exact || !y.Exact):
		return Verdict{}
	case x.Offset == y.Offset && (cxxname.SameEntity(ours, theirs) || slices.Contains(x.Aliases, y.Name) ||
		slices.Contains(y.Aliases, x.Name)):
		return Excused(excuse.OtherSymbol)
	// Which of several names an address has is the linker's choice, since it folds what is equal.
	case !x.Exact || !y.Exact || x.Local && ours != x.Name || y.Local && theirs != y.Name:
		return Verdict{}
	}
	return Differs(Proven, "")
}

var (
	// compilersForms are those of __PRETTY_FUNCTION__ in a template, __TIME__, __DATE__, and a sanitizer's frame.
	compilersForms = regexp.MustCompile(`\[with |\) .*\[\w+ = |(^|[^\d:])\d\d:\d\d:\d\d($|[^\d:]|:\W)|` +
		`^\w{3} +\d+ \d{4}$|^\d+ \d+ \d+ `)
	prettyFunction = regexp.MustCompile(`^(\.L|l_)?__PRETTY_FUNCTION__\b`)
)

func isCompilersText(r *facts.Referent) bool {
	return compilersForms.MatchString(r.Text) || prettyFunction.MatchString(cxxname.Parse(r.Name).Last())
}

// sameFileName allows for __FILE__ in a header that is reached by two paths.
func sameFileName(a, b string) bool { return path.Base(a) == path.Base(b) && ctext.IsHeader(a) }

// Tables compares two copies of a virtual table. An image shows only its size and the functions that have names, so
// there the offset counts slots.
func Tables(a, b *facts.Data) DataVerdict {
	if !a.Guessed {
		return Data(a, b)
	}
	ours, theirs := a.Slots(), b.Slots()
	at := max(Misplaced(ours, theirs, false), Misplaced(theirs, ours, false))
	if at < 0 && a.Symbol.Size != 0 && !a.Size.Overlaps(b.Size) {
		at = min(len(ours), len(theirs))
	}
	if at < 0 {
		return DataVerdict{}
	}
	return DataVerdict{Verdict: Differs(Proven, ""), Offset: uint64(at)}
}

// Misplaced returns the first slot at which a derived class's table surely parts from its base's, or -1.
// Unless the base's table is sized, its last slots may be those of whatever follows it.
func Misplaced(base, derived []*facts.Referent, sized bool) int {
	if len(derived) == 0 {
		return -1
	}
	for i, theirs := range base[:min(len(base), len(derived))] {
		mine := derived[i]
		if mine == nil || theirs == nil || mine.Name == theirs.Name || !isMethod(mine) || !isMethod(theirs) {
			continue
		}
		overrides := func(name string) bool {
			return slices.ContainsFunc(mine.Names(), func(own string) bool { return methodOf(own) == methodOf(name) })
		}
		hasMine := func(slot *facts.Referent) bool { return slices.Contains(slot.Names(), mine.Name) }
		if !slices.ContainsFunc(theirs.Names(), overrides) && mine.Exact &&
			(theirs.Exact || slices.ContainsFunc(base, hasMine)) {
			return i
		}
	}
	if next := len(derived); next < len(base) &&
		(sized || isMethod(base[next]) || slices.Contains(base[next].Names(), "__cxa_pure_virtual")) {
		return next
	}
	return -1
}

// isMethod leaves out pure and deleted functions, thunks, and conversions, whose names compilers spell differently.
func isMethod(slot *facts.Referent) bool {
	return slot != nil && slot.Name != "" && slot.Offset == 0 &&
		!slices.ContainsFunc(slot.Names(), func(symbol string) bool {
			name := cxxname.Parse(symbol)
			return name.Kind != cxxname.Entity || len(name.Owner()) == 0 || name.Role == cxxname.Conversion
		})
}

// methodOf returns the name that a function shares with those that override it.
func methodOf(symbol string) string {
	if name := cxxname.Parse(symbol); name.Role != cxxname.Destructor {
		return name.Last()
	}
	return "~"
}

// Precedes puts a difference in size first, and then the earlier one.
func (d DataVerdict) Precedes(other DataVerdict) bool {
	if d.InSize != other.InSize {
		return d.InSize
	}
	return d.Offset < other.Offset
}
