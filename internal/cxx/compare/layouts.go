package compare

import (
	"slices"

	"linkonce/internal/cxx/ctext"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/dwarf/die"
	"linkonce/internal/source"
)

// Fault is the kind of the first difference between two layouts.
type Fault uint8

// The faults. Only InMembers is surely a type's own; the others may follow from a type that it holds.
const (
	InMembers Fault = iota + 1
	InOffsets
	InSize
	InPassing
	InAlignment
	InVirtuals
	InRoom // one side only declares the type, and gives it another size
	InMode // one side has no layout, and was built against another standard library
)

// LayoutVerdict has the first thing in which two layouts differ.
type LayoutVerdict struct {
	Verdict
	Fault       Fault
	Left, Right *facts.Member // nil where that side has none there
}

// At returns the verdict for a difference.
func At(fault Fault, left, right *facts.Member) LayoutVerdict {
	return LayoutVerdict{Differs(Proven, ""), fault, left, right}
}

// note keeps the verdict of a part that showed no difference, if it says more.
func (d *LayoutVerdict) note(v Verdict) {
	if !v.IsDifferent() {
		d.Verdict = Worst(d.Verdict, v)
	}
}

// Layouts compares two definitions of a class or an enumeration. inC says that one of them is only known in C.
func Layouts(a, b *facts.Layout, inC bool) LayoutVerdict {
	if by := TwoTypes(a, b, inC); by != nil {
		return LayoutVerdict{Verdict: Excused(by)}
	}
	c := typeComparison{inC: inC}
	d := c.members(a.Members, b.Members, a.Size == b.Size)
	passingKnown := a.Passing != facts.UnknownPassing && b.Passing != facts.UnknownPassing
	switch {
	case d.IsDifferent():
	case a.Size != b.Size:
		d = At(InSize, nil, nil)
	case inC:
	case passingKnown && a.Passing != b.Passing:
		d = At(InPassing, nil, nil)
	case alignedApart(a, b):
		return At(InAlignment, nil, nil)
	default:
		if virtuals := compareVirtuals(a.Members, b.Members); virtuals.IsDifferent() {
			d = virtuals
		}
	}
	if d.IsDifferent() && a.Size == b.Size && isSystem(a.Source) && isSystem(b.Source) && !alignedApart(a, b) {
		return LayoutVerdict{Verdict: Excused(excuse.SystemStruct)}
	}
	return d
}

// Instances compares two instances of a class template whose definitions start on one line. Whatever their arguments,
// they have the same fields in the same order, unless a macro or a file that is included twice has specialized it
// there. Only the source shows that. No harm is proven, since neither side need touch the other's instances.
func Instances(a, b *facts.Layout, texts ...ctext.Text) LayoutVerdict {
	if a.Stem == "" || a.Stem != b.Stem || a.Line != b.Line || !InOneHeader(a, b) {
		return LayoutVerdict{}
	}
	left, right := namedFields(a), namedFields(b)
	at := 0
	for at < min(len(left), len(right)) && left[at].Name == right[at].Name {
		at++
	}
	isMoved := func(m *facts.Member) bool {
		place := slices.IndexFunc(right, func(other *facts.Member) bool { return other.Name == m.Name })
		return place >= 0 && left[place] != m
	}
	if len(left) == len(right) && !slices.ContainsFunc(left, isMoved) {
		return LayoutVerdict{Verdict: Excused(excuse.RenamedMember)}
	}
	texts = slices.DeleteFunc(texts, func(text ctext.Text) bool { return text.Path == "" })
	if len(texts) == 0 {
		return LayoutVerdict{Verdict: Unsettled("two versions of a template; scan where the sources are")}
	}
	for _, text := range texts {
		// Clang gives an explicit instantiation its own line, so the fields must show that they are from this one.
		end := text.PrimaryTemplate(a.Line, a.Identifier())
		isInside := func(m *facts.Member) bool { return a.Line <= m.Line && m.Line <= end }
		if !slices.ContainsFunc(left, isInside) || !slices.ContainsFunc(right, isInside) {
			return LayoutVerdict{Verdict: Excused(excuse.Specialized)}
		}
	}
	why := "the layouts are of " + a.Text + " and " + b.Text + ", but no argument changes the fields of a template"
	return LayoutVerdict{Differs(Likely, why), InMembers, append(left, nil)[at], append(right, nil)[at]}
}

func namedFields(l *facts.Layout) []*facts.Member {
	isUnnamed := func(m *facts.Member) bool { return m.Name == "" }
	return slices.DeleteFunc(facts.WithRoles(l.Members, facts.Field), isUnnamed)
}

