package versions

import (
	"debug/dwarf"
	"slices"
	"strings"

	"linkonce/internal/dwarf/die"
	"linkonce/internal/object"
	"linkonce/internal/swift/layout"
	"linkonce/internal/swift/mangling"
	"linkonce/internal/swift/nominal"
)

// Trace is a kind of evidence of a layout.
type Trace uint8

// The kinds, from the one that says the most.
const (
	InMetadata Trace = iota
	InHelper
	InHolder // the room that the type has as a field of another
	InDebugInformation
)

// Claim is what one file takes a type to be.
type Claim struct {
	File   *object.File
	Unit   string // in the debug information of an image, the source file
	Trace  Trace
	Symbol *object.Symbol // the helper
	Holder string

	part   int
	digest uint64
	footprint
}

// HasSwift reports whether some of an image was compiled from Swift.
func HasSwift(image *object.File) bool {
	return nominal.Has(image) || slices.ContainsFunc([]string{"__swift5_typeref", "__swift5_entry", "swift5_typeref"},
		func(name string) bool { return image.SectionNamed(name) >= 0 })
}

// contents is what a file's symbols say that it has.
type contents struct {
	types   map[string]*object.Symbol // the metadata of its structs and enums, by their manglings
	twice   []string                  // the modules of those that it has more than once
	modules map[string]bool           // those of which it defines a type
	asked   map[string]bool           // the types whose metadata it calls another file for
	helpers []*object.Symbol
	// importsTypes says that it refers to the descriptor of another file's struct or enum, as a field of one must.
	importsTypes bool
}

var contentsOfFile object.Memo[*contents]

func contentsOf(file *object.File) *contents {
	return contentsOfFile.Get(file, func() *contents {
		c := &contents{types: map[string]*object.Symbol{}, modules: map[string]bool{}, asked: map[string]bool{}}
		for i := range file.Symbols {
			s := &file.Symbols[i]
			switch of, suffix := splitName(s.Name); {
			case suffix == "" || s.Is(object.Label):
			case s.Section == object.Undefined && suffix == "Ma":
				c.asked[of] = true
			case s.Section == object.Undefined && suffix == "Mn":
				c.importsTypes = c.importsTypes || isValueType(of)
			case !s.Defined():
			case suffix == helperSuffix && file.IsCode(s):
				c.helpers = append(c.helpers, s)
			case s.LinkOnce():
			case suffix == "Mn":
				c.modules[mangling.FirstModule(of)] = true
			case suffix == "N" && isValueType(of):
				if other := c.types[of]; other != nil && other.Addr != s.Addr {
					c.twice = append(c.twice, mangling.FirstModule(of))
				}
				c.types[of] = s
			}
		}
		delete(c.modules, "")
		return c
	})
}

const helperSuffix = "WO"

// splitName cuts the suffix off the name of a type's metadata, its descriptor, its accessor or one of its helpers.
func splitName(name string) (of, suffix string) {
	last := len(name) - 1
	switch {
	case last < len("$sMn"):
	case name[last] == 'N':
		return name[:last], "N"
	case name[last-1] == 'M':
		return name[:last-1], name[last-1:]
	case name[last-1] == 'O':
		if kind, of := mangling.HelperOf(name); kind != mangling.NoHelper {
			return of, helperSuffix
		}
	}
	return "", ""
}

// isValueType reports whether a mangling is that of a struct or an enum which some module declares.
func isValueType(mangled string) bool {
	return (strings.HasSuffix(mangled, "V") || strings.HasSuffix(mangled, "O")) && mangling.FirstModule(mangled) != ""
}

// typeClaim is a claim with the mangling of its type.
type typeClaim struct {
	of string
	Claim
}

type claims struct {
	all []typeClaim
	err error
}

var heldByFile, describedByFile object.Memo[claims]

// held returns the room that a file's structs and classes give to structs and enums.
func held(file *object.File) claims {
	return heldByFile.Get(file, func() (found claims) {
		rooms, err := layout.Rooms(file)
		for _, room := range rooms {
			if isValueType(room.Type) {
				found.all = append(found.all, typeClaim{room.Type, Claim{
					File: file, Trace: InHolder, Holder: nominal.At(file, room.Holder).Name,
					footprint: footprint{least: room.Least, most: room.Most},
				}})
			}
		}
		found.err = err
		return found
	})
}

var modulesDescribed object.Memo[[]string]

// describedModules returns those whose types are among the strings of a file's debug information, each once.
// That spares most files a walk. Strings that cannot be read give "".
func describedModules(file *object.File) []string {
	section := file.SectionNamed(".debug_str")
	if section < 0 {
		return nil
	}
	return modulesDescribed.Get(file, func() (modules []string) {
		table, err := file.Inflate(section)
		if err != nil {
			return []string{""}
		}
		for len(table) > 0 {
			name, _ := object.CString(table, 0)
			table = table[min(len(name)+1, len(table)):]
			if !strings.HasSuffix(name, "D") {
				continue
			}
			if module := mangling.FirstModule(name); module != "" && !slices.Contains(modules, module) {
				modules = append(modules, strings.Clone(module))
			}
		}
		return modules
	})
}

// described returns the sizes that a file's debug information gives to Swift's types.
func described(file *object.File) claims {
	return describedByFile.Get(file, func() (found claims) {
		data := die.OpenOwn(file)
		for _, unit := range data.Units {
			if unit.Language() != die.Swift {
				continue
			}
			var entry die.Entry
			for w := unit.Root.Walk(); w.Step(w.At != 0 && isScope(w.Tag())); {
				if w.Tag() != dwarf.TagStructType || !w.Has(die.ByteSize) || !w.Read(&entry) {
					continue
				}
				size := int64(entry.Uint(die.ByteSize))
				if of, is := strings.CutSuffix(manglingOf(data, &entry), "D"); is && size > 0 && mangling.Is(of) {
					claim := Claim{File: file, Trace: InDebugInformation, footprint: footprint{least: size, most: size}}
					if file.Kind != object.Relocatable {
						claim.Unit = strings.Clone(unit.Root.String(die.Name))
					}
					found.all = append(found.all, typeClaim{strings.Clone(of), claim})
				}
			}
		}
		found.err = data.Err()
		return found
	})
}

func isScope(tag dwarf.Tag) bool { return tag == dwarf.TagModule || tag == dwarf.TagStructType }

// manglingOf names a type's entry. An instance of a generic type is the one member of a nameless entry with its size.
func manglingOf(data *die.Data, entry *die.Entry) string {
	if entry.Has(die.LinkageName) {
		return entry.String(die.LinkageName)
	} else if entry.Has(die.Name) {
		return entry.String(die.Name)
	}
	var member, instance die.Entry
	if w := entry.Walk(); w.Next() && w.Read(&member) && !w.Next() && data.Read(member.Ref(die.Type), &instance) {
		return instance.String(die.Name)
	}
	return ""
}
