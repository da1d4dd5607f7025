package macho

import (
	"bytes"
	"errors"
	"slices"
	"unsafe"

	gomacho "github.com/blacktop/go-macho"
	"github.com/blacktop/go-macho/types"
	"github.com/blacktop/go-macho/types/objc"

	"linkonce/internal/object"
)

const (
	classList    = "__objc_classlist"
	categoryList = "__objc_catlist"
	// stubCategoryList has the categories of Swift classes whose superclass is in a resilient module.
	stubCategoryList = "__objc_catlist2"
)

// objcReader has go-macho decode classes and lists of methods. Its own walk of the class list is not used: that
// reads every superclass, protocol and property, and loses the whole list if one of them is odd.
type objcReader struct {
	*reader
	parsed *gomacho.File
	room   int // for more methods; lists may be shared, so without it a small file could stand for very many
	err    error
}

// ReadObjC serves object.File.ObjC.
func (r *reader) ReadObjC() (found object.ObjC, err error) {
	o := &objcReader{reader: r, room: len(r.file.Data) / int(unsafe.Sizeof(objc.RelativeMethodT{}))}
	classes := o.listed(classList)
	categories := slices.Concat(o.listed(categoryList), o.listed(stubCategoryList))
	if len(classes)+len(categories) > 0 && o.err == nil {
		o.open()
	}
	for i := 0; i < len(classes) && o.err == nil; i++ {
		found.Classes = append(found.Classes, o.class(classes[i]))
	}
	for i := 0; i < len(categories) && o.err == nil; i++ {
		found.Categories = append(found.Categories, o.category(categories[i]))
	}
	if o.err != nil {
		return object.ObjC{}, r.file.Damaged(0, "its Objective-C metadata cannot be read: %v", o.err)
	}
	return found, nil
}

// listed returns the addresses in a section of pointers, but for those that the loader looks up by name.
func (o *objcReader) listed(name string) (addrs []uint64) {
	index := o.file.SectionNamed(name)
	if index < 0 || o.file.Kind == object.DebugOnly {
		return nil
	}
	for at := 0; at < len(o.file.Contents(index)); at += 8 {
		pointer := o.slot(o.file.Sections[index].Addr + uint64(at))
		if (pointer.Addr != 0 || pointer.Symbol == "") && o.require("an entry of "+name, pointer.Addr) {
			addrs = append(addrs, pointer.Addr)
		}
	}
	return addrs
}

// require reports whether a pointer that every sound file has leads to some of the file's bytes.
func (o *objcReader) require(what string, addr uint64) bool {
	// An object's first section starts at 0, so there that is an address like any other.
	if o.err == nil && (addr == 0 && o.file.Linked() || o.file.From(addr) == nil) {
		o.err = errors.New(what + " leads nowhere")
	}
	return o.err == nil
}

// slot is PointerAt for objects too.
func (r *reader) slot(addr uint64) object.Pointer {
	section := r.file.SectionAt(addr)
	if r.file.Linked() || section < 0 {
		return r.PointerAt(addr)
	}
	relocs, _ := r.file.Relocs(section) // relocated reports the damage
	relocs = object.Within(relocs, addr-r.file.Sections[section].Addr, 1)
	if len(relocs) == 0 {
		return object.Pointer{}
	}
	if target, defined := r.file.TargetAddr(relocs[0]); defined {
		return object.Pointer{Addr: target}
	}
	return object.Pointer{Symbol: r.file.Symbols[relocs[0].Symbol].Name}
}

func (o *objcReader) open() {
	data := o.file.Data
	convert := func(raw uint64) uint64 { return raw }
	if o.file.Linked() {
		o.once.Do(o.readFixups)
		convert = func(raw uint64) uint64 { return o.decodePointer(raw).Addr }
	} else if data, o.err = o.relocated(); o.err != nil {
		return
	}
	o.parsed, o.err = gomacho.NewFile(&boundedNames{bytes.NewReader(data), 4 * len(data)}, gomacho.FileConfig{
		LoadIncluding:   []types.LoadCmd{types.LC_SEGMENT_64},
		VMAddrConverter: types.VMAddrConverter{Converter: convert},
	})
}

