package facts

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"linkonce/internal/arch/listing"
	"linkonce/internal/arch/target"
	"linkonce/internal/cxxname"
	"linkonce/internal/object"
	"linkonce/internal/symname"
)

// Referent is what an instruction or a pointer leads to, in terms that hold from one file to another: something
// with a name, a string, a constant, or none of these.
type Referent struct {
	listing.Target
	Aliases []string // the other names at its address
	// Exact says that its names are all that it can stand for. A linker may have folded a function with one
	// whose name is gone.
	Exact  bool
	IsCode bool

	Literal []byte // the file's own constant data, from there to the end of its section
	Text    string
	IsText  bool
}

func referentOf(file *object.File, to *listing.Target) *Referent {
	r := &Referent{Target: *to, Exact: !to.Here || !file.Linked()}
	index := file.SectionAt(to.Addr)
	if !to.Here || index < 0 {
		kind := cxxname.KindOf(to.Name)
		r.IsCode = kind != cxxname.Table && kind != cxxname.TypeInfo && kind != cxxname.TypeName
		return r
	}
	section := &file.Sections[index]
	if inner := behindObjC(file, section, to.Addr); inner != nil {
		return inner
	}
	if r.IsCode = section.Is(object.Code); r.IsCode && to.Offset == 0 {
		for alias := range file.At(to.Addr) {
			if alias.Name != to.Name {
				r.Aliases = append(r.Aliases, alias.Name)
			}
		}
	} else if !r.IsCode && !section.Is(object.Writable) && !to.Indirect && (to.Name == "" || to.Local) {
		r.Literal = file.From(to.Addr)
		r.Text, r.IsText = textOf(r.Literal)
	}
	return r
}

// textOf takes constant data for a string if it reads as one.
func textOf(data []byte) (string, bool) {
	text, ok := object.CString(data, 0)
	isControl := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) && r != '\x1b' }
	return text, ok && utf8.ValidString(text) && !strings.ContainsFunc(text, isControl)
}

// behindObjC returns the selector, the class or the string that Objective-C reaches through a slot or a stub.
func behindObjC(file *object.File, section *object.Section, addr uint64) *Referent {
	const stubSize, wordsBeforeText = 12, 2
	var to *listing.Target
	switch section.Name {
	case "__cfstring":
		to = pointerAt(file, addr+wordsBeforeText*target.Of(file).PointerSize)
	case "__objc_selrefs", "__objc_classrefs":
		to = pointerAt(file, addr)
	case "__objc_stubs": // the first thing that one loads is its selector
		steps, _ := listing.Of(file, addr, stubSize)
		for i := 0; i < len(steps) && to == nil; i++ {
			if t := steps[i].Target; t != nil && t.Here {
				to = pointerAt(file, t.Addr)
			}
		}
	}
	if to == nil {
		return nil
	}
	r := &Referent{Target: listing.Target{Name: to.Name}, Exact: true}
	if to.Here && (to.Local || to.Name == "") {
		r.Name = ""
		r.Text, r.IsText = textOf(file.From(to.Addr))
	}
	return r
}

// pointerAt returns where a word of data leads, or nil if it is surely a number.
func pointerAt(file *object.File, addr uint64) *listing.Target {
	if !file.Linked() {
		if section := file.SectionAt(addr); section >= 0 {
			relocs, _ := file.Relocs(section) // damage shows where the section's own symbols are read
			for _, r := range object.Within(relocs, addr-file.Sections[section].Addr, 1) {
				return listing.TargetOf(file, r)
			}
		}
		return nil
	}
	switch pointer := file.PointerAt(addr); {
	case pointer.Symbol != "":
		return &listing.Target{Name: pointer.Symbol}
	case pointer.Number || pointer.Addr == 0 || file.SectionAt(pointer.Addr) < 0:
		return nil
	default:
		return listing.TargetAt(file, pointer.Addr)
	}
}

// SourceName returns what the source calls it, without the suffix of a clone. A literal has no name.
func (r *Referent) SourceName() string {
	if r == nil || r.Local && !r.IsCode && !cxxname.IsMangled(r.Name) {
		return ""
	}
	return cxxname.Bare(r.Name)
}

// Names returns all its names.
func (r *Referent) Names() []string {
	if r == nil || r.Name == "" {
		return nil
	}
	return append([]string{r.Name}, r.Aliases...)
}

func (r *Referent) String() string {
	switch {
	case r == nil:
		return "0"
	case r.IsText:
		return fmt.Sprintf("%.60q", r.Text)
	case r.SourceName() == "":
		return "a private address"
	case r.Offset != 0:
		return fmt.Sprintf("%s%+d", symname.Readable(r.Name), r.Offset)
	}
	return symname.Readable(r.Name)
}
