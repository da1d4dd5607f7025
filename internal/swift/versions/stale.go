package versions

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/object"
	"linkonce/internal/swift/mangling"
	"linkonce/internal/swift/nominal"
	"linkonce/internal/work"
)

// Part is an object of a link, or an image.
type Part struct {
	File    *object.File   // has its types
	Clients []*object.File // have its code: File, or the objects that it was linked from
	Debug   *object.File   // a file apart that describes it, or nil
}

// Mismatch is two claims about a type that cannot both hold.
type Mismatch struct {
	Type, Module string // the mangling, and the module whose version is in question
	Stale, Other Claim
	// Decided says that Other is the module's own. If not, either may be the stale one.
	Decided bool
	Alike   int // how many claims agree with Stale, itself included
	compare.BodyVerdict
}

// Result is what Stale found, dismissed and could not compare.
type Result struct {
	Found   []Mismatch
	Excused []excuse.Applied
	Unknown []*object.File
	Errs    []error
}

// search is the parts with the modules and types that they define.
type search struct {
	parts   []Part
	homes   map[string][]int // by module
	owners  map[string]int   // by type
	doubled map[string]bool  // the modules that are there twice
	mention work.Memo[string, []string]
}

// Stale compares what each part takes the types of the others to be. One part alone is compared with itself.
func Stale(pool *work.Pool, parts []Part) (r Result) {
	s := newSearch(pool, parts)
	if len(s.homes) == 0 {
		return r
	}
	gathered := make([]claims, len(parts))
	pool.Each(len(parts), func(_, i int) { gathered[i] = s.gather(i) })
	shared := s.shared(gathered)
	byType := map[string][]Claim{}
	for _, each := range gathered {
		r.Errs = append(r.Errs, each.err)
		for _, c := range each.all {
			if shared[c.of] {
				byType[c.of] = append(byType[c.of], c.Claim)
			}
		}
	}
	types := slices.Sorted(maps.Keys(byType))
	results := make([]Result, len(types))
	pool.Each(len(types), func(_, i int) { results[i] = s.judge(types[i], byType[types[i]]) })
	for _, each := range results {
		r.Found, r.Excused = append(r.Found, each.Found...), append(r.Excused, each.Excused...)
		r.Unknown, r.Errs = append(r.Unknown, each.Unknown...), append(r.Errs, each.Errs...)
	}
	return r
}

func newSearch(pool *work.Pool, parts []Part) *search {
	s := &search{parts: parts, homes: map[string][]int{}, owners: map[string]int{}, doubled: map[string]bool{}}
	pool.Each(len(parts), func(_, i int) { contentsOf(parts[i].File) })
	registered := map[string]bool{}
	for i, part := range parts {
		c := contentsOf(part.File)
		for module := range c.modules {
			s.homes[module] = append(s.homes[module], i)
		}
		for _, module := range c.twice {
			s.doubled[module] = true
		}
		for of := range c.types {
			if _, known := s.owners[of]; known {
				s.doubled[mangling.FirstModule(of)] = true
			}
			s.owners[of] = i
		}
		if part.File.Linked() { // a private copy may have lost its symbols
			types, _ := nominal.Types(part.File) // Rooms reports the damage
			for _, t := range types {
				s.doubled[t.Module] = s.doubled[t.Module] || registered[t.Name]
				registered[t.Name] = true
			}
		}
	}
	return s
}

// shared returns the types of the parts' modules that several parts say something of. Most are one part's alone.
func (s *search) shared(gathered []claims) map[string]bool {
	firstPart, shared := maps.Clone(s.owners), map[string]bool{}
	for _, each := range gathered {
		for i := range each.all {
			c := &each.all[i]
			if part, seen := firstPart[c.of]; len(s.parts) == 1 || seen && part != c.part {
				shared[c.of] = true
			} else if !seen {
				firstPart[c.of] = c.part
			}
		}
	}
	maps.DeleteFunc(shared, func(of string, _ bool) bool { return len(s.modulesOf(of)) == 0 })
	return shared
}

// modulesOf returns those of the parts' modules that a type is made of.
func (s *search) modulesOf(of string) []string {
	return s.mention.Get(of, func() []string {
		return slices.DeleteFunc(mangling.Modules(of), func(module string) bool { return s.homes[module] == nil })
	})
}

// gather returns a part's claims. Those of helpers have no footprint yet.
func (s *search) gather(part int) (found claims) {
	add := func(more claims) {
		found.err = cmp.Or(found.err, more.err)
		for _, c := range more.all {
			c.part = part
			found.all = append(found.all, c)
		}
	}
	describe := func(file *object.File) {
		// A type that another module's is an argument of has that one described by itself too.
		matters := func(module string) bool { return module == "" || s.isElsewhere(module, part) }
		if slices.ContainsFunc(describedModules(file), matters) {
			add(described(file))
		}
	}
	for _, file := range s.parts[part].Clients {
		found.all = slices.Grow(found.all, len(contentsOf(file).helpers))
		for _, symbol := range contentsOf(file).helpers {
			_, of := mangling.HelperOf(symbol.Name)
			if wrapped, isOptional := strings.CutSuffix(of, "Sg"); isOptional && s.hasOwner(wrapped) {
				of = wrapped // its references are where they are without the optional
			}
			found.all = append(found.all, typeClaim{of, Claim{File: file, Trace: InHelper, Symbol: symbol, part: part}})
		}
		if file.Linked() || contentsOf(file).importsTypes {
			add(held(file))
		}
		describe(file)
	}
	if debug := s.parts[part].Debug; debug != nil {
		describe(debug)
	}
	return found
}

func (s *search) hasOwner(of string) bool {
	_, known := s.owners[of]
	return known
}

func (s *search) isElsewhere(module string, part int) bool {
	homes := s.homes[module]
	return len(homes) > 1 || len(homes) == 1 && (homes[0] != part || len(s.parts) == 1)
}
