package load

import (
	"path/filepath"
	"slices"

	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/filekind"
	"linkonce/internal/object"
)

// isPackage reports whether a file is a .dwp file, which has the split DWARF of all the objects of a link.
func isPackage(file *object.File) bool { return file.SectionNamed(".debug_cu_index") >= 0 }

// packageOf returns the .dwp file of an image, or of objects alone, or nil. The wrong one does no harm, since a unit
// is looked up by its id.
func (o *opener) packageOf(image *object.File) *object.File {
	named := slices.DeleteFunc(slices.Clone(o.debugOnly), func(file *object.File) bool { return !isPackage(file) })
	if image != nil && image.Traits().SplitDebug {
		for _, file := range named {
			if filepath.Base(file.Path) == filepath.Base(image.Path)+".dwp" {
				return file
			}
		}
		if path := buildtree.Real(image.Path) + ".dwp"; !o.request.NoDiscover && filekind.IsRegular(path) {
			found := o.store.find(path, image.Name+".dwp")
			o.load([]entry{{source: found}})
			named = slices.Concat(found.files, named)
		}
	}
	if i := slices.IndexFunc(named, isPackage); i >= 0 {
		return named[i]
	}
	return nil
}

// sharePackage gives some files the .dwp file of an image, unless they have one.
func (o *opener) sharePackage(image *object.File, files ...*object.File) {
	if found := o.packageOf(image); found != nil {
		for _, file := range files {
			if file != nil {
				file.DebugPackage.CompareAndSwap(nil, found)
			}
		}
	}
}
