package frame

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"linkonce/internal/arch/track"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

const (
	// These turn the name of an async function, or of a coroutine whose frame its caller allocates, into its record's.
	asyncSuffix, coroutineSuffix = "Tu", "Twc"
	// RecordSize is that of a record: the offset from itself to the entry, then the size of the context.
	RecordSize = 8
	// SizeField is the offset of that size.
	SizeField = 4
)

// Function is an async function, as one record describes it.
type Function struct {
	Declaration
	track.Usage
	// Unproven says of an overrun that its record has no symbol, is not seen in use, and lies beside no other.
	Unproven bool
	// Call is set where ContextSize is no record's, but a constant that Caller allocates before the jump there.
	Call   uint64
	Caller *Function
}

// Declaration is what a record says.
type Declaration struct {
	Record      uint64 // address
	Entry       uint64
	ContextSize uint32
	Name        string // of the body; empty where the record has no symbol
	Coroutine   bool   // it is a coroutine accessor, and the context is its frame
}

// Overruns reports whether the body reaches past what the record declares.
func (f *Function) Overruns() bool { return f.Furthest.End() > f.ContextSize }

// Unnamed is what to call the function where it has no name.
func (f *Function) Unnamed() string { return fmt.Sprintf("the async function at %#x", f.Entry) }

// IsRecord reports whether a name is that of the record of an async function or of a coroutine.
func IsRecord(name string) bool {
	return (strings.HasPrefix(name, "$s") || strings.HasPrefix(name, "$e") || name == "async_MainTu") &&
		(strings.HasSuffix(name, asyncSuffix) || IsCoroutine(name))
}

// IsCoroutine reports whether the name of a record is that of a coroutine's.
func IsCoroutine(record string) bool { return strings.HasSuffix(record, coroutineSuffix) }

// BodyName returns the name of the function that a record's name stands for, and any other name as it is.
func BodyName(record string) string {
	if IsCoroutine(record) {
		return strings.TrimSuffix(record, coroutineSuffix)
	}
	return strings.TrimSuffix(record, asyncSuffix)
}

// RecordNames returns the names that a function's record can have.
func RecordNames(body string) [2]string {
	return [...]string{body + asyncSuffix, body + coroutineSuffix}
}

// ReadRecord decodes the record at an address. In an object, the entry holds only once that is resolved.
func ReadRecord(file *object.File, addr uint64) (Declaration, bool) {
	data := file.From(addr)
	if len(data) < RecordSize {
		return Declaration{}, false
	}
	return recordAt(addr, data), true
}

// Declare writes a size into the record at an address. The file's bytes must be a private copy.
func Declare(file *object.File, record uint64, size uint32) {
	if data := file.From(record); len(data) >= RecordSize {
		binary.LittleEndian.PutUint32(data[SizeField:], size)
	}
}

func recordAt(addr uint64, data []byte) Declaration {
	return Declaration{Record: addr, Entry: relative(addr, data),
		ContextSize: binary.LittleEndian.Uint32(data[SizeField:])}
}

// relative returns where the 32-bit offset at an address leads.
func relative(addr uint64, data []byte) uint64 {
	return addr + uint64(int32(binary.LittleEndian.Uint32(data)))
}

// Functions finds and measures every async function, in order of entry. names is the binary, or its debug file.
// called has each function again for which some direct call allocates a constant size.
func (im *Image) Functions(pool *work.Pool, names *object.File) (functions, called []Function) {
	functions = im.declaredFunctions(pool, names)
	parts, calls := im.measure(pool, functions)
	functions = im.dropLookalikes(functions, parts)
	return functions, im.calledFunctions(calls, functions, names)
}

// sighting is a record in little room and without pointers, since there can be millions to sort.
type sighting struct {
	record, entry uint64
	size          uint32
	symbol        int32 // or object.NoSymbol
	coroutine     bool
}

