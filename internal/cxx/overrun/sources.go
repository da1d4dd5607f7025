package overrun

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"sort"
	"sync"

	"linkonce/internal/dwarf/die"
	"linkonce/internal/dwarf/producer"
	"linkonce/internal/link"
	"linkonce/internal/object"
)

// Sources finds where the client's code came from, and its debug information.
type Sources struct {
	client     Client
	describers func() []*object.File
	functions  func() map[string][]link.Copy // of the link's objects, by name, but for the link-once ones
}

func newSources(client Client) *Sources {
	return &Sources{
		client: client,
		describers: sync.OnceValue(func() []*object.File {
			return slices.DeleteFunc(slices.Clone(client.Link.Describers()), func(file *object.File) bool {
				return !hasDebugInfo(file)
			})
		}),
		functions: sync.OnceValue(func() map[string][]link.Copy {
			byName := map[string][]link.Copy{}
			for _, file := range client.Link.Objects {
				for i := range file.Symbols {
					symbol := &file.Symbols[i]
					if !symbol.LinkOnce() && file.IsCode(symbol) && !symbol.Is(object.Label) {
						byName[symbol.Name] = append(byName[symbol.Name], link.Copy{File: file, Symbol: symbol})
					}
				}
			}
			return byName
		}),
	}
}

// debugFile is the DWARF of one file, with its units by the code that they describe.
type debugFile struct {
	*die.Data
	code []unitCode // in order of address
}

type unitCode struct {
	die.Range
	*unit
}

type unit struct {
	*die.Unit
	once         sync.Once
	functions    map[uint64]die.Ref // by the start of each range
	declarations map[string]die.Ref // of the functions that have a result, by symbol
	compiler     producer.Compiler
}

// Covers reports whether a function is the client's.
func (s *Sources) Covers(f *Function) bool { return f.File == s.client.Binary }

// Origin returns the file whose DWARF describes an address of the client, and the address there. That is an object
// where the binary has none and no debug file, as is usual with Mach-O. The file is nil if there is none.
func (s *Sources) Origin(addr uint64) (*object.File, uint64) {
	switch files := s.describers(); {
	case len(files) == 0:
		return nil, 0
	case files[0].Kind != object.Relocatable:
		return files[0], addr
	}
	copies, linked := s.copiesAt(addr)
	for _, c := range copies {
		if hasDebugInfo(c.File) {
			return c.File, c.Symbol.Addr + addr - linked.Addr
		}
	}
	return nil, 0
}

// Definition returns the object that the code at an address of the client came from, or nil if that is not clear.
func (s *Sources) Definition(addr uint64) *object.File {
	if copies, _ := s.copiesAt(addr); len(copies) == 1 {
		return copies[0].File
	}
	return nil
}

// copiesAt returns the function around an address, and the copies in the objects that it can be.
func (s *Sources) copiesAt(addr uint64) (copies []link.Copy, linked *object.Symbol) {
	if linked = s.client.Binary.Covering(addr); linked == nil {
		return nil, nil
	}
	if group := s.client.Link.Group(linked.Name); group != nil {
		copies = group.Copies
	} else {
		copies = s.functions()[linked.Name]
	}
	if len(copies) > 1 {
		copies, _ = s.client.Link.Matching(copies, s.client.Binary, linked) // other rules report damage
	}
	return copies, linked
}

// hasDebugInfo searches from the end, where compilers put it.
func hasDebugInfo(file *object.File) bool {
	for i := range slices.Backward(file.Sections) {
		if file.Sections[i].Name == ".debug_info" {
			return true
		}
	}
	return false
}

func openDebug(file *object.File) *debugFile {
	opened := &debugFile{Data: die.OpenShared(file)}
	for _, u := range opened.Units {
		if language := u.Language(); language == die.C || language == die.CXX {
			each := &unit{Unit: u}
			for _, r := range u.Root.Code() {
				opened.code = append(opened.code, unitCode{r, each})
			}
		}
	}
	// Where several units claim a link-once function, the linker kept that of the first.
	slices.SortStableFunc(opened.code, func(a, b unitCode) int { return cmp.Compare(a.Low, b.Low) })
	opened.code = slices.CompactFunc(opened.code, func(a, b unitCode) bool { return a.Low == b.Low })
	return opened
}

// describe returns what DWARF says of the function that makes a call, or nil.
func (c *checker) describe(f *Function, pc uint64) *described {
	if c.described == nil {
		c.described = c.findDescription(f)
	}
	if c.described.debugFile == nil || !f.holds(pc) {
		return nil
	}
	c.described.pc = c.described.entry + pc - f.Entry
	return c.described
}

// findDescription returns an empty description for a function that has none.
func (c *checker) findDescription(f *Function) *described {
	d := &described{}
	file, entry := c.sources.Origin(f.Entry)
	if file == nil {
		return d
	}
	debug := c.debug.Get(file, func() *debugFile { return openDebug(file) })
	c.touched[file] = true
	after := sort.Search(len(debug.code), func(i int) bool { return debug.code[i].Low > entry })
	if after == 0 || debug.code[after-1].High <= entry {
		return d
	}
	u := debug.code[after-1].unit
	u.once.Do(u.index)
	if debug.Read(u.functions[entry], &d.function) {
		d.debugFile, d.unit, d.entry, d.classes = debug, u, entry, &c.classes
		d.readLocals(&c.latest)
		c.latest = *d
	}
	return d
}

func (u *unit) index() {
	u.functions, u.declarations, u.compiler = map[uint64]die.Ref{}, map[string]die.Ref{}, u.Compiler()
	var e die.Entry
	inStandard := false
	for w, enter := u.Root.Walk(), false; w.Step(enter); {
		inStandard = inStandard && w.Depth > 0
		switch enter = w.Tag() == dwarf.TagNamespace; {
		case enter && w.Depth == 0 && w.Read(&e):
			inStandard = e.String(die.Name) == "std"
		case w.Tag() == dwarf.TagClassType || w.Tag() == dwarf.TagStructType:
			enter = !inStandard
		case w.Tag() != dwarf.TagSubprogram:
		case (w.Has(die.LowPC) || w.Has(die.Ranges)) && w.Read(&e):
			for _, r := range e.Code() {
				u.functions[r.Low] = w.At
			}
		case !inStandard && w.Has(die.Declaration) && w.Has(die.Type) && w.Read(&e):
			if symbol := e.String(die.LinkageName); symbol == "" && w.Depth == 0 {
				u.declarations[e.String(die.Name)] = w.At
			} else if symbol != "" {
				u.declarations[symbol] = w.At
			}
		}
	}
}