func isSystem(header *die.Source) bool { return header != nil && source.IsSystem(header.Path) }

// TwoTypes returns why two layouts of one name are of different types, or nil. A name leaves out what makes a
// template argument private, and the type of a value.
func TwoTypes(a, b *facts.Layout, inC bool) *excuse.Excuse {
	switch {
	case a.IsPrivate() || b.IsPrivate():
		return excuse.PrivateType
	case inC && !areVersions(a, b):
		return excuse.Namesake
	case !inC && !sameArguments(a.Arguments, b.Arguments):
		return excuse.OtherArguments
	}
	return nil
}

// InOneHeader reports whether two layouts are written in one file, or in two versions of a header.
func InOneHeader(a, b *facts.Layout) bool {
	return haveOneBase(a.Source, b.Source) && (a.Source.Path == b.Source.Path || !ctext.IsCompiled(a.Source.Path))
}

// areVersions tells two versions of a C struct from namesakes, and from the stand-in that a public header may have.
func areVersions(a, b *facts.Layout) bool {
	if a.Kind != b.Kind || a.IsUnion != b.IsUnion || a.Size == 0 || b.Size == 0 {
		return false
	}
	ours, theirs := namedMembers(a.Members), namedMembers(b.Members)
	common := 0
	for _, m := range ours {
		if slices.ContainsFunc(theirs, m.isNamesake) {
			common++
		}
	}
	if InOneHeader(a, b) && a.Line == b.Line {
		return common > 0 || len(ours) == 0 || len(theirs) == 0
	}
	return common > 0 && 2*common >= min(len(ours), len(theirs))
}

// alignedApart reports whether two layouts surely differ in alignment. Compilers differ in when they record one.
func alignedApart(a, b *facts.Layout) bool {
	const vectorAlignment = 16 // anything less may be the natural alignment, spelled out
	if a.Alignment > b.Alignment {
		a, b = b, a
	}
	switch {
	case a.Alignment == b.Alignment || b.Alignment < vectorAlignment:
		return false
	case a.Compiler.Name == b.Compiler.Name:
		return a.Compiler.IsStrict() == b.Compiler.IsStrict()
	}
	return a.Alignment != 0 && !a.AlignedMore && b.Alignment > vectorAlignment
}

// members compares the members of two types, which may be of one size.
func (c *typeComparison) members(a, b []facts.Member, sameSize bool) LayoutVerdict {
	d := c.inOrder(facts.Stored(a), facts.Stored(b))
	if !c.inC {
		if enumerators := c.byName(a, b, facts.Enumerator, true); !d.IsDifferent() &&
			enumerators.Weight() > d.Weight() {
			return enumerators
		}
		return d
	}
	// In C there is a fault only where the size does differ, or where a member that both have is stored otherwise.
	switch moved := c.byName(a, b, facts.Field, sameSize); {
	case !moved.IsDifferent() && sameSize:
		if d.IsDifferent() && moved.Excuse == nil {
			moved.note(Excused(excuse.ReservedSpace))
		}
		moved.note(d.Verdict)
		return moved
	case d.IsDifferent():
		return d
	default:
		return moved
	}
}

// inOrder compares members one by one. It allows a member to be renamed, but not a name to move.
func (c *typeComparison) inOrder(left, right []*facts.Member) (d LayoutVerdict) {
	names := map[string]int{}
	for _, m := range slices.Concat(left, right) {
		names[m.Name]++
	}
	for i := range min(len(left), len(right)) {
		x, y := left[i], right[i]
		moved := x.Name != y.Name && (names[x.Name] > 1 || names[y.Name] > 1 || len(left) != len(right))
		types := c.types(x.Type, y.Type)
		switch {
		case moved || x.Role != y.Role || x.Bits != y.Bits || types.IsDifferent():
			return At(InMembers, x, y)
		case x.Offset != y.Offset && !d.IsDifferent():
			d = At(InOffsets, x, y)
		case x.Name != y.Name:
			d.note(Excused(excuse.RenamedMember))
		}
		d.note(types)
	}
	switch {
	case len(left) > len(right):
		return At(InMembers, left[len(right)], nil)
	case len(left) < len(right):
		return At(InMembers, nil, right[len(left)])
	}
	return d
}

// namedMember is a field or an enumerator, which may lie in an anonymous struct or union.
type namedMember struct {
	facts.Member               // with its offset in the outermost type
	outermost    *facts.Member // that holds it
}

func (m namedMember) isNamesake(other namedMember) bool { return m.Name == other.Name }

