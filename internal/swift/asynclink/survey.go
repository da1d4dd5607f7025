package asynclink

import (
	"errors"
	"slices"

	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/swift/frame"
	"linkonce/internal/work"
)

// Survey is the async functions of one link and of its prelinks.
type Survey struct {
	Pairs []*Pair
	Code  []Code // the binary, or each object where there is none

	link *link.Link
	pool *work.Pool
}

// Code is a file whose functions were measured.
type Code struct {
	File      *object.File
	Image     *frame.Image
	Functions []frame.Function
	called    []frame.Function // those for which a caller allocates a constant size, with that size
}

func measure(pool *work.Pool, file *object.File, image *frame.Image, names *object.File) Code {
	c := Code{File: file, Image: image}
	c.Functions, c.called = image.Functions(pool, names)
	return c
}

// measureBinary reads the objects' records and measures the binary's functions.
func (s *Survey) measureBinary() {
	binary := s.link.Binary
	var image *frame.Image
	s.pool.Each(2, func(_, task int) {
		if task == 0 { // first, since another worker may still be making the index that the pairs need
			image = frame.NewImage(binary)
			return
		}
		s.Pairs = pairsOf(s.pool, s.link)
	})
	if image != nil { // else the scan was cancelled
		s.Code = []Code{measure(s.pool, binary, image, s.names(binary))}
	}
}

// Take measures the functions of a link. Whatever is sound is returned along with an error.
func Take(pool *work.Pool, l *link.Link) (*Survey, error) {
	s := &Survey{link: l, pool: pool}
	linked := l.Binary != nil && l.Binary.Linked()
	if linked && frame.UsesConcurrency(l.Binary) {
		s.measureBinary()
		return s, nil
	}
	if s.Pairs = pairsOf(pool, l); linked {
		return s, nil
	}
	// ld -r can split a pair inside one object, as in a vendor's library.
	files := l.Objects
	if l.Binary != nil {
		files = []*object.File{l.Binary}
	}
	s.Code = make([]Code, len(files))
	failures := make([]error, len(files))
	pool.Each(len(files), func(_, i int) {
		if !frame.UsesConcurrency(files[i]) {
			return
		}
		var resolved *object.File
		if resolved, failures[i] = files[i].Resolved(); resolved != nil {
			alone := &work.Pool{Context: pool.Context, Jobs: 1}
			s.Code[i] = measure(alone, files[i], frame.NewImage(resolved), resolved)
		}
	})
	s.Code = slices.DeleteFunc(s.Code, func(c Code) bool { return len(c.Functions) == 0 })
	return s, errors.Join(failures...)
}

// names returns the file with the most complete symbols for some code.
func (s *Survey) names(code *object.File) *object.File {
	if debug := s.link.Debug; debug != nil && code == s.link.Binary && len(debug.Symbols) > len(code.Symbols) {
		return debug
	}
	return code
}

// Traced is a function of the binary, traced back to the objects.
type Traced struct {
	frame.Function
	Code        *Code
	Definitions Definitions // of its name, in all objects
	// Bodies and Records are the definitions that the binary's body and record can have come from.
	Bodies, Records Definitions
}

// BodySize returns the least that the body's own record declares, or 0 if that is not known.
func (t *Traced) BodySize() uint32 {
	smallest, _ := t.Bodies.Sizes()
	return smallest
}

// Broken reports whether the record declares less than the body needs, by its code or by its own record.
func (t *Traced) Broken() bool { return t.Overruns() || t.BodySize() > t.ContextSize }

// Suspects traces the functions that overrun, and those whose copies conflict.
func (s *Survey) Suspects() ([]*Traced, error) {
	conflicting := map[string]bool{}
	lengths := map[int]bool{} // to read the other names would bring their pages back
	for _, pair := range s.Pairs {
		if pair.Conflicts() {
			conflicting[pair.Name], lengths[len(pair.Name)] = true, true
		}
	}
	return s.Trace(func(f *frame.Function) bool { return f.Overruns() || lengths[len(f.Name)] && conflicting[f.Name] })
}

// ByName groups functions. A name has several where private or prelinked copies were not merged.
func ByName(traced []*Traced) map[string][]*Traced {
	byName := map[string][]*Traced{}
	for _, t := range traced {
		byName[t.Name] = append(byName[t.Name], t)
	}
	return byName
}