// declaredFunctions returns a function for each record, in order of entry.
func (im *Image) declaredFunctions(pool *work.Pool, names *object.File) []Function {
	var unnamed, named []sighting
	pool.Each(2, func(_, task int) {
		if task == 0 {
			named = inEntryOrder(im.namedRecords(names))
		} else {
			unnamed = inEntryOrder(im.recordShapes())
		}
	})
	functions := make([]Function, 0, max(len(named), len(unnamed)))
	for len(named)+len(unnamed) > 0 {
		from := &named // a name before none
		if len(named) == 0 || len(unnamed) > 0 && unnamed[0].compare(named[0]) < 0 {
			from = &unnamed
		}
		d := (*from)[0].declaration(names)
		*from = (*from)[1:]
		if last := len(functions) - 1; last < 0 || functions[last].Record != d.Record {
			functions = append(functions, Function{Declaration: d})
		} else if d.Name > functions[last].Name {
			functions[last].Declaration = d
		}
	}
	return functions
}

func (s sighting) compare(other sighting) int {
	if s.entry != other.entry {
		return cmp.Compare(s.entry, other.entry)
	}
	return cmp.Compare(s.record, other.record)
}

func inEntryOrder(records []sighting) []sighting {
	object.SortByAddress(records, func(s sighting) uint64 { return s.record })
	object.SortByAddress(records, func(s sighting) uint64 { return s.entry })
	return records
}

func (s sighting) declaration(names *object.File) Declaration {
	d := Declaration{Record: s.record, Entry: s.entry, ContextSize: s.size, Coroutine: s.coroutine}
	if s.symbol != object.NoSymbol { // the name is cut, and not read again
		name, suffix := names.Symbols[s.symbol].Name, asyncSuffix
		if s.coroutine {
			suffix = coroutineSuffix
		}
		d.Name = name[:len(name)-len(suffix)]
	}
	return d
}

func (im *Image) namedRecords(names *object.File) (records []sighting) {
	for i, s := range names.AllSymbols {
		if s.Defined() && !names.IsCode(s) && IsRecord(s.Name) {
			if r, ok := ReadRecord(im.File, s.Addr); ok {
				records = append(records, sighting{r.Record, r.Entry, r.ContextSize, int32(i), IsCoroutine(s.Name)})
			}
		}
	}
	return records
}

// batch is how many functions a worker takes at once. Neighbours share callees and memory pages.
const batch = 32

// measure fills in the usage of functions, each body once. It returns the entries of unnamed ones that are resume
// parts of any.
func (im *Image) measure(pool *work.Pool, functions []Function) (parts []uint64, calls []constantCall) {
	var unnamed []uint64
	for i := range functions {
		if functions[i].Name == "" {
			unnamed = append(unnamed, functions[i].Entry)
		}
	}
	analyzers := make([]*Analyzer, pool.Workers())
	found := make([][]uint64, pool.Workers())
	made := make([][]constantCall, pool.Workers())
	repeats := func(i int) bool {
		return i > 0 && functions[i].Entry == functions[i-1].Entry && functions[i].Coroutine == functions[i-1].Coroutine
	}
	pool.Each((len(functions)+batch-1)/batch, func(worker, index int) {
		if analyzers[worker] == nil {
			analyzers[worker] = im.NewAnalyzer()
		}
		for i := index * batch; i < min((index+1)*batch, len(functions)); i++ {
			if !repeats(i) {
				functions[i].Usage = analyzers[worker].Measure(functions[i].Declaration)
				for _, call := range analyzers[worker].calls {
					call.caller = functions[i].Entry
					made[worker] = append(made[worker], call)
				}
				for _, part := range analyzers[worker].parts {
					if _, isEntry := slices.BinarySearch(unnamed, part); isEntry {
						found[worker] = append(found[worker], part)
					}
				}
			}
		}
	})
	for i := range functions {
		if repeats(i) {
			functions[i].Usage = functions[i-1].Usage
		}
	}
	return slices.Sorted(slices.Values(slices.Concat(found...))), slices.Concat(made...)
}

// UsesConcurrency reports whether a file can hold async functions. In other programs the context register means
// something else, and data can look like a record.
func UsesConcurrency(file *object.File) bool {
	for i := range file.Sections {
		if name := file.Sections[i].Name; strings.HasPrefix(name, "__swift") || strings.HasPrefix(name, "swift5_") {
			return true
		}
	}
	for i := range file.Symbols {
		// Most names of C++ are those of functions that it does not export, and need not be read.
		if s := &file.Symbols[i]; (s.Binding == object.Global || !file.IsCode(s)) &&
			(IsRecord(s.Name) || strings.HasPrefix(s.Name, "swift_task_")) {
			return true
		}
	}
	return false
}
