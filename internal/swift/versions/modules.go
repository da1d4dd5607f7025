package versions

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/blacktop/go-macho/types/swift"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/swift/layout"
	"linkonce/internal/swift/mangling"
	"linkonce/internal/swift/metadata"
)

// Twice is a module of which an archive has one version, and the link another.
type Twice struct {
	Module      string
	Archive     *link.Archive
	Differences []Difference   // the exported ones first
	Users       []*object.File // what was loaded and may have been built against the version that lost
	compare.Verdict
}

// Difference is a type, a protocol or a member that the two versions declare differently.
type Difference struct {
	Kept, Lost   link.Copy
	Ours, Theirs string // what Kept is, and what Lost is
	kind         swift.ContextDescriptorKind
}

// IsOfModule reports whether a definition that was passed over is for Doubled to judge, and not for the rules for C.
// Those go by code, which says nothing in Swift: it changes with every flag and compiler.
func IsOfModule(lost link.Copy) bool {
	return mangling.Is(lost.Symbol.Name) || !lost.File.IsCode(lost.Symbol) && len(contentsOf(lost.File).modules) > 0
}

// Doubled compares the modules that a link's archives lost with the definitions that won, which kept gives by name.
func Doubled(l *link.Inputs, kept func(name string) link.Copy) (found []*Twice, err error) {
	archives := map[*object.File]*link.Archive{}
	for _, archive := range l.Archives {
		for _, member := range archive.Members {
			archives[member] = archive
		}
	}
	for _, lost := range descriptorsOfLost(l) {
		name := lost.Symbol.Name
		compared := comparisonFor(name)
		if archives[lost.File] == nil {
			continue
		}
		d := Difference{Kept: kept(name), Lost: lost}
		if d.Kept.File == nil {
			continue
		}
		if err = cmp.Or(err, compared(&d)); d.Ours == d.Theirs {
			continue
		}
		module, _ := mangling.Subject(name)
		i := slices.IndexFunc(found, func(t *Twice) bool {
			return t.Module == module && t.Archive == archives[lost.File]
		})
		if i < 0 {
			i, found = len(found), append(found, &Twice{Module: module, Archive: archives[lost.File]})
		}
		found[i].Differences = append(found[i].Differences, d)
	}
	for _, t := range found {
		slices.SortFunc(t.Differences, func(a, b Difference) int {
			return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.Lost.Symbol.Name, b.Lost.Symbol.Name))
		})
		t.Verdict = t.weigh(l, archives)
	}
	return found, err
}

// descriptorsOfLost returns all those in the members that lost any name of Swift's. Where the winner is a dynamic
// library, a link knows only the names that it imports.
func descriptorsOfLost(l *link.Inputs) (all []link.Copy) {
	seen := map[*object.File]bool{}
	for _, lost := range l.Shadowed {
		if file := lost.File; !seen[file] && mangling.Is(lost.Symbol.Name) {
			seen[file] = true
			for i := range file.Symbols {
				if s := &file.Symbols[i]; s.Binding == object.Global && s.Defined() && comparisonFor(s.Name) != nil {
					all = append(all, link.Copy{File: file, Symbol: s})
				}
			}
		}
	}
	return all
}

// comparisonFor returns what fills in the Difference of a descriptor, or nil for any other name.
func comparisonFor(name string) func(*Difference) error {
	switch {
	case !mangling.Is(name):
	case endsInAny(name, "Mn", "Mp"):
		return compareDeclared
	case endsInAny(name, "Tq"):
		return compareSlots
	case endsInAny(name, "Wvd"):
		return compareOffsets
	}
	return nil
}

func compareDeclared(d *Difference) error {
	ours, errOurs := layout.DeclaredAt(d.Kept.File, d.Kept.Symbol.Addr)
	theirs, errTheirs := layout.DeclaredAt(d.Lost.File, d.Lost.Symbol.Addr)
	err := cmp.Or(errOurs, errTheirs)
	if d.kind = theirs.Kind; err == nil && ours.Differs(theirs) {
		d.Ours, d.Theirs = ours.Text(theirs), theirs.Text(ours)
	}
	return err
}

// compareSlots is for a method, whose descriptor lies in that of its class as its slot does in the class's table.
func compareSlots(d *Difference) error {
	var places [2]uint64
	var headers [2]uint32
	for i, c := range []link.Copy{d.Kept, d.Lost} {
		class := descriptorBefore(c)
		if class == nil {
			return nil
		}
		places[i], headers[i] = c.Symbol.Addr-class.Addr, (&metadata.Reader{File: c.File}).Word(class.Addr)
	}
	if headers[0] == headers[1] && places[0] != places[1] && d.isExported() {
		if d.Ours, d.Theirs = "an earlier slot", "a later slot"; places[0] > places[1] {
			d.Ours, d.Theirs = d.Theirs, d.Ours
		}
	}
	return nil
}

// descriptorBefore returns that of the type or protocol which a method belongs to.
func descriptorBefore(method link.Copy) *object.Symbol {
	for addr := method.Symbol.Addr; ; {
		before := method.File.Covering(addr - 1)
		switch {
		case before == nil:
			return nil
		case strings.HasSuffix(before.Name, "Mn"), strings.HasSuffix(before.Name, "Mp"):
			return before
		case !strings.HasSuffix(before.Name, "Tq"):
			return nil
		}
		addr = before.Addr
	}
}

