package overrun

import (
	"linkonce/internal/arch/track"
	"linkonce/internal/object"
	"linkonce/internal/swift/mangling"
	"linkonce/internal/work"
)

// libraries holds the index of each library's functions, which serves all its clients.
var libraries object.Memo[*track.Image]

// Code is an image, as one check reads it.
type Code struct {
	*track.Image
	names     *object.File // has its symbols
	charter   *track.Charter
	functions map[uint64]*Function
	imports   map[string]*Function
	tables    map[track.Value]*Reach
}

// Function is a function, with what the check has found out about it.
type Function struct {
	*Code
	Entry uint64

	name    string
	chart   *track.Chart
	reaches []*knownReach
	returns track.Value // in terms of the arguments

	// These are kept only while its own objects are checked.
	uses      map[track.Value]int // how many steps use each base
	described *described

	named, charted, returnsKnown bool
}

func newCode(image *track.Image) *Code {
	return &Code{
		Image: image, names: image.File, charter: image.NewCharter(),
		functions: map[uint64]*Function{}, imports: map[string]*Function{}, tables: map[track.Value]*Reach{},
	}
}

// forget drops all that a result does not need, since that outlives the check.
func (code *Code) forget() {
	for _, f := range code.functions {
		f.chart, f.reaches = nil, nil
	}
	code.charter, code.functions, code.imports, code.tables = nil, nil, nil, nil
}

func (c *checker) codeOf(file *object.File) *Code {
	if c.codes[file] == nil {
		c.codes[file] = newCode(libraries.Get(file, func() *track.Image { return track.NewImage(file, isLibrary) }))
	}
	return c.codes[file]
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
	if !f.named {
		f.named = true
		for symbol := range f.names.At(f.Entry) {
			f.name = symbol.Name
			break
		}
	}
	return f.name
}

// holds reports whether an instruction is the function's own. Its chart also has the code that it jumps on to.
func (f *Function) holds(pc uint64) bool {
	start, _ := f.Function(pc)
	return start == f.Entry
}

// isCharted charts a function if that is still to do, and reports whether it can be followed.
func (c *checker) isCharted(f *Function) bool {
	if !f.charted {
		f.chart, f.charted = f.charter.Chart(f.Entry), true
	}
	if f.chart == nil || f.chart.Partial {
		c.gap(tooLarge)
	}
	return f.chart != nil
}

// chartAll charts the functions of the client, in parallel. It leaves out those of Swift, which make no C objects.
func (code *Code) chartAll(pool *work.Pool) (functions []*Function) {
	all := make([]Function, len(code.Starts()))
	code.functions, functions = make(map[uint64]*Function, len(all)), make([]*Function, 0, len(all))
	for i, entry := range code.Starts() {
		f := &all[i]
		f.Code, f.Entry, code.functions[entry] = code, entry, f
		if code.NearCode(entry) && !mangling.Is(f.Name()) {
			functions = append(functions, f)
		}
	}
	charters := make([]*track.Charter, pool.Workers())
	charters[0] = code.charter
	pool.Each(len(functions), func(worker, i int) {
		if charters[worker] == nil {
			charters[worker] = code.NewCharter()
		}
		functions[i].chart, functions[i].charted = charters[worker].Chart(functions[i].Entry), true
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
		f.name, f.named = name, true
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
