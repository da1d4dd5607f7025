// Package objc knows what the Objective-C runtime makes of the classes and categories in a program's files.
//
// Two methods are compared without their addresses, but with the strings, selectors and imports that they use, and
// the functions of their own image that they call.
package objc

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"linkonce/internal/object"
	"linkonce/internal/symname"
)

// ClassSymbolPrefix makes a class's symbol of its name.
const ClassSymbolPrefix = "OBJC_CLASS_$_"

// Metadata is what one file registers with the runtime.
type Metadata struct {
	File *object.File
	object.ObjC
	Err error

	starts func() []uint64
}

var known object.Memo[*Metadata]

// Of returns a file's metadata, which it reads once.
func Of(file *object.File) *Metadata {
	return known.Get(file, func() *Metadata {
		m := &Metadata{File: file, starts: sync.OnceValue(file.FunctionStarts)}
		m.ObjC, m.Err = file.ObjC()
		return m
	})
}

// Has tells cheaply whether a file has any class or category.
func Has(file *object.File) bool {
	return file.SectionNamed("__objc_classlist") >= 0 || HasCategories(file)
}

// HasCategories tells cheaply whether a file has any category that a linker has not merged into its class.
func HasCategories(file *object.File) bool {
	return file.SectionNamed("__objc_catlist") >= 0 || file.SectionNamed("__objc_catlist2") >= 0
}

// IsInEveryImage reports whether the toolchain itself puts a class into each image, and the runtime expects that.
func IsInEveryImage(class string) bool { return class == "__ARCLite__" }

// Descriptor returns the address of a Swift class's type descriptor in an image, or 0.
func Descriptor(image *object.File, class *object.ObjCClass) uint64 {
	const descriptorField = 64 // behind the class that Objective-C sees, and Swift's flags and sizes
	if !class.Swift {
		return 0
	}
	return image.PointerAt(class.Addr + descriptorField).Addr
}

// Difference says how two classes of one name show that they are not copies of one, or returns "".
// Methods prove nothing, since a linker may have merged a category into one of them.
func Difference(a, b *object.ObjCClass) string {
	if a.Size == b.Size {
		return ""
	}
	return fmt.Sprintf("its instances have %d bytes against %d", a.Size, b.Size)
}

// Readable returns a class's name as its source has it. The runtime knows a Swift class as "_TtC", with a letter
// more for each type around it, and then each name behind its length; a private name has its file's mark before it.
func Readable(class string) string {
	rest, isSwift := strings.CutPrefix(class, "_TtC")
	if !isSwift {
		return strings.TrimPrefix(symname.Readable(class), "type metadata for ")
	}
	var names []string
	for rest = strings.TrimLeft(rest, "CVO"); rest != ""; {
		counted, isMark := strings.CutPrefix(rest, "P")
		text := strings.TrimLeft(counted, "0123456789")
		length, err := strconv.Atoi(counted[:len(counted)-len(text)])
		if err != nil || length > len(text) {
			return class
		}
		if !isMark {
			names = append(names, text[:length])
		}
		rest = text[length:]
	}
	return strings.Join(names, ".")
}

// categoryIn returns the category in the symbol of a method, such as "-[NSString(Hash) digest]", or "".
func categoryIn(symbol string) string {
	receiver, _, _ := strings.Cut(symbol, " ")
	_, category, found := strings.Cut(receiver, "(")
	if !found || !strings.Contains(receiver, "[") {
		return ""
	}
	return strings.TrimSuffix(category, ")")
}
