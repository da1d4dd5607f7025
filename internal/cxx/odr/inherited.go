package odr

import (
	"slices"
	"strings"

	"linkonce/internal/cxx/cxxinfo"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// InheritedConflict is a virtual table that does not go on from that of its base, which another file defines.
type InheritedConflict struct {
	Derived, Base link.Copy
	Class         string     // the base
	Slots         Comparison // the base's, and the derived class's
}

// Inherited compares the tables of derived classes with those of their bases in other files. The first functions of
// a table are the base's, in order, so this shows a client's view of a library's class without debug information.
func (p *Peers) Inherited() (found []*InheritedConflict, errs []error) {
	owners := map[string]link.Copy{}
	files := filtered(p.everyCXXFile(), func(file *object.File) bool {
		image := p.imageFor(file)
		return (image == nil || !image.System) && p.surveyOf(file).bases != nil
	})
	derived := make([][]*derivation, len(files))
	errs = make([]error, len(files))
	p.pool.Each(len(files), func(_, i int) {
		derive := func() ([]*derivation, error) { return p.derivations(files[i]) }
		derived[i], errs[i] = inspect(p.Cache, files[i], nil, derive)
	})
	for i, file := range files {
		for _, d := range derived[i] {
			name := "_ZTV" + d.base
			if _, known := owners[name]; !known || p.process != nil {
				owners[name] = p.ownerOf(file, name)
			}
			base := owners[name]
			if base.File == nil ||
				slices.ContainsFunc(found, func(c *InheritedConflict) bool { return c.Base == base }) {
				continue
			}
			if c := d.conflicts.Get(base.Symbol, func() *InheritedConflict { return d.compare(file, base) }); c != nil {
				found = append(found, c)
			}
		}
	}
	return found, filtered(errs, isError)
}

// ownerOf returns the table that goes with the type information that a file imports.
func (p *Peers) ownerOf(from *object.File, table string) link.Copy {
	if p.process != nil {
		if image := p.boundTo(from, "_ZTI"+table[len("_ZTV"):]); image != nil {
			return p.surveyOf(image.File).table(image.File, table)
		}
	}
	for i := 0; i < len(p.files) && p.process == nil; i++ {
		if c := p.surveyed[i].table(p.files[i], table); c.File != nil {
			return c
		}
	}
	return link.Copy{}
}

func (s *survey) table(file *object.File, name string) link.Copy {
	if symbol := s.tables[name]; symbol != nil && symbol.Binding != object.Local {
		return link.Copy{File: file, Symbol: symbol}
	}
	return link.Copy{}
}

// derivation is a table whose class starts with a base from another file.
type derivation struct {
	table     *object.Symbol
	base      string // mangled
	slots     []slot
	conflicts work.Memo[*object.Symbol, *InheritedConflict] // by the base's table, which is one in most links
}

func (d *derivation) compare(file *object.File, base link.Copy) *InheritedConflict {
	slots, _ := namedSlots(base) // the comparison of its copies reports damage
	first := firstMisplaced(slots, d.slots, base.Symbol.Size != 0)
	if first < 0 {
		return nil
	}
	rows := Comparison{rowsOf(slots), rowsOf(d.slots), first}
	return &InheritedConflict{link.Copy{File: file, Symbol: d.table}, base, qualifiedName(base.Symbol.Name), rows}
}

// maxDerived bounds the tables that are compared for one base in one file, which has one view of it.
const maxDerived = 4

func (p *Peers) derivations(file *object.File) (found []*derivation, err error) {
	left := map[string]int{}
	for _, base := range p.surveyOf(file).bases {
		left[base] = maxDerived
	}
	isWanted := func(r object.Reloc) bool {
		return r.Symbol != object.NoSymbol && !file.Symbols[r.Symbol].Defined() &&
			left[strings.TrimPrefix(file.Symbols[r.Symbol].Name, "_ZTI")] > 0
	}
	var relocs []object.Reloc
	for i := 0; i < len(file.Symbols) && len(left) > 0; i++ {
		info := &file.Symbols[i]
		if !info.Defined() || file.IsCode(info) { // which leaves most names unread
			continue
		}
		class, isInfo := strings.CutPrefix(info.Name, "_ZTI")
		if !isInfo || info.Size == 2*slotSize { // which leaves no room for a base
			continue
		}
		// The many template instances have a section each, and nearly all derive from classes of their own file.
		if !file.Linked() && file.Sections[info.Section].Is(object.Grouped) {
			if relocs, err = file.ReadRelocs(relocs, int(info.Section)); err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(relocs, isWanted) {
				continue
			}
		}
		base, err := firstBase(link.Copy{File: file, Symbol: info})
		if err != nil {
			return nil, err
		}
		table := p.surveyOf(file).tables["_ZTV"+class]
		if table == nil && left[base] > 0 && file.Linked() { // it need not be exported
			for table = range file.Named("_ZTV" + class) {
				break
			}
		}
		if left[base] == 0 || table == nil {
			continue
		}
		if left[base]--; left[base] == 0 {
			delete(left, base)
		}
		slots, err := functionSlots(link.Copy{File: file, Symbol: table})
		if err != nil {
			return nil, err
		}
		found = append(found, &derivation{table: table, base: base, slots: slots})
	}
	tables := mapped(found, func(d *derivation) []slot { return d.slots })
	if image := p.imageFor(file); image != nil && len(tables) > 0 {
		nameStubs(image, tables...)
	}
	nameSlots(file, tables...)
	return found, nil
}

// firstMisplaced returns the first slot at which a derived class surely parts from its base, or -1.
// Unless the base's table is sized, its last slots may be those of whatever follows it.
func firstMisplaced(base, derived []slot, sized bool) int {
	if len(derived) == 0 {
		return -1
	}
	for i, theirs := range base[:min(len(base), len(derived))] {
		mine := derived[i]
		if slices.Equal(mine.names, theirs.names) || endAlike(mine, theirs) || !isMethod(mine) || !isMethod(theirs) {
			continue
		}
		overrides := func(name string) bool {
			return slices.ContainsFunc(mine.names, func(own string) bool { return methodOf(own) == methodOf(name) })
		}
		isElsewhere := mine.exact &&
			slices.ContainsFunc(base, func(s slot) bool { return slices.Contains(s.names, mine.names[0]) })
		if !slices.ContainsFunc(theirs.names, overrides) && (mine.exact && theirs.exact || isElsewhere) {
			return i
		}
	}
	if len(derived) < len(base) && (sized || isMethod(base[len(derived)]) || base[len(derived)].is("pure_virtual")) {
		return len(derived)
	}
	return -1
}

// endAlike is the quick test that most overrides pass: the mangled names differ only in the class.
func endAlike(mine, theirs slot) bool {
	if len(mine.names) == 0 || len(theirs.names) == 0 {
		return false
	}
	member := cxxinfo.MemberName(theirs.names[0])
	return member != "" && strings.HasSuffix(mine.names[0], member)
}

// isMethod leaves out pure and deleted functions, thunks, and conversions, whose names compilers spell differently.
func isMethod(s slot) bool {
	return len(s.names) > 0 && !slices.ContainsFunc(s.names, func(name string) bool {
		return !strings.HasPrefix(name, "_ZN") || isUnreadable(name) ||
			strings.Contains(qualifiedName(name), "operator ")
	})
}

// methodOf returns the name that a function shares with those that override it.
func methodOf(name string) string {
	if isDestructor(name) {
		return "~"
	}
	scopes := scopesOf(name)
	return abiTags.ReplaceAllString(scopes[len(scopes)-1], "")
}