// relocated returns a copy of an object's bytes with its pointers filled in, as go-macho needs them.
func (r *reader) relocated() ([]byte, error) {
	resolved, err := r.file.Resolved()
	if err != nil {
		return nil, err
	}
	for i := range r.file.Sections {
		if section := &r.file.Sections[i]; !section.Is(object.Loaded) || section.Is(object.Code) {
			continue
		}
		relocs, err := r.file.Relocs(i)
		if err != nil {
			return nil, err
		}
		for _, reloc := range relocs {
			if field, ok := object.Slice(resolved.Contents(i), reloc.Offset, 8); ok && reloc.Size == 8 {
				target, _ := r.file.TargetAddr(reloc)
				le.PutUint64(field, target)
			}
		}
	}
	return resolved.Data, nil
}

// boundedNames fails once it has read far more text without an end than the file holds. go-macho copies each name.
type boundedNames struct {
	*bytes.Reader
	room int
}

func (b *boundedNames) ReadAt(to []byte, offset int64) (int, error) {
	const longName = 256
	n, err := b.Reader.ReadAt(to, offset)
	if n >= longName && bytes.IndexByte(to[:n], 0) < 0 {
		b.room -= n
	}
	if b.room < 0 {
		return 0, errors.New("its names are impossibly long")
	}
	return n, err
}

func (o *objcReader) class(addr uint64) object.ObjCClass {
	var layout objc.ObjcClass64
	describe := func(class uint64) (*objc.ClassRO64, uint64) {
		data := o.slot(class + uint64(unsafe.Offsetof(layout.DataVMAddrAndFastFlags))).Addr
		if !o.require("a class's pointer to its description", data&objc.FAST_DATA_MASK64) {
			return &objc.ClassRO64{}, 0
		}
		info, err := o.parsed.GetObjCClassInfo(data & objc.FAST_DATA_MASK64)
		if err != nil {
			o.err = err
			return &objc.ClassRO64{}, 0
		}
		return info, data
	}
	info, data := describe(addr)
	class := object.ObjCClass{
		Name: o.text(info.NameVMAddr), Addr: addr, Size: uint32(info.InstanceSize),
		Swift:   data&(objc.FAST_IS_SWIFT_LEGACY|objc.FAST_IS_SWIFT_STABLE) != 0,
		Methods: o.methods(nil, "-", info.BaseMethodsVMAddr),
	}
	if metaclass := o.slot(addr + uint64(unsafe.Offsetof(layout.IsaVMAddr))).Addr; metaclass != 0 {
		info, _ = describe(metaclass)
		class.Methods = o.methods(class.Methods, "+", info.BaseMethodsVMAddr)
	}
	return class
}

func (o *objcReader) category(addr uint64) object.ObjCCategory {
	var layout objc.CategoryT
	field := func(offset uintptr) object.Pointer { return o.slot(addr + uint64(offset)) }
	methods := o.methods(nil, "-", field(unsafe.Offsetof(layout.InstanceMethodsVMAddr)).Addr)
	return object.ObjCCategory{
		Name:    o.text(field(unsafe.Offsetof(layout.NameVMAddr)).Addr),
		Class:   field(unsafe.Offsetof(layout.ClsVMAddr)),
		Methods: o.methods(methods, "+", field(unsafe.Offsetof(layout.ClassMethodsVMAddr)).Addr),
	}
}

func (o *objcReader) text(addr uint64) (text string) {
	if o.require("a pointer to a name", addr) {
		text, o.err = o.parsed.GetCString(addr)
	}
	return text
}

func (o *objcReader) methods(to []object.ObjCMethod, sign string, list uint64) []object.ObjCMethod {
	if list == 0 || !o.require("a pointer to a list of methods", list) {
		return to
	}
	methods, err := o.parsed.GetObjCMethods(list)
	if o.room -= len(methods); o.room < 0 {
		err = errors.New("it lists more methods than the file can hold")
	}
	if err != nil {
		o.err = err
		return to
	}
	for _, m := range methods {
		to = append(to, object.ObjCMethod{Selector: sign + m.Name, Types: m.Types, Addr: m.ImpVMAddr})
	}
	return to
}
