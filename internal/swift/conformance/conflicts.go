package conformance

import (
	"cmp"
	"slices"
	"strings"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/object"
	"linkonce/internal/swift/layout"
	"linkonce/internal/swift/mangling"
	"linkonce/internal/swift/metadata"
	"linkonce/internal/swift/nominal"
)

// Conflict is a type that several modules conform to one protocol.
type Conflict struct {
	Type, Protocol string   // readable, with their modules
	Records        []Record // one for each module, in the order in which they were given
	compare.Verdict
}

// Resolver returns the definition that a file's reference to a name reaches, or a nil file.
type Resolver func(from *object.File, name string) (file *object.File, addr uint64)

// identity is a descriptor by its place, or else by its name.
type identity struct {
	file *object.File
	addr uint64
	name string
}

func identify(file *object.File, to metadata.Ref, resolve Resolver) identity {
	if to.Addr == metadata.Nowhere {
		if definer, addr := resolve(file, to.Symbol); definer != nil {
			return identity{file: definer, addr: addr}
		}
		return identity{name: to.Symbol}
	}
	if name, _ := layout.ImportedName(file, to.Addr); name != "" {
		return identity{name: name}
	}
	return identity{file: file, addr: to.Addr}
}

// Conflicts compares the records of some files.
func Conflicts(files []*object.File, resolve Resolver) (found []Conflict, errs []error) {
	var all []Record
	for _, file := range files {
		records, err := Records(file)
		all, errs = append(all, records...), append(errs, err)
	}
	keyOf := func(c Record) [2]identity {
		return [2]identity{identify(c.File, c.Type, resolve), identify(c.File, c.Protocol, resolve)}
	}
	var keys [][2]identity
	rivals := map[[2]identity][]Record{}
	for _, c := range all {
		if c.IsRetroactive() {
			rivals[keyOf(c)] = nil
		}
	}
	for i := 0; i < len(all) && len(rivals) > 0; i++ {
		key := keyOf(all[i])
		earlier, matters := rivals[key]
		// One module in two images is a fault of another kind.
		if matters && !slices.ContainsFunc(earlier, func(c Record) bool { return c.Module() == all[i].Module() }) {
			if rivals[key] = append(earlier, all[i]); len(earlier) == 1 {
				keys = append(keys, key)
			}
		}
	}
	for _, key := range keys {
		first := rivals[key][0]
		c := Conflict{Type: nameOf(first.File, first.Type), Protocol: nameOf(first.File, first.Protocol)}
		c.Records = rivals[key]
		c.Verdict = weigh(c.Records, key[1])
		found = append(found, c)
	}
	return found, errs
}

// nameOf is the same whether a file has the descriptor, with a symbol or without, or only refers to it.
func nameOf(file *object.File, to metadata.Ref) string {
	if class, is := strings.CutPrefix(to.Symbol, classPrefix); is {
		return class
	}
	if _, name := layout.ImportedName(file, to.Addr); name != "" {
		return name
	}
	symbol := to.Symbol
	if to.Addr != metadata.Nowhere {
		if name := nominal.At(file, to.Addr).Name; name != "" {
			return name
		}
		symbol = (&metadata.Reader{File: file}).Name(to, "")
	}
	module, name := mangling.Subject(symbol)
	return cmp.Or(strings.TrimPrefix(module+"."+name, "."), "a type without a name")
}

func weigh(records []Record, protocol identity) compare.Verdict {
	v := compare.Differs(compare.Likely, "")
	var declared *layout.Declared
	if protocol.file != nil {
		var err error
		if declared, err = layout.DeclaredAt(protocol.file, protocol.addr); err != nil {
			return v
		} else if declared.Requirements() == 0 {
			return v.Lowered(compare.Possible, excuse.NoRequirements)
		}
	}
	first := &records[0]
	ours, known := first.witnesses(declared)
	for i := 1; i < len(records); i++ {
		other := &records[i]
		theirs, alsoKnown := other.witnesses(declared)
		alike := func(a, b metadata.Ref) bool { return areAlike(first, other, a, b) }
		if !known || !alsoKnown || first.conditions() != other.conditions() || !slices.EqualFunc(ours, theirs, alike) {
			return v
		}
	}
	if len(ours) == 0 {
		return v.Lowered(compare.Possible, excuse.NoRequirements)
	}
	return v.Lowered(compare.Possible, excuse.SameWitnesses)
}

// conditions spells the clauses after a conformance's where.
func (c *Record) conditions() (text string) {
	const conditionSize, subjectField, constraintField = 12, 4, 8
	r := &metadata.Reader{File: c.File}
	at := c.Addr + descriptorSize
	if c.IsRetroactive() {
		at += 4
	}
	for range c.flags >> 8 & 0xff {
		text += spell(r, r.Relative(at+subjectField)) + ": "
		if isProtocol := r.Word(at)&0x1f == 0; isProtocol {
			text += nameOf(c.File, r.Follow(at+constraintField)) + ", "
		} else {
			text += spell(r, r.Relative(at+constraintField)) + ", "
		}
		at += conditionSize
	}
	return text
}

// spell returns a mangled name of metadata, with a name in place of each pointer to a descriptor.
func spell(r *metadata.Reader, at uint64) (text string) {
	const pointerSize, lastRelative = 5, 0x17
	for len(text) < metadata.MaxName {
		next := r.Bytes(at, 1)
		if next == nil || next[0] == 0 {
			break
		} else if next[0] > lastRelative {
			text, at = text+string(next), at+1
			continue
		}
		// Any other pointer leads to a function that finds a conformance, which has a record of its own.
		if to, _ := r.Reference(at); to != metadata.Null {
			text += nameOf(r.File, to)
		}
		at += pointerSize
	}
	return text
}

// areAlike compares the witnesses of one requirement.
func areAlike(ours, theirs *Record, a, b metadata.Ref) bool {
	if a.Addr == metadata.Nowhere || b.Addr == metadata.Nowhere {
		return a.Symbol == b.Symbol
	}
	x, isOurs := facts.OfObject(ours.File).FunctionAt(a.Addr)
	y, isTheirs := facts.OfObject(theirs.File).FunctionAt(b.Addr)
	if isOurs && isTheirs {
		return compare.Equivalent(x, y, func(a, b *facts.Referent) bool { return ours.isOwn(a) && theirs.isOwn(b) })
	}
	first, second := &metadata.Reader{File: ours.File}, &metadata.Reader{File: theirs.File}
	// An associated type is a mangled name, whose address is odd. What else is no code is an async function's record
	// or the table of an inherited protocol.
	if a.Addr&b.Addr&1 != 0 {
		return spell(first, a.Addr-1) == spell(second, b.Addr-1)
	}
	return ours.File == theirs.File && a.Addr == b.Addr
}

// isOwn reports whether code refers to the conformance itself, or to the cache for its table.
func (c *Record) isOwn(to *facts.Referent) bool {
	table := (&metadata.Reader{File: c.File}).Relative(c.Addr + patternField)
	return to.Here && (to.Addr == c.Addr || to.Addr == table ||
		mangling.Is(to.Name) && strings.HasSuffix(to.Name, "WL"))
}
