package overrun

import (
	"linkonce/internal/arch/track"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

// Cache keeps what is learnt of files for a run. Its zero value is ready, and it is safe for concurrent use.
type Cache struct {
	images        object.Memo[*track.Image]
	constructions object.Memo[[]construction]
}

// Code is an image, as one check reads it.
type Code struct {
	*track.Image
	names     *object.File // has its symbols
	charter   *track.Charter
	functions map[uint64]*Function
	imports   map[string]*Function
	tables    map[track.Value]*Reach
}

// Function is a function with what has been learnt of it.
type Function struct {
	*Code
	Entry uint64

	name    string // if it was found by name
	chart   *track.Chart
	charted bool
	reaches []answer
	uses    map[track.Value]int // how many steps use each base, in a long chart

	returns      track.Value // in terms of the arguments
	returnsKnown bool
}

func newCode(image *track.Image, names *object.File) *Code {
	return &Code{
		Image: image, names: names, charter: image.NewCharter(ending),
		functions: map[uint64]*Function{}, imports: map[string]*Function{}, tables: map[track.Value]*Reach{},
	}
}

func (c *checker) codeOf(file *object.File) *Code {
	code := c.codes[file]
	if code == nil {
		image := c.Cache.images.Get(file, func() *track.Image { return track.NewCImage(file, isLibrary) })
		code = newCode(image, file)
		c.codes[file] = code
	}
	return code
}

func (code *Code) function(entry uint64) *Function {
	f := code.functions[entry]
	if f == nil {
		f = &Function{Code: code, Entry: entry}
		code.functions[entry] = f
	}
	return f
}

// Name returns the function's symbol, or "" if it has none.
func (f *Function) Name() string {
	if f.name != "" {
		return f.name
	}
	for symbol := range f.names.At(f.Entry) {
		return symbol.Name
	}
	return ""
}

func (f *Function) charts() *track.Chart {
	if !f.charted {
		f.charted = true
		f.chart = f.charter.Chart(f.Entry)
	}
	return f.chart
}

// chartAll charts functions in parallel, which is much of the work of following them.
func (code *Code) chartAll(pool *work.Pool, entries []uint64) []*Function {
	functions := make([]*Function, len(entries))
	for i, entry := range entries {
		functions[i] = code.function(entry)
	}
	charters := make([]*track.Charter, pool.Workers())
	charters[0] = code.charter
	pool.Each(len(functions), func(worker, i int) {
		if charters[worker] == nil {
			charters[worker] = code.NewCharter(ending)
		}
		functions[i].chart, functions[i].charted = charters[worker].Chart(entries[i]), true
	})
	return functions
}

// callee returns the function that a call reaches, or nil.
func (c *checker) callee(from *Code, call *track.Call) *Function {
	switch {
	case call.Name != "":
		return c.imported(from, call.Name)
	case from.NearCode(call.Target):
		return from.function(call.Target)
	}
	return nil
}

func (c *checker) imported(from *Code, name string) *Function {
	f, known := from.imports[name]
	if known {
		return f
	}
	if file, addr := c.resolve(from, name); file != nil {
		f = c.codeOf(file).function(addr)
		f.name = name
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