// Trace finds out where the chosen functions came from.
func (s *Survey) Trace(chosen func(*frame.Function) bool) ([]*Traced, error) {
	var traced []*Traced
	for c := range s.Code {
		for _, functions := range [][]frame.Function{s.Code[c].Functions, s.Code[c].called} {
			for i := range functions {
				if chosen(&functions[i]) {
					traced = append(traced, &Traced{Function: functions[i], Code: &s.Code[c]})
				}
			}
		}
	}
	if len(traced) == 0 {
		return nil, nil
	}
	failures := make([]error, len(traced))
	s.pool.Each(len(traced), func(_, i int) {
		if traced[i].Name == "" {
			traced[i].Name = s.nameOf(traced[i])
		}
	})
	definitions := s.definitionsOf(traced)
	s.pool.Each(len(traced), func(_, i int) {
		traced[i].Definitions = definitions[traced[i].Name]
		failures[i] = s.attribute(traced[i])
	})
	// A call that allocates enough says nothing new of its function.
	return slices.DeleteFunc(traced, func(t *Traced) bool { return t.Call != 0 && !t.Broken() }),
		errors.Join(failures...)
}

// nameOf names a function whose record has no symbol: by its entry's, or by the one conflicting pair with its code.
func (s *Survey) nameOf(t *Traced) (name string) {
	for symbol := range s.names(t.Code.File).At(t.Entry) {
		return symbol.Name
	}
	for _, pair := range s.Pairs {
		trial := Traced{Function: t.Function, Code: t.Code, Definitions: pair.Definitions}
		if pair.Conflicts() && pair.Name != name && s.attribute(&trial) == nil &&
			len(trial.Bodies) > 0 && (len(trial.Records) > 0 || t.Call != 0) {
			if name != "" {
				return ""
			}
			name = pair.Name
		}
	}
	return name
}

// definitionsOf finds the records of some functions in one pass over the objects, whatever their binding.
func (s *Survey) definitionsOf(traced []*Traced) map[string][]Definition {
	byName := map[string][]Definition{}
	var lengths [256]bool // of the records' names, which spares reading most others
	for _, t := range traced {
		byName[t.Name] = nil
		for _, name := range frame.RecordNames(t.Name) {
			lengths[uint8(len(name))] = true
		}
	}
	files := compiledObjects(s.link)
	found := make([][]Definition, len(files))
	s.pool.Each(len(files), func(_, index int) {
		file := files[index]
		for i := range file.Symbols {
			symbol := &file.Symbols[i]
			if !lengths[uint8(len(symbol.Name))] || !symbol.Defined() || file.IsCode(symbol) ||
				!frame.IsRecord(symbol.Name) {
				continue
			}
			if _, wanted := byName[frame.BodyName(symbol.Name)]; wanted {
				if d, ok := definitionOf(file, symbol); ok {
					found[index] = append(found[index], d)
				}
			}
		}
	})
	for _, d := range slices.Concat(found...) {
		name := frame.BodyName(d.Record.Name)
		byName[name] = append(byName[name], d)
	}
	return byName
}

// possibleOrigins returns the definitions that a function can have come from. One that fits its record, in an object
// that defines it, is that object's: where no binary is given, each of thousands of copies is traced.
func (t *Traced) possibleOrigins() (own Definitions) {
	if t.Code.File.Linked() || t.Call != 0 || t.Overruns() {
		return t.Definitions
	}
	for _, d := range t.Definitions {
		if d.File == t.Code.File {
			own = append(own, d)
		}
	}
	if own == nil {
		return t.Definitions
	}
	return own
}

// attribute fills in Bodies and Records from the binary's bytes and its debug map.
func (s *Survey) attribute(t *Traced) error {
	var bodies, records []link.Copy
	of := map[*object.Symbol]Definition{}
	for _, d := range t.possibleOrigins() {
		body, err := d.Body()
		if err != nil {
			return err
		}
		if body != nil {
			of[body] = d
			bodies = append(bodies, link.Copy{File: d.File, Symbol: body})
		}
		if d.Size == t.ContextSize && t.Call == 0 {
			of[d.Record] = d
			records = append(records, link.Copy{File: d.File, Symbol: d.Record})
		}
	}
	bodies, err := s.link.Matching(bodies, t.Code.File, &object.Symbol{Addr: t.Entry})
	for _, c := range bodies {
		t.Bodies = append(t.Bodies, of[c.Symbol])
	}
	for _, c := range s.link.Likeliest(records, t.Record) {
		t.Records = append(t.Records, of[c.Symbol])
	}
	return err
}
