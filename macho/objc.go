package macho

import (
	"errors"
	"slices"

	"linkonce/internal/object"
)

const (
	classList    = "__objc_classlist"
	categoryList = "__objc_catlist"
	// stubCategoryList has the categories of Swift classes whose superclass is in a resilient module.
	stubCategoryList = "__objc_catlist2"
)

// The fields of the runtime's structures, counted in pointers.
const (
	classIsa, classData = 0, 4
	// These follow a description's flags, and the start and the size of an instance, which are padded to a pointer.
	descriptionName, descriptionMethods = 1, 2

	categoryName, categoryClass, categoryMethods, categoryClassMethods = 0, 1, 2, 3
	methodName, methodTypes, methodCode, methodFields                  = 0, 1, 2, 3
)

// objcReader follows the pointers itself, since go-macho takes each for eight bytes, and applies no relocations.
type objcReader struct {
	*reader
	room int // for more names; lists may be shared, so without it a small file could stand for very many
	err  error
}

// ReadObjC serves object.File.ObjC.
func (r *reader) ReadObjC() (found object.ObjC, err error) {
	const sharing = 16 // how often a real file repeats its selectors, with a wide margin
	o := &objcReader{reader: r, room: sharing * len(r.file.Data)}
	for _, addr := range o.listed(classList) {
		found.Classes = append(found.Classes, o.class(addr))
	}
	for _, addr := range slices.Concat(o.listed(categoryList), o.listed(stubCategoryList)) {
		found.Categories = append(found.Categories, o.category(addr))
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
	for at := 0; at < len(o.file.Contents(index)); at += o.pointerSize {
		pointer := o.slot(o.file.Sections[index].Addr+uint64(at), 0)
		if (pointer.Addr != 0 || pointer.Symbol == "") && o.bytesAt("an entry of "+name, pointer.Addr, 1) != nil {
			addrs = append(addrs, pointer.Addr)
		}
	}
	return addrs
}

// bytesAt follows a pointer that leads to at least some bytes in every sound file. It returns nil after any fault.
func (o *objcReader) bytesAt(what string, addr, least uint64) []byte {
	data := o.file.From(addr)
	if o.err == nil && uint64(len(data)) < least {
		o.err = errors.New(what + " leads nowhere")
	}
	if o.err != nil {
		return nil
	}
	return data
}

// slot is PointerAt for a field of a structure, in objects too.
func (o *objcReader) slot(structure uint64, field int) object.Pointer {
	f, addr := o.file, structure+uint64(field*o.pointerSize)
	section := f.SectionAt(addr)
	if f.Linked() || section < 0 {
		return o.PointerAt(addr)
	}
	relocs, err := f.Relocs(section)
	if err != nil && o.err == nil {
		o.err = errors.New("its relocations are damaged")
	}
	relocs = object.Within(relocs, addr-f.Sections[section].Addr, 1)
	if len(relocs) == 0 {
		return object.Pointer{}
	}
	if target, defined := f.TargetAddr(relocs[0]); defined {
		return object.Pointer{Addr: target}
	}
	return object.Pointer{Symbol: f.Symbols[relocs[0].Symbol].Name}
}

func (o *objcReader) class(addr uint64) (class object.ObjCClass) {
	const sizeField, swiftBits = 8, 3
	pointers := uint64(sizeField + o.pointerSize) // where those of a description start
	describe := func(class uint64) (uint64, []byte) {
		start := o.slot(class, classData).Addr &^ uint64(o.pointerSize-1)
		return start + pointers, o.bytesAt("a class's pointer to its description", start, pointers)
	}
	fields, description := describe(addr)
	if description == nil {
		return class
	}
	class = object.ObjCClass{
		Name: o.text(o.slot(fields, descriptionName).Addr), Addr: addr, Size: le.Uint32(description[sizeField:]),
		Swift:   o.slot(addr, classData).Addr&swiftBits != 0,
		Methods: o.methods(nil, "-", o.slot(fields, descriptionMethods).Addr),
	}
	if metaclass := o.slot(addr, classIsa).Addr; metaclass != 0 {
		fields, _ = describe(metaclass)
		class.Methods = o.methods(class.Methods, "+", o.slot(fields, descriptionMethods).Addr)
	}
	return class
}

func (o *objcReader) category(addr uint64) object.ObjCCategory {
	methods := o.methods(nil, "-", o.slot(addr, categoryMethods).Addr)
	return object.ObjCCategory{
		Name: o.text(o.slot(addr, categoryName).Addr), Class: o.slot(addr, categoryClass),
		Methods: o.methods(methods, "+", o.slot(addr, categoryClassMethods).Addr),
	}
}

func (o *objcReader) text(addr uint64) string {
	const overhead = 16 // so that empty names count too
	text, _ := object.CString(o.bytesAt("a pointer to a name", addr, 1), 0)
	if o.room -= len(text) + overhead; o.room < 0 && o.err == nil {
		o.err = errors.New("it lists more names than the file can hold")
	}
	return text
}

// methods reads a list, whose entries are three pointers or, once a linker has shrunk them, three distances.
func (o *objcReader) methods(to []object.ObjCMethod, sign string, list uint64) []object.ObjCMethod {
	const what, headerSize, isRelative, sizeMask = "a pointer to a list of methods", 8, 1 << 31, 0xfffc
	if list == 0 || o.bytesAt(what, list, headerSize) == nil {
		return to
	}
	header := o.file.From(list)
	stride, count := word(header, 0)&sizeMask, word(header, 4)
	least := uint64(methodFields * o.pointerSize)
	field := func(entry uint64, index int) uint64 { return o.slot(entry, index).Addr }
	if word(header, 0)&isRelative != 0 {
		least = methodFields * 4
		field = func(entry uint64, index int) uint64 {
			at := entry + uint64(4*index)
			target := at + uint64(int32(le.Uint32(header[at-list:])))
			if index == methodName { // it leads to a reference to the selector
				return o.slot(target, 0).Addr
			}
			return target
		}
	}
	if stride < least && count > 0 && o.err == nil {
		o.err = errors.New("a list of methods has entries of an impossible size")
	}
	o.bytesAt(what, list, headerSize+count*stride)
	for entry := list + headerSize; count > 0 && o.err == nil; count, entry = count-1, entry+stride {
		to = append(to, object.ObjCMethod{
			Selector: sign + o.text(field(entry, methodName)), Types: o.text(field(entry, methodTypes)),
			Addr: field(entry, methodCode),
		})
	}
	return to
}