func namedMembers(members []facts.Member) (named []namedMember) {
	for _, m := range facts.WithRoles(members, facts.Field, facts.Enumerator) {
		if m.Name != "" {
			named = append(named, namedMember{*m, m})
		} else if m.Type != nil {
			for _, inner := range namedMembers(m.Type.Members) {
				inner.Offset += m.Offset
				named = append(named, namedMember{inner.Member, m})
			}
		}
	}
	return named
}

// byName compares the members that both sides have, of one role or of the later ones.
func (c *typeComparison) byName(a, b []facts.Member, from facts.Role, sameSize bool) (d LayoutVerdict) {
	ours, theirs := namedMembers(a), map[string]namedMember{}
	for _, m := range namedMembers(b) {
		theirs[m.Name] = m
	}
	for _, x := range ours {
		y, both := theirs[x.Name]
		switch {
		case x.Role < from:
		case x.Role == facts.Enumerator && (!both || len(ours) != len(theirs)) && (!both || x.Offset == y.Offset):
			d.note(Excused(excuse.AddedEnumerator))
		case !both || c.storedAlike(&x.Member, &y.Member):
		case sameSize && givesWay(&x.Member, &y.Member):
			d.note(Excused(excuse.ReservedSpace))
		default:
			return At(InMembers, x.outermost, y.outermost)
		}
	}
	return d
}

func (c *typeComparison) storedAlike(a, b *facts.Member) bool {
	return a.Offset == b.Offset && a.Bits == b.Bits &&
		(a.Type == nil || b.Type == nil || a.Bits != 0 || c.types(a.Type, b.Type).Certainty != Proven)
}

// givesWay reports whether an array has shrunk within its old place, as reserved space does when it is taken into use.
func givesWay(a, b *facts.Member) bool {
	if a.Type == nil || b.Type == nil || !a.Type.IsArray && !b.Type.IsArray {
		return false
	}
	end := func(m *facts.Member) uint64 { return m.Offset + 8*m.Type.Size*m.Type.Count }
	inside := func(x, y *facts.Member) bool { return x.Offset >= y.Offset && end(x) <= end(y) }
	return inside(a, b) != inside(b, a)
}

// compareVirtuals allows a function to be missing, since a compiler may leave out those that a unit does not use.
func compareVirtuals(a, b []facts.Member) LayoutVerdict {
	bySlot := map[uint64]*facts.Member{}
	bySymbol := map[string]*facts.Member{}
	byName := map[string][]*facts.Member{}
	for _, m := range facts.WithRoles(b, facts.Virtual) {
		bySlot[m.Offset], bySymbol[m.Symbol] = m, m
		byName[m.Name] = append(byName[m.Name], m)
	}
	left := facts.WithRoles(a, facts.Virtual)
	for _, x := range left {
		if y := bySlot[x.Offset]; y != nil && y.Name != x.Name {
			return At(InVirtuals, x, y)
		} else if same := bySymbol[x.Symbol]; x.Symbol != "" && same != nil && same.Offset != x.Offset {
			return At(InVirtuals, x, same)
		} else if y == nil && len(byName[x.Name]) == 1 && len(left) == len(bySlot) {
			return At(InVirtuals, x, byName[x.Name][0])
		}
	}
	return LayoutVerdict{}
}

// IsStartOf reports whether a C struct only lacks the end of another. Its last member may be an array of any length.
func IsStartOf(short, long *facts.Layout) bool {
	members := short.Members
	if last := len(members) - 1; last >= 0 && members[last].Type != nil && members[last].Type.IsArray &&
		members[last].Type.Count <= 1 {
		members = members[:last]
	}
	c := typeComparison{inC: true}
	return short.Kind == facts.Record && len(short.Members) <= len(long.Members) &&
		!c.byName(members, long.Members, facts.Field, false).IsDifferent()
}

// Room compares a layout with the space that a unit gives to a class that it only declares. It allows for the ways in
// which a class takes less than its size, and an empty one nothing at all.
func Room(l *facts.Layout, room facts.Room) Verdict {
	mostPadding := l.Size&-l.Size - 1
	fits := room.Min <= l.Size && room.Max >= l.DataEnd && (room.As == facts.AsBase || room.Max >= l.Size-mostPadding)
	if room.As == facts.AsWhole {
		fits = room.Min <= l.Size && l.Size <= room.Max
	} else if l.DataEnd == 0 && (l.Size == 1 || l.Alignment != 0) {
		fits = true
	}
	if fits {
		return Verdict{}
	}
	return Differs(Proven, "")
}
