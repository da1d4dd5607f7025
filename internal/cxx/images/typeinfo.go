package images

import (
	"maps"
	"path"
	"slices"
	"strings"

	"linkonce/internal/arch/instr"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/object"
)

// SplitType is a class that the runtime takes for a different one in each of several images.
type SplitType struct {
	Name   string // of its typeinfo
	Copies []TypeinfoCopy
}

// TypeinfoCopy is one image's typeinfo.
type TypeinfoCopy struct {
	Image    *link.Image
	Symbol   *object.Symbol // made up where the image is stripped
	Exported bool
	Tested   bool // the image throws it, catches it, casts with it or takes its typeid
}

type typeinfo struct {
	addr   uint64
	byName bool // on Apple's arm64, a compiler marks a type of default visibility to be compared by name
}

// readTypeinfos finds them by their contents, which works in a stripped image too. They are by symbol name.
func (f *facts) readTypeinfos() map[string]typeinfo {
	found := map[string]typeinfo{}
	var linkedIn []uint64
	for _, table := range cxxname.ClassInfoTables {
		for symbol := range f.file.Named(table) {
			linkedIn = append(linkedIn, symbol.Addr+2*f.pointerSize)
		}
	}
	for slot := range f.file.Slots(object.Pointers, f.pointerSize) {
		first := f.file.PointerAt(slot)
		if !slices.Contains(cxxname.ClassInfoTables, first.Symbol) && !slices.Contains(linkedIn, first.Addr) ||
			f.is(slot, object.Slots) {
			continue
		}
		second := f.file.PointerAt(slot + f.pointerSize)
		name, _ := object.CString(f.file.From(second.Addr), 0)
		if cxxname.KindOf(second.Symbol) == cxxname.TypeName {
			found[cxxname.As(cxxname.TypeInfo, second.Symbol)] = typeinfo{slot, second.Tagged}
		} else if name != "" && name[0] != '*' { // GCC's mark for a type without linkage
			found[cxxname.OfType(cxxname.TypeInfo, name)] = typeinfo{slot, second.Tagged}
		}
	}
	return found
}

// comparesAddresses reports whether a program's C++ runtime is LLVM's, which tells types apart by address.
func comparesAddresses(program *link.Program) bool {
	isLLVMs := func(library string) bool { return strings.HasPrefix(path.Base(library), "libc++") }
	if program.Format.Traits().TwoLevelNames { // Apple's systems have no other
		return true
	}
	if runtimes := program.Definitions(cxxname.ClassInfoTables[0]); len(runtimes) > 0 { // the first serves all
		return isLLVMs(runtimes[0].Image.InstallName) || defines(runtimes[0].Image, cxxname.OnlyInLLVMsRuntime)
	}
	return slices.ContainsFunc(program.Own(), func(image *link.Image) bool {
		return slices.ContainsFunc(image.Needs, func(need object.Need) bool { return isLLVMs(need.Name) }) ||
			defines(image, cxxname.OnlyInLLVMsRuntime)
	})
}

func defines(image *link.Image, name string) bool {
	for range image.File.Named(name) {
		return true
	}
	return false
}

// SplitTypes finds the classes whose typeinfo a program has more than once, and whose identity it tests.
func SplitTypes(program *link.Program) (r Result[*SplitType]) {
	own := program.Own()
	if len(own) < 2 || !comparesAddresses(program) {
		return r
	}
	own = slices.DeleteFunc(own, func(image *link.Image) bool {
		return !slices.ContainsFunc(cxxname.ClassInfoTables, func(table string) bool {
			_, known := program.Resolve(image, table)
			return known || !image.File.Traits().TwoLevelNames && defines(image, table)
		})
	})
	if len(own) < 2 || !r.canRead(own[0]) {
		return r
	}
	holders := map[string][]*link.Image{}
	for _, image := range own {
		for name := range factsOf(image).typeinfos() {
			holders[name] = append(holders[name], image)
		}
	}
	maps.DeleteFunc(holders, func(_ string, images []*link.Image) bool { return len(images) < 2 })
	for _, name := range slices.Sorted(maps.Keys(holders)) {
		// No other image names a class in a function, and the standard library's are not the user's to mend.
		if class := cxxname.Parse(name); class.Local || !class.HasLinkage() || !class.IsUsers() {
			continue
		}
		split, by := splitType(program, name, holders[name])
		if r.excuse(name, by); split != nil {
			r.Found = append(r.Found, split)
		}
	}
	return r
}

func splitType(program *link.Program, name string, holders []*link.Image) (*SplitType, *excuse.Excuse) {
	split := &SplitType{Name: name}
	identities, byName := map[*link.Image]bool{}, true
	for _, image := range holders {
		info := factsOf(image).typeinfos()[name]
		b, exported := program.Resolve(image, name)
		if exported && b.To.Image != image {
			continue
		}
		// What the runtime compares is the address of the name, which the loader may merge by itself.
		identity := image
		if b, ok := program.Resolve(image, cxxname.As(cxxname.TypeName, name)); ok {
			identity = b.To.Image
		}
		identities[identity] = true
		byName = byName && info.byName
		symbol := &object.Symbol{Name: name, Addr: info.addr, Section: int32(image.File.SectionAt(info.addr))}
		split.Copies = append(split.Copies, TypeinfoCopy{Image: image, Symbol: symbol, Exported: exported})
	}
	if len(identities) < 2 {
		return nil, nil
	} else if byName {
		return nil, excuse.ComparedByName
	}
	for i := range split.Copies {
		each := &split.Copies[i]
		each.Tested = factsOf(each.Image).isTested(each.Symbol.Addr)
	}
	if !slices.ContainsFunc(split.Copies, func(each TypeinfoCopy) bool { return each.Tested }) {
		return nil, excuse.UntestedType
	}
	return split, nil
}

// isTested reports whether more than virtual tables and derived classes refer to a typeinfo. A table of handlers
// does so through a slot, or through a pointer among the variables.
func (f *facts) isTested(addr uint64) bool {
	at := span{addr, addr + 1}
	direct, fetching := f.mentionsOf(at)
	return slices.ContainsFunc(slices.Concat(direct, fetching), func(pc uint64) bool { return !f.castsFrom(pc) }) ||
		slices.ContainsFunc(f.referencesTo(at), func(r reference) bool {
			if f.is(r.from, object.Slots) {
				return len(fetching) == 0
			}
			return f.is(r.from, object.Mutable)
		})
}

// castsFrom reports whether an instruction gives dynamic_cast the class that it casts from. In a cast to an object's
// own class, libc++ does not look at that one.
func (f *facts) castsFrom(pc uint64) bool {
	var in instr.Inst
	if !f.decode(pc, &in) || in.Reg != f.arch.Arguments[1] {
		return false
	}
	for in.Op < instr.Branch {
		if pc += uint64(in.Len); !f.decode(pc, &in) {
			return false
		}
	}
	name, _ := f.callee(&in, uint64(in.Imm))
	return name == "__dynamic_cast"
}
