package overrun

import (
	"cmp"

	"linkonce/internal/arch/track"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxxname"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// library is the code of an image that others call. Its charts serve all its clients.
type library struct {
	*track.Image
	charts work.Memo[uint64, *track.Chart]
}

var libraries object.Memo[*library]

// Code is an image, as one checker reads it.
type Code struct {
	*track.Image
	names   *object.File // has its symbols
	library *library     // nil for the client
	charter *track.Charter
	pages   []*page              // by the index of the start
	strays  map[uint64]*Function // entered where no function is known to start
	imports map[string]*Function
	called  []*Function // the same by track.Named.Index, with notFound for nil
	tables  map[track.Value]*Reach
}

// page keeps neighbours together, since they call one another.
type page [pageSize]Function

const pageSize = 8

// Function is a function, with what the checker has found out about it.
type Function struct {
	*Code
	Entry uint64

	name    string
	chart   *track.Chart
	reaches *knownReach
	returns track.Value // in terms of the arguments
	reached uint16      // a bit for each argument that it goes into

	charted, returnsKnown, reachedKnown bool
	mayConstruct                        bool // it may be a constructor of a class outside the standard library
	buildsShared                        bool // it is the constructor of a block that make_shared allocates
}

func (c *checker) newCode(image *track.Image, names *object.File) *Code {
	c.codes[image.File] = &Code{
		Image: image, names: names,
		pages:  make([]*page, len(image.Starts())/pageSize+1),
		strays: map[uint64]*Function{}, imports: map[string]*Function{}, tables: map[track.Value]*Reach{},
	}
	return c.codes[image.File]
}

func (c *checker) codeOf(file *object.File) *Code {
	if c.codes[file] == nil {
		l := libraries.Get(file, func() *library { return &library{Image: track.NewImage(file, isLibrary)} })
		c.newCode(l.Image, file).library = l
	}
	return c.codes[file]
}

func (code *Code) function(entry uint64) *Function {
	var f *Function
	i := code.IndexOf(entry)
	if i >= 0 && code.Starts()[i] == entry {
		if code.pages[i/pageSize] == nil {
			code.pages[i/pageSize] = new(page)
		}
		f = &code.pages[i/pageSize][i%pageSize]
	} else if f = code.strays[entry]; f == nil {
		f = new(Function)
		code.strays[entry] = f
	}
	if f.Code == nil {
		f.Code, f.Entry = code, entry
		f.setName(f.ownName(i))
	}
	return f
}

// ownName returns the first symbol of the function, given the index of the start that it lies after.
func (f *Function) ownName(index int) string {
	if index >= 0 && f.Starts()[index] == f.Entry && f.names == f.File && f.SymbolOf(index) != nil {
		return f.SymbolOf(index).Name
	}
	for symbol := range f.names.At(f.Entry) {
		return symbol.Name
	}
	return ""
}

// Name returns the function's symbol, or "" if it has none.
func (f *Function) Name() string { return f.name }

func (f *Function) setName(name string) {
	f.name = name
	f.mayConstruct = !cxxname.InStandard(name) && cxxname.MayBeConstructor(name)
	f.buildsShared = blockBuiltBy(name) != ""
}

// holds reports whether an instruction is the function's own. Its chart also has the code that it jumps on to.
func (f *Function) holds(pc uint64) bool {
	start, _ := f.Function(pc)
	return start == f.Entry
}

// isCharted charts a function if that is still to do, and reports whether it can be followed.
func (c *checker) isCharted(f *Function) bool {
	if !f.charted {
		f.chart, f.charted = f.newChart(), true
	}
	if f.chart == nil || f.chart.Partial {
		c.gap(tooLarge)
		c.unsettled = append(c.unsettled, f)
	}
	return f.chart != nil
}

// newChart charts a function, as track.Charter.Chart does.
func (f *Function) newChart(given ...track.Value) *track.Chart {
	chart := func() *track.Chart {
		if f.charter == nil {
			f.charter = f.NewCharter(nil)
		}
		return f.charter.Chart(f.Entry, given...)
	}
	if f.library == nil || given != nil {
		return chart()
	}
	return f.library.charts.Get(f.Entry, chart)
}

// callee returns the function that a call reaches, or nil.
func (c *checker) callee(from *Code, call *track.Call) *Function {
	switch {
	case call.Named != nil:
		return c.named(from, call.Named)
	case from.NearCode(call.Target):
		return from.function(call.Target)
	}
	return nil
}

var notFound = new(Function)

func (c *checker) named(from *Code, named *track.Named) *Function {
	if lacking := named.Index + 1 - len(from.called); lacking > 0 {
		from.called = append(from.called, make([]*Function, lacking)...)
	}
	if from.called[named.Index] == nil {
		from.called[named.Index] = cmp.Or(c.imported(from, named.Name), notFound)
	}
	if f := from.called[named.Index]; f != notFound {
		return f
	}
	return nil
}

func (c *checker) imported(from *Code, name string) *Function {
	f, known := from.imports[name]
	if known {
		return f
	}
	if from.library != nil {
		c.asked = append(c.asked, facts.NameKey(name))
	}
	if file, addr := c.resolve(from, name); file != nil {
		f = c.codeOf(file).function(addr)
		f.setName(name)
	}
	from.imports[name] = f
	return f
}

// resolve finds the definition of an import. Without a program, that can only be the image's own.
func (c *checker) resolve(from *Code, name string) (*object.File, uint64) {
	if isLibrary(name) || name == track.UnnamedImport {
		return nil, 0
	}
	if c.Resolve != nil {
		return c.Resolve(from.File, name)
	}
	// An ELF executable calls its own functions directly.
	if from.File.Kind == object.Shared || from.File.Traits().TwoLevelNames {
		for symbol := range from.File.Named(name) {
			if symbol.Defined() && symbol.Binding != object.Local {
				return from.File, symbol.Addr
			}
		}
	}
	return nil, 0
}
