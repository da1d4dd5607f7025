package facts

import (
	"cmp"
	"slices"
	"strings"

	"linkonce/internal/cxxname"
	"linkonce/internal/dwarf/die"
	"linkonce/internal/object"
)

func (d *Debug) addFunctions(x *index) {
	d.functions = slices.Grow(d.functions, len(x.functions))
	for e := range x.entries(x.functions) {
		if addr, ok := x.addressOf(e); ok {
			if f := x.definition(*e); f.Source != nil && f.Line > 0 {
				f.Size, f.key = uint32(e.CodeSize()), addr
				d.HasLines = true
				d.Merged = d.Merged || x.isMerged(e, f)
				// A linker leaves the entry of a copy that it discards, with an address that is none.
				if x.file.Kind == object.Relocatable || x.file.SectionAt(addr) >= 0 && addr != 0 {
					d.functions = append(d.functions, f)
				} else if name := x.symbolOf(*e); f.external && cxxname.IsMangled(name) {
					d.noteInlined(name, f)
				}
			}
		}
	}
}

// isMerged reports whether Clang has declared a function in another compilation than the one that has its code, as it
// does when link-time optimization has kept one definition of its class.
func (x *index) isMerged(e *die.Entry, f Definition) bool {
	var origin die.Entry
	return f.written != e.At && x.data.Read(f.written, &origin) && origin.Unit != e.Unit &&
		origin.Is(die.Declaration) &&
		x.compilerOf(e.Unit).IsClang()
}

// addInlined notes the external functions that are defined by an entry without code.
func (d *Debug) addInlined(x *index) {
	for e := range x.entries(x.codeless) {
		// Unoptimized, GCC has such entries only for constructors and destructors, whose code has its own.
		if c := x.compilerOf(e.Unit); c.IsGCC() && len(c.Flags) > 0 && !c.Optimized {
			continue
		}
		// GCC also writes one for each symbol of a constructor or destructor that is only called.
		var origin die.Entry
		if e.Has(die.LinkageName) && !e.Has(die.Inline) && x.data.Read(e.Ref(die.Origin), &origin) &&
			origin.Is(die.Declaration) {
			continue
		}
		name := x.inherited(*e, die.LinkageName)
		if external := x.holder(*e, die.External); !cxxname.IsMangled(name) || !external.Is(die.External) {
			continue
		}
		if f := x.definition(*e); f.Source != nil && f.Line > 0 {
			d.noteInlined(name, f)
		}
	}
}

// place is a function, by its NameKey, at one line of one file.
type place struct {
	key  uint64
	path string
	line int32
}

// noteInlined keeps one entry for each place. Every compilation of an image repeats those of its headers.
func (d *Debug) noteInlined(symbol string, f Definition) {
	f.key = NameKey(symbol)
	if at := (place{f.key, f.Source.Path, f.Line}); !d.places[at] {
		if d.inlined = append(d.inlined, f); d.places != nil {
			d.places[at] = true
		}
	}
}

// addClasses notes where classes are written, since an optimizer can leave no trace of their methods.
func (d *Debug) addClasses(x *index) {
	var e die.Entry
	for i := int32(firstScope); int(i) < len(x.scopes) && x.anyOptimized; i++ {
		sc := &x.scopes[i]
		if !sc.defined || sc.inC || !sc.isClass || x.insideExempt(i) || x.named(i).exempt() ||
			stem(sc.name) != sc.name {
			continue
		}
		if x.data.Read(sc.at, &e) && e.Source(die.DeclFile) != nil {
			d.classes = append(d.classes, Definition{
				Spot: x.spot(sc.at), Source: e.Source(die.DeclFile), Line: int32(lineOf(&e)),
				key: NameKey(sc.name), digest: sc.key,
			})
		}
	}
}

// addressOf returns a function's entry. One that is split into hot and cold parts is found by name.
func (x *index) addressOf(e *die.Entry) (uint64, bool) {
	if addr, ok := e.Value(die.LowPC); ok {
		return addr, true
	}
	for symbol := range x.file.Named(x.symbolOf(*e)) {
		return symbol.Addr, true
	}
	return 0, false
}

// symbolOf returns the symbol that an entry stands for. Assembler names may start with a marker.
func (x *index) symbolOf(e die.Entry) string {
	return strings.TrimLeft(cmp.Or(x.inherited(e, die.LinkageName), x.inherited(e, die.Name)), "*\x01")
}

// symbolAt returns the symbol of a variable, if it is at an address. A thread-local's location is no address, and
// that of a discarded variable is another's.
func (x *index) symbolAt(variable *die.Entry, addr uint64) *object.Symbol {
	name := x.inherited(*variable, die.Name)
	for symbol := range x.file.At(addr) {
		// C compilers put a static local's function or number beside its name, with a dot.
		if parsed := cxxname.Parse(symbol.Name); slices.Contains(strings.Split(parsed.Last(), "."), name) {
			return symbol
		}
	}
	return nil
}

// maxOrigins bounds the chain from a function's code to its abstract instance and on to its declaration.
const maxOrigins = 8

// definition follows a function to the line that declares it. The line table would give whatever was inlined first.
func (x *index) definition(e die.Entry) Definition {
	d := Definition{Spot: x.spot(e.At)}
	for range maxOrigins {
		if e.Is(die.Artificial) || e.Is(die.Defaulted) {
			return Definition{}
		}
		if d.external = d.external || e.Is(die.External); !e.Unit.IsType {
			d.written = e.At
		}
		if d.Source == nil {
			d.Source = e.Source(die.DeclFile)
		}
		if d.Line == 0 {
			d.Line = int32(lineOf(&e))
			d.InClass = e.Is(die.Declaration)
		}
		if !x.data.Read(e.Ref(die.Origin), &e) {
			break
		}
	}
	return d
}

func lineOf(e *die.Entry) int { return int(e.Uint(die.DeclLine)) }

// typeOf returns the type of a variable, a parameter or a function's result, which its origin may hold.
func (x *index) typeOf(e *die.Entry) die.Ref {
	origin := x.holder(*e, die.Type)
	if !origin.Has(die.Type) && origin.Has(die.Origin) {
		return die.Lost
	}
	return origin.Ref(die.Type)
}

func (x *index) inherited(e die.Entry, attr die.Attr) string {
	e = x.holder(e, attr)
	return e.String(attr)
}

// holder follows an entry's origins to the first that has an attribute, or else to the last that can be read.
func (x *index) holder(e die.Entry, attr die.Attr) die.Entry {
	var origin die.Entry
	for range maxOrigins {
		if e.Has(attr) || !x.data.Read(e.Ref(die.Origin), &origin) {
			break
		}
		e = origin
	}
	return e
}

var variablePlaces object.Memo[map[string]*Definition]

// variablesOf returns where a file's external variables are defined, by symbol.
func variablesOf(file *object.File) map[string]*Definition {
	return variablePlaces.Get(file, func() map[string]*Definition {
		places := map[string]*Definition{}
		_ = eachPart(file, true, func(x *index) { // the first pass has reported any damage
			for e := range x.entries(x.variables) {
				addr, ok := e.Value(die.Location)
				if d := x.definition(*e); d.Source != nil {
					if e.Is(die.External) { // a common symbol has no address yet
						places[strings.Clone(e.String(die.Name))] = &d
					}
					if symbol := file.Covering(addr); ok && symbol != nil {
						places[symbol.Name] = cmp.Or(places[symbol.Name], &d)
					}
				}
			}
		})
		return places
	})
}