// compareOffsets is for a field of a class. Where the runtime works the offset out, the variable is writable.
func compareOffsets(d *Difference) error {
	var offsets [2]string
	for i, c := range []link.Copy{d.Kept, d.Lost} {
		r := metadata.Reader{File: c.File}
		section := c.File.SectionAt(c.Symbol.Addr)
		if section < 0 || c.File.Sections[section].Is(object.Writable) || r.Word(c.Symbol.Addr) == 0 {
			return nil
		}
		offsets[i] = fmt.Sprint("offset ", r.Word(c.Symbol.Addr))
	}
	d.Ours, d.Theirs = offsets[0], offsets[1]
	return nil
}

func isExported(s *object.Symbol) bool { return s.Binding != object.Local && !s.Is(object.Hidden) }

func (d *Difference) isExported() bool { return isExported(d.Kept.Symbol) && isExported(d.Lost.Symbol) }

// rank puts types before their members, and the exported before the others.
func (d *Difference) rank() (rank int) {
	if !d.isExported() {
		rank = 2
	}
	if d.kind == 0 {
		rank++
	}
	return rank
}

func (t *Twice) weigh(l *link.Inputs, archives map[*object.File]*link.Archive) compare.Verdict {
	var ours, rivals, others []*object.File
	rival := archives[t.Differences[0].Kept.File]
	for _, file := range l.Objects {
		switch {
		case !t.isMentionedBy(file):
		case archives[file] == t.Archive && !contentsOf(file).modules[t.Module]:
			ours = append(ours, file)
		case contentsOf(file).modules[t.Module]:
		case rival != nil && archives[file] == rival:
			rivals = append(rivals, file)
		default:
			others = append(others, file)
		}
	}
	v := compare.Differs(compare.Proven, "")
	// An archive with nothing but the module was linked for others, who get the copy that a vendor embeds.
	if t.Users = ours; len(ours) == 0 && len(rivals) > 0 && t.hasOnlyTheModule() {
		t.Users, v.Certainty = others, compare.Likely
	}
	switch first := t.Differences[0]; {
	case len(t.Users) == 0:
		return compare.Excused(excuse.Unreached)
	case t.isResilient():
		return compare.Excused(excuse.Evolution)
	case !first.isExported():
		return v.Lowered(compare.Possible, excuse.InternalType)
	case !slices.ContainsFunc(t.Differences, Difference.showsFixedLayout):
		v.Certainty = compare.Likely
	}
	return v
}

// isMentionedBy goes by all names. Optimized code may reach a field without naming anything that the module defines.
func (t *Twice) isMentionedBy(file *object.File) bool {
	return slices.ContainsFunc(file.Symbols, func(s object.Symbol) bool {
		return mangling.Is(s.Name) && slices.Contains(mangling.Modules(s.Name), t.Module)
	})
}

func (t *Twice) hasOnlyTheModule() bool {
	return !slices.ContainsFunc(t.Archive.Members, func(member *object.File) bool {
		return defines(member, func(s *object.Symbol) bool {
			return mangling.FirstModule(s.Name) != "" && !t.declares(s.Name)
		})
	})
}

func (t *Twice) declares(name string) bool {
	module, _ := mangling.Subject(name)
	return module == t.Module || module == ""
}

func defines(file *object.File, test func(*object.Symbol) bool) bool {
	for i := range file.Symbols {
		if s := &file.Symbols[i]; s.Binding == object.Global && s.Defined() && test(s) {
			return true
		}
	}
	return false
}

func endsInAny(name string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// isResilient looks for what only library evolution emits: dispatch thunks, lookup functions and the numbers of
// cases. A struct has none of those, but its clients call for its metadata and for its stored properties.
func (t *Twice) isResilient() bool {
	marks := func(s *object.Symbol) bool { return endsInAny(s.Name, "Tj", "Mu", "WC") && t.declares(s.Name) }
	if slices.ContainsFunc(t.Archive.Members, func(member *object.File) bool { return defines(member, marks) }) {
		return true
	}
	return slices.ContainsFunc(t.Differences, func(d Difference) bool {
		if d.kind != swift.CDKindStruct {
			return false
		}
		declared, _ := layout.DeclaredAt(d.Lost.File, d.Lost.Symbol.Addr) // it was read before
		of := strings.TrimSuffix(d.Lost.Symbol.Name, "Mn")
		getters := map[string]bool{}
		for _, field := range declared.Fields {
			getters[mangling.Readable(of)+"."+field.Name+".getter"] = true
		}
		return slices.ContainsFunc(t.Users, func(user *object.File) bool {
			return slices.ContainsFunc(user.Symbols, func(s object.Symbol) bool {
				return !s.Defined() && strings.HasPrefix(s.Name, of) &&
					(s.Name == of+"Ma" && declared.Stride != 0 || getters[mangling.Readable(s.Name)])
			})
		})
	})
}

// showsFixedLayout reports whether the module is shown to be built without library evolution. A struct shows that
// only by exporting the initial value of a property.
func (d Difference) showsFixedLayout() bool {
	return d.isExported() && (d.kind != swift.CDKindStruct ||
		defines(d.Lost.File, func(s *object.Symbol) bool { return isExported(s) && endsInAny(s.Name, "vpfi", "Wvd") }))
}
